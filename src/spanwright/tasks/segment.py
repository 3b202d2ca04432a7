"""The one layer of a model that only segments. Its tokenizer does the work."""

from dataclasses import dataclass, field
from typing import Any, Self

from spanwright import modelfile
from spanwright.arrays import unflatten
from spanwright.errors import SpanwrightError
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch, batches, own_docs
from spanwright.tokenizer import Tokenizer


@dataclass
class Segments(Annotator):
    """Spells out each Doc's words, so that every format writes them."""

    task = kind = "segment"
    info: dict[str, Any] = field(default_factory=dict)
    layer: str = "words"
    labels: list[Any] = field(default_factory=list)
    functions: Functions = field(default_factory=dict)

    def annotate(self, batch: Batch, layer: str) -> None:
        batch.give_forms()

    def predict(self, given: Lists) -> list[list[str]]:
        """The words of each text."""
        docs, words = own_docs(given.only_items(self.task)), []
        for batch in batches(docs, given.tokenizer or Tokenizer()):
            words += unflatten(batch.words.column(), batch.doc_bounds)
        return words

    def save(self, folder: Folder) -> dict[str, Any]:
        return {"info": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        return cls(modelfile.field(record, "info", dict))

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError("a segmenter gives no probabilities. Use predict() for the words.")
