"""Stream Docs from and to files. See docs/formats.md."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from spanwright import files, schemes, spans
from spanwright.arrays import batched
from spanwright.doc import CORRECTIONS, Doc
from spanwright.errors import CorpusError, named
from spanwright.formats import (
    bracketed,
    conll,
    conllu,
    crfsuite_data,
    drawings,
    exports,
    fasttext,
    folder,
    jsonl,
    propositions,
    table,
    text,
)
from spanwright.formats.columns import Columns
from spanwright.formats.offsets import UNITS
from spanwright.formats.options import Reading, Writing

__all__ = ["Reading", "format_of_name", "read", "usual_format", "write"]

READERS: dict[str, Callable[[list[str], Iterator[str], str, Reading], Iterator[Doc]]] = {
    "conll": conll.read,
    "conllu": conllu.read,
    "conll2012": propositions.read,
    "jsonl": jsonl.read,
    "ptb": bracketed.read_round,
    "brackets": bracketed.read_square,
    "csv": table.read_csv,
    "tsv": table.read_tsv,
    "fasttext": fasttext.read,
    "crfsuite": crfsuite_data.read,
    "text": text.read,
    "paragraphs": text.read_paragraphs,
    "whole": text.read_whole,
    **exports.READERS,
}
WRITERS: dict[str, Callable[[Iterable[Doc], Writing], Iterator[str]]] = {
    "conll": conll.write,
    "conllu": conllu.write,
    "conll2012": propositions.write,
    "jsonl": jsonl.write,
    "ptb": bracketed.write_round,
    "brackets": bracketed.write_square,
    "csv": table.write_csv,
    "tsv": table.write_tsv,
    "fasttext": fasttext.write,
    "crfsuite": crfsuite_data.write,
    "text": text.write,
    "tree": drawings.write_text,
    "svg": drawings.write_svg,
    "html": drawings.write_html,
}
NEED_TOKENS = ("conll", "conllu", "conll2012")

_EXTENSIONS = {
    **dict.fromkeys((".conll", ".iob", ".iob2", ".bio"), "conll"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".ptb", ".mrg", ".tree", ".trees"), "ptb"),
    ".conllu": "conllu",
    **dict.fromkeys((".gold_conll", ".auto_conll", ".v4_gold_conll", ".props"), "conll2012"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".svg": "svg",
    ".html": "html",
}
_HEAD_LINES, _HEAD_CHARACTERS = 2_000, 1_000_000  # How much of a file tells its layout


def format_of_name(path: files.PathLike) -> str | None:
    return _EXTENSIONS.get(files.extension(path))


def usual_format(doc: Doc) -> str:
    """The format that a Doc was read from, if that can hold its layers."""
    if doc.layout:
        return doc.layout.format
    if doc.trees is not None:
        more_layers = doc.token_layers.keys() - {"xpos"} or doc.token_scores
        return (
            "jsonl"
            if more_layers or doc.span_layers or doc.choices or doc.meta or doc.frame_layer
            else "ptb"
        )
    if doc.sheet and not (
        doc.token_layers or doc.frame_layer or doc.span_layers.keys() - {CORRECTIONS}
    ):
        return "tsv" if doc.sheet.delimiter == "\t" else "csv"
    is_plain = not (doc.meta or doc.token_layers or doc.choices or doc.frame_layer)
    return "text" if is_plain and list(doc.span_layers) == [CORRECTIONS] else "jsonl"


def _format_of(path: files.PathLike, head: list[str], options: Reading) -> str:
    by_name = format_of_name(path)
    if by_name in (None, "jsonl") and (tool := exports.format_of(head)):
        return tool
    if by_name in ("jsonl", "conllu", "conll2012", "svg") or (
        by_name == "csv" and not fasttext.recognises(head)
    ):
        return by_name
    if by_name in (None, "ptb") and (notation := bracketed.format_of(head, by_name)):
        return notation
    for name, module in (
        ("conllu", conllu),
        ("jsonl", jsonl),
        ("conll2012", propositions),
        ("fasttext", fasttext),
        ("crfsuite", crfsuite_data),
    ):
        if module.recognises(head):
            return name
    if by_name == "conll":
        return by_name
    if table.recognises(head, options, by_name == "tsv"):
        return "tsv"
    if options.documents and not options.labelled:
        return "text"
    return "conll" if options.labelled or Columns(head).convincing else "text"


def read(path: files.PathLike, options: Reading) -> Iterator[Doc]:
    if options.offsets:
        named("unit of offsets", options.offsets, UNITS)
    if exports.brat.recognises(path, options):
        yield from exports.brat.read(path, options)
        return
    if path != "-" and Path(path).is_dir():
        yield from folder.read(Path(path), options)
        return
    source, lines = files.display_name(path), files.read_lines(path, options.encoding)
    weight = _HEAD_CHARACTERS // _HEAD_LINES
    head = next(batched(lines, lambda line: max(len(line), weight), _HEAD_CHARACTERS), [])
    if head and head[0].count("\0") * 4 > len(head[0]):
        raise CorpusError(
            f"{source}:1: this line is full of NUL characters. If the file is UTF-16, pass "
            "--encoding utf-16-le or utf-16-be."
        )
    name = options.format or _format_of(path, head, options)
    named("input format", name, dict.fromkeys((*READERS, *exports.brat.NAMES)))
    docs = READERS[name](head, lines, source, options)
    if name in ("conll", "conllu"):
        docs = map(bracketed.with_commented_trees, docs)
    yield from docs if name not in ("conll", "conllu", "jsonl", "crfsuite") else with_spans(docs)


def with_spans(docs: Iterable[Doc]) -> Iterator[Doc]:
    """Decode span tags into a span layer. A plain label is left for a task to object to."""
    for batch in batched(docs, lambda doc: len(doc.text) + 1, 1 << 15):
        for column, group in groupby(batch, lambda doc: doc.span_column):
            if column:
                tagged = list(group)
                for doc, layer in zip(tagged, spans.from_tags(tagged, column), strict=True):
                    given = doc.span_layers.get("spans")
                    if layer is not None and (given is None or spans.same(given, layer)):
                        doc.span_layers["spans"] = layer
        yield from batch


def write(docs: Iterable[Doc], path: files.PathLike, name: str, scheme: str | None = None) -> None:
    """Write Docs, which must be tokenised if the format is one of NEED_TOKENS."""
    if scheme:
        scheme = schemes.scheme_named(scheme)
        docs = (spans.respelled(doc, scheme) for doc in docs)
    chunks = named("output format", name, WRITERS)(docs, Writing(scheme))
    files.write_text(map("".join, batched(chunks, len, 1 << 16)), path)
