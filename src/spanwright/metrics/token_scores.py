"""Scores of tags one by one, with seqeval's signatures. Labels may be of any type.

As in seqeval, lengths are not checked: sentences are joined, and paired from the start.
"""

from collections.abc import Collection
from functools import reduce
from itertools import compress, repeat
from operator import countOf, iconcat, ne
from typing import Any

_FEW = 8  # Sentences, too few to be worth sifting


def _joined(sentences: Any) -> list[Any]:
    return reduce(iconcat, sentences, [])


def _nested(y_true: Collection[Any]) -> bool:
    return any(map(isinstance, y_true, repeat(list)))


def _aligned_size(y_true: Collection[Any], y_pred: Collection[Any]) -> int:
    """The number of tokens, if both sides are lists of the same lengths. Else 0."""
    try:
        sizes = list(map(list.__len__, y_true))
        return sum(sizes) if sizes == list(map(list.__len__, y_pred)) else 0
    except TypeError:
        return 0


def accuracy_score(y_true: Collection[Any], y_pred: Collection[Any]) -> float:
    """The share of tags that are right, from 0 to 1. Takes sentences, or flat lists."""
    if _nested(y_true):
        if len(y_true) > _FEW and (size := _aligned_size(y_true, y_pred)):
            # Whole lists compare far faster than their items, and most sentences are right.
            differ = list(map(ne, y_true, y_pred))
            gold, predicted = (_joined(compress(side, differ)) for side in (y_true, y_pred))
            return (size - countOf(map(ne, gold, predicted), True)) / size
        y_true, y_pred = _joined(y_true), _joined(y_pred)
    if not len(y_true):
        raise ZeroDivisionError("y_true has no tags, so there is no accuracy.")
    return countOf(map(ne, y_true, y_pred), False) / len(y_true)


def performance_measure(y_true: Collection[Any], y_pred: Collection[Any]) -> dict[str, int]:
    """A predicted O is TN if right, and else FN. Any other tag is TP if right, and else FP."""
    join = _joined if _nested(y_true) else list
    gold, predicted = join(y_true), join(y_pred)
    del predicted[len(gold) :]
    wrong = list(compress(predicted, map(ne, gold, predicted)))
    missed = wrong.count("O")
    outside = predicted.count("O") - missed
    right = len(predicted) - len(wrong)
    return {"TP": right - outside, "FP": len(wrong) - missed, "FN": missed, "TN": outside}
