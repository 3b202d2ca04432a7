"""A labelled corpus as arrays, from Docs or from plain lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from spanwright import schemes
from spanwright.arrays import Flags, Floats, Ints, batched, bounds_of, numbered
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats.blocks import comments
from spanwright.formats.conll import is_unnamed
from spanwright.spans import Flattener, not_a_span_tag, of_column
from spanwright.strings import Gatherer, Strings, concatenate
from spanwright.tasks import gold, lists
from spanwright.tasks.batch import Batch, batches, tokenised
from spanwright.tokenizer import Tokenizer, choose

NO_LABEL = ""
_SAMPLE_CHARACTERS = 1 << 21  # Of raw text, to choose a tokenizer by


class Wanted(NamedTuple):
    """What to take from the data."""

    spans: bool
    label: str | None = None
    columns: Sequence[str] = ()
    unknown: str | None = None  # The label that stands for "not labelled"
    weights: str | Sequence[float] | None = None  # A field of each Doc, or a number for each list


@dataclass
class Corpus:
    """Token t is row tokens[t] of `types`, and has the label names[labels[t]].

    For spans, the labels are tags in any scheme. No sentence is empty.
    """

    types: Strings
    tokens: Ints
    bounds: Ints
    doc_bounds: Ints
    importance: Floats  # Of each sentence
    labels: Ints
    names: list[str]  # NO_LABEL among them stands for a label that is not known.
    sample: list[str]  # The text of the first sentences
    tokenizer: Tokenizer | None = None  # What made the tokens, if the input was raw text
    column: str | None = None  # Where the labels were found
    scheme: str | None = None  # How the input spelled its spans

    @property
    def layer(self) -> str | None:
        """The name that the input gave its labels, if it is worth keeping."""
        return None if not self.column or is_unnamed(self.column) else self.column

    @property
    def unlabelled(self) -> Flags:
        return np.array([name == NO_LABEL for name in self.names], np.bool_)[self.labels]

    def followed_by(self, other: "Corpus") -> "Corpus":
        ids, names = numbered(self.names + other.names)
        return replace(
            self,
            types=concatenate([self.types, other.types]),
            tokens=np.append(self.tokens, other.tokens + len(self.types.offsets)),
            bounds=np.append(self.bounds, other.bounds[1:] + len(self.tokens)),
            doc_bounds=np.append(self.doc_bounds, other.doc_bounds[1:] + len(self.tokens)),
            importance=np.append(self.importance, other.importance),
            labels=ids[np.append(self.labels, other.labels + len(self.names))],
            names=names,
        )


def _weight(value: object, where: str) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= (weight := float(value)) <= 1e6:  # type: ignore[arg-type]
            return max(weight, 1e-12)  # Not quite 0, which would leave its scores unnormalised
    raise CorpusError(f"{where}: the weight is {quoted(value)}. Give a number from 0 to 1,000,000.")


def weights_of(doc: Doc, name: object) -> list[float]:
    """Each sentence's weight: a field of its Doc or its own comment, or else 1."""
    if not isinstance(name, str):
        raise CorpusError("for files and Docs, weights is the name of a field or of a comment.")
    weights = []
    for lines in comments(doc):
        values = [line.partition("=")[2] for _, line in lines if line.startswith(f"# {name} =")]
        weights.append(_weight(values[0] if values else doc.meta.get(name, 1), doc.where()))
    return weights


def from_lists(
    sentences: Any, labels: Any, columns: lists.Columns | None, wanted: Wanted
) -> Corpus:
    sentences = lists.as_lists(sentences, "sentences")
    tokens, bounds = lists.to_tokens(sentences, columns, wanted.columns)
    column = wanted.label if isinstance(labels, Mapping) else None
    labels = lists.matching(labels[column] if column else labels, "labels", sentences)
    ids, distinct = lists.to_strings({"labels": labels}, bounds).distinct()
    names = distinct.column()
    for i, name in enumerate(names):
        if name == wanted.unknown:
            names[i] = NO_LABEL
        elif not name or (wanted.spans and not schemes.split_tag(name)):
            where = lists.place("labels", bounds, int(np.argmax(ids == i)))
            raise not_a_span_tag(where, name) if name else CorpusError(f"{where} is empty.")
    importance = np.ones(len(sentences), np.float32)
    if wanted.weights is not None:
        if isinstance(wanted.weights, str) or len(wanted.weights) != len(sentences):
            raise CorpusError(f"weights must have a number for each of the {len(sentences)} lists.")
        importance[:] = [_weight(x, f"weights[{i}]") for i, x in enumerate(wanted.weights)]
    positions, types = tokens.distinct()
    sample, edges = list(map(" ".join, sentences[: choose.SAMPLE])), np.unique(bounds)
    importance = importance[np.diff(bounds) > 0]
    return Corpus(types, positions, edges, edges, importance, ids, names, sample, column=column)


