"""The model that learns from the answers, and how unsure it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanwright import api, options
from spanwright.arrays import Floats, Ints, bounds_of
from spanwright.correcting.examples import Example, Task
from spanwright.errors import SpanwrightError
from spanwright.pipeline import Model

_PRIOR_WEIGHT = 200  # A given classifier counts for at most this many examples.


def starting_model(model: Model, task: str, label: str | None) -> Model:
    """The layer of a model that correcting goes on from."""
    layers = [name for name in model if model[name].task == task]
    if not layers:
        raise SpanwrightError(
            f"the model has no layer for the task {task}; it has {', '.join(model.layers)}. "
            "Give another model, or none."
        )
    chosen = model[label if label in layers else layers[0]]
    if task != "classify":
        options.starting_point(chosen, task, {}, ())
    elif chosen.info.get("multilabel") is not False or chosen.info["fields"][1:]:
        raise SpanwrightError(
            "correcting needs a trained classifier of one text with one label, as `train` makes. "
            "Give one, or no model."
        )
    return chosen


@dataclass(frozen=True)
class Opinion:
    """The probability of each label for each token of some examples, or for each whole text."""

    names: list[str]
    chances: Floats  # (tokens, names)
    bounds: Ints  # Of the examples among the tokens

    def uncertainty(self) -> Floats:
        """For each token, 1 less the lead of the best label over the next."""
        best = np.sort(np.pad(self.chances, ((0, 0), (1, 0))), axis=1)
        unsure: Floats = 1 - best[:, -1] + best[:, -2]
        return unsure

    def dispute(self, labels: Sequence[str]) -> Floats:
        """For each token, the lead of the best label over the given one."""
        column = {name: place for place, name in enumerate(self.names)}
        given = np.array([column.get(label, -1) for label in labels], np.int64)
        own = np.where(given < 0, 0, self.chances[np.arange(len(given)), given])
        lead: Floats = self.chances.max(axis=1) - own
        return lead


@dataclass(frozen=True)
class Student:
    """One model; or for classes, a given one and a trained one that vote by their weights."""

    task: Task
    models: list[tuple[Model, float]]

    @classmethod
    def trained(
        cls, task: Task, examples: Sequence[Example], start: Model | None
    ) -> "Student | None":
        """None while there is nothing to tell apart."""
        labels = [example.labels or [] for example in examples]
        distinct = {label for some in labels for label in some}
        if task.whole:
            models = [(start, min(start.info["examples"], _PRIOR_WEIGHT))] if start else []
            if len(distinct) > 1:
                texts, classes = task.inputs(examples), [some[0] for some in labels]
                own = api.train("classify", texts, classes, multilabel=False, threads=1)
                models.append((own, len(examples)))
            return cls(task, models) if models else None
        if examples and (start or distinct != {"O"}):
            start = api.train(task.name, task.inputs(examples), labels, start=start, threads=1)
        return cls(task, [(start, 1)]) if start else None

    def opinion(self, examples: Sequence[Example]) -> Opinion:
        inputs = self.task.inputs(examples)
        if not self.task.whole:
            model = self.models[0][0]
            chances = np.concatenate(model.marginals(inputs))
            return Opinion(model.labels, chances, bounds_of(map(len, inputs)))
        names = sorted({str(label) for model, _ in self.models for label in model.labels})
        votes = np.zeros((len(inputs), len(names)), np.float32)
        for model, weight in self.models:
            columns = [names.index(str(label)) for label in model.labels]
            votes[:, columns] += weight * np.asarray(model.marginals(inputs))
        return Opinion(names, votes / votes.sum(axis=1, keepdims=True), np.arange(len(inputs) + 1))

    def predict(self, examples: Sequence[Example]) -> list[list[str]]:
        if not self.task.whole:
            return self.models[0][0].predict(self.task.inputs(examples))
        opinion = self.opinion(examples)
        return [[opinion.names[best]] for best in opinion.chances.argmax(axis=1)]
