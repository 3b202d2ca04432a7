"""Words as numbers, and sentences as one run of them."""

from functools import cached_property

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.index import Index
from spanwright.kernel import kernel
from spanwright.modelfile import Folder, require
from spanwright.ngrams import hashing
from spanwright.strings import Strings, concatenate

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)


@kernel
def _frame(words: Ids, bounds: Ints, tokens: Ids) -> None:
    for s in range(len(bounds) - 1):
        tokens[bounds[s] + 2 * s], tokens[bounds[s + 1] + 2 * s + 1] = START, END
        for t in range(np.uint64(bounds[s]), np.uint64(bounds[s + 1])):
            tokens[t + np.uint64(2 * s + 1)] = words[t]


def framed(words: Ids, bounds: Ints) -> Ids:
    """The sentences end to end, each between START and END."""
    tokens = np.empty(len(words) + 2 * (len(bounds) - 1), np.int32)
    _frame(words, bounds, tokens)
    return tokens


class Vocabulary:
    """The markers have the first ids, and `words` the rest.

    No word is ever taken for START or END: a "<s>" in a text is a word like any other.
    """

    def __init__(self, words: Strings) -> None:
        self.words, self._index = words, Index(len(words.offsets))
        self._index.add(hashing.of_words(words))

    @classmethod
    def of(cls, types: Strings) -> "Vocabulary":
        """From a corpus's distinct words, among which "<unk>" stands for the unknown word."""
        unknown = Strings.of([MARKERS[UNKNOWN]]).hashes()
        return cls(types.take(np.flatnonzero(types.hashes() != unknown)))

    def __len__(self) -> int:
        return len(MARKERS) + len(self.words.offsets)

    def save(self, folder: Folder) -> None:
        folder.put_strings("words", self.words)

    @classmethod
    def load(cls, folder: Folder) -> "Vocabulary":
        vocabulary = cls(folder.get_strings("words"))
        require(vocabulary.is_distinct, "a word is repeated")
        return vocabulary

    @property
    def is_distinct(self) -> bool:
        return self._index.count == len(self.words.offsets)

    @cached_property
    def names(self) -> list[str]:
        """The spelling of each id."""
        return concatenate([Strings.of(MARKERS), self.words]).column()

    def ids(self, words: Strings) -> Ids:
        return self.ids_of_keys(hashing.of_words(words))

    def ids_of_keys(self, keys: Ints) -> Ids:
        found = self._index.find(keys)
        found += (found > 0) * np.int32(END)
        return found
