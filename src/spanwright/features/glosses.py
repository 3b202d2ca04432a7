"""Gloss overlap (Lesk, 1986): how much a word's context shares with each sense's definition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright.arrays import Doubles, Floats, Ints, numbered, ranges, sorted_set
from spanwright.bags import Bags, Table, score
from spanwright.features.relations import folded_ids
from spanwright.modelfile import Folder, require
from spanwright.simd import padded, rows
from spanwright.strings import Strings
from spanwright.tokenizer import Tokenizer

REACH, _STEM = 50, 5  # Words on each side; letters of a word that must agree


def stems_of(words: Strings) -> tuple[Ints, list[str]]:
    ids, folded = folded_ids(words)
    numbers, stems = numbered([word[:_STEM] for word in folded])
    return numbers[ids], stems


def stem_weights(stems: Sequence[str], ids: Ints, count: int) -> Doubles:
    """From 0 to 1, given the distinct stems of each of `count` texts, end to end.

    A stem weighs less the more texts have it, and the shorter it is: those say little.
    """
    sizes = np.array([len(s.encode(errors="replace")) * s[:1].isalnum() for s in stems])
    rarity = np.log1p(count / np.bincount(ids, minlength=len(stems)).clip(1))
    weights: Doubles = rarity * (np.minimum(sizes, _STEM) / _STEM) ** 2
    return weights / max(weights.max(initial=0), 1e-9)


def stems_in(glosses: Sequence[str]) -> tuple[Ints, Ints, list[str], Doubles]:
    """Each gloss and stem that go together, in rising order; the stems; and their weights."""
    words, bounds, _ = Tokenizer(hyphens=True, elisions=True).tokens(glosses)
    ids, stems = stems_of(words)
    texts, ids = np.divmod(
        sorted_set(np.arange(len(glosses)).repeat(np.diff(bounds)) * len(stems) + ids),
        max(len(stems), 1),
    )
    return texts, ids, stems, stem_weights(stems, ids, len(glosses))


@dataclass(eq=False)
class Glosses:
    """Text n defines the sense in column columns[n] of the word groups[n]."""

    texts: list[str]
    groups: Ints
    columns: Ints

    @cached_property
    def _index(self) -> tuple[dict[str, int], Ints, Floats]:
        """Each stem's number; sorted keys for a group and a stem; after row 0, their weights."""
        texts, ids, stems, weights = stems_in(self.texts)
        keys, places = np.unique(self.groups[texts] * len(stems) + ids, return_inverse=True)
        table = rows(1 + len(keys), padded(1 + int(self.columns.max())))
        table[1 + places, self.columns[texts]] = weights[ids]
        return {stem: n for n, stem in enumerate(stems)}, keys, table

    def overlaps(
        self, words: Strings, bounds: Ints, focus: Ints, groups: np.ndarray, width: int
    ) -> Floats:
        """(focus, width): the weight of the distinct stems that context and gloss share."""
        number, keys, table = self._index
        ids, stems = stems_of(words)
        ids = np.array([number.get(stem, -1) for stem in stems], np.int64)[ids]
        runs = bounds.searchsorted(focus, "right")
        starts = np.maximum(focus - REACH, bounds[runs - 1])
        sizes = np.minimum(focus + REACH + 1, bounds[runs]) - starts
        items, seen = np.arange(len(focus)).repeat(sizes), ids[ranges(starts, sizes)]
        wanted = groups[items].astype(np.int64) * len(number) + seen
        found = keys.searchsorted(wanted)
        shared = (seen >= 0) & (seen != ids[focus][items]) & (np.append(keys, -1)[found] == wanted)
        items, found = np.divmod(np.unique((items * len(table) + found + 1)[shared]), len(table))
        edges = items.searchsorted(np.arange(len(focus) + 1))
        bags = Bags(
            np.zeros(len(focus), np.int32),
            found.astype(np.int32),
            np.ones(len(found), np.float32),
            edges,
        )
        return np.pad(score(bags, Table.of(table, table.shape[1])), ((0, 0), (0, width)))[:, :width]

    def save(self, folder: Folder) -> None:
        folder.put_strings("glosses", Strings.of(self.texts))
        folder.put("gloss_senses.i32", np.stack([self.groups, self.columns]))

    @classmethod
    def load(cls, folder: Folder, shape: Sequence[int]) -> "Glosses":
        texts = folder.get_strings("glosses").column()
        senses = folder.get("gloss_senses.i32", 2, len(texts)).astype(np.int64)
        require(texts and (senses >= 0).all() and (shape > senses.T).all(), "a gloss has no sense")
        return cls(texts, *senses)
