"""Train on listed features by one of CRFsuite's algorithms, or by the engine's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spanwright import schemes
from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of
from spanwright.errors import CorpusError
from spanwright.formats.crfsuite_model import Tables
from spanwright.learn import batch, crf, graph, perceptron, sgd
from spanwright.learn.examples import Examples
from spanwright.learn.layout import Layout, Occurrences, Pairs
from spanwright.learn.lbfgs import Rule, Step, dot
from spanwright.learn.problem import UNKNOWN, Fit, Problem, Settings, margins, run_rounds
from spanwright.names import Names, Vocabulary
from spanwright.weights import STEP

_OUTLIER = 8  # AdaGrad learns from no value that is more times its attribute's usual size.
_TEMPERATURE = 1.6  # Calibrates the probabilities of AdaGrad's weights


@dataclass(frozen=True)
class Method:
    """An algorithm and its parameters, under the names that sklearn-crfsuite gives them."""

    algorithm: str = "lbfgs"
    min_freq: float = 0.0
    all_possible_states: bool = False
    all_possible_transitions: bool = False
    c1: float = 0.0
    c2: float = 1.0
    max_iterations: int = 2**31 - 1
    num_memories: int = 6
    epsilon: float = 1e-5
    period: int = 10
    delta: float = 1e-5
    linesearch: str = "MoreThuente"
    max_linesearch: int = 20
    calibration_eta: float = 0.1
    calibration_rate: float = 2.0
    calibration_samples: float = 1000.0
    calibration_candidates: int = 10
    calibration_max_trials: int = 20
    pa_type: int = 1
    c: float = 1.0
    error_sensitive: bool = True
    averaging: bool = True
    variance: float = 1.0
    gamma: float = 1.0
    threads: int = 1
    seed: int = 0


_ONLINE = Method(max_iterations=100, epsilon=0.0)
DEFAULTS = {
    "lbfgs": Method(),
    "l2sgd": Method("l2sgd", max_iterations=1000, delta=1e-6),
    **{name: replace(_ONLINE, algorithm=name) for name in ("ap", "pa", "arow")},
    "adagrad": Method("adagrad"),
}
Watch = Callable[[dict[str, float]], None]  # Takes the figures of each iteration


def _scales(found: Occurrences, count: int, is_robust: bool) -> Floats:
    """How large each attribute's values are, if over 1: their geometric or quadratic mean."""
    owners, sizes = np.maximum(found.ids, ~found.ids), np.maximum(np.abs(found.values), 1)
    terms = np.log(sizes) if is_robust else np.square(sizes, dtype=float)
    means = np.bincount(owners, terms, count) / np.bincount(owners, minlength=count).clip(1)
    scales: Floats = (np.exp(means) if is_robust else np.sqrt(means)).clip(1).astype(np.float32)
    return scales


