"""Read grammars in NLTK's notation: `NP -> Det N [0.7] | 'she' [0.3]`."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spanwright.errors import CorpusError, DataWarning, quoted

TOLERANCE = 0.01  # How far from 1 a category's probabilities may sum, as in NLTK

_PIECE = re.compile(
    r"""(?P<arrow>->|→) | (?P<bar>\|) | (?P<comment>\#.*) | (?P<word>'[^']*'|"[^"]*")
    | (?P<probability>\[[^\]]*\]) | (?P<category>[\w/](?:(?!->)[\w/^<>$.+-])*) | (?P<other>\S)""",
    re.VERBOSE,
)
_EXAMPLE = "A rule looks like NP -> Det N | 'she', with words in quotes."


class Symbol(NamedTuple):
    name: str
    is_word: bool = False

    def __str__(self) -> str:
        quote = "" if not self.is_word else '"' if "'" in self.name else "'"
        return f"{quote}{self.name}{quote}"


class Rule(NamedTuple):
    parent: str
    children: tuple[Symbol, ...]
    probability: float | None = None

    def __str__(self) -> str:
        chance = "" if self.probability is None else f" [{self.probability!r}]"
        return f"{self.parent} -> {' '.join(map(str, self.children))}{chance}"


def read_rules(lines: Iterable[str], source: str) -> tuple[str, list[Rule]]:
    """The start symbol and the rules. A repeated rule counts once, with its probabilities added."""
    start: tuple[str, str] | None = None
    placed: list[tuple[Rule, str]] = []
    for number, line in _joined(lines):
        where = f"{source}:{number}"
        if line.startswith("%"):
            fields = line[1:].partition("#")[0].split()
            if len(fields) != 2 or fields[0] != "start":
                raise CorpusError(f"{where}: cannot read {quoted(line)}. Write it as %start S.")
            start = fields[1], where
        else:
            placed += [(rule, where) for rule in _line(line, where)]
    if not placed:
        raise CorpusError(f"{source}: there are no rules. {_EXAMPLE}")
    _check_probabilities(placed)
    defined = {rule.parent for rule, _ in placed}
    if start and start[0] not in defined:
        raise CorpusError(f"{start[1]}: the start symbol {start[0]} has no rules. Add some.")
    _warn_of_undefined(placed, defined)
    merged: dict[tuple[str, tuple[Symbol, ...]], Rule] = {}
    for rule, _ in placed:
        if (earlier := merged.get(rule[:2])) and earlier.probability:
            rule = rule._replace(probability=min(earlier.probability + (rule.probability or 0), 1))
        merged[rule[:2]] = rule
    return start[0] if start else placed[0][0].parent, list(merged.values())


def _joined(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line that says something, with its number. A last backslash continues it."""
    held: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        line = line.strip()
        if line.endswith("\\") and not line.startswith("#"):
            held.append(line[:-1])
            continue
        whole = " ".join([*held, line]).strip()
        if whole and not whole.startswith("#"):
            yield number - len(held), whole
        held = []


def _line(line: str, where: str) -> Iterator[Rule]:
    pieces = [(m.lastgroup, m[0]) for m in _PIECE.finditer(line) if m.lastgroup != "comment"]
    if [kind for kind, _ in pieces[:2]] != ["category", "arrow"]:
        raise CorpusError(
            f"{where}: {quoted(line)} does not start with one category and '->'. {_EXAMPLE}"
        )
    parent, children, probability = pieces[0][1], list[Symbol](), None
    for kind, text in [*pieces[2:], ("bar", "|")]:
        if kind == "bar":
            if not children or not all(child.name for child in children):
                raise CorpusError(
                    f"{where}: {parent} has an empty rule, which CKY cannot use. Remove it, and "
                    f"write each rule that has {parent} both with and without it."
                )
            yield Rule(parent, tuple(children), probability)
            children, probability = [], None
        elif kind == "category":
            children.append(Symbol(text))
        elif kind == "word":
            children.append(Symbol(text[1:-1], True))
        elif kind == "probability" and probability is None:
            probability = _probability(text, where)
        else:
            problem = "is never closed" if text in "'\"[" else "is out of place"
            raise CorpusError(f"{where}: {quoted(text)} {problem}. {_EXAMPLE}")


def _probability(text: str, where: str) -> float:
    try:
        value = float(text[1:-1])
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise CorpusError(
            f"{where}: {quoted(text)} is not a probability. Give a number from 0 to 1, such as "
            "[0.25]. Categories cannot have features."
        )
    return value


def _check_probabilities(placed: list[tuple[Rule, str]]) -> None:
    if all(rule.probability is None for rule, _ in placed):
        return
    totals: dict[str, float] = {}
    for rule, where in placed:
        if rule.probability is None:
            raise CorpusError(
                f"{where}: {rule} has no probability, but other rules have. Give each one, such "
                "as [0.25], or none."
            )
        totals[rule.parent] = totals.get(rule.parent, 0) + rule.probability
    for rule, where in placed:
        if abs(totals[rule.parent] - 1) > TOLERANCE + 1e-9:
            raise CorpusError(
                f"{where}: the probabilities of {rule.parent} sum to {totals[rule.parent]:.4g}. "
                "Make them sum to 1."
            )


def _warn_of_undefined(placed: list[tuple[Rule, str]], defined: set[str]) -> None:
    missing: dict[str, str] = {}
    for rule, where in placed:
        for name, is_word in rule.children:
            if not is_word and name not in defined:
                missing.setdefault(name, where)
    if missing:
        name, where = next(iter(missing.items()))
        others = f" (nor have {len(missing) - 1:,} more)" * (len(missing) > 1)
        warnings.warn(
            f"{where}: the category {name} has no rules{others}, so it matches nothing. Add some "
            f"or, if it is a word, write '{name}'.",
            DataWarning,
            stacklevel=4,
        )
