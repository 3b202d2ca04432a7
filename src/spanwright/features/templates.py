"""Feature templates, and the small language that writes them (see docs/features.md)."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, groupby, product
from typing import NamedTuple

from spanwright.errors import TemplateError, choices, quoted
from spanwright.features.expressions import QUOTED, Expression

Functions = Mapping[str, Callable[[str], object]]

# In the order of the codes that attributes.py switches on.
ATTRIBUTES: tuple[str, ...] = ("word", "lower", "prefix", "suffix", "shape", "pattern")
ATTRIBUTES += ("case", "hyphen", "digits", "length", "edge")
# Columns that are worked out, and need not be given. Their names get an @, which no file's has.
DERIVED: tuple[str, ...] = ("gazetteer", "regex", "elsewhere", "cluster", "head", "object")
# Those that only some tasks work out, and what has them
TASK_COLUMNS = {
    "char": "the task classify",
    **dict.fromkeys(("side", "shared", "overlap"), "pairs of texts to classify"),
    "target": "the task sense",
    "tag": "the task sense, with --tagger,",
}
DERIVED += tuple(TASK_COLUMNS)
CHARACTER = "@char"
VECTOR, TRANSITION = "vector", "transition"
MAX_OFFSET = 50
MAX_ATOMS = 8
MAX_SLOTS = 500  # For labels, and as many again for pairs of labels
ABSOLUTE = 1000  # The position @n is kept as the offset ABSOLUTE + n, and @-n as -ABSOLUTE - n.
COLUMN_NAME = r"[^\s.\[{@#&]+"

_SEARCH = rf"(?:test|match)\({QUOTED}\)"
_ATOM = re.compile(
    rf"(?:(?:\$(?P<column>{COLUMN_NAME})|(?P<derived>{'|'.join(DERIVED)})\b)\.?)?"
    rf"(?P<name>{_SEARCH}(?:\.lower)?|\w*)"
    r"\s*(?:\[(?P<each>[^]]*)]|\{(?P<bag>[^}]*)})"
)
_OFFSETS = re.compile(r"\s*([-+]?\d{1,9})\s*(?:\.\.\s*([-+]?\d{1,9})\s*)?")
_POSITION = re.compile(r"\s*@([-+]?\d{1,9})\s*")
_SHORTHAND = re.compile(r"(words|characters|affixes)\s+(\d{1,9})\s*(?:(?:\.\.|-)\s*(\d{1,9}))?")
_RELATIONS = (
    "lower[0] & $deprel[0]",
    "$deprel[0] & head.lower[0]",
    "lower[0] & $deprel[0] & head.lower[0]",
    "object.lower[0]",
)
_AFFIX = re.compile(r"(prefix|suffix)([1-9]\d?)")


class Attribute(NamedTuple):
    """A function of one token: a built-in or a user's, of the word or of another column."""

    name: str
    column: str = ""

    def __str__(self) -> str:
        if not self.column:
            return self.name
        column = self.column[1:] if self.column[0] == "@" else f"${self.column}"
        return column if self.name == "word" else f"{column}.{self.name}"

    @property
    def code(self) -> tuple[int, int] | None:
        """A built-in's place in ATTRIBUTES, and its size if it is an affix."""
        if affix := _AFFIX.fullmatch(self.name):
            return ATTRIBUTES.index(affix[1]), int(affix[2])
        if self.name in ATTRIBUTES and self.name not in ("prefix", "suffix"):
            return ATTRIBUTES.index(self.name), 0
        return None

    @property
    def search(self) -> tuple[str, str] | None:
        """For a regular expression: "test" or "match", and the pattern."""
        kind, _, rest = self.name.partition('("')
        return (kind, rest.rpartition('")')[0]) if rest else None


class Atom(NamedTuple):
    """An attribute at one offset, or at several that share their weights: a bag."""

    attribute: Attribute
    offsets: tuple[int, ...]

    def __str__(self) -> str:
        near = [offset for offset in self.offsets if abs(offset) < ABSOLUTE]
        runs = groupby(enumerate(near), lambda pair: pair[1] - pair[0])
        ends = ([offset for _, offset in run] for _, run in runs)
        parts = [f"{run[0]}..{run[-1]}" if run[1:] else str(run[0]) for run in ends]
        fixed = (offset for offset in self.offsets if abs(offset) >= ABSOLUTE)
        listed = ",".join(parts + [f"@{o - ABSOLUTE if o > 0 else o + ABSOLUTE}" for o in fixed])
        return f"{self.attribute}" + (f"{{{listed}}}" if len(self.offsets) > 1 else f"[{listed}]")


