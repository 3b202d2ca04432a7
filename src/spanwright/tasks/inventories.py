"""What the labels of a Ranker stand for: edits that make lemmas, or whole values of FEATS."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self, TypeVar

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.features.edits import CASES, Edit, Edits, edits_between, lowered
from spanwright.index import Index
from spanwright.learn.ranking import Menus, merged
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings

T = TypeVar("T", bound=Hashable)
_ODD = np.int64(0x2545F4914F6CDD1D)


def with_tags(hashes: Ints, tags: Ids | Ints) -> Ints:
    """A key for each pair of a string and a tag."""
    return (hashes + tags) * _ODD


def _by_frequency(values: Sequence[T], first: Sequence[T] = ()) -> tuple[Ints, list[T]]:
    distinct = list(dict.fromkeys([*first, *(x for x, _ in Counter(values).most_common())]))
    number = {value: n for n, value in enumerate(distinct)}
    return np.array([number[value] for value in values], np.int64), distinct


def _ways(lemmas: Strings, tags: Ids) -> list[Ints]:
    """The keys by which lemmas are known: in any case, as written, and with their tags."""
    hashes = lemmas.hashes()
    return [~lowered(lemmas).hashes(), hashes, with_tags(hashes, tags)]


class Inventory(ABC):
    """Label 0 suits any word."""

    hint_names: ClassVar[tuple[str, ...]] = ()  # Of those that `vetted` adds, in the last lanes

    @classmethod
    @abstractmethod
    def learn(cls, words: Strings, values: Strings) -> tuple[Self, Ints]:
        """From the value that each word was given. Also returns the label of each."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def parts(self) -> list[list[str]]:
        """For each label, the names of what it is made of. Labels share what they learn of one."""

    @abstractmethod
    def spell(self, words: Strings, labels: Ids) -> Strings:
        """What each label says of its word."""

    def knowing(self, values: Strings, tags: Ids) -> Self:
        """The same labels, and the knowledge that words with these tags had these values."""
        return self

    def vetted(self, menus: Menus, words: Strings, tags: Ids) -> Menus:
        """Adjust each word's menu."""
        return menus

    @abstractmethod
    def save(self, folder: Folder) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Folder) -> Self: ...


@dataclass(eq=False)
class Combinations(Inventory):
    """Only whole values from training are ever given, so none can be malformed."""

    values: Strings

    @classmethod
    def learn(cls, words: Strings, values: Strings) -> tuple[Self, Ints]:
        labels, distinct = _by_frequency(values.column())
        return cls(Strings.of(distinct)), labels

    def __len__(self) -> int:
        return len(self.values.offsets)

    def parts(self) -> list[list[str]]:
        return [list(dict.fromkeys([*x.split("|"), f"exactly {x}"])) for x in self.values.column()]

    def spell(self, words: Strings, labels: Ids) -> Strings:
        return self.values.take(labels.astype(np.int64))

    def save(self, folder: Folder) -> None:
        folder.put_strings("labels", self.values)

    @classmethod
    def load(cls, folder: Folder) -> Self:
        return cls(folder.get_strings("labels"))


@dataclass(eq=False)
class Lemmas(Inventory):
    """Edits, and the lemmas of the training data: an edit that leads to one is likelier."""

    hint_names = ("a known lemma in any case", "a known lemma", "a known lemma with this tag")

    edits: Edits
    known: Strings
    tags: Ids  # One that each known lemma had

    @classmethod
    def learn(cls, words: Strings, values: Strings) -> tuple[Self, Ints]:
        labels, edits = _by_frequency(edits_between(words, values), [Edit()])
        return cls(Edits.of(edits), Strings.of([]), np.empty(0, np.int32)), labels

    def knowing(self, values: Strings, tags: Ids) -> Self:
        _, first = Index(len(tags)).add(with_tags(values.hashes(), tags))
        return replace(self, known=values.take(first).packed(), tags=tags[first])

    def __len__(self) -> int:
        return len(self.edits.cases)

    def parts(self) -> list[list[str]]:
        return [[CASES[edit.case], edit.change] for edit in self.edits.listed()]

    def spell(self, words: Strings, labels: Ids) -> Strings:
        return self.edits.apply(words, labels)

    @cached_property
    def _index(self) -> Index:
        index = Index(3 * len(self.tags))
        index.add(np.concatenate(_ways(self.known, self.tags)))
        return index

    def vetted(self, menus: Menus, words: Strings, tags: Ids) -> Menus:
        owners = menus.owners
        ways = _ways(self.spell(words.take(owners), menus.labels), tags[owners])
        for lane, keys in enumerate(ways, -len(ways)):
            menus.hints[:, lane] = self._index.find(keys) > 0
        return merged(menus, ways[1])

    def save(self, folder: Folder) -> None:
        chars, offsets = self.edits.texts
        folder.put("cases.u8", self.edits.cases)
        folder.put_strings("edits", Strings(chars, offsets.reshape(-1, 2)))
        folder.put_strings("lemmas", self.known)
        folder.put("lemma_tags.i32", self.tags)

    @classmethod
    def load(cls, folder: Folder) -> Self:
        cases, (chars, offsets) = folder.get("cases.u8"), folder.get_strings("edits")
        require((cases < len(CASES)).all() and len(offsets) == 4 * len(cases), "bad edits")
        edits = Edits(cases.astype(np.int64), Strings(chars, offsets.reshape(-1, 8)))
        known = folder.get_strings("lemmas")
        return cls(edits, known, folder.get("lemma_tags.i32", len(known.offsets)))
