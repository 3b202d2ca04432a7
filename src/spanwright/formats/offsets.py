"""Span offsets in other units than code points: convert them, or notice them."""

import unicodedata
from itertools import accumulate

from spanwright.errors import CorpusError, quoted

UNITS = {
    "codepoints": "code points",
    "utf16": "UTF-16 units",
    "bytes": "UTF-8 bytes",
    "graphemes": "grapheme clusters",
}
Range = tuple[int, int]
_EXTENDING = "\u200c\u200d\u0e33\u0eb3" + "".join(map(chr, range(0x1F3FB, 0x1F400)))


def _cluster_starts(text: str) -> list[int]:
    """Grapheme clusters: CRLF, a letter with its marks, joined or toned emoji, and flags."""
    starts: list[int] = []
    for i, char in enumerate(text):
        before = text[i - 1 : i]
        is_flag = min(char, before) >= "\U0001f1e6" and max(char, before) <= "\U0001f1ff"
        extends = unicodedata.category(char)[0] == "M" or char in _EXTENDING
        joins = before == "\u200d" and unicodedata.category(char) == "So"
        if not (
            before + char == "\r\n"
            or ((extends or joins) and before not in "\r\n")
            or (is_flag and starts[-1] == i - 1)
        ):
            starts.append(i)
    return starts


def converted(text: str, ranges: list[Range], unit: str) -> list[Range] | None:
    """The ranges in code points, or None if one is not a stretch of whole characters."""
    if unit == "graphemes":
        position = dict(enumerate([*_cluster_starts(text), len(text)]))
        ranges = [(position.get(start, -1), position.get(end, -1)) for start, end in ranges]
    elif unit != "codepoints" and not text.isascii():
        steps = (0xFFFF,) if unit == "utf16" else (0x7F, 0x7FF, 0xFFFF)
        sizes = (1 + sum(ord(char) > step for step in steps) for char in text)
        position = {offset: i for i, offset in enumerate(accumulate(sizes, initial=0))}
        ranges = [(position.get(start, -1), position.get(end, -1)) for start, end in ranges]
    return ranges if all(0 <= start <= end <= len(text) for start, end in ranges) else None


def whole(value: object) -> int | None:
    """3, 3.0 and "3" are all the offset 3."""
    digits = str(value).removesuffix(".0")
    return int(digits) if len(digits) < 18 and digits.removeprefix("-").isdecimal() else None


def fits(text: str, ranges: list[Range] | None, quotes: list[object]) -> bool:
    """Whether each range gives its quoted text or, having none, neither cuts nor pads a word."""

    def cuts(i: int) -> bool:  # Scripts from Thai on mostly have no spaces to go by.
        pair = text[i - 1 : i + 1] if i else ""
        return len(pair) == 2 and pair.isalnum() and max(pair) < "\u0e00"

    return ranges is not None and all(
        text[start:end] == quote
        if isinstance(quote, str)
        else not (cuts(start) or cuts(end) or text[start:end] != text[start:end].strip())
        for (start, end), quote in zip(ranges, quotes, strict=True)
    )


def in_code_points(
    text: str, ranges: list[Range], quotes: list[object], unit: str | None, where: str
) -> list[Range]:
    """Check and convert a text's spans. `quotes` holds each one's text, if the file gives it."""
    result = converted(text, ranges, unit or "codepoints")
    if unit is None and not text.isascii() and not fits(text, result, quotes):
        for other in "utf16", "bytes":
            if (guess := converted(text, ranges, other)) and fits(text, guess, quotes):
                i = next(i for i, pair in enumerate(guess) if pair != ranges[i])
                raise CorpusError(
                    f"{where}: the offsets seem to count {UNITS[other]}: {ranges[i][0]} to "
                    f"{ranges[i][1]} would then be {quoted(text[slice(*guess[i])])}. "
                    f"Pass --offsets {other}, or --offsets codepoints if they are right."
                )
    if result is None:
        start, end = next(r for r in ranges if not converted(text, [r], unit or "codepoints"))
        raise CorpusError(
            f"{where}: the span from {start} to {end} does not fit the text, which has "
            f"{len(text)} characters. Offsets count {UNITS[unit or 'codepoints']} from 0 and "
            "exclude the end; see also --offsets."
        )
    for (start, end), quote in zip(result, quotes, strict=True):
        if isinstance(quote, str) and quote.split() != text[start:end].split():
            raise CorpusError(
                f"{where}: the span from {start} to {end} is {quoted(text[start:end])}, but its "
                f"text field says {quoted(quote)}. Correct one of them."
            )
    return result
