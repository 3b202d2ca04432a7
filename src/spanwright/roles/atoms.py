"""The values that templates read of a predicate and one of its candidates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Bytes, Ids, Ints, runs
from spanwright.grammars.phrases import AFTER, BEFORE, END, LABEL, NONE, PARENT, START
from spanwright.kernel import inline, kernel
from spanwright.names import SLACK, Names
from spanwright.roles import categories as are
from spanwright.roles import paths
from spanwright.roles.pruning import FROM, KIND, NODE, ORIGIN, TO, VOTES, Candidates
from spanwright.roles.scene import (
    ATTRIBUTES,
    CUE,
    TAG,
    Text,
    category,
    content_of,
    main_verb,
    scene_of,
    word_of,
)

# Words, each of which gives an atom for each of these attributes: "head.tag"
WORDS = (
    "predicate", "auxiliary", "governor", "support", "bridge", "next", "head", "content", "first",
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


@inline
def _bucket(count: int) -> int:
    return count if count < 4 else 4 if count < 6 else 5 if count < 10 else 6 if count < 18 else 7


@kernel
def _read(
    given: Given, found: Candidates, edges: Ints, low: int, high: int, read: Ints, line: Ids, out: Ids,
    data: Bytes, ends: Ints,
) -> None:  # fmt: skip
    text, nodes, table = given.text, given.text.forest.nodes, given.text.table
    ends[0], origin, scene, depth = 0, NONE, scene_of(text, 0), 0
    for p in range(low, high):
        place, lowest, highest = given.places[p], edges[0, p], edges[1, p]
        for c in range(found.bounds[p], found.bounds[p + 1]):
            fields, row = found.fields[c], c - found.bounds[low]
            start, end, node = fields[FROM], fields[TO], fields[NODE]
            if fields[ORIGIN] != origin:
                origin, depth = fields[ORIGIN], 0
                scene, line[0] = scene_of(text, origin), origin
                while depth < len(line) - 1 and nodes[line[depth], PARENT] != NONE:
                    line[depth + 1], depth = nodes[line[depth], PARENT], depth + 1

            # Up the predicate's line to the lowest node that holds the candidate too
            height = clauses = nearer = 0
            bridge = NONE
            while height < depth and not (
                nodes[line[height], START] <= nodes[node, START]
                and nodes[line[height], END] >= nodes[node, END]
            ):
                clauses += category(text, line[height]) == are.CLAUSE
                sister = nodes[line[height], BEFORE]
                height += 1
                verb = main_verb(text, line[height])
                bridge = verb if verb != NONE and verb != origin else bridge
                nearer += (
                    category(text, sister) == are.NOMINAL
                    and nodes[sister, START] > nodes[node, START]
                )
            governing, steps = nodes[node, PARENT], height
            above = node
            while above != line[height] and above != NONE and steps < 15:
                above, steps = nodes[above, PARENT], steps + 1
            for _ in range(paths.STEPS):
                if not are.CLAUSE <= category(text, governing) <= are.VERBAL:
                    governing = nodes[governing, PARENT]
            is_after, ordinal, sister = start >= place[1], 0, node
            for _ in range(6):
                sister = nodes[sister, BEFORE if is_after else AFTER]
                ordinal += sister != NONE and nodes[sister, LABEL] == nodes[node, LABEL]
            gap = (
                (place[1], np.int64(start))
                if is_after
                else (np.int64(end), max(place[0], np.int64(end)))
            )
            verbs = cue = 0
            for word in range(gap[0], min(gap[1], gap[0] + 30)):
                verbs += are.VERB <= text.categories[table[word, TAG]] <= are.PARTICIPLE
            content = word_of(text, content_of(text, node))
            for word in range(start, min(end, start + 4)):
                cue = max(cue, table[word, CUE])
            cue = max(cue, table[content, CUE])

            words = (
                word_of(text, origin), word_of(text, scene.auxiliary), word_of(text, scene.governor),
                word_of(text, scene.support), word_of(text, bridge),
                np.int64(place[1] if place[1] < highest else NONE), word_of(text, node), content,
                np.int64(start), np.int64(start + 1 if start + 1 < end else NONE), np.int64(end - 1),
                np.int64(start - 1 if start > lowest else NONE), np.int64(end if end < highest else NONE),
                word_of(text, nodes[node, PARENT]), word_of(text, nodes[node, BEFORE]),
                word_of(text, nodes[node, AFTER]), word_of(text, line[height]),
            )  # fmt: skip
            for k in range(len(read)):
                out[row, k] = table[words[read[k, 0]], read[k, 1]]
            k, own = len(read), given.own[p]
            for other in (
                np.int64(node), np.int64(nodes[node, PARENT]), np.int64(nodes[node, BEFORE]),
                np.int64(nodes[node, AFTER]), np.int64(governing), np.int64(line[height]),
            ):  # fmt: skip
                out[row, k], k = nodes[other, LABEL], k + 1
            for value in (
                scene.voice, 1 if is_after else 0 if end <= place[0] else 2, np.int64(fields[KIND]),
                np.int64(fields[VOTES]),
                _bucket(gap[1] - gap[0]), _bucket(np.int64(end - start)), min(steps, 15), min(ordinal, 3),
                min(clauses, 3), min(verbs, 3), 0 if scene.subject == NONE else 1 + (scene.subject == node),
                min(nearer, 2), np.int64(given.exact), cue, np.int64(own[0]), np.int64(own[1]), np.int64(own[2]),
            ):  # fmt: skip
                out[row, k], k = value, k + 1
            paths.write(text, scene, node, line, height, gap, data, ends, row * len(paths.NAMES))


def read(given: Given, found: Candidates, number: Callable[[Names], Ids]) -> Ids:
    """(candidates, ATOMS). `number` gives ids to the strings of paths.py."""
    atoms, line = np.empty((len(found.fields), len(ATOMS)), np.int32), np.empty(64, np.int32)
    edges = given.bounds[
        given.bounds.searchsorted(given.places[:, 0], "right") - np.array([[1], [0]])
    ]
    for low, high in runs(found.bounds, _CHUNK):
        mine = atoms[found.bounds[low] : found.bounds[high]]
        ends = np.empty(len(mine) * len(paths.NAMES) + 1, np.int64)
        data = np.empty(len(ends) * paths.LONGEST + SLACK, np.uint8)
        _read(given, found, edges, low, high, _READ, line, mine, data, ends)
        mine[:, -len(paths.NAMES) :] = number(Names(data, ends)).reshape(-1, len(paths.NAMES))
    return atoms
