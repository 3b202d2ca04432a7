"""A hash table that numbers 64-bit keys: word types, attribute values and features.

A bucket is one cache line of four (key, id) pairs, filled from the left and compared at once.
"""

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.simd import lowest_bit, match_pairs, prefetch, rows

_AHEAD = 16  # Keys between the prefetch of a bucket and its use.


@inline
def _probe(slots: Ints, key: int) -> tuple[int, int]:
    """The place of the pair that holds `key`, or of the empty one where it belongs."""
    bucket = key & (len(slots) - 1)
    mask = match_pairs(slots, bucket, key)
    while not mask:
        bucket = (bucket + 1) & (len(slots) - 1)
        mask = match_pairs(slots, bucket, key)
    return bucket, lowest_bit(mask) & 6


@inline
def id_of(slots: Ints, key: int) -> int:
    """The id of a key, or 0 if it has none."""
    bucket, pair = _probe(slots, key)
    return int(slots[np.uint64(bucket), np.uint64(pair + 1)])


@inline
def put(slots: Ints, key: int, value: int) -> None:
    """Keep any value but 0 in place of a key's id. The table must have room."""
    bucket, pair = _probe(slots, key)
    slots[bucket, pair], slots[bucket, pair + 1] = key, value


@kernel
def _put_all(slots: Ints, keys: Ints, values: Ints) -> None:
    for i in range(len(keys)):
        fetch_ahead(slots, keys, i)
        put(slots, keys[i], values[i])


@inline
def fetch_ahead(slots: Ints, keys: Ints, i: int) -> None:
    prefetch(slots, keys[np.uint64(min(i + _AHEAD, len(keys) - 1))] & (len(slots) - 1), 0)


@kernel
def _find(slots: Ints, keys: Ints, ids: Ids) -> None:
    for i in range(len(keys)):
        fetch_ahead(slots, keys, i)
        ids[i] = id_of(slots, keys[i])


@kernel
def _add(slots: Ints, count: int, keys: Ints, start: int, ids: Ids, first: Ints) -> tuple[int, int]:
    """Number keys[start:] until the table is half full; return where it stopped, and the count.

    first[k] becomes the position of the k-th key that this call added.
    """
    before = count
    for i in range(max(start, 0), len(keys)):
        if count >= 2 * len(slots):
            return i, count
        fetch_ahead(slots, keys, i)
        bucket, pair = _probe(slots, keys[i])
        line = slots[np.uint64(bucket)]
        known = line[np.uint64(pair + 1)]
        first[np.uint64(count - before)] = i  # Without a branch: it stays only if the key is new.
        count += known == 0
        line[np.uint64(pair)] = keys[i]
        line[np.uint64(pair + 1)] = ids[i] = known + count * (known == 0)
    return len(keys), count


@kernel
def _move(old: Ints, slots: Ints) -> None:
    for line in old:
        for i in range(0, 8, 2):
            if line[i + 1]:
                put(slots, line[i], line[i + 1])


class Index:
    """Gives keys the ids 1, 2, 3... in order of arrival. Keys must be well mixed."""

    def __init__(self, expected: int = 0) -> None:
        self.slots: Ints = rows(1 << int(expected // 2).bit_length(), 8, np.int64)
        self.count = 0

    @classmethod
    def holding(cls, keys: Ints, values: Ints, room: int = 0) -> Ints:
        """Slots for `id_of` that give these values, with room for this many keys in all."""
        slots = cls(max(len(keys), room)).slots
        _put_all(slots, keys, values)
        return slots

    def add(self, keys: Ints) -> tuple[Ids, Ints]:
        """The id of each key, and the positions at which new keys first occur."""
        ids, first = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        before = self.count
        done, self.count = _add(self.slots, before, keys, 0, ids, first)
        while done < len(keys):
            old, self.slots = self.slots, rows(2 * len(self.slots), 8, np.int64)
            _move(old, self.slots)
            rest = first[self.count - before :]
            done, self.count = _add(self.slots, self.count, keys, done, ids, rest)
        return ids, first[: self.count - before]

    def find(self, keys: Ints) -> Ids:
        """The id of each key, or 0 if it was never added."""
        ids = np.empty(len(keys), np.int32)
        _find(self.slots, keys, ids)
        return ids
