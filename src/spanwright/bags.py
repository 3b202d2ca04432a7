"""Bags of features: items with any number of features, each with a value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ids, Ints, bounds_of, ranges
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, Vector, fma, load, maximum, prefetch, splat, store

_AHEAD = 16  # Features between the prefetch of a row and its use


class Bags(NamedTuple):
    """Item i has the features rows[bounds[i] : bounds[i + 1]], each once.

    It also has the row groups[i], with the value 1: the bias of all items that choose among the
    same labels. Documents are one group, and the uses of each ambiguous word another.
    """

    groups: Ids
    rows: Ids
    values: Floats
    bounds: Ints

    @classmethod
    def of_matrix(cls, groups: Ids, matrix: np.ndarray, first_row: int) -> "Bags":
        items, columns = matrix.nonzero()
        bounds = bounds_of(np.bincount(items, minlength=len(matrix)))
        rows = (columns + first_row).astype(np.int32)
        return cls(groups, rows, matrix[items, columns].astype(np.float32), bounds)

    def part(self, first: int, last: int) -> "Bags":
        return self._replace(groups=self.groups[first:last], bounds=self.bounds[first : last + 1])

    def take(self, items: Ints) -> "Bags":
        sizes = np.diff(self.bounds)[items]
        places = ranges(self.bounds[items], sizes)
        return Bags(self.groups[items], self.rows[places], self.values[places], bounds_of(sizes))

    def item(self, i: int) -> tuple[Ids, Floats]:
        """One item's rows and values, with its group's first."""
        mine = slice(*self.bounds[i : i + 2])
        values = np.append(np.float32(1), self.values[mine])
        return np.append(self.groups[i], self.rows[mine]), values


@kernel
def _copy(source: Bags, places: Ints, out: Bags) -> None:
    for i in range(len(places)):
        for p in range(source.bounds[i], source.bounds[i + 1]):
            out.rows[places[i]], out.values[places[i]] = source.rows[p], source.values[p]
            places[i] += 1


def joined(parts: Sequence[Bags]) -> Bags:
    """The same items, with the features of all the parts."""
    if len(parts) == 1:
        return parts[0]
    bounds = np.sum([part.bounds for part in parts], axis=0)
    rows, values = np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.float32)
    out, places = Bags(parts[0].groups, rows, values, bounds), bounds[:-1].copy()
    for part in parts:
        _copy(part, places, out)
    return out


@inline
def _fetch(bags: Bags, p: int, weights: Floats, lane: int) -> None:
    prefetch(weights, bags.rows[np.uint64(min(p + _AHEAD, len(bags.rows) - 1))], lane)


@inline
def dot(bags: Bags, i: int, weights: Floats, lane: int) -> Vector:
    """The sum of item i's rows of weights, each times its value."""
    total = load(weights, bags.groups[i], lane)
    for p in range(bags.bounds[i], bags.bounds[i + 1]):
        _fetch(bags, p, weights, lane)
        row, value = bags.rows[np.uint64(p)], bags.values[np.uint64(p)]
        total = fma(load(weights, row, lane), splat(value), total)
    return total


@kernel
def _sums(bags: Bags, weights: Floats, scores: Floats) -> None:
    for i in range(len(scores)):
        for lane in range(0, scores.shape[1], LANES):
            store(scores, i, lane, dot(bags, i, weights, lane))


@kernel
def _maxima(bags: Bags, weights: Floats, scores: Floats) -> None:
    for i in range(len(scores)):
        for lane in range(0, scores.shape[1], LANES):
            best = load(weights, bags.groups[i], lane)
            for p in range(bags.bounds[i], bags.bounds[i + 1]):
                _fetch(bags, p, weights, lane)
                best = maximum(best, load(weights, bags.rows[np.uint64(p)], lane))
            store(scores, i, lane, best)


def score(bags: Bags, weights: Floats, strongest: bool = False) -> Floats:
    """Each item's weighted sum of rows, or else the `strongest` weight in each column."""
    scores = np.empty((len(bags.groups), weights.shape[1]), np.float32)
    (_maxima if strongest else _sums)(bags, weights, scores)
    return scores


@kernel
def tally(bags: Bags, chosen: Ints, amounts: Floats, valued: bool, totals: Floats) -> None:
    """Add row i of `amounts` to the rows of `totals` for the features of each chosen item i.

    If `valued`, it is multiplied by the feature's value. The groups' rows are left alone.
    """
    for i in chosen:
        for lane in range(0, amounts.shape[1], LANES):
            amount = load(amounts, i, lane)
            for p in range(bags.bounds[i], bags.bounds[i + 1]):
                _fetch(bags, p, totals, lane)
                row = bags.rows[np.uint64(p)]
                value = splat(bags.values[np.uint64(p)] if valued else np.float32(1))
                store(totals, row, lane, fma(amount, value, load(totals, row, lane)))
