"""The task `spans`: labelled stretches of tokens, such as entities, chunks or fields.

The chain's states are BILOU tags, and only well-formed sequences of them are allowed. So a span
is exactly one stretch of states, and its probability is that stretch's.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from spanwright import schemes, spans
from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.doc import Doc, SpanLayer
from spanwright.errors import CorpusError
from spanwright.learn.problem import margins
from spanwright.metrics import Counts, Report, span_report
from spanwright.schemes import Decoder, join_tag
from spanwright.tasks import gold as find
from spanwright.tasks.batch import Batch
from spanwright.tasks.corpus import Corpus
from spanwright.tasks.network import Scores
from spanwright.tasks.pairing import same_texts, same_words
from spanwright.tasks.sequence import COMMON_TEMPLATES, SequenceAnnotator

_TEMPLATES = """\
lower{-4..-1}
lower{1..4}
lower[1] & lower[2]
"""


class SpanFinder(SequenceAnnotator):
    task = kind = "spans"
    default_layer = "spans"
    default_templates = COMMON_TEMPLATES + _TEMPLATES

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.states)

    @classmethod
    def encode(cls, corpus: Corpus, known: Sequence[str] = ()) -> tuple[Ids, list[str]]:
        found = Decoder(corpus.names).spans(corpus.labels, corpus.bounds)
        if not len(found.starts) and not known:
            raise CorpusError(
                "the training data has no spans. Mark some, or choose another column with --label."
            )
        codes, names = schemes.bilou_codes(found, len(corpus.labels))
        seen = [names[code] for code in np.flatnonzero(np.bincount(codes))]
        states = list(dict.fromkeys(["O", *known, *seen]))
        gold = np.array([states.index(x) if x in seen else 0 for x in names], np.int32)[codes]
        gold[_unknown(corpus)] = -1
        return gold, states

    @classmethod
    def show(cls, state: str) -> str:
        prefix = state[0].upper()  # A pretrained model may have two ways to begin: B and b.
        return {"U": "B", "L": "I"}.get(prefix, prefix) + state[1:]

    @classmethod
    def allowed(cls, states: list[str]) -> Flags:
        tags = Decoder([*states, "O"])
        is_open, must_continue = tags.opens >= 0, tags.continues >= 0
        allowed: Flags = tags.opens[:, None] == tags.continues
        return allowed | (~is_open[:, None] & ~must_continue)

    @classmethod
    def costs(cls, states: list[str], gold: Ids) -> Floats:
        return margins(len(states), gold, outside=0)

    @classmethod
    def check(cls, dev: Corpus, path: Ids, states: list[str]) -> tuple[Flags, Flags, float]:
        unknown = np.append(0, _unknown(dev).cumsum())
        gold, given = (
            Decoder(dev.names).spans(dev.labels, dev.bounds),
            Decoder(states).spans(path, dev.bounds),
        )
        whole, judged = (unknown[found.starts] == unknown[found.ends] for found in (gold, given))
        wanted = set(compress(gold.listed(), whole))
        right = np.array([span in wanted for span in given.listed()], np.bool_)
        return right, judged, Counts(int(right.sum()), int(judged.sum()), len(wanted)).f1

    @property
    def types(self) -> list[str]:
        return [state[2:] if state != "O" else state for state in self.states]

    def begins(self, label: str) -> Flags:
        is_first = np.append(self.shown == join_tag("B", label), False)
        return np.tile(is_first, (len(is_first), 1))

    def units(self, path: Ids) -> list[schemes.TokenSpan]:
        return self._decoder.spans(path, np.array([0, len(path)])).listed()

    def probabilities(self, scores: Scores, path: Ids) -> Floats:
        starts, ends, _, _ = self._decoder.spans(path, scores.bounds)
        if not len(starts):
            return np.empty(0, np.float32)
        before = starts.searchsorted(scores.bounds)
        return self.posterior(scores, path, before[1:] > before[:-1]).of_stretches(starts, ends)

    def fill(self, batch: Batch, layer: str, path: Ids | Ints, scores: Floats | None) -> None:
        found = self._decoder.spans(path, batch.bounds)
        layers = spans.to_layers(found, scores, batch.offsets, batch.doc_bounds, None)
        for doc, mine in zip(batch.docs, layers, strict=True):
            doc.span_layers[layer] = mine

    @classmethod
    def compare(
        cls,
        gold: Sequence[Doc],
        gold_label: str | None,
        predicted: Sequence[Doc],
        predicted_label: str | None,
        known: Flags | None = None,
    ) -> Report:
        """Spans that were given as tags are compared by token, and others by character."""
        right = [find.span_layer(doc, gold_label) for doc in gold]
        given = [find.span_layer(doc, predicted_label) for doc in predicted]
        tokenised = all(doc.offsets is not None for doc in (*gold, *predicted))
        regrouped = [doc.text for doc in gold] != [doc.text for doc in predicted]
        if not tokenised or not (regrouped or all(layer.tokens is not None for layer in right)):
            same_texts(gold, predicted)
            return span_report(*(
                (
                    ((number, start, end), label)
                    for number, layer in enumerate(layers)
                    for start, end, label in spans.token_spans(layer.offsets, layer.labels)
                )
                for layers in (right, given)
            ))  # fmt: skip
        bounds = same_words(gold, predicted)
        ours, theirs = _on_tokens(gold, right), _on_tokens(predicted, given)
        report = span_report(*([(s[:2], s[2]) for s in side] for side in (ours, theirs)))
        edges = bounds.tolist()
        return report.add_tokens(
            schemes.encode(ours, edges), schemes.encode(theirs, edges), bounds, known
        )


def _unknown(corpus: Corpus) -> Flags:
    """The unlabelled tokens, and the pieces of spans that go on across them, as in B-X ? I-X."""
    unknown = corpus.unlabelled
    if not unknown.any():
        return unknown
    tags = Decoder(corpus.names)
    starts, ends, types, _ = tags.spans(corpus.labels, corpus.bounds)
    before = np.append(0, unknown.cumsum())
    is_rest = (tags.continues[corpus.labels[starts]] >= 0) & (
        before[starts] > before[np.maximum(starts - 1, 0)]
    )
    only_unknown = before[starts[1:]] - before[ends[:-1]] == starts[1:] - ends[:-1]
    is_start = np.append(is_rest[1:] & only_unknown & (types[1:] == types[:-1]), False)[
        : len(starts)
    ]
    for start, end in zip(starts[is_rest | is_start], ends[is_rest | is_start], strict=True):
        unknown[start:end] = True
    return unknown


def _on_tokens(docs: Sequence[Doc], layers: list[SpanLayer]) -> list[schemes.TokenSpan]:
    """All spans, with tokens counted from the first Doc's first."""
    found, shift = [], 0
    for doc, layer in zip(docs, layers, strict=True):
        if layer.labels:
            tokens = spans.covering_tokens(doc, layer) if layer.tokens is None else layer.tokens
            found += spans.token_spans(tokens + shift, layer.labels)
        shift += len(doc.token_offsets)
    return found
