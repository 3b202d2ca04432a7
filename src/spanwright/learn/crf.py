"""The online trainer of a linear-chain CRF, in one kernel; and the classifiers that it can train.

It minimises the softmax-margin loss (Gimpel and Smith, 2010) by AdaGrad, a sentence at a time,
with feature dropout. Each step depends on the last, so it runs on one thread.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints, bounds_of, runs
from spanwright.decode.chain import forward_backward
from spanwright.kernel import inline, kernel
from spanwright.learn.linear import (
    Dropout,
    Items,
    Linear,
    add_listed,
    base_rows,
    drop_features,
    move_item,
    move_listed,
    score_item,
)
from spanwright.learn.problem import RATE, Features, Fit, Problem, Settings
from spanwright.learn.transitions import LIMIT, Transitions, exponentiate, take_gradient
from spanwright.simd import LANES, load, mix, padded, prefetch, rows, splat, store
from spanwright.weights import Weights

CONFIDENT = 0.99  # A token whose gold label is this likely updates nothing.
FLOOR = 1e-4  # Forward-backward skips labels less likely than this.
_CHUNK = 1 << 18  # Tokens between progress reports, and chances for Ctrl-C
_EASY_LOSS, _EASY_VISITS = 0.3, 0.3  # A sentence with less loss is seen in this share of passes.
_EASY_TOKEN = 0.01  # The same, for a token alone


class _Sentences(NamedTuple):
    bounds: Ints
    gold: Ids
    importance: Floats
    losses: Floats  # For each, the expected count of wrong labels when it was last seen


@inline
def _update_transitions(state: Transitions, rate: float) -> None:
    labels = len(state.enter) - 1
    for j in range(labels):
        for i in range(labels):
            gradient = take_gradient(state, j, i)
            state.squares[j, i] += gradient * gradient
            state.scores[j, i] -= rate * gradient / np.sqrt(state.squares[j, i])
    exponentiate(state)


@kernel
def _train(
    items: Items, sentences: _Sentences, order: Ints, model: Linear, state: Transitions,
    costs: Floats, dropout: Dropout, seed: int, rate: float, confident: float, floor: float,
    scores: Floats, alpha: Floats, reach: Floats, kept: Ids, live: Ids,
) -> None:  # fmt: skip
    """One step for each sentence in `order`. costs[y] is added to a token whose gold label is y."""
    features, near, vectors, listed = items
    bounds, gold, importance, losses = sentences
    pending, interval = 0, max(128, len(costs) ** 2 // 4)
    for n in range(len(order)):
        start, end, weight = bounds[order[n]], bounds[order[n] + 1], importance[order[n]]
        ahead = bounds[order[min(n + 1, len(order) - 1)]]
        for t in range(end - start):
            seed = mix(seed, t)
            drop_features(features[start + t], dropout, seed, model.weights, kept[t])
            prefetch(features, ahead + t, 0)
            prefetch(features, ahead + t, LANES)
        for t in range(end - start):
            score_item(model, kept[t], near[start + t], vectors, costs, gold[start + t], scores, t)
            add_listed(model, listed, start + t, scores, t)
        mine = scores[: end - start]
        forward_backward(
            mine, state.leave, state.enter, floor, alpha, reach, live, state.expected, weight
        )
        loss = np.float32(0)
        for t in range(end - start):
            label = gold[start + t]
            if t:
                state.observed[label, gold[start + t - 1]] += weight
            loss += np.float32(1) - scores[t, label]
            if scores[t, label] < confident:
                scores[t, label] -= np.float32(1)  # The marginals become the gradient.
                for lane in range(0, scores.shape[1], LANES):
                    store(scores, t, lane, load(scores, t, lane) * splat(weight))
                move_item(model, kept[t], near[start + t], vectors, scores, t, -rate, True)
                move_listed(model, listed, start + t, scores, t, -rate, True)
        losses[order[n]] = loss * weight
        pending += end - start
        if pending >= interval or n == len(order) - 1:
            _update_transitions(state, rate)
            pending = 0


class Trainer:
    """Holds a CRF's weights while they are trained."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self._problem, self._random = problem, np.random.default_rng(settings.seed)
        self.dropout = problem.features.dropout(self._random)
        self.model = problem.linear(settings.pairs)
        self._lengths = np.diff(problem.bounds)
        losses = np.full(len(self._lengths), np.inf, np.float32)
        self._sentences = _Sentences(problem.bounds, problem.gold, problem.importance, losses)
        width, longest = padded(problem.labels), int(self._lengths.max())
        self.state = Transitions.of(problem.initial_transitions, problem.learned)
        self._scratch = (
            *(rows(longest, width) for _ in range(3)),
            np.empty((longest, len(self.dropout.fallbacks)), np.int32),
            np.empty(width, np.int32),
        )

    def run(
        self, order: Ints, stage: str, confident: float = CONFIDENT, floor: float = FLOOR
    ) -> None:
        """Take a step on each of these sentences in turn."""
        problem, ends = self._problem, bounds_of(self._lengths[order])
        for first, last in runs(ends, _CHUNK):
            seed = int(self._random.integers(1 << 62))
            _train(
                self.dropout.hiding(problem.items, seed), self._sentences, order[first:last],
                self.model, self.state, base_rows(problem.costs), self.dropout, seed,
                *np.array([RATE, confident, floor], np.float32), *self._scratch,
            )  # fmt: skip
            progress.report(stage, ends[last], ends[-1])

    def one_pass(self, stage: str, easy: float = _EASY_LOSS) -> float:
        order, losses = self._random.permutation(len(self._lengths)), self._sentences.losses
        self.run(
            order[(losses[order] >= easy) | (self._random.random(len(order)) < _EASY_VISITS)], stage
        )
        return float(losses.sum(dtype=float) / len(self._problem.gold))

    def current(self) -> Fit:
        return Fit(*self.model[:2], self._problem.transitions(self.state.matrix))