class Template(NamedTuple):
    """A conjunction of atoms. Each combination of their values is one feature."""

    atoms: tuple[Atom, ...]
    pairwise: bool = False  # Its features have a weight for each pair of neighbouring labels.
    others: tuple[tuple[Atom, ...], ...] = ()  # Conjunctions as long, which share its weights

    def __str__(self) -> str:
        body = " | ".join(" & ".join(map(str, atoms)) for atoms in (self.atoms, *self.others))
        return f"{TRANSITION} & " * self.pairwise + (body or "bias")

    @property
    def all_atoms(self) -> tuple[Atom, ...]:
        return tuple(chain(self.atoms, *self.others))

    @property
    def is_vector(self) -> bool:
        return any(atom.attribute.name == VECTOR for atom in self.atoms)

    @property
    def reads_characters(self) -> bool:
        return any(atom.attribute.column == CHARACTER for atom in self.atoms)

    @property
    def ngram_of(self) -> Attribute | None:
        """The one attribute that it reads, if it does so at tokens that follow each other."""
        attributes, offsets = ([atom[field] for atom in self.atoms] for field in (0, 1))
        first = self.atoms[0].offsets[0] if self.atoms else 0
        is_run = offsets == [(first + n,) for n in range(len(offsets))]
        is_plain = len(set(attributes)) == 1 and not self.others and abs(first) < ABSOLUTE
        return self.atoms[0].attribute if is_run and is_plain else None

    def placements(self) -> Iterator[tuple[tuple[Attribute, int], ...]]:
        """Each way to give every atom one offset. A token has a feature for each."""
        for atoms in (self.atoms, *self.others):
            yield from product(*([(a.attribute, offset) for offset in a.offsets] for a in atoms))


@contextmanager
def located(source: str, line: int) -> Iterator[None]:
    """Put a line's place in front of what is wrong with it."""
    try:
        yield
    except TemplateError as error:
        raise TemplateError(f"{source}:{line}: {error}") from None


def parse_templates(
    lines: Iterable[str],
    functions: Collection[str] = (),
    default: str = "",
    source: str = "features",
) -> list[Template]:
    """The distinct templates that these lines stand for. The line 'default' adds `default`."""
    return parse_numbered(enumerate(lines, 1), functions, default, source)


def parse_numbered(
    lines: Iterable[tuple[int, str]], functions: Collection[str], default: str, source: str
) -> list[Template]:
    templates: dict[Template, None] = {}
    slots = [0, 0]
    for number, line in lines:
        with located(source, number):
            for template in _expand(_split(line, "#")[0], functions, default):
                if template not in templates:
                    templates[template] = None
                    for _ in template.placements():
                        slots[template.pairwise] += 1
                        if max(slots) > MAX_SLOTS:
                            raise TemplateError(
                                f"this makes more than {MAX_SLOTS} features for each token, "
                                "which is the limit. Use fewer templates, or narrower ranges."
                            )
    if not templates:
        raise TemplateError(f"{source}: there are no templates. Add one, or the line 'default'.")
    return list(templates)


def is_shorthand(line: str) -> bool:
    return line in ("default", "relations") or bool(_SHORTHAND.fullmatch(line))


def _split(text: str, separator: str) -> list[str]:
    """The stripped parts between matches of the separator, outside regular expressions."""
    cuts = [m.span() for m in re.finditer(f"{_SEARCH}|({separator})", text) if m[1]]
    ends = [0, *chain(*cuts), len(text)]
    return [text[start:end].strip() for start, end in zip(ends[::2], ends[1::2], strict=True)]


