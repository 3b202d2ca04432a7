"""A user's context-free grammar, with or without probabilities. See docs/grammars.md."""

import math
import os
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice

from spanwright import files
from spanwright.decode.binary_rules import NONE, BinaryRules, from_rows
from spanwright.errors import CorpusError, SpanwrightError, quoted, whole_number
from spanwright.grammars.notation import Rule, Symbol, read_rules
from spanwright.grammars.parses import START, Parse, Parses
from spanwright.trees import Tree

MAX_TREES = 100_000
_PLAIN = 0.5  # The weight of every rule without a probability, so that small trees come first
_ATTEMPTS = 1000  # To draw a sentence that ends in time
_STEPS = 100  # Rules for each word allowed, after which an attempt is given up

Words = str | Iterable[str]  # A string is split at white space.


class Grammar:
    """A CFG or PCFG in NLTK's notation, from the text of its rules or the path of a file.

    The methods that parse refuse a word that the grammar does not have.
    """

    def __init__(self, source: files.PathLike, *, encoding: str | None = None) -> None:
        if not isinstance(source, str | os.PathLike):
            raise SpanwrightError(f"expected rules or a path, but was given {quoted(source)}.")
        if isinstance(source, str) and (not source or any(x in source for x in ("->", "→", "\n"))):
            name, lines = "<grammar>", iter(source.split("\n"))
        else:
            name, lines = files.display_name(source), files.read_lines(source, encoding)
        self.start, self.rules = read_rules(lines, name)
        self.has_probabilities = self.rules[0].probability is not None
        try:
            self._binary, self._lexicon = _binarised(self.start, self.rules)
        except SpanwrightError as error:
            raise CorpusError(f"{name}: {error}") from None

    @property
    def words(self) -> list[str]:
        return list(self._lexicon)

    @property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(rule.parent for rule in self.rules))

    def __str__(self) -> str:
        return "\n".join([f"%start {self.start}", *map(str, self.rules)])

    def __repr__(self) -> str:
        return f"Grammar(start={self.start!r}, rules={len(self.rules)})"

    # Parsing

    def chart(self, sentence: Words) -> Parses:
        given = sentence.split() if isinstance(sentence, str) else sentence
        words = list(given) if isinstance(given, Iterable) else [given]
        if not all(isinstance(word, str) for word in words):
            raise CorpusError(f"expected one sentence's words, but got {quoted(sentence)}.")
        if problem := self.unknown_words(words):
            raise CorpusError(problem)
        return Parses(self._binary, words, [self._lexicon[word] for word in words])

    def unknown_words(self, words: Sequence[str]) -> str | None:
        """The message about any words that the grammar lacks."""
        unknown = [word for word in dict.fromkeys(words) if word not in self._lexicon]
        if not unknown:
            return None
        listed = ", ".join(map(quoted, unknown[:5])) + ", …" * (len(unknown) > 5)
        lower = unknown[0].lower()
        advice = f"It has {quoted(lower)}: case matters." if lower in self._lexicon else ""
        return (
            f"the grammar has no rule for the word{'s' * (len(unknown) > 1)} {listed}. "
            f"{advice or 'Add one, or change the sentence.'}"
        )

    def no_parse(self, parses: Parses) -> str:
        """The message about a sentence of known words that has no tree."""
        found = [
            f"[{self._binary.names[symbol]} {' '.join(parses.words[start:end])}]"
            for symbol, start, end in islice(parses.pieces(), 20)
        ]
        pieces = f" Its longest phrases are {quoted(' '.join(found), 200)}." if found else ""
        return (
            f"{quoted(' '.join(parses.words))} has no parse as {self.start}.{pieces} "
            "Add a rule, or change the sentence."
        )

    def parse(self, sentence: Words) -> Tree:
        """The likeliest tree or, without probabilities, the smallest. It is an error if none is."""
        parses = self.chart(sentence)
        if not parses.exist:
            raise CorpusError(self.no_parse(parses))
        return next(parses.ranked())[0]

    def nbest(self, sentence: Words, n: int = 5) -> list[Parse]:
        """The n best trees with their probabilities; fewer, if there are no more."""
        n = whole_number("n", n, 1, MAX_TREES)
        return [
            Parse(tree, score if self.has_probabilities else None)
            for tree, score in islice(self.chart(sentence).ranked(), n)
        ]

    def parse_all(self, sentence: Words) -> list[Tree]:
        """Every tree, from the best."""
        parses = self.chart(sentence)
        if (count := parses.count()) > MAX_TREES:
            amount = "endlessly many" if count == math.inf else f"over {MAX_TREES:,}"
            raise SpanwrightError(
                f"{quoted(' '.join(parses.words))} has {amount} trees. Ask for the best with nbest."
            )
        return [tree for tree, _ in parses.ranked()]

    def count(self, sentence: Words) -> int | float:
        """The exact number of trees, which a cycle of unary rules can make `math.inf`."""
        return self.chart(sentence).count()

    def log_probability(self, sentence: Words) -> float:
        """The natural logarithm of the sum over all the sentence's trees; -inf if it has none."""
        if not self.has_probabilities:
            raise SpanwrightError("this grammar has no probabilities. Give each rule one: [0.25].")
        return self.chart(sentence).total

    def probability(self, sentence: Words) -> float:
        return math.exp(self.log_probability(sentence))

    # Generating

    def generate(
        self, n: int = 1, *, seed: int | None = None, max_words: int = 100
    ) -> list[list[str]]:
        """Draw n sentences of at most `max_words`. Without probabilities, rules weigh alike."""
        n, max_words = whole_number("n", n, 0), whole_number("max_words", max_words, 1)
        chance = random.Random(None if seed is None else whole_number("seed", seed, 0))
        return list(islice(self._sentences(chance, max_words), n))

    @cached_property
    def _choices(self) -> dict[str, tuple[list[Rule], list[float]]]:
        """Each category's rules, and their running total of weight."""
        groups: dict[str, list[Rule]] = {}
        for rule in self.rules:
            groups.setdefault(rule.parent, []).append(rule)
        return {name: (g, list(accumulate(map(_weight, g)))) for name, g in groups.items()}

    def _sentences(self, chance: random.Random, max_words: int) -> Iterator[list[str]]:
        failures = 0
        while failures < _ATTEMPTS:
            words = self._draw(chance, max_words)
            failures = 0 if words else failures + 1
            if words:
                yield words
        raise SpanwrightError(
            f"in {_ATTEMPTS:,} attempts, the grammar gave no sentence of at most {max_words:,} "
            "words. Raise max_words, or check that each category has a rule that ends in words."
        )

    def _draw(self, chance: random.Random, max_words: int) -> list[str] | None:
        words, pending = list[str](), [Symbol(self.start)]
        for _ in range(_STEPS * max_words):
            name, is_word = pending.pop()
            if is_word:
                words.append(name)
            elif name in self._choices:
                rules, totals = self._choices[name]
                pending += reversed(chance.choices(rules, cum_weights=totals)[0].children)
            else:
                break
            if len(words) + len(pending) > max_words:  # Each symbol gives at least one word.
                break
            if not pending:
                return words
        return None


