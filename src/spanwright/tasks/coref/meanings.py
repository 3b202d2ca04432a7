"""What a parser's word vectors, if it has any, say of a word: its class and its pronouns."""

from dataclasses import dataclass

import numpy as np

from spanwright.arrays import Floats, Ints
from spanwright.features.vectors import WordVectors, normalised
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings
from spanwright.tasks.parser import Parser

_CLASSES, _ROUNDS = 63, 10
_USUAL = 18  # The commonest pronouns, whose mean is what all pronouns share
_LEAN_STEP, _LEANS = 1 / 14, 9  # Cosines go in so many bins of this width, around 0.


def _vectors(parser: Parser) -> WordVectors | None:
    return parser.lexicon.taggers[0].network.recipe.resources.vector


def _embedded(vectors: WordVectors, words: Strings) -> Floats:
    found = np.zeros((len(words.offsets), vectors.size), np.float32)
    vectors.embed(words, found)
    return normalised(found)


@dataclass(eq=False)
class Meanings:
    vectors: WordVectors | None
    centres: Floats  # Of the classes

    @classmethod
    def learn(cls, parser: Parser, words: Strings, seed: int) -> "Meanings":
        """By k-means on the sphere."""
        if (vectors := _vectors(parser)) is None:
            return cls(None, np.zeros(0, np.float32))
        points = _embedded(vectors, words)
        centres = np.random.default_rng(seed).permutation(points)[:_CLASSES]
        for _ in range(_ROUNDS):
            np.add.at(centres, (points @ centres.T).argmax(axis=1), points)
            centres = normalised(centres)
        return cls(vectors, centres)

    def of(self, words: Strings, pronouns: list[str]) -> tuple[Ints, np.ndarray]:
        """Each word's class, and how far it leans to each pronoun. All count from 1."""
        leans = np.zeros((len(words.offsets), 1 + len(pronouns)), np.int8)
        if self.vectors is None:
            return np.zeros(len(leans), np.int64), leans
        points = _embedded(self.vectors, words)
        if pronouns:
            poles = _embedded(self.vectors, Strings.of(pronouns))
            cosines = points @ normalised(poles - poles[:_USUAL].mean(axis=0)).T
            leans[:, 1:] = 1 + (cosines / _LEAN_STEP + _LEANS // 2).clip(0, _LEANS - 1)
        return 1 + (points @ self.centres.T).argmax(axis=1), leans

    def save(self, folder: Folder) -> None:
        folder.put("centres.f32", self.centres)

    @classmethod
    def load(cls, folder: Folder, parser: Parser) -> "Meanings":
        vectors, centres = _vectors(parser), folder.get_scores("centres")
        if vectors:
            centres = centres.reshape(-1, vectors.size)
        require(len(centres) <= _CLASSES and bool(len(centres)) == bool(vectors), "bad classes")
        return cls(vectors, centres)
