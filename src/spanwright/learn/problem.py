"""What every learner is given, what it gives back, and when an online one stops."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

import numba
import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, runs
from spanwright.decode.chain import Chain, normalise_locally
from spanwright.errors import whole_number
from spanwright.learn import linear
from spanwright.learn.linear import Dropout, Items, Linear
from spanwright.simd import padded, rows
from spanwright.weights import dense_width

UNKNOWN = -1  # The gold label of a token that has none
_MARGIN = 2.0  # By how much the gold label should beat each other
_MISS_COST, _MAX_MISS_COST = 0.7, 3.0
RATE = 0.3
_DROPOUT, _RARITY = 0.15, 0.5
KEPT_SQUARES = 10.0  # Weights from an earlier model move as if they had long been trained.
_ROUND_TOKENS = 10_000  # A round repeats a small corpus up to this size, to steady the loss.
_MAX_ROUNDS = 50
_LEVEL_GAIN, _LEVEL_RATIO = 0.004, 0.2  # The loss is level when a round gains less than both.
_PATIENCE = 2  # Rounds without a better held-out score


@dataclass(frozen=True)
class Settings:
    """What a user may choose. None is the learner's own default."""

    seed: int = 0
    threads: int = 1
    pairs: str | None = None  # "seen" or "all": which pairs of a feature and a label get weights
    l1: float | None = None
    l2: float | None = None
    iterations: int | None = None
    trigrams: bool | None = None

    @classmethod
    def of(cls, seed: object, threads: object) -> "Settings":
        """Checked. By default there is a thread for each core that Numba may use, up to 8."""
        usable = min(numba.config.NUMBA_NUM_THREADS, 8) if threads is None else threads
        return cls(whole_number("seed", seed, 0), whole_number("threads", usable, 1))


@dataclass
class Fit:
    """Trained weights. Rows of `weights` and `vector_weights` are as Linear has them."""

    weights: Floats
    vector_weights: Floats
    transitions: Floats  # As a Chain takes them
    passes: int = 0
    exact: bool = False  # The weights must not be rounded.
    local: bool = False  # Scores are normalised at each token, given the label before.
    pair_weights: Floats | None = None  # For the features of pairs of labels
    trigrams: Floats | None = None  # These replace the transitions.
    ties: list[Floats] = field(default_factory=list)  # See learn/graph.py.


@dataclass
class Features:
    """The features of the training tokens, and then of the held-out ones."""

    items: Items
    counts: np.ndarray  # Of each row in training
    fallbacks: Ids
    blank: Callable[[], Linear] | None = None  # The first weights, if features are listed

    def dropout(self, random: np.random.Generator) -> Dropout:
        return Dropout.of(self.counts, self.fallbacks, _DROPOUT, _RARITY, random)


