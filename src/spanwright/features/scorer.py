"""Score tokens with trained weights.

The weights of all local features that a word type gives to one offset are folded into a single
row when the type is first met. A token then costs a few row additions and its joint features.
"""

import numpy as np

from spanwright.arrays import Floats, Ids, Ints
from spanwright.features.finder import Finder, find_rows
from spanwright.features.plan import RESERVED, Plan, find_neighbours
from spanwright.features.table import FeatureTable
from spanwright.index import Index
from spanwright.kernel import kernel
from spanwright.simd import LANES, load, padded, prefetch, rows, splat, store
from spanwright.strings import Strings
from spanwright.weights import Weights, prefetch_rows, project

CACHE_BYTES = 64 << 20  # For each thread. A full cache starts afresh.
_AHEAD = 12  # Tokens between the prefetch of a folded row and its use


@kernel
def _fold(
    slots: Ints, members: Ints, hashes: Ints, index: Ints, unknown: int, weights: Floats,
    folded: Floats, first: int, types: Ids, keys: Ints, found: Ids,
) -> None:  # fmt: skip
    """For the types from `first`, sum the local slots in members[g] into part g of `folded`."""
    for i in range(len(found)):
        types[0, i] = first + i
    find_rows(slots, hashes, types, index, unknown, keys, found)
    width = weights.shape[1]
    for i in range(len(found)):
        prefetch_rows(weights, found, i)
        for group in range(len(members)):
            for lane in range(0, width, LANES):
                total = splat(0)
                for m in range(members[group, 0]):
                    total += load(weights, found[i, np.uint64(members[group, m + 1])], lane)
                store(folded, first + i, group * width + lane, total)


@kernel
def _score(
    slots: Ints, window: Ints, hashes: Ints, index: Ints, unknown: int, weights: Floats,
    folded: Floats, types: Ids, bounds: Ints, offsets: Ints, near: Ids, keys: Ints, found: Ids,
    base: Floats, scores: Floats,
) -> None:  # fmt: skip
    """Add up each token's joint slots, and its folded rows: (row of near, part) in `window`."""
    find_neighbours(types, bounds, offsets, near)
    find_rows(slots, hashes, near, index, unknown, keys, found)
    width = weights.shape[1]
    for t in range(len(types)):
        prefetch_rows(weights, found, t)
        ahead = types[np.uint64(min(t + _AHEAD, len(types) - 1))]
        for lane in range(0, folded.shape[1], LANES):
            prefetch(folded, ahead, lane)
        for lane in range(0, width, LANES):
            total, joint = load(base, 0, lane), splat(0)
            for w in range(len(window)):
                total += load(folded, near[np.uint64(window[w, 0]), t], window[w, 1] * width + lane)
            for s in range(len(slots)):
                joint += load(weights, found[t, s], lane)
            store(scores, t, lane, total + joint)
        if scores.shape[1] > width:
            store(scores, t, width, load(base, 0, width))


@kernel
def _fold_vectors(vectors: Floats, weights: Floats, parts: Ints, folded: Floats) -> None:
    for i in range(len(vectors)):
        for place in range(len(parts)):
            for lane in range(0, weights.shape[1], LANES):
                at = parts[place] * weights.shape[1] + lane
                store(
                    folded, i, at, load(folded, i, at) + project(vectors[i], weights, place, lane)
                )


class _Cache:
    """The word types that one thread has met: their attribute hashes and their folded rows."""

    def __init__(self, plan: Plan, capacity: int, width: int) -> None:
        self.index = Index(1 << 12)
        self.index.count = RESERVED - 1
        self.hashes = plan.type_hashes(capacity)
        self.folded = rows(capacity, width)


