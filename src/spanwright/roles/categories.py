"""What the features need to know of Penn Treebank categories. Other labels are just labels."""

from collections.abc import Iterable

import numpy as np

from spanwright.arrays import Ids

PLAIN, CLAUSE, VERBAL, NOMINAL, PREPOSITIONAL, VERB, PARTICIPLE, NOUN, CONJUNCTION, MARK = range(10)
VOICES = ("other", "active", "passive", "noun")
ACTIVE, PASSIVE, OF_NOUN = 1, 2, 3
PERFECT = ("have", "has", "had", "having", "'ve", "ve", "'d")  # Before a participle that is active

_MEMBERS = {
    CLAUSE: "S SBAR SBARQ SINV SQ",
    VERBAL: "VP",
    NOMINAL: "NP WHNP",
    PREPOSITIONAL: "PP WHPP",
    VERB: "VB VBD VBG VBP VBZ MD TO",
    PARTICIPLE: "VBN",
    NOUN: "NN NNS NNP NNPS",
    CONJUNCTION: "CC CONJP",
    MARK: ", . : `` '' -LRB- -RRB- HYPH NFP",
}
_CATEGORIES = {name: category for category, names in _MEMBERS.items() for name in names.split()}


def categories_of(symbols: Iterable[str]) -> Ids:
    return np.array([_CATEGORIES.get(symbol, PLAIN) for symbol in symbols], np.int32)
