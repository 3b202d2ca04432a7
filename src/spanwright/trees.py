"""Constituency trees. Nothing here recurses, so a tree may be nested to any depth."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from spanwright.errors import CorpusError, counted, quoted

ROUND, SQUARE = "()", "[]"
TRACE = "-NONE-"  # The tag of an empty element
COMMENTS = ("#", "%", ";", "*x*", "<")  # How a line between trees may start

_NAMES = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}
_BRACKETS = {name: bracket for bracket, name in _NAMES.items()}
_NAME = re.compile("|".join(_BRACKETS))
_ALL_ESCAPES = str.maketrans(_NAMES)
_SPACES = dict.fromkeys(" \t\n\r\f\v", "\xa0")
_ESCAPES = {
    pair: str.maketrans(_SPACES | {bracket: _NAMES[bracket] for bracket in pair})
    for pair in (ROUND, SQUARE)
}
_PIECES = {
    ROUND: re.compile(r"[()]|[^\s()]+", re.ASCII),
    SQUARE: re.compile(r"[\[\]]|[^\s\[\]]+", re.ASCII),
}
_FUNCTION_TAGS = re.compile(r"[-=].*")


class Tree:
    """A label over trees and words. In a treebank, each word is the only child of its tag."""

    __slots__ = "children", "label"

    def __init__(self, label: str, children: Iterable["Tree | str"] = ()) -> None:
        self.label, self.children = label, list(children)

    @classmethod
    def parse(cls, text: str) -> "Tree":
        """From the bracketed form, with round or square brackets."""
        brackets = SQUARE if text.lstrip().startswith("[") else ROUND
        trees = [tree for tree, _ in read_trees(text.split("\n"), quoted(text), brackets)]
        if len(trees) != 1:
            raise CorpusError(f"{quoted(text)} holds {counted(len(trees), 'tree')}. Give one.")
        return trees[0]

    def walk(self) -> Iterator["Tree | str | None"]:
        """Each node as it opens, each word, and None as a node closes."""
        stack: list[Tree | str | None] = [self]
        while stack:
            yield (item := stack.pop())
            if isinstance(item, Tree):
                stack += None, *reversed(item.children)

    def leaves(self) -> Iterator[tuple[str, "Tree"]]:
        """Each word or trace, with the node just above it."""
        above: list[Tree] = []
        for item in self.walk():
            if isinstance(item, Tree):
                above.append(item)
            elif item is None:
                above.pop()
            else:
                yield item, above[-1]

    @property
    def words(self) -> list[str]:
        """All the leaves. For those that are not traces, ask the `bare` tree."""
        return [item for item in self.walk() if isinstance(item, str)]

    @property
    def tags(self) -> list[str]:
        """The label just above each word."""
        return [node.label for _, node in self.leaves()]

    @property
    def is_tag(self) -> bool:
        """Whether this is a preterminal: a node over one word and nothing else."""
        return len(self.children) == 1 and isinstance(self.children[0], str)

    def bare(self) -> "Tree":
        """A copy without traces, the nodes that they leave empty, function tags and indices."""
        stack = [Tree("")]
        for item in self.walk():
            if isinstance(item, Tree):
                stack.append(Tree(item.label if item.is_tag else category(item.label)))
            elif item is not None:
                stack[-1].children.append(item)
            elif (node := stack.pop()).children and node.label != TRACE:
                stack[-1].children.append(node)
        kept = stack[0].children
        return kept[0] if kept and isinstance(kept[0], Tree) else Tree(category(self.label))

    def spans(self, tags: bool = False) -> list[tuple[str, int, int]]:
        """(label, start, end) in words for each phrase, and perhaps each tag; parents first."""
        nodes: list[Tree] = []
        ranges: list[list[int]] = []
        still_open: list[list[int]] = []
        position = 0
        for item in self.walk():
            if isinstance(item, Tree):
                nodes.append(item)
                ranges.append([position])
                still_open.append(ranges[-1])
            elif item is None:
                still_open.pop().append(position)
            else:
                position += 1
        return [
            (node.label, start, end)
            for node, (start, end) in zip(nodes, ranges, strict=True)
            if tags or not node.is_tag
        ]

    def bracketed(self, brackets: str = ROUND) -> str:
        """On one line, with "()" or "[]". Such a bracket in a word is written -LRB- or the like."""
        (opening, closing), escapes = tuple(brackets), _ESCAPES[brackets]
        pieces = []
        for item in self.walk():
            if item is None:
                pieces.append(closing)
            elif isinstance(item, Tree):
                pieces.append(f" {opening}{item.label.translate(escapes)}")
            else:
                word = item.translate(_ALL_ESCAPES) if isinstance(item, _Escaped) else item
                pieces.append(f" {word.translate(escapes)}")
        return "".join(pieces)[1:]

    def draw(self, format: str = "text", width: int = 80) -> str:
        """A picture, as "text" that is laid out for this many columns, or as "svg"."""
        from spanwright import drawing

        return drawing.draw(self, format, width)

    def _repr_svg_(self) -> str | None:
        from spanwright.drawing import html

        return self.draw("svg") if html.fits_notebook(self) else None

    def _repr_html_(self) -> str:
        from spanwright.drawing import html

        return html.for_notebook(self)

    def __str__(self) -> str:
        return self.bracketed()

    def __repr__(self) -> str:
        return f"Tree({quoted(str(self), 200)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy a flat list, in which a label is a tuple of one."""
        return _rebuilt, ([(x.label,) if isinstance(x, Tree) else x for x in self.walk()],)


