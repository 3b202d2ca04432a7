"""CKY. A cell lists only the symbols that span it, so a large grammar costs what it uses."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Doubles, Ids, Ints, bounds_of
from spanwright.decode.binary_rules import NONE, BinaryRules, Table
from spanwright.errors import SpanwrightError
from spanwright.kernel import inline, kernel

MAX_WORDS = 1000
MAX_WORK = 1e10  # Rules tried
MAX_ITEMS = 50_000_000

Leaves = Sequence[Mapping[int, float]]  # For each word, the score of each symbol that yields it


class Items(NamedTuple):
    """The words start to end have the symbols and scores from cells[start, end, 0] to [.., 1]."""

    cells: Ints
    symbols: Ids
    scores: Doubles


class Tally(NamedTuple):
    """A score for each symbol, -inf at rest, and a list of those that have one."""

    scores: Doubles
    listed: Ids


@inline
def _offer(tally: Tally, count: int, symbol: int, score: float, summing: bool) -> int:
    """Keep the better score, or add the probabilities. Returns the new length of the list."""
    place = np.uint64(symbol)
    old = tally.scores[place]
    if old == -np.inf:
        tally.scores[place] = score
        tally.listed[np.uint64(count)] = symbol
        return count + 1
    tally.scores[place] = max(old, score)
    if summing:
        tally.scores[place] += math.log1p(math.exp(-abs(old - score)))
    return count


@inline
def _spread(items: Items, start: int, end: int, dense: Doubles, erasing: bool) -> None:
    """Copy a cell's scores to a row that has every symbol, or take them out again."""
    for item in range(np.uint64(items.cells[start, end, 0]), np.uint64(items.cells[start, end, 1])):
        dense[np.uint64(items.symbols[item])] = -np.inf if erasing else items.scores[item]


@kernel
def _fill(
    width: int, summing: bool, leaves: Table, by_left: Table, chains: Table, items: Items,
    used: int, right: Doubles, direct: Tally, closed: Tally,
) -> tuple[int, int]:  # fmt: skip
    """Fill the cells of one width, after `used` items. Returns that count, and the rules tried."""
    work = 0
    for start in range(len(items.cells) - width):
        end, found = start + width, 0
        if width == 1:
            for leaf in range(leaves.bounds[start], leaves.bounds[end]):
                found = _offer(direct, found, leaves.first[leaf], leaves.weights[leaf], summing)

        # direct[A] = best over splits and A -> B C of left[B] + right[C] + weight
        for split in range(start + 1, end):
            first, last = items.cells[start, split, 0], items.cells[start, split, 1]
            if first == last or items.cells[split, end, 0] == items.cells[split, end, 1]:
                continue
            _spread(items, split, end, right, False)
            for item in range(np.uint64(first), np.uint64(last)):
                symbol, left = items.symbols[item], items.scores[item]
                low, high = by_left.bounds[np.uint64(symbol)], by_left.bounds[np.uint64(symbol + 1)]
                work += high - low + 1
                for rule in range(np.uint64(low), np.uint64(high)):
                    score = right[np.uint64(by_left.second[rule])]
                    if score > -np.inf:
                        score += left + by_left.weights[rule]
                        found = _offer(direct, found, by_left.first[rule], score, summing)
            _spread(items, split, end, right, True)

        # closed[A] = best over B of direct[B] + the unary chain from A down to B
        count = 0
        for symbol in direct.listed[:found]:
            for row in range(chains.bounds[symbol], chains.bounds[symbol + 1]):
                score = direct.scores[symbol] + chains.weights[row]
                count = _offer(closed, count, chains.first[row], score, summing)
            direct.scores[symbol] = -np.inf
        items.cells[start, end, 0], items.cells[start, end, 1] = used, used + count
        for symbol in closed.listed[:count]:
            items.symbols[used], items.scores[used] = symbol, closed.scores[symbol]
            closed.scores[symbol] = -np.inf
            used += 1
    return used, work


