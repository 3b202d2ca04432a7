"""Match a labelled statement against an event of the passage, and pick the argument asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spanwright.doc import Span
from spanwright.questions.events import Argument, Event, Passage
from spanwright.questions.phrases import (
    NO_ONE,
    PRONOUNS,
    Phrase,
    among,
    bare,
    heads,
    is_noun_phrase,
    is_time,
    preposition,
)
from spanwright.questions.restating import Statement

_ADJUNCTS = {
    "where": ("ARGM-LOC",), "when": ("ARGM-TMP",), "why": ("ARGM-CAU", "ARGM-PRP", "ARGM-PNC"),
    "how": ("ARGM-MNR",),
}  # fmt: skip
_AT = among("in at on")
_PLACES = _AT | among("into onto inside outside under behind beside near above below between")
_MOVING = among("go move travel fly drive walk run return ride sail send ship take bring carry")
_NOT_WHEN = among("for never always often again still also already just ever twice")
_SIDES = ("ARG1", "ARG2")  # Of "be", which may come in either order
_DOUBT = 0.5  # The share of its score that an answer keeps with caveats, or if it is cut out


@dataclass(frozen=True, slots=True)
class Answer:
    """Offsets count the code points of the passage, end exclusive."""

    text: str
    start: int
    end: int
    role: str
    predicate: Span  # Its label is the roleset.
    sentence: str
    score: float  # For ranking; not a probability
    reason: str
    entity: str | None = None  # What a pronoun stands for
    caveats: tuple[str, ...] = ()  # Words, such as "if", by which the passage leaves it open
    source: str = ""  # The passage's file and line

    def fields(self) -> dict[str, Any]:
        """As JSON holds it."""
        own = {name: getattr(self, name) for name in self.__slots__}
        return own | {"predicate": self.predicate._asdict()}


class Query:
    """What a statement says of its predicate, and which role it leaves open."""

    def __init__(self, statement: Statement, event: Event) -> None:
        self.kind, self.preposition, self.event = statement.kind, statement.preposition, event
        self.is_adjunct = statement.gap is None
        self.role: str | None = None
        self.given = event.arguments
        if statement.gap is not None:
            gap = event.sentence[statement.gap]
            self.given = [a for a in event.arguments if gap not in a.words]
            own = (a.role for a in event.arguments if a.is_core and bare(a.words) == [gap])
            self.role = next(own, None)
            if self.role is None and not self.preposition:
                is_agent = statement.gap == 0 and not event.is_passive
                self.role = "ARG0" if is_agent and "be" not in event.lemmas else "ARG1"
        placed = [event.verb, *(word for argument in self.given for word in argument.words)]
        self.loose = [
            word
            for word in event.sentence
            if word.is_content and word not in placed and word.lower != event.particle
        ]

    @property
    def is_aside(self) -> bool:
        """Whether "when" belongs to another verb, as in "When did the man who sang leave?"."""
        event = self.event
        others = (a for other in event.neighbours if other is not event for a in other.arguments)
        is_inner = any(event.verb in argument.words for argument in others)
        return is_inner and not event.is_infinitive and (self.is_adjunct or self._is_subject)

    @property
    def _is_subject(self) -> bool:
        return self.event.sentence[0].lower in ("someone", "something")


def _is_same_event(asked: Event, event: Event) -> bool:
    def has(one: Event, particle: str | None) -> bool:
        return not particle or any(word.lower == particle for word in one.sentence)

    return (
        bool(asked.lemmas & event.lemmas)
        and has(event, asked.particle)
        and has(asked, event.particle)
        and asked.is_negative == event.is_negative
        and all(word.is_among(asked.sentence) for word in event.denials)
    )


def _could_correspond(given: Argument, found: Argument, is_copula: bool) -> bool:
    """By role, or else by preposition, since the labeller often confuses the roles of those."""
    ours, theirs = preposition(given.words), preposition(found.words)
    if ours and theirs and not {ours, theirs} & {"by", "of"}:
        return ours == theirs or {ours, theirs} <= _AT
    if is_copula and given.role in _SIDES:
        return found.role in _SIDES
    return given.role == found.role or not (given.is_core or found.is_core)


def _with_referents(passage: Passage, phrase: Phrase) -> Phrase:
    """A phrase's words, and those of the other mentions of it and of its pronouns."""
    named = [bare(phrase), *([word] for word in phrase if word.lower in PRONOUNS)]
    return phrase + [word for some in named for other in passage.mentions(some) for word in other]


def _names(passage: Passage, given: Phrase, found: Phrase) -> bool:
    """Whether the passage's phrase has all the words of the question's, and its head."""
    words = _with_referents(passage, found)
    if not all(word.is_among(words) for word in given if word.is_content):
        return False
    theirs = [word for other in (found, *passage.mentions(bare(found))) for word in heads(other)]
    return not is_noun_phrase(bare(given)) or heads(given)[0].is_among(theirs)


def _participants(query: Query, passage: Passage, event: Event) -> list[Argument] | None:
    """The event's arguments that the question names, or None if it names something else."""
    matched = []
    outer = [argument for other in event.governors for argument in other.arguments]
    for given in query.given:
        if not any(word.is_content for word in given.words):
            continue
        for found in event.arguments + outer * (not given.is_core):
            is_like = _could_correspond(given, found, "be" in event.lemmas)
            if is_like and _names(passage, given.words, found.words):
                matched.append(found)
                break
        else:
            return None
    return matched


