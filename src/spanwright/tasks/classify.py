"""The task `classify`: labels for a whole text, or for a pair of texts."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from spanwright import modelfile
from spanwright.arrays import Floats, bounds_of, unflatten
from spanwright.doc import Choice, Label
from spanwright.errors import SpanwrightError, counted, whole_number
from spanwright.explanation import Decision, Evidence, Strongest
from spanwright.features.conditions import Conditions
from spanwright.features.templates import Functions
from spanwright.learn.choice.odds import Odds
from spanwright.modelfile import Folder, require, strings
from spanwright.tasks.base import Alternative, Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.chooser import Chooser
from spanwright.tasks.network import MAX_LABELS
from spanwright.tasks.texts import Text, TextFeatures, joined_texts, texts_of


class TextAnnotator(Annotator):
    """Fills a Doc's `choices`."""

    task = "classify"
    needs_tokens = False

    @property
    @abstractmethod
    def multiple(self) -> bool: ...

    @abstractmethod
    def choose(self, items: Sequence[Text]) -> list[Any]:
        """A label for each, or a list of them."""

    def predict(self, given: Lists) -> list[Any]:
        return self.choose(given.only_items(self.task))

    def _fields(self, names: Sequence[str]) -> tuple[str, ...]:
        if len(names) != len(self.fields):
            raise SpanwrightError(
                f"the model reads {counted(len(self.fields), 'text')}. Name a column for each."
            )
        return tuple(names)


@dataclass(eq=False)
class ScoringClassifier(TextAnnotator):
    """Whatever gives each label a logit."""

    layer: str
    labels: list[Any]  # As they were given: strings, numbers or truth values
    info: dict[str, Any]
    ranked: int = field(default=0, kw_only=True)  # The likeliest labels to add to a Doc's `meta`

    @property
    @abstractmethod
    def odds(self) -> Odds: ...

    @abstractmethod
    def logits(
        self, items: Sequence[Text], shared: dict[object, Any] | None = None
    ) -> Iterator[Floats]:
        """(items, K), some items at a time. `shared` is their batch's."""

    @abstractmethod
    def decisions(self, item: Text, about: Decision) -> Iterator[Decision]:
        """See `decided`."""

    @property
    def multiple(self) -> bool:
        return self.odds.thresholds is not None

    @cached_property
    def _names(self) -> np.ndarray:
        return np.array(self.labels, object)

    def using(self, **changes: Any) -> Self:
        ranked = whole_number("nbest", changes.pop("nbest", self.ranked), 0)
        return replace(super().using(**changes), ranked=ranked)

    def _listed(self, logits: Floats, *tables: np.ndarray) -> list[list[list[Any]]]:
        """Each item's labels, the likeliest first, and their values in each table."""
        items, labels = self.odds.decide(logits).nonzero()
        labels = labels[np.lexsort((-logits[items, labels], items))]
        bounds = items.searchsorted(np.arange(len(logits) + 1))
        columns = self._names[labels], *(table[items, labels] for table in tables)
        return [unflatten(column.tolist(), bounds) for column in columns]

    def _joined(self, chunks: Iterator[Floats]) -> Floats:
        found = list(chunks) or [np.zeros((0, len(self.labels)), np.float32)]
        return found[0] if len(found) == 1 else np.concatenate(found)

    def choose(self, items: Sequence[Text]) -> list[Any]:
        chosen: list[Any] = []
        for logits in self.logits(items):
            if self.multiple:
                chosen += self._listed(logits)[0]
            else:
                chosen += self._names[logits.argmax(axis=1)].tolist()
        return chosen

    def marginals(self, given: Lists) -> Any:
        return self.odds.probabilities(self._joined(self.logits(given.only_items(self.task))))

    def _ranking(self, chances: Floats, n: int) -> list[list[Alternative]]:
        best = np.argsort(-chances, axis=1, kind="stable")[:, :n]
        rows = zip(
            self._names[best].tolist(), np.take_along_axis(chances, best, 1).tolist(), strict=True
        )
        return [[Alternative([label], p) for label, p in zip(*row, strict=True)] for row in rows]

    def nbest(self, given: Lists, n: int) -> list[list[Alternative]]:
        return self._ranking(self.marginals(given), whole_number("n", n, 1))

    def annotate(self, batch: Batch, layer: str) -> None:
        logits = self._joined(self.logits(batch.docs, batch.shared))
        chances = self.odds.probabilities(logits)
        if self.multiple:
            labels, sure = self._listed(logits, chances)
        else:
            labels, sure = self._names[logits.argmax(axis=1)].tolist(), chances.max(axis=1).tolist()
        for doc, choice in zip(batch.docs, map(Choice, labels, sure), strict=True):
            doc.choices[layer] = choice
        for doc, some in zip(
            batch.docs, self._ranking(chances, self.ranked) if self.ranked else (), strict=False
        ):
            doc.meta[f"{layer}_nbest"] = [alternative._asdict() for alternative in some]

    def explain(self, batch: Batch, layer: str, rival: str | None = None) -> list[Decision]:
        (doc,) = batch.docs
        about = Decision(layer, doc.text, 0, len(doc.text), "", 0.0, rival, None, [])
        return list(self.decisions(doc, about))


