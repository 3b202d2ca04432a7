"""Gazetteers and regular expressions: spans that are found without training."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright import unicode
from spanwright.arrays import Chars, Flags, Ids, Ints, numbered
from spanwright.index import Index, id_of
from spanwright.kernel import inline, kernel
from spanwright.modelfile import Folder, require
from spanwright.schemes import TokenSpans
from spanwright.simd import mix
from spanwright.strings import Strings
from spanwright.unicode import ALNUM, CLASS, FOLDED, MARK, SPACE, UNSPACED, UPPER


@inline
def _in_word(before: int, after: int) -> bool:
    """Whether characters of these classes belong to one word, unless a space parts them."""
    both = before & (ALNUM | MARK) != 0 and after & (ALNUM | MARK) != 0
    return both and not (before | after) & UNSPACED


@inline
def _extend(folded: int, exact: int, char: int, table: Ids, parted: bool) -> tuple[int, int]:
    """Hashes see a space only between words, so punctuation may be tokenised in any way."""
    if parted:
        folded, exact = mix(folded, 32), mix(exact, 32)
    plain = table[char, FOLDED]
    return mix(folded, plain), mix(exact, char if table[char, CLASS] & UPPER else plain)


@kernel
def _entry_keys(chars: Chars, offsets: Ints, table: Ids, keys: Ints, prefixes: Ints) -> int:
    """Write each entry's two hashes, and the folded ones of wherever a token in it could end."""
    count = 0
    for i in range(len(offsets)):
        folded, exact, before, gap = 0, 0, 0, False
        for position in range(offsets[i, 0], offsets[i, 1]):
            bits = table[chars[position], CLASS]
            if not bits & SPACE:
                joined = _in_word(before, bits)
                prefixes[count] = folded
                count += before != 0 and (gap or not joined)
                folded, exact = _extend(folded, exact, chars[position], table, gap and joined)
                before = bits
            gap = bits & SPACE != 0
        keys[0, i], keys[1, i] = folded, exact
    return count


@kernel
def _match(
    chars: Chars, offsets: Ints, bounds: Ints, table: Ids, entries: Ints, prefixes: Ints,
    every: bool, found: Ints,
) -> int:  # fmt: skip
    """Write (start, end, entry) for the longest match from the left, or else for `every` match.

    Return the count, even if there was no room for them all.
    """
    count = 0
    for s in range(len(bounds) - 1):
        start = bounds[s]
        while start < bounds[s + 1]:
            folded, exact, before, end = 0, 0, 0, start
            for t in range(start, bounds[s + 1]):
                gap = True
                for position in range(offsets[t, 0], offsets[t, 1]):
                    bits = table[chars[position], CLASS]
                    if not bits & SPACE:
                        parted = gap and _in_word(before, bits)
                        folded, exact = _extend(folded, exact, chars[position], table, parted)
                        before = bits
                    gap = bits & SPACE != 0
                entry = id_of(entries, exact) or id_of(entries, folded)
                if entry:
                    n = min(count, len(found) - 1)
                    found[n, 0], found[n, 1], found[n, 2] = start, t + 1, entry - 1
                    count, end = count + every, start if every else t + 1
                if not id_of(prefixes, folded):
                    break
            count, start = count + (end > start), max(end, start + 1)
    return count


