"""The training data of `roles` as arrays, with parses as wrong as those of new text will be."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwright import spans
from spanwright.arrays import Ids, Ints, unflatten
from spanwright.doc import Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, DataWarning, counted
from spanwright.formats import Reading
from spanwright.grammars import reduction
from spanwright.grammars.heads import Heads
from spanwright.jobs.jackknife import Tagged
from spanwright.jobs.parsers import Treebank
from spanwright.jobs.treebanks import tagged_trees
from spanwright.learn.problem import Settings
from spanwright.roles.forest import Arcs
from spanwright.roles.inventory import MAX_ROLES, Inventory
from spanwright.roles.targets import Target, lemma_of
from spanwright.roles.words import Arguments
from spanwright.tasks.batch import Batch, tokenised
from spanwright.tasks.dependencies import ReducedParser
from spanwright.tasks.parser import BEAM, Parser
from spanwright.tasks.role_text import backward_parses
from spanwright.tasks.roles import given_places
from spanwright.tokenizer import Tokenizer

_FOLDS, _FEW = 4, 200  # With fewer sentences, a parser of a part of them would teach only noise.
_OVER = 0.02  # If a larger share of arguments lie over their predicates, that is the scheme.


class Corpus(NamedTuple):
    batch: Batch
    words: list[str]  # In lower case
    places: Ints  # (P, 2) the predicates' words
    targets: list[Target]
    arguments: Arguments
    inventory: Inventory

    @property
    def names(self) -> list[str]:
        return [target.name for target in self.targets]


def _whole(doc: Doc) -> Doc:
    """With a span over each frame, so that no sentence is ended inside one."""
    extents = [
        (min(x.start for x in parts), max(x.end for x in parts))
        for parts in (
            [frame.predicate, *frame.arguments]
            for frame in (doc.frames if doc.offsets is None else ())
        )
    ]
    doc.span_layers = {"": SpanLayer(pairs(extents), [""] * len(extents))}
    return doc


def gather(docs: list[Doc], tokenizer: Tokenizer) -> Corpus:
    docs = list(tokenised(map(_whole, docs), tokenizer))
    batch = Batch(docs, tokenizer)
    words, shifts = list(map(str.lower, batch.words.column())), batch.doc_bounds.tolist()
    places, targets, frames = [], list[Target](), []
    for doc, shift in zip(docs, shifts, strict=False):
        assert doc.frame_layer
        predicates, arguments, bounds = doc.frame_layer
        places += (given_places(doc) + shift).tolist()
        covered = zip(
            (spans.covering_tokens(doc, arguments) + shift).tolist(), arguments.labels, strict=True
        )
        frames += unflatten([(*place, role) for place, role in covered], bounds)
        for n, name in enumerate(predicates.labels):
            form = " ".join(words[slice(*places[len(targets)])])
            unit = predicates.extras[n].get("lu") if predicates.extras else None
            lemma = (
                lemma_of(unit.lower())
                if isinstance(unit, str)
                else lemma_of(name)
                if "." in name
                else form
            )
            targets.append(Target(form, lemma, name))
    count = sum(map(len, frames))
    if not count:
        raise CorpusError(
            f"{docs[0].source}: no predicate has an argument. Give data that has some."
        )
    over = sum(
        a < end and b > start
        for (start, end), some in zip(places, frames, strict=True)
        for a, b, _ in some
    )
    frames = list(map(_apart, frames))
    if (lost := count - sum(map(len, frames))) > count // 100:
        warnings.warn(
            f"training leaves out {counted(lost, 'argument')} that overlap another of their "
            "predicate, or cover no word.",
            DataWarning, stacklevel=2,
        )  # fmt: skip
    inventory = Inventory.of(
        [x.name for x in targets], [[x[2] for x in some] for some in frames], over > _OVER * count
    )
    if len(inventory.names) > MAX_ROLES:
        raise CorpusError(
            f"there are {len(inventory.names):,} different roles, but the limit is {MAX_ROLES:,}. "
            "Merge some."
        )
    number = {role: n for n, role in enumerate(inventory.names)}
    rows = np.array(
        [(p, a, b, number[role]) for p, some in enumerate(frames) for a, b, role in some], np.int64
    ).reshape(-1, 4)
    return Corpus(
        batch,
        words,
        pairs(places),
        targets,
        Arguments(rows[:, 0], rows[:, 1:3], rows[:, 3]),
        inventory,
    )


def _apart(arguments: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    kept: list[tuple[Any, ...]] = []
    for argument in sorted(arguments, key=lambda x: (x[0], -x[1])):
        if argument[0] < argument[1] and (not kept or argument[0] >= kept[-1][1]):
            kept.append(argument)
    return kept


class Syntax(NamedTuple):
    parsing: ReducedParser
    backward: Parser | None
    table: Ids  # The parser's, of the training words
    parses: list[Arcs]


def carried(parsing: ReducedParser, batch: Batch) -> Syntax:
    parser = parsing.parser
    return Syntax(parsing, None, parser.lexicon.read(batch), [parser.parse(batch, parsing.beam)])


def learned(docs: Sequence[Doc], both_ways: bool, settings: Settings, vectors: Any) -> Syntax:
    """Each part of the data is parsed by parsers that never saw it."""
    trees = tagged_trees(docs, None, Reading())
    words, rules = [tree.words for tree in trees], Heads.of(trees)
    heads, *layers = zip(*(reduction.encode(tree, rules) for tree in trees), strict=True)
    tagged = Tagged.learn(words, [tree.tags for tree in trees], settings, vectors=vectors)
    treebank, count = Treebank(words, heads, layers, [tagged], settings), len(trees)

    def parsers(without: tuple[int, int]) -> tuple[Parser, Parser | None]:
        parser = treebank.parser(without)
        return parser, treebank.backward(parser, without) if both_ways else None

    def parse(sentences: tuple[int, int], by: tuple[Parser, Parser | None]) -> list[Arcs]:
        table, bounds = treebank.part(sentences)
        forward = by[0].labelled(by[0].heads(table, bounds, BEAM), table, bounds)
        return [forward, *backward_parses(*by, table, bounds, BEAM)]

    folds = list(pairwise(count * n // _FOLDS for n in range(_FOLDS + 1))) if count >= _FEW else []
    with ThreadPoolExecutor(settings.threads) as pool:
        whole = pool.submit(parsers, (0, 0))
        parts = list(pool.map(lambda fold: parse(fold, parsers(fold)), folds))
    parses: list[Arcs] = [
        (
            np.concatenate([x[0] for x in some]),
            [list(chain(*(x[1][n] for x in some))) for n in (0, 1)],
        )
        for some in zip(*parts or [parse((0, count), whole.result())], strict=True)
    ]
    info = {
        "learner": "perceptron",
        "dev_score": None,
        "sentences": count,
        "tokens": int(treebank.bounds[-1]),
    }
    parser, backward = whole.result()
    return Syntax(ReducedParser(parser, info, "constituents"), backward, treebank.table, parses)
