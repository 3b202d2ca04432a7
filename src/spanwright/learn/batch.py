"""The batch CRF: the exact optimum of -log p + l1 |w| + l2 w^2.

Threads share fixed pieces of the work, so that their number does not change the result.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from spanwright import progress
from spanwright.arrays import Doubles, Floats, Ids, Ints
from spanwright.kernel import kernel
from spanwright.learn.layout import Layout, Occurrences, Pairs
from spanwright.learn.lbfgs import Rule, Step, dot, minimise
from spanwright.learn.likelihood import Work, gather_transitions, sentence_gradient
from spanwright.learn.linear import Items, Linear, base_rows, move_token, score_token
from spanwright.learn.problem import Fit, Problem, Settings
from spanwright.learn.transitions import Transitions
from spanwright.simd import padded, rows

_L1, _L2 = 0.0, 0.3
_MAX_PIECES, _LEAST_TOKENS = 32, 1000  # A piece has at least so many.
_CURVATURE = 0.03  # Gained with each occurrence, over that of the L2 penalty


@kernel
def _gradient(
    items: Items, bounds: Ints, gold: Ids, importance: Floats, model: Linear, state: Transitions,
    base: Floats, work: Work, slopes: Linear, moves: Doubles,
) -> float:  # fmt: skip
    """Return the loss of some sentences, and add its gradient to `slopes` and `moves`."""
    loss, gathered = 0.0, bounds[0]
    for s in range(len(importance)):
        start, end = bounds[s], bounds[s + 1]
        scores = work.scores[: end - start]
        for t in range(end - start):
            score_token(model, items, start + t, base, scores, t)
        loss += sentence_gradient(scores, gold[start:end], importance[s], state, work)
        for t in range(end - start):
            move_token(slopes, items, start + t, scores, t, importance[s], False)
        if end - gathered > 128 + moves.size // 4 or s == len(importance) - 1:
            gather_transitions(state, moves)
            gathered = end
    return loss


@kernel
def _exchange(matrix: Floats, cells: Ids, values: Floats, placing: bool) -> None:
    """Place values in their cells, or else take them out and leave zeros."""
    for i in range(len(cells)):
        cell = np.uint32(cells[i])
        if placing:
            matrix.flat[cell] = values[i]
        else:
            values[i], matrix.flat[cell] = matrix.flat[cell], 0


class Likelihood:
    """The loss of one vector: the pairs' weights, then the vectors' and the transitions."""

    def __init__(self, problem: Problem, layout: Layout) -> None:
        self._problem, self._layout, self._items = problem, layout, problem.items
        self._model, self._learned = self._zeros(), problem.learned
        self._shape = len(self._model.vector_weights), problem.labels
        self._ends = np.cumsum([len(layout.cells), self._shape[0] * problem.labels])
        self._base = base_rows(np.zeros((1, problem.labels), np.float32))
        self.size = int(self._ends[1]) + int(np.count_nonzero(self._learned))
        # Each piece costs a pass over the weights, which should be small beside its own work.
        worth = max(2, len(self._items.listed.features) // (2 * self.size + 1))
        count = min(worth, _MAX_PIECES, max(1, len(problem.gold) // _LEAST_TOKENS))
        tokens = np.linspace(0, len(problem.gold), 1 + (1 << count.bit_length() - 1))
        self.pieces = list(pairwise(np.unique(problem.bounds.searchsorted(tokens)).tolist()))
        self._idle: list[tuple[Linear, Work]] = []

    def _zeros(self) -> Linear:
        blank = Linear.zeros(self._items, 0, padded(self._problem.labels))
        return blank._replace(weights=self._layout.zeros())

    def vector(self, weights: np.ndarray, vector_weights: np.ndarray, moves: np.ndarray) -> Floats:
        parts = weights, vector_weights[:, : self._shape[1]].ravel(), moves[self._learned]
        return np.concatenate(parts, dtype=np.float32)

    def place(self, x: Floats) -> Fit:
        weights, vector_weights, learned = np.split(x, self._ends)
        _exchange(self._model.weights, self._layout.cells, weights, True)
        self._model.vector_weights[:, : self._shape[1]] = vector_weights.reshape(self._shape)
        moves = np.zeros(self._learned.shape, np.float32)
        moves[self._learned] = learned
        return Fit(*self._model[:2], self._problem.transitions(moves), exact=True)

    def of_piece(self, transitions: Floats, piece: tuple[int, int]) -> tuple[float, Floats]:
        """The loss and gradient of some sentences, at the weights that were last placed."""
        problem, (first, last) = self._problem, piece
        try:
            slopes, work = self._idle.pop()
        except IndexError:
            slopes, work = self._zeros(), Work.of(problem.bounds, padded(problem.labels))
        moves, gradient = np.zeros(self._learned.shape), np.empty(self.size, np.float32)
        loss = _gradient(
            self._items, problem.bounds[first : last + 1], problem.gold,
            problem.importance[first:last], self._model, Transitions.of(transitions), self._base,
            work, slopes, moves,
        )  # fmt: skip
        _exchange(slopes.weights, self._layout.cells, gradient, False)
        gradient[self._ends[0] :] = self.vector(gradient[:0], slopes.vector_weights, moves)
        slopes.vector_weights[:] = 0
        self._idle.append((slopes, work))
        return loss, gradient

    def units(self, l1: float, l2: float, scales: Floats | None) -> Floats:
        """Smaller units for attributes with large `scales` and, where no orthants are in the way,
        for frequent features. The whole Jacobi scaling, a square root, would slow the last steps.
        """
        pairs, ones = self._layout.pairs, np.ones(self._shape)
        sizes = (
            np.ones_like(pairs.counts) if scales is None else scales[pairs.keys // ones.shape[1]]
        )
        units = np.reciprocal(self.vector(sizes, ones, np.ones(self._learned.shape)))
        if not l1:
            tokens = ones * len(self._problem.gold) / max(1, ones.size)
            counts = self.vector(pairs.counts, tokens, self._problem.pair_counts()[:-1, :-1])
            units /= np.sqrt(np.sqrt(1 + counts * np.float32(_CURVATURE / max(2 * l2, 0.1))))
        return units


def optimum(
    problem: Problem, layout: Layout, rule: Rule, l1_l2: tuple[float, float], threads: int,
    start: Fit | None = None, anchored: bool = False, scales: Floats | None = None,
    watch: Callable[[Step, Callable[[], Fit]], None] | None = None,
) -> Fit:  # fmt: skip
    """`start` has a weight for each pair. If it is `anchored`, the penalties pull towards it."""
    likelihood, (l1, l2) = Likelihood(problem, layout), l1_l2
    first = np.broadcast_to(np.float32(0), likelihood.size)
    if start:
        first = likelihood.vector(start.weights, start.vector_weights, start.transitions[:-1, :-1])
    origin, first = (first, 0 * first) if anchored else (None, first)

    def place(x: Floats) -> Fit:
        return likelihood.place(x if origin is None else origin + x)

    def objective(x: Floats) -> tuple[float, Floats]:
        transitions = place(x).transitions
        parts = spread(lambda piece: likelihood.of_piece(transitions, piece), likelihood.pieces)
        loss, gradient = l2 * dot(x, x), x * np.float32(2 * l2)
        for part_loss, part in parts:
            loss += part_loss
            gradient += part
        return loss, gradient

    def report(step: Step) -> None:
        progress.report(f"Training, loss {step.loss:,.1f}", 0, None)
        if watch:
            watch(step, lambda: place(step.x))

    with ThreadPoolExecutor(threads) as pool:
        spread: Callable[..., Any] = pool.map if min(threads, len(likelihood.pieces)) > 1 else map
        best, passes = minimise(
            objective, first, rule, l1, likelihood.units(l1, l2, scales), report
        )
    return replace(place(best), passes=passes)


def penalties(settings: Settings) -> tuple[float, float]:
    return _L1 if settings.l1 is None else settings.l1, _L2 if settings.l2 is None else settings.l2


def crf_lbfgs(problem: Problem, settings: Settings) -> Fit:
    """For features from templates, whose rows become attributes."""
    labels, items, counts = problem.labels, problem.items, problem.features.counts
    starts = np.arange(len(items.features) + 1) * items.features.shape[1]
    found = Occurrences(starts, items.features.ravel(), np.zeros(0, np.float32))
    pairs = Pairs.seen(found, problem.gold, len(counts), labels)
    whole = np.flatnonzero(np.isinf(counts) | (settings.pairs == "all"))
    pairs, start = pairs.with_all_labels(labels, whole), problem.start
    if start:
        pairs = pairs.including(np.flatnonzero(start.weights))
        start = replace(start, weights=start.weights.ravel()[pairs.keys])
    layout = Layout(found, pairs, len(counts), labels)
    listed = layout.features.items._replace(vector_ids=items.vector_ids, vectors=items.vectors)
    fit = optimum(
        replace(problem, features=replace(layout.features, items=listed)), layout,
        Rule(settings.iterations or Rule().iterations), penalties(settings), settings.threads,
        start, anchored=bool(start),
    )  # fmt: skip
    weights = rows(len(counts), padded(labels))
    weights[np.divmod(pairs.keys, labels)] = fit.weights.ravel()[layout.cells]
    return replace(fit, weights=weights)