def _has_loose_words(query: Query, passage: Passage, event: Event, answer: Argument) -> bool:
    """Whether the question's words that got no role are near the predicate, beside the answer."""
    around = [other.verb for other in event.governors]
    for other in event, *event.governors:
        for argument in other.arguments:
            around += (w for w in _with_referents(passage, argument.words) if w not in answer.words)
    return all(word.is_among(around) for word in query.loose)


def _is_circumstance(kind: str, event: Event, argument: Argument) -> bool:
    """Whether an argument says where, when, why or how."""
    role, words, marker = argument.role, argument.words, preposition(argument.words)
    if role in _ADJUNCTS[kind]:
        return kind != "when" or words[0].lower not in _NOT_WHEN
    if kind == "when":
        return is_time(words) and (marker in _AT or ("be" in event.lemmas and role == "ARG2"))
    if kind != "where" or is_time(words) or role == "ARGM-TMP" or marker == "from":
        return False
    is_goal = role == "ARG4" or bool(event.lemmas & _MOVING)
    is_goal &= marker == "to" or role in ("ARG4", "ARGM-DIR", "ARGM-GOL")
    is_place = marker in _PLACES and (argument.is_core or role in ("ARGM-DIR", "ARGM-GOL"))
    return is_place or (is_goal and not any(word.is_verb for word in words[:2]))


def _is_wanted(query: Query, event: Event, argument: Argument) -> bool:
    if query.is_adjunct:
        return _is_circumstance(query.kind, event, argument)
    role, marker = argument.role, preposition(argument.words)
    if role in ("ARGM-TMP", "ARGM-PRP") and query.kind != "when":
        return False
    if query.kind == "who" and not is_noun_phrase(bare(argument.words)):
        return False
    if query.preposition == marker == "with":  # Company is not an instrument.
        is_person = role == "ARGM-COM" or any(w.tag == "NNP" for w in heads(argument.words))
        if query.kind != "who":
            return not is_person
        return is_person or (argument.is_core and argument.words[1].lower not in ("a", "an"))
    if query.preposition:
        is_like = argument.is_core and role == query.role and marker in (None, "of")
        return is_like or marker == query.preposition
    if "be" in event.lemmas:
        return role in _SIDES and is_noun_phrase(argument.words)
    return role == query.role


def _trailing(query: Query, event: Event, matched: list[Argument]) -> Iterator[Argument]:
    """The parser may read "cut the bread with a knife" as cutting "the bread with a knife"."""
    asked = query.event.sentence
    for argument in matched if query.preposition == "with" else ():
        words = argument.words
        place = next((n for n, word in enumerate(words[1:-1], 1) if word.lower == "with"), 0)
        is_object = argument.role == "ARG1" and words[0].start > event.verb.start
        is_asked = any(word.is_content and word.is_among(asked) for word in words[place:])
        if place and is_object and not is_asked and not any(w.is_verb for w in words[:place]):
            yield Argument(argument.span, words[place:])


def _entity(passage: Passage, words: Phrase) -> str | None:
    """A pronoun's first name, or else its first description."""
    if words[1:] or words[0].lower not in PRONOUNS:
        return None
    full = [other for other in passage.mentions(words) if other[-1].lower not in PRONOUNS]
    full.sort(key=lambda other: not any(word.tag.startswith("NNP") for word in heads(other)))
    return _text(passage, full[0]) if full else None


def _text(passage: Passage, words: Phrase) -> str:
    return passage.doc.text[words[0].start : words[-1].end]


def answers(query: Query, passage: Passage, event: Event) -> Iterator[Answer]:
    if not _is_same_event(query.event, event):
        return
    matched = _participants(query, passage, event)
    if matched is None:
        return
    doc, predicate = passage.doc, event.predicate
    caveats = tuple(w.text for w in event.caveats if not w.is_among(query.event.sentence))
    trailing = list(_trailing(query, event, matched))
    for argument in event.arguments + trailing:
        if argument in matched or not _is_wanted(query, event, argument):
            continue
        words, role = argument.words, argument.span.label
        if bare(words)[0].lower in NO_ONE or not _has_loose_words(query, passage, event, argument):
            continue
        if not query.is_adjunct and (query.preposition or preposition(words) in (None, "by", "of")):
            words = bare(words)
        score = _DOUBT ** (bool(caveats) + (argument in trailing))
        for span in predicate, argument.span:
            score *= 1.0 if span.score is None else span.score
        reason = "the end of " * (argument in trailing)
        reason += f"{role} of {predicate.label} answers {query.kind!r}"
        if matched:
            known = ", ".join(f"{a.span.label} {a.span.text!r}" for a in matched)
            reason += f"; the question matches {known}"
        yield Answer(
            _text(passage, words), words[0].start, words[-1].end, role, predicate,
            _text(passage, event.sentence), score, reason, _entity(passage, bare(words)), caveats,
            doc.where() if doc.source else "",
        )  # fmt: skip
