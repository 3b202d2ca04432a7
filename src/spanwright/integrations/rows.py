"""Docs as columns of plain values, and back: what pandas, Arrow and datasets share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np

from spanwright import formats
from spanwright.doc import Doc, pairs
from spanwright.errors import CorpusError, choices, quoted
from spanwright.formats import Reading, jsonl
from spanwright.formats.exports.common import text_field

Columns = dict[str, Any]  # Lists or arrays of one length
TOKEN_COLUMNS = ("doc", "sentence", "word")


def _plain(value: Any) -> Any:
    """Lists for arrays, and for a struct of lists; no field that Arrow filled in with null."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        is_flat = not value or isinstance(value[0], str | int | float)
        return list(value) if is_flat else list(map(_plain, value))
    if isinstance(value, dict):
        fields = {key: _plain(item) for key, item in value.items() if item is not None}
        if "start" in fields and all(isinstance(item, list) for item in fields.values()):
            return [dict(zip(fields, x, strict=True)) for x in zip(*fields.values(), strict=True)]
        return fields
    return value.item() if isinstance(value, np.generic) else value


def text_column(columns: Columns, reading: Reading) -> str | None:
    """The column of texts, or None if tokens stand for them."""
    if reading.text is None and "text" not in columns and columns.keys() & {"tokens", "words"}:
        return None
    sample = {}
    for name, values in columns.items():
        given = [value for value in values[:200] if value is not None]
        if not given or any(isinstance(value, str) for value in given):
            sample[name] = " ".join(map(str, given))
    if not sample:
        raise CorpusError(f"the table has no texts in {quoted(list(columns))}. Add a column text.")
    if reading.text and reading.text.isdecimal() and reading.text not in columns:
        by_number = dict(enumerate(columns, 1))
        reading = replace(reading, text=by_number.get(int(reading.text), reading.text))
    return text_field(sample, reading, "the table")


def documents(batches: Iterable[Columns], reading: Reading) -> Iterator[Doc]:
    """A Doc for each row, which is read as a line of JSONL. A missing text is an empty one."""
    return formats.with_spans(_documents(batches, reading))


def _documents(batches: Iterable[Columns], reading: Reading) -> Iterator[Doc]:
    done, name = 0, None
    for columns in batches:
        if not len(next(iter(columns.values()), ())):
            continue
        name = name if done else text_column(columns, reading)
        nested = [
            key
            for key, values in columns.items()
            if not set(map(type, values)).isdisjoint((list, tuple, dict, np.ndarray))
        ]
        options = replace(reading, text=name)
        columns = columns | {key: list(map(_plain, columns[key])) for key in nested}
        for row in zip(*columns.values(), strict=True):
            fields, where = dict(zip(columns, row, strict=True)), f"row {done}"
            if not isinstance(text := fields.get(name or ""), str | None):
                raise CorpusError(f"{where}: {name} is {quoted(text)}, but must be a string.")
            if text is None and not (fields.get("tokens") or fields.get("words")):
                others = {k: v for k, v in fields.items() if k != name and k not in nested}
                doc = Doc("", text_field=name or "text")
                doc.meta = dict.fromkeys(others) if reading.labelled else others
            elif nested:  # A missing list of spans is not an empty one.
                given = {k: v for k, v in fields.items() if v is not None or "spans" not in k}
                doc = jsonl.from_record(
                    given, where, options if text else replace(options, text=None)
                )
            else:
                doc = Doc(fields.pop(str(name)), meta=fields, text_field=str(name))
            doc.source = where
            done += 1
            yield doc


def _require(columns: Columns, names: Iterable[str], rows: str) -> None:
    for name in names:
        if name not in columns:
            raise CorpusError(
                f"a table of {rows} needs the column {name}. {choices(name, columns)}"
            )
        if None in columns[name]:
            raise CorpusError(f"row {columns[name].index(None)}: {name} is missing. Fill it in.")


def _runs(keys: Sequence[Any]) -> list[int]:
    """The bounds of the runs of equal keys."""
    return [0, *(i for i, (a, b) in enumerate(pairwise(keys), 1) if a != b), len(keys)]


def _text_of(texts: Any, key: Any) -> str | None:
    try:
        text = None if texts is None else texts[key]
    except (LookupError, TypeError):
        raise CorpusError(f"texts has no item {quoted(key)}. Give a text for each doc.") from None
    return text.text if isinstance(text, Doc) else text


