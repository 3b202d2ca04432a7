"""CaRB's measure of open tuples (Bhardwaj, Aggarwal and Mausam, 2019), with its default matcher."""

import string
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spanwright.metrics.report import Report

_BE = frozenset(("be", "is", "am", "are", "was", "were", "been", "being"))
_SAYING = ("said", "told", "added", "adds", "says")  # Found anywhere in a gold relation's text
_BRACKETS = ("-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-")
_NO_PUNCTUATION = dict.fromkeys(map(ord, string.punctuation))


class Extraction(NamedTuple):
    sentence: str
    relation: str
    arguments: tuple[str, ...]  # The subject first
    confidence: float = 1.0


@dataclass(repr=False)
class TupleReport(Report):
    """`score` is F1 at the best `threshold` of confidence, and `f1_of_all` is F1 without one."""

    task: str = "extract"
    metric: str = "f1"
    pairs: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    precision: float = 0.0
    recall: float = 0.0
    f1: float = 0.0
    auc: float = 0.0
    threshold: float | None = None
    f1_of_all: float = 0.0
    gold: int = 0
    predicted: int = 0

    @property
    def score(self) -> float:
        return self.f1

    def to_dict(self) -> dict[str, Any]:
        names = (
            "score", "task", "metric", "precision", "recall", "f1", "auc", "threshold",
            "f1_of_all", "sentences", "gold", "predicted",
        )  # fmt: skip
        return {name: getattr(self, name) for name in names}


def sentence_key(sentence: str) -> str:
    """Sentences are paired without their spaces and punctuation."""
    key = sentence.replace(" ", "")
    for bracket in _BRACKETS:
        key = key.replace(bracket, "")
    return key.translate(_NO_PUNCTUATION)


def _bags(extraction: Extraction) -> list[Counter[str]]:
    """The words of the relation, of the subject, and of all other arguments together."""
    subject, others = extraction.arguments[:1], extraction.arguments[1:]
    parts = [extraction.relation, *subject, *[" ".join(others)] * bool(others)]
    return [Counter(part.split()) for part in parts]


def _overlap(gold: list[Counter[str]], given: list[Counter[str]]) -> tuple[float, float]:
    shared = (gold[0] & given[0]).total()
    shared += given[0]["be"] > gold[0]["be"] and not _BE.isdisjoint(gold[0])
    if not shared or len(given) < len(gold):
        return 0.0, 0.0
    given = given[: len(gold)]
    shared += sum((a & b).total() for a, b in zip(gold[1:], given[1:], strict=True))
    return shared / sum(map(Counter.total, given)), shared / sum(map(Counter.total, gold))


def match(gold: Extraction, predicted: Extraction) -> tuple[float, float]:
    """The precision and recall of one tuple's words. After "said", the sides may be swapped."""
    right, given = _bags(gold), _bags(predicted)
    found = _overlap(right, given)
    if given[2:] and any(verb in gold.relation for verb in _SAYING):
        return max(found, _overlap(right, [given[0], given[2], given[1]]))
    return found


def _paired_precision(precisions: np.ndarray) -> float:
    """The sum over pairs of a gold and a predicted tuple, taken greedily, one to one."""
    left, total = precisions.copy(), 0.0
    for _ in range(min(left.shape)):
        row, column = divmod(int(left.argmax()), left.shape[1])
        total += left[row, column]
        left[row], left[:, column] = -1, -1
    return total


def _by_sentence(extractions: Iterable[Extraction]) -> dict[str, list[Extraction]]:
    """Of two spellings of a sentence, CaRB keeps only the later one's tuples."""
    groups: dict[str, list[Extraction]] = {}
    for extraction in extractions:
        groups.setdefault(extraction.sentence, []).append(extraction)
    return {sentence_key(sentence): group for sentence, group in groups.items()}


def tuple_report(gold: Sequence[Extraction], predicted: Sequence[Extraction]) -> TupleReport:
    """Each distinct confidence is a threshold. Tuples of sentences not in `gold` do not count."""
    right, given = _by_sentence(gold), _by_sentence(predicted)
    report = TupleReport(sentences=len(right), gold=sum(map(len, right.values())))
    thresholds = np.unique([x.confidence for group in given.values() for x in group])
    if not len(thresholds) or not right:
        return report
    sums = np.zeros((3, len(thresholds)))  # Of precisions, of recalls and of tuples
    for key in filter(given.__contains__, right):
        scores = np.array([[match(a, b) for b in given[key]] for a in right[key]])
        levels = thresholds.searchsorted([x.confidence for x in given[key]])
        done = 0
        for level in np.unique(levels).tolist():
            precisions, recalls = scores[:, levels >= level].transpose(2, 0, 1)
            found = _paired_precision(precisions), recalls.max(axis=1).sum(), recalls.shape[1]
            sums[:, done : level + 1] += np.array(found)[:, None]
            done = level + 1
    precision = np.divide(sums[0], sums[2], out=np.ones(len(thresholds)), where=sums[2] > 0)
    recall = sums[1] / report.gold
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    best = int(f1.argmax())
    report.precision, report.recall, report.f1 = (
        100 * float(figures[best]) for figures in (precision, recall, f1)
    )
    report.auc = 100 * abs(float(np.trapezoid([*precision, 1], [*recall, 0])))
    report.threshold, report.f1_of_all = float(thresholds[best]), 100 * float(f1[0])
    report.predicted = int(sums[2, 0])
    return report
