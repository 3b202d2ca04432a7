"""One sentence's dependency tree, made for cutting into phrases.

A set of words is an int whose bit i is word i, so a phrase costs a few integer operations.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, reduce
from itertools import pairwise, repeat
from operator import itemgetter, or_

from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.facts.fact import Part

Words = int
MAX_WORDS = 400  # In a sentence. Phrases nest, so the output may grow as the square of this.
_OLD_NAMES = {
    "dobj": "obj", "nsubjpass": "nsubj:pass", "csubjpass": "csubj:pass", "auxpass": "aux:pass",
    "neg": "advmod", "name": "flat", "mwe": "fixed",
}  # fmt: skip
_HEADS = {str(head + 1): head for head in range(-1, MAX_WORDS)}
_BITS = [1 << word for word in range(MAX_WORDS)]
_MINOR = ("case", "det", "punct", "cc", "mark", "aux", "cop")
_PAIRS = {"(": ")", "[": "]", "“": "”", "``": "''", '"': '"', "-lrb-": "-rrb-"}
_PAIRS |= {closing: opening for opening, closing in _PAIRS.items()}


@lru_cache(1024)
def _label(deprel: str) -> str:
    return _OLD_NAMES.get(deprel, deprel)


@lru_cache(1024)
def _relation(label: str) -> str:
    return label.partition(":")[0]


def is_parsed(doc: Doc) -> bool:
    return all(doc.token_layers.get(name, ["_"])[:1] != ["_"] for name in ("head", "deprel"))


def members(words: Words) -> Iterator[int]:
    while words:
        lowest = words & -words
        yield lowest.bit_length() - 1
        words ^= lowest


def union(sets: Iterable[Words]) -> Words:
    return reduce(or_, sets, 0)


def first(words: Words) -> int:
    return (words & -words).bit_length() - 1


class Parse:
    """Words count from 0 within the sentence, and a root's head is -1."""

    def __init__(self, doc: Doc, words: list[str], start: int, end: int) -> None:
        layers, count = doc.token_layers, end - start
        self.text, self.forms = doc.text, words[start:end]
        self.words = list(map(str.lower, self.forms))
        self.offsets: list[list[int]] = doc.token_offsets[start:end].tolist()
        blank = ["_"] * count
        self.tags = layers["upos"][start:end] if "upos" in layers else blank
        self.fine = layers["xpos"][start:end] if "xpos" in layers else blank
        self.labels = list(map(_label, layers["deprel"][start:end]))
        self.relations = list(map(_relation, self.labels))
        self.heads = list(map(_HEADS.get, layers["head"][start:end], repeat(MAX_WORDS)))
        self.children: list[list[int]] = [[] for _ in range(count + 1)]
        for word, head in enumerate(self.heads):
            if head < count:
                self.children[head].append(word)
        self.order = list(self.children[-1])  # Every head comes before its children.
        for word in self.order:
            self.labels[word] = self.relations[word] = "root"
        for word in self.order:
            self.order += self.children[word]
        if len(self.order) < count:
            lost = min(set(range(count)).difference(self.order))
            raise CorpusError(
                f"{doc.where(start + lost)}: the heads of {quoted(self.forms[lost])} do not lead "
                "to a root. Correct them, or remove the layer so that the text is parsed."
            )
        self.below = below = [*_BITS[:count], 0]  # Each word's subtree
        for word in reversed(self.order):
            below[self.heads[word]] |= below[word]
        self.punctuation = sum([1 << i for i, x in enumerate(self.relations) if x == "punct"])

    def child(self, word: int, *relations: str) -> int | None:
        for child in self.children[word]:
            if self.relations[child] in relations:
                return child
        return None

    def under(self, word: int, *relations: str) -> list[int]:
        return [child for child in self.children[word] if self.relations[child] in relations]

    def among(self, words: frozenset[str]) -> Words:
        if words.isdisjoint(self.words):
            return 0
        return sum([1 << i for i, word in enumerate(self.words) if word in words])

    def has(self, word: int, words: Collection[str]) -> bool:
        """Whether one of a word's children is among these."""
        for child in self.children[word]:  # noqa: SIM110  (Twice as fast as `any`)
            if self.words[child] in words:
                return True
        return False

    def is_set_off(self, word: int) -> bool:
        """Whether a comma, a dash or a bracket comes before the word's phrase."""
        start = first(self.below[word])
        marks = (",", "(", "--", "—", "–", "-", "-lrb-", "[", ";", ":")
        return self.words[start] in marks or (start > 0 and self.words[start - 1] in marks)

    def trimmed(self, words: Words) -> Words:
        """Without punctuation at the edges, unless it closes what the phrase opens."""
        solid = words & ~self.punctuation
        if not solid:
            return 0
        low, high = solid & -solid, 1 << solid.bit_length()
        inner = words & (high - low)
        if inner != words and (marks := inner & self.punctuation):
            inside = [self.words[i] for i in members(marks)]
            for edge in low >> 1, high:
                mark = self.words[first(edge)] if edge & words else ""
                if inside.count(_PAIRS.get(mark, "")) % 2:
                    inner |= edge
        return inner

    def part(self, role: str, words: Words, implied: str = "", near: int = 0) -> Part:
        """These words as text. Without any, the implied word stands before the word `near`."""
        offsets, pieces = self.offsets, []
        while words:
            lowest = words & -words
            rest = words + lowest  # The carry clears the lowest run of words.
            pieces.append((offsets[lowest.bit_length() - 1][0], offsets[first(rest) - 1][1]))
            words &= rest
        if not pieces:
            return Part(role, implied, offsets[near][0], offsets[near][0])
        if not implied and len(pieces) == 1:
            start, end = pieces[0]
            return Part(role, self.text[start:end], start, end)
        text = " ".join([implied] * bool(implied) + [self.text[a:b] for a, b in pieces])
        return Part(role, text, pieces[0][0], pieces[-1][1], tuple(pieces))

    def covered(self, start: int, end: int) -> Words:
        """The words that a stretch of the text touches."""
        low = bisect_right(self.offsets, start, key=itemgetter(1))
        high = bisect_left(self.offsets, end, low, key=itemgetter(0))
        return (1 << high) - (1 << low)

    def words_of(self, part: Part) -> Words:
        return union(self.covered(*piece) for piece in part.pieces or [(part.start, part.end)])

    def head_of(self, words: Words) -> int:
        """The highest of some words, or -1 if there are none."""
        tops = [x for x in members(words) if self.heads[x] < 0 or not words >> self.heads[x] & 1]
        return max(
            tops,
            key=lambda x: (self.below[x] & words).bit_count() + (self.relations[x] not in _MINOR),
            default=-1,
        )

    def arc(self, word: int) -> str:
        head = self.heads[word]
        return (
            f"{self.labels[word]}({self.forms[head] if head >= 0 else 'ROOT'}, {self.forms[word]})"
        )


class Sentences:
    """A Doc's sentences by character offsets, and their trees, each built once."""

    def __init__(self, doc: Doc) -> None:
        self.doc = doc
        self._ranges: list[tuple[int, int]] = list(pairwise(doc.sentence_bounds.tolist()))
        at = doc.token_offsets.item
        self.places: list[tuple[int, int]] = [(at(a, 0), at(b - 1, 1)) for a, b in self._ranges]
        self._starts = [start for start, _ in self.places]
        self._words = doc.words if is_parsed(doc) else None
        self._parses: dict[int, Parse] = {}

    def number(self, offset: int) -> int:
        return max(0, bisect_right(self._starts, offset) - 1)

    def is_too_long(self, number: int) -> bool:
        start, end = self._ranges[number]
        return end - start > MAX_WORDS

    def parse(self, number: int) -> Parse | None:
        if self._words is None or not self._ranges or self.is_too_long(number):
            return None
        if number not in self._parses:
            self._parses[number] = Parse(self.doc, self._words, *self._ranges[number])
        return self._parses[number]
