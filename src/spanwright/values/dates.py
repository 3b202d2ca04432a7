"""How English writes dates, and what each way means."""

import re

from spanwright.values import days
from spanwright.values.forms import (
    DASH,
    NUMBER_WORDS,
    SPELLED,
    Hit,
    NotAValue,
    form,
    number,
    phrases,
    words,
)

_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_SHORT_MONTHS = "jan|feb|mar|apr|jun|jul|aug|sept|sep|oct|nov|dec"
_SHORT_DAYS = "mon|tues|tue|wed|thurs|thur|thu|fri|sat|sun"
_UNITS = "day|week|fortnight|month|year|decade"
_LONGER = {"fortnight": ("week", 2), "decade": ("year", 10)}
_SHIFTS = {"last": -1, "this": 0, "next": 1}
_NAMED_DAYS = {"yesterday": -1, "last": -1, "tomorrow": 1}

_MONTH = rf"(?P<month>{_MONTHS}|{_SHORT_MONTHS})"
_DOT = r"(?:(?<=\b\w{3})(?<!may)\.|(?<=sept)\.)?"
_TH = "(?:st|nd|rd|th)"
_DAY = rf"(?P<day>[0-3]?\d)(?P<th>{_TH})?(?:{DASH}(?P<until>[0-3]?\d){_TH}?(?! ?[ap]\.?m))?"
_YEAR = r"(?P<year>1\d{3}|2[01]\d\d)"
_THEN_YEAR = rf"(?:{_DOT}(?: ?, ?| ){_YEAR})?"
_WEEKDAY = rf"(?:(?P<weekday>{_WEEKDAYS}|{_SHORT_DAYS})\.?,? (?:the )?)?"
_COUNT = rf"(?P<count>\d{{1,4}}|{SPELLED}|an?|(?:a few|a couple of|several)(?P<vague>))"

_NAMES = f"{_MONTHS}|{_WEEKDAYS}"
OPENINGS = [
    *phrases(f"{_NAMES}|{_SHORT_MONTHS}|{_SHORT_DAYS}|yesterday|tomorrow|today|tonight|the day"),
    *phrases("last|next|this", f"{_NAMES}|week|month|year|night|morning|afternoon|evening"),
    *phrases("in", "|".join(["0", "a", "several", *NUMBER_WORDS])),
    *phrases("a|a few|a couple of|several", f"{_UNITS}|{_UNITS.replace('|', 's|')}s"),
]

_ALSO_WORDS = words("may march august mar jan dec sep")  # In lower case
_ALSO_NAMES = words("may march april june august")
_BEFORE_TIMES = words("in since until till during before after early late mid mid- circa around")
_BEFORE_ANYTHING = words("by from of to for between through and or the year")
_BEFORE_CODES = words("version v v. ver ver. release build section chapter isbn no. #")
_COUNTED = re.compile(
    r"\s(?:(?!(?:was|has|is|as|his|its|this|thus|us|does|perhaps)\b)[a-z]{2,20}s|people|men|women"
    r"|children|feet|km|kg|m|mm|ft|mg|ml|mb|rpm|sq|square|per|bce?|b\.c)\b"
)
_FUTURE = r"will|\w+['’]ll|shall|won['’]t|going\sto|due|scheduled|expected|planned|plans?|set\sto"
_PAST = (
    r"was|were|had|did|said|told|met|came|went|took|left|won|fell|rose|began|made|\w{2,}[^e\W]ed"
)
_TENSE = re.compile(rf"\b(?:({_FUTURE})|(is|are|am|every)|{_PAST})\b")
_CLAUSE_END = re.compile(r"[.!?;]\s|\n\n")


def _tense(hit: Hit) -> int:
    """1 or -1 if the nearest telling word of the sentence is future or past, and else 0."""
    cues = _TENSE.findall(_CLAUSE_END.split(hit.before)[-1])[-1:]
    cues = cues or _TENSE.findall(_CLAUSE_END.split(hit.after)[0])
    if not cues or cues[0][1]:
        return 0
    return 1 if cues[0][0] else -(hit.previous not in ("to", "until", "till", "for", "by"))


def _weekday(name: str) -> int | None:
    return next((n for n, x in enumerate(_WEEKDAYS.split("|")) if x[:3] == name[:3]), None)


def _may_be_word(hit: Hit) -> bool:
    return hit.part("month") in _ALSO_WORDS and hit.written("month").islower()