def _expand(line: str, functions: Collection[str], default: str) -> Iterable[Template]:
    if not line:
        return []
    if line == "default":
        return parse_templates(default.splitlines())
    if line == "bias":
        return [Template(())]
    if line == "relations":
        return parse_templates(_RELATIONS)
    if match := _SHORTHAND.fullmatch(line):
        return parse_templates(_spelled_out(match[1], int(match[2]), int(match[3] or match[2])))
    first, *others = (_split(side, "&") for side in _split(line, r"(?<=[]}])\s*\|"))
    pairwise = first[0] == TRANSITION and len(first) > 1
    size = len(first) - pairwise
    if size > MAX_ATOMS:
        raise TemplateError(f"a template joins at most {MAX_ATOMS} parts. Remove some.")
    parts = list(chain(first, *others))
    atoms = [_atoms(part, functions) for part in parts[pairwise:]]
    for atom, *_ in atoms:
        if atom.attribute.name == VECTOR and (
            parts[1:] or atom.attribute.column or atom.offsets[1:]
        ):
            raise TemplateError("a word's vector stands alone, as in vector[-1..1].")
    if len({options[0].attribute.column == CHARACTER for options in atoms}) > 1:
        raise TemplateError("char joins only with char, as in char[0] & char[1].")
    if not others:
        return (Template(chosen, pairwise) for chosen in product(*atoms))
    if any(len(side) != size for side in others) or any(options[1:] for options in atoms):
        raise TemplateError(
            "each side of | must be one template with equally many parts, as in "
            "word[-1] & word[0] | word[0] & word[1]."
        )
    sides = [tuple(chain(*atoms[start : start + size])) for start in range(0, len(atoms), size)]
    return [Template(sides[0], pairwise, tuple(sides[1:]))]


def _spelled_out(kind: str, shortest: int, longest: int) -> list[str]:
    if not 1 <= shortest <= longest <= MAX_ATOMS:
        raise TemplateError(f"give {kind} lengths from 1 to {MAX_ATOMS}, as in '{kind} 1..3'.")
    sizes = range(shortest, longest + 1)
    if kind == "affixes":
        return [f"{end}{size}[0]" for end in ("prefix", "suffix") for size in sizes]
    name = "lower" if kind == "words" else "char"
    return [" & ".join(f"{name}[{offset}]" for offset in range(size)) for size in sizes]


def _atoms(text: str, functions: Collection[str]) -> list[Atom]:
    match = _ATOM.fullmatch(text)
    if not match or not (match["name"] or match["column"] or match["derived"]):
        raise TemplateError(
            f"cannot read {quoted(text)}. Write one template on a line, such as lower[-1], "
            "suffix3[-1..1], lower{-3..3}, $2[0] or shape[0] & shape[1]."
        )
    column = f"@{match['derived']}" if match["derived"] else match["column"] or ""
    attribute = Attribute(match["name"] or "word", column)
    if attribute.search:
        Expression(attribute.search[1])  # Checks it.
    elif attribute.code is None and attribute.name not in (*functions, VECTOR):
        known = [name + "3" * name.endswith("fix") for name in ATTRIBUTES]
        raise TemplateError(
            f"there is no attribute {quoted(attribute.name)}. "
            f"{choices(attribute.name, [*known, *DERIVED, VECTOR, *functions])} "
            "Start a column's name with $, and pass your own functions with --functions."
        )
    if match["bag"] is not None:
        return [Atom(attribute, _offsets(match["bag"]))]
    return [Atom(attribute, (offset,)) for offset in _offsets(match["each"])]


def _offsets(text: str) -> tuple[int, ...]:
    offsets: set[int] = set()
    for part in text.split(","):
        if (match := _POSITION.fullmatch(part)) and abs(position := int(match[1])) <= MAX_OFFSET:
            offsets.add(position + (ABSOLUTE if position >= 0 else -ABSOLUTE))
            continue
        match = _OFFSETS.fullmatch(part)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not -MAX_OFFSET <= low <= high <= MAX_OFFSET:
            raise TemplateError(
                f"cannot use {quoted(part.strip())} as an offset. Write a number from "
                f"-{MAX_OFFSET} to {MAX_OFFSET}, a rising range such as -2..2, or a position "
                "such as @1."
            )
        offsets.update(range(low, high + 1))
    return tuple(sorted(offsets))
