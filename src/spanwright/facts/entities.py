"""Say which entity a part of a fact is about, from a Doc's coreference and links."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from spanwright.doc import Span
from spanwright.facts import english
from spanwright.facts.fact import (
    ATTRIBUTION,
    CONDITION,
    OBJECT,
    RELATION,
    TIME,
    Fact,
    Part,
)
from spanwright.facts.phrases import bare
from spanwright.facts.referents import Mention, referents
from spanwright.facts.syntax import Parse, Sentences, Words, first

_NOT_ENTITIES = (RELATION, TIME, CONDITION)
_TELLER = "PRON", "nsubj"
_Place = tuple[Parse, int]  # A word of a sentence


class _Meaning(NamedTuple):
    words: Words
    entity: str
    name: str | None


class Entities:
    """The mentions of a Doc by their head words.

    An entity takes the id that most of its mentions are linked to, and its first proper name.
    """

    def __init__(self, sentences: Sentences, document: str) -> None:
        self._sentences = sentences
        self._meanings: dict[_Place, list[_Meaning]] = {}
        doc, links = sentences.doc, dict[_Place, list[_Meaning]]()
        for x, label in self._placed(doc.links):
            links.setdefault((x.parse, x.head), []).append(_Meaning(x.words, label, None))
        for cluster in doc.clusters:
            found = [mention for mention, _ in self._placed(cluster)]
            for number, group in enumerate(referents(found)):
                ids = Counter(
                    link.entity
                    for x in group
                    for link in links.get((x.parse, x.head), ())
                    if (x.is_noun or x.score is None) and _agree(*x[:3], link.words)
                )
                own = f"{document}#{cluster[0].label}" + f".{number}" * bool(number)
                meant = max(ids, key=ids.__getitem__, default=own), _name(group)
                for x in group:
                    meaning = _Meaning(x.words, *meant)
                    self._meanings.setdefault((x.parse, x.head), []).append(meaning)
            for x in found:  # A pronoun has its link from its cluster, so it is no surer.
                if not x.is_noun and x.score is not None:
                    links.pop((x.parse, x.head), None)
        for place, linked in links.items():
            self._meanings.setdefault(place, []).extend(linked)

    def _placed(self, spans: Iterable[Span]) -> Iterable[tuple[Mention, str]]:
        for span in sorted(spans, key=lambda span: span.start):
            parse = self._sentences.parse(self._sentences.number(span.start))
            if parse and (words := parse.covered(span.start, span.end)):
                yield Mention(parse, parse.head_of(words), words, span.score), span.label

    def resolve(self, fact: Fact, parse: Parse) -> None:
        verb = fact.part(RELATION)
        is_copular = verb is not None and verb.text.lower().rpartition(" ")[2] in english.BE
        for number, part in enumerate(fact.parts):
            if part.role not in _NOT_ENTITIES:
                fact.parts[number] = self._resolved(part, parse, is_copular and part.role == OBJECT)

    def _resolved(self, part: Part, parse: Parse, describes: bool) -> Part:
        words = parse.words_of(part)
        if part.role == ATTRIBUTION:  # Only the pronoun of "she said"
            words &= -words
            if not words or (parse.tags[first(words)], parse.relations[first(words)]) != _TELLER:
                return part
        head = parse.head_of(words)
        mentions = self._meanings.get((parse, head))
        # In "Ana is a doctor", the object describes her. It does not stand for her.
        if not mentions or (describes and parse.tags[head] not in ("PROPN", "PRON")):
            return part
        for mention in mentions:
            if _agree(parse, head, words, mention.words):
                return part._replace(entity=mention.entity, name=mention.name)
        return part


def _agree(parse: Parse, head: int, some: Words, others: Words) -> bool:
    """Whether two phrases with one head mean the same: "Ana" is not "Ana and Bo"."""
    return all(not (some ^ others) >> x & 1 for x in parse.under(head, "conj"))


def _name(mentions: list[Mention]) -> str | None:
    """The first proper name, or else the first mention that is no pronoun."""
    for tags in ("PROPN",), ("NOUN", "NUM", "X"):
        for parse, head, words, _ in mentions:
            if parse.tags[head] in tags:
                others = sum(parse.below[x] for x in parse.under(head, "conj"))
                if own := parse.trimmed(words & (bare(parse, head) | others)):
                    return parse.part("", own).text
    return None
