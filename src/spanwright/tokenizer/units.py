"""What a trained segmenter knows about each unit of a text: a piece of a token, or a token.

A piece is a stretch that is never cut: a run of letters, a run of digits, or one other character
with its marks. In scripts without spaces it is one letter with its marks.
"""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Chars, Ids, Ints
from spanwright.index import id_of
from spanwright.kernel import inline, kernel
from spanwright.simd import mix
from spanwright.tokenizer.sentences import line_breaks
from spanwright.unicode import (
    CLASS,
    CLOSER,
    DASH,
    DIGIT,
    FOLDED,
    LETTER,
    LOWER,
    MARK,
    OPENER,
    SHAPE,
    STOP,
    SYMBOL,
    UNCASED,
    UNSPACED,
    UPPER,
)

# A unit's attributes, as templates name them. See docs/segmenting.md.
COLUMNS = (
    "word", "kind", "gap", "rule", "size", "shape", "last", "second_last", "third_last", "case",
    "context", "margin", "before", "after", "across", "plan", "parts",
)  # fmt: skip
WORD, KIND, GAP, RULE, SIZE, FIRST_SHAPE, LAST, _, _, CASE = range(10)
CONTEXT, MARGIN, BEFORE, AFTER, ACROSS, PLAN, PARTS = range(10, len(COLUMNS))
TOUCHING, SPACED, BROKEN = range(3)  # The gap before a unit. Nothing is seen across a broken one.
COST, USUAL_CASE, GOES_ON = range(3)  # The columns of Lexicon.facts
UNKNOWN_COST = 48  # Costs count half bits.

_KINDS = (UNSPACED, LOWER, UPPER, UNCASED, DIGIT, STOP, CLOSER, OPENER, DASH, SYMBOL)
_OTHER, _CAPITALS, _COMMA, _KIND_COUNT = range(len(_KINDS), len(_KINDS) + 4)
_STOP = _KINDS.index(STOP)
CONTEXTS = _KIND_COUNT * _KIND_COUNT * 3 * 2  # The kinds on both sides, the gap and the rule
_LONGEST = 16  # Pieces in a word that is looked up
_FAR = 1 << 40
_JOINER, _SPACE, _COMMA_CHARACTER = 0x200D, ord(" "), ord(",")


class Lexicon(NamedTuple):
    slots: Ints  # Numbers the training words, their pieces and their beginnings from 1
    facts: Ids  # For each: its cost as a word or else 0, its usual case, and if a word goes on


def caseless_contexts() -> Ints:
    """For each context, the one that it would be in lower case."""
    kinds = np.arange(_KIND_COUNT)
    kinds[[_KINDS.index(UPPER), _CAPITALS]] = _KINDS.index(LOWER)
    return np.arange(CONTEXTS).reshape(_KIND_COUNT, _KIND_COUNT, -1)[kinds][:, kinds].reshape(-1)


@inline
def _extend(state: int, chars: Chars, start: int, end: int, table: Ids) -> int:
    for i in range(np.uint64(start), np.uint64(end)):
        state = mix(state, table[chars[i], FOLDED])
    return state


@kernel
def find_keys(chars: Chars, offsets: Ints, table: Ids, keys: Ints) -> None:
    for i in range(len(keys)):
        keys[i] = _extend(0, chars, offsets[i, 0], offsets[i, 1], table)


@kernel
def find_pieces(
    chars: Chars, tokens: Ints, table: Ids, by_letter: bool, pieces: Ints, begins: Ids
) -> int:
    """Cut the rules' tokens. Write the pieces and which begin a token; return how many."""
    count = 0
    for t in range(len(tokens)):
        start, end = tokens[t, 0], tokens[t, 1]
        pieces[count, 0], begins[count] = start, 1
        before = table[chars[np.uint64(start)], CLASS]
        for i in range(np.uint64(start + 1), np.uint64(end)):
            bits = table[chars[i], CLASS]
            if bits & MARK:
                continue
            in_word = before & LETTER and bits & LETTER and not (before & LOWER and bits & UPPER)
            in_emoji = before & bits & SYMBOL or chars[i - np.uint64(1)] == _JOINER
            if not ((in_word and not by_letter) or before & bits & DIGIT or in_emoji):
                pieces[count, 1] = pieces[count + 1, 0] = i
                count += 1
                begins[count] = 0
            before = bits
        pieces[count, 1] = end
        count += 1
    return count


@inline
def _kind(chars: Chars, start: int, end: int, table: Ids) -> int:
    first = table[chars[np.uint64(start)], CLASS]
    if end - start > 1 and first & table[chars[np.uint64(end - 1)], CLASS] & UPPER:
        return _CAPITALS
    for kind in range(len(_KINDS)):
        if first & _KINDS[kind]:
            return kind
    return _COMMA if chars[start] == _COMMA_CHARACTER else _OTHER


