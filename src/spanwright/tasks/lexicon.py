"""The training words and each one's most frequent label: what is known, and the baseline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright.arrays import Flags, Ids, Ints
from spanwright.index import Index
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings, concatenate


@dataclass
class Lexicon:
    words: Strings
    labels: Ints  # The most frequent label of all, and then of each word

    @classmethod
    def count(cls, words: Strings, tokens: Ints, labels: Ids) -> "Lexicon":
        size, tokens, labels = int(labels.max()) + 2, tokens[labels >= 0], labels[labels >= 0]
        cells, counts = np.unique(tokens * size + labels, return_counts=True)
        owners, seen = np.divmod(cells, size)
        best = np.zeros(len(words.offsets), np.int64)
        np.maximum.at(best, owners, counts * size + size - 1 - seen)  # Ties go to the lower label.
        usual = np.bincount(labels, minlength=1).argmax()
        return cls(words, np.append(usual, np.where(best, size - 1 - best % size, usual)))

    def extended(self, other: "Lexicon", places: Ints) -> "Lexicon":
        """With the other's words too, whose labels go by `places`."""
        new = np.flatnonzero(~self.look_up(other.words)[0])
        labels = np.append(self.labels, places[other.labels[1 + new]])
        return Lexicon(concatenate([self.words, other.words.take(new)]), labels)

    @cached_property
    def _index(self) -> Index:
        index = Index(len(self.labels))
        index.add(self.words.hashes())
        return index

    def look_up(self, words: Strings) -> tuple[Flags, Ints]:
        """Whether each word was in training, and its most frequent label."""
        ids = self._index.find(words.hashes())
        return ids > 0, self.labels[ids]

    def save(self, folder: Folder) -> None:
        folder.put_strings("words", self.words)
        folder.put("word_labels.u16", self.labels)

    @classmethod
    def load(cls, folder: Folder, label_count: int) -> "Lexicon":
        words = folder.get_strings("words")
        labels = folder.get("word_labels.u16", 1 + len(words.offsets))
        require((labels < label_count).all(), "a word's label is out of range")
        return cls(words, labels.astype(np.int64))
