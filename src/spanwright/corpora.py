"""Reading and writing Docs: the public functions."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from spanwright import formats
from spanwright.doc import LABEL_NAMES, Doc
from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.files import PathLike, display_name
from spanwright.formats import Reading, foreign

Source = PathLike | Doc | Iterable[PathLike | Doc]
_FILE_NAME = re.compile(r"-|\S*(/\S*|\.[A-Za-z]\w{1,5})")


def stream(
    path: PathLike,
    format: str | None = None,
    *,
    encoding: str | None = None,
    offsets: str | None = None,
    text_column: str | int | None = None,
) -> Iterator[Doc]:
    """The Docs of a file, one at a time. '-' is standard input.

    format       a name that --from takes, such as "conllu"; by default, what the file looks like
    encoding     by default UTF-8
    offsets      what a span's offsets count: codepoints, utf16 or bytes
    text_column  the column or field that holds the text
    """
    if not isinstance(path, str | os.PathLike):
        raise SpanwrightError(f"expected one path, but was given {quoted(path)}.")
    text = None if text_column is None else str(text_column)
    return formats.read(path, Reading(format, encoding, offsets, text=text))


def read(
    path: PathLike,
    format: str | None = None,
    *,
    encoding: str | None = None,
    offsets: str | None = None,
    text_column: str | int | None = None,
) -> list[Doc]:
    """All the Docs of a file. The options are those of `stream`."""
    return list(stream(path, format, encoding=encoding, offsets=offsets, text_column=text_column))


def write(
    docs: Doc | Iterable[Doc],
    path: PathLike,
    format: str | None = None,
    *,
    scheme: str | None = None,
    label: str | int | None = None,
) -> None:
    """Write Docs, all or nothing. '-' is standard output.

    format  any that `stream` reads; by default from the name, or else as they were read
    scheme  how columns spell spans: iob1, iob2, ioe1, ioe2, bioes or bilou
    label   for fasttext, the field of the labels
    """
    rest = foreign.opened([docs] if isinstance(docs, Doc) else docs)
    head = list(islice(rest, 1))
    usual = formats.usual_format(head[0]) if head and isinstance(head[0], Doc) else "jsonl"
    by_name = formats.format_of_name(path)
    name = format or (usual if (by_name, usual) == ("tsv", "conll") else by_name) or usual
    stream: Iterator[Doc] = map(_checked, chain(head, rest))
    if name == "fasttext" and head and not _checked(head[0]).choices:
        stream = _with_labels(list(stream), None if label is None else str(label))
    elif label is not None:
        raise SpanwrightError("a label is for fasttext, or to map. Add --map, or remove it.")
    formats.write(_tokenised(stream) if name in formats.NEED_TOKENS else stream, path, name, scheme)


def _checked(doc: object) -> Doc:
    if not isinstance(doc, Doc):
        raise SpanwrightError(f"write() takes Docs and then a path, but was given {quoted(doc)}.")
    return doc


def _with_labels(docs: list[Doc], wanted: str | None) -> Iterator[Doc]:
    """The labels that training would find, as each Doc's only field."""
    from spanwright.tasks.labels import Labels, column_of_labels

    _, values = column_of_labels(docs, wanted, [docs[0].text_field], LABEL_NAMES)
    for doc, labels in zip(docs, Labels.read(values, docs, None).names(), strict=True):
        yield Doc(doc.text, meta={"label": list(labels)}, source=doc.source, line=doc.line)


def _tokenised(docs: Iterator[Doc]) -> Iterator[Doc]:
    for doc in docs:
        if doc.offsets is not None:
            yield doc
        else:  # Only raw text pays for loading the compiled tokenizer.
            from spanwright.tasks.batch import own_docs, tokenised
            from spanwright.tokenizer import Tokenizer

            yield from tokenised(own_docs(chain([doc], docs)), Tokenizer())


def labelled_docs(source: Source, options: Reading) -> Iterator[Doc]:
    """Docs that we may change, from any mix of paths and Docs. Only whole texts may be empty."""
    if foreign.recognises(source):
        source = [source]  # type: ignore[list-item]
    elif hasattr(source, "columns"):
        raise CorpusError("give a table's column of texts, and then its column of labels.")
    single = isinstance(source, str | os.PathLike | Doc) or not isinstance(source, Iterable)
    for number, item in enumerate([source] if single else source):  # type: ignore[arg-type]
        if isinstance(item, Doc):
            docs: Iterable[Doc] = [item.copy()]
        elif isinstance(item, str | os.PathLike):
            docs = formats.read(item, options)
        elif foreign.recognises(item):
            docs = foreign.docs(item, options)
        else:
            raise CorpusError(
                f"item {number} of the data is {quoted(item)}, but must be a path or a Doc. "
                "Give lists of words together with their labels."
            )
        yield from (doc for doc in docs if doc.forms or doc.text.strip() or options.documents)


def _are_paths(strings: list[str]) -> bool:
    names = sum(bool(_FILE_NAME.fullmatch(s)) or os.path.exists(s) for s in strings)  # noqa: PTH110
    return 2 * names >= len(strings)


def raw_items(data: Any, options: Reading) -> Iterator[Doc | Sequence[str]]:
    """Docs and lists of words, from any mix of those, paths and texts.

    A string alone is a path. In a list, the first strings tell whether they are paths or texts.
    """
    single = isinstance(data, str | os.PathLike | Doc | bytes | Mapping) or foreign.recognises(data)
    rest = iter([data] if single or not isinstance(data, Iterable) else data)
    head = list(islice(rest, 100))
    are_paths = single or _are_paths([item for item in head if isinstance(item, str)])
    for number, item in enumerate(chain(head, rest)):
        if foreign.recognises(item):
            yield from labelled_docs(item, options)
        elif isinstance(item, list | tuple):
            yield item
        elif isinstance(item, str) and not are_paths:
            yield Doc(item)
        elif isinstance(item, str | os.PathLike | Doc):
            yield from labelled_docs(item, options)
        else:
            raise CorpusError(
                f"item {number} of the data is {quoted(item)}, but must be a path, a Doc, a text "
                "or a list of words."
            )


def rereadable(data: Any) -> Any:
    """A stream as a list, and any other data as it is."""
    return list(data) if isinstance(data, Iterator) else data


def are_lists(data: object) -> bool:
    """Whether this is (sentences, labels), and perhaps columns."""
    if not isinstance(data, tuple | list) or len(data) not in (2, 3):
        return False
    if foreign.recognises(data) or foreign.recognises(data[0]):  # Only pandas comes with labels.
        return isinstance(data, tuple) and hasattr(data[0], "iloc")
    return not isinstance(data[0], str | os.PathLike | Doc)


def require_examples(count: int, source: object) -> None:
    if not count:
        paths = source if isinstance(source, list) else [source]
        names = [display_name(p) for p in paths if isinstance(p, str | os.PathLike)]
        raise CorpusError(f"{', '.join(names) or 'the data'}: there are no examples. Add some.")
