"""From texts to facts: the public function."""

import datetime
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spanwright.doc import COREF, LINKS, Doc, find_name
from spanwright.errors import (
    CorpusError,
    DataWarning,
    SpanwrightError,
    choices,
    counted,
    named,
    quoted,
)
from spanwright.facts.dating import Dates
from spanwright.facts.entities import Entities
from spanwright.facts.events import event
from spanwright.facts.fact import KINDS, SLOT, VALUE, Fact, Part
from spanwright.facts.layers import Layers, Models, has_layer
from spanwright.facts.relations import relations
from spanwright.facts.scope import Scopes
from spanwright.facts.slots import Match, SlotPatterns
from spanwright.facts.syntax import MAX_WORDS, Parse, Sentences, members, union
from spanwright.files import PathLike
from spanwright.tasks.batch import own_docs

_SYNTAX = {"words", "upos", "xpos", "dependencies"}
_IDS = ("id", "doc_id", "document_id", "newdoc id")


def extract(
    texts: str | Doc | Iterable[str | Doc],
    model: Models = None,
    *,
    kinds: str | Iterable[str] | None = None,
    slots: PathLike | SlotPatterns | None = None,
    date: datetime.date | str | None = None,
    date_field: str | None = None,
    short: bool = False,
    coref: bool = True,
    explain: bool = False,
) -> Iterator[Fact]:
    """Stream the facts of texts or Docs. A Doc's own layers are used, and `model` adds the rest.

    model       a Model, a path or a list of them; by default the bundled "en"
    kinds       of relation, slots, value and event; by default slots if patterns are given, and
                else the other three, with events only where there are roles
    slots       patterns: a file, their text, or "people"
    date        the day that "yesterday" counts from, unless a Doc has one in its `date_field`
    short       add the shortened tuples that are entailed
    coref       whether to use coreference and links
    explain     fill in each fact's `arcs`
    """
    patterns = slots if slots is None or isinstance(slots, SlotPatterns) else SlotPatterns(slots)
    usual = ["slots"] if patterns else ["relation", "value", "event"]
    given = usual if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    chosen = {named("kind of fact", kind, {x: x for x in KINDS}) for kind in given}
    if not chosen:
        raise SpanwrightError(f"kinds is empty. Name some of {', '.join(KINDS)}.")
    if ("slots" in chosen) != bool(patterns):
        raise SpanwrightError(
            "slots need both their patterns and their kind. Give --slots FILE or --slots people, "
            "and include slots in any --kind."
        )
    wanted = set() if chosen == {"value"} else _SYNTAX | ({"coref", "link"} if coref else set())
    wanted |= ({"roles"} if "event" in chosen else set()) | (patterns.layers if patterns else set())
    # What the user asked for must be there. The rest is used if it is.
    needed = ["dependencies"] * bool(chosen & {"relation", "event"})
    needed += ["roles"] * (kinds is not None and "event" in chosen)
    day = None if date is None else _day(date, "the date")
    job = _Job(chosen, needed, patterns, day, date_field, short, coref, explain)
    if isinstance(texts, bytes) or not isinstance(texts, Doc | Iterable):
        raise CorpusError(
            f"extract() takes texts or Docs, not {quoted(texts)}. Use read() for a file."
        )
    docs = own_docs([texts] if isinstance(texts, str | Doc) else texts)
    return job.run(Layers(model, wanted).annotate(docs))


def _day(value: object, what: str) -> datetime.date:
    if isinstance(value, datetime.date):
        return value
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise SpanwrightError(
            f"{what} is {quoted(value)}, which is not an ISO 8601 date. Write it as 2024-05-31."
        ) from None


def _document(doc: Doc, number: int) -> str:
    """A record's id, or else its place in a file, or else its place among the texts from 0."""
    fields = doc.fields if doc.layout else doc.meta
    for name in _IDS if fields else ():
        if (found := fields.get(find_name(name, fields) or "")) not in (None, ""):
            return str(found)
    return doc.where() if doc.source else str(number)


