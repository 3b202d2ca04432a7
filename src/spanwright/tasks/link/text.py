"""The words of a batch as the linker sees them, and stretches of those words."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright import spans
from spanwright.arrays import Flags, Ints, numbered
from spanwright.doc import COREF, pairs
from spanwright.features.glosses import stems_of
from spanwright.features.relations import folded_ids
from spanwright.tasks.batch import Batch
from spanwright.tasks.link.tally import joined, rows_of

SMALL, CAPITALISED, CAPITALS, CASELESS = range(4)
ENTITY_LAYERS = ("spans", "entities")


def case_of(text: str) -> int:
    if text.isupper():
        return CAPITALS if len(text) > 1 else CAPITALISED
    return SMALL if text.islower() else CASELESS if text == text.lower() else CAPITALISED


class Text:
    def __init__(self, batch: Batch) -> None:
        self.words, self.doc_bounds = batch.words, batch.doc_bounds
        self.size = len(batch.offsets)
        self.types, self._distinct = batch.words.distinct()
        self.docs = np.arange(len(batch.docs)).repeat(np.diff(batch.doc_bounds))
        self.cases = np.array([*map(case_of, self._distinct.column())], np.int64)[self.types]
        self.opens: Flags = np.zeros(self.size + 1, np.bool_)  # A sentence starts here.
        self.opens[batch.bounds] = True
        folded, self.spellings = folded_ids(self._distinct)
        self.folded = folded[self.types]
        self._running = np.zeros((CASELESS, self.size + 1), np.int64)
        np.cumsum(self.cases == np.arange(CASELESS)[:, None], axis=1, out=self._running[:, 1:])

    @cached_property
    def stems(self) -> tuple[Ints, list[str]]:
        ids, stems = stems_of(self._distinct)
        return ids[self.types], stems

    @property
    def initials(self) -> Ints:
        """A number for each word's first letter, in any case."""
        return numbered([word[:1] for word in self.spellings])[0][self.folded]

    def numbered_by(self, numbers: dict[str, int]) -> Ints:
        """Each word's number in lower case, or 0."""
        return np.array([numbers.get(word, 0) for word in self.spellings], np.int64)[self.folded]

    def count(self, case: int, starts: Ints, ends: Ints) -> Ints:
        """How many words of each stretch are in this case."""
        counts: Ints = self._running[case, ends] - self._running[case, starts]
        return counts

    def capitalised(self, starts: Ints, ends: Ints) -> Ints:
        return self.count(CAPITALISED, starts, ends) + self.count(CAPITALS, starts, ends)

    def case(self, starts: Ints, ends: Ints) -> Ints:
        """As `case_of`, for each stretch."""
        small, mixed, large = (self.count(case, starts, ends) > 0 for case in range(CASELESS))
        choices = [mixed | small & large, large, small]
        return np.select(choices, [CAPITALISED, CAPITALS, SMALL], CASELESS)

    def key(self, starts: Ints, ends: Ints) -> Ints:
        """One number for each stretch."""
        return starts * (self.size + 1) + ends


class Mentions(NamedTuple):
    """Stretches of words, each with a number: its cluster or its entity, or -1 for none."""

    starts: Ints
    ends: Ints
    labels: Ints

    @classmethod
    def of(cls, tokens: Ints) -> "Mentions":
        return cls(tokens[:, 0], tokens[:, 1], np.full(len(tokens), -1))

    @classmethod
    def merged(cls, text: Text, *some: "Mentions") -> "Mentions":
        """In order. Of those that have one place, the first counts."""
        every = joined(*some)
        return every.take(np.unique(text.key(every.starts, every.ends), return_index=True)[1])

    def take(self, chosen: Ints | Flags) -> "Mentions":
        return rows_of(self, chosen)

    def coverage(self, size: int) -> Ints:
        """For each word, how many of these hold it."""
        opened, closed = (np.bincount(edge, minlength=size + 1) for edge in self[:2])
        return (opened - closed).cumsum()


def any_within(flags: Flags, starts: Ints, ends: Ints) -> Flags:
    running = np.append(0, flags.cumsum())
    found: Flags = running[ends] > running[starts]
    return found


def layer_mentions(batch: Batch, names: Sequence[str]) -> tuple[Mentions, list[str]]:
    """The spans of some layers that hold a word, and the labels that they are numbered by."""
    tokens, labels = [pairs([])], list[str]()
    for doc, first in zip(batch.docs, batch.doc_bounds.tolist(), strict=False):
        for name, layer in doc.span_layers.items():
            if name.rstrip("0123456789") in names and layer.labels:
                places = spans.covering_tokens(doc, layer) if layer.tokens is None else layer.tokens
                tokens.append(places + first)
                labels += layer.labels
    (starts, ends), (ids, distinct) = np.concatenate(tokens).T, numbered(labels)
    return Mentions(starts, ends, ids).take(starts < ends), distinct


def given_mentions(batch: Batch, text: Text) -> tuple[Mentions, Mentions]:
    """All the mentions that the Docs have, with their clusters; and their named entities."""
    clustered, clusters = layer_mentions(batch, [COREF])
    numbers = text.docs[clustered.starts] * len(clusters) + clustered.labels
    named, _ = layer_mentions(batch, ENTITY_LAYERS)
    named = named._replace(labels=np.full(len(named.starts), -1))
    return Mentions.merged(text, clustered._replace(labels=numbers), named), named
