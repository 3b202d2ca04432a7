"""The derivations in a chart: ranked, or counted. Nothing here recurses."""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from spanwright.decode.binary_rules import NONE
from spanwright.decode.chart import Chart, too_long

MAX_EDGES = 2_000_000  # That counting will visit

Node = tuple[int, int, int]  # A symbol, and the start and end of its words


class Step(NamedTuple):
    """One use of a rule. A step without children yields a word."""

    node: Node
    children: tuple[Node, ...]
    weight: float


def _step(chart: Chart, node: Node, rule: int, split: int) -> Step:
    symbol, start, end = node
    if rule == NONE:
        return Step(node, (), chart.leaves[start][symbol])
    table = chart.rules.by_parent
    left, right = (table.first.item(rule), start, split), (table.second.item(rule), split, end)
    return Step(node, (left,) if split == end else (left, right), table.weights.item(rule))


def ranked(chart: Chart, root: Node) -> Iterator[tuple[float, list[Step]]]:
    """Every derivation's score and steps (parents first), from the best. Cycles make it endless.

    The chart knows the best way to finish any partial derivation. So each one on the queue is
    finished greedily, and each choice on the way queues its next best alternative.
    """
    edges, arrival = cache(chart.edges), itertools.count(1)
    # The cost, a tie-breaker, linked lists of steps taken and nodes to come, and the next's rank
    queue: list[tuple[float, int, Any, Any, int]] = [
        (-best, 0, None, (root, None), 0) for best in edges(*root)[1][:1].tolist()
    ]
    while queue:
        cost, _, taken, pending, rank = heapq.heappop(queue)
        while pending:
            node, later = pending
            places, scores = edges(*node)
            if rank + 1 < len(scores):
                loss = scores.item(rank) - scores.item(rank + 1)
                heapq.heappush(queue, (cost + loss, next(arrival), taken, pending, rank + 1))
            step = _step(chart, node, *places[rank].tolist())
            taken, pending, rank = (step, taken), later, 0
            for child in reversed(step.children):
                pending = child, pending
        steps = []
        while taken:
            step, taken = taken
            steps.append(step)
        yield -cost, steps[::-1]


def count(chart: Chart, root: Node) -> int | float:
    """The exact number of derivations: infinite if one can go round a unary cycle."""
    counts: dict[Node, int] = {}
    opened: dict[Node, list[tuple[Node, ...]]] = {}  # The path from the root, with their children
    stack, visited = [(root, False)], 0
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            counts[node] = sum(math.prod(map(counts.__getitem__, way)) for way in opened.pop(node))
        elif node in opened:
            return math.inf
        elif node not in counts:
            places = chart.edges(*node)[0].tolist()
            if (visited := visited + len(places)) > MAX_EDGES:
                raise too_long(chart.length)
            opened[node] = ways = [_step(chart, node, *place).children for place in places]
            stack.append((node, True))
            stack += [(child, False) for way in ways for child in way if child not in counts]
    return counts[root]
