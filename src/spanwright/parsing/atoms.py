"""What features can read: of a parser's state, and of an arc in a finished tree.

A word has four attributes: its `word`, a coarse `tag`, a `fine` tag, and a guess at its `role`.
The last row of a table of words is all zeros, and stands for no word.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.parsing.states import (
    BELOW,
    BUFFER,
    FIRST,
    LAST,
    LEFT1,
    LEFTS,
    NEXT,
    NONE,
    RIGHTS,
    SWAPPED,
    WORD,
    rest_of,
)

ATTRIBUTES = ("word", "tag", "fine", "role")
_WIDTH = len(ATTRIBUTES)
_GAPS = np.array([0, 1, 2, 3, 4, 5, 5, 6, 6, 6, 7], np.int32)  # Longer distances share a value.
_MOST = 3  # Children on a side that are told apart

# s0 is the top of the stack, and b0 the front of the buffer. l and r are the outermost children.
_OF_ITEMS = ("", "l", "l2", "r", "r2", "first", "last")
STATE_WORDS = (
    *(f"s{n}{x}" for n in (0, 1) for x in _OF_ITEMS),
    "s2",
    "b0",
    "b1",
    "b2",
    "s0before",
    "s1after",
)
STATE_NUMBERS = {"s0.lefts": 4, "s0.rights": 4, "s1.lefts": 4, "s1.rights": 4, "gap": 9, "ahead": 9}
_NUMBERS = _WIDTH * len(STATE_WORDS)
STATE_ATOMS = _NUMBERS + len(STATE_NUMBERS)

# d is the dependent, h its head and g the head's; inner and outer are d's nearest siblings.
ARC_WORDS = (
    "d",
    "h",
    "g",
    "dl",
    "dr",
    "dl2",
    "hl",
    "hr",
    "inner",
    "outer",
    "before",
    "after",
    "beyond",
)
ARC_NUMBERS = {"gap": 18, "d.lefts": 4, "d.rights": 4, "h.lefts": 4, "h.rights": 4}


def sizes_of(
    words: Sequence[str], numbers: dict[str, int], counts: Sequence[int]
) -> dict[str, int]:
    """Each atom's name and its count of values, given each attribute's."""
    pairs = list(zip(ATTRIBUTES, counts, strict=True))
    return {f"{word}.{name}": count for word in words for name, count in pairs} | numbers


@inline
def _read(words: Ids, word: int, place: int, atoms: Ids) -> None:
    for attribute in range(_WIDTH):
        atoms[np.uint64(_WIDTH * place + attribute)] = words[word, attribute]


@inline
def _gap(first: int, second: int) -> int:
    if first == NONE or second == NONE:
        return 0
    return 8 if second < first else int(_GAPS[min(second - first, len(_GAPS) - 1)])


@inline
def read_state(states: Ids, state: int, words: Ids, start: int, end: int, atoms: Ids) -> None:
    item, place = state, 0
    for n in range(2):
        _read(words, states[item, WORD], place, atoms)
        for child in range(4):
            _read(words, states[item, LEFT1 + child], place + 1 + child, atoms)
        _read(words, states[item, FIRST], place + 5, atoms)
        _read(words, states[item, LAST], place + 6, atoms)
        atoms[_NUMBERS + 2 * n] = min(states[item, LEFTS], _MOST)
        atoms[_NUMBERS + 2 * n + 1] = min(states[item, RIGHTS], _MOST)
        item, place = states[item, BELOW], place + 7
    _read(words, states[item, WORD], place, atoms)
    top, second = states[state, WORD], states[states[state, BELOW], WORD]
    buffer, following = states[state, BUFFER], states[state, NEXT]
    for n in range(3):
        if buffer:
            word, buffer = states[states[buffer, SWAPPED], WORD], rest_of(states, buffer)
        else:
            word, following = following if following < end else NONE, following + 1
        _read(words, word, place + 1 + n, atoms)
        if not n:
            atoms[_NUMBERS + 5] = _gap(top, word)
    _read(words, top - 1 if top > start else NONE, place + 4, atoms)
    _read(words, second + 1 if start <= second < end - 1 else NONE, place + 5, atoms)
    atoms[_NUMBERS + 4] = _gap(second, top)


_FIRST_CHILD, _SECOND_CHILD, _LAST_CHILD, _ELDER, _YOUNGER, _LEFTS, _RIGHTS = range(7)


@kernel
def _read_arcs(heads: Ids, bounds: Ints, words: Ids, kin: Ids, atoms: Ids) -> None:
    for word in range(len(heads)):
        head: Any = heads[word]
        if head != NONE:
            elder = kin[word, _ELDER] = kin[head, _LAST_CHILD]
            if elder == NONE:
                kin[head, _FIRST_CHILD] = word
            else:
                kin[elder, _YOUNGER] = word
                if kin[head, _SECOND_CHILD] == NONE:
                    kin[head, _SECOND_CHILD] = word
            kin[head, _LAST_CHILD] = word
            kin[head, _LEFTS if word < head else _RIGHTS] += 1
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        for word in range(start, end):
            head = np.int64(heads[word])
            mine = atoms[word]
            is_left = word < head
            relatives: Any = (
                word, head, np.int64(NONE if head == NONE else heads[head]),
                np.int64(kin[word, _FIRST_CHILD]), np.int64(kin[word, _LAST_CHILD]),
                np.int64(kin[word, _SECOND_CHILD]), np.int64(kin[head, _FIRST_CHILD]),
                np.int64(kin[head, _LAST_CHILD]),
                np.int64(kin[word, _YOUNGER if is_left else _ELDER]),
                np.int64(kin[word, _ELDER if is_left else _YOUNGER]),
                word - 1 if word > start else NONE, word + 1 if word + 1 < end else NONE,
                head - 1 if head > start else NONE,
            )  # fmt: skip
            for place in range(len(relatives)):
                _read(words, relatives[place], place, mine)
            mine[-5] = 9 + _gap(word, head) if is_left else _gap(head, word)
            for n in range(2):
                mine[-4 + n] = min(kin[word, _LEFTS + n], _MOST)
                mine[-2 + n] = min(kin[head, _LEFTS + n], _MOST)


def read_arcs(heads: Ids, bounds: Ints, words: Ids) -> Ids:
    """The atoms of each word's arc. Heads count among all the words."""
    kin = np.full((len(heads) + 1, 7), NONE, np.int32)
    kin[:, _LEFTS:] = 0
    atoms = np.empty((len(heads), _WIDTH * len(ARC_WORDS) + len(ARC_NUMBERS)), np.int32)
    _read_arcs(heads, bounds, words, kin, atoms)
    return atoms
