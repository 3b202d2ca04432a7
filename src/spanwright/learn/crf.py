"""The online trainer of a linear-chain CRF.

It minimises the softmax-margin loss (Gimpel and Smith, 2010) by AdaGrad, a sentence at a time,
with feature dropout. Each step depends on the last, so it runs on one thread.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Flags, Floats, Ids, Ints, runs
from spanwright.decode.chain import TRANSITION_RANGE, Chain, forward_backward
from spanwright.kernel import inline, kernel
from spanwright.learn.linear import (
    Bytes,
    adagrad_step,
    add_rows,
    drop_features,
    drop_rates,
    score_items,
)
from spanwright.simd import LANES, exp, load, mix, padded, prefetch, rows, store
from spanwright.weights import dense_width

_NOISE = 1 << 15  # Random bytes, read from a random place for each token
_LIMIT = TRANSITION_RANGE / 2
_CHUNK = 1 << 18  # Tokens between progress reports, and chances for Ctrl-C

_ROUND_TOKENS = 10_000  # A round repeats a small corpus up to this size, to steady the loss.
_MAX_ROUNDS = 50
_LEVEL_GAIN, _LEVEL_RATIO = 0.004, 0.2  # The loss is level when a round gains less than both.
_PATIENCE = 2  # Rounds without a better held-out score
_EASY_LOSS, _EASY_VISITS = 0.3, 0.3  # A sentence with less loss is seen in this share of passes.


@dataclass(frozen=True)
class Settings:
    rate: float = 0.3
    dropout: float = 0.15
    rarity: float = 0.5  # See drop_rates.
    margin: float = 2.0  # By how much the gold label should beat each other
    confident: float = 0.99  # A token whose gold label is this likely updates nothing.
    floor: float = 1e-4  # Forward-backward skips labels less likely than this.


class Examples(NamedTuple):
    features: Ids  # (T, F) rows of weights
    bounds: Ints
    gold: Ids


class Fit(NamedTuple):
    weights: Floats
    transitions: Floats
    passes: int


class _State(NamedTuple):
    """What training changes. Matrices of transitions are indexed [to, from]."""

    weights: Floats
    squares: Floats
    transitions: Floats
    transition_squares: Floats
    allowed: Floats  # 1 or 0
    leave: Floats
    enter: Floats
    expected: Floats  # As forward_backward's `pairs`
    observed: Floats
    losses: Floats  # For each sentence, the expected count of wrong labels when last seen


@inline
def _update_transitions(state: _State, rate: float) -> None:
    labels = len(state.enter) - 1
    for j in range(labels):
        for i in range(labels):
            gradient = state.expected[j, i] * state.enter[j, i] - state.observed[j, i]
            state.expected[j, i] = state.observed[j, i] = 0
            state.transition_squares[j, i] += gradient * gradient
            step = rate * gradient / np.sqrt(state.transition_squares[j, i])
            moved = state.transitions[j, i] - step
            state.transitions[j, i] = min(max(moved, np.float32(-_LIMIT)), np.float32(_LIMIT))
        for lane in range(0, state.enter.shape[1], LANES):
            ratios = exp(load(state.transitions, j, lane)) * load(state.allowed, j, lane)
            store(state.enter, j, lane, ratios)
        for i in range(labels):
            state.leave[i, j] = state.enter[j, i]


@kernel
def _train(
    examples: Examples, order: Ints, state: _State, costs: Floats, rates: Bytes, fallbacks: Ids,
    noise: Bytes, seed: int, rate: float, confident: float, floor: float,
    scores: Floats, alpha: Floats, reach: Floats, kept: Ids, live: Ids,
) -> None:  # fmt: skip
    """One step for each sentence in `order`. costs[y] is added to a token whose gold label is y."""
    features, bounds, gold = examples
    pending, interval = 0, max(128, len(costs) ** 2 // 4)
    for n in range(len(order)):
        start, end = bounds[order[n]], bounds[order[n] + 1]
        ahead = bounds[order[min(n + 1, len(order) - 1)]]
        for t in range(end - start):
            seed = mix(seed, t)
            drawn = noise[seed & (_NOISE - 1) :]
            drop_features(features[start + t], rates, fallbacks, drawn, state.weights, kept[t])
            prefetch(features, ahead + t, 0)
            prefetch(features, ahead + t, LANES)
        for t in range(end - start):
            add_rows(state.weights, kept[t], costs, gold[start + t], scores, t)
        forward_backward(
            scores[: end - start],
            state.leave,
            state.enter,
            floor,
            alpha,
            reach,
            live,
            state.expected,
        )
        loss = np.float32(0)
        for t in range(end - start):
            label = gold[start + t]
            if t:
                state.observed[label, gold[start + t - 1]] += np.float32(1)
            loss += np.float32(1) - scores[t, label]
            if scores[t, label] < confident:
                scores[t, label] -= np.float32(1)  # The marginals become the gradient.
                adagrad_step(state.weights, state.squares, kept[t], scores, t, rate)
        state.losses[order[n]] = loss
        pending += end - start
        if pending >= interval or n == len(order) - 1:
            _update_transitions(state, rate)
            pending = 0


class Trainer:
    """Holds a CRF's weights while they are trained."""

    def __init__(
        self,
        examples: Examples,
        counts: np.ndarray,
        fallbacks: Ids,
        allowed: Flags,
        costs: Floats,
        settings: Settings,
        seed: int,
    ) -> None:
        """allowed[i, j] says whether j may follow i, where label K is the sentence's edge."""
        self.examples, self._fallbacks, self._settings = examples, fallbacks, settings
        self._allowed, self._random = allowed, np.random.default_rng(seed)
        self._rates = drop_rates(counts, settings.dropout, settings.rarity)
        self._noise = self._random.integers(0, 256, _NOISE + len(fallbacks), np.uint8)
        self._lengths = np.diff(examples.bounds)
        self.labels = labels = len(costs)
        width = padded(labels)
        self._costs = rows(labels, width)
        self._costs[:, :labels], self._costs[:, labels:] = costs, -np.inf
        square = [rows(labels + 1, width) for _ in range(7)]
        self.state = state = _State(
            rows(len(counts), dense_width(labels)), np.ones(len(counts), np.float32), *square,
            np.full(len(self._lengths), np.inf, np.float32),
        )  # type: ignore[call-arg] # fmt: skip
        state.transition_squares[:] = 1
        state.allowed[:, :labels] = state.enter[:, :labels] = allowed.T[:, :labels]
        state.leave[:, :labels] = allowed[:, :labels]
        longest = int(self._lengths.max())
        self._scratch = (
            *(rows(longest, width) for _ in range(3)),
            np.empty((longest, len(fallbacks)), np.int32),
            np.empty(width, np.int32),
        )

    def run(self, order: Ints, stage: str = "Training") -> None:
        """Take a step on each of these sentences in turn."""
        settings, ends = self._settings, np.append(0, self._lengths[order].cumsum())
        for first, last in runs(ends, _CHUNK):
            _train(
                self.examples, order[first:last], self.state, self._costs, self._rates,
                self._fallbacks, self._noise, int(self._random.integers(1 << 62)),
                *np.array([settings.rate, settings.confident, settings.floor], np.float32),
                *self._scratch,
            )  # fmt: skip
            progress.report(stage, ends[last], ends[-1])

    def transitions(self) -> Floats:
        """The scores that a Chain takes."""
        scores = np.zeros(self._allowed.shape, np.float32)
        scores[:-1, :-1] = self.state.transitions[:-1, : self.labels].T
        scores[~self._allowed] = -np.inf
        return scores

    def predict(self, features: Ids, bounds: Ints) -> Ids:
        chain, base = Chain(self.transitions()), np.where(self._costs[:1] < 0, -np.inf, 0)
        paths = [np.empty(0, np.int32)]
        for first, last in runs(bounds, 1 << 12):
            start, end = bounds[first], bounds[last]
            scores = np.empty((end - start, chain.width), np.float32)
            score_items(self.state.weights, features[start:end], base.astype(np.float32), scores)
            paths.append(chain.best_path(scores, bounds[first : last + 1] - start))
        return np.concatenate(paths)

    def _pass(self, stage: str) -> float:
        """Visit the sentences in random order; return the expected share of wrong labels."""
        order = self._random.permutation(len(self._lengths))
        hard = self.state.losses[order] >= _EASY_LOSS
        self.run(order[hard | (self._random.random(len(order)) < _EASY_VISITS)], stage)
        return float(self.state.losses.sum(dtype=float) / self.examples.bounds[-1])

    def fit(self, judge: Callable[[], float] | None = None) -> Fit:
        """Train until the loss levels off. With a judge of held-out data, train on while its
        score rises, and keep the weights that it liked best."""
        repeats = -(-_ROUND_TOKENS // int(self.examples.bounds[-1]))
        loss, best, best_score, stale = np.inf, None, -np.inf, 0
        for done in range(1, _MAX_ROUNDS + 1):
            losses = [self._pass(f"Training, round {done}") for _ in range(repeats)]
            gain, loss = loss - sum(losses) / repeats, sum(losses) / repeats
            if judge:
                score = judge()
                stale = 0 if score > best_score else stale + 1
                if score >= best_score:
                    weights = best.weights if best else rows(*self.state.weights.shape)
                    weights[:] = self.state.weights
                    best, best_score = Fit(weights, self.transitions(), done * repeats), score
            if gain <= min(_LEVEL_GAIN, _LEVEL_RATIO * loss) and (not judge or stale >= _PATIENCE):
                break
        return best or Fit(self.state.weights, self.transitions(), done * repeats)
