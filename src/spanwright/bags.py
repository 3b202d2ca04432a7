"""Bags of features: items with any number of features, each with a value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Floats, Ids, Ints, bounds_of, ranges
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, fma, load, maximum, padded, prefetch, splat, store
from spanwright.weights import Weights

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
def fetch(bags: Bags, p: int, weights: Floats, lane: int) -> None:
    prefetch(weights, bags.rows[np.uint64(min(p + _AHEAD, len(bags.rows) - 1))], lane)


class Table(NamedTuple):
    """Weights as `score` reads them: a row begins at every `stride`-th cell, and has `width`.

    Rows need no padding, so many fit in a cache line: what is read past one's end is ignored.
    """

    cells: NDArray[np.float32] | NDArray[np.int16]
    height: int
    stride: int
    width: int
    unit: float = 1.0  # What a cell of 1 stands for

    @classmethod
    def of(cls, matrix: Floats, width: int) -> "Table":
        """From the first columns of a matrix whose rows are whole vectors."""
        return cls(matrix.reshape(-1), len(matrix), matrix.shape[1], width)

    @classmethod
    def packed(cls, weights: Weights) -> "Table":
        """In two bytes each, from weights that are multiples of a power of two."""
        count = weights.label_count
        unit = 2.0 ** (np.frexp(np.abs(weights.values).max(initial=1))[1] - 14)
        cells = np.zeros(len(weights.sizes) * count + LANES, np.int16)
        places = np.arange(0, len(cells) - LANES, count).repeat(weights.sizes) + weights.labels
        cells[places] = weights.values / unit
        return cls(cells, len(weights.sizes), count, count, float(unit))

    def rows(self, chosen: Ids | slice) -> Floats:
        matrix = self.cells[: self.height * self.stride]
        return matrix.reshape(-1, self.stride)[chosen, : self.width] * np.float32(self.unit)


@inline
def _score(bags: Bags, table: Table, strongest: bool, scores: Floats) -> None:
    cells, stride, rows = table.cells, table.stride, bags.rows
    for i in range(len(scores)):
        for lane in range(0, scores.shape[1], LANES):
            total = load(cells, 0, bags.groups[i] * stride + lane)
            for p in range(bags.bounds[i], bags.bounds[i + 1]):
                if not lane:
                    ahead = rows[np.uint64(min(p + _AHEAD, len(rows) - 1))] * stride
                    prefetch(cells, 0, ahead + scores.shape[1] - 1)
                    for cell in range(ahead, ahead + scores.shape[1], 2 * LANES):
                        prefetch(cells, 0, cell)
                weights = load(cells, 0, rows[np.uint64(p)] * stride + lane)
                if strongest:
                    total = maximum(total, weights)
                else:
                    total = fma(weights, splat(bags.values[np.uint64(p)]), total)
            store(scores, i, lane, total * splat(table.unit))


@kernel
def _score_floats(bags: Bags, table: Table, strongest: bool, scores: Floats) -> None:
    _score(bags, table, strongest, scores)


@kernel
def _score_shorts(bags: Bags, table: Table, strongest: bool, scores: Floats) -> None:
    _score(bags, table, strongest, scores)


def score(bags: Bags, table: Table, strongest: bool = False) -> Floats:
    """Each item's weighted sum of rows, or else the `strongest` weight in each column."""
    scores = np.empty((len(bags.groups), padded(table.width)), np.float32)
    (_score_shorts if table.cells.itemsize == 2 else _score_floats)(bags, table, strongest, scores)
    return scores[:, : table.width]


@kernel
def tally(bags: Bags, chosen: Ints, amounts: Floats, valued: bool, totals: Floats) -> None:
    """Add row i of `amounts` to the rows of `totals` for the features of each chosen item i.

    If `valued`, it is multiplied by the feature's value. The groups' rows are left alone.
    """
    for i in chosen:
        for lane in range(0, amounts.shape[1], LANES):
            amount = load(amounts, i, lane)
            for p in range(bags.bounds[i], bags.bounds[i + 1]):
                fetch(bags, p, totals, lane)
                row = bags.rows[np.uint64(p)]
                value = splat(bags.values[np.uint64(p)] if valued else np.float32(1))
                store(totals, row, lane, fma(amount, value, load(totals, row, lane)))
