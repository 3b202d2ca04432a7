"""What the readers of exports share: their JSON, their offsets, and a count of what was left."""

import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

from spanwright.doc import LABEL_NAMES, TEXT_NAMES, Doc, SpanLayer, find_name, pairs
from spanwright.errors import CorpusError, DataWarning, choices, counted, quoted
from spanwright.formats import jsonl
from spanwright.formats.offsets import UNITS, Range, converted, fits, whole
from spanwright.formats.options import Reading
from spanwright.spans import PARTS

Record = dict[str, Any]
_SPREAD = re.compile(r"\s*(\[|\{\s*$)")
_GAPS = re.compile(r"\s+|\\[nr]")  # Label Studio quotes a line break as a backslash and an n.


class Tally:
    """Counts what a reader left out or adjusted, for one warning."""

    def __init__(self, source: str, options: Reading) -> None:
        self._source, self._every_text = source, options.every_text
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._firsts: dict[tuple[str, str, str], str] = {}

    def note(self, verb: str, noun: str, reason: str, where: str, count: int = 1) -> None:
        if count:
            self._counts[verb, noun, reason] += count
            self._firsts.setdefault((verb, noun, reason), where)

    def not_gold(self, doc: Doc, reason: str) -> list[Doc]:
        """Nothing; or, for a model to annotate, this Doc, which must have no annotations."""
        if self._every_text:
            return [doc]
        self.note("left out", "text", reason, doc.where())
        return []

    def warn(self) -> None:
        if notes := [
            f"{verb} {counted(count, noun)} {reason} (first at {self._firsts[verb, noun, reason]})"
            for (verb, noun, reason), count in self._counts.items()
        ]:
            warnings.warn(f"{self._source}: {'; '.join(notes)}.", DataWarning, stacklevel=3)


def records(head: list[str], rest: Iterator[str], source: str) -> Iterator[tuple[str, int, Record]]:
    """The source, line and fields of each object, from a JSON list or from JSON Lines."""
    lines = chain(head, rest)
    if _SPREAD.match(next(filter(str.strip, head), "")):
        try:
            value = json.loads("\n".join(lines), strict=False)
        except (ValueError, RecursionError) as error:
            raise CorpusError(
                f"{source}:{getattr(error, 'lineno', 1)}: this is not JSON "
                f"({getattr(error, 'msg', 'too deeply nested').lower()}). Export it again."
            ) from None
        items = enumerate(value if isinstance(value, list) else [value], 1)
        found = ((f"{source}, item {number}", 0, item) for number, item in items)
    else:
        found = ((source, line, item) for line, item in jsonl.records(lines, source))
    for place, line, item in found:
        objects([item], Doc("", source=place, line=line).where())
        yield place, line, item


def objects(value: object, where: str) -> list[Record]:
    """A list that must hold only objects. Null is an empty one."""
    if value is None or (isinstance(value, list) and all(isinstance(x, dict) for x in value)):
        return value or []
    raise CorpusError(
        f"{where}: expected a list of objects, but found {quoted(value)}. Export it again, or "
        "name the right format with --from."
    )


def text_field(fields: Record, options: Reading, where: str, likely: Sequence[str] = ()) -> str:
    """The field that the user names, or one with a usual name, or the longest."""
    texts = [name for name, value in fields.items() if isinstance(value, str)]
    for wanted in [options.text] if options.text else (*likely, *options.usual_text, *TEXT_NAMES):
        if name := find_name(wanted, texts):
            return name
    if options.text and texts:
        raise CorpusError(
            f"{where}: there is no text in {quoted(options.text)}. {choices(options.text, texts)}"
        )
    if not texts or "text" in fields:
        raise CorpusError(f"{where}: there is no text in {quoted(fields)}. Export a text project.")
    return max(texts, key=lambda name: len(fields[name]))


def bare_doc(fields: Record, name: str, source: str, line: int, without: Collection[str]) -> Doc:
    """A text, with the fields that are not the tool's own."""
    meta = {key: value for key, value in fields.items() if key != name and key not in without}
    return Doc(fields[name], meta=meta, source=source, line=line, text_field=name)


def set_aside(doc: Doc, has_classes: bool) -> None:
    """Rename the imported fields that would pass for annotations, though nobody reviewed them."""
    names = ("spans", "entities", *LABEL_NAMES * has_classes)
    doc.meta = {f"input_{k}" if k.lower() in names else k: v for k, v in doc.meta.items()}


def settle_classes(docs: Sequence[Doc], name: str, multiple: bool = False) -> None:
    """Turn a field's lists into single labels, unless some text has several."""
    chosen = [doc.meta for doc in docs if isinstance(doc.meta.get(name), list)]
    if not multiple and all(len(meta[name]) < 2 for meta in chosen):
        for meta in chosen:
            meta[name] = next(iter(meta[name]), None)


