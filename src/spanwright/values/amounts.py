"""Sums of money and percentages."""

import re
from decimal import Decimal

from spanwright.values.forms import DASH, SCALES, SPELLED, Hit, NotAValue, form, number

_SIGNS = {
    "$": "USD", "us$": "USD", "c$": "CAD", "ca$": "CAD", "a$": "AUD", "au$": "AUD", "nz$": "NZD",
    "hk$": "HKD", "s$": "SGD", "r$": "BRL", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR",
    "₩": "KRW", "₽": "RUB",
}  # fmt: skip
_NAMES = {
    "dollar": "USD", "us dollar": "USD", "u.s. dollar": "USD", "canadian dollar": "CAD",
    "australian dollar": "AUD", "buck": "USD", "euro": "EUR", "pounds sterling": "GBP",
    "pound": "GBP", "yen": "JPY", "yuan": "CNY", "swiss franc": "CHF", "rouble": "RUB",
    "ruble": "RUB", "rupee": "INR", "cent": "USD", "¢": "USD", "pence": "GBP",
}  # fmt: skip
_HUNDREDTHS = ("cent", "¢", "pence")
_CODES = "usd|eur|gbp|jpy|cny|chf|cad|aud|nzd|hkd|sgd|inr|krw|brl|mxn|sek|nok|dkk|pln|zar|rub"
_SCALES = SCALES | {"k": 10**3, "m": 10**6, "mm": 10**6, "mn": 10**6, "mln": 10**6}
_SCALES |= {"b": 10**9, "bn": 10**9, "bln": 10**9, "tn": 10**12}

_SIGN = "|".join(map(re.escape, _SIGNS)) + "|" + _CODES
_NAME = "|".join(name.replace(".", r"\.") for name in _NAMES)
_DIGITS = (
    r"(?:\d{1,3}(?:\s000|[\u00a0\u202f]\d{3}){1,4}(?:[.,]\d\d)?"
    r"|\d{1,15}(?:[.,]\d{1,6}){0,5}|\.\d{1,6})"
)
_SCALE = rf"(?P<scale>[-\s]?(?:{'|'.join(SCALES)}|mln|bln|bn)|{'|'.join(_SCALES)})"
_MINUS = "(?P<minus>[-−])?"
_RANGE = rf"(?:(?P<low>{_DIGITS})(?:[-–]| to ))?"
_AMOUNT = rf"{_RANGE}(?P<amount>{_DIGITS}|{SPELLED})"

_FRACTION = re.compile(r"(?:\b(?:half|quarters?|thirds?)(?:\sof)?|\band\sa\shalf|\spoint)[-\s]$")

OPENINGS = [
    *_SIGNS, *_CODES.split("|"), ".0", *(f"a {scale}" for scale in ("hundred", *SCALES)),
    *(minus + start for minus in "-−" for start in ("0", *_SIGNS)),
]  # fmt: skip


def _amount(hit: Hit, unit: Decimal = Decimal(1)) -> str | None:
    """One number, or the two ends of a range."""
    unit *= _SCALES.get(re.sub(r"\W", "", hit.part("scale")), 1)
    ends = [number(hit.part(end)) for end in ("low", "amount") if hit.part(end)]
    known = [end * unit for end in ends if end is not None]
    if len(known) < len(ends) or (hit.match[0][0].isalpha() and _FRACTION.search(hit.before)):
        return None
    if known != sorted(known) or (known[1:] and hit.previous in ("in", "by")):
        raise NotAValue  # "Rose in 2019 to 5%" has no range.
    sign = "-" * bool(hit.part("minus"))
    return sign + "..".join(f"{end.normalize():f}" for end in known)


def _money(hit: Hit) -> str | None:
    sign, name = hit.part("sign"), " ".join(hit.part("name").split())
    if sign.isalpha() and sign not in ("usd", "eur", "gbp") and not hit.written("sign").isupper():
        raise NotAValue
    if name == "pound" and not (hit.part("scale") and not hit.after.startswith(" of")):
        raise NotAValue  # A weight
    amount = _amount(hit, Decimal("0.01" if name in _HUNDREDTHS else 1))
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", hit.part("amount")) and not hit.part("scale"):
        return None  # 1.234 is over a thousand in much of the world.
    currency = hit.part("code").upper() or _NAMES.get(name) or _SIGNS.get(sign, sign.upper())
    return amount and f"{amount} {currency}"


def _percentage(hit: Hit) -> str | None:
    amount = _amount(hit)
    return amount and f"{amount}%"


_SIGNED = rf"{_MINUS}(?P<sign>{_SIGN}) ?"
_CODE = rf"(?: (?P<code>{_CODES})| dollars)?"
_TO = rf"(?:{DASH}| to (?=\S{{1,9}} \w{{1,3}}illion))(?P=sign)?"
_SUM = rf"(?P<amount>{_DIGITS}){_SCALE}?{_CODE}"
_CURRENCY = rf"(?: ?(?P<sign>{_SIGN})(?! ?\d)|(?:-| ?)(?P<name>{_NAME})s?)"
_PERCENT = "(?: ?%|(?:-| )(?:percent|per cent|pct))"
FORMS = [
    form("MONEY", "a currency and an amount", _SIGNED + _SUM, _money),
    form("MONEY", "a currency and a range", f"{_SIGNED}(?P<low>{_DIGITS}){_TO}{_SUM}", _money),
    form("MONEY", "an amount and a currency", f"{_MINUS}{_AMOUNT}{_SCALE}?{_CURRENCY}", _money),
    form("PERCENT", "a percentage", _MINUS + _AMOUNT + _PERCENT, _percentage),
]
