"""A fact, its parts, and the row of a table that it makes."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple

from spanwright.facts.english import ARTICLES, POSSESSIVES, PREPOSITIONS, PRONOUNS

KINDS = ("relation", "slots", "value", "event")
# Roles that have a column, whatever the kind of fact
SUBJECT, RELATION, OBJECT, DETAIL = "subject", "relation", "object", "detail"
TIME, PLACE, ATTRIBUTION, CONDITION = "time", "place", "attribution", "condition"
VALUE, SLOT = "value", "slot"


def _is_pronoun(word: str) -> bool:
    return word.lower() in PRONOUNS and word not in ("US", "IT")


class Part(NamedTuple):
    """Words with a role. An implied word, such as "be" in an apposition, has `start == end`."""

    role: str
    text: str
    start: int
    end: int
    pieces: tuple[tuple[int, int], ...] = ()  # The stretches of text, if there are gaps
    label: str | None = None  # The role in a frame, or the type of a value or a slot
    value: str | None = None  # Normalised, as "2024-05-03"
    entity: str | None = None  # An id in a knowledge base, or else "document#cluster"
    name: str | None = None  # What the text calls that entity elsewhere

    @property
    def shown(self) -> str:
        """The text, with a name in place of a pronoun."""
        if self.name:
            *before, last = words = self.text.split()
            if self.role == ATTRIBUTION and _is_pronoun(words[0]):
                return " ".join([self.name, *words[1:]])
            if _is_pronoun(last) and all(x.lower() in PREPOSITIONS for x in before):
                return " ".join([*before, self.name])
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """Its role, text and offsets, and whichever other fields it has."""
        fields = {"role": self.role, "text": self.text, "start": self.start, "end": self.end}
        if any(self[4:]):
            fields |= {k: v for k, v in zip(self._fields[4:], self[4:], strict=True) if v}
        return fields


@dataclass(slots=True)
class Fact:
    """What a text states. Offsets count the code points of its document, end exclusive."""

    kind: str
    parts: list[Part]
    rule: str
    label: str | None = None  # A roleset or frame, a pattern's name, or a value's type
    negated: bool = False
    modality: str | None = None  # Such as "may", "question" or "hypothetical"
    confidence: float | None = None
    sentence: str = ""
    start: int = 0  # Of the sentence
    end: int = 0
    document: str = ""  # The record's id, or else "file:line"
    source: str | None = None
    line: int | None = None
    arcs: tuple[str, ...] = ()  # Those behind the parts, if an explanation was asked for

    def part(self, role: str) -> Part | None:
        """The first part with this role, or with this label."""
        return next((part for part in self.parts if role in (part.role, part.label)), None)

    def __getitem__(self, role: str) -> str | None:
        """The words of all parts with this role or label: `fact["NAME"]`, `fact["ARG0"]`."""
        return "; ".join([x.shown for x in self.parts if role in (x.role, x.label)]) or None

    @property
    def subject(self) -> str | None:
        return self[SUBJECT]

    @property
    def relation(self) -> str | None:
        return self[RELATION]

    @property
    def object(self) -> str | None:
        return self[OBJECT]

    @property
    def attribution(self) -> str | None:
        return self[ATTRIBUTION]

    @property
    def key(self) -> str:
        """Equal for facts that say the same of the same entities, in any document."""
        parts = sorted(f"{x.role}\t{x.label}\t{self._identity(x)}" for x in self.parts)
        said = f"{self.kind}\n{self.label}\n{self.negated}\n{self.modality}\n" + "\n".join(parts)
        return blake2b(said.encode(errors="surrogatepass"), digest_size=8).hexdigest()

    def _identity(self, part: Part) -> str:
        if part.role == RELATION and self.kind == "event" and "." in (self.label or ""):
            return ""  # A roleset names its verb.
        if part.role == VALUE:
            return part.value or part.text
        *before, last = words = part.text.split() or [""]
        opening = words[0].casefold()
        if part.role == ATTRIBUTION:
            return self._wording(part, part.shown)
        if part.entity and not part.entity.startswith(f"{self.document}#"):
            meant = part.entity
        elif part.name:
            meant = self._wording(part, part.name)
        elif _is_pronoun(last) and all(x.lower() in PREPOSITIONS for x in before):
            meant = part.entity or f"{self.source} {self.document} {part.start}"  # Anyone
        else:
            text = self._wording(part, part.text)
            return text if part.value is None else f"{text} {part.value}"
        return f"{opening} {meant}" if before and opening in PREPOSITIONS else meant

    def _wording(self, part: Part, text: str) -> str:
        """Words with a pronoun, as "her son", hold only in their document.

        A possessive after a subject, as in "Acme sold its mill", is taken to be that subject's.
        """
        words = text.split() or [""]
        pronouns = {x.lower() for x in words if _is_pronoun(x)}
        if pronouns and part.role != ATTRIBUTION and self.part(SUBJECT) not in (None, part):
            pronouns -= POSSESSIVES
        text = " ".join(words[words[0].lower() in ARTICLES :]).casefold()
        return f"{self.source} {self.document} {text}" if pronouns else text

    def to_dict(self) -> dict[str, Any]:
        """The row that `spanwright extract` writes. Its fields are COLUMNS."""
        row: dict[str, Any] = dict.fromkeys(COLUMNS)
        row.update(
            kind=self.kind, document=self.document, label=self.label, negated=self.negated,
            modality=self.modality, confidence=self.confidence, source=self.source, line=self.line,
            sentence=self.sentence, sentence_start=self.start, sentence_end=self.end,
            rule=self.rule, key=self.key, parts=[part.to_dict() for part in self.parts],
        )  # fmt: skip
        for part in self.parts:
            role = part.role
            if role not in _GATHERED:
                continue
            if row[role] is not None:
                row[role] += f"; {part.shown}"
            else:
                row[role] = part.shown
                if role in _PLACED:
                    row[f"{role}_start"], row[f"{role}_end"] = part.start, part.end
                if role in (SUBJECT, OBJECT):
                    row[f"{role}_entity"] = part.entity
            if role != VALUE and part.value and ":" in (row["date"] or ":"):  # A day over an hour
                row["date"] = part.value
        if self.kind == "value":
            row[VALUE] = self.parts[0].value or self.parts[0].text
        if self.arcs:
            row["arcs"] = list(self.arcs)
        return row

    def __str__(self) -> str:
        if self.kind == "value":
            return f"{self.label}({self.parts[0].value or self.parts[0].text})"
        own = (x for x in self.parts if x.role not in _CONTEXT)
        core = [f"{x.label}: {x.shown}" if x.label else x.shown for x in own]
        notes = ["negated"] * self.negated + [self.modality] * bool(self.modality)
        notes += [f"{x.role}: {x.shown}" for x in self.parts if x.role in _CONTEXT]
        return f"{self.label or ''}({'; '.join(core)})" + "".join(f" [{x}]" for x in notes)


_CONTEXT = (ATTRIBUTION, CONDITION)
_PLACED = (SUBJECT, RELATION, OBJECT, VALUE)
_GATHERED = frozenset((*_PLACED, DETAIL, TIME, PLACE, *_CONTEXT))
# Each column's type in SQL
COLUMNS = {
    **dict.fromkeys(("kind", "document", "label", SUBJECT, RELATION, OBJECT, DETAIL), "TEXT"),
    **dict.fromkeys((TIME, "date", PLACE, VALUE), "TEXT"),
    "negated": "INTEGER",
    **dict.fromkeys(("modality", ATTRIBUTION, CONDITION), "TEXT"),
    "confidence": "REAL",
    **dict.fromkeys(("subject_entity", "object_entity", "source"), "TEXT"),
    "line": "INTEGER",
    **{f"{x}_{edge}": "INTEGER" for x in (*_PLACED, "sentence") for edge in ("start", "end")},
    **dict.fromkeys(("sentence", "rule", "key", "parts"), "TEXT"),
}


class Merged(NamedTuple):
    """One statement, and every place that makes it."""

    fact: Fact  # The first
    sources: list[Fact]

    def to_dict(self) -> dict[str, Any]:
        places = [
            {"document": x.document, "sentence_start": x.start, "sentence_end": x.end}
            for x in self.sources
        ]
        return {**self.fact.to_dict(), "count": len(places), "sources": places}


def merge(facts: Iterable[Fact]) -> list[Merged]:
    """Gather the facts that have the same `key`, in the order of their first sources."""
    groups: dict[str, list[Fact]] = {}
    for fact in facts:
        groups.setdefault(fact.key, []).append(fact)
    return [Merged(group[0], group) for group in groups.values()]
