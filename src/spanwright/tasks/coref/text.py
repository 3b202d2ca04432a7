"""Parsed text as columns of small ids, which are what the features of coreference read."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ids, Ints
from spanwright.features.tuples import Tuples
from spanwright.parsing.words import Words
from spanwright.tasks.batch import Batch
from spanwright.tasks.coref.meanings import Meanings
from spanwright.tasks.coref.templates import BINS, NEAR, VALUES
from spanwright.tasks.parser import Parser

Columns = dict[str, Ints]

_SMALL = 64  # Values of an atom that is a count or a flag
MAX_PRONOUNS = 48
_COMMON = 100  # The commonest words say nothing of which entity is meant.
_STEM = 4  # Characters
_QUOTES = frozenset(['"', "``", "''", *"“”„«»「」"])
_SHAPES = ("(none)", "lower", "Title", "UPPER", "digits", "mark", "quote")
LOWER, _TITLE, _UPPER, _DIGITS, MARK, _QUOTE = range(1, len(_SHAPES))


def binned(counts: Ints) -> Ints:
    return np.searchsorted(BINS, counts, "right") - 1


def _shape(word: str) -> int:
    if not any(map(str.isalpha, word)):
        return _DIGITS if any(map(str.isdigit, word)) else _QUOTE if word in _QUOTES else MARK
    return _UPPER if word[1:].isupper() else _TITLE if word[0].isupper() else LOWER


def _keys(words: Iterable[str]) -> Ints:
    return np.array([zlib.crc32(x.encode(errors="surrogatepass")) for x in words], np.int64)


class Syntax(NamedTuple):
    """A parser's view of a batch. Labels count from 1."""

    heads: Ints  # Among all the words; -1 for a root
    relations: Ints
    tags: Ints
    fine_tags: Ints

    @classmethod
    def of(cls, parser: Parser, batch: Batch, beam: int) -> "Syntax":
        heads, (relations, *_) = parser.parse(batch, beam)
        starts = batch.bounds[:-1].repeat(np.diff(batch.bounds))
        number = {name: n for n, name in enumerate(parser.labels[0], 1)}
        tags = parser.lexicon.read(batch)[:-1].astype(np.int64)
        ids = np.fromiter(map(number.__getitem__, relations), np.int64, len(relations))
        return cls(np.where(heads, heads - 1 + starts, -1), ids, tags[:, 1], tags[:, 2])


