"""The entities that each mention may stand for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ints
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings
from spanwright.tasks.link.knowledge import PART, SEEN
from spanwright.tasks.link.tally import ranks, spread
from spanwright.tasks.link.text import CAPITALISED, Mentions, Text, any_within
from spanwright.tasks.link.usage import Usage, forms_of

_MOST_BEARERS = 8  # Entities that one part of a name may stand for in a document
_FARTHEST = 12  # Words of a mention that may come before its alias
OPENS, CLOSES = 1, 2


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
    pairs: Ints  # For a part of a name, the pair of the whole
    kinds: Ints
    forms: Ints  # For a part, -1

    @classmethod
    def of(cls, text: Text, usage: Usage, matches: Mentions) -> "Hits":
        allowed, bounds = usage.menus
        items, places = spread(bounds[matches.labels], bounds[matches.labels + 1])
        base, pairs = usage.base, allowed[places]
        return cls(
            matches.starts[items], matches.ends[items], base.entities[pairs], pairs,
            base.kinds[pairs].astype(np.int64), forms_of(text, matches)[items],
        )  # fmt: skip

    def take(self, chosen: Ints | Flags) -> "Hits":
        return Hits(*(column[chosen] for column in self))

    def are_names(self, text: Text) -> Flags:
        """Which have a capital and are in the base, or else are capitalised at both ends."""
        ends = (text.cases[self.starts] == CAPITALISED) & (text.cases[self.ends - 1] == CAPITALISED)
        is_listed = (self.kinds < SEEN) & (text.capitalised(self.starts, self.ends) > 0)
        return is_listed | (ends & (self.kinds == SEEN) & (self.ends - self.starts > 1))

    def with_parts(self, text: Text) -> "Hits":
        """Where a document has "Ada Lovelace", its "Ada" and "Lovelace" may stand for her too."""
        whole = self.take(self.are_names(text) & (self.ends - self.starts > 1))
        tokens = np.concatenate([whole.starts, whole.ends - 1])
        sources = np.tile(np.arange(len(whole.starts)), 2)
        words = text.docs * text.size + text.types
        order = np.lexsort((whole.entities[sources], words[tokens]))
        keys, sources = words[tokens[order]], sources[order]
        is_new = (np.diff(keys, prepend=-1) != 0) | (
            np.diff(whole.entities[sources], prepend=-1) != 0
        )
        keys, sources = keys[is_new], sources[is_new]
        is_few = ranks(keys) < _MOST_BEARERS
        keys, sources = keys[is_few], sources[is_few]
        is_alone = Mentions(*whole[:3]).coverage(text.size)[:-1] == 0
        free = np.flatnonzero((text.cases == CAPITALISED) & is_alone)
        items, places = spread(
            keys.searchsorted(words[free]), keys.searchsorted(words[free], "right")
        )
        parts = whole.take(sources[places])._replace(
            starts=free[items], ends=free[items] + 1, kinds=np.full(len(items), PART),
            forms=np.full(len(items), -1),
        )  # fmt: skip
        every = Hits(*map(np.concatenate, zip(self, parts, strict=True)))
        return every.take(every.starts.argsort(kind="stable"))


class Candidates(NamedTuple):
    """A mention and one hit in it. Those of one mention stand together, with no entity twice."""

    starts: Ints
    ends: Ints
    hits: Ints
    given: Ints  # Its place among the mentions that were given, or -1

    def take(self, chosen: Ints | Flags) -> "Candidates":
        return Candidates(*(column[chosen] for column in self))

    @classmethod
    def inside(cls, hits: Hits, given: Mentions) -> "Candidates":
        last = np.minimum(given.ends, given.starts + _FARTHEST + 1)
        items, places = spread(*map(hits.starts.searchsorted, (given.starts, last)))
        every = cls(given.starts[items], given.ends[items], places, items)
        return every.take(hits.ends[places] <= every.ends)

    @classmethod
    def around(cls, text: Text, hits: Hits, common: CommonWords, taken: Mentions) -> "Candidates":
        """Each hit that touches nothing `taken`, alone and with the words that may join it."""
        edges = np.append(common.edges[text.numbered_by(common.numbers)], 0)
        opens = (edges[hits.starts - 1] & OPENS > 0) & ~text.opens[hits.starts]
        closes = (edges[hits.ends] & CLOSES > 0) & ~text.opens[hits.ends]
        way, places = np.stack([np.ones_like(opens), opens, closes, opens & closes]).nonzero()
        starts, ends = hits.starts[places] - way % 2, hits.ends[places] + way // 2
        every = cls(starts, ends, places, np.full(len(places), -1))
        return every.take(~any_within(taken.coverage(text.size) > 0, starts, ends))

    def grouped(self, text: Text, hits: Hits) -> tuple["Candidates", Ints]:
        """In order, with each entity's longest hit; and the bounds of the mentions."""
        mine = hits.take(self.hits)
        keys = 2 * text.key(self.starts, self.ends) + (self.given < 0)
        order = np.lexsort((mine.kinds, mine.starts - mine.ends, mine.entities, keys))
        is_first = np.diff(keys[order], prepend=-1) != 0
        order = order[is_first | (np.diff(mine.entities[order], prepend=-1) != 0)]
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return self.take(order), np.append(firsts, len(order))


def joined(*some: Candidates) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*some, strict=True)))
