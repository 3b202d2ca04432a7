"""How seqeval reads tags: leniently, or strictly by a scheme.

`schemes.Decoder` agrees on well-formed tags. These rules also give seqeval's answers on the rest.
"""

from collections.abc import Set
from functools import cache
from itertools import product
from typing import ClassVar

from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.metrics.walks import CLOSES, ENDS, PREFIXES, STARTS, STARTS_IF_NONE
from spanwright.schemes import SCHEMES, scheme_named


class Reading:
    """Rules for two tags in a row, from their prefixes and whether their types are the same."""

    allowed: ClassVar[str] = PREFIXES

    @classmethod
    def step(cls, before: str, after: str, same: bool) -> int:
        raise NotImplementedError

    @staticmethod
    def split(tag: str, suffix: bool) -> tuple[str, str]:
        """The prefix and type of a tag that is not empty."""
        raise NotImplementedError


@cache
def steps_of(reading: type[Reading]) -> bytes:
    """A Reading's rules as the table that `walks.find` takes."""
    return bytes(reading.step(*case) for case in product(PREFIXES, PREFIXES, (False, True)))


class Lenient(Reading):
    """Any tag is read, and a stray I starts an entity."""

    @classmethod
    def step(cls, before: str, after: str, same: bool) -> int:
        ends = before in "ES" or (before in "BI" and after in "BSO")
        starts = after in "BS" or (after in "IE" and before in "ESO")
        if not same:
            ends, starts = ends or before not in "O.", starts or after not in "O."
        return ENDS * ends | STARTS * starts

    @staticmethod
    def split(tag: str, suffix: bool) -> tuple[str, str]:
        if suffix:
            return tag[-1], tag[:-1].rsplit("-", 1)[0] or "_"
        return tag[0], tag[1:].split("-", 1)[-1] or "_"


class Scheme(Reading):
    """An entity counts only if it is written as the scheme would write it."""

    first: ClassVar[str]
    inner: ClassVar[str]
    last: ClassVar[str]
    only: ClassVar[str]

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            cls.first, cls.inner, cls.last, cls.only = tuple(SCHEMES[name])
            cls.allowed = "".join(dict.fromkeys(SCHEMES[name])) + "O"
            _NAMED[name] = cls

    @classmethod
    def starts(cls, before: str, after: str, same: bool) -> bool:
        return after in (cls.first, cls.only)

    @classmethod
    def ends(cls, before: str, after: str, same: bool) -> bool:
        return before in (cls.last, cls.only)

    @classmethod
    def step(cls, before: str, after: str, same: bool) -> int:
        starts = cls.starts(before, after, same)
        if same and before in (cls.first, cls.inner) and after in (cls.inner, cls.last):
            return STARTS_IF_NONE * starts
        return ENDS * cls.ends(before, after, same) | (STARTS if starts else CLOSES)

    @staticmethod
    def split(tag: str, suffix: bool) -> tuple[str, str]:
        prefix, rest = (tag[-1], tag[:-1]) if suffix else (tag[0], tag[1:])
        return prefix, rest.strip("-") or "_"


_NAMED: dict[str, type[Scheme]] = {}


class IOB1(Scheme, name="iob1"):
    """I throughout, and B first where an entity follows another of its type."""

    @classmethod
    def starts(cls, before: str, after: str, same: bool) -> bool:
        return after == "I" or (after == "B" and same and before in "BI")

    @classmethod
    def ends(cls, before: str, after: str, same: bool) -> bool:
        return before == "I" or (before == "B" and (same or after != "B"))


class IOB2(Scheme, name="iob2"):
    """B first, then I."""


class IOE1(Scheme, name="ioe1"):
    """I throughout, and E last where an entity precedes another of its type."""

    @classmethod
    def starts(cls, before: str, after: str, same: bool) -> bool:
        return after == "I" or (same and before == after == "E")

    @classmethod
    def ends(cls, before: str, after: str, same: bool) -> bool:
        return before == "I" or (before == "E" and same and after in "IE")


class IOE2(Scheme, name="ioe2"):
    """I, then E last."""


class IOBES(Scheme, name="bioes"):
    """B, I and E, or S alone."""


class BILOU(Scheme, name="bilou"):
    """B, I and L, or U alone."""


def scheme_of(given: object) -> type[Scheme]:
    """From a name, one of these classes, or seqeval's class of the same name."""
    if isinstance(given, type):
        if issubclass(given, Scheme):
            return given
        if given.__module__ == "seqeval.scheme":
            given = given.__name__
    if not isinstance(given, str):
        raise SpanwrightError(
            f"scheme is {quoted(given)}. Use IOB1, IOB2, IOE1, IOE2, IOBES or BILOU, or its name."
        )
    return _NAMED[scheme_named(given)]


def detect(prefixes: Set[str]) -> type[Scheme]:
    """The scheme that the gold tags' prefixes show. IOB1 and IOE1 cannot be told this way."""
    for scheme in IOB2, IOE2, IOBES, BILOU:
        needed = {scheme.first, scheme.last} - {scheme.inner}
        if needed <= prefixes <= set(scheme.allowed) or prefixes == {scheme.only}:
            return scheme
    raise CorpusError(
        f"the prefixes in y_true ({', '.join(sorted(prefixes)) or 'none'}) do not show one scheme. "
        "Give it as `scheme`."
    )
