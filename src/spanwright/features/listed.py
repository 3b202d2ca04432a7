"""Features that the user lists for each token, by CRFsuite's rules, as names and values.

An item is a dict or a list. A list's strings, and a dict's `key:string`, have the value 1; a key
with a number has that value; and what is nested gets its key and a colon in front.
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from spanwright import objects
from spanwright.arrays import Bytes, Doubles, Ints
from spanwright.errors import CorpusError, quoted
from spanwright.formats.crfsuite_data import MAX_VALUE
from spanwright.kernel import holding_gil, inline
from spanwright.names import SLACK, Names

MAX_DEPTH = 32
SUBSTITUTE = 0x1A  # For NUL, which would end a name in a model file

_STRING, _TRUTH, _NUMBER, _DICT, _LIST, _BYTES, _OTHER = range(7)
_KINDS: dict[type, int] = {
    **{str: _STRING, bool: _TRUTH, dict: _DICT, float: _NUMBER, list: _LIST, int: _NUMBER},
    **dict.fromkeys((np.float32, np.float64, np.int64, np.int32, np.bool_), _NUMBER),
    **dict.fromkeys((defaultdict, OrderedDict, Counter), _DICT),
    **{np.str_: _STRING, bytes: _BYTES},
}
_TYPES = np.array([(id(kind), code) for kind, code in _KINDS.items()] + [(id(True), _OTHER)])
_DONE, _FULL, _UNUSUAL = 0, -1, -2
_COLON = 0x3A
_GROUP, _FEATURES, _NAME = 256, 1 << 14, 32  # Sequences, features, and bytes for each, at once


class Listing(NamedTuple):
    """Sequence s has the tokens bounds[s:s + 2], and token t the features starts[t:t + 2]."""

    names: Names
    values: Doubles
    starts: Ints
    bounds: Ints


@inline
def _kind(types: Ints, address: int) -> int:
    kind = objects.type_of(address)
    for row in range(len(types) - 1):
        if types[row, 0] == kind:
            return int(types[row, 1])
    return _OTHER


@inline
def _append(types: Ints, text: int, data: Bytes, end: int) -> int:
    """Write a string at `end`, and a colon after it. Return where the colon is."""
    kind = _kind(types, text)
    if kind == _STRING:
        address, size = objects.utf8(text)
    elif kind == _BYTES:
        address, size = objects.bytes_address(text), objects.bytes_size(text)
    else:
        return _UNUSUAL
    if objects.failed(address == 0):
        return _UNUSUAL
    if 2 * (end + size) + SLACK > len(data):  # The next name may begin with all of this one.
        return _FULL
    objects.copy_bytes(data, end, address, size)
    data[np.uint64(end + size)] = _COLON
    return int(end + size)


@inline
def _read_item(
    item: int, types: Ints, zeros: bool, stack: Ints, data: Bytes, ends: Ints, values: Doubles,
    count: int,
) -> int:  # fmt: skip
    """Add an item's features to the `count` before it, and return the new count."""
    kind, start, position, prefix, depth = _kind(types, item), ends[count], 0, 0, 0
    if kind != _DICT and kind != _LIST:
        return _UNUSUAL
    while True:  # The first `prefix` bytes at `start` are the keys that enclose `item`.
        key = inner = 0
        if kind == _DICT:
            position, key, inner = objects.dict_next(item, position)
        elif position < objects.list_size(item):
            position, key = position + 1, objects.list_item(item, position)
        if not key:
            if not depth:
                return count
            depth -= 1
            item, kind, position, prefix = stack[depth]
            continue
        holds, value = _kind(types, inner) if inner else _NUMBER, 1.0
        if holds == _TRUTH:
            value = 1.0 if inner == types[-1, 0] else 0.0
        elif holds == _NUMBER and inner:
            value = objects.as_float(inner)
            if objects.failed(value == -1) or not abs(value) <= MAX_VALUE:
                return _UNUSUAL
        if not (value or zeros):
            continue
        end = _append(types, key, data, start + prefix)
        if end < 0:
            return end
        if holds == _DICT or holds == _LIST:  # noqa: SIM109
            if depth == len(stack):
                return _UNUSUAL
            stack[depth, 0], stack[depth, 1] = item, kind
            stack[depth, 2], stack[depth, 3] = position, prefix
            item, kind, position, prefix, depth = inner, holds, 0, end + 1 - start, depth + 1
            continue
        if holds != _NUMBER and holds != _TRUTH:
            end = _append(types, inner, data, end + 1)
        if end < 0 or count == len(values):
            return min(end, _FULL)
        values[np.uint64(count)], ends[np.uint64(count + 1)] = value, end
        if prefix:
            objects.copy_bytes(data, end, np.int64(data.ctypes.data) + start, prefix)
        start, count = end, count + 1


