"""What came of teaching: the student, and each model's score and speed."""

import time
import timeit
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, cycle
from typing import Any

from spanwright import schemes
from spanwright.arrays import batched, bounds_of
from spanwright.metrics import class_report, span_report, tag_report
from spanwright.pipeline import Model
from spanwright.teaching.examples import Example, size_of

_FIRST, _LAST = 200, 100_000  # Words in a timed batch
_ENOUGH = 0.5  # Seconds for one


@dataclass(frozen=True)
class Row:
    scores: dict[str, float]  # On "dev" and "test"; or else "agreement" with the teacher
    words_per_second: float


@dataclass(frozen=True)
class Lesson:
    """`rows` has "teacher", "student" and, with gold data, "gold"."""

    student: Model
    metric: str
    rows: dict[str, Row]
    counts: dict[str, int]
    kept: str | None  # The file of the teacher's labels

    @property
    def score(self) -> float | None:
        """The student's: on the test data, or else on the dev data, or else its agreement."""
        return next(reversed(self.rows["student"].scores.values()), None)

    def to_dict(self) -> dict[str, Any]:
        return {
            "score": self.score, "metric": self.metric,
            **{name: asdict(row) for name, row in self.rows.items()},
            "counts": self.counts, "kept": self.kept,
        }  # fmt: skip


def score(
    task: str, gold: Sequence[Example], given: Sequence[Sequence[str]], multiple: bool
) -> float:
    sides = [example.labels for example in gold], given
    if task == "classify":
        return class_report(*sides, multiple).score
    right, found = (list(chain.from_iterable(side)) for side in sides)
    if task == "tag":
        return tag_report(right, found).score
    bounds = bounds_of(map(len, given))
    spans = (schemes.decode(tags, bounds).listed() for tags in (right, found))
    return span_report(*([(span[:2], span[2]) for span in side] for side in spans)).score


def _seconds(model: Model, texts: list[str]) -> float:
    """`timeit` pauses the collector, whose sweeps of the raw text would fall on one model."""
    return timeit.timeit(lambda: deque(model.pipe(texts), 0), number=1, timer=time.process_time)


def speed(model: Model, examples: Sequence[Example]) -> float:
    """Words in a second of CPU time, from raw text to Docs.

    Ever larger batches of new text compile and warm the model, and the last one is timed.
    """
    stream: Iterator[Example] = cycle(examples)
    words, most = _FIRST, min(_LAST, 20 * size_of(examples[:_LAST]))
    while True:
        some = next(batched(stream, lambda example: example.size, words))
        texts = [example.text for example in some]
        seconds = max(_seconds(model, texts), 1e-6)
        if words > 2 * _FIRST and (seconds > _ENOUGH or words >= most):
            return size_of(some) / seconds
        words *= 2
