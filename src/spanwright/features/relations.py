"""Columns that are worked out from a parse, or from a pair of texts."""

import numpy as np

from spanwright import unicode
from spanwright.arrays import Ints, numbered
from spanwright.strings import Strings, concatenate

PARSE_COLUMNS = {"head": ("head",), "object": ("head", "deprel")}  # The input that each needs
PAIR_COLUMNS = ("side", "shared", "overlap")
_OBJECTS = ("obj", "dobj")


def folded_ids(words: Strings) -> tuple[Ints, list[str]]:
    """The position of each word among the distinct ones in lower case, and those."""
    positions, distinct = words.distinct()
    ids, names = numbered(list(map(unicode.fold, distinct.column())))
    return ids[positions], names


def _heads(column: Strings, bounds: Ints) -> Ints:
    """Each token's head as a position among all the tokens; -1 for none."""
    positions, distinct = column.distinct()
    numbers = [int(x) if x.isdecimal() and len(x) < 10 else 0 for x in distinct.column()]
    heads, sizes = np.array(numbers, np.int64)[positions], np.diff(bounds)
    valid = (heads > 0) & (heads <= sizes.repeat(sizes))
    return np.where(valid, heads - 1 + bounds[:-1].repeat(sizes), -1)


def parse_column(name: str, words: Strings, columns: dict[str, Strings], bounds: Ints) -> Strings:
    """The word that each token depends on, or its direct object; empty if there is none."""
    chosen = heads = _heads(columns["head"], bounds)
    if name == "object":
        positions, distinct = columns["deprel"].distinct()
        is_object = np.isin([x.partition(":")[0] for x in distinct.column()], _OBJECTS)[positions]
        objects = np.flatnonzero(is_object & (heads >= 0))
        chosen = np.full(len(heads), -1)
        chosen[heads[objects]] = objects
    return concatenate([words, Strings.of([""])]).take(chosen)


def pair_columns(words: Strings, text_bounds: Ints) -> dict[str, Strings]:
    """For texts in pairs: which of the two a word is in, whether the other has it too, and how
    many fifths of its text's words the other has.
    """
    ids, names = folded_ids(words)
    sizes = np.diff(text_bounds)
    texts = np.arange(len(sizes)).repeat(sizes)
    shared = np.isin(texts * len(names) + ids, (texts ^ 1) * len(names) + ids).astype(np.int64)
    fifths = 5 * np.bincount(texts[shared > 0], minlength=len(sizes)) // np.maximum(sizes, 1)
    return {
        "side": Strings.of(["1", "2"]).take(texts & 1),
        "shared": Strings.of(["no", "yes"]).take(shared),
        "overlap": Strings.of([f"{n}/5" for n in range(6)]).take(fifths[texts]),
    }
