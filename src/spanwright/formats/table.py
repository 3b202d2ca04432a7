"""CSV and TSV: a document in each row."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from spanwright.doc import CORRECTIONS, LABEL_NAMES, PAIR_NAMES, Doc, Sheet, find_name
from spanwright.errors import CorpusError, DataWarning, choices, quoted
from spanwright.formats.cells import Shape, split_rows
from spanwright.formats.options import Reading, Writing

LIST_SEPARATOR = "|"
# What a spreadsheet would work out or run: =1+1, @SUM(A1), -2+3, +cmd|...; but not -5 or @name
_FORMULA = re.compile(
    r"\s*(=|[-+@](?![\d.,]+([eE][-+]?\d+)?$)(\s*[\d(=]|.*?([^\W\d]\(|\|)))", re.DOTALL
)


def recognises(head: list[str], options: Reading, is_tsv: bool) -> bool:
    """Whether these lines are a table of texts, and not columns of words or plain text."""
    shape = Shape.of(head, "\t", options.names)
    # Sentences of CoNLL end in blank lines, and its cells are a word or two.
    longest = (max(len(cell.split()) for cell in row) for row in shape.rows)
    has_texts = 2 * sum(words > 3 for words in longest) > len(shape.rows)
    has_gaps = sum(not line.strip() for line in head) > 2
    if options.documents and is_tsv:
        return has_texts or shape.is_named or not has_gaps
    if shape.regularity < 0.9 or shape.width < 2:
        return False
    is_announced = shape.is_named and all(len(x.split()) < 4 for x in shape.header or ())
    if options.documents:
        return (is_announced or options.labelled) and (has_texts or not has_gaps)
    return (is_announced or is_tsv) and has_texts and not has_gaps


def _names(shape: Shape) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(shape.header or [""] * shape.width, 1):
        name = cell.strip()
        names.append(name if name and name not in names else f"column{number}")
    return names


def _text_column(shape: Shape, names: list[str], options: Reading, source: str) -> str:
    """The one that the user names, or the one called text, or else the one with the most words."""
    if options.text is not None and not find_name(options.text, names, by_number=True):
        raise CorpusError(
            f"{source}: there is no column {quoted(options.text)}. {choices(options.text, names)}"
        )
    pairs = [pair[0] for pair in PAIR_NAMES if all(find_name(name, names) for name in pair)]
    for wanted in filter(None, (options.text, *options.usual_text, "text", *pairs)):
        if name := find_name(wanted, names, by_number=True):
            return name

    def size(place: int) -> tuple[bool, int, int]:
        cells = {row[place] for row in shape.rows if place < len(row)}
        words = sum(any(map(str.isalpha, word)) for cell in cells for word in cell.split())
        return names[place].lower() not in LABEL_NAMES, words, sum(map(len, cells))

    place = max(range(len(names)), key=size)
    is_few = len({row[place] for row in shape.rows if row[place:]}) * 10 <= len(shape.rows)
    if options.documents and names[1:] and shape.rows and (is_few or not size(place)[1]):
        raise CorpusError(
            f"{source}: none of the columns ({', '.join(names)}) seems to hold texts. Name the one "
            "that does with --text-column."
        )
    rivals = [x for n, x in enumerate(names) if n != place and size(n)[1] > 2 * len(shape.rows)]
    if rivals:
        warnings.warn(
            f"{source}: reading the texts in {names[place]}, and not in {', '.join(rivals)}. "
            "Choose with --text-column.",
            DataWarning,
            stacklevel=2,
        )
    return names[place]


def _read(
    usual: str, head: list[str], rest: Iterator[str], source: str, options: Reading
) -> Iterator[Doc]:
    shape = Shape.of(head, usual, options.names)
    names, width = _names(shape), shape.width
    text = _text_column(shape, names, options, source)
    header = None if shape.header is None else tuple(shape.header)
    titles = tuple(head[: shape.first_line - 1])
    sheet, skipped = Sheet(shape.delimiter, tuple(names), header, titles), 0
    lines = chain([""] * len(titles), head[len(titles) :], rest)
    for line, cells in split_rows(lines, shape.delimiter, width, source):
        if line < shape.first_line or cells == shape.header:
            continue
        if not (joined := "".join(cells)).strip():
            skipped += 1
            continue
        if "'" in joined:  # The guard that `_cell` puts before a formula
            cells = [c[1:] if c[:1] == "'" and _FORMULA.match(c, 1) else c for c in cells]
        fields: dict[str, Any] = dict(zip(names, cells + [""] * (width - len(cells)), strict=False))
        doc = Doc(fields.pop(text), meta=fields, source=source, line=line, text_field=text)
        doc.sheet, skipped = replace(sheet, blank_rows=skipped) if skipped else sheet, 0
        yield doc


def _cell(value: object, delimiter: str) -> str:
    if isinstance(value, list) and not any(isinstance(x, list | dict) for x in value):
        value = LIST_SEPARATOR.join(map(str, value))
    elif isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    text = "" if value is None else str(value)
    if text[:1] in "=+-@ \t\r\n" and _FORMULA.match(text):
        text = f"'{text}"
    has_quote = text[:1] == '"' if delimiter == "\t" else '"' in text
    if has_quote or delimiter in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _fields(doc: Doc) -> dict[str, Any]:
    """What the Doc was read with, and then what models have added."""
    others = ["frames"] * (doc.frame_layer is not None) + ["trees"] * bool(doc.trees)
    for layer in chain(doc.token_layers, doc.span_layers.keys() - {CORRECTIONS}, others):
        raise CorpusError(
            f"{doc.where()}: a table cannot hold the layer {quoted(layer)}. Write JSONL instead."
        )
    fields = dict.fromkeys(doc.sheet.names if doc.sheet else ()) | {doc.text_field: doc.text}
    fields |= doc.meta
    if CORRECTIONS in doc.span_layers:
        fields["predicted_corrected" if "corrected" in fields else "corrected"] = doc.corrected
    for name, choice in doc.choices.items():
        while find_name(name, fields) or find_name(f"{name}_probability", fields):
            name = f"predicted_{name}"
        fields |= choice.fields(name)
    return fields


def _line(cells: Iterable[object], delimiter: str) -> str:
    return (delimiter.join([_cell(cell, delimiter) for cell in cells]) or '""') + "\n"


def _heading(sheet: Sheet | None, names: list[str], delimiter: str) -> Iterator[str]:
    for title in sheet.titles if sheet and sheet.delimiter == delimiter else ():
        cells = next(split_rows([title], delimiter, 0, "")).cells
        yield title + "\n" if title.startswith("sep=") or not title else _line(cells, delimiter)
    if (given := sheet.header if sheet else ()) is not None:
        yield _line([*given, *names[len(given) :]], delimiter)


def _write(delimiter: str, docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    names: list[str] = []
    for doc in docs:
        fields, sheet = _fields(doc), doc.sheet
        if not names:
            if sheet and "\t" not in (delimiter, sheet.delimiter):  # CSV keeps its semicolons.
                delimiter = sheet.delimiter
            names = list(fields)
            yield from _heading(sheet, names, delimiter)
        if list(fields) != names:
            fields = {find_name(name, names) or name: value for name, value in fields.items()}
            for name in fields.keys() - names:
                raise CorpusError(
                    f"{doc.where()}: this has the field {quoted(name)}, which the first row did "
                    "not. Give every document the same fields, or write JSONL."
                )
        if sheet and sheet.blank_rows:
            yield _line([""] * len(names), delimiter) * sheet.blank_rows
        yield _line(map(fields.get, names), delimiter)


csv_line = partial(_line, delimiter=",")
read_csv, read_tsv = partial(_read, ","), partial(_read, "\t")
write_csv, write_tsv = partial(_write, ","), partial(_write, "\t")
