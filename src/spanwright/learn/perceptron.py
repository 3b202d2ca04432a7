"""Learners that move the weights from the best path towards the right one.

They differ in the size of the step: the averaged perceptron (Collins, 2002), passive-aggressive
updates (Crammer and others, 2006), and AROW (Crammer, Kulesza and Dredze, 2009).
"""

from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints, bounds_of, runs
from spanwright.decode.chain import viterbi
from spanwright.kernel import helper, kernel
from spanwright.learn.linear import Items, Linear, base_rows, move_token, score_token
from spanwright.learn.problem import Fit, Problem, Settings
from spanwright.simd import LANES, load, maximum, padded, rows, splat, store

_STEP = 0.25  # Any size gives the same paths; this one gives usable probabilities.


class Update(NamedTuple):
    """A step has the size `most`, unless it `adapts`, which only listed features allow.

    Then it is (score behind + wrong labels ** power) / (squared norm + slack), up to `most`.
    """

    most: float = _STEP
    adapts: bool = False
    power: float = 0.0
    slack: float = 0.0
    averaged: bool = True
    variance: float = 0.0  # If above 0, each weight has a variance, which scales its steps.


class _Weights(NamedTuple):
    linear: Linear  # Its mask holds the variances, if there are any.
    moves: Floats  # Of transitions, [from, to]
    mask: Floats  # For those


class _Paths(NamedTuple):
    """A sentence's right and best paths, with its first token."""

    right: Ids
    best: Ids
    start: int


@helper
def _move(target: _Weights, items: Items, paths: _Paths, rate: np.float32, row: Floats) -> None:
    """Add the features of the right path, less those of the best, at this rate."""
    right, best, start = paths
    for t in range(len(right)):
        if best[t] != right[t]:
            for lane in range(0, row.shape[1], LANES):
                store(row, 0, lane, splat(0))
            row[0, right[t]], row[0, best[t]] = 1, -1
            move_token(target.linear, items, start + t, row, 0, rate, False)
        if t and (best[t] != right[t] or best[t - 1] != right[t - 1]):
            for labels, change in (right, rate), (best, -rate):
                i, j = labels[t - 1], labels[t]
                target.moves[i, j] += change * target.mask[i, j]


@helper
def _lead(weights: _Weights, items: Items, paths: _Paths, base: Floats, row: Floats) -> float:
    """The score of the right path, less that of the best."""
    (right, best, start), lead = paths, 0.0
    for t in range(len(right)):
        if best[t] != right[t]:
            score_token(weights.linear, items, start + t, base, row, 0)
            lead += row[0, right[t]] - row[0, best[t]]
        if t:
            lead += weights.moves[right[t - 1], right[t]] - weights.moves[best[t - 1], best[t]]
    return lead


@helper
def _settle(change: Floats, variances: Floats, row: int | np.int64, update: Update) -> None:
    """Clear a row of changes, which were scaled by variances, and shrink those by them."""
    for lane in range(0, change.shape[1], LANES):
        if update.variance:
            moved, old = load(change, row, lane), load(variances, row, lane)
            gain = moved * moved / maximum(old * splat(update.slack), splat(1e-37))
            store(variances, row, lane, old / (splat(1) + gain))
        store(change, row, lane, splat(0))


@helper
def _settle_all(change: _Weights, items: Items, paths: _Paths, update: Update) -> None:
    listed, (weights, _, _, variances) = items.listed, change.linear
    for t in range(len(paths.right)):
        first, middle, last = listed.spans[paths.start + t]
        for k in range(first, last if paths.right[t] != paths.best[t] else first):
            row = np.int64(listed.features[k])
            row = row if k < middle else (row + listed.shift) // weights.shape[1]
            _settle(weights, variances, row, update)
        for labels in paths.right, paths.best:
            _settle(change.moves, change.mask, np.int64(labels[t]), update)


