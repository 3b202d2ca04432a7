"""Counts of whole numbers, and other idioms of sorted keys."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from spanwright.arrays import Flags, Ints, ranges, sorted_set
from spanwright.modelfile import Folder, require

T = TypeVar("T", bound=tuple[Any, ...])


def joined(*tables: T) -> T:
    """Named tuples of columns, end to end."""
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def rows_of(table: T, chosen: Ints | Flags) -> T:
    return type(table)(*(column[chosen] for column in table))


def run_starts(keys: Ints) -> Flags:
    """Which keys differ from the one before. None is below 0."""
    return np.not_equal(np.diff(keys, prepend=-1), 0)


def places_in(keys: Ints, wanted: Ints) -> Ints:
    """Where each wanted key is among sorted ones, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted, places, -1)


def spread(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every member of some ranges: the number of its range, and itself."""
    return np.arange(len(starts)).repeat(ends - starts), ranges(starts, ends - starts)


def ranks(groups: Ints) -> Ints:
    """Each item's place in its group. The groups are sorted."""
    return np.arange(len(groups)) - groups.searchsorted(groups)


def greatest(values: np.ndarray, groups: Ints) -> np.ndarray:
    """For each item, the greatest value in its group. No value is below 0."""
    best = np.zeros(groups.max(initial=0) + 1, values.dtype)
    np.maximum.at(best, groups, values)
    return np.take(best, groups)


class Tally(NamedTuple):
    keys: Ints  # In rising order
    counts: Ints

    @classmethod
    def of(cls, keys: Ints, docs: Ints | None = None) -> "Tally":
        """How often each key occurs, or else in how many of the `docs` beside them."""
        if docs is not None:
            distinct, ids = np.unique(keys, return_inverse=True)
            width = docs.max(initial=0) + 1
            keys = distinct[sorted_set(ids * width + docs) // width]
        return cls(*np.unique(keys, return_counts=True))

    def get(self, keys: Ints) -> Ints:
        return np.append(self.counts, 0)[places_in(self.keys, keys)]

    def save(self, folder: Folder, name: str) -> None:
        folder.put(f"{name}_keys.i64", self.keys)
        folder.put(f"{name}_counts.u32", self.counts)

    @classmethod
    def load(cls, folder: Folder, name: str) -> "Tally":
        keys = folder.get(f"{name}_keys.i64")
        require((keys[1:] > keys[:-1]).all(), f"the keys of {name} are out of order")
        return cls(keys, folder.get(f"{name}_counts.u32", len(keys)).astype(np.int64))
