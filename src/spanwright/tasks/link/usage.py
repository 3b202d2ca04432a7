"""What labelled text shows of a knowledge base: how often each alias stood for each entity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright.arrays import Flags, Ints, bounds_of
from spanwright.modelfile import Folder
from spanwright.tasks.link.knowledge import SEEN, KnowledgeBase
from spanwright.tasks.link.profiles import Profiles
from spanwright.tasks.link.tally import Tally, places_in
from spanwright.tasks.link.text import SMALL, Mentions, Text

# A form is an alias, and whether its last word is in lower case.
_TALLIES = (
    "links",  # How often a form was linked to an entity
    "link_docs",  # In how many documents
    "linked",  # How often a form was linked to any
    "form_docs",  # In how many a form occurs at all
    "passed",  # How often a form was the longest match, and not linked
    "refused",  # How often it was a mention, and not linked
    "entity_docs",  # In how many documents an entity is mentioned
)
_RARE = 50  # An alias from training must stand for an entity in one of so many of its documents.


def forms_of(text: Text, matches: Mentions) -> Ints:
    forms: Ints = 2 * matches.labels + (text.cases[matches.ends - 1] == SMALL)
    return forms


@dataclass(eq=False)
class Usage:
    base: KnowledgeBase
    is_listed: bool  # The user gave the base. Otherwise it has only the entities that are used.
    tallies: dict[str, Tally]
    contexts: Profiles

    @classmethod
    def without_text(cls, base: KnowledgeBase) -> "Usage":
        nothing = np.zeros(0, np.int64)
        contexts = Profiles([], nothing, np.zeros(len(base) + 1, np.int64), nothing)
        return cls(base, True, dict.fromkeys(_TALLIES, Tally.of(nothing)), contexts)

    @classmethod
    def of(
        cls, base: KnowledgeBase, is_listed: bool, text: Text, gold: Mentions, matches: Mentions,
        longest: Mentions,
    ) -> "Usage":  # fmt: skip
        """The gold mentions are in order, and labelled with entities."""
        keys = text.key(gold.starts, gold.ends)
        forms, docs = forms_of(text, matches), text.docs[matches.starts]
        mention = places_in(keys, text.key(matches.starts, matches.ends))
        answers = np.append(gold.labels, -1)
        entities = answers[mention]
        links, linked = (forms * len(base) + entities)[entities >= 0], gold.take(gold.labels >= 0)
        is_passed = answers[places_in(keys, text.key(longest.starts, longest.ends))] < 0
        tallies = (
            Tally.of(links),
            Tally.of(links, docs[entities >= 0]),
            Tally.of(forms[entities >= 0]),
            Tally.of(forms, docs),
            Tally.of(forms_of(text, longest)[is_passed]),
            Tally.of(forms[(mention >= 0) & (entities < 0)]),
            Tally.of(linked.labels, text.docs[linked.starts]),
        )
        contexts = Profiles.around(text, linked, len(base))
        return cls(base, is_listed, dict(zip(_TALLIES, tallies, strict=True)), contexts)

    def count(self, name: str, forms: Ints, entities: Ints | None = None) -> Ints:
        keys = forms if entities is None else forms * len(self.base) + entities
        return self.tallies[name].get(keys)

    def uses(self, forms: Ints, entities: Ints, is_given: Flags | bool) -> tuple[Ints, Ints]:
        """How often each form was its entity; and, as a mention or as a match, how often none."""
        unlinked = np.where(is_given, self.count("refused", forms), self.count("passed", forms))
        return self.count("links", forms, entities), unlinked

    def knows(self, entities: Ints) -> Flags:
        return self.is_listed | (self.count("entity_docs", entities) > 0)

    @cached_property
    def menus(self) -> tuple[Ints, Ints]:
        """The pairs that may be chosen, and the bounds of each alias's among them."""
        base = self.base
        allowed, seen = self.knows(base.entities), np.flatnonzero(base.kinds == SEEN)
        forms, entities = 2 * base.aliases[seen], base.entities[seen]
        allowed[seen] = np.logical_or.reduce([
            _RARE * self.count("link_docs", x, entities) > self.count("form_docs", x)
            for x in (forms, forms + 1)
        ])  # fmt: skip
        sizes = np.bincount(base.aliases[allowed], minlength=len(base.names.types))
        return np.flatnonzero(allowed), bounds_of(sizes)

    def save(self, folder: Folder) -> None:
        self.base.save(folder)
        self.contexts.save(folder.folder("contexts"))
        for name, tally in self.tallies.items():
            tally.save(folder, name)

    @classmethod
    def load(cls, folder: Folder) -> "Usage":
        base, tallies = KnowledgeBase.load(folder), {x: Tally.load(folder, x) for x in _TALLIES}
        return cls(base, True, tallies, Profiles.load(folder.folder("contexts"), len(base)))
