"""What `predict` takes: texts, lists of words, or marked mentions."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spanwright import schemes, spans
from spanwright.arrays import numbered
from spanwright.doc import Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, quoted
from spanwright.features.matching import longest_first
from spanwright.schemes import TokenSpans
from spanwright.tasks.marks import from_item


class Queries(NamedTuple):
    docs: list[Doc]
    are_marked: bool  # Each Doc has one span, which is all that is asked about.
    answer: Callable[[Doc, SpanLayer], Any]


def _shape(item: Any) -> str:
    if isinstance(item, str | Doc):
        return "a text"
    is_words = isinstance(item, list) and all(isinstance(word, str) for word in item)
    return "a list of words" if is_words else "a marked mention"


def _marked(item: Any, number: int) -> Doc:
    doc, mark = from_item(item, number)
    doc.span_layers = {"spans": SpanLayer(pairs(mark[:2]), [""])}
    return doc


def _tags(doc: Doc, links: SpanLayer) -> list[str]:
    starts, ends = spans.covering_tokens(doc, links).T
    flat = longest_first(TokenSpans(starts, ends, *numbered(links.labels)))
    return schemes.encode(flat.listed(), [0, len(doc.words)])


def read(items: list[Any]) -> Queries:
    shape = _shape(items[0]) if items else "a text"
    for number, item in enumerate(items):
        if _shape(item) != shape:
            raise CorpusError(
                f"examples[{number}] is {quoted(item)}, but the first is {shape}. Give one kind."
            )
    if shape == "a text":
        docs = [Doc(item) if isinstance(item, str) else item.copy() for item in items]
        return Queries(docs, False, lambda _, links: links.labels)
    if shape == "a list of words":
        return Queries(list(map(Doc.from_words, items)), False, _tags)
    docs = [_marked(item, number) for number, item in enumerate(items)]
    return Queries(docs, True, lambda _, links: next(iter(links.labels), None))