@dataclass
class _Job:
    kinds: set[str]
    needed: list[str]
    patterns: SlotPatterns | None
    date: datetime.date | None
    date_field: str | None
    short: bool
    coref: bool
    explain: bool

    def run(self, docs: Iterable[Doc]) -> Iterator[Fact]:
        skipped, first_skipped = 0, ""
        for number, doc in enumerate(docs):
            if not doc.text.strip():
                continue
            self._check(doc)
            sentences, document = Sentences(doc), _document(doc, number)
            yield from self._facts(sentences, document, Dates(doc.text, self._date_of(doc)))
            if self.needed and (
                long := sum(map(sentences.is_too_long, range(len(sentences.places))))
            ):
                skipped, first_skipped = skipped + long, first_skipped or doc.where()
        if skipped:
            warnings.warn(
                f"{counted(skipped, 'sentence')} of over {MAX_WORDS} words gave no relations or "
                f"events. The first is in {first_skipped}. Split such text into sentences.",
                DataWarning,
                stacklevel=2,
            )

    def _check(self, doc: Doc) -> None:
        for layer in self.needed:
            if not has_layer(doc, layer) and len(doc.token_offsets):
                raise SpanwrightError(
                    f"{doc.where()}: these facts need {layer}, which neither the input nor the "
                    "model has. Add a model that does with -m, or choose other facts with --kind."
                )

    def _date_of(self, doc: Doc) -> datetime.date | None:
        if self.date_field is None:
            return self.date
        name = doc.find_field(self.date_field)
        if name is None and self.date is None:
            raise CorpusError(
                f"{doc.where()}: there is no field {quoted(self.date_field)}. "
                f"{choices(self.date_field, doc.fields)} Or give --date for such documents."
            )
        value = doc.fields.get(name or "")
        return self.date if value in (None, "") else _day(value, f"{doc.where()}: {name}")

    def _facts(self, sentences: Sentences, document: str, dates: Dates) -> list[Fact]:
        """In the order of their sentences."""
        doc, found = sentences.doc, list[tuple[int, Fact]]()
        known: dict[int, Scopes | None] = {}

        def scopes_of(number: int) -> Scopes | None:
            if number not in known:
                parse = sentences.parse(number)
                known[number] = Scopes(parse) if parse else None
            return known[number]

        for number in range(len(sentences.places)) if "relation" in self.kinds else ():
            if scopes := scopes_of(number):
                found += [(number, fact) for fact in relations(scopes, dates, self.short)]
        for frame in doc.frames if "event" in self.kinds else ():
            scopes = scopes_of(number := sentences.number(frame.predicate.start))
            if scopes and (fact := event(frame, scopes, dates)):
                found.append((number, fact))
        for match in self.patterns.matches(doc) if self.patterns else ():
            number = sentences.number(min(span.start for span in match.slots.values()))
            found.append((number, _filled(match, scopes_of(number))))
        for value, form in dates.values if "value" in self.kinds else ():
            part = Part(VALUE, value.text, value.start, value.end, value=value.value)
            found.append((sentences.number(value.start), Fact("value", [part], form, value.label)))
        found.sort(key=lambda pair: pair[0])
        has_entities = self.coref and (COREF in doc.span_layers or LINKS in doc.span_layers)
        entities = Entities(sentences, document) if found and has_entities else None
        for number, fact in found:
            if sentences.places and not sentences.is_too_long(number):
                fact.start, fact.end = sentences.places[number]
            else:
                fact.start, fact.end = (
                    min(x.start for x in fact.parts),
                    max(x.end for x in fact.parts),
                )
            fact.sentence, fact.document = doc.text[fact.start : fact.end], document
            fact.source, fact.line = doc.source or None, doc.line or None
            if (
                (entities or self.explain)
                and fact.kind != "value"
                and (parse := sentences.parse(number))
            ):
                if entities:
                    entities.resolve(fact, parse)
                if self.explain:
                    fact.arcs = _arcs(fact, parse)
        return [fact for _, fact in found]


def _filled(match: Match, scopes: Scopes | None) -> Fact:
    """Slots, in the scope of the phrase that holds them all."""
    parts = [Part(SLOT, x.text, x.start, x.end, label=name) for name, x in match.slots.items()]
    fact = Fact("slots", parts, match.rule, match.name)
    if scopes is None:
        return fact
    parse = scopes.parse
    words = union(map(parse.words_of, parts))
    top = max(0, parse.head_of(words))
    while words & ~parse.below[top] and parse.heads[top] >= 0:
        top = parse.heads[top]
    near = scopes.helpers(top) | sum(1 << x for x in parse.children[top])
    fact.parts += scopes[top].parts(parse)
    fact.negated = bool(near & scopes.negatives)
    fact.modality = scopes.modality(scopes[top], near)
    return fact


def _arcs(fact: Fact, parse: Parse) -> tuple[str, ...]:
    """The arc above each part, and above each word of the relation."""
    words: list[int] = []
    for part in fact.parts:
        own = parse.words_of(part) if part.start < part.end else 0
        words += members(own) if part.role == "relation" else [parse.head_of(own)] * bool(own)
    return tuple(map(parse.arc, dict.fromkeys(words)))
