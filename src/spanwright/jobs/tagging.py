"""Train taggers and finders of spans."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from spanwright import files, options
from spanwright.corpora import Source, are_lists, labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import SpanwrightError
from spanwright.evaluation import evaluate
from spanwright.features.foreign import Table
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.resources import Resources
from spanwright.features.templates import Functions
from spanwright.formats import Reading, crfsuite_data
from spanwright.jobs import listed, numbering
from spanwright.learn import LEARNERS
from spanwright.learn.problem import Settings
from spanwright.neural.design import Design
from spanwright.pipeline import Model
from spanwright.tasks import corpus, lists, task_named, training
from spanwright.tasks.corpus import Corpus, Wanted
from spanwright.tokenizer import Tokenizer, choose


def train(
    data: Any, labels: Any = None, *, task: str, reading: Reading, settings: Settings,
    credits: Iterable[str], dev: Any = None, label: Any = None, learner: str = "crf",
    features: Features | None = None, functions: Functions | None = None,
    columns: lists.Columns | None = None, vectors: Any = None, gazetteer: Any = None,
    patterns: Any = None, weights: str | Sequence[float] | None = None, unknown: str | None = None,
    start: Model | files.PathLike | None = None, skip_chain: bool = False, pairs: str | None = None,
    l1: float | None = None, l2: float | None = None, iterations: int | None = None,
    trigrams: bool | None = None, unlabelled: Source | None = None,
    dictionary: options.Dictionary | None = None, design: Design | None = None,
) -> Model:  # fmt: skip
    used = {name for name, value in locals().items() if value is not None and value is not False}
    kind, functions, layers = task_named(task), functions or {}, _layers(label, labels)
    settings = options.settings(
        settings.seed, settings.threads, pairs, l1, l2, iterations, trigrams
    )
    used |= {f"the task {task}", *["several labels"] * (len(layers) > 1)}
    if not design:
        options.check_options(learner, used, off=["trigrams"] * (trigrams is False))

    first = None
    if labels is None and not are_lists(data) and dictionary is None:
        docs = labelled_docs(data, reading)
        first = next(docs, None)
        require_examples(first is not None, data)
        data = chain([first], docs)  # It may be a stream, so the Doc that is looked at goes back.

    def table() -> Table:
        if first is None:
            found = numbering.of_lists(_Lists(*data).columns if labels is None else columns)
        else:
            found = numbering.of_doc(first, layers, task == "spans")
        return found._replace(chained=learner not in ("logistic", "bayes"))

    earlier, annotator = (
        (None, None)
        if start is None
        else options.starting_point(start, task, functions, options.listed(label))
    )
    lines = [*(earlier.credits if earlier else ()), *credits]
    if first is not None and crfsuite_data.holds(first):
        if design:
            raise SpanwrightError(
                f"the learner {learner} reads words, and this file lists features."
            )
        held = None if dev is None else labelled_docs(dev, reading)
        trained = listed.train(kind, data, held, learner, settings, unknown, annotator, used)
        return Model(Tokenizer(), [trained], lines)
    if annotator:
        recipe = annotator.network.recipe
    elif design:
        recipe = Recipe([], {}, Resources())
    else:
        resources = options.read_resources(gazetteer, patterns, vectors)
        default = kind.default_templates + resources.default_templates()
        templates = read_templates(
            features, functions, LEARNERS[learner].templates or default, table
        )
        recipe = Recipe(templates, functions, resources)
        options.check_resources(resources, recipe)
    if recipe.pair_plan:
        options.check_options(learner, used | {"transition templates"})

    reader = Reader(reading, earlier.tokenizer if earlier else None)
    source: Any = data if labels is None else _Lists(data, labels, columns)
    source, held_out = reader.reusable(source) if layers[1:] else source, reader.reusable(dev)
    known, goals = options.read_dictionary(dictionary), []
    for name, its_kind in zip(layers, [task_named("tag")] * len(layers[1:]) + [kind], strict=True):
        wanted = Wanted(its_kind.task == "spans", name, recipe.columns, unknown, weights)
        examples = reader.with_dictionary(data, known) if known else reader.labelled(source, wanted)
        if unlabelled is not None:
            examples = examples.followed_by(reader.unlabelled(unlabelled))
        judged = None if dev is None else reader.labelled(held_out, wanted._replace(weights=None))
        goals.append(training.Goal(its_kind, examples, judged))

    job = training.Job(goals, recipe, learner, settings, skip_chain, annotator, known, design)
    model = Model(reader.tokenizer or Tokenizer(), training.train(job), lines)
    if judged and task == "spans" and not judged.column and not are_lists(dev):
        # Training saw these spans fitted to tokens; the score is of the spans as they were given.
        model.info["dev_score"] = evaluate(model, held_out, label=layers[-1]).score
    return model


def _layers(label: object, labels: object) -> list[str | None]:
    """The name of each layer to learn; None for the data's own."""
    names = options.listed(label)
    if names and labels is not None:
        raise SpanwrightError("label names a column of a file. With lists, leave it out.")
    if isinstance(labels, Mapping):
        names = list(labels)
        require_examples(len(names), labels)
    return [*map(str, names)] or [None]


class _Lists(NamedTuple):
    sentences: Any
    labels: Any
    columns: lists.Columns | None = None


@dataclass
class Reader:
    """Reads each corpus of a job with one tokenizer: the one that best fits the first."""

    reading: Reading
    tokenizer: Tokenizer | None

    def reusable(self, source: Any) -> Any:
        """The same data, in a form that can be read more than once."""
        if isinstance(source, _Lists) or are_lists(source):
            return _Lists(lists.as_lists(source[0], "sentences"), *source[1:])
        return None if source is None else list(labelled_docs(source, self.reading)) or source

    def labelled(self, source: Any, wanted: Wanted) -> Corpus:
        if isinstance(source, _Lists) or are_lists(source):
            found = corpus.from_lists(*_Lists(*source), wanted)
        else:
            found = corpus.from_docs(labelled_docs(source, self.reading), wanted, self.tokenizer)
        return self._accepted(found, source)

    def unlabelled(self, source: Any) -> Corpus:
        is_lists = isinstance(source, list) and source and isinstance(source[0], list | tuple)
        docs = map(Doc.from_words, source) if is_lists else source
        found = corpus.unlabelled(
            labelled_docs(docs, replace(self.reading, labelled=False)), self.tokenizer
        )
        return self._accepted(found, source)

    def with_dictionary(self, source: Any, words: Iterable[str]) -> Corpus:
        """Plain text, and then each word alone with no importance, so that the model knows it."""
        text, listed = self.unlabelled(source), self.unlabelled([[word] for word in words if word])
        return text.followed_by(replace(listed, importance=listed.importance * np.float32(0)))

    def _accepted(self, found: Corpus, source: Any) -> Corpus:
        require_examples(len(found.tokens), source)
        self.tokenizer = self.tokenizer or found.tokenizer
        if self.tokenizer is None:
            counts = np.bincount(found.tokens)
            self.tokenizer = choose.for_tokens(found.types.only(0), counts, found.sample)
        return found
