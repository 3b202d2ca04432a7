"""CQDB, the table of strings in a CRFsuite model.

Numbers are little-endian 32-bit words at any alignment. Offsets count from the table's start.

    head        "CQDB", size, flags, a byte-order mark, the number of links, their offset
    directory   for each of 256 hash tables: its offset (0 if empty), its number of slots
    records     for each name: its id, its length with a final NUL, its bytes, that NUL
    slots       two for each name: a hash and the offset of a record, or zeros
    links       for each id: the offset of its record
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Bytes, Ints, bounds_of
from spanwright.errors import SpanwrightError, quoted
from spanwright.kernel import inline, kernel
from spanwright.names import Names, frozen, gather

Words = NDArray[np.uint32]

_HEAD = struct.Struct("<4s5I")
_BYTE_ORDER = 0x62445371
_TABLES = 256
_RECORDS_AT = _HEAD.size + 8 * _TABLES


class Damage(Exception):
    """What is wrong with some bytes, as a clause. The caller says where they came from."""


def size(names: Names) -> int:
    """How many bytes `write` fills."""
    return _RECORDS_AT + len(names.data) + (9 + 16 + 4) * (len(names.bounds) - 1)


def write(names: Names, table: Bytes, kind: str) -> None:
    """Fill `table`, which is `size(names)` zeros. Messages call a name a `kind`."""
    data, bounds = names = names.checked()
    if not data.all():
        holder = bounds.searchsorted([data.argmin()], "right") - 1
        raise SpanwrightError(
            f"the {kind} {quoted(names.take(holder).strings()[0])} holds a NUL character, "
            "which a CRFsuite model cannot store. Remove or replace it."
        )
    hashes = _hashes(names)
    if (twice := _repeated(names, hashes)) is not None:
        raise SpanwrightError(f"the {kind} {quoted(twice)} is given twice. Give it once.")

    count = len(hashes)
    links_at = len(table) - 4 * count
    directory = _directory(hashes, links_at - 16 * count)
    _HEAD.pack_into(table.data, 0, b"CQDB", len(table), 0, _BYTE_ORDER, count, count and links_at)
    table[_HEAD.size : _RECORDS_AT].view("<u4")[:] = directory.ravel()
    _write_entries(data, bounds, hashes, directory, table)


def read(table: Bytes, count: int, kind: str) -> Names:
    """The `count` names of a table, or Damage."""
    unsound = Damage(f"its table of {kind}s is inconsistent")
    links_at = len(table) - 4 * count
    slots_at = links_at - 16 * count
    if slots_at < _RECORDS_AT:
        raise unsound
    # Old versions leave the flags uninitialised, and count links that they do not write.
    _, _, _, byte_order, capacity, stated_at = _HEAD.unpack_from(table.data)
    if byte_order != _BYTE_ORDER or capacity < count or (count and stated_at != links_at):
        raise unsound

    links = table[links_at:].view("<u4").astype(np.int64)
    if count and (links.min() < _RECORDS_AT or links.max() > slots_at - 9):
        raise unsound
    heads = np.ndarray(slots_at - 7, "<u8", table, strides=(1,))[links].view("<u4")
    starts, lengths = links + 8, heads[1::2].astype(np.int64) - 1
    if (
        (heads[::2] != np.arange(count, dtype=np.uint32)).any()
        or (lengths < 0).any()
        or lengths.sum() + 9 * count != slots_at - _RECORDS_AT
        or (starts + lengths >= slots_at).any()
        or table[starts + lengths].any()
    ):
        raise unsound
    names = gather(table, starts, lengths)

    # The slots hold each name's hash and link once, so their sums are a checksum of the names.
    hashes = _hashes(names)
    slots = table[slots_at:links_at].view("<u4")
    if (
        not names.data.all()
        or slots[::2].sum(dtype=np.uint64) != hashes.sum(dtype=np.uint64)
        or slots[1::2].sum(dtype=np.uint64) != links.sum(dtype=np.uint64)
        or (table[_HEAD.size : _RECORDS_AT].view("<u4") != _directory(hashes, slots_at).flat).any()
    ):
        raise Damage(f"its {kind}s do not match their hashes")
    if (twice := _repeated(names, hashes)) is not None:
        raise Damage(f"it has the {kind} {quoted(twice)} twice")
    return names


def _hashes(names: Names) -> Words:
    hashes = np.empty(len(names.bounds) - 1, np.uint32)
    _lookup3(frozen(names.data, np.uint8), frozen(names.bounds, np.int64), hashes)
    return hashes


def _repeated(names: Names, hashes: Words) -> str | None:
    """A name that occurs twice. Only those that may share a hash become strings."""
    ordered = np.sort(hashes)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared):
        return None
    suspect = np.zeros(1 << 16, np.bool_)
    suspect[shared.astype(np.uint16)] = True
    seen = set()
    for name in names.take(np.flatnonzero(suspect[hashes.astype(np.uint16)])).strings():
        if name in seen:
            return name
        seen.add(name)
    return None


def _directory(hashes: Words, slots_at: int) -> Ints:
    """The offset and number of slots of each hash table. A hash's low byte chooses its table."""
    slots = 2 * np.bincount(hashes.astype(np.uint8), minlength=_TABLES)
    offsets = np.where(slots, slots_at + 8 * bounds_of(slots)[:-1], 0)
    return np.stack((offsets, slots), axis=1)


