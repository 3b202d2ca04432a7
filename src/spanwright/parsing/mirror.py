"""Words from the last to the first, for a parser that reads them so and makes other mistakes."""

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.parsing.states import NONE


def words(table: Ids, bounds: Ints) -> tuple[Ids, Ints]:
    """The table's last row, for no word, stays last."""
    return np.concatenate([table[-2::-1], table[-1:]]), bounds[-1] - bounds[::-1]


def heads(given: Ids) -> Ids:
    return np.where(given == NONE, NONE, len(given) - 1 - given)[::-1].astype(np.int32)
