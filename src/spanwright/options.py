"""Check the options of `train`, and read the files that they name."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from spanwright import files, neural
from spanwright.corpora import are_lists, require_examples
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, choices, named, quoted, whole_number
from spanwright.features.matching import Patterns, WordList
from spanwright.features.recipe import Recipe
from spanwright.features.resources import Resources
from spanwright.features.rule_files import Rules, read_gazetteer, read_patterns
from spanwright.features.templates import Functions
from spanwright.features.vector_files import Embeddings, read_vectors
from spanwright.features.vectors import WordVectors
from spanwright.formats import Reading, foreign
from spanwright.learn import LEARNERS
from spanwright.learn.problem import Settings
from spanwright.neural import design
from spanwright.pipeline import Model, load
from spanwright.tasks.dependencies import Parsing
from spanwright.tasks.neural_parser import NeuralParser
from spanwright.tasks.neural_scorer import NeuralScorer
from spanwright.tasks.sequence import SequenceAnnotator

P = TypeVar("P", bound=Parsing)
Vectors = files.PathLike | Embeddings | WordVectors | WordList
Dictionary = files.PathLike | Mapping[str, Sequence[str]]

# The other options of `train` that a neural learner honours
_BESIDE_DESIGN = {
    "learner", "labels", "dev", "label", "text_column", "columns", "multilabel", "weights",
    "unknown",
}  # fmt: skip
# Options that cannot be combined
_CLASHES = {
    "start": ("features", "gazetteer", "patterns", "vectors", "skip_chain", "several labels"),
    "unknown": ("skip_chain", "several labels", "transition templates", "trigrams"),
    "transition templates": ("skip_chain", "several labels"),
    "trigrams": ("unlabelled", "dictionary", "the task spans"),
    "dictionary": ("labels", "label", "unlabelled", "the task spans"),
}


def settings(
    seed: int, threads: int | None, pairs: str | None = None, l1: float | None = None,
    l2: float | None = None, iterations: int | None = None, trigrams: bool | None = None,
) -> Settings:  # fmt: skip
    common = Settings.of(seed, threads)
    iterations = None if iterations is None else whole_number("iterations", iterations, 1)
    if not all(penalty is None or 0 <= penalty < np.inf for penalty in (l1, l2)):
        raise SpanwrightError("l1 and l2 must be numbers from 0.")
    if pairs not in (None, "seen", "all"):
        raise SpanwrightError(f"pairs is {quoted(pairs)}. {choices(str(pairs), ['seen', 'all'])}")
    return replace(common, pairs=pairs, l1=l1, l2=l2, iterations=iterations, trigrams=trigrams)


def listed(names: object) -> list[str]:
    """An option that names one column or several."""
    many = names if isinstance(names, list | tuple) else [] if names is None else [names]
    if len(set(map(str, many))) < len(many):
        raise SpanwrightError(f"{quoted(names)} names one column twice. Remove one.")
    return list(map(str, many))


def with_text(reading: Reading, text_column: object) -> Reading:
    """For a task that reads one text of each Doc."""
    if len(names := listed(text_column)) > 1:
        raise SpanwrightError("only classify reads a pair of texts. Name one text column.")
    return replace(reading, text=names[0] if names else None)


def unpaired(data: Any, labels: Any) -> tuple[Any, Any]:
    """Examples and their labels, which may come as one tuple."""
    return (
        data
        if labels is None and isinstance(data, tuple) and len(data) == 2 and are_lists(data)
        else (data, labels)
    )


def are_labels(data: Any) -> bool:
    """Whether this is a list of labels, and not of paths or Docs."""
    if isinstance(data, str | os.PathLike | Doc) or not isinstance(data, Collection):
        return False
    if foreign.recognises(data) or foreign.recognises(next(iter(data), None)):
        return getattr(data, "shape", ())[1:] == (1,)  # A table of one column
    head = list(islice(data, 20))
    return not head or not all(
        isinstance(x, os.PathLike | Doc) or (isinstance(x, str) and Path(x[:255]).is_file())
        for x in head
    )


def check_options(learner: str, used: set[str], off: Collection[str] = ()) -> None:
    """Refuse what would otherwise be ignored in silence. Options that are `off` clash with none."""
    named("learner", learner, {**LEARNERS, **dict.fromkeys(design.LEARNERS["tag"])})
    takes = LEARNERS[learner].takes
    for option in sorted(used.union(off).difference(takes)):
        if able := [name for name, other in LEARNERS.items() if option in other.takes]:
            raise SpanwrightError(
                f"the learner {learner} does not take {option}. Use {', '.join(able)}."
            )
    if (
        learner == "hmm"
        and "iterations" in used
        and not used & {"unknown", "unlabelled", "dictionary"}
    ):
        raise SpanwrightError("on labelled data the hmm only counts. Leave iterations out.")
    for option in sorted(used.intersection(_CLASHES)):
        for other in sorted(used.intersection(_CLASHES[option])):
            raise SpanwrightError(f"{option} cannot be combined with {other}. Leave one out.")


def with_design(task: str, given: dict[str, Any]) -> dict[str, Any]:
    """The options of `train`, where those of a neural learner have become one `design`."""
    learners = design.LEARNERS.get(task, ())
    if "encoder" in given and design.TRANSFORMER not in learners:
        raise SpanwrightError(f"the task {task} does not take encoder. Leave it out.")
    learner = given.get("learner", design.TRANSFORMER if "encoder" in given else None)
    if learner not in learners:
        if learners and str(learner) in design.EVERY_LEARNER:
            raise SpanwrightError(
                f"the learner {learner} is not for {task}, whose neural learners are "
                f"{', '.join(learners)}."
            )
        for name in filter(given.__contains__, design.OPTIONS):
            able = f"Use it with {', '.join(learners)}" if learners else f"{task} has none"
            raise SpanwrightError(f"{name} is for neural learners. {able}.")
        return given
    own = {name: given.get(name) for name in (*design.OPTIONS, "vectors", "iterations")}
    rest = {name: value for name, value in given.items() if name not in own}
    for name in sorted(rest.keys() - _BESIDE_DESIGN):
        raise SpanwrightError(f"the learner {learner} does not take {name}. Leave it out.")
    neural.require(f"the learner {learner}")
    resources = read_resources(None, None, own["vectors"])
    if resources.cluster:
        raise SpanwrightError(f"the learner {learner} takes word vectors, and not clusters.")
    if (hub := own["encoder"]) is not None and not (hub and isinstance(hub, str | os.PathLike)):
        raise SpanwrightError(f"encoder is {quoted(hub)}. Give a model's name or its folder.")
    own |= {"vectors": resources.vector, "encoder": hub and os.fspath(hub)}
    own["iterations"] = settings(0, 1, iterations=own["iterations"]).iterations
    chosen = design.Design(str(learner), **own)
    chosen.check(task)
    return rest | {"learner": learner, "design": chosen}


def read_resources(
    gazetteer: Rules | WordList | None, patterns: Rules | Patterns | None, vectors: Vectors | None
) -> Resources:
    """Read whichever of these are given, and are not read already."""
    table = read_vectors(vectors) if isinstance(vectors, str | os.PathLike) else vectors
    table = table.reduced() if isinstance(table, Embeddings) else table
    return Resources(
        gazetteer if isinstance(gazetteer, WordList | None) else read_gazetteer(gazetteer),
        patterns if isinstance(patterns, Patterns | None) else read_patterns(patterns),
        table if isinstance(table, WordVectors) else None,
        table if isinstance(table, WordList) else None,
    )


def check_resources(given: Resources, recipe: Recipe) -> None:
    for name in sorted(given.given().keys() - recipe.resources.given().keys()):
        raise SpanwrightError(f"no template reads {name}. Add {name}[0], or the line 'default'.")


def starting_point(
    start: Model | files.PathLike, task: str, functions: Functions, labels: Sequence[str]
) -> tuple[Model, SequenceAnnotator]:
    model = start if isinstance(start, Model) else load(start, functions=functions)
    suitable = [
        a for a in model.annotators.values() if isinstance(a, SequenceAnnotator) and a.task == task
    ]
    named = [a for a in suitable if a.layer in map(str.lower, labels)]
    if len(suitable := named or suitable) != 1:
        raise SpanwrightError(
            f"to go on training, a model needs one trained layer for the task {task}, but this has "
            f"{len(suitable)}. Its layers are {', '.join(model.layers)}; name one with --label."
        )
    (annotator,) = suitable
    if isinstance(annotator.model.scorer, NeuralScorer):
        raise SpanwrightError(
            "a neural model cannot be trained further. Train a new one; or let it annotate your "
            "texts, and correct that file without a model."
        )
    if (
        annotator.info.get("learner") in ("baseline", "bayes", "hmm", "memm")
        or annotator.network.ties
        or not annotator.model.is_plain
    ):
        raise SpanwrightError(
            "only a plain crf, perceptron or logistic model can be trained further."
        )
    return model, annotator


def carried_parser(given: Model | files.PathLike, kind: type[P]) -> tuple[P, Model]:
    """The parser that `parser=` names, for another task to read and carry; and its model."""
    model = given if isinstance(given, Model) else load(given)
    for annotator in model.annotators.values():
        if isinstance(annotator, kind):
            return annotator, model
    if any(isinstance(annotator, NeuralParser) for annotator in model.annotators.values()):
        raise SpanwrightError(
            f"parser must be a linear model of {kind.task}, such as en, but this one is neural. "
            "Train one without a learner or an encoder."
        )
    raise SpanwrightError(
        f"parser must be a model with a trained layer of {kind.task}, such as en, but this one has "
        f"{', '.join(model.layers)}."
    )


def read_dictionary(
    given: Dictionary | None,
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
