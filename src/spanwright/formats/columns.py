"""Split the lines of a CoNLL file into fields, and tell from the first which column is which."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from spanwright import schemes
from spanwright.doc import TAG_NAMES, WORD
from spanwright.errors import CorpusError, counted, quoted
from spanwright.formats.blocks import MARKER, Block

_COMMENT = re.compile(r"#+ *(?:[^\s=][^\t=]* =(?: |$)|[\w.]+=\S*$|new(?:doc|par)\b)")
_REMARK = re.compile(r"#+\s+\S|##+$")
GLOBAL_COLUMNS = re.compile(r"#\s*global\.columns\s*=")
_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}


def _fields(line: str, width: int, separator: str) -> list[str]:
    """Tabs part the fields of a line that has any, so that a token may hold a space."""
    if "\t" in line or separator == "\t":
        cells = line.split("\t")
        fields = list(filter(None, (cell.strip(" ") for cell in cells)))
        if len(fields) == width or (not width and len(fields) > 1):
            return fields
        if len(cells) == width:  # An empty cell, or a token that is a space
            return [cell.strip(" ") or cell for cell in cells]
        if len(fields) > 1 or separator == "\t":
            return fields
    return list(filter(None, line.replace("\t", " ").split(" ")))


def split_blocks(lines: Iterable[str], width: int, separator: str, source: str) -> Iterator[Block]:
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
        fields = _fields(line, width, separator)
        misfit = not rows and (len(fields) != width if width else not 2 <= len(fields) <= 3)
        # '#' also starts tokens, so a comment must look like one, or not fit the columns.
        if MARKER.match(line) or _COMMENT.match(line) or (misfit and _REMARK.match(line)):
            block.others.append((len(rows), line))
        elif width and len(fields) != width:
            raise CorpusError(
                f"{source}:{number}: {quoted(line)} has {counted(len(fields), 'column')}, but the "
                f"other lines have {width}. Give every line the same columns, parted alike: "
                "by spaces, or by tabs if a token holds a space."
            )
        else:
            rows.append(fields)
    if rows or block.others:
        yield block


def spells_spans(values: Counter[str]) -> bool:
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
        sentences = [block.rows for block in split_blocks(head, 0, self.separator, "")]
        widths = Counter(len(row) for rows in sentences for row in rows)
        self.width, count = widths.most_common(1)[0] if widths else (1, 0)
        self.regular = count >= widths.total() - max(tabbed * 2, widths.total() // 20)
        sentences = [[row for row in rows if len(row) == self.width] for rows in sentences]
        self.sentences = [rows for rows in sentences if rows]
        self.header = self._take_header()
        declared = next(filter(GLOBAL_COLUMNS.match, head), "").partition("=")[2].split()
        names = self.header or (declared if len(declared) == self.width else [])
        rows = list(chain.from_iterable(self.sentences))
        self.values = [Counter(row[i] for row in rows) for i in range(self.width)]
        self.counts = self._first_column_counts()
        self.word = self._word_column([name.lower() for name in names])
        self.names = [name.lower() for name in names] or [""] * self.width
        for i, name in enumerate(self.names):
            if not name or name == WORD or name in self.names[:i]:
                self.names[i] = f"column{i + 1}"
        self.names[self.word] = WORD
        others = [
            i for i in range(self.width) if i != self.word and (names or i or not self.counts)
        ]
        spelled = [i for i in others if spells_spans(self.values[i])]
        self.span_column = self.names[spelled[-1]] if spelled else None
        named = [name for name in TAG_NAMES if name in self.names]
        self.label = named[0] if named else self.names[others[-1]] if others else None
        if self.counts and not named:  # Such files often end in columns of notes.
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

    def _first_column_counts(self) -> bool:
        """Whether the first column numbers the tokens, give or take a slip."""
        steps = [
            a[0].isdecimal() and len(a[0]) < 18 and b[0] == str(int(a[0]) + 1)
            for rows in self.sentences
            for a, b in pairwise(rows)
        ]
        numbers = sum(count for value, count in self.values[0].items() if value[:1].isdecimal())
        enough = self.width > 2 or (self.width == 2 and 2 * len(self.values[1]) > len(steps) > 1)
        return enough and 2 * sum(steps) > len(steps) and numbers > 0.9 * self.values[0].total()

    def _word_column(self, names: list[str]) -> int:
        """The column named like a word; else the first, unless that holds numbers or span tags."""
        for i, name in enumerate(names):
            if name in _WORD_NAMES:
                return i
        typed = [spells_spans(v) and any("-" in tag for tag in v) for v in self.values]
        return self.width - 1 if typed[0] and not any(typed[1:]) else int(self.counts)

    @property
    def convincing(self) -> bool:
        """Whether these lines are columns, and not plain text with equally long lines."""
        if self.width < 2 or not self.regular or not self.sentences:
            return False
        words, last = self.values[self.word], self.values[-1]
        if any(" " in value for value in last) or 2 * sum(" " in word for word in words) > len(
            words
        ):
            return False
        tags = self.values[self.names.index(self.span_column)] if self.span_column else ()
        tagged = any(tag == "O" or len(tag) > 2 for tag in tags)
        grouped = (
            sum(len(rows) > 1 for rows in self.sentences) > 1 and 2 * len(last) <= last.total()
        )
        return bool(tagged or grouped or self.header or self.separator == "\t")
