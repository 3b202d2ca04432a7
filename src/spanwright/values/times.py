"""Times of day."""

import re

from spanwright.values.forms import DASH, NUMBER_WORD, Hit, NotAValue, form, number, words

# An abbreviation that several zones share has no offset.
_ZONES = {
    "utc": "Z", "gmt": "Z", "est": "-05:00", "edt": "-04:00", "cdt": "-05:00", "mst": "-07:00",
    "mdt": "-06:00", "pst": "-08:00", "pdt": "-07:00", "cet": "+01:00", "cest": "+02:00",
    "jst": "+09:00", "cst": "", "bst": "", "ist": "", "et": "", "pt": "",
}  # fmt: skip
_ZONE = rf"(?: (?P<zone>{'|'.join(_ZONES)})(?![-+]\d))?"
_SECONDS = r"(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
_BEFORE_TIMES = words("at by until till from before after around about between since @ time:")
_HALF = r"(?P<half>[ap])(?:\.m\.|\.?m)"
OPENINGS = ["noon", "midnight", "midday"]


def _clock(hit: Hit, hour: int) -> str:
    parts = [f"{hour:02}", hit.part("minute") or "00", hit.part("second")]
    return ":".join(filter(None, parts)) + _ZONES.get(hit.part("zone"), "")


def _twelve_hours(hit: Hit) -> str | None:
    hour = number(hit.part("hour"))
    if not hour or hour > 12 or (hit.part("hour").isalpha() and hit.after.startswith(" i ")):
        raise NotAValue
    return _clock(hit, int(hour) % 12 + 12 * (hit.part("half") == "p"))


def _twenty_four_hours(hit: Hit) -> str | None:
    """Without a sign of time, 3:16 may be a verse or a score."""
    hour = hit.part("hour")
    is_sure = hit.part("zone") or hit.part("second") or hour.startswith("0")
    is_range = re.match(rf"{DASH}\d\d?:\d\d", hit.after)
    if not (
        is_sure or is_range or hit.follows in ("DATE", "TIME") or hit.previous in _BEFORE_TIMES
    ):
        raise NotAValue
    is_full = int(hour) > 12 or hour.startswith("0") or hit.part("zone") in ("utc", "gmt")
    return _clock(hit, int(hour)) if is_full else None


def _named(hit: Hit) -> str | None:
    return _clock(hit, 0 if hit.part("name") == "midnight" else 12)


_HOUR = rf"(?P<hour>[01]?\d|{NUMBER_WORD})"
FORMS = [
    form("TIME", *row)
    for row in (
        ("a 12-hour time", rf"{_HOUR}(?:[:.]{_SECONDS})? ?{_HALF}{_ZONE}", _twelve_hours),
        ("a 24-hour time", rf"(?P<hour>[01]?\d|2[0-3]):{_SECONDS}{_ZONE}", _twenty_four_hours),
        ("a range of hours", rf"1?\d{DASH}1?\d ?{_HALF}{_ZONE}", lambda hit: None),
        ("an hour", rf"{_HOUR} o['’]clock", lambda hit: None),
        ("noon or midnight", rf"(?:12 )?(?P<name>noon|midday|midnight){_ZONE}", _named),
    )
]
