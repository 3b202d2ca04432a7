"""A Doc's frames as events: their words, their polarity, and whether the text asserts them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from spanwright.doc import Doc, Span
from spanwright.questions.phrases import NO_ONE, Phrase, Word, among, bare, heads, words_of
from spanwright.roles.targets import lemma_of

_NEGATIONS = among("not n't never")
_DENIALS = among(
    "deny refuse fail decline pretend prevent avoid cancel block forbid reject abandon false "
    "untrue unable almost nearly without instead"
)
_CONDITIONS = among("if unless whether assuming suppose")
_HEDGES = among(
    "allegedly reportedly supposedly apparently perhaps maybe probably possibly according "
    "alleged planned proposed possible former"
)
_REPORTS = among("say claim allege think believe suspect doubt hope wish")
_ENTAILING = among("know realize realise regret manage discover reveal begin start continue finish")


def standard(role: str) -> str:
    """CoNLL-2005's A0 and AM-TMP, spelled as ARG0 and ARGM-TMP."""
    return "ARG" + role[1:] if role[:1] == "A" and not role.startswith("ARG") else role


class Argument(NamedTuple):
    span: Span
    words: Phrase

    @property
    def role(self) -> str:
        return standard(self.span.label.removeprefix("C-"))

    @property
    def is_core(self) -> bool:
        return self.role[3:].isdigit()


@dataclass(eq=False)
class Event:
    predicate: Span
    verb: Word  # The predicate's first word, which may be a noun or an adjective
    arguments: list[Argument]  # Without relative pronouns
    has_relative_pronoun: bool
    sentence: Phrase
    neighbours: list["Event"]  # All those of the sentence

    @property
    def lemmas(self) -> set[str]:
        """The word's, and the roleset's, which is "sell" for "sale"."""
        return {self.verb.lemma, lemma_of(self.predicate.label).partition("_")[0]}

    @property
    def particle(self) -> str | None:
        after = next((word for word in self.sentence if word.start >= self.verb.end), None)
        named = lemma_of(self.predicate.label).partition("_")[2]
        return named or (after.lower if after and after.tag == "RP" else None)

    @cached_property
    def _before(self) -> Phrase:
        """The words before the predicate, the nearest first."""
        return [word for word in reversed(self.sentence) if word.end <= self.verb.start]

    @cached_property
    def _verb_group(self) -> Phrase:
        """The auxiliaries and adverbs before the predicate."""
        return list(takewhile(lambda w: w.is_auxiliary or w.tag in ("RB", "TO"), self._before))

    @cached_property
    def _clause(self) -> Phrase:
        """The words before the predicate, back to where another statement could end."""
        stops = (",", ";", "but", "because", "so", "after", "when", "who", "which")
        return list(takewhile(lambda word: word.lower not in stops, self._before))

    @property
    def is_passive(self) -> bool:
        return self.verb.tag in ("VBN", "VBD") and any(w.lemma == "be" for w in self._verb_group)

    @property
    def is_infinitive(self) -> bool:
        return any(word.tag == "TO" for word in self._verb_group)

    @property
    def _is_relative(self) -> bool:
        before = [a for a in self.arguments if a.is_core and a.span.end <= self.verb.start]
        is_reduced = self.verb.tag == "VBN" and not self._verb_group
        return self.has_relative_pronoun or len(before) > (not is_reduced)

    @cached_property
    def governors(self) -> list["Event"]:
        """The events that this is a complement of, as selling is of "wants to sell"."""
        if self._is_relative:
            return []
        return [
            other
            for other in self.neighbours
            if other is not self
            and any(a.is_core and self._complements(a) for a in other.arguments)
        ]

    def _complements(self, argument: Argument) -> bool:
        if self.verb.is_verb:
            return self.verb in argument.words
        return self.verb in heads(argument.words)

    @property
    def _is_negated(self) -> bool:
        marked = [w for a in self.arguments if a.role == "ARGM-NEG" for w in a.words]
        after = [w for w in self.sentence if w.start >= self.verb.end][: self.verb.lemma == "be"]
        near = [*self._verb_group, *after]
        if any(word.lower == "only" for word in near):
            return False
        return (
            bool(marked)
            or any(word.lower in _NEGATIONS or word.lower == "longer" for word in near)
            or any(bare(a.words)[0].lower in NO_ONE for a in self.arguments if a.is_core)
            or (bool(self._before) and self._before[0].lower in NO_ONE)
        )

    @property
    def is_negative(self) -> bool:
        return any(event._is_negated for event in (self, *self.governors))

    @property
    def denials(self) -> Phrase:
        """The words that say that it did not happen, as "refused" does."""
        near = [*self._clause, *(other.verb for other in self.governors)]
        return [] if self._is_relative else [word for word in near if word.lemma in _DENIALS]

    @property
    def caveats(self) -> Phrase:
        """The words that leave open whether it happened, in the order of the text."""
        own = [word for argument in self.arguments for word in argument.words]
        found = [word for word in self._verb_group if word.tag == "MD"]
        found += (a.words[0] for a in self.arguments if a.role == "ARGM-MOD")
        found += (word for word in [*own, *self._clause] if word.lower in _HEDGES)
        if not self._is_relative:
            found += (word for word in self.sentence if word.lower in _CONDITIONS)
            found += self._reports
            found += (word for word in self.sentence if word.lower in ("according", "?"))
        found += (
            other.verb
            for other in self.governors
            if not other.lemmas & _ENTAILING and (self.verb.is_verb or not self._has_happened)
        )
        if self.is_infinitive and not self.governors:
            found += (word for word in self._verb_group if word.tag == "TO")
        return sorted(set(found), key=lambda word: word.start)

    @property
    def _reports(self) -> Phrase:
        """Verbs of saying before it, or after a comma, whose clause the labeller may miss."""
        later = [word for word in self.sentence if word.start >= self.verb.end]
        comma = max((n for n, word in enumerate(later) if word.text == ","), default=len(later))
        near = [*takewhile(lambda word: word.tag != "CC", self._clause), *later[comma:]]
        return [word for word in near if word.is_verb and word.lemma in _REPORTS]

    @property
    def _has_happened(self) -> bool:
        """A noun is taken to, as the subject of a past verb: "the sale surprised us"."""
        return all(o.verb.tag == "VBD" and o.verb.start > self.verb.start for o in self.governors)


