"""Tokens as they are written. A multiword token, such as French "du", holds several words."""

import re

import numpy as np

from spanwright.arrays import Ints, ranges
from spanwright.doc import Doc

BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\ufeff]+")  # What tokenizers leave between tokens


def token_bounds(doc: Doc) -> Ints:
    """Token t is the words bounds[t] to bounds[t + 1]. Words in one place are one token too."""
    starts, ends = doc.token_offsets.T
    begins = np.ones(len(starts) + 1, np.bool_)
    begins[1:-1] = (starts[1:] != starts[:-1]) | (starts[:-1] == ends[:-1])
    if doc.multiwords is not None:
        firsts, lasts = doc.multiwords.T
        begins[ranges(firsts + 1, lasts - firsts - 1)] = False
    begins[doc.sentence_bounds] = True
    return np.flatnonzero(begins)


def token_places(doc: Doc, bounds: Ints) -> Ints:
    """(tokens, 2): where the tokens with these bounds are in the text."""
    return np.stack([doc.token_offsets[bounds[:-1], 0], doc.token_offsets[bounds[1:] - 1, 1]], 1)


def token_forms(doc: Doc, bounds: Ints) -> list[str]:
    words, offsets = doc.words, doc.token_offsets
    forms = [words[first] for first in bounds[:-1].tolist()]
    for token in np.flatnonzero(np.diff(bounds) > 1).tolist():
        forms[token] = doc.text[offsets[bounds[token], 0] : offsets[bounds[token + 1] - 1, 1]]
    return forms