class Scorer:
    """Gives each token a row of scores, up to a constant, padded with -inf. Thread-safe."""

    def __init__(
        self,
        plan: Plan,
        table: FeatureTable,
        weights: Weights,
        vector_weights: Floats | None = None,
    ) -> None:
        """vector_weights is (places, dimensions, labels), if the plan reads vectors."""
        self.plan, self.table, self.weights = plan, table, weights
        self.vector_weights = vector_weights
        self._weights, self._unknown = weights.dense(), len(table.templates)
        self._base = rows(1, padded(weights.label_count))
        self._base[0, weights.label_count :] = -np.inf
        self._finder = Finder(plan, table)
        # Offsets at which the same slots apply share a part of the folded row.
        by_offset: dict[int, tuple[int, ...]] = {}
        for offset, slot in plan.placed.tolist():
            by_offset[offset] = (*by_offset.get(offset, ()), slot)
        for number, offset in enumerate(plan.vector_places):  # Vectors count as negative slots.
            by_offset[offset] = (*by_offset.get(offset, ()), ~number)
        groups = list(dict.fromkeys(by_offset.values()))
        window = [(offset, groups.index(slots)) for offset, slots in by_offset.items()]
        self._window = np.array(window, np.int64).reshape(-1, 2)
        self._members = np.zeros((len(groups), 1 + len(plan.local)), np.int64)
        self._vector_parts = np.zeros(len(plan.vector_places), np.int64)
        for part, group in enumerate(groups):
            slots = [slot for slot in group if slot >= 0]
            self._members[part, : 1 + len(slots)] = len(slots), *slots
            self._vector_parts[[~slot for slot in group if slot < 0]] = part
        if vector_weights is not None:
            flat = vector_weights.reshape(-1, weights.label_count)
            self._vector_rows = Weights.exact(flat, weights.label_count).dense()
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
            fresh = attributes.complete(tokens.take(new))
            attributes.hash(fresh, cache.hashes[first : first + len(new)])
            self._fold(cache, first, first + len(new))
            if self.vector_weights is not None:
                vectors = self.plan.embed(fresh)
                _fold_vectors(vectors, self._vector_rows, self._vector_parts, cache.folded[first:])
        plan, slots = self.plan, len(self.plan.joint)
        scores = np.empty((count, self._base.shape[1]), np.float32)
        near = np.empty((len(plan.offsets), count), np.int32)
        keys, found = np.empty((slots, count), np.int64), np.empty((count, slots), np.int32)
        _score(
            plan.joint, self._window, cache.hashes, self._finder.slots, self._unknown,
            self._weights, cache.folded, types, bounds, plan.offsets, near, keys, found,
            self._base, scores,
        )  # fmt: skip
        self._idle.append(cache)
        return scores

    def evidence(self, tokens: Strings, bounds: Ints) -> tuple[Ids, Floats]:
        """What `score` adds up: each token's rows, (T, F), and what each vector adds, (T, V, K)."""
        positions, types = tokens.distinct()
        types, near = self.plan.attributes.complete(types), self.plan.near(positions, bounds)
        added = np.zeros((len(positions), 0, self.weights.label_count), np.float32)
        if self.vector_weights is not None:
            vectors = self.plan.embed(types, RESERVED)[near[self.plan.vector_places]]
            added = np.einsum("vtd,vdk->tvk", vectors, self.vector_weights)
        return self._finder.rows(types, near), added

    def _new_cache(self, room: int) -> _Cache:
        width = max(1, len(self._members)) * self._weights.shape[1]
        size = 4 * width + 8 * self.plan.attribute_count + 64
        cache = _Cache(self.plan, max(CACHE_BYTES // size, 2 * room) + RESERVED, width)
        self._fold(cache, 1, RESERVED)
        return cache

    def _fold(self, cache: _Cache, first: int, last: int) -> None:
        slots, count = len(self.plan.local), last - first
        _fold(
            self.plan.local, self._members, cache.hashes, self._finder.slots, self._unknown,
            self._weights, cache.folded, first, np.empty((1, count), np.int32),
            np.empty((slots, count), np.int64), np.empty((count, slots), np.int32),
        )  # fmt: skip
