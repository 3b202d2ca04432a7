"""Score a model, or a file of predictions: the public functions."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from spanwright import files, schemes
from spanwright.corpora import Source, are_lists, labelled_docs, require_examples, rereadable
from spanwright.doc import Doc
from spanwright.errors import DataWarning, SpanwrightError, choices, named, quoted
from spanwright.facts import carb
from spanwright.formats import Reading, foreign
from spanwright.jobs import (
    analyses,
    classifying,
    coref_scores,
    language,
    lemma_scores,
    link_scores,
    restoring,
    role_scores,
    senses,
    tree_scores,
    treebanks,
)
from spanwright.metrics import Report
from spanwright.metrics.report import Outcomes
from spanwright.options import are_labels, with_text
from spanwright.pipeline import Model, load
from spanwright.tasks import TASKS, lists, task_named
from spanwright.tasks.base import Annotator
from spanwright.tasks.batch import batches
from spanwright.tasks.gold import layer_name
from spanwright.tasks.pairing import match_layers
from spanwright.tasks.ranker import Ranker
from spanwright.tasks.restore import Restorer
from spanwright.tasks.segment import Segments
from spanwright.tasks.sense import Senses
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tokenizer.segmenter import Segmenter

# Tasks that bring their own scoring. Each module has:
#   suits(doc)                                whether a gold Doc is plainly for this task
#   evaluate(model, annotator, docs, given)   `given` is one of its GIVEN, whose first is usual
#   score(gold, predicted)                    of two lists of Docs
_OWN: dict[str, ModuleType] = {"roles": role_scores, "coref": coref_scores, "link": link_scores}
_READERS = ("classify", "sense", "lm")  # Tasks that read their data in their own way
_USUAL = Reading(None, None, None, True)


def _docs(data: Any, reading: Reading) -> list[Doc]:
    docs = lists.to_docs(*data) if are_lists(data) else list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    return docs


def evaluate(
    model: Model | files.PathLike,
    gold: Source | Iterable[Any],
    labels: Any = None,
    *,
    label: str | int | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    columns: lists.Columns | None = None,
    raw: bool | None = None,
    given: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    report: files.PathLike | None = None,
    train: Source | tuple[Any, Any] | None = None,
) -> Report:
    """Score a model on labelled data, given as for `train`. Gold tokens are used where given.

    Of a model with several layers, this scores the one named by `label`, or else the one that
    the data has. A parser or a pipeline is scored on all its layers: from the `raw` text if it has
    a trained segmenter, and else from the gold words. For roles, coreference and links, `given`
    says how much of the gold annotation the model starts from.

    report  an HTML file to write, with intervals, confusions and the errors explained
    train   the model's training data, for the report's learning curve
    """
    if report is not None:
        gold, train = rereadable(gold), rereadable(train)
        files.check_page(report, model, gold, train)
    elif train is not None:
        raise SpanwrightError("train is for a report's learning curve. Add --report FILE.html.")
    loaded = model if isinstance(model, Model) else load(model)
    reading = Reading(format, encoding, offsets, True)
    found = scored(loaded, gold, labels, label, text_column, columns, raw, given, reading)
    if report is not None:
        from spanwright.reports import evaluated

        evaluated.write(report, found, loaded, gold, train, text_column, reading)
    found.outcomes = None
    return found


def scored(
    model: Model, gold: Any, labels: Any = None, label: str | int | None = None,
    text_column: Any = None, columns: lists.Columns | None = None, raw: bool | None = None,
    given: str | None = None, reading: Reading = _USUAL,
) -> Report:  # fmt: skip
    """As `evaluate`, but the Report keeps its `outcomes`."""
    format, encoding = reading.format, reading.encoding
    is_plain = all(x is None for x in (labels, label, text_column, raw, given, format))
    if is_plain and "dependencies" in model.layers and carb.recognises(gold, encoding):
        return carb.evaluate(model, gold, encoding)
    if str(label).lower() in ("head", "deprel") and "dependencies" in model.layers:
        label = "dependencies"
    last = model.annotators.get(str(label), model.annotators[model.layers[-1]])
    if (
        label is None
        and labels is None
        and not are_lists(gold)
        and model.layers[1:]
        and last.task not in _READERS
    ):
        gold = _docs(gold, with_text(reading, text_column))
        last = _suited(model, gold[0], raw, given) or last
    is_whole = last.task in ("segment", "dependencies") and label in (None, last.layer)
    if raw is not None and not is_whole:
        raise SpanwrightError(
            "raw is for scoring a segmenter or dependencies, on CoNLL-U. Leave it out."
        )
    if own := _OWN.get(last.task):
        if labels is not None:
            raise SpanwrightError(f"{last.task} is scored on files or Docs. Leave the labels out.")
        named("choice for given", given or own.GIVEN[0], dict.fromkeys(own.GIVEN))
        docs = _docs(gold, with_text(reading, text_column))
        found: Report = own.evaluate(model, last, docs, given or own.GIVEN[0])
        return _checked(found) if last.task == "roles" else found
    if given is not None:
        raise SpanwrightError(f"given is for scoring {' or '.join(_OWN)}. Leave it out.")
    if last.task == "classify":
        return _checked(classifying.evaluate(model, gold, labels, label, text_column, reading))
    if last.task == "constituents" and label in (None, last.layer):
        return treebanks.evaluate(last, gold, labels, reading)
    reading = with_text(reading, text_column)
    if is_whole:
        return analyses.evaluate(model, gold, labels, reading, raw)
    if last.task == "lm" or isinstance(last, Restorer):
        if labels is not None or label not in (None, last.layer):
            raise SpanwrightError("this model is scored on plain text. Leave the labels out.")
        reading = replace(reading, labelled=False)
        if isinstance(last, Restorer):
            return restoring.evaluate(last, gold, reading)
        return language.evaluate(model, gold, reading)
    if isinstance(last, Senses):
        label = None if label == last.layer else label
        return _checked(senses.evaluate(model, last, gold, labels, label, reading))
    data = gold if labels is None else (gold, labels, columns or {})
    docs = _docs(data, reading)
    meant = model.annotators.get(docs[0].find_layer(str(label)) or "", last)
    if isinstance(meant, Ranker):
        return lemma_scores.evaluate(meant, docs, model.tokenizer, label)
    annotator, name = _choose_layer(model, docs[0], None if label is None else str(label))
    predicted, known = [], []
    for batch in batches((doc.copy() for doc in docs), model.tokenizer):
        if isinstance(annotator, SequenceAnnotator) and len(annotator.lexicon.words.offsets):
            seen, usual = annotator.lexicon.look_up(batch.words)
            known.append(seen)
            annotator.fill(batch, "baseline", usual, None)
        annotator.annotate(batch, "predicted")
        predicted += batch.docs
    compare = task_named(annotator.task).compare
    is_known = np.concatenate(known) if known else None
    report = compare(docs, name, predicted, "predicted", is_known)
    report.outcomes = Outcomes(annotator, docs, predicted, column=name, known=is_known)
    report.baseline = compare(docs, name, predicted, "baseline").score if known else None
    report.gold_layer = layer_name(docs[0], name, annotator.task == "spans")
    report.predicted_layer = annotator.layer
    return _checked(report)


def _suited(model: Model, doc: Doc, raw: bool | None, given: str | None) -> Annotator | None:
    """The annotator whose task the gold data is plainly for, and that takes the options."""
    by_task = {a.task: a for a in model.annotators.values() if not isinstance(a, Ranker)}
    suited = [task for task in _OWN if task in by_task and _OWN[task].suits(doc)]
    if suited and raw is None:
        return by_task[max(suited, key=lambda task: given in _OWN[task].GIVEN)]
    if doc.trees and "constituents" in by_task and raw is None:
        return by_task["constituents"]
    if analyses.has_heads(doc) and "dependencies" in by_task:
        return by_task["dependencies"]
    is_conllu = doc.layout and doc.layout.format == "conllu" and not doc.span_layer
    if is_conllu and isinstance(model.tokenizer, Segmenter):
        return Segments()
    return next((by_task[task] for task in TASKS if task in by_task), None)


def _checked(report: Report) -> Report:
    gold = [label for label, counts in report.labels.items() if counts.gold]
    given = [label for label, counts in report.labels.items() if counts.predicted]
    if report.total.gold >= 20 and given and not set(gold).intersection(given):
        warnings.warn(
            f"the gold labels ({', '.join(gold[:5])}) and the predicted ones "
            f"({', '.join(given[:5])}) have none in common. Check the model and --label.",
            DataWarning,
            stacklevel=3,
        )
    return report


def _choose_layer(model: Model, doc: Doc, label: str | None) -> tuple[Annotator, str | None]:
    """The annotator to score, and the gold column that matches it."""
    annotators = {name: a for name, a in model.annotators.items() if a.task in TASKS}
    if not annotators:
        raise SpanwrightError(
            f"the model has no layer {quoted(label)}. {choices(str(label), model.layers)}"
        )
    if label and (name := doc.find_layer(label) or label) in annotators:
        return annotators[name], label
    tags = set(doc.token_layers.get(doc.find_layer(label or "") or "", doc.tags))
    of_spans = (
        all(map(schemes.split_tag, tags)) if label and doc.find_layer(label) else doc.span_layer
    )
    task = "spans" if of_spans else "tag"
    suitable = [a for a in annotators.values() if a.task == task] or list(annotators.values())
    annotator = max(suitable, key=lambda annotator: len(tags.intersection(annotator.labels)))
    column = annotator.info.get("column")
    return annotator, label or (column if column in doc.token_layers else None)


def score(
    task: str,
    gold: Source | lists.Sentences,
    predicted: Source | lists.Sentences,
    *,
    label: str | int | None = None,
    predicted_label: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Report:
    """Score predictions from any tool. Both sides are paths, Docs, or lists of lists of labels.

    Unless `predicted_label` names it, the predicted layer is the one that is new or changed.
    """
    named(
        "task to score",
        task,
        dict.fromkeys(
            (*TASKS, "classify", "sense", "lemma", "constituents", *analyses.HEADLINES, *_OWN)
        )
        | {"extract": None},
    )
    reading = Reading(format, encoding, offsets, True)
    if task in _OWN or task == "extract":
        if label is not None or predicted_label is not None:
            raise SpanwrightError(f"{task} has no column to choose. Leave the label out.")
        if task == "extract":
            return carb.score(gold, predicted, encoding)
        found: Report = _OWN[task].score(_docs(gold, reading), _docs(predicted, reading))
        return _checked(found) if task == "roles" else found
    if task == "constituents":
        return tree_scores.score(gold, predicted, label, predicted_label, reading)
    if task in analyses.HEADLINES:
        if label is not None or predicted_label is not None:
            raise SpanwrightError(f"{task} is scored on every layer. Leave the label out.")
        return analyses.score(task, gold, predicted, reading)
    if task in ("classify", "sense"):
        module = classifying if task == "classify" or are_labels(gold) else senses
        return _checked(module.score(gold, predicted, label, predicted_label, reading))
    sides: list[Any] = [gold, predicted]
    first = (
        gold[0] if isinstance(gold, Sequence) and gold and not foreign.recognises(gold) else None
    )
    if isinstance(first, list | tuple) and not foreign.recognises(first):
        blanks = [["_"] * len(tags) for tags in lists.as_lists(gold, "gold")]
        sides = [(blanks, gold), (blanks, lists.matching(predicted, "predicted", blanks))]
    right, given = (_docs(side, reading) for side in sides)
    if task == "lemma":
        return lemma_scores.score(right, given, label, predicted_label)
    ours = layer_name(right[0], None if label is None else str(label), task == "spans")
    if predicted_label is None:
        ours, theirs = match_layers(right, given, ours, label is not None, task == "spans")
    else:
        theirs = str(predicted_label)
    report = task_named(task).compare(right, ours, given, theirs)
    report.gold_layer, report.predicted_layer = ours, layer_name(given[0], theirs, task == "spans")
    return _checked(report)