def _starts_name(hit: Hit) -> bool:
    return bool(re.match(r" [A-Z][a-z]", hit.text[hit.match.end() : hit.match.end() + 3]))


def _day_and_month(hit: Hit) -> str | None:
    month, day, year = hit.part("month"), int(hit.part("day")), hit.part("year")
    is_sure = year or hit.part("th") or hit.part("weekday") or hit.previous == "on"
    is_word = _may_be_word(hit)
    if is_word and hit.match.start("day") < hit.match.start("month") and not year:
        is_sure = is_sure and hit.part("of")  # "The 3rd may fail"
    if not 1 <= day <= 31 or (is_word and not is_sure):
        raise NotAValue
    if year:
        date = days.day_of(int(year), month, day)
    else:
        weekday = _weekday(hit.part("weekday"))
        date = hit.date and days.in_likely_year(hit.date, month, day, _tense(hit), weekday)
    if date and hit.part("until"):
        last = days.day_of(date.year, month, int(hit.part("until")))
        return f"{date}/{last}" if last and last > date else None
    return days.iso(date) if date else None


def _in_digits(hit: Hit) -> str | None:
    first, second, year = hit.part("first"), hit.part("second"), hit.part("year")
    if hit.previous in _BEFORE_CODES or re.match(r"-\d", hit.after):
        raise NotAValue
    if len(year) == 2 and hit.part("mark") != "/" and second.isdecimal():
        is_padded = len(first + second) == 4 and hit.part("mark") == "-"
        if not is_padded and hit.previous not in ("on", "dated", "date:"):  # Like 3.11.12
            raise NotAValue
    orders = [(first, second), (second, first)][
        : 1 if hit.match.start("year") == hit.match.start() else 2
    ]
    whole = days.full_year(year, hit.date)
    dates = {days.day_of(whole or 2000, m, int(d)) for m, d in orders if d.isdecimal()} - {None}
    if not dates:
        raise NotAValue
    return str(dates.pop()) if whole and len(dates) == 1 else None


def _month(hit: Hit) -> str | None:
    month, year, shift = hit.part("month"), hit.part("year"), hit.part("shift")
    if _may_be_word(hit) and (shift or hit.previous not in ("in", "since", "until")):
        raise NotAValue
    if year:
        date = days.day_of(int(year), month, 1)
        return days.iso(date, "month") if date else None
    if month in _ALSO_NAMES and not shift:
        is_led = hit.previous in _BEFORE_TIMES or (hit.follows == "DATE" and hit.previous != "the")
        is_led |= bool(re.search(r"\b(?:(?:end|start|month|as)\sof|from|through)\s$", hit.before))
        if not is_led or _starts_name(hit):
            raise NotAValue
    if not hit.date or not (date := days.day_of(hit.date.year, month, 1)):
        return None
    if shift:
        step = _SHIFTS[shift]
        date = days.moved(date, "year", step * ((date.month - hit.date.month) * step <= 0))
    else:
        date = days.in_likely_year(hit.date.replace(day=1), month, 1, _tense(hit))
    return days.iso(date, "month") if date else None


def _year(hit: Hit) -> str | None:
    year, previous = hit.part("year"), hit.previous
    is_modern = 1800 <= int(year) <= 2050
    is_cited = hit.before.endswith(("(", ", ")) and hit.after.startswith((")", ";"))
    is_hinted = is_cited or hit.follows == "DATE" or previous in _BEFORE_ANYTHING
    is_range = re.match(r"[-–](?:19|20)\d\d\b", hit.after)
    if not (previous in _BEFORE_TIMES or (is_modern and (is_hinted or is_range))):
        raise NotAValue
    if _COUNTED.match(hit.after) and not (is_modern and previous in ("in", "since", "the")):
        raise NotAValue
    if previous == "around" and not is_modern:
        raise NotAValue
    return year


def _decade(hit: Hit) -> str | None:
    """The 1800s may be ten years or a hundred."""
    return None if hit.match[0][2] == "0" else f"{hit.match[0][:3]}X"


def _named_weekday(hit: Hit) -> str | None:
    weekday, shift = _weekday(hit.part("weekday")) or 0, hit.part("shift")
    if hit.previous in ("every", "each", "any", "a") or not hit.date:
        return None
    if week := hit.part("week"):
        monday = days.weekday_from(days.moved(hit.date, "week", _SHIFTS[week]), 0, -1)
        return days.iso(days.weekday_from(monday, weekday, 1))
    if step := _SHIFTS.get(shift):
        return days.iso(days.weekday_from(days.moved(hit.date, "day", step), weekday, step))
    if direction := _tense(hit):
        return days.iso(days.weekday_from(hit.date, weekday, direction))
    return None


