"""The learner that chooses among candidates."""

import numpy as np
import pytest

from spanwright.learn.candidates import Schedule, _sweep, fit


def loss(weights, rows, costs, refusing):
    """Softmax-margin, by its definition. Refusing is right only if no candidate is."""
    scores = np.exp(weights[rows].sum(axis=1) + costs)
    return np.log(scores.sum() + refusing) - np.log(scores[costs == 0].sum() or 1)


@pytest.mark.parametrize(("refusing", "right"), [(False, 1), (False, 3), (True, 0), (True, 2)])
@pytest.mark.parametrize("seed", range(5))
def test_a_step_follows_finite_differences(refusing, right, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 8, (5, 3)).astype(np.int32)
    costs = rng.permutation([0] * right + [*rng.uniform(0.5, 2, 5 - right)]).astype(np.float32)
    weights = rng.normal(0, 0.3, 8).astype(np.float32)
    # With so large a sum of squares, AdaGrad's step is the rate over its root: the plain gradient.
    state = np.stack([weights, np.full(8, 1e12, np.float32)], axis=1)
    schedule = Schedule(rate=1e6, dropout=0.0, refusing=refusing)
    work = np.empty(3, np.float32), np.empty(5, np.float32)
    _sweep(rows, np.array([0, 5]), costs, np.array([0]), schedule, 1, state, *work)
    ahead, behind = (
        np.array([loss(weights + step, rows, costs, refusing) for step in size * np.eye(8)])
        for size in (1e-5, -1e-5)
    )
    assert weights - state[:, 0] == pytest.approx((ahead - behind) / 2e-5, abs=3e-3)


def test_unknown_features_and_hopeless_groups_teach_nothing():
    rows = np.array([[0, 1], [0, 2], [3, 3], [4, 4]], np.int32)
    costs = np.array([0, 1, 1, 1], np.float32)
    weights = fit(rows, 5, np.array([0, 2, 4]), costs, Schedule(), 0)
    assert weights[1] > 0 > weights[2]
    assert not weights[[0, 3, 4]].any()
