"""Reading and writing Docs: the public functions."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from spanwright import formats
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.files import PathLike, display_name
from spanwright.formats import Reading

Source = PathLike | Doc | Iterable[PathLike | Doc]


def stream(
    path: PathLike,
    format: str | None = None,
    *,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Iterator[Doc]:
    """The Docs of a file, one at a time. '-' is standard input.

    format    conll, conllu, jsonl, text or paragraphs; by default, what the file looks like
    encoding  by default UTF-8
    offsets   what a span's offsets count: codepoints, utf16 or bytes
    """
    if not isinstance(path, str | os.PathLike):
        raise SpanwrightError(f"expected one path, but was given {quoted(path)}.")
    return formats.read(path, Reading(format, encoding, offsets))


def read(
    path: PathLike,
    format: str | None = None,
    *,
    encoding: str | None = None,
    offsets: str | None = None,
) -> list[Doc]:
    """All the Docs of a file. The options are those of `stream`."""
    return list(stream(path, format, encoding=encoding, offsets=offsets))


def write(
    docs: Doc | Iterable[Doc],
    path: PathLike,
    format: str | None = None,
    *,
    scheme: str | None = None,
) -> None:
    """Write Docs, all or nothing. '-' is standard output.

    format  conll, conllu, jsonl or text; by default from the name, or else as they were read
    scheme  how columns spell spans: iob1, iob2, ioe1, ioe2, bioes or bilou
    """
    rest = iter([docs] if isinstance(docs, Doc) else docs)
    head = list(islice(rest, 1))
    layout = head[0].layout if head and isinstance(head[0], Doc) else None
    name = format or formats.format_of_name(path) or (layout.format if layout else "jsonl")
    stream = map(_checked, chain(head, rest))
    formats.write(_tokenised(stream) if name in formats.NEED_TOKENS else stream, path, name, scheme)


def _checked(doc: object) -> Doc:
    if not isinstance(doc, Doc):
        raise SpanwrightError(f"write() takes Docs and then a path, but was given {quoted(doc)}.")
    return doc


def _tokenised(docs: Iterator[Doc]) -> Iterator[Doc]:
    for doc in docs:
        if doc.offsets is not None:
            yield doc
        else:  # Only raw text pays for loading the compiled tokenizer.
            from spanwright.tasks.batch import own_docs, tokenised
            from spanwright.tokenizer import Tokenizer

            yield from tokenised(own_docs(chain([doc], docs)), Tokenizer())


def labelled_docs(source: Source, options: Reading) -> Iterator[Doc]:
    """Docs that we may change, from any mix of paths and Docs. Empty Docs are left out."""
    single = isinstance(source, str | os.PathLike | Doc) or not isinstance(source, Iterable)
    for number, item in enumerate([source] if single else source):  # type: ignore[arg-type]
        if isinstance(item, Doc):
            docs: Iterable[Doc] = [item.copy()]
        elif isinstance(item, str | os.PathLike):
            docs = formats.read(item, options)
        else:
            raise CorpusError(
                f"item {number} of the data is {quoted(item)}, but must be a path or a Doc. "
                "Give lists of words together with their labels."
            )
        yield from (doc for doc in docs if doc.forms or doc.text.strip())


def are_lists(data: object) -> bool:
    """Whether this is (sentences, labels), and perhaps columns."""
    if not isinstance(data, tuple | list) or len(data) not in (2, 3):
        return False
    return not isinstance(data[0], str | os.PathLike | Doc)


def require_examples(count: int, source: object) -> None:
    if not count:
        paths = source if isinstance(source, list) else [source]
        names = [display_name(p) for p in paths if isinstance(p, str | os.PathLike)]
        raise CorpusError(f"{', '.join(names) or 'the data'}: there are no examples. Add some.")
