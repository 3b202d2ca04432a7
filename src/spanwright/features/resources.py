"""What features draw on besides the tokens, and the columns that are derived from it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from spanwright import schemes
from spanwright.arrays import Ints, bounds_of
from spanwright.features.matching import Patterns, WordList, longest_first
from spanwright.features.relations import folded_ids
from spanwright.features.vectors import WordVectors
from spanwright.modelfile import Folder
from spanwright.strings import Strings

# By the name that templates use: its class, the option that gives it, and its default templates.
KINDS: dict[str, tuple[Any, str, str]] = {
    "gazetteer": (WordList, "--gazetteer", "gazetteer[-1..1]\ngazetteer[0] & case[0]"),
    "regex": (Patterns, "--patterns", "regex[-1..1]"),
    "vector": (WordVectors, "--vectors", "vector[-1..1]"),
    "cluster": (
        WordList,
        "--vectors",
        "\n".join(f"cluster.prefix{bits}[-1..1]" for bits in (4, 6, 10, 20)),
    ),
}


@dataclass
class Resources:
    gazetteer: WordList | None = None
    regex: Patterns | None = None
    vector: WordVectors | None = None
    cluster: WordList | None = None

    def given(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if part is not None}

    def default_templates(self) -> str:
        return "".join(f"\n{KINDS[name][2]}" for name in self.given())

    def save(self, folder: Folder) -> dict[str, int]:
        return {name: folder.put_shared(x, type(x).save) for name, x in self.given().items()}

    @classmethod
    def load(cls, numbers: dict[str, Any], folder: Folder) -> "Resources":
        return cls(**{k: folder.get_shared(int(n), KINDS[k][0].load) for k, n in numbers.items()})

    def column(self, name: str, words: Strings, bounds: Ints, doc_bounds: Ints) -> Strings:
        """The derived column with this name."""
        count = len(words.offsets)
        if name == "elsewhere":
            return _elsewhere(words, bounds, doc_bounds)
        if name == "cluster" and self.cluster:
            ids = np.zeros(count, np.int64)
            for any_case in True, False:  # The word as it is written has the last say.
                found = self.cluster.match(words, np.arange(count + 1), any_case)
                ids[found.starts] = found.types + 1
            return Strings.of(["", *found.labels]).take(ids)
        if name == "regex" and self.regex:
            texts = words.column()
            edges = bounds_of(len(text) + 1 for text in texts)
            matches = (
                (start + shift, end + shift, number)
                for (first, last), shift in zip(
                    pairwise(bounds.tolist()), edges[bounds].tolist(), strict=False
                )
                for start, end, number in self.regex.match(" ".join(texts[first:last]))
            )
            found = longest_first(
                self.regex.on_tokens(matches, np.stack([edges[:-1], edges[1:] - 1], 1))
            )
        else:
            assert self.gazetteer
            found = self.gazetteer.match(words, bounds, any_case=True)
        codes, names = schemes.bilou_codes(found, count)
        return Strings.of(names).take(codes)


def _elsewhere(words: Strings, bounds: Ints, doc_bounds: Ints) -> Strings:
    """How the document's other occurrences of each word are cased, where no sentence starts."""
    positions, distinct = words.distinct()
    texts, same = distinct.column(), folded_ids(words)[0]
    docs = np.repeat(np.arange(len(doc_bounds) - 1), np.diff(doc_bounds))
    groups = np.unique(docs * len(texts) + same, return_inverse=True)[1]
    codes = np.zeros(len(groups), np.int64)
    for bit, test in (1, str.islower), (2, str.isupper):
        has = np.array([test(text[:1]) for text in texts], np.bool_)[positions]
        has[bounds[bounds < len(has)]] = False
        codes += bit * (np.bincount(groups, has)[groups] > has)
    return Strings.of(["none", "lower", "capital", "both"]).take(codes)
