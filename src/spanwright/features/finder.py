"""Look up the features of new tokens in a trained table."""

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.features.extract import gather
from spanwright.features.plan import RESERVED, TEMPLATE, Plan, make_keys
from spanwright.features.table import FeatureTable
from spanwright.index import Index, fetch_ahead, id_of
from spanwright.kernel import helper, kernel
from spanwright.strings import Strings


@helper
def find_rows(
    slots: Ints, hashes: Ints, near: Ids, index: Ints, unknown: int, keys: Ints, found: Ids
) -> None:
    """found[i, s] becomes the row of weights for slot s at item i. See FeatureTable."""
    make_keys(slots, hashes, near, keys)
    for s in range(len(slots)):
        mine, fallback = keys[s], slots[s, TEMPLATE]
        for i in range(len(mine)):
            fetch_ahead(index, mine, i)
            number = id_of(index, mine[i])
            found[i, s] = fallback + (unknown + number - 1 - fallback) * (number != 0)


@kernel
def _find_rows(
    slots: Ints, hashes: Ints, near: Ids, index: Ints, unknown: int, keys: Ints, found: Ids
) -> None:
    find_rows(slots, hashes, near, index, unknown, keys, found)


class Finder:
    def __init__(self, plan: Plan, table: FeatureTable) -> None:
        keys = table.keys()
        self._plan, self._index = plan, Index(len(keys))
        if len(self._index.add(keys)[1]) != len(keys):
            raise ValueError("a feature is listed twice")
        self.slots = self._index.slots

    def rows(self, types: Strings, near: Ids) -> Ids:
        """The rows of weights, as Extraction has them, from completed types and `plan.near`."""
        plan = self._plan
        hashes = plan.type_hashes(RESERVED + len(types.offsets))
        plan.attributes.hash(types, hashes[RESERVED:])
        local = self._look_up(plan.local, hashes, np.arange(len(hashes), dtype=np.int32)[None])
        return gather(plan, local, self._look_up(plan.joint, hashes, near), near)

    def _look_up(self, slots: Ints, hashes: Ints, near: Ids) -> Ids:
        keys = np.empty((len(slots), near.shape[1]), np.int64)
        found = np.empty(keys.shape[::-1], np.int32)
        _find_rows(slots, hashes, near, self.slots, len(self._plan.templates), keys, found)
        return found