def crf(problem: Problem, settings: Settings) -> Fit:
    trainer = Trainer(problem, settings)
    return problem.train(trainer.one_pass, trainer.current, settings)


def _each_token_alone(problem: Problem, settings: Settings, features: Features) -> Trainer:
    """A classifier is a CRF whose sentences are one token long."""
    alone = replace(
        problem,
        features=features,
        bounds=np.arange(len(problem.gold) + 1),
        importance=np.repeat(problem.importance, np.diff(problem.bounds)),
        allowed=np.ones_like(problem.allowed),
        costs=problem.costs / np.float32(4),
    )
    return Trainer(alone, settings)


def logistic(problem: Problem, settings: Settings) -> Fit:
    trainer = _each_token_alone(problem, settings, problem.features)

    def current() -> Fit:
        return replace(trainer.current(), transitions=problem.transitions())

    return problem.train(partial(trainer.one_pass, easy=_EASY_TOKEN), current, settings)


def memm(problem: Problem, settings: Settings) -> Fit:
    """A classifier that also sees the label before, as one more feature that is never hidden."""
    labels, given, count = problem.labels, problem.features, len(problem.features.counts)
    before = np.roll(problem.gold, 1)
    before[problem.bounds[:-1]] = labels
    items = problem.items._replace(
        features=np.column_stack([problem.items.features, count + before])
    )
    counts = np.append(given.counts, np.full(labels + 1, np.inf))
    trainer = _each_token_alone(
        problem, settings, Features(items, counts, np.append(given.fallbacks, np.int32(0)))
    )
    trainer.dropout.rates[count:] = 0

    def current() -> Fit:
        weights = trainer.model.weights
        scores = np.zeros((labels + 1, labels + 1), np.float32)
        scores[:, :labels] = Weights.exact(weights[count:], labels).to_array().clip(-LIMIT, LIMIT)
        return Fit(
            weights[:count], trainer.model.vector_weights, problem.transitions(scores), local=True
        )

    return problem.train(partial(trainer.one_pass, easy=_EASY_TOKEN), current, settings)
