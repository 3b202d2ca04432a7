"""What can be restored: accents, capitals, and the right one of some confusable words."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from string import ascii_lowercase
from typing import Any

import numpy as np

from spanwright import unicode
from spanwright.tasks.batch import Batch
from spanwright.tasks.marked import Uses
from spanwright.tasks.restore import Restorer
from spanwright.tasks.sense import Found
from spanwright.tasks.targets import Targets

_CASES = ("lower case", "Capitalised", "UPPER CASE")
_STROKES = dict(zip("øØłŁđĐħĦı", "oOlLdDhHi", strict=True))
_ALWAYS = 10  # Uses with a capital, and none without, that show that a word always has one
_NEARBY = """
lower[-2,-1,1,2]
lower[-2] & lower[-1]
lower[-1] & lower[1]
lower[1] & lower[2]
suffix2[-1,1]
"""
_TOPIC = "lower{-4..-1}\nprefix5{-15..-1,1..15}\n"


class _Translation(dict[int, str]):
    """For `str.translate`. Each character stays one, so offsets hold."""

    def __init__(self, change: Callable[[str], str]) -> None:
        self._change = change

    def __missing__(self, code: int) -> str:
        self[code] = self._change(chr(code))[0]
        return self[code]


def _unaccented(char: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", char))
    is_accented = base.isalpha() and all(map(unicodedata.combining, marks))
    return _STROKES.get(char) or (base if is_accented else char)


def _uncased(char: str) -> str:
    """The same for all that share a capital: ı and i, or ς and σ."""
    return (char.upper() if len(char.upper()) == 1 else char).lower()


def _lowered(word: str) -> str:
    return word.replace("İ", "i").lower()  # Its lower case would be two characters.


def _cased_like(form: str, word: str) -> str:
    """A form in the case of the word that it replaces."""
    if len(form) == len(word):
        return "".join(a.upper()[0] if b.isupper() else a for a, b in zip(form, word, strict=True))
    if word[1:].isupper():
        return form.upper()
    return form[:1].upper() + form[1:] if word[:1].isupper() else form


class Accents(Restorer):
    kind = "accents"
    wear = _Translation(_unaccented)
    templates = _NEARBY + _TOPIC + "shape[-1..1]"

    @classmethod
    def targets_of(cls, counts: Counter[str], sets: Sequence[Sequence[str]]) -> Targets:
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        for word, count in counts.items():
            if not (word.isupper() and word.isascii()):  # Capitals often go without their accents.
                forms[unicode.fold(word.translate(cls.wear))][unicode.fold(word)] += count
        accented = {bare: some for bare, some in forms.items() if list(some) != [bare]}
        return Targets.of(accented, {bare: bare for bare in accented})

    def is_settled(self, word: str) -> bool:
        return word.translate(self.wear) != word

    def spelled(self, group: int, column: int, word: str) -> str:
        form = self.targets.senses[group][column]  # What has no accent stays as it was typed.
        pairs = zip(form, word, strict=False)
        kept = "".join(b if a.translate(self.wear) == a else a for a, b in pairs)
        return _cased_like(kept, word) if len(form) == len(word) else word


class Confusables(Restorer):
    kind = "confusables"
    templates = _NEARBY + _TOPIC + "prefix2[1]\nshape[-1,1]\nlower{1..4}"
    doubt = 3.0

    @classmethod
    def targets_of(cls, counts: Counter[str], sets: Sequence[Sequence[str]]) -> Targets:
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        for word, count in counts.items():
            forms[unicode.fold(word)][word] += count

        def spelling(word: str) -> str:
            has_capital = forms[word].total() >= _ALWAYS and not any(map(str.islower, forms[word]))
            return forms[word].most_common(1)[0][0] if has_capital else word

        found = {"/".join(s): Counter({spelling(w): forms[w].total() for w in s}) for s in sets}
        targets = Targets.of(found, {word: "/".join(words) for words in sets for word in words})
        return replace(targets, shared=False)

    def spelled(self, group: int, column: int, word: str) -> str:
        senses = self.targets.senses[group]
        if column == (written := self.column(senses, word)):
            return word
        return str(senses[column]) if word == senses[written] else _cased_like(senses[column], word)


class Capitals(Restorer):
    """Word 0 stands for all that are unknown. A word may have a mixed form too, such as iPhone."""

    kind = "capitals"
    wear = _Translation(_uncased)
    mixed = len(_CASES)  # The column of the mixed form
    templates = _NEARBY + "shape[-1..1]\nsuffix3[0]\nprefix3[0]\nshape[-2] & shape[-1]"

    @classmethod
    def targets_of(cls, counts: Counter[str], sets: Sequence[Sequence[str]]) -> Targets:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for word, count in counts.items():
            if word.lower() != word.upper():
                found[unicode.fold(word.translate(cls.wear))][word] += count
        words, senses, usual = [""], [list(_CASES)], [0]
        for word, forms in sorted(found.items(), key=lambda item: -item[1].total()):
            ranked = [form for form, _ in forms.most_common()]
            lower = next(filter(str.islower, ranked), _lowered(ranked[0]))
            words.append(word)
            senses.append([lower, *_CASES[1:], *[x for x in ranked if cls.column([], x) < 0][:1]])
            usual.append(cls.column(senses[-1], ranked[0]))
        return Targets(
            words, senses, usual, Targets.form_list({w: w for w in words[1:]}, words), True
        )

    @classmethod
    def column(cls, senses: list[Any], word: str) -> int:
        if word[1:] == word[1:].lower():
            return int(word != word.lower())
        return 2 if word == word.upper() else cls.mixed if word in senses[cls.mixed :] else -1

    @classmethod
    def uses(cls, batch: Batch, targets: Targets) -> Found:
        known = super().uses(batch, targets).uses
        groups = np.zeros(len(batch.offsets), np.int32)
        groups[known.focus] = known.groups
        chars, offsets = batch.words
        cased = np.append(0, np.cumsum(unicode.TABLE[chars, unicode.CLASS] & unicode.LOWER > 0))
        focus = np.flatnonzero(cased[offsets[:, 1]] > cased[offsets[:, 0]])
        return Found(Uses(known.inputs, focus, groups[focus]), batch.offsets[focus])

    @cached_property
    def _alphabet(self) -> set[str]:
        return set("".join(self.targets.words) + ascii_lowercase)

    def is_settled(self, word: str) -> bool:
        """An unknown word stays if it is in mixed case, or has letters that training did not."""
        worn = unicode.fold(word.translate(self.wear))
        is_foreign = not self._alphabet.issuperset(char for char in worn if char.isalpha())
        return (is_foreign or self.column([], word) < 0) and worn not in self.targets.numbers

    def spelled(self, group: int, column: int, word: str) -> str:
        senses = self.targets.senses[group]
        if column == self.column(senses, word):
            return word
        if column >= 2:
            return word.upper() if column == 2 else str(senses[column])
        # Capitals may have lost what a known spelling has: a final ς, or a dotless ı.
        lower = senses[0] if group and len(senses[0]) == len(word) else _lowered(word)
        first, *rest = (a if b.isupper() else b for a, b in zip(lower, word, strict=False))
        capital = first.title() if first.title().lower() == first else word[0]
        return "".join([capital if column else first, *rest])


RESTORERS: dict[str, type[Restorer]] = {x.kind: x for x in (Accents, Capitals, Confusables)}
