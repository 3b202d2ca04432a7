"""The task `sense`: a label for a word in its context, from a classifier for that word."""

import dataclasses
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from spanwright import unicode
from spanwright.arrays import Floats, Ids, Ints, runs
from spanwright.bags import Bags
from spanwright.doc import Choice, SpanLayer
from spanwright.errors import SpanwrightError, quoted, whole_number
from spanwright.explanation import Decision, Strongest
from spanwright.features.bagger import Bagger
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field, require
from spanwright.tasks.base import Alternative, Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.chooser import Chooser, Namer
from spanwright.tasks.contexts import ContextReader
from spanwright.tasks.marked import Marked, Uses, from_docs, from_items
from spanwright.tasks.marks import Pointer
from spanwright.tasks.network import Inputs
from spanwright.tasks.targets import Targets
from spanwright.tokenizer import Tokenizer

_SHOWN_WORDS = 20
_CHUNK = 1 << 11  # Uses that are scored at once


class Found(NamedTuple):
    """Uses of known words, with the place of each in its Doc."""

    uses: Uses
    offsets: Ints

    def by_doc(self) -> Iterator[tuple[int, int]]:
        return pairwise(self.uses.focus.searchsorted(self.uses.inputs.doc_bounds).tolist())


@dataclass(eq=False)
class Senses(Annotator):
    """Whatever gives each sense of a word's use a logit."""

    task = "sense"
    default_layer: ClassVar[str] = "senses"

    layer: str
    info: dict[str, Any]
    _: KW_ONLY
    only: str | None = None  # The one word whose strongest features to show
    unit: str | None = None  # What the offsets of marked words count
    targets: Targets = dataclasses.field(init=False)
    columns: list[str] = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        self.labels = sorted(set(self.targets.table[self.targets.allowed].tolist()), key=str)

    @abstractmethod
    def logits(self, uses: Uses) -> Iterator[Floats]:
        """(uses, K), some uses at a time. There is at least one."""

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def decisions(self, uses: Uses, places: Iterable[Decision]) -> Iterator[Decision]:
        """Each use's place, with the rest filled in."""

    def using(self, **changes: Any) -> Self:
        word = changes.pop("word", self.only)
        super().using(**changes)
        if word is not None and unicode.fold(word) not in self.targets.numbers:
            raise SpanwrightError(
                f"the model does not know the word {quoted(word)}. It knows "
                f"{', '.join(filter(None, self.targets.words[:8]))} and others."
            )
        return replace(self, only=word)

    def reading(self, fields: tuple[str, ...], offsets: str | None) -> Self:
        return replace(self, unit=offsets)

    def chances(self, uses: Uses | None) -> Floats:
        """(uses, K)"""
        logits = self.logits(uses) if uses and len(uses.focus) else ()
        empty = np.zeros((0, self.targets.table.shape[1]), np.float32)
        return self.probabilities(np.concatenate([empty, *logits]))

    # Marked words

    def judge(self, chunks: Iterable[Marked]) -> tuple[Ids, Floats]:
        """For each mark: its word's number, or -1 if that is unknown; and its probabilities."""
        groups, chances = [np.zeros(0, np.int32)], [self.chances(None)]
        for chunk in chunks:
            uses, places = chunk.uses(self.targets.numbers)
            groups.append(np.full(len(chunk.tokens), -1, np.int32))
            chances.append(np.zeros((len(chunk.tokens), chances[0].shape[1]), np.float32))
            groups[-1][places], chances[-1][places] = uses.groups, self.chances(uses)
        return np.concatenate(groups), np.concatenate(chances)

    def senses(self, groups: Ids, columns: np.ndarray) -> list[Any]:
        found = self.targets.table[groups, columns]
        found[groups < 0] = None
        return list(found.tolist())

    def _judge_lists(self, given: Lists) -> tuple[Ids, Floats]:
        items = given.only_items(self.task)
        return self.judge(from_items(items, given.tokenizer or Tokenizer(), self.columns))

    def predict(self, given: Lists) -> list[Any]:
        groups, chances = self._judge_lists(given)
        return self.senses(groups, chances.argmax(axis=1))

    def marginals(self, given: Lists) -> Any:
        groups, chances = self._judge_lists(given)
        items, columns = (self.targets.allowed[groups] & (groups >= 0)[:, None]).nonzero()
        number = {label: k for k, label in enumerate(self.labels)}
        table = np.zeros((len(groups), len(number)), np.float32)
        places = [number[sense] for sense in self.senses(groups[items], columns)]
        table[items, places] = chances[items, columns]
        return table

    def nbest(self, given: Lists, n: int) -> list[list[Alternative]]:
        groups, chances = self._judge_lists(given)
        best = np.argsort(-chances, axis=1, kind="stable")[:, : whole_number("n", n, 1)]
        return [
            [Alternative([self.targets.table[g, k]], float(row[k])) for k in order if row[k]]
            for g, row, order in zip(groups, chances, best, strict=True)
        ]

    # Whole texts

    def find(self, batch: Batch) -> Found:
        """Every use of a word that the model knows."""
        spans = self.targets.forms.match(batch.words, batch.doc_bounds, any_case=True)
        offsets = np.stack([batch.offsets[spans.starts, 0], batch.offsets[spans.ends - 1, 1]], 1)
        inputs = Inputs(batch.tokens(self.columns), batch.bounds, batch.doc_bounds)
        return Found(Uses(inputs, spans.starts.copy(), spans.types.astype(np.int32)), offsets)

    def annotate(self, batch: Batch, layer: str) -> None:
        """A Doc that points at one word gets that word's label. Any other gets spans."""
        pointers = [Pointer.of(doc, self.info["column"]) for doc in batch.docs]
        if rows := [
            (doc, p.mark(doc, self.unit)) for doc, p in zip(batch.docs, pointers, strict=True) if p
        ]:
            docs, marks = [doc for doc, _ in rows], [[mark] for _, mark in rows]
            groups, chances = self.judge(from_docs(docs, marks, Tokenizer(), self.columns))
            senses = self.senses(groups, chances.argmax(axis=1))
            for doc, sense, chance in zip(docs, senses, chances.max(axis=1).tolist(), strict=True):
                doc.choices[self.info["column"] or "sense"] = Choice(sense, chance or None)
        if not all(pointers):
            found = self.find(batch)
            chances = self.chances(found.uses)
            senses = list(map(str, self.senses(found.uses.groups, chances.argmax(axis=1))))
            sure = chances.max(axis=1)
            for doc, pointer, (a, b) in zip(batch.docs, pointers, found.by_doc(), strict=True):
                if not pointer:
                    doc.span_layers[layer] = SpanLayer(found.offsets[a:b], senses[a:b], sure[a:b])

    def shown(self, group: int, word: str) -> Sequence[object]:
        """The names of a word's senses, by column."""
        return list(self.targets.table[group])

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        found, text = self.find(batch), batch.docs[0].text
        places = [
            Decision(layer, text[start:end], start, end, "", 0.0, None, None, [])
            for start, end in found.offsets.tolist()
        ]
        return list(self.decisions(found.uses, places)) if places else []

    def explain_marked(self, marked: Marked, rival: str) -> list[Decision]:
        """The sense of one marked word, against a rival that the word may have."""
        (uses, _), word = marked.uses(self.targets.numbers), marked.words[0][0]
        place = Decision(self.layer, word, 0, len(word), "", 0.0, rival, None, [])
        return list(self.decisions(uses, [place])) if len(uses.focus) else []


