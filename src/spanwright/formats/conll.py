"""CoNLL columns: a word and its labels on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from spanwright import schemes, spans
from spanwright.doc import TAG_NAMES, WORD, Doc, Layout
from spanwright.errors import CorpusError, counted, quoted
from spanwright.formats.blocks import MARKER, Block, documents, fill, render, starts_document
from spanwright.formats.options import Reading, Writing

_COMMENT = re.compile(r"#+ *(?:[^\s=][^\t=]* =(?: |$)|[\w.]+=[^\t]*$|new(?:doc|par)\b)")
_GLOBAL_COLUMNS = re.compile(r"#\s*global\.columns\s*=")
_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}
_UNNAMED = re.compile(r"column\d+")


def _fields(line: str, width: int) -> list[str]:
    """Tabs part the fields of a line that has any, so that a token may hold a space."""
    if "\t" in line:
        cells = line.split("\t")
        fields = list(filter(None, (cell.strip(" ") for cell in cells)))
        if len(fields) == width or (not width and len(fields) > 1):
            return fields
        if len(cells) == width:  # An empty cell, or a token that is a space
            return [cell.strip(" ") or cell for cell in cells]
        if len(fields) > 1:
            return fields
    return list(filter(None, line.replace("\t", " ").split(" ")))


def _blocks(lines: Iterable[str], width: int, separator: str, source: str) -> Iterator[Block]:
    """Split lines into sentences. With a width of 0, rows may have any number of fields."""
    block = Block(1)
    rows = block.rows
    other = " " if separator == "\t" else "\t"
    for number, line in enumerate(lines, 1):
        fields = line.split(separator)
        if len(fields) == width and "" not in fields and other not in line and line[0] not in "#-":
            rows.append(fields)  # The usual line
            continue
        blank = not line.strip()
        if (blank or MARKER.match(line)) and rows:
            yield block
            block = Block(number)
            rows = block.rows
        if blank:
            if block.others:
                block.others.append((0, ""))
            else:
                block.line = number + 1
            continue
        fields = _fields(line, width)
        if MARKER.match(line) or (line[0] == "#" and _is_comment(line, fields, width, separator)):
            block.others.append((len(rows), line))
        elif width and len(fields) != width:
            raise CorpusError(
                f"{source}:{number}: {quoted(line)} has {counted(len(fields), 'column')}, but the "
                f"other lines have {width}. Give every line the same columns, parted by tabs if "
                "a token holds a space."
            )
        else:
            rows.append(fields)
    if rows or block.others:
        yield block


def _is_comment(line: str, fields: list[str], width: int, separator: str) -> bool:
    """'#' also starts tokens, so a comment must look like one, or not fit the columns."""
    if _COMMENT.match(line):
        return True
    misfit = len(fields) != width if width else len(fields) > 3
    if separator == "\t" and "\t" not in line:
        misfit = misfit or not schemes.split_tag(fields[-1])
    return misfit and bool(re.match(r"#+(\s+\S|$)", line)) and line.strip() != "#"


def _spells_spans(values: Counter[str]) -> bool:
    """Whether a column is span tags, give or take a slip. Bare S, E, L or U are plain labels."""
    parts = {tag: schemes.split_tag(tag) for tag in values if tag != "O"}
    spelled = sum(values[tag] for tag, split in parts.items() if split)
    marked = any(split and (split[1] or split[0] in "BI") for split in parts.values())
    return not parts or (marked and 2 * spelled >= values.total() - values["O"])


class Columns:
    """What the first lines of a file tell about its columns."""

    def __init__(self, head: list[str]) -> None:
        data = [line for line in head if line.strip() and not _COMMENT.match(line)]
        tabbed = 2 * sum("\t" in line.strip(" \t") for line in data) >= max(len(data), 1)
        self.separator = "\t" if tabbed else " "
        sentences = [block.rows for block in _blocks(head, 0, self.separator, "")]
        widths = Counter(len(row) for rows in sentences for row in rows)
        self.width, count = widths.most_common(1)[0] if widths else (1, 0)
        self.regular = count >= widths.total() - max(tabbed * 2, widths.total() // 20)
        sentences = [[row for row in rows if len(row) == self.width] for rows in sentences]
        self.sentences = [rows for rows in sentences if rows]
        self.header = self._take_header()
        declared = next(filter(_GLOBAL_COLUMNS.match, head), "").partition("=")[2].split()
        names = self.header or (declared if len(declared) == self.width else [])
        rows = list(chain.from_iterable(self.sentences))
        self.values = [Counter(row[i] for row in rows) for i in range(self.width)]
        self.word = self._word_column([name.lower() for name in names])
        self.names = [name.lower() for name in names] or [""] * self.width
        for i, name in enumerate(self.names):
            if not name or name == WORD or name in self.names[:i]:
                self.names[i] = f"column{i + 1}"
        self.names[self.word] = WORD
        others = [i for i in range(self.width) if i > self.word or (names and i != self.word)]
        spelled = [i for i in others if _spells_spans(self.values[i])]
        self.span_column = self.names[spelled[-1]] if spelled else None
        named = [name for name in TAG_NAMES if name in self.names]
        self.label = named[0] if named else self.names[others[-1]] if others else None
        if self.word and not named:  # Such files often end in columns of notes.
            self.label = self.span_column or self.label

    def _take_header(self) -> list[str]:
        """Remove and return a first row such as 'word tag'."""
        first, *rest = list(chain.from_iterable(self.sentences)) or [[]]
        others = [(i, name) for i, name in enumerate(first) if name.lower() not in _WORD_NAMES]
        if not others or len(others) == len(first):
            return []
        known = any(name.lower() in TAG_NAMES for _, name in others)
        wordy = len(rest) >= 20 and all(re.fullmatch(r"\w[a-z_]+\d*", name) for _, name in others)
        if not (known or wordy) or any(row[i] == name for row in rest for i, name in others):
            return []
        del self.sentences[0][0]
        return first

    def _word_column(self, names: list[str]) -> int:
        """The column named like a word; else the first, unless that counts the tokens."""
        for i, name in enumerate(names):
            if name in _WORD_NAMES:
                return i
        counting = all(
            [row[0] for row in rows]
            in ([str(i + base) for i in range(len(rows))] for base in (0, 1))
            for rows in self.sentences
        )
        return int(self.width > 2 and counting and any(len(rows) > 1 for rows in self.sentences))

    @property
    def convincing(self) -> bool:
        """Whether these lines are columns, and not plain text with equally long lines."""
        if self.width < 2 or not self.regular or not self.sentences:
            return False
        if any(" " in value for value in self.values[-1]):
            return False
        grouped = sum(len(rows) > 1 for rows in self.sentences) > 1
        return bool(self.span_column or self.header or grouped or self.separator == "\t")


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
    blocks = _blocks(chain(head, rest), columns.width, columns.separator, source)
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
    flattener, width = spans.Flattener(), 0
    for doc in docs:
        layout = doc.layout if doc.layout and doc.layout.format == "conll" else None
        columns = dict.fromkeys(layout.columns if layout else [WORD], doc.words)
        columns.update(doc.token_layers)
        bounds = doc.sentence_bounds.tolist()
        for name, layer in doc.span_layers.items():
            if options.scheme or layer.column not in columns:
                tags = schemes.encode(
                    flattener.flatten(doc, layer), bounds, options.scheme or "iob2"
                )
                columns[layer.column or _unused(name, columns)] = tags
        width = width or len(columns)
        if len(columns) != width:
            raise CorpusError(
                f"{doc.where()}: this would make {counted(len(columns), 'column')} "
                f"({', '.join(columns)}), but what came before made {width}. "
                "Give every document the same layers, or write JSONL."
            )
        if layout is None:
            yield render(doc, list(columns.values()), "\t", [[]] * (len(bounds) - 1))
            continue
        spaced = layout.separator == " " and " " in "".join(chain(*columns.values()))
        separator = "\t" if spaced else layout.separator
        others = [
            [(before, _widened(line, layout, list(columns))) for before, line in lines]
            for lines in layout.other_lines
        ]
        yield render(doc, list(columns.values()), separator, others, layout.last_lines)
    flattener.warn()


def _unused(name: str, taken: Iterable[str]) -> str:
    return f"{name}_" if name in taken else name


def _widened(line: str, layout: Layout, columns: list[str]) -> str:
    """A header or a document marker grows with the columns. Comments stay as they are."""
    added = columns[len(layout.columns) :]
    if _GLOBAL_COLUMNS.match(line):
        return " ".join([line, *added])
    if not line or line[0] == "#":
        return line
    return layout.separator.join([line, *(["O"] * len(added) if MARKER.match(line) else added)])
