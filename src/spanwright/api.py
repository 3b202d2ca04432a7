"""Train, load, evaluate and score: the public functions."""

import os
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any, cast

import numpy as np

from spanwright import files
from spanwright.corpora import Source, labelled_docs
from spanwright.doc import Doc
from spanwright.errors import (
    CorpusError,
    ModelError,
    SpanwrightError,
    TemplateError,
    choices,
    quoted,
)
from spanwright.features.plan import Plan
from spanwright.features.templates import Attribute, Functions, parse_templates
from spanwright.formats import Reading
from spanwright.metrics import Report
from spanwright.pipeline import Model, read_model
from spanwright.tasks import Annotator, corpus, lists, task_named
from spanwright.tasks.batch import batches
from spanwright.tasks.pairing import predicted_label
from spanwright.tokenizer import choose

BUNDLED = ("en",)
LEARNERS = ("crf",)


def train(
    task: str,
    data: Source | lists.Sentences,
    labels: lists.Sentences | None = None,
    *,
    dev: Source | tuple[Any, ...] | None = None,
    label: str | int | None = None,
    learner: str = "crf",
    features: files.PathLike | Iterable[str] | None = None,
    functions: Functions | None = None,
    columns: lists.Columns | None = None,
    credits: Iterable[str] = (),
    threads: int | None = None,
    seed: int = 0,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Model:
    """Train a model for the task "tag" or "spans".

    data       paths or Docs; or lists of words, with `labels` and any extra `columns`
    dev        held-out data that decides when to stop: paths, Docs, or (sentences, labels)
    label      the column of labels, by name or by number from 1
    features   a file of templates, or a list of them
    functions  your own functions of a word, by the names that the templates use
    credits    lines to keep in the model, such as the data's authors and licence
    threads    the most threads to use. The learner "crf" needs only one.
    format, encoding, offsets  as for `read`
    """
    kind = task_named(task)
    if learner not in LEARNERS:
        raise SpanwrightError(
            f"there is no learner {quoted(learner)}. {choices(learner, LEARNERS)}"
        )
    if seed < 0 or (threads is not None and threads < 1):
        raise SpanwrightError("the seed must be at least 0, and threads at least 1.")
    plan, functions = _plan(features, functions or {}, kind)
    reading, name, spans = Reading(format, encoding, offsets, True), _name(label), task == "spans"

    if labels is None:
        examples = corpus.from_docs(labelled_docs(data, reading), name, plan.columns, spans)  # type: ignore[arg-type]
    else:
        examples = corpus.from_lists(data, labels, columns, plan.columns, spans)
    _require_examples(len(examples.tokens), data)
    tokenizer = examples.tokenizer
    if tokenizer is None:
        counts = np.bincount(examples.tokens)
        tokenizer = choose.for_tokens(examples.types.only(0), counts, examples.sample)

    held_out = None
    if _are_lists(dev):
        words, tags, *extra = cast(Any, dev)
        held_out = corpus.from_lists(words, tags, extra[0] if extra else None, plan.columns, spans)
    elif dev is not None:
        docs = labelled_docs(dev, reading)
        held_out = corpus.from_docs(docs, name, plan.columns, spans, tokenizer)
    if held_out:
        _require_examples(len(held_out.tokens), dev)
    annotator = kind.train(examples, held_out, plan, functions, seed)
    return Model(tokenizer, [annotator], [credits] if isinstance(credits, str) else credits)


def _name(label: str | int | None) -> str | None:
    return None if label is None else str(label)


def _are_lists(data: object) -> bool:
    """Whether this is (sentences, labels), and perhaps columns."""
    if not isinstance(data, tuple | list) or len(data) not in (2, 3):
        return False
    return not isinstance(data[0], str | os.PathLike | Doc)


def _require_examples(count: int, source: object) -> None:
    if not count:
        paths = source if isinstance(source, list) else [source]
        names = [files.display_name(p) for p in paths if isinstance(p, str | os.PathLike)]
        raise CorpusError(f"{', '.join(names) or 'the data'}: there are no examples. Add some.")


def _plan(
    features: files.PathLike | Iterable[str] | None, functions: Functions, kind: type[Annotator]
) -> tuple[Plan, Functions]:
    """The plan of the templates, and the functions that they use."""
    source, lines = "features", ["default"]
    if isinstance(features, str) and ("\n" in features or features.endswith(("]", "}"))):
        lines = features.splitlines()
    elif isinstance(features, str | os.PathLike):
        source, lines = files.display_name(features), list(files.read_lines(features))
    elif features is not None:
        lines = list(map(str, features))
    templates = parse_templates(lines, functions, kind.default_templates, source)
    used = {atom.attribute.name for template in templates for atom in template.atoms}
    for name in used.intersection(functions):
        if Attribute(name).code:
            raise TemplateError(f"{name} is a built-in attribute. Rename your function.")
    functions = {name: function for name, function in functions.items() if name in used}
    return Plan(templates, functions), functions


def load(name: files.PathLike, *, functions: Functions | None = None) -> Model:
    """Open a model file, or the bundled "en". Nothing in the file is ever run as code."""
    path = resources.files("spanwright") / f"models/{name}.sw" if name in BUNDLED else Path(name)
    try:
        with path.open("rb") as file:
            return read_model(file, os.fspath(name), functions or {})
    except OSError as error:
        raise ModelError(
            f"{name}: cannot read the model: {files.reason(error)}. "
            f"Give a file that `train` wrote, or a bundled model: {', '.join(BUNDLED)}."
        ) from error


def _docs(data: Any, reading: Reading) -> list[Doc]:
    if _are_lists(data):
        sentences = lists.as_lists(data[0], "sentences")
        named = {**(data[2] if len(data) == 3 else {}), "tags": data[1]}
        layers = {
            k: lists.matching(v, k.replace("tags", "labels"), sentences) for k, v in named.items()
        }
        docs = [
            Doc.from_words(words, **{name: values[i] for name, values in layers.items()})
            for i, words in enumerate(sentences)
            if len(words)
        ]
    else:
        docs = list(labelled_docs(data, reading))
    _require_examples(len(docs), data)
    return docs


def evaluate(
    model: Model | files.PathLike,
    gold: Source | lists.Sentences,
    labels: lists.Sentences | None = None,
    *,
    label: str | int | None = None,
    columns: lists.Columns | None = None,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Report:
    """Score a model on labelled data, given as for `train`. Gold tokens are used where given.

    Of a model with several layers, this scores the one named by `label`, or else the one that
    the data has.
    """
    model = model if isinstance(model, Model) else load(model)
    data = gold if labels is None else (gold, labels, columns or {})
    docs = _docs(data, Reading(format, encoding, offsets, True))
    annotator, name = _choose_layer(model, docs[0], _name(label))
    predicted, known = [], []
    for batch in batches((doc.copy() for doc in docs), model.tokenizer):
        seen, usual = annotator.lexicon.look_up(batch.words)
        known.append(seen)
        annotator.fill(batch, "baseline", usual, None)
        annotator.annotate(batch, "predicted")
        predicted += batch.docs
    report = annotator.compare(docs, name, predicted, "predicted", np.concatenate(known))
    report.baseline = annotator.compare(docs, name, predicted, "baseline").score
    return report


def _choose_layer(model: Model, doc: Doc, label: str | None) -> tuple[Annotator, str | None]:
    """The annotator to score, and the gold column that matches it."""
    annotators = model.annotators
    if label and (name := doc.find_layer(label) or label) in annotators:
        return annotators[name], label
    task = "spans" if doc.span_layers else "tag"
    suitable = [a for a in annotators.values() if a.task == task] or list(annotators.values())
    tags = set(doc.token_layers.get(doc.find_layer(label or "") or "", doc.tags))
    annotator = max(suitable, key=lambda annotator: len(tags.intersection(annotator.labels)))
    column = annotator.info.get("column")
    return annotator, label or (column if column in doc.token_layers else None)


def score(
    task: str,
    gold: Source | lists.Sentences,
    predicted: Source | lists.Sentences,
    *,
    label: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Report:
    """Score predictions from any tool. Both sides are paths, Docs, or lists of lists of labels."""
    kind, reading = task_named(task), Reading(format, encoding, offsets, True)
    sides: list[Any] = [gold, predicted]
    if isinstance(gold, list) and gold and isinstance(gold[0], list | tuple):
        blanks = [["_"] * len(tags) for tags in lists.as_lists(gold, "gold")]
        sides = [(blanks, gold), (blanks, lists.matching(predicted, "predicted", blanks))]
    right, given = (_docs(side, reading) for side in sides)
    return kind.compare(
        right, _name(label), given, predicted_label(right[0], given[0], _name(label))
    )
