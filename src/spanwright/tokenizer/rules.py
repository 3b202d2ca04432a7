"""The rule tokenizer: one pass over code points, in time linear in the text.

`chars` must end in PADDING NULs, so that a rule may look a little ahead, or at index -1.
Each helper is given a position, and returns where its kind of token ends.
"""

import numpy as np

from spanwright.arrays import Chars, Ids, Ints
from spanwright.kernel import helper, inline, kernel
from spanwright.simd import LANES, ascii_letters
from spanwright.tokenizer.words import (
    ABBREVIATION,
    BEFORE_NUMBER,
    CLITIC,
    ELIDED,
    ENTITY,
    KNOWN,
    PREFIX,
    Words,
    kind_of,
)
from spanwright.unicode import (
    ALNUM,
    CLASS,
    DIGIT,
    FOLDED,
    LETTER,
    LOWER,
    MARK,
    SPACE,
    STOP,
    SYMBOL,
    UNSPACED,
    UPPER,
)

PADDING = LANES
LONGEST_KNOWN = 24  # Characters in a word of a script without spaces
BY_SPACE, BY_CHARACTER, CLITICS, HYPHENS, ELISIONS = 1, 2, 4, 8, 16

_DOT, _HYPHEN, _APOSTROPHE, _COLON, _SLASH, _AT, _HASH, _AMPERSAND = map(ord, ".-':/@#&")
_UNDERSCORE, _SEMICOLON, _OPEN, _CLOSE, _LESS, _THREE, _N, _T, _W = map(ord, "_;()<3ntw")
_SPACE, _JOINER, _MIDDLE_DOT = 0x20, 0x200D, 0xB7
_IN_WORD = ALNUM | MARK

# Sets of ASCII characters, as bits in _SETS.
_EYES, _NOSES, _MOUTHS, _WIDE_EYES, _IN_NUMBER, _IN_ADDRESS, _ENDS_URL, _TRAILS_URL, _REPEATS = (
    1 << bit for bit in range(9)
)
_SETS = np.zeros(129, np.int64)
for _bit, _members in enumerate(
    [
        ":;=",
        "-'^o",
        ")(][DPpOo/\\|*3S",
        "^-oOT><",
        ".,:/",
        "._%+-'",
        '<>"',
        ".,;:!?']}*",
        "-*=_~+#$<>/`'^",
    ]
):
    _SETS[list(_members.encode())] |= 1 << _bit


@inline
def _class(chars: Chars, i: int, table: Ids) -> int:
    return int(table[chars[i], CLASS])


@inline
def _among(chars: Chars, i: int, members: int) -> bool:
    return bool(_SETS[min(chars[i], 128)] & members)


@inline
def _run(chars: Chars, i: int, table: Ids, wanted: int) -> int:
    """Characters of the wanted classes, in scripts that have spaces."""
    while True:
        bits = table[chars[np.uint64(i)], CLASS]
        if not bits & wanted or bits & UNSPACED:
            return i
        i += 1


@helper
def _cluster(chars: Chars, i: int, table: Ids) -> int:
    """One character as a reader sees it: with its marks, a whole flag, or joined emoji."""
    is_flag = 0x1F1E6 <= chars[i] <= 0x1F1FF and 0x1F1E6 <= chars[i + 1] <= 0x1F1FF
    i += 2 if is_flag else 1
    while _class(chars, i, table) & MARK or (
        chars[i - 1] == _JOINER and _class(chars, i, table) & SYMBOL
    ):
        i += 1
    return i


@helper
def _known_word(chars: Chars, i: int, table: Ids, words: Words) -> int:
    """In a script without spaces: the longest training word, or else one character."""
    end = longest = _cluster(chars, i, table)
    while end - i < LONGEST_KNOWN and _class(chars, end, table) & UNSPACED:
        end = _cluster(chars, end, table)
        if kind_of(chars, i, end, table, words) & KNOWN:
            longest = end
    return longest


