"""Split the lines of a CSV or TSV file into cells, and tell from the first which row is which."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from spanwright.doc import LABEL_NAMES, TEXT_NAMES
from spanwright.errors import CorpusError, counted, quoted
from spanwright.files import MAX_LINE

DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\s*$')  # Excel's hint
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_SYMBOL = re.compile(r"[A-Za-z_]+\d")  # Such as v1 or col2
_TITLES = 10  # Rows that may stand above the header
_SAMPLE = 300

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class Row(NamedTuple):
    line: int
    cells: list[str]


def _fits(cells: list[str], width: int) -> bool:
    return not width or not any(map(str.strip, cells[width:]))


class _Lines:
    """Numbered lines, of which some may be put back."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rest, self._waiting = enumerate(lines, 1), deque[tuple[int, str]]()

    def take(self) -> tuple[int, str] | None:
        return self._waiting.popleft() if self._waiting else next(self._rest, None)

    def quoted_row(self, line: str, delimiter: str, width: int, spaced: bool) -> list[str] | None:
        """The row that starts with this line by the rules of CSV, if it keeps them."""
        taken: list[tuple[int, str]] = []

        def continued() -> Iterator[str]:
            yield line + "\n"
            for item in iter(self.take, None):
                taken.append(item)
                yield item[1] + "\n"

        reader = csv.reader(continued(), delimiter=delimiter, strict=True, skipinitialspace=spaced)
        with suppress(csv.Error):
            cells = next(reader)
            # In TSV without quoting, two stray quotes would swallow the whole rows between them.
            tabs = {text.count("\t") for _, text in taken if text}
            is_stray = delimiter == "\t" and delimiter in line and tabs == {line.count("\t")}
            if _fits(cells, width) and not is_stray:
                return cells
        self._waiting.extendleft(reversed(taken))
        return None


def split_rows(lines: Iterable[str], delimiter: str, width: int, source: str) -> Iterator[Row]:
    """Rows by the rules of CSV; but a line that breaks them may still be plain cells, with quotes
    as ordinary characters. With a width of 0, rows may have any number of cells.
    """
    stream = _Lines(lines)
    for number, line in iter(stream.take, None):
        cells = None
        for spaced in (False, True) if '"' in line else ():
            cells = cells or stream.quoted_row(line, delimiter, width, spaced)
        cells = cells or ([line] if width == 1 else line.split(delimiter))
        if not _fits(cells, width):
            raise CorpusError(
                f"{source}:{number}: {quoted(line)} has {counted(len(cells), 'cell')}, but the "
                f"table has {counted(width, 'column')}. Put a cell in double quotes if it holds "
                f"{delimiter!r}, and double each quote inside it."
            )
        yield Row(number, cells)


def _stands_out(cell: str, below: list[str]) -> bool:
    """Whether a cell is unlike the rest of its column, as a name would be."""
    counts = Counter(filter(None, map(str.strip, below)))
    if not cell.strip():
        return False
    if counts and all(map(_NUMBER.fullmatch, counts)) and not _NUMBER.fullmatch(cell.strip()):
        return True
    once = sum(count == 1 for count in counts.values())  # A new value is about this likely.
    is_closed = counts.total() >= 10 and once <= counts.total() // 100
    return is_closed or (once < counts.total() and bool(_SYMBOL.fullmatch(cell)))


def _is_header(rows: list[Row], place: int, known: Collection[str]) -> tuple[bool, bool]:
    """Whether this row is a header, and whether it has a name that we know."""
    cells = rows[place].cells
    later = [row.cells for row in rows[place + 1 :] if row.cells != cells]
    columns = [[row[n] for row in later if row[n:]] for n in range(len(cells))]
    if cells == list(map(str, range(len(cells)))) and cells[1:]:  # As pandas numbers them
        return True, False
    if any(
        x.strip() and x.strip() in map(str.strip, c) for x, c in zip(cells, columns, strict=True)
    ):
        return False, False
    names = sum(cell.strip().lower() in known for cell in cells)
    above = max((sum(map(bool, row.cells)) for row in rows[:place]), default=0)
    if above >= sum(map(bool, cells)):  # Titles have fewer cells.
        return names > 1, names > 1
    return bool(names) or any(map(_stands_out, cells, columns)), bool(names)


class Shape(NamedTuple):
    """What the first lines of a table tell about it."""

    delimiter: str
    width: int
    first_line: int  # Of the header, or else of the first row of data
    header: list[str] | None
    is_named: bool  # The header has a name that we know.
    rows: list[list[str]]  # A sample of the data
    regularity: float  # The share of those that have every cell

    @classmethod
    def of(cls, head: list[str], usual: str, names: Collection[str]) -> "Shape":
        """`usual` is the delimiter to expect, and `names` are columns that the user speaks of."""
        known = {name.lower() for name in (*TEXT_NAMES, *LABEL_NAMES, *names)}
        declared = _DECLARED.match(head[0]) if head else None
        options = declared[1] if declared else usual + DELIMITERS.replace(usual, "")
        lines = [""] * bool(declared) + head[bool(declared) :]
        shapes = [cls._with(lines, delimiter, known) for delimiter in options]
        return max(shapes, key=lambda s: (s.is_named, s.width > 1, round(s.regularity, 1)))

    @classmethod
    def _with(cls, head: list[str], delimiter: str, known: Collection[str]) -> "Shape":
        filled = (row for row in split_rows(head, delimiter, 0, "") if "".join(row.cells).strip())
        rows = list(islice(filled, _SAMPLE)) or [Row(1, [""])]
        ((width, _),) = Counter(len(row.cells) for row in rows).most_common(1)
        found = [
            (*_is_header(rows, place, known), place) for place in range(min(len(rows), _TITLES))
        ]
        # A title may pass for a header too, but it has fewer cells.
        headers = [
            (named, len(list(filter(None, rows[p].cells))), -p) for fits, named, p in found if fits
        ]
        named, _, first = max(headers, default=(False, 0, 0))
        first, has_header = -first, bool(headers) and (named or len(rows[-first].cells) == width)
        first, width = first * has_header, len(rows[first].cells) if named else width
        data = [row.cells for row in rows[first + has_header :]]
        regularity = sum(len(cells) == width for cells in data) / len(data) if data else 1
        if not named and (width == 1 or regularity < 0.7):
            return cls(delimiter, 1, 1, None, False, [], 0)
        line, header = rows[first].line, rows[first].cells if has_header else None
        return cls(delimiter, width, line, header, named, data, regularity)
