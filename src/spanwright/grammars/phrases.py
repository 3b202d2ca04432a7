"""Constituency trees as arrays, built from the labelled arcs of reduction.py."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints, bounds_of, numbered
from spanwright.grammars.reduction import read_label
from spanwright.kernel import inline, kernel
from spanwright.trees import Tree

# A node's fields. Words count through all the sentences, and node t is the tag over word t.
LABEL, PARENT, START, END, HEAD, FIRST, LAST, BEFORE, AFTER = range(9)
NONE = -1  # As a node, this is the last row, all of whose fields are NONE.
_LEFT, _RIGHT, _FARTHER, _TOP, _UNDER = range(5)


class _Labels(NamedTuple):
    """Label n makes the phrases names[bounds[n] : bounds[n + 1]], from the lowest."""

    bounds: Ints
    names: Ints
    steps: Ints


@inline
def _stack(labels: _Labels, label: int, below: int, head: int, nodes: Ints, count: int) -> int:
    """Put a label's phrases over a node, and return the new count of nodes."""
    for name in labels.names[labels.bounds[label] : labels.bounds[label + 1]]:
        nodes[count, LABEL], nodes[count, HEAD], nodes[below, PARENT] = name, head, count
        below, count = count, count + 1
    return count


@kernel
def _build(heads: Ints, arcs: Ints, chains: Ints, labels: _Labels, links: Ids, nodes: Ints) -> int:
    words = count = len(heads)
    for step in -1, 1:  # Each head's dependents on each side, from the nearest
        for n in range(words):
            word = n if step < 0 else words - 1 - n
            head, side = heads[word], _LEFT if step < 0 else _RIGHT
            if head != NONE and (word - head) * step > 0:
                links[word, _FARTHER], links[head, side] = links[head, side], word
    for head in range(words):
        nodes[head, HEAD], top, before = head, head, count
        count = _stack(labels, chains[head], top, head, nodes, count)
        left, right, low, high = links[head, _LEFT], links[head, _RIGHT], 0, 0
        while left != NONE or right != NONE:
            top, before = count - 1 if count > before else top, count
            on_left = low + labels.steps[arcs[left]] if left != NONE else 1 << 60
            on_right = high + labels.steps[arcs[right]] if right != NONE else 1 << 60
            level = min(on_left, on_right)
            count = _stack(
                labels, arcs[right if on_right == level else left], top, head, nodes, count
            )
            while left != NONE and low + labels.steps[arcs[left]] == level:
                links[left, _UNDER], left, low = before, links[left, _FARTHER], level
            while right != NONE and high + labels.steps[arcs[right]] == level:
                links[right, _UNDER], right, high = before, links[right, _FARTHER], level
        links[head, _TOP] = top = count - 1 if count > before else top
        if heads[head] == NONE:
            count = _stack(labels, arcs[head], top, head, nodes, count)
    for word in range(words):
        if heads[word] != NONE:
            nodes[links[word, _TOP], PARENT] = links[word, _UNDER]
    for word in range(words):  # A node joins its parent's children when its first word is met.
        node = word
        while node != NONE and nodes[node, START] == NONE:
            nodes[node, START], parent = word, nodes[node, PARENT]
            if parent != NONE:
                nodes[node, BEFORE] = earlier = nodes[parent, LAST]
                nodes[
                    parent if earlier == NONE else earlier, FIRST if earlier == NONE else AFTER
                ] = node
                nodes[parent, LAST] = node
            node = parent
    for word in range(words - 1, -1, -1):
        node = word
        while node != NONE and nodes[node, END] == NONE:
            nodes[node, END], node = word + 1, nodes[node, PARENT]
    return count


@kernel
def _close(nodes: Ints, words: int, order: Ids) -> None:
    """Each node's label and count of children, with children before their parents."""
    done = 0
    for word in range(words):
        node = word
        while node != NONE and nodes[node, END] == word + 1:
            order[done, 0], order[done, 1], child = nodes[node, LABEL], 0, nodes[node, FIRST]
            while child != NONE:
                order[done, 1], child = order[done, 1] + 1, nodes[child, AFTER]
            node, done = nodes[node, PARENT], done + 1


class Phrases(NamedTuple):
    nodes: Ints
    names: list[str]  # Of the labels. A tag's label is NONE.

    @classmethod
    def of(cls, heads: Ints, bounds: Ints, arcs: Sequence[str], chains: Sequence[str]) -> "Phrases":
        """The inverse of `reduction.encode`, for projective trees with one root and any labels.

        Where the dependents in one phrase disagree about it, the nearest on the right wins, or else
        the nearest on the left.
        """
        (arc_ids, arc_names), (chain_ids, chain_names) = numbered(arcs), numbered(chains)
        read = [read_label(name, is_root) for is_root in (False, True) for name in arc_names]
        read += [(name.split(" ")[::-1] if name else [], 0) for name in chain_names]
        ids, names = numbered([name for phrases, _ in read for name in phrases])
        sizes = np.array([len(phrases) for phrases, _ in read], np.int64)
        labels = _Labels(bounds_of(sizes), ids, np.array([step for _, step in read], np.int64))
        arc_ids, chain_ids = arc_ids + len(arc_names) * (heads == 0), chain_ids + 2 * len(arc_names)
        room = len(heads) + sizes[arc_ids].sum() + sizes[chain_ids].sum() + 1
        nodes, links = np.full((room, 9), NONE), np.full((len(heads), 5), NONE, np.int32)
        places = np.where(heads, heads - 1 + bounds[:-1].repeat(np.diff(bounds)), NONE)
        return cls(nodes[: 1 + _build(places, arc_ids, chain_ids, labels, links, nodes)], names)

    def trees(self, words: Sequence[str], tags: Sequence[str]) -> list[Tree]:
        """One for each sentence."""
        order, stack = np.empty((len(self.nodes) - 1, 2), np.int32), list[Tree]()
        _close(self.nodes, len(words), order)
        leaves = map(Tree, tags, zip(words))
        for label, size in zip(*order.T.tolist(), strict=True):
            if size:
                stack[-size:] = (Tree(self.names[label], stack[-size:]),)
            else:
                stack.append(next(leaves))
        return stack
