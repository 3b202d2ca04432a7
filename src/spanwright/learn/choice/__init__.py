"""Learners that choose labels for one item at a time, from its bag of features."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spanwright import bags, progress
from spanwright.arrays import Floats, Ints
from spanwright.learn.choice import counting, dual
from spanwright.learn.choice.heads import DecisionList, Head, Linear, Neighbours
from spanwright.learn.choice.odds import HeldOut, Odds, calibrate, with_thresholds
from spanwright.learn.choice.problem import Block, BlockLearner, Problem
from spanwright.learn.problem import Settings
from spanwright.simd import LANES
from spanwright.weights import Weights

T = TypeVar("T")
FOLDS = 5
_ENOUGH, _PLENTY = 800, 10_000  # Held-out items: hold out more folds up to one, and use the other
_STEP = 1 / 256  # Weights are rounded to multiples of this.


class Learner(NamedTuple):
    fit: BlockLearner | None  # None keeps the examples themselves.
    tries: tuple[float, ...]  # Values of its one setting; held-out items choose among them.
    slope: float  # That usually calibrates it
    weighting: str = "tfidf"
    head: type[Linear] = Linear
    shifts: bool = True  # Whether calibration may favour one label over another


LEARNERS = {
    "baseline": Learner(counting.baseline, (0,), 1.0, "binary", shifts=False),
    "bayes": Learner(counting.bayes, (12.0, 4.0, 1.0, 0.3), 0.3, "binary"),
    "decision-list": Learner(
        counting.decision_list, (3.0, 1.0, 0.25), 1.5, "binary", DecisionList, shifts=False
    ),
    "knn": Learner(None, (0,), 2.0, shifts=False),
    "lesk": Learner(counting.lesk, (0,), 2.0, "binary", shifts=False),
    "logistic": Learner(dual.logistic, (3.0, 10.0, 30.0), 1.0),
    "svm": Learner(dual.svm, (0.25, 0.9, 3.0), 3.0),
}


class Learned(NamedTuple):
    head: Head
    odds: Odds
    setting: float
    score: float | None  # On the held-out items: accuracy, or micro F1
    had_dev: bool

    def info(self, learner: str, settings: Settings) -> dict[str, Any]:
        """What a model records of its training."""
        scores = {"dev_score": None, "dev_score" if self.had_dev else "held_out_score": self.score}
        return {"learner": learner, "setting": self.setting, "seed": settings.seed, **scores}


def _by_block(
    work: Callable[[Block], T], problem: Problem, chosen: Ints, settings: Settings
) -> list[T]:
    """Blocks share nothing, so the number of threads does not change the result."""

    def on_block(first: int) -> T:
        return work(Block(problem, first, chosen, np.random.default_rng([settings.seed, first])))

    firsts, results = range(0, problem.label_count, LANES), []
    with ThreadPoolExecutor(settings.threads) as pool:
        for result in (pool.map if firsts[1:] and settings.threads > 1 else map)(on_block, firsts):
            results.append(result)
            progress.report("Training", len(results), len(firsts))
    return results


def fit(
    problem: Problem,
    learner: Learner,
    chosen: Ints,
    value: float,
    settings: Settings,
    step: float = _STEP,
) -> Head:
    if (train := learner.fit) is None:
        return Neighbours.of(problem, chosen)

    def weights(block: Block) -> Weights:
        return Weights.rounded(next(train(block, [value])), block.count, step)

    return learner.head(Weights.beside(_by_block(weights, problem, chosen, settings)))


def _try(
    problem: Problem, learner: Learner, chosen: Ints, held: Ints, settings: Settings
) -> Floats:
    """(tries, held, K): the held-out scores for each value of the learner's setting."""
    held_bags = problem.bags.take(held)
    if (train := learner.fit) is None:
        return Neighbours.of(problem, chosen).scores(held_bags)[None]

    def scores(block: Block) -> Floats:
        tables = (bags.Table.of(weights, block.count) for weights in train(block, learner.tries))
        return np.stack([bags.score(held_bags, table, learner.head.strongest) for table in tables])

    return np.concatenate(_by_block(scores, problem, chosen, settings), axis=2)


def _splits(chosen: Ints, keys: Ints, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Items to train on and to hold out. Items with equal keys are copies, and stay together."""
    distinct, copy_of = np.unique(keys[chosen], return_inverse=True)
    folds = max(FOLDS, len(chosen) // _PLENTY)
    fold_of = (np.random.default_rng(seed).permutation(len(distinct)) % folds)[copy_of]
    for fold in range(min(folds, len(distinct)) if len(distinct) > 1 else 0):
        if np.count_nonzero(fold_of < fold) < _ENOUGH:
            yield chosen[fold_of != fold], chosen[fold_of == fold]


def learn(problem: Problem, learner: Learner, keys: Ints, settings: Settings) -> Learned:
    """Choose the learner's setting and calibrate it on held-out items, and then train on all.

    The items with `keys` are for training. Any others are dev data, and the only ones held out.
    """
    chosen, dev = np.split(
        found := np.flatnonzero(problem.labelled), [found.searchsorted(len(keys))]
    )
    splits = [(chosen, dev)] if len(dev) else list(_splits(chosen, keys, settings.seed))
    items = np.concatenate([chosen[:0], *(held for _, held in splits)])
    none = np.zeros((len(learner.tries), 0, problem.label_count), np.float32)
    tried = np.concatenate(
        [none, *(_try(problem, learner, *split, settings) for split in splits)], 1
    )
    odds, value, score = calibrated(problem, learner, chosen, items, tried)
    return Learned(fit(problem, learner, chosen, value, settings), odds, value, score, len(dev) > 0)


class Calibrated(NamedTuple):
    odds: Odds
    setting: float
    score: float | None


def calibrated(
    problem: Problem, learner: Learner, chosen: Ints, items: Ints, tried: Floats
) -> Calibrated:
    """The best of the learner's tries, by their scores for `items` after training on `chosen`."""
    gold, allowed = problem.gold(items), problem.allowed[problem.bags.groups[items]]
    known = gold.any(axis=1) | problem.multiple  # A dev label may be one that training lacks.
    trials = [HeldOut(scores[known], gold[known], allowed[known]) for scores in tried]
    fits: list[tuple[Odds, float]] = []
    for held in trials:
        fits.append(
            calibrate(held, learner.slope, problem.multiple, False, fits[-1][0] if fits else None)
        )
    best = int(np.argmin([loss for _, loss in fits])) if len(items) else len(fits) // 2
    odds, held, value = fits[best][0], trials[best], learner.tries[best]
    if problem.multiple or (learner.shifts and len(problem.allowed) == 1):
        odds, _ = calibrate(held, learner.slope, problem.multiple, True, odds)
    if problem.multiple:
        always = np.isin(chosen, problem.owners).all()
        odds = with_thresholds(odds, held, bool(always))
    given = odds.decide(odds.logits(tried[best], allowed))
    size = given.sum() + (gold.sum() if problem.multiple else len(gold))
    score = float(200 * (given & gold).sum() / size) if size else None
    return Calibrated(odds, value, score)
