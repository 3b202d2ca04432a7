"""What the finders of values share: forms, their context, and numbers.

Forms read the text in lower case. Every repetition in them is bounded, so a search is linear.
"""

import datetime
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import groupby, product
from typing import NamedTuple

REACH = 80  # Characters of context on each side
GAP = r"(?:(?!\n\n)\s{1,2})"
DASH = "(?: ?[-–] ?)"
_END = r"(?!\w|[.,:/]\d|-\d{3}-)"

_ONES = (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|"
    "sixteen|seventeen|eighteen|nineteen"
)
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_WORTH = {word: n for n, word in enumerate(_ONES.split("|"), 1)}
_WORTH |= {word: 10 * n for n, word in enumerate(_TENS.split("|"), 2)} | {"a": 1, "an": 1}
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
NUMBER_WORDS = f"{_ONES}|{_TENS}".split("|")
NUMBER_WORD = f"(?:{_ONES}|{_TENS})"
_ANY_WORD = rf"(?:{_ONES}|{_TENS}|hundred|{'|'.join(SCALES)})\b"
_AND = "(?:(?<=hundred)|(?<=thousand)) and "
SPELLED = rf"(?:{NUMBER_WORD}\b|a(?= {_ANY_WORD}))(?:(?:-| |{_AND}){_ANY_WORD}){{0,9}}"


class Hit(NamedTuple):
    """Where a form matched."""

    match: re.Match[str]
    text: str  # As it was written
    date: datetime.date | None  # The document's
    follows: str | None  # The label of a value that ends just before it

    def written(self, group: str | int = 0) -> str:
        return self.text[self.match.start(group) : self.match.end(group)]

    def part(self, group: str) -> str:
        """A group's text; empty if it took no part, or the form has no such group."""
        return (self.match[group] or "") if group in self.match.re.groupindex else ""

    @property
    def before(self) -> str:
        return self.match.string[max(0, self.match.start() - REACH) : self.match.start()]

    @property
    def after(self) -> str:
        return self.match.string[self.match.end() : self.match.end() + REACH]

    @property
    def previous(self) -> str:
        """The word before it, with any punctuation."""
        return "".join(self.before.rsplit(None, 1)[-1:]).lstrip("(\"“'")


class NotAValue(Exception):
    """A form matched, but the text means something else."""


class Form(NamedTuple):
    """One way to write a value. `read` gives the normal form, or None if that is uncertain."""

    label: str
    name: str
    expression: re.Pattern[str]
    read: Callable[[Hit], str | None]


def expression(pattern: str) -> re.Pattern[str]:
    """A space stands for a gap between words."""
    return re.compile(pattern.replace(" ", GAP))


def form(label: str, name: str, pattern: str, read: Callable[[Hit], str | None]) -> Form:
    return Form(label, name, expression(f"(?:{pattern}){_END}"), read)


def phrases(*choices: str) -> list[str]:
    """Every phrase with one alternative from each choice: "a|b", "c" gives "a c" and "b c"."""
    return list(map(" ".join, product(*(choice.split("|") for choice in choices))))


def any_of(openings: Iterable[str]) -> str:
    """A pattern for the openings as a trie, which reads each character once. 0 is any digit."""
    branches = []
    for char, group in groupby(sorted(set(openings)), lambda opening: opening[:1]):
        if not char:
            branches.append("(?:(?<![a-z])|(?![a-z]))")  # Not inside a word
        else:
            step = {"0": r"\d", " ": " "}.get(char, re.escape(char))
            branches.append(step + any_of(opening[1:] for opening in group))
    return f"(?:{'|'.join(reversed(branches))})" if branches[1:] else branches[0]


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def number(text: str) -> Decimal | None:
    """The worth of digits or of English words. None if it is malformed."""
    if text[0].isalpha():
        return _spelled(text)
    text = re.sub(r"\s", "", text)
    if re.fullmatch(r"(\d*|[1-9]\d{0,2}(,\d\d\d?)*,\d{3})(\.\d+)?", text):
        return Decimal(text.replace(",", ""))
    if re.fullmatch(r"(\d+|\d{1,3}(\.\d{3})+),\d\d?|\d{1,3}(\.\d{3}){2,}", text):
        return Decimal(text.replace(".", "").replace(",", "."))
    return None


def _spelled(text: str) -> Decimal | None:
    total, group, room = 0, 0, 100
    for word in re.findall(r"\w+", text):
        if word in SCALES:
            total, group, room = (
                (total + group * SCALES[word] if group else total * SCALES[word]),
                0,
                100,
            )
        elif word == "hundred":
            group, room = group * 100, 100
        elif word != "and":
            if _WORTH[word] >= room:  # "two fifty"
                return None
            group, room = group + _WORTH[word], 10 if _WORTH[word] >= 20 else 0
    return Decimal(total + group)
