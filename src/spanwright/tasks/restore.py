"""Senses that plain text labels by itself: accents, capitals and confusable words.

Each kind wears a text down, and learns to choose among the forms that a worn word once had.
"""

import unicodedata
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from spanwright import unicode
from spanwright.arrays import Floats, Ints
from spanwright.doc import CORRECTIONS, Doc, SpanLayer
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision
from spanwright.tasks.base import Alternative, Lists
from spanwright.tasks.batch import Batch, batches, own_docs
from spanwright.tasks.marked import Uses
from spanwright.tasks.network import Inputs
from spanwright.tasks.sense import Found, SenseChooser
from spanwright.tasks.targets import Targets
from spanwright.tokenizer import Tokenizer

TOKENIZER = Tokenizer(clitics=False, hyphens=True, elisions=True, sentences=False)
_CASES = ("lower case", "Capitalised", "UPPER CASE")
_STROKES = dict(zip("øØłŁđĐħĦı", "oOlLdDhHi", strict=True))


class _Translation(dict[int, str]):
    """For `str.translate`. Each character stays one, so offsets hold."""

    def __init__(self, change: Callable[[str], str]) -> None:
        self._change = change

    def __missing__(self, code: int) -> str:
        self[code] = self._change(chr(code))[0]
        return self[code]


