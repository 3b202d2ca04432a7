"""Split the lines of a CSV or TSV file into cells, and tell from the first which row is which."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from spanwright.doc import LABEL_NAMES, TEXT_NAMES
from spanwright.errors import CorpusError, counted, quoted
from spanwright.files import MAX_LINE

DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\s*$')  # Excel's hint
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_TITLES = 10  # Rows that may stand above the header
_SAMPLE = 300

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class Row(NamedTuple):
    line: int
    cells: list[str]


def _fits(cells: list[str], width: int) -> bool:
    return not width or not any(map(str.strip, cells[width:]))


def split_rows(lines: Iterable[str], delimiter: str, width: int, source: str) -> Iterator[Row]:
    """Rows by the rules of CSV; but a line that breaks them may still be plain cells, with quotes
    as ordinary characters. With a width of 0, rows may have any number of cells.
    """
    numbered, waiting = enumerate(lines, 1), deque[tuple[int, str]]()

    def take() -> tuple[int, str] | None:
        return waiting.popleft() if waiting else next(numbered, None)

    def continued(taken: list[tuple[int, str]]) -> Iterator[str]:
        yield taken[0][1] + "\n"
        for item in iter(take, None):
            taken.append(item)
            yield item[1] + "\n"

    for number, line in iter(take, None):
        cells = plain = line.split(delimiter)
        for spaced in (False, True) if '"' in line else ():
            taken = [(number, line)]
            with suppress(csv.Error):
                found = next(
                    csv.reader(
                        continued(taken), delimiter=delimiter, strict=True, skipinitialspace=spaced
                    )
                )
                # In a file without quoting, two stray quotes would swallow the rows between them.
                stray = delimiter == "\t" and len(taken) > 1 and len(plain) > 1
                if _fits(found, width) and not (
                    stray
                    and all(text.count("\t") in (len(plain) - 1, -bool(text)) for _, text in taken)
                ):
                    cells = found
                    break
            waiting.extendleft(reversed(taken[1:]))
        if width == 1 and cells is plain:
            cells = [line]
        elif not _fits(cells, width):
            raise CorpusError(
                f"{source}:{number}: {quoted(line)} has {counted(len(cells), 'cell')}, but the table "
                f"has {counted(width, 'column')}. Put a cell in double quotes if it holds "
                f"{delimiter!r}, and double each quote inside it."
            )
        yield Row(number, cells)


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
        found = split_rows(head, delimiter, 0, "")
        rows = [
            row
            for _, row in zip(
                range(_SAMPLE), (r for r in found if "".join(r.cells).strip()), strict=False
            )
        ]

        def could_head(place: int) -> bool:
            """No cell of a header comes again in its column, but for the whole header."""
            cells = rows[place].cells
            later = [row.cells for row in rows[place + 1 :] if row.cells != cells]
            pairs = (pair for other in later for pair in zip(cells, other, strict=False))
            return not any(a.strip() and a.strip() == b.strip() for a, b in pairs)

        width = max(Counter(len(row.cells) for row in rows).most_common(1) or [(1, 0)])[0]
        named = [
            place
            for place, row in enumerate(rows[:_TITLES])
            if any(cell.strip().lower() in known for cell in row.cells) and could_head(place)
        ]
        filled = [sum(map(bool, row.cells)) for row in rows[:_TITLES]]
        usual = min(2, max(filled, default=0), width)
        first = (
            max(named, key=filled.__getitem__)
            if named
            else next((p for p, n in enumerate(filled) if n >= usual), 0)
        )
        line, cells = rows[first] if rows else Row(1, [""])
        if named or len(cells) > 1:
            width = len(cells) if named else max(width, len(cells))
        else:
            width = 1
        is_wordy = all(len(c.split()) <= 4 and not _NUMBER.fullmatch(c.strip()) for c in cells)
        has_header = bool(named) or (width > 1 and is_wordy and len(rows) > 1 and could_head(first))
        data = [row.cells for row in rows[first + has_header :]]
        regularity = sum(len(cells) == width for cells in data) / len(data) if data else 1
        if not named and regularity < 0.5:
            return cls(delimiter, 1, 1, None, False, [], 0)
        return cls(
            delimiter, width, line, cells if has_header else None, bool(named), data, regularity
        )
