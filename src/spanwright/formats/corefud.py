"""CorefUD: mentions as brackets in CoNLL-U's MISC column, such as `Entity=(e1-person(e2)`.

A discontinuous mention is one span over all its parts, whose offsets are its extra field "parts".
Empty nodes are not words, so a mention of nothing else is in no layer.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from spanwright import spans
from spanwright.doc import COREF, LINKS, Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, quoted

Fields = tuple[str, ...]  # As `# global.Entity` names them
Others = list[list[tuple[int, str]]]  # As in a Layout

USUAL: Fields = ("eid", "etype", "head", "other")
_IDS, _IDENTITY = ("eid", "GRP"), "identity"
_HEADER = re.compile(r"#\s*global\.Entity\s*=\s*(\S+)")
_ITEM = re.compile(r"(?:^|\|)Entity=([^|]*)")
_BRACKET = re.compile(r"(\(?)([^()]+)(\)?)")
_PART = re.compile(r"(.+)\[(\d{1,9})/\d{1,9}\]")
_WHOLE = re.compile(r"(\([^()\[]+\))+")
_EMPTY_NODE = re.compile(r"\d+\.\d+\t")
_RESERVED = re.compile(r"[-()|,\s]|%(?=[0-9A-Fa-f]{2})")


def declared(lines: Iterable[str]) -> Fields | None:
    found = (_HEADER.match(line) for line in lines if "global.Entity" in line)
    return next((tuple(match[1].split("-")) for match in found if match), None)


@dataclass(slots=True)
class _Mention:
    cluster: str
    fields: dict[str, Any]
    parts: list[list[int]]  # Ranges of words


def _values(doc: Doc) -> Iterator[tuple[int, int, str]]:
    """Each value of Entity, with the range of words that it is on: none, for an empty node."""
    misc = doc.token_layers.get("misc", ())
    places = [(t, t + 1, cell) for t, cell in enumerate(misc) if "Entity=" in cell]
    others = doc.layout.other_lines if doc.layout else ()
    for start, lines in zip(doc.sentence_bounds.tolist(), others, strict=False):
        for before, line in lines:
            if line[:1] != "#" and _EMPTY_NODE.match(line):
                places.append((start + before, start + before, line.rstrip().rpartition("\t")[2]))
    for first, last, cell in sorted(places, key=lambda place: place[:2]):
        if match := _ITEM.search(cell):
            yield first, last, match[1]


def _mentions(doc: Doc, fields: Fields) -> list[_Mention]:
    place = next((n for n, name in enumerate(fields) if name in _IDS), 0)
    names = fields[:place] + fields[place + 1 :]
    found: list[_Mention] = []
    opened: dict[str, list[list[int]]] = {}
    split: dict[str, _Mention] = {}  # The last discontinuous mention of each cluster
    for first, last, value in _values(doc):
        for opens, body, closes in _BRACKET.findall(value):
            values = body.split("-", len(names))
            name = values.pop(place if place < len(values) else 0)
            if opens:
                part = _PART.fullmatch(name) if name.endswith("]") else None
                if part and int(part[2]) > 1 and part[1] in split:
                    mention = split[part[1]]
                else:
                    given = zip(names, values, strict=False)
                    rest = {k: unquote(v) if "%" in v else v for k, v in given if v}
                    found.append(mention := _Mention(part[1] if part else name, rest, []))
                    if part:
                        split[part[1]] = mention
                mention.parts.append([first, first])
                opened.setdefault(name, []).append(mention.parts[-1])
            elif not (closes and opened.get(name)):
                raise CorpusError(
                    f"{doc.where(min(first, len(doc.words) - 1))}: cannot read the mentions "
                    f"{quoted(value)}. Write (e1 where one opens, e1) where one that is open "
                    "closes, or (e1)."
                )
            if closes:
                opened[name].pop()[1] = last
    for name, parts in opened.items():
        for first, _ in parts:
            where = doc.where(min(first, len(doc.words) - 1))
            raise CorpusError(f"{where}: the mention ({name} is never closed. End it with {name}).")
    for mention in found:
        mention.parts = [part for part in mention.parts if part[0] < part[1]]
    return [mention for mention in found if mention.parts]


def layers(doc: Doc, fields: Fields) -> dict[str, SpanLayer]:
    """The mentions in a Doc's MISC column, and their links if the fields have a place for those."""
    mentions, offsets = _mentions(doc, fields), doc.token_offsets
    tokens = pairs([(m.parts[0][0], m.parts[-1][1]) for m in mentions])
    for m in mentions:
        if m.parts[1:]:
            m.fields[spans.PARTS] = [
                [int(offsets[a, 0]), int(offsets[b - 1, 1])] for a, b in m.parts
            ]
    layer = spans.of_tokens(doc, tokens, [m.cluster for m in mentions])
    found = {COREF: layer._replace(extras=[m.fields for m in mentions])}
    if _IDENTITY in fields:
        linked = [n for n, m in enumerate(mentions) if _IDENTITY in m.fields]
        titles = [mentions[n].fields.pop(_IDENTITY) for n in linked]
        found[LINKS] = spans.of_tokens(doc, tokens[linked], titles)
    return found


def _content(layer: SpanLayer | None) -> tuple[Any, ...]:
    if layer is None:
        return [], [], []
    return layer.offsets.tolist(), layer.labels, layer.extras or [{}] * len(layer.labels)


