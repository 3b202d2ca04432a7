"""A weighted grammar over numbered symbols, with one or two children in each rule."""

import heapq
import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Doubles, Ids, Ints, bounds_of
from spanwright.errors import SpanwrightError

NONE = -1  # The right child of a unary rule
MAX_CHAINS = 500_000  # Pairs of symbols that unary rules join
_CERTAIN = 1e-9  # A cycle that costs less would never stop giving equally good trees.


class Table(NamedTuple):
    """Rows grouped by a symbol: those of symbol s are bounds[s] to bounds[s + 1]."""

    bounds: Ints
    first: Ids
    second: Ids
    weights: Doubles

    @classmethod
    def of(cls, size: int, keys: Ints, first: Ints, second: Ints, weights: Doubles) -> "Table":
        order = np.argsort(keys, kind="stable")
        columns = first[order].astype(np.int32), second[order].astype(np.int32)
        return cls(bounds_of(np.bincount(keys, minlength=size)), *columns, weights[order])


class BinaryRules:
    """rules (R, 3) holds parent, left and right; weights (R,) are finite logarithms, at most 0.

    by_parent    first is the left child, and second the right
    by_left      first is the parent, and second the right child; binary rules only
    best_chains  by the lowest symbol, first is the top of a unary chain, which may be empty
    all_chains   the same, with the total of all such chains in place of the best
    """

    def __init__(self, names: Sequence[str | None], rules: Ints, weights: Doubles) -> None:
        self.names, self.size = names, len(names)  # A symbol that trees do not show has None.
        self.rules, self.weights = rules, weights
        parent, left, right = rules.T
        two = right != NONE
        self.by_parent = Table.of(self.size, parent, left, right, weights)
        self.by_left = Table.of(self.size, left[two], parent[two], right[two], weights[two])
        self._unary = left[~two], parent[~two], weights[~two]
        self.best_chains = self._best_chains()

    def _best_chains(self) -> Table:
        """Dijkstra's search upward from each symbol."""
        above: dict[int, list[tuple[int, float]]] = {}
        for child, parent, weight in zip(*(x.tolist() for x in self._unary), strict=True):
            above.setdefault(child, []).append((parent, -weight))
        lows, tops, costs = list[int](), list[int](), list[float]()
        for low in range(self.size):
            queue, reached = [(0.0, low)], dict[int, float]()
            while queue:
                cost, top = heapq.heappop(queue)
                if top not in reached:
                    reached[top] = cost
                    for parent, step in above.get(top, ()):
                        heapq.heappush(queue, (cost + step, parent))
                elif top == low and cost < _CERTAIN:
                    raise _endless(self.names[low])
            lows += [low] * len(reached)
            tops += reached
            costs += reached.values()
            if len(lows) > self.size + MAX_CHAINS:
                raise SpanwrightError(
                    f"chains of unary rules join over {MAX_CHAINS:,} pairs of categories, which "
                    "is the limit. Shorten the chains."
                )
        ends = np.array(tops, np.int64)
        return Table.of(self.size, np.array(lows, np.int64), ends, ends, -np.array(costs))

    @cached_property
    def all_chains(self) -> Table:
        """I + U + U^2 + ... = (I + U)(I + U^2)(I + U^4)..., until the powers vanish."""
        from scipy import sparse

        child, parent, weights = self._unary
        power = sparse.csr_matrix((np.exp(weights), (child, parent)), (self.size, self.size))
        total = sparse.identity(self.size, format="csr")
        for _ in range(64):
            if not power.nnz or power.data.max() > 1e30:
                break
            total, power = total + total @ power, power @ power
            power.eliminate_zeros()
        if power.nnz:
            raise _endless(self.names[int(power.diagonal().argmax())])
        total = total.tocoo()
        return Table.of(self.size, total.row, total.col, total.col, np.log(total.data))


def _endless(name: str | None) -> SpanwrightError:
    return SpanwrightError(
        f"unary rules lead from {name} back to {name} with a probability of 1 or more. "
        "Lower their probabilities."
    )


def from_rows(
    names: Sequence[str | None], probabilities: dict[tuple[int, int, int], float]
) -> BinaryRules:
    """From the probability, above 0, of each (parent, left, right)."""
    rules = np.array(list(probabilities), np.int64).reshape(-1, 3)
    weights = np.array([min(math.log(p), 0) for p in probabilities.values()], np.float64)
    return BinaryRules(names, rules, weights)
