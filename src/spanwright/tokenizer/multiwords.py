"""The ways in which a token may be several words: French "du", English "don't"."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ids
from spanwright.modelfile import field, require, strings
from spanwright.unicode import fold

_Words = dict[str, tuple[str, ...]]  # Of tokens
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

    def may_apply(self, last: Ids, second_last: Ids) -> Flags:
        """From the last two folded letters of new tokens: which ones are worth a `find`."""
        possible = np.full(len(last), bool(self._prefixes))
        for tail in {suffix[-2:] for suffix in self._suffixes}:
            possible |= (last == ord(tail[-1])) & ((second_last == ord(tail[0])) | (len(tail) == 1))
        return possible

    def find_all(self, words: Iterable[str]) -> Ids:
        """The same for each word of a lexicon, by its number from 1."""
        return np.array([0, *map(self.find, words)], np.int32)

    @classmethod
    def learn(
        cls, multiwords: Iterable[tuple[str, Sequence[str]]], types: Sequence[str]
    ) -> "Plans":
        """From each use of a multiword token with its words, and all distinct folded tokens."""
        uses = Counter((fold(token), tuple(map(fold, words))) for token, words in multiwords)
        usual: _Words = {}
        for (token, words), _ in uses.most_common():
            if all(map(_is_word, words)):
                usual.setdefault(token, words)
        suffixes = _affixes("suffix", usual, types)
        affixes = suffixes + _affixes("prefix", cls(suffixes)._missed(usual), types)
        return cls(affixes + [Plan("whole", *item) for item in cls(affixes)._missed(usual).items()])

    def _missed(self, usual: _Words) -> _Words:
        """The tokens for which the plans do not give these words."""
        return {
            token: words
            for token, words in usual.items()
            if not (number := self.find(token))
            or tuple(self.plans[number - 1].apply(token)) != words
        }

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


def _affixes(place: str, usual: _Words, types: Sequence[str]) -> list[Plan]:
    """The affixes that reliably split off. One type is evidence enough for one like "'ll"."""
    splitting: Counter[Plan] = Counter()
    for token, words in usual.items():
        if "".join(words) == token:
            affix = words[1:] if place == "suffix" else words[:-1]
            splitting[Plan(place, "".join(affix), affix)] += 1
    likely = [p for p, count in splitting.most_common() if count > 1 or not p.form.isalnum()]
    having: Counter[str] = Counter()
    for size in {len(plan.form) for plan in likely}:
        end = slice(-size, None) if place == "suffix" else slice(size)
        having.update(token[end] for token in types if len(token) > size)
    kept: dict[str, Plan] = {}
    for plan in likely:
        if splitting[plan] >= _SHARE * having[plan.form]:
            kept.setdefault(plan.form, plan)
    return list(kept.values())
