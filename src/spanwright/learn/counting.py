"""The learners that only count, and label each token alone: the baseline and naive Bayes."""

import numpy as np

from spanwright.learn.problem import Fit, Problem, Settings

BASELINE_TEMPLATES = "word[0]"
_SMOOTHING = 10.0


def _prior(problem: Problem) -> np.ndarray:
    counts = np.bincount(problem.gold, minlength=problem.labels) + 0.5
    return np.asarray(counts / counts.sum())


def baseline(problem: Problem, settings: Settings) -> Fit:
    """Each word's most frequent label; for a new word, the most frequent of all."""
    weights = np.log1p(100 * problem.label_counts())
    weights[0, : problem.labels] = np.log(_prior(problem))
    return Fit(weights, weights[:0], problem.transitions(), passes=1, exact=True)


def bayes(problem: Problem, settings: Settings) -> Fit:
    """P(feature | label) is taken as P(label | feature) / P(label), smoothed towards the prior.

    So a feature adds nothing to a label that it never had, and a new feature adds nothing at all.
    """
    prior, weights = _prior(problem), problem.label_counts()
    weights[:, : problem.labels] /= _SMOOTHING * prior
    scores = np.zeros(problem.allowed.shape)
    scores[:, :-1] = np.log(prior)
    return Fit(np.log1p(weights, out=weights), weights[:0], problem.transitions(scores), passes=1)
