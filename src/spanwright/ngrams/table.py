"""A back-off model, and the scoring of tokens by it. Every score is a log10.

    score(word | context) = that of the n-gram, if it is listed
                          = backoff(context) + score(word | context less its first word), if not

Tokens are scored one order at a time, from unigrams up. The look-ups of one order do not depend
on each other, so their cache misses overlap.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ids, Ints
from spanwright.index import Index
from spanwright.kernel import inline, kernel
from spanwright.modelfile import Folder, require
from spanwright.ngrams.vocabulary import END, Vocabulary
from spanwright.simd import mix

MAX_ORDER = 32
NEVER = -99.0  # How ARPA files spell a probability of 0
DECIMALS = 7  # Of a trained score, so that an ARPA file holds it exactly


@inline
def _key(context: int, word: int) -> int:
    return int(mix(np.int64(context) << 32, word))


@kernel
def _keys(contexts: Ids, words: Ids, keys: Ints) -> None:
    for i in range(len(keys)):
        keys[i] = _key(contexts[i], words[i])


def keys_of(contexts: Ids, words: Ids) -> Ints:
    keys = np.empty(len(words), np.int64)
    _keys(contexts, words, keys)
    return keys


@kernel
def _advance(tokens: Ids, places: Ints, rows: Ids, keys: Ints) -> int:
    """Extend the n-grams that end at `places` by a token, keeping those that can; count them."""
    count = np.uint64(0)
    for i in range(len(places)):
        place, row = places[i], rows[i]
        places[count], rows[count] = place + 1, row
        keys[count] = _key(row, tokens[np.uint64(min(place + 1, len(tokens) - 1))])
        count += np.uint64((tokens[np.uint64(place)] != END) & (place + 1 < len(tokens)))
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _apply(
    found: Ids, listed: Floats, backoffs: Floats, places: Ints, rows: Ids, scores: Floats
) -> int:
    """Score each longer n-gram, or back off from its context. Keep and count those found."""
    count = np.uint64(0)
    for i in range(len(found)):
        place, row = places[i], found[i] - 1
        direct = listed[np.uint64(max(row, 0))] if len(listed) else np.float32(0)
        indirect = scores[np.uint64(place)] + backoffs[np.uint64(rows[i])]
        scores[np.uint64(place)] = direct if row >= 0 else indirect
        places[count], rows[count] = place, row
        count += np.uint64(row >= 0)
    return np.int64(count)  # type: ignore[return-value]


class Level(NamedTuple):
    """The n-grams of one order. Each is a row of the level below, followed by a word."""

    contexts: Ids
    words: Ids
    scores: Floats
    backoffs: Floats
    rows: Index  # From keys_of(context, word) to the row, counted from 1

    @classmethod
    def unigrams(cls, scores: Floats, backoffs: Floats) -> "Level":
        """A word's row is its id."""
        words = np.arange(len(scores), dtype=np.int32)
        return cls(np.zeros_like(words), words, scores, backoffs, Index())

    def find(self, contexts: Ids, words: Ids) -> Ids:
        """The row of each n-gram, or -1."""
        return self.rows.find(keys_of(contexts, words)) - np.int32(1)


@dataclass(eq=False)
class Table:
    vocabulary: Vocabulary
    levels: list[Level]  # From unigrams up

    @property
    def sizes(self) -> list[int]:
        return [len(level.words) for level in self.levels]

    def scores(self, tokens: Ids) -> Floats:
        """The score of each token, given those before it since the last END."""
        scores = self.levels[0].scores.take(tokens)
        count = len(tokens)
        places, rows, keys = np.arange(count), tokens.copy(), np.empty(count, np.int64)
        for below, level in pairwise(self.levels):
            count = _advance(tokens, places[:count], rows, keys)
            found = level.rows.find(keys[:count])
            count = _apply(found, level.scores, below.backoffs, places, rows, scores)
        return scores

    def matches(self, tokens: Ids) -> Ids:
        """(orders, T): the row of the n-gram of each order that ends at each token, or -1."""
        rows = np.full((len(self.levels), len(tokens)), -1, np.int32)
        rows[0] = tokens
        for n, level in enumerate(self.levels[1:], 1):
            contexts = np.where(tokens == END, np.int32(-1), rows[n - 1])
            rows[n, 1:] = level.find(contexts[:-1], tokens[1:])
        return rows

    def spelled(self, order: int, rows: Ids) -> Ids:
        """(rows, order): the words of these n-grams."""
        words = np.empty((len(rows), order), np.int32)
        for n in reversed(range(order)):
            words[:, n], rows = self.levels[n].words[rows], self.levels[n].contexts[rows]
        return words

    def save(self, folder: Folder) -> None:
        self.vocabulary.save(folder)
        for order, level in enumerate(self.levels, 1):
            part = folder.folder(order)
            part.put("scores.f32", level.scores)
            if order < len(self.levels):
                part.put("backoffs.f32", level.backoffs)
            if order > 1:
                part.put("contexts.i32", level.contexts)
                part.put("words.i32", level.words)

    @classmethod
    def load(cls, folder: Folder, sizes: list[int]) -> "Table":
        vocabulary = Vocabulary.load(folder)
        require(0 < len(sizes) <= MAX_ORDER, "the order is out of range")
        require(sizes[0] == len(vocabulary), "the unigrams are not the words")
        levels = []
        for order, size in enumerate(sizes, 1):
            part = folder.folder(order)
            scores = part.get_scores("scores", size)
            is_top = order == len(sizes)
            backoffs = np.zeros_like(scores) if is_top else part.get_scores("backoffs", size)
            require((scores <= 0).all(), "a probability is above 1")
            if order == 1:
                levels.append(Level.unigrams(scores, backoffs))
                continue
            contexts, words = part.get("contexts.i32", size), part.get("words.i32", size)
            for ids, limit in (contexts, sizes[order - 2]), (words, sizes[0]):
                require(((ids >= 0) & (ids < limit)).all(), "an n-gram is out of range")
            rows = Index(size)
            rows.add(keys_of(contexts, words))
            require(rows.count == size, "an n-gram is repeated")
            levels.append(Level(contexts, words, scores, backoffs, rows))
        return cls(vocabulary, levels)
