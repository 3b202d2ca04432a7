"""Frames and mentions as comments, where there is no column for them. They are only written."""

import json
from collections.abc import Iterable, Sequence
from itertools import takewhile

from spanwright import spans
from spanwright.arrays import unflatten
from spanwright.doc import Doc, SpanLayer

OtherLines = Sequence[tuple[int, str]]
_Item = tuple[str, list[int]]  # A label, and the tokens at which its span starts and ends


def with_comment(lines: OtherLines, start: str, value: object) -> OtherLines:
    """With this as the last comment before the sentence, in place of any that starts alike."""
    kept = [item for item in lines if not item[1].startswith(start)]
    heading = takewhile(lambda item: not item[0] and not item[1][:1].isdigit(), kept)
    kept.insert(len(list(heading)), (0, f"{start}{value}"))
    return kept


def _items(doc: Doc, layer: SpanLayer) -> list[_Item]:
    return list(zip(layer.labels, spans.covering_tokens(doc, layer).tolist(), strict=True))


def _by_sentence(doc: Doc, groups: Iterable[list[_Item]]) -> list[list[list[object]]]:
    """Each span as [label, first word, last word], from 1 in the sentence of its group's first."""
    bounds = doc.sentence_bounds
    found: list[list[list[object]]] = [[] for _ in bounds[1:]]
    for group in groups:
        number = min(int(bounds.searchsorted(group[0][1][0], "right")), len(found)) - 1
        shift = int(bounds[number])
        found[number].append([[label, a + 1 - shift, b - shift] for label, (a, b) in group])
    return found


def _with_values(
    sentences: Sequence[OtherLines], name: str, values: Iterable[object]
) -> Sequence[OtherLines]:
    return [
        with_comment(lines, f"# {name} = ", json.dumps(value, ensure_ascii=False))
        for lines, value in zip(sentences, values, strict=True)
    ]


def with_frames(doc: Doc, sentences: Sequence[OtherLines]) -> Sequence[OtherLines]:
    """A frame is a list: its predicate, and then its arguments."""
    if doc.frame_layer is None or not sentences:
        return sentences
    predicates, arguments, bounds = doc.frame_layer
    owned = zip(_items(doc, predicates), unflatten(_items(doc, arguments), bounds), strict=True)
    return _with_values(sentences, "frames", _by_sentence(doc, ([x, *some] for x, some in owned)))


def with_mentions(
    doc: Doc, names: Iterable[str], sentences: Sequence[OtherLines]
) -> Sequence[OtherLines]:
    """A comment for each of these layers, whose spans may nest."""
    for name in names if sentences else ():
        found = _by_sentence(doc, ([item] for item in _items(doc, doc.span_layers[name])))
        sentences = _with_values(sentences, name, ([x for (x,) in some] for some in found))
    return sentences
