"""Trees in box-drawing characters. Widths count a terminal's cells."""

from collections import defaultdict
from collections.abc import Iterator

from rich.cells import cell_len

from spanwright.drawing.layout import Arcs, Node, dependents, placed, stacked
from spanwright.trees import Tree

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOXES = " │││─┘┐┤─└┌├─┴┬┼"  # By the sum of the directions in which a cell has a line
_GAP = 2
_COLUMN = 22  # A longer word, such as an address, pushes only its own line out.
_FOR_WORDS = 30  # Cells that lines and indentation leave free


def tree(root: Tree, width: int) -> list[str]:
    """Upright if that fits, or else on its side, or else as an outline."""
    nodes = placed(root, cell_len, _GAP)
    if nodes[0].room - _GAP <= width:
        return _upright(nodes)
    return _sideways(nodes[0], width) or _outline(nodes[0], width)


def _upright(nodes: list[Node]) -> list[str]:
    """The words on the last line, and each node as low as it can be."""
    rows: defaultdict[int, dict[int, str]] = defaultdict(dict)  # Texts by their first column
    heights: dict[Node, int] = {}
    for node in reversed(nodes):
        step = 1 if node.kind == "tag" else 2
        height = heights[node] = max((heights[child] + step for child in node.children), default=0)
        text = node.text if cell_len(node.text) else node.text + "·"
        rows[height][node.x - (cell_len(text) - 1) // 2] = text
        if node.kind == "phrase" and node.children:
            rows[height - 1].update(_bar(node.x, [child.x for child in node.children]))
            for child in node.children:
                for row in range(heights[child] + 1, height - 1):
                    rows[row][child.x] = "│"
    lines = []
    for height in sorted(rows, reverse=True):
        line, used = "", 0
        for column, text in sorted(rows[height].items()):
            line += " " * (column - used) + text
            used = column + cell_len(text)
        lines.append(line)
    return lines


def _bar(parent: int, children: list[int]) -> Iterator[tuple[int, str]]:
    first, last = min(parent, children[0]), max(parent, children[-1])
    for x in range(first, last + 1):
        across = _LEFT * (x > first) + _RIGHT * (x < last)
        yield x, _BOXES[across + _UP * (x == parent) + _DOWN * (x in children)]


def _title(node: Node) -> str:
    """A node's text. A tag's has its word."""
    return f"{node.text} {node.children[0].text}" if node.kind == "tag" else node.text or "·"


def _sideways(root: Node, width: int) -> list[str] | None:
    """A line for each word. None if one is too long."""
    lines = []
    todo = [(root, "", "")]  # A node, what comes before it on its line, and on the later ones
    while todo:
        node, before, later = todo.pop()
        line = before + _title(node)
        if cell_len(line) > width:
            return None
        if node.kind != "phrase" or not node.children:
            lines.append(line)
            continue
        later += " " * cell_len(_title(node))
        for child in reversed(node.children):
            is_first, is_last = child is node.children[0], child is node.children[-1]
            joint = _BOXES[_RIGHT + (_LEFT if is_first else _UP) + _DOWN * (not is_last)]
            start = f"{line}─{joint}─" if is_first else f"{later} {joint}─"
            todo.append((child, start, later + ("   " if is_last else " │ ")))
    return lines


def _outline(root: Node, width: int) -> list[str]:
    """A line for each node. Too deep a line starts with the number of levels that it leaves out."""
    most = max(4, (width - _FOR_WORDS) // 2)
    lines = []
    rails: list[str] = []  # For each level above a node: whether more children follow there
    todo = [(root, True)]
    while todo:
        node, is_last = todo.pop()
        del rails[max(0, node.depth - 1) :]
        hidden = max(0, len(rails) - most // 2) // (most // 2) * (most // 2)
        margin = f"+{hidden} " * bool(hidden) + "".join(rails[hidden:])
        joint = "" if node is root else "└ " if is_last else "├ "
        lines.append(margin + joint + _title(node))
        rails.append("  " if is_last else "│ ")
        if node.kind == "phrase":
            todo += [(child, child is node.children[-1]) for child in reversed(node.children)]
    return lines


def arcs(sentence: Arcs, width: int) -> list[str]:
    """A line for each word: the tree, its number, the word, its relation and head, and notes."""
    links = [
        relation if head is None or head < 0 else f"{relation} of {head + 1}".lstrip()
        for relation, head in zip(sentence.relations, sentence.heads, strict=True)
    ]
    count = len(sentence.words)
    numbered = [f"{n:>{len(str(count))}} {word}" for n, word in enumerate(sentence.words, 1)]
    columns = [numbered, links, *sentence.notes]
    last = columns.pop()
    sizes = [max((n for n in map(cell_len, c) if n <= _COLUMN), default=0) + _GAP for c in columns]
    branches = _branches(sentence, width - sum(sizes), width - _FOR_WORDS)
    lines = []
    for word, (branch, rails) in enumerate(branches):
        line = branch
        for column, size in zip(columns, sizes, strict=True):
            line += column[word] + " " * max(_GAP, size - cell_len(column[word]))
        if not sentence.notes or cell_len(line + last[word]) <= width:
            lines.append((line + last[word]).rstrip())
        else:  # The last note, which may be a long list of features, goes beneath.
            margin = rails + " " * sizes[0]
            lines.append(line.rstrip())
            lines += [margin + part for part in _wrapped(last[word], width - len(margin))]
    return lines


def _wrapped(features: str, room: int) -> list[str]:
    """In lines that break after a bar."""
    first, *others = features.split("|")
    lines = [first] if features else []
    for feature in others:
        lines[-1] += "|"
        if cell_len(lines[-1] + feature) < room:
            lines[-1] += feature
        else:
            lines.append(feature)
    return lines


def _branches(sentence: Arcs, room: int, most: int) -> list[tuple[str, str]]:
    """For each word: the tree's part of its line, and what continues below that.

    A head and its dependents hang on one upright line, to the left of all that they enclose.
    Where a word's own line passes another head's without joining it, it has a gap: ─│─.
    """
    below = dependents(sentence.heads)
    heads = [word for word in reversed(sentence.order) if below[word]]
    ranges = [(min(head, below[head][0]), max(head, below[head][-1]) + 1) for head in heads]
    lanes = dict(zip(heads, stacked(ranges), strict=True))  # Counted leftwards from the words
    outside = max(lanes.values(), default=0) + 1
    if outside > most:  # The heads' numbers must do.
        return [("", "")] * len(below)
    step = 2 if 2 * outside + _FOR_WORDS // 2 <= room else 1
    grid = [[0] * (outside * step + 1) for _ in below]
    for head, (start, end) in zip(heads, ranges, strict=True):
        for row in range(start, end):
            grid[row][lanes[head] * step] = _UP * (row > start) + _DOWN * (row < end - 1)
    found = []
    for word, (cells, parent) in enumerate(zip(grid, sentence.heads, strict=True)):
        rails = "".join("│" if cell & _DOWN else " " for cell in reversed(cells))
        own = lanes.get(word, 0) * step
        origin = own if parent is None else lanes.get(parent, outside) * step
        for x in range(origin + 1):
            if not cells[x] or x in (own, origin):
                cells[x] |= _RIGHT + _LEFT * (x < origin)
        found.append(("".join(_BOXES[cell] for cell in reversed(cells)) + " ", rails + " "))
    return found
