"""Learners: integer features and gold labels in, weights out."""

from collections.abc import Callable
from typing import NamedTuple

from spanwright.learn import counting, crf, hmm, lbfgs, perceptron
from spanwright.learn.problem import Fit, Problem, Settings


class Learner(NamedTuple):
    fit: Callable[[Problem, Settings], Fit]
    takes: tuple[str, ...]  # The options of `train` that it honours, beyond those that all do
    templates: str | None = None  # Its own, if it cannot use others
    temperatures: tuple[float, float] = (1.0, 1.0)  # For tags and for spans, without dev data


_FEATURES = ("features", "gazetteer", "patterns")
_LINEAR = (*_FEATURES, "vectors", "weights", "pairs", "iterations")
_GRAPHS = ("skip_chain", "several labels", "transition templates")

LEARNERS = {
    "baseline": Learner(counting.baseline, (), counting.BASELINE_TEMPLATES),
    "bayes": Learner(counting.bayes, _FEATURES),
    "logistic": Learner(crf.logistic, _LINEAR),
    "hmm": Learner(
        hmm.hmm, ("trigrams", "unknown", "unlabelled", "dictionary", "iterations"), hmm.TEMPLATES
    ),
    "memm": Learner(crf.memm, _LINEAR),
    "perceptron": Learner(perceptron.perceptron, (*_LINEAR, "start")),
    "crf": Learner(crf.crf, (*_LINEAR, "start", "unknown", *_GRAPHS)),
    "crf-lbfgs": Learner(lbfgs.crf_lbfgs, (*_LINEAR, "start", "unknown", "l1", "l2")),
}
