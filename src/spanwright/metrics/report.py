"""Accuracy, precision, recall, F1 and confusions. Every score runs from 0 to 100."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import eq
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ints

Located = tuple[Hashable, str]  # Where a span is, in any terms, and its label
_BULK = "pairs", "outcomes"


def _percent(part: float, whole: float) -> float:
    return 100 * float(part) / float(whole) if whole else 0.0


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return _percent(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return _percent(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return _percent(2 * self.correct, self.predicted + self.gold)

    def to_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}


class Outcomes(NamedTuple):
    """The two sides of an evaluation, in its task's own terms, for a report to take apart."""

    annotator: Any
    gold: Sequence[Any]
    predicted: Sequence[Any]
    items: Any = None  # What was labelled, if the sides are bare labels
    column: str | None = None  # Of the gold labels
    known: Flags | None = None  # Whether each word was in training
    chances: Any = None  # The probability of each predicted label


@dataclass
class Report:
    """`score` is the headline: accuracy, or else F1 over all spans or labels together."""

    task: str
    metric: str
    # How often each gold label was given each predicted one. None is a missed or spurious span.
    pairs: Counter[tuple[str | None, str | None]] = field(repr=False)
    gold_layer: str | None = None
    predicted_layer: str | None = None
    tokens: int | None = None
    sentences: int | None = None
    token_accuracy: float | None = None
    sentence_accuracy: float | None = None
    unknown_tokens: int | None = None
    known_accuracy: float | None = None
    unknown_accuracy: float | None = None
    examples: int | None = None  # Texts, or words in context
    exact_match: float | None = None  # Of texts, with all their labels right
    baseline: float | None = None  # The score of always giving the most frequent label
    outcomes: Outcomes | None = field(default=None, repr=False, compare=False, kw_only=True)

    @property
    def score(self) -> float:
        return self.total.recall if self.metric == "accuracy" else self.total.f1

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that are gold or predicted."""
        scores = [counts.f1 for counts in self.labels.values()]
        return sum(scores) / max(1, len(scores))

    @property
    def labels(self) -> dict[str, Counts]:
        gold: Counter[str | None] = Counter()
        predicted: Counter[str | None] = Counter()
        for (right, given), count in self.pairs.items():
            gold[right] += count
            predicted[given] += count
        names = sorted(name for name in gold.keys() | predicted.keys() if name is not None)
        return {name: Counts(self.pairs[name, name], predicted[name], gold[name]) for name in names}

    @property
    def total(self) -> Counts:
        return Counts(*map(sum, zip(Counts(0, 0, 0), *self.labels.values(), strict=True)))

    @property
    def confusions(self) -> list[tuple[str | None, str | None, int]]:
        """(gold, predicted, count) for each kind of mistake, the commonest first."""
        return [(a, b, count) for (a, b), count in self.pairs.most_common() if a != b]

    def add_tokens(
        self, gold: Sequence[str], predicted: Sequence[str], bounds: Ints, known: Flags | None
    ) -> "Report":
        """Fill in the figures that need a tag for each token."""
        right = np.fromiter(map(eq, gold, predicted), np.bool_, len(gold))
        whole = np.diff(np.append(0, np.cumsum(~right))[bounds]) == 0
        self.tokens, self.token_accuracy = len(right), _percent(right.sum(), len(right))
        self.sentences, self.sentence_accuracy = len(whole), _percent(whole.sum(), len(whole))
        if known is not None:
            self.unknown_tokens = int(np.count_nonzero(~known))
            self.known_accuracy, self.unknown_accuracy = (
                _percent(right[some].sum(), some.sum()) if some.any() else None
                for some in (known, ~known)
            )
        return self

    def to_dict(self) -> dict[str, Any]:
        figures = {k: v for k, v in vars(self).items() if k not in _BULK and v is not None}
        return {
            "score": self.score,
            **figures,
            **(self.total.to_dict() if self.metric != "accuracy" else {}),
            "macro_f1": self.macro_f1,
            "labels": {name: counts.to_dict() for name, counts in self.labels.items()},
            "confusions": [{"gold": a, "predicted": b, "count": n} for a, b, n in self.confusions],
        }

    def __repr__(self) -> str:
        return f"Report(task={self.task!r}, {self.metric}={self.score:.2f})"


def tag_report(gold: Sequence[str], predicted: Sequence[str]) -> Report:
    return Report("tag", "accuracy", Counter(zip(gold, predicted, strict=True)))


def class_report(
    gold: Sequence[Sequence[str]],
    predicted: Sequence[Sequence[str]],
    multiple: bool,
    task: str = "classify",
) -> Report:
    """From each example's labels. Unless they are `multiple`, it has one, or none is predicted."""
    if multiple:
        sides = (
            ((n, x) for n, some in enumerate(side) for x in some) for side in (gold, predicted)
        )
        exact = sum(map(eq, map(set, gold), map(set, predicted)))
        pairs = span_report(*sides).pairs
        return Report(
            task, "micro_f1", pairs, examples=len(gold), exact_match=_percent(exact, len(gold))
        )
    pairs = Counter((a[0], b[0] if b else None) for a, b in zip(gold, predicted, strict=True))
    return Report(task, "accuracy", pairs, examples=len(gold))


def span_report(gold: Iterable[Located], predicted: Iterable[Located]) -> Report:
    """A span is right if its place and its label both are. Repeats count once."""
    right, given = dict.fromkeys(gold), dict.fromkeys(predicted)
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    unmatched: dict[Hashable, list[str]] = {}
    for place, label in given:
        if (place, label) not in right:
            unmatched.setdefault(place, []).append(label)
    for place, label in right:
        if (place, label) in given:
            pairs[label, label] += 1
        else:
            pairs[label, unmatched[place].pop() if unmatched.get(place) else None] += 1
    pairs.update((None, label) for labels in unmatched.values() for label in labels)
    return Report("spans", "f1", pairs)
