"""Many Docs as one set of arrays, which is what annotators work on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from spanwright import spans
from spanwright.arrays import Ints, batched, unflatten
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats import foreign
from spanwright.strings import Strings
from spanwright.tokenizer import Tokenizer

BATCH_CHARACTERS = 1 << 16


class Batch:
    """Tokenises the Docs in place, unless they are tokenised. All must be of one kind.
    Without a tokenizer, it has only the Docs.

    words       every word's form, which for "du" is "de" and "le"
    offsets     (T, 2) each token's place in its own Doc's text
    bounds      the bounds of sentences among the tokens
    doc_bounds  the bounds of Docs among the tokens
    """

    def __init__(self, docs: list[Doc], tokenizer: Tokenizer | None) -> None:
        self.docs = docs
        self.shared: dict[object, Any] = {}  # Work that one annotator leaves for the next
        self.focus: tuple[int, int] | None = None  # The only characters to explain
        if tokenizer is None:
            return
        if docs[0].offsets is not None:
            self.bounds, self.doc_bounds = spans.sentence_bounds(docs)
            self.words = Strings.of_groups([doc.words for doc in docs], self.doc_bounds[-1])
            self.offsets: Ints = np.concatenate([doc.token_offsets for doc in docs])
            return
        split = tokenizer.split([doc.text for doc in docs])
        self.words, self.bounds, self.doc_bounds, starts = split[:4]
        firsts, lasts = self.doc_bounds[:-1], self.doc_bounds[1:]
        self.offsets = split.offsets - starts.repeat(lasts - firsts)[:, None]
        # A Doc's bounds are its sentences' starts and then its end, counted from its own start.
        sentences = self.bounds.searchsorted(self.doc_bounds)
        ends = sentences + np.arange(len(sentences))
        owners = np.arange(len(docs)).repeat(ends[1:] - ends[:-1])
        local = self.bounds[np.arange(ends[-1]) - owners] - firsts[owners]
        places = zip(docs, pairwise(self.doc_bounds.tolist()), pairwise(ends.tolist()), strict=True)
        for doc, (first, last), (start, end) in places:
            doc.offsets, doc.bounds = self.offsets[first:last], local[start:end]
        if split.places is not None:
            self.give_forms()
        if split.multiwords is not None:
            edges = split.multiwords[:, 0].searchsorted(self.doc_bounds)
            multiwords = split.multiwords - firsts.repeat(np.diff(edges))[:, None]
            for doc, (first, last) in zip(docs, pairwise(edges.tolist()), strict=True):
                doc.multiwords = multiwords[first:last] if first < last else None

    def in_focus(self, first: int, last: int) -> bool:
        """Whether a decision about these tokens may be wanted."""
        if self.focus is None:
            return True
        start, end = self.focus
        return bool(self.offsets[first, 0] <= end and start <= self.offsets[last - 1, 1])

    def give_forms(self) -> None:
        """Give each Doc its words as strings, unless all have them."""
        if any(doc.forms is None for doc in self.docs):
            by_doc = unflatten(self.words.column(), self.doc_bounds)
            for doc, forms in zip(self.docs, by_doc, strict=True):
                doc.forms = forms

    def tokens(self, columns: Sequence[str]) -> Strings:
        """The words, with these token layers as further columns."""
        if not columns:
            return self.words
        groups = [doc.words for doc in self.docs]
        groups += [column_of(doc, name) for name in columns for doc in self.docs]
        return Strings.of_groups(groups, len(self.offsets), 1 + len(columns))


def column_of(doc: Doc, name: str) -> list[str]:
    layer = doc.find_layer(name)
    if layer is None:
        raise CorpusError(
            f"{doc.where()}: the features read the column ${name}, but this input has "
            f"{', '.join(doc.token_layers) or 'only words'}. Give input that has the column, "
            "or train without it."
        )
    return doc.token_layers[layer]


def own_docs(inputs: Iterable[object], fields: Sequence[str] = ()) -> Iterator[Doc]:
    """A Doc for each input that we may change. With two `fields`, an input may be a pair."""
    for number, item in enumerate(inputs):
        if isinstance(item, str):
            yield Doc(item)
        elif isinstance(item, Doc):
            yield item.copy()
        elif fields[1:] and isinstance(item, tuple | list) and list(map(type, item)) == [str, str]:
            yield Doc(item[0], meta={fields[1]: item[1]}, text_field=fields[0])
        elif foreign.recognises(item):
            yield from foreign.docs(item)
        else:
            raise CorpusError(
                f"input {number} is {quoted(item)}, but must be a text or a Doc. "
                "For lists of words, use predict() or Doc.from_words()."
            )


def batches(docs: Iterable[Doc], tokenizer: Tokenizer | None) -> Iterator[Batch]:
    for some in batched(docs, lambda doc: len(doc.text) + 16, BATCH_CHARACTERS):
        for _, alike in groupby(some, lambda doc: doc.offsets is None):
            yield Batch(list(alike), tokenizer)


def tokenised(docs: Iterable[Doc], tokenizer: Tokenizer) -> Iterator[Doc]:
    """Tokenise the Docs that need it, in place, ending no sentence inside a span."""
    for some in batched(docs, lambda doc: len(doc.text) + 16, BATCH_CHARACTERS):
        if raw := [doc for doc in some if doc.offsets is None]:
            Batch(raw, tokenizer)
        for doc in raw:
            for layer in doc.span_layers.values():
                bounds = doc.sentence_bounds
                if len(bounds) > 2:
                    first, last = spans.covering_tokens(doc, layer).T
                    begun = np.sort(first[first < last]).searchsorted(bounds)
                    ended = np.sort(last[first < last]).searchsorted(bounds, "right")
                    doc.bounds = bounds[begun == ended]
        yield from some
