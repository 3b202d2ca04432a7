"""Listed features from the lines of CRFsuite's data files."""

import numpy as np

from spanwright.arrays import Bytes, Ints
from spanwright.errors import CorpusError
from spanwright.features.listed import SUBSTITUTE, Listing
from spanwright.formats import crfsuite_data
from spanwright.kernel import kernel
from spanwright.names import SLACK, Names

_TAB, _END, _COLON, _BACKSLASH = b"\t\n:\\"


@kernel
def _split(
    text: Bytes, names: Bytes, ends: Ints, starts: Ints, numbers: Bytes, valued: Ints
) -> tuple[int, int, int]:
    """Part each field into its name and its number; each line and each number ends in a newline.

    Return the counts of features, of those that are `valued`, and of their numbers' bytes.
    """
    at = size = count = line = values = digits = 0
    ends[0] = starts[0] = 0
    while at < len(text):
        began = at
        while True:
            byte = text[np.uint64(at)]
            if byte in (_TAB, _END, _COLON):
                break
            if byte == _BACKSLASH and (text[at + 1] == _COLON or text[at + 1] == _BACKSLASH):
                at += 1
            names[np.uint64(size)] = text[np.uint64(at)] if byte else SUBSTITUTE
            at, size = at + 1, size + 1
        if byte == _COLON:
            at, first = at + 1, digits
            while text[at] != _TAB and text[at] != _END:
                numbers[digits], at, digits = text[at], at + 1, digits + 1
            if digits > first:
                numbers[digits], valued[values], values, digits = (
                    _END,
                    count,
                    values + 1,
                    digits + 1,
                )
        if at > began:
            count += 1
            ends[np.uint64(count)] = size
        if text[at] == _END:
            line += 1
            starts[line] = count
        at += 1
    return count, values, digits


def read_lines(lines: list[str], bounds: Ints) -> Listing:
    """From each token's line, without its label."""
    data = "\n".join([*lines, ""]).encode(errors="replace")
    if data.count(b"\n") != len(lines):
        raise CorpusError("a token's attributes hold a line break. Part them with tabs.")
    room = data.count(b"\t") + len(lines)
    names, numbers = (np.empty(len(data) + SLACK, np.uint8) for _ in range(2))
    ends, valued, starts = (np.empty(size + 1, np.int64) for size in (room, room, len(lines)))
    count, given, digits = _split(
        np.frombuffer(data, np.uint8), names, ends, starts, numbers, valued
    )
    values = np.ones(count)
    values[valued[:given]] = crfsuite_data.values(
        numbers[:digits].tobytes().decode().split("\n")[:-1]
    )
    return Listing(Names(names, ends[: count + 1]), values, starts, bounds)
