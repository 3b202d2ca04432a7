"""The task `constituents`: a tree for each sentence."""

from abc import abstractmethod
from itertools import pairwise
from typing import Any

from spanwright.arrays import unflatten
from spanwright.doc import Doc
from spanwright.tasks import lists
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch, batches
from spanwright.tokenizer import Tokenizer
from spanwright.trees import Tree


def sentences_of(batch: Batch) -> list[list[str]]:
    return unflatten(batch.words.column(), batch.bounds)


def by_doc(batch: Batch, values: list[Any]) -> list[tuple[Doc, list[Any]]]:
    """Each Doc with its share of values that are one for each sentence."""
    owned = pairwise(batch.bounds.searchsorted(batch.doc_bounds).tolist())
    return [(doc, values[first:last]) for doc, (first, last) in zip(batch.docs, owned, strict=True)]


def list_batches(given: Lists) -> list[Batch]:
    """A Doc for each list of words. An empty list has no sentence."""
    given._replace(sentences=()).only_items("a parser")
    docs = []
    for number, words in enumerate(lists.as_lists(given.sentences, "sentences")):
        docs.append(Doc.from_words(list(words)))
        docs[-1].source = f"sentences[{number}]"
    return list(batches(docs, Tokenizer()))


class TreeAnnotator(Annotator):
    """A subclass gives `kind`, `trees`, `save` and `load`, and its labels, info and functions."""

    task = "constituents"
    layer = "constituents"  # A Doc holds it as `trees`.

    @abstractmethod
    def trees(self, batch: Batch) -> list[Tree]:
        """One for each sentence of the batch, over exactly its words."""

    def annotate(self, batch: Batch, layer: str) -> None:
        for doc, trees in by_doc(batch, self.trees(batch) if len(batch.offsets) else []):
            doc.trees = trees

    def predict(self, given: Lists) -> list[Any]:
        """A list without words gets a tree without a label or children."""
        found = []
        for batch in list_batches(given):
            TreeAnnotator.annotate(self, batch, self.layer)
            found += [doc.trees[0] if doc.trees else Tree("") for doc in batch.docs]
        return found
