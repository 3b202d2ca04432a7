"""What kernels know about each character. The table fills as new scripts are met."""

import unicodedata

import numpy as np

from spanwright.arrays import Chars, Ids, Ints
from spanwright.kernel import kernel

# The table's columns: class bits, the lower-case and upper-case forms, and its word shape.
CLASS, FOLDED, RAISED, SHAPE = range(4)

UPPER = 1
LOWER = 2
UNCASED = 4  # A letter in a script without capitals.
DIGIT = 8
MARK = 16  # Belongs to the character before it: accents, joiners, skin tones.
SPACE = 32
NEWLINE = 64
DASH = 128
SYMBOL = 256
OPENER = 512
CLOSER = 1024
STOP = 2048  # May end a sentence.
UNSPACED = 4096  # A letter in a script that puts no spaces between words.
UNSTABLE = 8192  # NFC normalisation may change a word that has it.
KNOWN = 16384
LETTER = UPPER | LOWER | UNCASED
ALNUM = LETTER | DIGIT

_BLOCK = 128
_BY_CATEGORY = {
    **dict.fromkeys(("Lu", "Lt"), UPPER),
    "Ll": LOWER,
    **dict.fromkeys(("Lm", "Lo", "Nl"), UNCASED),
    **dict.fromkeys(("Nd", "No"), DIGIT),
    **dict.fromkeys(("Mn", "Mc", "Me", "Cf"), MARK),
    "Cc": SPACE,
    "Pd": DASH,
    "So": SYMBOL,
    "Ps": OPENER,
    "Pe": CLOSER,
    **dict.fromkeys(("Pi", "Pf"), OPENER | CLOSER),  # Languages disagree on which is which.
}
_PLAIN = {
    **dict.fromkeys("‘’ʼ", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    "\xa0": " ",
    "ς": "σ",
}
_UNSPACED_SCRIPTS = {"CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR"}
_SCRIPT_SHAPES = {"CJK": "字", "HIRAGANA": "あ", "KATAKANA": "ア"}

TABLE: Ids = np.zeros((0x110000, 4), np.int32)


def _describe(char: str) -> tuple[int, int, int, int]:
    category = unicodedata.category(char)
    bits = _BY_CATEGORY.get(category, 0)
    if char.isspace() or char in "\u200b\ufeff":
        bits = SPACE | (NEWLINE if char in "\n\r\f\x85\u2028\u2029" else 0)
    elif "\U0001f3fb" <= char <= "\U0001f3ff":
        bits = MARK
    elif char in ".!?…‼⁇⁈⁉。！？｡؟۔।॥։።။។":
        bits = STOP
    elif char in "\"'":
        bits = OPENER | CLOSER
    elif char in "¿¡":
        bits = OPENER
    folded = fold(char)
    if bits & UNCASED:
        script = unicodedata.name(char, "").replace("-", " ").partition(" ")[0]
        bits |= UNSPACED if script in _UNSPACED_SCRIPTS else 0
        shape = _SCRIPT_SHAPES.get(script, "o")
    else:
        classes = {UPPER: "X", LOWER: "x", DIGIT: "d", SYMBOL: "☺"}
        shape = "$" if category == "Sc" else classes.get(bits, folded)
    is_jamo = "\u1160" <= char <= "\u11ff"
    if category[0] == "M" or is_jamo or not unicodedata.is_normalized("NFC", char):
        bits |= UNSTABLE
    return bits | KNOWN, ord(folded), ord(char.upper()[0]), ord(shape)


@kernel
def _scan(chars: Chars, offsets: Ints, table: Ids) -> int:
    """The union of the strings' class bits, or -1 if the table lacks a character."""
    seen = 0
    for row in offsets:
        for column in range(0, len(row), 2):
            for i in range(np.uint64(row[column]), np.uint64(row[column + 1])):
                bits = table[chars[i], CLASS]
                if bits == 0:
                    return -1
                seen |= bits
    return seen


def fold(text: str) -> str:
    """The text as the `lower` attribute sees it."""
    return text.lower() if text.isascii() else "".join(_PLAIN.get(c) or c.lower()[0] for c in text)


def _fill(block: int) -> None:
    start = block * _BLOCK
    described = np.array([_describe(chr(code)) for code in range(start, start + _BLOCK)])
    TABLE[start : start + _BLOCK, FOLDED:] = described[:, FOLDED:]
    TABLE[start : start + _BLOCK, CLASS] = described[:, CLASS]  # Last: other threads test it.


def prepare(chars: Chars, offsets: Ints | None = None) -> int:
    """Fill in TABLE for the characters, or for some strings of them; return their class bits."""
    offsets = np.array([[0, len(chars)]], np.int64) if offsets is None else offsets
    if (seen := _scan(chars, offsets, TABLE)) >= 0:
        return seen
    for block in np.unique(chars[TABLE[chars, CLASS] == 0] // _BLOCK).tolist():
        _fill(block)
    return _scan(chars, offsets, TABLE)
