"""Write facts as CSV, JSONL or SQLite, all or nothing."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import blake2b
from pathlib import Path
from typing import Any

from spanwright import files
from spanwright.arrays import batched
from spanwright.errors import SpanwrightError, named
from spanwright.facts.fact import COLUMNS, Fact, Merged
from spanwright.formats import format_of_name
from spanwright.formats.table import csv_line

FORMATS = ("csv", "jsonl", "sqlite")
_Row = dict[str, Any]
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_NESTED = ("parts", "arcs", "sources")
_FLAT = {name: kind for name, kind in COLUMNS.items() if name != "parts"}
_PARTS = {
    "fact": "INTEGER REFERENCES facts (id)", "role": "TEXT", "label": "TEXT", "text": "TEXT",
    "text_start": "INTEGER", "text_end": "INTEGER", "pieces": "TEXT", "value": "TEXT",
    "entity": "TEXT", "name": "TEXT",
}  # fmt: skip
_TABLES = {
    "facts": {"id": "INTEGER PRIMARY KEY", **_FLAT, "arcs": "TEXT", "fingerprint": "BLOB UNIQUE"},
    "fact_parts": _PARTS,
}
_EXTRAS = (
    "CREATE INDEX IF NOT EXISTS fact_parts_fact ON fact_parts (fact)",
    "CREATE INDEX IF NOT EXISTS fact_parts_entity ON fact_parts (entity) WHERE entity IS NOT NULL",
    "CREATE INDEX IF NOT EXISTS facts_key ON facts (key)",
    "CREATE VIEW IF NOT EXISTS merged_facts AS SELECT *, min(id) AS first, count(*) AS count, "
    "json_group_array(DISTINCT document) AS documents FROM facts GROUP BY key",
)


def table_format(path: files.PathLike, format: str | None = None) -> str:
    """The format that is asked for, or else the one that the name tells, or else JSONL."""
    is_database = files.extension(path) in (".sqlite", ".sqlite3", ".db")
    name = format or ("sqlite" if is_database else format_of_name(path)) or "jsonl"
    named("format for facts", name, dict.fromkeys(FORMATS))
    target = Path(path)
    if name == "sqlite" and (path == "-" or (target.exists() and not target.is_file())):
        raise SpanwrightError("a database needs a file. Name one with -o facts.sqlite.")
    if name == "sqlite" and files.extension(path) != target.suffix.lower():
        raise SpanwrightError(
            f"{path}: a database cannot be compressed. Leave {target.suffix} off."
        )
    if name != "sqlite" and path != "-" and target.is_file():
        with target.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":
                raise SpanwrightError(
                    f"{path}: this is a database, and {name} would replace it. Use --to sqlite, "
                    "or write to another file."
                )
    return name


def write(
    facts: Iterable[Fact | Merged],
    path: files.PathLike,
    format: str | None = None,
    *,
    slot_names: Sequence[str] = (),
) -> None:
    """Write facts to a file, or add them to a database. '-' is standard output.

    format      csv, jsonl or sqlite; by default from the name
    slot_names  slots that get a column each
    """
    name, columns = table_format(path, format), _slot_columns(slot_names)
    rows = (_row(fact, columns) for fact in facts)
    if name != "sqlite":
        lines = _csv(rows, list(columns)) if name == "csv" else (f"{_encode(x)}\n" for x in rows)
        files.write_text(map("".join, batched(lines, len, 1 << 16)), path)
    elif Path(path).exists():
        _add(rows, path, path, list(columns))
    else:
        with files.replacing(path) as draft:
            _add(rows, draft.name, path, list(columns))


def _slot_columns(names: Sequence[str]) -> dict[str, str]:
    """SQL ignores case, so the column of a slot DATE is slot_DATE."""
    taken = {*_TABLES["facts"], *_NESTED, "count", "first", "documents"}
    columns = {}
    for name in names:
        column = name
        while column.lower() in taken:
            column = f"slot_{column}"
        taken.add(column.lower())
        columns[column] = name
    return columns


def _row(item: Fact | Merged, slots: dict[str, str]) -> _Row:
    row, fact = item.to_dict(), item if isinstance(item, Fact) else item.fact
    for column, name in slots.items():
        row[column] = fact[name] if fact.kind == "slots" else None
    return row


def _csv(rows: Iterable[_Row], slots: list[str]) -> Iterator[str]:
    names: list[str] = []
    for row in rows:
        if not names:
            names = [*list(COLUMNS)[:3], *slots, *list(COLUMNS)[3:]]
            names += [name for name in row if name not in names]
            yield csv_line(names)
        row["negated"] = int(row["negated"])
        row |= {name: _encode(row[name]) for name in _NESTED if name in row}
        yield csv_line(map(row.get, names))
    if not names:
        yield csv_line([*list(COLUMNS)[:3], *slots, *list(COLUMNS)[3:]])


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _prepare(database: sqlite3.Connection, path: files.PathLike, slots: list[str]) -> None:
    for table, columns in _TABLES.items():
        declared = ", ".join(f"{_quoted(name)} {kind}" for name, kind in columns.items())
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({declared})")
        found = {row[1].lower() for row in database.execute(f"PRAGMA table_info({table})")}
        if not found >= columns.keys():
            raise SpanwrightError(
                f"{path}: this database has a table {table} of another kind. Rename that table, "
                "or write to another file. Nothing was changed."
            )
        for name in slots if table == "facts" else ():
            if name.lower() not in found:
                database.execute(f"ALTER TABLE facts ADD COLUMN {_quoted(name)} TEXT")


def _insert(database: sqlite3.Connection, statement: str, values: list[Any]) -> sqlite3.Cursor:
    try:
        return database.execute(statement, values)
    except UnicodeEncodeError:  # A lone surrogate, which JSON allows
        safe = [
            x.encode(errors="backslashreplace").decode() if isinstance(x, str) else x
            for x in values
        ]
        return database.execute(statement, safe)


def _add(
    rows: Iterable[_Row], file: files.PathLike, path: files.PathLike, slots: list[str]
) -> None:
    """One transaction, which deletes nothing. A fact that is there already is not added again."""
    names = [*_FLAT, *slots]
    listed = ", ".join(map(_quoted, [*names, "arcs", "fingerprint"]))
    add_fact = f"INSERT OR IGNORE INTO facts ({listed}) VALUES (?, ?{', ?' * len(names)})"
    add_part = f"INSERT INTO fact_parts ({', '.join(_PARTS)}) VALUES (?{', ?' * (len(_PARTS) - 1)})"
    try:
        with closing(sqlite3.connect(Path(file).absolute(), isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            _prepare(database, path, slots)
            for row in rows:
                if "sources" in row:
                    raise SpanwrightError(
                        "a database merges facts in its view merged_facts. Leave --merge out."
                    )
                values, parts = [row[name] for name in names], row["parts"]
                mark = blake2b(
                    ascii((values[: len(_FLAT)], parts)).encode(), digest_size=16
                ).digest()
                added = _insert(
                    database, add_fact, [*values, " ".join(row.get("arcs", ())) or None, mark]
                )
                for x in parts if added.rowcount else ():
                    pieces = _encode(x["pieces"]) if "pieces" in x else None
                    _insert(database, add_part, [
                        added.lastrowid, x["role"], x.get("label"), x["text"], x["start"], x["end"],
                        pieces, x.get("value"), x.get("entity"), x.get("name"),
                    ])  # fmt: skip
            for statement in _EXTRAS:
                database.execute(statement)
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise SpanwrightError(
            f"{path}: cannot add to it: {error}. Name a new file, or a database that no other "
            "program is writing. Nothing was changed."
        ) from error
