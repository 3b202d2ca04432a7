"""Gather sequences of listed features, as they are read, into the arrays that learners take."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Growing, Ids, Ints, bounds_of
from spanwright.features.listed import Listing
from spanwright.learn.layout import Occurrences
from spanwright.names import Vocabulary


class Examples(NamedTuple):
    """No sequence is empty."""

    found: Occurrences
    bounds: Ints
    gold: Ids
    importance: Floats


class Gatherer:
    """Keeps no values for as long as all are 0 or 1."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._ids, self._sizes, self._lengths = (Growing(np.int32) for _ in range(3))
        self._values = Growing(np.float32)

    def add(self, listing: Listing) -> None:
        ids, values = self._vocabulary.add(listing.names), listing.values.astype(np.float32)
        zeros, (_, _, starts, bounds) = values == 0, listing
        ids ^= -zeros.view(np.int8)
        values = values[:0] if (values == ~zeros).all() else values
        self._extend(ids, values, starts[1:] - starts[:-1], bounds[1:] - bounds[:-1])

    def add_all(self, other: "Gatherer") -> None:
        self._extend(
            other._ids.array, other._values.array, other._sizes.array, other._lengths.array
        )

    def _extend(self, ids: Ids, values: Floats, sizes: Ints, lengths: Ints) -> None:
        if len(values) or self._values.size:
            self._values.extend(self._ids.array[self._values.size :] >= 0)
            self._values.extend(values if len(values) else ids >= 0)
        self._ids.extend(ids)
        self._sizes.extend(sizes)
        self._lengths.extend(lengths)

    def examples(self, gold: Ids, importance: Floats) -> Examples:
        found = Occurrences(bounds_of(self._sizes.array), self._ids.array, self._values.array)
        kept = self._lengths.array > 0
        return Examples(found, bounds_of(self._lengths.array[kept]), gold, importance[kept])