@kernel
def _train(
    items: Items, bounds: Ints, gold: Ids, importance: Floats, order: Ints, clock: int,
    update: Update, model: _Weights, lag: _Weights, change: _Weights, enter: Floats, base: Floats,
    gain: Floats, scores: Floats, span: Ints, live: Ids, path: Ids,
) -> tuple[int, float]:  # fmt: skip
    """Return the count of mistakes, and the loss. `lag` sums each change times its time, for the
    average. `enter` is the transpose of the model's transitions.
    """
    mistakes, loss = 0, 0.0
    for n in range(len(order)):
        start, weight = bounds[order[n]], importance[order[n]]
        span[1] = length = bounds[order[n] + 1] - start
        for t in range(length):
            score_token(model.linear, items, start + t, base, scores, t)
        viterbi(scores[:length], span, model.moves, enter, gain, live, path)
        paths, wrong = _Paths(gold[start : start + length], path, start), 0
        for t in range(length):
            wrong += path[t] != paths.right[t]
        if not (wrong and weight):
            continue
        step, cost = update.most * weight, wrong / length
        if update.adapts:
            cost = wrong**update.power - _lead(model, items, paths, base, scores)
            _move(change, items, paths, np.float32(1), scores)
            norm = _lead(change, items, paths, base, scores) + update.slack / weight
            step = min(step, cost / norm) if norm > 0 else 0.0
        mistakes, loss = mistakes + wrong, loss + cost * weight
        _move(model, items, paths, np.float32(step), scores)
        if update.averaged:
            _move(lag, items, paths, np.float32(step * (clock + n)), scores)
        if update.adapts:
            _settle_all(change, items, paths, update)
        for t in range(1, length):
            for labels in paths.right, path:
                enter[labels[t], labels[t - 1]] = model.moves[labels[t - 1], labels[t]]
    return mistakes, loss


class Trainer:
    def __init__(self, problem: Problem, settings: Settings, update: Update) -> None:
        self._problem, self._update, self._clock, self.loss = problem, update, 0, 0.0
        self._random, self._lengths = np.random.default_rng(settings.seed), np.diff(problem.bounds)
        labels, width, initial = problem.labels, padded(problem.labels), problem.initial_transitions
        linear, mask = problem.linear(settings.pairs), rows(labels + 1, width)
        mask[:labels, :labels] = problem.learned
        for variances in (linear.mask, mask) if update.variance else ():
            variances *= np.float32(update.variance)
        self._model = _Weights(linear, base_rows(initial[:, :labels]), mask)
        self._lag, self._change = (
            _Weights(
                Linear.zeros(problem.items, *linear.weights.shape)._replace(mask=linear.mask),
                rows(*mask.shape), mask,
            )
            for _ in range(2)
        )  # fmt: skip
        gain = rows(labels + 1, width)  # The transitions keep changing, so no label can be skipped.
        gain[:labels, :labels], gain[:labels, labels:] = 1e30, np.nan
        longest = int(self._lengths.max())
        self._scratch = (
            base_rows(initial.T[:, :labels]), base_rows(np.zeros((1, labels), np.float32)), gain,
            rows(longest, width), np.zeros(2, np.int64), np.empty(width, np.int32),
            np.empty(longest, np.int32),
        )  # fmt: skip

    def one_pass(self, stage: str) -> float:
        """Return the share of wrong labels, and leave the learner's own `loss`."""
        problem, order = self._problem, self._random.permutation(len(self._lengths))
        mistakes, self.loss = 0, 0.0
        for first, last in runs(bounds_of(self._lengths[order]), 1 << 17):
            wrong, loss = _train(
                problem.items, problem.bounds, problem.gold, problem.importance, order[first:last],
                self._clock, self._update, self._model, self._lag, self._change, *self._scratch,
            )  # fmt: skip
            mistakes, self.loss = mistakes + wrong, self.loss + loss
            self._clock += last - first
            progress.report(stage, last, len(order))
        return mistakes / len(problem.gold)

    def current(self) -> Fit:
        now, late = ((*part.linear[:2], part.moves) for part in (self._model, self._lag))
        weights, vectors, moves = (
            a - b / np.float32(self._clock) for a, b in zip(now, late, strict=True)
        )
        labels = self._problem.labels
        return Fit(weights, vectors, self._problem.transitions(moves[:labels, :labels]))


def perceptron(problem: Problem, settings: Settings) -> Fit:
    trainer = Trainer(problem, settings, Update())
    return problem.train(trainer.one_pass, trainer.current, settings)