@holding_gil
def _read(
    group: int, first: int, done: int, types: Ints, zeros: bool, stack: Ints, data: Bytes,
    ends: Ints, values: Doubles, starts: Ints, bounds: Ints,
) -> tuple[int, int, int, int]:  # fmt: skip
    """Read the lists in `group`, from `first + done`, for as long as they are plain and fit.

    Return why it stopped, and how many sequences, tokens and features are now complete.
    """
    ends[0] = starts[0] = bounds[0] = 0
    status, begun = _DONE, ends[starts[bounds[done]]]
    while status == _DONE and first + done < objects.list_size(group):
        sequence, token = objects.list_item(group, first + done), bounds[done]
        if _kind(types, sequence) != _LIST:
            status = _UNUSUAL
        elif token + objects.list_size(sequence) >= len(starts):
            status = _FULL
        else:
            for t in range(objects.list_size(sequence)):
                item = objects.list_item(sequence, t)
                count = _read_item(item, types, zeros, stack, data, ends, values, starts[token])
                if count < 0:
                    status = count
                    break
                token += 1
                starts[token] = count
        if status == _DONE:
            done += 1
            bounds[done] = token
    count = starts[bounds[done]]
    fresh = data[begun : ends[count]]
    for i in range(len(fresh)):
        fresh[i] = fresh[i] if fresh[i] else SUBSTITUTE
    return status, done, bounds[done], count


Place = Callable[[int], str]  # How the user would write a sequence, given its number


def steady(sequences: Iterable[Any]) -> Iterable[Any]:
    """A generator may change and reuse its items, so they are copied as they come."""
    if not isinstance(sequences, Iterator):
        return sequences
    return (list(map(copy, x)) if isinstance(x, list | tuple) else x for x in sequences)


def read(sequences: Iterable[Any], place: Place, zeros: bool = False) -> Iterator[Listing]:
    """Listings of consecutive sequences. Features whose value is 0 are kept only on request."""
    pulled = (_as_list(sequence, place, number) for number, sequence in enumerate(sequences))
    before = 0
    while group := list(islice(pulled, _GROUP)):
        first = 0
        while first < len(group):
            listing = _read_some(group, first, place, zeros, before)
            first += len(listing.bounds) - 1
            yield listing
        before += len(group)


def read_all(sequence: Any, place: Place, zeros: bool = False) -> Listing:
    """The listing of one sequence."""
    return _read_some([_as_list(sequence, place, 0)], 0, place, zeros, 0)


def _read_some(group: list[Any], first: int, place: Place, zeros: bool, before: int) -> Listing:
    """One or more of the sequences in our own list, from `first`."""
    room, done, mended = min(_FEATURES, 1024 * (len(group) - first)), 0, -1
    stack, bounds = np.empty((MAX_DEPTH, 4), np.int64), np.empty(len(group) + 1, np.int64)
    while True:
        data, values = np.empty(2 * _NAME * room, np.uint8), np.empty(room)
        ends, starts = np.empty(room + 1, np.int64), np.empty(room + 1, np.int64)
        while True:
            status, done, tokens, count = _read(
                id(group), first, done, _TYPES, zeros, stack, data, ends, values, starts, bounds
            )
            if status != _UNUSUAL:
                break
            assert first + done > mended, "the kernel refused plain features"
            mended = first + done
            group[mended] = _plain_sequence(group[mended], place, before + mended)
        if done:
            names = Names(data, ends[: count + 1])
            return Listing(names, values[:count], starts[: tokens + 1], bounds[: done + 1])
        room *= 4


