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
from spanwright.facts.syntax import Parse, Sentences, Words

_NOT_ENTITIES = (RELATION, TIME, ATTRIBUTION, CONDITION)
_Place = tuple[Parse, int]  # A word of a sentence


class _Mention(NamedTuple):
    words: Words
    entity: str
    name: str | None


class Entities:
    """The mentions of a Doc by their head words.

    A cluster takes the id that most of its mentions are linked to, and its first proper name.
    """

    def __init__(self, sentences: Sentences, document: str) -> None:
        self._sentences = sentences
        self._mentions: dict[_Place, list[_Mention]] = {}
        doc, links = sentences.doc, dict[_Place, list[tuple[Words, str]]]()
        for place, words, span in self._placed(doc.links):
            links.setdefault(place, []).append((words, span.label))
        for cluster in doc.clusters:
            found = list(self._placed(cluster))
            ids = [
                label
                for place, words, _ in found
                for linked, label in links.get(place, ())
                if _agree(*place, words, linked)
            ]
            entity = Counter(ids).most_common(1)[0][0] if ids else f"{document}#{cluster[0].label}"
            name = _name([(*place, words) for place, words, _ in found])
            for place, words, _ in found:
                self._mentions.setdefault(place, []).append(_Mention(words, entity, name))
        for place, linked_here in links.items():
            for words, label in linked_here:
                self._mentions.setdefault(place, []).append(_Mention(words, label, None))

    def _placed(self, spans: Iterable[Span]) -> Iterable[tuple[_Place, Words, Span]]:
        for span in sorted(spans, key=lambda span: span.start):
            parse = self._sentences.parse(self._sentences.number(span.start))
            if parse and (words := parse.covered(span.start, span.end)):
                yield (parse, parse.head_of(words)), words, span

    def resolve(self, fact: Fact, parse: Parse) -> None:
        verb = fact.part(RELATION)
        is_copular = verb is not None and verb.text.lower().rpartition(" ")[2] in english.BE
        for number, part in enumerate(fact.parts):
            if part.role not in _NOT_ENTITIES:
                fact.parts[number] = self._resolved(part, parse, is_copular and part.role == OBJECT)

    def _resolved(self, part: Part, parse: Parse, describes: bool) -> Part:
        words = parse.words_of(part)
        head = parse.head_of(words)
        mentions = self._mentions.get((parse, head))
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


def _name(mentions: list[tuple[Parse, int, Words]]) -> str | None:
    """The first proper name, or else the first mention that is no pronoun."""
    for tags in ("PROPN",), ("NOUN", "NUM", "X"):
        for parse, head, words in mentions:
            if parse.tags[head] in tags:
                others = sum(parse.below[x] for x in parse.under(head, "conj"))
                if own := parse.trimmed(words & (bare(parse, head) | others)):
                    return parse.part("", own).text
    return None
