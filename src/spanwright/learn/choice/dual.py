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
from spanwright.bags import Bags, fetch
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

SMOOTHING, EVIDENCE, BIAS_SCALE = 0.7, 0.5, 0.1
TOLERANCE, SWEEPS = 0.05, 30  # Stop when a sweep moves the duals by this share of their size.
_SETTLED = 1e-3  # A smaller step is not worth taking.
_FAR = 0.2  # An item that clears every margin by this much sits out the next sweep.


class _State(NamedTuple):
    table: Floats  # For each feature, its weights and then its scales
    signs: Floats
    duals: Floats
    curvatures: Floats  # Of each item: how far a unit step moves its own score


@inline
def _size(vector: Vector) -> Vector:
    return maximum(vector, splat(0) - vector)


@kernel
def _count(bags: Bags, chosen: Ints, odds: Floats, state: _State, energies: Floats) -> None:
    """Count each feature for and against each label, as if both were equally common, and find
    its mean squared value. `odds` has, for each group, 1 / prior and then 1 / (1 - prior).
    """
    table, share = state.table, np.float32(1 / max(len(chosen), 1))
    for i in chosen:
        sign = load(state.signs, i, 0)
        having = maximum(sign, splat(0)) * load(odds, bags.groups[i], 0)
        lacking = maximum(splat(0) - sign, splat(0)) * load(odds, bags.groups[i], LANES)
        for p in range(bags.bounds[i], bags.bounds[i + 1]):
            fetch(bags, p, table, 0)
            fetch(bags, p, table, LANES)
            row, value = bags.rows[np.uint64(p)], bags.values[np.uint64(p)]
            store(table, row, 0, load(table, row, 0) + having)
            store(table, row, LANES, load(table, row, LANES) + lacking)
            energies[np.uint32(row)] += value * value * share


@kernel
def _scale(table: Floats, energies: Floats, smoothing: float, mix: float) -> None:
    """Turn the counts into weights of 0, and scales at which the mean item has length 1."""
    evidence, energy, extra = splat(1e-9), np.float32(1e-9), splat(smoothing)
    for row in range(len(table)):
        size = _size(log((load(table, row, 0) + extra) / (load(table, row, LANES) + extra)))
        store(table, row, LANES, size)
        evidence = fma(size, splat(energies[row]), evidence)
        energy += energies[row]
    slope, length = splat(mix * energy) / evidence, splat(1e-9)
    for row in range(len(table)):
        root = fma(load(table, row, LANES), slope, splat(1 - mix))
        store(table, row, LANES, root * root)
        length = fma(root * root, splat(energies[row]), length)
    for row in range(len(table)):
        store(table, row, 0, splat(0))
        store(table, row, LANES, load(table, row, LANES) * (splat(1) / length))


@inline
def _score(bags: Bags, i: int, following: int, table: Floats) -> Vector:
    """Meanwhile, the rows of the following item are fetched."""
    total, shift = load(table, bags.groups[i], 0), bags.bounds[following] - bags.bounds[i]
    for p in range(bags.bounds[i], bags.bounds[i + 1]):
        ahead = bags.rows[np.uint64(min(p + shift, len(bags.rows) - 1))]
        prefetch(table, ahead, 0)
        prefetch(table, ahead, LANES)
        row, value = bags.rows[np.uint64(p)], bags.values[np.uint64(p)]
        total = fma(load(table, row, 0), splat(value), total)
    return total


@inline
def _curvature(bags: Bags, i: int, state: _State) -> Vector:
    """Worked out when first needed: most items never move most labels."""
    if state.curvatures[i, 0] == 0:
        total = load(state.table, bags.groups[i], LANES)
        for p in range(bags.bounds[i], bags.bounds[i + 1]):
            row, value = bags.rows[np.uint64(p)], bags.values[np.uint64(p)]
            total = fma(load(state.table, row, LANES), splat(value * value), total)
        store(state.curvatures, i, 0, total)
    return load(state.curvatures, i, 0)


@inline
def _move(table: Floats, row: int, step: Vector) -> None:
    store(table, row, 0, fma(step, load(table, row, LANES), load(table, row, 0)))


@inline
def _fetch_item(bags: Bags, i: int, state: _State) -> None:
    for p in range(bags.bounds[i], bags.bounds[i + 1] + LANES - 1, LANES):
        prefetch(bags.rows, 0, p)
        prefetch(bags.values, 0, p)
    prefetch(state.signs, i, 0)
    prefetch(state.duals, i, 0)
    prefetch(state.curvatures, i, 0)


@kernel
def _sweep(bags: Bags, order: Ints, state: _State, cost: float, hinge: bool) -> tuple[int, float]:
    """Step once for each item. Return how many stay active (first in `order`), and the change."""
    active, change, size, last = 0, splat(0), splat(0), len(order) - 1
    for n in range(len(order)):
        i = order[n]
        prefetch(bags.bounds, 0, order[min(n + 6, last)])
        _fetch_item(bags, order[min(n + 3, last)], state)
        sign, dual = load(state.signs, i, 0), load(state.duals, i, 0)
        margin = sign * _score(bags, i, order[min(n + 1, last)], state.table)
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
            _move(state.table, bags.groups[i], step)
            for p in range(bags.bounds[i], bags.bounds[i + 1]):
                _move(state.table, bags.rows[np.uint64(p)], step * splat(bags.values[np.uint64(p)]))
        size = fma(dual, dual, size)
        order[active] = i
        active += not hinge or lane_max(sign * sign * splat(1 + _FAR) - margin + dual) > 0
    return active, np.sqrt(lane_sum(change) / (lane_sum(size) + 1e-9))


def _start(block: Block) -> _State:
    count, signs, priors = block.problem.row_count, block.signs, block.priors()
    state = _State(rows(count, 2 * LANES), signs, rows(len(signs), LANES), rows(len(signs), LANES))
    energies, odds = np.zeros(count, np.float32), 1 / np.hstack([priors, 1 - priors])
    _count(block.problem.bags, block.chosen, odds, state, energies)
    _scale(state.table, energies, SMOOTHING, EVIDENCE)
    state.table[: len(priors), LANES:] = BIAS_SCALE
    return state


def _descend(block: Block, costs: Sequence[float], hinge: bool) -> Iterator[Floats]:
    """Each cost starts from the solution for the one before."""
    state, active = _start(block), block.chosen
    for cost in costs:
        for sweep in range(SWEEPS):
            order = block.random.permutation(active if sweep % 2 else block.chosen)
            count, change = _sweep(block.problem.bags, order, state, float(cost), hinge)
            active = order[:count]
            if change < TOLERANCE:
                break
        yield state.table


def svm(block: Block, costs: Sequence[float]) -> Iterator[Floats]:
    return _descend(block, costs, hinge=True)


def logistic(block: Block, costs: Sequence[float]) -> Iterator[Floats]:
    return _descend(block, costs, hinge=False)
