"""Train a model: the public function."""

import os
from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from spanwright import files
from spanwright.corpora import Source, are_lists, labelled_docs, require_examples
from spanwright.errors import (
    SpanwrightError,
    TemplateError,
    choices,
    quoted,
)
from spanwright.evaluation import evaluate
from spanwright.features.plan import Plan
from spanwright.features.templates import Attribute, Functions, parse_templates
from spanwright.formats import Reading
from spanwright.pipeline import Model
from spanwright.tasks import Annotator, corpus, lists, task_named
from spanwright.tokenizer import choose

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
    if not isinstance(seed, int | np.integer) or seed < 0 or (threads is not None and threads < 1):
        raise SpanwrightError("the seed must be a number from 0, and threads at least 1.")
    plan, functions = _plan(features, functions or {}, kind)
    reading, name, spans = (
        Reading(format, encoding, offsets, True),
        None if label is None else str(label),
        task == "spans",
    )

    if labels is None:
        examples = corpus.from_docs(labelled_docs(data, reading), name, plan.columns, spans)  # type: ignore[arg-type]
    else:
        examples = corpus.from_lists(data, labels, columns, plan.columns, spans)
    require_examples(len(examples.tokens), data)
    tokenizer = examples.tokenizer
    if tokenizer is None:
        counts = np.bincount(examples.tokens)
        tokenizer = choose.for_tokens(examples.types.only(0), counts, examples.sample)

    held_out = None
    if are_lists(dev):
        words, tags, *extra = cast(Any, dev)
        held_out = corpus.from_lists(words, tags, extra[0] if extra else None, plan.columns, spans)
    elif dev is not None:
        dev = list(labelled_docs(dev, reading)) or dev
        held_out = corpus.from_docs(
            labelled_docs(dev, reading), name, plan.columns, spans, tokenizer
        )
    if held_out:
        require_examples(len(held_out.tokens), dev)
    annotator = kind.train(examples, held_out, plan, functions, int(seed))
    model = Model(tokenizer, [annotator], [credits] if isinstance(credits, str) else credits)
    if held_out and spans and not held_out.column and not are_lists(dev):
        # Training saw these spans fitted to tokens; the score is of the spans as they were given.
        model.info["dev_score"] = evaluate(model, cast(Any, dev), label=label).score
    return model


def _plan(
    features: files.PathLike | Iterable[str] | None, functions: Functions, kind: type[Annotator]
) -> tuple[Plan, Functions]:
    """The plan of the templates, and the functions that they use."""
    source, lines = "features", ["default"]
    if isinstance(features, str) and (
        "\n" in features or features.endswith(("]", "}")) or features == "default"
    ):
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
