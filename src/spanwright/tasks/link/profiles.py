"""The stems that go with each entity, and how many of them stand near a mention."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright.arrays import Doubles, Flags, Ints, bounds_of
from spanwright.features.glosses import REACH, stem_weights, stems_in
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings
from spanwright.tasks.link.tally import ranks, spread
from spanwright.tasks.link.text import Mentions, Text

_MOST = 64  # Stems of an entity
_NEAR = 15  # Words on each side of a training mention that its entity remembers
_CHUNK = 1 << 14  # Candidates whose stems are in memory at once


def _window(text: Text, mentions: Mentions, reach: int) -> tuple[Ints, Ints]:
    docs = text.docs[mentions.starts]
    return (
        np.maximum(mentions.starts - reach, text.doc_bounds[docs]),
        np.minimum(mentions.ends + reach, text.doc_bounds[docs + 1]),
    )


@dataclass(eq=False)
class Profiles:
    """Entity n has the stems ids[bounds[n] : bounds[n + 1]]."""

    stems: list[str]
    weights: np.ndarray  # Of each stem, from 0 to 255
    bounds: Ints
    ids: Ints

    @classmethod
    def _keeping(
        cls, count: int, owners: Ints, ids: Ints, stems: list[str], weights: Doubles,
        worth: Doubles,
    ) -> "Profiles":  # fmt: skip
        """Of each owner's stems, those that are worth most. The owners are sorted."""
        kept = worth > 0
        long = np.flatnonzero(np.bincount(owners, minlength=count)[owners] > _MOST)
        kept[long[np.lexsort((-worth[long], owners[long]))][ranks(owners[long]) >= _MOST]] = False
        used = np.bincount(ids[kept], minlength=len(stems)) > 0
        return cls(
            [stems[n] for n in np.flatnonzero(used).tolist()],
            np.rint(255 * weights[used]).astype(np.uint8),
            bounds_of(np.bincount(owners[kept], minlength=count)),
            (used.cumsum() - 1)[ids[kept]],
        )

    @classmethod
    def describing(cls, descriptions: Sequence[str]) -> "Profiles":
        owners, ids, stems, weights = stems_in(descriptions)
        return cls._keeping(len(descriptions), owners, ids, stems, weights, weights[ids])

    @classmethod
    def around(cls, text: Text, linked: Mentions, count: int) -> "Profiles":
        """From the words near the mentions of `count` entities."""
        (ids, stems), (items, tokens) = text.stems, spread(*_window(text, linked, _NEAR))
        keys, times = np.unique(linked.labels[items] * len(stems) + ids[tokens], return_counts=True)
        owners, ids = np.divmod(keys, max(len(stems), 1))
        weights = stem_weights(stems, ids, len(np.unique(linked.labels)))
        return cls._keeping(count, owners, ids, stems, weights, weights[ids] * np.sqrt(times))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {stem: n for n, stem in enumerate(self.stems)}

    def overlaps(self, text: Text, mentions: Mentions) -> Doubles:
        """The weight of the stems of each one's entity that are near it, and not in it."""
        total = np.zeros(len(mentions.starts))
        if not len(self.ids) or not len(total):
            return total
        ids, stems = text.stems
        ids = np.array([self._numbers.get(stem, -1) for stem in stems], np.int64)[ids]
        is_present = np.zeros(len(self.stems) + 1, np.bool_)
        is_present[ids] = True
        places = np.append(np.sort(ids * text.size + np.arange(text.size)), np.iinfo(np.int64).max)

        def occurs(wanted: Ints, starts: Ints, ends: Ints) -> Flags:
            base = wanted * text.size
            found: Flags = places[places.searchsorted(base + starts)] < base + ends
            return found

        for first in range(0, len(total), _CHUNK):
            some = mentions.take(np.arange(first, min(first + _CHUNK, len(total))))
            lows, highs = _window(text, some, REACH)
            items, rows = spread(self.bounds[some.labels], self.bounds[some.labels + 1])
            wanted = self.ids[rows]
            kept = np.flatnonzero(is_present[wanted])
            kept = kept[occurs(wanted[kept], lows[items[kept]], highs[items[kept]])]
            kept = kept[~occurs(wanted[kept], some.starts[items[kept]], some.ends[items[kept]])]
            sums = np.bincount(items[kept], self.weights[wanted[kept]], len(lows))
            total[first : first + _CHUNK] = sums / 255
        return total

    def save(self, folder: Folder) -> None:
        folder.put_strings("stems", Strings.of(self.stems))
        folder.put("stem_weights.u8", self.weights)
        folder.put("sizes.u8", np.diff(self.bounds))
        folder.put("entity_stems.u32", self.ids)

    @classmethod
    def load(cls, folder: Folder, count: int) -> "Profiles":
        stems = folder.get_strings("stems").column()
        bounds = bounds_of(folder.get("sizes.u8", count))
        ids = folder.get("entity_stems.u32", int(bounds[-1])).astype(np.int64)
        require((ids < len(stems)).all(), "an entity's stem is out of range")
        return cls(stems, folder.get("stem_weights.u8", len(stems)), bounds, ids)
