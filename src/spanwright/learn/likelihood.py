"""The log-likelihood of a chain's labels, and its gradient, where some labels may be unknown."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Doubles, Floats, Ids, Ints
from spanwright.decode.chain import NEGLIGIBLE, Chain, forward_backward
from spanwright.kernel import inline, kernel
from spanwright.learn.problem import UNKNOWN
from spanwright.learn.transitions import Transitions, take_gradient
from spanwright.simd import LANES, load, rows, splat, store


class Gradient(NamedTuple):
    loss: float  # Minus the log-likelihood
    tokens: Floats  # By each token's scores
    transitions: Doubles  # (K, K)


class Work(NamedTuple):
    """Room for the longest sentence."""

    scores: Floats
    clamped: Floats  # Scores that allow only the gold label, where it is known
    alpha: Floats
    reach: Floats
    live: Ids

    @classmethod
    def of(cls, bounds: Ints, width: int) -> "Work":
        longest = int(np.diff(bounds).max(initial=0))
        scores, clamped, alpha, reach = rows(4 * longest, width).reshape(4, longest, width)
        return cls(scores, clamped, alpha, reach, np.empty(width, np.int32))


def gold_pairs(gold: Ids, bounds: Ints, labels: int) -> tuple[Ints, Ints]:
    """The tokens that follow another, and each one's pair of labels as one number."""
    later = np.delete(np.arange(len(gold)), bounds[:-1])
    return later, gold[later - 1].astype(np.int64) * labels + gold[later]


@inline
def sentence_gradient(
    scores: Floats, gold: Ids, weight: np.float32, state: Transitions, work: Work
) -> float:
    """Return a sentence's weighted loss. Its scores become the gradient of the unweighted one,
    and the state gains the counts of its transitions. Unknown labels are summed out.
    """
    clamped, loss, is_partial = work.clamped[: len(gold)], 0.0, False
    for label in gold:
        is_partial |= label == UNKNOWN
    for t in range(len(gold)):
        label = np.uint32(gold[t])
        if is_partial:
            for j in range(scores.shape[1]):
                clamped[t, j] = scores[t, j] if gold[t] == UNKNOWN or j == label else -np.inf
            continue
        loss -= scores[t, label]
        if t:
            before = np.uint32(gold[np.uint64(t - 1)])
            loss -= state.scores[label, before]
            state.observed[label, before] += weight
    for sweep in range(1 + is_partial):
        sign = np.float32(1 - 2 * sweep)
        loss += (1 - 2 * sweep) * forward_backward(
            clamped if sweep else scores, state.leave, state.enter, np.float32(NEGLIGIBLE),
            work.alpha, work.reach, work.live, state.expected, sign * weight,
        )  # fmt: skip
    for t in range(len(gold)):
        if is_partial:
            for lane in range(0, scores.shape[1], LANES):
                store(scores, t, lane, load(scores, t, lane) - load(clamped, t, lane))
        else:
            scores[t, np.uint32(gold[t])] -= np.float32(1)
    return float(loss * weight)


@inline
def gather_transitions(state: Transitions, slopes: Doubles) -> None:
    """Move the state's gradient to `slopes`. Do so often: float32 counts soon lose precision."""
    for j in range(len(slopes)):
        for i in range(len(slopes)):
            slopes[i, j] += take_gradient(state, j, i)


@kernel
def _gradients(
    emit: Floats, bounds: Ints, gold: Ids, importance: Floats, state: Transitions, work: Work,
    slopes: Doubles,
) -> float:  # fmt: skip
    loss = 0.0
    for s in range(len(importance)):
        start, end = bounds[s], bounds[s + 1]
        loss += sentence_gradient(emit[start:end], gold[start:end], importance[s], state, work)
        for t in range(start, end):
            for lane in range(0, emit.shape[1], LANES):
                store(emit, t, lane, load(emit, t, lane) * splat(importance[s]))
    gather_transitions(state, slopes)
    return loss


def chain_gradient(
    chain: Chain, emit: Floats, bounds: Ints, gold: Ids, importance: Floats
) -> Gradient:
    """Expected counts less observed ones, for a few sentences. Overwrites `emit`."""
    state, slopes = Transitions.of(chain.transitions), np.zeros((chain.size, chain.size))
    loss = _gradients(emit, bounds, gold, importance, state, Work.of(bounds, chain.width), slopes)
    return Gradient(loss, emit, slopes)
