"""A labelled corpus as arrays, from Docs or from plain lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from spanwright import schemes
from spanwright.arrays import Ints, batched, bounds_of, numbered
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats.conll import is_unnamed
from spanwright.spans import Flattener, not_a_span_tag
from spanwright.strings import Strings, concatenate
from spanwright.tasks import gold, lists
from spanwright.tasks.batch import batches, tokenised
from spanwright.tokenizer import Tokenizer, choose

_SAMPLE = 500  # Sentences that show the tokenizer what a sentence is
_SAMPLE_CHARACTERS = 1 << 21  # Of raw text, to choose a tokenizer by


@dataclass
class Corpus:
    """Token t is row tokens[t] of `types`, and has the label names[labels[t]].

    For spans, the labels are tags in any scheme. No sentence is empty.
    """

    types: Strings
    tokens: Ints
    bounds: Ints
    labels: Ints
    names: list[str]
    sample: list[str]  # The text of the first sentences
    tokenizer: Tokenizer | None = None  # What made the tokens, if the input was raw text
    column: str | None = None  # Where the labels were found
    scheme: str | None = None  # How the input spelled its spans

    @property
    def layer(self) -> str | None:
        """The name that the input gave its labels, if it is worth keeping."""
        return None if not self.column or is_unnamed(self.column) else self.column


def from_lists(
    sentences: Any, labels: Any, columns: lists.Columns | None, needed: Sequence[str], spans: bool
) -> Corpus:
    sentences = lists.as_lists(sentences, "sentences")
    tokens, bounds = lists.to_tokens(sentences, columns, needed)
    labels = lists.matching(labels, "labels", sentences)
    ids, distinct = lists.to_strings({"labels": labels}, bounds).distinct()
    names = distinct.column()
    for i, name in enumerate(names):
        if not name or (spans and not schemes.split_tag(name)):
            token = int(np.argmax(ids == i))
            number = bounds.searchsorted(token, "right") - 1
            where = f"labels[{number}][{token - bounds[number]}]"
            raise not_a_span_tag(where, name) if spans else CorpusError(f"{where} is empty.")
    positions, types = tokens.distinct()
    sample = list(map(" ".join, sentences[:_SAMPLE]))
    return Corpus(types, positions, np.unique(bounds), ids, names, sample)


def from_docs(
    docs: Iterator[Doc],
    label: str | None,
    needed: Sequence[str],
    spans: bool,
    tokenizer: Tokenizer | None = None,
) -> Corpus:
    """Docs are changed: those of raw text are tokenised, by `tokenizer` or by the best one."""
    head = next(batched(docs, lambda doc: len(doc.text), _SAMPLE_CHARACTERS), [])
    raw = [doc for doc in head if doc.offsets is None]
    if spans and raw and not tokenizer:
        tokenizer = choose.for_spans(raw, [gold.span_layer(doc, label).offsets for doc in raw])
    found, flattener, find_tags = _Found(), Flattener(), gold.Tags(label)
    rules = tokenizer or Tokenizer()
    for batch in batches(tokenised(chain(head, docs), rules), rules):
        tags: list[str] = []
        for doc in batch.docs:
            if spans:
                layer = gold.span_layer(doc, label)
                column = layer.column
                tags += doc.token_layers[column] if column else flattener.tags(doc, layer)
            else:
                column, values = find_tags(doc)
                tags += values
            if column and column in map(doc.find_layer, needed):
                raise CorpusError(
                    f"{doc.where()}: the features read {quoted(column)}, which holds the labels. "
                    "Remove that template, or choose another column with --label."
                )
            found.column = found.column or column
        if spans and found.column and not found.scheme and set(tags) != {"O"}:
            found.scheme = schemes.recognise(tags, batch.bounds)
        found.add(batch.tokens(needed), batch.bounds, tags)
    flattener.warn()
    sample = [s.text for s in islice(chain.from_iterable(doc.sentences for doc in head), _SAMPLE)]
    return found.corpus(sample, tokenizer, 1 + len(needed))


class _Found:
    """Gathers batches, keeping only each one's distinct words."""

    def __init__(self) -> None:
        self.column: str | None = None
        self.scheme: str | None = None
        self._names: dict[str, int] = {}
        self._types: list[Strings] = []
        self._type_count = 0
        self._tokens, self._lengths, self._labels = ([np.empty(0, np.int64)] for _ in range(3))

    def add(self, tokens: Strings, bounds: Ints, tags: list[str]) -> None:
        positions, types = tokens.distinct()
        self._tokens.append(positions + self._type_count)
        self._types.append(types)
        self._type_count += len(types.offsets)
        self._lengths.append(np.diff(bounds))
        ids, names = numbered(tags)
        known = [self._names.setdefault(name, len(self._names)) for name in names]
        self._labels.append(np.array(known, np.int64)[ids])

    def corpus(self, sample: list[str], tokenizer: Tokenizer | None, width: int) -> Corpus:
        positions, types = concatenate(self._types or [Strings.of(*[[]] * width)]).distinct()
        tokens, lengths, labels = map(np.concatenate, (self._tokens, self._lengths, self._labels))
        return Corpus(
            types, positions[tokens], bounds_of(lengths), labels, list(self._names), sample,
            tokenizer, self.column, self.scheme,
        )  # fmt: skip
