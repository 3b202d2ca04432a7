"""The columns of CoNLL-2005 and CoNLL-2012: a parse, a column for each predicate, coreference."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from spanwright import spans
from spanwright.arrays import bounds_of
from spanwright.doc import COREF, LINKS, WORD, Doc, FrameLayer, Layout, SpanLayer
from spanwright.errors import CorpusError, counted, quoted
from spanwright.formats import starred
from spanwright.formats.blocks import MAX_DOCUMENT, Block
from spanwright.formats.options import Reading, Writing
from spanwright.formats.starred import Stretch

FORMAT = "conll2012"
# The columns that are read into layers of their own, and written from those
_PARSE, _ENTITIES, _TARGET, _SENSE, _ROLESET = "parse", "entities", "target", "sense", "roleset"
_IDS = ("document", "part", "number")
_ONTONOTES = (*_IDS, WORD, "xpos", _PARSE, _TARGET, _SENSE, "word_sense", "speaker", _ENTITIES)
_PROPBANK = (*_IDS, WORD, "xpos", _PARSE, "frame_file", _ROLESET)
_SPAN_COLUMNS = {"spans": _ENTITIES, COREF: COREF}
_STARRED = re.compile(r"(\([^\s()*]+)*\*([^\s()*]*\))*")
_ROW = "row"  # Among a predicate's extra fields: which of its words names it, if not the first
_NONE = ("-", "_")


def _fields(line: str) -> list[str]:
    return [x.strip() for x in line.strip().split("\t")] if "\t" in line.strip() else line.split()


def _is_comment(line: str) -> bool:
    return line.startswith(("#begin", "#end", "# ")) and "*" not in line


def recognises(head: list[str]) -> bool:
    if any(line.startswith("#begin document") for line in head[:5]):
        return True
    rows = [line.split() for line in head[:200] if line.strip() and not _is_comment(line)]
    marked = sum(any(map(_STARRED.fullmatch, row[1:])) for row in rows)
    return 2 * marked > len(rows) and any("(V*" in line or "(TOP" in line for line in head)


def _blocks(lines: Iterable[str], source: str) -> Iterator[Block]:
    block = Block(1)
    for number, line in enumerate(chain(lines, [""]), 1):
        if line.strip() and not _is_comment(line):
            block.rows.append(_fields(line))
            if len(block.rows[-1]) != len(block.rows[0]):
                raise CorpusError(
                    f"{source}:{number}: this row has {counted(len(block.rows[-1]), 'column')}, "
                    f"but the first of its sentence has {len(block.rows[0])}. Make them equal."
                )
            continue
        if block.rows:
            yield block
            block = Block(number)
        block.line = number + 1 if not block.others and not line.strip() else block.line
        if line.startswith("#begin"):
            block.line, block.others = number, [(0, line)]


class _Columns(NamedTuple):
    names: tuple[str, ...]  # Of those before the predicates' own
    has_coref: bool

    @classmethod
    def of(cls, blocks: list[Block]) -> "_Columns":
        tables = [list(zip(*block.rows, strict=True)) for block in blocks]
        first = tables[0]
        numbered = len(first) > 4 and all(map(str.isdecimal, first[1] + first[2]))
        has_coref = numbered and all("*" not in table[-1][0] for table in tables)
        has_coref &= min(map(len, tables)) != len(_PROPBANK) and len(first) > 4
        width = min(
            next(
                (n for n, cells in enumerate(table) if "(V*" in "".join(cells)),
                len(table) - has_coref,
            )
            for table in tables
        )
        if numbered and width in (len(_ONTONOTES), len(_PROPBANK)):
            return cls(_ONTONOTES if width == len(_ONTONOTES) else _PROPBANK, has_coref)
        names = [*_IDS * numbered, WORD][:width]
        for n in range(len(names), width):
            cells = [cell for table in tables for cell in table[n]]
            is_starred, name = all(map(_STARRED.fullmatch, cells)), f"column{n + 1}"
            if is_starred and all(starred.is_parse(table[n]) for table in tables):
                name = _PARSE
            elif n == width - 1 and not is_starred and not has_coref:
                name = _TARGET
            elif n == width - 2 and all(x in _NONE or x.isdecimal() or x == "XX" for x in cells):
                name = _SENSE
            elif names[-1] == WORD and not is_starred:
                name = "xpos"
            names.append(f"column{n + 1}" if name in names else name)
        return cls((_TARGET,) if width == 1 else tuple(names), has_coref)


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    blocks = _blocks(chain(head, rest), source)
    first = [block for _, block in zip(range(50), blocks, strict=False)]
    if not first:
        return
    columns, group, size = _Columns.of(first), list[Block](), 0
    for block in chain(first, blocks):
        if len(block.rows[0]) < len(columns.names) + columns.has_coref:
            raise CorpusError(
                f"{source}:{block.line}: this sentence has {len(block.rows[0])} columns, "
                f"but the others have {len(columns.names) + columns.has_coref} or more."
            )
        goes_on = group and columns.names[0] == _IDS[0] and block.rows[0][0] == group[0].rows[0][0]
        if group and (
            block.others or not goes_on or (size > MAX_DOCUMENT and not columns.has_coref)
        ):
            yield _doc(group, columns, source)
            group, size = [], 0
        group.append(block)
        size += len(block.rows)
    yield _doc(group, columns, source)


def _doc(blocks: list[Block], columns: _Columns, source: str) -> Doc:
    names, rows = columns.names, [row for block in blocks for row in block.rows]
    cells = dict(zip(names, map(list, zip(*rows, strict=False)), strict=False))
    words = cells.pop(WORD, ["_"] * len(rows))
    bounds = bounds_of(len(block.rows) for block in blocks).tolist()
    doc = Doc.from_sentences((words[start:end], None) for start, end in pairwise(bounds))
    doc.source, doc.line = source, blocks[0].line
    doc.layout = Layout(
        FORMAT, (*names, *[COREF] * columns.has_coref), "xpos" if "xpos" in names else None, None,
        "\t", [block.line for block in blocks], [block.others for block in blocks],
    )  # fmt: skip
    parse, entities = cells.pop(_PARSE, None), cells.pop(_ENTITIES, None)
    if parse and all(starred.is_parse(parse[start:end]) for start, end in pairwise(bounds)):
        tags = cells.get("xpos", ["X"] * len(words))
        doc.trees = [starred.tree(doc, parse, tags, start, end) for start, end in pairwise(bounds)]
    elif parse and any("(" in cell for cell in parse):
        starred.stretches(doc, parse, 0)
        raise CorpusError(f"{doc.where()}: not every sentence here has a whole parse. Complete it.")
    if entities and entities[0] not in _NONE:
        doc.span_layers["spans"] = _layer(doc, starred.stretches(doc, entities, 0))
    if columns.has_coref:
        doc.span_layers[COREF] = _layer(doc, starred.mentions(doc, [row[-1] for row in rows]))
    if cells.keys() & {_TARGET, _ROLESET}:
        doc.frame_layer = _frames(doc, blocks, columns, _rolesets(cells))
    doc.token_layers = {name: x for name, x in cells.items() if name not in (_SENSE, _ROLESET)}
    if _TARGET in cells:  # OntoNotes also has there the lemmas of words with senses.
        doc.token_layers["lemma"] = doc.token_layers.pop(_TARGET)
    return doc


def _rolesets(cells: dict[str, list[str]]) -> list[str]:
    """Each token's roleset, or ""."""
    if _ROLESET in cells or _SENSE not in cells:
        return ["" if x in _NONE else x for x in cells.get(_ROLESET) or cells[_TARGET]]
    both = zip(cells[_TARGET], cells[_SENSE], strict=True)
    unnumbered = "word_sense" not in cells
    return [
        f"{lemma}.{sense}" if sense not in _NONE else lemma * (unnumbered and lemma not in _NONE)
        for lemma, sense in both
    ]


