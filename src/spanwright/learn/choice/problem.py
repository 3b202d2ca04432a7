"""What every learner of choices is given."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright.arrays import Flags, Floats, Ints
from spanwright.bags import Bags
from spanwright.simd import LANES, rows


@dataclass
class Problem:
    """Item owners[n] has the label labels[n]. Items that are not `labelled` take no part."""

    bags: Bags
    row_count: int
    owners: Ints
    labels: Ints
    labelled: Flags
    allowed: Flags  # (groups, K): the labels that each group chooses among
    multiple: bool = False  # An item has any number of labels, and not just one.

    @property
    def label_count(self) -> int:
        return int(self.allowed.shape[1])

    def gold(self, items: Ints) -> Flags:
        """(items, K): which labels they have."""
        place = np.full(len(self.labelled), -1)
        place[items] = np.arange(len(items))
        mine = place[self.owners] >= 0
        gold = np.zeros((len(items), self.label_count), np.bool_)
        gold[place[self.owners[mine]], self.labels[mine]] = True
        return gold


@dataclass
class Block:
    """Sixteen labels, each to be told from the rest on the `chosen` items.

    A block's weights are one cache line for each feature, however many labels there are.
    """

    problem: Problem
    first: int
    chosen: Ints
    random: np.random.Generator

    @property
    def count(self) -> int:
        return min(LANES, self.problem.label_count - self.first)

    @cached_property
    def allowed(self) -> Floats:
        allowed = rows(len(self.problem.allowed), LANES)
        allowed[:, : self.count] = self.problem.allowed[:, self.first : self.first + LANES]
        return allowed

    @cached_property
    def signs(self) -> Floats:
        """For each item: 1 for a label that it has, -1 for one that it could have had, else 0."""
        problem, signs = self.problem, rows(len(self.problem.labelled), LANES)
        np.negative(self.allowed[problem.bags.groups], out=signs)
        mine = (problem.labels >= self.first) & (problem.labels < self.first + LANES)
        signs[problem.owners[mine], problem.labels[mine] - self.first] = 1
        return signs

    def priors(self, sizes: np.ndarray | None = None) -> Floats:
        """Each label's share of each group's items, which may count by their sizes."""
        groups, has = self.problem.bags.groups[self.chosen], self.signs[self.chosen] > 0
        sizes = np.ones(len(groups)) if sizes is None else sizes[self.chosen]
        items, lanes = has.nonzero()
        counts = np.bincount(groups[items] * LANES + lanes, sizes[items], self.allowed.size)
        totals = np.bincount(groups, sizes, len(self.allowed))[:, None]
        priors: Floats = ((counts.reshape(-1, LANES) + 0.25) / (totals + 0.5)).astype(np.float32)
        return priors


# A learner yields a block's weights for each value of its one setting in turn.
# Only their first LANES columns count.
BlockLearner = Callable[[Block, Sequence[float]], Iterator[Floats]]
