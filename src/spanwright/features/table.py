"""The features that a model keeps, by name: what a model file stores, and what gets hashed."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints, bounds_of
from spanwright.features.plan import AFTER, BEFORE, BOUNDARY_HASHES, RESERVED, make_keys
from spanwright.features.templates import Template
from spanwright.strings import Strings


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

    def names(self) -> list[str]:
        """A name for each row of weights, such as 'lower[-1]=in & shape[0]=Xx'."""
        values = [""] * RESERVED + self.values.column()
        values[BEFORE], values[AFTER] = "<s>", "</s>"
        names = [f"{template} (unknown)" for template in self.templates]
        for template, ids in zip(self.templates, self.features, strict=True):
            atoms = list(map(str, template.atoms))
            for row in ids.tolist():
                parts = (f"{atom}={values[i]}" for atom, i in zip(atoms, row, strict=True))
                names.append(" & ".join(parts) or "bias")
        return names
