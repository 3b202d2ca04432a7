"""Calendar arithmetic, by dateutil. Nothing here reads the clock."""

import datetime
from functools import lru_cache

Date = datetime.date
_NEAR = 45  # Days within which a date without a year is taken whatever the tense


@lru_cache(4096)
def day_of(year: int, month: str, day: int) -> Date | None:
    """The month is a name or a number. None if there is no such day."""
    from dateutil.parser import parserinfo

    try:
        return Date(year, int(month) if month.isdecimal() else parserinfo().month(month) or 0, day)
    except ValueError:
        return None


def moved(date: Date, unit: str, count: int) -> Date:
    from dateutil.relativedelta import relativedelta

    steps = {name: count * (unit == name) for name in ("day", "week", "month", "year")}
    return date + relativedelta(
        days=steps["day"], weeks=steps["week"], months=steps["month"], years=steps["year"]
    )


def weekday_from(date: Date, weekday: int, direction: int) -> Date:
    """The first such weekday from this date on (1) or back (-1). Monday is 0."""
    from dateutil import relativedelta

    return date + relativedelta.relativedelta(weekday=relativedelta.weekday(weekday, direction))


def in_likely_year(
    date: Date, month: str, day: int, direction: int, weekday: int | None = None
) -> Date | None:
    """The occurrence nearest to `date`, or else that on the side where the tense points."""
    found = [x for n in (-1, 0, 1) if (x := day_of(date.year + n, month, day))]
    found = [x for x in found if weekday in (None, x.weekday())]
    likely = [x for x in found if (x - date).days * direction >= -_NEAR]
    return min(likely or found, key=lambda x: abs(x - date), default=None)


def full_year(digits: str, date: Date | None) -> int | None:
    """Two digits mean a year from 79 before the document's to 20 after."""
    if len(digits) == 4:
        return int(digits)
    return date.year + 20 - (date.year + 20 - int(digits)) % 100 if date else None


def iso(date: Date, unit: str = "day") -> str:
    if unit == "week":
        return "{:04}-W{:02}".format(*date.isocalendar())
    return date.isoformat()[: {"year": 4, "month": 7, "day": 10}[unit]]


def timestamp(text: str) -> str | None:
    """An ISO 8601 date and time, if it is a real one."""
    from dateutil.parser import isoparse

    try:
        isoparse(text)
    except ValueError:
        return None
    return text