def _weight(rule: Rule) -> float:
    return _PLAIN if rule.probability is None else rule.probability


def _binarised(start: str, rules: list[Rule]) -> tuple[BinaryRules, dict[str, dict[int, float]]]:
    """Binary and unary rules, and each word's symbols.

    A hidden symbol stands for each word in a longer rule, and for each run of children that
    begins one. Rules that begin alike share those, and each tree has one derivation.
    """
    numbers: dict[Symbol | tuple[int, int], int] = {Symbol(start): START}
    rows: dict[tuple[int, int, int], float] = {}
    lexicon: dict[str, dict[int, float]] = {}

    def number(key: Symbol | tuple[int, int]) -> int:
        return numbers.setdefault(key, len(numbers))

    for rule in rules:
        parent, weight = number(Symbol(rule.parent)), _weight(rule)
        words = [child for child in rule.children if child.is_word]
        for word in words:
            lexicon.setdefault(word.name, {})
        if not weight:
            continue
        if words and len(rule.children) == 1:
            lexicon[words[0].name][parent] = math.log(weight)
            continue
        for word in words:
            lexicon[word.name][number(word)] = 0.0
        left, *rest = map(number, rule.children)
        for middle in rest[:-1]:
            rows[number((left, middle)), left, middle] = 1.0
            left = number((left, middle))
        rows[parent, left, rest[-1] if rest else NONE] = weight
    names = [key.name if isinstance(key, Symbol) and not key.is_word else None for key in numbers]
    return from_rows(names, rows), lexicon
