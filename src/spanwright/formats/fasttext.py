"""fastText's lines: a text, with `__label__` before each of its labels."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats.options import Reading, Writing

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def recognises(head: list[str]) -> bool:
    lines = [line for line in head if line.strip()]
    return 2 * sum(bool(_LABEL.search(line)) for line in lines[:20]) > len(lines[:20])


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    for number, line in enumerate(chain(head, rest), 1):
        if line.strip():
            parts = _LABEL.split(line.lstrip("\ufeff"))
            labels = parts[1::2]
            meta = {"label": labels[0] if len(labels) == 1 else labels or None}
            yield Doc("".join(parts[::2]).strip(), meta=meta, source=source, line=number)


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    for doc in docs:
        labels = [f"__label__{str(label).strip()}" for label in doc.labels]
        if any(label.split()[1:] for label in labels) or _LABEL.search(doc.text):
            raise CorpusError(
                f"{doc.where()}: fastText's lines cannot hold {quoted(doc.labels)}: no label may "
                "have a space, and no text the word __label__. Write CSV or JSONL instead."
            )
        yield " ".join([*labels, *doc.text.splitlines()]) + "\n"
