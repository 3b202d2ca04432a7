"""The trainers' parameters: CRFsuite's names for them, their ranges, and who takes which."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from spanwright.errors import SpanwrightError, choices, named, quoted
from spanwright.learn.listed import DEFAULTS, Method


class Parameter(NamedTuple):
    field: str  # Of Method, and the estimator's name for it
    takers: str  # The algorithms, or "" for all
    help: str
    least: float = 0
    most: float = math.inf


_TINY = 1e-30  # Above 0
PARAMETERS = {
    "feature.minfreq": Parameter(
        "min_freq", "", "The least summed value that a feature needs.", -math.inf
    ),
    "feature.possible_states": Parameter(
        "all_possible_states", "", "Give every attribute a weight for every label."
    ),
    "feature.possible_transitions": Parameter(
        "all_possible_transitions", "", "Give every pair of labels a weight."
    ),
    "c1": Parameter("c1", "lbfgs", "The coefficient of the L1 penalty."),
    "c2": Parameter("c2", "lbfgs l2sgd", "The coefficient of the L2 penalty."),
    "type": Parameter("pa_type", "pa", "0: no slack variables; 1: PA-I; 2: PA-II.", 0, 2),
    "c": Parameter("c", "pa", "The aggressiveness.", _TINY),
    "error_sensitive": Parameter("error_sensitive", "pa", "Ask a larger margin for more errors."),
    "averaging": Parameter("averaging", "pa", "Average the weights over all updates."),
    "variance": Parameter("variance", "arow", "The first variance of each weight.", _TINY),
    "gamma": Parameter("gamma", "arow", "How much a change of weights costs.", _TINY),
    "max_iterations": Parameter("max_iterations", "", "The most passes over the data."),
    "num_memories": Parameter("num_memories", "lbfgs", "The steps that L-BFGS remembers.", 1, 1000),
    "epsilon": Parameter("epsilon", "lbfgs ap pa arow", "Stop at this gradient, or mean loss."),
    "period": Parameter("period", "lbfgs l2sgd", "The iterations over which delta is measured."),
    "delta": Parameter("delta", "lbfgs l2sgd", "Stop when the loss falls by less than this share."),
    "linesearch": Parameter(
        "linesearch", "lbfgs", "MoreThuente, Backtracking or StrongBacktracking."
    ),
    "max_linesearch": Parameter("max_linesearch", "lbfgs", "The trials of a line search.", 1),
    "calibration.eta": Parameter("calibration_eta", "l2sgd", "The first rate to try.", _TINY),
    "calibration.rate": Parameter("calibration_rate", "l2sgd", "The ratio between rates.", 1.001),
    "calibration.samples": Parameter("calibration_samples", "l2sgd", "Sequences in a trial.", 1),
    "calibration.candidates": Parameter(
        "calibration_candidates", "l2sgd", "Good rates to find.", 1
    ),
    "calibration.max_trials": Parameter("calibration_max_trials", "l2sgd", "Rates to try.", 1),
}

_ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
_SEARCHES = dict.fromkeys(("MoreThuente", "Backtracking", "StrongBacktracking"))


def defaults(algorithm: object) -> Method:
    name = str(algorithm).lower()
    return named("algorithm", _ALIASES.get(name, name), DEFAULTS)


def names(method: Method) -> list[str]:
    return [
        n for n, p in PARAMETERS.items() if not p.takers or method.algorithm in p.takers.split()
    ]


def find(method: Method, name: str) -> Parameter:
    if name not in names(method):
        advice = choices(str(name), names(method))
        if name in PARAMETERS:
            advice = f"Leave it out, or use {PARAMETERS[name].takers.replace(' ', ' or ')}."
        raise SpanwrightError(
            f"Parameter not found: the algorithm {method.algorithm} has no {quoted(name)}. {advice}"
        )
    return PARAMETERS[name]


def changed(method: Method, name: str, value: Any) -> Method:
    """With one parameter set. Its value may be spelled as a string."""
    field, _, _, least, most = find(method, name)
    kind = type(getattr(method, field))
    if kind is str:
        named("linesearch", value, _SEARCHES)
        return replace(method, linesearch=value)
    try:
        number = float({"true": 1, "false": 0}.get(str(value).lower(), value))
    except (TypeError, ValueError):
        number = math.nan
    if not (least <= number <= most and (math.isfinite(number) or field == "c")):
        limits = f" from {least:g}" * (least > -math.inf) + f" to {most:g}" * (most < math.inf)
        limits = " above 0" if least == _TINY else limits
        raise SpanwrightError(f"{name} is {quoted(value)}, but must be a number{limits}.")
    if field == "max_iterations" and number < 1:  # CRFsuite's L-BFGS reads 0 as no limit.
        number = DEFAULTS[method.algorithm].max_iterations
    return replace(method, **{field: kind(number)})