@kernel
def _edges(
    symbol: int, start: int, end: int, by_parent: Table, items: Items, left: Doubles,
    right: Doubles, places: Ints, scores: Doubles,
) -> int:  # fmt: skip
    """List each (rule, split) that builds a symbol, with its score. Unary rules split at `end`."""
    count = 0
    for split in range(start + 1, end + 1):
        _spread(items, start, split, left, False)
        _spread(items, split, end, right, False)
        for rule in range(by_parent.bounds[symbol], by_parent.bounds[symbol + 1]):
            score = left[by_parent.first[rule]] + by_parent.weights[rule]
            if by_parent.second[rule] != NONE:
                score += right[by_parent.second[rule]]
            elif split != end:
                continue
            if score > -np.inf:
                places[count, 0], places[count, 1], scores[count] = rule, split, score
                count += 1
        _spread(items, start, split, left, True)
        _spread(items, split, end, right, True)
    return count


def too_long(words: int) -> SpanwrightError:
    return SpanwrightError(
        f"a sentence of {words:,} words is too long for this grammar: CKY's time grows with the "
        "cube of the length. Split it into shorter sentences."
    )


class Chart:
    """Each symbol's best score over each span or, if `summing`, its inside score.

    Unless it is `patient`, it refuses a sentence as soon as that promises too much work.
    """

    def __init__(
        self, rules: BinaryRules, leaves: Leaves, summing: bool = False, patient: bool = False
    ) -> None:
        self.rules, self.leaves = rules, leaves
        self.length = length = len(leaves)
        if length > MAX_WORDS:
            raise too_long(length)
        symbols = np.fromiter(chain(*leaves), np.int32)
        scores = np.fromiter(chain(*(leaf.values() for leaf in leaves)), np.float64)
        by_word = Table(bounds_of(map(len, leaves)), symbols, symbols, scores)
        chains = rules.all_chains if summing else rules.best_chains
        self._left, self._right, spare = np.full((3, rules.size), -np.inf)
        tallies = [Tally(row, np.empty(rules.size, np.int32)) for row in (self._left, spare)]
        items = Items(np.zeros((length + 1, length + 1, 2), np.int64), symbols[:0], scores[:0])
        used = 0
        for width in range(1, length + 1):
            cells = length + 1 - width
            items = _with_room(items, used, cells * rules.size)
            used, work = _fill(
                width, summing, by_word, rules.by_left, chains, items, used, self._right, *tallies
            )
            expected = work / (cells * max(width - 1, 1)) * length**3 / 6
            if not patient and (expected > MAX_WORK or used > MAX_ITEMS):
                raise too_long(length)
        self._items = items

    def cell(self, start: int, end: int) -> tuple[Ids, Doubles]:
        """The symbols that span these words, and their scores."""
        first, last = self._items.cells[start, end].tolist()
        return self._items.symbols[first:last], self._items.scores[first:last]

    def score(self, symbol: int) -> float:
        """Over the whole sentence; -inf if there is no parse."""
        symbols, scores = self.cell(0, self.length)
        return float(scores[symbols == symbol].max(initial=-np.inf))

    def edges(self, symbol: int, start: int, end: int) -> tuple[Ints, Doubles]:
        """Each way to build a symbol, the best first: (row of `by_parent`, split), and the score.

        The row NONE is the word itself.
        """
        table = self.rules.by_parent
        most = int(table.bounds[symbol + 1] - table.bounds[symbol]) * (end - start) + 1
        places, scores = np.empty((most, 2), np.int64), np.empty(most)
        count = _edges(
            symbol, start, end, table, self._items, self._left, self._right, places, scores
        )
        if end == start + 1 and symbol in self.leaves[start]:
            places[count], scores[count] = (NONE, end), self.leaves[start][symbol]
            count += 1
        order = (-scores[:count]).argsort(kind="stable")
        return places[order], scores[order]


def _with_room(items: Items, used: int, more: int) -> Items:
    if used + more <= len(items.symbols):
        return items
    size = 2 * (used + more)
    larger = Items(items.cells, np.empty(size, np.int32), np.empty(size))
    larger.symbols[:used], larger.scores[:used] = items.symbols[:used], items.scores[:used]
    return larger
