"""One or two parses of each sentence, as one set of nodes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints, bounds_of
from spanwright.grammars.phrases import LABEL, Phrases

MAX_SYMBOLS = 240  # So that a byte holds one, or a mark
OTHER = 0  # The symbol of a label that is not known

Arcs = tuple[Ints, Sequence[Sequence[str]]]  # Heads and two layers of labels, as in reduction.py


class Forest(NamedTuple):
    """Each parse has its own copy of the words: in parse k, word t is the node k * size + t."""

    nodes: Ints  # As Phrases has them, but that a label is a symbol, for tags too
    size: int
    parses: int

    @classmethod
    def of(
        cls, parses: Sequence[Arcs], bounds: Ints, tags: Ids, symbols: Mapping[str, int]
    ) -> "Forest":
        heads = np.concatenate([heads for heads, _ in parses])
        arcs, chains = ([x for _, layers in parses for x in layers[n]] for n in (0, 1))
        nodes, names = Phrases.of(
            heads, bounds_of(np.tile(np.diff(bounds), len(parses))), arcs, chains
        )
        known = np.array([symbols.get(name, OTHER) for name in names] + [OTHER], np.int32)
        nodes[:, LABEL] = known[nodes[:, LABEL]]
        nodes[: len(heads), LABEL] = np.tile(tags, len(parses))
        return cls(nodes, len(tags), len(parses))
