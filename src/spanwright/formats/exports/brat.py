"""brat's standoff format: NAME.ann annotates NAME.txt."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spanwright import files
from spanwright.doc import Doc, SpanLayer
from spanwright.errors import CorpusError, quoted
from spanwright.formats.exports import common
from spanwright.formats.exports.common import Mark, Tally
from spanwright.formats.folder import is_wanted
from spanwright.formats.options import Reading

NAMES = ("brat", "brat-all")
_UNITS = ("codepoints", "utf16")
_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d{1,15} \d{1,15}(?:;\d{1,15} \d{1,15})*)(?:\s(.*))?")
_OTHER = re.compile(r"([REAMN#]\S*|\*)\s")


def _files(root: Path, pattern: str) -> Iterator[Path]:
    return (x for x in root.rglob(pattern) if is_wanted(x.relative_to(root)) and x.is_file())


def _beside(path: Path, suffix: str) -> Path:
    names = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return next(filter(Path.is_file, names), names[0])


def recognises(path: files.PathLike, options: Reading) -> bool:
    """A .txt is plain text, unless labels are needed and its .ann is there."""
    if options.format or path == "-":
        return options.format in NAMES
    given = Path(path)
    if given.is_dir():
        return any(_beside(x, ".txt").is_file() for x in _files(given, "*.[aA][nN][nN]"))
    if given.suffix.lower() == ".txt":
        return options.labelled and _beside(given, ".ann").is_file()
    return given.suffix.lower() == ".ann" and (
        _beside(given, ".txt").is_file() or _has_spans(given)
    )


def _has_spans(path: Path) -> bool:
    with suppress(OSError), path.open(errors="replace", encoding="utf-8-sig") as file:
        return bool(_SPAN.match(file.readline(1000)))
    return False


def _annotations(path: Path, options: Reading) -> tuple[list[Mark], list[str]]:
    """The spans, and the other lines: relations, events, attributes, links and notes."""
    marks, others = [], []
    for number, line in enumerate(files.read_lines(path, options.encoding), 1):
        if found := _SPAN.fullmatch(line):
            name, label, places, quote = found.groups()
            parts = [(int(a), int(b)) for a, b in map(str.split, places.split(";"))]
            marks.append(Mark(parts, label, quote, {"id": name}))
        elif _OTHER.match(line):
            others.append(line)
        elif line.strip():
            raise CorpusError(
                f"{path}:{number}: cannot read {quoted(line)}. A span looks like "
                "'T1<tab>LOC 3 7<tab>Oslo', on one line."
            )
    return marks if others else [mark._replace(extra=None) for mark in marks], others


def _spans(doc: Doc, marks: list[Mark], has_bom: bool, options: Reading, tally: Tally) -> SpanLayer:
    if has_bom:  # brat counts it, but an editor may have added it since.
        moved = [m._replace(parts=[(max(a - 1, 0), b - 1) for a, b in m.parts]) for m in marks]
        with suppress(CorpusError):
            return common.span_layer(doc, moved, _UNITS, options, tally)
    return common.span_layer(doc, marks, _UNITS, options, tally)


def read(path: files.PathLike, options: Reading) -> Iterator[Doc]:
    if path == "-":
        raise CorpusError("brat keeps a text in two files. Name the .ann file, or its folder.")
    root, tally = Path(path), Tally(files.display_name(path), options)
    found = (
        [*_files(root, "*.[aA][nN][nN]"), *_files(root, "*.[tT][xX][tT]")]
        if root.is_dir()
        else [root]
    )
    for ann in sorted({_beside(x, ".ann") for x in found}):
        txt, is_annotated = _beside(ann, ".txt"), ann.is_file() or not root.is_dir()
        marks, others = _annotations(ann, options) if is_annotated else ([], [])
        if not txt.is_file():
            raise CorpusError(f"{ann}: its text is missing. Put {txt.name} beside it.")
        text = "\n".join(files.read_lines(txt, options.encoding, exact=True))
        name = txt.relative_to(root).as_posix() if root.is_dir() else txt.name
        doc = Doc(text.removeprefix("\ufeff"), meta={"file": name})
        doc.source = str(ann if is_annotated else txt)
        if not is_annotated:
            yield from tally.not_gold(doc, "with no .ann file")
        elif marks or others or options.format == "brat-all":
            doc.span_layers["spans"] = _spans(doc, marks, text != doc.text, options, tally)
            doc.meta |= {"standoff": others} if others else {}
            yield doc
        else:
            reason = "with no labels, perhaps never reviewed; to keep such, pass --from brat-all"
            yield from tally.not_gold(doc, reason)
    tally.warn()
