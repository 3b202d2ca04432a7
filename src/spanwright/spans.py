"""Move spans between characters, tokens and tags, and own up to what that changes."""

import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from spanwright import schemes
from spanwright.arrays import Floats, Ints, bounds_of, numbered
from spanwright.doc import Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, DataWarning, counted, quoted
from spanwright.schemes import Decoder, TokenSpan, TokenSpans

PARTS = "parts"  # The extra field of a discontinuous span: the offsets of each part
_NONE = pairs([])
_PROBLEMS = {
    "cut": (
        "started or ended inside a token, and grew to whole tokens. Offsets count characters "
        "from 0 and exclude the end; see also --offsets"
    ),
    "overlap": "overlapped a longer span, and could not be kept: a token takes one tag",
    "blank": "held no token, and could not be kept. Check the offsets",
    "mention": (
        "of coreference or links could not be kept: this format has no place for them. "
        "To keep them, write conllu or jsonl"
    ),
    "split": "crossed a sentence boundary, and became one span in each sentence",
}


def to_layers(
    spans: TokenSpans, scores: Floats | None, offsets: Ints, doc_bounds: Ints, column: str | None
) -> list[SpanLayer]:
    """Deal a batch's spans out to its Docs, given the tokens' offsets and the Docs' bounds."""
    owners = doc_bounds.searchsorted(spans.starts, "right") - 1
    tokens = np.stack([spans.starts, spans.ends], axis=1) - doc_bounds[owners, None]
    characters = np.stack([offsets[spans.starts, 0], offsets[spans.ends - 1, 1]], axis=1)
    labels = [spans.labels[i] for i in spans.types.tolist()]
    return [
        SpanLayer(
            characters[a:b],
            labels[a:b],
            scores if scores is None else scores[a:b],
            tokens[a:b],
            column,
        )
        if a < b
        else SpanLayer(_NONE, [], None, _NONE, column)
        for a, b in pairwise(spans.starts.searchsorted(doc_bounds).tolist())
    ]


def sentence_bounds(docs: Sequence[Doc]) -> tuple[Ints, Ints]:
    """The bounds of all sentences, and of the Docs, among the Docs' tokens laid end to end."""
    ends = [doc.sentence_bounds[1:] for doc in docs]
    doc_bounds = bounds_of(len(doc.token_offsets) for doc in docs)
    shifts = np.repeat(doc_bounds[:-1], list(map(len, ends)))
    return np.concatenate([doc_bounds[:1], *ends]) + np.append(0, shifts), doc_bounds


def locate(docs: Sequence[Doc], doc_bounds: Ints, token: int) -> tuple[Doc, int]:
    """The Doc that holds one of the tokens laid end to end, and that token's place in it."""
    number = int(doc_bounds.searchsorted(token, "right")) - 1
    return docs[number], token - int(doc_bounds[number])


def from_tags(docs: Sequence[Doc], column: str) -> list[SpanLayer | None]:
    """The spans that a token layer spells in each Doc; None where it holds a plain label."""
    ids, tags = numbered([tag for doc in docs for tag in doc.token_layers[column]])
    decoder, (bounds, doc_bounds) = Decoder(tags), sentence_bounds(docs)
    offsets = np.concatenate([doc.token_offsets for doc in docs])
    layers = to_layers(decoder.spans(ids, bounds), None, offsets, doc_bounds, column)
    plain = set((doc_bounds.searchsorted(np.flatnonzero(decoder.plain[ids]), "right") - 1).tolist())
    return [None if i in plain else layer for i, layer in enumerate(layers)]


def of_column(doc: Doc, column: str) -> SpanLayer:
    """The spans that a token layer spells, or an error that names its first plain label."""
    if (layer := from_tags([doc], column)[0]) is not None:
        return layer
    tags = doc.token_layers[column]
    token = next(i for i, tag in enumerate(tags) if not schemes.split_tag(tag))
    raise not_a_span_tag(doc.where(token), tags[token])


def not_a_span_tag(where: str, tag: str) -> CorpusError:
    return CorpusError(
        f"{where}: {quoted(tag)} is not a span tag such as O, B-PER or I-PER. Correct it, choose "
        "another column with --label, or use the task 'tag' for plain labels."
    )


def respelled(doc: Doc, scheme: str) -> Doc:
    """The Doc with its span tags in another scheme."""
    columns = {layer.column for layer in doc.span_layers.values()}
    doc = doc.copy()
    for column in filter(None, columns | {doc.layout.span_column if doc.layout else None}):
        doc.token_layers[column] = Flattener().tags(doc, of_column(doc, column), scheme)
    return doc


