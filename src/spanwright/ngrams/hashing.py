"""Words as the keys of a vocabulary.

Unlike `Strings.hashes`, this hash needs no length in advance, so text that has spaces between
its words is cut and hashed in one pass with no branch for each word.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwright import unicode
from spanwright.arrays import Chars, Ids, Ints
from spanwright.kernel import kernel
from spanwright.simd import mix
from spanwright.strings import Strings, encode
from spanwright.unicode import CLASS, NEWLINE, SPACE


@kernel
def _hash_each(chars: Chars, offsets: Ints, keys: Ints) -> None:
    for row in range(len(keys)):
        state = 0
        for i in range(np.uint64(offsets[row, 0]), np.uint64(offsets[row, 1])):
            state = mix(state, chars[i])
        keys[row] = state


@kernel
def _hash_spaced(chars: Chars, table: Ids, keys: Ints, bounds: Ints) -> tuple[int, int]:
    """Hash the words between white space, in lines that each end in a NUL.

    Returns the count of NULs, and of characters in words; no NULs if there is a line break.
    """
    count = line = np.uint64(0)
    state = after_word = letters = classes = np.int64(0)
    for char in chars:
        bits = table[char, CLASS]
        in_word = np.int64(bits & SPACE == 0)
        keys[count] = state
        count += np.uint64(after_word & ~in_word)
        state, after_word = mix(state, char) & -in_word, in_word
        letters, classes = letters + in_word, classes | bits
        if char == 0:
            line += np.uint64(1)
            bounds[min(line, np.uint64(len(bounds) - 1))] = count
    return 0 if classes & NEWLINE else np.int64(line), letters  # type: ignore[return-value]


def of_words(words: Strings) -> Ints:
    keys = np.empty(len(words.offsets), np.int64)
    _hash_each(*words, keys)
    return keys


class Lines(NamedTuple):
    keys: Ints
    bounds: Ints
    spaces: int  # Characters of white space, with one for each line's end


def of_lines(lines: list[str]) -> Lines | None:
    """The words between white space. None if a line holds a line break or a NUL."""
    chars = encode("\0".join([*lines, ""]))
    unicode.prepare(chars)
    keys, bounds = np.empty(len(chars) // 2 + 1, np.int64), np.zeros(len(lines) + 1, np.int64)
    ends, letters = _hash_spaced(chars, unicode.TABLE, keys, bounds)
    return Lines(keys[: bounds[-1]], bounds, len(chars) - letters) if ends == len(lines) else None


def of_lists(sentences: Sequence[Sequence[str]], count: int) -> Ints:
    """The keys of the `count` words in some lists."""
    lines = of_lines(list(map(" ".join, filter(len, sentences))))
    if lines and len(lines.keys) == lines.spaces == count:  # No word is empty or holds a space.
        return lines.keys
    return of_words(Strings.of_groups(sentences, count))
