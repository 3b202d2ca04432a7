"""Constituency and dependency trees as text or SVG. See docs/trees.md."""

from collections.abc import Iterable, Iterator

from spanwright.doc import Doc
from spanwright.drawing import svg, text
from spanwright.drawing.layout import Arcs, arcs_of, has_heads
from spanwright.errors import CorpusError, named, whole_number
from spanwright.trees import Tree

WIDTH = 80


def _figures(items: Iterable[Doc | Tree]) -> Iterator[Tree | Arcs]:
    for item in items:
        if isinstance(item, Tree):
            yield item
        elif is_drawable(item):
            yield from item.trees or ()
            yield from arcs_of(item) if has_heads(item) else ()
        elif item.text.strip():
            raise CorpusError(
                f"{item.where()}: there is no tree to draw. Use bracketed trees or CoNLL-U with "
                "heads, or annotate the text with a parser."
            )


def is_drawable(doc: Doc) -> bool:
    return bool(doc.trees) or has_heads(doc)


def as_text(items: Iterable[Doc | Tree], width: int = WIDTH) -> Iterator[str]:
    """Each tree, with a blank line after it."""
    for figure in _figures(items):
        lines = text.tree(figure, width) if isinstance(figure, Tree) else text.arcs(figure, width)
        yield "\n".join(lines) + "\n\n"


def as_svg(items: Iterable[Doc | Tree], width: int = WIDTH) -> Iterator[str]:
    """One picture with the trees below each other. It is as wide as they need."""
    figures = _figures(items)
    return svg.document([svg.tree(x) if isinstance(x, Tree) else svg.arcs(x) for x in figures])


def draw(item: Doc | Tree, format: str, width: int) -> str:
    drawer = named("kind of drawing", format, {"text": as_text, "svg": as_svg})
    return "".join(drawer([item], whole_number("width", width, 1))).rstrip("\n")
