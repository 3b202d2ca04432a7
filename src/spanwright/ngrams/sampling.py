"""Draw sentences from a language model, exactly: each word from the whole vocabulary."""

from collections.abc import Callable

import numpy as np

from spanwright.arrays import Floats, bounds_of
from spanwright.ngrams.table import Table
from spanwright.ngrams.vocabulary import END, START

# The score of every word after some tokens. Each call's tokens extend those of the call before.
Continuation = Callable[[list[int]], Floats]


class Followers:
    """The continuations of a back-off model."""

    def __init__(self, table: Table) -> None:
        self._table = table
        # For each order from 2: its rows sorted by context, and the bounds of each context's
        self._followers = [
            (level.contexts.argsort(), bounds_of(np.bincount(level.contexts, minlength=size)))
            for level, size in zip(table.levels[1:], table.sizes, strict=False)
        ]

    def next_scores(self, history: list[int]) -> Floats:
        """The score of every word after these tokens."""
        levels = self._table.levels
        contexts = self._table.matches(np.array(history[-len(levels) :], np.int32))[:-1, -1]
        scores = levels[0].scores.copy()
        for n, context in enumerate(contexts.tolist()):
            if context >= 0:
                ordered, bounds = self._followers[n]
                rows, above = ordered[bounds[context] : bounds[context + 1]], levels[n + 1]
                scores += levels[n].backoffs[context]
                scores[above.words[rows]] = above.scores[rows]
        scores[START] = -np.inf
        return scores


def draw(
    next_scores: Continuation, prefix: list[int], limit: int, temperature: float,
    random: np.random.Generator,
) -> list[int]:  # fmt: skip
    """The words that follow a prefix, up to END or `limit` of them."""
    history = [START, *prefix]
    sharpness = np.float32(np.log(10) / min(max(temperature, 1e-20), 1e20))
    for _ in range(limit):
        scores = next_scores(history)
        totals = np.exp((scores - scores.max()) * sharpness).cumsum(dtype=np.float64)
        word = int(totals.searchsorted(random.random() * totals[-1], "right"))
        if word == END:
            break
        history.append(word)
    return history[1 + len(prefix) :]
