"""Make a model, by training or from rules: the public functions."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwright import files
from spanwright.corpora import Source, are_lists, labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, choices, quoted
from spanwright.evaluation import evaluate
from spanwright.features.matching import Patterns, Rules, WordList, read_gazetteer, read_patterns
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.resources import Resources
from spanwright.features.templates import Functions
from spanwright.features.vector_files import read_vectors
from spanwright.features.vectors import WordVectors
from spanwright.formats import Reading
from spanwright.learn import LEARNERS
from spanwright.learn.problem import Settings
from spanwright.pipeline import Model, load
from spanwright.tasks import corpus, lists, task_named, training
from spanwright.tasks.corpus import Corpus, Wanted
from spanwright.tasks.rules import RuleAnnotator
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tokenizer import Tokenizer, choose

Label = str | int
Vectors = files.PathLike | WordVectors | WordList

# Options that cannot be combined
_CLASHES = {
    "start": ("features", "gazetteer", "patterns", "vectors", "skip_chain", "several labels"),
    "unknown": ("skip_chain", "several labels", "transition templates", "trigrams"),
    "transition templates": ("skip_chain", "several labels"),
    "trigrams": ("unlabelled", "dictionary", "the task spans"),
    "dictionary": ("unlabelled", "the task spans"),
}


def train(
    task: str,
    data: Source | lists.Sentences,
    labels: lists.Sentences | lists.Columns | None = None,
    *,
    dev: Source | tuple[Any, ...] | None = None,
    label: Label | Sequence[Label] | None = None,
    learner: str = "crf",
    features: Features | None = None,
    functions: Functions | None = None,
    columns: lists.Columns | None = None,
    vectors: Vectors | None = None,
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
    dictionary: files.PathLike | Mapping[str, Sequence[str]] | None = None,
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
    label      the column of labels, by name or by number from 1. Several are learned jointly.
    features   a file of templates, or a list of them
    functions  your own functions of a word, by the names that the templates use
    credits    lines to keep in the model, such as the data's authors and licence
    format, encoding, offsets  as for `read`

    docs/features.md describes vectors, gazetteer and patterns, and docs/learners.md the rest.
    """
    given = {
        name: value for name, value in locals().items() if value is not None and value is not False
    }
    kind, functions = task_named(task), functions or {}
    settings = _settings(seed, threads, pairs, l1, l2, iterations, trigrams)
    layers: list[Any] = list(label) if isinstance(label, list | tuple) and label else [label]
    layers = (
        list(labels)
        if isinstance(labels, Mapping)
        else [None if x is None else str(x) for x in layers]
    )
    used = {*given, *["several labels"] * (len(layers) > 1), f"the task {task}"}
    _check_options(learner, used)

    earlier = None if start is None else _starting_point(start, task, functions)
    if earlier:
        recipe = earlier[1].network.recipe
    else:
        resources = read_resources(gazetteer, patterns, vectors)
        default = (
            LEARNERS[learner].templates or kind.default_templates + resources.default_templates()
        )
        recipe = Recipe(read_templates(features, functions, default), functions, resources)
        _check_resources(resources, recipe)
    _check_options(learner, used | ({"transition templates"} if recipe.pair_plan else set()))

    reading, tokenizer = Reading(format, encoding, offsets, True), earlier and earlier[0].tokenizer
    if len(layers) > 1:  # It is read once for each.
        data = list(labelled_docs(data, reading) if labels is None else data)  # type: ignore[arg-type, assignment]
    if dev is not None and not are_lists(dev):
        dev = list(labelled_docs(dev, reading)) or dev
    goals = []
    for place, name in enumerate(layers):
        its_kind = kind if place == len(layers) - 1 else task_named("tag")
        wanted = Wanted(its_kind.task == "spans", name, recipe.columns, unknown, weights)
        if dictionary is not None:
            examples = corpus.unlabelled(_raw_docs(data, reading), tokenizer)
        else:
            examples = (
                _corpus(data, wanted, reading, tokenizer)
                if labels is None
                else corpus.from_lists(data, labels, columns, wanted)
            )
        require_examples(len(examples.tokens), data)
        tokenizer = tokenizer or examples.tokenizer or _tokenizer_for(examples)
        if unlabelled is not None:
            examples = examples.followed_by(
                corpus.unlabelled(_raw_docs(unlabelled, reading), tokenizer)
            )
        held_out = (
            None if dev is None else _corpus(dev, wanted._replace(weights=None), reading, tokenizer)
        )
        require_examples(held_out is None or len(held_out.tokens), dev)
        goals.append(training.Goal(its_kind, examples, held_out))

    job = training.Job(
        goals,
        recipe,
        learner,
        settings,
        skip_chain,
        earlier and earlier[1],
        _dictionary(dictionary),
    )
    lines = [credits] if isinstance(credits, str) else list(credits)
    assert tokenizer
    model = Model(tokenizer, training.train(job), (earlier[0].credits if earlier else []) + lines)
    if held_out and task == "spans" and not held_out.column and not are_lists(dev):
        # Training saw these spans fitted to tokens; the score is of the spans as they were given.
        model.info["dev_score"] = evaluate(model, dev, label=layers[-1]).score  # type: ignore[arg-type]
    return model


