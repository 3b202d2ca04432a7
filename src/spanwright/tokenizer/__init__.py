"""Split raw text into tokens and sentences, with exact offsets. See docs/tokenizer.md."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from spanwright import modelfile, unicode
from spanwright.arrays import Ids, Ints, bounds_of
from spanwright.modelfile import require, strings
from spanwright.strings import Strings, encode
from spanwright.tokenizer import rules
from spanwright.tokenizer.sentences import find_sentences
from spanwright.tokenizer.words import Words, word_table

KINDS = {"rules": 0, "whitespace": rules.BY_SPACE, "characters": rules.BY_CHARACTER}
SWITCHES = ("clitics", "hyphens", "elisions", "sentences")


class Split(NamedTuple):
    """Many texts, tokenised together."""

    tokens: Strings  # The words. `chars` begins with the texts.
    bounds: Ints  # Of sentences, among the tokens
    text_bounds: Ints  # Of texts, among the tokens
    text_starts: Ints  # Where each text starts in `tokens.chars`
    places: Ints | None = None  # Of the words, if the texts do not spell them all
    multiwords: Ints | None = None  # (M, 2) ranges of words that are written as one token

    @property
    def offsets(self) -> Ints:
        """Where each word is in the texts."""
        return self.tokens.offsets if self.places is None else self.places


@dataclass(frozen=True)
class Tokenizer:
    kind: Literal["rules", "whitespace", "characters"] = "rules"
    clitics: bool = True  # is|n't
    hyphens: bool = False  # well|-|known
    elisions: bool = False  # l'|eau
    sentences: bool = True  # False: a line is a sentence
    abbreviations: tuple[str, ...] = field(default=(), repr=False)  # Folded, without the stop
    vocabulary: tuple[str, ...] = field(default=(), repr=False)  # For scripts without spaces

    @cached_property
    def _words(self) -> Words:
        return word_table(self.abbreviations, self.vocabulary)

    def tokens(self, texts: Sequence[str]) -> tuple[Strings, Ints, Ints]:
        """As `split`, without the sentences."""
        text = "\0".join([*texts, "\0" * rules.PADDING])
        chars = encode(text)
        unicode.prepare(chars[:1] if text.isascii() else chars)  # ASCII is described all at once.
        options = KINDS[self.kind] | rules.CLITICS * self.clitics | rules.HYPHENS * self.hyphens
        options |= rules.ELISIONS * self.elisions
        offsets = np.empty((len(chars), 2), np.int64)
        offsets = offsets[: rules.find_tokens(chars, unicode.TABLE, self._words, options, offsets)]
        starts = bounds_of(map(len, texts)) + np.arange(len(texts) + 1)
        return Strings(chars, offsets), offsets[:, 0].searchsorted(starts), starts[:-1]

    def split(self, texts: Sequence[str]) -> Split:
        tokens, text_bounds, starts = self.tokens(texts)
        return Split(tokens, self._sentence_bounds(tokens), text_bounds, starts)

    def _sentence_bounds(self, tokens: Strings) -> Ints:
        bounds = np.empty(len(tokens.offsets) + 1, np.int64)
        found = find_sentences(*tokens, unicode.TABLE, self._words, not self.sentences, bounds)
        bounds[found] = len(tokens.offsets)
        return bounds[: found + 1]

    def sentence_starts(self, tokens: Strings) -> Ids:
        """1 for each token that begins a sentence by the rules, and else 0."""
        starts = np.zeros(len(tokens.offsets), np.int32)
        starts[self._sentence_bounds(tokens)[:-1]] = 1
        return starts

    def save(self, folder: modelfile.Folder) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(Tokenizer)}

    @classmethod
    def load(cls, record: dict[str, Any]) -> "Tokenizer":
        require(record["kind"] in KINDS, "the tokenizer is unknown")
        chosen: dict[str, Any] = {key: modelfile.field(record, key, bool) for key in SWITCHES}
        chosen |= {key: tuple(strings(record, key)) for key in ("abbreviations", "vocabulary")}
        return cls(record["kind"], **chosen)

    def __str__(self) -> str:
        splits = [name for name in SWITCHES[:-1] if getattr(self, name)]
        detail = f", splitting {' and '.join(splits)}" if splits and self.kind == "rules" else ""
        return self.kind + detail + ("" if self.sentences else "; a line is a sentence")
