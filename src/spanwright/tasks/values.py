"""Dates, times, amounts and addresses as a layer of spans."""

import datetime
from dataclasses import dataclass
from typing import Any, Self

from spanwright import spans
from spanwright.doc import Doc, SpanLayer, pairs
from spanwright.explanation import Decision, Evidence
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.rules import rule_labels, unforced_docs


def _date(doc: Doc) -> datetime.date | None:
    """The Doc's field "date", if that starts with an ISO date."""
    try:
        return datetime.date.fromisoformat(str(doc.meta.get("date"))[:10])
    except ValueError:
        return None


def _layer(doc: Doc) -> SpanLayer:
    from spanwright.values import find_values  # Compiling its expressions takes a while.

    found = find_values(doc.text, _date(doc))
    offsets, labels = pairs([(x.start, x.end) for x in found]), [x.label for x in found]
    return SpanLayer(offsets, labels, extras=[{"value": x.value} for x in found])


@dataclass(eq=False)
class ValueAnnotator(Annotator):
    task = "spans"
    kind = "values"

    layer: str = "values"

    def __post_init__(self) -> None:
        from spanwright.values import LABELS

        self.info, self.functions, self.labels = {"learner": "rules"}, {}, rule_labels(LABELS)

    def annotate(self, batch: Batch, layer: str) -> None:
        for doc in batch.docs:
            doc.span_layers[layer] = _layer(doc)

    def predict(self, given: Lists) -> list[list[str]]:
        return [spans.Flattener().tags(doc, _layer(doc)) for doc in unforced_docs(given)]

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        from spanwright.values import explained_values

        return [
            Decision(
                layer, x.text, x.start, x.end, x.label, None, None, None,
                [Evidence(x.text, f"{name}: {x.value or 'no certain value'}", 1.0, 0.0)],
            )
            for doc in batch.docs
            for x, name in explained_values(doc.text, _date(doc))
        ]  # fmt: skip

    def save(self, folder: Folder) -> dict[str, Any]:
        return {}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        return cls(field(record, "layer", str))
