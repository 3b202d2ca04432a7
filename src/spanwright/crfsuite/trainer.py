"""`Trainer`: python-crfsuite's interface to training."""

import os
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from spanwright import files
from spanwright.crfsuite import parameters
from spanwright.crfsuite.dataset import Dataset
from spanwright.crfsuite.log import TrainLog, held_out_figures, iteration_lines
from spanwright.crfsuite.model import Model
from spanwright.crfsuite.tagger import Tagger
from spanwright.decode.chain import Chain
from spanwright.errors import CorpusError, SpanwrightError, named
from spanwright.features.listed_scorer import score_found
from spanwright.formats.crfsuite_model import Tables
from spanwright.learn.examples import Examples
from spanwright.learn.listed import Training
from spanwright.learn.problem import UNKNOWN, Settings


class BaseTrainer:
    """Holds sequences and parameters, and trains models on them.

    algorithm  lbfgs, l2sgd, ap, pa, arow, or adagrad, which is the fastest
    threads    for lbfgs; by default one for each core, up to 8. They do not change the result.
    seed       of the order in which the other algorithms see the sequences
    """

    logparser: TrainLog | None = None
    tagger: Tagger | None = None  # The model that it last trained
    start: Tagger | files.PathLike | None = None  # An earlier model, whose weights to begin with
    keeps_data = True  # Or else training clears it as soon as it can, which saves memory
    _lock: threading.RLock

    def __new__(cls, *_: Any, **__: Any) -> "BaseTrainer":
        """Subclasses written for python-crfsuite need not call `__init__`."""
        self = super().__new__(cls)
        self._method, self._dataset = parameters.defaults("lbfgs"), Dataset()
        self._lock, self._event = threading.RLock(), None
        self.verbose, self.threads, self.seed = False, None, 0
        return self

    def __init__(
        self, algorithm: str | None = None, params: Mapping[str, Any] | None = None,
        verbose: bool = True, *, threads: int | None = None, seed: int = 0,
    ) -> None:  # fmt: skip
        if algorithm is not None:
            self.select(algorithm)
        if params is not None:
            self.set_params(params)
        self.verbose, self.threads, self.seed = verbose, threads, seed

    # Parameters

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose the algorithm. All parameters go back to its defaults."""
        named("type of model", type, {"crf1d": None})
        self._method = parameters.defaults(algorithm)

    def params(self) -> list[str]:
        return parameters.names(self._method)

    def set(self, name: str, value: Any) -> None:
        self._method = parameters.changed(self._method, name, value)

    def get(self, name: str) -> Any:
        return getattr(self._method, parameters.find(self._method, name).field)

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def get_params(self) -> dict[str, Any]:
        return {name: self.get(name) for name in self.params()}

    def help(self, name: str) -> str:
        return parameters.find(self._method, name).help

    # Data

    def append(
        self,
        xseq: Iterable[Any],
        yseq: Iterable[Any],
        group: int = 0,
        *,
        weight: float | None = None,
    ) -> None:
        """Add a sequence. A label of None is unknown, and a group can be held out."""
        with self._lock:
            number = self._dataset.count
            names = f"sequence {number}: xseq", f"sequence {number}: yseq"
            self._dataset.add([xseq], [yseq], None if weight is None else [weight], group, names)

    def extend(
        self, X: Iterable[Any], y: Iterable[Any], group: int = 0, *,
        weights: Iterable[float] | None = None, suffix: str = "",
    ) -> None:  # fmt: skip
        """Add many sequences, faster. Messages call them X and y, with the suffix."""
        if type(self).append is not BaseTrainer.append:  # A subclass wants to see each.
            more: Iterable[dict[str, Any]] = (
                repeat({}) if weights is None else ({"weight": weight} for weight in weights)
            )
            for (xseq, yseq), options in zip(zip(X, y, strict=True), more, strict=False):
                self.append(xseq, yseq, *[group] * bool(group), **options)
            return
        with self._lock:
            self._dataset.add(X, y, weights, group, (f"X{suffix}[{{}}]", f"y{suffix}[{{}}]"))

    def clear(self) -> None:
        self._dataset = Dataset()

    # Training

    def message(self, message: str) -> None:
        """Receives each line of the log."""
        if self.verbose:
            print(message, end="")

    def _say(self, event: str, *lines: str) -> None:
        log = self.logparser
        assert log
        log.events.append((event, len(log.log), len(log.log) + len(lines)))
        log.log += (f"{line}\n" for line in lines)
        for left, line in enumerate(lines, 1 - len(lines)):
            self._event = None if left else event
            self.message(f"{line}\n")

    def train(self, model: files.PathLike | bytes = "", holdout: int = -1) -> None:
        """Leave a model in `tagger`, and write it to a file unless the name is empty.

        The group `holdout` is left out of training, and scored after each iteration.
        """
        start = self.start
        path, self.logparser = os.fsdecode(model), TrainLog()
        if path and not Path(path).resolve().parent.is_dir():
            raise SpanwrightError(f"{path}: cannot write it: there is no such folder. Create it.")
        earlier = start if start is None or isinstance(start, Tagger) else _opened(start)
        training, held = self._prepare(holdout, earlier.opened.tables if earlier else None)
        trained, began = Model(self._optimise(training, held)), time.perf_counter()
        del training
        if path:
            with files.replacing(path) as file:
                file.write(trained.data)
        self.tagger = Tagger(trained)
        tables, self.logparser.storing_seconds = trained.tables, _since(began)
        active = len(tables.weights) + np.count_nonzero(tables.transitions)
        self._say(
            "end", "Storing the model",
            f"Number of active features: {active} ({self.logparser.featgen_num_features})",
            f"Number of active attributes: {len(tables.starts) - 1}",
            f"Number of active labels: {len(tables.labels)}",
            f"Seconds required: {self.logparser.storing_seconds:.3f}", "",
        )  # fmt: skip

    def _prepare(self, holdout: int, start: Tables | None) -> tuple[Training, Examples | None]:
        began, log, settings = (
            time.perf_counter(),
            self.logparser,
            Settings.of(self.seed, self.threads),
        )
        assert log
        method = replace(self._method, threads=settings.threads, seed=settings.seed)
        with self._lock:
            data, group = self._dataset, holdout if holdout >= 0 else None
            examples, held = data.select(group, inside=False), data.select(group, inside=True)
            if examples is None or (examples.gold == UNKNOWN).all():
                raise CorpusError("there is nothing to train on. Add sequences with labels.")
            labels = list(dict.fromkeys([*data.labels, *(start.labels if start else ())]))
            if start:
                data.vocabulary.add(start.attributes)
            attributes = data.vocabulary.names
            if not self.keeps_data:
                self.clear()
            del data
        self._say("start", *([f"Holdout group: {holdout + 1}"] if holdout >= 0 else []), "")
        shown = [f"{name}: {value}" for name, value in self.get_params().items()]
        log.featgen_percent = 100
        self._say("featgen_progress", "Feature generation", "type: CRF1d", *shown[:3])
        training = Training(examples, attributes, labels, method, start)
        log.featgen_num_features, log.featgen_seconds = training.size, _since(began)
        self._say(
            "featgen_end", f"Number of features: {training.size}",
            f"Seconds required: {log.featgen_seconds:.3f}",
        )  # fmt: skip
        self._say("prepared", "", f"Algorithm: {method.algorithm}", *shown[3:], "")
        return training, held

    def _optimise(self, training: Training, held: Examples | None) -> Tables:
        log = self.logparser
        assert log
        began = last = time.perf_counter()

        def on_iteration(figures: dict[str, float]) -> None:
            nonlocal last
            record: dict[str, Any] = {"num": len(log.iterations) + 1, "scores": {}}
            record |= {name: round(x, 6) for name, x in figures.items()} | {"time": _since(last)}
            if held:
                record |= _judged(training.tables(), held)
            log.iterations.append(record)
            log.last_iteration = record
            self._say("iteration", *iteration_lines(record, len(held.importance) if held else 0))
            last = time.perf_counter()

        tables, log.training_seconds = training.run(on_iteration), _since(began)
        total = f"Total seconds required for training: {log.training_seconds:.3f}"
        self._say("optimization_end", total, "")
        return tables


def _since(moment: float) -> float:
    return round(time.perf_counter() - moment, 3)


def _opened(path: files.PathLike) -> Tagger:
    tagger = Tagger()
    tagger.open(path)
    return tagger


def _judged(tables: Tables, held: Examples) -> dict[str, Any]:
    starts, ids, values = held.found
    emit = score_found(tables, np.maximum(ids + 1, 0), values.astype(float), starts)
    path = Chain(tables.chain_transitions()).best_path(emit, held.bounds)
    return held_out_figures(tables.labels, held.gold, path, held.bounds)


class Trainer(BaseTrainer):
    """If it is `verbose`, each stage of training calls a method, which prints that stage's log."""

    def message(self, message: str) -> None:
        if self.verbose and self._event and (log := self.logparser):
            more: dict[str, list[Any]] = {
                "iteration": [log.last_iteration],
                "featgen_progress": [log.featgen_percent],
            }
            getattr(self, f"on_{self._event}")(log.last_log, *more.get(self._event, []))

    def on_start(self, log: str) -> None:
        print(log, end="")

    def on_featgen_progress(self, log: str, percent: int) -> None:
        print(log, end="")

    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        print(log, end="")

    on_featgen_end = on_prepared = on_prepare_error = on_optimization_end = on_end = on_start


class LinePerIterationTrainer(Trainer):
    """Prints one line for each iteration, and at the end each label's held-out scores."""

    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        parts = (
            ("num", "Iter {num:<3}"),
            ("time", "time={time:<5.2f}"),
            ("loss", "loss={loss:<8.2f}"),
            ("active_features", "active={active_features:<5}"),
            ("avg_f1", "precision={avg_precision:.3f}  recall={avg_recall:.3f}  F1={avg_f1:.3f} "),
            ("avg_f1", "Acc(item/seq)={item_accuracy_float:.3f} {instance_accuracy_float:.3f} "),
            ("feature_norm", "feature_norm={feature_norm:.2f}"),
        )
        print(" ".join(text.format_map(info) for key, text in parts if key in info))

    def on_optimization_end(self, log: str) -> None:
        last = self.logparser.last_iteration if self.logparser else None
        if last and (scores := last["scores"]):
            width = max(5, max(map(len, scores)))
            print(f"{'Label':{width}}  Precision     Recall         F1    Support")
            for label, score in sorted(scores.items()):
                shares = "".join(f"{x or 0:11.3f}" for x in score[3:])
                print(f"{label:{width}}{shares}{score.ref:11}")
        super().on_optimization_end(log)
