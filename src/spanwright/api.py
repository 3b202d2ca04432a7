"""Make a model, by training or from rules: the public functions."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from inspect import signature
from typing import Any

from spanwright import files, options
from spanwright.corpora import Source
from spanwright.errors import SpanwrightError, named
from spanwright.features.conditions import read_conditions
from spanwright.features.matching import Patterns, WordList
from spanwright.features.recipe import Features
from spanwright.features.rule_files import Rules
from spanwright.features.templates import Functions
from spanwright.formats import Reading
from spanwright.grammars.grammar import Grammar
from spanwright.jobs import (
    classifying,
    constituents,
    coref,
    dependencies,
    language,
    lemmas,
    linking,
    restoring,
    roles,
    segmenting,
    senses,
    tagging,
)
from spanwright.jobs.knowledge import Knowledge
from spanwright.jobs.marked_words import Inventory
from spanwright.pipeline import Model
from spanwright.tasks import lists
from spanwright.tasks.classify import RuleClassifier
from spanwright.tasks.rules import RuleAnnotator
from spanwright.tasks.values import ValueAnnotator
from spanwright.tokenizer import Tokenizer

Column = str | int
_TRAINERS: dict[str, Callable[..., Model]] = {
    "tag": partial(tagging.train, task="tag"),
    "spans": partial(tagging.train, task="spans"),
    "classify": classifying.train,
    "sense": senses.train,
    "segment": segmenting.train,
    "lemma": lemmas.train,
    "link": linking.train,
    "dependencies": dependencies.train,
    "pipeline": dependencies.train_pipeline,
    "lm": language.train,
    "constituents": constituents.train,
    "roles": roles.train,
    "coref": coref.train,
}
_COMMON = ("task", "data", "credits", "threads", "seed", "format", "encoding", "offsets")


def train(
    task: str,
    data: Source | Iterable[Any],
    labels: Iterable[Any] | None = None,
    *,
    dev: Source | tuple[Any, ...] | None = None,
    label: Column | Sequence[Column] | None = None,
    text_column: Column | Sequence[Column] | None = None,
    learner: str | None = None,
    features: Features | None = None,
    functions: Functions | None = None,
    columns: lists.Columns | None = None,
    vectors: options.Vectors | None = None,
    gazetteer: Rules | WordList | None = None,
    patterns: Rules | Patterns | None = None,
    weights: str | Sequence[float] | None = None,
    unknown: str | None = None,
    start: Model | files.PathLike | None = None,
    skip_chain: bool = False,
    pairs: str | None = None,
    l1: float | None = None,
    l2: float | None = None,
    iterations: int | None = None,
    trigrams: bool | None = None,
    unlabelled: Source | None = None,
    dictionary: options.Dictionary | None = None,
    multilabel: bool | None = None,
    weighting: str | None = None,
    conditions: Rules | None = None,
    inventory: Inventory | None = None,
    kb: Knowledge | None = None,
    tagger: Model | files.PathLike | None = None,
    parser: Model | files.PathLike | None = None,
    restore: str | None = None,
    confusable: restoring.Sets | None = None,
    encoder: str | files.PathLike | None = None,
    crf: bool | None = None,
    freeze: bool | None = None,
    pooling: str | None = None,
    rate: float | None = None,
    order: int | None = None,
    vertical: int | None = None,
    horizontal: int | None = None,
    credits: Iterable[str] = (),
    threads: int | None = None,
    seed: int = 0,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Model:
    """Train a model for a task: tag, spans, classify, sense, segment, lemma, dependencies,
    constituents, roles, coref, link, pipeline or lm.

    data         paths or Docs; or a list of examples, with `labels`
    dev          held-out data: paths, Docs, or (examples, labels)
    label        the column of labels, by name or by number from 1, or several
    text_column  the column of a table that holds the text; for `classify`, two make a pair
    features     a file of templates, or a list of them: our own, CRF++'s or Wapiti's
    functions    your own functions of a word, by the names that the templates use
    credits      lines to keep in the model, such as the data's authors and licence
    format, encoding, offsets  as for `read`

    The pages in docs/ describe the rest. An option that the task does not take is an error.
    """
    given = {k: v for k, v in locals().items() if v is not None and k not in _COMMON}
    for name in ["skip_chain"] * (not skip_chain) + ["functions"] * (not functions):
        given.pop(name, None)
    trainer, what = named("task", task, _TRAINERS), f"the task {task}"
    if task == "sense" and given.keys() & {"restore", "confusable"}:
        trainer, what = restoring.train, "learning from plain text"
    if task == "tag" and lemmas.asks_for_features(given):
        trainer = lemmas.train_features
    given = options.with_design(task, given)
    for name in sorted(given.keys() - signature(trainer).parameters.keys()):
        raise SpanwrightError(f"{what} does not take {name}. Leave it out.")
    return trainer(
        data,
        reading=Reading(format, encoding, offsets, True),
        settings=options.settings(seed, threads),
        credits=[credits] if isinstance(credits, str) else list(credits),
        **given,
    )


def rules(
    *,
    gazetteer: Rules | WordList | None = None,
    patterns: Rules | Patterns | None = None,
    conditions: Rules | None = None,
    multilabel: bool = False,
    inventory: Inventory | None = None,
    kb: Knowledge | None = None,
    grammar: Grammar | files.PathLike | None = None,
    encoding: str | None = None,
    values: bool = False,
) -> Model:
    """A model that needs no training.

    gazetteer, patterns  mark the spans that they match
    conditions           label a text by the first rule that holds or, with `multilabel`, by all
    inventory            chooses the sense whose gloss shares most with a word's context
    kb, encoding         links mentions to the entities of a knowledge base
    grammar              parses with a CFG or PCFG: a Grammar, its text or its file
    values               marks dates, times, money, percentages, phone numbers and addresses
    """
    finds_spans = gazetteer is not None or patterns is not None
    others = sum(kind is not None for kind in (conditions, inventory, kb, grammar))
    if finds_spans + values + others != 1:
        raise SpanwrightError(
            "give one kind of rules: a gazetteer and patterns, conditions, inventory, kb, "
            "grammar or values."
        )
    if encoding is not None and kb is None:
        raise SpanwrightError("only kb takes an encoding. Save other rules as UTF-8.")
    if conditions is not None:
        layer = "labels" if multilabel else "label"
        return Model(
            Tokenizer(), [RuleClassifier(read_conditions(conditions), multilabel, layer=layer)]
        )
    if multilabel:
        raise SpanwrightError("only conditions take multilabel. Leave it out.")
    if kb is not None:
        return linking.from_knowledge(kb, encoding)
    if values:
        return Model(Tokenizer(hyphens=True), [ValueAnnotator()])
    if grammar is not None:
        return constituents.from_grammar(grammar)
    if inventory is not None:
        return train("sense", None, learner="lesk", inventory=inventory)  # type: ignore[arg-type]
    return Model(
        Tokenizer(hyphens=True), [RuleAnnotator(options.read_resources(gazetteer, patterns, None))]
    )
