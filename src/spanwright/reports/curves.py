"""Learning curves: the same recipe, trained on more and more of the data."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spanwright import api, progress
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.features.recipe import Recipe
from spanwright.learn import LEARNERS
from spanwright.metrics import Report
from spanwright.neural import design
from spanwright.pipeline import Model
from spanwright.reports.analysis import Analysis, Interval
from spanwright.review.trials import Lists
from spanwright.tasks.classify import Classifier
from spanwright.tasks.sense import SenseChooser
from spanwright.tasks.sequence import SequenceAnnotator

_HALVINGS = 5
_FEWEST = 5  # Examples


class Point(NamedTuple):
    size: int
    score: float
    interval: Interval | None


class Curve(NamedTuple):
    points: list[Point]
    note: str


def point(size: int, report: Report, analysis: Analysis) -> Point:
    return Point(size, report.score, analysis.interval(report.metric))


def trained(task: str, data: Lists, share: float, options: dict[str, Any]) -> Model:
    """On a random share of the examples, in their order. Each share holds the smaller ones."""
    order = np.random.default_rng(0).permutation(len(data.examples))
    some = data.take(sorted(order[: round(share * len(order))].tolist()))
    return api.train(task, some.examples, some.labels, columns=some.columns or None, **options)


def smaller_points(size: int, measure: Callable[[float], tuple[Report, Analysis]]) -> list[Point]:
    """For half of `size` examples, a quarter, and so on. `measure` takes the share."""
    points = []
    for step, share in enumerate(0.5 ** np.arange(_HALVINGS, 0, -1)):
        progress.report("Learning curve", step, _HALVINGS)
        try:
            if (count := round(share * size)) >= _FEWEST:
                points.append(point(count, *measure(share)))
        except CorpusError:  # Too few to train on: one class, or no span
            continue
    return points


def options_of(annotator: Any) -> dict[str, Any]:
    """The options of `train` that made a layer, as far as a model records them."""
    info = getattr(annotator, "info", {})
    if info.get("learner") == "pretrained":
        raise SpanwrightError("the model was trained elsewhere")
    if info.get("learner") in design.EVERY_LEARNER:
        raise SpanwrightError(
            "a neural model is slow to train, and does not record all its options. "
            f"`compare --learner {info['learner']} --report FILE` draws one"
        )
    if isinstance(annotator, SequenceAnnotator) and annotator.network.recipe.templates:
        if annotator.network.ties or annotator.network.layers[1:]:
            raise SpanwrightError("it has skip chains, or was trained jointly with other layers")
        recipe, options = annotator.network.recipe, dict(info.get("settings", {}))
    elif isinstance(annotator, Classifier) and not annotator.features.reader.conditions:
        recipe = annotator.features.reader.recipe
        options = {
            "weighting": annotator.features.bagger.weighting,
            "multilabel": annotator.multiple,
        }
    elif type(annotator) is SenseChooser and not annotator.reader.glosses:
        recipe, tagger = annotator.reader.recipe, annotator.reader.tagger
        options = {"tagger": tagger, "features": _of_senses(recipe)}
    else:
        raise SpanwrightError(
            "curves are for models of tag, spans, classify and sense that were trained from "
            "templates, without conditions or an inventory"
        )
    if "learner" not in info or (
        annotator.task in ("tag", "spans") and info["learner"] not in LEARNERS
    ):
        raise SpanwrightError("the model does not record its learner")
    if isinstance(annotator, SequenceAnnotator) and LEARNERS[info["learner"]].templates:
        options["features"] = None  # The learner has its own, and takes no others.
    resources = recipe.resources
    return {
        "learner": info["learner"], "seed": info.get("seed", 0), "functions": annotator.functions,
        "features": list(map(str, recipe.templates)), "gazetteer": resources.gazetteer,
        "patterns": resources.regex, "vectors": resources.vector or resources.cluster, **options,
    }  # fmt: skip


def _of_senses(recipe: Recipe) -> Sequence[str]:
    """The templates as they were before training joined each with the word."""
    joined = "target[0] & "
    return [x.replace(joined, "") for x in map(str, recipe.templates) if x.startswith(joined)]