def _layer(doc: Doc, stretches: list[Stretch]) -> SpanLayer:
    tokens = np.array([stretch[:2] for stretch in stretches], np.int64).reshape(-1, 2)
    return spans.of_tokens(doc, tokens, [stretch[2] for stretch in stretches])


def _frames(doc: Doc, blocks: list[Block], columns: _Columns, rolesets: list[str]) -> FrameLayer:
    predicates: list[Stretch] = []
    arguments: list[list[Stretch]] = []
    rows: list[dict[str, int]] = []
    for block, (start, end) in zip(blocks, pairwise(doc.sentence_bounds.tolist()), strict=True):
        table = list(zip(*block.rows, strict=True))
        table = table[len(columns.names) : len(table) - columns.has_coref]
        named = [t for t in range(start, end) if rolesets[t]]
        found = [starred.stretches(doc, cells, start) for cells in table]
        if len(found) != len(named) and len(found := list(filter(None, found))) != len(named):
            raise CorpusError(
                f"{doc.where(start)}: this sentence names {counted(len(named), 'predicate')}, but "
                f"has {counted(len(found), 'column')} of arguments. Give one for each."
            )
        for token, stretches in zip(named, found, strict=True):
            own = next((x for x in stretches if x[2] == "V"), None)
            predicates.append((*(own or (token, token + 1))[:2], rolesets[token]))
            rows.append({_ROW: token - own[0]} if own and token != own[0] else {})
            arguments.append([x for x in stretches if x is not own])
    flat = _layer(doc, list(chain.from_iterable(arguments)))
    return FrameLayer(
        _layer(doc, predicates)._replace(extras=rows), flat, bounds_of(map(len, arguments))
    )


