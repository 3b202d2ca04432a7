"""What a learner leaves behind: a way to score bags, to explain the scores, and to be stored."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of
from spanwright.bags import Bags, Table, score
from spanwright.kernel import kernel
from spanwright.learn.choice.problem import Problem
from spanwright.modelfile import Folder, require
from spanwright.weights import Weights

NEIGHBOURS = 15
_CELLS = 1 << 21  # Similarities in memory at once


class Head(ABC):
    kind: ClassVar[str]  # Names the class in a model file

    @abstractmethod
    def scores(self, bags: Bags) -> Floats:
        """(items, K)"""

    @abstractmethod
    def evidence(self, bags: Bags, item: int) -> Floats:
        """What each feature of `bags.item(item)` gives each label. Columns sum to the scores."""

    @abstractmethod
    def table(self) -> Floats:
        """(rows, K): how much each feature speaks for each label."""

    @abstractmethod
    def used(self) -> Flags:
        """The rows that bear on some score."""

    @abstractmethod
    def keeping(self, rows: Flags) -> Self:
        """Without the other rows, none of which may be used."""

    @abstractmethod
    def save(self, folder: Folder) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Folder, row_count: int, labels: int) -> Self: ...


@dataclass
class Linear(Head):
    """A label's score is the weighted sum of its weights."""

    kind = "linear"
    strongest: ClassVar[bool] = False
    weights: Weights

    @cached_property
    def _table(self) -> Table:
        return Table.packed(self.weights)

    def scores(self, bags: Bags) -> Floats:
        return score(bags, self._table, self.strongest)

    def evidence(self, bags: Bags, item: int) -> Floats:
        rows, values = bags.item(item)
        return self._table.rows(rows) * values[:, None]

    def table(self) -> Floats:
        return self._table.rows(slice(None))

    def used(self) -> Flags:
        return self.weights.sizes > 0

    def keeping(self, rows: Flags) -> Self:
        return type(self)(self.weights._replace(sizes=self.weights.sizes[rows]))

    def save(self, folder: Folder) -> None:
        folder.put_weights(self.weights)

    @classmethod
    def load(cls, folder: Folder, row_count: int, labels: int) -> Self:
        return cls(folder.get_weights(row_count, labels))


class DecisionList(Linear):
    """A label's score is its single strongest piece of evidence."""

    kind = "decision-list"
    strongest = True

    def evidence(self, bags: Bags, item: int) -> Floats:
        weights = self._table.rows(bags.item(item)[0])
        is_best: Flags = np.arange(len(weights))[:, None] == weights.argmax(axis=0)
        return weights * is_best


@kernel
def _similarities(queries: Bags, postings: Bags, out: Floats) -> None:
    for i in range(len(out)):
        mine = out[i]
        for p in range(queries.bounds[i], queries.bounds[i + 1]):
            row, value = queries.rows[p], queries.values[p]
            for q in range(np.uint64(postings.bounds[row]), np.uint64(postings.bounds[row + 1])):
                mine[np.uint32(postings.rows[q])] += value * postings.values[q]


@dataclass
class Neighbours(Head):
    """A label's score is the summed cosine of those among the nearest examples that have it."""

    kind = "neighbours"
    postings: Bags  # For each feature, the examples that have it. Examples have length 1.
    gold: Flags  # (examples, K)

    @classmethod
    def of(cls, problem: Problem, chosen: Ints) -> "Neighbours":
        bags, number = problem.bags, np.full(len(problem.labelled), -1, np.int32)
        number[chosen] = np.arange(len(chosen))
        owners = number.repeat(np.diff(bags.bounds))
        mine = owners >= 0
        owners, rows, values = owners[mine], bags.rows[mine], bags.values[mine]
        values /= np.sqrt(np.bincount(owners, values**2))[owners]
        order = rows.argsort(kind="stable")
        bounds = bounds_of(np.bincount(rows, minlength=problem.row_count))
        return cls(Bags(number[:0], owners[order], values[order], bounds), problem.gold(chosen))

    def _nearest(self, bags: Bags) -> tuple[Ints, Floats, Floats]:
        """(items, k) examples and their similarities; and what makes each item's length 1."""
        found = np.zeros((len(bags.groups), len(self.gold)), np.float32)
        _similarities(bags, self.postings, found)
        nearest = found.argpartition(-min(NEIGHBOURS, len(self.gold)), axis=1)[:, -NEIGHBOURS:]
        squares = np.append(0, np.cumsum(bags.values[bags.bounds[0] : bags.bounds[-1]] ** 2.0))
        lengths = np.sqrt(np.diff(squares[bags.bounds - bags.bounds[0]]) + 1e-9, dtype=np.float32)
        return nearest, np.take_along_axis(found, nearest, axis=1), 1 / lengths

    def scores(self, bags: Bags) -> Floats:
        scores = np.empty((len(bags.groups), self.gold.shape[1]), np.float32)
        step = 1 + _CELLS // len(self.gold)
        for first in range(0, len(scores), step):
            nearest, similar, scale = self._nearest(bags.part(first, first + step))
            scores[first : first + step] = np.einsum(
                "in,ink,i->ik", similar, self.gold[nearest], scale
            )
        return scores

    def _by_label(self, rows: Ids | Ints, votes: Flags) -> Floats:
        postings, table = self.postings, np.zeros((len(rows), votes.shape[1]), np.float32)
        for line, row in zip(table, rows.tolist(), strict=True):
            mine = slice(*postings.bounds[row : row + 2])
            line[:] = postings.values[mine] @ votes[postings.rows[mine]]
        return table

    def evidence(self, bags: Bags, item: int) -> Floats:
        (nearest,), _, (scale,) = self._nearest(bags.part(item, item + 1))
        votes, (rows, values) = np.zeros_like(self.gold), bags.item(item)
        votes[nearest] = self.gold[nearest]
        evidence: Floats = self._by_label(rows, votes) * values[:, None] * scale
        return evidence

    def table(self) -> Floats:
        """Each label's mean example."""
        sums = self._by_label(np.arange(len(self.postings.bounds) - 1), self.gold)
        means: Floats = sums / np.maximum(self.gold.sum(axis=0), 1, dtype=np.float32)
        return means

    def used(self) -> Flags:
        return np.diff(self.postings.bounds) > 0

    def keeping(self, rows: Flags) -> Self:
        bounds = bounds_of(np.diff(self.postings.bounds)[rows])
        return type(self)(self.postings._replace(bounds=bounds), self.gold)

    def save(self, folder: Folder) -> None:
        folder.put("example_labels.u8", self.gold)
        folder.put("row_sizes.u32", np.diff(self.postings.bounds))
        folder.put("examples.i32", self.postings.rows)
        folder.put("values.f32", self.postings.values)

    @classmethod
    def load(cls, folder: Folder, row_count: int, labels: int) -> Self:
        gold = folder.get("example_labels.u8").reshape(-1, labels) > 0
        bounds = bounds_of(folder.get("row_sizes.u32", row_count))
        examples = folder.get("examples.i32", bounds[-1])
        require(len(gold) and ((examples >= 0) & (examples < len(gold))).all(), "bad examples")
        values = folder.get_scores("values", bounds[-1])
        return cls(Bags(examples[:0], examples, values, bounds), gold)


HEADS: dict[str, type[Head]] = {head.kind: head for head in (Linear, DecisionList, Neighbours)}