class Passage:
    """A Doc that has frames, tags and lemmas."""

    def __init__(self, doc: Doc) -> None:
        self.doc, self.words = doc, words_of(doc)
        self._starts = [word.start for word in self.words]
        self._ends = [word.end for word in self.words]
        self._clusters = {(m.start, m.end): some for some in doc.clusters for m in some}

    def phrase(self, span: Span) -> Phrase:
        return self.words[
            bisect_right(self._ends, span.start) : bisect_left(self._starts, span.end)
        ]

    def mentions(self, phrase: Phrase) -> list[Phrase]:
        """All the mentions of the entity that a phrase names."""
        cluster = self._clusters.get((phrase[0].start, phrase[-1].end), [])
        return [words for mention in cluster if (words := self.phrase(mention))]

    def events(self) -> Iterator[Event]:
        bounds = self.doc.sentence_bounds.tolist()
        sentences: dict[int, list[Event]] = {}
        for predicate, spans in self.doc.frames:
            if not (own := self.phrase(predicate)):
                continue
            number = bisect_right(bounds, bisect_left(self._starts, own[0].start))
            arguments = [
                Argument(span, words)
                for span in spans
                if not span.label.startswith("R-") and (words := self.phrase(span))
            ]
            is_relative = any(span.label.startswith("R-") for span in spans)
            sentence = self.words[bounds[number - 1] : bounds[number]]
            events = sentences.setdefault(number, [])
            events.append(Event(predicate, own[0], arguments, is_relative, sentence, events))
        return (event for events in sentences.values() for event in events)