def _stretches(doc: Doc, layer: SpanLayer | None) -> list[Stretch]:
    if layer is None:
        return []
    tokens = spans.covering_tokens(doc, layer).tolist()
    return [(start, end, label) for (start, end), label in zip(tokens, layer.labels, strict=True)]


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    """In the layout that a Doc was read with, or else in that of CoNLL-2012."""
    flattener = spans.Flattener()
    for number, doc in enumerate(docs):
        flattener.leave_out(doc, LINKS)
        own = doc.layout if doc.layout and doc.layout.format == FORMAT else None
        names = list(own.columns if own else (*_ONTONOTES, COREF))
        needed = {column for layer, column in _SPAN_COLUMNS.items() if layer in doc.span_layers}
        if needed - set(names) and names[0] == _IDS[0]:
            names = [*_ONTONOTES, *{COREF} & {*needed, *names}]
        if doc.frame_layer and not {_TARGET, _ROLESET} & set(names):
            names.insert(len(names) - (COREF in names), _TARGET)
        name = "_".join(str(doc.meta.get("id", f"document{number}")).split())
        cells, columns = _cells(doc, name, names), _argument_columns(doc)
        begun = [line for lines in own.other_lines for _, line in lines] if own else []
        lines = begun or [
            f"#begin document ({x}); part 000" for x in cells[_IDS[0]][:1] if COREF in names
        ]
        for (start, end), extra in zip(
            pairwise(doc.sentence_bounds.tolist()), columns, strict=True
        ):
            table = [cells[name][start:end] for name in names]
            table[len(names) - (COREF in names) : len(names) - (COREF in names)] = extra
            lines += [*map("\t".join, zip(*table, strict=True)), ""]
        yield (
            "\n".join([*lines, *["#end document"] * lines[0].startswith("#begin"), ""])
            if lines
            else ""
        )
    flattener.warn()


def _cells(doc: Doc, name: str, names: list[str]) -> dict[str, list[str]]:
    count, sentences = len(doc.words), list(pairwise(doc.sentence_bounds.tolist()))
    cells = {column: ["-"] * count for column in (*names, _TARGET, _SENSE, _ROLESET)}
    cells |= {_IDS[0]: [name] * count, _IDS[1]: ["0"] * count}
    cells[_IDS[2]] = [str(t - start) for start, end in sentences for t in range(start, end)]
    if doc.trees:
        cells["xpos"] = [tag for tree in doc.trees for tag in tree.bare().tags]
    cells |= {k: list(values) for k, values in doc.token_layers.items() if k in names}
    cells[WORD] = ["_".join(word.split()) or "_" for word in doc.words]
    cells[_PARSE] = (
        [x for tree in doc.trees for x in starred.parse_cells(tree)] if doc.trees else ["*"] * count
    )
    cells[_ENTITIES] = starred.cells(_stretches(doc, doc.span_layers.get("spans")), 0, count)
    cells[COREF] = starred.mention_cells(_stretches(doc, doc.span_layers.get(COREF)), count)
    lemmas = doc.token_layers.get("lemma") if doc.layout and doc.layout.format == FORMAT else None
    if lemmas and "word_sense" in names:
        cells[_TARGET] = list(lemmas)
    for token, (_, _, label) in _predicates(doc):
        roleset = "_".join(label.split())
        lemma, dot, sense = roleset.rpartition(".")
        cells[_ROLESET][token] = cells[_TARGET][token] = roleset
        if _SENSE in names:
            cells[_TARGET][token] = lemma if dot else roleset
            cells[_SENSE][token] = sense if dot else "XX" if "word_sense" in names else "-"
    return cells


def _predicates(doc: Doc) -> list[tuple[int, Stretch]]:
    """Each with the row that names it."""
    if doc.frame_layer is None:
        return []
    found, taken, layer = [], set[int](), doc.frame_layer.predicates
    for stretch, extra in zip_longest(_stretches(doc, layer), layer.extras or ()):
        row = extra.get(_ROW) if extra and layer.tokens is not None else None
        rows = range(*stretch[:2]) if row is None else [stretch[0] + row]
        token = next((t for t in rows if t not in taken), None)
        if token is None:
            raise CorpusError(
                f"{doc.where(stretch[0])}: {quoted(stretch[2])} covers no word, or shares its word "
                "with another predicate, which these columns cannot hold. Write JSONL instead."
            )
        taken.add(token)
        found.append((token, stretch))
    return found


def _argument_columns(doc: Doc) -> list[list[list[str]]]:
    """For each sentence, a column for each predicate."""
    bounds = doc.sentence_bounds
    columns: list[list[list[str]]] = [[] for _ in bounds[1:]]
    if doc.frame_layer:
        arguments, owned = _stretches(doc, doc.frame_layer.arguments), doc.frame_layer.bounds
        for n, (token, own) in sorted(enumerate(_predicates(doc)), key=lambda item: item[1][0]):
            sentence = int(bounds.searchsorted(token, "right")) - 1
            start, end = bounds[sentence : sentence + 2].tolist()
            mine = [(*own[:2], "V"), *arguments[owned[n] : owned[n + 1]]]
            if not starred.nest(mine) or any(a < start or b > end for a, b, _ in mine):
                raise CorpusError(
                    f"{doc.where(token)}: an argument of {quoted(own[2])} lies outside its "
                    "sentence or partly over another, which these columns cannot hold. Write "
                    "JSONL instead."
                )
            columns[sentence].append(starred.cells(mine, start, end))
    return columns
