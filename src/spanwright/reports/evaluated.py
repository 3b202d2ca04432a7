"""The report of `evaluate`."""

import warnings
from typing import Any

from spanwright import files
from spanwright.corpora import labelled_docs
from spanwright.errors import DataWarning, SpanwrightError
from spanwright.evaluation import scored
from spanwright.formats import Reading
from spanwright.metrics import Report
from spanwright.options import with_text
from spanwright.pipeline import Model
from spanwright.reports import curves, page
from spanwright.reports.analysis import Analysis
from spanwright.reports.studies import analysed
from spanwright.review.choices import Choices
from spanwright.review.examples import LabelledData
from spanwright.review.trials import Lists, sequence_lists
from spanwright.tasks.texts import texts_of

_CURVED = ("tag", "spans", "classify", "sense")


def write(
    path: files.PathLike, report: Report, model: Model, gold: Any, train: Any, text_column: Any,
    reading: Reading,
) -> None:  # fmt: skip
    curve = None
    if train is not None:
        curve = _curve(report, model, train, text_column, reading)
    elif report.task in _CURVED and report.outcomes:
        how = "--train FILE to the command, or train= in Python"
        curve = curves.Curve([], f"A learning curve needs the model's training data. Add {how}.")
    about = f"The layer {report.predicted_layer}" if report.predicted_layer else "The model"
    info = getattr(report.outcomes and report.outcomes.annotator, "info", {})
    if info.get("learner") and (size := info.get("sentences") or info.get("examples")):
        about += f" ({info['learner']}, trained on {size:,} examples)"
    about += f", scored on {page.name_of(gold)}"
    about += f" against the gold {report.gold_layer}." if report.gold_layer else "."
    page.write(path, report, analysed(report, model.tokenizer), curve, about)


def _curve(
    report: Report, model: Model, train: Any, text_column: Any, reading: Reading
) -> curves.Curve:
    try:
        options = curves.options_of(report.outcomes and report.outcomes.annotator)
    except SpanwrightError as error:
        message = f"here is no learning curve, as the training cannot be repeated: {error}."
        warnings.warn(f"t{message}", DataWarning, stacklevel=4)
        return curves.Curve([], f"T{message}")
    assert report.outcomes
    if tagger := options.get("tagger"):
        options["tagger"] = Model(model.tokenizer, [tagger])
    data = _training(report, model, train, text_column, reading)

    def measure(share: float) -> tuple[Report, Analysis]:
        found = _rescored(report, model, curves.trained(report.task, data, share, options))
        return found, analysed(found, model.tokenizer)

    size = len(data.examples)
    whole = curves.point(size, *measure(1.0))
    note = f"The model's own templates and learner, trained on parts of {page.name_of(train)}. "
    if f"{whole.score:.2f}" == f"{report.score:.2f}":
        note += "On all of it, they score as the model does."
    else:
        note += (
            f"On all of it they score {whole.score:.2f}, and the model {report.score:.2f}: it had "
            "other data, or options that it does not record, such as --dev, --start or --weights."
        )
    return curves.Curve([*curves.smaller_points(size, measure), whole], note)


def _training(report: Report, model: Model, train: Any, text: Any, reading: Reading) -> Lists:
    assert report.outcomes
    annotator, is_lists = report.outcomes.annotator, isinstance(train, tuple)
    label = None if is_lists else annotator.info.get("column")
    if report.task in ("tag", "spans"):
        reading = with_text(reading, text)
        if label:  # The same data may have come in another format, whose columns have other names.
            train = list(labelled_docs(train, reading))
            label = (
                label if any(x.find_layer(label) or label in x.span_layers for x in train) else None
            )
        data = LabelledData(train, report.task, label, reading, model.tokenizer)
        return sequence_lists(data.examples, annotator.columns)
    if report.task == "classify" and text is None and annotator.fields != ("text",):
        text = None if is_lists else annotator.fields
    multiple = report.metric != "accuracy"
    choices = Choices.read(report.task, train, label, text, reading, multiple)
    return Lists(*choices.lists(choices.examples))


def _rescored(report: Report, model: Model, retrained: Model) -> Report:
    """Another model's scores on the same examples, which may have come from a stream."""
    assert report.outcomes
    annotator, gold, _, items, column = report.outcomes[:5]
    if report.task == "classify":
        if annotator.fields[1:]:
            texts = texts_of(items, annotator.fields)
            items = list(zip(texts[::2], texts[1::2], strict=True))
        elif not annotator.features.reader.recipe.columns:
            items = texts_of(items, annotator.fields)
        names, judged = gold[0].names(), gold[0].labelled.nonzero()[0].tolist()
        labels = [list(names[n]) if annotator.multiple else names[n][0] for n in judged]
        return scored(retrained, [items[n] for n in judged], labels)
    if report.task == "sense":
        docs, marks = items[:2]
        if marks is not None:
            docs = [
                (doc, *mark[: 2 + bool(mark.word)])
                for doc, some in zip(docs, marks, strict=True)
                for mark in some
            ]
        return scored(retrained, docs, gold)
    (layer,) = retrained.annotators.values()
    layer.decoding = annotator.decoding  # type: ignore[attr-defined]
    return scored(Model(model.tokenizer, [layer]), gold, label=column)
