"""Learn a Segmenter from Docs that have tokens."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanwright import spans, unicode
from spanwright.arrays import Flags, Ids, Ints, bounds_of
from spanwright.doc import Doc
from spanwright.errors import CorpusError
from spanwright.formats.surface import BLANKS, token_bounds, token_places
from spanwright.index import Index
from spanwright.learn.problem import Settings
from spanwright.strings import Strings
from spanwright.tasks.segment_stages import MULTIWORDS, SENTENCES, TOKENS
from spanwright.tokenizer import Tokenizer, choose
from spanwright.tokenizer.multiwords import Plans
from spanwright.tokenizer.raw import running_docs
from spanwright.tokenizer.reader import Reader, keys_of, pieces_of
from spanwright.tokenizer.segmenter import Learned, Segmenter
from spanwright.tokenizer.units import (
    COST,
    GOES_ON,
    PLAN,
    UNKNOWN_COST,
    USUAL_CASE,
    WORD,
)
from spanwright.unicode import CLASS, LOWER, NEWLINE

_FOLDS = 10
_LONGEST_BEGINNING = 32  # Characters
_INSIDE_PIECES = 0.01  # If more tokens than this begin inside a run of letters, cut every letter.
_AT_LINE_ENDS = 0.9  # If this share of line breaks end a sentence, all do.


class _Gold(NamedTuple):
    """The training texts as one array of characters."""

    texts: list[str]
    places: Ints  # Of the tokens as they are written
    bounds: Ints  # Of sentences, among those tokens
    multiwords: dict[int, list[str]]  # The words of each token that has several

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> "_Gold":
        starts, places, firsts = bounds_of(len(doc.text) + 1 for doc in docs), [], []
        sentences, doc_bounds = spans.sentence_bounds(docs)
        for doc, start, first in zip(docs, starts, doc_bounds, strict=False):
            bounds = token_bounds(doc)
            places.append(token_places(doc, bounds) + start)
            firsts.append(bounds[:-1] + first)
        bounds = np.concatenate([*firsts, doc_bounds[-1:]])
        words = [word for doc in docs for word in doc.words]
        several = np.flatnonzero(np.diff(bounds) > 1).tolist()
        multiwords = {token: words[bounds[token] : bounds[token + 1]] for token in several}
        texts = [doc.text for doc in docs]
        return cls(texts, np.concatenate(places), bounds.searchsorted(sentences), multiwords)

    @property
    def sentence_starts(self) -> Flags:
        return np.isin(np.arange(len(self.places)), self.bounds)

    def begins(self, found: Strings) -> Flags:
        """Which of these begin a gold token."""
        return np.isin(found.offsets[:, 0], self.places[:, 0], kind="table")


def learn_segmenter(docs: Iterable[Doc], settings: Settings | None = None) -> Segmenter:
    """From Docs with tokens. `Model(segmenter, annotators)` then runs on its words."""
    settings, running = settings or Settings(), running_docs(docs)
    if not any(BLANKS.sub("", doc.text) for doc in running):
        raise CorpusError("the data has no tokens to learn from. Give CoNLL-U with some sentences.")
    gold = _Gold.of(running)
    rules = _choose_rules(gold)
    proposed = rules.tokens(gold.texts)[0]
    pieces, begins = pieces_of(proposed, by_letter=False)
    if by_letter := bool(gold.begins(pieces).sum() < (1 - _INSIDE_PIECES) * len(gold.places)):
        pieces, begins = pieces_of(proposed, by_letter=True)
    tokens = Strings(proposed.chars, gold.places)
    reader, fold_facts = _read_words(gold, tokens, pieces)

    def describe(how: Callable[[Strings, Ids, Ids], Ids], found: Strings, rule: Ids) -> Ids:
        """Each fold knows only the others' words, so that it meets new ones as any text does."""
        edges = np.append(found.offsets[:, 0].searchsorted(list(fold_facts)), len(rule))
        parts = zip(pairwise([0, *edges[1:].tolist()]), fold_facts.values(), strict=True)
        return np.vstack([how(found.take(slice(a, b)), rule[a:b], fs) for (a, b), fs in parts])

    units = describe(reader.pieces, pieces, begins)
    token_cutter = TOKENS.cutter(units, gold.begins(pieces), settings)
    units = describe(reader.tokens, tokens, rules.sentence_starts(tokens))
    sentence_cutter = SENTENCES.cutter(units, gold.sentence_starts, settings)

    several, words = np.array([*gold.multiwords], np.int64), reader.words.column()
    uses = zip(tokens.take(several).column(), gold.multiwords.values(), strict=True)
    plans = Plans.learn(uses, [words[i] for i in np.flatnonzero(reader.facts[1:, COST]).tolist()])
    units[:, PLAN] = plans.find_all(words)[units[:, WORD]]
    items = np.flatnonzero(units[:, PLAN])
    judge = MULTIWORDS.judge(units, items, np.isin(items, several), settings)
    learned = Learned(reader, by_letter, token_cutter, sentence_cutter, plans, judge)
    return Segmenter.over(rules, learned)