@inline
def word(data: Bytes, at: Any) -> Any:
    """The word that starts at a byte, as an int64."""
    i = np.uint64(at)
    low = np.int64(data[i]) | np.int64(data[i + np.uint64(1)]) << 8
    return low | np.int64(data[i + np.uint64(2)]) << 16 | np.int64(data[i + np.uint64(3)]) << 24


@inline
def put_word(data: Bytes, at: Any, value: Any) -> None:
    for i in range(4):
        data[np.uint64(at + i)] = value >> 8 * i


@inline
def _padded_word(data: Bytes, at: int, end: int) -> Any:
    """A word of a name, with zeros for the bytes from `end` on."""
    if at + 4 <= len(data):
        return word(data, at) & ((1 << 8 * max(0, min(4, end - at))) - 1)
    value = 0
    for i in range(at, end):
        value |= int(data[np.uint64(i)]) << 8 * (i - at)
    return value


@inline
def _rotated(value: Any, bits: int) -> Any:
    """The low 32 bits rotated left. Higher bits never reach lower ones, so they may be anything."""
    return value << bits | (value & 0xFFFFFFFF) >> 32 - bits


@kernel
def _lookup3(data: Bytes, bounds: Ints, hashes: Words) -> None:
    """Bob Jenkins's `hashlittle` (2006), with seed 0, of each name and its final NUL."""
    for n in range(len(hashes)):
        at, end = bounds[n], bounds[n + 1]
        a = b = c = 0xDEADBEEF + end - at + 1
        while True:
            a += _padded_word(data, at, end)
            b += _padded_word(data, at + 4, end)
            c += _padded_word(data, at + 8, end)
            at += 12
            if at > end:
                break
            for bits in (4, 6, 8, 16, 19, 4):
                a, b, c = b, c + b, (a - c) ^ _rotated(c, bits)
        for bits in (14, 11, 25, 16, 4, 14, 24):
            a, b, c = b, (c ^ b) - _rotated(b, bits), a
        hashes[n] = b


@kernel
def _write_entries(data: Bytes, bounds: Ints, hashes: Words, directory: Ints, table: Bytes) -> None:
    """Write each name's record and link, and take the first free slot from its hash onwards."""
    count = len(hashes)
    for n in range(count):
        start, length = bounds[n], bounds[n + 1] - bounds[n]
        record = _RECORDS_AT + start + 9 * n
        put_word(table, record, n)
        put_word(table, record + 4, length + 1)
        for i in range(length):
            table[np.uint64(record + 8 + i)] = data[np.uint64(start + i)]
        put_word(table, len(table) - 4 * (count - n), record)

    for n in range(count):
        code = hashes[n]
        first, slots = directory[code & 255, 0], directory[code & 255, 1]
        slot = np.int64(np.uint32(code >> 8) % np.uint32(slots))
        while word(table, first + 8 * slot + 4):
            slot = slot + 1 if slot + 1 < slots else np.int64(0)
        put_word(table, first + 8 * slot, np.int64(code))
        put_word(table, first + 8 * slot + 4, _RECORDS_AT + bounds[n] + 9 * n)