def unlabelled(docs: Iterable[Doc], tokenizer: Tokenizer | None) -> Corpus:
    found, rules = _Found(), tokenizer or Tokenizer()
    for batch in batches(docs, rules):
        found.add(batch, batch.words, [NO_LABEL] * len(batch.offsets))
    return found.corpus([], rules, 1)


def _labels(
    doc: Doc, wanted: Wanted, find_tags: gold.Tags, flattener: Flattener
) -> tuple[str | None, list[str]]:
    """A Doc's column of labels, if it has one, and a label for each token."""
    if not wanted.spans:
        column, tags = find_tags(doc)
        return column, [
            NO_LABEL if x == wanted.unknown else x for x in tags
        ] if wanted.unknown else tags
    if wanted.unknown and doc.token_layers:
        column, tags = gold.tags(doc, wanted.label or doc.span_column)
        if wanted.unknown in tags:
            doc.token_layers[column] = ["O" if x == wanted.unknown else x for x in tags]
            of_column(doc, column)  # Checks the other tags.
            return column, [NO_LABEL if x == wanted.unknown else x for x in tags]
    layer = gold.span_layer(doc, wanted.label)
    return layer.column, doc.token_layers[layer.column] if layer.column else flattener.tags(
        doc, layer
    )


def from_docs(docs: Iterator[Doc], wanted: Wanted, tokenizer: Tokenizer | None = None) -> Corpus:
    """Docs are changed: those of raw text are tokenised, by `tokenizer` or by the best one."""
    head = next(batched(docs, lambda doc: len(doc.text), _SAMPLE_CHARACTERS), [])
    raw = [doc for doc in head if doc.offsets is None]
    if wanted.spans and raw and not tokenizer:
        tokenizer = choose.for_spans(
            raw, [gold.span_layer(doc, wanted.label).offsets for doc in raw]
        )
    found, flattener, find_tags = _Found(), Flattener(), gold.Tags(wanted.label)
    rules = tokenizer or Tokenizer()
    for batch in batches(tokenised(chain(head, docs), rules), rules):
        tags: list[str] = []
        for doc in batch.docs:
            column, values = _labels(doc, wanted, find_tags, flattener)
            refuse_leak(doc, column, wanted.columns)
            found.column = found.column or column
            tags += values
            if wanted.weights is not None:
                found.weights += weights_of(doc, wanted.weights)
        if wanted.spans and found.column and not found.scheme and set(tags) != {"O"}:
            found.scheme = schemes.recognise(tags, batch.bounds)
        found.add(batch, batch.tokens(wanted.columns), tags)
    flattener.warn()
    if wanted.weights is not None and set(found.weights) == {1}:
        raise CorpusError(
            f"no example has a weight other than 1 in {quoted(wanted.weights)}. Check the name."
        )
    sample = [
        s.text for s in islice(chain.from_iterable(doc.sentences for doc in head), choose.SAMPLE)
    ]
    return found.corpus(sample, tokenizer, 1 + len(wanted.columns))


def refuse_leak(doc: Doc, column: str | None, read: Sequence[str]) -> None:
    if column and column in map(doc.find_layer, read):
        raise CorpusError(
            f"{doc.where()}: the features read {quoted(column)}, which holds the labels. "
            "Remove that template, or choose another column with --label."
        )


class _Found:
    """Gathers batches, keeping only each one's distinct words."""

    def __init__(self) -> None:
        self.column: str | None = None
        self.scheme: str | None = None
        self.weights: list[float] = []
        self._names: dict[str, int] = {}
        self._words = Gatherer()
        self._lengths, self._doc_lengths, self._labels = ([np.empty(0, np.int64)] for _ in range(3))

    def add(self, batch: Batch, tokens: Strings, tags: list[str]) -> None:
        self._words.add(tokens)
        self._lengths.append(np.diff(batch.bounds))
        self._doc_lengths.append(np.diff(batch.doc_bounds))
        ids, names = numbered(tags)
        known = [self._names.setdefault(name, len(self._names)) for name in names]
        self._labels.append(np.array(known, np.int64)[ids])

    def corpus(self, sample: list[str], tokenizer: Tokenizer | None, width: int) -> Corpus:
        tokens, types = self._words.distinct(width)
        lengths, labels = map(np.concatenate, (self._lengths, self._labels))
        doc_bounds = np.unique(bounds_of(np.concatenate(self._doc_lengths)))
        importance = np.array(self.weights or np.ones(len(lengths)), np.float32)
        return Corpus(
            types, tokens, bounds_of(lengths), doc_bounds, importance, labels,
            list(self._names), sample, tokenizer, self.column, self.scheme,
        )  # fmt: skip
