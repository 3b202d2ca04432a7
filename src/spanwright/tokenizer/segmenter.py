"""A trained tokenizer: the rules propose, and classifiers decide. See docs/segmenting.md."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwright import modelfile, unicode
from spanwright.arrays import Flags, Ids, Ints, bounds_of, ranges
from spanwright.doc import pairs
from spanwright.formats.surface import BLANKS
from spanwright.modelfile import Folder
from spanwright.strings import Strings, concatenate
from spanwright.tokenizer import Split, Tokenizer
from spanwright.tokenizer.judge import Judge
from spanwright.tokenizer.multiwords import Plans
from spanwright.tokenizer.reader import Reader, pieces_of
from spanwright.tokenizer.units import BROKEN, CONTEXT, CONTEXTS, GAP, LAST, PLAN, RULE, WORD

_TRAINED = "trained"


class Cutter(NamedTuple):
    """Follows the rules, except in the contexts where training found them wrong."""

    doubts: Flags  # For each context
    judge: Judge

    def starts(self, units: Ids) -> Flags:
        """Which units begin a token or a sentence."""
        starts: Flags = (units[:, RULE] != 0) | (units[:, GAP] == BROKEN)
        items = np.flatnonzero(self.doubts[units[:, CONTEXT]])
        starts[items] = self.judge.decide(units, items) | (units[items, GAP] == BROKEN)
        return starts

    def save(self, folder: Folder) -> None:
        folder.put("doubts.u8", self.doubts)
        self.judge.save(folder)

    @classmethod
    def load(cls, folder: Folder) -> "Cutter":
        return cls(folder.get("doubts.u8", CONTEXTS) != 0, Judge.load(folder))


@dataclass(frozen=True, eq=False)
class Learned:
    reader: Reader
    by_letter: bool  # Tokens may end between any two letters.
    tokens: Cutter
    sentences: Cutter
    plans: Plans
    multiwords: Judge

    @cached_property
    def plan_of_word(self) -> Ids:
        return self.plans.find_all(self.reader.words.column())


@dataclass(frozen=True)
class Segmenter(Tokenizer):
    """The fields of Tokenizer set its rules. `learn_segmenter` makes one."""

    learned: Learned = field(kw_only=True, repr=False)

    def tokens(self, texts: Sequence[str]) -> tuple[Strings, Ints, Ints]:
        split = self.split(texts)
        return split.tokens, split.text_bounds, split.text_starts

    def split(self, texts: Sequence[str]) -> Split:
        learned, reader = self.learned, self.learned.reader
        proposed, _, text_starts = super().tokens(texts)
        pieces, begins = pieces_of(proposed, learned.by_letter)
        starts = learned.tokens.starts(reader.pieces(pieces, begins, reader.facts))
        firsts, lasts = np.flatnonzero(starts), np.flatnonzero(np.roll(starts, -1))
        places = np.stack([pieces.offsets[firsts, 0], pieces.offsets[lasts, 1]], axis=1)
        tokens = Strings(pieces.chars, places)

        units = reader.tokens(tokens, self.sentence_starts(tokens), reader.facts)
        bounds = np.append(np.flatnonzero(learned.sentences.starts(units)), len(places))
        text_bounds = np.append(places[:, 0].searchsorted(text_starts), len(places))
        changed = self._multiwords(tokens, units) | _respaced(tokens, pieces.offsets, starts)
        return _with_words(Split(tokens, bounds, text_bounds, text_starts), changed)

    def _multiwords(self, tokens: Strings, units: Ids) -> dict[int, list[str]]:
        """The words of each token that has several."""
        learned, plans = self.learned, self.learned.plans
        if not plans.plans:
            return {}
        units[:, PLAN] = learned.plan_of_word[units[:, WORD]]
        new = np.flatnonzero(units[:, WORD] == 0)
        new = new[plans.may_apply(units[new, LAST], units[new, LAST + 1])]
        units[new, PLAN] = [plans.find(unicode.fold(x)) for x in tokens.take(new).column()]
        items = np.flatnonzero(units[:, PLAN])
        items = items[learned.multiwords.decide(units, items)]
        rows = items.tolist(), units[items, PLAN].tolist(), tokens.take(items).column()
        words = cache(lambda number, token: plans.plans[number - 1].apply(token))
        return {
            item: words(number, token)
            for item, number, token in zip(*rows, strict=True)
            if " " not in token
        }

    def save(self, folder: Folder) -> dict[str, Any]:
        learned = self.learned
        learned.reader.save(folder)
        learned.tokens.save(folder.folder("tokens"))
        learned.sentences.save(folder.folder("sentences"))
        learned.multiwords.save(folder.folder("multiwords"))
        folder.put_json("plans.json", {"plans": learned.plans.save()}, None)
        switches = {"by_letter": learned.by_letter, "by_line": learned.reader.by_line}
        return {"kind": _TRAINED, "rules": super().save(folder), **switches}

    @classmethod
    def over(cls, rules: Tokenizer, learned: Learned) -> "Segmenter":
        return cls(**{f.name: getattr(rules, f.name) for f in fields(Tokenizer)}, learned=learned)

    def __str__(self) -> str:
        notes = [", with multiword tokens"] * bool(self.learned.plans.plans)
        notes += ["; a line break ends a sentence"] * self.learned.reader.by_line
        return "".join([_TRAINED, *notes])


def load_tokenizer(record: dict[str, Any], folder: Folder) -> Tokenizer:
    """Whichever kind a model file holds."""
    if record["kind"] != _TRAINED:
        return Tokenizer.load(record)
    learned = Learned(
        Reader.load(folder, modelfile.field(record, "by_line", bool)),
        modelfile.field(record, "by_letter", bool),
        Cutter.load(folder.folder("tokens")),
        Cutter.load(folder.folder("sentences")),
        Plans.load(folder.get_json("plans.json")["plans"]),
        Judge.load(folder.folder("multiwords")),
    )
    return Segmenter.over(Tokenizer.load(record["rules"]), learned)


def _respaced(tokens: Strings, pieces: Ints, starts: Flags) -> dict[int, list[str]]:
    """The forms of tokens such as "10 000", where they hold other white space than one space."""
    inner = np.flatnonzero(~starts)
    ends, nexts = pieces[inner - 1, 1], pieces[inner, 0]
    odd = ends[(nexts > ends + 1) | ((nexts > ends) & (tokens.chars[ends] != ord(" ")))]
    items = np.unique(tokens.offsets[:, 1].searchsorted(odd))
    forms = tokens.take(items).column()
    return {item: [BLANKS.sub(" ", form)] for item, form in zip(items.tolist(), forms, strict=True)}


def _with_words(split: Split, changed: dict[int, list[str]]) -> Split:
    """Put words in place of some tokens. Those that do not spell their token share its place."""
    if not changed:
        return split
    items, chars = np.fromiter(changed, np.int64), split.tokens.chars
    sizes = np.ones(len(split.tokens.offsets), np.int64)
    sizes[items] = list(map(len, changed.values()))
    firsts, places = bounds_of(sizes), split.tokens.offsets.repeat(sizes, axis=0)
    steps: list[tuple[int, int]] = []  # Each word's place in its token
    fused: dict[int, str] = {}  # By number among these words
    for token, words in zip(split.tokens.take(items).column(), changed.values(), strict=True):
        if "".join(words) == token:
            steps += pairwise(accumulate(map(len, words), initial=0))
        else:
            fused.update(enumerate(words, len(steps)))
            steps += [(0, len(token))] * len(words)
    rows = ranges(firsts[items], sizes[items])
    places[rows] = places[rows, :1] + pairs(steps)
    forms = Strings(chars, places)
    if fused:
        chars, both = concatenate([forms, Strings.of(list(fused.values()))])
        both[rows[list(fused)]] = both[len(places) :]
        forms = Strings(chars, both[: len(places)])
    several = np.flatnonzero(sizes > 1)
    return Split(
        forms, firsts[split.bounds], firsts[split.text_bounds], split.text_starts,
        places if fused else None, np.stack([firsts[several], firsts[several + 1]], axis=1),
    )  # fmt: skip
