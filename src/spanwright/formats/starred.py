"""Brackets spread over a column, with a star for each word: `(S(NP*`, `*)`; and `(3|(4)`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.trees import Tree

Stretch = tuple[int, int, str]  # Its first token, the one after its last, and its label

_CELL = re.compile(r"((?:\([^\s()*]*)*)\*((?:[^\s()*]*\))*)")
_UNFIT = re.compile(r"[()*\s]")  # In a label
_MENTION = re.compile(r"(\()?([^()|]+)(\))?")


def is_parse(cells: Sequence[str]) -> bool:
    """One bracket holds all the words, and it is a tree's root."""
    return cells[0].startswith(("(TOP", "(S1", "(ROOT", "((", "(S(")) and cells[-1].endswith(")")


def stretches(doc: Doc, cells: Sequence[str], first: int) -> list[Stretch]:
    """In the order in which they open. The cells are those of the tokens from `first`."""
    found: list[Stretch] = []
    opened: list[int] = []
    for token, cell in enumerate(cells, first):
        if cell == "*":
            continue
        match = _CELL.fullmatch(cell if "*" in cell else cell.replace(")", "*)", 1))  # (PERSON)
        for label in match[1].split("(")[1:] if match else ():
            opened.append(len(found))
            found.append((token, token, label))
        if not match or match[2].count(")") > len(opened):
            raise CorpusError(
                f"{doc.where(token)}: cannot read {quoted(cell)}. Write (LABEL* where a span "
                "opens, *) where one that is open closes, and * elsewhere."
            )
        for _ in range(match[2].count(")")):
            start, _, label = found[opened[-1]]
            found[opened.pop()] = start, token + 1, label
    for start, _, label in map(found.__getitem__, opened):
        raise CorpusError(f"{doc.where(start)}: ({label} is never closed. End it with *).")
    return found


def nest(spans: Iterable[Stretch]) -> bool:
    """Whether brackets can show them: no two overlap only in part."""
    ends: list[int] = []
    for first, last, _ in sorted(spans, key=lambda span: (span[0], -span[1])):
        while ends and ends[-1] <= first:
            ends.pop()
        if ends and ends[-1] < last:
            return False
        ends.append(last)
    return True


def cells(spans: Iterable[Stretch], start: int, end: int) -> list[str]:
    column = ["*"] * (end - start)
    for first, last, label in sorted(spans, key=lambda span: -span[0] + span[1]):
        if first < last:
            column[first - start] = f"({_UNFIT.sub('_', label)}{column[first - start]}"
            column[last - 1 - start] += ")"
    return column


def tree(doc: Doc, cells: Sequence[str], tags: Sequence[str], start: int, end: int) -> Tree:
    phrases, words = stretches(doc, cells[start:end], start)[::-1], doc.words
    stack: list[tuple[int, str, list[Tree]]] = [(end + 1, "", [])]
    for token in range(start, end):
        while phrases and phrases[-1][0] == token:
            stack.append((*phrases.pop()[1:], []))
        stack[-1][2].append(Tree(tags[token], (words[token],)))
        while stack[-1][0] == token + 1:
            _, label, children = stack.pop()
            stack[-1][2].append(Tree(label, children))
    ((_, _, roots),) = stack
    if roots[1:]:
        raise CorpusError(f"{doc.where(start)}: the parse has several roots. Put (TOP around them.")
    return roots[0]


def parse_cells(tree: Tree) -> list[str]:
    column, opened, is_word = list[str](), list[str](), False
    root = tree.bare()
    for item in root.walk():
        if isinstance(item, Tree):
            opened.append(f"({item.label}")
        elif item is not None:
            column.append("".join(opened[:-1]) + "*")
            opened, is_word = [], True
        elif is_word:
            is_word = False
        else:
            column[-1] += ")"
    return column


def mentions(doc: Doc, cells: Sequence[str]) -> list[Stretch]:
    """Each is labelled with its cluster."""
    found: list[Stretch] = []
    opened: defaultdict[str, list[int]] = defaultdict(list)
    for token, cell in enumerate(cells):
        for opens, name, closes in _MENTION.findall(cell) if cell not in ("-", "_") else ():
            if opens:
                opened[name].append(token)
            if not opened[name] or not (opens or closes):
                raise CorpusError(
                    f"{doc.where(token)}: cannot read the mentions {quoted(cell)}. Write (3 where "
                    "one opens, 3) where one that is open closes, or (3), parted by |."
                )
            if closes:
                found.append((opened[name].pop(), token + 1, name))
    for name, starts in opened.items():
        for start in starts:
            raise CorpusError(f"{doc.where(start)}: ({name} is never closed. End it with {name}).")
    return sorted(found, key=lambda mention: (mention[0], -mention[1]))


def mention_cells(spans: Sequence[Stretch], count: int) -> list[str]:
    """Clusters are numbered, unless all their names are numbers."""
    names = dict.fromkeys(name for _, _, name in spans)
    is_kept = all(map(str.isdecimal, names))
    numbers = {name: name if is_kept else str(n) for n, name in enumerate(names)}
    closing, opening = ([list[str]() for _ in range(count)] for _ in range(2))
    for first, last, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if first < last:
            opening[first].append(f"({numbers[name]}" + ")" * (last == first + 1))
            closing[last - 1][:0] = [f"{numbers[name]})"] * (last > first + 1)
    return ["|".join(ends + starts) or "-" for ends, starts in zip(closing, opening, strict=True)]
