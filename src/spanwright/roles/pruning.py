"""The stretches that could be a predicate's arguments.

As in Xue and Palmer (2004), they are the sisters of the nodes over the predicate, and those
sisters' children. Since parses have faults, so are a sister cut short before one of its last
phrases, that phrase, and a sister joined to the next.
"""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ints
from spanwright.grammars.phrases import AFTER, BEFORE, END, FIRST, LAST, NONE, PARENT, START
from spanwright.kernel import helper, kernel
from spanwright.roles.forest import Forest

# A candidate's fields. FROM and TO count words, and ORIGIN is the predicate's tag in NODE's parse.
# VOTES has a bit for each parse in which it is a sister.
FROM, TO, NODE, ORIGIN, KIND, VOTES = range(6)
KINDS = ("sister", "child", "cut short", "cut off", "joined", "over")
SISTER, CHILD, CUT, INNER, JOINED, OVER = range(len(KINDS))
MAX_CANDIDATES = 160  # For one predicate: the nearest
_CUTS, _CHILDREN, _JOINS, _OVER_WORDS = 3, 5, 2, 12


class Candidates(NamedTuple):
    """Predicate p has those from bounds[p] to bounds[p + 1]."""

    fields: Ints
    bounds: Ints


class _Search(NamedTuple):
    """For the candidates of one predicate in one parse."""

    found: Candidates
    predicate: int
    start: int
    end: int
    origin: int
    parse: int


@helper
def _propose(search: _Search, start: int, end: int, node: int, kind: int) -> bool:
    """Add a stretch, unless the predicate has it; a sister takes the place of any other kind.

    Return whether there is room for more.
    """
    (fields, bounds), p, shift = search.found, search.predicate, search.origin - search.start
    start, end, at = start - shift, end - shift, bounds[p]
    if kind != OVER and start < search.end and end > search.start:
        return True
    while at < bounds[p + 1] and (fields[at, FROM] != start or fields[at, TO] != end):
        at += 1
    if at == bounds[p] + MAX_CANDIDATES:
        return False
    if at == bounds[p + 1] or (kind == SISTER and not fields[at, VOTES]):
        mine, bounds[p + 1] = fields[at], max(bounds[p + 1], at + 1)
        mine[FROM], mine[TO], mine[NODE], mine[ORIGIN] = start, end, node, search.origin
        mine[KIND], mine[VOTES] = kind, 0
    fields[at, VOTES] |= (kind == SISTER) << search.parse
    return True


@helper
def _vary(search: _Search, nodes: Ints, sister: int) -> None:
    start, child, other = nodes[sister, START], nodes[sister, FIRST], nodes[sister, AFTER]
    for _ in range(_CHILDREN):
        if child != NONE:
            _propose(search, nodes[child, START], nodes[child, END], child, CHILD)
            child = nodes[child, AFTER]
    child, cuts = nodes[sister, LAST], 0
    while child != NONE and nodes[child, FIRST] != NONE and cuts < _CUTS:
        if nodes[child, START] > start:
            _propose(search, start, nodes[child, START], sister, CUT)
            _propose(search, nodes[child, START], nodes[child, END], child, INNER)
            cuts += 1
        child = nodes[child, LAST]
    for _ in range(_JOINS):
        if other != NONE:
            _propose(search, start, nodes[other, END], sister, JOINED)
            other = nodes[other, AFTER]


@kernel
def _prune(forest: Forest, places: Ints, over: bool, found: Candidates) -> None:
    nodes = forest.nodes
    for p in range(len(places)):
        found.bounds[p + 1], (start, end) = found.bounds[p], places[p]
        for parse in range(forest.parses):
            search = _Search(found, p, start, end, start + parse * forest.size, parse)
            above, has_room = search.origin, True
            if over and not parse:
                _propose(search, start, end, above, OVER)
            while nodes[above, PARENT] != NONE and has_room:
                for side in BEFORE, AFTER:
                    sister = nodes[above, side]
                    while sister != NONE and has_room:
                        has_room = _propose(
                            search, nodes[sister, START], nodes[sister, END], sister, SISTER
                        )
                        if not parse:
                            _vary(search, nodes, sister)
                        sister = nodes[sister, side]
                above = nodes[above, PARENT]
                if over and not parse and nodes[above, END] - nodes[above, START] < _OVER_WORDS:
                    _propose(search, nodes[above, START], nodes[above, END], above, OVER)


def prune(forest: Forest, places: Ints, over: bool) -> Candidates:
    """For predicates at these (P, 2) words. Stretches lie `over` theirs only on request."""
    room = np.empty((MAX_CANDIDATES * len(places), 6), np.int64)
    found = Candidates(room, np.zeros(len(places) + 1, np.int64))
    _prune(forest, places, over, found)
    return Candidates(room[: found.bounds[-1]], found.bounds)
