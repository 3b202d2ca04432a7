"""Three scorers in turn: of heads, of edges and of antecedents."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ints, runs
from spanwright.learn.candidate_scorer import CandidateScorer, best_of
from spanwright.modelfile import Folder, field, require
from spanwright.parsing.words import Words
from spanwright.tasks.coref import mentions, templates
from spanwright.tasks.coref.meanings import Meanings
from spanwright.tasks.coref.mentions import Mentions
from spanwright.tasks.coref.pairs import NEW, Pairs
from spanwright.tasks.coref.text import MAX_PRONOUNS, Text, Vocabulary
from spanwright.tasks.parser import Parser

LEAST_CHANCE = 0.03  # Of a head that is worth ranking
_ALONE = 0.55  # And of one that is a mention though nothing links to it
_CHUNK = 1 << 14  # Pairs whose atoms are in memory at once
SCORERS = {"heads": templates.HEADS, "edges": templates.EDGES, "antecedents": templates.PAIRS}


class Links(NamedTuple):
    pairs: Pairs
    scores: Floats  # Of each pair
    chances: Floats
    chosen: Ints  # Each mention's pair

    def clusters(self) -> Ints:
        """The first mention of each one's cluster."""
        earlier = self.pairs.earlier[self.chosen]
        first = np.where(earlier == NEW, np.arange(len(earlier)), earlier)
        while (first[first] != first).any():
            first = first[first]
        return first


@dataclass(eq=False)
class Resolver:
    vocabulary: Vocabulary
    heads: CandidateScorer
    edges: CandidateScorer
    antecedents: CandidateScorer
    clashes: Flags  # Which two pronouns never share a cluster; they count from 1
    singletons: bool  # Whether its data marks entities that are mentioned once

    def mentions(self, text: Text) -> Mentions:
        """All that may be mentions."""
        heads = mentions.possible_heads(text)
        chances = mentions.head_chances(text, heads, self.heads)
        likely = chances > LEAST_CHANCE
        found = mentions.with_edges(text, heads.take(likely), chances[likely], self.edges)
        return found.take(found.order())

    def links(self, text: Text, found: Mentions, bias: float) -> Links:
        """`bias` is added to the score of every antecedent but NEW."""
        pairs = Pairs(text, found)
        scores = np.float32(bias) * (pairs.earlier != NEW)
        for first, last in runs(pairs.bounds, _CHUNK):
            some = slice(pairs.bounds[first], pairs.bounds[last])
            scores[some] += self.antecedents.scores(pairs.atoms(first, last))
        self._forbid_clashes(pairs, scores, found.pronouns(text))
        chosen, chances = best_of(scores, pairs.bounds)
        return Links(pairs, scores, chances, chosen)

    def _forbid_clashes(self, pairs: Pairs, scores: Floats, pronouns: Ints) -> None:
        """From left to right, keep "he" out of a cluster that has "she". A set of them is bits."""
        rivals = (self.clashes << np.arange(len(self.clashes))).sum(axis=1)[pronouns].tolist()
        held, first = (1 << pronouns).tolist(), list(range(len(pronouns)))
        for n, best in enumerate(pairs.earlier[best_of(scores, pairs.bounds)[0]].tolist()):
            if best != NEW and held[first[best]] & rivals[n]:
                own = slice(*pairs.bounds[n : n + 2])
                earlier = pairs.earlier[own].tolist()
                clashing = [x != NEW and held[first[x]] & rivals[n] > 0 for x in earlier]
                scores[own][clashing] = -np.inf
                best = earlier[scores[own].argmax()]
            if best != NEW:
                first[n] = first[best]
                held[first[n]] |= held[n]

    def kept(self, found: Mentions, clusters: Ints) -> Ints:
        """The mentions to report. No two of them cross, which brackets could not show."""
        alone = self.singletons & (found.chances > _ALONE)
        kept = np.flatnonzero(alone | _has_company(clusters))
        kept = kept[found.take(kept).uncrossed()]
        return kept[alone[kept] | _has_company(clusters[kept])]

    def save(self, folder: Folder) -> None:
        known = self.vocabulary
        known.words.save(folder)
        known.meanings.save(folder)
        folder.put("pronouns.i32", known.pronouns)
        folder.put("clashes.u8", self.clashes)
        folder.put_json("resolver.json", {"joining": known.joining, "singletons": self.singletons})
        for name in SCORERS:
            getattr(self, name).save(folder.folder(name))

    @classmethod
    def load(cls, folder: Folder, parser: Parser) -> "Resolver":
        words, pronouns = Words.load(folder), folder.get("pronouns.i32").astype(np.int64)
        record = folder.get_json("resolver.json")
        known = Vocabulary(
            parser, words, pronouns, Meanings.load(folder, parser), field(record, "joining", int)
        )
        require(0 <= known.joining <= len(parser.labels[0]), "the joining relation is wrong")
        require(len(pronouns) <= MAX_PRONOUNS, "there are too many pronouns")
        require(((pronouns >= 0) & (pronouns < words.count)).all(), "a pronoun is out of range")
        heads, edges, antecedents = (
            CandidateScorer.load(folder.folder(name), known.sizes(listed))
            for name, listed in SCORERS.items()
        )
        clashes = folder.get("clashes.u8", len(pronouns) + 1, len(pronouns) + 1) > 0
        return cls(known, heads, edges, antecedents, clashes, field(record, "singletons", bool))


def _has_company(clusters: Ints) -> Flags:
    return np.bincount(clusters)[clusters] > 1
