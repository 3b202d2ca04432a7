"""A hidden Markov model, estimated by counting or by Baum-Welch, and stored as linear weights.

As in TnT (Brants, 2000), a new word's labels are guessed from its case and its suffixes (and here
also from the same word in other cases), and trigrams are smoothed by deleted interpolation.
A word scores log P(label | word) - log P(label), which is log P(word | label) up to a constant.
Each template's row holds what it adds to the one before, so that a word's rows sum to its score.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Flags, Floats, Ids, Ints, runs
from spanwright.decode.chain import Chain
from spanwright.learn import linear
from spanwright.learn.linear import Items, Linear, base_rows
from spanwright.learn.problem import UNKNOWN, Fit, Problem, Settings
from spanwright.simd import padded

TEMPLATES = "\n".join(
    ["case[0]", *(f"case[0] & suffix{n}[0]" for n in range(1, 6)), "lower[0]", "word[0]"]
)
_RARE = 10  # Words up to this count stand for new ones.
_SUFFIX_SMOOTHING, _CASE_SMOOTHING, _WORD_SMOOTHING = 8.0, 0.5, 0.3
_SUPERVISED_PASSES, _DICTIONARY_PASSES = 2, 10  # From labelled data, more passes drift.
_TRIGRAM_LABELS = 100  # Up to this many, trigrams are the default.


class Expectation(NamedTuple):
    log_likelihood: float
    words: Floats  # (words, K) the expected count of each word with each label
    pairs: np.ndarray  # (K + 1, K + 1)


def expect(emissions: Floats, transitions: Floats, words: Ids, bounds: Ints) -> Expectation:
    """One E-step of Baum-Welch. emissions[w, j] is log P(word w | label j)."""
    chain, table, items = Chain(transitions), base_rows(emissions), Items.of(words[:, None].copy())
    counts = Linear.zeros(items, len(table), chain.width)
    total, pairs = 0.0, np.zeros(transitions.shape)
    for first, last in runs(bounds, 1 << 12):
        part, local = slice(bounds[first], bounds[last]), bounds[first : last + 1] - bounds[first]
        emit = table.take(words[part], axis=0)
        posterior = chain.infer(emit, local)
        linear.add(counts, items.take(part), emit)
        total += posterior.log_partitions.sum()
        pairs[:-1, :-1] += posterior.pairs
        pairs[-1, :-1] += posterior.marginals[local[:-1]].sum(axis=0)
        pairs[:-1, -1] += posterior.marginals[local[1:] - 1].sum(axis=0)
    return Expectation(total, counts.weights[:, : chain.size], pairs)


def _normalised(counts: np.ndarray) -> np.ndarray:
    shares: np.ndarray = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-30)
    return shares


def _transitions(problem: Problem, pairs: np.ndarray) -> Floats:
    return problem.transitions(np.log(_normalised(pairs + _normalised(pairs.sum(axis=0) + 0.1))))


def _trigrams(problem: Problem) -> Floats:
    size = problem.labels + 1
    edged = np.insert(problem.gold, np.repeat(problem.bounds, 2), problem.labels).astype(np.int64)
    a, b, c = edged[:-2], edged[1:-1], edged[2:]
    real = (b < problem.labels) | (c < problem.labels)
    triples = np.bincount(((a * size + b) * size + c)[real], minlength=size**3).reshape((size,) * 3)
    orders = [triples.sum(axis=(0, 1)), triples.sum(axis=0), triples]
    # Each trigram votes for the order that predicts it best once it is itself left out.
    held_out = [(n - 1) / np.maximum(n.sum(axis=-1, keepdims=True) - 1, 1) for n in orders]
    votes = np.bincount(
        np.argmax(np.broadcast_arrays(*held_out), axis=0).ravel(), triples.ravel(), 3
    )
    mixed = sum(
        share * _normalised(n) for share, n in zip(_normalised(votes + 1), orders, strict=True)
    )
    return np.where(problem.allowed, np.log(np.maximum(mixed, 1e-12)), -np.inf).astype(np.float32)


class _Words(NamedTuple):
    paths: Ids  # Each distinct word's row in each template
    listed: Flags  # The labels that it may have
    row_count: int


def _emission_rows(counts: np.ndarray, words: _Words) -> tuple[Floats, np.ndarray]:
    """From each word's label counts: the weights, and each word's total score."""
    paths, listed, row_count = words
    labels, totals = counts.shape[1], counts.sum(axis=1, keepdims=True)
    weights = np.zeros((row_count, labels), np.float32)
    prior = _normalised(counts.sum(axis=0) + 0.1)
    guess = np.broadcast_to(prior, counts.shape)  # P(label | what is known of the word so far)
    rare = counts * (totals <= _RARE)
    levels = [(rare, _SUFFIX_SMOOTHING)] * (paths.shape[1] - 2) + [(counts, _CASE_SMOOTHING)]
    for rows, (evidence, smoothing) in zip(paths.T, levels, strict=False):
        sums = np.zeros((row_count, labels))
        np.add.at(sums, rows, evidence)
        weights[rows] = np.log(_normalised(sums[rows] + smoothing * guess) / guess)
        guess = _normalised(guess * np.exp(weights[rows]))
    known = _normalised(counts + _WORD_SMOOTHING * guess * np.where(listed, 1, 1e-12))
    weights[paths[:, -1]] = np.log(known / guess)
    return weights, np.log(known / prior)


def _baum_welch(
    problem: Problem,
    words: _Words,
    tokens: Ints,
    counts: np.ndarray,
    pairs: np.ndarray,
    passes: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Re-estimate the counts of each word's labels, and of pairs of labels."""
    # A labelled token counts as a word of its own kind, which only that label can emit.
    kinds, ids = np.unique(tokens * (problem.labels + 1) + problem.gold + 1, return_inverse=True)
    owners, given = np.divmod(kinds, problem.labels + 1)
    possible = (given[:, None] == 0) | (given[:, None] == np.arange(1, problem.labels + 1))
    for done in range(passes):
        emissions = np.where(possible, _emission_rows(counts, words)[1][owners], -np.inf)
        found = expect(
            emissions, _transitions(problem, pairs), ids.astype(np.int32), problem.bounds
        )
        counts, pairs = np.zeros_like(counts), found.pairs
        np.add.at(counts, owners, found.words)
        progress.report("Training", done + 1, passes)
    return counts, pairs


