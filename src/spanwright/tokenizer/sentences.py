"""The rule sentence splitter."""

import numpy as np

from spanwright.arrays import Chars, Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.tokenizer.words import STARTER, TITLE, Words, kind_of
from spanwright.unicode import CLASS, CLOSER, DIGIT, LETTER, LOWER, NEWLINE, OPENER, STOP, UPPER

_DOT, _ELLIPSIS, _RETURN, _LINE_FEED, _PARAGRAPH, _COMMA, _COLON, _SEMICOLON = map(
    ord, ".…\r\n\u2029,:;"
)
_WIDE = 0x3000  # From here on, a full stop needs no space after it.


@inline
def line_breaks(chars: Chars, start: int, end: int, table: Ids) -> int:
    """How many there are in a gap. The end of a text or a paragraph counts as two."""
    breaks = 0
    for i in range(np.uint64(start), np.uint64(end)):
        if table[chars[i], CLASS] & NEWLINE:
            breaks += not (chars[i] == _RETURN and chars[i + np.uint64(1)] == _LINE_FEED)
        breaks += 2 * (chars[i] == 0 or chars[i] == _PARAGRAPH)
    return breaks


@kernel
def find_sentences(
    chars: Chars, offsets: Ints, table: Ids, words: Words, by_line: bool, bounds: Ints
) -> int:
    """Write the first token of each sentence, and return how many there are.

    A NUL or a blank line always ends a sentence. With `by_line` so does any line break, and
    nothing else does.
    """
    count, first, stop = 0, 0, -1  # `stop` is a full stop that only closers have followed.
    for t in range(len(offsets)):
        start, end = offsets[t, 0], offsets[t, 1]
        gap, bits = offsets[t - 1, 1] if t else start, table[chars[np.uint64(start)], CLASS]
        breaks = line_breaks(chars, gap, start, table) if t else 2
        begins = breaks >= (1 if by_line else 2)
        closes = bits & CLOSER and (gap == start or not bits & OPENER) and end - start <= 2
        if stop >= 0 and not (begins or by_line or closes or bits & STOP):
            mark, after = offsets[stop, 0], offsets[stop, 1]
            lead = table[chars[start + 1], CLASS] if bits & OPENER else bits
            if chars[start] == _COMMA or _COLON <= chars[start] <= _SEMICOLON:
                begins = False
            elif not table[chars[mark], CLASS] & STOP:  # An abbreviation
                is_title = (
                    kind_of(chars, mark, after - 1, table, words) & TITLE or after - mark == 2
                )
                starter = bits & UPPER and kind_of(chars, start, end, table, words) & STARTER
                begins = bool(starter) and not is_title
            elif (
                chars[mark] == _ELLIPSIS
                or chars[mark] == chars[after - 2] == chars[after - 1] == _DOT
            ):
                begins = bool(lead & UPPER) and gap < start
            else:
                is_short = stop > first and mark - offsets[stop - 1, 0] <= 2 and chars[mark] == _DOT
                is_item = is_short and stop == first + 1 and table[chars[mark - 1], CLASS] & DIGIT
                goes_on = lead & LOWER and (stop < t - 1 or is_short)
                parted = gap < start or chars[mark] >= _WIDE or bits & UPPER
                begins = bool(parted) and not is_item and not goes_on
        if begins:
            bounds[count], first = t, t
            count += 1
        if bits & STOP or (bits & LETTER and chars[np.uint64(end - 1)] == _DOT):
            stop = t
        elif begins or not closes:
            stop = -1
    return count
