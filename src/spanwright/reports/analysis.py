"""What a report knows besides the scores: counts to resample, probabilities and every error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from spanwright.arrays import Ints, numbered
from spanwright.doc import Doc
from spanwright.explanation import Decision
from spanwright.review import bootstrap
from spanwright.tasks.batch import Batch
from spanwright.tasks.explain import MAX_SENTENCE
from spanwright.tokenizer import Tokenizer

Interval = tuple[float, float]
Range = tuple[int, int]
CORRECT, PREDICTED, GOLD = range(3)
MISSED, SPURIOUS, LABEL = "Missed", "Spurious", "Wrong label"
BOUNDARY, BOTH, UNKNOWN = "Wrong boundary", "Wrong boundary and label", "Unknown words"


class Shown(NamedTuple):
    """An error in its text. Ranges count characters."""

    text: str
    where: str = ""
    gold: Range | None = None
    predicted: Range | None = None
    anchor: Range | None = None  # The predicate of a role
    answers: tuple[str, str] | None = None  # Gold and predicted, if the labels do not say it all
    decision: Decision | None = None
    note: str = ""  # Such as why there is no decision


class Mistake(NamedTuple):
    """Light enough to keep for every error. Only those on the page are shown and explained."""

    kind: str
    gold: str | None
    predicted: str | None
    unit: int
    chance: float | None
    show: Callable[[], Shown]
    unknown: bool = False  # It has a word that training lacked.


class Piece(NamedTuple):
    start: int
    end: int
    label: str
    chance: float | None = None


class Bin(NamedTuple):
    chance: float  # The mean, in percent
    right: float
    size: int


@dataclass
class Analysis:
    """Units are what is resampled: sentences, texts, words or predicates."""

    unit: str
    size: int = 0
    mistakes: list[Mistake] = field(default_factory=list)
    chances: list[float] = field(default_factory=list)  # Of each prediction
    right: list[bool] = field(default_factory=list)
    _cells: list[int] = field(default_factory=list)  # 3 * unit + side
    _labels: list[str] = field(default_factory=list)

    def count(self, side: int, unit: int, labels: Iterable[str]) -> None:
        self._labels += labels
        self._cells += [3 * unit + side] * (len(self._labels) - len(self._cells))

    def add(self, gold: Sequence[str], predicted: Sequence[str], correct: Iterable[str]) -> None:
        """The labels of one more unit."""
        for side, labels in (GOLD, gold), (PREDICTED, predicted), (CORRECT, correct):
            self.count(side, self.size, labels)
        self.size += 1

    def judge(self, chance: float | None, is_right: bool) -> None:
        if chance is not None and chance == chance:
            self.chances.append(chance)
            self.right.append(is_right)

    def counts(self) -> Ints:
        """(units, 3): correct, predicted and gold."""
        return np.bincount(np.array(self._cells, np.int64), minlength=3 * self.size).reshape(-1, 3)

    def intervals(self) -> dict[str, Interval]:
        return _intervals(self.counts(), self.size)

    def interval(self, metric: str) -> Interval:
        """Of the headline score."""
        return self.intervals().get("Recall" if metric == "accuracy" else "F1", (0.0, 0.0))

    def label_intervals(self, wanted: Iterable[str]) -> dict[str, Interval]:
        """Of F1."""
        (ids, names), found = numbered(self._labels), {}
        cells, shape = np.array(self._cells, np.int64), (len(names), 3 * self.size)
        table = sparse.csr_array((np.ones(len(ids), np.int64), (ids, cells)), shape)
        number = {name: k for k, name in enumerate(names)}
        for name in filter(number.__contains__, wanted):
            row = slice(*table.indptr[number[name] : number[name] + 2])
            units, places = np.unique(table.indices[row] // 3, return_inverse=True)
            counts = np.zeros((len(units), 3), np.int64)
            counts[places, table.indices[row] % 3] = table.data[row]
            found[name] = _intervals(counts, self.size)["F1"]
        return found

    def calibration(self) -> list[Bin]:
        """The predictions in each tenth of probability."""
        chances = np.clip(self.chances, 0, 1)
        bins = np.minimum(chances * 10, 9).astype(np.int64)
        sums = (np.bincount(bins, x).tolist() for x in (chances, np.array(self.right, float), None))
        return [Bin(100 * p / n, 100 * r / n, n) for p, r, n in zip(*sums, strict=True) if n]


def _intervals(counts: Ints, size: int) -> dict[str, Interval]:
    correct, predicted, gold = bootstrap.resampled_totals(counts, size).T
    wholes: dict[str, Any] = {"Precision": predicted, "Recall": gold, "F1": (predicted + gold) / 2}
    return {
        name: bootstrap.interval(100 * correct[whole > 0] / whole[whole > 0])
        for name, whole in wholes.items()
        if whole.any()
    }


def mismatches(
    missing: list[Piece], extra: list[Piece], nested: bool = False
) -> Iterator[tuple[str, Piece | None, Piece | None]]:
    """Pair the gold pieces that were not found with the wrong ones, the likest first.

    `nested` pieces overlap as a matter of course, so they pair only if they share an end.
    """

    def touch(a: Piece, b: Piece) -> bool:
        return a.start == b.start or a.end == b.end if nested else True

    tests: dict[str, Callable[[Piece, Piece], bool]] = {
        LABEL: lambda a, b: a[:2] == b[:2],
        BOUNDARY: lambda a, b: a.label == b.label and touch(a, b),
        BOTH: lambda a, b: not nested,
    }
    ours, theirs = dict(enumerate(missing)), dict(enumerate(extra))
    starts, ends = (np.array([piece[n] for piece in extra], np.int64) for n in (0, 1))
    near = [np.flatnonzero((starts < a.end) & (ends > a.start)).tolist() for a in missing]
    for kind, fits in tests.items():
        for n, piece in list(ours.items()):
            match = next((k for k in near[n] if k in theirs and fits(piece, theirs[k])), None)
            if match is not None:
                yield kind, ours.pop(n), theirs.pop(match)
    yield from ((MISSED, piece, None) for piece in ours.values())
    yield from ((SPURIOUS, None, piece) for piece in theirs.values())


def sentence_of(doc: Doc, token: int) -> tuple[Doc, int]:
    """A Doc of one token's sentence, with the same text and offsets; and its first token."""
    bounds = doc.sentence_bounds
    number = int(bounds.searchsorted(token, "right"))
    first, last = bounds[number - 1 : number + 1].tolist()
    layers = {name: values[first:last] for name, values in doc.token_layers.items()}
    offsets, forms = doc.token_offsets[first:last], doc.forms and doc.forms[first:last]
    return Doc(
        doc.text, offsets, np.array([0, last - first]), forms, layers, layout=doc.layout
    ), first


def explained(
    annotator: Any, doc: Doc, token: int, focus: Range | None, longest: int = MAX_SENTENCE
) -> list[Decision]:
    """The decisions around some characters of a token's sentence, unless that is too long."""
    batch = Batch([sentence_of(doc, token)[0]], Tokenizer())
    batch.focus = focus
    return list(annotator.explain(batch, annotator.layer)) if len(batch.offsets) <= longest else []


def range_of(doc: Doc, first: int, last: int) -> Range:
    """The characters of some tokens."""
    return int(doc.token_offsets[first, 0]), int(doc.token_offsets[last - 1, 1])


def place_of(doc: Doc, token: int | None = None) -> str:
    return doc.where(token) if doc.source else ""


def decision_at(decisions: Iterable[Decision], place: Range | None, label: str) -> Decision | None:
    return next((d for d in decisions if (d.start, d.end) == place and d.label == label), None)
