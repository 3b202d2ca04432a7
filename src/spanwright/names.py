"""The names of listed features, as UTF-8 bytes end to end, and their numbering."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Bytes, Growing, Ids, Ints, bounds_of
from spanwright.errors import SpanwrightError, quoted
from spanwright.index import Index
from spanwright.kernel import kernel
from spanwright.simd import LANES
from spanwright.strings import hash_chars

SLACK = LANES  # Bytes past the last name that hashing reads


@kernel
def _hash(data: Bytes, bounds: Ints, hashes: Ints) -> None:
    for i in range(len(hashes)):
        hashes[i] = hash_chars(data, bounds[i], bounds[i + 1])


@kernel
def _copy(source: Bytes, starts: Ints, target: Bytes, places: Ints, lengths: Ints) -> None:
    for n in range(len(lengths)):
        start, place = starts[n], places[n]
        for i in range(lengths[n]):
            target[np.uint64(place + i)] = source[np.uint64(start + i)]


class Names(NamedTuple):
    """Strings in UTF-8, end to end. Bytes that are not UTF-8 stand for escaped surrogates."""

    data: Bytes  # It may go on past the last name.
    bounds: Ints

    @classmethod
    def of(cls, strings: list[str]) -> "Names":
        ended = np.frombuffer(_encoded("\0".join([*strings, ""])), np.uint8)
        ends = np.flatnonzero(ended == 0)
        if len(ends) == len(strings):
            return cls(ended[ended != 0], np.concatenate(([0], ends - np.arange(len(ends)))))
        encoded = list(map(_encoded, strings))  # Some hold a NUL of their own.
        return cls(np.frombuffer(bytearray().join(encoded), np.uint8), bounds_of(map(len, encoded)))

    def strings(self) -> list[str]:
        data, bounds = self.checked()
        if not data.all():
            return [_decoded(data[start:end]) for start, end in pairwise(bounds.tolist())]
        count = len(bounds) - 1
        ended = np.zeros(len(data) + count, np.uint8)
        _copy(data, bounds[:-1], ended, bounds[:-1] + np.arange(count), np.diff(bounds))
        strings = _decoded(ended).split("\0")
        strings.pop()
        return strings

    def take(self, chosen: Ints) -> "Names":
        starts = self.bounds[:-1][chosen]
        return gather(self.data, starts, self.bounds[1:][chosen] - starts)

    def hashes(self) -> Ints:
        data, hashes = self.data, np.empty(len(self.bounds) - 1, np.int64)
        if len(data) < self.bounds[-1] + SLACK:
            data = np.append(data, np.zeros(SLACK, np.uint8))
        _hash(data, self.bounds, hashes)
        return hashes

    def checked(self) -> "Names":
        """These names as kernels take them."""
        data = self.data[: self.bounds[-1:].sum()]
        if not are_bounds(self.bounds, len(data)):
            raise SpanwrightError("the bounds of names must rise from 0 to their number of bytes.")
        return Names(frozen(data, np.uint8), frozen(self.bounds, np.int64))


def are_bounds(bounds: Ints, total: int) -> bool:
    has_ends = len(bounds) > 0 and bounds[0] == 0 and bounds[-1] == total
    return bool(has_ends and (bounds[1:] >= bounds[:-1]).all())


def frozen(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """A contiguous read-only view: one type for a kernel, whether or not the array is writable."""
    view: NDArray[Any] = np.require(array, dtype, ["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


def _encoded(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError as error:
        name = text[text.rfind("\0", 0, error.start) + 1 :].partition("\0")[0]
        raise SpanwrightError(
            f"the name {quoted(name)} holds a lone surrogate, which UTF-8 cannot store. "
            "Remove or replace it."
        ) from None


def _decoded(data: Bytes) -> str:
    return str(data.data, "utf-8", "surrogateescape")


def gather(source: Bytes, starts: Ints, lengths: Ints) -> Names:
    bounds = bounds_of(lengths)
    data = np.empty(bounds[-1], np.uint8)
    _copy(frozen(source, np.uint8), frozen(starts, np.int64), data, bounds[:-1], lengths)
    return Names(data, bounds)


class Vocabulary:
    """Numbers names from 0, in order of arrival."""

    def __init__(self) -> None:
        self._index = Index()
        self._data, self._bounds = Growing(np.uint8), Growing(np.int64)
        self._bounds.extend(np.zeros(1, np.int64))

    def add(self, names: Names) -> Ids:
        ids, first = self._index.add(names.hashes())
        if len(first):
            data, bounds = names.take(first)
            self._bounds.extend(bounds[1:] + self._data.size)
            self._data.extend(data)
        ids -= 1
        return ids

    @property
    def names(self) -> Names:
        return Names(self._data.array, self._bounds.array)
