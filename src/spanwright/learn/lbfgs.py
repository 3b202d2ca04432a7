"""L-BFGS (Liu and Nocedal, 1989); with an L1 penalty, its orthant-wise form (Andrew and Gao, 2007).

The two-loop recursion runs on dot products alone (Chen, Wang and Zhou, 2014), so an iteration
reads the history twice. The history is float32, in units in which curvatures are alike.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Doubles, Floats, Ints
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, fma, lane_sum, load, splat

Objective = Callable[[Floats], tuple[float, np.ndarray]]

_BLOCK = 1024  # Numbers that stay in the first cache, and that float32 may sum
_SUFFICIENT, _CURVED = 1e-4, 0.9  # The constants of the Wolfe conditions
_NOISE = 1e-6  # The relative error of a loss that is summed from float32 scores


class Rule(NamedTuple):
    """How to search, and when to stop."""

    iterations: int = 1000
    epsilon: float = 1e-5  # Stop when |gradient| / max(1, |x|) is this small,
    delta: float = 1e-5  # or when the loss fell by less than this share
    period: int = 10  # in so many iterations.
    memory: int = 6
    trials: int = 20  # Of one line search
    strong: bool = True  # The strong Wolfe conditions


class Step(NamedTuple):
    """One iteration, for whoever watches."""

    x: Floats
    loss: float
    norm: float
    gradient_norm: float
    trials: int
    size: float


@inline
def _dot(a: Floats, b: Floats) -> float:
    whole, total = len(a) - len(a) % LANES, splat(0)
    for i in range(0, whole, LANES):
        total = fma(load(a, 0, i), load(b, 0, i), total)
    rest = np.float64(lane_sum(total))
    for i in range(whole, len(a)):
        rest += a[i] * b[i]
    return float(rest)


@kernel
def dot(a: Floats, b: Floats) -> float:
    """Unlike BLAS, it sums in one order however many cores there are."""
    total = 0.0
    for start in range(0, len(a), _BLOCK):
        total += _dot(a[start : start + _BLOCK], b[start : start + _BLOCK])
    return total


@kernel
def _absorb(
    x: Floats, gradient: Floats, old_x: Floats, old_gradient: Floats, units: Floats,
    l1: np.float32, history: Floats, used: Ints, dots: Doubles,
) -> tuple[float, float]:  # fmt: skip
    """Write the last three of the used rows: the change in x, that in the gradient, and the
    steepest slope. Take the last two's products with every used row. Return the squared norms of
    x and of the slope. Overwrites the old gradient.
    """
    norm = steepness = 0.0
    for start in range(0, len(x), _BLOCK):
        part = slice(start, start + _BLOCK)
        now, before, unit = x[part], old_x[part], units[part]
        new, old = gradient[part], old_gradient[part]
        s, y, slope = history[used[-3]][part], history[used[-2]][part], history[used[-1]][part]
        for i in range(len(s)):
            s[i] = (now[i] - before[i]) / unit[i]
        for i in range(len(s)):
            y[i] = (new[i] - old[i]) * unit[i]
        for i in range(len(s)):
            at_zero = -min(max(new[i], -l1), l1)
            old[i] = new[i] + (l1 if now[i] > 0 else -l1 if now[i] < 0 else at_zero)
        for i in range(len(s)):
            slope[i] = old[i] * unit[i]
        norm, steepness = norm + _dot(now, now), steepness + _dot(old, old)
        for row in used:
            dots[0, row] += _dot(history[row][part], y)
            dots[1, row] += _dot(history[row][part], slope)
    return norm, steepness


@kernel
def _direct(
    history: Floats, used: Ints, shares: Floats, units: Floats, orthant: bool, direction: Floats
) -> float:
    """Sum the history's rows by their shares, and return the slope in that direction."""
    total = 0.0
    for start in range(0, len(direction), _BLOCK):
        part = slice(start, start + _BLOCK)
        mine, unit, slope = direction[part], units[part], history[-1][part]
        for i in range(len(mine)):
            mine[i] = 0
        for row in used:
            share, term = shares[row], history[row][part]
            for i in range(len(mine)):
                mine[i] += share * term[i]
        for i in range(len(mine) if orthant else 0):
            mine[i] = mine[i] if mine[i] * slope[i] < 0 else np.float32(0)
        total += _dot(mine, slope)
        for i in range(len(mine)):
            mine[i] *= unit[i]
    return total


@kernel
def _advance(
    x: Floats, direction: Floats, size: np.float32, orthant: bool, trial: Floats, signs: Floats
) -> float:
    """Take a step, stopping at 0 if it must keep to the `orthant`. Return the L1 norm."""
    total = 0.0
    for start in range(0, len(x), _BLOCK):
        part = slice(start, start + _BLOCK)
        now, towards, then = x[part], direction[part], trial[part]
        for i in range(len(now)):
            moved = now[i] + size * towards[i]
            then[i] = np.float32(0) if orthant and moved * now[i] < 0 else moved
        for i in range(len(now)):
            signs[i] = np.float32(1) if then[i] > 0 else np.float32(-1)
        total += _dot(then, signs)
    return total


