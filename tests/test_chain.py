"""Viterbi, marginals and stretch probabilities against enumeration."""

from itertools import pairwise, product

import numpy as np
import pytest

from spanwright.decode.chain import Chain

SIZES = [(1, 1), (1, 3), (2, 2), (5, 3), (3, 17), (2, 40)]


def padded(chain, emit):
    scores = np.full((len(emit), chain.width), -np.inf, np.float32)
    scores[:, : emit.shape[1]] = emit
    return scores


def path_score(emit, trans, labels):
    edges = sum(float(trans[i, j]) for i, j in pairwise([-1, *labels, -1]))
    return edges + sum(float(emit[t, j]) for t, j in enumerate(labels))


@pytest.mark.parametrize(("T", "K"), SIZES)
@pytest.mark.parametrize("seed", range(15))
def test_viterbi_matches_enumeration(T, K, seed):
    rng, values = np.random.default_rng(seed), np.float32([-np.inf, -2, -1, 0, 0, 3, 9])
    emit, trans = rng.choice(values, (T, K)), rng.choice(values, (K + 1, K + 1))
    trans[0, 0] = 0
    chain = Chain(trans)
    path = chain.best_path(padded(chain, emit), np.array([0, T]))
    best = max(path_score(emit, trans, labels) for labels in product(range(K), repeat=T))
    assert path_score(emit, trans, path) == best


@pytest.mark.parametrize(("T", "K"), SIZES)
@pytest.mark.parametrize("seed", range(5))
def test_probabilities_match_enumeration(T, K, seed):
    rng = np.random.default_rng(seed)
    emit = rng.normal(-200, 3, (T, K)).astype(np.float32)
    trans = rng.normal(0, 2, (K + 1, K + 1)).astype(np.float32)
    trans[:, 1:K][rng.random((K + 1, K - 1)) < 0.3] = -np.inf
    paths = np.array(list(product(range(K), repeat=T)))
    scores = np.array([path_score(emit, trans, labels) for labels in paths])
    log_partition = np.logaddexp.reduce(scores)
    chances, best = np.exp(scores - log_partition), paths[scores.argmax()].astype(np.int32)

    chain = Chain(trans)
    posterior = chain.infer(padded(chain, emit), np.array([0, T]), best)

    assert posterior.log_partitions[0] == pytest.approx(log_partition, abs=1e-3)
    expected = [[chances[paths[:, t] == j].sum() for j in range(K)] for t in range(T)]
    np.testing.assert_allclose(posterior.marginals, expected, atol=1e-5)
    for start in range(T):
        for end in range(start + 1, T + 1):
            agree = (paths[:, start:end] == best[start:end]).all(axis=1)
            found = posterior.of_stretches(np.array([start]), np.array([end]))
            assert found[0] == pytest.approx(chances[agree].sum(), abs=1e-5)


def test_sentences_in_a_batch_are_independent():
    rng = np.random.default_rng(0)
    chain, emit = Chain(rng.normal(size=(5, 5)).astype(np.float32)), rng.normal(size=(9, 4))
    bounds = np.array([0, 0, 3, 4, 4, 9])
    path = chain.best_path(padded(chain, emit), bounds)
    together = chain.infer(padded(chain, emit), bounds, path)
    for s, (start, end) in enumerate(pairwise(bounds)):
        alone = np.array([0, end - start])
        assert (chain.best_path(padded(chain, emit[start:end]), alone) == path[start:end]).all()
        single = chain.infer(padded(chain, emit[start:end]), alone, path[start:end])
        np.testing.assert_array_equal(single.marginals, together.marginals[start:end])
        assert single.log_partitions[0] == together.log_partitions[s]


@pytest.mark.parametrize("scale", [1, 1e4])
def test_a_very_long_sentence_with_huge_scores_stays_finite(scale):
    rng = np.random.default_rng(0)
    trans = rng.normal(size=(4, 4)).astype(np.float32)
    emit, bounds = rng.normal(20, scale, (100_000, 3)).astype(np.float32), np.array([0, 100_000])
    chain = Chain(trans)
    path = chain.best_path(padded(chain, emit), bounds)
    posterior = chain.infer(padded(chain, emit), bounds, path)
    best = trans[-1, :3].astype(float) + emit[0]
    for row in emit[1:]:
        best = (best[:, None] + trans[:3, :3]).max(axis=0) + row
    assert path_score(emit, trans, path) == pytest.approx((best + trans[:3, -1]).max(), rel=1e-8)
    assert np.isfinite(posterior.log_partitions[0])
    np.testing.assert_allclose(posterior.marginals.sum(axis=1), 1, atol=1e-3)