class Mark(NamedTuple):
    """A span as a tool gives it."""

    parts: list[Range]
    label: str
    quote: object = None  # Its text, if the tool gives that
    extra: Record | None = None

    @classmethod
    def of(cls, start: Any, end: Any, label: Any, where: str, quote: object = None) -> "Mark":
        first, last = whole(start), whole(end)
        if first is None or last is None or type(label) not in (str, int):
            raise CorpusError(
                f"{where}: cannot read {quoted([start, end, label])} as a span. It needs a start "
                "and an end in characters, and a label."
            )
        return cls([(first, last)], str(label).strip(), quote)


def _placed(text: str, marks: list[Mark], unit: str, folds: bool) -> list[list[Range]] | None:
    """Each mark's parts in code points, if all give their quotes. CRLF `folds` into one place."""
    flat = [part for mark in marks for part in mark.parts]
    ranges = converted(text.replace("\r\n", "\n") if folds else text, flat, unit)
    if ranges is None:
        return None
    if folds:
        places = [found.start() for found in re.finditer(r"(?s)\r\n|.|\Z", text)]
        ranges = [(places[start], places[end]) for start, end in ranges]
    rest = iter(ranges)
    placed = [[next(rest) for _ in mark.parts] for mark in marks]
    for mark, parts in zip(marks, placed, strict=True):
        if isinstance(mark.quote, str) and mark.quote:
            found = " ".join(text[start:end] for start, end in parts)
            if found != mark.quote and _GAPS.sub("", found) != _GAPS.sub("", mark.quote):
                return None
    return placed


def _doubt(text: str, mark: Mark, parts: list[Range]) -> bool:
    """Whether a span cuts a word or a letter, or differs from its quote in white space."""
    edges = [text[i] for part in parts for i in part if i < len(text)]
    quotes = [None if parts[1:] else mark.quote or None] * len(parts)
    return not fits(text, parts, quotes) or any(unicodedata.category(x)[0] == "M" for x in edges)


def span_layer(
    doc: Doc, marks: list[Mark], units: Sequence[str], options: Reading, tally: Tally
) -> SpanLayer:
    """The marks, counted in whichever of a tool's units fits the text, the usual one first."""
    text, units = doc.text, [options.offsets] if options.offsets else units
    ways = [(unit, folds) for folds in (False, True)[: 1 + ("\r\n" in text)] for unit in units]
    if text.isascii() and "\r\n" not in text:
        ways = ways[:1]
    found = [(way, placed) for way in ways if (placed := _placed(text, marks, *way)) is not None]
    if not found:
        raise _misfit(doc, marks, ways[0][0])

    (unit, folds), placed = (
        min(found, key=lambda x: sum(map(partial(_doubt, text), marks, x[1])))
        if found[1:]
        else found[0]
    )
    if (unit, folds) != ways[0] and not all(mark.quote for mark in marks):
        reason = f"by {UNITS[unit]}{' with CRLF as one' * folds}, which fit the words better"
        tally.note("placed the spans of", "text", f"{reason}; see --offsets", doc.where())
    rows = []
    for mark, parts in zip(marks, placed, strict=True):
        parts, extra = sorted(parts), dict(mark.extra or {})
        if any(text[a[1] : b[0]].strip() for a, b in pairwise(parts)):
            extra[PARTS] = list(map(list, parts))
            reason = f"with gaps from start to end, with the pieces in {PARTS!r}"
            tally.note("read", "span", reason, doc.where())
        rows.append(((parts[0][0], max(end for _, end in parts)), mark.label, extra))
    rows.sort(key=lambda row: row[0])
    offsets, labels, extras = ([row[n] for row in rows] for n in range(3))
    return SpanLayer(pairs(offsets), labels, extras=extras)  # type: ignore[arg-type]


def _misfit(doc: Doc, marks: list[Mark], unit: str) -> CorpusError:
    mark = next(mark for mark in marks if _placed(doc.text, [mark], unit, False) is None)
    start, end = mark.parts[0][0], mark.parts[-1][1]
    problem = (
        f"is {quoted(doc.text[start:end])}, but the export says {quoted(mark.quote)}"
        if mark.quote and 0 <= start <= end <= len(doc.text)
        else f"does not fit the text, which has {counted(len(doc.text), 'character')}"
    )
    return CorpusError(
        f"{doc.where()}: the span from {start} to {end} {problem}. Use the text that was "
        "annotated, unchanged; see also --text-column and --offsets."
    )
