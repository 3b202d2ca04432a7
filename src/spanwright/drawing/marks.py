"""Text with its spans marked, as HTML."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from spanwright.doc import Span
from spanwright.drawing.layout import is_right_to_left
from spanwright.drawing.page import colour, escape

_DEPTH = 8  # Of spans within spans
_DOUBT = 0.7  # A label is marked as doubtful below this probability.
_BREAK = re.compile(r"\r\n?|\n")


class Mark(NamedTuple):
    span: Span
    classes: str = ""  # In place of its label's colour
    attributes: str = ""


def short(value: object, limit: int = 200) -> str:
    """Escaped, and cut if it is long."""
    text = str(value)
    return escape(text if len(text) <= limit else text[: limit - 1] + "…")


def direction(text: str) -> str:
    return ' dir="rtl"' if is_right_to_left(text) else ' dir="ltr"'


def described(classes: str, title: str, score: float | None) -> str:
    """The class and tooltip of something that a model may have been unsure of."""
    if score is None:
        return f' class="{classes}" title="{short(title)}"'
    doubt = " sw-doubt" if score < _DOUBT else ""
    return f' class="{classes}{doubt}" title="{short(title)}, probability {score:.2f}"'


def _lines(text: str) -> str:
    return "\n".join(map(escape, _BREAK.split(text)))


def _opening(mark: Mark) -> str:
    span = mark.span
    about = described(f"sw-span {mark.classes or colour(span.label)}", span.label, span.score)
    return f"<mark{about}{mark.attributes}>"


def _closing(mark: Mark) -> str:
    return f'<span class="sw-label" dir="auto">{short(mark.span.label)}</span></mark>'


def paragraph(text: str, marks: Iterable[Mark], start: int = 0, end: int | None = None) -> str:
    """A stretch of the text. Marks that cross others, or lie too deep, are listed after it."""
    pieces, apart, still_open, done = list[str](), list[str](), list[Mark](), start

    def close_before(place: float) -> None:
        nonlocal done
        while still_open and (span := still_open[-1].span).end <= place:
            pieces.extend((_lines(text[done : span.end]), _closing(still_open.pop())))
            done = span.end

    for mark in sorted(marks, key=lambda mark: (mark.span.start, -mark.span.end)):
        close_before(mark.span.start)
        if still_open and (mark.span.end > still_open[-1].span.end or len(still_open) == _DEPTH):
            apart.append(_opening(mark) + short(mark.span.text) + _closing(mark))
            continue
        pieces += _lines(text[done : mark.span.start]), _opening(mark)
        still_open.append(mark)
        done = mark.span.start
    close_before(float("inf"))
    pieces.append(_lines(text[done:end]))
    if apart:
        pieces += '\n<small class="sw-muted" dir="ltr">Overlapping:</small> ', " ".join(apart)
    return f'<p class="sw-text"{direction(text[start:end])}>{"".join(pieces)}</p>'


def marked(text: str, spans: Iterable[Span]) -> str:
    """A paragraph of text, with its spans coloured and labelled."""
    return paragraph(text, map(Mark, spans))
