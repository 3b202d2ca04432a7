"""Plain text: a document on each line, in each paragraph, or in the whole file."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from spanwright.doc import CORRECTIONS, Doc
from spanwright.errors import SpanwrightError
from spanwright.formats.options import Reading, Writing


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    for number, line in enumerate(chain(head, rest), 1):
        if line and not line.isspace():
            yield Doc(line, source=source, line=number)


def read_paragraphs(
    head: list[str], rest: Iterator[str], source: str, options: Reading
) -> Iterator[Doc]:
    numbered = enumerate(chain(head, rest), 1)
    for has_text, group in groupby(numbered, lambda item: bool(item[1].strip())):
        if has_text:
            numbers, lines = zip(*group, strict=True)
            yield Doc("\n".join(lines), source=source, line=numbers[0])


def read_whole(
    head: list[str], rest: Iterator[str], source: str, options: Reading
) -> Iterator[Doc]:
    if (text := "\n".join(chain(head, rest))).strip():
        yield Doc(text, source=source, line=1)


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    source, next_line = "", 1
    for doc in docs:
        if CORRECTIONS in doc.span_layers:  # The text keeps its line breaks and blank lines.
            yield "\n" * (doc.line - (next_line if doc.source == source else 1)) * (not doc.sheet)
            yield doc.corrected + "\n"
            source, next_line = doc.source, doc.line + doc.text.count("\n") + 1
            continue
        if (
            doc.choices
            or doc.token_scores
            or (doc.forms is None and (doc.trees or doc.token_layers))  # A model added them.
            or any(x.tokens is not None and not x.column for x in doc.span_layers.values())
        ):
            raise SpanwrightError(
                "plain text cannot hold annotations. Write jsonl, or another format."
            )
        yield " ".join(doc.text.splitlines()) + "\n"
