"""Score links: a link is right if its place and its entity both are, and none is no link."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from spanwright.doc import COREF, LINKS, Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, quoted
from spanwright.metrics.report import Report, span_report
from spanwright.pipeline import Model
from spanwright.tasks.batch import batches
from spanwright.tasks.link.answers import most_frequent
from spanwright.tasks.link.linker import Linker
from spanwright.tasks.link.text import ENTITY_LAYERS, Text, given_mentions
from spanwright.tasks.link.training import NO_ENTITY
from spanwright.tasks.pairing import same_texts

GIVEN = ("words", "mentions", "clusters")
_Link = tuple[tuple[int, int, int], str]  # A Doc's number and two offsets; and an id
_EMPTY = SpanLayer(pairs([]), [])


@dataclass(repr=False)
class LinkReport(Report):
    given: str | None = None
    without_pronouns: float | None = None  # F1, if the gold data has UPOS
    by_document: float | None = None  # F1 of each document's set of entities
    outside: int | None = None  # Gold links whose entity the base lacks, so whose answer is none


def suits(doc: Doc) -> bool:
    return LINKS in doc.span_layers


def _layers(docs: Sequence[Doc]) -> list[SpanLayer]:
    return [doc.span_layers.get(LINKS, _EMPTY) for doc in docs]


def _links(layers: Sequence[SpanLayer]) -> list[_Link]:
    return [
        ((number, start, end), label)
        for number, layer in enumerate(layers)
        for (start, end), label in zip(layer.offsets.tolist(), layer.labels, strict=True)
        if label not in NO_ENTITY
    ]


def require_links(docs: Sequence[Doc]) -> None:
    if not any(docs[n].text[start:end].strip() for (n, start, end), _ in _links(_layers(docs))):
        raise CorpusError(
            f'{docs[0].source or "the data"}: no mention is linked. Give JSONL with "links": '
            '[{"start": 0, "end": 5, "label": "Q90"}], or CoNLL-U whose Entity has an identity.'
        )


def require_shared(docs: Sequence[Doc], ids: Container[str]) -> None:
    links = _links(_layers(docs))
    if not any(label in ids for _, label in links):
        (number, *_), label = links[0]
        raise CorpusError(
            f"{docs[number].where()}: the knowledge base has neither {quoted(label)} nor any "
            "other id that the data links to. Spell the ids alike in both."
        )


def _pronouns(docs: Sequence[Doc]) -> Iterator[tuple[int, int, int]]:
    for number, doc in enumerate(docs):
        tokens = [t for t, tag in enumerate(doc.token_layers.get("upos", ())) if tag == "PRON"]
        yield from ((number, start, end) for start, end in doc.token_offsets[tokens].tolist())


def _report(docs: Sequence[Doc], gold: list[_Link], predicted: list[_Link]) -> LinkReport:
    report = LinkReport("link", "f1", span_report(gold, predicted).pairs, LINKS, LINKS)
    sides = gold, predicted
    report.by_document = span_report(*([(at[0], x) for at, x in side] for side in sides)).score
    if pronouns := set(_pronouns(docs)):
        others = ([link for link in side if link[0] not in pronouns] for side in sides)
        report.without_pronouns = span_report(*others).score
    return report


def _start(doc: Doc, given: str) -> Doc:
    """The Doc with only as much of its mentions as is given."""
    start, layers = doc.copy(), doc.span_layers
    start.span_layers = {}
    if given != "words":
        found = [layers.get(name, _EMPTY) for name in (LINKS, COREF, *ENTITY_LAYERS)]
        offsets = np.concatenate([layer.offsets for layer in found])
        tokens = [x.tokens for x in found if x.labels and x.tokens is not None]
        has_tokens = 0 < sum(map(len, tokens)) == len(offsets)
        places = np.concatenate(tokens) if has_tokens else None
        start.span_layers["spans"] = SpanLayer(offsets, [""] * len(offsets), tokens=places)
    if given == "clusters" and COREF in layers:
        start.span_layers[COREF] = layers[COREF]
    return start


def evaluate(model: Model, linker: Linker, docs: Sequence[Doc], given: str) -> Report:
    """From words, the model's earlier layers run first."""
    require_links(docs)
    require_shared(docs, known := set(linker.labels))
    seeking, predicted, usual = given == "words", list[SpanLayer](), list[SpanLayer]()
    earlier = list(takewhile(lambda item: item[1] is not linker, model.annotators.items()))
    for batch in batches((_start(doc, given) for doc in docs), model.tokenizer):
        text = Text(batch)
        mentions = None if seeking else given_mentions(batch, text)[0]
        usual += linker.layers(batch, most_frequent(text, linker.usage, mentions))
        for layer, annotator in earlier if seeking else ():
            annotator.annotate(batch, layer)
        predicted += linker.links(batch, seeking)
    every = _links(_layers(docs))
    gold = [link for link in every if link[1] in known]
    report = _report(docs, gold, _links(predicted))
    report.baseline = span_report(gold, _links(usual)).score
    report.given, report.outside = given, len(every) - len(gold)
    return report


def score(gold: Sequence[Doc], predicted: Sequence[Doc]) -> Report:
    """No knowledge base is at hand, so every gold link counts."""
    require_links(gold)
    same_texts(gold, predicted)
    if not any(map(suits, predicted)):
        raise CorpusError(f"{predicted[0].where()}: the predictions have no links. Run a linker.")
    return _report(gold, _links(_layers(gold)), _links(_layers(predicted)))
