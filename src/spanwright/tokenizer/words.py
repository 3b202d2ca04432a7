"""The words that the tokenizer's rules treat specially."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spanwright import unicode
from spanwright.arrays import Chars, Ids, Ints
from spanwright.index import Index, id_of
from spanwright.kernel import inline, kernel
from spanwright.simd import mix
from spanwright.strings import Strings
from spanwright.unicode import FOLDED

ABBREVIATION = 1  # Keeps its full stop.
TITLE = 2  # An abbreviation that never ends a sentence
BEFORE_NUMBER = 4  # An abbreviation only before a digit: "No. 5"
CLITIC = 8  # Follows an apostrophe.
ELIDED = 16  # Precedes an apostrophe.
PREFIX = 32  # Stays with its hyphen.
STARTER = 64  # Capitalised after an abbreviation, it begins a sentence.
KNOWN = 128  # A training word in a script without spaces
ENTITY = 256  # Between & and ;

_BUILT_IN = {
    ABBREVIATION | TITLE: """mr mrs ms mx messrs dr drs prof rev hon gov sen rep pres gen col maj
        capt lt sgt cpl adm cmdr mt vs cf viz e.g i.e mme mlle mm sra srta dra hr z.b bzw vgl""",
    ABBREVIATION: """st jr sr esq ph.d inc ltd co corp bros dept univ assn ave blvd rd hwy ste apt
        etc approx misc jan feb apr aug sep sept oct nov dec tue tues thu thur thurs fri calif fla
        ariz conn mich minn okla tenn ft lb lbs oz al usw ggf inkl""",
    BEFORE_NUMBER: "no nos nr fig figs vol vols p pp ch sec art eq ext tel ca mar jun jul est",
    CLITIC: "s d m re ve ll",
    ELIDED: """c d j l m n s t qu jusqu lorsqu puisqu quoiqu
        un all dall dell nell sull quell quest""",
    PREFIX: "e x co de ex re un anti mid multi non post pre pro semi",
    STARTER: """a an the i he she it we they you this that these those there his her its their our
        my but and so yet if when then however in on at for as after what why how please""",
    ENTITY: "amp lt gt quot apos nbsp",
}


class Words(NamedTuple):
    slots: Ints
    kinds: Ints  # For each id in `slots`, the bits above


@lru_cache(8)
def word_table(abbreviations: tuple[str, ...], known: tuple[str, ...]) -> Words:
    """The built-in words and a model's own, which must be in lower case."""
    groups = [(kind, text.split()) for kind, text in _BUILT_IN.items()]
    groups += [(ABBREVIATION, list(abbreviations)), (KNOWN, list(known))]
    sizes = [len(words) for _, words in groups]
    index = Index(sum(sizes))
    listed, keys = (
        Strings.of_groups([words for _, words in groups], sum(sizes)),
        np.empty(sum(sizes), np.int64),
    )
    unicode.prepare(listed.chars)
    _keys(*listed, unicode.TABLE, keys)
    ids, _ = index.add(keys)
    kinds = np.zeros(index.count + 1, np.int64)
    np.bitwise_or.at(kinds, ids, np.repeat([kind for kind, _ in groups], sizes))
    return Words(index.slots, kinds)


@inline
def _key(chars: Chars, start: int, end: int, table: Ids) -> int:
    state = end - start << 32
    for i in range(np.uint64(start), np.uint64(end)):
        state = mix(state, table[chars[i], FOLDED])
    return state


@kernel
def _keys(chars: Chars, offsets: Ints, table: Ids, keys: Ints) -> None:
    for i in range(len(keys)):
        keys[i] = _key(chars, offsets[i, 0], offsets[i, 1], table)


@inline
def kind_of(chars: Chars, start: int, end: int, table: Ids, words: Words) -> int:
    """The bits of chars[start:end], in any case."""
    return int(words.kinds[np.uint64(id_of(words.slots, _key(chars, start, end, table)))])