def _named_day(hit: Hit) -> str | None:
    if hit.written().istitle() and re.search(r"\b[A-Z]\w+ $", _written_before(hit)):
        raise NotAValue  # "USA Today"
    step = _NAMED_DAYS.get(hit.part("name"), 0) * (2 if hit.part("further") else 1)
    return days.iso(days.moved(hit.date, "day", step)) if hit.date else None


def _written_before(hit: Hit) -> str:
    return hit.text[hit.match.start() - len(hit.before) : hit.match.start()]


def _adjacent(hit: Hit) -> str | None:
    if hit.previous in ("the", "his", "her", "my", "our", "their", "your", "its"):
        raise NotAValue  # "The next year" counts from some other time.
    unit = hit.part("unit")
    return (
        days.iso(days.moved(hit.date, unit, _SHIFTS[hit.part("shift")]), unit) if hit.date else None
    )


def _distant(hit: Hit) -> str | None:
    if hit.match[0].startswith("in") and _tense(hit) != 1:
        raise NotAValue  # "Built in two weeks"
    count = number(hit.part("count")) if hit.match["vague"] is None else None
    if count is None or not hit.date or re.search(r"(?:half|\d-|\bor|\bto)\s?$", hit.before):
        return None
    unit, size = _LONGER.get(hit.part("unit"), (hit.part("unit"), 1))
    steps = int(count) * size * (-1 if hit.part("ago") else 1)
    return days.iso(days.moved(hit.date, unit, steps), unit)


_STAMP = r"\d{4}-\d\d-\d\dt\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:z|[-+]\d\d:?\d\d)?"
_ANY_YEAR = r"(?P<year>1[5-9]\d\d|2[01]\d\d|\d\d)"
_SHIFT = "(?P<shift>last|next|this)"
_FIRST, _MARK = r"(?P<first>\d\d?)", "(?P<mark>[-/.])"
_SECOND = rf"(?P<second>\d\d?|{_MONTHS}|{_SHORT_MONTHS})"
_THE = rf"(?:the (?=\d\d?{_TH}))?"
_OF_WEEK = "(?: (?:of )?(?P<week>last|next|this) week)?"
_FURTHER = "(?P<further>the day (?:before(?= y)|after(?= tom)) )?"
_DAY_PART = "(?P<name>last(?= n)|this(?! n)) (?:night|morning|afternoon|evening)"
_AWAY = "(?:(?P<ago>ago)|from (?:now|today))"

FORMS = [
    form("DATE", *row)
    for row in (
        ("an ISO timestamp", _STAMP, lambda hit: days.timestamp(hit.match[0].upper())),
        ("year, month and day", rf"{_YEAR}{_MARK}{_FIRST}(?P=mark)(?P<second>\d\d?)", _in_digits),
        ("a date in digits", f"{_WEEKDAY}{_FIRST}{_MARK}{_SECOND}(?P=mark){_ANY_YEAR}", _in_digits),
        ("month and day", f"{_WEEKDAY}{_MONTH}{_DOT} {_THE}{_DAY}{_THEN_YEAR}", _day_and_month),
        ("day and month", f"{_WEEKDAY}{_DAY} (?P<of>of )?{_MONTH}{_THEN_YEAR}", _day_and_month),
        ("month and year", f"{_MONTH}{_DOT}(?:,| of)? {_YEAR}", _month),
        ("a month", f"(?:{_SHIFT} )?(?P<month>{_MONTHS})", _month),
        ("a year", _YEAR, _year),
        ("a decade", r"(?:1\d|20)\d0['’]?s", _decade),
        ("a weekday", f"(?:{_SHIFT} )?(?P<weekday>{_WEEKDAYS}){_OF_WEEK}", _named_weekday),
        ("a nearby day", f"{_FURTHER}(?P<name>yesterday|tomorrow|today|tonight)", _named_day),
        ("a part of a nearby day", _DAY_PART, _named_day),
        ("a nearby period", f"{_SHIFT} (?P<unit>week|month|year)", _adjacent),
        ("a distance in time", f"{_COUNT} (?P<unit>{_UNITS})s? {_AWAY}", _distant),
        ("a distance ahead", f"in {_COUNT} (?P<unit>{_UNITS})s?(?! (?:ago|from))", _distant),
    )
]
