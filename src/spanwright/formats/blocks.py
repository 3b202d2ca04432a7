"""What CoNLL and CoNLL-U share: sentences as blocks of rows, gathered into documents."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from spanwright.doc import WORD, Doc, Layout
from spanwright.errors import CorpusError, quoted
from spanwright.formats.bracketed import with_tree_comments
from spanwright.formats.frame_comments import with_frames

MAX_DOCUMENT = 100_000  # Words. A longer document arrives in parts, so that memory stays flat.
MARKER = re.compile(r"\s*-docstart-?(\s|$)", re.IGNORECASE)
_NEWDOC = re.compile(r"#\s*newdoc\b")
_PORTABLE = re.compile(r"# (?!global\.columns)(?:[^\t=]+ = |new(?:doc|par)$)")
_TEXT = re.compile(r"#\s*text\s*= ?")


@dataclass(slots=True)
class Block:
    """One sentence: a row of fields for each word, and its other lines as Layout keeps them."""

    line: int
    rows: list[list[str]] = field(default_factory=list)
    others: list[tuple[int, str]] = field(default_factory=list)

    @property
    def text(self) -> str | None:
        """The value of its `# text =` comment."""
        for _, line in self.others:
            if match := _TEXT.match(line):
                return line[match.end() :].strip()
        return None


def starts_document(line: str) -> bool:
    return bool(_NEWDOC.match(line) or MARKER.match(line))


def documents(blocks: Iterable[Block], marked: bool, whole: bool = False) -> Iterator[list[Block]]:
    """Group sentences by document markers. In a file without any, each stands alone.

    Only the last block may have no rows: it holds the lines after the last sentence.
    A long document comes in parts, unless it is needed `whole`.
    """
    group: list[Block] = []
    size = 0
    for block in blocks:
        begins = any(starts_document(line) for _, line in block.others)
        if group and block.rows and (begins or not marked or (size >= MAX_DOCUMENT and not whole)):
            yield group
            group, size = [], 0
        marked |= begins
        group.append(block)
        size += len(block.rows)
    if group and group[0].rows:
        yield group


def fill(doc: Doc, blocks: list[Block], shared: Layout, source: str) -> Doc:
    """Give a Doc the columns of its blocks, and the layout to write them back."""
    sentences = [block for block in blocks if block.rows]
    columns = zip(*(row for block in sentences for row in block.rows), strict=True)
    for name, values in zip(shared.columns, columns, strict=True):
        if name != WORD:
            doc.token_layers[name] = list(values)
    doc.source, doc.line = source, blocks[0].line
    doc.layout = Layout(
        shared.format, shared.columns, shared.label, shared.span_column, shared.separator,
        [block.line for block in sentences],
        [block.others for block in sentences],
        [] if blocks[-1].rows else [line for _, line in blocks[-1].others],
    )  # fmt: skip
    return doc


def comments(doc: Doc) -> list[list[tuple[int, str]]]:
    """Each sentence's `# key = value` lines, which can go with it into another format."""
    sentences = doc.layout.other_lines if doc.layout else [[]] * (len(doc.sentence_bounds) - 1)
    return [[(0, line) for _, line in lines if _PORTABLE.match(line)] for lines in sentences]


def render(
    doc: Doc,
    columns: Sequence[Sequence[str]],
    separator: str,
    others: Sequence[Sequence[tuple[int, str]]],
    last_lines: Sequence[str] = (),
) -> str:
    """A row for each word, the other lines in their places, a blank line after each sentence."""
    others = with_frames(doc, with_tree_comments(doc, others))
    rows = list(map(separator.join, zip(*columns, strict=True)))
    joined = "".join(rows)
    tabs = len(rows) * (len(columns) - 1) * (separator == "\t")
    if joined.count("\t") != tabs or "\n" in joined or "\r" in joined:
        value = next(v for column in columns for v in column if re.search("[\t\n\r]", v))
        raise CorpusError(
            f"{doc.where()}: {quoted(value)} holds a tab or a line break, which a file of "
            "columns cannot. Write JSONL instead."
        )
    labels = (item for name, c in doc.choices.items() for item in c.fields(name).items())
    lines = [f"# predicted_{name} = {json.dumps(x, ensure_ascii=False)}" for name, x in labels]
    for (start, end), extra in zip(pairwise(doc.sentence_bounds.tolist()), others, strict=True):
        done = start
        for before, line in extra:
            lines += rows[done : start + before]
            lines.append(line)
            done = start + before
        lines += rows[done:end]
        lines.append("")
    return "\n".join([*lines, *last_lines, ""])
