"""Stochastic gradient descent on -log p + l2 w^2, with Bottou's (2012) schedule and calibration."""

from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints, bounds_of, runs
from spanwright.kernel import kernel
from spanwright.learn.lbfgs import dot
from spanwright.learn.likelihood import Work, sentence_gradient
from spanwright.learn.linear import Items, Linear, base_rows, move_token, score_token
from spanwright.learn.problem import Fit, Problem
from spanwright.learn.transitions import Transitions, exponentiate, take_gradient
from spanwright.simd import LANES, load, padded, splat, store


class Calibration(NamedTuple):
    """How to find the first learning rate."""

    eta: float  # The first to try
    rate: float  # The ratio between two trials
    samples: int  # Sentences in a trial
    candidates: int  # Rates that help, after which it stops looking in one direction
    trials: int


@kernel
def _train(
    items: Items, bounds: Ints, gold: Ids, importance: Floats, order: Ints, etas: Floats,
    decay: float, model: Linear, state: Transitions, base: Floats, work: Work,
) -> tuple[float, float]:  # fmt: skip
    """Return the loss, and the scale that the weights must now be multiplied by."""
    loss, scale, labels = 0.0, 1.0, len(state.enter) - 1
    for n in range(len(order)):
        start, end, weight = bounds[order[n]], bounds[order[n] + 1], importance[order[n]]
        scores, shrink = work.scores[: end - start], 1 / (1 + etas[n] * decay)
        for t in range(end - start):
            score_token(model, items, start + t, base, scores, t)
            for lane in range(0, scores.shape[1], LANES):
                store(scores, t, lane, load(scores, t, lane) * splat(scale))
        loss += sentence_gradient(scores, gold[start:end], weight, state, work)
        rate = np.float32(-etas[n] * weight / scale)
        for t in range(end - start):
            move_token(model, items, start + t, scores, t, rate, False)
        for j in range(labels):
            for i in range(labels):
                change = etas[n] * take_gradient(state, j, i) / state.squares[j, i]
                state.scores[j, i] = (state.scores[j, i] - change) * np.float32(shrink)
        exponentiate(state)
        scale *= shrink
    return loss, scale


class Trainer:
    def __init__(self, problem: Problem, l2: float, calibration: Calibration, seed: int) -> None:
        self._problem, self._l2, self._random = problem, l2, np.random.default_rng(seed)
        self._lengths, self._decay = np.diff(problem.bounds), 2 * l2 / len(problem.importance)
        self._base = base_rows(np.zeros((1, problem.labels), np.float32))
        self._work = Work.of(problem.bounds, padded(problem.labels))
        self._restart(self._calibrated(calibration))

    def _restart(self, eta: float) -> None:
        problem, self._eta, self._clock = self._problem, eta, 0
        self._model = problem.linear()
        self._state = Transitions.of(problem.initial_transitions, problem.learned)

    def _calibrated(self, calibration: Calibration) -> float:
        """The rate that does best on a sample, of some above the first and some below."""
        sample = self._random.permutation(len(self._lengths))[: calibration.samples]

        def loss_with(eta: float) -> float:
            self._restart(eta)
            return self._run(sample, "Calibrating")

        untrained, losses = loss_with(0), dict[float, float]()
        for direction in 1, -1:
            eta, helped = calibration.eta / calibration.rate ** (direction < 0), 0
            while helped < calibration.candidates and len(losses) < calibration.trials:
                losses[eta] = float(np.nan_to_num(loss_with(eta), nan=np.inf))
                helped += losses[eta] < untrained
                if direction > 0 and not losses[eta] < untrained:
                    break
                eta *= calibration.rate**direction
        return min(losses, key=losses.__getitem__)

    def _run(self, order: Ints, stage: str) -> float:
        problem, (weights, *_), loss = self._problem, self._model, 0.0
        for first, last in runs(bounds_of(self._lengths[order]), 1 << 17):
            times = self._clock + np.arange(last - first)
            etas = (self._eta / (1 + self._decay * self._eta * times)).astype(np.float32)
            part, scale = _train(
                problem.items, problem.bounds, problem.gold, problem.importance, order[first:last],
                etas, self._decay, self._model, self._state, self._base, self._work,
            )  # fmt: skip
            weights *= np.float32(scale)
            loss, self._clock = loss + part, self._clock + last - first
            progress.report(stage, last, len(order))
        squares = sum(dot(x.ravel(), x.ravel()) for x in (weights, self._state.scores))
        return loss + self._l2 * squares * len(order) / len(self._lengths)

    def one_pass(self, stage: str) -> float:
        """Return the loss, as it was met along the way."""
        return self._run(self._random.permutation(len(self._lengths)), stage)

    def current(self) -> Fit:
        return Fit(*self._model[:2], self._problem.transitions(self._state.matrix))
