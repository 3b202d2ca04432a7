"""Spans as a tag on each token: IOB1, IOB2, IOE1, IOE2, BIOES and BILOU."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from operator import eq
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints, numbered
from spanwright.errors import SpanwrightError, choices, quoted

TokenSpan = tuple[int, int, str]

# The prefix of a span's first, inner and last token, and of a span of one token. IOB1 and IOE1
# use their B or E only where two spans of one type touch.
SCHEMES = {
    "iob1": "BIIB",
    "iob2": "BIIB",
    "ioe1": "IIEE",
    "ioe2": "IIEE",
    "bioes": "BIES",
    "bilou": "BILU",
}
_ALIASES = {"bio": "iob2", "iob": "iob2", "iobes": "bioes", "biluo": "bilou"}
_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?|([bieslu])-(.+)", re.DOTALL)


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str] | None:
    """A tag's prefix and type, or None for a plain label."""
    if tag in ("O", "o"):
        return "O", ""
    match = _TAG.fullmatch(tag)
    return match and ((match[1] or match[3]).upper(), match[2] or match[4] or "")


def join_tag(prefix: str, label: str) -> str:
    return f"{prefix}-{label}" if label else prefix


def scheme_named(name: str) -> str:
    scheme = _ALIASES.get(name.lower(), name.lower())
    if scheme not in SCHEMES:
        raise SpanwrightError(f"there is no scheme {quoted(name)}. {choices(scheme, SCHEMES)}")
    return scheme


class TokenSpans(NamedTuple):
    """Spans over the tokens of many sentences. Span i has the label labels[types[i]]."""

    starts: Ints
    ends: Ints
    types: Ints
    labels: list[str]

    def listed(self) -> list[TokenSpan]:
        names = [self.labels[i] for i in self.types.tolist()]
        return list(zip(self.starts.tolist(), self.ends.tolist(), names, strict=True))


class Decoder:
    """Reads spans off tags in any scheme, by conlleval's rules: a stray I starts a span.

    Tags are given as positions in `tags`. A plain label is outside every span.
    """

    def __init__(self, tags: Sequence[str]) -> None:
        parts = [split_tag(tag) or ("?", "") for tag in tags]
        self.labels = sorted({label for prefix, label in parts if prefix not in "O?"})
        number = {label: i for i, label in enumerate(self.labels)}
        self.types = np.array([-1 if p in "O?" else number[name] for p, name in parts], np.int64)
        self.plain = np.array([prefix == "?" for prefix, _ in parts], np.bool_)
        # The type that a tag leaves open, and the type that it can continue.
        self.opens = np.where([prefix in "BIM" for prefix, _ in parts], self.types, -1)
        self.continues = np.where([prefix in "IMEL" for prefix, _ in parts], self.types, -2)

    def spans(self, ids: Ints | Ids, bounds: Ints) -> TokenSpans:
        inside = np.flatnonzero((self.types >= 0)[ids])
        tags = ids[inside]
        begins_sentence = np.zeros(len(ids) + 1, np.bool_)
        begins_sentence[bounds] = True
        cut = np.ones(len(inside) + 1, np.bool_)
        cut[1:-1] = self.opens[tags[:-1]] != self.continues[tags[1:]]
        cut[1:-1] |= (inside[1:] != inside[:-1] + 1) | begins_sentence[inside[1:]]
        first = cut[:-1]
        return TokenSpans(inside[first], inside[cut[1:]] + 1, self.types[tags[first]], self.labels)


def bilou_codes(spans: TokenSpans, tokens: int) -> tuple[Ints, list[str]]:
    """Each token's BILOU tag, as a position in the list of all tags for these labels."""
    starts, ends, types, labels = spans
    steps = np.zeros(tokens + 1, np.int64)
    steps[starts] += 1 + 4 * types
    steps[ends] -= 1 + 4 * types
    codes = steps[:-1].cumsum()  # O outside, and I inside; then 1 more for B, and 2 for L
    codes[starts] += 1
    codes[ends - 1] += 2
    return codes, ["O", *(join_tag(prefix, label) for label in labels for prefix in "IBLU")]


def decode(tags: Sequence[str], bounds: Ints) -> TokenSpans:
    ids, names = numbered(tags)
    return Decoder(names).spans(ids, bounds)


def encode(spans: Sequence[TokenSpan], bounds: Sequence[int], scheme: str = "iob2") -> list[str]:
    """The tags of spans that do not overlap."""
    tags = ["O"] * bounds[-1]
    first, inner, last, only = tuple(SCHEMES[scheme])
    for start, end, label in spans:
        prefixes = only if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [join_tag(prefix, label) for prefix in prefixes]
    if scheme in ("iob1", "ioe1"):
        touching = {a[1] for a, b in pairwise(sorted(spans)) if a[1:] == (b[0], b[2])}
        touching.difference_update(bounds)
        for start, end, label in spans:
            edge, token = (start, start) if scheme == "iob1" else (end, end - 1)
            if edge not in touching:
                tags[token] = join_tag("I", label)
    return tags


def recognise(tags: Sequence[str], bounds: Ints) -> str:
    """The scheme that explains most of these tags."""
    spans, given = decode(tags, bounds).listed(), list(map(split_tag, tags))

    def agreement(scheme: str) -> int:
        return sum(map(eq, given, map(split_tag, encode(spans, bounds.tolist(), scheme))))

    return max(("iob2", *SCHEMES), key=agreement)