def _escaped(value: object) -> str:
    return _RESERVED.sub(lambda m: "".join(f"%{byte:02X}" for byte in m[0].encode()), str(value))


def _to_write(doc: Doc) -> list[_Mention]:
    """A link that is on no mention becomes one, in the cluster of others with its id."""
    found: list[_Mention] = []
    by_place: dict[tuple[int, int], _Mention] = {}
    if layer := doc.span_layers.get(COREF):
        rows = zip(spans.tokens_of(doc, layer).tolist(), *_content(layer)[1:], strict=True)
        for (first, last), label, extra in rows:
            fields = {k: v for k, v in extra.items() if k.isidentifier() and type(v) in (str, int)}
            fields.pop("text", None)
            found.append(mention := _Mention(label, fields, [[first, last]]))
            if parts := spans.parts_of(extra):
                mention.parts = spans.covering_tokens(doc, parts).tolist()
            by_place[first, last] = mention
    headed = {"head": 1} if any("head" in mention.fields for mention in found) else {}
    if links := doc.span_layers.get(LINKS):
        for first, last, label in spans.token_spans(spans.tokens_of(doc, links), links.labels):
            if (first, last) not in by_place:
                found.append(_Mention(f"link{_escaped(label)}", dict(headed), [[first, last]]))
            by_place.get((first, last), found[-1]).fields[_IDENTITY] = label
    return [mention for mention in found if all(a < b for a, b in mention.parts)]


def _cells(mentions: Sequence[_Mention], fields: Fields, count: int) -> list[str]:
    parts = [
        (first, last, m.cluster + f"[{n}/{len(m.parts)}]" * (len(m.parts) > 1), m)
        for m in mentions
        for n, (first, last) in enumerate(m.parts, 1)
    ]
    closing, opening = [""] * count, [""] * count
    for first, last, name, m in sorted(parts, key=lambda part: (part[0], -part[1])):
        values = (name if k in _IDS else _escaped(m.fields.get(k, "")) for k in fields)
        opening[first] += "(" + "-".join(values).rstrip("-") + ")" * (last == first + 1)
        if last > first + 1:
            closing[last - 1] = f"{name}){closing[last - 1]}"
    # What closes goes before what stays open, but after a mention of this word alone.
    return [
        starts + ends if starts.count("(") == starts.count(")") else ends + starts
        for ends, starts in zip(closing, opening, strict=True)
    ]


def _with_value(misc: str, value: str, stale: tuple[str, ...]) -> str:
    items = [item for item in misc.split("|") if item != "_" and not item.startswith(stale)]
    return "|".join([f"Entity={value}"] * bool(value) + items) or "_"


class Writer:
    """Puts the mentions and links of one Doc after another in MISC, unless they are there."""

    def __init__(self) -> None:
        self._fields: Fields | None = None  # As last declared
        self._count = 0  # Of clusters named here, for an id must be unique in its file

    def spell(self, doc: Doc, misc: list[str], others: Others) -> tuple[list[str], Others]:
        now, fields = doc.span_layers, doc.layout.entity_fields if doc.layout else None
        if not (COREF in now or LINKS in now) or not others:
            return misc, others
        old = layers(doc, fields or USUAL) if fields is not None else {}
        same_clusters = bool(old) and _content(old[COREF])[:2] == _content(now.get(COREF))[:2]
        if old and all(_content(old.get(k)) == _content(now.get(k)) for k in (COREF, LINKS)):
            return misc, self._declaring(others, fields) if fields else others
        mentions = _to_write(doc)
        if not same_clusters:
            clusters = dict.fromkeys(mention.cluster for mention in mentions)
            names = {label: f"e{n}" for n, label in enumerate(clusters, self._count + 1)}
            self._count += len(names)
            for mention in mentions:
                mention.cluster = names[mention.cluster]
        used = [name for mention in mentions for name in mention.fields if name not in _IDS]
        # Other readers refuse a blank `head` before a field that is filled.
        fresh = USUAL if set(used) <= set(USUAL) else USUAL[:1]
        fields = tuple(dict.fromkeys((*((same_clusters and fields) or fresh), *used)))
        stale = ("Entity=",) if same_clusters else ("Entity=", "Bridge=", "SplitAnte=")

        def cleared(line: str) -> str:
            if not _EMPTY_NODE.match(line):
                return line
            row, _, cell = line.rpartition("\t")
            match = _ITEM.search(cell) if same_clusters else None
            kept = match[1] if match and _WHOLE.fullmatch(match[1]) else ""
            return f"{row}\t{_with_value(cell, kept, stale)}"

        cells = zip(misc, _cells(mentions, fields, len(misc)), strict=True)
        others = [[(before, cleared(line)) for before, line in lines] for lines in others]
        return [_with_value(*cell, stale) for cell in cells], self._declaring(others, fields)

    def _declaring(self, others: Others, fields: Fields) -> Others:
        lines = [line for _, line in others[0]]
        in_force, self._fields = declared(lines) or self._fields, fields
        if in_force == fields:
            return others
        first = [item for item in others[0] if not _HEADER.match(item[1])]
        first.insert("newdoc" in "".join(lines[:1]), (0, f"# global.Entity = {'-'.join(fields)}"))
        return [first, *others[1:]]
