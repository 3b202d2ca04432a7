"""The task `spans`: labelled stretches of tokens, such as entities, chunks or fields.

The chain's states are BILOU tags, and only well-formed sequences of them are allowed. So a span
is exactly one stretch of states, and its probability is that stretch's.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from spanwright import schemes, spans
from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.doc import Doc, SpanLayer
from spanwright.errors import CorpusError
from spanwright.metrics import Counts, Report, span_report
from spanwright.schemes import Decoder, join_tag
from spanwright.tasks import gold as find
from spanwright.tasks.batch import Batch
from spanwright.tasks.corpus import Corpus
from spanwright.tasks.pairing import same_texts, same_words
from spanwright.tasks.sequence import COMMON_TEMPLATES, SequenceAnnotator

_TEMPLATES = """\
lower{-4..-1}
lower{1..4}
lower[1] & lower[2]
"""
_MISS_COST, _MAX_MISS_COST = 0.7, 3.0


class SpanFinder(SequenceAnnotator):
    task = "spans"
    default_layer = "spans"
    default_templates = COMMON_TEMPLATES + _TEMPLATES

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.states)

    @classmethod
    def encode(cls, corpus: Corpus) -> tuple[Ids, list[str]]:
        starts, ends, types, labels = Decoder(corpus.names).spans(corpus.labels, corpus.bounds)
        if not len(starts):
            raise CorpusError(
                "the training data has no spans. Mark some, or choose another column with --label."
            )
        names = ["O", *(join_tag(prefix, label) for label in labels for prefix in "IBLU")]
        steps = np.zeros(len(corpus.labels) + 1, np.int64)
        steps[starts] += 1 + 4 * types
        steps[ends] -= 1 + 4 * types
        codes = steps[:-1].cumsum()  # O outside, and I inside; then 1 more for B, and 2 for L
        codes[starts] += 1
        codes[ends - 1] += 2
        seen = np.bincount(codes, minlength=len(names)) > 0
        seen[0] = True
        return (seen.cumsum(dtype=np.int32) - 1)[codes], [names[i] for i in np.flatnonzero(seen)]

    @classmethod
    def show(cls, state: str) -> str:
        return {"U": "B", "L": "I"}.get(state[0], state[0]) + state[1:]

    @classmethod
    def allowed(cls, states: list[str]) -> Flags:
        tags = Decoder([*states, "O"])
        is_open, must_continue = tags.opens >= 0, tags.continues >= 0
        allowed: Flags = tags.opens[:, None] == tags.continues
        return allowed | (~is_open[:, None] & ~must_continue)

    @classmethod
    def costs(cls, states: list[str], gold: Ids, margin: float) -> Floats:
        """The rarer spans are, the more a miss costs: accuracy favours silence, F1 does not."""
        costs = super().costs(states, gold, margin)
        inside = int(np.count_nonzero(gold))
        odds = max(1, len(gold) - inside) / inside
        costs[1:, 0] += np.clip(_MISS_COST * np.log(odds), 0, _MAX_MISS_COST)
        return costs

    @classmethod
    def judge(cls, dev: Corpus, path: Ids, states: list[str]) -> float:
        right = set(Decoder(dev.names).spans(dev.labels, dev.bounds).listed())
        given = set(Decoder(states).spans(path, dev.bounds).listed())
        return Counts(len(right & given), len(given), len(right)).f1

    def probabilities(self, scores: Floats, bounds: Ints, path: Ids) -> Floats:
        starts, ends, _, _ = self._decoder.spans(path, bounds)
        if not len(starts):
            return np.empty(0, np.float32)
        before = starts.searchsorted(bounds)
        wanted = np.flatnonzero(before[1:] > before[:-1])
        return self._chain.infer(scores, bounds, path, wanted).of_stretches(starts, ends)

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


def _on_tokens(docs: Sequence[Doc], layers: list[SpanLayer]) -> list[schemes.TokenSpan]:
    """All spans, with tokens counted from the first Doc's first."""
    found, shift = [], 0
    for doc, layer in zip(docs, layers, strict=True):
        if layer.labels:
            tokens = spans.covering_tokens(doc, layer) if layer.tokens is None else layer.tokens
            found += spans.token_spans(tokens + shift, layer.labels)
        shift += len(doc.token_offsets)
    return found
