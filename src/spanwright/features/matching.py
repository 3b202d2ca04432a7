"""Gazetteers and regular expressions: spans that are found without training."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from spanwright import files, unicode
from spanwright.arrays import Chars, Ids, Ints, numbered
from spanwright.errors import CorpusError, TemplateError, quoted
from spanwright.index import Index, id_of
from spanwright.kernel import inline, kernel
from spanwright.modelfile import Folder, require
from spanwright.schemes import TokenSpans
from spanwright.simd import mix
from spanwright.strings import Strings
from spanwright.unicode import ALNUM, CLASS, FOLDED, MARK, SPACE, UNSPACED

# Files, or a mapping from each label to its entries or patterns
Rules = files.PathLike | Sequence[files.PathLike] | Mapping[str, str | Iterable[str]]


@inline
def _extend(folded: int, exact: int, char: int, table: Ids) -> tuple[int, int]:
    """Hashes ignore white space, so an entry matches however the text is tokenised."""
    if table[char, CLASS] & SPACE:
        return folded, exact
    return mix(folded, table[char, FOLDED]), mix(exact, char)


@kernel
def _entry_keys(chars: Chars, offsets: Ints, table: Ids, keys: Ints, prefixes: Ints) -> int:
    """Write each entry's two hashes, and the folded ones of wherever a token in it could end."""
    count = 0
    for i in range(len(offsets)):
        folded, exact, before = 0, 0, 0
        for position in range(offsets[i, 0], offsets[i, 1]):
            bits = table[chars[position], CLASS]
            in_word = (
                before & (ALNUM | MARK) and bits & (ALNUM | MARK) and not (before | bits) & UNSPACED
            )
            if before and not before & SPACE and not in_word:
                prefixes[count] = folded
                count += 1
            (folded, exact), before = _extend(folded, exact, chars[position], table), bits
        keys[0, i], keys[1, i] = folded, exact
    return count


@kernel
def _match(
    chars: Chars,
    offsets: Ints,
    bounds: Ints,
    table: Ids,
    entries: Ints,
    prefixes: Ints,
    found: Ints,
) -> int:
    """Write (start, end, entry) for the longest match from the left, and return the count."""
    count = 0
    for s in range(len(bounds) - 1):
        start = bounds[s]
        while start < bounds[s + 1]:
            folded, exact, end = 0, 0, start
            for t in range(start, bounds[s + 1]):
                for position in range(offsets[t, 0], offsets[t, 1]):
                    folded, exact = _extend(folded, exact, chars[position], table)
                entry = id_of(entries, exact) or id_of(entries, folded)
                if entry:
                    found[count, 0], found[count, 1], found[count, 2] = start, t + 1, entry - 1
                    end = t + 1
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
        prefixes = np.empty(len(self.entries.chars), np.int64)
        count = _entry_keys(*self.entries, unicode.TABLE, keys, prefixes)
        index = Index(count // 2)
        index.add(prefixes[:count])
        return keys, index

    @cached_property
    def _indexes(self) -> dict[bool, tuple[Ints, Ints]]:
        return {}

    def match(self, words: Strings, bounds: Ints, any_case: bool) -> TokenSpans:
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
        found = np.empty((len(words.offsets) + 1, 3), np.int64)
        count = _match(*words, bounds, unicode.TABLE, slots, prefixes.slots, found)
        starts, ends, entries = found[:count].T
        return TokenSpans(starts, ends, types[entries], self.labels)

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


def _labelled(rules: Rules) -> Iterator[tuple[str, str, str]]:
    """Each rule's label, text and place. A line without a label takes its file's name."""
    if isinstance(rules, Mapping):
        for label, texts in rules.items():
            yield from (
                (label, text, label) for text in ([texts] if isinstance(texts, str) else texts)
            )
        return
    for path in [rules] if isinstance(rules, str | os.PathLike) else rules:
        name = Path(path).name.partition(".")[0]
        for number, line in enumerate(files.read_lines(path), 1):
            text, _, label = line.strip().partition("\t")
            if "\t" in label.strip():
                raise CorpusError(
                    f"{path}:{number}: {quoted(line)} has more than two columns. Write an entry or "
                    "a pattern on each line, and after a tab its label."
                )
            if text and not text.startswith("# "):
                yield label.strip() or name, text.strip(), f"{path}:{number}"


def read_gazetteer(rules: Rules) -> WordList:
    entries, labels = [], []
    for label, text, _ in _labelled(rules):
        entries.append(text)
        labels.append(label)
    if not entries:
        raise CorpusError(f"the gazetteer {quoted(rules)} is empty. Put an entry on each line.")
    return WordList.of(entries, labels)


def read_patterns(rules: Rules) -> Patterns:
    patterns = Patterns([], [])
    for label, text, where in _labelled(rules):
        try:
            patterns.expressions.append(re.compile(text))
        except (re.error, RecursionError, OverflowError) as error:
            raise TemplateError(
                f"{where}: {quoted(text)} is not a regular expression: {error}. Correct it."
            ) from None
        patterns.labels.append(label)
    if not patterns.labels:
        raise CorpusError(f"there are no patterns in {quoted(rules)}. Put one on each line.")
    return patterns
