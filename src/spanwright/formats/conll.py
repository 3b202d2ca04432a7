"""CoNLL columns: a word and its labels on each line, and a blank line after each sentence."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from spanwright import spans
from spanwright.doc import COREF, MENTIONS, WORD, Doc, Layout
from spanwright.errors import CorpusError
from spanwright.formats.blocks import (
    MARKER,
    Block,
    comments,
    documents,
    fill,
    render,
    starts_document,
)
from spanwright.formats.columns import GLOBAL_COLUMNS, Columns, split_blocks
from spanwright.formats.options import Reading, Writing

_UNNAMED = re.compile(r"column\d+")


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    columns = Columns(head)
    cells = [cell for values in columns.values for cell in values]
    if cells and all(len(cell) > 2 and cell[0] == cell[-1] == '"' for cell in cells):
        raise CorpusError(
            f"{source}: every field is in quotes, as in {cells[0]}. In a file of columns a quote "
            "is a character like any other: save it with tabs, and without quoting."
        )
    layout = Layout(
        "conll", tuple(columns.names), columns.label, columns.span_column, columns.separator
    )
    blocks = split_blocks(chain(head, rest), columns.width, columns.separator, source)
    if columns.header:
        blocks = _without_header(blocks, columns.separator.join(columns.header))
    for group in documents(blocks, any(map(starts_document, head))):
        words = (([row[columns.word] for row in b.rows], b.text) for b in group if b.rows)
        yield fill(Doc.from_sentences(words), group, layout, source)


def _without_header(blocks: Iterator[Block], header: str) -> Iterator[Block]:
    first = next(blocks)
    del first.rows[0]
    first.others = [(0, header)] + [(max(0, before - 1), line) for before, line in first.others]
    for second in islice(blocks, 0 if first.rows else 1):
        first.rows, first.others = second.rows, [*first.others, (0, ""), *second.others]
    yield first
    yield from blocks


def is_unnamed(layer: str) -> bool:
    return bool(_UNNAMED.fullmatch(layer))


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    """The columns that a Doc was read with, then one for each new layer."""
    flattener = spans.Flattener()
    names: list[str] = []
    for doc in docs:
        layout = doc.layout if doc.layout and doc.layout.format == "conll" else None
        columns = dict.fromkeys(layout.columns if layout else [WORD], doc.words)
        columns.update(doc.token_layers)
        for name, layer in doc.span_layers.items():
            if name == COREF and layer.scores is not None and layer.tokens is not None:
                raise CorpusError(
                    f"{doc.where()}: mentions nest, which a column of tags cannot show. Write "
                    "conllu, conll2012 or jsonl."
                )
            if layer.column not in columns and name not in MENTIONS:
                columns[_unused(name, columns)] = flattener.tags(doc, layer, options.scheme)
        if not names:
            names = list(columns)
            if layout is None and len(doc.token_layers.keys() - doc.token_scores.keys()) > 1:
                yield f"# global.columns = {' '.join('_'.join(n.split()) for n in names)}\n"
        if columns.keys() != set(names):
            raise CorpusError(
                f"{doc.where()}: this would make the columns {', '.join(columns)}, but what came "
                f"before made {', '.join(names)}. Give every document the same layers, or write "
                "JSONL."
            )
        ordered = [columns[name] for name in names]
        if layout is None:
            yield render(doc, ordered, "\t", comments(doc))
            continue
        spaced = layout.separator == " " and " " in "".join(chain(*ordered))
        others = [
            [(before, _widened(line, layout, names)) for before, line in lines]
            for lines in layout.other_lines
        ]
        yield render(doc, ordered, "\t" if spaced else layout.separator, others, layout.last_lines)
    flattener.warn()


def _unused(name: str, taken: Iterable[str]) -> str:
    return f"{name}_" if name in taken else name


def _widened(line: str, layout: Layout, columns: list[str]) -> str:
    """A header or a document marker grows with the columns. Comments stay as they are."""
    added = columns[len(layout.columns) :]
    if GLOBAL_COLUMNS.match(line):
        return " ".join([line, *added])
    if not line or line[0] == "#":
        return line
    return layout.separator.join([line, *(["O"] * len(added) if MARKER.match(line) else added)])
