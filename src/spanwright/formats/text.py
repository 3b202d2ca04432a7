"""Plain text: a document on each line, or in each paragraph."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from spanwright.doc import Doc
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


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    for doc in docs:
        if doc.token_scores or any(
            x.tokens is not None and not x.column for x in doc.span_layers.values()
        ):
            raise SpanwrightError(
                "plain text cannot hold annotations. Write conll, conllu or jsonl."
            )
        yield " ".join(doc.text.splitlines()) + "\n"
