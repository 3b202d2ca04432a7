"""Each trainer's steps against finite differences of its loss, and optima against peers."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pycrfsuite
import pytest
from hmmlearn.hmm import CategoricalHMM

from spanwright.decode.chain import Chain
from spanwright.learn import batch, crf, hmm
from spanwright.learn.graph import GraphTrainer, Skips
from spanwright.learn.likelihood import chain_gradient
from spanwright.learn.linear import Items, base_rows
from spanwright.learn.problem import RATE, Features, Fit, Problem, Settings, run_rounds
from spanwright.simd import rows
from spanwright.weights import Weights


def features_of(ids):
    ids = np.int32(ids)
    return Features(Items.of(ids), np.ones(ids.max() + 1), np.arange(ids.shape[1], dtype=np.int32))


def problem_of(ids, gold, labels, bounds=None, weight=1):
    bounds = np.array([0, len(gold)] if bounds is None else bounds)
    importance, allowed = (
        np.full(len(bounds) - 1, weight, np.float32),
        np.ones((labels + 1,) * 2, bool),
    )
    return Problem(
        features_of(ids),
        bounds,
        np.int32(gold),
        importance,
        allowed,
        np.float32(2 - 2 * np.eye(labels)),
    )


def pairs_score(trans, labels):
    return sum(trans[i, j] for i, j in pairwise(labels))


def adagrad(gradient, axis=()):
    return -RATE * gradient / np.sqrt(1 + (gradient**2).sum(axis=axis, keepdims=True))


def differences(loss, values):
    gradient = np.zeros_like(values)
    for index in np.ndindex(values.shape):
        values[index] += 1e-5
        above = loss()
        values[index] -= 2e-5
        gradient[index] = (above - loss()) / 2e-5
        values[index] += 1e-5
    return gradient


@pytest.mark.parametrize(
    ("T", "K", "weight"), [(1, 2, 1), (4, 3, 1), (3, 3, 0.3), (2, 17, 1), (2, 18, 1)]
)
def test_a_step_follows_the_gradient_of_the_softmax_margin_loss(T, K, weight):
    rng = np.random.default_rng(T)
    features, gold = np.arange(3 * T).reshape(T, 3), rng.integers(0, K - 1, T)
    problem = problem_of(features, gold, K, weight=weight)
    problem.allowed[0, K - 1] = False
    weights, trans = rng.normal(size=(3 * T, K)), rng.normal(size=(K, K))
    weights -= weights.mean(axis=1, keepdims=True)
    problem.start = Fit(weights, weights[:0], problem.transitions(trans))
    trans = problem.start.transitions[:K, :K].astype(float)
    trainer = crf.Trainer(problem, Settings())
    trainer.dropout.rates[:], trainer.model.squares[:] = 0, 1

    def score(labels):
        nodes = sum(
            weights[features[t], j].sum() + 2 * (j != gold[t]) for t, j in enumerate(labels)
        )
        return nodes + pairs_score(trans, labels)

    def loss():
        return weight * (
            np.logaddexp.reduce([score(y) for y in product(range(K), repeat=T)]) - score(gold)
        )

    trainer.run(np.array([0]), "", confident=2, floor=1e-20)

    fit, stored = trainer.current(), min(K, trainer.model.weights.shape[1])
    expected = weights + adagrad(differences(loss, weights), axis=1)
    np.testing.assert_allclose(fit.weights[:, :stored], expected[:, :stored], atol=1e-5)
    np.testing.assert_allclose(
        fit.transitions[:K, :K], trans + adagrad(differences(loss, trans)), atol=1e-5
    )


@pytest.mark.parametrize("gold", [[0, 2, 1, 1], [0, -1, -1, 1], [-1, -1, -1, -1]])
def test_the_likelihood_sums_out_unknown_labels(gold):
    rng = np.random.default_rng(0)
    emit, trans = rng.normal(size=(4, 3)), np.pad(rng.normal(size=(3, 3)), (0, 1))

    def loss():
        total = 0
        for (start, end), weight in ((0, 3), 2), ((3, 4), 0.5):
            scores = {
                y: emit[range(start, end), y].sum() + pairs_score(trans, y)
                for y in product(range(3), repeat=end - start)
            }
            fitting = [
                s
                for y, s in scores.items()
                if all(g in (-1, j) for g, j in zip(gold[start:end], y, strict=True))
            ]
            total += weight * (
                np.logaddexp.reduce(list(scores.values())) - np.logaddexp.reduce(fitting)
            )
        return total

    found = chain_gradient(
        Chain(np.float32(trans)),
        base_rows(emit),
        np.array([0, 3, 4]),
        np.int32(gold),
        np.float32([2, 0.5]),
    )
    assert found.loss == pytest.approx(loss(), abs=1e-4)
    np.testing.assert_allclose(found.tokens[:, :3], differences(loss, emit), atol=1e-4)
    np.testing.assert_allclose(found.transitions, differences(loss, trans)[:3, :3], atol=1e-4)


def test_the_gradient_of_transitions_that_depend_on_the_input():
    rng, gold = np.random.default_rng(0), [0, 2, 1]
    problem = replace(
        problem_of([[0], [1], [2]], gold, 3), pair_features=features_of([[0], [1], [2]])
    )
    trainer, weights = GraphTrainer([problem], Settings()), rng.normal(size=(3, 9))
    weights -= weights.mean(axis=1, keepdims=True)
    trainer.pairs.model.weights[:, :9] = weights

    def score(y):
        return (
            sum(weights[t, 3 * y[t - 1] + y[t]] for t in (1, 2)) + 2 * np.not_equal(y, gold).sum()
        )

    gradient = differences(
        lambda: np.logaddexp.reduce([*map(score, product(range(3), repeat=3))]) - score(gold),
        weights,
    )
    trainer.step(np.array([0]), None)
    np.testing.assert_allclose(
        trainer.pairs.model.weights[:, :9], weights + adagrad(gradient, 1), atol=1e-5
    )


@pytest.mark.parametrize("is_skip", [False, True])
def test_the_gradient_of_ties_in_a_graph_without_loops(is_skip):
    """Two layers of one token; or two sentences of one token that a skip edge joins."""
    if is_skip:
        skips = Skips(np.array([0, 2]), np.array([-1, 0]))
        trainer = GraphTrainer(
            [problem_of([[0], [1]], [1, 2], 3, [0, 1, 2], 0.5)], Settings(), skips
        )
    else:
        trainer = GraphTrainer(
            [problem_of([[0]], [label], 3, weight=0.5) for label in (1, 2)], Settings()
        )
    ties = np.random.default_rng(0).normal(size=(3, 3))
    trainer.ties[0].scores[:] = ties
    margins = 2 * np.add.outer(np.arange(3) != 1, np.arange(3) != 2, dtype=float)
    gradient = differences(lambda: np.logaddexp.reduce((ties + margins).ravel()) - ties[1, 2], ties)
    trainer.step(np.arange(1 + is_skip), None)
    np.testing.assert_allclose(trainer.ties[0].scores, ties + adagrad(gradient / 2), atol=1e-5)


@pytest.mark.parametrize(("l1", "l2"), [(0, 1), (0.5, 0.1)])
@pytest.mark.parametrize("pairs", ["seen", "all"])
def test_lbfgs_reaches_the_optimum_that_crfsuite_does(l1, l2, pairs, tmp_path):
    rng, bounds = np.random.default_rng(0), np.arange(0, 201, 5)
    ids = rng.integers(0, 20, (200, 2)) + np.array([0, 20])
    gold = np.where(rng.random(200) < 0.8, ids[:, 0] % 3, rng.integers(0, 3, 200))
    peer = pycrfsuite.Trainer(verbose=False)
    peer.set_params(
        {
            "c1": l1,
            "c2": l2,
            "delta": 1e-10,
            "epsilon": 1e-8,
            "feature.possible_transitions": True,
            "feature.possible_states": pairs == "all",
        }
    )
    for start, end in pairwise(bounds):
        peer.append(ids[start:end].astype(str).tolist(), gold[start:end].astype(str).tolist())
    peer.train(str(tmp_path / "m"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "m"))
    weights, trans, info = np.zeros((40, 3)), np.zeros((3, 3)), tagger.info()
    for array, found in (weights, info.state_features), (trans, info.transitions):
        for (a, b), weight in found.items():
            array[int(a), int(b)] = weight

    one, two = (
        batch.crf_lbfgs(
            problem_of(ids, gold, 3, bounds), Settings(threads=n, pairs=pairs, l1=l1, l2=l2)
        )
        for n in (1, 2)
    )

    np.testing.assert_allclose(one.weights[:, :3], weights, atol=0.01)
    np.testing.assert_allclose(one.transitions[:3, :3], trans, atol=0.01)
    assert np.count_nonzero(one.weights) == pytest.approx(np.count_nonzero(weights), abs=1)
    np.testing.assert_array_equal(one.weights, two.weights)


def test_baum_welch_matches_hmmlearn():
    rng, bounds = np.random.default_rng(0), np.array([0, 1, 30, 100])
    words, peer = (
        rng.integers(0, 6, 100).astype(np.int32),
        CategoricalHMM(4, n_iter=1, init_params=""),
    )
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (
        rng.dirichlet([1] * k, n) for k, n in [(4, None), (4, 4), (6, 4)]
    )
    trans = np.float32(
        np.log(
            np.pad(
                np.vstack([peer.transmat_, peer.startprob_]), ((0, 0), (0, 1)), constant_values=1
            )
        )
    )

    found = hmm.expect(np.log(peer.emissionprob_.T), trans, words, bounds)

    assert found.log_likelihood == pytest.approx(
        peer.score(words[:, None], np.diff(bounds)), rel=1e-6
    )
    peer.fit(words[:, None], np.diff(bounds))
    for ours, theirs in (
        (found.words.T, peer.emissionprob_),
        (found.pairs[:4, :4], peer.transmat_),
        (found.pairs[4, :4], peer.startprob_),
    ):
        np.testing.assert_allclose(ours / ours.sum(axis=-1, keepdims=True), theirs, atol=1e-5)


def test_training_keeps_the_round_that_the_judge_liked_best():
    weights, verdicts = np.zeros(1), iter([1, 5, 9, 7, 3, *[0] * 50])

    def one_pass(stage):
        weights[:] += 1
        return 0.1

    (fit,) = run_rounds(
        one_pass, lambda: [Fit(weights, weights, weights)], 10_000, lambda fits: next(verdicts)
    )
    assert (fit.passes, fit.weights[0], weights[0]) == (3, 3, 5)


@pytest.mark.parametrize(("labels", "last"), [(5, [0, 0, 0]), (17, [0, 81 / 64, -0.5])])
def test_weights_are_rounded_and_empty_rows_dropped(labels, last):
    dense = rows(4, 16)
    dense[:, 3] = 0.001, 0.01, -1.26, 0.5
    weights, kept = Weights.rounded(dense, labels).pruned(always=1)
    assert kept.tolist() == [True, False, True, True]
    assert weights.to_array()[:, [3, -1]].T.tolist() == [[0, -81 / 64, 0.5], last]
