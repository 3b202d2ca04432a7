"""The parser that coreference reads: one that is given, or the best that the data allows."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwright import options, spans
from spanwright.doc import COREF, Doc
from spanwright.grammars import reduction
from spanwright.grammars.heads import Heads
from spanwright.jobs.analyses import has_heads
from spanwright.pipeline import Model, load
from spanwright.strings import Strings
from spanwright.tasks.batch import tokenised
from spanwright.tasks.dependencies import DependencyParser
from spanwright.tokenizer import choose

Learn = Callable[[list[Doc]], Model]  # Trains a dependency parser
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


def _choice(docs: list[Doc], learn: Learn, may_borrow: bool) -> tuple[Model, str]:
    if parsed := list(filter(has_heads, docs)):
        return learn(parsed), "from the data's dependencies"
    if parsed := [doc for doc in docs if doc.trees]:
        return learn(list(_from_trees(parsed))), "from the data's constituents"
    if may_borrow and (en := _bundled(docs)):
        return en, "the bundled en, as the data has no syntax"
    raw = [doc for doc in docs if doc.offsets is None]
    if raw:
        tokenizer = choose.for_spans(raw, [doc.span_layers[COREF].offsets for doc in raw])
        list(tokenised(raw, tokenizer))
    counts = Counter(word.lower() for doc in docs for word in doc.words)
    model = learn([_from_mentions(doc, counts) for doc in docs])
    model.tokenizer = tokenizer if raw else model.tokenizer
    return model, "from the mentions' brackets, as the data has no syntax; a --parser does better"


def parser_for(docs: list[Doc], given: Any, learn: Learn, may_borrow: bool) -> Carried:
    """Also tokenises any Docs that are raw text."""
    given, origin = _choice(docs, learn, may_borrow) if given is None else (given, "given")
    parsing, model = options.carried_parser(given, DependencyParser)
    list(tokenised(docs, model.tokenizer))
    return Carried(parsing, model, origin)
