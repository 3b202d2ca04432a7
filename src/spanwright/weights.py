"""Trained weights: sparse as they are kept, and dense as kernels add them up.

Only the differences between labels' scores matter, so a dense row can do without its last
label. That saves a whole vector for 17 labels (universal tags; four types of span), 33 or 49.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Flags, Floats, Ids, bounds_of, ranges
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, Vector, fma, load, padded, prefetch, rows, splat

Shorts = NDArray[np.uint16]
MAX_WEIGHT_BYTES = 1 << 30  # Past this, training leaves out the rarest features.
STEP = 1 / 64  # Rounded weights are multiples of this, so they compress well and add exactly.


def dense_width(labels: int) -> int:
    return padded(max(1, labels - 1))


@inline
def prefetch_rows(weights: Floats, features: Ids, item: int) -> None:
    """Start fetching the rows of an item a little ahead of this one."""
    for row in features[np.uint64(min(item + 6, len(features) - 1))]:
        for lane in range(0, weights.shape[1], LANES):
            prefetch(weights, row, lane)


@inline
def project(vector: Floats, weights: Floats, place: int, lane: int) -> Vector:
    """A word's vector times the place-th block of rows. Its length is a multiple of 4."""
    a = b = c = d = splat(0)
    for quarter in range(len(vector) // 4):
        row = place * len(vector) + 4 * quarter
        a = fma(load(weights, row, lane), splat(vector[4 * quarter]), a)
        b = fma(load(weights, row + 1, lane), splat(vector[4 * quarter + 1]), b)
        c = fma(load(weights, row + 2, lane), splat(vector[4 * quarter + 2]), c)
        d = fma(load(weights, row + 3, lane), splat(vector[4 * quarter + 3]), d)
    return a + b + (c + d)


@kernel
def _round(
    dense: Floats,
    count: int,
    step: float,
    sizes: Shorts,
    labels: Shorts,
    values: Floats,
    scratch: Floats,
) -> int:
    done, width = 0, min(count, dense.shape[1])
    for row in range(len(dense)):
        scratch[-1] = 0
        for j in range(width):
            scratch[j] = dense[row, j]
        if width < count:
            for j in range(width):
                scratch[-1] -= dense[row, j]
        before = done
        for j in range(count):
            steps = np.rint(scratch[j] * np.float32(1 / step))
            labels[np.uint64(done)], values[np.uint64(done)] = j, steps * np.float32(step)
            done += abs(steps) >= 2
        sizes[row] = done - before
    return done


@kernel
def _spread(sizes: Shorts, labels: Shorts, values: Floats, dense: Floats) -> None:
    done = 0
    for row in range(len(sizes)):
        for k in range(done, done + sizes[row]):
            if labels[k] < dense.shape[1]:
                dense[row, labels[k]] += values[k]
            else:
                for j in range(dense.shape[1]):
                    dense[row, j] -= values[k]
        done += sizes[row]


class Weights(NamedTuple):
    """A matrix of features by labels: how many weights each row has, then those, row by row."""

    label_count: int
    sizes: Shorts
    labels: Shorts
    values: Floats

    @classmethod
    def rounded(cls, dense: Floats, label_count: int, step: float = STEP) -> "Weights":
        """Round, and drop the smallest. If the last label is left out, each row sums to 0."""
        room = len(dense) * label_count + 1
        sizes, labels = np.empty(len(dense), np.uint16), np.empty(room, np.uint16)
        values, scratch = np.empty(room, np.float32), np.empty(label_count, np.float32)
        done = _round(dense, label_count, step, sizes, labels, values, scratch)
        return cls(label_count, sizes, labels[:done], values[:done])

    @classmethod
    def exact(cls, dense: Floats, label_count: int) -> "Weights":
        return cls.rounded(np.ascontiguousarray(dense, np.float32), label_count, 2.0**-30)

    @classmethod
    def beside(cls, blocks: Sequence["Weights"]) -> "Weights":
        """The labels of all the blocks in turn, which have the same rows."""
        if len(blocks) == 1:
            return blocks[0]
        sizes = reduce(np.add, (block.sizes for block in blocks))
        places, count = bounds_of(sizes), 0
        labels, values = np.empty(places[-1], np.uint16), np.empty(places[-1], np.float32)
        for block in blocks:
            mine = ranges(places[:-1], block.sizes.astype(np.int64))
            labels[mine], values[mine] = block.labels + count, block.values
            places[:-1] += block.sizes
            count += block.label_count
        return cls(count, sizes, labels, values)

    def row(self, start: int, row: int) -> Floats:
        """One row, whose weights begin at `start`."""
        weights, mine = (
            np.zeros(self.label_count, np.float32),
            slice(start, start + int(self.sizes[row])),
        )
        weights[self.labels[mine]] = self.values[mine]
        return weights

    def pruned(self, always: int) -> tuple["Weights", Flags]:
        """Without empty rows, except among the first `always`; and which rows are left."""
        kept = self.sizes > 0
        kept[:always] = True
        return self._replace(sizes=self.sizes[kept]), kept

    def dense(self) -> Floats:
        """Rows of whole vectors. If the last label is left out, the others are relative to it."""
        dense = rows(len(self.sizes), dense_width(self.label_count))
        _spread(self.sizes, self.labels, self.values, dense)
        return dense

    def to_array(self) -> Floats:
        array = np.zeros((len(self.sizes), self.label_count), np.float32)
        _spread(self.sizes, self.labels, self.values, array)
        return array
