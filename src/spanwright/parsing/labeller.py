"""Choose a label for each word from its place in a finished tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ids, Ints
from spanwright.bags import Bags
from spanwright.features.tuples import Tuples, keys_of
from spanwright.index import Index
from spanwright.learn import choice
from spanwright.learn.choice.heads import Head
from spanwright.learn.choice.odds import Odds
from spanwright.learn.choice.problem import Problem
from spanwright.learn.problem import Settings
from spanwright.parsing.states import NONE

GROUPS = 3  # Roots, words before their heads, and words after them
_UNKNOWN = GROUPS  # The row of features that have no weights
_COST, _MANY = 1.5, 5_000  # From this many words on, features that occur once are left out.


def _bags(heads: Ids, rows: Ids, first: int = 0) -> Bags:
    groups = np.where(heads == NONE, 0, 1 + (heads < first + np.arange(len(heads)))).astype(
        np.int32
    )
    bounds = np.arange(len(rows) + 1) * rows.shape[1]
    return Bags(groups, rows.ravel(), (rows.ravel() != _UNKNOWN).astype(np.float32), bounds)


class Learned(NamedTuple):
    head: Head
    odds: Odds
    allowed: Flags


@dataclass(eq=False)
class ArcFeatures:
    """features[n] has the row GROUPS + 1 + n."""

    tuples: Tuples
    features: Ints

    @cached_property
    def _index(self) -> Index:
        index = Index(len(self.features))
        index.add(keys_of(self.features))
        return index

    @property
    def row_count(self) -> int:
        return GROUPS + 1 + len(self.features)

    def bags(self, heads: Ids, atoms: Ids, first: int) -> Bags:
        """Of the words from the `first` on."""
        features = self.tuples.features(atoms)
        rows = self._index.find(keys_of(features.ravel())) + np.int32(_UNKNOWN)
        return _bags(heads, rows.reshape(features.shape), first)

    def name(self, row: int, value: Callable[[str, int], str]) -> str:
        return (
            "bias"
            if row <= _UNKNOWN
            else self.tuples.name(int(self.features[row - GROUPS - 1]), value)
        )


def learn(
    tuples: Tuples, heads: Ids, atoms: Ids, layers: Sequence[Ints], settings: Settings
) -> tuple[ArcFeatures, list[Learned]]:
    """For each layer of labels, numbered from 0, a classifier on the same features."""
    features = tuples.features(atoms).ravel()
    ids, first = Index(len(features) // 8).add(keys_of(features))
    frequent = np.bincount(ids)[1:] > (len(heads) >= _MANY)
    rows = np.append(0, np.cumsum(frequent) * frequent).astype(np.int32)[ids] + np.int32(_UNKNOWN)
    bags, features = _bags(heads, rows.reshape(len(heads), -1)), features[first[frequent]]
    learner, items, found = choice.LEARNERS["svm"], np.arange(len(heads)), []
    for labels in layers:
        allowed = np.zeros((GROUPS, labels.max() + 1), np.bool_)
        allowed[bags.groups, labels] = True
        for group in np.flatnonzero(~allowed.any(axis=1)):  # No word was on this side.
            allowed[group] = allowed[1:].any(axis=0) if allowed[1:].any() else True
        problem = Problem(bags, GROUPS + 1 + len(features), items, labels, items >= 0, allowed)
        slopes = np.full(allowed.shape[1], learner.slope, np.float32)
        head = choice.fit(problem, learner, items, _COST, settings, step=1 / 64)
        found.append(Learned(head, Odds(slopes, 0 * slopes), allowed))
    kept = np.any([layer.head.used() for layer in found], axis=0)
    kept[: GROUPS + 1] = True
    found = [layer._replace(head=layer.head.keeping(kept)) for layer in found]
    return ArcFeatures(tuples, features[kept[GROUPS + 1 :]]), found
