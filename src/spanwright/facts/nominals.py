"""Tuples without a verb: appositions, titles, addresses and possessives."""

from collections.abc import Iterator

from spanwright.facts import english
from spanwright.facts.clauses import Argument, Clause
from spanwright.facts.phrases import bare, is_address, phrase
from spanwright.facts.scope import Scopes
from spanwright.facts.syntax import Parse

_NOUNS = ("NOUN", "PROPN")


def _apposition(parse: Parse, word: int, head: int) -> Clause | None:
    """The name is the subject, on whichever side it stands."""
    is_noun = parse.tags[word] in _NOUNS or parse.child(word, "det") is not None
    if not is_noun or parse.has(word, english.ALTERNATIVES):
        return None
    noun, other = Argument(head, bare(parse, head)), Argument(word, phrase(parse, word))
    if is_address(parse, word):
        return Clause("address", word, noun, 0, [other], "be in")
    if parse.tags[word] == "PROPN" != parse.tags[head]:
        noun, other = other, noun
    return Clause("apposition", word, noun, 0, [other], "be")


def _title(parse: Parse, word: int, head: int) -> Clause | None:
    """As in "former mayor Ana Silva"."""
    is_title = parse.tags[word] == "NOUN" or parse.labels[word] == "nmod:desc"
    rest = sum(parse.below[x] for x in parse.under(head, "flat"))
    if not (is_title and rest and word < head) or parse.words[word] in english.HONORIFICS:
        return None
    if any(word < x < head for x in parse.children[head]):
        return None
    title = Argument(word, bare(parse, head) & (2 << word) - 1)
    return Clause("title", word, Argument(head, 1 << head | rest), 0, [title], "be")


def _possessive(parse: Parse, word: int, head: int) -> Clause | None:
    if parse.tags[word] != "PROPN" or parse.tags[head] != "NOUN":
        return None
    owned = Argument(head, bare(parse, head, parse.below[word]))
    return Clause("possessive", word, Argument(word, bare(parse, word)), 0, [owned], "has")


def _located(parse: Parse, word: int, head: int) -> Clause | None:
    """As in "Acme in Oslo"."""
    if not (parse.tags[word] == parse.tags[head] == "PROPN" and parse.has(word, ("in",))):
        return None
    if parse.words[word] in english.TIMES:
        return None
    noun = Argument(head, bare(parse, head, parse.below[word]))
    return Clause("address", word, noun, 0, [Argument(word, bare(parse, word))], "be in")


_RULES = {
    "appos": _apposition, "compound": _title, "nmod:desc": _title, "nmod:poss": _possessive,
    "nmod": _located,
}  # fmt: skip


def nominals(scopes: Scopes) -> Iterator[Clause]:
    parse = scopes.parse
    for word, label in enumerate(parse.labels):
        if label in _RULES and parse.tags[head := parse.heads[word]] in _NOUNS:
            clause = _RULES[label](parse, word, head)
            if (
                clause
                and clause.subject.words
                and clause.arguments[0].words
                and scopes.exists(head)
            ):
                yield clause