def rules(
    *, gazetteer: Rules | WordList | None = None, patterns: Rules | Patterns | None = None
) -> Model:
    """A model that marks the entries of gazetteers and the matches of regular expressions."""
    if gazetteer is None and patterns is None:
        raise SpanwrightError("there are no rules. Give a gazetteer, patterns, or both.")
    return Model(
        Tokenizer(hyphens=True), [RuleAnnotator(read_resources(gazetteer, patterns, None))]
    )


def _settings(
    seed: int, threads: int | None, pairs: str | None, l1: float | None, l2: float | None,
    iterations: int | None, trigrams: bool | None,
) -> Settings:  # fmt: skip
    for name, value, least in (
        ("seed", seed, 0),
        ("threads", threads, 1),
        ("iterations", iterations, 1),
    ):
        if (value is not None or name == "seed") and not (
            isinstance(value, int | np.integer) and value >= least
        ):
            raise SpanwrightError(
                f"{name} is {quoted(value)}, but must be a whole number from {least}."
            )
    if not all(penalty is None or 0 <= penalty < np.inf for penalty in (l1, l2)):
        raise SpanwrightError("l1 and l2 must be numbers from 0.")
    if pairs not in (None, "seen", "all"):
        raise SpanwrightError(f"pairs is {quoted(pairs)}. {choices(str(pairs), ['seen', 'all'])}")
    usable = min(os.cpu_count() or 1, 8)
    return Settings(
        int(seed), int(threads or usable), pairs, l1, l2, iterations and int(iterations), trigrams
    )


def _check_options(learner: str, used: set[str]) -> None:
    """Refuse what would otherwise be ignored in silence."""
    if learner not in LEARNERS:
        raise SpanwrightError(
            f"there is no learner {quoted(learner)}. {choices(learner, LEARNERS)}"
        )
    for option in sorted(used.difference(LEARNERS[learner].takes)):
        if able := [name for name, other in LEARNERS.items() if option in other.takes]:
            raise SpanwrightError(
                f"the learner {learner} does not take {option}. Use {', '.join(able)}."
            )
    for option in sorted(used.intersection(_CLASHES)):
        for other in sorted(used.intersection(_CLASHES[option])):
            raise SpanwrightError(f"{option} cannot be combined with {other}. Leave one out.")


def read_resources(
    gazetteer: Rules | WordList | None, patterns: Rules | Patterns | None, vectors: Vectors | None
) -> Resources:
    """Read whichever of these are given, and are not read already."""
    table = read_vectors(vectors) if isinstance(vectors, str | os.PathLike) else vectors
    return Resources(
        gazetteer if isinstance(gazetteer, WordList | None) else read_gazetteer(gazetteer),
        patterns if isinstance(patterns, Patterns | None) else read_patterns(patterns),
        table if isinstance(table, WordVectors) else None,
        table if isinstance(table, WordList) else None,
    )


def _check_resources(given: Resources, recipe: Recipe) -> None:
    for name in sorted(given.given().keys() - recipe.resources.given().keys()):
        raise SpanwrightError(f"no template reads {name}. Add {name}[0], or the line 'default'.")


def _starting_point(
    start: Model | files.PathLike, task: str, functions: Functions
) -> tuple[Model, SequenceAnnotator]:
    model = start if isinstance(start, Model) else load(start, functions=functions)
    suitable = [
        a for a in model.annotators.values() if isinstance(a, SequenceAnnotator) and a.task == task
    ]
    if len(suitable) != 1:
        raise SpanwrightError(
            f"to go on training, a model needs one trained layer for the task {task}, but this has "
            f"{len(suitable)}. Its layers are {', '.join(model.layers)}; save one with model[NAME]."
        )
    (annotator,) = suitable
    if (
        annotator.info.get("learner") in ("baseline", "bayes", "hmm", "memm")
        or annotator.network.ties
        or not annotator.model.is_plain
    ):
        raise SpanwrightError(
            "only a plain crf, perceptron or logistic model can be trained further."
        )
    return model, annotator


def _corpus(data: Any, wanted: Wanted, reading: Reading, tokenizer: Tokenizer | None) -> Corpus:
    if not are_lists(data):
        return corpus.from_docs(labelled_docs(data, reading), wanted, tokenizer)
    sentences, labels, columns = (*data, None)[:3]
    return corpus.from_lists(sentences, labels, columns, wanted)


def _raw_docs(source: Any, reading: Reading) -> Iterable[Doc]:
    if isinstance(source, list) and source and isinstance(source[0], list | tuple):
        source = map(Doc.from_words, source)
    return labelled_docs(source, replace(reading, labelled=False))


def _tokenizer_for(examples: Corpus) -> Tokenizer:
    return choose.for_tokens(examples.types.only(0), np.bincount(examples.tokens), examples.sample)


def _dictionary(
    given: files.PathLike | Mapping[str, Sequence[str]] | None,
) -> Mapping[str, Sequence[str]] | None:
    """Each word's possible tags. A file has a word and then its tags on each line."""
    if given is None or isinstance(given, Mapping):
        return given and {
            word: tags.split() if isinstance(tags, str) else tags for word, tags in given.items()
        }
    tags: dict[str, list[str]] = {}
    for number, line in enumerate(files.read_lines(given), 1):
        word, *listed = line.split() or [""]
        if word and not listed:
            raise CorpusError(f"{given}:{number}: {quoted(word)} has no tags. List them after it.")
        tags.setdefault(word, []).extend(listed)
    require_examples(any(tags.values()), given)
    return tags