class Training:
    """Lays out the weights when it is made, and then can `run`."""

    def __init__(
        self, examples: Examples, attributes: Names, labels: list[str], method: Method,
        start: Tables | None = None, allowed: Flags | None = None,
    ) -> None:  # fmt: skip
        """The earlier model's labels and attributes must be among these."""
        found, bounds, gold, importance = examples
        self._attributes, self._labels, self._method = attributes, labels, method
        count, size = len(attributes.bounds) - 1, len(labels)
        pairs, self._scales = self._pairs(found, gold), None
        if len(found.values) and method.algorithm in ("adagrad", "lbfgs"):
            self._scales = _scales(found, count, method.algorithm == "adagrad")
        if self._scales is not None and method.algorithm == "adagrad":  # It suits values near 1.
            values = found.values / self._scales[np.maximum(found.ids, ~found.ids)]
            found = found._replace(values=values.clip(-_OUTLIER, _OUTLIER))
        self._kept = np.zeros(0, np.int64), np.zeros(0)
        self._start: Fit | None = None
        if start:
            pairs = self._warm(pairs, start, found)
        first = self._start.weights if self._start else None
        self._layout = Layout(found, pairs, count, size, first)
        is_spans = "O" in labels and all(map(schemes.split_tag, labels))
        self._problem = problem = Problem(
            self._layout.features, bounds, gold, importance,
            np.ones((size + 1,) * 2, np.bool_) if allowed is None else allowed,
            margins(size, gold, labels.index("O") if is_spans else None),
        )  # fmt: skip
        least = max(method.min_freq, not method.all_possible_transitions)
        problem.fixed = problem.pair_counts()[:-1, :-1] < least
        if self._start:
            problem.fixed &= self._start.transitions == 0
            self._start.transitions = problem.transitions(self._start.transitions)
            problem.start = self._start
        self.size = len(pairs.keys) + int(np.count_nonzero(problem.learned))

    def _pairs(self, found: Occurrences, gold: Ids) -> Pairs:
        size, method = len(self._labels), self._method
        pairs = Pairs.seen(found, gold, len(self._attributes.bounds) - 1, size, method.min_freq)
        if method.all_possible_states and method.min_freq <= 0:
            return pairs.with_all_labels(size)
        return pairs

    def _warm(self, pairs: Pairs, start: Tables, found: Occurrences) -> Pairs:
        """Add the earlier weights. Those whose attributes do not occur now stay as they were."""
        known, size = Vocabulary(), len(self._labels)
        known.add(self._attributes)
        owners = known.add(start.attributes).astype(np.int64)[start.owners()]
        places = np.array(list(map(self._labels.index, start.labels)))
        keys = owners * size + places[start.targets]
        occurs = np.zeros(len(self._attributes.bounds), np.bool_)
        occurs[found.ids[found.ids >= 0]] = True
        live = occurs[owners]
        self._kept, pairs = (keys[~live], start.weights[~live]), pairs.including(keys[live])
        pairs = pairs.take(occurs[pairs.keys // size])
        weights, moves = np.zeros(len(pairs.keys), np.float32), np.zeros((size, size), np.float32)
        weights[pairs.keys.searchsorted(keys[live])] = start.weights[live]
        moves[np.ix_(places, places)] = start.transitions
        weights /= self._factors(pairs.keys)
        self._start = Fit(weights, np.zeros((0, size), np.float32), moves / self._factors(None))
        return pairs

    def _factors(self, keys: Ints | None) -> Floats | np.float32:
        """From the learner's weights to the model's, for pairs or for transitions."""
        factor = np.float32(1 / _TEMPERATURE if self._method.algorithm == "adagrad" else 1)
        if self._scales is None or keys is None or self._method.algorithm != "adagrad":
            return factor
        return factor / self._scales[keys // len(self._labels)]

    def tables(self, fit: Fit | None = None) -> Tables:
        """The model as it is now. Every attribute keeps its number, if it has weights or not."""
        fit, size = fit or self._current(), len(self._labels)
        keys, weights = self._layout.pairs.keys, fit.weights.ravel()[self._layout.cells]
        if not (np.isfinite(weights).all() and not np.isnan(fit.transitions).any()):
            raise CorpusError(
                "training overflowed, because some features have very large values. Scale them "
                "down, or use the algorithm lbfgs or adagrad."
            )
        kept = np.abs(weights) > (2 * STEP if self._method.algorithm == "adagrad" else 0)
        keys, exact = keys[kept], (weights[kept] * self._factors(keys[kept])).astype(float)
        if len(self._kept[0]):
            keys, exact = np.append(keys, self._kept[0]), np.append(exact, self._kept[1])
            exact, keys = exact[keys.argsort()], np.sort(keys)
        owners, targets = np.divmod(keys, size)
        starts = bounds_of(np.bincount(owners, minlength=len(self._attributes.bounds) - 1))
        moves = np.nan_to_num(fit.transitions[:-1, :-1], neginf=0) * self._factors(None)
        return Tables(
            self._labels, self._attributes, starts, targets.astype(np.int32), exact,
            moves.astype(float),
        )  # fmt: skip

    def run(self, watch: Watch = lambda _: None) -> Tables:
        learn = {"lbfgs": self._lbfgs, "l2sgd": self._sgd, "adagrad": self._adagrad}
        tables = self.tables(learn.get(self._method.algorithm, self._by_mistakes)(watch))
        del self._current
        used = np.flatnonzero(np.diff(tables.starts))
        starts = np.append(tables.starts[used], tables.starts[-1])
        return tables._replace(attributes=tables.attributes.take(used), starts=starts)

    def _lbfgs(self, watch: Watch) -> Fit:
        def on_step(step: Step, current: Callable[[], Fit]) -> None:
            self._current = current
            watch({
                "loss": step.loss, "feature_norm": step.norm, "error_norm": step.gradient_norm,
                "active_features": int(np.count_nonzero(step.x != 0)),
                "linesearch_trials": step.trials, "linesearch_step": step.size,
            })  # fmt: skip

        m, self._current = self._method, lambda: fit
        rule = Rule(
            m.max_iterations, m.epsilon, m.delta, m.period, m.num_memories, m.max_linesearch,
            m.linesearch != "Backtracking",
        )  # fmt: skip
        fit = batch.optimum(
            self._problem,
            self._layout,
            rule,
            (m.c1, m.c2),
            m.threads,
            self._start,
            watch=on_step,
            scales=self._scales,
        )
        return fit

    def _figures(self, loss: float) -> dict[str, float]:
        fit = self._current()
        parts = fit.weights.ravel(), np.nan_to_num(fit.transitions, neginf=0).ravel()
        return {"loss": loss, "feature_norm": sum(dot(x, x) for x in parts) ** 0.5}

    def _adagrad(self, watch: Watch) -> Fit:
        problem, settings = self._problem, Settings(self._method.seed)
        trainer: crf.Trainer | graph.GraphTrainer
        if (problem.gold == UNKNOWN).any():
            trainer = partial = graph.GraphTrainer([problem], settings)
            self._current = lambda: partial.current()[0]
        else:
            trainer = crf.Trainer(problem, settings)
            self._current = trainer.current

        def one_pass(stage: str) -> float:
            errors = trainer.one_pass(stage)
            watch(self._figures(errors * len(problem.gold)))
            return errors

        most = self._method.max_iterations
        return run_rounds(one_pass, lambda: [self._current()], len(problem.gold), None, most=most)[
            0
        ]

    def _sgd(self, watch: Watch) -> Fit:
        m, losses = self._method, list[float]()
        calibration = sgd.Calibration(
            m.calibration_eta, m.calibration_rate, int(m.calibration_samples),
            m.calibration_candidates, m.calibration_max_trials,
        )  # fmt: skip
        trainer = sgd.Trainer(self._problem, m.c2, calibration, m.seed)
        self._current = trainer.current
        while len(losses) < m.max_iterations:
            losses.append(loss := trainer.one_pass("Training"))
            watch(self._figures(loss))
            if not loss > min(losses):
                best = replace(trainer.current(), weights=trainer.current().weights.copy())
            if len(losses) > m.period > 0 and not losses[-m.period - 1] - loss >= m.delta * loss:
                break
        return best

    def _by_mistakes(self, watch: Watch) -> Fit:
        m, problem = self._method, self._problem
        if (problem.gold == UNKNOWN).any():
            raise CorpusError(
                f"{m.algorithm} needs a label at every token. For partial labels, use the "
                "algorithm lbfgs, l2sgd or adagrad."
            )
        update = {
            "ap": perceptron.Update(1.0),
            "pa": perceptron.Update(
                m.c if m.pa_type == 1 else np.inf, True, 0.5 * m.error_sensitive,
                0.5 / m.c * (m.pa_type == 2), m.averaging,
            ),
            "arow": perceptron.Update(np.inf, True, 1.0, m.gamma, False, m.variance),
        }[m.algorithm]  # fmt: skip
        trainer = perceptron.Trainer(problem, Settings(m.seed), update)
        self._current = trainer.current
        for _ in range(m.max_iterations):
            trainer.one_pass("Training")
            watch(self._figures(trainer.loss))
            if trainer.loss / len(problem.importance) < m.epsilon + 1e-30 * (m.algorithm == "arow"):
                break
        return trainer.current()
