"""The rows of an ARPA file, to and from arrays: a score, some words, and perhaps a backoff."""

import re
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Chars, Floats, Ids, Ints
from spanwright.kernel import helper, inline, kernel
from spanwright.ngrams.table import DECIMALS, NEVER
from spanwright.ngrams.vocabulary import MARKERS
from spanwright.strings import Strings, decode

_TAB, _NEWLINE, _SPACE, _PLUS, _MINUS, _DOT, _ZERO, _E, _I, _N, _F = map(ord, "\t\n +-.0einf")
_LOWER = 32  # The bit that makes an ASCII letter small
_UNIT = 10**DECIMALS
_WIDEST = DECIMALS + 13  # A number under 1e9, with its sign and point, and a separator
_POWERS = 10.0 ** np.arange(-300, 301)

# A word cannot hold white space or spell a marker, so those are written with Unicode's pictures
# of control characters. The picture of ESC means "what follows is literal".
RESERVED = {**{name: number for number, name in enumerate(MARKERS)}, "<UNK>": 0}
_ESCAPE = "␛"
_PICTURES = {space: chr(0x2400 + ord(space)) for space in "\0\t\n\v\f\r "}
_ESCAPED = _PICTURES | {picture: _ESCAPE + picture for picture in (*_PICTURES.values(), _ESCAPE)}
_WHOLE = {word: _ESCAPE + word for word in (*RESERVED, "")}
_PLAIN = {written: plain for plain, written in (_ESCAPED | _WHOLE).items()}
_TO_ESCAPE, _TO_RESTORE = (re.compile("|".join(side)) for side in (_ESCAPED, _ESCAPED.values()))


def escaped(word: str) -> str:
    return _WHOLE.get(word) or _TO_ESCAPE.sub(lambda found: _ESCAPED[found[0]], word)


def restored(word: str) -> str:
    return _PLAIN.get(word, _TO_RESTORE.sub(lambda found: _PLAIN[found[0]], word))


@inline
def _digit(chars: Chars, i: int) -> int:
    """The value of a digit, or -1."""
    value = np.int64(chars[np.uint64(i)]) - _ZERO
    return value if 0 <= value <= 9 else -1  # type: ignore[return-value]


@helper
def _number(chars: Chars, i: int, end: int) -> float:
    """The value of a field, which white space follows; NaN if it is no number that we can use."""
    sign = -1.0 if chars[i] == _MINUS else 1.0
    i += chars[i] == _MINUS or chars[i] == _PLUS
    if sign < 0 and end - i == 3 and chars[i] | _LOWER == _I:
        return NEVER if chars[i + 1] | _LOWER == _N and chars[i + 2] | _LOWER == _F else np.nan
    value, digits, point, power = 0.0, 0, -1, 0
    while _digit(chars, i) >= 0 or (chars[i] == _DOT and point < 0):
        if chars[i] == _DOT:
            point = digits
        else:
            value, digits = 10 * value + _digit(chars, i), digits + 1
        i += 1
    if chars[i] | _LOWER == _E:
        direction = -1 if chars[i + 1] == _MINUS else 1
        i += 1 + (chars[i + 1] == _MINUS or chars[i + 1] == _PLUS)
        if i == end:
            return np.nan
        while _digit(chars, i) >= 0:
            power, i = min(10 * power + _digit(chars, i), 1000), i + 1
        power *= direction
    power -= digits - point if point >= 0 else 0
    value *= _POWERS[300 + min(max(power, -300), 300)]
    return sign * value if i == end and digits and value < 1e8 else np.nan


@inline
def _is_space(char: int) -> bool:
    return char <= _SPACE and char in (_SPACE, _TAB, _NEWLINE)


@kernel
def _parse(
    chars: Chars, i: int, order: int, numbers: Floats, offsets: Ints, lines: Ints
) -> tuple[int, int, int]:
    """Read rows from chars[i:], which ends in a newline, up to the first line that is not one.

    Returns the count of rows, the count of lines, and where the next line starts.
    """
    count = line = 0
    while i < len(chars):
        line_start, fields, score, backoff = i, 0, 0.0, 0.0
        while chars[np.uint64(i)] != _NEWLINE:
            start = i
            while not _is_space(chars[np.uint64(i)]):
                i += 1
            if i == start:
                i += 1
                continue
            if fields == 0:
                score = _number(chars, start, i)
            elif fields <= order:
                word = np.uint64(count * order + fields - 1)
                offsets[word, 0], offsets[word, 1] = start, i
            else:
                backoff = _number(chars, start, i)
            fields += 1
        if fields:
            if not (order < fields <= order + 2 and score <= 0 and backoff == backoff):
                return count, line, line_start
            numbers[count, 0], numbers[count, 1], lines[count] = score, backoff, line
            count += 1
        line, i = line + 1, i + 1
    return count, line, i


class Rows(NamedTuple):
    numbers: Floats  # (N, 2) score and backoff
    words: Strings  # N times the order
    lines: Ints  # Counted from the first that was read
    line_count: int
    end: int


def parse(chars: Chars, start: int, order: int, most: int) -> Rows:
    """The rows from `start` on, in a text of at most `most` lines."""
    numbers, lines = np.empty((most, 2), np.float32), np.empty(most, np.int64)
    offsets = np.empty((most * order, 2), np.int64)
    count, line_count, end = _parse(chars, start, order, numbers, offsets, lines)
    words = Strings(chars, offsets[: count * order])
    return Rows(numbers[:count], words, lines[:count], line_count, end)


@helper
def _put_number(value: float, text: Chars, i: int) -> int:
    """Write a number without trailing zeros, and return where it ends."""
    units = int(abs(np.float64(value)) * _UNIT + 0.5)
    text[i] = _MINUS
    i += value < 0 and units > 0
    point, rest = i + 1, units // _UNIT
    while rest >= 10:
        point, rest = point + 1, rest // 10
    end = point + 1 + DECIMALS
    for place in range(end - 1, i - 1, -1):
        if place != point:
            text[np.uint64(place)], units = _ZERO + units % 10, units // 10
    text[point] = _DOT
    while text[end - 1] == _ZERO:
        end -= 1
    return end - (end == point + 1)


@kernel
def _render(
    chars: Chars, offsets: Ints, words: Ids, scores: Floats, backoffs: Floats, text: Chars
) -> int:
    i = 0
    for row in range(len(words)):
        i = _put_number(scores[row], text, i)
        for n in range(words.shape[1]):
            text[i] = _SPACE if n else _TAB
            i += 1
            for source in range(offsets[words[row, n], 0], offsets[words[row, n], 1]):
                text[np.uint64(i)] = chars[np.uint64(source)]
                i += 1
        if backoffs[row]:
            text[i] = _TAB
            i = _put_number(backoffs[row], text, i + 1)
        text[i] = _NEWLINE
        i += 1
    return i


def render(names: Strings, words: Ids, scores: Floats, backoffs: Floats) -> str:
    """The lines of some n-grams, whose (N, order) words are rows of `names`."""
    letters = int((names.offsets[words, 1] - names.offsets[words, 0]).sum())
    text = np.empty(letters + words.size + 2 * _WIDEST * len(words), np.uint32)
    return decode(text[: _render(*names, words, scores, backoffs, text)])
