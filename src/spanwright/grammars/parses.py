"""A sentence's chart, read as trees in the categories that the user knows."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from spanwright.decode import forest
from spanwright.decode.binary_rules import BinaryRules
from spanwright.decode.chart import Chart, Leaves
from spanwright.trees import Tree

START = 0  # The symbol at the top of every derivation


class Parse(NamedTuple):
    """A tree, and the natural logarithm of its probability: None if the grammar has none."""

    tree: Tree
    log_probability: float | None

    @property
    def probability(self) -> float | None:
        return None if self.log_probability is None else math.exp(self.log_probability)


class Use(NamedTuple):
    """A rule as the tree shows it, and the words that it covers."""

    rule: str
    start: int
    end: int


class Parses:
    """All the trees of one sentence."""

    def __init__(
        self, rules: BinaryRules, words: Sequence[str], leaves: Leaves, patient: bool = False
    ) -> None:
        self.words, self._patient = words, patient
        self.chart = Chart(rules, leaves, patient=patient)
        self._root = START, 0, len(words)

    @property
    def exist(self) -> bool:
        return self.chart.score(START) > -math.inf

    @cached_property
    def total(self) -> float:
        """The logarithm of the sum over all trees."""
        return Chart(self.chart.rules, self.chart.leaves, True, self._patient).score(START)

    def share(self, score: float) -> float:
        """The probability, given the sentence, of a tree with this score."""
        return math.exp(min(score - self.total, 0))

    def count(self) -> int | float:
        return forest.count(self.chart, self._root)

    def ranked(self, root: forest.Node | None = None) -> Iterator[tuple[Tree, float]]:
        """Each tree and its score, from the best."""
        for score, steps in forest.ranked(self.chart, root or self._root):
            yield self._tree(steps)[0], score

    def explained(self) -> Iterator[tuple[Tree, dict[Use, float]]]:
        """The same trees, each with the parts of its score."""
        for _, steps in forest.ranked(self.chart, self._root):
            tree, owners = self._tree(steps)
            uses: dict[int, Use] = {}
            parts: dict[Use, float] = {}
            for step, node in zip(steps, owners, strict=True):
                if id(node) not in uses:
                    children = (x.label if isinstance(x, Tree) else repr(x) for x in node.children)
                    uses[id(node)] = Use(f"{node.label} -> {' '.join(children)}", *step.node[1:])
                parts[uses[id(node)]] = parts.get(uses[id(node)], 0) + step.weight
            yield tree, parts

    def _tree(self, steps: list[forest.Step]) -> tuple[Tree, list[Tree]]:
        """The tree without hidden symbols, and the node that each step is part of."""
        holder = Tree("(start)")
        parents, owners = [holder], []
        for (symbol, start, _), children, _ in steps:
            node, name = parents.pop(), self.chart.rules.names[symbol]
            if name is not None:
                node.children.append(child := Tree(name))
                node = child
            if not children:
                node.children.append(self.words[start])
            parents += [node] * len(children)
            owners.append(node)
        top = holder.children[0]
        return top if isinstance(top, Tree) else holder, owners

    def pieces(self, unwanted: Sequence[int] = ()) -> Iterator[forest.Node]:
        """Phrases that cover a sentence without a parse: from the left, each the longest.

        Of those over the same words, it takes the best. A word in no phrase is passed over.
        """
        names, start = self.chart.rules.names, 0
        while start < len(self.words):
            for end in range(len(self.words), start, -1):
                symbols, scores = (column.tolist() for column in self.chart.cell(start, end))
                shown = [
                    (score, symbol)
                    for symbol, score in zip(symbols, scores, strict=True)
                    if names[symbol] is not None and symbol not in unwanted
                ]
                if shown:
                    yield max(shown)[1], start, end
                    break
            start = end
