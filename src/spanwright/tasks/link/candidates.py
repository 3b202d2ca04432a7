"""The entities that each mention may stand for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ints
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings
from spanwright.tasks.link.knowledge import ABBREVIATION, PART, SEEN
from spanwright.tasks.link.tally import joined, ranks, rows_of, run_starts, spread
from spanwright.tasks.link.text import (
    CAPITALISED,
    CAPITALS,
    CASELESS,
    SMALL,
    Mentions,
    Text,
)
from spanwright.tasks.link.usage import Usage, forms_of

_MOST_BEARERS = 8  # Entities that one part of a name may stand for in a document
_LONGEST_PARTED = 3  # Words of a name whose first or last may stand for it
_FARTHEST = 12  # Words of a mention that may come before its alias
_MOST_LOWERED = 3  # Entities of a name that is written as an ordinary word
OPENS, CLOSES = 1, 2
CHANGES = ("as listed", "raised", "lowered", "not all capitals")
AS_LISTED, RAISED, LOWERED, NOT_CAPITALS = range(len(CHANGES))


@dataclass(eq=False)
class CommonWords:
    """The words that features may name, numbered from 1."""

    words: list[str]
    edges: np.ndarray  # By number: whether it OPENS or CLOSES a mention, as "the" and "'s" may

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: n for n, word in enumerate(self.words, 1)}

    def save(self, folder: Folder) -> None:
        folder.put_strings("words", Strings.of(self.words))
        folder.put("word_edges.u8", self.edges)

    @classmethod
    def load(cls, folder: Folder) -> "CommonWords":
        words = folder.get_strings("words").column()
        edges = folder.get("word_edges.u8", 1 + len(words))
        require((edges <= OPENS | CLOSES).all(), "a word's edge is wrong")
        return cls(words, edges)


class Hits(NamedTuple):
    """Each occurrence of an alias, once for each of its entities. They are sorted by start."""

    starts: Ints
    ends: Ints
    entities: Ints
    pairs: Ints  # For a short form, the pair of the long one
    kinds: Ints
    forms: Ints  # For a short form, -1
    changes: Ints  # Of case. In a document without capitals, no alias counts as lowered.

    @classmethod
    def of(cls, text: Text, usage: Usage, matches: Mentions) -> "Hits":
        allowed, bounds = usage.menus
        items, places = spread(bounds[matches.labels], bounds[matches.labels + 1])
        base, pairs, case = usage.base, allowed[places], text.case(matches.starts, matches.ends)
        is_cased = text.capitalised(text.doc_bounds[:-1], text.doc_bounds[1:]) > 0
        is_small = (case == SMALL) & is_cased[text.docs[matches.starts]]
        listed, case = base.cases[pairs], case[items]
        agrees = (listed >> case & 1 > 0) | (case == CASELESS)
        is_likely = places < (bounds[matches.labels] + _MOST_LOWERED)[items]
        is_kept = agrees | is_likely | ~is_small[items]
        items, pairs = items[is_kept], pairs[is_kept]
        tests = [agrees[is_kept], listed[is_kept] == 1 << CAPITALS, is_small[items]]
        return cls(
            matches.starts[items], matches.ends[items], base.entities[pairs], pairs,
            base.kinds[pairs].astype(np.int64), forms_of(text, matches)[items],
            np.select(tests, [AS_LISTED, NOT_CAPITALS, LOWERED], RAISED),
        )  # fmt: skip

    def take(self, chosen: Ints | Flags) -> "Hits":
        return rows_of(self, chosen)

    def are_names(self, text: Text) -> Flags:
        """Which have a capital and are in the base, or else are capitalised at both ends."""
        ends = (text.cases[self.starts] == CAPITALISED) & (text.cases[self.ends - 1] == CAPITALISED)
        is_listed = (self.kinds < SEEN) & (text.capitalised(self.starts, self.ends) > 0)
        found: Flags = is_listed | (ends & (self.kinds == SEEN) & (self.ends - self.starts > 1))
        return found

    def with_short_forms(self, text: Text) -> "Hits":
        """Add the words that a document itself makes aliases: "Lovelace" if it has "Ada Lovelace",
        and "WHO" if it has "World Health Organization (WHO)".
        """
        lengths = self.ends - self.starts
        whole = self.take(self.are_names(text) & (lengths > 1) & (lengths <= _LONGEST_PARTED))
        brackets = np.append(text.numbered_by({"(": 1, ")": 2}), [0, 0, 0])
        defined = self.take((brackets[self.ends] == 1) & (brackets[self.ends + 2] == 2))
        defined = defined.take((text.cases[defined.ends + 1] == CAPITALS) & (defined.kinds < SEEN))
        initials = text.initials
        defined = defined.take(initials[defined.starts] == initials[defined.ends + 1])
        is_alone = Mentions(*whole[:3]).coverage(text.size)[:-1] == 0
        every = joined(
            self,
            joined(whole, whole)._repeated(
                text, np.append(whole.starts, whole.ends - 1), PART,
                is_alone & (text.cases == CAPITALISED),
            ),
            defined._repeated(text, defined.ends + 1, ABBREVIATION, text.cases == CAPITALS),
        )  # fmt: skip
        return every.take(every.starts.argsort(kind="stable"))

    def _repeated(self, text: Text, tokens: Ints, kind: int, allowed: Flags) -> "Hits":
        """Each hit again, wherever its document has the word that is at its token."""
        words = text.docs * text.size + text.types
        order = np.lexsort((self.entities, words[tokens]))
        order = order[run_starts(words[tokens[order]]) | run_starts(self.entities[order])]
        order = order[ranks(words[tokens[order]]) < _MOST_BEARERS]
        keys, free = words[tokens[order]], np.flatnonzero(allowed)
        items, places = spread(*(keys.searchsorted(words[free], x) for x in ("left", "right")))
        return self.take(order[places])._replace(
            starts=free[items], ends=free[items] + 1, kinds=np.full(len(items), kind),
            forms=np.full(len(items), -1), changes=np.full(len(items), AS_LISTED),
        )  # fmt: skip


class Candidates(NamedTuple):
    """A mention and one hit in it. Those of one mention stand together, with no entity twice."""

    starts: Ints
    ends: Ints
    hits: Ints
    given: Ints  # Its place among the mentions that were given, or -1

    def take(self, chosen: Ints | Flags) -> "Candidates":
        return rows_of(self, chosen)

    @classmethod
    def inside(cls, hits: Hits, given: Mentions) -> "Candidates":
        last = np.minimum(given.ends, given.starts + _FARTHEST + 1)
        items, places = spread(*map(hits.starts.searchsorted, (given.starts, last)))
        every = cls(given.starts[items], given.ends[items], places, items)
        return every.take(hits.ends[places] <= every.ends)

    @classmethod
    def around(cls, text: Text, hits: Hits, common: CommonWords, taken: Mentions) -> "Candidates":
        """Each hit that cuts nothing `taken`, alone and with the words that may join it."""
        edges = np.append(common.edges[text.numbered_by(common.numbers)], 0)
        opens = (edges[hits.starts - 1] & OPENS > 0) & ~text.opens[hits.starts]
        closes = (edges[hits.ends] & CLOSES > 0) & ~text.opens[hits.ends]
        way, places = np.stack([np.ones_like(opens), opens, closes, opens & closes]).nonzero()
        starts, ends = hits.starts[places] - way % 2, hits.ends[places] + way // 2
        every = cls(starts, ends, places, np.full(len(places), -1))
        cuts = taken._replace(starts=taken.starts + 1).coverage(text.size) > 0
        return every.take(~cuts[starts] & ~cuts[ends])

    def grouped(self, text: Text, hits: Hits) -> tuple["Candidates", Ints]:
        """In order, with each entity's longest hit; and the bounds of the mentions."""
        mine = hits.take(self.hits)
        keys = 2 * text.key(self.starts, self.ends) + (self.given < 0)
        order = np.lexsort((mine.kinds, mine.starts - mine.ends, mine.entities, keys))
        order = order[run_starts(keys[order]) | run_starts(mine.entities[order])]
        return self.take(order), np.append(np.flatnonzero(run_starts(keys[order])), len(order))