def _unaccented(char: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", char))
    return _STROKES.get(char) or (
        base if base.isalpha() and all(map(unicodedata.combining, marks)) else char
    )


def _cased_like(form: str, word: str) -> str:
    """A form in the case of the word that it replaces."""
    if len(form) == len(word) and word != word.lower():
        return "".join(a.upper()[0] if b.isupper() else a for a, b in zip(form, word, strict=True))
    return (
        form.upper()
        if word[1:].isupper()
        else form[:1].upper() + form[1:]
        if word[:1].isupper()
        else form
    )


@dataclass(eq=False)
class Restorer(SenseChooser):
    """Fills the layer of corrections: the words that it would change."""

    needs_tokens = False
    default_layer = CORRECTIONS
    wear: ClassVar[Mapping[int, str]] = {}
    templates: ClassVar[str]
    doubt: ClassVar[float] = 0.0  # The log odds that another form needs over the written one

    recall: float = 0.0

    @classmethod
    @abstractmethod
    def targets_of(cls, counts: Counter[str], sets: Sequence[Sequence[str]]) -> Targets:
        """From how often each word is written in each way."""

    @classmethod
    def column(cls, senses: list[Any], word: str) -> int:
        """The column of the form in which a word is written; -1 if it has none."""
        return senses.index(form) if (form := unicode.fold(word)) in senses else -1

    @classmethod
    def worn(cls, docs: Sequence[Doc]) -> Batch:
        return Batch([Doc(doc.text.translate(cls.wear)) for doc in docs], TOKENIZER)

    @classmethod
    def uses(cls, batch: Batch, targets: Targets) -> Found:
        """In a worn batch."""
        spans = targets.forms.match(batch.words, np.arange(len(batch.offsets) + 1), any_case=True)
        focus = spans.starts.copy()
        uses = Uses(
            Inputs(batch.words, batch.bounds, batch.doc_bounds), focus, spans.types.astype(np.int32)
        )
        return Found(uses, batch.offsets[focus])

    @staticmethod
    def written(docs: Sequence[Doc], found: Found) -> list[str]:
        offsets = found.offsets.tolist()
        spans = zip(docs, found.by_doc(), strict=True)
        return [doc.text[start:end] for doc, (a, b) in spans for start, end in offsets[a:b]]

    def spelled(self, group: int, column: int, word: str) -> str:
        return _cased_like(self.targets.senses[group][column], word)

    def shown(self, group: int, word: str) -> Sequence[object]:
        senses = self.targets.senses[group]
        return [x and self.spelled(group, k, word) for k, x in enumerate(senses)]

    def find(self, batch: Batch) -> Found:
        return self.uses(self.worn(batch.docs), self.targets)

    def using(self, **changes: Any) -> Self:
        recall = changes.pop("recall") if self.doubt and "recall" in changes else self.recall
        return replace(super().using(**changes), recall=recall)

    def choose(self, found: Found, words: list[str]) -> tuple[Ints, Floats]:
        """Each word's column, and its probability."""
        chances = self.chances(found.uses)
        if self.doubt:  # Most words are written as they were meant.
            senses = map(self.targets.senses.__getitem__, found.uses.groups.tolist())
            chances[np.arange(len(words)), list(map(self.column, senses, words))] *= np.exp(
                np.clip(self.doubt - self.recall, -50, 50)
            )
            chances /= chances.sum(axis=1, keepdims=True)
        return chances.argmax(axis=1), chances.max(axis=1)

    def is_settled(self, word: str) -> bool:
        """Whether the writer has already chosen this word's form."""
        return False

    def annotate(self, batch: Batch, layer: str) -> None:
        docs = [Doc(doc.corrected) if CORRECTIONS in doc.span_layers else doc for doc in batch.docs]
        found = self.find(Batch(docs, None))
        words = self.written(docs, found)
        columns, sure = self.choose(found, words)
        forms = list(map(self.spelled, found.uses.groups.tolist(), columns.tolist(), words))
        for doc, (first, last) in zip(batch.docs, found.by_doc(), strict=True):
            changed = [
                n
                for n in range(first, last)
                if forms[n] != words[n] and not self.is_settled(words[n])
            ]
            mine = SpanLayer(found.offsets[changed], [forms[n] for n in changed], sure[changed])
            doc.span_layers[CORRECTIONS] = _on_top(doc.span_layers.get(CORRECTIONS), mine)

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        return [
            d for d in super().explain(batch, layer) if d.runner_up and not self.is_settled(d.text)
        ]

    def predict(self, given: Lists) -> list[Any]:
        """Each text, corrected."""
        texts = []
        for batch in batches(own_docs(given.only_items(self.task)), None):
            self.annotate(batch, CORRECTIONS)
            texts += [doc.corrected for doc in batch.docs]
        return texts

    def marginals(self, given: Lists) -> Any:
        raise SpanwrightError("this model corrects whole texts. Each of doc.spans has a score.")

    def nbest(self, given: Lists, n: int) -> list[list[Alternative]]:
        return list(self.marginals(given))


def _on_top(earlier: SpanLayer | None, later: SpanLayer) -> SpanLayer:
    """Two rounds of corrections as one. The later ones count in the text as the earlier left it."""
    if earlier is None or not earlier.labels:
        return later
    starts, ends = earlier.offsets.T
    shifts = np.cumsum([0, *(list(map(len, earlier.labels)) - (ends - starts))])
    offsets = later.offsets - shifts[(ends + shifts[1:]).searchsorted(later.offsets, "right")]
    spans = {}
    for layer, places in (earlier, earlier.offsets), (later, offsets):
        scores = [np.nan] * len(places) if layer.scores is None else layer.scores.tolist()
        for (start, end), label, score in zip(places.tolist(), layer.labels, scores, strict=True):
            spans[start] = (start, end), label, score
    places, labels, scores = zip(*(spans[start] for start in sorted(spans)), strict=True)
    return SpanLayer(np.array(places, np.int64), list(labels), np.array(scores, np.float32))


_NEARBY = """
lower[-2,-1,1,2]
lower[-2] & lower[-1]
lower[-1] & lower[1]
lower[1] & lower[2]
suffix2[-1,1]
"""


class Accents(Restorer):
    kind = "accents"
    wear = _Translation(_unaccented)
    templates = _NEARBY + "shape[-1..1]\nlower{-4..-1}\nprefix5{-15..-1,1..15}"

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
        form = self.targets.senses[group][column]  # Curly quotes and the like stay as typed.
        kept = (a if a.isalpha() and a != "σ" else b for a, b in zip(form, word, strict=False))
        return _cased_like("".join(kept), word) if len(form) == len(word) else word


class Confusables(Restorer):
    kind = "confusables"
    templates = (
        _NEARBY + "prefix2[1]\nshape[-1,1]\nlower{-4..-1}\nlower{1..4}\nprefix5{-15..-1,1..15}"
    )
    doubt = 3.0

    @classmethod
    def targets_of(cls, counts: Counter[str], sets: Sequence[Sequence[str]]) -> Targets:
        folded: Counter[str] = Counter()
        for word, count in counts.items():
            folded[unicode.fold(word)] += count
        found = {"/".join(words): Counter({w: folded[w] for w in words}) for words in sets}
        targets = Targets.of(found, {word: "/".join(words) for words in sets for word in words})
        return replace(targets, shared=False)


class Capitals(Restorer):
    """Word 0 stands for all that are unknown. A word may have a mixed form too, such as iPhone."""

    kind = "capitals"
    wear = _Translation(str.lower)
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
            words.append(word)
            senses.append([*_CASES, *[x for x in ranked if cls.column([], x) < 0][:1]])
            usual.append(cls.column(senses[-1], ranked[0]))
        return Targets(
            words, senses, usual, Targets.form_list({w: w for w in words[1:]}, words), True
        )

    @classmethod
    def column(cls, senses: list[Any], word: str) -> int:
        cases = cls._cases(word)
        return cases.index(word) if word in cases else cls.mixed if word in senses else -1

    @classmethod
    def _cases(cls, word: str) -> list[str]:
        lower = word.translate(cls.wear)
        return [lower, lower[:1].upper() + lower[1:], lower.upper()]

    @classmethod
    def uses(cls, batch: Batch, targets: Targets) -> Found:
        known = super().uses(batch, targets).uses
        groups = np.zeros(len(batch.offsets), np.int32)
        groups[known.focus] = known.groups
        chars, offsets = batch.words
        cased = np.append(0, np.cumsum(unicode.TABLE[chars, unicode.CLASS] & unicode.LOWER > 0))
        focus = np.flatnonzero(cased[offsets[:, 1]] > cased[offsets[:, 0]])
        return Found(Uses(known.inputs, focus, groups[focus]), batch.offsets[focus])

    def spelled(self, group: int, column: int, word: str) -> str:
        return (
            str(self.targets.senses[group][column])
            if column == self.mixed
            else self._cases(word)[column]
        )


RESTORERS: dict[str, type[Restorer]] = {
    kind.kind: kind for kind in (Accents, Capitals, Confusables)
}
