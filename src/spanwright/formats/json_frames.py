"""The field "frames" of JSONL: predicates and their arguments, by character offsets."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from spanwright.arrays import bounds_of
from spanwright.doc import FrameLayer, SpanLayer
from spanwright.errors import CorpusError, quoted

Records = list[dict[str, Any]]


def recognises(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(x, dict) and "target" in x for x in value)


def read(frames: Records, where: str, as_layer: Callable[[Records], SpanLayer]) -> FrameLayer:
    """A predicate is its target's first stretch. Any others stay among its extra fields."""
    predicates, arguments = [], []
    for frame in frames:
        rest = dict(frame)
        name, target, elements = rest.pop("frame", None), rest["target"], rest.pop("elements", [])
        stretches = (
            target
            if isinstance(target, list) and target and isinstance(target[0], list)
            else [target]
        )
        is_target = isinstance(stretches[0], list) and len(stretches[0]) == 2
        if not (is_target and isinstance(name, str) and isinstance(elements, list)) or not all(
            isinstance(x, dict) and "role" in x for x in elements
        ):
            raise CorpusError(
                f'{where}: cannot read {quoted(frame)} as a frame. Write {{"frame": "go.02", '
                '"target": [[4, 8]], "elements": [{"role": "ARG0", "start": 0, "end": 3}]}.'
            )
        if not stretches[1:]:
            del rest["target"]
        predicates.append({**rest, "start": stretches[0][0], "end": stretches[0][1], "label": name})
        arguments.append(
            [{"label" if k == "role" else k: v for k, v in x.items()} for x in elements]
        )
    flat = [argument for some in arguments for argument in some]
    return FrameLayer(as_layer(predicates), as_layer(flat), bounds_of(map(len, arguments)))


def write(layer: FrameLayer, as_records: Callable[[SpanLayer], Records]) -> Records:
    owned = pairwise(layer.bounds.tolist())
    elements = [{"role": x.pop("label"), **x} for x in as_records(layer.arguments)]
    return [
        {
            "frame": x.pop("label"), "target": [[x.pop("start"), x.pop("end")]], **x,
            "elements": elements[first:last],
        }
        for x, (first, last) in zip(as_records(layer.predicates), owned, strict=True)
    ]  # fmt: skip