@helper
def _url(chars: Chars, i: int, table: Ids) -> int:
    """The rest of a web address, less the punctuation of the sentence around it."""
    end, depth = i, 0
    while not (_class(chars, i, table) & (SPACE | UNSPACED) or _among(chars, i, _ENDS_URL)):
        depth += (chars[i] == _OPEN) - (chars[i] == _CLOSE)
        if depth < 0 or (chars[i] > 127 and not _class(chars, i, table) & _IN_WORD):
            break
        i += 1
        if not _among(chars, i - 1, _TRAILS_URL):
            end = i
    return end


@helper
def _email(chars: Chars, start: int, table: Ids) -> int:
    """An e-mail address, or 0. The part before the @ has at most 64 characters (RFC 5321)."""
    i = start
    while i - start < 64 and (_class(chars, i, table) & ALNUM or _among(chars, i, _IN_ADDRESS)):
        i += 1
    if chars[i] != _AT or not _class(chars, i + 1, table) & ALNUM:
        return 0
    end = _run(chars, i + 1, table, _IN_WORD)
    while (chars[end] == _DOT or chars[end] == _HYPHEN) and _class(chars, end + 1, table) & ALNUM:
        end = _run(chars, end + 1, table, _IN_WORD)
    return end


@helper
def _word(chars: Chars, start: int, end: int, table: Ids, words: Words, options: int) -> int:
    """A word or number whose first run of letters and digits is chars[start:end]."""
    is_www = end - start == 3 and chars[start] == chars[start + 1] == chars[start + 2] == _W
    if (chars[end] == _COLON and chars[end + 1] == chars[end + 2] == _SLASH) or (
        is_www and chars[end] == _DOT
    ):
        return _url(chars, end, table)
    address = _email(chars, start, table)
    if address:
        return address
    part, dotted = start, False
    while True:
        link = table[chars[end], FOLDED]
        before, after = _class(chars, end - 1, table), _class(chars, end + 1, table)
        onward = _run(chars, end + 1, table, _IN_WORD)
        kind = kind_of(chars, start, end, table, words) if end - start < 16 else 0
        if link == _APOSTROPHE and kind & ELIDED and options & ELISIONS:
            return end + 1
        if onward == end + 1:
            break
        if before & after & DIGIT and _among(chars, end, _IN_NUMBER):
            joins = True
        elif link == _DOT:  # U.S.A, example.com and Ph.D, but not "the end.Next"
            joins = not (before & LOWER and after & UPPER) or onward - end == 2 or end - part == 1
            dotted = joins and before & LETTER != 0 and after & LETTER != 0
        elif link == _HYPHEN:
            is_code = bool(before & after & DIGIT) and max(end - part, onward - end - 1) > 2
            joins = not options & HYPHENS or is_code or bool(kind & PREFIX)
        elif link == _APOSTROPHE:
            joins = bool(after & LETTER)
        elif link == _SLASH and dotted and end - part > 1 and before & LOWER:
            return _url(chars, end, table)
        else:
            is_firm = link == _AMPERSAND and bool(before & after & UPPER)
            joins = is_firm or link in (_UNDERSCORE, _MIDDLE_DOT)
        if not joins:
            break
        part, end = end + 1, onward
    if link == _DOT and chars[end + 1] != _DOT and before & (LETTER | MARK):
        is_initial = end - start == 1 and bool(before & UPPER) and chars[start] != 73  # Not "I"
        numbered = (after | _class(chars, end + 2, table)) & DIGIT and kind & BEFORE_NUMBER
        if kind & ABBREVIATION or numbered or is_initial or (dotted and end - part == 1):
            return end + 1
    return end


@helper
def _clitic(chars: Chars, start: int, end: int, table: Ids, words: Words) -> int:
    """Where the clitic at the end of a word starts (is|n't, she|'ll), or else `end`."""
    for i in range(end - 2, max(start, end - 4), -1):
        if table[chars[i], FOLDED] == _APOSTROPHE:
            if kind_of(chars, i + 1, end, table, words) & CLITIC:
                return i
            is_not = table[chars[i - 1], FOLDED] == _N and table[chars[i + 1], FOLDED] == _T
            if is_not and i == end - 2 and i - 1 > start:
                return i - 1
    return end


