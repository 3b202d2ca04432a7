"""CRFsuite's data files: on each line a label, then tab-separated `name` or `name:value`.

A backslash escapes a colon or a backslash, and a blank line ends a sequence. The file has no
words, so a token's first attribute stands for it.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise

from spanwright import schemes, spans
from spanwright.doc import Doc, Layout
from spanwright.errors import CorpusError, quoted
from spanwright.formats.options import Reading, Writing

FORMAT, LABELS, ATTRIBUTES = "crfsuite", "tags", "attributes"
MAX_VALUE = 1e15  # Its square must fit a float32 many times.

_FIELD = re.compile(r"((?:[^\\:]|\\[\\:]?)*+)(?::(.*))?", re.DOTALL)
_ESCAPE = re.compile(r"\\([\\:])")
_LOOKS_LISTED = re.compile(r"[^=]=|\\:|\D:-?[\d.]+(e[-+]?\d+)?$|^_*(bias|[BE]OS)_*$|__COLON__")


def recognises(head: list[str]) -> bool:
    """Most attributes look like `w[0]=a` or `length:3`, and it is not words and their `A=b`."""
    rows = [line.rstrip().split("\t") for line in head[:200] if line.strip()]
    fields = [field for row in rows for field in row[1:] if field]
    if 2 * sum(bool(_LOOKS_LISTED.search(field)) for field in fields) <= len(fields):
        return False
    return len(fields) > len(rows) or len({row[0] for row in rows}) < len(set(fields))


def item(attributes: str) -> list[str] | dict[str, float]:
    """One token's features, from its line after the label."""
    fields = list(filter(None, attributes.split("\t")))
    if ":" not in attributes and "\\" not in attributes:
        return fields
    features: dict[str, float] = {}
    for field in fields:
        name, value = _attribute(field) if ":" in field or "\\" in field else (field, 1.0)
        features[name] = features.get(name, 0) + value
    return features


def _attribute(field: str) -> tuple[str, float]:
    match = _FIELD.fullmatch(field)
    assert match
    name = _ESCAPE.sub(r"\1", match[1]) if "\\" in field else match[1]
    with suppress(ValueError):
        if abs(value := float(match[2] or 1)) <= MAX_VALUE:
            return name, value
    raise CorpusError(
        f"the attribute {quoted(name)} has the value {quoted(match[2])}, but a value must be a "
        f"number within ±{MAX_VALUE:g}. Write a colon in a name as \\:"
    )


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    rows: list[tuple[str, str]] = []
    for number, line in enumerate(chain(head, rest, [""]), 1):
        if line.strip():
            label, _, attributes = line.lstrip("\ufeff").rstrip(" \t").partition("\t")
            try:
                if not attributes and " " in label.strip():
                    raise CorpusError("this line has no tab. Put one before each attribute.")
                if ":" in attributes:
                    item(attributes)
            except CorpusError as error:
                raise CorpusError(f"{source}:{number}: {error}") from None
            rows.append((_ESCAPE.sub(r"\1", label.strip()), attributes))
        elif rows:
            yield _doc(rows, source, number - len(rows))
            rows = []


def _doc(rows: list[tuple[str, str]], source: str, line: int) -> Doc:
    labels, attributes = map(list, zip(*rows, strict=True))
    words = [x.partition("\t")[0].strip() or "_" for x in attributes]
    doc = Doc.from_words(words, **{LABELS: labels, ATTRIBUTES: attributes})
    span_column = LABELS if all(map(schemes.split_tag, set(labels))) else None
    doc.layout = Layout(FORMAT, (LABELS, ATTRIBUTES), LABELS, span_column, "\t", [line], [[]])
    doc.source, doc.line = source, line
    return doc


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    """Each token's newest label, and its attributes as they were read."""
    flattener = spans.Flattener()
    for doc in docs:
        if ATTRIBUTES not in doc.token_layers:
            raise CorpusError(
                f"{doc.where()}: there are no attributes to write. Only what was read from a "
                "CRFsuite data file can be written as one: choose conll or jsonl."
            )
        found = [layer for layer in doc.span_layers.values() if not layer.column]
        layers = [tags for name, tags in doc.token_layers.items() if name != ATTRIBUTES]
        labels = flattener.tags(doc, found[-1], options.scheme) if found else layers[-1]
        rows = [
            label.replace("\\", "\\\\").replace(":", "\\:") + "\t" + attributes
            for label, attributes in zip(labels, doc.token_layers[ATTRIBUTES], strict=True)
        ]
        for start, end in pairwise(doc.sentence_bounds.tolist()):
            yield "\n".join([*rows[start:end], "", ""])
    flattener.warn()
