"""`classify` and `sense` with a neural net."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spanwright.arrays import Floats, batched, bounds_of, ranges, unflatten
from spanwright.explanation import Decision
from spanwright.features.templates import Functions
from spanwright.learn.choice.odds import Odds
from spanwright.modelfile import Folder, field, require, strings
from spanwright.neural.sequences import BETWEEN, HIDDEN, REST, Sequences, shares
from spanwright.tasks.chooser import decided
from spanwright.tasks.classify import ScoringClassifier, stored_labels
from spanwright.tasks.marked import Uses
from spanwright.tasks.neural_scorer import SharedNet
from spanwright.tasks.sense import Senses
from spanwright.tasks.targets import Targets
from spanwright.tasks.texts import CHUNK_CHARACTERS, Text, texts_of
from spanwright.tokenizer import Tokenizer

_REACH = 64  # Words on each side of a marked one, within its sentence


def text_sequences(texts: list[str], width: int, by_spaces: bool) -> Sequences:
    """One for each text, or each pair. A transformer splits words itself, so it gets them whole."""
    if by_spaces:
        split = [text.split() for text in texts]
    else:
        tokens, bounds, _ = Tokenizer().tokens(texts)
        split = unflatten(tokens.column(), bounds)
    if width > 1:
        split = [[*a, BETWEEN, *b] for a, b in zip(split[::2], split[1::2], strict=True)]
    return Sequences.of_lists([words or [HIDDEN] for words in split])


def use_sequences(parts: Iterable[Uses]) -> Sequences:
    """One for each use."""
    lists, focus, groups = [], [], []
    for (tokens, bounds, _), places, their_groups in parts:
        ends = bounds.searchsorted(places, "right")
        starts = np.maximum(bounds[ends - 1], places - _REACH)
        sizes = np.minimum(bounds[ends], places + _REACH + 1) - starts
        lists += unflatten(tokens.take(ranges(starts, sizes)).column(), bounds_of(sizes))
        focus.append(places - starts)
        groups.append(their_groups.astype(np.int64))
    found = Sequences.of_lists(lists)
    return found._replace(focus=np.concatenate(focus), groups=np.concatenate(groups))


def _explained(
    shared: SharedNet, place: int, odds: Odds, sequences: Sequences, number: int,
    labels: Sequence[object], about: Decision, allowed: Any = None,
) -> Iterator[Decision]:  # fmt: skip
    names, copies = sequences.hiding(number)
    scores = shared.net.scores(copies)[place]
    logits = odds.logits(scores[:1], allowed)
    return decided(odds, logits, odds.terms(shares(scores)), [REST, *names], labels, about)


@dataclass(eq=False)
class NeuralClassifier(ScoringClassifier):
    kind = "neural-classify"

    shared: SharedNet
    place: int  # Of its head
    text_fields: tuple[str, ...]
    calibration: Odds

    def __post_init__(self) -> None:
        self.functions = {}

    @property
    def fields(self) -> tuple[str, ...]:
        return self.text_fields

    @property
    def odds(self) -> Odds:
        return self.calibration

    def reading(self, fields: tuple[str, ...], offsets: str | None) -> Self:
        return replace(self, text_fields=self._fields(fields)) if fields else self

    def _sequences(self, texts: list[str]) -> Sequences:
        return text_sequences(texts, len(self.fields), self.shared.net.encoder.splits_words)

    def logits(
        self, items: Sequence[Text], shared: dict[object, Any] | None = None
    ) -> Iterator[Floats]:
        texts = iter(texts_of(items, self.fields))
        together = zip(*[texts] * len(self.fields), strict=True)
        for some in batched(together, lambda x: 16 + sum(map(len, x)), CHUNK_CHARACTERS):
            sequences = self._sequences([text for item in some for text in item])
            yield self.odds.logits(self.shared.scores(self.place, sequences))

    def decisions(self, item: Text, about: Decision) -> Iterator[Decision]:
        sequences = self._sequences(texts_of([item], self.fields))
        return _explained(self.shared, self.place, self.odds, sequences, 0, self.labels, about)

    def save(self, folder: Folder) -> dict[str, Any]:
        self.odds.save(folder)
        return {
            "labels": self.labels, "net": self.shared.save(folder), "place": self.place,
            "fields": self.fields, "multiple": self.multiple,
            "at_least_one": self.odds.at_least_one, "training": self.info,
        }  # fmt: skip

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        labels, fields = stored_labels(record), tuple(strings(record, "fields"))
        shared = SharedNet.load(field(record, "net", int), folder, where)
        shared.check(record["place"], "text", len(labels))
        require(len(fields) in (1, 2), "the fields are wrong")
        flags = (field(record, name, bool) for name in ("multiple", "at_least_one"))
        layer, info = field(record, "layer", str), field(record, "training", dict)
        odds = Odds.load(folder, len(labels), *flags)
        return cls(layer, labels, info, shared, record["place"], fields, odds)


def column_counts(targets: Targets) -> list[int]:
    return list(map(len, targets.senses))


@dataclass(eq=False)
class NeuralSenses(Senses):
    kind = "neural-sense"

    words: Targets
    shared: SharedNet
    odds: Odds

    def __post_init__(self) -> None:
        self.targets, self.columns, self.functions = self.words, [], {}
        super().__post_init__()

    def logits(self, uses: Uses) -> Iterator[Floats]:
        scores = self.shared.scores(0, use_sequences([uses]))
        yield self.odds.logits(scores, self.targets.allowed[uses.groups])

    def probabilities(self, logits: Floats) -> Floats:
        return self.odds.probabilities(logits)

    def decisions(self, uses: Uses, places: Iterable[Decision]) -> Iterator[Decision]:
        sequences = use_sequences([uses])
        for number, (group, about) in enumerate(zip(uses.groups.tolist(), places, strict=True)):
            senses, allowed = self.shown(group, about.text), self.targets.allowed[group]
            yield from _explained(
                self.shared, 0, self.odds, sequences, number, senses, about, allowed
            )

    def save(self, folder: Folder) -> dict[str, Any]:
        self.targets.save(folder.folder("words"))
        self.odds.save(folder)
        return {"net": self.shared.save(folder), "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        targets, info = Targets.load(folder.folder("words")), field(record, "training", dict)
        shared, size = (
            SharedNet.load(field(record, "net", int), folder, where),
            targets.allowed.shape[1],
        )
        shared.check(0, "focus", size)
        require(
            shared.net.heads[0].design["counts"] == column_counts(targets), "the words are wrong"
        )
        require(isinstance(info["column"], str | None), "the settings are wrong")
        return cls(
            field(record, "layer", str), info, targets, shared, Odds.load(folder, size, False, True)
        )
