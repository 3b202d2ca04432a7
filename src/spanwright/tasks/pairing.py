"""Line a file of predictions up with its gold file, or say where they part."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from spanwright.arrays import Ints, bounds_of
from spanwright.doc import MENTIONS, Doc
from spanwright.errors import CorpusError, counted, quoted
from spanwright.schemes import split_tag
from spanwright.spans import locate, sentence_bounds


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
    doc, position = locate(docs, bounds, token)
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


class _Layer(NamedTuple):
    """A layer of a whole file, in a form that can be compared with another's."""

    values: list[object]
    labels: set[str]
    is_scored: bool


def _layers(docs: Sequence[Doc], of_spans: bool) -> dict[str, _Layer]:
    """The layers that could be scored. Spans that a column spells go by the column's name."""
    layers = {}
    for name in docs[0].token_layers:
        tags: list[Any] = [tag for doc in docs for tag in doc.token_layers.get(name, ())]
        parts = [split_tag(tag) for tag in set(tags)]
        if not of_spans or all(parts):
            labels = {part[1] for part in parts if part} if of_spans else set(tags)
            layers[name] = _Layer(tags, labels, name in docs[0].token_scores)
    for name, first in docs[0].span_layers.items() if of_spans else ():
        if first.column is None and name not in MENTIONS:
            found = [span for doc in docs if name in doc.span_layers for span in doc.spans_in(name)]
            is_scored = any(span.score is not None for span in found)
            layers[name] = _Layer([s[:4] for s in found], {s.label for s in found}, is_scored)
    return layers


def match_layers(
    gold: Sequence[Doc], predicted: Sequence[Doc], name: str, is_chosen: bool, of_spans: bool
) -> tuple[str, str | None]:
    """The gold layer and the predicted layer to compare, given the gold layer that is meant.

    An annotated file often still holds the gold labels, so look for what is new or changed.
    """
    ours, theirs = _layers(gold, of_spans), _layers(predicted, of_spans)
    changed = [k for k, v in theirs.items() if k in ours and (v.is_scored or v != ours[k])]
    if name in changed:
        return name, name
    labels = ours[name].labels if name in ours else set()
    is_appended = bool(predicted[0].layout and predicted[0].layout.format == "conll")

    def promise(key: str) -> tuple[bool, float]:
        layer = theirs[key]
        return layer.is_scored, len(layer.labels & labels) / max(1, len(layer.labels | labels))

    new = [key for key in theirs if key not in ours and (is_appended or any(promise(key)))]
    if name in ours and name not in theirs and len(new) > 1:  # It may be there under a new name.
        copy = next((key for key in new if theirs[key] == ours[name]), None)
        new = [key for key in new if key != copy]
    if new:
        return name, max(reversed(new), key=promise)
    if len(changed) == 1 and not is_chosen:
        return changed[0], changed[0]
    return name, name if name in theirs else None
