"""What an encoder reads: sequences of words."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ints, bounds_of, numbered, ranges
from spanwright.strings import Strings

HIDDEN = ""  # A word that the encoder may not see
BETWEEN = "\n\uffff"  # Parts the two texts of a pair. A plain line break may be a word.
_HIDING_WORDS, _FEWEST_RUNS = 20_000, 8  # An explanation reads about so many words.


class Sequences(NamedTuple):
    """Token t is types[tokens[t]]. Each sequence may point at a word of its own, in some group."""

    types: list[str]
    tokens: Ints
    bounds: Ints
    focus: Ints | None = None  # From the sequence's start
    groups: Ints | None = None

    @classmethod
    def of(cls, words: Strings, bounds: Ints) -> "Sequences":
        tokens, types = words.only(0).distinct()
        return cls(types.column(), tokens, bounds)

    @classmethod
    def of_lists(cls, lists: Sequence[Sequence[str]]) -> "Sequences":
        tokens, types = numbered(list(chain.from_iterable(lists)))
        return cls(types, tokens, bounds_of(map(len, lists)))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    def places(self, chosen: Ints) -> Ints:
        """Where the tokens of some sequences are."""
        return ranges(self.bounds[chosen], self.bounds[chosen + 1] - self.bounds[chosen])

    def take(self, chosen: Ints) -> "Sequences":
        bounds = bounds_of(self.bounds[chosen + 1] - self.bounds[chosen])
        focus, groups = (None if x is None else x[chosen] for x in (self.focus, self.groups))
        return Sequences(self.types, self.tokens[self.places(chosen)], bounds, focus, groups)

    def hiding(self, number: int) -> tuple[list[str], "Sequences"]:
        """One sequence whole, and then once without each word; and the names of those words.

        In a long sequence, runs of words are hidden together.
        """
        words = [self.types[t] for t in self.take(np.array([number])).tokens.tolist()]
        count = min(len(words), max(_FEWEST_RUNS, _HIDING_WORDS // len(words)))
        runs = list(pairwise(np.linspace(0, len(words), count + 1).round().astype(int).tolist()))
        runs = [(start, end) for start, end in runs if words[start:end] != [BETWEEN]]
        copies = self.take(np.full(1 + len(runs), number))
        for row, (start, end) in zip(copies.tokens.reshape(-1, len(words))[1:], runs, strict=True):
            row[start:end] = len(self.types)
            if BETWEEN in words[start:end]:
                row[words.index(BETWEEN)] = self.types.index(BETWEEN)
        hidden = ([word for word in words[a:b] if word != BETWEEN] for a, b in runs)
        names = [
            f"the words from {x[0]} to {x[-1]}" if x[1:] else f"the word {x[0]}" for x in hidden
        ]
        return names, copies._replace(types=[*self.types, HIDDEN])


REST = "the words together"


def shares(scores: np.ndarray) -> np.ndarray:
    """From the scores of `hiding`: what the words give only together, then what each one adds."""
    added = scores[0] - scores[1:]
    return np.concatenate([scores[:1] - added.sum(axis=0), added])


def by_length(sizes: Ints, room: int, random: np.random.Generator | None = None) -> Iterator[Ints]:
    """Batches of sequences of like size, each of which fills at most `room` when padded.

    One that is larger comes alone, and empty ones never.
    """
    order = np.flatnonzero(sizes)
    noise = 1 if random is None else random.uniform(0.96, 1.04, len(order))
    order = order[np.argsort(sizes[order] * noise, kind="stable")]
    first = longest = 0
    for last, size in enumerate(sizes[order].tolist()):
        if last > first and (last + 1 - first) * max(longest, size) > room:
            yield order[first:last]
            first, longest = last, 0
        longest = max(longest, size)
    if len(order):
        yield order[first:]