@helper
def _emoticon(chars: Chars, i: int, table: Ids) -> int:
    """:-) ;P <3 ^_^ and their kin, or 0."""
    end = 0
    if _among(chars, i, _EYES):
        mouth = i + 1 + (_among(chars, i + 1, _NOSES) and _among(chars, i + 2, _MOUTHS))
        attached = _class(chars, i - 1, table) & ALNUM  # "a=3" and "see:/" are not faces.
        if _among(chars, mouth, _MOUTHS) and (not attached or _OPEN <= chars[mouth] <= _CLOSE):
            end = mouth + 1
            while chars[end] == chars[mouth] and end - mouth < 20:
                end += 1
    elif chars[i] == _LESS and chars[i + 1] == _THREE:
        end = i + 2
    elif _among(chars, i, _WIDE_EYES) and chars[i + 1] == _UNDERSCORE:
        end = i + 3 if _among(chars, i + 2, _WIDE_EYES) else 0
    return 0 if _class(chars, end, table) & ALNUM else end


@helper
def _symbol(chars: Chars, i: int, table: Ids, words: Words) -> int:
    """A token that starts with neither a letter nor a digit."""
    face = _emoticon(chars, i, table)
    if face:
        return face
    char, end = table[chars[i], FOLDED], i + 1
    if not _class(chars, i - 1, table) & ALNUM:
        if char == _AT or (char == _HASH and chars[_run(chars, end, table, DIGIT)] > 64):
            while _class(chars, end, table) & _IN_WORD or chars[end] == _UNDERSCORE:
                end += 1
            if end > i + 1:
                return end
        if char == _APOSTROPHE:  # A clitic that is already split off
            end = _run(chars, end, table, _IN_WORD)
            if end - i <= 3 and kind_of(chars, i + 1, end, table, words) & CLITIC:
                return end
    if char == _AMPERSAND:
        end = _run(chars, i + 1, table, LOWER)
        if chars[end] == _SEMICOLON and kind_of(chars, i + 1, end, table, words) & ENTITY:
            return end + 1
    if _class(chars, i, table) & STOP:
        return _run(chars, i, table, STOP | MARK)
    while _among(chars, i, _REPEATS) and chars[i + 1] == chars[i]:
        i += 1
    return _cluster(chars, i, table)


@kernel
def find_tokens(chars: Chars, table: Ids, words: Words, options: int, offsets: Ints) -> int:
    """Write each token's start and end, and return how many there are."""
    count, i = 0, 0
    while i < len(chars) - PADDING:
        bits = table[chars[np.uint64(i)], CLASS]
        if bits & SPACE:
            i += 1
            continue
        cut = second = end = 0
        if options & BY_SPACE:
            end = i + 1
            while not table[chars[np.uint64(end)], CLASS] & SPACE:
                end += 1
        elif options & BY_CHARACTER:
            end = _cluster(chars, i, table)
        elif bits & UNSPACED:
            end = _known_word(chars, i, table, words)
        elif bits & _IN_WORD:
            end = _run(chars, i + ascii_letters(chars, i), table, _IN_WORD)
            if not table[chars[np.uint64(end)], CLASS] & SPACE:
                end = _word(chars, i, end, table, words, options)
                if options & CLITICS:
                    second = _clitic(chars, i, end, table, words)
                    cut = _clitic(chars, i, second, table, words)
        else:
            end = _symbol(chars, i, table, words)
        for stop in cut, second, end:
            if stop > i:
                offsets[np.uint64(count), 0], offsets[np.uint64(count), 1] = i, stop
                count, i = count + 1, stop
        i += chars[np.uint64(i)] == _SPACE  # Without a branch
    return count