def from_tokens(columns: Columns, texts: Any) -> Iterator[Doc]:
    """Rows with one `doc` are a Doc; without that column, those with one `sentence` are."""
    _require(columns, ["word", "sentence", *["doc"] * ("doc" in columns)], "tokens")
    keys, words = (
        columns["doc" if "doc" in columns else "sentence"],
        list(map(str, columns["word"])),
    )
    layers = {
        name: ["" if value is None else str(value) for value in values]
        for name, values in columns.items()
        if name not in (*TOKEN_COLUMNS, "start", "end") and not name.endswith("_score")
    }
    for first, last in pairwise(_runs(keys) if words else ()):
        bounds = _runs(columns["sentence"][first:last])
        record = {name: some for name, x in layers.items() if any(some := x[first:last])}
        record |= {"tokens": words[first:last], "sentences": list(pairwise(bounds))}  # type: ignore[arg-type]
        fields: dict[str, Any] = record
        if (text := _text_of(texts, keys[first])) is not None:
            fields["text"] = text
            if columns.keys() >= {"start", "end"}:
                fields["offsets"] = [
                    *zip(*(columns[x][first:last] for x in ("start", "end")), strict=True)
                ]
        doc = jsonl.from_record(fields, f"row {first}", Reading())
        doc.source = f"row {first}"
        yield doc


def from_spans(columns: Columns, texts: Any, reading: Reading) -> Iterator[Doc]:
    """A Doc for each of `texts`, with the rows whose `doc` is its key or position."""
    _require(columns, ("doc", "start", "end", "label"), "spans")
    if texts is None:
        raise CorpusError("a table of spans does not hold their documents. Pass those as texts.")
    keys = list(texts.keys() if hasattr(texts, "keys") else range(len(texts)))
    records: dict[Any, dict[str, Any]] = {key: {"spans": []} for key in keys}
    for row in zip(*columns.values(), strict=True):
        span = {name: x for name, x in zip(columns, row, strict=True) if x is not None}
        if (key := span.pop("doc")) not in records:
            raise CorpusError(f"texts has no item {quoted(key)}. Give a text for each doc.")
        records[key].setdefault(span.pop("layer", "spans"), []).append(span)
    for key, record in records.items():
        text = _text_of(texts, key)
        doc = Doc(text if isinstance(text, str) else "", source=f"doc {quoted(key)}")
        for name, items in record.items():
            read = jsonl.from_record({"text": doc.text, "spans": items}, doc.source, reading)
            doc.span_layers[name] = read.span_layers["spans"]
        yield doc


def of_records(records: Sequence[dict[str, Any]]) -> Columns:
    names = dict.fromkeys(chain.from_iterable(records))
    return {name: [record.get(name) for record in records] for name in names}


def of_documents(docs: list[Doc]) -> Columns:
    return of_records(list(map(jsonl.to_record, docs))) or {"text": []}


def _joined(arrays: Iterable[Any], kind: type) -> Any:
    return np.concatenate([np.zeros(0, kind), *arrays]).astype(kind)


def of_tokens(docs: list[Doc]) -> Columns:
    if any(doc.offsets is None for doc in docs):
        from spanwright.tasks.batch import own_docs, tokenised
        from spanwright.tokenizer import Tokenizer

        docs = list(tokenised(own_docs(docs), Tokenizer()))
    sizes = [len(doc.token_offsets) for doc in docs]
    offsets = np.concatenate([pairs([]), *(doc.token_offsets for doc in docs)])
    bounds = _joined((doc.sentence_bounds for doc in docs), np.int64)
    numbers = _joined((np.arange(len(doc.sentence_bounds)) for doc in docs), np.int64)
    columns: Columns = {
        "doc": np.arange(len(docs)).repeat(sizes),
        "sentence": numbers.repeat(np.maximum(np.diff(bounds, append=0), 0)),
        "word": list(chain.from_iterable(doc.words for doc in docs)),
        "start": offsets[:, 0],
        "end": offsets[:, 1],
    }
    sized = list(zip(docs, sizes, strict=True))
    for name in dict.fromkeys(chain.from_iterable(doc.token_layers for doc in docs)):
        values = chain.from_iterable(x.token_layers.get(name) or repeat(None, n) for x, n in sized)
        columns[f"input_{name}" if name in columns else name] = list(values)
    for name in dict.fromkeys(chain.from_iterable(doc.token_scores for doc in docs)):
        scores = (
            x.token_scores[name] if name in x.token_scores else [np.nan] * n for x, n in sized
        )
        columns[f"{name}_score"] = _joined(scores, np.float32)
    return columns


def of_spans(docs: list[Doc]) -> Columns:
    rows = [
        (number, name, *span)
        for number, doc in enumerate(docs)
        for name in doc.span_layers
        for span in doc.spans_in(name)
    ]
    kinds = {"doc": int, "layer": str, "text": str, "start": int, "end": int, "label": str}
    columns = {name: [row[n] for row in rows] for n, name in enumerate([*kinds, "score"])}
    numbers = {name: np.array(columns[name], np.int64) for name in kinds if kinds[name] is int}
    return columns | numbers | {"score": np.array(columns["score"], float)}
