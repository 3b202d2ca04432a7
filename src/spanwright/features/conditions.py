"""Rules over whole texts, such as:  spam: free AND (prize OR "you won") AND NOT /\\bmeeting\\b/"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from spanwright import files
from spanwright.arrays import Flags
from spanwright.errors import TemplateError, quoted
from spanwright.features.matching import WordList
from spanwright.features.rule_files import Rules, labelled_rules
from spanwright.modelfile import strings
from spanwright.tokenizer import Tokenizer

MAX_DEPTH = 50
_PIECE = re.compile(
    r'\s*(?:(?P<bracket>[()])|["“](?P<phrase>[^"”]*)["”]|/(?P<pattern>(?:[^/\\]|\\.)+)/(?P<flag>i?)'
    r'(?![^\s()])|(?P<word>[^\s()"“/][^\s()"“]*)|(?P<stray>\S))'
)
_OPERATORS = ("AND", "OR", "NOT", "OTHERWISE")
_WORDS = Tokenizer(hyphens=True, elisions=True)

# ("AND" | "OR" | "NOT", operands), ("phrase", its number) or ("pattern", an expression)
Tree = tuple[str, Any]


class _Parser:
    """By recursive descent. NOT binds tightest, then AND, then OR. Bare words make a phrase."""

    def __init__(self, text: str, phrases: dict[str, int]) -> None:
        self._pieces, self._phrases = list(_PIECE.finditer(text))[::-1], phrases

    def parse(self) -> Tree:
        tree = self._joined("OR", 0)
        if self._pieces:
            raise ValueError(f"expected AND or OR before {quoted(self._pieces[-1][0].strip())}")
        return tree

    def _takes(self, mark: str) -> bool:
        return bool(self._pieces and self._pieces[-1][0].strip() == mark and self._pieces.pop())

    def _joined(self, operator: str, depth: int) -> Tree:
        operands: list[Tree] = []
        while not operands or self._takes(operator):
            operands.append(self._joined("AND", depth) if operator == "OR" else self._one(depth))
        return operator, operands

    def _one(self, depth: int) -> Tree:
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested over {MAX_DEPTH} deep")
        if self._takes("OTHERWISE"):
            return "AND", []
        if self._takes("NOT"):
            return "NOT", [self._one(depth + 1)]
        if self._takes("("):
            tree = self._joined("OR", depth + 1)
            if not self._takes(")"):
                raise ValueError("a bracket is not closed")
            return tree
        words = []
        while self._pieces and self._pieces[-1]["word"] not in (None, *_OPERATORS):
            words.append(self._pieces.pop()["word"])
        if words:
            return self._bare(words)
        piece = self._pieces.pop() if self._pieces else None
        if piece and piece["pattern"]:
            return "pattern", re.compile(piece["pattern"], re.IGNORECASE if piece["flag"] else 0)
        if piece and piece["phrase"]:
            return self._phrase(piece["phrase"])
        found = quoted(piece[0].strip()) if piece else "nothing"
        raise ValueError(f'expected a word, a "phrase" or a /pattern/, but found {found}')

    def _bare(self, words: list[str]) -> Tree:
        for word in words if words[1:] else ():
            if word.upper() in (*_OPERATORS, "&", "&&", "|", "||") or word[-1] == ",":
                raise ValueError(f"{quoted(word)} is unclear: write AND, OR or NOT, or use quotes")
        if not any(word[1:] and word[-1] == "*" for word in words):
            return self._phrase(" ".join(words))
        pattern = r"\s+".join(re.escape(word).replace(r"\*", r"\w*") for word in words)
        return "pattern", re.compile(rf"(?<!\w){pattern}(?!\w)", re.IGNORECASE)

    def _phrase(self, text: str) -> Tree:
        if not (words := _WORDS.split([text]).tokens.column()):
            raise ValueError("a phrase is empty")
        return "phrase", self._phrases.setdefault(" ".join(words), len(self._phrases))


class Conditions:
    def __init__(self, rules: Sequence[tuple[str, str, str]]) -> None:
        """From each rule's label, text and place."""
        phrases: dict[str, int] = {}
        self.labels, self.texts = ([rule[field] for rule in rules] for field in (0, 1))
        self.names = [f"rule {label}: {text}" for label, text, _ in rules]
        self._trees = []
        for _, text, where in rules:
            try:
                self._trees.append(_Parser(text, phrases).parse())
            except (ValueError, re.error, RecursionError, OverflowError) as error:
                raise TemplateError(f"{where}: cannot read {quoted(text)}: {error}.") from None
        self._phrases = WordList.of(list(phrases), list(phrases))

    def match(self, texts: Sequence[str]) -> Flags:
        """(texts, rules): which hold. Words and phrases match whole words, in any case."""
        split = _WORDS.split(texts)
        has = self._phrases.occurrences(split.tokens, split.text_bounds)

        def holds(tree: Tree) -> Flags:
            kind, part = tree
            if kind == "phrase":
                return np.asarray(has[part])
            if kind == "pattern":
                return np.array([part.search(text) is not None for text in texts], np.bool_)
            start = np.full(len(texts), kind == "AND")
            found = reduce(
                np.logical_and if kind == "AND" else np.logical_or, map(holds, part), start
            )
            return ~found if kind == "NOT" else found

        return np.stack(list(map(holds, self._trees)), axis=1)

    def save(self) -> dict[str, list[str]]:
        return {"labels": self.labels, "texts": self.texts}

    @classmethod
    def load(cls, record: dict[str, Any]) -> "Conditions":
        labels, texts = strings(record, "labels"), strings(record, "texts")
        try:
            return cls(list(zip(labels, texts, labels or [""], strict=True)))
        except TemplateError as error:
            raise ValueError(error) from error


def _in_file(path: files.PathLike) -> Iterator[tuple[str, str, str]]:
    for number, line in enumerate(map(str.strip, files.read_lines(path)), 1):
        if line and not line.startswith("# "):
            if not (match := re.fullmatch(r"(.+?)\s*(?::\s|\t)\s*(.+)", line)):
                raise TemplateError(
                    f"{path}:{number}: cannot read {quoted(line)}. Write a label, a colon, a space "
                    "and a condition, as in 'spam: free AND prize'."
                )
            yield match[1], match[2], f"{path}:{number}"


def read_conditions(given: Rules | Conditions) -> Conditions:
    if isinstance(given, Conditions):
        return given
    if isinstance(given, Mapping):
        rules = list(labelled_rules(given))
    else:
        paths = [given] if isinstance(given, str | os.PathLike) else given
        rules = [rule for path in paths for rule in _in_file(path)]
    if not rules:
        raise TemplateError(f"there are no rules in {quoted(given)}. Put one on each line.")
    return Conditions(rules)
