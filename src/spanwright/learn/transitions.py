"""A chain's transitions while they are trained, and the gradient that gathers for them."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats
from spanwright.decode.chain import TRANSITION_RANGE
from spanwright.kernel import inline
from spanwright.simd import LANES, exp, load, padded, rows, store

LIMIT = TRANSITION_RANGE / 2  # On a transition's score


class Transitions(NamedTuple):
    """Indexed [to, from], except `leave`. The last row is the sentence's edge."""

    scores: Floats
    squares: Floats  # AdaGrad's sums; infinite for a score that is not learned
    allowed: Floats  # 1 or 0
    leave: Floats
    enter: Floats
    expected: Floats  # As forward_backward's `pairs`
    observed: Floats

    @classmethod
    def of(cls, transitions: Floats, learned: Flags | bool = True) -> "Transitions":
        """From a Chain's matrix. If a score is past the limit, all are lowered alike."""
        labels, allowed = len(transitions) - 1, transitions > -np.inf
        state = cls(*rows(7 * (labels + 1), padded(labels)).reshape(7, labels + 1, -1))
        scores = np.where(allowed, transitions, 0)
        scores[:-1, :-1] -= max(0, scores[:-1, :-1].max() - LIMIT)
        scores = scores.clip(-LIMIT, LIMIT)
        ratios = np.exp(scores) * allowed
        state.scores[:, :labels], state.allowed[:, :labels] = scores.T[:, :-1], allowed.T[:, :-1]
        state.leave[:, :labels], state.enter[:, :labels] = ratios[:, :-1], ratios.T[:, :-1]
        state.squares[:labels, :labels] = np.where(learned, 1, np.inf).T
        return state

    @property
    def matrix(self) -> Floats:
        """The scores, (K, K), indexed [from, to]."""
        return self.scores[:-1, : len(self.scores) - 1].T


@inline
def take_gradient(state: Transitions, j: int, i: int) -> np.float32:
    """Expected less observed counts of label i followed by j, which start again from 0."""
    gradient: np.float32 = state.expected[j, i] * state.enter[j, i] - state.observed[j, i]
    state.expected[j, i] = state.observed[j, i] = 0
    return gradient


@inline
def exponentiate(state: Transitions) -> None:
    """Bring `leave` and `enter` up to date with the scores."""
    labels = len(state.enter) - 1
    for j in range(labels):
        for i in range(labels):
            state.scores[j, i] = min(max(state.scores[j, i], np.float32(-LIMIT)), np.float32(LIMIT))
        for lane in range(0, state.enter.shape[1], LANES):
            ratios = exp(load(state.scores, j, lane)) * load(state.allowed, j, lane)
            store(state.enter, j, lane, ratios)
        for i in range(labels):
            state.leave[i, j] = state.enter[j, i]
