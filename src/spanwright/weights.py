"""Trained weights: sparse as they are kept, and dense as kernels add them up.

Only the differences between labels' scores matter, so a dense row can do without its last
label. That saves a whole vector for 17 labels (universal tags; four types of span), 33 or 49.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Flags, Floats
from spanwright.kernel import kernel
from spanwright.simd import padded, rows

Shorts = NDArray[np.uint16]
STEP = 1 / 64  # Rounded weights are multiples of this, so they compress well and add exactly.


def dense_width(labels: int) -> int:
    return padded(max(1, labels - 1))


@kernel
def _round(
    dense: Floats, count: int, sizes: Shorts, labels: Shorts, values: Floats, scratch: Floats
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
            steps = np.rint(scratch[j] * np.float32(1 / STEP))
            labels[np.uint64(done)], values[np.uint64(done)] = j, steps * np.float32(STEP)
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
    def rounded(cls, dense: Floats, label_count: int) -> "Weights":
        """Round, and drop the smallest. If the last label is left out, each row sums to 0."""
        room = len(dense) * label_count + 1
        sizes, labels = np.empty(len(dense), np.uint16), np.empty(room, np.uint16)
        values, scratch = np.empty(room, np.float32), np.empty(label_count, np.float32)
        done = _round(dense, label_count, sizes, labels, values, scratch)
        return cls(label_count, sizes, labels[:done], values[:done])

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
