"""Translate the template files of CRF++ and Wapiti into our own lines (see docs/features.md)."""

import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from math import prod
from typing import NamedTuple

from spanwright.errors import DataWarning, TemplateError, counted, quoted
from spanwright.features.expressions import QUOTED, Expression
from spanwright.features.templates import (
    ABSOLUTE,
    COLUMN_NAME,
    MAX_ATOMS,
    MAX_OFFSET,
    Atom,
    Attribute,
    Template,
    located,
)

_KINDS = {"u": (False,), "b": (True,), "*": (False, True)}  # Whether its templates are pairwise
_SIGN = re.compile(r'[UuBb*][^#"]*%|[^#"$]*%\w\[|[UB*]\d*:?\s*(?:#|$)|[ub]\s*(?:#|$)')
_WAPITI = re.compile(r"[ub*]|[UB].*%[XtTmM]\[")
_MACRO = re.compile(
    r"%(?P<command>[xtmXTM])\[\s*(?P<absolute>@?)\s*(?P<row>[-+]?\d{1,9})\s*,"
    rf"\s*\+?(?P<column>\d{{1,9}})\s*(?:,\s*(?P<pattern>{QUOTED})\s*)?]"
)
# What would be an operator in other dialects: a repeated class, a range, a count or a choice
_OPERATOR = re.compile(
    r"(?:\\[adlpsuw]|(?<!\\)\.)\+|(?<!\\)(?:\[.*\w-\w.*]|\{\d+,?\d*}|\(.+\|.+\))"
)
_EDGE = Attribute("edge")


class Table(NamedTuple):
    """The training data, as templates that count its columns see it."""

    columns: Sequence[str] = ()  # Each one's name after a $, and "" for the words. Empty: unknown
    labels: Collection[int] = ()  # The columns to be learned
    chained: bool = False  # The learner scores transitions, whatever the templates say.

    def column(self, number: int) -> str:
        if not self.columns:
            return str(number + 1) if number else ""
        usable = ", ".join(str(n) for n in range(len(self.columns)) if n not in self.labels)
        advice = f"Columns count from 0: use {usable}"
        if number in self.labels:
            raise TemplateError(
                f"column {number} holds the labels, which a template must not read. "
                f"{advice}, or choose other labels with --label."
            )
        if number >= len(self.columns):
            raise TemplateError(
                f"there is no column {number}: the data has "
                f"{counted(len(self.columns), 'column')}. {advice}."
            )
        name = self.columns[number]
        if name and not re.fullmatch(COLUMN_NAME, name):
            raise TemplateError(
                f"column {number} is called {quoted(name)}. Rename it with letters and digits."
            )
        return name


def is_foreign(lines: Sequence[str]) -> bool:
    return any(_SIGN.match(line.strip()) for line in lines)


def translate(lines: Sequence[str], source: str, table: Table) -> list[tuple[int, str]]:
    """Our own lines, each with the number of the line that it came from."""
    lines = [line.strip() for line in lines]
    # To Wapiti any # begins a comment. To CRF++ it is text, which may part two macros.
    is_wapiti = any(_WAPITI.match(line) and not _is_ours(line) for line in lines)
    stop = re.compile("[%#]" if is_wapiti else r"%|(?<=\s)#")
    translated = []
    # Lines with the same text around their macros make the same strings, and so share weights.
    groups: dict[tuple[str, ...], dict[tuple[Atom, ...], int]] = {}
    for number, line in enumerate(lines, 1):
        if _is_ours(line):
            translated.append((number, line))
            continue
        with located(source, number):
            texts, macros = _split(line, stop)
            atoms = tuple(_atom(macro, table, f"{source}:{number}") for macro in macros)
        groups.setdefault(texts, {}).setdefault(atoms, number)
    made: dict[Template, int] = {}
    for texts, members in groups.items():
        for pairwise in _KINDS[texts[0][0]]:
            made.setdefault(_joined(list(members), pairwise), min(members.values()))
    if table.chained and not any(template.pairwise for template in made):
        warnings.warn(
            f"{source} has no B line, so CRF++ and Wapiti would label each token alone. This "
            "learner scores transitions all the same: add the line B, or use --learner logistic.",
            DataWarning,
            stacklevel=2,
        )
    # Plain transitions need no template: every chain has them.
    translated += [
        (n, str(t)) for t, n in (*made.items(), *_edges(made)) if t.atoms or not t.pairwise
    ]
    return translated if made.keys() != {Template((), True)} else [*translated, (1, "bias")]


