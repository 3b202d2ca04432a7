"""Read the examples of `classify`: texts or pairs, and each layer's labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from spanwright import options
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import LABEL_NAMES, PAIR_NAMES, Doc, Label
from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.formats import Reading
from spanwright.formats.conll import is_unnamed
from spanwright.tasks.labels import Labels, column_of_labels, matching_labels
from spanwright.tasks.lists import as_items
from spanwright.tasks.network import MAX_LABELS


class Examples(NamedTuple):
    items: list[Any]  # Texts, pairs or Docs
    fields: tuple[str, ...]  # That hold a Doc's texts
    values: dict[str, list[Any]]  # Each layer's labels as they were given; "" has no name.


def _fields(item: Any, columns: Sequence[str], usual: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(item, Doc):
        return PAIR_NAMES[1] if isinstance(item, tuple | list) and len(item) == 2 else ("text",)
    if columns:
        return tuple(item.find_field(name) or name for name in columns)
    for names in [usual] if usual else PAIR_NAMES:
        if all(keys := tuple(map(item.find_field, names))) and names[1:]:
            return tuple(map(str, keys))
    return tuple(usual) if usual[1:] else (item.text_field,)


def read_examples(
    data: Any, labels: Any, label: Any, text_column: Any, reading: Reading,
    usual_texts: Sequence[str] = (), usual_labels: Sequence[str] = (),
) -> Examples:  # fmt: skip
    """The usual fields, which a model knows, are read if the user names none."""
    names, columns = options.listed(label), options.listed(text_column)
    if len(columns) > 2:
        raise SpanwrightError("a classifier reads one text, or a pair. Name at most two columns.")
    if labels is not None and names:
        raise SpanwrightError("label names a column of a file. With lists, leave it out.")
    data, labels = options.unpaired(data, labels)
    if hasattr(labels, "columns") and labels.shape[1] > 1:  # A table's columns are layers.
        labels = {name: labels[name] for name in labels.columns}
    if labels is not None:
        items, layers = (
            as_items(data, "texts"),
            labels if isinstance(labels, Mapping) else {"": labels},
        )
        values = {str(name): matching_labels(some, items) for name, some in layers.items()}
        require_examples(len(values), None)
        return Examples(items, _fields(items[0], columns, usual_texts), values)
    usual = [name for name in usual_labels if name and not is_unnamed(name)]
    reading = replace(
        reading, documents=True, text=columns[0] if columns else None,
        usual_text=tuple(usual_texts[:1]), others=(*names, *columns, *usual),
    )  # fmt: skip
    docs = list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    fields = _fields(docs[0], columns, usual_texts)
    if not columns and len(usual_texts) == 1 and usual_texts[0] in docs[0].meta.keys() - {"text"}:
        fields = tuple(usual_texts)
    wanted: list[str | None] = [*names] or [None]
    found = (column_of_labels(docs, name, fields, (*usual, *LABEL_NAMES)) for name in wanted)
    return Examples(docs, fields, dict(found))


def labels_to_learn(labels: Labels, column: str, items: Sequence[Any]) -> dict[str, Label]:
    """By their names, in order. Refuses a column that cannot be the one that was meant."""
    labels.warn_of_missing(items, column or "labels")
    counts = labels.counts()
    is_unique = len(counts) > 50 and len(counts) > 0.9 * counts.total()
    if len(counts) > MAX_LABELS or is_unique:
        problem = "nearly every text has its own" if is_unique else f"the limit is {MAX_LABELS:,}"
        raise CorpusError(
            f"there are {len(counts):,} different labels, such as {quoted(next(iter(counts)))}, "
            f"but {problem}. If this is the wrong column, use --label."
        )
    if len(counts) < 2 - labels.multiple:
        found = f"the label {quoted(min(counts))}" if counts else "no label"
        raise CorpusError(f"every text has {found}. Add others, or choose the column with --label.")
    values = {str(x): x for some in labels.sets for x in some}
    return dict(sorted(values.items(), key=lambda item: (isinstance(item[1], str), item[1])))
