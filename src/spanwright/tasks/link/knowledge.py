"""A knowledge base as arrays: entities, and the aliases that may stand for each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from spanwright.arrays import Floats, Ints, numbered
from spanwright.features.matching import WordList
from spanwright.modelfile import Folder, require
from spanwright.strings import Strings
from spanwright.tasks.link.profiles import Profiles
from spanwright.tasks.link.tally import greatest, ranks
from spanwright.tasks.link.text import Mentions, Text, case_of

KINDS = ("listed", "shortened", "from training", "part of a name", "abbreviation")
LISTED, SHORTENED, SEEN, PART, ABBREVIATION = range(len(KINDS))
_MOST_CANDIDATES = 64  # Of one alias, apart from those in training
_QUALIFIER = re.compile(r" \(.*\)$|, .*")  # Mercury (planet); Paris, Texas


class Entry(NamedTuple):
    """One row of a knowledge base. An id may have several."""

    id: str
    aliases: Sequence[str] = ()
    description: str = ""
    uses: float = 0.0


def _title(identifier: str) -> str:
    """The name that an id spells, as Wikipedia's do."""
    name = identifier.rpartition("/")[2] if "://" in identifier else identifier
    return "" if name.isdecimal() else unquote(name).replace("_", " ")


def _aliases(entry: Entry) -> Iterator[tuple[str, int]]:
    for name in filter(str.strip, entry.aliases or [_title(entry.id)]):
        yield name, LISTED
        if (short := _QUALIFIER.sub("", name)) != name and short.strip():
            yield short, SHORTENED


def _word_list(aliases: Strings) -> WordList:
    return WordList(aliases, np.arange(len(aliases.offsets)), [])


@dataclass(eq=False)
class KnowledgeBase:
    """A pair is an alias and an entity. Pairs are sorted by alias, the likeliest first."""

    ids: Strings
    names: WordList  # The aliases, which differ in more than case and spacing
    descriptions: Profiles
    aliases: Ints  # Of each pair, as are the rest
    entities: Ints
    kinds: np.ndarray
    cases: np.ndarray  # A bit for each case that the alias is written in
    priors: Floats  # Its count, as a share of the alias's greatest

    def __len__(self) -> int:
        return len(self.ids.offsets)

    @classmethod
    def of(cls, entries: Sequence[Entry], seen: Iterable[tuple[str, int]] = ()) -> "KnowledgeBase":
        """`seen` has more aliases, with their entities, which are numbered in order of arrival."""
        numbers, ids = numbered([entry.id for entry in entries])
        texts, rows, described = list[str](), list[float](), [""] * len(ids)
        for number, entry in zip(numbers.tolist(), entries, strict=True):
            for place, (text, kind) in enumerate(_aliases(entry)):
                texts.append(text)
                rows += number, kind, entry.uses
                if place == 1 and kind == SHORTENED:  # What was cut off describes it.
                    described[number] += f" {texts[-2][len(text) :]}"
            if entry.description and not described[number].endswith(entry.description):
                described[number] += f" {entry.description}"
        for text, number in seen:
            texts.append(text)
            rows += number, SEEN, 0
        # Each alias is matched as one word, and so finds the first that equals it.
        every = WordList.of(texts, []).entries
        found = _word_list(every).match(every, np.arange(len(texts) + 1), any_case=True)
        firsts, aliases = np.unique(found.types, return_inverse=True)
        table = np.array(rows).reshape(-1, 3)[found.starts]
        entities, kinds = table[:, :2].T.astype(np.int64)
        cases = 1 << np.fromiter(map(case_of, texts), np.uint8, len(texts))[found.starts]
        return cls(
            Strings.of(ids),
            _word_list(every.take(firsts).packed()),
            Profiles.describing(described),
            *_pairs(aliases, entities, kinds, cases, table[:, 2]),
        )

    def matches(self, text: Text, every: bool = True) -> Mentions:
        """Where aliases occur, in any case: everywhere, or else the longest from the left."""
        found = self.names.match(text.words, text.doc_bounds, any_case=True, every=every)
        return Mentions(found.starts, found.ends, found.types)

    def named(self, entities: Ints) -> list[str]:
        return self.ids.take(entities).packed().column()

    def save(self, folder: Folder) -> None:
        folder.put_strings("ids", self.ids)
        folder.put_strings("aliases", self.names.entries)
        folder.put("pair_counts.u32", np.bincount(self.aliases, minlength=len(self.names.types)))
        folder.put("pair_entities.u32", self.entities)
        folder.put("pair_kinds.u8", self.kinds)
        folder.put("pair_cases.u8", self.cases)
        folder.put("pair_priors.f32", self.priors)
        self.descriptions.save(folder.folder("descriptions"))

    @classmethod
    def load(cls, folder: Folder) -> "KnowledgeBase":
        ids, names = folder.get_strings("ids"), _word_list(folder.get_strings("aliases"))
        counts = folder.get("pair_counts.u32", len(names.types))
        size = int(counts.sum())
        entities = folder.get("pair_entities.u32", size).astype(np.int64)
        kinds, cases = (folder.get(f"pair_{name}.u8", size) for name in ("kinds", "cases"))
        priors = folder.get_scores("pair_priors", size)
        require((entities < len(ids.offsets)).all(), "an alias's entity is out of range")
        require(((kinds <= SEEN) & (priors >= 0) & (priors <= 1)).all(), "an alias is wrong")
        descriptions = Profiles.load(folder.folder("descriptions"), len(ids.offsets))
        aliases = names.types.repeat(counts)
        return cls(ids, names, descriptions, aliases, entities, kinds, cases, priors)


def _pairs(
    aliases: Ints, entities: Ints, kinds: Ints, cases: np.ndarray, counts: np.ndarray
) -> tuple[Ints, Ints, np.ndarray, np.ndarray, Floats]:
    """Merge the rows of each pair, and keep each alias's likeliest."""
    keys = aliases * (entities.max(initial=0) + 1) + entities
    _, first, pairs = np.unique(keys, return_index=True, return_inverse=True)
    is_seen = greatest(kinds, pairs)[first] == SEEN
    best = SEEN - greatest(SEEN - kinds, pairs)
    written = np.zeros(len(first), np.uint8)
    np.bitwise_or.at(written, pairs, cases * (kinds == best))
    aliases, counts, kinds = aliases[first], greatest(counts, pairs)[first], best[first]
    top = greatest(counts, aliases)
    priors = np.divide(counts, top, out=np.ones(len(top)), where=top > 0).astype(np.float32)
    order = np.lexsort((kinds, -priors, aliases))
    order = order[(ranks(aliases[order]) < _MOST_CANDIDATES) | is_seen[order]]
    columns = entities[first], kinds.astype(np.uint8), written
    return aliases[order], *(column[order] for column in columns), priors[order]
