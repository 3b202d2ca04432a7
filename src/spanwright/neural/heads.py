"""Heads: from an encoder's vectors to the scores that a task's decoder takes."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from spanwright.modelfile import require
from spanwright.neural.crf import CRF
from spanwright.neural.design import POOLINGS
from spanwright.neural.encoder import Encoded
from spanwright.neural.hardware import tensor

HEADS: dict[str, type["Head"]] = {}  # As model files name them


class Head(nn.Module, ABC):
    """Its scores, and its gold labels, have a row for each word or else for each sequence.

    A head is made from the encoder's width and from `design`, which a model file keeps.
    """

    kind: ClassVar[str]
    by_word: ClassVar[bool] = False
    design: dict[str, Any]
    size: int  # Of a row of scores

    def __init_subclass__(cls) -> None:
        HEADS[cls.kind] = cls

    @abstractmethod
    def forward(self, encoded: Encoded) -> Tensor: ...

    @abstractmethod
    def losses(self, encoded: Encoded, gold: Tensor) -> Tensor:
        """One for each sequence."""


def blank(width: int, size: int) -> nn.Linear:
    """A last layer that starts without an opinion, which a few examples would not undo."""
    layer = nn.Linear(width, size)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def sums(values: Tensor, lengths: np.ndarray) -> Tensor:
    return torch.segment_reduce(values, "sum", lengths=tensor(lengths))


class ChainHead(Head):
    """A label for each word. Without a CRF, the transitions only forbid.

    One that `merges` is given the logits of tags, and a label's probability is a sum of theirs.
    """

    kind, by_word = "chain", True

    def __init__(
        self,
        width: int,
        size: int,
        crf: bool,
        allowed: np.ndarray | None = None,
        merges: bool = False,
    ) -> None:
        super().__init__()
        self.size, self.design = size, {"size": size, "crf": crf, "merges": merges}
        self.output, self.chain = blank(width, size), CRF(size, allowed).requires_grad_(crf)

    def forward(self, encoded: Encoded) -> Tensor:
        words, merges = encoded.words, self.design["merges"]
        scores: Tensor = self.output(words.softmax(dim=1) if merges else words)
        return scores.clamp(min=1e-12).log() if merges else scores

    def losses(self, encoded: Encoded, gold: Tensor) -> Tensor:
        if self.design["crf"]:
            return self.chain.losses(self(encoded), gold, encoded.sequences.bounds)
        each = nn.functional.cross_entropy(self(encoded), gold, ignore_index=-1, reduction="none")
        return sums(each, encoded.sequences.lengths)


def _choice_losses(scores: Tensor, gold: Tensor) -> Tensor:
    """`gold` flags the right label. A row with none teaches nothing."""
    return -torch.where(gold, scores.log_softmax(dim=1), 0).sum(dim=1)


class TextHead(Head):
    """Labels for a whole sequence, from all its pieces. A gold row of -1 is not labelled."""

    kind = "text"

    def __init__(self, width: int, size: int, multiple: bool, pooling: str) -> None:
        super().__init__()
        require(pooling in POOLINGS, "the pooling is wrong")
        self.size, self.design = size, {"size": size, "multiple": multiple, "pooling": pooling}
        self.output = blank(width, size)
        if pooling == "attention":
            self.attention = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1))

    def forward(self, encoded: Encoded) -> Tensor:
        pieces, sizes, pooling = encoded.pieces, encoded.sizes, self.design["pooling"]
        if pooling == "attention":
            weights = self.attention(pieces).clamp(-30, 30).exp()
            pooled = sums(weights * pieces, sizes) / sums(weights, sizes)
        else:
            pooled = torch.segment_reduce(pieces, pooling, lengths=tensor(sizes))
        scores: Tensor = self.output(pooled)
        return scores

    def losses(self, encoded: Encoded, gold: Tensor) -> Tensor:
        if not self.design["multiple"]:
            return _choice_losses(self(encoded), gold > 0)
        each = nn.functional.binary_cross_entropy_with_logits(
            self(encoded), (gold > 0).float(), (gold >= 0).float(), reduction="none"
        )
        return each.sum(dim=1)


class FocusHead(Head):
    """A label for the word that each sequence points at, among the first of its group's columns.

    A group has weights of its own for each of its `counts` columns, and all share some too.
    """

    kind = "focus"

    def __init__(self, width: int, counts: list[int]) -> None:
        super().__init__()
        require(counts and all(type(x) is int and x > 0 for x in counts), "bad counts")
        self.design, self.size = {"counts": counts}, max(counts)
        self.shared, self.own = blank(width, self.size), nn.Embedding(sum(counts), width + 1)
        nn.init.zeros_(self.own.weight)
        self.counts = np.array(counts)
        self.starts = self.counts.cumsum() - self.counts

    def forward(self, encoded: Encoded) -> Tensor:
        _, _, bounds, focus, groups = encoded.sequences
        assert focus is not None
        words = encoded.words.index_select(0, tensor(bounds[:-1] + focus))
        columns = np.minimum(np.arange(self.size), self.counts[groups][:, None] - 1)
        own = self.own(tensor(self.starts[groups][:, None] + columns))
        scores: Tensor = (
            self.shared(words) + (own[..., :-1] @ words[..., None])[..., 0] + own[..., -1]
        )
        return scores

    def losses(self, encoded: Encoded, gold: Tensor) -> Tensor:
        """In `gold`, -1 marks the columns that the word cannot have."""
        return _choice_losses(self(encoded).masked_fill(gold < 0, -torch.inf), gold > 0)
