"""A Doc as HTML, with every layer that it has. See docs/workbench.md."""

from collections.abc import Iterable

from spanwright.doc import Doc, Span
from spanwright.drawing.page import colour, escape


def marked(text: str, spans: Iterable[Span]) -> str:
    """A paragraph of text, with its spans coloured and labelled."""
    pieces, done = [], 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.start >= done:
            pieces.append(
                f'{escape(text[done : span.start])}<mark class="sw-span {colour(span.label)}">'
                f'{escape(text[span.start : span.end])}<span class="sw-label">'
                f"{escape(span.label)}</span></mark>"
            )
            done = span.end
    return f'<p class="sw-text" dir="auto">{"".join(pieces)}{escape(text[done:])}</p>'


def fragment(doc: Doc) -> str:
    """One element, for a page that has `page.style()`."""
    return f'<article class="sw-doc sw-card">{marked(doc.text, doc.spans)}</article>\n'
