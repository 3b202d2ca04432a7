"""Score coreference: a model's, or that in a file."""

from collections.abc import Hashable
from itertools import zip_longest

import numpy as np

from spanwright import spans
from spanwright.doc import COREF, Doc
from spanwright.errors import CorpusError, counted, quoted
from spanwright.metrics.coref import Clustering, CorefReport, coref_report
from spanwright.pipeline import Model
from spanwright.tasks.batch import batches
from spanwright.tasks.coref.annotator import Coreference

GIVEN = ("words", "mentions")


def suits(doc: Doc) -> bool:
    return COREF in doc.span_layers


def require_mentions(docs: list[Doc], has_mentions: bool) -> None:
    if not has_mentions:
        raise CorpusError(
            f"{docs[0].where()}: there are no mentions of entities. Give CoNLL-U with Entity= in "
            'MISC, CoNLL-2012 with its last column, or JSONL with spans in "coref".'
        )


def evaluate(model: Model, annotator: Coreference, docs: list[Doc], given: str) -> CorefReport:
    """The model sees the gold words and sentences, if there are any, but parses them itself."""
    require_mentions(docs, any(map(suits, docs)))
    predicted = []
    for batch in batches((doc.copy() for doc in docs), model.tokenizer):
        annotator.link_given(batch) if given == "mentions" else annotator.annotate(batch, COREF)
        predicted += batch.docs
    return score(docs, predicted)


def _clustering(doc: Doc, by_words: bool) -> Clustering:
    """A mention is known by its words, or else by its characters other than white space."""
    if not (layer := doc.span_layers.get(COREF)):
        return {}
    solid = np.append(0, np.cumsum([not char.isspace() for char in ("" if by_words else doc.text)]))
    places = spans.tokens_of(doc, layer) if by_words else solid[layer.offsets]
    found: dict[Hashable, str] = {}
    for place, label, extra in zip_longest(places.tolist(), layer.labels, layer.extras or ()):
        if parts := spans.parts_of(extra):
            place = (
                spans.covering_tokens(doc, parts)
                if by_words
                else solid.take(parts.offsets, mode="clip")
            ).flat
        found.setdefault(tuple(place), label)
    return found


def score(gold: list[Doc], predicted: list[Doc]) -> CorefReport:
    for side in gold, predicted:
        require_mentions(side, any(map(suits, side)))
    if len(gold) != len(predicted):
        raise CorpusError(
            f"{predicted[0].source or 'the predictions'}: this has "
            f"{counted(len(predicted), 'document')}, but the gold data has {len(gold):,}. Give "
            "the same ones in the same order."
        )
    ours, theirs = [], []
    for right, given in zip(gold, predicted, strict=True):
        by_words = right.offsets is not None and right.words == given.words
        if not by_words and "".join(right.text.split()) != "".join(given.text.split()):
            raise CorpusError(
                f"{given.where()}: the text {quoted(given.text)} is not that of {right.where()}, "
                f"{quoted(right.text)}. Give the same documents in the same order."
            )
        if suits(right):
            ours.append(_clustering(right, by_words))
            theirs.append(_clustering(given, by_words))
    return coref_report(ours, theirs)
