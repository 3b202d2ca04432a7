"""Entities of many tokens at once. Importing this loads Numba, so only large inputs do.

Fetching the tags from their lists is most of the work, so a kernel does that too.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.kernel import holding_gil, kernel
from spanwright.metrics import walks
from spanwright.objects import failed, list_item, list_size, look_up, type_of
from spanwright.simd import prefetch_address

_RECENT = 1024  # A power of two
_TEXT = 48  # About where a string keeps its characters. Only speed depends on it.

_TEXTS = np.array([id(str), id(np.str_)])

_find, _match = kernel(walks.find), kernel(walks.match)


@holding_gil
def _number(sentences: int, numbers: int, texts: Ints, recent: Ints, ids: Ids) -> bool:
    """Fill `ids` with numbers[tag], and a 0 after each sentence. False if that cannot be done.

    recent  (_RECENT, 2)  a tag's address and number: an object met again needs no look-up
    """
    filled, count = 0, list_size(sentences)
    for row in range(count):
        sentence = list_item(sentences, row)
        size = list_size(sentence)
        if failed(size < 0) or filled + size >= len(ids):
            return False
        if row + 1 < count:  # Tags read from a file lie all over memory.
            following = list_item(sentences, row + 1)
            for i in range(list_size(following)):
                tag = list_item(following, i)
                prefetch_address(tag)
                prefetch_address(tag + _TEXT)
        for i in range(size):
            tag = list_item(sentence, i)
            slot = np.uint64((tag >> 4) & (_RECENT - 1))
            if recent[slot, 0] != tag:
                kind = type_of(tag)
                number = look_up(numbers, tag) if kind == texts[0] or kind == texts[1] else -1
                if failed(number < 0) or number < 0:
                    return False
                recent[slot, 0], recent[slot, 1] = tag, number
            ids[np.uint64(filled + i)] = recent[slot, 1]
        ids[filled + size] = 0
        filled += size + 1
    return filled == len(ids)


def number(sentences: list[list[Any]], size: int, numbers: defaultdict[Any, int]) -> Ids | None:
    """The `size` ids of these tags and of the sentences' ends; None unless all are strings."""
    ids, recent = np.empty(size, np.int32), np.full((_RECENT, 2), -1, np.int64)
    return ids if _number(id(sentences), id(numbers), _TEXTS, recent, ids) else None


def find(ids: Ids, prefixes: list[int], types: list[int], steps: bytes) -> Ints:
    found = np.empty(3 * np.count_nonzero(ids), np.int64)
    tables = np.array(prefixes, np.int64), np.array(types, np.int64), np.frombuffer(steps, np.uint8)
    return found[: _find(ids, *tables, found)]


def match(gold: Ints, predicted: Ints, types: int) -> Ints:
    counts = np.zeros(3 * types, np.int64)
    _match(gold, predicted, counts)
    return counts
