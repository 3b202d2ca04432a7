"""Constituency trees as labelled dependency trees. phrases.py turns them back.

See Fernández-González and Martins (2015), "Parsing as reduction". A word's spine is the branching
phrases that it heads, from the lowest. The arc label "S VP#1" says that its word attaches in a VP
with a unary S above it, one step further up its head's spine than the last dependent on that side
did; the nearest dependent counts from the lowest phrase. The root's label is "TOP#root" if the
tree has such a unary node outermost, or else "root".
"""

from spanwright.grammars.heads import Heads, is_tag
from spanwright.trees import Tree

ROOT = "root"
_UNNAMED = "X"  # The phrase of a dependent whose label names none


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


def read_label(label: str, is_root: bool) -> tuple[list[str], int]:
    """The phrases that an arc makes, from the lowest, and its step."""
    phrases, mark, step = label.rpartition("#")
    if is_root:
        return [phrases] * bool(mark and step == ROOT), 0
    if mark and step.isdecimal() and len(step) < 9:
        return phrases.split(" ")[::-1], int(step)
    return [_UNNAMED], 0
