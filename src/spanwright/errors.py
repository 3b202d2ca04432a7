"""What goes wrong. Each message says where, what was found, and what to do."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from operator import index
from typing import SupportsIndex, TypeVar

T = TypeVar("T")


class SpanwrightError(ValueError):
    """A problem that the user can fix. The command line prints it without a traceback."""


class CorpusError(SpanwrightError):
    """A file, Doc or list of examples cannot be used as given."""


class TemplateError(SpanwrightError):
    """A feature template, or a function that it names, is wrong."""


class ModelError(SpanwrightError):
    """A model file is missing, damaged or too new."""


class DataWarning(UserWarning):
    """The data was usable, but not all of it exactly as given."""


def choices(wrong: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the likely meaning, and what is allowed."""
    names = list(known)
    close = get_close_matches(wrong, names, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}Choose from: {', '.join(names)}."


def named(kind: str, name: object, known: Mapping[str, T]) -> T:
    """What a user chose by name, or an error that lists the choices."""
    if not isinstance(name, str) or name not in known:
        raise SpanwrightError(f"there is no {kind} {quoted(name)}. {choices(str(name), known)}")
    return known[name]


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """An option's value, if it is a whole number in this range."""
    number = index(value) if isinstance(value, SupportsIndex) else least - 1
    if number < least or (most is not None and number > most):
        limits = f"from {least}" + ("" if most is None else f" to {most}")
        raise SpanwrightError(f"{name} is {quoted(value)}, but must be a whole number {limits}.")
    return number


def quoted(value: object, limit: int = 60) -> str:
    """A user's value as it appears in a message: escaped, and cut short if long."""
    shown = repr(value)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
