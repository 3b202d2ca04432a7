"""Ids for what templates read of words and predicates, and the names of those ids."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ids, Ints, ranges
from spanwright.features.vectors import WordVectors, normalised
from spanwright.modelfile import Folder, require, strings
from spanwright.roles import categories, scene
from spanwright.roles.forest import MAX_SYMBOLS, OTHER
from spanwright.roles.targets import embedded, ending_of, lemma_of

SHAPES = ("none", "year", "number", "capitalised", "capitals")
CUES = 30  # The commonest roles, which a word may be a cue for
_CLASSES, _CLUSTERS, _CLUSTERED_WORDS, _TELLING_WORDS = 256, 48, 12_000, 200
_CUE_LENGTH, _CUE_COUNT, _CUE_SHARE = 5, 3, 0.35


class Arguments(NamedTuple):
    """Of training data"""

    owners: Ints
    places: Ints  # (N, 2) words
    roles: Ints


def _shape(word: str) -> int:
    if word.isalpha():
        return 3 if word.istitle() else 4 * word.isupper()
    return 1 if word.isdecimal() and len(word) == 4 else 2 * any(map(str.isdecimal, word))


def _centres(points: Floats, most: int, seed: int) -> Floats:
    """By k-means, with a few points for each."""
    from scipy.cluster.vq import kmeans2  # Only training pays for importing it.

    if len(points) < 8:
        return points[:0]
    with warnings.catch_warnings(action="ignore"):  # An empty cluster does no harm.
        count, random = min(most, len(points) // 4), np.random.default_rng(seed)
        centres: Floats = kmeans2(points, count, minit="points", seed=random)[0]
    return centres


def _nearest(points: Floats, centres: Floats) -> Ints:
    """From 1; or 0, for a point that is all zeros."""
    if not len(centres):
        return np.zeros(len(points), np.int64)
    nearest: Ints = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1) + 1
    return nearest * points.any(axis=1)


def _cues(words: Ids, count: int, arguments: Arguments, modifiers: Sequence[int]) -> Ids:
    """For each word, the role whose short arguments it mostly occurs in, as "ago" does in times."""
    cues, totals, sizes = (
        np.zeros(count, np.int32),
        np.bincount(words, minlength=count),
        np.diff(arguments.places).ravel(),
    )
    for role in sorted((role for role in modifiers if role < CUES), reverse=True):
        mine = (arguments.roles == role) & (sizes <= _CUE_LENGTH)
        inside = np.bincount(
            words[np.unique(ranges(arguments.places[mine, 0], sizes[mine]))], minlength=count
        )
        cues[(inside >= _CUE_COUNT) & (inside > _CUE_SHARE * totals)] = CUES - role
    return cues


def _clusters(lemmas: Ints, words: Ids, arguments: Arguments, seed: int) -> Ids:
    """Group the lemmas, but for rare ones, by their roles and the words that those begin with."""
    firsts, counts = words[arguments.places[:, 0]], np.bincount(lemmas)
    rank = np.argsort(np.argsort(-np.bincount(firsts, minlength=1), kind="stable")).clip(
        max=_TELLING_WORDS
    )
    profiles = np.zeros((len(counts), 1 + _TELLING_WORDS + CUES + 1), np.float32)
    for columns in rank[firsts], 1 + _TELLING_WORDS + arguments.roles.clip(max=CUES):
        np.add.at(profiles, (lemmas[arguments.owners], columns), 1)
    profiles = normalised(np.sqrt(profiles) * (counts >= 3)[:, None])
    return _nearest(profiles, _centres(profiles[profiles.any(axis=1)], _CLUSTERS, seed)).astype(
        np.int32
    )


@dataclass(eq=False)
class Words:
    symbols: list[str]  # Tags and phrases; the first stands for any other.
    names: list[str]  # Rolesets or frames, whose ids count from 1, as do their lemmas' and endings'
    cues: Ids  # For each word of the parser
    clusters: Ids  # For each lemma
    centres: Floats  # Of the classes of word vectors

    @classmethod
    def of(
        cls, symbols: Counter[str], names: Sequence[str], texts: Sequence[str], words: Ids,
        count: int, arguments: Arguments, modifiers: Sequence[int], vectors: WordVectors | None,
        seed: int,
    ) -> "Words":  # fmt: skip
        """`texts` are the training words in lower case, and `words` their ids, below `count`."""
        centres = np.zeros((0, 0), np.float32)
        if vectors:
            points = embedded([x for x, _ in Counter(texts).most_common(_CLUSTERED_WORDS)], vectors)
            centres = _centres(points[points.any(axis=1)], _CLASSES, seed)
        kept = [symbol for symbol, _ in symbols.most_common(MAX_SYMBOLS - 1)]
        cues = _cues(words, count, arguments, modifiers)
        found = cls(["(other)", *kept], list(dict.fromkeys(names)), cues, cues[:0], centres)
        lemmas = np.array([found.ids["lemma"][lemma_of(name)] for name in names], np.int64)
        found.clusters = _clusters(lemmas, words, arguments, seed)
        return found

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """For each atom of a predicate, the values by id."""
        return {
            atom: ["(new)", *dict.fromkeys(map(part, self.names))]
            for atom, part in (("name", str), ("lemma", lemma_of), ("ending", ending_of))
        }

    @cached_property
    def ids(self) -> dict[str, dict[str, int]]:
        tables = self.spellings | {"symbol": self.symbols}
        return {atom: {x: n for n, x in enumerate(values)} for atom, values in tables.items()}

    @cached_property
    def categories(self) -> Ids:
        return categories.categories_of(self.symbols)

    def symbols_of(self, labels: Sequence[str]) -> Ids:
        known = self.ids["symbol"]
        return np.array([known.get(label, OTHER) for label in labels], np.int32)

    def table(
        self, types: Sequence[str], tokens: Ints, words: Ids, tags: Ids, supertags: Ids,
        entities: Ids, vectors: WordVectors | None,
    ) -> Ids:  # fmt: skip
        """As scene.py reads it. Token t is types[tokens[t]]; an entity of 0 is none."""
        table, lower = (
            np.zeros((len(tokens) + 1, len(scene.ATTRIBUTES)), np.int32),
            list(map(str.lower, types)),
        )
        rows, shapes = table[:-1], np.array(list(map(_shape, types)), np.int32)[tokens]
        rows[:, scene.WORD], rows[:, scene.TAG], rows[:, scene.SUPERTAG] = words, tags, supertags
        rows[:, scene.ENTITY] = np.where(entities, len(SHAPES) - 1 + entities, shapes)
        rows[:, scene.CUE] = self.cues[words]
        rows[:, scene.IS_PERFECT] = np.array(
            [x.replace("’", "'") in categories.PERFECT for x in lower]
        )[tokens]
        if vectors and len(self.centres):
            rows[:, scene.CLASS] = _nearest(embedded(lower, vectors), self.centres)[tokens]
        return table

    def of_predicates(self, names: Sequence[str]) -> Ids:
        """Each one's name, lemma and cluster."""
        by_name, by_lemma = self.ids["name"], self.ids["lemma"]
        own = np.array(
            [(by_name.get(x, 0), by_lemma.get(lemma_of(x), 0), 0) for x in names], np.int32
        ).reshape(-1, 3)
        own[:, 2] = self.clusters[own[:, 1]]
        return own

    def sizes(self) -> dict[str, int]:
        """Of the atoms and attributes whose ids it gives."""
        return {
            **{atom: len(values) for atom, values in self.spellings.items()},
            **dict.fromkeys(("tag", "type", "governing"), len(self.symbols)),
            "word": len(self.cues), "cue": CUES + 1, "cluster": _CLUSTERS + 1,
            "class": _CLASSES + 1,
        }  # fmt: skip

    def save(self, folder: Folder) -> dict[str, Any]:
        folder.put("cues.u8", self.cues)
        folder.put("clusters.u8", self.clusters)
        folder.put("centres.f32", self.centres)
        return {"symbols": self.symbols, "names": self.names}

    @classmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, count: int, vectors: WordVectors | None
    ) -> "Words":
        cues, clusters = folder.get("cues.u8", count), folder.get("clusters.u8")
        centres = folder.get_scores("centres").reshape(-1, vectors.size if vectors else 1)
        found = cls(
            strings(record, "symbols"),
            strings(record, "names"),
            cues.astype(np.int32),
            clusters.astype(np.int32),
            centres,
        )
        require(0 < len(found.symbols) <= MAX_SYMBOLS and len(centres) <= _CLASSES, "bad symbols")
        require(len(clusters) == len(found.spellings["lemma"]), "the clusters are wrong")
        require(cues.max() <= CUES and clusters.max() <= _CLUSTERS, "a cue or cluster is wrong")
        return found
