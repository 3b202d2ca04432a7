"""Which pairs of an attribute and a label have weights, and where those lie in training.

An attribute with many labels gets a row, as templates' features do. Most have one or two, and
get a single weight for each, packed after the rows. That keeps training in the CPU's cache.
"""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.errors import CorpusError
from spanwright.kernel import kernel
from spanwright.learn.linear import Items, Linear, Listed
from spanwright.learn.problem import KEPT_SQUARES, Features
from spanwright.simd import LANES, padded, rows

MAX_WEIGHTS = 500_000_000
_FREQUENT = 16  # For such an attribute a row's speed counts for more than its memory.


class Occurrences(NamedTuple):
    """Token t has the attributes ids[starts[t] : starts[t + 1]]. An id ~a has the value 0."""

    starts: Ints
    ids: Ids
    values: Floats  # None, if all are 0 or 1


class Pairs(NamedTuple):
    """A pair's key is its attribute times the count of labels, plus its label. Keys rise."""

    keys: Ints
    counts: Floats  # How often it occurs with a value

    @classmethod
    def seen(
        cls, found: Occurrences, gold: Ids, attributes: int, labels: int, least: float = 0
    ) -> "Pairs":
        """Those that occur at labelled tokens, with magnitudes that sum to at least so much."""
        order = np.argsort(gold.astype(np.int16), kind="stable")[np.count_nonzero(gold < 0) :]
        room = min(len(found.ids), attributes * labels)
        keys, sums = np.empty(room, np.int64), np.empty((room, 2), np.float32)
        count = _tally(found, gold, order, labels, np.full(attributes, -1, np.int32), keys, sums)
        order = keys[:count].argsort()
        order = order[sums[order, 1] >= least]
        return cls(keys[order], sums[order, 0])

    def take(self, chosen: Flags) -> "Pairs":
        return Pairs(self.keys[chosen], self.counts[chosen])

    def including(self, keys: Ints) -> "Pairs":
        union = _once(np.sort(np.concatenate([self.keys, keys]), kind="stable"))
        counts = np.zeros(len(union), np.float32)
        counts[union.searchsorted(self.keys)] = self.counts
        return Pairs(union, counts)

    def with_all_labels(self, labels: int, attributes: Ints | None = None) -> "Pairs":
        """For these attributes, or else for all that have a pair."""
        attributes = _once(self.keys // labels) if attributes is None else attributes
        _check_size(len(attributes) * labels, labels)
        return self.including((attributes[:, None] * labels + np.arange(labels)).ravel())


def _once(rising: Ints) -> Ints:
    return np.append(rising[:1], rising[1:][rising[1:] != rising[:-1]])


def _check_size(weights: int, labels: int) -> None:
    if weights > MAX_WEIGHTS:
        raise CorpusError(
            f"these features and {labels:,} labels need room for {weights:,} weights, but the "
            f"limit is {MAX_WEIGHTS:,}. Leave out rare features, or keep to the pairs that occur."
        )


@kernel
def _tally(
    found: Occurrences, gold: Ids, order: Ints, labels: int, latest: Ids, keys: Ints,
    sums: Floats,
) -> int:  # fmt: skip
    """Tokens come label by label, so an attribute's latest pair is the only one that can recur."""
    count = fresh = 0
    for n in range(len(order)):
        t = order[n]
        if n and gold[t] != gold[order[n - 1]]:
            fresh = count
        for k in range(found.starts[t], found.starts[t + 1]):
            given = found.ids[np.uint64(k)]
            attribute = np.uint32(max(given, ~given))
            if latest[attribute] < fresh:
                latest[attribute], keys[count] = count, np.int64(attribute) * labels + gold[t]
                sums[count, 0] = sums[count, 1] = 0
                count += 1
            value = abs(found.values[np.uint64(k)]) if len(found.values) else np.float32(given >= 0)
            sums[np.uint32(latest[attribute]), 0] += value > 0
            sums[np.uint32(latest[attribute]), 1] += value
    return count


@kernel
def _count(ids: Ids, counts: Ids) -> None:
    for attribute in ids:
        counts[np.uint32(max(attribute, 0))] += attribute >= 0


@kernel
def _list(found: Occurrences, owned: Ids, height: int, listed: Listed) -> None:
    """Attribute a has owned[a, 1] features from the number owned[a, 0]. Rows go first."""
    done = 0
    for t in range(len(listed.spans)):
        listed.spans[t, 0] = done
        for part in range(2):
            for k in range(found.starts[t], found.starts[t + 1]):
                attribute = found.ids[np.uint64(k)]
                if attribute < 0 or (owned[np.uint32(attribute), 0] >= height) != part:
                    continue
                first, size = owned[np.uint32(attribute)]
                for feature in range(first, first + size):
                    listed.features[np.uint64(done)] = feature
                    if len(found.values):
                        listed.values[np.uint64(done)] = found.values[np.uint64(k)]
                    done += 1
            listed.spans[t, 1 + part] = done


class Layout:
    """`cells` has each pair's place among the weights, counted row by row."""

    def __init__(
        self, found: Occurrences, pairs: Pairs, attributes: int, labels: int,
        start: Floats | None = None,
    ) -> None:  # fmt: skip
        """`start` has a first weight for each pair."""
        self.pairs, self._start, width = pairs, start, padded(labels)
        counts = np.zeros(attributes + 1, np.int32)
        _count(found.ids, counts)
        owned, height, labels_of, counts_of = self._place(counts[:-1], labels)
        total = int(np.sum(counts[:-1] * owned[:, 1], dtype=np.int64))
        listed = Listed(
            np.empty((len(found.starts) - 1, 3), np.int64), np.empty(total, np.int32),
            np.empty(total if len(found.values) else 0, np.float32),
            labels_of, height * (width - 1),
        )  # fmt: skip
        _list(found, owned, height, listed)
        items = Items.of(np.zeros((len(listed.spans), 0), np.int32))._replace(listed=listed)
        self.features = Features(items, counts_of, np.zeros(0, np.int32), self._blank)

    def _place(self, counts: Ids, labels: int) -> tuple[Ids, int, Ids, Floats]:
        """Set `cells`. Return what `_list` takes, and each feature's label and count."""
        owners, width = (self.pairs.keys // labels).astype(np.int32), padded(labels)
        targets = (self.pairs.keys % labels).astype(np.int32)
        sizes = np.bincount(owners, minlength=len(counts)).astype(np.int32)
        has_row = sizes > width // LANES
        has_row |= (counts >= _FREQUENT) & (sizes > 1 + width // 64)
        height, is_single = int(np.count_nonzero(has_row)), ~has_row[owners]
        sizes[has_row] = 0
        owned = np.stack([height + sizes.cumsum(dtype=np.int32) - sizes, sizes], axis=1)
        owned[has_row, 0], owned[has_row, 1] = np.arange(height), 1
        singles = int(np.count_nonzero(is_single))
        _check_size(height * width + singles, labels)
        self.cells: Ids = np.where(is_single, 0, owned[owners, 0]) * width + targets
        self.cells[is_single] = np.arange(height * width, height * width + singles)
        self._shape, self._height = (height - -singles // width, width), height
        labels_of = np.concatenate([np.zeros(height, np.int32), targets[is_single]])
        counts_of = np.concatenate([counts[has_row], counts[owners[is_single]]], dtype=np.float32)
        return owned, height, labels_of, counts_of

    def zeros(self) -> Floats:
        return rows(*self._shape)

    def spread(self, values: Floats | float) -> Floats:
        """A matrix with a value for each pair."""
        matrix = self.zeros()
        matrix.ravel()[self.cells] = values
        return matrix

    def _blank(self) -> Linear:
        squares = np.ones(len(self.features.counts) + 1, np.float32)
        weights = self.zeros() if self._start is None else self.spread(self._start)
        if self._start is not None:
            cells, width = self.cells[self._start != 0], weights.shape[1]
            singles = cells - self._height * (width - 1)
            squares[np.where(singles < self._height, cells // width, singles)] = KEPT_SQUARES
        return Linear(weights, rows(0, weights.shape[1]), squares, self.spread(1))