class _Search:
    """The point that a search has reached, and what it remembers of the way there."""

    def __init__(
        self, objective: Objective, start: np.ndarray, rule: Rule, l1: float, units: Floats
    ) -> None:
        self._objective, self._rule, self._l1, self._units = objective, rule, l1, units
        # Row 2k is a step, row 2k + 1 the change in the gradient, and the last row the slope.
        self._history = np.zeros((2 * rule.memory + 1, len(start)), np.float32)
        self._dots = np.zeros((len(self._history),) * 2)
        self._pairs: list[int] = []  # Each one's first row, from the oldest
        self.x = np.array(start, np.float32)
        self._trial, self._direction = self.x.copy(), np.empty_like(self.x)
        self.loss, self._gradient = self._at(self.x, np.abs(self.x).sum(dtype=float))
        self._remember(self._gradient.copy())

    def _at(self, x: Floats, l1_norm: float) -> tuple[float, Floats]:
        loss, gradient = self._objective(x)
        return loss + self._l1 * l1_norm, np.asarray(gradient, np.float32)

    def _used(self) -> Ints:
        return np.array([*(row + k for row in self._pairs for k in (0, 1)), len(self._dots) - 1])

    def _remember(self, gradient: Floats) -> None:
        """Move to the trial point, which has this gradient."""
        free = sorted({*range(0, len(self._dots) - 1, 2)} - {*self._pairs})
        self._pairs.append(row := free[0] if free else self._pairs.pop(0))
        dots = np.zeros((2, len(self._dots)))
        self.norm, self.gradient_norm = np.sqrt(
            _absorb(
                self._trial, gradient, self.x, self._gradient, self._units, np.float32(self._l1),
                self._history, self._used(), dots,
            )
        ).tolist()  # fmt: skip
        self._dots[[row + 1, -1]], self._dots[:, [row + 1, -1]] = dots, dots.T
        self.x, self._trial, self._gradient = self._trial, self.x, gradient
        if not 0 < self._dots[row, row + 1] < np.inf:
            self._pairs.pop()

    def _shares(self) -> Doubles:
        """The two-loop recursion, on each row's share in the direction."""
        dots, shares = self._dots, np.zeros(len(self._dots))
        shares[-1], alphas = -1, {}
        for s in reversed(self._pairs):
            alphas[s] = dots[s] @ shares / dots[s, s + 1]
            shares[s + 1] -= alphas[s]
        if not self._pairs:
            return shares / math.sqrt(max(dots[-1, -1], 1e-60))
        shares *= dots[self._pairs[-1], self._pairs[-1] + 1] / dots[(self._pairs[-1] + 1,) * 2]
        for s in self._pairs:
            shares[s] += alphas[s] - dots[s + 1] @ shares / dots[s, s + 1]
        return shares

    def step(self) -> Step | None:
        """None if no step helps, as far as float32 can tell."""
        orthant, shares = self._l1 > 0, self._shares().astype(np.float32)
        slope = _direct(self._history, self._used(), shares, self._units, orthant, self._direction)
        low, high, size, signs = 0.0, np.inf, 1.0, np.empty(_BLOCK, np.float32)
        for trials in range(1, self._rule.trials + 1 if slope < 0 else 0):
            loss, gradient = self._at(
                self._trial,
                _advance(self.x, self._direction, np.float32(size), orthant, self._trial, signs),
            )
            # Near the optimum, slopes tell more than losses do (Hager and Zhang, 2005).
            slack = 0 if orthant else _NOISE * abs(self.loss)
            is_lower = loss <= self.loss + _SUFFICIENT * size * slope + slack
            ratio = dot(gradient, self._direction) / slope if is_lower and not orthant else 0
            if is_lower and (-_CURVED if self._rule.strong else -1) <= ratio <= _CURVED:
                break
            if trials == self._rule.trials and loss < self.loss:
                break
            low, high = (size, high) if ratio > 0 else (low, size)
            size = 4 * size if high == np.inf else (low + high) / 2
        else:
            retry, self._pairs = self._pairs, []
            return self.step() if retry else None
        self.loss = loss
        self._remember(gradient)
        return Step(self.x, loss, self.norm, self.gradient_norm, trials, size)


def minimise(
    objective: Objective, start: np.ndarray, rule: Rule, l1: float = 0,
    units: Floats | None = None, watch: Callable[[Step], None] | None = None,
) -> tuple[Floats, int]:  # fmt: skip
    """The minimum of objective(x) + l1 |x|, and the iterations that it took.

    `units` guesses at one over the root of the curvature along each axis. It changes the path,
    but not the goal.
    """
    units = np.ones(len(start), np.float32) if units is None else units
    search = _Search(objective, start, rule, l1, units)
    losses = [search.loss]
    while len(losses) <= rule.iterations:
        if search.gradient_norm <= rule.epsilon * max(1, search.norm):
            break
        if (step := search.step()) is None:
            break
        losses.append(step.loss)
        if watch:
            watch(step)
        period = rule.period or np.inf
        if len(losses) > period and losses[-rule.period - 1] - step.loss < rule.delta * step.loss:
            break
    return search.x, len(losses) - 1
