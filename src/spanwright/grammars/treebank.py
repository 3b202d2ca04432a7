"""The PCFG that a treebank implies, with parent annotation and markovisation around heads.

See Klein and Manning (2003), "Accurate unlexicalized parsing".
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spanwright.arrays import Floats, Ints
from spanwright.decode.binary_rules import NONE, BinaryRules, from_rows
from spanwright.grammars.heads import Heads, subtrees
from spanwright.grammars.parses import START, Parses
from spanwright.modelfile import Folder, field, require, strings
from spanwright.strings import Strings
from spanwright.trees import Tree

VERTICAL, HORIZONTAL = 2, 1
MAX_WORDS = 100  # A longer sentence is parsed in parts.
_PART = 25  # Words in each of those, at most
_TAG_RATIO = 0.003  # A tag is tried if it is this likely, relative to the word's best.
_SMOOTHING = 3.0  # Uses of a word that weigh as much as its tag's habits

Key = tuple[Any, ...]  # A symbol: its label or None, then whatever tells it from others


def _binarised(
    parent: Key, children: list[Key], head: int, horizontal: int
) -> Iterator[tuple[Key, ...]]:
    """From the head outward: to the right, and then to the left.

    A hidden symbol remembers its phrase, its head's label, its side, and the latest siblings.
    """
    if len(children) == 1:
        yield parent, children[0]
    inner, remaining = children[head], len(children) - 1
    for is_right, siblings in (True, children[head + 1 :]), (False, children[:head][::-1]):
        for count, sibling in enumerate(siblings, 1):
            remaining -= 1
            latest = (key[0] for key in siblings[max(count - horizontal, 0) : count])
            outer = (None, parent, children[head][0], is_right, *latest) if remaining else parent
            yield (outer, inner, sibling) if is_right else (outer, sibling, inner)
            inner = outer


def _count(
    trees: Iterable[Tree], heads: Heads, vertical: int, horizontal: int
) -> tuple[Counter[tuple[Key, ...]], Counter[tuple[str, Key]]]:
    """How often each rule is used, and each word under each symbol."""
    rules, words = Counter[tuple[Key, ...]](), Counter[tuple[str, Key]]()

    def key(node: Tree, above: tuple[str, ...]) -> Key:
        """The label; for a phrase its head's tag or "", and for a tag None; then the ancestors."""
        if node.is_tag:
            return node.label, None, *above[: min(vertical - 1, 1)]
        children = subtrees(node)
        head = children[heads(node.label, [child.label for child in children])]
        mark = head.label if head.is_tag and vertical > 1 else ""
        return node.label, mark, *above[: vertical - 1]

    for tree in trees:
        rules[(None,), key(tree, ())] += 1
        pending = [(tree, key(tree, ()))]
        while pending:
            node, symbol = pending.pop()
            children = subtrees(node)
            if not children:
                words[str(node.children[0]).lower(), symbol] += 1
                continue
            keys = [key(child, (node.label, *symbol[2:])) for child in children]
            head = heads(node.label, [child.label for child in children])
            rules.update(_binarised(symbol, keys, head, horizontal))
            pending += zip(children, keys, strict=True)
    return rules, words


