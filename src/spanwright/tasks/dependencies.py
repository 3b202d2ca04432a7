"""The task `dependencies`: each word's head and relation."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from spanwright.arrays import unflatten
from spanwright.errors import SpanwrightError, whole_number
from spanwright.explanation import Decision, Strongest
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field, require
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch, set_tokens
from spanwright.tasks.parser import BEAM, MAX_BEAM, Parser


@dataclass(eq=False)
class DependencyParser(Annotator):
    """Fills the token layers "head" and "deprel", as CoNLL-U has them."""

    task = kind = "dependencies"

    parser: Parser
    info: dict[str, Any]
    beam: int = BEAM
    layer: str = "dependencies"

    def __post_init__(self) -> None:
        self.labels, self.functions = self.parser.labels[0], {}

    def using(self, **changes: Any) -> Self:
        width = whole_number("beam", changes.pop("beam", self.beam), 1, MAX_BEAM)
        return replace(super().using(**changes), beam=width)

    def annotate(self, batch: Batch, layer: str) -> None:
        heads, (relations,) = self.parser.parse(batch, self.beam)
        spelled = np.array(list(map(str, range(heads.max(initial=0) + 1))), object)[heads].tolist()
        for doc, (first, last) in zip(batch.docs, pairwise(batch.doc_bounds.tolist()), strict=True):
            set_tokens(doc, "head", spelled[first:last])
            set_tokens(doc, "deprel", relations[first:last])

    def predict(self, given: Lists) -> list[Any]:
        batch = Batch.of_words(given.only_items(self.task))
        heads, (relations,) = self.parser.parse(batch, self.beam)
        return unflatten(list(zip(heads.tolist(), relations, strict=True)), batch.doc_bounds)

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError("the parser gives no probabilities. explain() shows its margins.")

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        return list(self.parser.explain(batch, layer, self.beam))

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        return self.parser.strongest(layer, top)

    def save(self, folder: Folder) -> dict[str, Any]:
        return {**self.parser.save(folder), "beam": self.beam, "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        parser, width = Parser.load(record, folder, functions, where), field(record, "beam", int)
        require(1 <= width <= MAX_BEAM and len(parser.labels) == 1, "the settings are wrong")
        return cls(parser, field(record, "training", dict), width, field(record, "layer", str))
