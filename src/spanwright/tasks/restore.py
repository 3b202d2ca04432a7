"""Senses that plain text labels by itself: accents, capitals and confusable words.

Each kind wears a text down, and learns to choose among the forms that a worn word once had.
"""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from spanwright import unicode
from spanwright.arrays import Floats, Ints
from spanwright.doc import CORRECTIONS, Doc, SpanLayer
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision
from spanwright.tasks.base import Alternative, Lists
from spanwright.tasks.batch import Batch, batches, own_docs
from spanwright.tasks.marked import Uses
from spanwright.tasks.network import Inputs
from spanwright.tasks.sense import Found, SenseChooser
from spanwright.tasks.targets import Targets
from spanwright.tokenizer import Tokenizer

TOKENIZER = Tokenizer(clitics=False, hyphens=True, elisions=True, sentences=False)
_CODE = re.compile(r"\w[@_\\]\w|/\S*/|\w\w\.\w\w|^[/@#]\w")


def _in_code(text: str, start: int, end: int) -> bool:
    """Whether a word is part of an address, a path or an identifier."""
    before, after = text[max(0, start - 200) : end].split()[-1], text[start : end + 200].split()[0]
    return bool(_CODE.search(before + after[end - start :]))


@dataclass(eq=False)
class Restorer(SenseChooser):
    """Fills the layer of corrections: the words that it would change."""

    needs_tokens = False
    default_layer = CORRECTIONS
    wear: ClassVar[Mapping[int, str]] = {}
    templates: ClassVar[str]
    doubt: ClassVar[float] = 0.0  # The log odds that another form needs over the written one

    recall: float = 0.0

    @classmethod
    @abstractmethod
    def targets_of(cls, counts: Counter[str], sets: Sequence[Sequence[str]]) -> Targets:
        """From how often each word is written in each way."""

    @classmethod
    def column(cls, senses: list[Any], word: str) -> int:
        """The column of the form in which a word is written; -1 if it has none."""
        forms = [form and unicode.fold(form) for form in senses]
        return forms.index(form) if (form := unicode.fold(word)) in forms else -1

    @classmethod
    def worn(cls, docs: Sequence[Doc]) -> Batch:
        return Batch([Doc(doc.text.translate(cls.wear)) for doc in docs], TOKENIZER)

    @classmethod
    def uses(cls, batch: Batch, targets: Targets) -> Found:
        """In a worn batch."""
        spans = targets.forms.match(batch.words, np.arange(len(batch.offsets) + 1), any_case=True)
        focus = spans.starts.copy()
        uses = Uses(
            Inputs(batch.words, batch.bounds, batch.doc_bounds), focus, spans.types.astype(np.int32)
        )
        return Found(uses, batch.offsets[focus])

    @staticmethod
    def written(docs: Sequence[Doc], found: Found) -> list[str]:
        offsets = found.offsets.tolist()
        spans = zip(docs, found.by_doc(), strict=True)
        return [doc.text[start:end] for doc, (a, b) in spans for start, end in offsets[a:b]]

    @abstractmethod
    def spelled(self, group: int, column: int, word: str) -> str:
        """What takes the place of a word."""

    def shown(self, group: int, word: str) -> Sequence[object]:
        senses = self.targets.senses[group]
        return [x and self.spelled(group, k, word) for k, x in enumerate(senses)]

    def find(self, batch: Batch) -> Found:
        return self.uses(self.worn(batch.docs), self.targets)

    def using(self, **changes: Any) -> Self:
        recall = changes.pop("recall") if self.doubt and "recall" in changes else self.recall
        return replace(super().using(**changes), recall=recall)

    def leaning(self, group: int, word: str) -> Floats | None:
        """Most words are written as they were meant."""
        if not self.doubt:
            return None
        logits = np.zeros(self.targets.table.shape[1], np.float32)
        logits[self.column(self.targets.senses[group], word)] = min(50, self.doubt - self.recall)
        return logits

    def choose(self, found: Found, words: list[str]) -> tuple[Ints, Floats]:
        """Each word's column, and its probability."""
        chances = self.chances(found.uses)
        if self.doubt and words:
            chances *= np.exp(np.array(list(map(self.leaning, found.uses.groups.tolist(), words))))
            chances /= chances.sum(axis=1, keepdims=True) + np.float32(1e-30)
        return chances.argmax(axis=1), chances.max(axis=1)

    def is_settled(self, word: str) -> bool:
        """Whether the writer has already chosen this word's form."""
        return False

    def annotate(self, batch: Batch, layer: str) -> None:
        docs = [Doc(doc.corrected) if CORRECTIONS in doc.span_layers else doc for doc in batch.docs]
        found = self.find(Batch(docs, None))
        words = self.written(docs, found)
        columns, sure = self.choose(found, words)
        forms = list(map(self.spelled, found.uses.groups.tolist(), columns.tolist(), words))
        for doc, now, (first, last) in zip(batch.docs, docs, found.by_doc(), strict=True):
            new = (n for n in range(first, last) if forms[n] != words[n])
            open_ones = (n for n in new if not self.is_settled(words[n]))
            changed = [n for n in open_ones if not _in_code(now.text, *found.offsets[n].tolist())]
            mine = SpanLayer(found.offsets[changed], [forms[n] for n in changed], sure[changed])
            doc.span_layers[CORRECTIONS] = _on_top(doc.span_layers.get(CORRECTIONS), mine)

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        return [
            d for d in super().explain(batch, layer) if d.runner_up and not self.is_settled(d.text)
        ]

    def predict(self, given: Lists) -> list[Any]:
        """Each text, corrected."""
        texts = []
        for batch in batches(own_docs(given.only_items(self.task)), None):
            self.annotate(batch, CORRECTIONS)
            texts += [doc.corrected for doc in batch.docs]
        return texts

    def marginals(self, given: Lists) -> Any:
        raise SpanwrightError("this model corrects whole texts. Each of doc.spans has a score.")

    def nbest(self, given: Lists, n: int) -> list[list[Alternative]]:
        return list(self.marginals(given))


def _on_top(earlier: SpanLayer | None, later: SpanLayer) -> SpanLayer:
    """Two rounds of corrections as one. The later ones count in the text as the earlier left it."""
    if earlier is None or not earlier.labels:
        return later
    starts, ends = earlier.offsets.T
    shifts = np.cumsum([0, *(list(map(len, earlier.labels)) - (ends - starts))])
    offsets = later.offsets - shifts[(ends + shifts[1:]).searchsorted(later.offsets, "right")]
    spans = {}
    for layer, places in (earlier, earlier.offsets), (later, offsets):
        scores = [np.nan] * len(places) if layer.scores is None else layer.scores.tolist()
        for (start, end), label, score in zip(places.tolist(), layer.labels, scores, strict=True):
            spans[start] = (start, end), label, score
    places, labels, scores = zip(*(spans[start] for start in sorted(spans)), strict=True)
    return SpanLayer(np.array(places, np.int64), list(labels), np.array(scores, np.float32))
