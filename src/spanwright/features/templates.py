"""Feature templates, and the small language that writes them (see docs/features.md)."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import groupby, product
from typing import NamedTuple

from spanwright.errors import TemplateError, choices, quoted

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
MAX_SLOTS = 500

_ATOM = re.compile(
    rf"(?:(?:\$(?P<column>[^\s.\[{{@]+)|(?P<derived>{'|'.join(DERIVED)})\b)\.?)?"
    r"(?P<name>\w*)\s*(?:\[(?P<each>[^]]*)]|\{(?P<bag>[^}]*)})"
)
_OFFSETS = re.compile(r"\s*([-+]?\d{1,9})\s*(?:\.\.\s*([-+]?\d{1,9})\s*)?")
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


class Atom(NamedTuple):
    """An attribute at one offset, or at several that share their weights: a bag."""

    attribute: Attribute
    offsets: tuple[int, ...]

    def __str__(self) -> str:
        runs = groupby(enumerate(self.offsets), lambda pair: pair[1] - pair[0])
        ends = ([offset for _, offset in run] for _, run in runs)
        listed = ",".join(f"{run[0]}..{run[-1]}" if run[1:] else str(run[0]) for run in ends)
        return f"{self.attribute}" + (f"{{{listed}}}" if len(self.offsets) > 1 else f"[{listed}]")


class Template(NamedTuple):
    """A conjunction of atoms. Each combination of their values is one feature."""

    atoms: tuple[Atom, ...]
    pairwise: bool = False  # Its features have a weight for each pair of neighbouring labels.

    def __str__(self) -> str:
        return " & ".join([TRANSITION] * self.pairwise + list(map(str, self.atoms))) or "bias"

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
        return self.atoms[0].attribute if is_run and len(set(attributes)) == 1 else None

    def placements(self) -> Iterable[tuple[int, ...]]:
        """Each way to give every atom one offset. A token has a feature for each."""
        return product(*(atom.offsets for atom in self.atoms))


def parse_templates(
    lines: Iterable[str],
    functions: Collection[str] = (),
    default: str = "",
    source: str = "features",
) -> list[Template]:
    """The distinct templates that these lines stand for. The line 'default' adds `default`."""
    templates: dict[Template, None] = {}
    slots = 0
    for number, line in enumerate(lines, 1):
        try:
            for template in _expand(line.partition("#")[0].strip(), functions, default):
                if template not in templates:
                    templates[template] = None
                    for _ in template.placements():
                        slots += 1
                        if slots > MAX_SLOTS:
                            raise TemplateError(
                                f"this makes more than {MAX_SLOTS} features for each token, "
                                "which is the limit. Use narrower ranges."
                            )
        except TemplateError as error:
            raise TemplateError(f"{source}:{number}: {error}") from None
    if not templates:
        raise TemplateError(f"{source}: there are no templates. Add one, or the line 'default'.")
    return list(templates)


def is_shorthand(line: str) -> bool:
    return line in ("default", "relations") or bool(_SHORTHAND.fullmatch(line))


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
    parts = [part.strip() for part in line.split("&")]
    pairwise = parts[0] == TRANSITION and len(parts) > 1
    if len(parts) > MAX_ATOMS:
        raise TemplateError(f"a template joins at most {MAX_ATOMS} parts. Remove some.")
    atoms = [_atoms(part, functions) for part in parts[pairwise:]]
    for atom, *_ in atoms:
        if atom.attribute.name == VECTOR and (
            parts[1:] or atom.attribute.column or atom.offsets[1:]
        ):
            raise TemplateError("a word's vector stands alone, as in vector[-1..1].")
    if len({options[0].attribute.column == CHARACTER for options in atoms}) > 1:
        raise TemplateError("char joins only with char, as in char[0] & char[1].")
    return (Template(chosen, pairwise) for chosen in product(*atoms))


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
    if attribute.code is None and attribute.name not in (*functions, VECTOR):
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
        match = _OFFSETS.fullmatch(part)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not -MAX_OFFSET <= low <= high <= MAX_OFFSET:
            raise TemplateError(
                f"cannot use {quoted(part.strip())} as an offset. Write a number from "
                f"-{MAX_OFFSET} to {MAX_OFFSET}, or a rising range such as -2..2."
            )
        offsets.update(range(low, high + 1))
    return tuple(sorted(offsets))
