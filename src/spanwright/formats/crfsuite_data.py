"""CRFsuite's data files: on each line a label, then tab-separated `name` or `name:value`.

A backslash escapes a colon or a backslash, and a blank line ends a sequence. The file has no
words, so an attribute stands for each token.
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
WEIGHT, _WEIGHT = "weight", "@weight:"  # A Doc's field, and the line that gives it
MAX_VALUE = 1e15  # Its square must fit a float32 many times.

_VALUE = re.compile(r":(?<!\\:)([^\t]+)")
_WORD = (
    re.compile(r"\t(?:w|word|token)(?:\[0])?(?:=|\\:)([^\t]*)"),
    re.compile(r"\t([^\t=]*=[^\t]*)"),
    re.compile(r"\t([^\t]*)"),
)
_ESCAPE = re.compile(r"\\([\\:])")
_LOOKS_LISTED = re.compile(r"[^=]=|\\:|\D:-?[\d.]+(e[-+]?\d+)?$|^_*(bias|[BE]OS)_*$|__COLON__")


def recognises(head: list[str]) -> bool:
    """Most attributes look like `w[0]=a` or `length:3`, and it is not words and their `A=b`."""
    rows = [line.rstrip().split("\t") for line in head[:200] if line.strip()]
    fields = [field for row in rows for field in row[1:] if field]
    if 2 * sum(bool(_LOOKS_LISTED.search(field)) for field in fields) <= len(fields):
        return False
    return len(fields) > len(rows) or len({row[0] for row in rows}) < len(set(fields))


def holds(doc: Doc) -> bool:
    return doc.layout is not None and doc.layout.format == FORMAT


def values(texts: list[str]) -> list[float]:
    """The numbers that follow colons."""
    with suppress(ValueError):
        numbers = list(map(float, texts))
        if sum(map(abs, numbers)) <= MAX_VALUE:
            return numbers
    if len(texts) > 1:
        return [values([text])[0] for text in texts]
    raise CorpusError(
        f"an attribute has the value {quoted(texts[0])}, but a value must be a number within "
        f"±{MAX_VALUE:g}. Write a colon in a name as \\:"
    )


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    rows: list[tuple[str, str]] = []
    meta: dict[str, str] = {}
    for number, line in enumerate(chain(head, rest, [""]), 1):
        if line.startswith(_WEIGHT):
            meta = {WEIGHT: line.removeprefix(_WEIGHT).strip()}
        elif line.strip():
            label, _, attributes = line.lstrip("\ufeff").rstrip(" \t").partition("\t")
            try:
                if not attributes and " " in label.strip():
                    raise CorpusError("this line has no tab. Put one before each attribute.")
                if numbers := _VALUE.findall(attributes.replace("\\\\", "")):
                    values(numbers)
            except CorpusError as error:
                raise CorpusError(f"{source}:{number}: {error}") from None
            rows.append((_unescaped(label.strip()), attributes))
        elif rows:
            yield _doc(rows, source, number - len(rows), meta)
            rows, meta = [], {}


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _word(attributes: str) -> str:
    """That of an attribute such as `w[0]=`; or else the first with `=`, or the very first."""
    line = f"\t{attributes}"
    match = _WORD[0].search(line) or _WORD[1].search(line) or _WORD[2].match(line)
    assert match
    return _unescaped(match[1].strip()) or "_"


def _doc(rows: list[tuple[str, str]], source: str, line: int, meta: dict[str, str]) -> Doc:
    labels, attributes = map(list, zip(*rows, strict=True))
    doc = Doc.from_words(list(map(_word, attributes)), **{LABELS: labels, ATTRIBUTES: attributes})
    span_column = LABELS if all(map(schemes.split_tag, set(labels))) else None
    doc.layout = Layout(FORMAT, (LABELS, ATTRIBUTES), LABELS, span_column, "\t", [line], [[]])
    doc.source, doc.line, doc.meta = source, line, {**meta}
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
            yield f"{_WEIGHT}{doc.meta[WEIGHT]}\n" if WEIGHT in doc.meta else ""
            yield "\n".join([*rows[start:end], "", ""])
    flattener.warn()
