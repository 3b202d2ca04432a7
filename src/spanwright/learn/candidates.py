"""Choose among candidates that each have their own features, with one weight for a feature.

Training is AdaGrad on the softmax-margin loss. Where several candidates are right, as the
antecedents of a mention are, it raises their total probability.
"""

from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints
from spanwright.kernel import kernel
from spanwright.simd import mix

_NEGLIGIBLE = 1e-3  # A candidate with a smaller gradient changes no weight.


class Schedule(NamedTuple):
    passes: int = 5
    rate: float = 0.1
    dropout: float = 0.1  # The chance that a template is hidden from all of a group
    least: int = 2  # How often a feature must occur
    smallest: float = 1 / 32  # Smaller weights are dropped.
    refusing: bool = False  # Each group may also choose none, which scores 0.


@kernel
def add_up(rows: Ids, weights: Floats, scores: Floats) -> None:
    for i in range(len(rows)):
        total = np.float32(0)
        for row in rows[i]:
            total += weights[np.uint32(row)]
        scores[i] = total


@kernel
def _sweep(
    rows: Ids, bounds: Ints, costs: Floats, order: Ints, schedule: Schedule, seed: int,
    state: Floats, shown: Floats, scores: Floats,
) -> None:  # fmt: skip
    """state[row] is a weight and its sum of squares."""
    for group in order:
        first, count = bounds[group], bounds[group + 1] - bounds[group]
        for k in range(len(shown)):
            seed = mix(seed, k)
            shown[k] = (seed & 1023) >= 1024 * schedule.dropout
        top = best = np.float32(-np.inf)
        for i in range(count):
            score, mine = costs[first + i], rows[first + i]
            for k in range(len(mine)):
                score += state[np.uint32(mine[k]), 0] * shown[k]
            scores[i], top = score, max(top, score)
            best = best if costs[first + i] else max(best, score)
        whole = right = np.float32(0)
        if schedule.refusing:
            top = max(top, np.float32(0))
            whole, right = np.exp(-top), np.float32(best == -np.inf)
        for i in range(count):
            whole += np.exp(scores[i] - top)
            right += np.float32(0) if costs[first + i] else np.exp(scores[i] - best)
        for i in range(count if right else 0):
            slope = np.exp(scores[i] - top) / whole
            slope -= np.float32(0) if costs[first + i] else np.exp(scores[i] - best) / right
            for k in range(len(shown) if abs(slope) > _NEGLIGIBLE else 0):
                row, mine_slope = np.uint32(rows[first + i, k]), slope * shown[k]
                state[row, 1] += mine_slope * mine_slope
                state[row, 0] -= np.float32(schedule.rate) * mine_slope / np.sqrt(state[row, 1])


def fit(
    rows: Ids, row_count: int, bounds: Ints, costs: Floats, schedule: Schedule, seed: int
) -> Floats:
    """A weight for each row; that of row 0, for unknown features, stays 0.

    Group g has the candidates bounds[g:g + 2]. A right one costs 0, and a wrong one the margin by
    which it should lose. A group with no right candidate is passed over, unless it can
    refuse them all.
    """
    random, state = np.random.default_rng(seed), np.zeros((row_count, 2), np.float32)
    state[:, 1], state[0, 1] = 0.1, np.inf
    shown = np.empty(rows.shape[1], np.float32)
    scores = np.empty(np.diff(bounds).max(initial=0), np.float32)
    for done in range(schedule.passes):
        order, noise = random.permutation(len(bounds) - 1), int(random.integers(1 << 62))
        _sweep(rows, bounds, costs, order, schedule, noise, state, shown, scores)
        progress.report("Training", done + 1, schedule.passes)
    return state[:, 0].copy()
