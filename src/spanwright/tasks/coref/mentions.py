"""Find mentions: first the words that head them, and then each one's two edges."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of, ranges
from spanwright.learn.candidate_scorer import CandidateScorer, best_of
from spanwright.tasks.coref import templates
from spanwright.tasks.coref.text import MARK, Text, binned, table

_BEYOND, _FARTHEST = 3, 60  # How far an edge may be from its head's subtree, and from its head
_CHUNK = 1 << 11  # Heads whose atoms are in memory at once


class Heads(NamedTuple):
    """A word may head two mentions, of which the wide one takes in what is joined to it."""

    words: Ints
    wide: Ints

    def take(self, which: Ints | Flags | slice) -> "Heads":
        return Heads(self.words[which], self.wide[which])


class Mentions(NamedTuple):
    """In the order of their starts, the longer first."""

    heads: Heads
    starts: Ints
    ends: Ints
    chances: Floats  # That each is a mention

    def take(self, which: Ints | Flags) -> "Mentions":
        return Mentions(
            self.heads.take(which), self.starts[which], self.ends[which], self.chances[which]
        )

    def pronouns(self, text: Text) -> Ints:
        """The pronoun that each is, or 0."""
        return np.where(self.ends - self.starts == 1, text["pronoun"][self.starts], 0)

    def order(self) -> Ints:
        """Of any that share a span, only the likeliest is in it."""
        order = np.lexsort((-self.chances, -self.ends, self.starts))
        steps = (np.diff(edges[order], prepend=-1) != 0 for edges in (self.starts, self.ends))
        return order.compress(next(steps) | next(steps))

    def uncrossed(self) -> list[int]:
        """Of two that overlap and do not nest, the likelier is in it."""
        starts, ends, chances = (column.tolist() for column in self[1:])
        kept, opened = dict[int, None](), list[int]()
        for n, (start, end) in enumerate(zip(starts, ends, strict=True)):
            opened = [other for other in opened if ends[other] > start and other in kept]
            crossed = [other for other in opened if ends[other] < end]
            if all(chances[other] < chances[n] for other in crossed):
                for other in crossed:
                    del kept[other]
                kept[n] = None
                opened.append(n)
        return list(kept)


def possible_heads(text: Text) -> Heads:
    counts = 1 + (text.joined < text.count)
    return Heads(np.arange(text.count).repeat(counts), ranges(np.zeros_like(counts), counts))


def heads_of(text: Text, starts: Ints, ends: Ints) -> Heads:
    """The head of a span is its highest word; of several, the last that is no mark."""
    words, bounds = ranges(starts, ends - starts), bounds_of(ends - starts)
    height = -text.depth[words] - 1000 * (text["shape"][words] >= MARK)
    best = np.maximum.reduceat(height * text.count + words, bounds[:-1]) % max(text.count, 1)
    return Heads(best, (text.joined[best] < ends).astype(np.int64))


def head_atoms(text: Text, heads: Heads) -> Ids:
    own, above = heads.words, text.heads[heads.words]
    words = {
        "head": own, "governor": above, "first": text.left[own], "last": text.right[own],
        "before": text.beside(own, -1), "after": text.beside(own, 1),
        "second": text.beside(text.left[own], 1),
    }  # fmt: skip
    others = {"wide": heads.wide, "size": binned(text.right[own] - text.left[own])}
    return table(text.atoms(text.vocabulary.sizes(templates.HEADS), words, others))


class Edges(NamedTuple):
    """Head n may begin at the words of group 2n, and end at those of group 2n + 1."""

    words: Ints
    bounds: Ints
    atoms: Ids

    @classmethod
    def of(cls, text: Text, heads: Heads) -> "Edges":
        own, sentence = heads.words, text.sentence[heads.words]
        lowest = np.maximum(text.left[own] - _BEYOND, text.bounds[sentence])
        highest = np.minimum(text.right[own] + _BEYOND, text.bounds[sentence + 1] - 1)
        sizes = np.minimum(np.stack([own - lowest, highest - own], 1).ravel(), _FARTHEST) + 1
        group, distance = np.arange(len(sizes)).repeat(sizes), ranges(np.zeros_like(sizes), sizes)
        side, head, bounds = group % 2, own[group // 2], bounds_of(sizes)
        edge = head + (2 * side - 1) * distance
        outside = np.where(side, text.beside(edge, 1), text.beside(edge, -1))
        inner, outer = (_branch(text, head, words) for words in (edge, outside))
        beyond = np.where(side, edge - text.right[head], text.left[head] - edge)
        words = {
            "head": head, "edge": edge, "outside": outside, "inner": inner, "outer": outer,
            "next": np.where(side, text.beside(edge, 2), text.beside(edge, -2)),
            "governor": text.heads[head],
        }  # fmt: skip
        joined = text.joined[head]
        others = {
            "side": side, "distance": binned(distance), "beyond": beyond.clip(-3, _BEYOND) + 3,
            "cut": (inner == outer) + 2 * (inner < 0) + 4 * (outer < 0) + 8 * (distance == 0),
            "wide": side * (heads.wide[group // 2] + 2 * (edge >= joined)),
            "marks": np.minimum(abs(text.marks[edge + side] - text.marks[head + side]), 3),
        }  # fmt: skip
        names = text.vocabulary.sizes(templates.EDGES)
        return cls(edge, bounds, table(text.atoms(names, words, others)))


def _branch(text: Text, heads: Ints, words: Ints) -> Ints:
    """The dependent of each head that its word is under, or -1."""
    found, at = np.full(len(words), -1), words.copy()
    live = np.arange(len(words))
    for _ in range(_FARTHEST):
        live = live[text.depth[at[live]] > text.depth[heads[live]]]
        if not len(live):
            break
        above = text.heads[at[live]]
        arrived = live[above == heads[live]]
        found[arrived], at[live] = at[arrived], above
    return found


def chances_of(scores: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-scores.clip(-30, 30)))
    return chances


def _chunks(heads: Heads) -> Iterator[Heads]:
    return (heads.take(slice(n, n + _CHUNK)) for n in range(0, len(heads.words) or 1, _CHUNK))


def head_chances(text: Text, heads: Heads, scorer: CandidateScorer) -> Floats:
    return chances_of(np.concatenate([scorer.scores(head_atoms(text, x)) for x in _chunks(heads)]))


def with_edges(text: Text, heads: Heads, chances: Floats, scorer: CandidateScorer) -> Mentions:
    """One for each head, in their order."""
    some = (Edges.of(text, chunk) for chunk in _chunks(heads))
    chosen = np.concatenate([x.words[best_of(scorer.scores(x.atoms), x.bounds)[0]] for x in some])
    return Mentions(heads, chosen[0::2], chosen[1::2] + 1, chances)
