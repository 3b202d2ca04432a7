"""Array types, and the few idioms of ragged data: a flat array plus bounds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Ints = NDArray[np.int64]
Ids = NDArray[np.int32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Chars = NDArray[np.uint32]
Flags = NDArray[np.bool_]


def bounds_of(lengths: Iterable[int] | NDArray[Any]) -> Ints:
    """Where each run starts, then where the last ends: [2, 3] gives [0, 2, 5]."""
    sizes = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=bounds[1:])
    return bounds


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Ranges end to end: the starts [5, 0] and the sizes [2, 3] give [5, 6, 0, 1, 2]."""
    bounds = bounds_of(sizes)
    return np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])


def numbered(values: Sequence[T]) -> tuple[Ints, list[T]]:
    """The position of each value among the distinct ones, and those in order of arrival."""
    number = {value: i for i, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(number.__getitem__, values), np.int64, len(values)), list(number)


def sorted_set(keys: Ints) -> Ints:
    """As `np.unique`, which hashes, and is several times slower on millions of keys."""
    keys = np.sort(keys)
    return keys.compress(np.diff(keys, prepend=keys[:1] - 1) != 0)


def unflatten(flat: list[T], bounds: Ints) -> list[list[T]]:
    return [flat[start:end] for start, end in pairwise(bounds.tolist())]


def runs(bounds: Ints, size: int) -> Iterator[tuple[int, int]]:
    """Ranges of whole sentences with about `size` tokens in each."""
    first, count = 0, len(bounds) - 1
    while first < count:
        last = min(int(bounds.searchsorted(bounds[first] + size)), count)
        yield first, last
        first = last


def batched(items: Iterable[T], weigh: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Lists of consecutive items whose weights add up to about `size`."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += weigh(item)
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


class Growing:
    """An array to append to. A list of small ones would leave holes that keep memory in use."""

    def __init__(self, dtype: type) -> None:
        self._room: NDArray[Any] = np.empty(0, dtype)
        self.size = 0

    @property
    def array(self) -> NDArray[Any]:
        return self._room[: self.size]

    def extend(self, values: NDArray[Any]) -> None:
        end = self.size + len(values)
        if end > len(self._room):  # Room that is not yet written takes no memory.
            old, self._room = self.array, np.empty(3 * end, self._room.dtype)
            self._room[: self.size] = old
        self._room[self.size : end], self.size = values, end
