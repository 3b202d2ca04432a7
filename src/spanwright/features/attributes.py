"""The attributes of a word type (lower case, shape, affixes...), spelled and hashed in kernels."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from spanwright import unicode
from spanwright.arrays import Chars, Ids, Ints
from spanwright.errors import TemplateError, quoted
from spanwright.features.expressions import Expression
from spanwright.features.templates import Attribute, Functions
from spanwright.kernel import inline, kernel
from spanwright.strings import Strings, decode, encode, hash_chars
from spanwright.unicode import CLASS, DASH, DIGIT, FOLDED, LETTER, LOWER, MARK, SHAPE, UPPER

_WORD, _LOWER, _PREFIX, _SUFFIX, _SHAPE, _PATTERN, _CASE, _HYPHEN, _DIGITS, _LENGTH = range(10)
MAX_VALUE = 100  # Characters of a word that an attribute reads.
_TRUTH = Strings(encode("falsetrue"), np.array([[0, 5], [5, 9]], np.int64))


@inline
def _spell(chars: Chars, start: int, end: int, kind: int, size: int, table: Ids, out: Chars) -> int:
    """Write an attribute of chars[start:end] to `out`, and return its length."""
    if kind == _SUFFIX:
        start = max(start, end - size)
    length = min(end - start, size if kind == _PREFIX else MAX_VALUE)
    word = chars[start : start + length]
    if kind <= _SUFFIX:
        for i in range(length):
            out[i] = word[i] if kind == _WORD else table[word[i], FOLDED]
        return length
    if kind <= _PATTERN:  # Character classes, with long runs cut short.
        longest = 1 if kind == _SHAPE else 4
        written, run, previous = 0, 0, -1
        for i in range(length):
            if not table[word[i], CLASS] & MARK:
                shape = table[word[i], SHAPE]
                run = run + 1 if shape == previous else 1
                out[written] = previous = shape
                written += run <= longest
        return written
    first, rest = 0, 0
    for i in range(length):
        if first & LETTER:
            rest |= table[word[i], CLASS]
        else:
            first |= table[word[i], CLASS]
    both = first | rest
    if kind == _CASE:  # The first letter, then the others: Xx, XX, xx, xX, XM (mixed)...
        out[0] = 88 if first & UPPER else 120 if first & LOWER else 45
        out[1] = (77 if rest & LOWER else 88) if rest & UPPER else 120 if rest & LOWER else 45
        return 2
    if kind == _HYPHEN:
        out[0] = 49 if both & DASH else 48
    elif kind == _DIGITS:  # 0: no digits; 1: digits and letters; 2: a number.
        out[0] = (49 if both & LETTER else 50) if both & DIGIT else 48
    elif kind == _LENGTH:
        out[0], out[1] = 48 + min(length, 20) // 10, 48 + min(length, 20) % 10
        return 2
    else:
        return 0
    return 1


@kernel
def _hash_attributes(
    chars: Chars, offsets: Ints, order: Ints, codes: Ints, table: Ids, scratch: Chars, hashes: Ints
) -> None:
    """hashes[i, a] becomes the hash of attribute a of row i. A code is (kind, size, column).

    A few values are spelled before any is hashed: a vector read would wait for fresh writes.
    """
    for first in range(0, len(order), len(scratch)):
        some = order[first : first + len(scratch)]
        for a in range(len(codes)):
            kind, size, column = codes[a, 0], codes[a, 1], 2 * codes[a, 2]
            for n in range(len(some)):
                start, end = offsets[some[n], column], offsets[some[n], column + 1]
                scratch[n, -1] = _spell(chars, start, end, kind, size, table, scratch[n])
            for n in range(len(some)):
                hashes[some[n], a] = hash_chars(scratch[n], 0, int(scratch[n, -1]))


@kernel
def _spell_values(
    chars: Chars, ranges: Ints, codes: Ints, table: Ids, out: Chars, offsets: Ints
) -> None:
    """Write attribute codes[i] of chars[ranges[i]] to `out`, end to end."""
    position = 0
    for i in range(len(ranges)):
        offsets[i, 0] = position
        start, end = ranges[i, 0], ranges[i, 1]
        position += _spell(chars, start, end, codes[i, 0], codes[i, 1], table, out[position:])
        offsets[i, 1] = position


class Attributes:
    """Computes a list of attributes for rows of tokens: the word, then the extra columns."""

    def __init__(
        self, attributes: list[Attribute], functions: Functions, columns: Sequence[str] = ()
    ) -> None:
        self.columns = list(dict.fromkeys([*columns, *(a.column for a in attributes if a.column)]))
        sources = ["", *self.columns]
        # A user's function fills one more column, which is then read as it stands.
        self._calls: list[tuple[str, int]] = []
        self._functions = functions
        # So does a regular expression, after those: (whether it only tests, itself, its source).
        self._searches: list[tuple[bool, Expression, int]] = []
        first_search = len(sources) + sum(not (a.code or a.search) for a in attributes)
        codes = []
        for attribute in attributes:
            source = sources.index(attribute.column)
            if attribute.code:
                codes.append((*attribute.code, source))
            elif search := attribute.search:
                kind = _LOWER if attribute.name.endswith(".lower") else _WORD
                codes.append((kind, 0, first_search + len(self._searches)))
                self._searches.append((search[0] == "test", Expression(search[1]), source))
            else:
                codes.append((_WORD, 0, len(sources) + len(self._calls)))
                self._calls.append((attribute.name, source))
        self._codes = np.array(codes, np.int64).reshape(-1, 3)

    def complete(self, types: Strings) -> Strings:
        """Normalise rows to NFC, and add the values of functions and regular expressions."""
        types = self._normalised(types)
        if not self._searches:
            return types
        unicode.prepare(*_TRUTH)
        width = 2 * (1 + len(self.columns) + len(self._calls))
        columns = [types.offsets[:, :width]]
        for only_tests, expression, source in self._searches:
            found = expression.search(types.only(source))
            truth = len(types.chars) + _TRUTH.offsets[(found[:, 0] >= 0).astype(np.int64)]
            columns.append(truth if only_tests else found.clip(0))
        chars = np.concatenate([types.chars, _TRUTH.chars])
        chars.flags.writeable = False  # Like encoded text, so that kernels compile once.
        return Strings(chars, np.concatenate(columns, axis=1))

    def _normalised(self, types: Strings) -> Strings:
        """The rows in NFC, with the functions' values."""
        may_change = unicode.prepare(*types) & unicode.UNSTABLE
        if not self._calls and (
            not may_change or unicodedata.is_normalized("NFC", decode(types.chars))
        ):
            return types
        columns = [
            [unicodedata.normalize("NFC", text) for text in types.column(column)]
            for column in range(1 + len(self.columns))
        ]
        for name, source in self._calls:
            columns.append([call(self._functions, name, text) for text in columns[source]])
        types = Strings.of(*columns)
        unicode.prepare(*types)
        return types

    def hash(self, types: Strings, hashes: Ints) -> None:
        """Write the hash of every attribute of every completed row."""
        scratch = np.empty((32, MAX_VALUE + 2), np.uint32)
        # In order of length, the loops' ends are predictable.
        order = (types.offsets[:, 1] - types.offsets[:, 0]).astype(np.uint8).argsort(kind="stable")
        _hash_attributes(*types, order, self._codes, unicode.TABLE, scratch, hashes)

    def spell(self, types: Strings, rows: Ints, attributes: Ints) -> Strings:
        """The value of attributes[i] for the completed row rows[i]."""
        codes = self._codes[attributes]
        ranges = types.offsets.reshape(-1, types.offsets.shape[1] // 2, 2)[rows, codes[:, 2]]
        room = np.clip(ranges[:, 1] - ranges[:, 0], 2, MAX_VALUE).sum()
        chars, offsets = np.zeros(room, np.uint32), np.empty((len(rows), 2), np.int64)
        _spell_values(types.chars, ranges, codes, unicode.TABLE, chars, offsets)
        chars = chars[: offsets[:, 1].max(initial=0)]
        chars.flags.writeable = False  # Like encoded text, so that kernels compile once.
        return Strings(chars, offsets)


def call(functions: Functions, name: str, word: str) -> str:
    """The value that a user's function gives a word."""
    try:
        return str(functions[name](word))
    except Exception as error:
        raise TemplateError(
            f"your function {name} failed on the word {quoted(word)}: {error!r}. "
            "It must accept any string."
        ) from error
