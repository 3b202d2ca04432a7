"""The trainer's steps against finite differences of the loss, and how it stops."""

from itertools import pairwise, product

import numpy as np
import pytest

from spanwright.learn.crf import Examples, Settings, Trainer
from spanwright.simd import rows
from spanwright.weights import Weights

EXACT = Settings(rate=0.01, dropout=0, rarity=0, confident=2, floor=1e-20)


def trainer_of(features, gold, labels, settings=EXACT, allowed=None):
    examples = Examples(np.int32(features), np.array([0, len(gold)]), np.int32(gold))
    allowed = np.ones((labels + 1,) * 2, bool) if allowed is None else allowed
    costs = np.float32(2 * (1 - np.eye(labels)))
    counts, fallbacks = np.ones(np.max(features) + 1), np.zeros(len(features[0]), np.int32)
    return Trainer(examples, counts, fallbacks, allowed, costs, settings, 0)


def differences(loss, values):
    gradient = np.zeros_like(values)
    for index in np.ndindex(values.shape):
        values[index] += 1e-5
        above = loss()
        values[index] -= 2e-5
        gradient[index] = (above - loss()) / 2e-5
        values[index] += 1e-5
    return gradient


@pytest.mark.parametrize(("T", "K"), [(1, 2), (4, 3), (2, 17), (2, 18)])
def test_a_step_follows_the_gradient_of_the_softmax_margin_loss(T, K):
    rng = np.random.default_rng(T)
    features, gold = np.arange(3 * T).reshape(T, 3), rng.integers(0, K - 1, T)
    allowed = np.ones((K + 1, K + 1), bool)
    allowed[0, K - 1] = False
    trainer = trainer_of(features, gold, K, allowed=allowed)
    stored, initial = min(K, trainer.state.weights.shape[1]), rng.normal(size=(3 * T, K))
    trainer.state.weights[:, :stored] = (initial - initial.mean(axis=1, keepdims=True))[:, :stored]
    trainer.run(np.array([0]))  # So that the transitions are not all zero
    state = trainer.state
    state.squares[:] = state.transition_squares[:] = 1
    trans = trainer.transitions()[:K, :K].astype(float)
    weights = np.column_stack([state.weights, -state.weights.sum(axis=1)])[:, :K].astype(float)

    def score(labels):
        nodes = sum(
            weights[features[t], j].sum() + 2 * (j != gold[t]) for t, j in enumerate(labels)
        )
        return nodes + sum(trans[i, j] for i, j in pairwise(labels))

    def loss():
        return np.logaddexp.reduce([score(y) for y in product(range(K), repeat=T)]) - score(gold)

    of_weights, of_trans = differences(loss, weights), differences(loss, trans)
    trainer.run(np.array([0]))

    step = -0.01 * of_weights / np.sqrt(1 + (of_weights**2).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(state.weights[:, :stored], (weights + step)[:, :stored], atol=2e-6)
    step = -0.01 * of_trans / np.sqrt(1 + of_trans**2)
    np.testing.assert_allclose(trainer.transitions()[:K, :K], trans + step, atol=2e-6)


def test_training_keeps_the_round_that_the_judge_liked_best():
    trainer = trainer_of([[1], [2]] * 5000, [0, 1] * 5000, 2, Settings())
    verdicts, seen = iter([1, 5, 9, 7, 3, *[0] * 50]), []

    def judge():
        seen.append(trainer.state.weights.copy())
        return next(verdicts)

    fit = trainer.fit(judge)
    assert fit.passes == 3
    assert 5 <= len(seen) < 20
    np.testing.assert_array_equal(fit.weights, seen[2])


@pytest.mark.parametrize(("labels", "last"), [(5, [0, 0, 0]), (17, [0, 81 / 64, -0.5])])
def test_weights_are_rounded_and_empty_rows_dropped(labels, last):
    dense = rows(4, 16)
    dense[:, 3] = 0.001, 0.01, -1.26, 0.5
    weights, kept = Weights.rounded(dense, labels).pruned(always=1)
    assert kept.tolist() == [True, False, True, True]
    assert weights.to_array()[:, [3, -1]].T.tolist() == [[0, -81 / 64, 0.5], last]
