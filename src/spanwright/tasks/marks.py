"""Find the word that an example of `sense` is about, in each way that people mark it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from spanwright import unicode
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
        if not doc.meta:
            return None
        names = {name.lower(): name for name in doc.meta if name.lower() != (label or "").lower()}
        word = next((names[name] for name in WORD_NAMES if name in names), None)
        for keys in (*_RANGES, *((name,) for name in _INDEXES if doc.forms or word)):
            if all(key in names for key in keys):
                return cls(word, tuple(names[key] for key in keys))
        return cls(word, ()) if word else None

    @property
    def fields(self) -> list[str]:
        return [*filter(None, [self.word]), *self.place]

    def mark(self, doc: Doc, unit: str | None) -> Mark:
        word = str(doc.meta.get(self.word or "") or "").strip() or None
        numbers = [whole(str(doc.meta.get(key)).strip()) for key in self.place]
        if None in numbers:
            key = self.place[numbers.index(None)]
            raise CorpusError(
                f"{doc.where()}: {key} is {quoted(doc.meta.get(key))}. Give a whole number."
            )
        return locate(doc, word, [n for n in numbers if n is not None], unit)


def locate(doc: Doc, word: str | None, numbers: Sequence[int], unit: str | None = None) -> Mark:
    """By character offsets; by a token's index from 0; or else where the word first occurs."""
    text = doc.text
    if len(numbers) == 2:
        start, end = numbers
        if not (text.isascii() and 0 <= start < end <= len(text)):
            # If the example spells the word out, that settles what the offsets count.
            guesses = (
                converted(text, [(start, end)], u) for u in ([] if unit or not word else UNITS)
            )
            sure = [
                g[0] for g in guesses if g and text[slice(*g[0])].lower() == (word or "").lower()
            ]
            start, end = (sure or in_code_points(text, [(start, end)], [None], unit, doc.where()))[
                0
            ]
        shown = text[start:end]
        if (
            not shown.strip()
            or (
                word
                and shown.lower() != word.lower()
                and text[start : end + 1].lower() == word.lower()
                and text[end : end + 1].isalnum()
            )
            or (text[start - 1 : start + 1].isalpha() and start and text.isascii())
        ):
            raise CorpusError(
                f"{doc.where()}: from {start} to {end} the text has {quoted(shown)}, which is not a "
                "whole word. Offsets count from 0 and exclude the end."
            )
        return Mark(start, end, word)
    if numbers:
        places = doc.offsets if doc.forms else [m.span() for m in re.finditer(r"\S+", text)]
        assert places is not None
        if not 0 <= numbers[0] < len(places):
            raise CorpusError(
                f"{doc.where()}: the index is {numbers[0]}, but there are "
                f"{counted(len(places), 'word')}. Count them from 0."
            )
        return Mark(int(places[numbers[0]][0]), int(places[numbers[0]][1]), word)
    plain = re.escape(word or "\0")
    for pattern in rf"\b{plain}\b", rf"\b{plain}\w{{0,3}}\b", plain * (not plain.isascii()) or "\0":
        if match := re.search(pattern, text, re.IGNORECASE):
            return Mark(*match.span(), word)
    raise CorpusError(
        f"{doc.where()}: {quoted(word)} is not in {quoted(text)}. Give its place as start and end."
    )


def from_item(item: Any, number: int) -> tuple[Doc, Mark]:
    """From (text, start, end), (text, word) or (words, index)."""
    first, *rest = item if isinstance(item, tuple | list) and item else (None,)
    numbers = [whole(x) for x in rest if not isinstance(x, str)]
    known = [n for n in numbers if n is not None]
    if (
        isinstance(first, str)
        and len(rest) == (len(known) or 1) == len(numbers or rest)
        and len(known) in (0, 2)
    ):
        doc = Doc(first, source=f"examples[{number}]")
        return doc, locate(doc, None if known else rest[0], known, "codepoints")
    if isinstance(first, list | tuple | Doc) and len(rest) == len(known) in (
        (1, 2) if isinstance(first, Doc) else (1,)
    ):
        doc = first.copy() if isinstance(first, Doc) else Doc.from_words(first)
        doc.source = doc.source or f"examples[{number}]"
        return doc, locate(doc, None, known, "codepoints")
    raise CorpusError(
        f"examples[{number}] is {quoted(item)}, but must be (text, start, end), (text, word) or "
        "(words, index)."
    )


def in_layers(doc: Doc, label: str | None) -> tuple[str, list[Mark], list[str]] | None:
    """A layer's name, and its labelled words: spans, or else the tokens that have a label."""
    column = doc.find_layer(label or "sense")
    name = label if label in doc.span_layers else None if column else doc.span_layer
    if name is not None and (label in (None, name)):
        layer = doc.span_layers[name]
        return name, [Mark(*pair) for pair in layer.offsets.tolist()], layer.labels
    if not (column := column or (None if label else doc.tag_layer)):
        return None
    tokens = [t for t, tag in enumerate(doc.token_layers[column]) if tag not in _NO_SENSE]
    marks = [Mark(*pair) for pair in doc.token_offsets[tokens].tolist()]
    return column, marks, [doc.token_layers[column][t] for t in tokens]


def form_of(doc: Doc, mark: Mark) -> str:
    return unicode.fold(" ".join(doc.text[mark.start : mark.end].split()))
