"""Word vectors by counting: links between words, their PPMI, and its truncated SVD.

A link joins two words and has a kind: how far apart they are, or their dependency relation. It
gives each of the two a context: the other word, the kind, and which end of the link that word is.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from spanwright import progress
from spanwright.arrays import Floats, Ints

Sparse = Any  # A scipy.sparse.csr_array

EDGE = 0  # The word before and after each sentence, and the head of its root
_WORD_BITS, _KIND_BITS = 26, 11  # A link is one int64.
MAX_TYPES, MAX_KINDS = 1 << _WORD_BITS, 1 << _KIND_BITS
_BUFFER = 1 << 21  # Links that may always wait to be merged
_SMOOTHING = 0.75
_SPARE, _ROUNDS = 16, 3  # Extra directions and rounds of power iteration, for accuracy


class Links(NamedTuple):
    first: Ints
    second: Ints
    kind: Ints


def window_links(words: Ints, bounds: Ints, window: int) -> Links:
    """Each pair at most `window` apart in a sentence with an EDGE at both ends, by distance."""
    sentence = np.arange(len(bounds) - 1).repeat(np.diff(bounds) + 2)
    edged = np.insert(words, bounds.repeat(2)[1:-1], EDGE)
    parts = []
    for distance in range(1, window + 1):
        at = np.flatnonzero(sentence[:-distance] == sentence[distance:])
        parts.append((edged[at], edged[at + distance], np.full(len(at), distance - 1)))
    return Links(*map(np.concatenate, zip(*parts, strict=True)))


def dependency_links(words: Ints, bounds: Ints, heads: Ints, relations: Ints) -> Links:
    """Each word with its head. Heads count from 1 in their sentence; 0 is the root, -1 none."""
    starts = bounds[:-1].repeat(np.diff(bounds))
    governors, known = np.where(heads > 0, words[starts + heads.clip(1) - 1], EDGE), heads >= 0
    return Links(words[known], governors[known], relations[known])


class Tally:
    """Counts links in sorted arrays, so that memory follows the distinct ones."""

    def __init__(self) -> None:
        self._keys, self._counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._waiting: list[Ints] = []
        self._size = 0

    def add(self, links: Links) -> None:
        self._waiting.append((links.first << _WORD_BITS | links.second) << _KIND_BITS | links.kind)
        self._size += len(links.kind)
        if self._size >= max(_BUFFER, len(self._keys) // 2):  # Merging then takes linear time.
            self._merge()

    def _merge(self) -> None:
        if not self._size:
            return
        keys, counts = np.unique(np.concatenate(self._waiting), return_counts=True)
        self._waiting, self._size = [], 0
        at = self._keys.searchsorted(keys)
        old = at < len(self._keys)
        old[old] = self._keys[at[old]] == keys[old]
        self._counts[at[old]] += counts[old]
        self._keys = np.insert(self._keys, at[~old], keys[~old])
        self._counts = np.insert(self._counts, at[~old], counts[~old])

    def matrix(self, rows: Ints, columns: Ints) -> Sparse:
        """The count of each row with each context that occurs, in float32.

        rows     each word's row, or -1 for none
        columns  what each word counts as in a context, from 0; words may share a number
        """
        self._merge()
        kind = self._keys & MAX_KINDS - 1
        ends = self._keys >> _KIND_BITS + _WORD_BITS, self._keys >> _KIND_BITS & MAX_TYPES - 1
        shape = int(rows.max()) + 1, (int(columns.max()) + 1) * (int(kind.max(initial=0)) + 1)
        halves = []
        for word, other in ends, ends[::-1]:
            kept = (rows >= 0)[word]
            places = rows[word[kept]], kind[kept] * (columns.max() + 1) + columns[other[kept]]
            halves.append(_packed(self._counts[kept], *places, shape))
        return sparse.hstack(halves, "csr")


def _packed(counts: Ints, rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    """A matrix that sums repeated places, and leaves out the empty columns."""
    used = np.zeros(shape[1], np.bool_)
    used[columns] = True
    places = rows.astype(np.int32), (used.cumsum(dtype=np.int32) - 1)[columns]
    return sparse.csr_array((counts.astype(np.float32), places), (shape[0], int(used.sum())))


def ppmi(counts: Sparse) -> Sparse:
    """max(0, log P(context | word) / P(context)), where P(context) follows count ** 0.75.

    That smoothing keeps rare contexts from scoring highest.
    """
    totals = counts.sum(axis=1, dtype=float).repeat(np.diff(counts.indptr))
    prior = counts.sum(axis=0, dtype=float) ** _SMOOTHING
    scores = counts.copy()
    scores.data[:] = np.log(counts.data / totals * (prior.sum() / prior)[counts.indices]).clip(0)
    scores.eliminate_zeros()
    return scores


def truncated_svd(matrix: Sparse, size: int, seed: int) -> tuple[Floats, Floats]:
    """The first `size` left singular vectors and values, or fewer if the rank is lower.

    Randomised subspace iteration: the largest are accurate, and the last few approximate.
    """
    shape = matrix.shape[0], min(size + _SPARE, *matrix.shape)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for done in range(_ROUNDS):
        progress.report("Reducing", done, _ROUNDS)
        basis = linalg.qr(matrix @ (matrix.T @ basis), mode="economic", check_finite=False)[0]
    squares, axes = np.linalg.eigh((basis.T @ (matrix @ (matrix.T @ basis))).astype(float))
    kept = np.flatnonzero(squares > 1e-6 * squares[-1])[::-1][:size]  # The rest is rounding error.
    return basis @ axes[:, kept].astype(np.float32), np.sqrt(squares[kept]).astype(np.float32)
