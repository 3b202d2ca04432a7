"""N-best, beams, trigrams, at-most-once and belief propagation against enumeration."""

from itertools import pairwise, product

import numpy as np
import pytest

from spanwright.decode.automaton import NO_PAIRS, Automaton
from spanwright.decode.chain import Chain, normalise_locally
from spanwright.decode.graph import Ties, propagate
from spanwright.learn.linear import base_rows


def case(seed, T, K, order, has_pairs):
    """Scores, and the score of every allowed path."""
    rng = np.random.default_rng(seed)
    emit, trans = (np.float32(rng.normal(size=shape)) for shape in [(T, K), (K + 1,) * order])
    trans[..., 1:K][rng.random(trans[..., 1:K].shape) < 0.2] = -np.inf
    pairs = np.float32(rng.normal(size=(T, K * K))) if has_pairs else NO_PAIRS

    def score(y):
        edged = (K,) * (order - 1) + y + (K,)
        total = emit[range(T), y].sum(dtype=float) + sum(
            float(trans[edged[t : t + order]]) for t in range(T + 1)
        )
        return total + sum(float(pairs[t, y[t - 1] * K + y[t]]) for t in range(1, len(pairs)))

    scores = {y: score(y) for y in product(range(K), repeat=T)}
    return base_rows(emit), trans, pairs, {y: s for y, s in scores.items() if s > -np.inf}


CASES = pytest.mark.parametrize(
    ("T", "K", "order", "has_pairs"),
    [(1, 1, 2, 0), (1, 3, 3, 0), (5, 3, 2, 0), (4, 3, 2, 1), (4, 3, 3, 0)],
)


@CASES
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("once", [(), (1,), (1, 2)])
def test_nbest_matches_enumeration(T, K, order, has_pairs, seed, once):
    emit, trans, pairs, scores = case(seed, T, K, order, has_pairs)
    automaton = Automaton.of_transitions(trans)
    for label in (label for label in once if label < K):
        automaton = automaton.at_most_once(np.tile(np.arange(K + 1) == label, (K + 1, 1)))
        scores = {y: s for y, s in scores.items() if y.count(label) <= 1}
    paths, (totals,) = automaton.search(emit, np.array([0, T]), pairs, n=7)
    best = sorted(scores, key=scores.get, reverse=True)[:7]
    assert list(map(tuple, paths[totals > -np.inf].tolist())) == best
    assert totals[: len(best)] == pytest.approx([scores[y] for y in best])


@CASES
@pytest.mark.parametrize("seed", range(5))
def test_probabilities_match_enumeration(T, K, order, has_pairs, seed):
    emit, trans, pairs, scores = case(seed, T, K, order, has_pairs)
    log_partition, best = np.logaddexp.reduce(list(scores.values())), max(scores, key=scores.get)

    def chance(start, labels):
        return sum(
            np.exp(s - log_partition)
            for y, s in scores.items()
            if y[start:][: len(labels)] == labels
        )

    posterior = Automaton.of_transitions(trans).infer(
        emit, np.array([0, 0, T]), np.int32(best), pairs
    )
    assert posterior.log_partitions == pytest.approx([0, log_partition], abs=1e-5)
    np.testing.assert_allclose(
        posterior.marginals, [[chance(t, (j,)) for j in range(K)] for t in range(T)], atol=1e-5
    )
    for t in range(1, len(pairs)):
        assert posterior.pairs[t] == pytest.approx(
            [chance(t - 1, ij) for ij in product(range(K), repeat=2)], abs=1e-5
        )
    if order == 2:
        assert posterior.of_stretches(np.array([0]), np.array([T]))[0] == pytest.approx(
            chance(0, best), abs=1e-5
        )


@pytest.mark.parametrize("seed", range(10))
def test_a_beam_of_one_is_greedy_and_a_full_one_exact(seed):
    emit, trans, _, scores = case(seed, 5, 3, 2, False)
    greedy, automaton = [3], Automaton.of_transitions(trans)
    for row in emit:
        greedy.append(int(np.argmax(row[:3] + trans[greedy[-1], :3])))
    assert automaton.search(emit, np.array([0, 5]), beam=1)[0][0].tolist() == greedy[1:]
    assert tuple(automaton.search(emit, np.array([0, 5]), beam=3)[0][0]) == max(
        scores, key=scores.get
    )


def test_a_memm_multiplies_the_probabilities_of_its_steps():
    rng, bounds = np.random.default_rng(0), np.array([0, 3, 4])
    emit, trans = (
        rng.normal(size=(4, 3)),
        np.float32(np.pad(rng.normal(size=(4, 3)), ((0, 0), (0, 1)))),
    )
    steps = np.exp(emit[:, None] + trans[:, :3])
    steps /= steps.sum(axis=2, keepdims=True)
    expected = [
        steps[0, 3],
        steps[0, 3] @ steps[1, :3],
        steps[0, 3] @ steps[1, :3] @ steps[2, :3],
        steps[3, 3],
    ]
    found = Chain(trans).infer(normalise_locally(base_rows(emit), bounds, trans), bounds)
    np.testing.assert_allclose(found.marginals, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("chains", "left", "right", "bounds", "tolerance"),
    [
        ((0, 1), [1], [1], [0, 3], 1e-4),  # A tree
        ((0, 0), [0], [3], [0, 2, 4], 1e-4),  # A skip edge between sentences: also a tree
        ((0, 1), [0, 1, 2], [0, 1, 2], [0, 3], 0.06),  # A factorial CRF
        ((0, 0), [0, 2], [2, 4], [0, 5], 0.06),  # Skip edges that close loops
    ],
)
def test_belief_propagation_matches_enumeration(seed, chains, left, right, bounds, tolerance):
    rng, T, sizes = np.random.default_rng(seed), bounds[-1], [3, 2][: max(chains) + 1]
    emits, transitions = (
        [np.float32(rng.normal(0, 0.8, shape(k))) for k in sizes]
        for shape in (lambda k: (T, k), lambda k: (k + 1, k + 1))
    )
    tie = np.float32(rng.normal(0, 0.5, [sizes[c] for c in chains]))
    marginals, expected = [np.zeros((T, k)) for k in sizes], np.zeros(tie.shape)
    for ys in product(*(product(range(k), repeat=T) for k in sizes)):
        cells = np.take(ys[chains[0]], left), np.take(ys[chains[1]], right)
        score = tie[cells].sum()
        for y, emit, trans in zip(ys, emits, transitions, strict=True):
            score += emit[range(T), y].sum() + sum(
                trans[ij] for a, b in pairwise(bounds) for ij in pairwise([-1, *y[a:b], -1])
            )
        np.add.at(expected, cells, np.exp(score))
        for y, mass in zip(ys, marginals, strict=True):
            mass[range(T), y] += np.exp(score)

    models, total = list(map(Chain, transitions)), marginals[0][0].sum()
    ties = Ties(chains, (np.array(left), np.array(right)), tie)
    beliefs = propagate(
        models,
        list(map(base_rows, emits)),
        np.array(bounds),
        [ties],
    )
    np.testing.assert_allclose(
        beliefs.expected(0, ties, np.ones(len(left))), expected / total, atol=4 * tolerance
    )
    for model, emit, mass in zip(models, beliefs.emits, marginals, strict=True):
        np.testing.assert_allclose(
            model.infer(emit, np.array(bounds)).marginals, mass / total, atol=tolerance
        )