def _rebuilt(items: list[tuple[str] | str | None]) -> Tree | str:
    stack = [Tree("")]
    for item in items:
        if isinstance(item, tuple):
            stack[-1].children.append(child := Tree(item[0]))
            stack.append(child)
        elif item is None:
            stack.pop()
        else:
            stack[-1].children.append(item)
    return stack[0].children[0]


class _Escaped(str):
    """A word that was read with -LSB- or -LCB-. Treebanks differ, so it is written as it came."""

    __slots__ = ()


def _unescaped(piece: str) -> str:
    word = _NAME.sub(lambda match: _BRACKETS[match[0]], piece)
    return word if word == piece or word.translate(_ESCAPES[ROUND]) == piece else _Escaped(word)


def retagged(trees: Iterable[Tree], tags: Iterable[str]) -> list[Tree]:
    """Copies with these tags, one for each word that is not a trace, on their preterminals."""
    copies, rest = deepcopy(list(trees)), iter(tags)
    for tree in copies:
        for _, node in tree.leaves():
            if node.label != TRACE:
                tag = next(rest)
                node.label = tag if node.is_tag else node.label
    return copies


def category(label: str) -> str:
    """A label without function tags and indices: NP for NP-SBJ-1, but -LRB- for -LRB-."""
    return label if label.startswith(("-", "=")) else _FUNCTION_TAGS.sub("", label)


def read_trees(lines: Iterable[str], source: str, brackets: str) -> Iterator[tuple[Tree, int]]:
    """Each tree, and the number of its first line. Trees may share a line, or take many."""
    (opening, closing), pieces = tuple(brackets), _PIECES[brackets].findall
    stack: list[Tree] = []
    first_line, wants_label = 0, False
    for number, line in enumerate(lines, 1):
        line = line.strip().lstrip("\ufeff")
        if not stack and line.startswith(COMMENTS):
            continue
        for piece in pieces(line):
            if piece == opening:
                node = Tree("")
                if stack:
                    stack[-1].children.append(node)
                else:
                    first_line = number
                stack.append(node)
            elif not stack:
                raise CorpusError(f"{source}:{number}: {_outside(piece, brackets, first_line)}")
            elif piece == closing:
                node = stack.pop()
                if not stack:
                    yield node, first_line
            elif wants_label:
                stack[-1].label = piece
            else:
                stack[-1].children.append(_unescaped(piece) if "B-" in piece else piece)
            wants_label = piece == opening
    if stack:
        raise CorpusError(
            f"{source}:{first_line}: the tree that starts here never ends. Add the missing "
            f"{closing!r}, and write {_NAMES[opening]} for a {opening!r} that is a word."
        )


def _outside(piece: str, brackets: str, last_tree: int) -> str:
    opening, closing = tuple(brackets)
    if piece == closing and last_tree:
        return (
            f"there is one {closing!r} too many after the tree that starts on line {last_tree}. "
            f"Remove it, and write {_NAMES[closing]} for a {closing!r} that is a word."
        )
    return (
        f"{quoted(piece)} stands outside any tree. A tree looks like "
        f"{opening}S {opening}NP Dogs{closing} {opening}VP bark{closing}{closing}, and a comment "
        "starts with #. If the file is plain text, pass --from text."
    )
