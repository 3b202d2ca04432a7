"""Read a knowledge base from a table, JSONL or Python objects."""

import ast
import math
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from spanwright import files, formats
from spanwright.errors import CorpusError, DataWarning, counted, quoted
from spanwright.formats import Reading, jsonl, table
from spanwright.tasks.link.knowledge import Entry

Knowledge = files.PathLike | Mapping[Any, Any] | Iterable[Mapping[str, Any]]
_Record = tuple[str, Any]  # Where it is, and its fields

# What people call each column, the likeliest first
_IDS = ("id", "entity_id", "kb_id", "concept_id", "qid", "cui", "uri", "entity")
_NAMES = ("name", "title", "label", "canonical_name")
_ALIASES = ("aliases", "alias", "synonyms", "synonym", "names", "mention")
_DESCRIPTIONS = ("description", "definition", "gloss", "summary", "abstract", "text")
_COUNTS = ("count", "frequency", "freq", "popularity", "prior")
_HEAD_LINES = 500
_GAP = re.compile(r"[\s-]+")


@lru_cache(maxsize=256)
def _columns(fields: tuple[Any, ...]) -> list[list[Any]]:
    """The fields that hold the id, names, aliases, description and count."""
    plain = {_GAP.sub("_", str(name).strip().lower()): name for name in fields}
    groups = _IDS, _NAMES, _ALIASES, _DESCRIPTIONS, _COUNTS
    return [[plain[name] for name in group if name in plain] for group in groups]


def _text(value: Any, where: str) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, Iterable):
        raise CorpusError(f"{where}: expected a string, but found {quoted(value)}. Give one.")
    return "" if value is None or value != value else str(value)


def _texts(value: Any, where: str) -> list[str]:
    is_list = not isinstance(value, str | dict) and isinstance(value, Iterable)
    return [text for item in (value if is_list else [value]) if (text := _text(item, where))]


def _split(cell: Any) -> Any:
    """A cell of aliases is a list as JSON or pandas writes one, or is parted by | or else ;."""
    if not isinstance(cell, str):
        return cell
    if cell.lstrip().startswith(('["', "['", "[]")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return ast.literal_eval(cell.strip())
    parts = cell.split(table.LIST_SEPARATOR if table.LIST_SEPARATOR in cell else ";")
    return parts if "\n" not in cell else [line for part in parts for line in part.splitlines()]


def _count(value: Any, where: str) -> float:
    with suppress(ValueError):
        if 0 <= (count := float(_text(value, where) or 0)) < math.inf:
            return count
    raise CorpusError(
        f"{where}: the count is {quoted(value)}. Give a plain number from 0, such as 1200 or 0.5."
    )


def _entry(where: str, record: Any) -> Entry:
    if not isinstance(record, Mapping):
        raise CorpusError(
            f'{where}: expected an object such as {{"id": "Q90", "aliases": ["Paris"]}}, but '
            f"found {quoted(record)}. Give one for each entity."
        )
    ids, names, aliases, descriptions, counts = _columns(tuple(record))
    if not (ids or names):
        raise CorpusError(
            f"{where}: a knowledge base needs the column id or name, but this has "
            f"{', '.join(map(str, record)) or 'none'}. Name the columns in a header: id, name, "
            "aliases, description, count."
        )
    key = (ids or names)[0]
    if not (identifier := _text(record[key], where)):
        raise CorpusError(f"{where}: the {key} is empty. Give every entity one.")
    return Entry(
        identifier,
        _texts_in([*map(record.get, names), *(_split(record[name]) for name in aliases)], where),
        " ".join(_texts_in(map(record.get, descriptions), where)),
        _count(record[counts[0]], where) if counts else 0.0,
    )


def _texts_in(values: Iterable[Any], where: str) -> list[str]:
    return [text for value in values for text in _texts(value, where)]


def _in_file(path: files.PathLike, encoding: str | None) -> Iterator[_Record]:
    source, lines = files.display_name(path), files.read_lines(path, encoding)
    head, by_name = list(islice(lines, _HEAD_LINES)), formats.format_of_name(path)
    if by_name == "jsonl" or jsonl.recognises(head):
        return ((f"{source}:{n}", item) for n, item in jsonl.records(chain(head, lines), source))
    reading = Reading(usual_text=_IDS + _NAMES, others=_ALIASES + _DESCRIPTIONS + _COUNTS)
    docs = (table.read_csv if by_name == "csv" else table.read_tsv)(head, lines, source, reading)
    return ((doc.where(), {doc.text_field: doc.text, **doc.meta}) for doc in docs)


def _in_objects(given: Any) -> Iterator[_Record]:
    if isinstance(given, Mapping):
        for key, value in given.items():
            fields = value if isinstance(value, Mapping) else {"aliases": value}
            yield f"kb[{quoted(key)}]", {**fields, "id": key}
    elif isinstance(given, Iterable):
        rows = given.to_dict("records") if hasattr(given, "to_dict") else given
        yield from ((f"kb[{number}]", row) for number, row in enumerate(rows))
    else:
        raise CorpusError(f"kb is {quoted(given)}. Give a file, a list of dicts, or a dict by id.")


def read_knowledge(given: Knowledge, encoding: str | None = None) -> list[Entry]:
    if isinstance(given, str | os.PathLike):
        source, records = files.display_name(given), _in_file(given, encoding)
    else:
        source, records = "kb", _in_objects(given)
    entries, nameless = [], dict[str, str]()
    for where, record in records:
        entries.append(entry := _entry(where, record))
        if not entry.aliases:
            nameless.setdefault(entry.id, where)
    if not entries:
        raise CorpusError(f"{source}: the knowledge base has no entities. Add some.")
    if 0 < 2 * len(nameless) < len(entries):
        identifier, where = next(iter(nameless.items()))
        warnings.warn(
            f"{where}: unlike most rows, {quoted(identifier)} has no name or alias, so its id "
            f"serves as one ({counted(len(nameless), 'such id')} in all). Name it, or remove it.",
            DataWarning,
            stacklevel=2,
        )
    return entries