@dataclass(eq=False)
class Vocabulary:
    """What atoms' ids stand for. An atom is named `whose.attribute`, or is a small number."""

    parser: Parser
    words: Words
    pronouns: Ints  # The words that are most often a mention by themselves
    meanings: Meanings
    joining: int  # The relation that makes a second, wider mention on one head, as `conj` does

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        words, none = self.words.names, ["(none)"]
        tags, fine = (none + list(x.states) for x in self.parser.lexicon.taggers[:2])
        pronouns = [words[word] for word in self.pronouns.tolist()]
        return {
            "word": words, "ending": words, "tag": tags, "fine": fine, "shape": list(_SHAPES),
            "relation": none + self.parser.labels[0], "type": fine + pronouns,
            "kind": [*tags, "pronoun"], "form": fine + words[: _COMMON + 1],
        }  # fmt: skip

    def sizes(self, templates: Sequence[str]) -> dict[str, int]:
        atoms = sorted({atom for template in templates for atom in template.split()})
        return {x: len(self._names.get(x.rpartition(".")[2], range(_SMALL))) for x in atoms}

    def tuples(self, templates: Sequence[str]) -> Tuples:
        return Tuples(templates, self.sizes(templates))

    def value(self, atom: str, number: int) -> str:
        attribute = atom.rpartition(".")[2]
        names = self._names.get(attribute) or VALUES.get(attribute, [])
        return names[number] if number < len(names) else str(number)

    def columns(self, batch: Batch, syntax: Syntax) -> tuple[Columns, np.ndarray]:
        """Each word's attributes, and the leans of the words that `distinct` numbers."""
        positions, distinct = batch.words.distinct()
        forms = distinct.column()
        lower = [form.lower() for form in forms]
        word, ending = (ids.astype(np.int64)[positions] for ids in self.words.ids(distinct))
        shape = np.fromiter(map(_shape, forms), np.int64, len(forms))[positions]
        ranks = np.zeros(self.words.count, np.int64)
        ranks[self.pronouns] = np.arange(len(self.pronouns)) + 1
        pronoun, fine = ranks[word], len(self._names["fine"])
        common = (word > 1) & (word <= min(_COMMON, len(self.words.words.offsets) // 10))
        classes, leans = self.meanings.of(distinct, self._names["type"][fine:])
        return {
            "distinct": positions, "class": classes[positions],
            "word": word, "ending": ending, "shape": shape, "tag": syntax.tags,
            "fine": syntax.fine_tags, "relation": syntax.relations, "pronoun": pronoun,
            "type": np.where(pronoun, fine - 1 + pronoun, syntax.fine_tags),
            "kind": np.where(pronoun, len(self._names["tag"]), syntax.tags),
            "form": np.where(common, fine + word, syntax.fine_tags),
            "content": (~common & (pronoun == 0) & (shape < MARK)).astype(np.int64),
            "key": _keys(lower)[positions], "stem": _keys(x[:_STEM] for x in lower)[positions],
        }, leans  # fmt: skip


class Text:
    """The words of a batch. Every column ends in a 0, which is what the word -1 reads."""

    def __init__(self, batch: Batch, syntax: Syntax, vocabulary: Vocabulary) -> None:
        self.count, self.vocabulary = len(syntax.heads), vocabulary
        self.bounds, self.doc_bounds = batch.bounds, batch.doc_bounds
        self.heads = np.append(syntax.heads, -1)
        self.sentence, self.document = (
            np.arange(len(bounds) - 1).repeat(np.diff(bounds))
            for bounds in (self.bounds, self.doc_bounds)
        )
        self.left, self.right, self.depth = self._subtrees()
        columns, self.leans = vocabulary.columns(batch, syntax)
        self.marks = np.append(0, np.cumsum(columns["shape"] >= MARK))  # How many are before each
        self.quotes, columns["quoted"] = self._quotations(columns["shape"] == _QUOTE, batch.offsets)
        self.joined = self._first_joined(syntax.relations == vocabulary.joining)
        for name in "key", "stem":
            columns[f"{name}s_before"], columns[f"{name}s_after"] = self._repeats(columns[name])
        self.columns = {name: np.append(values, 0) for name, values in columns.items()}

    def __getitem__(self, name: str) -> Ints:
        return self.columns[name]

    def _subtrees(self) -> tuple[Ints, Ints, Ints]:
        """The first and last word under each, and its depth. Each round looks twice as far up."""
        left, right, above = np.arange(self.count + 1), np.arange(self.count + 1), self.heads
        depth = (above >= 0).astype(np.int64)
        while (above >= 0).any():
            np.minimum.at(left, above, left.copy())
            np.maximum.at(right, above, right.copy())
            depth, above = depth + depth[above], above[above]
        return left, right, depth

    def _first_joined(self, is_joined: Flags) -> Ints:
        """For each word, the first such dependent after it; or else `count`."""
        heads, words = self.heads[:-1], np.arange(self.count)
        joined, first = is_joined & (heads >= 0) & (heads < words), np.full(self.count, self.count)
        np.minimum.at(first, heads[joined], words[joined])
        return first

    def _quotations(self, is_quote: Flags, offsets: Ints) -> tuple[Ints, Ints]:
        """How many quotation marks its document has up to each word, and whether one is open.

        Spaces tell which marks open, where they can; so an unpaired one does no lasting harm.
        """
        counts, words = np.append(0, np.cumsum(is_quote)), np.arange(self.count)
        starts = self.doc_bounds[self.document]
        counts, touches = (
            counts[1:] - counts[starts],
            np.append(offsets[:-1, 1] == offsets[1:, 0], 0),
        )
        side = touches[words] - touches[words - 1]
        last = np.maximum.accumulate(np.where(is_quote, words, starts))
        return counts, np.where((side[last] != 0) & (counts > 0), side[last] > 0, counts % 2)

    def _repeats(self, keys: Ints) -> tuple[Ints, Ints]:
        """How near the same key is in its document, before and after; 0 if it is not there."""
        keys = keys + (self.document << 32)
        order = np.argsort(keys, kind="stable")
        gaps = (1 + binned(np.diff(order) // NEAR)) * (np.diff(keys[order]) == 0)
        before, after = np.zeros((2, self.count), np.int64)
        before[order[1:]], after[order[:-1]] = gaps, gaps
        return before, after

    def beside(self, words: Ints, step: int) -> Ints:
        """Each word's neighbour in its sentence, or -1."""
        others, sentence = words + step, self.sentence[words]
        inside = (others >= self.bounds[sentence]) & (others < self.bounds[sentence + 1])
        return np.where(inside, others, -1)

    def atoms(self, names: Iterable[str], words: Columns, others: Mapping[str, Ints]) -> Columns:
        """`head.tag` is the tag of each of words["head"], unless it is among the `others`."""
        parts = ((name, *name.rpartition(".")[::2]) for name in names)
        return {x: others[x] if x in others else self[own][words[whose]] for x, whose, own in parts}


def table(columns: Columns) -> Ids:
    """A row for each item, as Tuples read them."""
    return np.array(list(columns.values()), np.int32).T.copy()
