"""Edits that turn words into their lemmas, and that carry over to other words.

An edit replaces a beginning and an ending, and then sets the case. An ending may have gaps for
letters that stay: `ä??e` to `a??` makes Baum of Bäume, and Gast of Gäste.
"""

from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from spanwright import unicode
from spanwright.arrays import Chars, Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.strings import Strings
from spanwright.unicode import CLASS, FOLDED, RAISED, UPPER

CASES = ("same case", "lower case", "capitalised", "capitals")
_SAME, _LOWER, _TITLE, _CAPITALS = range(4)
_GAP = 0xFFFF  # A code point that is no character
_LONGEST = 100  # Longer words are replaced whole, since aligning them takes quadratic time.


class Edit(NamedTuple):
    case: int = _SAME
    old_start: str = ""
    new_start: str = ""
    old_end: str = ""
    new_end: str = ""

    @property
    def change(self) -> str:
        """What it does to the letters, for a person to read."""
        start = [f"{self.old_start}- → {self.new_start}-"] * bool(self.old_start or self.new_start)
        end = [f"-{self.old_end} → -{self.new_end}"] * bool(self.old_end or self.new_end)
        return ", ".join(start + end).replace(chr(_GAP), "?") or "same letters"


@inline
def _lower(char: int, table: Ids) -> int:
    return int(table[char, FOLDED]) if table[char, CLASS] & UPPER else int(char)


@inline
def _fits(chars: Chars, start: int, pattern: Chars, table: Ids) -> bool:
    for k in range(len(pattern)):
        if pattern[k] != _GAP and pattern[k] != _lower(chars[start + k], table):
            return False
    return True


@kernel
def _apply(
    words: Strings, texts: Strings, cases: Ints, chosen: Ids, table: Ids, out: Chars, offsets: Ints
) -> None:
    done, chars = 0, words.chars
    for i in range(len(chosen)):
        start, end, at = words.offsets[i, 0], words.offsets[i, 1], texts.offsets[chosen[i]]
        old_start, new_start = texts.chars[at[0] : at[1]], texts.chars[at[2] : at[3]]
        old_end, new_end = texts.chars[at[4] : at[5]], texts.chars[at[6] : at[7]]
        first, last, case = start + len(old_start), end - len(old_end), cases[chosen[i]]
        if not (
            first <= last
            and last - first + len(new_start) + len(new_end) > 0
            and _fits(chars, start, old_start, table)
            and _fits(chars, last, old_end, table)
        ):
            first, last, case, new_start, new_end = start, end, _SAME, new_start[:0], new_end[:0]
        offsets[i, 0] = begun = done
        for char in new_start:
            out[done] = char
            done += 1
        for char in chars[first:last]:
            out[done] = char
            done += 1
        gap = 0
        for char in new_end:
            out[done] = char
            if char == _GAP:
                while gap < len(old_end) and old_end[gap] != _GAP:
                    gap += 1
                if gap < len(old_end):
                    out[done] = chars[last + gap]
                    gap += 1
            done += 1
        offsets[i, 1] = done
        for k in range(begun, begun if case == _SAME else done):
            is_raised = case == _CAPITALS or (case == _TITLE and k == begun)
            out[k] = int(table[out[k], RAISED]) if is_raised else _lower(out[k], table)


class Edits(NamedTuple):
    """A table of edits."""

    cases: Ints
    texts: Strings  # Four columns, as in Edit

    @classmethod
    def of(cls, edits: list[Edit]) -> "Edits":
        cases, *texts = zip(*edits, strict=True)
        return cls(np.array(cases, np.int64), Strings.of(*texts))

    def listed(self) -> list[Edit]:
        return list(map(Edit, self.cases.tolist(), *map(self.texts.column, range(4))))

    def apply(self, words: Strings, chosen: Ids) -> Strings:
        """Edit each word. One that its edit does not fit, or would erase, stays as it is."""
        unicode.prepare(*words)
        unicode.prepare(*self.texts)
        added = np.diff(self.texts.offsets)[:, [2, 6]].sum(axis=1)
        room = np.diff(words.offsets).sum() + added[chosen].sum()
        chars, offsets = np.empty(room, np.uint32), np.empty((len(chosen), 2), np.int64)
        _apply(words, self.texts, self.cases, chosen, unicode.TABLE, chars, offsets)
        chars = chars[: offsets[:, 1].max(initial=0)]
        chars.flags.writeable = False  # Like encoded text, so that kernels compile once.
        return Strings(chars, offsets)


def lowered(words: Strings) -> Strings:
    return Edits.of([Edit(_LOWER)]).apply(words, np.zeros(len(words.offsets), np.int32))


def _change(word: str, lemma: str) -> Edit:
    """The first stretch that the two share is the stem. Later ones are gaps in the ending."""
    if word.startswith(lemma):
        return Edit(old_end=word[len(lemma) :])
    is_short = max(len(word), len(lemma)) <= _LONGEST
    shared = SequenceMatcher(None, word, lemma).get_matching_blocks()[:-1] if is_short else []
    if not shared:
        return Edit(old_end=word, new_end=lemma)
    stem = shared[0]
    for a, b, size in shared[1:]:
        word = word[:a] + chr(_GAP) * size + word[a + size :]
        lemma = lemma[:b] + chr(_GAP) * size + lemma[b + size :]
    ends = word[stem.a + stem.size :], lemma[stem.b + stem.size :]
    return Edit(_SAME, word[: stem.a], lemma[: stem.b], *ends)


def edits_between(words: Strings, lemmas: Strings) -> list[Edit]:
    """For each word, an edit that makes its lemma of it."""
    small = lowered(words).column()
    changes = list(map(_change, small, lowered(lemmas).column()))
    table, each = Edits.of(changes), np.arange(len(changes), dtype=np.int32)
    cases, wanted = np.full(len(changes), -1), lemmas.hashes()
    for case in _CAPITALS, _TITLE, _SAME, _LOWER:  # Of several that are right, the last stays.
        made = Edits(np.full(len(changes), case), table.texts).apply(words, each)
        cases[made.hashes() == wanted] = case
    rows = zip(cases.tolist(), changes, small, lemmas.column(), strict=True)
    return [
        Edit(case, *change[1:]) if case >= 0 else Edit(old_end=word, new_end=lemma)
        for case, change, word, lemma in rows
    ]
