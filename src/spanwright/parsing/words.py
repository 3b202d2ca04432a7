"""Number words for a parser. A rare word goes by its ending."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.features.attributes import Attributes
from spanwright.features.templates import Attribute
from spanwright.index import Index
from spanwright.modelfile import Folder
from spanwright.strings import Strings

_ATTRIBUTES = Attributes([Attribute("lower"), Attribute("suffix2")], {})
_UNKNOWN, _FIRST = 1, 2  # The id 0 is for no word at all.
_MOST, _LEAST = (100_000, 1_000), (2, 20)  # Of words and of endings: how many, and how frequent


def _hashed(words: Strings) -> tuple[Ints, Strings, Ints]:
    """Each word's position among the distinct ones; those; and (2, distinct) their hashes."""
    positions, distinct = words.distinct()
    distinct, hashes = (
        _ATTRIBUTES.complete(distinct),
        np.empty((len(distinct.offsets), 2), np.int64),
    )
    _ATTRIBUTES.hash(distinct, hashes)
    return positions, distinct, np.ascontiguousarray(hashes.T)


@dataclass(eq=False)
class Words:
    """Ids count from 2: first the words, in lower case, and then the endings."""

    words: Strings
    endings: Strings

    @classmethod
    def of(cls, tokens: Strings) -> "Words":
        (positions, distinct, hashes), tables = _hashed(tokens), []
        for attribute, (keys, most, least) in enumerate(zip(hashes, _MOST, _LEAST, strict=True)):
            ids, first = Index(len(keys)).add(keys)
            counts = np.bincount(ids[positions])[1:]
            chosen = first[np.argsort(-counts, kind="stable")[: min(most, (counts >= least).sum())]]
            tables.append(_ATTRIBUTES.spell(distinct, chosen, np.full(len(chosen), attribute)))
        return cls(*tables)

    @property
    def count(self) -> int:
        return _FIRST + len(self.words.offsets) + len(self.endings.offsets)

    @cached_property
    def _slots(self) -> list[Index]:
        indexes = [Index(len(table.offsets)) for table in (self.words, self.endings)]
        for index, table in zip(indexes, (self.words, self.endings), strict=True):
            index.add(table.hashes())
        return indexes

    def ids(self, tokens: Strings) -> tuple[Ids, Ids]:
        """Each token's id, and the one that it would have if it were unknown."""
        positions, _, hashes = _hashed(tokens)
        word, ending = (index.find(keys) for index, keys in zip(self._slots, hashes, strict=True))
        unknown = np.where(ending, ending + len(self.words.offsets), 0) + np.int32(_UNKNOWN)
        return np.where(word, word + np.int32(_UNKNOWN), unknown)[positions], unknown[positions]

    @cached_property
    def names(self) -> list[str]:
        return [
            "(none)",
            "(unknown)",
            *self.words.column(),
            *(f"-{x}" for x in self.endings.column()),
        ]

    def save(self, folder: Folder) -> None:
        folder.put_strings("known_words", self.words)
        folder.put_strings("endings", self.endings)

    @classmethod
    def load(cls, folder: Folder) -> "Words":
        return cls(folder.get_strings("known_words"), folder.get_strings("endings"))
