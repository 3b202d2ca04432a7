"""A hash table that numbers 64-bit keys: word types, attribute values and features."""

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.simd import prefetch

_AHEAD = 16  # Keys between the prefetch of a slot and its use.


@inline
def probe(slots: Ints, key: int) -> int:
    """The slot that holds `key`, or the empty one where it belongs. A slot is (key, id)."""
    mask = len(slots) - 1
    slot = key & mask
    while (slots[slot, 0] != key) & (slots[slot, 1] != 0):
        slot = (slot + 1) & mask
    return slot


@kernel
def find(slots: Ints, keys: Ints, ids: Ids) -> None:
    """Write the id of each key, or 0 if it has none."""
    for i in range(min(_AHEAD, len(keys))):
        prefetch(slots, keys[i] & (len(slots) - 1), 0)
    for i in range(len(keys)):
        if i + _AHEAD < len(keys):
            prefetch(slots, keys[i + _AHEAD] & (len(slots) - 1), 0)
        ids[i] = slots[probe(slots, keys[i]), 1]


@kernel
def _add(slots: Ints, count: int, keys: Ints, start: int, ids: Ids, first: Ints) -> tuple[int, int]:
    """Number keys[start:] until the table is half full; return where it stopped, and the count.

    first[k] becomes the position of the k-th key that this call added.
    """
    before = count
    for i in range(start, len(keys)):
        if i + _AHEAD < len(keys):
            prefetch(slots, keys[i + _AHEAD] & (len(slots) - 1), 0)
        slot = probe(slots, keys[i])
        if slots[slot, 1] == 0:
            if 2 * count >= len(slots):
                return i, count
            first[count - before] = i
            count += 1
            slots[slot, 0] = keys[i]
            slots[slot, 1] = count
        ids[i] = slots[slot, 1]
    return len(keys), count


@kernel
def _move(old: Ints, slots: Ints) -> None:
    for i in range(len(old)):
        if old[i, 1] != 0:
            slot = probe(slots, old[i, 0])
            slots[slot, 0] = old[i, 0]
            slots[slot, 1] = old[i, 1]


class Index:
    """Gives keys the ids 1, 2, 3... in order of arrival. Keys must be well mixed."""

    def __init__(self, expected: int = 0) -> None:
        self.slots: Ints = np.zeros((1 << (2 * expected + 1).bit_length(), 2), np.int64)
        self.count = 0

    def add(self, keys: Ints) -> tuple[Ids, Ints]:
        """The id of each key, and the positions at which new keys first occur."""
        ids, first = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        before = self.count
        done, self.count = _add(self.slots, before, keys, 0, ids, first)
        while done < len(keys):
            old, self.slots = self.slots, np.zeros((4 * len(self.slots), 2), np.int64)
            _move(old, self.slots)
            rest = first[self.count - before :]
            done, self.count = _add(self.slots, self.count, keys, done, ids, rest)
        return ids, first[: self.count - before]

    def find(self, keys: Ints) -> Ids:
        """The id of each key, or 0 if it was never added."""
        ids = np.empty(len(keys), np.int32)
        find(self.slots, keys, ids)
        return ids
