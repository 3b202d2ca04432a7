"""Many strings as one array of code points, so that kernels can read them."""

import codecs
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Bytes, Chars, Ints, bounds_of, ranges
from spanwright.index import Index
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, combine, digest, mix


def encode(text: str) -> Chars:
    return np.frombuffer(codecs.utf_32_le_encode(text, "surrogatepass")[0], np.uint32)


def decode(chars: Chars) -> str:
    return codecs.utf_32_le_decode(chars.data, "surrogatepass")[0]


@inline
def hash_chars(chars: Chars | Bytes, start: int, end: int) -> int:
    """The 64-bit hash that stands for a string. It is never stored in a file."""
    state = end - start << 32
    while start < end:
        state = mix(state, digest(chars, start, min(end - start, LANES)))
        start += LANES
    return state


@kernel
def _hash_rows(chars: Chars, offsets: Ints, hashes: Ints) -> None:
    for i in range(len(offsets)):
        state = 0
        for column in range(0, offsets.shape[1], 2):
            field = hash_chars(chars, offsets[i, column], offsets[i, column + 1])
            state = combine(state, field)
        hashes[i] = state


@kernel
def _split(chars: Chars, offsets: Ints) -> bool:
    """Find the strings between NULs, column by column. False if there are too many NULs."""
    position = 0
    for column in range(0, offsets.shape[1], 2):
        for i in range(len(offsets)):
            offsets[i, column] = position
            while position < len(chars) and chars[np.uint64(position)] != 0:
                position += 1
            offsets[i, column + 1] = position
            position += 1
    return position > len(chars)


class Strings(NamedTuple):
    """A table of strings. Row i of column c is chars[offsets[i, 2c] : offsets[i, 2c + 1]]."""

    chars: Chars
    offsets: Ints

    @classmethod
    def of(cls, *columns: Sequence[str]) -> "Strings":
        """From columns of equal length."""
        return cls.of_groups(columns, len(columns[0]), len(columns))

    @classmethod
    def of_groups(cls, groups: Sequence[Sequence[str]], count: int, width: int = 1) -> "Strings":
        """From `width` columns of `count` rows, one after the other, in lists of any length."""
        chars = encode("\0".join(map("\0".join, filter(len, groups))))
        offsets = np.empty((count, 2 * width), np.int64)
        if not _split(chars, offsets) and count:  # Some string holds a NUL of its own.
            bounds = bounds_of(len(string) + 1 for string in chain.from_iterable(groups))
            offsets[:, 0::2] = bounds[:-1].reshape(width, count).T
            offsets[:, 1::2] = bounds[1:].reshape(width, count).T - 1
        return cls(chars, offsets)

    def take(self, rows: Ints | slice) -> "Strings":
        return Strings(self.chars, self.offsets[rows])

    def packed(self) -> "Strings":
        """A copy whose strings lie end to end, with nothing else in `chars`."""
        starts, ends = self.offsets.reshape(-1, 2).T
        bounds = bounds_of(ends - starts)
        chars = self.chars[ranges(starts, ends - starts)]
        chars.flags.writeable = False  # Like encoded text, so that kernels compile once.
        return Strings(chars, np.stack([bounds[:-1], bounds[1:]], 1).reshape(self.offsets.shape))

    def only(self, column: int) -> "Strings":
        return Strings(self.chars, self.offsets[:, 2 * column : 2 * column + 2].copy())

    def hashes(self) -> Ints:
        """One hash for each row."""
        hashes = np.empty(len(self.offsets), np.int64)
        _hash_rows(self.chars, self.offsets, hashes)
        return hashes

    def column(self, column: int = 0) -> list[str]:
        """One column as Python strings."""
        offsets = self.offsets[:, 2 * column : 2 * column + 2]
        if not len(offsets):
            return []
        low = offsets[:, 0].min()
        text = decode(self.chars[low : offsets[:, 1].max()])
        starts, ends = (offsets - low).T.tolist()
        return [text[start:end] for start, end in zip(starts, ends, strict=True)]

    def distinct(self) -> tuple[Ints, "Strings"]:
        """The distinct rows in order of arrival, after the position of each row among them."""
        ids, first = Index(min(len(self.offsets) // 8, 1 << 16)).add(self.hashes())
        return ids - np.int64(1), self.take(first).packed()


class Gatherer:
    """Gathers batches of tokens, keeping only each batch's distinct rows."""

    def __init__(self) -> None:
        self._types: list[Strings] = []
        self._tokens, self._count = [np.empty(0, np.int64)], 0

    def add(self, tokens: Strings) -> None:
        positions, types = tokens.distinct()
        self._tokens.append(positions + self._count)
        self._types.append(types)
        self._count += len(types.offsets)

    def distinct(self, width: int = 1) -> tuple[Ints, Strings]:
        """As `Strings.distinct`, for all the batches. If there were none, rows have this width."""
        tokens = np.concatenate(self._tokens)
        if len(self._types) == 1:
            return tokens, self._types[0]
        positions, types = concatenate(self._types or [Strings.of(*[[]] * width)]).distinct()
        return positions[tokens], types


def side_by_side(tables: Sequence[Strings]) -> Strings:
    """The columns of tables that have equally many rows."""
    return concatenate(tables, axis=1) if len(tables) > 1 else tables[0]


def concatenate(tables: Sequence[Strings], axis: int = 0) -> Strings:
    shifts = bounds_of(len(table.chars) for table in tables)
    chars = np.concatenate([table.chars for table in tables])
    chars.flags.writeable = False
    shifted = [table.offsets + shift for table, shift in zip(tables, shifts, strict=False)]
    return Strings(chars, np.concatenate(shifted, axis))