def hmm(problem: Problem, settings: Settings) -> Fit:
    """With `options`, the last sentences, of no importance, only list the dictionary."""
    features, labels, options = problem.items.features, problem.labels, problem.options
    _, first, tokens = np.unique(features[:, -1], return_index=True, return_inverse=True)
    listed = np.ones((len(first), labels), np.bool_) if options is None else options[first]
    words, passes = _Words(features[first], listed, len(problem.features.counts)), 1
    if options is not None:  # Start from the words that have only one label.
        bounds = problem.bounds[: np.count_nonzero(problem.importance) + 1]
        tokens = tokens[: bounds[-1]]
        sure = np.where(listed.sum(axis=1) == 1, listed.argmax(axis=1), UNKNOWN)
        problem = replace(problem, bounds=bounds, gold=sure[tokens].astype(np.int32))
    known = problem.gold != UNKNOWN
    counts = np.bincount((tokens * labels + problem.gold)[known], minlength=listed.size)
    counts, pairs = counts.reshape(-1, labels).astype(float), problem.pair_counts().astype(float)
    if not known.all():
        passes = settings.iterations or (
            _SUPERVISED_PASSES if options is None else _DICTIONARY_PASSES
        )
        counts, pairs = _baum_welch(problem, words, tokens, counts, pairs, passes)
    weights = np.pad(_emission_rows(counts, words)[0], ((0, 0), (0, padded(labels) - labels)))
    suitable = known.all() and problem.allowed.all() and labels <= _TRIGRAM_LABELS
    wanted = suitable if settings.trigrams is None else settings.trigrams
    trigrams = _trigrams(problem) if wanted else None
    return Fit(weights, weights[:0], _transitions(problem, pairs), passes, trigrams=trigrams)
