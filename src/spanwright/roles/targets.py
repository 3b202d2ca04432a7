"""The rolesets or frames that a word could evoke, by what training showed of it and its kin."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, filterfalse, islice
from operator import itemgetter
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Floats
from spanwright.features.vectors import WordVectors, normalised
from spanwright.modelfile import require
from spanwright.strings import Strings

Counts = Mapping[str, Mapping[str, int]]
SOURCES = ("form", "lemma", "new", "neighbour", "commonest")
FORM, LEMMA, NEW, NEIGHBOUR, COMMONEST = range(len(SOURCES))
LEVELS = 8  # Of each measure in a proposal
_NEVER = 8  # A word that occurred so often, and evoked nothing, is not asked about again.
_ENDING, _NAMES, _EDITS, _NEIGHBOURS = 7, 12, 3, 12


class Target(NamedTuple):
    form: str  # In lower case
    lemma: str
    name: str


class Proposal(NamedTuple):
    name: str
    source: int
    share: int  # Of the name, among the source's
    support: int  # How far the source can be trusted


def lemma_of(name: str) -> str:
    """Of a roleset, such as go.02. A frame stands for itself."""
    return name.rpartition(".")[0] or name


def ending_of(name: str) -> str:
    return name[len(lemma_of(name)) :]


def _level(share: float) -> int:
    return min(int(share * LEVELS), LEVELS - 1)


def _commonest(counts: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(counts.items(), key=itemgetter(1), reverse=True)[:_NAMES]


def _ranked(names: Mapping[str, float], source: int, support: int) -> list[Proposal]:
    total, best = sum(names.values()), _commonest(names)
    return [Proposal(name, source, _level(n / total), min(support, LEVELS - 1)) for name, n in best]


@dataclass(eq=False)
class Targets:
    forms: Counts  # Each form's names
    lemmas: Counts
    endings: Counts  # For a form's last letters, what lemmas have in their place
    idle: dict[str, int]  # How often a word evoked nothing
    sense: str | None  # The usual end of a name that begins with its lemma, such as ".01"
    _embedded: Floats | None = field(default=None, init=False, repr=False)  # The forms' vectors

    @classmethod
    def of(cls, targets: Iterable[Target], words: Counter[str]) -> "Targets":
        forms, lemmas, endings = (defaultdict[str, Counter[str]](Counter) for _ in range(3))
        counts, senses = Counter(targets), Counter[str]()
        for (form, lemma, name), count in counts.items():
            forms[form][name] += count
            lemmas[lemma][name] += count
            senses[name[len(lemma) :] if name.startswith(lemma) else " "] += 1
        for form, lemma in dict.fromkeys(target[:2] for target in counts):
            kept = len(commonprefix([form, lemma]))  # noqa: RUF071
            for start in range(max(1, len(form) - _ENDING), kept + 1):
                endings[form[start:]][lemma[start:]] += 1
        idle = words - Counter({form: names.total() for form, names in forms.items()})
        sense = senses.most_common(1)[0][0] if senses else " "
        return cls(
            dict(forms), dict(lemmas), dict(endings),
            {word: n for word, n in idle.items() if n >= _NEVER or word in forms},
            None if sense == " " else sense,
        )  # fmt: skip

    @cached_property
    def phrases(self) -> dict[str, list[int]]:
        """For a first word, the lengths of the targets that go on from it."""
        lengths = defaultdict[str, set[int]](set)
        for first, *rest in (form.split(" ") for form in self.forms if " " in form):
            lengths[first].add(1 + len(rest))
        return {first: sorted(some) for first, some in lengths.items()}

    def activity(self, form: str) -> int:
        """A level for how often a form evoked something; 0 if it is new."""
        used, idle = sum(self.forms.get(form, {}).values()), self.idle.get(form, 0)
        return min(1 + int((LEVELS - 1) * (used + 0.25) / (used + idle + 0.5)), LEVELS - 1) * (
            used + idle > 0
        )

    def _lemmas(self, form: str) -> dict[str, float]:
        """Guesses, by weight. A longer ending counts for more."""
        guesses: dict[str, float] = {}
        for start in range(len(form), max(0, len(form) - _ENDING - 1), -1):
            if (others := self._edits.get(form[start:])) is not None:
                stem = form[:start]
                for other, weight in others:
                    lemma = stem + other
                    guesses[lemma] = guesses.get(lemma, 0) + weight
        return guesses

    @cached_property
    def _edits(self) -> dict[str, list[tuple[str, float]]]:
        return {
            ending: [(other, n / total) for other, n in _commonest(others)]
            for ending, others in self.endings.items()
            for total in [(sum(others.values()) + 1) / 2 ** len(ending)]
        }

    def _proposals(self, form: str) -> list[Proposal]:
        own = self.forms.get(form, {})
        found, guesses = _ranked(own, FORM, sum(own.values()).bit_length()), self._lemmas(form)
        total, ranked = (
            sum(guesses.values()),
            sorted(guesses, key=guesses.__getitem__, reverse=True),
        )
        kin = [x for x in ranked if x in self.lemmas and (len(x) > 2 or x == form)]
        for lemma in kin[:_EDITS]:
            found += _ranked(self.lemmas[lemma], LEMMA, _level((guesses[lemma] / total) ** 0.5))
        if self.sense is not None and not own:
            new = enumerate(islice(filterfalse(self.lemmas.__contains__, ranked), _EDITS))
            found += (Proposal(x + self.sense, NEW, n, _level(guesses[x] / total)) for n, x in new)
        return found

    def propose(
        self, forms: Sequence[str], wanted: Sequence[bool], vectors: WordVectors | None
    ) -> list[list[Proposal]]:
        """For each form. One that is `wanted` as a target gets at least one."""
        found = [
            self._proposals(form) if must or form in self.forms or form not in self.idle else []
            for form, must in zip(forms, wanted, strict=True)
        ]
        if vectors and self.sense is None and self.forms:
            new = [n for n, form in enumerate(forms) if wanted[n] and form not in self.forms]
            for n, more in zip(
                new, self._neighbours([forms[n] for n in new], vectors), strict=True
            ):
                found[n] += more
        for n, (form, some) in enumerate(zip(forms, found, strict=True)):
            if wanted[n] and not some:
                some.append(
                    Proposal(
                        self._usual if self.sense is None else form + self.sense,
                        COMMONEST,
                        0,
                        0,
                    )
                )
            found[n] = list({proposal.name: proposal for proposal in some[::-1]}.values())[::-1]
        return found

    @cached_property
    def _usual(self) -> str:
        return max(names := Counter(chain(*self.forms.values())), key=names.__getitem__, default="")

    def _neighbours(self, forms: list[str], vectors: WordVectors) -> list[list[Proposal]]:
        """The names of the known forms whose vectors are nearest."""
        if not forms:
            return []
        known = list(self.forms)
        if self._embedded is None:
            self._embedded = embedded(known, vectors)
        found = []
        for likeness in embedded(forms, vectors) @ self._embedded.T:
            nearest, names = (
                np.argsort(-likeness, kind="stable")[:_NEIGHBOURS].tolist(),
                defaultdict[str, float](float),
            )
            for n in nearest:
                total = sum(self.forms[known[n]].values())
                for name, count in self.forms[known[n]].items():
                    names[name] += float(np.exp(12 * likeness[n])) * count / total
            found.append(_ranked(names, NEIGHBOUR, _level(max(0.0, float(likeness[nearest[0]])))))
        return found

    def to_record(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("forms", "lemmas", "endings", "idle", "sense")
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Targets":
        targets = cls(**record)
        tables = (
            some
            for table in (targets.forms, targets.lemmas, targets.endings)
            for some in table.values()
        )
        for counts in (*tables, targets.idle):
            require(
                all(type(n) is int and 0 < n < 1 << 40 for n in counts.values()), "a count is wrong"
            )
        require(isinstance(targets.sense, str | None), "the usual sense is wrong")
        return targets


def embedded(words: Sequence[str], vectors: WordVectors) -> Floats:
    """Vectors of length 1."""
    matrix = np.zeros((len(words), vectors.size), np.float32)
    vectors.embed(Strings.of(words), matrix)
    return normalised(matrix)
