"""What a pattern is made of."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


def folded(word: str) -> str:
    """As words are compared: in any case, and with any quotation marks."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word).casefold().translate(_STRAIGHT)


@dataclass(frozen=True, eq=False)
class Words:
    """Any of some phrases, each a tuple of folded words."""

    phrases: frozenset[tuple[str, ...]]

    @cached_property
    def prefixes(self) -> frozenset[tuple[str, ...]]:
        return frozenset(phrase[:n] for phrase in self.phrases for n in range(1, len(phrase)))


class Condition(NamedTuple):
    attribute: str
    values: frozenset[str]
    holds: bool


@dataclass(frozen=True, eq=False)
class Test:
    """One token that meets every condition."""

    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Entity:
    """A whole entity or value of one of these types."""

    labels: frozenset[str]


@dataclass(frozen=True, eq=False)
class Series:
    parts: tuple["Node", ...]


@dataclass(frozen=True, eq=False)
class Either:
    parts: tuple["Node", ...]


@dataclass(frozen=True, eq=False)
class Repeat:
    part: "Node"
    least: int
    most: int | None


@dataclass(frozen=True, eq=False)
class Slot:
    name: str
    part: "Node"


@dataclass(frozen=True, eq=False)
class Not:
    """Takes no token, and fails if its part comes next."""

    part: "Node"


Node: TypeAlias = Words | Test | Entity | Series | Either | Repeat | Slot | Not


class Branch(NamedTuple):
    relations: frozenset[str]
    need: str  # "" if it must be there, "?" if it may, and "!" if it must not
    tree: "Tree"


@dataclass(frozen=True, eq=False)
class Tree:
    """A word, or a stretch around it, and some of its dependents."""

    part: Node
    branches: tuple[Branch, ...]


def parts_of(node: Node | Tree) -> tuple[Node | Tree, ...]:
    if isinstance(node, Tree):
        return node.part, *(branch.tree for branch in node.branches)
    if isinstance(node, Series | Either):
        return node.parts
    return (node.part,) if isinstance(node, Repeat | Slot | Not) else ()


def needs(node: Node | Tree) -> frozenset[Words | Entity]:
    """Words and entities without which a sentence cannot match."""
    match node:
        case Words() | Entity():
            return frozenset([node])
        case Either(parts):
            return frozenset.intersection(*map(needs, parts))
        case Tree(part, branches):
            return needs(part).union(*(needs(b.tree) for b in branches if not b.need))
        case Not() | Repeat(least=0):
            return frozenset()
    return frozenset().union(*map(needs, parts_of(node)))
