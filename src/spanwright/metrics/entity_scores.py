"""Precision, recall and F-score of entities, with seqeval's signatures. Scores run from 0 to 1.

The arithmetic is in seqeval's order, so that results are equal to the last bit. As in seqeval,
`sample_weight` is accepted and has no effect.
"""

import sys
import warnings
from collections.abc import Collection
from functools import cache
from math import inf
from typing import Any, Protocol

import numpy as np

from spanwright.arrays import Ints
from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.metrics.entities import Sentences, count_entities
from spanwright.metrics.readings import Lenient, scheme_of

Scores = tuple[Any, Any, Any, Any]  # Precision, recall, F-score, support: numbers, or arrays
SchemeLike = type | str | None
ZeroDivision = str | float

_AVERAGES = ("micro", "macro", "weighted")
_ALL = ("precision", "recall", "f-score")
_COLUMNS = ("precision", "recall", "f1-score", "support")


class UndefinedMetricWarning(UserWarning):
    """A score had nothing to divide by."""


@cache
def _category(other: type | None) -> type[Warning]:
    """Our warning, as scikit-learn's too if that is loaded, so that filters on either apply."""
    if other is None:
        return UndefinedMetricWarning
    return type("UndefinedMetricWarning", (UndefinedMetricWarning, other), {})


def _warn(subject: str, missing: str, labels: int) -> None:
    warnings.warn(
        f"{subject} ill-defined and being set to 0.0 "
        f"{'due to' if labels == 1 else 'in labels with'} no {missing} samples. "
        "Use `zero_division` parameter to control this behavior.",
        _category(getattr(sys.modules.get("sklearn.exceptions"), "UndefinedMetricWarning", None)),
        stacklevel=2,
    )


def _warn_of_zeros(predicted: list[int], gold: list[int], warn_for: Collection[str]) -> None:
    for metric, missing, counts in ("precision", "predicted", predicted), ("recall", "true", gold):
        if metric in warn_for and 0 in counts:
            verb = "and F-score are" if "f-score" in warn_for else "is"
            _warn(f"{metric.title()} {verb}", missing, len(counts))
    if warn_for == ("f-score",) and (0, 0) in zip(predicted, gold, strict=True):
        _warn("F-score is", "true nor predicted", len(gold))


def _scores(
    counts: Ints,
    average: str | None,
    warn_for: Collection[str],
    beta: float,
    zero_division: ZeroDivision,
) -> Scores:
    """From (3, types) counts of correct, predicted and gold entities."""
    if average == "micro":
        counts = counts.sum(1, keepdims=True)
    correct, predicted, gold = counts.tolist()
    if zero_division == "warn":
        _warn_of_zeros(predicted, gold, warn_for)
    undefined = 0.0 if zero_division in ("warn", 0) else 1.0
    precision, recall = (
        [part / whole if whole else undefined for part, whole in zip(correct, wholes, strict=True)]
        for wholes in (predicted, gold)
    )
    weight = beta**2
    f_score = [
        r if beta == inf else (1 + weight) * p * r / (weight * p + r or 1)
        for p, r in zip(precision, recall, strict=True)
    ]
    scores, support = np.array([precision, recall, f_score]), counts[2]
    if average is None:
        return scores[0], scores[1], scores[2], support
    total = support.sum()
    if average != "weighted":
        means = scores.sum(1) / len(support)
    elif total:
        means = (scores * support).sum(1) / total
    else:
        unless_predicted = 0.0 if any(predicted) else undefined
        return unless_predicted, undefined, unless_predicted, total
    return means[0], means[1], means[2], total


def precision_recall_fscore_support(
    y_true: Sentences,
    y_pred: Sentences,
    *,
    average: str | None = None,
    warn_for: Collection[str] = _ALL,
    beta: float = 1.0,
    sample_weight: object = None,
    zero_division: ZeroDivision = "warn",
    suffix: bool = False,
    scheme: SchemeLike = None,
) -> Scores:
    """Precision, recall, F-beta and the number of gold entities. A `scheme` makes it strict.

    With no `average`, each is an array over the sorted types.
    """
    if beta < 0:
        raise SpanwrightError(f"beta is {quoted(beta)}, but must be 0 or more.")
    if average is not None and average not in _AVERAGES:
        raise SpanwrightError(
            f"average is {quoted(average)}, but must be None, 'micro', 'macro' or 'weighted'."
        )
    _, counts = count_entities(y_true, y_pred, scheme_of(scheme) if scheme else Lenient, suffix)
    return _scores(counts, average, warn_for, beta, zero_division)


def _scorer(name: str, metric: str) -> "_Scorer":
    def score(
        y_true: Sentences,
        y_pred: Sentences,
        *,
        average: str | None = "micro",
        suffix: bool = False,
        mode: str | None = None,
        sample_weight: object = None,
        zero_division: ZeroDivision = "warn",
        scheme: SchemeLike = None,
    ) -> Any:
        return precision_recall_fscore_support(
            y_true,
            y_pred,
            average=average,
            warn_for=(metric,),
            zero_division=zero_division,
            suffix=suffix,
            scheme=scheme if mode == "strict" else None,
        )[_ALL.index(metric)]

    score.__name__ = score.__qualname__ = name
    score.__doc__ = f"""The {metric} of entities; with `average=None`, an array over sorted types.

    Tags are read strictly only if `mode="strict"` and a `scheme` are both given.
    """
    return score


class _Scorer(Protocol):
    def __call__(
        self,
        y_true: Sentences,
        y_pred: Sentences,
        *,
        average: str | None = "micro",
        suffix: bool = False,
        mode: str | None = None,
        sample_weight: object = None,
        zero_division: ZeroDivision = "warn",
        scheme: SchemeLike = None,
    ) -> Any: ...


precision_score = _scorer("precision_score", "precision")
recall_score = _scorer("recall_score", "recall")
f1_score = _scorer("f1_score", "f-score")


def classification_report(
    y_true: Sentences,
    y_pred: Sentences,
    digits: int = 2,
    suffix: bool = False,
    output_dict: bool = False,
    mode: str | None = None,
    sample_weight: object = None,
    zero_division: ZeroDivision = "warn",
    scheme: SchemeLike = None,
) -> Any:
    """The scores of each type and their averages, as a table or a dict.

    With `mode="strict"` and no `scheme`, the scheme is detected from `y_true`.
    """
    reading = Lenient if mode != "strict" else scheme_of(scheme) if scheme else None
    names, counts = count_entities(y_true, y_pred, reading, suffix)
    if not names and not output_dict:
        raise CorpusError("neither y_true nor y_pred has an entity, so there is no table to make.")
    by_type = list(zip(names, *_scores(counts, None, _ALL, 1.0, zero_division), strict=True))
    averages = [
        (f"{kind} avg", *_scores(counts, kind, _ALL, 1.0, zero_division)) for kind in _AVERAGES
    ]
    if output_dict:
        return {name: dict(zip(_COLUMNS, row, strict=True)) for name, *row in by_type + averages}

    width = max(digits, *(len(row[0]) for row in by_type + averages))

    def line(name: str, *cells: object) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def block(rows: list[tuple[Any, ...]]) -> str:
        return "".join(line(name, *(f"{x:.{digits}f}" for x in some), n) for name, *some, n in rows)

    return "\n".join((line("", *_COLUMNS), block(by_type), block(averages)))
