"""Templates over the atoms of a structure, such as a parser's state, whose values are small ids.

A feature is one integer: its template's number, and then its values as the digits of a mixed
radix. So a model file can list features without hashes, and each can be named again.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from operator import mul

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.simd import mix

ARITY, MAX_TEMPLATES = 4, 256


@inline
def feature_of(layout: Ints, template: int, atoms: Ids) -> int:
    code = layout[template, 0]
    for part in range(1, 2 * ARITY, 2):
        code += atoms[np.uint64(layout[template, part])] * layout[template, part + 1]
    return int(code)


@inline
def key_of(feature: int) -> int:
    """What an Index knows a feature by."""
    return int(mix(0, feature))


@kernel
def _features(layout: Ints, atoms: Ids, features: Ints) -> None:
    for item in range(len(atoms)):
        for template in range(len(layout)):
            features[item, template] = feature_of(layout, template, atoms[item])


@kernel
def _keys(features: Ints, keys: Ints) -> None:
    for i in range(len(features)):
        keys[i] = key_of(features[i])


def keys_of(features: Ints) -> Ints:
    keys = np.empty(len(features), np.int64)
    _keys(features, keys)
    return keys


class Tuples:
    """`sizes` has each atom's name, in the order of an item's atoms, and its count of values.

    A template is the names of its atoms, parted by spaces. `layout` has a row for each: its
    number, then for each part an atom and what that is multiplied by.
    """

    def __init__(self, templates: Sequence[str], sizes: Mapping[str, int]) -> None:
        self.templates, self._sizes = list(templates), sizes
        self.layout: Ints = np.zeros((len(templates), 1 + 2 * ARITY), np.int64)
        places = {name: place for place, name in enumerate(sizes)}
        for number, names in enumerate(map(str.split, templates)):
            *steps, count = accumulate((sizes[name] for name in names), mul, initial=MAX_TEMPLATES)
            if len(names) > ARITY or number >= MAX_TEMPLATES or count >= 1 << 63:
                raise ValueError(f"the template {templates[number]!r} is too large")
            parts = [
                x for name, step in zip(names, steps, strict=True) for x in (places[name], step)
            ]
            self.layout[number, : 1 + len(parts)] = number, *parts

    def features(self, atoms: Ids, template: int | None = None) -> Ints:
        """(items, templates), or of one template alone"""
        layout = self.layout if template is None else self.layout[template : template + 1]
        features = np.empty((len(atoms), len(layout)), np.int64)
        _features(layout, atoms, features)
        return features

    def is_valid(self, features: Ints) -> bool:
        return bool(((features >= 0) & (features % MAX_TEMPLATES < len(self.templates))).all())

    def name(self, feature: int, value: Callable[[str, int], str]) -> str:
        """`value` spells an atom's id."""
        rest, template = divmod(feature, MAX_TEMPLATES)
        parts = []
        for atom in self.templates[template].split():
            rest, digit = divmod(rest, self._sizes[atom])
            parts.append(f"{atom}={value(atom, digit)}")
        return " & ".join(parts)
