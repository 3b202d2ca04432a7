"""Split a predicted cluster where it is in doubt, since a wrong name makes a false fact."""

from typing import NamedTuple

from spanwright.facts import english
from spanwright.facts.syntax import Parse, Words

_LIKELY = 0.5  # The probability of its antecedent that a pronoun needs
_SURE = 0.8  # And that a noun needs, if it repeats no earlier one


class Mention(NamedTuple):
    parse: Parse
    head: int
    words: Words
    score: float | None = None  # None if it was given, and not predicted

    @property
    def word(self) -> str:
        return self.parse.words[self.head]

    @property
    def is_noun(self) -> bool:
        return self.parse.tags[self.head] in ("PROPN", "NOUN", "NUM", "X")

    def below(self, *relations: str) -> list[int]:
        return [x for x in self.parse.under(self.head, *relations) if self.words >> x & 1]

    @property
    def names(self) -> set[str]:
        """The words that a later mention may repeat."""
        return {self.word, *(self.parse.words[x] for x in self.below("flat"))}


def _fits(pronoun: Mention, noun: Mention) -> bool:
    is_plural = noun.parse.fine[noun.head] in ("NNS", "NNPS") or bool(noun.below("conj"))
    is_body = noun.word in english.BODIES
    kind = english.PERSONAL.get(pronoun.word)
    if kind == "they":
        return is_plural or is_body
    if kind == "it":
        return is_body or not is_plural
    return kind in ("he", "she") and not (is_plural or is_body)


def referents(cluster: list[Mention]) -> list[list[Mention]]:
    """The mentions of a cluster, in groups that are each one entity. A given cluster is one.

    A noun joins the group of a noun that it repeats, and a pronoun that of the last noun, if that
    fits it and the group's other pronouns. Any other pronoun is in no group.
    """
    if any(mention.score is None for mention in cluster):
        return [cluster]
    groups: list[list[Mention]] = []
    named: dict[str, int] = {}
    kinds: dict[int, str] = {}  # Each group's pronoun
    last, noun = -1, None
    for mention in cluster:
        score = mention.score or 0
        if mention.is_noun:
            if repeated := [named[x] for x in mention.names if x in named]:
                last = max(repeated)
            elif score < _SURE or not groups:
                last = len(groups)
                groups.append([])
            named |= dict.fromkeys(mention.names, last)
            groups[last].append(noun := mention)
        elif noun and score >= _LIKELY and _fits(mention, noun):
            kind = english.PERSONAL[mention.word]
            if kinds.setdefault(last, kind) == kind or noun.word in english.BODIES:
                groups[last].append(mention)
    return groups
