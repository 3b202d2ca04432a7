"""A linear yes or no for some units of a text, from templates over the units around each."""

import re
from collections.abc import Sequence

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.index import Index
from spanwright.kernel import inline, kernel
from spanwright.modelfile import Folder, require, strings
from spanwright.simd import mix
from spanwright.tokenizer.units import BROKEN, COLUMNS, GAP

PARTS = 4  # The most attributes in a template
_REACH = 4
_PART = re.compile(r"(\w+)\[(-?\d)\]")
_CHUNK = 2048  # Items whose keys are in memory at once


@kernel
def _look_around(units: Ids, items: Ints, probes: Ints, values: Ids) -> None:
    """values[n, p] is the column probes[p, 0] at the offset probes[p, 1], or -1 past a break."""
    for n in range(len(items)):
        low = high = item = items[n]
        while low > max(0, item - _REACH) and units[low, GAP] != BROKEN:
            low -= 1
        while high < min(len(units) - 1, item + _REACH) and units[high + 1, GAP] != BROKEN:
            high += 1
        values[n, 0] = 0
        for p in range(1, len(probes)):
            at = item + probes[p, 1]
            values[n, p] = (
                units[np.uint64(at), np.uint64(probes[p, 0])] if low <= at <= high else -1
            )


@inline
def _key(template: int, a: int, b: int, c: int, d: int) -> int:
    first = mix((np.int64(template) << 48) + (np.int64(a) << 24) + b, 0)
    return int(mix(first, (np.int64(c) << 32) + d))


@kernel
def _item_keys(values: Ids, parts: Ints, keys: Ints) -> None:
    for n in range(len(values)):
        row = values[n]
        for t in range(len(parts)):
            a, b = row[np.uint64(parts[t, 0])], row[np.uint64(parts[t, 1])]
            c, d = row[np.uint64(parts[t, 2])], row[np.uint64(parts[t, 3])]
            keys[n, t] = _key(t, a, b, c, d)


@kernel
def _feature_keys(features: Ids, keys: Ints) -> None:
    for n, row in enumerate(features):
        keys[n] = _key(row[0], row[1], row[2], row[3], row[4])


class Templates:
    """Conjunctions such as "word[-1] kind[0]". A feature is a template's number and its values."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = list(texts)
        probes = {(-1, 0): 0}  # Each distinct column and offset. The first is always 0.
        self._parts = np.zeros((len(texts), PARTS), np.int64)
        for template, text in enumerate(texts):
            for part, (name, offset) in enumerate(_PART.findall(text)):
                require(abs(int(offset)) <= _REACH, "a template reaches too far")
                probe = COLUMNS.index(name), int(offset)
                self._parts[template, part] = probes.setdefault(probe, len(probes))
        self._probes = np.array(list(probes), np.int64)

    def values(self, units: Ids, items: Ints) -> Ids:
        values = np.empty((len(items), len(self._probes)), np.int32)
        _look_around(units, items, self._probes, values)
        return values

    def keys(self, values: Ids) -> Ints:
        """Each item's key for each template in turn."""
        keys = np.empty((len(values), len(self._parts)), np.int64)
        _item_keys(values, self._parts, keys)
        return keys.reshape(-1)

    def features(self, values: Ids, positions: Ints) -> Ids:
        """The features at some positions among those keys."""
        items, templates = np.divmod(positions, len(self._parts))
        parts = values[items[:, None], self._parts[templates]]
        return np.ascontiguousarray(np.column_stack([templates, parts]), np.int32)


class Judge:
    """`weights` holds the bias, and then a weight for each of the `features`."""

    def __init__(self, templates: Templates, features: Ids, weights: Floats) -> None:
        self.templates, self.features, self.weights = templates, features, weights
        keys = np.empty(len(features), np.int64)
        _feature_keys(features, keys)
        self._index = Index(len(keys))
        self._by_id = np.zeros(len(weights), np.float32)
        self._by_id[self._index.add(keys)[0]] = weights[1:]

    def decide(self, units: Ids, items: Ints) -> Flags:
        scores = np.full(len(items), self.weights[0], np.float32)
        for first in range(0, len(items), _CHUNK):
            values = self.templates.values(units, items[first : first + _CHUNK])
            weights = self._by_id.take(self._index.find(self.templates.keys(values)))
            scores[first : first + _CHUNK] += np.einsum("nt->n", weights.reshape(len(values), -1))
        return scores > 0

    def save(self, folder: Folder) -> None:
        folder.put_json("judge.json", {"templates": self.templates.texts})
        folder.put("features.i32", self.features.T)  # Columns compress better.
        folder.put("weights.f32", self.weights)

    @classmethod
    def load(cls, folder: Folder) -> "Judge":
        texts = strings(folder.get_json("judge.json"), "templates")
        require(0 < len(texts) < 256, "there are no templates, or too many")
        features = np.ascontiguousarray(folder.get("features.i32").reshape(1 + PARTS, -1).T)
        return cls(Templates(texts), features, folder.get_scores("weights", len(features) + 1))
