"""The features of some Tuples that a model keeps, and the rows that they have in it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright.arrays import Flags, Ids, Ints
from spanwright.features.tuples import Tuples, keys_of
from spanwright.index import Index
from spanwright.modelfile import Folder, require

Spelling = Callable[[str, int], str]  # From an atom's name and id to its value
_CHUNK = 1 << 11  # Items whose features are in memory at once


@dataclass(eq=False)
class KnownTuples:
    """features[n] has the row n + 1. Row 0 stands for any other."""

    tuples: Tuples
    features: Ints  # In rising order

    @classmethod
    def of(cls, tuples: Tuples, atoms: Ids, least: int = 1) -> "KnownTuples":
        """Those that these items have at least so many times."""
        found = [np.zeros(0, np.int64)]
        for template in range(len(tuples.templates)):
            features = tuples.features(atoms, template).ravel()
            ids, first = Index(len(features) // 16).add(keys_of(features))
            found.append(features[first[np.bincount(ids)[1:] >= least]])
        return cls(tuples, np.sort(np.concatenate(found)))

    @cached_property
    def _index(self) -> Index:
        index = Index(len(self.features))
        index.add(keys_of(self.features))
        return index

    @property
    def row_count(self) -> int:
        return 1 + len(self.features)

    def rows(self, atoms: Ids) -> Ids:
        """(items, templates)"""
        rows = np.empty((len(atoms), len(self.tuples.templates)), np.int32)
        for start in range(0, len(atoms), _CHUNK):
            features = self.tuples.features(atoms[start : start + _CHUNK])
            found = self._index.find(keys_of(features.ravel()))
            rows[start : start + _CHUNK] = found.reshape(features.shape)
        return rows

    def keeping(self, rows: Flags) -> "KnownTuples":
        """There is a flag for row 0 too."""
        return KnownTuples(self.tuples, self.features[rows[1:]])

    def name(self, row: int, value: Spelling) -> str:
        return self.tuples.name(int(self.features[row - 1]), value) if row else "(unknown)"

    def save(self, folder: Folder) -> None:
        folder.put_json("templates.json", {"templates": self.tuples.templates})
        folder.put("feature_steps.i64", np.diff(self.features, prepend=0))

    @classmethod
    def load(cls, folder: Folder, sizes: dict[str, int]) -> "KnownTuples":
        tuples = Tuples(folder.get_json("templates.json")["templates"], sizes)
        steps = folder.get("feature_steps.i64")
        require(tuples.is_valid(steps.cumsum()) and (steps[1:] > 0).all(), "a feature is wrong")
        return cls(tuples, steps.cumsum())