def _is_ours(line: str) -> bool:
    """Whether this is blank, a comment, or one of our own templates among the others."""
    text = line.partition("#")[0].strip()
    if not text or text == "bias":
        return True
    if text[0].lower() in _KINDS:
        return "%" not in text and text[-1] in "]}"
    return "%" not in text.partition('"')[0]


def _split(line: str, stop: re.Pattern[str]) -> tuple[tuple[str, ...], list[re.Match[str]]]:
    """A line's macros, after the texts around them."""
    if line[0].lower() not in _KINDS:
        raise TemplateError(
            f"{quoted(line)} starts with {quoted(line[0])}. Start it with U for a weight for each "
            "label, B for each pair of labels, or * for both."
        )
    line, texts, macros, position = line[0].lower() + line[1:], [], [], 0
    while (found := stop.search(line, position)) and found[0] == "%":
        macro = _MACRO.match(line, found.start())
        if not macro or (macro["command"] in "xX") == bool(macro["pattern"]):
            raise TemplateError(
                f"cannot read {quoted(line[found.start() :])}. Each % starts a macro: write "
                '%x[row,column], %t[row,column,"pattern"] or %m[row,column,"pattern"].'
            )
        texts.append(line[position : macro.start()])
        macros.append(macro)
        position = macro.end()
    if len(macros) > MAX_ATOMS:
        raise TemplateError(
            f"this line has {len(macros)} macros, but the limit is {MAX_ATOMS}. Remove some."
        )
    return (*texts, line[position : found.start() if found else None].rstrip()), macros


def _atom(macro: re.Match[str], table: Table, where: str) -> Atom:
    command, row, pattern = macro["command"], int(macro["row"]), macro["pattern"]
    if abs(row) > MAX_OFFSET:
        raise TemplateError(f"the row {row} is too far. Use -{MAX_OFFSET} to {MAX_OFFSET}.")
    if macro["absolute"]:
        row += ABSOLUTE if row >= 0 else -ABSOLUTE
    if not pattern:
        name = "word" if command == "x" else "lower"
    else:
        Expression(pattern[1:-1])  # Checks it.
        if operator := _OPERATOR.search(pattern):
            warnings.warn(
                f"{where}: as in Wapiti, + [ ] ( ) | and {{ }} are plain characters, also in "
                f"{operator[0]}. Only * and ? repeat: write \\d\\d* for one digit or more.",
                DataWarning,
                stacklevel=2,
            )
        name = f"{'test' if command in 'tT' else 'match'}({pattern})" + ".lower" * (command == "M")
    return Atom(Attribute(name, table.column(int(macro["column"]))), (row,))


def _joined(members: list[tuple[Atom, ...]], pairwise: bool) -> Template:
    """One template for the lines that share weights: with bags, if those can say it."""
    first, *others = members
    if not others:
        return Template(_with_edges(first), pairwise)
    bags = [sorted(set(atoms)) for atoms in zip(*members, strict=True)]
    alike = all(bag[0].attribute == bag[-1].attribute for bag in bags)
    if alike and prod(map(len, bags)) == len(members):
        atoms = (Atom(bag[0].attribute, tuple(atom.offsets[0] for atom in bag)) for bag in bags)
        return Template(tuple(atoms), pairwise)
    return Template(first, pairwise, tuple(others))


def _passed(atoms: Sequence[Atom]) -> list[int]:
    """The offsets between a token and the cells that %x reads.

    Outside the sentence, CRF++ and Wapiti tell the distance (_B-2), where we have only <s>.
    Knowing which of these offsets are outside tells the same.
    """
    read = [o for a in atoms if not a.attribute.search for o in a.offsets if abs(o) < ABSOLUTE]
    return [o for o in range(min([0, *read]) + 1, max([0, *read])) if o]


def _with_edges(atoms: tuple[Atom, ...]) -> tuple[Atom, ...]:
    """A conjunction across tokens takes an `edge` for each gap, if there is room."""
    read = {atom.offsets[0] for atom in atoms}
    edges = tuple(Atom(_EDGE, (offset,)) for offset in _passed(atoms) if offset not in read)
    return atoms + edges if len(read) > 1 and len(atoms + edges) <= MAX_ATOMS else atoms


def _edges(made: dict[Template, int]) -> Iterator[tuple[Template, int]]:
    """For the other templates, each `edge` stands alone, unless one of them already shows it."""
    shown = {(t.pairwise, t.atoms[0].offsets) for t in made if len(t.all_atoms) == 1}
    for template, number in made.items():
        own = {atom.offsets for atom in template.atoms if not template.others}
        for offset in _passed(template.all_atoms):
            if (template.pairwise, (offset,)) not in shown and (offset,) not in own:
                yield Template((Atom(_EDGE, (offset,)),), template.pairwise), number
