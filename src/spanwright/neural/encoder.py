"""What every encoder does: sequences of words in, a vector for each word out."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

from spanwright.arrays import Flags, Ints
from spanwright.modelfile import Folder
from spanwright.neural.sequences import Sequences


class Encoded(NamedTuple):
    """A batch, with its sequences end to end. A word has one piece or more."""

    sequences: Sequences
    words: Tensor  # (T, D)
    pieces: Tensor  # (P, D)
    sizes: Ints  # The pieces of each sequence


class Plan(NamedTuple):
    """How an encoder is best trained."""

    rate: float
    head_rate: float
    batch: int  # Pieces, with padding
    passes: int
    fewest_steps: int  # A small corpus gets more passes.


class Encoder(nn.Module, ABC):
    kind: ClassVar[str]  # Names the class in a model file
    splits_words: ClassVar[bool] = False  # Into pieces, so text needs no tokenizer first
    plan: Plan
    width: int

    @abstractmethod
    def look_up(self, types: list[str]) -> tuple[Any, Ints]:
        """What `forward` needs to know of these words, and how many pieces each has."""

    @abstractmethod
    def forward(self, batch: Sequences, known: Any) -> Encoded:
        """No sequence is empty."""

    @abstractmethod
    def save(self, folder: Folder) -> dict[str, Any]:
        """Store all but the parameters."""

    @classmethod
    @abstractmethod
    def load(cls, record: dict[str, Any], folder: Folder) -> "Encoder": ...

    def finish(self) -> None:
        """It will not be trained again."""


def mask_of(lengths: Ints) -> Flags:
    """(sequences, longest): where the padding is not."""
    return np.arange(lengths.max()) < lengths[:, None]