@dataclass(eq=False)
class SenseChooser(Senses):
    kind = "sense"

    reader: ContextReader
    bagger: Bagger
    chooser: Chooser

    def __post_init__(self) -> None:
        self.targets, tagger = self.reader.targets, self.reader.tagger
        self.columns = self.reader.recipe.columns
        self.functions = {**self.reader.recipe.functions, **(tagger.functions if tagger else {})}
        super().__post_init__()

    def _bags(self, uses: Uses) -> Iterator[Bags]:
        passages = self.reader.passages([uses])
        for first, last in runs(passages.items, _CHUNK):
            yield self.bagger.bags(passages.part(first, last))

    def logits(self, uses: Uses) -> Iterator[Floats]:
        return map(self.chooser.logits, self._bags(uses))

    def probabilities(self, logits: Floats) -> Floats:
        return self.chooser.odds.probabilities(logits)

    def leaning(self, group: int, word: str) -> Floats | None:
        """What the word's own form adds to each logit."""
        return None

    def _namer(self, group: int) -> Namer:
        glosses = [f"overlap with the gloss of {sense}" for sense in self.targets.table[group]]
        own = f"target[0]={self.targets.words[group]} & "

        def name(row: int) -> str:
            text = self.bagger.name(row, glosses[: self.bagger.extra_count], runs=False)
            is_shared = "=" in text and not text.startswith(("target[0]", "overlap with"))
            return text.removeprefix(own) + " (any word)" * is_shared

        return name

    def decisions(self, uses: Uses, places: Iterable[Decision]) -> Iterator[Decision]:
        waiting = zip(uses.groups.tolist(), places, strict=True)
        for bags in self._bags(uses):
            for item, (group, place) in zip(range(len(bags.groups)), waiting, strict=False):
                senses = self.shown(group, place.text)
                name, leaning = self._namer(group), self.leaning(group, place.text)
                yield from self.chooser.decisions(bags, item, senses, name, place, leaning)

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        """For the commonest words with several senses, or for the `only` one."""
        groups = np.flatnonzero(self.targets.allowed.sum(axis=1) > 1)[:_SHOWN_WORDS].tolist()
        groups = groups if self.only is None else [self.targets.numbers[unicode.fold(self.only)]]
        weights, found = self.chooser.head.table(), list[Strongest]()
        for group in groups:
            word, tables = (
                self.targets.words[group],
                zip(self.bagger.tables, self.bagger.starts, strict=False),
            )
            rows = np.concatenate(
                [start + table.rows_with("@target", word) for table, start in tables]
            )
            senses = self.shown(group, word or "word")
            labels = {
                k: str(senses[k]) for k in np.flatnonzero(self.targets.allowed[group]).tolist()
            }
            title = word or "an unknown word"
            found += self.chooser.strongest(
                rows, labels, self._namer(group), layer, title, top, weights
            )
        return found

    def save(self, folder: Folder) -> dict[str, Any]:
        record = self.reader.save(folder) | self.bagger.save(folder) | self.chooser.save(folder)
        return record | {"training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        reader, info = (
            ContextReader.load(record, folder, functions, where),
            field(record, "training", dict),
        )
        allowed = reader.targets.allowed
        bagger = Bagger.load(record, folder, reader.recipe, len(allowed), reader.extra_count)
        chooser = Chooser.load(record, folder, len(bagger.scales), allowed.shape[1], allowed)
        require(
            not chooser.multiple and isinstance(info["column"], str | None),
            "the settings are wrong",
        )
        return cls(field(record, "layer", str), info, reader, bagger, chooser)
