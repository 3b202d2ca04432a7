"""Constituency trees. Nothing here recurses, so a tree may be nested to any depth."""

import re
from collections.abc import Iterable, Iterator

from spanwright.errors import CorpusError, quoted

_PIECE = re.compile(r"[()]|[^\s()]+")
_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-", " ": "\xa0"})


class Tree:
    """A label over trees and words. In a treebank, each word is the only child of its tag."""

    __slots__ = "children", "label"

    def __init__(self, label: str, children: Iterable["Tree | str"] = ()) -> None:
        self.label, self.children = label, list(children)

    @classmethod
    def parse(cls, text: str) -> "Tree":
        """From the bracketed form."""
        stack, opened = [cls("")], False
        for piece in _PIECE.findall(text):
            if piece == "(":
                stack[-1].children.append(child := cls(""))
                stack.append(child)
            elif piece == ")" and stack[1:]:
                stack.pop()
            elif opened:
                stack[-1].label = piece
            else:
                stack[-1].children.append(piece)
            opened = piece == "("
        if stack[1:] or len(stack[0].children) != 1 or isinstance(stack[0].children[0], str):
            raise CorpusError(f"{quoted(text)} is not one bracketed tree. Balance its brackets.")
        return stack[0].children[0]

    def walk(self) -> Iterator["Tree | str | None"]:
        """Each node as it opens, each word, and None as a node closes."""
        stack: list[Tree | str | None] = [self]
        while stack:
            yield (item := stack.pop())
            if isinstance(item, Tree):
                stack += None, *reversed(item.children)

    @property
    def words(self) -> list[str]:
        return [item for item in self.walk() if isinstance(item, str)]

    @property
    def tags(self) -> list[str]:
        """The label just above each word."""
        tags, above = [], list[str]()
        for item in self.walk():
            if isinstance(item, Tree):
                above.append(item.label)
            elif item is None:
                above.pop()
            else:
                tags.append(above[-1])
        return tags

    def __str__(self) -> str:
        pieces = (
            ")"
            if x is None
            else f" ({x.label}"
            if isinstance(x, Tree)
            else f" {x.translate(_ESCAPES)}"
            for x in self.walk()
        )
        return "".join(pieces)[1:]

    def __repr__(self) -> str:
        return f"Tree({quoted(str(self), 200)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))