def same(given: SpanLayer, spelled: SpanLayer) -> bool:
    """Whether spans from a file say just what its tags say."""
    plain = not any(given.extras or ()) and (given.scores is None or np.isnan(given.scores).all())
    return (
        bool(plain)
        and given.labels == spelled.labels
        and np.array_equal(given.offsets, spelled.offsets)
    )


def token_spans(tokens: Ints, labels: Sequence[str]) -> list[TokenSpan]:
    return [(a, b, label) for (a, b), label in zip(tokens.tolist(), labels, strict=True)]


def of_tokens(doc: Doc, tokens: Ints, labels: list[str], scores: Floats | None = None) -> SpanLayer:
    """A layer from (N, 2) ranges of tokens, none of them empty."""
    offsets = doc.token_offsets
    places = np.stack([offsets[tokens[:, 0], 0], offsets[tokens[:, 1] - 1, 1]], axis=1)
    return SpanLayer(places, labels, scores, tokens)


def covering_tokens(doc: Doc, layer: SpanLayer) -> Ints:
    """For each span, the range of the tokens that it touches."""
    starts, ends = doc.token_offsets.T
    first = ends.searchsorted(layer.offsets[:, 0], "right")
    return np.stack([first, starts.searchsorted(layer.offsets[:, 1])], axis=1)


def tokens_of(doc: Doc, layer: SpanLayer) -> Ints:
    """The same, but exact for spans that were made from words, which may share their place."""
    return covering_tokens(doc, layer) if layer.tokens is None else layer.tokens


def parts_of(extra: dict[str, Any] | None) -> SpanLayer | None:
    """The parts of a discontinuous span, from its extra fields."""
    parts = extra.get(PARTS) if extra else None
    if (
        isinstance(parts, list)
        and parts
        and all(isinstance(part, list) and list(map(type, part)) == [int, int] for part in parts)
    ):
        return SpanLayer(pairs(parts), [""] * len(parts))
    return None


class Flattener:
    """Fits spans to tokens, so that each token can take one tag, and counts what had to give."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def flatten(self, doc: Doc, layer: SpanLayer) -> list[TokenSpan]:
        """The layer's spans in order, on whole tokens, without overlaps, within sentences."""
        if not layer.labels:
            return []
        if layer.tokens is not None:
            return token_spans(layer.tokens, layer.labels)
        spans = token_spans(covering_tokens(doc, layer), layer.labels)
        edges, bounds = doc.token_offsets, doc.sentence_bounds
        taken = np.zeros(len(edges), np.bool_)
        kept: dict[TokenSpan, None] = {}
        for i in sorted(range(len(spans)), key=lambda i: (spans[i][0] - spans[i][1], spans[i])):
            (first, last, label), (start, end) = spans[i], layer.offsets[i]
            if first >= last:
                self.note("blank", doc, start, end)
            elif not taken[first:last].any():
                taken[first:last] = True
                if edges[first, 0] < start or edges[last - 1, 1] > end:
                    self.note("cut", doc, start, end)
                for stop in bounds[bounds.searchsorted(first, "right") : bounds.searchsorted(last)]:
                    kept[first, int(stop), label], first = None, int(stop)
                kept[first, last, label] = None
                if first != spans[i][0]:
                    self.note("split", doc, start, end)
            elif spans[i] not in kept:
                self.note("overlap", doc, start, end)
        return sorted(kept)

    def tags(self, doc: Doc, layer: SpanLayer, scheme: str | None = None) -> list[str]:
        bounds = doc.sentence_bounds.tolist()
        return schemes.encode(self.flatten(doc, layer), bounds, scheme or "iob2")

    def note(self, problem: str, doc: Doc, start: int, end: int) -> None:
        self.counts[problem] += 1
        if problem not in self._examples:
            around = quoted(doc.text[max(0, start - 10) : end + 10])
            self._examples[problem] = (
                f"{doc.where()}: {start} to {end} is {quoted(doc.text[start:end])} in {around}"
            )

    def leave_out(self, doc: Doc, name: str) -> None:
        """Count a layer of mentions as lost, unless the MISC field that it came from is kept."""
        layer = doc.span_layers.get(name)
        if layer and not (layer.scores is None and "misc" in doc.token_layers):
            for start, end in layer.offsets.tolist():
                self.note("mention", doc, start, end)

    def warn(self) -> None:
        for problem, count in self.counts.items():
            message = f"{counted(count, 'span')} {_PROBLEMS[problem]}."
            warnings.warn(f"{message} The first is at {self._examples[problem]}.", DataWarning, 3)