@dataclass(eq=False)
class WordList:
    """Words or phrases with a label each. Of equal entries, the first counts."""

    entries: Strings
    types: Ints
    labels: list[str]

    @classmethod
    def of(cls, entries: list[str], labels: list[str]) -> "WordList":
        return cls(
            Strings.of([unicodedata.normalize("NFC", x) for x in entries]), *numbered(labels)
        )

    @cached_property
    def _keys(self) -> tuple[Ints, Index]:
        unicode.prepare(self.entries.chars)
        keys = np.empty((2, len(self.types)), np.int64)
        prefixes = np.empty(len(self.entries.chars) + 1, np.int64)
        count = _entry_keys(*self.entries, unicode.TABLE, keys, prefixes)
        index = Index(count // 2)
        index.add(prefixes[:count])
        return keys, index

    @cached_property
    def _indexes(self) -> dict[bool, tuple[Ints, Ints]]:
        return {}

    def match(
        self, words: Strings, bounds: Ints, any_case: bool, every: bool = False
    ) -> TokenSpans:
        """Without `any_case`, an entry that has capitals matches only as it is written."""
        keys, prefixes = self._keys
        if any_case not in self._indexes:
            index = Index(len(self.types))
            types = self.types[index.add(keys[0 if any_case else 1])[1]]
            self._indexes[any_case] = index.slots, types
        slots, types = self._indexes[any_case]
        if unicode.prepare(*words) & unicode.UNSTABLE:
            words = Strings.of([unicodedata.normalize("NFC", word) for word in words.column()])
            unicode.prepare(*words)
        found, count = np.empty((0, 3), np.int64), len(words.offsets)
        while count >= len(found):
            found = np.empty((count + 1, 3), np.int64)
            count = _match(*words, bounds, unicode.TABLE, slots, prefixes.slots, every, found)
        starts, ends, entries = found[:count].T
        return TokenSpans(starts, ends, types[entries], self.labels)

    def occurrences(self, words: Strings, bounds: Ints) -> Flags:
        """(entries, runs of words): which has which, in any case. Labels must all differ."""
        found = self.match(words, bounds, any_case=True, every=True)
        has = np.zeros((len(self.types), len(bounds) - 1), np.bool_)
        has[found.types, bounds.searchsorted(found.starts, "right") - 1] = True
        ids, first = Index(len(has)).add(self._keys[0][0])  # Of equal entries, one was found.
        return has[first[ids - 1]]

    def save(self, folder: Folder) -> None:
        folder.put_strings("entries", self.entries)
        folder.put_strings("labels", Strings.of(self.labels))
        folder.put("entry_labels.i32", self.types)

    @classmethod
    def load(cls, folder: Folder) -> "WordList":
        entries, labels = folder.get_strings("entries"), folder.get_strings("labels").column()
        types = folder.get("entry_labels.i32", len(entries.offsets)).astype(np.int64)
        require(((types >= 0) & (types < len(labels))).all(), "an entry's label is out of range")
        return cls(entries, types, labels)


@dataclass(eq=False)
class Patterns:
    """Regular expressions with a label each. A group named `span` narrows a match."""

    labels: list[str]
    expressions: list[re.Pattern[str]]

    def match(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The start, end and pattern of each match. Different patterns' matches may overlap."""
        for number, expression in enumerate(self.expressions):
            group = "span" if "span" in expression.groupindex else 0
            yield from ((*match.span(group), number) for match in expression.finditer(text))

    def save(self, folder: Folder) -> None:
        folder.put_strings("labels", Strings.of(self.labels))
        folder.put_strings("patterns", Strings.of([x.pattern for x in self.expressions]))

    @classmethod
    def load(cls, folder: Folder) -> "Patterns":
        labels, patterns = (folder.get_strings(name).column() for name in ("labels", "patterns"))
        require(len(labels) == len(patterns), "the patterns do not match their labels")
        try:
            return cls(labels, list(map(re.compile, patterns)))
        except re.error as error:
            raise ValueError(error) from error

    def on_tokens(self, found: Iterable[tuple[int, int, int]], offsets: Ints) -> TokenSpans:
        """The matches that start and end with tokens."""
        first, last, types = np.array(list(found), np.int64).reshape(-1, 3).T
        starts, ends = offsets[:, 0].searchsorted(first), offsets[:, 1].searchsorted(last, "right")
        fits = starts < ends
        fits[fits] = (offsets[starts[fits], 0] == first[fits]) & (
            offsets[ends[fits] - 1, 1] == last[fits]
        )
        return TokenSpans(starts[fits], ends[fits], types[fits], self.labels)


def longest_first(*found: TokenSpans) -> TokenSpans:
    """Spans without overlaps: from the left, the longest; of equals, the one listed first."""
    kept, done = [], 0
    for start, end, label in sorted(
        (s for x in found for s in x.listed()), key=lambda s: (s[0], -s[1])
    ):
        if start >= done:
            kept.append((start, end, label))
            done = end
    starts, ends = (np.array([span[i] for span in kept], np.int64) for i in (0, 1))
    return TokenSpans(starts, ends, *numbered([span[2] for span in kept]))
