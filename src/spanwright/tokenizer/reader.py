"""From the places of pieces and tokens to their attributes, alike in training and in use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwright import unicode
from spanwright.arrays import Ids, Ints
from spanwright.index import Index
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings
from spanwright.tokenizer import units
from spanwright.tokenizer.units import COLUMNS, PARTS, UNKNOWN_COST, Lexicon


def pieces_of(tokens: Strings, by_letter: bool) -> tuple[Strings, Ids]:
    """The pieces of the rules' tokens, and which of them begin one."""
    room = len(tokens.chars)
    offsets, begins = np.empty((room, 2), np.int64), np.empty(room, np.int32)
    count = units.find_pieces(*tokens, unicode.TABLE, by_letter, offsets, begins)
    return Strings(tokens.chars, offsets[:count]), begins[:count]


def keys_of(strings: Strings) -> Ints:
    keys = np.empty(len(strings.offsets), np.int64)
    units.find_keys(*strings, unicode.TABLE, keys)
    return keys


@dataclass(frozen=True, eq=False)
class Reader:
    words: Strings  # Folded, and numbered from 1
    facts: Ids  # As in a Lexicon
    by_line: bool  # Every line break ends a sentence.

    @cached_property
    def index(self) -> Index:
        index = Index(len(self.facts))
        unicode.prepare(self.words.chars)
        index.add(keys_of(self.words))
        return index

    def _describe(self, found: Strings, begins: Ids, facts: Ids) -> Ids:
        table = np.zeros((len(begins), len(COLUMNS)), np.int32)
        words = self.index.find(keys_of(found))
        units.describe(*found, unicode.TABLE, words, facts, begins, self.by_line, table)
        return table

    def pieces(self, pieces: Strings, begins: Ids, facts: Ids) -> Ids:
        """(pieces, COLUMNS), given which of them begin a token by the rules."""
        table = self._describe(pieces, begins, facts)
        units.add_known_words(*pieces, unicode.TABLE, Lexicon(self.index.slots, facts), table)
        sizes = np.diff(np.flatnonzero(begins), append=len(begins))
        table[:, PARTS] = np.minimum(sizes, 8).repeat(sizes)
        return table

    def tokens(self, tokens: Strings, begins: Ids, facts: Ids) -> Ids:
        """(tokens, COLUMNS), given which of them begin a sentence by the rules."""
        table = self._describe(tokens, begins, facts)
        units.add_distances(table)
        return table

    def save(self, folder: Folder) -> None:
        folder.put_strings("words", self.words)
        folder.put("facts.u8", self.facts)

    @classmethod
    def load(cls, folder: Folder, by_line: bool) -> "Reader":
        words = folder.get_strings("words")
        facts = folder.get("facts.u8", len(words.offsets) + 1, 3).astype(np.int32)
        require((facts < UNKNOWN_COST).all() and not facts[0].any(), "a word's facts are wrong")
        return cls(words, facts, by_line)
