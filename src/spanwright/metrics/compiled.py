"""Entities of many tokens at once. Importing this loads Numba, so only large inputs do.

Fetching the tags from their lists is most of the work. A kernel does it through Python's stable
C API, with the GIL held and each object given by its address.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numba.types import ExternalFunction, intp, void

from spanwright.arrays import Ids, Ints
from spanwright.kernel import kernel, kernel_with_gil
from spanwright.metrics import walks
from spanwright.simd import prefetch_address

_list_size = ExternalFunction("PyList_Size", intp(intp))
_list_item = ExternalFunction("PyList_GetItem", intp(intp, intp))  # A borrowed reference, or 0
_look_up = ExternalFunction("PyObject_GetItem", intp(intp, intp))  # A new reference, or 0
_as_integer = ExternalFunction("PyLong_AsSsize_t", intp(intp))
_release = ExternalFunction("Py_DecRef", void(intp))
_clear_error = ExternalFunction("PyErr_Clear", void())

_RECENT = 1024  # A power of two
_TEXT = 48  # About where a string keeps its characters. Only speed depends on it.

_find, _match = kernel(walks.find), kernel(walks.match)


@kernel_with_gil
def _number(sentences: int, numbers: int, recent: Ints, ids: Ids) -> bool:
    """Fill `ids` with numbers[tag], and a 0 after each sentence. False if that cannot be done.

    recent  (_RECENT, 2)  a tag's address and number: an object met again needs no look-up
    """
    filled, count = 0, _list_size(sentences)
    for row in range(count):
        sentence = _list_item(sentences, row)
        size = _list_size(sentence)
        if size < 0 or filled + size >= len(ids):
            _clear_error()
            return False
        if row + 1 < count:  # Tags read from a file lie all over memory.
            following = _list_item(sentences, row + 1)
            for i in range(_list_size(following)):
                tag = _list_item(following, i)
                prefetch_address(tag)
                prefetch_address(tag + _TEXT)
        for i in range(size):
            tag = _list_item(sentence, i)
            slot = np.uint64((tag >> 4) & (_RECENT - 1))
            if recent[slot, 0] != tag:
                number = _look_up(numbers, tag) if tag else 0
                if not number:
                    _clear_error()
                    return False
                recent[slot, 0], recent[slot, 1] = tag, _as_integer(number)
                _release(number)
            ids[np.uint64(filled + i)] = recent[slot, 1]
        ids[filled + size] = 0
        filled += size + 1
    return filled == len(ids)


def number(sentences: list[list[Any]], size: int, numbers: defaultdict[Any, int]) -> Ids | None:
    """The `size` ids of these tags and of the sentences' ends, or None if a tag has no hash."""
    ids, recent = np.empty(size, np.int32), np.full((_RECENT, 2), -1, np.int64)
    return ids if _number(id(sentences), id(numbers), recent, ids) else None


def find(ids: Ids, prefixes: list[int], types: list[int], steps: bytes) -> Ints:
    found = np.empty(3 * np.count_nonzero(ids), np.int64)
    tables = np.array(prefixes, np.int64), np.array(types, np.int64), np.frombuffer(steps, np.uint8)
    return found[: _find(ids, *tables, found)]


def match(gold: Ints, predicted: Ints, types: int) -> Ints:
    counts = np.zeros(3 * types, np.int64)
    _match(gold, predicted, counts)
    return counts
