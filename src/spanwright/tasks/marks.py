"""Find the word that an example of `sense` is about, in each way that people mark it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from spanwright.doc import Doc
from spanwright.errors import CorpusError, counted, quoted
from spanwright.formats.offsets import UNITS, converted, in_code_points, whole

WORD_NAMES = ("lemma", "word", "homograph", "target", "target_word", "lexelt")
_RANGES = ("start", "end"), ("start_offset", "end_offset"), ("begin", "end")
_INDEXES = ("index", "position", "target_index")
_NO_SENSE = ("", "_", "-", "O")


class Mark(NamedTuple):
    start: int
    end: int
    word: str | None = None  # What the example calls the word, such as its lemma


class Pointer(NamedTuple):
    """The fields by which a row of a table, or a JSON object, points at one word."""

    word: str | None
    place: tuple[str, ...]  # Two character offsets, or a token's index, or nothing

    @classmethod
    def of(cls, doc: Doc, label: str | None = None) -> "Pointer | None":
        """The field `label` holds the sense, whatever it is called."""
        names = {name.lower(): name for name in doc.meta}
        names.pop((label or "").lower(), None)
        word = next((names[name] for name in WORD_NAMES if name in names), None)
        # In a table without a word, an "index" more likely numbers the rows.
        for keys in (*_RANGES, *((name,) for name in _INDEXES if doc.forms or word)):
            if all(key in names for key in keys):
                return cls(word, tuple(names[key] for key in keys))
        return cls(word, ()) if word else None

    @property
    def fields(self) -> list[str]:
        return [*filter(None, [self.word]), *self.place]

    def mark(self, doc: Doc, unit: str | None) -> Mark:
        numbers = []
        for key in self.place:
            if (number := whole(str(doc.meta.get(key)).strip())) is None:
                found = quoted(doc.meta.get(key))
                raise CorpusError(f"{doc.where()}: {key} is {found}. Give a whole number.")
            numbers.append(number)
        return _locate(doc, str(doc.meta.get(self.word or "") or "").strip() or None, numbers, unit)


def _locate(doc: Doc, word: str | None, numbers: Sequence[int], unit: str | None) -> Mark:
    if len(numbers) == 2:
        return Mark(*_by_offsets(doc, word, numbers[0], numbers[1], unit), word)
    return Mark(*(_by_index(doc, word, numbers[0]) if numbers else _by_name(doc, word or "")), word)


def _by_offsets(
    doc: Doc, word: str | None, start: int, end: int, unit: str | None
) -> tuple[int, int]:
    text, named = doc.text, (word or "").lower()
    for guess in UNITS if named and not unit else ():  # The word itself shows what offsets count.
        for found in converted(text, [(start, end)], guess) or ():
            if text[slice(*found)].lower() == named:
                return found
    ((start, end),) = in_code_points(text, [(start, end)], [None], unit, doc.where())
    edges = (text[at - 1 : at + 1] for at in (start, end) if 0 < at < len(text))
    cuts = [pair.isascii() and pair.isalpha() for pair in edges]
    shown = text[start:end]
    if not shown.strip() or (any(cuts) and shown.lower() != named):
        raise CorpusError(
            f"{doc.where()}: from {start} to {end} the text has {quoted(shown)}, which is not a "
            "whole word. Offsets count from 0 and exclude the end."
        )
    return start, end


def _by_index(doc: Doc, word: str | None, index: int) -> tuple[int, int]:
    spaced = (match.span() for match in re.finditer(r"\S+", doc.text))
    places = doc.token_offsets if doc.forms else list(spaced)
    if not 0 <= index < len(places):
        raise CorpusError(
            f"{doc.where()}: the index is {index}, but there are {counted(len(places), 'word')}. "
            "Count them from 0."
        )
    start, end = map(int, places[index])
    shown, before = doc.text[start:end], doc.text[slice(*places[index - 1])]
    if word and index and before.lower() == word.lower() and word.lower()[:3] not in shown.lower():
        raise CorpusError(
            f"{doc.where()}: word {index} is {quoted(shown)}, and {quoted(word)} comes before it. "
            "Count the words from 0."
        )
    return start, end


def _by_name(doc: Doc, word: str) -> tuple[int, int]:
    """Where it first occurs; or else the shortest word that differs only in its ending."""
    edge, stem = "" if word > "\u0e00" else r"\b", word[: max(3, len(word) - 1)]
    for pattern in re.escape(word) + edge, re.escape(stem) + r"\w{1,4}\b":
        if word and (found := list(re.finditer(edge + pattern, doc.text, re.IGNORECASE))):
            return min(found, key=lambda match: len(match[0])).span()
    raise CorpusError(
        f"{doc.where()}: {quoted(word)} is not in {quoted(doc.text)}. Give its start and end."
    )


def from_item(item: Any, number: int) -> tuple[Doc, Mark]:
    """From (text, start, end), (words, index) or (text, word). The first two may end in a name."""
    first, *rest = item if isinstance(item, tuple | list) and item else (None,)
    word = rest.pop() if rest and isinstance(rest[-1], str) else None
    numbers = [n for n in map(whole, rest) if n is not None]
    shapes = {str: (2, *[0] * bool(word)), list: (1,), tuple: (1,), Doc: (2, 1, *[0] * bool(word))}
    if len(numbers) < len(rest) or len(numbers) not in shapes.get(type(first), ()):
        raise CorpusError(
            f"examples[{number}] is {quoted(item)}, but must be (text, start, end), (text, word) "
            "or (words, index)."
        )
    doc = (
        Doc(first)
        if isinstance(first, str)
        else first.copy()
        if isinstance(first, Doc)
        else Doc.from_words(first)
    )
    doc.source = doc.source or f"examples[{number}]"
    return doc, _locate(doc, word, numbers, "codepoints")


def in_layers(doc: Doc, label: str | None) -> tuple[str, list[Mark], list[str]] | None:
    """A layer's name, and its labelled words: spans, or else the tokens that have a label."""
    column = doc.find_layer(label or "sense")
    name = label if label in doc.span_layers else None if label or column else doc.span_layer
    if name is not None:
        layer = doc.span_layers[name]
        return name, [Mark(*pair) for pair in layer.offsets.tolist()], layer.labels
    if not (column := column or (None if label else doc.tag_layer)):
        return None
    tokens = [t for t, tag in enumerate(doc.token_layers[column]) if tag not in _NO_SENSE]
    marks = [Mark(*pair) for pair in doc.token_offsets[tokens].tolist()]
    return column, marks, [doc.token_layers[column][t] for t in tokens]
