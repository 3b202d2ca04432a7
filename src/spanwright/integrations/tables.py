"""To and from pandas and Arrow tables. Each function needs only the library that it is given."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spanwright import formats
from spanwright.doc import Doc
from spanwright.errors import CorpusError, named, quoted
from spanwright.formats import Reading, foreign, jsonl
from spanwright.integrations import needing
from spanwright.integrations import rows as plain
from spanwright.integrations.rows import Columns

if TYPE_CHECKING:
    from spanwright.pipeline import Model

_ROWS = {"documents": plain.of_documents, "tokens": plain.of_tokens, "spans": plain.of_spans}
_BATCH = 10_000


def _names(table: Any) -> list[str]:
    if not foreign.recognises(table) or not (hasattr(table, "iloc") or hasattr(table, "schema")):
        raise CorpusError(f"expected a pandas or Arrow table, but got {quoted(table)}.")
    names = list(map(str, table.columns if hasattr(table, "iloc") else table.schema.names))
    if len(set(names)) < len(names):
        raise CorpusError(f"some columns share a name: {quoted(names)}. Rename them.")
    return names


def _columns(table: Any) -> Columns:
    """Lists, with None for whatever is missing."""
    if not hasattr(table, "iloc"):
        return dict((table.read_all() if hasattr(table, "read_all") else table).to_pydict())
    return {
        str(name): column.astype(object).where(column.notna(), None).tolist()
        for name, column in table.items()
    }


def _batches(table: Any) -> Iterator[Columns]:
    if hasattr(table, "read_next_batch"):
        return map(_columns, table)
    rows = table.iloc if hasattr(table, "iloc") else table
    return (_columns(rows[start : start + _BATCH]) for start in range(0, len(table), _BATCH))


def docs_of(table: Any, reading: Reading) -> Iterator[Doc]:
    if set(plain.TOKEN_COLUMNS) <= set(_names(table)) and reading.text is None:
        return formats.with_spans(plain.from_tokens(_columns(table), None))
    return plain.documents(_batches(table), reading)


def from_table(
    table: Any,
    rows: str = "documents",
    *,
    text_column: str | None = None,
    texts: Any = None,
    offsets: str | None = None,
) -> list[Doc]:
    """The Docs of a pandas or Arrow table that has a row for each document, token or span.

    texts  for tokens and spans, each document's text, by the key or position in the column `doc`
    """
    named("kind of rows", rows, _ROWS)
    _names(table)
    reading = Reading(offsets=offsets, text=text_column)
    texts = texts.to_pylist() if hasattr(texts, "to_pylist") else texts
    if rows == "tokens":
        return list(formats.with_spans(plain.from_tokens(_columns(table), texts)))
    if rows == "spans":
        return list(plain.from_spans(_columns(table), texts, reading))
    return list(plain.documents(_batches(table), reading))


def columns_of(docs: Doc | Iterable[Doc], rows: str) -> Columns:
    given = list(foreign.opened([docs] if isinstance(docs, Doc) else docs))
    for doc in given:
        if not isinstance(doc, Doc):
            raise CorpusError(f"expected Docs, but got {quoted(doc)}. Annotate texts with pipe().")
    return named("kind of rows", rows, _ROWS)(given)


def to_pandas(docs: Doc | Iterable[Doc], rows: str = "documents") -> Any:
    """A DataFrame with a row for each of the "documents", "tokens" or "spans"."""
    with needing("pandas"):
        import pandas as pd

    return pd.DataFrame(columns_of(docs, rows))


def arrow_table(columns: Columns) -> Any:
    with needing("arrow"):
        import pyarrow as pa

    arrays = {}
    for name, values in columns.items():
        try:
            arrays[name] = pa.array(
                values,
                None if len(values) or hasattr(values, "dtype") else pa.string(),
                from_pandas=True,
            )
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            raise CorpusError(
                f"Arrow cannot hold the column {name} ({error}). Give its values one type."
            ) from None
    return pa.table(arrays)


def to_arrow(docs: Doc | Iterable[Doc], rows: str = "documents") -> Any:
    """An Arrow table with a row for each of the "documents", "tokens" or "spans"."""
    return arrow_table(columns_of(docs, rows))


def annotate(model: "Model", table: Any, text_column: str | None = None) -> Any:
    """A copy of the table with the model's layers as columns. They are null where the text is.

    A name that is taken gets `predicted_` in front.
    """
    taken = set(_names(table))
    table = table.read_all() if hasattr(table, "read_all") else table
    if text_column is not None and not any(a.fields[1:] for a in model.annotators.values()):
        model = model.reading(text_column=[text_column])
    reading = replace(model.expecting(Reading()), text=text_column)
    columns = _columns(table)
    texts = columns.get(plain.text_column(columns, reading) or "") if len(table) else None
    docs = (
        replace(x, token_layers={}, token_scores={}, span_layers={}, trees=None, frame_layer=None)
        for x in plain.documents([columns], reading)
    )
    records = []
    for number, doc in enumerate(model.pipe(docs)):
        doc.meta = {}
        record = jsonl.to_record(doc) if doc.text or (texts and texts[number] == "") else {}
        record.pop(doc.text_field, None)
        records.append(record)
    added = {}
    for key, values in plain.of_records(records).items():
        if key not in taken or key not in ("tokens", "offsets", "sentences"):
            while key in taken:
                key = f"predicted_{key}"
            added[key] = values
    if hasattr(table, "iloc"):
        return table.assign(**added)
    for key, column in zip(added, arrow_table(added).columns, strict=True):
        table = table.append_column(
            key, column if hasattr(table, "to_batches") else column.combine_chunks()
        )
    return table