def _as_list(sequence: Any, place: Place, number: int) -> list[Any]:
    """A sequence's items. They are copied as they come: a generator may change and reuse one."""
    if type(sequence) is list:
        return sequence[:]
    if isinstance(sequence, str | bytes | Mapping | set) or not isinstance(sequence, Iterable):
        raise CorpusError(
            f"{place(number)} is {quoted(sequence)}, but must be a sequence: a list with a dict of "
            "features for each token. Put a single sequence in a list of its own."
        )
    return list(map(copy, sequence) if isinstance(sequence, Iterator) else sequence)


class _Refusal(Exception):
    """What is wrong, and then the keys that lead to it, from the innermost."""


def _plain_sequence(sequence: Any, place: Place, number: int) -> list[Any]:
    """The same features in only the types that the kernel reads, or an error that names one."""
    items = []
    for token, item in enumerate(_as_list(sequence, place, number)):
        try:
            if isinstance(item, str | bytes) or not isinstance(item, Iterable):
                raise _Refusal(
                    f"is {quoted(item)}, but must be a token's features: a dict, or a list of "
                    "strings"
                )
            items.append(_plain_features(item, 0))
        except _Refusal as refusal:
            problem, *keys = refusal.args
            path = "".join(f"[{quoted(key)}]" for key in keys[::-1][:4])
            raise CorpusError(f"{place(number)}[{token}]{path} {problem}.") from None
    return items


@cache
def _positions(count: int) -> list[str]:
    return list(map(str, range(count)))


def _plain_features(features: Any, depth: int) -> dict[Any, Any] | list[Any]:
    if depth > MAX_DEPTH:
        raise _Refusal(f"is nested more than {MAX_DEPTH} deep, which is the limit")
    if not hasattr(features, "keys"):  # A row of pandas has them too.
        if isinstance(features, np.ndarray) and features.dtype.kind in "biuf":
            numbers = features.ravel()
            features = dict(zip(_positions(len(numbers)), numbers.tolist(), strict=True))
            if np.abs(numbers).max(initial=0) <= np.float64(MAX_VALUE):
                return dict(features)
        else:
            listed = list(features)
            if not all(isinstance(x, int | float | np.number) for x in listed):
                return list(map(_plain_name, listed))
            features = dict(zip(_positions(len(listed)), listed, strict=True))
    plain = {}
    for key, value in features.items():
        name = _plain_name(key)
        try:
            plain[name] = _plain_value(value, depth)
        except _Refusal as refusal:
            raise _Refusal(*refusal.args, key) from None
    return plain


def _plain_name(name: Any) -> bytes:
    try:
        return bytes(name) if isinstance(name, bytes) else str.encode(name)
    except (TypeError, UnicodeError):
        raise _Refusal(f"has {quoted(name)}, but a name must be a string of valid text") from None


def _plain_value(value: Any, depth: int) -> Any:
    if isinstance(value, str | bytes):
        return _plain_name(value)
    if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biuf":
        value = value.item()
    if isinstance(value, Mapping | list | tuple | set | frozenset) or np.ndim(value):
        return _plain_features(value, depth + 1)
    with suppress(TypeError, ValueError, OverflowError):
        if abs(number := float(value)) <= MAX_VALUE:
            return number
    raise _Refusal(
        f"is {quoted(value)}, but a feature's value must be a string, a number within "
        f"±{MAX_VALUE:g}, True or False, a vector, or more features. Leave out one that is missing"
    )
