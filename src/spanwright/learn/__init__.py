"""Learners: integer features and gold labels in, weights out."""

from collections.abc import Callable
from typing import NamedTuple

from spanwright.learn import batch, counting, crf, hmm, perceptron
from spanwright.learn.problem import Fit, Problem, Settings


class Learner(NamedTuple):
    fit: Callable[[Problem, Settings], Fit]
    takes: tuple[str, ...]  # The options of `train` that it honours, beyond those that all do
    temperatures: tuple[float, float]  # Those that usually calibrate its tags, and its spans
    templates: str | None = None  # Its own, if it cannot use others


_FEATURES = ("features", "gazetteer", "patterns")
_LINEAR = (*_FEATURES, "vectors", "weights", "pairs", "iterations")
_GRAPHS = ("skip_chain", "several labels", "transition templates")
_HMM = ("trigrams", "unknown", "unlabelled", "dictionary", "iterations")

LEARNERS = {
    "baseline": Learner(counting.baseline, (), (1.0, 1.0), counting.BASELINE_TEMPLATES),
    "bayes": Learner(counting.bayes, _FEATURES, (5.5, 15.0)),
    "logistic": Learner(crf.logistic, _LINEAR, (1.3, 1.6)),
    "hmm": Learner(hmm.hmm, _HMM, (1.3, 2.5), hmm.TEMPLATES),
    "memm": Learner(crf.memm, _LINEAR, (1.25, 1.2)),
    "perceptron": Learner(perceptron.perceptron, (*_LINEAR, "start"), (2.6, 3.5)),
    "crf": Learner(crf.crf, (*_LINEAR, "start", "unknown", *_GRAPHS), (1.6, 2.0)),
    "crf-lbfgs": Learner(batch.crf_lbfgs, (*_LINEAR, "start", "unknown", "l1", "l2"), (1.2, 1.4)),
}
