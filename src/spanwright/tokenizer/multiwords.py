"""The ways in which a token may be several words: French "du", English "don't"."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Ids
from spanwright.modelfile import field, require, strings
from spanwright.unicode import fold

_PLACES = ("whole", "suffix", "prefix")
_SHARE = 0.3  # An affix applies to new tokens if it splits this share of the types that have it.


class Plan(NamedTuple):
    """The folded letters `form`, as a whole token or as an affix, stand for `words`."""

    place: str
    form: str
    words: tuple[str, ...]

    def apply(self, token: str) -> list[str]:
        """The words of a token, in its own letters where they spell it, and else in its case."""
        if "".join(self.words) != self.form:
            if token.isupper() and len(token) > 1:
                return [word.upper() for word in self.words]
            first, *others = self.words
            return [first.capitalize() if token[0].isupper() else first, *others]
        sizes, stem = list(map(len, self.words)), len(token) - len(self.form)
        if self.place != "whole":
            sizes.insert(0 if self.place == "suffix" else len(sizes), stem)
        return [token[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


class Plans:
    """Proposes at most one plan for a token. Whether it holds in context is for a Judge to say."""

    def __init__(self, plans: Iterable[Plan]) -> None:
        self.plans = list(plans)
        self._numbers = {plan[:2]: number for number, plan in enumerate(self.plans, 1)}
        longest = sorted(self.plans, key=lambda plan: -len(plan.form))
        self._suffixes = tuple(plan.form for plan in longest if plan.place == "suffix")
        self._prefixes = tuple(plan.form for plan in longest if plan.place == "prefix")
        self.has_affixes = bool(self._suffixes or self._prefixes)

    def find(self, token: str) -> int:
        """The number from 1 of the plan for a folded token, or 0."""
        if number := self._numbers.get(("whole", token), 0):
            return number
        if token.endswith(self._suffixes, 1):
            return self._numbers["suffix", next(s for s in self._suffixes if token.endswith(s, 1))]
        if token.startswith(self._prefixes, 0, -1):
            prefix = next(p for p in self._prefixes if token.startswith(p, 0, -1))
            return self._numbers["prefix", prefix]
        return 0

    def find_all(self, words: Iterable[str]) -> Ids:
        """The same for each word of a lexicon, by its number from 1."""
        return np.array([0, *map(self.find, words)], np.int32)

    @classmethod
    def learn(
        cls, multiwords: Iterable[tuple[str, Sequence[str]]], types: Sequence[str]
    ) -> "Plans":
        """From each use of a multiword token with its words, and all distinct folded tokens."""
        uses = Counter((fold(token), tuple(map(fold, words))) for token, words in multiwords)
        usual: dict[str, tuple[str, ...]] = {}
        for (token, words), _ in uses.most_common():
            if all(map(_is_word, words)):
                usual.setdefault(token, words)
        by_affix = cls(_affixes(usual, types))
        wholes = [
            Plan("whole", token, words)
            for token, words in usual.items()
            if not (number := by_affix.find(token))
            or tuple(by_affix.plans[number - 1].apply(token)) != words
        ]
        return cls([*by_affix.plans, *wholes])

    def save(self) -> list[dict[str, Any]]:
        return [plan._asdict() for plan in self.plans]

    @classmethod
    def load(cls, records: list[dict[str, Any]]) -> "Plans":
        plans = [Plan(r["place"], field(r, "form", str), (*strings(r, "words"),)) for r in records]
        for place, form, words in plans:
            fits = len(words) > 1 if place == "whole" else form and "".join(words) == form
            require(place in _PLACES and fits and all(map(_is_word, words)), "a plan is wrong")
        return cls(plans)


def _is_word(word: str) -> bool:
    return word.split() == [word]


def _affixes(usual: dict[str, tuple[str, ...]], types: Sequence[str]) -> list[Plan]:
    """The affixes that reliably split off. One type is evidence enough for one like "'ll"."""
    splitting: Counter[Plan] = Counter()
    for token, words in usual.items():
        if "".join(words) == token:
            splitting[Plan("suffix", "".join(words[1:]), words[1:])] += 1
            splitting[Plan("prefix", "".join(words[:-1]), words[:-1])] += 1
    likely = [p for p, count in splitting.most_common() if count > 1 or not p.form.isalnum()]
    having: Counter[tuple[str, str]] = Counter()
    for size in {len(plan.form) for plan in likely}:
        having.update(("suffix", token[-size:]) for token in types if len(token) > size)
        having.update(("prefix", token[:size]) for token in types if len(token) > size)
    kept: dict[tuple[str, str], Plan] = {}
    for plan in likely:
        if splitting[plan] >= _SHARE * having[plan[:2]]:
            kept.setdefault(plan[:2], plan)
    return list(kept.values())
