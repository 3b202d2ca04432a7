"""The support vector machine and logistic regression, by coordinate descent on their duals.

Each label minimises  sum(w^2 / scale) / 2 + cost * sum(loss(sign * score)),  where the loss is
the squared hinge (Hsieh and others, 2008) or the logistic loss (Shalev-Shwartz and Zhang, 2013).
A feature's scale grows with its naive Bayes evidence for or against the label, so telling
features are held back less (Wang and Manning, 2012).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ints
from spanwright.bags import Bags, dot, tally
from spanwright.kernel import inline, kernel
from spanwright.learn.choice.problem import Block
from spanwright.simd import (
    LANES,
    Vector,
    exp,
    fma,
    lane_max,
    lane_sum,
    load,
    log,
    maximum,
    prefetch,
    rows,
    splat,
    store,
)

SMOOTHING, EVIDENCE, BIAS_SCALE = 2.0, 0.5, 0.1
TOLERANCE, SWEEPS = 0.03, 30  # Stop when a sweep moves the duals by this share of their size.
_SETTLED = 1e-3  # A smaller step is not worth taking.
_FAR = 0.2  # An item that clears every margin by this much sits out the next sweep.


class _State(NamedTuple):
    weights: Floats
    scales: Floats
    signs: Floats
    duals: Floats
    curvatures: Floats  # Of each item: how far a unit step moves its own score


@inline
def _size(vector: Vector) -> Vector:
    return maximum(vector, splat(0) - vector)


@kernel
def _measure(bags: Bags, chosen: Ints, energies: Floats) -> None:
    """Each feature's mean squared value."""
    for i in chosen:
        for p in range(bags.bounds[i], bags.bounds[i + 1]):
            value = bags.values[np.uint64(p)]
            energies[np.uint32(bags.rows[np.uint64(p)])] += value * value / np.float32(len(chosen))


@kernel
def _scale(scales: Floats, others: Floats, energies: Floats, smoothing: float, mix: float) -> None:
    """Turn counts for and against each label into scales at which the mean item has length 1.

    `others` is cleared.
    """
    evidence, energy = splat(1e-9), np.float32(1e-9)
    for row in range(len(scales)):
        ratio = (load(scales, row, 0) + splat(smoothing)) / (
            load(others, row, 0) + splat(smoothing)
        )
        store(scales, row, 0, _size(log(ratio)))
        store(others, row, 0, splat(0))
        evidence = fma(load(scales, row, 0), splat(energies[row]), evidence)
        energy += energies[row]
    slope, length = splat(mix * energy) / evidence, splat(1e-9)
    for row in range(len(scales)):
        root = fma(load(scales, row, 0), slope, splat(1 - mix))
        store(scales, row, 0, root * root)
        length = fma(root * root, splat(energies[row]), length)
    for row in range(len(scales)):
        store(scales, row, 0, load(scales, row, 0) * (splat(1) / length))


@inline
def _curvature(bags: Bags, i: int, state: _State) -> Vector:
    """Worked out when first needed: most items never move most labels."""
    if state.curvatures[i, 0] == 0:
        total = load(state.scales, bags.groups[i], 0)
        for p in range(bags.bounds[i], bags.bounds[i + 1]):
            row, value = bags.rows[np.uint64(p)], bags.values[np.uint64(p)]
            total = fma(load(state.scales, row, 0), splat(value * value), total)
        store(state.curvatures, i, 0, total)
    return load(state.curvatures, i, 0)


@inline
def _move(state: _State, row: int, step: Vector) -> None:
    moved = fma(step, load(state.scales, row, 0), load(state.weights, row, 0))
    store(state.weights, row, 0, moved)


@kernel
def _sweep(bags: Bags, order: Ints, state: _State, cost: float, hinge: bool) -> tuple[int, float]:
    """Step once for each item. Return how many stay active (first in `order`), and the change."""
    active, change, size = 0, splat(0), splat(0)
    for n in range(len(order)):
        i, ahead = order[n], order[min(n + 2, len(order) - 1)]
        prefetch(state.signs, ahead, 0)
        prefetch(state.duals, ahead, 0)
        sign, dual = load(state.signs, i, 0), load(state.duals, i, 0)
        margin = sign * dot(bags, i, state.weights, 0)
        if hinge:
            slope = sign * sign - margin - dual * splat(0.5 / cost)
            pull = maximum(slope, splat(0) - dual)
        else:
            odds = exp(splat(0) - maximum(splat(0) - maximum(margin, splat(-30)), splat(-30)))
            pull = slope = sign * sign * splat(cost) / (splat(1) + odds) - dual
        if lane_max(_size(pull)) > _SETTLED:
            bend = _curvature(bags, i, state)
            bend = bend + splat(0.5 / cost) if hinge else fma(bend, splat(cost / 4), splat(1))
            step = maximum(slope / bend, splat(0) - dual)
            store(state.duals, i, 0, dual + step)
            change, dual, step = fma(step, step, change), dual + step, step * sign
            _move(state, bags.groups[i], step)
            for p in range(bags.bounds[i], bags.bounds[i + 1]):
                _move(state, bags.rows[np.uint64(p)], step * splat(bags.values[np.uint64(p)]))
        size = fma(dual, dual, size)
        order[active] = i
        active += not hinge or lane_max(sign * sign * splat(1 + _FAR) - margin + dual) > 0
    return active, np.sqrt(lane_sum(change) / (lane_sum(size) + 1e-9))


def _start(block: Block) -> _State:
    bags, count, signs = block.problem.bags, block.problem.row_count, block.signs
    state = _State(
        rows(count, LANES), rows(count, LANES), signs, *(rows(len(signs), LANES) for _ in range(2))
    )
    priors, energies = block.priors()[bags.groups], np.zeros(count, np.float32)
    tally(bags, block.chosen, (signs > 0) / priors, False, state.scales)
    tally(bags, block.chosen, (signs < 0) / (1 - priors), False, state.weights)
    _measure(bags, block.chosen, energies)
    _scale(state.scales, state.weights, energies, SMOOTHING, EVIDENCE)
    state.scales[: len(block.allowed)] = BIAS_SCALE
    return state


def _descend(block: Block, costs: Sequence[float], hinge: bool) -> Iterator[Floats]:
    """Each cost starts from the solution for the one before."""
    state, active = _start(block), block.chosen
    for cost in costs:
        for sweep in range(SWEEPS):
            order = block.random.permutation(active if sweep % 2 else block.chosen)
            count, change = _sweep(block.problem.bags, order, state, cost, hinge)
            active = order[:count]
            if change < TOLERANCE:
                break
        yield state.weights


def svm(block: Block, costs: Sequence[float]) -> Iterator[Floats]:
    return _descend(block, costs, hinge=True)


def logistic(block: Block, costs: Sequence[float]) -> Iterator[Floats]:
    return _descend(block, costs, hinge=False)
