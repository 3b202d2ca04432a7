"""A labelled corpus as sentences that remember where they came from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from spanwright import schemes
from spanwright.arrays import bounds_of
from spanwright.corpora import Source, labelled_docs, require_examples
from spanwright.doc import Doc, SpanLayer
from spanwright.formats import Reading
from spanwright.formats.columns import spells_spans
from spanwright.review.broken import BrokenSpan, SpanFitter, misspelled
from spanwright.tasks import gold, lists, task_named
from spanwright.tasks.batch import column_of, tokenised
from spanwright.tokenizer import Tokenizer, choose

Data = Source | tuple[lists.Sentences, lists.Sentences]
_SAMPLE = 2000  # Raw texts to choose a tokenizer by


@dataclass(slots=True)
class Example:
    """One sentence, from token `start` of its Doc on. Span tags are well-formed IOB2."""

    doc: Doc
    start: int
    words: list[str]
    tags: list[str]

    def where(self, position: int = 0) -> str:
        return self.doc.where(self.start + position)

    def column(self, name: str) -> list[str]:
        return column_of(self.doc, name)[self.start : self.start + len(self.words)]


def spans_of(sentences: Sequence[list[str]]) -> list[schemes.TokenSpan]:
    """The spans that these lists of tags spell, with tokens counted from the very first."""
    tags = [tag for sentence in sentences for tag in sentence]
    return schemes.decode(tags, bounds_of(map(len, sentences))).listed()


class LabelledData:
    """Reads paths, Docs or (sentences, labels). Faults in spans are repaired, and listed."""

    def __init__(
        self,
        data: Data,
        task: str | None,
        label: str | int | None,
        reading: Reading,
        tokenizer: Tokenizer | None = None,
    ) -> None:
        if task is not None:
            task_named(task)
        self._label = None if label is None else str(label)
        self._find_tags = gold.Tags(self._label)
        self.docs, self.tokenizer = _read(data, reading), tokenizer
        self.task = task or self._recognise_task()
        self.column: str | None = None  # Where the labels were found
        self.scheme: str | None = None  # How the input spelled its spans
        self.fitter = SpanFitter()
        self.broken: list[BrokenSpan] = self.fitter.broken
        labels = self._span_tags() if self.task == "spans" else list(map(self._tags, self.docs))
        self.examples: list[Example] = []
        for doc, tags in zip(self.docs, labels, strict=True):
            words, bounds = doc.words, pairwise(doc.sentence_bounds.tolist())
            self.examples += (Example(doc, a, words[a:b], tags[a:b]) for a, b in bounds)

    def _tags(self, doc: Doc) -> list[str]:
        self.column, tags = self._find_tags(doc)
        return tags

    def _span_source(self, doc: Doc) -> SpanLayer | list[str]:
        """A Doc's spans by character, or else its column of tags, whatever those are."""
        layer = doc.span_layers.get(self._label or doc.span_layer or "")
        if layer is not None and layer.column is None:
            return layer
        column = layer.column if layer is not None else self._label or doc.span_column
        self.column, tags = gold.tags(doc, column)
        return tags

    def _recognise_task(self) -> str:
        counts: Counter[str] = Counter()
        for source in map(self._span_source, self.docs):
            if isinstance(source, SpanLayer):
                return "spans"
            counts.update(source)
        return "spans" if spells_spans(counts) else "tag"

    def _span_tags(self) -> list[list[str]]:
        """Each Doc's spans as IOB2."""
        sources = list(map(self._span_source, self.docs))
        if raw := [doc for doc in self.docs if doc.offsets is None]:
            self.tokenizer = self.tokenizer or choose.for_spans(
                raw[:_SAMPLE], [gold.span_layer(doc, self._label).offsets for doc in raw[:_SAMPLE]]
            )
            list(tokenised(raw, self.tokenizer))
        tagged = [(d, s) for d, s in zip(self.docs, sources, strict=True) if isinstance(s, list)]
        if tagged:
            self.scheme, faults, repaired = misspelled(*zip(*tagged, strict=True))
            self.broken += faults
        return [
            next(repaired) if isinstance(source, list) else self.fitter.tags(doc, source)
            for doc, source in zip(self.docs, sources, strict=True)
        ]


def _read(data: Any, reading: Reading) -> list[Doc]:
    is_lists = isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], list)
    docs = lists.to_docs(*data) if is_lists else list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    return docs
