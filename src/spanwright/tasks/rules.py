"""Spans from gazetteers and regular expressions alone, with no training."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spanwright import schemes, spans
from spanwright.arrays import unflatten
from spanwright.doc import Doc
from spanwright.errors import SpanwrightError
from spanwright.features.matching import longest_first
from spanwright.features.resources import Resources
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field
from spanwright.schemes import TokenSpans
from spanwright.tasks import lists
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tokenizer import Tokenizer


def rule_labels(types: Iterable[str]) -> list[str]:
    return sorted(["O", *(schemes.join_tag(p, label) for label in types for p in "BI")])


def unforced_docs(given: Lists) -> list[Doc]:
    if given.force is not None or given.forbid is not None:
        raise SpanwrightError("rules cannot be forced. Train a model with them as features.")
    return list(map(Doc.from_words, lists.as_lists(given.sentences, "sentences")))


@dataclass(eq=False)
class RuleAnnotator(Annotator):
    task = "spans"
    kind = "rules"

    resources: Resources
    layer: str = "spans"

    def __post_init__(self) -> None:
        self.info, self.functions = {"learner": "rules"}, {}
        types = {label for part in self.resources.given().values() for label in part.labels}
        self.labels = rule_labels(types)

    def _find(self, batch: Batch) -> TokenSpans:
        found = []
        if patterns := self.resources.regex:
            starts = np.cumsum([0, *(len(doc.text) + 1 for doc in batch.docs)])[:-1]
            matches = (
                (start + shift, end + shift, number)
                for doc, shift in zip(batch.docs, starts.tolist(), strict=True)
                for start, end, number in patterns.match(doc.text)
            )
            offsets = batch.offsets + np.repeat(starts, np.diff(batch.doc_bounds))[:, None]
            found.append(patterns.on_tokens(matches, offsets))
        if gazetteer := self.resources.gazetteer:
            found.append(gazetteer.match(batch.words, batch.doc_bounds, any_case=False))
        return longest_first(*found)

    def annotate(self, batch: Batch, layer: str) -> None:
        layers = spans.to_layers(self._find(batch), None, batch.offsets, batch.doc_bounds, None)
        for doc, mine in zip(batch.docs, layers, strict=True):
            doc.span_layers[layer] = mine

    def predict(self, given: Lists) -> list[list[str]]:
        docs = unforced_docs(given)
        if not docs:
            return []
        batch = Batch(docs, Tokenizer())
        tags = schemes.encode(self._find(batch).listed(), batch.doc_bounds.tolist())
        return unflatten(tags, batch.doc_bounds)

    def save(self, folder: Folder) -> dict[str, Any]:
        return {"resources": self.resources.save(folder)}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        return cls(
            Resources.load(field(record, "resources", dict), folder), field(record, "layer", str)
        )
