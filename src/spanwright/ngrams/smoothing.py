"""Count n-grams, and estimate interpolated modified Kneser-Ney as KenLM's lmplz does.

With a(.) an adjusted count, D a discount, and h' the context h less its first word:

    p(w | h) = (a(hw) - D(a(hw))) / a(h.)  +  gamma(h) p(w | h')

gamma(h) is the share that the discounts took. Below the unigrams is the uniform distribution.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints
from spanwright.index import Index
from spanwright.ngrams.table import DECIMALS, NEVER, Level, Table, keys_of
from spanwright.ngrams.vocabulary import END, START, Vocabulary

FALLBACK = (0.5, 1.0, 1.5)  # Discounts for an order whose counts cannot give any


class _Counted(NamedTuple):
    contexts: Ids
    words: Ids
    suffixes: Ids  # The row, one order down, of the n-gram less its first word
    counts: Ints
    rows: Index


def _count(tokens: Ids, size: int, order: int) -> Iterator[_Counted]:
    """The n-grams of each order in turn, up to `order` or the longest that there are."""
    nothing, counts = np.zeros(size, np.int32), np.bincount(tokens, minlength=size)
    counts[START] = 0  # It is never predicted.
    yield _Counted(nothing, np.arange(size, dtype=np.int32), nothing, counts, Index())
    ending, places = tokens.copy(), np.arange(len(tokens))  # The row that ends at each place
    for n in range(1, order):
        progress.report("Counting n-grams", n, order)
        places = places[tokens[places] != END]
        if not len(places):
            return
        contexts = ending[places]
        places += 1
        words, rows = tokens[places], Index(min(len(places), 4 * size))
        ids, first = rows.add(keys_of(contexts, words))
        ids -= 1
        yield _Counted(contexts[first], words[first], ending[places[first]], np.bincount(ids), rows)
        ending[places], size = ids, rows.count


def _discounts(counts: Ints) -> tuple[float, ...]:
    """For the counts 1, 2, and 3 or more, from how many n-grams have each count up to 4."""
    having = np.bincount(np.minimum(counts, 5), minlength=5).tolist()
    if not all(having[1:4]):
        return FALLBACK
    y = having[1] / (having[1] + 2 * having[2])
    discounts = tuple(k - (k + 1) * y * having[k + 1] / having[k] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else FALLBACK


def _logs(probabilities: NDArray[np.float64]) -> Floats:
    return np.minimum(np.log10(probabilities).round(DECIMALS), 0).astype(np.float32)


def estimate(
    vocabulary: Vocabulary, tokens: Ids, order: int
) -> tuple[Table, list[tuple[float, ...]]]:
    """The model of some framed sentences, and the discounts of each order."""
    counted = list(_count(tokens, len(vocabulary), order))
    lower = np.array([1 / (len(vocabulary) - 1)])
    levels: list[Level] = []
    discounts = []
    for n, (contexts, words, suffixes, counts, rows) in enumerate(counted, 1):
        if n < len(counted):  # Count the distinct words before it. After START there are none.
            before = np.bincount(counted[n].suffixes, minlength=len(counts))
            counts = np.where(before > 0, before, counts)
        discounts.append(_discounts(counts))
        taken = np.array([0, *discounts[-1]])[np.minimum(counts, 3)]
        totals = np.bincount(contexts, counts, len(lower))
        shares = np.bincount(contexts, taken, len(lower))
        gamma = np.divide(shares, totals, out=np.ones(len(lower)), where=totals > 0)
        lower = (counts - taken) / totals[contexts] + gamma[contexts] * lower[suffixes]
        if levels:
            levels[-1].backoffs[:] = _logs(gamma)
        levels.append(Level(contexts, words, _logs(lower), np.zeros(len(lower), np.float32), rows))
    levels[0].scores[START] = NEVER
    return Table(vocabulary, levels), discounts
