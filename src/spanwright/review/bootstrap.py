"""Confidence intervals, by resampling examples (Efron's percentile bootstrap)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Ints, bounds_of
from spanwright.review.examples import spans_of

Scores = NDArray[np.float64]
RESAMPLES = 1000


def as_list(labels: Any) -> list[Any]:
    return labels if isinstance(labels, list) else [labels]


def example_counts(task: str, gold: Sequence[Any], predicted: Sequence[Any]) -> Ints:
    """(examples, 3): the labels or spans that are correct, predicted and gold in each."""
    if task in ("classify", "sense"):
        sets = zip(map(set, map(as_list, gold)), map(set, map(as_list, predicted)), strict=True)
        return np.array([(len(a & b), len(b), len(a)) for a, b in sets], np.int64)
    if task == "tag":
        pairs = zip(gold, predicted, strict=True)
        return np.array([(sum(map(str.__eq__, a, b)), len(b), len(a)) for a, b in pairs], np.int64)
    bounds, right, given = bounds_of(map(len, gold)), set(spans_of(gold)), set(spans_of(predicted))
    starts = (sorted(span[0] for span in spans) for spans in (right & given, given, right))
    return np.stack([np.diff(np.searchsorted(some, bounds)) for some in starts], axis=1)


def resampled(counts: Ints, seed: int) -> Scores:
    """The F1 of each resample, which for tags is accuracy.

    One seed draws the same sentences for every system, so differences of scores are paired.
    """
    rng, size = np.random.default_rng(seed), len(counts)
    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    correct, predicted, gold = np.array([times @ counts for times in draws]).T
    scores: Scores = 200 * correct / np.maximum(predicted + gold, 1)
    return scores


def resampled_totals(counts: Ints, size: int, seed: int = 0) -> Ints:
    """(RESAMPLES, 3) sums over `size` examples; those that `counts` leaves out are all zero.

    Equal examples are drawn together, so this is quick for any size, but it is not paired.
    """
    shape = tuple(counts.max(axis=0, initial=0) + 1)
    keys, times = np.unique(np.ravel_multi_index(tuple(counts.T), shape), return_counts=True)
    shares = np.append(times, size - len(counts)) / size
    draws = np.random.default_rng(seed).multinomial(size, shares, RESAMPLES)[:, :-1]
    return draws @ np.stack(np.unravel_index(keys, shape), axis=1)


def interval(scores: Scores) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.percentile(scores, [2.5, 97.5]).tolist()
    return low, high
