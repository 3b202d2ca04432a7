"""The features of a candidate that are strings of symbols: paths, rules and frames.

Each is written as bytes, for a Vocabulary to number: its kind, and then symbols and marks.
"""

import re
from collections.abc import Sequence

import numpy as np

from spanwright.arrays import Bytes, Ints
from spanwright.grammars.phrases import AFTER, BEFORE, FIRST, HEAD, LABEL, LAST, NONE, PARENT
from spanwright.kernel import helper, inline
from spanwright.roles import categories as are
from spanwright.roles.forest import MAX_SYMBOLS
from spanwright.roles.scene import TAG, Scene, Text, category

NAMES = ("path", "short_path", "partial_path", "arcs", "frame", "subcat", "rule", "around", "gap")
_PATH, _SHORT, _PARTIAL, _ARCS, _FRAME, _SUBCAT, _RULE, _AROUND, _GAP = range(len(NAMES))
STEPS = 12  # A longer path is cut.
LONGEST = 4 * STEPS + 4  # Bytes
_MARKS = ("↑", "↓", "<", ">", "*", "V", "→", "…")
_UP, _DOWN, _LEFT, _RIGHT, _THIS, _PREDICATE, _MAKES, _MORE = range(MAX_SYMBOLS, MAX_SYMBOLS + 8)


def spelled(string: bytes, symbols: Sequence[str]) -> str:
    names = [*symbols, *["?"] * (MAX_SYMBOLS - len(symbols)), *_MARKS, *"?" * 8]
    return re.sub(" ?([↑↓→]) ?", r"\1", " ".join(names[code] for code in string[1:]))


@inline
def _put(data: Bytes, at: int, code: int) -> int:
    data[np.uint64(at)] = code
    return at + 1


@helper
def _path(
    nodes: Ints, node: int, top: int, line: Ints, height: int, kind: int, data: Bytes, at: int
) -> int:
    """From a node up to `top`, and down the predicate's `line` of ancestors from `height`."""
    last = NONE
    for _ in range(STEPS if kind != _PARTIAL else 0):
        if node == top:
            break
        above = nodes[node, PARENT]
        if kind == _ARCS:
            at = (
                _put(data, at, nodes[above, LABEL])
                if nodes[above, HEAD] != nodes[node, HEAD]
                else at
            )
        else:
            at = _put(data, at, nodes[node, LABEL])
        node = above
    at = _put(data, at, _UP)
    for step in range(height, max(0, height - STEPS), -1):
        above, below = line[step], line[step - 1]
        if kind == _ARCS:
            if nodes[above, HEAD] != nodes[below, HEAD]:
                at = _put(data, at, nodes[below, LABEL])
                at = _put(data, at, _LEFT if nodes[below, HEAD] < nodes[above, HEAD] else _RIGHT)
        elif kind == _PATH or nodes[above, LABEL] != last:
            last = nodes[above, LABEL]
            at = _put(data, _put(data, at, last), _DOWN)
    return at


@helper
def _sisters(
    text: Text, first: int, count: int, this: int, origin: int, data: Bytes, at: int
) -> int:
    """The labels of some nodes in a row, without punctuation."""
    nodes = text.forest.nodes
    for _ in range(count):
        if first == NONE:
            return at
        if first == this or category(text, first) != are.MARK:
            at = _put(data, at, _PREDICATE if first == origin else nodes[first, LABEL])
        at = _put(data, at, _THIS) if first == this else at
        first = nodes[first, AFTER]
    return at if first == NONE else _put(data, at, _MORE)


@helper
def _frame(text: Text, scene: Scene, origin: int, node: int, data: Bytes, at: int) -> int:
    """The subject, the predicate, and the noun phrases and clauses after it, around this node."""
    nodes, sister = text.forest.nodes, text.forest.nodes[origin, AFTER]
    if scene.subject != NONE:
        at = _put(data, at, _THIS if scene.subject == node else nodes[scene.subject, LABEL])
    at = _put(data, at, _PREDICATE)
    for _ in range(6):
        if sister != NONE:
            kind = category(text, sister)
            if sister == node or kind == are.NOMINAL or kind == are.CLAUSE:
                at = _put(data, at, _THIS if sister == node else nodes[sister, LABEL])
            sister = nodes[sister, AFTER]
    return _put(data, _put(data, at, _MAKES), nodes[node, LABEL])


@helper
def write(
    text: Text, scene: Scene, node: int, line: Ints, height: int, gap: tuple[int, int], data: Bytes,
    ends: Ints,
) -> None:  # fmt: skip
    """Add a string for each of NAMES after ends[0]. The words in `gap` lie between the two."""
    nodes, origin, at = text.forest.nodes, line[0], ends[0]
    for kind in range(len(NAMES)):
        at = _put(data, at, kind)
        if kind <= _ARCS:
            at = _path(nodes, node, line[height], line, height, kind, data, at)
        elif kind == _FRAME:
            at = _frame(text, scene, origin, node, data, at)
        elif kind <= _AROUND:
            above = (
                nodes[origin, PARENT]
                if kind == _SUBCAT
                else node
                if kind == _RULE
                else nodes[node, PARENT]
            )
            first = nodes[above, FIRST]
            if (
                kind == _RULE
                and first != NONE
                and first == nodes[above, LAST]
                and nodes[first, FIRST] != NONE
            ):
                at, above, first = _put(data, at, nodes[above, LABEL]), first, nodes[first, FIRST]
            if kind == _AROUND:
                first = node
                for _ in range(3):
                    first = first if nodes[first, BEFORE] == NONE else nodes[first, BEFORE]
            at = _put(data, _put(data, at, nodes[above, LABEL]), _MAKES)
            at = _sisters(text, first, 6, node if kind == _AROUND else NONE, origin, data, at)
        else:
            for word in range(gap[0], gap[1] if gap[1] - gap[0] <= 4 else gap[0]):
                at = _put(data, at, text.table[word, TAG])
            at = _put(data, at, _MORE) if gap[1] - gap[0] > 4 else at
        ends[kind + 1] = at
