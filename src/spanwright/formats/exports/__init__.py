"""The exports of annotation tools. See docs/exports.md."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from spanwright.doc import Doc
from spanwright.formats.exports import brat, doccano, label_studio, prodigy

__all__ = ["READERS", "brat", "format_of"]

READERS: dict[str, Callable[..., Iterator[Doc]]] = {
    "label-studio": label_studio.read,
    "doccano": doccano.read,
    "doccano-all": partial(doccano.read, keep_empty=True),
    "prodigy": prodigy.read,
}

_LINES = 100  # How many tell the tool
_HINTS = ('"answer"', '_hash"', '"Comments"', '_offset"', '"annotation', '"data"', '"cats"')
_TRIPLES = re.compile(r'"labels?"\s*:\s*\[\s*\[')
_SPREAD = re.compile(r'\s*(\[\s*\{|\{\s*\n)\s*"')  # A list of objects, or one over many lines
_MARKS = {  # In such a file
    label_studio.NAME: r'"(annotation_id|annotator|from_name|was_cancelled)"\s*:|"data"\s*:\s*\{',
    prodigy.NAME: r'"answer"\s*:\s*"(accept|reject|ignore)"',
    doccano.NAME: r'"(Comments|start_offset)"\s*:|' + _TRIPLES.pattern,
}


def format_of(head: list[str]) -> str | None:
    """The tool that wrote these lines of JSON, if any did."""
    start = "\n".join(line[:100] for line in head[:10])
    if _SPREAD.match(start):
        text = "\n".join(head)
        return next((name for name, marks in _MARKS.items() if re.search(marks, text)), None)
    for line in head[:_LINES] if start.lstrip().startswith("{") else ():
        if any(hint in line for hint in _HINTS) or _TRIPLES.search(line):
            with suppress(ValueError, RecursionError):
                if isinstance(record := json.loads(line, strict=False), dict):
                    for module in prodigy, label_studio, doccano:
                        if module.recognises(record):
                            return str(module.NAME)
    return None
