"""Each mention's possible antecedents, and what features read of each pair.

A mention has a bounded number of them, however long its document is.
"""

import numpy as np

from spanwright.arrays import Ids, Ints, bounds_of, ranges
from spanwright.tasks.coref import templates
from spanwright.tasks.coref.mentions import Mentions
from spanwright.tasks.coref.text import LOWER, Text, binned, table

NEW = -1  # The antecedent of a mention that has none
_NEAREST, _NEAREST_FOR_PRONOUN = 12, 30  # Mentions that are always candidates
_SHARING = 6  # And the last so many with the same head, with the same text, and with each word
_AROUND = 5  # Words on each side of a head that are compared


def _sharing(keys: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """Pairs of owners, a later and an earlier, that have a key in common."""
    order = np.lexsort((owners, keys))
    keys, owners, places = keys[order], owners[order], np.arange(len(order))
    counts = np.minimum(places - keys.searchsorted(keys), _SHARING)
    return owners.repeat(counts), owners[ranges(places - counts, counts)]


class Pairs:
    """Mention m has the candidates earlier[bounds[m] : bounds[m + 1]], from the nearest to NEW."""

    def __init__(self, text: Text, mentions: Mentions) -> None:
        self._text, self._mentions = text, mentions
        (heads, wide), starts, ends, chances = mentions
        self._names = list(text.vocabulary.sizes(templates.PAIRS))
        first = np.maximum(starts, heads - _AROUND)
        sizes = np.minimum(ends, heads + _AROUND + 1) - first
        words, owners = ranges(first, sizes), np.arange(len(heads)).repeat(sizes)
        content = text["content"][words] > 0
        core = content & ((words == heads[owners]) | (text.heads[words] == heads[owners]))
        # A set of words is 64 bits, one for each word's key.
        bits, runs = np.int64(1) << text["key"][words] % 63, bounds_of(sizes)[:-1]
        self._head_bit = np.int64(1) << text["key"][heads] % 63
        self._words, self._core, self._capitals = (
            np.bitwise_or.reduceat(bits * some, runs)
            for some in (content, core, content & (text["shape"][words] != LOWER))
        )
        sums, content_sums = (
            np.append(0, np.cumsum(keys)) for keys in (text["key"], text["key"] * text["content"])
        )
        self._spelling = sums[ends] - sums[starts]
        self._content = content_sums[ends] - content_sums[starts]
        self._opening = sums[heads + 1] - sums[starts]
        self._candidates(words[core], owners[core])

        places = {
            "head": heads, "first": starts, "last": ends - 1, "governor": text.heads[heads],
            "before": text.beside(starts, -1), "after": text.beside(ends - 1, 1),
        }  # fmt: skip
        sentence = text.sentence[heads]
        others = {
            "wide": wide, "length": binned(ends - starts), "sure": 1 + (chances**0.5 * 9.99) // 1,
            "place": 1 + np.minimum(np.arange(len(heads)) - sentence.searchsorted(sentence), 4),
        }  # fmt: skip
        wanted = {name[2:] for name in self._names if name[1] == "."}
        self._own = {
            k: np.append(v, 0).astype(np.int64)
            for k, v in text.atoms(wanted, places, others).items()
        }

    def _candidates(self, words: Ints, owners: Ints) -> None:
        text, heads = self._text, self._mentions.heads.words
        own, document = np.arange(len(heads)), text.document[heads]
        reach = np.where(text["pronoun"][heads], _NEAREST_FOR_PRONOUN, _NEAREST)
        reach = np.minimum(reach, own - document.searchsorted(document))
        found = [
            (own, np.full(len(own), NEW)),
            (own.repeat(reach), ranges(own - reach, reach)),
            _sharing(text["key"][heads] + (document << 32), own),
            _sharing(self._spelling % (1 << 32) + (document << 32), own),
            _sharing(text["stem"][words] + (document[owners] << 32), owners),
        ]
        later, earlier = map(np.concatenate, zip(*found, strict=True))
        codes = np.sort(((later << 32) + later - earlier)[earlier < later])
        codes = codes[np.diff(codes, prepend=-1) > 0]
        self.later: Ints = codes >> 32
        self.earlier: Ints = self.later - codes % (1 << 32)
        self.bounds: Ints = self.later.searchsorted(np.arange(len(own) + 1))

    def atoms(self, first: int, last: int) -> Ids:
        """Of the pairs of these mentions. `m` is the mention and `a` its antecedent."""
        m, a = (side[self.bounds[first] : self.bounds[last]] for side in (self.later, self.earlier))
        linked = a != NEW
        columns = {name: (1 + values) * linked for name, values in self._compared(m, a).items()}
        columns["linked"] = linked
        sides = {"m": m, "a": a}
        return table(
            {x: columns[x] if x in columns else self._own[x[2:]][sides[x[0]]] for x in self._names}
        )

    def _compared(self, m: Ints, a: Ints) -> dict[str, Ints]:
        text, ((heads, _), starts, ends, _) = self._text, self._mentions
        ours, theirs = heads[m], heads[a]

        def same(values: Ints, left: Ints = m, right: Ints = a) -> Ints:
            return np.array(values[left] == values[right], np.int64)

        def overlap(sets: Ints) -> Ints:
            """Whether each has words of its own, and how many they share."""
            shared = sets[m] & sets[a]
            count = np.minimum(np.bitwise_count(shared), 2).astype(np.int64)
            return np.array((sets[m] != shared) + 2 * (sets[a] != shared) + 4 * count)

        def nearer(groups: Ints) -> Ints:
            """How many nearer candidates of the same mention are in the same group."""
            keys = (m << 32) + groups
            order, counts = np.argsort(keys, kind="stable"), np.empty(len(m), np.int64)
            counts[order] = np.arange(len(m)) - keys[order].searchsorted(keys[order])
            return np.minimum(counts, 3)

        same_head = same(text["key"], ours, theirs)
        match = np.select(
            [
                same(self._spelling) > 0,
                same_head & same(self._content) > 0,
                same_head & same(self._opening) > 0,
                same_head > 0,
                same(text["stem"], ours, theirs) > 0,
                self._head_bit[m] & self._core[a] != 0,
                self._head_bit[a] & self._core[m] != 0,
            ],
            range(7, 0, -1),
        )
        up, their_up = text.heads[ours], text.heads[theirs]
        path = np.select(
            [
                up == theirs, their_up == ours, (up == their_up) & (up >= 0),
                text.heads[up] == theirs, (text.heads[up] == their_up) & (their_up >= 0),
                (text.heads[their_up] == up) & (up >= 0),
                (text.heads[text.heads[up]] == their_up) & (their_up >= 0),
            ],
            range(1, 8),
        )  # fmt: skip
        leans = text.leans[text["distinct"][theirs], text["pronoun"][ours]]
        return {
            "match": match, "path": path, "mentions": binned(m - a),
            "sentences": binned(text.sentence[ours] - text.sentence[theirs]),
            "gap": binned(np.maximum(starts[m] - ends[a], 0)),
            "nested": (ends[a] > starts[m]) + (ends[a] >= ends[m]).astype(np.int64),
            "words": overlap(self._words), "core": overlap(self._core),
            "capitals": overlap(self._capitals),
            "same_first": same(text["key"], starts[m], starts[a]),
            "same_fine": same(text["fine"], ours, theirs),
            "lean": leans * (text["pronoun"][theirs] == 0),
            "same_governor": same(text["stem"], up, their_up),
            "quotes": np.minimum(abs(text.quotes[ours] - text.quotes[theirs]), 3) * 2
            + text["quoted"][ours],
            "nearer_type": nearer(text["type"][theirs]), "nearer_match": nearer(match),
            "nearer_head": nearer(text["key"][theirs]),
        }  # fmt: skip
