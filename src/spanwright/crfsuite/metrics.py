"""sklearn-crfsuite's metrics, which count tokens. `spanwright.metrics` counts spans.

Tokens whose true label is None are left out. All but the accuracies need scikit-learn.
"""

from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import zip_longest
from operator import eq
from typing import Any

from spanwright.errors import CorpusError

Labels = Iterable[Iterable[Any]]


def _paired(y_true: Labels, y_pred: Labels) -> Iterator[tuple[list[Any], list[Any]]]:
    for number, pair in enumerate(zip_longest(y_true, y_pred)):
        gold, given = (list(labels) if labels is not None else None for labels in pair)
        if gold is None or given is None or len(gold) != len(given):
            raise CorpusError(
                f"y_true[{number}] and y_pred[{number}] differ in length, or one is missing. "
                "Give both a label for each token."
            )
        if None in gold:
            given = [label for label, true in zip(given, gold, strict=True) if true is not None]
            gold = [true for true in gold if true is not None]
        yield gold, given


def _flat(y_true: Labels, y_pred: Labels) -> tuple[list[Any], list[Any]]:
    golds: list[Any] = []
    givens: list[Any] = []
    for gold, given in _paired(y_true, y_pred):
        golds += gold
        givens += given
    return golds, givens


def _by_sklearn(name: str, y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    return getattr(import_module("sklearn.metrics"), name)(*_flat(y_true, y_pred), **options)


def flat_accuracy_score(y_true: Labels, y_pred: Labels) -> float:
    gold, given = _flat(y_true, y_pred)
    return float(sum(map(eq, gold, given)) / max(1, len(gold)))


def sequence_accuracy_score(y_true: Labels, y_pred: Labels) -> float:
    """The share of sequences in which every label is right."""
    matches = [gold == given for gold, given in _paired(y_true, y_pred)]
    return sum(matches) / max(1, len(matches))


def flat_precision_score(y_true: Labels, y_pred: Labels, **kwargs: Any) -> Any:
    return _by_sklearn("precision_score", y_true, y_pred, **kwargs)


def flat_recall_score(y_true: Labels, y_pred: Labels, **kwargs: Any) -> Any:
    return _by_sklearn("recall_score", y_true, y_pred, **kwargs)


def flat_f1_score(y_true: Labels, y_pred: Labels, **kwargs: Any) -> Any:
    return _by_sklearn("f1_score", y_true, y_pred, **kwargs)


def flat_fbeta_score(y_true: Labels, y_pred: Labels, beta: float, **kwargs: Any) -> Any:
    return _by_sklearn("fbeta_score", y_true, y_pred, beta=beta, **kwargs)


def flat_classification_report(
    y_true: Labels, y_pred: Labels, labels: Iterable[str] | None = None, **kwargs: Any
) -> Any:
    return _by_sklearn("classification_report", y_true, y_pred, labels=labels, **kwargs)