def _choose_rules(gold: _Gold) -> Tokenizer:
    def mistakes(rules: Tokenizer) -> float:
        right = gold.begins(rules.tokens(gold.texts)[0])
        return float(len(right) + len(gold.places) - 2 * right.sum())

    return choose.best_switches(Tokenizer(), mistakes)[0]


def _ends_at_lines(gold: _Gold, tokens: Strings) -> bool:
    """Whether the text has single line breaks, and nearly all of them end a sentence."""
    chars = tokens.chars
    breaks = np.flatnonzero((unicode.TABLE[chars, CLASS] & NEWLINE > 0) & (chars != ord("\r")))
    following, counts = np.unique(gold.places[:, 0].searchsorted(breaks), return_counts=True)
    ends = np.isin(following[counts == 1], gold.bounds)
    return bool(len(ends) and ends.mean() >= _AT_LINE_ENDS)


def _read_words(gold: _Gold, tokens: Strings, pieces: Strings) -> tuple[Reader, dict[int, Ids]]:
    """The training words; and for each fold, by where it starts, the facts of the other folds."""
    owners = (gold.places[:, 0].searchsorted(pieces.offsets[:, 0], "right") - 1).clip(0)
    goes_on = pieces.offsets[:, 1] < gold.places[owners, 1]
    beginnings = np.stack([gold.places[owners, 0], pieces.offsets[:, 1]], axis=1)[goes_on]
    sizes = beginnings[:, 1] - beginnings[:, 0]
    beginnings = beginnings[(sizes > 0) & (sizes <= _LONGEST_BEGINNING)]
    found = Strings(tokens.chars, np.vstack([tokens.offsets, beginnings, pieces.offsets]))
    ids, firsts = Index().add(keys_of(found))
    words = Strings.of(list(map(unicode.fold, found.take(firsts).column())))
    used = ids[: len(gold.places)]
    is_lower = unicode.TABLE[tokens.chars[gold.places[:, 0]], CLASS] & LOWER > 0
    is_inner = ~gold.sentence_starts

    def facts_of(chosen: Flags) -> Ids:
        uses, lower, inner = (
            np.bincount(used[chosen & some], minlength=len(firsts) + 1)
            for some in (chosen, is_lower, is_inner | is_lower)
        )
        facts = np.zeros((len(uses), 3), np.int32)
        half_bits = 2 * np.log2((1 + uses.sum()) / uses.clip(1))
        facts[:, COST] = np.rint(half_bits).clip(1, UNKNOWN_COST - 1) * (uses > 0)
        facts[:, USUAL_CASE] = np.select([uses == 0, inner == 0, 2 * lower > inner], [0, 1, 2], 3)
        facts[ids[len(used) : len(used) + len(beginnings)], GOES_ON] = 1
        return facts

    sentences = np.linspace(0, len(gold.bounds) - 1, _FOLDS + 1).astype(np.int64)
    numbers, edges = np.arange(len(used)), np.unique(gold.bounds[sentences]).tolist()
    by_fold = {
        int(gold.places[first, 0]): facts_of((numbers < first) | (numbers >= last))
        for first, last in pairwise(edges)
    }
    return Reader(words, facts_of(numbers >= 0), _ends_at_lines(gold, tokens)), by_fold
