"""The values that templates read of a predicate and one of its candidates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Bytes, Ids, Ints, runs
from spanwright.grammars.phrases import AFTER, BEFORE, END, LABEL, NONE, PARENT, START
from spanwright.kernel import helper, inline, kernel
from spanwright.names import SLACK, Names
from spanwright.roles import categories as are
from spanwright.roles import paths
from spanwright.roles.pruning import FROM, KIND, NODE, ORIGIN, TO, VOTES, Candidates
from spanwright.roles.scene import (
    ATTRIBUTES,
    CUE,
    TAG,
    Scene,
    Text,
    category,
    content_of,
    main_verb,
    scene_of,
    word_of,
)

# Words, each of which gives an atom for each of these attributes: "head.tag"
WORDS = (
    "predicate", "auxiliary", "governor", "support", "bridge", "head", "content", "first",
    "second", "last", "before", "after", "parent", "left", "right", "top",
)  # fmt: skip
READ = {
    **dict.fromkeys(WORDS, ("word",)),
    **dict.fromkeys(("first", "last", "before", "after"), ("word", "tag")),
    "predicate": ("word", "tag", "class", "supertag"),
    "head": ("word", "tag", "class", "supertag", "entity"),
    "content": ("word", "tag", "class", "entity"),
}
_READ = np.array([(n, ATTRIBUTES.index(x)) for n, name in enumerate(WORDS) for x in READ[name]])
SYMBOLS = ("type", "parent.type", "left.type", "right.type", "governing", "top.type")
NUMBERS = {
    "voice": 4, "position": 3, "kind": 6, "votes": 4, "distance": 8, "length": 8,
    "steps": 16, "ordinal": 4, "clauses": 4, "verbs": 4, "subject": 3, "nearer": 3, "exact": 2,
}  # fmt: skip
OWN = ("name", "lemma", "cluster")  # Of the predicate
WORD_ATOMS = tuple(f"{name}.{x}" for name in WORDS for x in READ[name])
ATOMS = (*WORD_ATOMS, *SYMBOLS, *NUMBERS, "cue", *OWN, *paths.NAMES)
_CHUNK = 1 << 12


class Given(NamedTuple):
    """Predicates in their text."""

    text: Text
    bounds: Ints  # Of sentences
    places: Ints  # (P, 2) words
    own: Ids  # For each predicate, OWN
    exact: bool  # The trees are not a parser's.

    def take(self, part: slice) -> "Given":
        return self._replace(places=self.places[part], own=self.own[part])


class _Route(NamedTuple):
    """From the predicate up to the lowest node that holds a candidate too."""

    height: int  # Of that node
    clauses: int  # That it leaves on the way
    nearer: int  # Noun phrases that it passes, between the two
    bridge: int  # The highest main verb on the way, or NONE


@inline
def _bucket(count: int) -> int:
    return count if count < 4 else 4 if count < 6 else 5 if count < 10 else 6 if count < 18 else 7


@helper
def _route(text: Text, node: int, line: Ints) -> _Route:
    nodes, height, clauses, nearer, bridge = text.forest.nodes, 0, 0, 0, NONE
    start, end = nodes[node, START], nodes[node, END]
    while height < len(line) - 1:
        if nodes[line[height], START] <= start and end <= nodes[line[height], END]:
            break
        clauses += category(text, line[height]) == are.CLAUSE
        sister, verb = nodes[line[height], BEFORE], main_verb(text, line[height + 1])
        nearer += category(text, sister) == are.NOMINAL and nodes[sister, START] > start
        height, bridge = height + 1, verb if verb != NONE and verb != line[0] else bridge
    return _Route(height, clauses, nearer, bridge)


@helper
def _standing(text: Text, node: int, top: int, is_after: bool) -> tuple[int, int, int]:
    """A node's depth below `top`, its governing clause or verb phrase, and how many of its kind
    lie beside it, towards the predicate.
    """
    nodes, depth, ordinal = text.forest.nodes, 0, 0
    above, governing, sister = node, nodes[node, PARENT], node
    for _ in range(paths.STEPS):
        if above != top and above != NONE:
            above, depth = nodes[above, PARENT], depth + 1
        if not are.CLAUSE <= category(text, governing) <= are.VERBAL:
            governing = nodes[governing, PARENT]
        sister = nodes[sister, BEFORE if is_after else AFTER]
        ordinal += sister != NONE and nodes[sister, LABEL] == nodes[node, LABEL]
    return depth, governing, ordinal


@helper
def _describe(
    given: Given, p: int, edges: Ints, fields: Ints, scene: Scene, line: Ints, read: Ints,
    out: Ids, data: Bytes, ends: Ints,
) -> None:  # fmt: skip
    """Write the atoms of one candidate of predicate p, whose sentence has these `edges`."""
    text, nodes, table, (first, last) = (
        given.text,
        given.text.forest.nodes,
        given.text.table,
        given.places[p],
    )
    start, end, node = fields[FROM], fields[TO], fields[NODE]
    route, is_after = _route(text, node, line), start >= last
    top, content = line[route.height], word_of(text, content_of(text, node))
    depth, governing, ordinal = _standing(text, node, top, is_after)
    parent, left, right = nodes[node, PARENT], nodes[node, BEFORE], nodes[node, AFTER]
    gap, verbs, cue = (last, start) if is_after else (end, max(first, end)), 0, 0
    for word in range(gap[0], min(gap[1], gap[0] + 30)):
        verbs += are.VERB <= text.categories[table[word, TAG]] <= are.PARTICIPLE
    for word in range(start, min(end, start + 4)):
        cue = max(cue, table[word, CUE], table[content, CUE])

    words = (
        first, word_of(text, scene.auxiliary), word_of(text, scene.governor),
        word_of(text, scene.support), word_of(text, route.bridge), word_of(text, node), content,
        start, start + 1 if start + 1 < end else NONE, end - 1,
        start - 1 if start > edges[0] else NONE, end if end < edges[1] else NONE,
        word_of(text, parent), word_of(text, left), word_of(text, right), word_of(text, top),
    )  # fmt: skip
    for k in range(len(read)):
        out[k] = table[words[read[k, 0]], read[k, 1]]
    k = len(read)
    for other in node, parent, left, right, governing, top:
        out[k], k = nodes[other, LABEL], k + 1
    for value in (
        scene.voice, 1 if is_after else 0 if end <= first else 2, fields[KIND], fields[VOTES],
        _bucket(gap[1] - gap[0]), _bucket(end - start), min(route.height + depth, 15),
        min(ordinal, 3), min(route.clauses, 3), min(verbs, 3),
        0 if scene.subject == NONE else 1 + (scene.subject == node), min(route.nearer, 2),
        1 if given.exact else 0, cue,
    ):  # fmt: skip
        out[k], k = value, k + 1
    for value in given.own[p]:
        out[k], k = value, k + 1
    paths.write(text, scene, node, line, route.height, gap, data, ends)


@kernel
def _read(
    given: Given, found: Candidates, edges: Ints, low: int, high: int, read: Ints, line: Ints,
    out: Ids, data: Bytes, ends: Ints,
) -> None:  # fmt: skip
    """`line` is room for a predicate's tag and the nodes over it."""
    nodes, scene, height = given.text.forest.nodes, scene_of(given.text, 0), 0
    ends[0], line[0] = 0, NONE
    for p in range(low, high):
        for c in range(found.bounds[p], found.bounds[p + 1]):
            if found.fields[c, ORIGIN] != line[0]:
                line[0], height = found.fields[c, ORIGIN], 1
                scene = scene_of(given.text, line[0])
                while height < len(line) and nodes[line[height - 1], PARENT] != NONE:
                    line[height], height = nodes[line[height - 1], PARENT], height + 1
            row = c - found.bounds[low]
            _describe(
                given, p, edges[p], found.fields[c], scene, line[:height], read, out[row], data,
                ends[row * len(paths.NAMES) :],
            )  # fmt: skip


def read(given: Given, found: Candidates, number: Callable[[Names], Ids]) -> Ids:
    """(candidates, ATOMS). `number` gives ids to the strings of paths.py."""
    atoms, line = np.empty((len(found.fields), len(ATOMS)), np.int32), np.empty(64, np.int64)
    after = given.bounds.searchsorted(given.places[:, 0], "right")
    edges = np.stack([given.bounds[after - 1], given.bounds[after]], axis=1)
    for low, high in runs(found.bounds, _CHUNK):
        mine = atoms[found.bounds[low] : found.bounds[high]]
        ends = np.empty(len(mine) * len(paths.NAMES) + 1, np.int64)
        data = np.empty(len(ends) * paths.LONGEST + SLACK, np.uint8)
        _read(given, found, edges, low, high, _READ, line, mine, data, ends)
        mine[:, -len(paths.NAMES) :] = number(Names(data, ends)).reshape(-1, len(paths.NAMES))
    return atoms
