"""Score tokens with trained weights.

The weights of all local features that a word type gives to one offset are folded into a single
row when the type is first met. A token then costs a few row additions and its joint features.
"""

import numpy as np

from spanwright import unicode
from spanwright.arrays import Floats, Ids, Ints
from spanwright.features.plan import RESERVED, TEMPLATE, Plan, joint_keys, local_keys, type_at
from spanwright.features.table import FeatureTable
from spanwright.features.templates import Functions
from spanwright.index import Index, find
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, load, prefetch, rows, splat, store
from spanwright.strings import Strings

CACHE_BYTES = 64 << 20  # For each thread. A full cache starts afresh.


@inline
def _find_rows(
    index: Ints, slots: Ints, keys: Ints, unknown: int, weights: Floats, found: Ids
) -> None:
    """found[s, i] becomes the row of weights for keys[s, i]. The first `unknown` are fallbacks."""
    for s in range(len(slots)):
        find(index, keys[s], found[s])
        for i in range(keys.shape[1]):
            found[s, i] = row = unknown + found[s, i] - 1 if found[s, i] else slots[s, TEMPLATE]
            prefetch(weights, row, 0)


@kernel
def _fold(
    slots: Ints, members: Ints, hashes: Ints, index: Ints, unknown: int, weights: Floats,
    keys: Ints, found: Ids, folded: Floats,
) -> None:  # fmt: skip
    """Part g of folded[i] becomes the sum of the local slots in members[g], for type i."""
    local_keys(slots, hashes, keys)
    _find_rows(index, slots, keys, unknown, weights, found)
    width = weights.shape[1]
    for group in range(len(members)):
        mine = members[group, 1 : 1 + members[group, 0]]
        for i in range(len(hashes)):
            for lane in range(0, width, LANES):
                total = splat(0)
                for s in mine:
                    total += load(weights, found[np.uint64(s), i], lane)
                store(folded, i, group * width + lane, total)


@kernel
def _score(
    slots: Ints, window: Ints, hashes: Ints, index: Ints, unknown: int, weights: Floats,
    folded: Floats, types: Ids, bounds: Ints, keys: Ints, found: Ids, scores: Floats,
) -> None:  # fmt: skip
    """Add up each token's folded rows, as (offset, part) in `window`, and its joint slots."""
    joint_keys(slots, hashes, types, bounds, keys)
    _find_rows(index, slots, keys, unknown, weights, found)
    width = weights.shape[1]
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        for t in range(start, end):
            for lane in range(0, width, LANES):
                total = load(folded, 0, lane)
                for w in range(len(window)):
                    seen = type_at(types, t + window[w, 0], start, end)
                    total += load(folded, seen, window[w, 1] * width + lane)
                for s in range(len(slots)):
                    total += load(weights, found[s, np.uint64(t)], lane)
                store(scores, t, lane, total)


class _Cache:
    """The word types that one thread has met: their attribute hashes and their folded rows."""

    def __init__(self, plan: Plan, capacity: int, width: int) -> None:
        self.index = Index(1 << 12)
        self.index.count = RESERVED - 1
        self.hashes = plan.type_hashes(capacity)
        self.folded = rows(capacity, width)


class Scorer:
    """Gives each token a row of scores, padded with -inf. Safe to share between threads."""

    def __init__(
        self, table: FeatureTable, weights: Floats, labels: int, functions: Functions
    ) -> None:
        self.plan = plan = Plan(table.templates, functions)
        self._weights, self._labels, self._unknown = weights, labels, len(table.templates)
        keys = table.keys()
        self._index = Index(len(keys))
        if len(self._index.add(keys)[1]) != len(keys) or len(weights) != table.row_count:
            raise ValueError("the features do not match the weights")
        # Offsets at which the same slots apply share a part of the folded row.
        by_offset: dict[int, tuple[int, ...]] = {}
        for offset, slot in plan.placed.tolist():
            by_offset[offset] = (*by_offset.get(offset, ()), slot)
        groups = list(dict.fromkeys(by_offset.values()))
        window = [(offset, groups.index(slots)) for offset, slots in by_offset.items()]
        self._window = np.array(window, np.int64).reshape(-1, 2)
        self._members = np.zeros((len(groups), 1 + len(plan.local)), np.int64)
        for row, slots in zip(self._members, groups, strict=True):
            row[: 1 + len(slots)] = len(slots), *slots
        self._idle: list[_Cache] = []

    def score(self, tokens: Strings, bounds: Ints) -> Floats:
        """Score rows of tokens: the word, then the plan's columns."""
        count = len(tokens.offsets)
        # A cache leaves the pool while in use, so an exception cannot leave it half-updated.
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = self._new_cache(count)
        if cache.index.count + count >= len(cache.hashes):
            cache = self._new_cache(count)
        first = cache.index.count + 1
        types, new = cache.index.add(tokens.hashes())
        if len(new):
            attributes = self.plan.attributes
            fresh = attributes.complete(tokens.take(new), unicode.prepare(tokens.chars))
            attributes.hash(fresh, cache.hashes[first : first + len(new)])
            self._fold(cache, first, first + len(new))
        shape = len(self.plan.joint), count
        scores = np.empty((count, self._weights.shape[1]), np.float32)
        _score(
            self.plan.joint, self._window, cache.hashes, self._index.slots, self._unknown,
            self._weights, cache.folded, types, bounds,
            np.empty(shape, np.int64), np.empty(shape, np.int32), scores,
        )  # fmt: skip
        self._idle.append(cache)
        return scores

    def _new_cache(self, room: int) -> _Cache:
        width = max(1, len(self._members)) * self._weights.shape[1]
        size = 4 * width + 8 * self.plan.attribute_count + 64
        cache = _Cache(self.plan, max(CACHE_BYTES // size, 2 * room) + RESERVED, width)
        self._fold(cache, 1, RESERVED)
        cache.folded[0, self._labels : self._weights.shape[1]] = -np.inf  # Every sum starts here.
        return cache

    def _fold(self, cache: _Cache, first: int, last: int) -> None:
        shape = len(self.plan.local), last - first
        _fold(
            self.plan.local, self._members, cache.hashes[first:last], self._index.slots,
            self._unknown, self._weights,
            np.empty(shape, np.int64), np.empty(shape, np.int32), cache.folded[first:last],
        )  # fmt: skip
