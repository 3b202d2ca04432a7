"""The batch CRF: the exact optimum of -log p + l1 |w| + l2 w^2.

L-BFGS (Liu and Nocedal, 1989); with L1, its orthant-wise form (Andrew and Gao, 2007). Threads
share fixed pieces of the work, so that their number does not change the result.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from spanwright import progress
from spanwright.arrays import runs
from spanwright.decode.chain import Chain
from spanwright.learn import linear
from spanwright.learn.likelihood import Gradient, chain_gradient
from spanwright.learn.linear import Items, Linear
from spanwright.learn.problem import Fit, Problem, Settings

_MEMORY, _ITERATIONS, _TRIALS = 6, 1000, 25
_EPSILON, _DELTA, _PERIOD = 1e-5, 1e-5, 10
_L1, _L2 = 0.0, 0.3

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("i,i", a, b))  # BLAS would sum by its own count of threads.


def minimise(
    objective: Objective, x: np.ndarray, l1: float, iterations: int, tolerance: float = _EPSILON
) -> tuple[np.ndarray, int]:
    """The minimum of objective(x) + l1 |x|, and the iterations that it took."""
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    loss, gradient = objective(x)
    losses = [loss + l1 * np.abs(x).sum()]
    while len(losses) <= iterations:
        slope = gradient
        if l1:  # The steepest one-sided slope
            slope = gradient + np.where(x == 0, -gradient.clip(-l1, l1), l1 * np.sign(x))
        if _dot(slope, slope) <= tolerance**2 * max(1, _dot(x, x)):
            break
        direction, shares = -slope, []
        for s, y, curvature in reversed(history):
            shares.append(_dot(s, direction) / curvature)
            direction -= shares[-1] * y
        if history:
            _, y, curvature = history[-1]
            direction *= curvature / _dot(y, y)
        else:
            direction *= _dot(direction, direction) ** -0.5
        for (s, y, curvature), share in zip(history, reversed(shares), strict=True):
            direction += (share - _dot(y, direction) / curvature) * s
        if l1:
            direction[direction * slope >= 0] = 0
        for _ in range(_TRIALS):
            trial = x + direction
            if l1:
                trial[trial * x < 0] = 0
            loss, new_gradient = objective(trial)
            loss += l1 * np.abs(trial).sum() if l1 else 0
            if loss <= losses[-1] + 1e-4 * _dot(slope, trial - x):
                break
            direction /= 2
        else:
            break  # No step helps, as far as float32 scores can tell.
        s, y = trial - x, new_gradient - gradient
        if (curvature := _dot(s, y)) > 0:
            history.append((s, y, curvature))
        x, gradient = trial, new_gradient
        losses.append(loss)
        progress.report(f"Training, loss {loss:,.1f}", len(losses), None)
        if len(losses) > _PERIOD and losses[-_PERIOD - 1] - loss < _DELTA * loss:
            break
    return x, len(losses) - 1


def crf_lbfgs(problem: Problem, settings: Settings) -> Fit:
    labels, bounds, items = problem.labels, problem.bounds, problem.items
    seen_only = settings.pairs != "all"
    model = problem.linear("seen" if seen_only else None, full=True)
    slopes = Linear.zeros(items, *model.weights.shape)
    real = np.arange(model.weights.shape[1]) < labels
    moves = problem.allowed[:labels, :labels]
    transitions = problem.initial_transitions[:labels, :labels].copy()
    # The parameters are these cells of these arrays.
    arrays = model.weights, model.vector_weights, transitions
    cells = [
        np.flatnonzero(model.mask if seen_only else np.broadcast_to(real, model.weights.shape)),
        np.flatnonzero(np.broadcast_to(real, model.vector_weights.shape)),
        np.flatnonzero(moves),
    ]
    splits = np.cumsum(list(map(len, cells)))[:-1]
    l1, l2 = (
        usual if given is None else given
        for given, usual in ((settings.l1, _L1), (settings.l2, _L2))
    )

    # A template's rows are its own, so threads can add gradients for different templates at once.
    owners = problem.features.fallbacks % settings.threads
    shares = [
        Items.of(np.ascontiguousarray(items.features[:, owners == n])) for n in np.unique(owners)
    ]
    shares[0] = items._replace(features=shares[0].features)
    by_token = np.empty((len(problem.gold), model.weights.shape[1]), np.float32)
    chunks = list(runs(bounds, 1 << 13))

    def gather(sources: Sequence[np.ndarray]) -> np.ndarray:
        parts = [array.ravel()[where] for array, where in zip(sources, cells, strict=True)]
        return np.concatenate(parts, dtype=float)

    start = gather(arrays)  # The penalties pull towards an earlier model, or else towards 0.

    def place(x: np.ndarray) -> Chain:
        for array, where, values in zip(arrays, cells, np.split(start + x, splits), strict=True):
            array.ravel()[where] = values
        return Chain(problem.transitions(transitions))

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        chain = place(x)

        def on_chunk(chunk: tuple[int, int]) -> Gradient:
            first, last = chunk
            part = slice(bounds[first], bounds[last])
            found = chain_gradient(
                chain, linear.score(model, items.take(part), labels),
                bounds[first : last + 1] - part.start, problem.gold[part],
                problem.importance[first:last],
            )  # fmt: skip
            by_token[part] = found.tokens
            return found._replace(tokens=by_token[part])

        found = list(pool.map(on_chunk, chunks))
        list(pool.map(lambda share: linear.add(slopes, share, by_token), shares))
        totals = (
            slopes.weights,
            slopes.vector_weights,
            np.sum([part.transitions for part in found], axis=0),
        )
        gradient = gather(totals)
        slopes.weights[:] = slopes.vector_weights[:] = 0
        return sum(part.loss for part in found) + l2 * _dot(x, x), gradient + 2 * l2 * x

    with ThreadPoolExecutor(settings.threads) as pool:
        best, passes = minimise(objective, 0 * start, l1, settings.iterations or _ITERATIONS)
    return Fit(model.weights, model.vector_weights, place(best).transitions, passes, exact=True)