def stored_labels(record: dict[str, Any]) -> list[Any]:
    labels = modelfile.field(record, "labels", list)
    require(
        0 < len(labels) <= MAX_LABELS and all(isinstance(x, Label) for x in labels), "bad labels"
    )
    return labels


@dataclass(eq=False)
class Classifier(ScoringClassifier):
    kind = "classify"

    features: TextFeatures
    chooser: Chooser

    def __post_init__(self) -> None:
        self.functions = self.features.reader.recipe.functions

    @property
    def fields(self) -> tuple[str, ...]:
        return self.features.reader.fields

    @property
    def odds(self) -> Odds:
        return self.chooser.odds

    def reading(self, fields: tuple[str, ...], offsets: str | None) -> Self:
        return (
            replace(self, features=self.features.reading(self._fields(fields))) if fields else self
        )

    def logits(
        self, items: Sequence[Text], shared: dict[object, Any] | None = None
    ) -> Iterator[Floats]:
        if shared is None:
            return map(self.chooser.logits, self.features.bags(items))
        key = id(self.features.bagger), self.fields  # Layers that were trained together share it.
        if key not in shared:
            shared[key] = list(self.features.bags(items))
        return map(self.chooser.logits, shared[key])

    def decisions(self, item: Text, about: Decision) -> Iterator[Decision]:
        (bags,) = self.features.bags([item])
        return self.chooser.decisions(bags, 0, self.labels, self.features.name, about)

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        bagger, labels = self.features.bagger, dict(enumerate(map(str, self.labels)))
        table = self.chooser.head.table() * bagger.scales[:, None]
        rows = np.arange(1, len(table))
        return list(self.chooser.strongest(rows, labels, self.features.name, layer, "", top, table))

    def save(self, folder: Folder) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "features": folder.put_shared(self.features, TextFeatures.save),
            **self.chooser.save(folder),
            "training": self.info,
        }

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        labels, number = stored_labels(record), modelfile.field(record, "features", int)
        features = folder.get_shared(number, TextFeatures.load, functions, where)
        chooser = Chooser.load(record, folder, len(features.bagger.scales), len(labels))
        layer, info = (
            modelfile.field(record, "layer", str),
            modelfile.field(record, "training", dict),
        )
        return cls(layer, labels, info, features, chooser)


@dataclass(eq=False)
class RuleClassifier(TextAnnotator):
    """The label of the first rule that holds, or else of every one."""

    kind = "conditions"

    conditions: Conditions
    every: bool = False
    text_fields: tuple[str, ...] = ("text",)
    layer: str = "label"
    info: dict[str, Any] = field(default_factory=lambda: {"learner": "rules"})

    def __post_init__(self) -> None:
        self.labels, self.functions = sorted(set(self.conditions.labels)), {}

    @property
    def fields(self) -> tuple[str, ...]:
        return self.text_fields

    @property
    def multiple(self) -> bool:
        return self.every

    def reading(self, fields: tuple[str, ...], offsets: str | None) -> Self:
        return replace(self, text_fields=self._fields(fields)) if fields else self

    def _holding(self, items: Sequence[Text]) -> list[list[int]]:
        """The rules that decide each item. OTHERWISE holds only where no other does."""
        texts = joined_texts(texts_of(items, self.fields), len(self.fields))
        last_resort = np.array([text == "OTHERWISE" for text in self.conditions.texts])
        found: list[list[int]] = []
        for first in range(0, len(texts), 1 << 10):
            holds = self.conditions.match(texts[first : first + (1 << 10)])
            holds &= ~(last_resort & holds[:, ~last_resort].any(axis=1, keepdims=True))
            found += unflatten(holds.nonzero()[1].tolist(), bounds_of(holds.sum(axis=1)))
        return found if self.every else [rules[:1] for rules in found]

    def choose(self, items: Sequence[Text]) -> list[Any]:
        names = self.conditions.labels
        found = [list(dict.fromkeys(names[r] for r in rules)) for rules in self._holding(items)]
        return found if self.every else [labels[0] if labels else None for labels in found]

    def annotate(self, batch: Batch, layer: str) -> None:
        for doc, label in zip(batch.docs, self.choose(batch.docs), strict=True):
            doc.choices[layer] = Choice(label, None)

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        text, rules = batch.docs[0].text, self.conditions
        return [
            Decision(
                layer,
                text,
                0,
                len(text),
                rules.labels[r],
                1.0,
                None,
                None,
                [Evidence("", rules.names[r], 1.0, 0.0)],
            )
            for r in self._holding(batch.docs)[0]
        ]

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        return [Strongest(layer, "in order", [(name, 1.0) for name in self.conditions.names])]

    def save(self, folder: Folder) -> dict[str, Any]:
        return {"conditions": self.conditions.save(), "multiple": self.every, "fields": self.fields}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        fields = tuple(strings(record, "fields"))
        require(len(fields) == 1, "the fields are wrong")
        every, layer = (
            modelfile.field(record, "multiple", bool),
            modelfile.field(record, "layer", str),
        )
        return cls(Conditions.load(record["conditions"]), every, fields, layer)
