"""Fill named slots from patterns over tokens, entities and dependencies."""

import os
import re
from importlib import resources
from itertools import pairwise
from textwrap import dedent
from typing import NamedTuple

from spanwright import files
from spanwright.doc import Doc, Span
from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.facts.slots.matching import Found, Program, Sentence
from spanwright.facts.slots.nodes import Entity, Node, Slot, Test, Tree, Words, needs
from spanwright.facts.slots.notation import ATTRIBUTES, Rule, read_rules
from spanwright.facts.slots.sentences import Text, check_layers
from spanwright.values import LABELS

BUILT_IN = ("people",)


class Match(NamedTuple):
    """What one pattern found. A Span's label is its slot's name."""

    name: str
    slots: dict[str, Span]
    tokens: dict[str, tuple[int, int]]  # Each slot's range among the Doc's tokens
    rule: str  # The pattern's file and line


def _read(source: files.PathLike) -> tuple[str, str]:
    """The text of the patterns, and their name in messages."""
    if not isinstance(source, str | os.PathLike):
        raise SpanwrightError(
            f"the patterns are {quoted(source)}. Give a file, their text, or {', '.join(BUILT_IN)}."
        )
    if source in BUILT_IN:
        return (resources.files(__name__) / f"{source}.slots").read_text("utf-8"), str(source)
    looks_like_text = isinstance(source, str) and re.search(r"\n|: |=|^$", source)
    if looks_like_text and not os.path.isfile(source):  # noqa: PTH113  (Path refuses long names.)
        return dedent(re.sub(r"\r\n?", "\n", str(source))), "<patterns>"
    return dedent("\n".join(files.read_lines(source))), files.display_name(source)


class SlotPatterns:
    """Patterns from a file, from their text, or the built-in "people". See docs/slots.md.

    layers        the layers of a model that they read
    entity_types  the types of entity that they ask that model for
    slot_names    every slot, in the order of first mention
    """

    def __init__(self, source: files.PathLike) -> None:
        text, self._name = _read(source)
        self._rules = [  # Entities are the quicker to look for.
            (rule, sorted(needs(rule.pattern), key=lambda step: isinstance(step, Words)))
            for rule in read_rules(text, self._name)
        ]
        self._programs: dict[Node, Program] = {}
        parts = [part for rule, _ in self._rules for part in rule.parts]
        conditions = [c for part in parts if isinstance(part, Test) for c in part.conditions]
        types = {label for part in parts if isinstance(part, Entity) for label in part.labels}
        types.update(*(c.values for c in conditions if c.attribute == "entity"))
        self._reads_values = not types.isdisjoint(LABELS)
        self.entity_types = types.difference(LABELS)
        filled = (part for rule, _ in self._rules if rule.name for part in rule.parts)
        self.slot_names = list(dict.fromkeys(x.name for x in filled if isinstance(x, Slot)))
        self.layers = {layer for c in conditions if (layer := ATTRIBUTES[c.attribute])}
        if self.entity_types:
            self.layers.add("spans")
        if any(isinstance(part, Tree) for part in parts):
            self.layers.add("dependencies")

    def matches(self, doc: Doc) -> list[Match]:
        """Every match, in the order of the text. None crosses the end of a sentence."""
        if not isinstance(doc, Doc):
            raise CorpusError(f"patterns match a Doc, not {quoted(doc)}. Give model(text).")
        if not doc.text.strip():
            return []
        check_layers(doc, self.layers, self._name)
        text = Text(doc, "spans" in self.layers, self._reads_values)
        matches = []
        for first, last in pairwise(doc.sentence_bounds.tolist()):
            sentence = Sentence(text, first, last, self._programs)
            rules = [rule for rule, needed in self._rules if all(map(sentence.has, needed))]
            found = [(r, x) for r in rules if r.name for x in sentence.find(r.pattern) if x.slots]
            if found:
                bans = [(r, x) for r in rules if not r.name for x in sentence.find(r.pattern)]
                matches += [self._match(text, *pair) for pair in _kept(found, bans)]
        return sorted(matches, key=lambda match: min(match.tokens.values()))

    def _match(self, text: Text, rule: Rule, found: Found) -> Match:
        tokens = {name: found.slots[name] for name in self.slot_names if name in found.slots}
        slots = {}
        for name, (first, last) in tokens.items():
            start, end = text.offsets[first][0], text.offsets[last - 1][1]
            slots[name] = Span(text.doc.text[start:end], start, end, name)
        return Match(rule.name or "", slots, tokens, rule.where)


def _kept(
    found: list[tuple[Rule, Found]], bans: list[tuple[Rule, Found]]
) -> list[tuple[Rule, Found]]:
    """Drop what an `unless` touches, and what an earlier match of the same name already says."""
    banned = {
        (name, token)
        for rule, ban in bans
        for name in rule.against or [None]
        for first, last in ban.slots.values() or [(ban.start, ban.end)]
        for token in range(first, last)
    }
    kept: list[tuple[Rule, Found]] = []
    holders: dict[tuple[str | None, str, int], set[int]] = {}  # The kept matches at each token
    for rule, match in found:
        places = [[(rule.name, slot, i) for i in range(*at)] for slot, at in match.slots.items()]
        flat = [place for some in places for place in some]
        if any((name, i) in banned for _, _, i in flat for name in (None, rule.name)):
            continue
        sharing = (set[int]().union(*(holders.get(x, ()) for x in some)) for some in places)
        if not set.intersection(*sharing):
            for place in flat:
                holders.setdefault(place, set()).add(len(kept))
            kept.append((rule, match))
    return kept
