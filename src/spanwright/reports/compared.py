"""The report of `compare`: the reference learner is trained once more, and taken apart."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

from spanwright import files
from spanwright.doc import Doc
from spanwright.evaluation import scored
from spanwright.figures import scored_on
from spanwright.metrics import Report
from spanwright.pipeline import Model
from spanwright.reports import curves, page
from spanwright.reports.analysis import Analysis, Mistake, Shown
from spanwright.reports.studies import analysed
from spanwright.review.trials import Trials


def _pooled(comparison: Any, folds: Iterable[tuple[Model, Report]]) -> tuple[Report, Analysis]:
    pooled, analysis = Report(comparison.task, comparison.metric, Counter()), None
    for model, report in folds:
        pooled.pairs.update(report.pairs)
        analysis = analysed(report, model.tokenizer, analysis)
    assert analysis
    return pooled, analysis


def _placed(mistake: Mistake, example: Any) -> Shown:
    where = example.where if isinstance(example.where, str) else example.where()
    return mistake.show()._replace(where=where)


def write(
    path: files.PathLike, comparison: Any, trials: Trials, recipe: dict[str, Any], data: Any
) -> None:
    options = {**trials.options, **recipe, "learner": comparison.reference}

    def run(share: float) -> tuple[Report, Analysis]:
        models = ((curves.trained(trials.task, a, share, options), b) for a, b in trials.folds)
        reports = ((model, scored(model, *b[:2], columns=b.columns)) for model, b in models)
        return _pooled(comparison, reports)

    report, analysis = run(1.0)
    analysis.mistakes = [
        x._replace(show=partial(_placed, x, trials.held_out[x.unit])) for x in analysis.mistakes
    ]
    size = round(sum(len(train.examples) for train, _ in trials.folds) / len(trials.folds))
    whole = curves.Point(size, report.score, page.reference_of(comparison).interval)
    note = f"{comparison.reference}, trained on parts of the data, and scored as above."
    curve = curves.Curve([*curves.smaller_points(size, run), whole], note)
    page.write(path, report, analysis, curve, _about(comparison, data), comparison)


def write_roles(
    path: files.PathLike, comparison: Any, models: Iterable[tuple[Model, list[Doc]]], data: Any
) -> None:
    reports = ((model, scored(model, test, label="roles")) for model, test in models)
    page.write(path, *_pooled(comparison, reports), None, _about(comparison, data), comparison)


def _about(comparison: Any, data: Any) -> str:
    return f"Trained on {page.name_of(data)}. {scored_on(comparison)}."