@kernel
def describe(
    chars: Chars, offsets: Ints, table: Ids, words: Ids, facts: Ids, begins: Ids, by_line: bool,
    units: Ids,
) -> None:  # fmt: skip
    """Fill in the columns up to `context`. `begins` is what the rules say of each gap."""
    for i in range(len(offsets)):
        start, end, unit = offsets[i, 0], offsets[i, 1], units[i]
        gap, kind = BROKEN, _kind(chars, start, end, table)
        if i and line_breaks(chars, offsets[i - 1, 1], start, table) < 2 - by_line:
            gap = SPACED if offsets[i - 1, 1] < start else TOUCHING
        unit[WORD], unit[KIND], unit[GAP], unit[RULE] = words[i], kind, gap, begins[i]
        unit[SIZE], unit[CASE] = min(end - start, 8), facts[np.uint64(words[i]), USUAL_CASE]
        unit[FIRST_SHAPE] = table[chars[np.uint64(start)], SHAPE]
        for back in range(3):
            at = end - 1 - back
            unit[LAST + back] = table[chars[np.uint64(at)], FOLDED] if at >= start else 0
        previous = 0 if gap == BROKEN else units[i - 1, KIND]
        unit[CONTEXT] = ((previous * _KIND_COUNT + kind) * 3 + gap) * 2 + begins[i]


@inline
def _words_from(
    first: int, chars: Chars, pieces: Ints, table: Ids, lexicon: Lexicon, units: Ids, costs: Ints
) -> int:
    """Set costs[n] to that of the word of n + 1 pieces, or 0; return how many were tried."""
    word = units[first, WORD]
    costs[0] = lexicon.facts[word, COST] or UNKNOWN_COST
    if not lexicon.facts[word, GOES_ON]:
        return 1
    state, size = _extend(0, chars, pieces[first, 0], pieces[first, 1], table), 1
    while size < min(_LONGEST, len(pieces) - first) and lexicon.facts[word, GOES_ON]:
        i = first + size
        if units[i, GAP] == BROKEN:
            break
        if units[i, GAP] == SPACED:
            state = mix(state, _SPACE)
        state = _extend(state, chars, pieces[i, 0], pieces[i, 1], table)
        word = id_of(lexicon.slots, state)
        costs[size] = lexicon.facts[word, COST]
        size += 1
    return size


@kernel
def _search(
    chars: Chars, pieces: Ints, table: Ids, lexicon: Lexicon, units: Ids, work: Ints
) -> None:
    ahead, behind, over, costs = work[0], work[1], work[2], work[3]
    ahead[len(pieces)] = behind[0] = 0
    for i in range(len(pieces) - 1, -1, -1):  # ahead[i] is the least cost of pieces[i:].
        for n in range(_words_from(i, chars, pieces, table, lexicon, units, costs)):
            if costs[n]:
                ahead[i] = min(ahead[i], costs[n] + ahead[i + n + 1])
    for i in range(len(pieces)):  # behind[i] is that of pieces[:i], and over[i] of all, uncut at i.
        saving = over[i] - behind[i] - ahead[i]
        units[i, MARGIN] = 9 if over[i] == _FAR else max(-8, min(8, saving // 4))
        for n in range(_words_from(i, chars, pieces, table, lexicon, units, costs)):
            if not costs[n]:
                continue
            end, size = i + n + 1, min(n + 1, 6)
            behind[end] = min(behind[end], behind[i] + costs[n])
            if costs[n] != UNKNOWN_COST:
                units[i, AFTER] = size
                if end < len(pieces) and units[end, GAP] != BROKEN:
                    units[end, BEFORE] = max(units[end, BEFORE], size)
            for inner in range(i + 1, end):
                over[inner] = min(over[inner], behind[i] + costs[n] + ahead[end])
                units[inner, ACROSS] = max(units[inner, ACROSS], size)


def add_known_words(chars: Chars, pieces: Ints, table: Ids, lexicon: Lexicon, units: Ids) -> None:
    """For each gap, the longest known words `before`, `after` and `across` it, and the `margin`
    by which the likeliest division of the text into known words prefers to cut there.
    """
    _search(chars, pieces, table, lexicon, units, np.full((4, len(pieces) + _LONGEST), _FAR))


@inline
def _roughly(count: int) -> int:
    return count if count < 5 else 5 + (count > 6) + (count > 9) + (count > 14) + (count > 24)


@kernel
def add_distances(units: Ids) -> None:
    """For each gap, about how many tokens of the rules' sentence lie `before` and `after` it,
    and `across` it whether that sentence begins and ends a paragraph, and has a stop.
    """
    first = 0
    for end in range(1, len(units) + 1):
        is_last = end == len(units) or units[end, GAP] == BROKEN
        if is_last or units[end, RULE]:
            has_stop = units[end - 1, KIND] == _STOP
            frame = 4 * (units[first, GAP] == BROKEN) + 2 * is_last + has_stop
            for i in range(first, end):
                units[i, AFTER], units[i, ACROSS] = _roughly(end - i), frame
                if i + 1 < len(units) and units[i + 1, GAP] != BROKEN:
                    units[i + 1, BEFORE] = _roughly(i + 1 - first)
            first = end
