"""The words whose senses a model tells apart, and the column of weights that each sense has."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from spanwright.arrays import Flags
from spanwright.errors import CorpusError, quoted
from spanwright.features.matching import WordList
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings
from spanwright.tasks.network import MAX_LABELS

_SHARED, _SHARERS = 8, 3  # The most columns that words share, and the fewest words for one


def _endings(word: str, senses: Sequence[str]) -> list[str]:
    """What tells a word's senses apart: 'verb' of 'record_verb'."""
    named = all(s.lower().startswith(word) and s[len(word) :] for s in senses)
    start = (
        len(word)
        if named
        else len(
            list(takewhile(lambda letters: len(set(letters)) == 1, zip(*senses, strict=False)))
        )
        if senses[1:]
        else 0
    )
    return [sense[start:].strip("_-.%: ") for sense in senses]


@dataclass(eq=False)
class Targets:
    """Word g has the sense senses[g][k] in column k, or None. Most often it has column usual[g]."""

    words: list[str]
    senses: list[list[Any]]
    usual: list[int]
    forms: WordList  # How the words are written. The types are their numbers.
    shared: bool = False  # Whether a column means the same for several words

    @classmethod
    def of(cls, counts: Mapping[str, Counter[Any]], forms: Mapping[str, str]) -> "Targets":
        """Senses of different words that are named alike take one column, and share evidence."""
        words = sorted(counts, key=lambda word: -counts[word].total())
        ranked = [[sense for sense, _ in counts[word].most_common()] for word in words]
        endings = [
            _endings(word, list(map(str, some))) for word, some in zip(words, ranked, strict=True)
        ]
        uses = Counter(
            x
            for some in endings
            if some[1:]
            for x in dict.fromkeys(some)
            if any(map(str.isalpha, x))
        )
        shared = [ending for ending, count in uses.most_common(_SHARED) if count >= _SHARERS]
        senses = []
        for word, some, names in zip(words, ranked, endings, strict=True):
            row: list[Any] = [None] * len(shared)
            for sense, ending in zip(some, names, strict=True):
                if ending in shared and row[shared.index(ending)] is None:
                    row[shared.index(ending)] = sense
                else:
                    row.append(sense)
            if len(row) > MAX_LABELS:
                raise CorpusError(
                    f"{quoted(word)} has {len(some):,} senses, but the limit is {MAX_LABELS:,}. "
                    "If this is the wrong column, use --label."
                )
            senses.append(row)
        usual = [row.index(some[0]) for row, some in zip(senses, ranked, strict=True)]
        return cls(words, senses, usual, cls.form_list(forms, words), bool(shared))

    @staticmethod
    def form_list(forms: Mapping[str, str], words: list[str]) -> WordList:
        number = {word: g for g, word in enumerate(words)}
        entries = WordList.of(list(forms), []).entries
        return WordList(entries, np.array([number[w] for w in forms.values()], np.int64), words)

    @cached_property
    def table(self) -> np.ndarray:
        """(words, K) senses, or None"""
        table = np.full((len(self.senses), max(map(len, self.senses))), None, object)
        for line, row in zip(table, self.senses, strict=True):
            line[: len(row)] = row
        return table

    @cached_property
    def allowed(self) -> Flags:
        allowed: Flags = np.not_equal(self.table, np.array(None))
        return allowed

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of each word, by its name or any form of it."""
        forms = zip(self.forms.entries.column(), self.forms.types.tolist(), strict=True)
        return dict(forms) | {word: g for g, word in enumerate(self.words)}

    @cached_property
    def names(self) -> Strings:
        """The words, and last an empty string for the tokens that are none."""
        return Strings.of([*self.words, ""])

    def column(self, group: int, sense: object) -> int:
        """-1 if the word has no such sense. 1 and "1" are the same."""
        names = [x if x is None else str(x) for x in self.senses[group]]
        return names.index(str(sense)) if str(sense) in names else -1

    def save(self, folder: Folder) -> None:
        record = {"senses": self.senses, "usual": self.usual, "shared": self.shared}
        folder.put_json("senses.json", record, indent=None)
        self.forms.save(folder)

    @classmethod
    def load(cls, folder: Folder) -> "Targets":
        record, forms = folder.get_json("senses.json"), WordList.load(folder)
        targets = cls(
            forms.labels, record["senses"], record["usual"], forms, bool(record["shared"])
        )
        require(
            len(forms.labels) == len(targets.senses) == len(targets.usual), "the words are wrong"
        )
        require(0 < max(map(len, targets.senses)) <= MAX_LABELS, "the senses are wrong")
        require(
            all(isinstance(x, str | int | float | None) for row in targets.senses for x in row),
            "a sense is wrong",
        )
        require(
            targets.allowed[np.arange(len(forms.labels)), targets.usual].all(),
            "a usual sense is missing",
        )
        return targets
