"""Docs and trees as drawings: formats that are only written."""

from collections.abc import Iterable, Iterator

from spanwright.doc import Doc
from spanwright.formats.options import Writing


def write_text(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    from spanwright import drawing  # Only drawing pays for loading Rich.

    return drawing.as_text(docs)


def write_svg(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    from spanwright import drawing

    return drawing.as_svg(docs)


def write_html(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    from spanwright.drawing import html, page

    return page.page("Annotated text", map(html.fragment, docs))
