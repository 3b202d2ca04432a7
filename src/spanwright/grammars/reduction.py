"""Constituency trees as labelled dependency trees, and back.

See Fernández-González and Martins (2015), "Parsing as reduction". A word's spine is the branching
phrases that it heads, from the lowest. The arc label "S VP#1" says that its word attaches in a VP
with a unary S above it, one step further up its head's spine than the last dependent on that side
did; the nearest dependent counts from the lowest phrase. The root's label is "TOP#root" if the
tree has such a unary node outermost, or else "root".
"""

from collections.abc import Sequence
from functools import lru_cache

from spanwright.grammars.heads import Heads, is_tag
from spanwright.trees import Tree

ROOT = "root"
_UNNAMED = ("X",)  # The phrase of a dependent whose label names none


def encode(tree: Tree, heads: Heads) -> tuple[list[int], list[str], list[str]]:
    """Each word's head (from 1; 0 for the root), arc label, and unary chain over its tag or ""."""
    top = ROOT
    if not is_tag(tree) and len(tree.children) == 1 and isinstance(tree.children[0], Tree):
        top, tree = f"{tree.label}#{ROOT}", tree.children[0]
    parents: list[int] = []
    levels: list[int] = []  # Where each word attaches on its head's spine
    spines: list[list[list[str]]] = []  # The labels over each word's tag, then of each phrase
    open_nodes: list[tuple[Tree, list[tuple[str, int]]]] = [(tree, [])]  # Children's labels, heads
    for item in tree.walk():
        if isinstance(item, Tree):
            open_nodes.append((item, []))
        elif item is None:
            node, children = open_nodes.pop()
            if is_tag(node):
                head = len(parents)
                parents.append(0)
                levels.append(0)
                spines.append([[]])
            elif len(children) == 1:
                head = children[0][1]
                spines[head][-1].append(node.label)
            else:
                head = children.pop(heads(node.label, [label for label, _ in children]))[1]
                for _, word in children:
                    parents[word], levels[word] = head + 1, len(spines[head])
                spines[head].append([node.label])
            open_nodes[-1][1].append((node.label, head))

    names = [[" ".join(reversed(labels)) for labels in spine] for spine in spines]
    labels = [top] * len(parents)
    for step in 1, -1:  # Right dependents, then left ones, each from the nearest
        reached = [1] * len(parents)
        for word in range(len(parents))[::step]:
            head, level = parents[word] - 1, levels[word]
            if head >= 0 and (word - head) * step > 0:
                labels[word] = f"{names[head][level]}#{level - reached[head]}"
                reached[head] = level
    return parents, labels, [spine[0] for spine in names]


@lru_cache(maxsize=1 << 14)
def _read(label: str) -> tuple[tuple[str, ...], int]:
    """An arc's phrases from the lowest, and its step."""
    phrases, mark, step = label.rpartition("#")
    if mark and step.isdecimal():
        return tuple(reversed(phrases.split(" "))), int(step)
    return _UNNAMED, 0


def decode(
    words: Sequence[str],
    tags: Sequence[str],
    heads: Sequence[int],
    labels: Sequence[str],
    chains: Sequence[str],
) -> Tree:
    """The inverse of `encode`, for any projective tree with any labels.

    Where the dependents in one phrase disagree about it, the nearest on the right wins, or else
    the nearest on the left. Several roots become the children of one node.
    """
    nodes = [Tree(tag, (word,)) for tag, word in zip(tags, words, strict=True)]
    dependents: dict[int, list[int]] = {}
    for word, head in enumerate(heads):
        dependents.setdefault(head - 1, []).append(word)
        if chains[word]:
            for name in reversed(chains[word].split(" ")):
                nodes[word] = Tree(name, (nodes[word],))
    roots = dependents.get(-1, [])
    downward = [word for word in roots if word in dependents]
    for head in downward:
        downward += filter(dependents.__contains__, dependents[head])
    for head in reversed(downward):
        nodes[head] = _spine(head, dependents[head], labels, nodes)

    top, mark, kind = labels[roots[0]].rpartition("#") if roots else ("", "", "")
    if mark and kind == ROOT:
        return Tree(top, map(nodes.__getitem__, roots))
    return nodes[roots[0]] if len(roots) == 1 else Tree(*_UNNAMED, map(nodes.__getitem__, roots))


def _spine(head: int, dependents: list[int], labels: Sequence[str], nodes: list[Tree]) -> Tree:
    """A head with all its dependents, which are in order and complete."""
    if len(dependents) == 1:  # The commonest case
        (word,) = dependents
        pair = (nodes[word], nodes[head]) if word < head else (nodes[head], nodes[word])
        names = _read(labels[word])[0]
        node = Tree(names[0], pair)
        for name in names[1:]:
            node = Tree(name, (node,))
        return node

    phrases: dict[int, tuple[tuple[str, ...], list[Tree], list[Tree]]] = {}  # Names, left, right
    for side, ordered in (True, dependents), (False, reversed(dependents)):
        level = 0
        for word in ordered:
            if (word > head) is side:
                names, step = _read(labels[word])
                level += step
                if level not in phrases:
                    phrases[level] = names, [], []
                _, left, right = phrases[level]
                (right if side else left).append(nodes[word])
    node = nodes[head]
    for level in sorted(phrases):
        names, left, right = phrases[level]
        node = Tree(names[0], [*left[::-1], node, *right])
        for name in names[1:]:
            node = Tree(name, (node,))
    return node
