"""What all our HTML shares: the style sheet, escaping, colours, and the self-contained page."""

import html
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import resources

from spanwright.drawing.layout import visible

COLOURS = 10
_USUAL = {  # Labels that often meet, and so must differ
    label: number
    for number, labels in enumerate([
        "PER PERSON NOUN ARG0 R-ARG0 C-ARG0 nsubj subject",
        "LOC GPE ADJ ARG1 R-ARG1 C-ARG1 obj amod object",
        "ORG ADP ARG2 case obl", "MISC ADV ARGM-TMP advmod DATE time", "PRON ARGM-LOC nmod place",
        "VERB ARGM-NEG root relation", "DET ARGM-MNR det", "PROPN ARGM-ADV compound flat detail",
        "AUX ARGM-MOD aux cop", "NUM nummod",
    ])
    for label in labels.split()
}  # fmt: skip
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def escape(text: object) -> str:
    """A user's value as text or a quoted attribute, without characters that steer the display."""
    return html.escape(visible(str(text)))


def colour(label: str) -> str:
    """The class that colours a label, which is the same everywhere."""
    if label in _USUAL:
        return f"sw-c{_USUAL[label]}"
    return f"sw-c{zlib.crc32(label.encode(errors='replace')) % COLOURS}"


@cache
def style() -> str:
    """The style sheet. It applies within an element of the class "sw"."""
    folder = resources.files("spanwright.drawing")
    return "".join((folder / name).read_text("utf-8") for name in ("style.css", "doc.css"))


def page(title: str, body: Iterable[str], css: str = "") -> Iterator[str]:
    """A whole file around pieces of HTML, which stream. It can run no script and fetch nothing."""
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{style()}{css}</style>\n"
        '<body class="sw">\n<main class="sw-main">\n'
    )
    yield from body
    yield "</main>\n</body>\n</html>\n"
