"""Line a file of predictions up with its gold file, or say where they part."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from spanwright.arrays import Ints, bounds_of
from spanwright.doc import Doc
from spanwright.errors import CorpusError, counted, quoted
from spanwright.spans import sentence_bounds


def same_words(gold: Sequence[Doc], predicted: Sequence[Doc]) -> Ints:
    """Check that both sides have the same words, and return the gold sentences' bounds."""
    ours, theirs = (list(chain.from_iterable(d.words for d in docs)) for docs in (gold, predicted))
    if ours != theirs:
        pairs = enumerate(zip(ours, theirs, strict=False))
        token = next((i for i, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
        raise CorpusError(
            f"the words differ: {_word_at(gold, token, 'the gold data')}, but "
            f"{_word_at(predicted, token, 'the predictions')}. Annotate the gold file itself."
        )
    return sentence_bounds(gold)[0]


def _word_at(docs: Sequence[Doc], token: int, side: str) -> str:
    bounds = bounds_of(len(doc.token_offsets) for doc in docs)
    if token >= bounds[-1]:
        return f"there are only {counted(token, 'word')} in {side}"
    number = int(np.searchsorted(bounds, token, "right")) - 1
    doc, position = docs[number], token - int(bounds[number])
    return f"{doc.where(position)} has {quoted(doc.words[position])}"


def same_texts(gold: Sequence[Doc], predicted: Sequence[Doc]) -> None:
    for ours, theirs in zip(gold, predicted, strict=False):
        if ours.text != theirs.text:
            raise CorpusError(
                f"the texts differ: {ours.where()} has {quoted(ours.text)}, but {theirs.where()} "
                f"has {quoted(theirs.text)}. Annotate the gold file itself."
            )
    if len(gold) != len(predicted):
        raise CorpusError(
            f"the gold data has {counted(len(gold), 'document')}, but the predictions have "
            f"{len(predicted):,}. Annotate the gold file itself."
        )


def predicted_label(gold: Doc, predicted: Doc, label: str | None) -> str | None:
    """Where a file holds its predictions: `annotate` adds a last column to a CoNLL file."""
    ours, theirs = gold.layout, predicted.layout
    if ours and theirs and theirs.format == "conll" and len(theirs.columns) > len(ours.columns):
        return theirs.columns[-1]
    if label is None or label in predicted.span_layers:
        return label
    name = predicted.find_layer(gold.find_layer(label) or label)
    return None if predicted.token_scores and name not in predicted.token_scores else name
