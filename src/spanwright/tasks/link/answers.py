"""From each mention's best entity to a document's links."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ints
from spanwright.tasks.link.candidates import LOWERED, Hits
from spanwright.tasks.link.tally import joined, places_in, rows_of, run_starts
from spanwright.tasks.link.text import Mentions, Text, any_within
from spanwright.tasks.link.usage import Usage


class Answers(NamedTuple):
    """Mentions, each with an entity, or -1 for none."""

    starts: Ints
    ends: Ints
    entities: Ints
    chances: Floats
    given: Ints  # Its place among the mentions that were given, or -1
    groups: Ints  # The group of candidates that decided it: its own, or one in its cluster

    def take(self, chosen: Ints | Flags) -> "Answers":
        return rows_of(self, chosen)

    def through_clusters(self, given: Mentions) -> "Answers":
        """A mention without an entity takes the one that its cluster is surest of in all."""
        linked = np.flatnonzero((self.given >= 0) & (self.entities >= 0))
        clusters, is_open = given.labels, np.ones(len(given.labels), np.bool_)
        is_open[self.given[linked]] = False
        linked = linked[clusters[self.given[linked]] >= 0]
        if not len(linked):
            return self
        theirs = clusters[self.given[linked]]
        pairs = np.unique(np.stack([theirs, self.entities[linked]]), axis=1, return_inverse=True)[1]
        votes = np.bincount(pairs.ravel(), self.chances[linked])[pairs.ravel()]
        order = np.lexsort((-self.chances[linked], -votes, theirs))
        leaders = places_in(theirs[order], clusters)
        heirs = np.flatnonzero(is_open & (leaders >= 0))
        inherited = self.take(linked[order][leaders[heirs]])._replace(
            starts=given.starts[heirs], ends=given.ends[heirs], given=heirs
        )
        return joined(self.take(~np.isin(self.given, heirs)), inherited)

    def settled(self, text: Text) -> "Answers":
        """In order. A found link gives way to a given or surer one that it clashes with."""
        kept = np.ones(len(self.starts), np.bool_)
        links = Mentions(*self[:3]).take(self.entities >= 0)
        is_crowded = any_within(links.coverage(text.size) > 1, self.starts, self.ends)
        crowded = np.flatnonzero(is_crowded & (self.entities >= 0))
        crowded = crowded[np.lexsort((-self.chances[crowded], self.given[crowded] < 0))]
        holders: dict[int, list[tuple[int, int, int]]] = {}
        rows = np.stack([crowded, self.given[crowded], *(x[crowded] for x in self[:3])], axis=1)
        for n, given, start, end, entity in rows.tolist():
            kept[n] = given >= 0 or not any(
                other == entity or (a - start) * (b - end) > 0 or (a, b) == (start, end)
                for token in range(start, end)
                for a, b, other in holders.get(token, ())
            )
            for token in range(start, end) if kept[n] else ():
                holders.setdefault(token, []).append((start, end, entity))
        mine = self.take(kept)
        return mine.take(np.lexsort((-mine.ends, mine.starts)))


def most_frequent(text: Text, usage: Usage, given: Mentions | None) -> Answers:
    """The baseline: the commonest answer, none included, for each mention or longest match."""
    matches = usage.base.matches(text, every=given is not None)
    hits = Hits.of(text, usage, matches)
    keys, places = text.key(hits.starts, hits.ends), np.full(len(hits.starts), -1)
    links, unlinked = usage.uses(hits.forms, hits.entities, given is not None)
    fits = (links >= unlinked) & ((links > 0) | (hits.changes < LOWERED))
    if given is not None:
        places = places_in(text.key(given.starts, given.ends), keys)
        fits &= places >= 0
    order = np.flatnonzero(fits)[np.lexsort((-links[fits], keys[fits]))]
    best = order[run_starts(keys[order])]
    found = Answers(*hits[:3], np.ones(len(keys), np.float32), places, places).take(best)
    return found if given is None else found.through_clusters(given).settled(text)
