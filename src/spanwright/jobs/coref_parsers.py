"""The parser that coreference reads: one that is given, or the best that the data allows."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwright import options, spans
from spanwright.doc import COREF, Doc
from spanwright.formats import Reading
from spanwright.grammars import reduction
from spanwright.grammars.heads import Heads
from spanwright.jobs import dependencies
from spanwright.jobs.analyses import has_heads
from spanwright.learn.problem import Settings
from spanwright.pipeline import Model, load
from spanwright.strings import Strings
from spanwright.tasks.batch import tokenised
from spanwright.tasks.dependencies import DependencyParser
from spanwright.tokenizer import choose

_ENGLISH = 0.6  # The least share of words that `en` must know
_SAMPLE = 100_000  # Characters


class Carried(NamedTuple):
    parsing: DependencyParser
    model: Model  # For its tokenizer and credits
    origin: str


def _with_arcs(doc: Doc, heads: list[int], relations: list[str], **tags: list[str]) -> Doc:
    layers = {"head": list(map(str, heads)), "deprel": relations, **tags}
    return Doc(doc.text, doc.offsets, doc.bounds, doc.forms, layers, source=doc.source)


def _from_trees(docs: list[Doc]) -> Iterator[Doc]:
    """A word's relation is the phrase that it attaches in."""
    trees = [[tree.bare() for tree in doc.trees or ()] for doc in docs]
    rules = Heads.of(chain(*trees))
    for searches in rules.rules.values():  # In "Ana 's", it is the name that tells who is meant.
        searches[:] = [(backward, accepted - {"POS"}) for backward, accepted in searches]
    for doc, own in zip(docs, trees, strict=True):
        arcs = [reduction.encode(tree, rules) for tree in own]
        heads = [head for arc in arcs for head in arc[0]]
        relations = [label.split()[-1] for arc in arcs for label in arc[1]]
        yield _with_arcs(doc, heads, relations, xpos=[tag for tree in own for tag in tree.tags])


def _from_mentions(doc: Doc, counts: Counter[str]) -> Doc:
    """A mention's words depend on its rarest. What is left of a sentence becomes a chain."""
    words, bounds = doc.words, doc.sentence_bounds
    heads, relations, tags = [-1] * len(words), ["next"] * len(words), ["O"] * len(words)
    places = spans.tokens_of(doc, doc.span_layers[COREF]).tolist()
    for start, end in sorted(places, key=lambda place: place[1] - place[0]):
        free = [t for t in range(start, end) if heads[t] < 0]
        if free and bounds.searchsorted(start, "right") == bounds.searchsorted(end):
            head = max(free, key=lambda t: (tags[t] == "O", -counts[words[t].lower()], t))
            for t in free:
                heads[t], relations[t] = (-1, "next") if t == head else (head, "part")
                tags[t] = "HEAD" if t == head or tags[t] == "HEAD" else "PART"
    for start, end in pairwise(bounds.tolist()):
        before = start - 1
        for t in range(start, end):
            if heads[t] < 0:
                heads[t], before = before, before if tags[t] == "HEAD" and before >= start else t
            heads[t] += 1 - start
    return _with_arcs(doc, heads, relations, upos=tags)


def _bundled(docs: list[Doc]) -> Model | None:
    """`en`, if the data is in English."""
    sample = " ".join(doc.text[: max(1000, _SAMPLE // len(docs))] for doc in docs)[:_SAMPLE]
    words = [word for word in sample.split() if word.isalpha()]
    en = load("en", layers=["dependencies"])
    known = options.carried_parser(en, DependencyParser)[0].parser.lexicon.words
    ids, unknown = known.ids(Strings.of(words))
    return en if words and np.mean(ids != unknown) >= _ENGLISH else None


def _treebank(docs: list[Doc]) -> tuple[list[Doc], str] | None:
    if parsed := list(filter(has_heads, docs)):
        return parsed, "the data's dependencies"
    if parsed := [doc for doc in docs if doc.trees]:
        return list(_from_trees(parsed)), "the data's constituents"
    return None


def parser_for(docs: list[Doc], given: Any, reading: Reading, settings: Settings) -> Carried:
    """Also tokenises any Docs that are raw text."""
    origin, tokenizer = "given", None
    if given is None and (bank := _treebank(docs)):
        given, origin = (
            dependencies.train(bank[0], reading=reading, settings=settings, credits=()),
            bank[1],
        )
    elif given is None and (given := _bundled(docs)):
        origin = "the bundled en, as the data has no syntax"
    elif given is None:
        if raw := [doc for doc in docs if doc.offsets is None]:
            tokenizer = choose.for_spans(raw, [doc.span_layers[COREF].offsets for doc in raw])
            docs = list(tokenised(docs, tokenizer))
        counts = Counter(word.lower() for doc in docs for word in doc.words)
        brackets = [_from_mentions(doc, counts) for doc in docs]
        given = dependencies.train(brackets, reading=reading, settings=settings, credits=())
        given.tokenizer = tokenizer or given.tokenizer
        origin = "the mentions' brackets, as the data has no syntax; a --parser would do better"
    parsing, model = options.carried_parser(given, DependencyParser)
    list(tokenised(docs, model.tokenizer))
    return Carried(parsing, model, origin)