@dataclass
class Problem:
    """A layer of labels to learn. Tokens past the training bounds are held out."""

    features: Features
    bounds: Ints
    gold: Ids
    importance: Floats  # Of each sentence
    allowed: Flags  # allowed[i, j]: whether j may follow i, where label K is the sentence's edge
    costs: Floats  # costs[y, j] is the margin by which the gold label y should beat j.
    held_out: Ints | None = None  # The bounds of held-out sentences, from 0
    judge: Callable[[Ids], float] | None = None  # Scores a path through those
    start: Fit | None = None
    pair_features: Features | None = None
    options: Flags | None = None  # (T, K) the labels that each unlabelled token may have
    fixed: Flags | None = None  # (K, K) the transitions that are not learned

    @property
    def labels(self) -> int:
        return len(self.costs)

    @property
    def items(self) -> Items:
        return self.features.items.take(slice(0, len(self.gold)))

    def label_counts(self) -> Floats:
        return linear.count_labels(self.items, self.gold, len(self.features.counts), self.labels)

    def pair_counts(self) -> np.ndarray:
        """How often each label follows each other, with the sentences' edges as label K."""
        edged = np.insert(self.gold, self.bounds, self.labels)
        known = (edged[:-1] != UNKNOWN) & (edged[1:] != UNKNOWN)
        cells = (edged[:-1] * (self.labels + 1) + edged[1:])[known]
        return np.bincount(cells, minlength=self.allowed.size).reshape(self.allowed.shape)

    def transitions(self, scores: np.ndarray | float = 0) -> Floats:
        """Scores of pairs of labels, (K, K) or with the edges, as a Chain takes them."""
        full = np.zeros(self.allowed.shape, np.float32)
        size = len(scores) if isinstance(scores, np.ndarray) else 0
        full[:size, :size] = scores
        full[~self.allowed] = -np.inf
        return full

    @property
    def learned(self) -> Flags:
        """(K, K) the transitions that are parameters."""
        return self.allowed[:-1, :-1] & (True if self.fixed is None else ~self.fixed)

    @property
    def initial_transitions(self) -> Floats:
        return self.start.transitions if self.start else self.transitions()

    def linear(self, pairs: str | None = None) -> Linear:
        """The weights to start from. Rows may leave out a label."""
        if self.features.blank:
            return self.features.blank()
        count, labels = len(self.features.counts), self.labels
        narrow = pairs != "seen"
        model = Linear.zeros(self.items, count, dense_width(labels) if narrow else padded(labels))
        if self.start:
            stored = min(labels, model.weights.shape[1])
            for new, old in zip(
                model, (self.start.weights, self.start.vector_weights), strict=False
            ):
                new[:, :stored] = (old - narrow * old.mean(axis=1, keepdims=True))[:, :stored]
            model.squares[:-1][self.start.weights.any(axis=1)] = KEPT_SQUARES
        if pairs == "seen":
            mask = rows(count, padded(labels))
            mask[:] = (self.label_counts() > 0) | (model.weights != 0)
            mask[np.isinf(self.features.counts), :labels] = 1
            return model._replace(mask=mask)
        return model

    def verdict(self, fit: Fit) -> float:
        """The held-out score of a plain chain."""
        assert self.held_out is not None
        assert self.judge
        model = Linear(fit.weights, fit.vector_weights, np.zeros(0, np.float32), rows(0, 0))
        chain, bounds, paths = Chain(fit.transitions), self.held_out + len(self.gold), []
        for first, last in runs(bounds, 1 << 12):
            items = self.features.items.take(slice(bounds[first], bounds[last]))
            emit, local = (
                linear.score(model, items, self.labels),
                bounds[first : last + 1] - bounds[first],
            )
            if fit.local:
                normalise_locally(emit, local, fit.transitions)
            paths.append(chain.best_path(emit, local))
        return self.judge(np.concatenate(paths))

    def train(
        self, one_pass: Callable[[str], float], current: Callable[[], Fit], settings: Settings
    ) -> Fit:
        """See `run_rounds`."""
        verdict = (lambda fits: self.verdict(fits[0])) if self.judge else None
        return run_rounds(
            one_pass, lambda: [current()], len(self.gold), verdict, settings.iterations
        )[0]


def margins(labels: int, gold: Ids, outside: int | None = None) -> Floats:
    """A Problem's costs. If one label lies outside all spans, then the rarer spans are, the more
    a miss costs: accuracy favours silence, and F1 does not.
    """
    costs = (_MARGIN * (1 - np.eye(labels))).astype(np.float32)
    if outside is not None:
        others = int(np.count_nonzero(gold == outside))
        odds = max(1, others) / max(1, int(np.count_nonzero(gold != UNKNOWN)) - others)
        costs[:, outside] += np.clip(_MISS_COST * np.log(odds), 0, _MAX_MISS_COST)
        costs[outside, outside] = 0
    return costs


def run_rounds(
    one_pass: Callable[[str], float],
    current: Callable[[], list[Fit]],
    tokens: int,
    verdict: Callable[[list[Fit]], float] | None,
    iterations: int | None = None,
    most: int | None = None,
) -> list[Fit]:
    """Train until the loss levels off. With a verdict on held-out data, train on while that
    rises, and keep the weights that it liked best. `one_pass` returns the share of wrong labels.
    It is called `iterations` times if that is given, and else at `most` so many.
    """
    repeats = 1 if iterations else min(-(-_ROUND_TOKENS // tokens), most or _ROUND_TOKENS)
    rounds = iterations or min(_MAX_ROUNDS, most // repeats if most else _MAX_ROUNDS)
    loss, best, best_score, stale = np.inf, None, -np.inf, 0
    for done in range(1, rounds + 1):
        now = sum(one_pass(f"Training, round {done}") for _ in range(repeats)) / repeats
        gain, loss, fits = loss - now, now, current()
        for fit in fits:
            fit.passes = done * repeats
        if verdict:
            score = verdict(fits)
            stale = 0 if score > best_score else stale + 1
            if score >= best_score:
                best = None  # Frees it first.
                best, best_score = deepcopy(fits), score
        is_level = gain <= min(_LEVEL_GAIN, _LEVEL_RATIO * loss)
        if is_level and not iterations and (not verdict or stale >= _PATIENCE):
            break
    return best or fits
