"""CoNLL-U, as specified at universaldependencies.org/format.html."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import cast

import numpy as np

from spanwright import spans
from spanwright.doc import MENTIONS, WORD, Doc, Layout, align, pairs
from spanwright.errors import CorpusError, counted, quoted
from spanwright.formats import corefud
from spanwright.formats.blocks import Block, comments, documents, fill, render, starts_document
from spanwright.formats.options import Reading, Writing
from spanwright.formats.surface import BLANKS, token_bounds, token_places

FIELDS = ("id", WORD, "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_UPOS, _XPOS, _MISC = map(FIELDS.index, ("upos", "xpos", "misc"))
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})\t([^\t]*)")
_EMPTY_NODE = re.compile(r"\d+\.\d+")
_ENTITY = re.compile(r"(?:^|\|)(?:NER?|ner)=([^|]+)")
_IN_MISC = "misc.ner"  # The token layer of the span tags that MISC holds
_NO_SPACE = "SpaceAfter=No"


def recognises(head: list[str]) -> bool:
    line = next((line for line in head if line.strip() and line[0] != "#"), "")
    return line.count("\t") == 9 and bool(re.match(r"(1|1-\d+|0\.1)\t", line))


def _blocks(lines: Iterable[str], source: str) -> Iterator[Block]:
    block = Block(1)
    for number, line in enumerate(lines, 1):
        fields = line.rstrip("\t ").split("\t")
        if len(fields) == len(FIELDS) and fields[0] == str(len(block.rows) + 1):
            block.rows.append(fields)
        elif line.strip():
            if line[0] != "#":
                _check_other_row(fields, len(block.rows), f"{source}:{number}")
            block.others.append((len(block.rows), line))
        elif block.rows:
            yield block
            block = Block(number + 1)
        elif block.others:
            block.others.append((0, ""))
        else:
            block.line = number + 1
    if block.rows or block.others:
        yield block


def _check_other_row(fields: list[str], words: int, where: str) -> None:
    if len(fields) != len(FIELDS):
        raise CorpusError(
            f"{where}: this line has {counted(len(fields), 'column')}, but CoNLL-U has 10, parted "
            "by tabs. Write _ in empty columns, or read other columns with --from conll."
        )
    if not (_EMPTY_NODE.fullmatch(fields[0]) or _RANGE.match(f"{fields[0]}\t")):
        raise CorpusError(
            f"{where}: ID is {quoted(fields[0])}, but {words + 1} comes next. Number each "
            "sentence's words from 1, and leave a blank line between sentences."
        )


def _ranges(block: Block, source: str) -> list[tuple[int, int, list[str]]]:
    """Each multiword token: its words as a range, and its fields."""
    ranges: list[tuple[int, int, list[str]]] = []
    for position, (before, line) in enumerate(block.others):
        if match := _RANGE.match(line):
            first, last = int(match[1]) - 1, int(match[2])
            free = ranges[-1][1] if ranges else 0
            if not free <= first == before < last <= len(block.rows):
                raise CorpusError(
                    f"{source}:{block.line + position + before}: the range {first + 1}-{last} "
                    "does not match the words after it. List each of its words on the next lines."
                )
            ranges.append((first, last, line.split("\t")))
    return ranges


def _surface(block: Block, source: str) -> tuple[list[str], str, list[tuple[int, int, bool]]]:
    """Each word as it is written, the text, and each multiword token's range of words.

    Beside a range is whether its words are fused: they do not spell the token, so share its place.
    """
    pieces = [row[1] for row in block.rows]
    ranges, multiwords = _ranges(block, source), []
    for first, last, fields in ranges:
        if fused := "".join(pieces[first:last]) != fields[1]:
            pieces[first:last] = [fields[1]] + [""] * (last - first - 1)
        multiwords.append((first, last, fused))
    text = block.text
    if text is None or align(text, pieces) is None:
        gaps = ["" if _NO_SPACE in row[_MISC] else " " for row in block.rows]
        for first, last, fields in ranges:
            gaps[first:last] = [""] * (last - first - 1) + [" " * (_NO_SPACE not in fields[_MISC])]
        text = "".join(chain.from_iterable(zip(pieces, [*gaps[:-1], ""], strict=True)))
    return pieces, text, multiwords


def check_heads(doc: Doc) -> None:
    for start, end in pairwise(doc.sentence_bounds.tolist()):
        heads = [0]
        for token, head in enumerate(doc.token_layers["head"][start:end], start):
            if head.isdecimal() and len(head) < 10 and int(head) <= end - start:
                heads.append(int(head))
            elif head == "_":
                heads.append(0)
            else:
                raise CorpusError(
                    f"{doc.where(token)}: HEAD is {quoted(head)}, but the sentence has "
                    f"{counted(end - start, 'word')}. Use 1 to {end - start}, or 0 for the root."
                )
        walk = [-1] + [0] * (end - start)  # The word from which each was first reached
        for origin in range(1, len(heads)):
            word = origin
            while not walk[word]:
                walk[word], word = origin, heads[word]
            if walk[word] == origin:
                raise CorpusError(
                    f"{doc.where(start + word - 1)}: following HEAD from word {word} leads back "
                    "to it. Change a HEAD so that every word reaches the root, 0."
                )


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    rows = [line.split("\t") for line in head if line.count("\t") == _MISC]
    has_entities = any(_ENTITY.search(row[_MISC]) for row in rows)
    only_xpos = {row[_UPOS] for row in rows} == {"_"} != {row[_XPOS] for row in rows}
    layout = Layout("conllu", FIELDS, "xpos" if only_xpos else "upos")
    fields = corefud.declared(head)
    marked = fields is not None or any(map(starts_document, head))
    for group in documents(_blocks(chain(head, rest), source), marked, fields is not None):
        surfaces = [_surface(block, source) for block in group if block.rows]
        doc = Doc.from_sentences(surface[:2] for surface in surfaces)
        doc.forms = [row[1] for block in group for row in block.rows]
        multiwords, offsets = [], doc.token_offsets
        for start, (_, _, ranges) in zip(doc.sentence_bounds.tolist(), surfaces, strict=False):
            for first, last, fused in ranges:
                multiwords.append((start + first, start + last))
                if fused:
                    offsets[start + first : start + last] = offsets[start + first]
        doc.multiwords = pairs(multiwords) if multiwords else None
        fill(doc, group, layout, source)
        del doc.token_layers["id"]
        check_heads(doc)
        misc = doc.token_layers["misc"]
        items = "|".join(misc)
        if fields is not None or "Entity=(" in items:
            fields = corefud.declared(line for _, line in group[0].others) or fields or ()
            doc.span_layers |= corefud.layers(doc, fields or corefud.USUAL)
            cast(Layout, doc.layout).entity_fields = fields
        has_entities = has_entities or bool(_ENTITY.search(items))
        if has_entities:
            doc.token_layers[_IN_MISC] = [m[1] if (m := _ENTITY.search(x)) else "O" for x in misc]
            cast(Layout, doc.layout).span_column = _IN_MISC
        yield doc


def _with_item(misc: str, key: str, value: str) -> str:
    items = [item for item in misc.split("|") if item != "_" and not item.startswith(f"{key}=")]
    return "|".join([*items, f"{key}=" + value.replace("|", r"\p")])


def _new_lines(doc: Doc, number: int) -> tuple[list[list[tuple[int, str]]], list[str]]:
    """The comments, ranges and MISC column of a Doc that did not come from CoNLL-U."""
    starts, ends = doc.token_offsets.T
    joined = np.append(ends[:-1] == starts[1:], False)[: len(starts)]
    misc = [_NO_SPACE if flag else "_" for flag in joined.tolist()]
    others, kept, sentences = [], comments(doc), doc.sentence_bounds.tolist()
    for count, (first, last) in enumerate(pairwise(sentences), 1):
        text = BLANKS.sub(" ", doc.text[starts[first] : ends[last - 1]]).strip()
        given = [line for _, line in kept[count - 1]]
        new = {"# sent_id": f"{number}-{count}", "# text": text}
        lines = [
            f"{k} = {v}" for k, v in new.items() if not any(x.startswith(f"{k} =") for x in given)
        ]
        heading = [f"# newdoc id = {number}"] if count == 1 and not given else []
        if count > 1 and not given and doc.text.count("\n", ends[first - 1], starts[first]) > 1:
            heading = ["# newpar"]
        others.append([(0, line) for line in (*heading, *given, *lines)])
    bounds = token_bounds(doc)
    multiwords = np.flatnonzero(np.diff(bounds) > 1)
    places = token_places(doc, bounds)[multiwords].tolist()
    for token, (start, end) in zip(multiwords.tolist(), places, strict=True):
        first, last = bounds[token : token + 2].tolist()
        sentence = bisect_right(sentences, first) - 1
        before, form = first - sentences[sentence], BLANKS.sub(" ", doc.text[start:end])
        fields = [f"{before + 1}-{before + last - first}", form, *"_" * 7, misc[last - 1]]
        others[sentence].append((before, "\t".join(fields)))
        misc[first:last] = "_" * (last - first)
    return others, misc


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    """Layers named like a field fill it. Spans and other layers go in MISC."""
    flattener, mentions = spans.Flattener(), corefud.Writer()
    for number, doc in enumerate(docs, 1):
        bounds, layers = doc.sentence_bounds.tolist(), dict(doc.token_layers)
        for name, layer in doc.span_layers.items():
            if name in MENTIONS:
                continue
            tags = layers.pop(layer.column or "", None) or flattener.tags(
                doc, layer, options.scheme
            )
            if options.scheme or layer.column != _IN_MISC:
                layers["NER" if name == doc.span_layer else name] = tags
        layers.pop(_IN_MISC, None)
        if doc.layout and doc.layout.format == "conllu":
            others, last_lines = doc.layout.other_lines, doc.layout.last_lines
        else:
            (others, misc), last_lines = _new_lines(doc, number), []
            layers.setdefault("misc", misc)
            if doc.tag_layer in layers.keys() - FIELDS and "xpos" not in layers:
                layers["xpos"] = layers.pop(doc.tag_layer or "")
        layers["misc"], others = mentions.spell(doc, layers["misc"], others)
        if "NER" in layers:
            layers["misc"] = [_ENTITY.sub("", old).strip("|") or "_" for old in layers["misc"]]
        for name in [name for name in layers if name not in FIELDS]:
            items = zip(layers["misc"], layers[name], strict=True)
            layers["misc"] = [
                _with_item(old, name[:1].upper() + name[1:], new) for old, new in items
            ]
        layers["id"] = [str(i + 1) for start, end in pairwise(bounds) for i in range(end - start)]
        layers[WORD] = doc.words
        blank = ["_"] * bounds[-1]
        yield render(doc, [layers.get(name, blank) for name in FIELDS], "\t", others, last_lines)
    flattener.warn()
