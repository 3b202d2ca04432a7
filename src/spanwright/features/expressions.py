"""The small regular expressions of `test("…")` and `match("…")`, which are Wapiti's dialect.

There are no groups, so a table finds a match in time proportional to pattern times word.
"""

import re

import numpy as np

from spanwright.arrays import Chars, Ids, Ints
from spanwright.errors import TemplateError, quoted
from spanwright.kernel import kernel
from spanwright.strings import Strings
from spanwright.unicode import ALNUM, CLASS, DIGIT, KNOWN, LETTER, LOWER, MARK, SPACE, TABLE, UPPER

QUOTED = r'"(?:[^"\\]|\\.)*"'
MAX_STEPS = 200

# A step's row: a character, or else class bits; whether to negate those; how often it repeats.
_CHAR, _BITS, _NEGATED, _REPEAT = range(4)
_ONCE, _OPTIONAL, _ANY = range(3)
_CLASSES = {"a": LETTER | MARK, "d": DIGIT, "l": LOWER, "s": SPACE, "u": UPPER, "w": ALNUM | MARK}
_CLASSES["P"] = ALNUM | MARK | SPACE  # Punctuation is all the rest.
_STEP = re.compile(r"(\\?.)([*?]?)", re.DOTALL)


@kernel
def _search(
    chars: Chars, words: Ints, steps: Ints, at_start: bool, at_end: bool, table: Ids, ends: Ints,
    found: Ints,
) -> None:  # fmt: skip
    """found[w] becomes the range of the leftmost match in words[w], or (-1, -1).

    ends[p % 2, s] is where the steps from s end if they begin at p, or -1 if they fail.
    """
    for w in range(len(words)):
        start, end = words[w, 0], words[w, 1]
        found[w, 0] = found[w, 1] = -1
        for p in range(end, start - 1, -1):
            here, after = ends[p & 1], ends[1 - (p & 1)]
            here[len(steps)] = p if p == end or not at_end else -1
            for s in range(len(steps) - 1, -1, -1):
                fits = p < end and (
                    chars[p] == steps[s, _CHAR]
                    or (table[chars[p], CLASS] & steps[s, _BITS] != 0) != steps[s, _NEGATED]
                )
                if steps[s, _REPEAT] == _ANY:  # As few as will do
                    here[s] = after[s] if fits and here[s + 1] < 0 else here[s + 1]
                else:
                    here[s] = after[s + 1] if fits else -1
                    if here[s] < 0 and steps[s, _REPEAT] == _OPTIONAL:
                        here[s] = here[s + 1]
            if here[0] >= 0 and (p == start or not at_start):
                found[w, 0], found[w, 1] = p, here[0]


def _characters(text: str) -> tuple[int, int, bool]:
    if text == ".":
        return -1, KNOWN, False
    if text[1:].isascii():
        for letter, negated in (text[1:], False), (text[1:].swapcase(), True):
            if letter in _CLASSES:
                return -1, _CLASSES[letter], negated
    return ord(text[-1]), 0, False


class Expression:
    def __init__(self, pattern: str) -> None:
        self._at_start = pattern.startswith("^")
        parts = _STEP.findall(pattern.removeprefix("^"))
        self._at_end = parts[-1:] == [("$", "")]
        del parts[len(parts) - self._at_end :]
        if len(parts) > MAX_STEPS:
            raise TemplateError(f"a pattern matches at most {MAX_STEPS} items. Shorten this one.")
        for text, _ in parts:
            if text in ("*", "?"):
                raise TemplateError(
                    f"in the pattern {quoted(pattern)}, {text} has nothing to repeat. Put a "
                    f"character or a class before it, or write \\{text} for the character itself."
                )
        steps = [(*_characters(text), ("", "?", "*").index(repeat)) for text, repeat in parts]
        self._steps = np.array(steps, np.int64).reshape(-1, 4)

    def search(self, words: Strings) -> Ints:
        """Each word's first match, as a range of `words.chars`; (-1, -1) if it has none.

        The words must have been through `unicode.prepare`.
        """
        found = np.empty_like(words.offsets)
        ends = np.empty((2, len(self._steps) + 1), np.int64)
        _search(*words, self._steps, self._at_start, self._at_end, TABLE, ends, found)
        return found