@dataclass(eq=False)
class TreebankGrammar:
    """Parses words whose tags' probabilities are known.

    tags     the order of those probabilities
    lexicon  (N, 3) a word's place in `words`, a symbol of one of its tags, and their count
    """

    rules: BinaryRules
    tags: list[str]
    words: list[str]
    lexicon: Ints

    def __post_init__(self) -> None:
        self._seen: dict[str, dict[int, int]] = {}
        totals = Counter[int]()
        for word, symbol, count in self.lexicon.tolist():
            self._seen.setdefault(self.words[word], {})[symbol] = count
            totals[symbol] += count
        self._tokens = totals.total()
        by_name: dict[str | None, dict[int, int]] = {tag: {} for tag in self.tags}
        for symbol, count in totals.items():
            by_name[self.rules.names[symbol]][symbol] = count
        self._variants = list(by_name.values())  # The count of each symbol of each tag
        table = self.rules.by_parent
        first, last = table.bounds[START : START + 2]
        roots = table.first[first:last][np.argsort(-table.weights[first:last])].tolist()
        self._roots = [root for root in roots if root not in totals]
        self.top = str(self.rules.names[(self._roots or roots)[0]])

    @classmethod
    def of(cls, trees: Sequence[Tree], tags: list[str], vertical: int, horizontal: int) -> Self:
        """`vertical` counts a phrase and the ancestors it knows; `horizontal`, the siblings."""
        rules, seen = _count(trees, Heads.of(trees), vertical, horizontal)
        numbers: dict[Key, int] = {(None,): START}
        totals = Counter[Key]()
        for rule, count in rules.items():
            totals[rule[0]] += count
            for key in rule:
                numbers.setdefault(key, len(numbers))
        rows = {}
        for (parent, left, *right), count in rules.items():
            row = numbers[parent], numbers[left], numbers[right[0]] if right else NONE
            rows[row] = count / totals[parent]
        words = {word: place for place, word in enumerate(dict.fromkeys(w for w, _ in seen))}
        lexicon = [(words[word], numbers[key], count) for (word, key), count in seen.items()]
        names = [key[0] for key in numbers]
        return cls(from_rows(names, rows), tags, list(words), np.array(lexicon, np.int64))

    def _leaf(self, word: str, chances: Floats) -> dict[int, float]:
        """P(word | symbol) is proportional to P(tag | word) P(symbol | tag, word) / P(symbol)."""
        seen, leaf = self._seen.get(word.lower(), {}), {}
        for tag in np.flatnonzero(chances >= _TAG_RATIO * chances.max()).tolist():
            variants = self._variants[tag]
            uses, total = sum(seen.get(symbol, 0) for symbol in variants), sum(variants.values())
            scale = float(chances[tag]) * self._tokens / (uses + _SMOOTHING)
            for symbol, count in variants.items():
                leaf[symbol] = math.log(scale * (seen.get(symbol, 0) / count + _SMOOTHING / total))
        return leaf

    def chart(self, words: Sequence[str], chances: Floats) -> Parses:
        """For at most MAX_WORDS words, and a row of their tags' probabilities for each."""
        return Parses(self.rules, words, list(map(self._leaf, words, chances)), patient=True)

    def parse(self, words: Sequence[str], chances: Floats) -> Tree:
        """The best tree or, failing that, the longest phrases under the usual root."""
        parts = [(0, len(words))] if len(words) <= MAX_WORDS else _parts(words)
        pieces: list[Tree] = []
        for start, end in parts:
            parses = self.chart(words[start:end], chances[start:end])
            if parses.exist and len(parts) == 1:
                return next(parses.ranked())[0]
            pieces += [next(parses.ranked(node))[0] for node in parses.pieces(self._roots)]
        return Tree(self.top, pieces)

    def save(self, folder: Folder) -> dict[str, Any]:
        folder.put("rules.i32", self.rules.rules)
        folder.put("rule_weights.f64", self.rules.weights)
        folder.put("lexicon.i32", self.lexicon)
        folder.put_strings("words", Strings.of(self.words))
        return {"symbols": list(self.rules.names), "tags": self.tags}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder) -> Self:
        names, tags = field(record, "symbols", list), strings(record, "tags")
        require(all(isinstance(name, str | None) for name in names), "a symbol is no string")
        weights, words = folder.get("rule_weights.f64"), folder.get_strings("words").column()
        rules = folder.get("rules.i32", len(weights), 3).astype(np.int64)
        lexicon = folder.get("lexicon.i32").reshape(-1, 3).astype(np.int64)
        require(((weights <= 0) & (weights > -1e3)).all(), "a rule's weight is out of range")
        require(((rules >= (0, 0, NONE)) & (rules < len(names))).all(), "a rule is out of range")
        limits = len(words), len(names), 1 << 31
        require(((lexicon >= (0, 0, 1)) & (lexicon < limits)).all(), "a word is out of range")
        used = {names[symbol] for symbol in lexicon[:, 1].tolist()}
        require(used == set(tags) and len(used) == len(tags), "the tags are wrong")
        return cls(BinaryRules(names, rules, weights), tags, words, lexicon)


def _parts(words: Sequence[str]) -> list[tuple[int, int]]:
    """Short stretches of a long sentence, which end after punctuation where they can."""
    parts, start = [], 0
    while start < len(words):
        end = min(start + _PART, len(words))
        marks = [n + 1 for n in range(start + _PART // 2, end) if not words[n][:1].isalnum()]
        end = marks[-1] if marks and end < len(words) else end
        parts.append((start, end))
        start = end
    return parts
