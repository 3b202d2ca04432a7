"""Gather sequences of listed features, as they are read, into the arrays that learners take."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ids, Ints, bounds_of
from spanwright.features.listed import Listing
from spanwright.learn.layout import Occurrences
from spanwright.names import Vocabulary


class Examples(NamedTuple):
    """No sequence is empty."""

    found: Occurrences
    bounds: Ints
    gold: Ids
    importance: Floats


class Part(NamedTuple):
    """Some sequences, in as little memory as they allow."""

    ids: Ids
    values: Floats  # As Occurrences has them
    sizes: Ids  # Of each token
    lengths: Ints  # Of each sequence

    @classmethod
    def of(cls, listing: Listing, vocabulary: Vocabulary) -> "Part":
        ids, values = vocabulary.add(listing.names), listing.values.astype(np.float32)
        zeros = values == 0
        ids ^= -zeros.view(np.int8)
        values = np.zeros(0, np.float32) if (values == ~zeros).all() else values
        starts, bounds = listing.starts, listing.bounds
        return cls(
            ids, values, (starts[1:] - starts[:-1]).astype(np.int32), bounds[1:] - bounds[:-1]
        )


def joined(parts: list[Part]) -> Part:
    """Empties the list as it goes, so that memory holds the data little more than once."""
    total, has_values = sum(len(p.ids) for p in parts), any(len(p.values) for p in parts)
    whole = Part(
        np.empty(total, np.int32), np.empty(total * has_values, np.float32),
        np.concatenate([p.sizes for p in parts]), np.concatenate([p.lengths for p in parts]),
    )  # fmt: skip
    while parts:
        ids, values, _, _ = parts.pop()
        mine = slice(total - len(ids), total)
        whole.ids[mine], total = ids, mine.start
        if has_values:
            whole.values[mine] = values if len(values) else ids >= 0
    return whole


def examples(part: Part, gold: Ids, importance: Floats) -> Examples:
    found, kept = Occurrences(bounds_of(part.sizes), part.ids, part.values), part.lengths > 0
    return Examples(found, bounds_of(part.lengths[kept]), gold, importance[kept])
