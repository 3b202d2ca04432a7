"""Examples of `sense` as arrays: batches of tokens, and the marked words among them."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spanwright import unicode
from spanwright.arrays import Ids, Ints, bounds_of, numbered
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.strings import Strings
from spanwright.tasks.batch import batches
from spanwright.tasks.marks import Mark, from_item
from spanwright.tasks.network import Inputs
from spanwright.tokenizer import Tokenizer

_ITEMS = 1 << 12


def _folded(word: str) -> str:
    return unicode.fold(unicodedata.normalize("NFC", " ".join(word.split())))


class Uses(NamedTuple):
    """Among some tokens, those that are uses of a word, in rising order, and which word each is."""

    inputs: Inputs
    focus: Ints
    groups: Ids


class Marked(NamedTuple):
    """Mark n begins at tokens[n], and is of the word words[kinds[n]]: its form, and any name."""

    inputs: Inputs
    tokens: Ints
    kinds: Ints
    words: list[tuple[str, str | None]]

    @classmethod
    def of(
        cls, inputs: Inputs, tokens: Ints, forms: Strings, names: Sequence[str | None]
    ) -> "Marked":
        positions, distinct = forms.distinct()
        written = [_folded(form) for form in distinct.column()]
        ids, called = numbered(names) if names else (0 * positions, [None])
        pairs, kinds = np.unique(positions * len(called) + ids, return_inverse=True)
        found = zip(*np.divmod(pairs, len(called)), strict=True)
        return cls(
            inputs,
            tokens,
            kinds,
            [(written[a], _folded(called[b] or "") or None) for a, b in found],
        )

    def uses(self, numbers: dict[str, int]) -> tuple[Uses, Ints]:
        """Those of known words, and their positions among the marks."""
        known = [numbers.get(name or form, numbers.get(form, -1)) for form, name in self.words]
        groups = np.array(known, np.int32)[self.kinds]
        places = np.flatnonzero(groups >= 0)
        places = places[self.tokens[places].argsort(kind="stable")]
        return Uses(self.inputs, self.tokens[places], groups[places]), places


def from_docs(
    docs: Sequence[Doc],
    marks: Sequence[Sequence[Mark]],
    tokenizer: Tokenizer,
    columns: Sequence[str],
) -> Iterator[Marked]:
    done = 0
    for batch in batches(docs, tokenizer):
        mine, done = marks[done : done + len(batch.docs)], done + len(batch.docs)
        flat = [(doc, mark) for doc, some in zip(batch.docs, mine, strict=True) for mark in some]
        shifts = bounds_of(len(doc.text) + 1 for doc in batch.docs)
        owners = np.arange(len(mine)).repeat(list(map(len, mine)))
        ends = batch.offsets[:, 1] + shifts[:-1].repeat(np.diff(batch.doc_bounds))
        tokens = ends.searchsorted([mark.start for _, mark in flat] + shifts[owners], "right")
        for doc in map(batch.docs.__getitem__, owners[tokens >= batch.doc_bounds[owners + 1]]):
            raise CorpusError(f"{doc.where()}: no word of {quoted(doc.text)} is marked. Mark one.")
        forms = Strings.of([doc.text[mark.start : mark.end] for doc, mark in flat])
        inputs = Inputs(batch.tokens(columns), batch.bounds, batch.doc_bounds)
        yield Marked.of(inputs, tokens, forms, [mark.word for _, mark in flat])


def _from_texts(
    tokenizer: Tokenizer, texts: Sequence[str], offsets: Ints, names: Sequence[str]
) -> Marked | None:
    split = tokenizer.split(texts)
    chars, edges = split.tokens.chars, split.offsets
    offsets = offsets + split.text_starts[:, None]
    tokens = edges[:, 1].searchsorted(offsets[:, 0], "right")
    if (tokens >= split.text_bounds[1:]).any() or (tokens < split.text_bounds[:-1]).any():
        return None
    if not (edges[tokens] == offsets).all():  # Such marks need a closer look, one by one.
        for n in np.flatnonzero((edges[tokens] != offsets).any(axis=1)).tolist():
            try:
                from_item((texts[n], *(offsets[n] - split.text_starts[n]), *names[n : n + 1]), n)
            except CorpusError:
                return None
    return Marked.of(Inputs(*split[:3]), tokens, Strings(chars, offsets), names)


def _from_words(
    sentences: Sequence[Sequence[str]], indexes: Ints, names: Sequence[str]
) -> Marked | None:
    bounds = bounds_of(map(len, sentences))
    if not ((indexes >= 0) & (indexes < np.diff(bounds))).all():
        return None
    try:
        words = Strings.of_groups(sentences, bounds[-1])
    except TypeError:
        return None
    tokens = bounds[:-1] + indexes
    return Marked.of(Inputs(words, bounds, bounds), tokens, words.take(tokens), names)


def _at_once(items: Sequence[Any], tokenizer: Tokenizer) -> Marked | None:
    """None unless the items are alike, give their places as numbers, and are all in order."""
    if not set(map(type, items)) <= {tuple, list} or len(set(map(len, items))) > 1:
        return None
    fields: list[Any] = list(zip(*items, strict=True))
    kinds = [set(map(type, field)) for field in fields]
    names = fields.pop() if kinds[2:] and kinds[-1] == {str} else ()
    places = (
        np.array(fields[1:]).T if all(kind == {int} for kind in kinds[1 : len(fields)]) else None
    )
    if places is None or places.dtype != np.int64:
        return None
    if kinds[0] == {str} and len(fields) == 3:
        return _from_texts(tokenizer, fields[0], np.ascontiguousarray(places), names)
    return (
        _from_words(fields[0], places[:, 0], names)
        if kinds[0] <= {list, tuple} and len(fields) == 2
        else None
    )


def from_items(items: list[Any], tokenizer: Tokenizer, columns: Sequence[str]) -> Iterator[Marked]:
    """From (text, start, end) and its kin. See `marks.from_item`."""
    for first in range(0, len(items), _ITEMS):
        some = items[first : first + _ITEMS]
        if not columns and (marked := _at_once(some, tokenizer)):
            yield marked
        else:
            found = [from_item(item, number) for number, item in enumerate(some, first)]
            yield from from_docs(
                [doc for doc, _ in found], [[mark] for _, mark in found], tokenizer, columns
            )
