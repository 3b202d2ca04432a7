"""The task `dependencies`, and `constituents` by way of it."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from spanwright.arrays import Floats, Ints, unflatten
from spanwright.errors import SpanwrightError, whole_number
from spanwright.explanation import Decision, Strongest
from spanwright.features.templates import Functions
from spanwright.grammars.phrases import Phrases
from spanwright.modelfile import Folder, field, require
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.constituents import TreeAnnotator, list_batches
from spanwright.tasks.parser import BEAM, MAX_BEAM, Parser
from spanwright.tasks.tag import fill_tokens
from spanwright.tasks.tagged import batch_tags
from spanwright.trees import Tree


def checked_beam(width: int) -> int:
    return whole_number("beam", width, 1, MAX_BEAM)


def fill_arcs(
    batch: Batch, heads: Ints, relations: list[str], head_scores: Floats | None = None,
    relation_scores: Floats | None = None,
) -> None:  # fmt: skip
    numerals = np.array(list(map(str, range(heads.max(initial=0) + 1))), object)
    fill_tokens(batch, "head", numerals[heads].tolist(), head_scores)
    fill_tokens(batch, "deprel", relations, relation_scores)


@dataclass(eq=False)
class Parsing(Annotator):
    """What the two annotators with a Parser share."""

    parses = True
    layer_count: ClassVar[int]  # Of the parser's labels

    parser: Parser
    info: dict[str, Any]
    layer: str
    beam: int = BEAM

    def __post_init__(self) -> None:
        self.labels, self.functions = self.parser.labels[0], {}

    def using(self, **changes: Any) -> Self:
        width = checked_beam(changes.pop("beam", self.beam))
        return replace(super().using(**changes), beam=width)

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError("the parser gives no probabilities. explain() shows its margins.")

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        return list(self.parser.explain(batch, layer, self.beam))

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        return self.parser.strongest(layer, top)

    def save(self, folder: Folder) -> dict[str, Any]:
        """The parser is stored once, however many annotators carry it."""
        return {
            "parser": folder.put_shared(self.parser, Parser.save),
            "layer": self.layer,
            "beam": self.beam,
            "training": self.info,
        }

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        parser = folder.get_shared(field(record, "parser", int), Parser.load, functions, where)
        width = field(record, "beam", int)
        require(
            1 <= width <= MAX_BEAM and len(parser.labels) == cls.layer_count,
            "the settings are wrong",
        )
        return cls(parser, field(record, "training", dict), field(record, "layer", str), width)


class DependencyParser(Parsing):
    """Fills the token layers "head" and "deprel", as CoNLL-U has them."""

    task = kind = "dependencies"
    layer_count = 1

    def annotate(self, batch: Batch, layer: str) -> None:
        heads, (relations,) = self.parser.parse(batch, self.beam)
        fill_arcs(batch, heads, relations)

    def predict(self, given: Lists) -> list[Any]:
        found: list[Any] = []
        for batch in list_batches(given):
            heads, (relations,) = self.parser.parse(batch, self.beam)
            found += unflatten(list(zip(heads.tolist(), relations, strict=True)), batch.doc_bounds)
        return found


class ReducedParser(Parsing, TreeAnnotator):
    """Its arcs say which phrases they make. See grammars/reduction.py."""

    kind = "reduced"
    layer_count = 2

    def phrases(self, batch: Batch) -> Phrases:
        heads, (arcs, chains) = self.parser.parse(batch, self.beam)
        return Phrases.of(heads, batch.bounds, arcs, chains)

    def trees(self, batch: Batch) -> list[Tree]:
        tagger = self.parser.lexicon.taggers[0]
        tags = np.array(tagger.states, object)[batch_tags(tagger, batch)].tolist()
        return self.phrases(batch).trees(batch.words.column(), tags)
