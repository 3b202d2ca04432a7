"""Encoders that learn from nothing, or from word vectors: words and their letters, in context."""

import unicodedata
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spanwright import unicode
from spanwright.arrays import Floats, Ids, Ints
from spanwright.features.vectors import WordVectors
from spanwright.modelfile import Folder, field, strings
from spanwright.neural.contexts import CONTEXTS, DROPOUT
from spanwright.neural.design import Design
from spanwright.neural.encoder import Encoded, Encoder, Plan, mask_of
from spanwright.neural.hardware import tensor
from spanwright.neural.sequences import BETWEEN, Sequences
from spanwright.strings import Strings

MAX_WORDS, MAX_LETTERS = 100_000, 8_000  # The commonest get vectors of their own.
_WORD_WIDTH, _LETTER_WIDTH, _FILTERS, _FILTER = 128, 32, 160, 5
_ENDS = 10  # Of a long word, only so many letters at each end are read.
_PADDING, _UNKNOWN, _START, _END = range(4)  # The first rows of letters
_HIDING, _RARITY = 0.08, 0.6  # A word is hidden in training so often, and more if it is rare.


class _Known(NamedTuple):
    rows: Ints  # 0 for an unknown word
    letters: Ids
    vectors: Floats | None


def _normal(word: str) -> str:
    return "\n" if word == BETWEEN else unicodedata.normalize("NFC", word)


class WordEncoder(Encoder):
    """With `vectors`, a word's own row holds what fine-tuning adds to its vector."""

    kind = "words"
    plan = Plan(rate=4e-3, head_rate=4e-3, batch=640, passes=15, fewest_steps=300)

    def __init__(
        self, context: str, words: list[str], letters: str, vectors: WordVectors | None
    ) -> None:
        super().__init__()
        self.design, self.vectors = (
            {"context": context, "words": words, "letters": letters},
            vectors,
        )
        self.word_rows = {word: row for row, word in enumerate(words, 1)}
        self.letter_rows = {letter: row for row, letter in enumerate(letters, _END + 1)}
        self.hiding: np.ndarray | None = None  # For each row, in training
        width = vectors.size if vectors else _WORD_WIDTH
        self.words = nn.Embedding(1 + len(words), width)
        nn.init.normal_(self.words.weight, std=0 if vectors else 0.1)
        if letters:
            self.letters = nn.Embedding(_END + 1 + len(letters), _LETTER_WIDTH, _PADDING)
            self.filters = nn.Linear(_FILTER * _LETTER_WIDTH, _FILTERS)
        self.context = CONTEXTS[context](width + _FILTERS * bool(letters))
        self.width, self.dropout = self.context.width, nn.Dropout(DROPOUT)

    @classmethod
    def of(cls, design: Design, examples: Sequences) -> "WordEncoder":
        words, letters = Counter[str](), Counter[str]()
        counts = np.bincount(examples.tokens, minlength=len(examples.types)).tolist()
        for word, count in zip(map(_normal, examples.types), counts, strict=True):
            if word and count:
                words[unicode.fold(word)] += count
                letters.update(word)
        kept = words.most_common(0 if design.freeze else MAX_WORDS)
        spelled = letters.most_common(0 if design.learner == "average" else MAX_LETTERS)
        alphabet = "".join(letter for letter, count in spelled if count > 1)
        encoder = cls(design.learner, [word for word, _ in kept], alphabet, design.vectors)
        seen = np.array([1, *(count for _, count in kept)], np.float32)
        encoder.hiding = _HIDING + (1 - _HIDING) * _RARITY / (_RARITY + seen)
        encoder.words.requires_grad_(not design.freeze)
        return encoder

    def look_up(self, types: list[str]) -> tuple[_Known, Ints]:
        types = list(map(_normal, types))
        rows = np.array([self.word_rows.get(unicode.fold(word), 0) for word in types], np.int64)
        letters = np.zeros((len(types), 2 * _ENDS + 2), np.int32)
        for row, word in zip(letters, types if self.letter_rows else (), strict=False):
            word = word[:_ENDS] + word[_ENDS:][-_ENDS:]
            row[: len(word) + 2] = _START, *(self.letter_rows.get(x, _UNKNOWN) for x in word), _END
        vectors = None
        if self.vectors:
            vectors = np.zeros((len(types), self.vectors.size), np.float32)
            self.vectors.embed(Strings.of(types), vectors)
            vectors *= np.sqrt(self.vectors.size, dtype=np.float32) / 2
        return _Known(rows, letters, vectors), np.ones(len(types), np.int64)

    def _spelled(self, letters: Ids) -> Tensor:
        """Each filter's strongest match in each word."""
        words, places = letters.nonzero()
        padded = np.pad(letters, ((0, 0), (_FILTER // 2, _FILTER // 2)))
        around = padded[words[:, None], places[:, None] + np.arange(_FILTER)]
        matches = self.filters(self.letters(tensor(around)).flatten(1))
        lengths = tensor(np.count_nonzero(letters, axis=1))
        return torch.segment_reduce(matches, "max", lengths=lengths).tanh()

    def forward(self, batch: Sequences, known: _Known) -> Encoded:
        rows = known.rows[batch.tokens]
        if self.training and self.hiding is not None:
            rows = np.where(torch.rand(len(rows)).numpy() < self.hiding[rows], 0, rows)
        x = self.words(tensor(rows))
        if known.vectors is not None:
            x = x + tensor(known.vectors[batch.tokens])
        if self.letter_rows:  # Once for each distinct word
            types, which = np.unique(batch.tokens, return_inverse=True)
            x = torch.cat(
                [x, self._spelled(known.letters[types]).index_select(0, tensor(which))], 1
            )
        mask = mask_of(batch.lengths)
        places = tensor(np.flatnonzero(mask))
        padded = x.new_zeros(mask.size, x.shape[1]).index_copy(0, places, self.dropout(x))
        found = self.context(padded.view(*mask.shape, -1), tensor(mask))
        words = self.dropout(found.flatten(0, 1).index_select(0, places))
        return Encoded(batch, words, words, batch.lengths)

    def save(self, folder: Folder) -> dict[str, Any]:
        if self.vectors:
            self.vectors.save(folder)
        return {**self.design, "vectors": bool(self.vectors)}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder) -> "WordEncoder":
        vectors = WordVectors.load(folder) if field(record, "vectors", bool) else None
        return cls(
            record["context"], strings(record, "words"), field(record, "letters", str), vectors
        )
