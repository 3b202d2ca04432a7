"""What text and SVG share: where the nodes of a tree go, and a sentence's arcs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from unicodedata import bidirectional

import numpy as np

from spanwright.doc import Doc
from spanwright.errors import CorpusError, counted, quoted
from spanwright.trees import Tree

# Characters that steer a terminal, reverse the rest of a line, or may not stand in XML
_UNSAFE = (
    *range(32), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A),
    *range(0xD800, 0xE000), 0xFFFE, 0xFFFF,
)  # fmt: skip
_REPLACEMENTS = dict.fromkeys(_UNSAFE, "�") | dict.fromkeys(map(ord, "\t\n\r"), " ")


def visible(text: str) -> str:
    return text.translate(_REPLACEMENTS)


def is_right_to_left(text: str) -> bool:
    """Whether most of its first letters run that way."""
    if text.isascii():
        return False
    kinds = list(map(bidirectional, text[:1000]))
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")


@dataclass(slots=True, eq=False)
class Node:
    text: str
    kind: str  # "phrase", "tag" or "word"
    depth: int
    children: list["Node"] = field(default_factory=list)
    left: int = 0  # Of the room that it shares with all below it
    room: int = 0
    x: int = 0  # Of its middle


def placed(tree: Tree, measure: Callable[[str], int], gap: int) -> list[Node]:
    """Nodes and words, parents first. Each has room for its text, and sits over its children."""
    nodes: list[Node] = []
    above: list[Node] = []
    for item in tree.walk():
        if item is None:
            above.pop()
            continue
        if isinstance(item, Tree):
            node = Node(visible(item.label), "tag" if item.is_tag else "phrase", len(above))
        else:
            node = Node(visible(item), "word", len(above))
        nodes.append(node)
        if above:
            above[-1].children.append(node)
        if isinstance(item, Tree):
            above.append(node)
    for node in reversed(nodes):
        node.room = max(max(1, measure(node.text)) + gap, sum(c.room for c in node.children))
    for node in nodes:
        filled = sum(child.room for child in node.children)
        left = node.left + (node.room - gap - 1) // 2 - (filled - gap - 1) // 2
        for child in node.children:
            child.left, left = left, left + child.room
    for node in reversed(nodes):
        size, children = max(1, measure(node.text)), node.children
        least = node.left + (size - 1) // 2
        wish = (children[0].x + children[-1].x) // 2 if children else least
        node.x = min(max(wish, least), least + node.room - gap - size)
    return nodes


class Arcs(NamedTuple):
    """One sentence's dependencies."""

    words: list[str]
    heads: list[int | None]  # Counted from 0. The root has -1, and an unattached word None.
    relations: list[str]
    notes: list[list[str]]  # Other layers to show
    order: list[int]  # Each word comes after its head.


def has_heads(doc: Doc) -> bool:
    return any(head != "_" for head in doc.token_layers.get("head", ()))


def arcs_of(doc: Doc, notes: Sequence[str] = ("upos",)) -> Iterator[Arcs]:
    layers = doc.token_layers
    blank = ["_"] * len(layers["head"])
    columns = [doc.words, layers.get("deprel", blank), *(layers.get(x, blank) for x in notes)]
    for start, end in pairwise(doc.sentence_bounds.tolist()):
        words, *labels = ([visible(x) for x in column[start:end]] for column in columns)
        relations, *others = (["" if x == "_" else x for x in column] for column in labels)
        heads = [_head(doc, token, end - start) for token in range(start, end)]
        order = [word for word, head in enumerate(heads) if head is None or head < 0]
        below = dependents(heads)
        for word in order:  # Grows as it goes.
            order += below[word]
        if len(order) < len(heads):
            lost = min(set(range(len(heads))).difference(order))
            raise CorpusError(
                f"{doc.where(start + lost)}: following the heads from word {lost + 1} goes round "
                "in a circle. Change a head so that every word reaches the root, 0."
            )
        yield Arcs(words, heads, relations, list(filter(any, others)), order)


def _head(doc: Doc, token: int, length: int) -> int | None:
    head = doc.token_layers["head"][token]
    if head == "_":
        return None
    if not (head.isdecimal() and len(head) < 10 and int(head) <= length):
        raise CorpusError(
            f"{doc.where(token)}: a head is {quoted(head)}, but the sentence has "
            f"{counted(length, 'word')}. Use 1 to {length}, or 0 for the root."
        )
    return int(head) - 1


def dependents(heads: list[int | None]) -> list[list[int]]:
    below: list[list[int]] = [[] for _ in heads]
    for word, head in enumerate(heads):
        if head is not None and head >= 0:
            below[head].append(word)
    return below


def stacked(ranges: Sequence[tuple[int, int]]) -> list[int]:
    """Drop half-open ranges on top of each other in turn. The level of each, from 1."""
    skyline = np.zeros(max((end for _, end in ranges), default=0), np.int64)
    levels = []
    for start, end in ranges:
        levels.append(int(skyline[start:end].max()) + 1)
        skyline[start:end] = levels[-1]
    return levels
