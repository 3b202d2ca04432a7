"""What a user may choose of a neural model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanwright.errors import SpanwrightError, named
from spanwright.features.vectors import WordVectors
from spanwright.files import PathLike

TRANSFORMER = "transformer"
ENCODER = "FacebookAI/xlm-roberta-base"  # It reads a hundred languages.
POOLINGS = ("mean", "max", "attention")
_READERS = ("cnn", "lstm", "gru", "bilstm", "bigru", TRANSFORMER)
LEARNERS = {
    "lm": ("lstm", "gru"),
    "tag": ("window", *_READERS),
    "spans": ("window", *_READERS),
    "classify": ("average", *_READERS),
    "sense": ("window", *_READERS),
    "dependencies": ("window", *_READERS),
    "pipeline": ("window", *_READERS),
}
EVERY_LEARNER = frozenset(name for names in LEARNERS.values() for name in names)
OPTIONS = ("encoder", "crf", "freeze", "pooling", "rate")  # Those that only neural learners take
_ONLY_FOR = {"crf": ("tag", "spans"), "pooling": ("classify",)}
_NOT_FOR = {"lm": ("vectors", "freeze")}


def short(name: PathLike) -> str:
    """The name of a Hugging Face model that a saved model keeps, which gives away no path."""
    return Path(name).resolve().name if Path(name).is_dir() else os.fspath(name)


@dataclass(frozen=True)
class Design:
    """None is the learner's own default."""

    learner: str
    encoder: str | None = None
    vectors: WordVectors | None = None
    crf: bool | None = None
    freeze: bool | None = None
    pooling: str | None = None
    rate: float | None = None
    iterations: int | None = None

    @property
    def is_pretrained(self) -> bool:
        return self.learner == TRANSFORMER

    def check(self, task: str) -> None:
        for option, tasks in _ONLY_FOR.items():
            if getattr(self, option) is not None and task not in tasks:
                raise SpanwrightError(f"{option} is for {' and '.join(tasks)}. Leave it out.")
        for option in _NOT_FOR.get(task, ()):
            if getattr(self, option) is not None:
                raise SpanwrightError(f"the task {task} does not take {option}. Leave it out.")
        if self.pooling is not None:
            named("pooling", self.pooling, dict.fromkeys(POOLINGS))
        if self.rate is not None and not (isinstance(self.rate, int | float) and 0 < self.rate < 1):
            raise SpanwrightError("rate must lie between 0 and 1, such as 0.001.")
        if self.encoder is not None and not self.is_pretrained:
            raise SpanwrightError(f"encoder is for the learner {TRANSFORMER}. Leave one out.")
        if self.vectors and self.is_pretrained:
            raise SpanwrightError("a transformer has its own vectors. Leave vectors out.")
        if self.freeze and not (self.vectors or self.is_pretrained):
            raise SpanwrightError("there is nothing to freeze. Give vectors, or leave freeze out.")

    def info(self) -> dict[str, Any]:
        """What a model records of it."""
        chosen = {name: getattr(self, name) for name in OPTIONS}
        if self.is_pretrained:
            chosen["encoder"] = short(self.encoder or ENCODER)
        return {name: value for name, value in chosen.items() if value is not None}
