"""The features that a model keeps, by name: what a model file stores, and what gets hashed."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints, bounds_of
from spanwright.errors import quoted
from spanwright.features.plan import AFTER, BEFORE, BOUNDARY_HASHES, RESERVED, make_keys
from spanwright.features.templates import CHARACTER, Template
from spanwright.index import Index
from spanwright.strings import Strings, concatenate


class FeatureTable(NamedTuple):
    """Features in order of template. A feature is a value for each of its template's atoms.

    Weights have a row for each template, which stands for all its features that are not listed,
    and then a row for each listed feature.
    """

    templates: list[Template]
    values: Strings  # The value with the id i is row i - RESERVED.
    features: list[Ids]  # For each template, (features, atoms) value ids

    @property
    def row_count(self) -> int:
        return len(self.templates) + sum(map(len, self.features))

    def keys(self) -> Ints:
        hashes = np.concatenate([BOUNDARY_HASHES, self.values.hashes()]).reshape(-1, 1)
        bounds = bounds_of(map(len, self.features))
        keys = np.empty(bounds[-1], np.int64)
        for number, ids in enumerate(self.features):
            atoms = [field for atom in range(ids.shape[1]) for field in (0, atom)]
            slot = np.array([[number, ids.shape[1], *atoms]], np.int64)
            mine = keys[bounds[number] : bounds[number + 1]]
            make_keys(slot, hashes, ids.T.copy(), mine[None])
        return keys

    def name(self, row: int, runs: bool = False) -> str:
        """The name of a row of weights, such as 'lower[-1]=in & shape[0]=Xx'.

        With `runs`, n-grams are written as they read: lower='not good'.
        """
        if row < len(self.templates):
            return f"{self.templates[row]} (unknown)"
        row -= len(self.templates)
        for template, ids in zip(self.templates, self.features, strict=True):
            if row < len(ids):
                values = list(map(self._value, ids[row].tolist()))
                if runs and (attribute := template.ngram_of):
                    is_letters = attribute.column == CHARACTER
                    return f"{attribute}={quoted(('' if is_letters else ' ').join(values), 200)}"
                if template.others:
                    return f"({template._replace(pairwise=False)})={' & '.join(values)}"
                named = zip(template.atoms, values, strict=True)
                return " & ".join(f"{atom}={value}" for atom, value in named) or "bias"
            row -= len(ids)
        raise IndexError(row)

    def rows_with(self, column: str, value: str) -> Ints:
        """The rows of the features whose first part reads this value in this column."""
        wanted = RESERVED + np.flatnonzero(self.values.hashes() == Strings.of([value]).hashes())
        flags = [np.zeros(len(self.templates), np.bool_)]
        for template, ids in zip(self.templates, self.features, strict=True):
            reads = template.atoms and template.atoms[0].attribute.column == column
            flags.append(np.isin(ids[:, 0], wanted) if reads else np.zeros(len(ids), np.bool_))
        return np.flatnonzero(np.concatenate(flags))

    def _value(self, number: int) -> str:
        if number < RESERVED:
            return {BEFORE: "<s>", AFTER: "</s>"}[number]
        return self.values.take(slice(number - RESERVED, number - RESERVED + 1)).column()[0]

    def rows_in(self, other: "FeatureTable") -> Ints:
        """For each row here, the other table's row for the same feature; -1 if it has none."""
        index, unknown = Index(other.row_count), len(self.templates)
        index.add(other.keys())
        ids = index.find(self.keys())
        return np.concatenate([np.arange(unknown), np.where(ids, ids + unknown - 1, -1)])

    def union(self, other: "FeatureTable") -> tuple["FeatureTable", Ints]:
        """These features and the other's, and where each row is among the rows of both in turn."""
        position = unknown = len(self.templates)
        extra = other.rows_in(self) < 0
        values, distinct = concatenate([self.values, other.values]).distinct()
        ours = np.append(np.arange(RESERVED), values + RESERVED).astype(np.int32)
        theirs = np.append(ours[:RESERVED], ours[RESERVED + len(self.values.offsets) :])
        features, rows, done = [], [np.arange(unknown)], unknown
        for mine, more in zip(self.features, other.features, strict=True):
            new = np.flatnonzero(extra[position : position + len(more)])
            features.append(np.concatenate([ours[mine], theirs[more[new]]]))
            rows += np.arange(done, done + len(mine)), self.row_count + position + new
            done, position = done + len(mine), position + len(more)
        return FeatureTable(self.templates, distinct, features), np.concatenate(rows)
