"""Phone numbers, and e-mail and web addresses."""

import re
from collections.abc import Iterator

from spanwright.values.forms import Hit, NotAValue, form

OPENINGS = ["+0", "+ 0", "(0", "(+0"]
_CALLED = re.compile(
    r"\b(?:call|phone|telephone|tel|ph|fax|mobile|cell|dial|hotline)\b[^.\d]{0,20}\.?\W{0,3}$"
)
_CODED = re.compile(
    r"\b(?:isbn|issn|doi|order|invoice|account|serial|id)(?:-1[03])?\W{0,3}(?:no|number)?\W{0,3}$"
)

_DOMAINS = "com|org|net|edu|gov|info|io|co\\.uk|ac\\.uk"
_SIGN_OF_ADDRESS = re.compile(rf"@\w|://|\.(?:(?<=www\.)|(?:{_DOMAINS})\b)")
_LONGEST_START = 254  # Characters of an address before its first sign
_PATH = r"[^\s<>\"“”‘’|\\^`{}\u3000-\u303f\uff0c]"
_ADDRESS = re.compile(
    r"(?<![\w@])(?:(?P<EMAIL>\w[\w.%+'-]{0,63}+@(?:[\w-]{1,63}+\.){1,8}[a-z]{2,24}\b)"
    rf"|(?:(?:https?|ftp)://|www\.)[\w\[]{_PATH}*+"
    rf"|(?<![.-])(?P<host>(?:[a-z0-9-]{{1,63}}+\.){{1,8}}(?:{_DOMAINS})(?:\.[a-z]{{2}})?)(?![\w@]|\.\w)"
    rf"(?:/{_PATH}*+)?)"
)
_SPACE = re.compile(r"\s|\Z")


def _digits(hit: Hit) -> str:
    digits = re.sub(r"\(0\)|[^\d+]", "", hit.match[0])
    if _CODED.search(hit.before) or re.match(r"-\d", hit.after):
        raise NotAValue
    return digits


def _international(hit: Hit) -> str:
    digits = _digits(hit)
    if not 8 <= len(digits) - 1 <= 15 or re.fullmatch(r"\+\d+\.\d+", hit.match[0]):
        raise NotAValue
    return digits


def _national(hit: Hit) -> str:
    digits = _digits(hit)
    is_plain = re.fullmatch(r"\(?0[1-9]\d{1,3}\)?\s\d{3,4}\s?\d{3,4}", hit.match[0])
    if not 7 <= len(digits) <= 12 or not (is_plain or _CALLED.search(hit.before)):
        raise NotAValue
    return digits


_INTERNATIONAL = r"\(?\+ ?[1-9]\d{0,14}(?:\)?[-.\s]?\(?\d{1,8}+){0,6}"
_AMERICAN = (
    r"(?:1[-.\s])?(?:\([2-9]\d\d\)[-\s]?\d{3}[-.\s]|[2-9]\d\d(?:[-/\s]\d{3}-|\.\d{3}\.))\d{4}"
)
_NATIONAL = r"(?=[-\d.\s()]{7})(?:\(\d{2,5}\)|\d{2,12}+)(?:[-.\s]\d{2,8}+){0,4}"
FORMS = [
    form("PHONE", "an international number", _INTERNATIONAL, _international),
    form("PHONE", "a North American number", _AMERICAN, _digits),
    form("PHONE", "a national number", _NATIONAL, _national),
]


def addresses(text: str, lower: str) -> Iterator[tuple[int, int, str, str]]:
    """Each address's start, end, label and normal form."""
    done = 0
    while sign := _SIGN_OF_ADDRESS.search(lower, done):
        start = max(done, sign.start() - _LONGEST_START)
        start = max(start, lower.rfind(" ", start, sign.start()))
        done = next(_SPACE.finditer(lower, sign.end())).start()
        for match in _ADDRESS.finditer(lower, start, done):
            written = _trimmed(text[match.start() : match.end()])
            if match["EMAIL"]:
                user, _, host = written.partition("@")
                yield *match.span(), "EMAIL", f"{user}@{host.lower()}"
            elif not (match["host"] and _is_code(text[match.start() : match.end("host")])):
                host, *rest = re.split(r"(?<![:/])([/?#])", written, maxsplit=1)
                normal = (host if "@" in host else host.lower()) + "".join(rest)
                yield match.start(), match.start() + len(written), "URL", normal


def _is_code(host: str) -> bool:
    """Such as "ASP.NET" and "java.io", or a full stop that lacks its space."""
    return host.endswith((".NET", ".Net", ".Info", ".IO")) or host.startswith("java.")


def _trimmed(address: str) -> str:
    """Without the punctuation of the sentence around it."""
    spare = {b: address.count(b) - address.count(a) for a, b in ("()", "[]")}
    end = len(address)
    while (last := address[end - 1]) in ".,;:!?'*…" or spare.get(last, 0) > 0:
        spare[last] = spare.get(last, 0) - 1
        end -= 1
    return address[:end]
