"""Frames as comments in CoNLL and CoNLL-U, which have no column for them. They are only written."""

import json
from collections.abc import Sequence
from itertools import takewhile

from spanwright import spans
from spanwright.arrays import unflatten
from spanwright.doc import Doc

OtherLines = Sequence[tuple[int, str]]
_COMMENT = "# frames = "


def with_comment(lines: OtherLines, start: str, value: object) -> OtherLines:
    """With this as the last comment before the sentence, in place of any that starts alike."""
    kept = [item for item in lines if not item[1].startswith(start)]
    heading = takewhile(lambda item: not item[0] and not item[1][:1].isdigit(), kept)
    kept.insert(len(list(heading)), (0, f"{start}{value}"))
    return kept


def with_frames(doc: Doc, sentences: Sequence[OtherLines]) -> Sequence[OtherLines]:
    """A frame is a list of [label, first word, last word], from 1: its predicate, then the rest."""
    if doc.frame_layer is None or not sentences:
        return sentences
    predicates, arguments = (
        list(zip(layer.labels, spans.covering_tokens(doc, layer).tolist(), strict=True))
        for layer in doc.frame_layer[:2]
    )
    bounds, frames = doc.sentence_bounds, [list[object]() for _ in sentences]
    for predicate, some in zip(
        predicates, unflatten(arguments, doc.frame_layer.bounds), strict=True
    ):
        number = min(int(bounds.searchsorted(predicate[1][0], "right")), len(frames)) - 1
        shift = int(bounds[number])
        frames[number].append(
            [[label, a + 1 - shift, b - shift] for label, (a, b) in (predicate, *some)]
        )
    return [
        with_comment(lines, _COMMENT, json.dumps(some, ensure_ascii=False))
        for lines, some in zip(sentences, frames, strict=True)
    ]
