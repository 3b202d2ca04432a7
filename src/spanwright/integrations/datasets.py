"""To and from Hugging Face datasets, whose labels are numbers with names."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from spanwright import spans
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats import Reading, foreign
from spanwright.formats.exports.common import Tally
from spanwright.integrations import needing, rows, tables
from spanwright.integrations.rows import Columns

with needing("datasets"):
    import datasets

_BATCH = 2_000
_OPEN_LAYERS = ("lemma", "head")  # Their values are not classes.


def _has_names(feature: Any) -> bool:
    if isinstance(feature, dict | list):
        return any(map(_has_names, feature.values() if isinstance(feature, dict) else feature))
    if hasattr(feature, "feature"):
        return _has_names(feature.feature)
    return isinstance(feature, datasets.ClassLabel)


def _named(value: Any, feature: Any) -> Any:
    """A value with names for its numbers, and None for a negative one."""
    while hasattr(feature, "feature") or isinstance(feature, list):
        feature = feature[0] if isinstance(feature, list) else feature.feature
    if isinstance(value, list):
        if isinstance(feature, datasets.ClassLabel) and set(map(type, value)) == {int}:
            names = feature.names
            return [names[number] if number >= 0 else None for number in value]
        return [_named(item, feature) for item in value]
    if isinstance(value, dict) and isinstance(feature, dict):
        return {key: _named(item, feature.get(key)) for key, item in value.items()}
    if isinstance(feature, datasets.ClassLabel) and isinstance(value, int):
        return feature.names[value] if value >= 0 else None
    return value


def _batches(dataset: Any) -> Iterator[Columns]:
    features = {name: x for name, x in (dataset.features or {}).items() if _has_names(x)}
    for batch in dataset.with_format(None).iter(_BATCH):
        has_tokens = "tokens" in batch or "words" in batch
        for name, feature in features.items():
            try:
                values = _named(batch[name], feature)
            except IndexError:
                raise CorpusError(f"{name} has a number with no name. Add the name.") from None
            for row, value in enumerate(values):
                if isinstance(value, list) and None in value:  # A word keeps its place.
                    values[row] = [x or "" for x in value if has_tokens or x is not None]
            batch[name] = values
        yield batch


def docs_of(dataset: Any, reading: Reading) -> Iterator[Doc]:
    if isinstance(dataset, dict):
        raise CorpusError(
            f"this holds several splits. Give one of them: {', '.join(map(str, dataset))}."
        )
    if not isinstance(dataset, datasets.Dataset | datasets.IterableDataset):
        raise CorpusError(f"expected a Dataset or an IterableDataset, but got {quoted(dataset)}.")
    tally = Tally("the dataset", reading)
    for doc in rows.documents(_batches(dataset), reading):
        if reading.labelled and not reading.documents and "" in doc.tags:
            yield from tally.not_gold(doc, f"with a word that has no label in {doc.tag_layer}")
        else:
            yield doc
    tally.warn()


def from_dataset(dataset: Any, *, text_column: str | None = None) -> Iterator[Doc]:
    """A Doc for each row, lazily, with the names of its labels."""
    return docs_of(dataset, Reading(text=text_column))


def _tagged(docs: list[Doc]) -> Iterator[Doc]:
    """Spans as tags too, as token classification expects, in Docs that have tokens."""
    flattener = spans.Flattener()
    for doc in docs:
        layer = doc.span_layers.get(doc.span_layer or "")
        if layer and doc.offsets is not None and not layer.column:
            doc = doc.copy()
            doc.token_layers["ner_tags"] = flattener.tags(doc, layer)
        yield doc
    flattener.warn()


def to_dataset(docs: Iterable[Doc], *, like: Any = None) -> Any:
    """A Dataset with a row for each Doc. Tags and classes are ClassLabels.

    like  a Dataset whose labels' numbers to use, such as the training split
    """
    given = list(foreign.opened(docs))
    given = list(_tagged(given)) if all(isinstance(doc, Doc) for doc in given) else given
    columns, features = tables.columns_of(given, "documents"), {}
    layers = chain.from_iterable((*doc.token_layers, *doc.choices) for doc in given)
    for name in {"label", "labels", "tags", *layers}.intersection(columns).difference(_OPEN_LAYERS):
        values = columns[name]
        is_list = any(isinstance(value, list) for value in values)
        lists = [x if isinstance(x, list) else [] if x is None else [x] for x in values]
        found = set(chain.from_iterable(lists)) - {"", None}
        if not found or not all(isinstance(label, str) for label in found):
            continue
        known = like.features.get(name) if like is not None else None
        names = list(getattr(getattr(known, "feature", known), "names", ()))
        names += sorted(found.difference(names), key=lambda label: (label != "O", label))
        number, label = {x: n for n, x in enumerate(names)}, datasets.ClassLabel(names=names)
        numbers = [[number.get(x, -1) for x in some] for some in lists]
        columns[name] = numbers if is_list else [next(iter(some), -1) for some in numbers]
        features[name] = datasets.Sequence(label) if is_list else label
    table = tables.arrow_table(columns)
    every = datasets.Features({**datasets.Features.from_arrow_schema(table.schema), **features})
    return datasets.Dataset(table, info=datasets.DatasetInfo(features=every))
