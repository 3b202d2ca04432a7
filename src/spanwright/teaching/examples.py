"""Labelled data and raw text as the same kind of example, on the same tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from sys import intern
from typing import Any, NamedTuple

from spanwright import schemes
from spanwright.arrays import unflatten
from spanwright.corpora import raw_items
from spanwright.doc import Doc, Label, align
from spanwright.errors import SpanwrightError
from spanwright.formats import Reading
from spanwright.jobs import tagging
from spanwright.jobs.labelled_texts import read_examples
from spanwright.options import with_text
from spanwright.tasks.batch import batches
from spanwright.tasks.corpus import Wanted
from spanwright.tasks.labels import Labels
from spanwright.tasks.texts import texts_of
from spanwright.tokenizer import Tokenizer

_MARKS = re.compile(r"[\W_]+")


class Example(NamedTuple):
    """A sentence with a tag for each word, or else a whole text, without words, and its classes."""

    text: str
    words: tuple[str, ...] = ()
    labels: Sequence[str] = ()
    confidence: float = 1.0  # Of the teacher, in its least sure label

    @property
    def size(self) -> int:
        return len(self.words or self.text.split())

    @property
    def input(self) -> Any:
        """As `train` and `predict` take it."""
        return self.words or self.text

    def doc(self) -> Doc:
        return Doc.from_sentences([(self.words, self.text)]) if self.words else Doc(self.text)


def size_of(examples: Iterable[Example]) -> int:
    return sum(example.size for example in examples)


def _sentences(doc: Doc) -> Iterator[Example]:
    words, offsets = tuple(map(intern, doc.words)), doc.token_offsets
    for first, last in pairwise(doc.sentence_bounds.tolist()):
        text, some = doc.text[offsets[first, 0] : offsets[last - 1, 1]], words[first:last]
        yield Example(text if doc.forms is None or align(text, some) else " ".join(some), some)


def split(texts: Iterable[str], tokenizer: Tokenizer | None) -> Iterator[list[Example]]:
    """Each text's sentences; or without a tokenizer, itself."""
    if tokenizer is None:
        return ([Example(text)] * bool(text.strip()) for text in texts)
    docs = chain.from_iterable(batch.docs for batch in batches(map(Doc, texts), tokenizer))
    return (list(_sentences(doc)) for doc in docs)


@dataclass
class GoldReader:
    """Reads gold, dev and test data as `train` does. The first settles what the others follow."""

    task: str
    label: str | int | None
    text_column: str | int | None
    reading: Reading
    tokenizer: Tokenizer | None = None
    column: str | None = None
    fields: tuple[str, ...] = ()
    multiple: bool | None = None
    values: dict[str, Label] = field(default_factory=dict)  # Each class as it was given
    documents: list[str] = field(default_factory=list)  # The texts that the sentences came from

    def read(self, source: Any) -> list[Example]:
        if source is None or (isinstance(source, list | tuple) and not source):
            return []
        return self._texts(source) if self.task == "classify" else self._sentences(source)

    def _sentences(self, source: Any) -> list[Example]:
        reader = tagging.Reader(with_text(self.reading, self.text_column), self.tokenizer)
        source, label = reader.reusable(source), None if self.label is None else str(self.label)
        corpus = reader.labelled(source, Wanted(self.task == "spans", label))
        self.tokenizer, self.column = reader.tokenizer, self.column or corpus.layer
        tags = [corpus.names[number] for number in corpus.labels.tolist()]
        if self.task == "spans":
            spans = schemes.decode(tags, corpus.bounds).listed()
            tags = schemes.encode(spans, corpus.bounds.tolist())
        if isinstance(source, list):  # Of Docs, which now have their tokens
            self.documents += (doc.text for doc in source)
            bare = list(chain.from_iterable(map(_sentences, source)))
        else:
            words = unflatten(corpus.types.take(corpus.tokens).column(), corpus.bounds)
            bare = [Example(" ".join(some), tuple(some)) for some in words]
        labelled = zip(bare, unflatten(tags, corpus.bounds), strict=True)
        return [Example(text, words, some) for (text, words, *_), some in labelled]

    def _texts(self, source: Any) -> list[Example]:
        usual = self.fields, [self.column or ""]
        items, fields, found = read_examples(
            source, None, self.label, self.text_column, self.reading, *usual
        )
        if fields[1:]:
            raise SpanwrightError("teach reads one text, not a pair. Name it with --text-column.")
        column, values = next(iter(found.items()))
        labels = Labels.read(values, items, self.multiple, self.values).respelled(self.values)
        labels.warn_of_missing(items, column or "labels")
        self.fields, self.column = self.fields or fields, self.column or column
        self.multiple = labels.multiple
        self.values = {str(x): x for some in labels.sets for x in some} | self.values
        rows = zip(texts_of(items, fields), labels.names(), labels.labelled, strict=True)
        return [Example(text, (), names) for text, names, has_label in rows if has_label]


def _gist(text: str) -> str:
    """What is left of a text whatever its case, spaces and punctuation."""
    return _MARKS.sub("", text.casefold()) or "".join(text.split())


class Pool(NamedTuple):
    """The raw examples, and counts of those that were left out."""

    examples: list[Example]
    repeated: int
    labelled: int  # They are in the gold, dev or test data.


def _raw_texts(source: Any, reading: Reading, by_sentence: bool) -> Iterator[str]:
    for item in raw_items(source, reading):
        if not isinstance(item, Doc):
            yield " ".join(item)
        elif by_sentence and item.offsets is not None:
            yield from (sentence.text for sentence in _sentences(item))
        else:
            yield item.text


def read_pool(
    source: Any, reading: Reading, tokenizer: Tokenizer | None, labelled: Iterable[str]
) -> Pool:
    """Each distinct example that is none of the `labelled` texts, nor a sentence of one."""
    texts = list(dict.fromkeys(labelled))
    pieces = (x.text for some in split(texts, tokenizer) if some[1:] for x in some)
    barred = set(map(_gist, chain(texts, pieces)))
    found: dict[str, Example] = {}
    total = left_out = 0
    for some in split(_raw_texts(source, reading, tokenizer is not None), tokenizer):
        total += len(some)
        for example in some:
            if _gist(example.text) in barred:
                left_out += 1
            else:
                found.setdefault("".join(example.text.split()), example)
    return Pool(list(found.values()), total - left_out - len(found), left_out)
