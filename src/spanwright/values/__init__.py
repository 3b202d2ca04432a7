"""Find dates, times, money, percentages, phone numbers and addresses in English text.

One quick search finds where a value could begin. Only there are the forms tried.
"""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

from spanwright.errors import SpanwrightError, quoted
from spanwright.values import amounts, contacts, dates, times
from spanwright.values.forms import NUMBER_WORDS, Hit, NotAValue, any_of, expression

LABELS = ("DATE", "TIME", "MONEY", "PERCENT", "PHONE", "EMAIL", "URL")

_KINDS = dates, times, amounts, contacts
_FORMS = [form for kind in _KINDS for form in kind.FORMS]
_OPENINGS = ["0", *NUMBER_WORDS, *(opening for kind in _KINDS for opening in kind.OPENINGS)]
_OPENING = expression(rf"[^a-z0-9#](?={any_of(_OPENINGS)})(?<!\w)")
_INSIDE_CODE = re.compile(r"(?<=\d[.,:/])\d|(?<=\w-)(?<!mid-)\d|(?<=\w\.)\d|(?<=[\d%]\s)-|(?<=%)-")
_JOINS = re.compile(r",?\s{0,2}(?:[-–/]|to|and|or|at)?\s{0,2}")


class Value(NamedTuple):
    """A stretch of text and its normal form, which is None if the text leaves that open."""

    text: str
    start: int
    end: int
    label: str
    value: str | None


def find_values(text: str, date: datetime.date | None = None) -> list[Value]:
    """The values of a text, in order and without overlaps. Relative dates count from `date`."""
    return [value for value, _ in explained_values(text, date)]


def explained_values(text: str, date: datetime.date | None = None) -> Iterator[tuple[Value, str]]:
    """Each value, and the name of the form that it has."""
    if not isinstance(text, str):
        raise SpanwrightError(f"values are found in a string, not {quoted(text)}. Give doc.text.")
    if not isinstance(date, datetime.date | None):
        raise SpanwrightError(
            f"the document date is {quoted(date)}. Give one like datetime.date(2021, 3, 10)."
        )
    date = date.date() if isinstance(date, datetime.datetime) else date
    # A space comes first, so that every value follows a character. "İ" would grow in lower case.
    text = " " + text
    lower, done = text.replace("İ", "I").lower(), 0
    for start, end, label, normal in contacts.addresses(text, lower):
        yield from _between(text, lower, done, start, date)
        yield Value(text[start:end], start - 1, end - 1, label, normal), "an address"
        done = end
    yield from _between(text, lower, done, len(text), date)


def _between(
    text: str, lower: str, first: int, last: int, date: datetime.date | None
) -> Iterator[tuple[Value, str]]:
    done, label = first, None
    for opening in _OPENING.finditer(lower, first, last):
        if (start := opening.end()) < done:
            continue
        follows = label if _JOINS.fullmatch(lower, done, start) else None
        if _INSIDE_CODE.match(lower, start) and not (follows and lower[start] != "-"):
            continue
        matches = [(m, form) for form in _FORMS if (m := form.expression.match(lower, start, last))]
        for match, form in sorted(matches, key=lambda pair: -pair[0].end()):
            try:
                normal = form.read(Hit(match, text, date, follows))
            except NotAValue:
                continue
            except (OverflowError, ValueError):  # Before the year 1, or after 9999
                normal = None
            done, label = match.end(), form.label
            yield Value(text[start:done], start - 1, done - 1, label, normal), form.name
            break
