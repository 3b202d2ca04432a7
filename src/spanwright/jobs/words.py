"""Make word vectors from plain text or parses: the public function. See docs/word-vectors.md."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from spanwright import unicode
from spanwright.arrays import Ints, batched, bounds_of, numbered, runs
from spanwright.corpora import raw_items
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, counted, named, quoted, whole_number
from spanwright.features.vector_files import MAX_WORDS, Embeddings
from spanwright.features.vectors import DIMENSIONS
from spanwright.files import PathLike
from spanwright.formats import Reading
from spanwright.index import Index
from spanwright.learn import cooccurrence
from spanwright.learn.cooccurrence import EDGE, Tally
from spanwright.strings import Strings, concatenate
from spanwright.tasks.batch import batches
from spanwright.tokenizer import Tokenizer

Text = PathLike | Doc | Iterable[PathLike | Doc | Sequence[str]]

_WINDOW = 2
_TOKENS = 1 << 15  # Linked at a time
# As a context, a word stands for itself if it is among the commonest and occurs often enough:
# 20 times or, in a short text, once in 2,500 tokens. Any other stands for its shape.
_CONTEXT_WORDS, _CONTEXT_COUNT, _CONTEXT_RARITY = 10_000, 20, 2_500
_NEED_PARSES = "Give CoNLL-U with HEAD and DEPREL filled in, or use window contexts."


def train_vectors(
    data: Text,
    *,
    context: str = "window",
    window: int | None = None,
    dimensions: int = DIMENSIONS,
    min_count: int = 2,
    seed: int = 0,
    tokenizer: Tokenizer | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Embeddings:
    """Vectors for the words of a text, in lower case, the most frequent first.

    data        a path; or paths, Docs, texts or lists of words, which are read once
    context     "window": the words nearby; "dependency": a word's head and dependents
    window      how many words on each side; 2 by default
    dimensions  the most numbers for a word; a very short text gives fewer
    min_count   rarer words get no vector
    tokenizer   for raw text: best the one of the model that will use the vectors
    format, encoding  as for `read`
    """
    parsed = named("context", context, {"window": False, "dependency": True})
    if parsed and window is not None:
        raise SpanwrightError("dependency contexts have no window. Leave it out.")
    if not isinstance(tokenizer, Tokenizer | None):
        raise SpanwrightError(f"tokenizer is {quoted(tokenizer)}. Give one like model.tokenizer.")
    reach = whole_number("window", _WINDOW if window is None else window, 1, 50)
    dimensions = whole_number("dimensions", dimensions, 1, 1000)
    min_count, seed = whole_number("min_count", min_count, 1), whole_number("seed", seed, 0)

    chunks = _chunks(raw_items(data, Reading(format, encoding)), tokenizer or Tokenizer(), parsed)
    words, counts = _count(chunks, None if parsed else reach, min_count)
    scores = cooccurrence.ppmi(counts)
    del counts
    telling = np.flatnonzero(np.diff(scores.indptr))  # The other rows are all zeros.
    if len(telling) < 2:
        raise CorpusError("no contexts tell this text's words apart. Give more text.")
    directions, strengths = cooccurrence.truncated_svd(scores, dimensions, seed)
    return Embeddings.rounded([words[i] for i in telling], directions[telling] * strengths)


class _Chunk(NamedTuple):
    words: Strings
    bounds: Ints  # Of sentences
    docs: Sequence[Doc] = ()


def _chunks(items: Iterable[Any], tokenizer: Tokenizer, parsed: bool) -> Iterator[_Chunk]:
    for are_docs, alike in groupby(items, lambda item: isinstance(item, Doc)):
        if are_docs:
            yield from (_Chunk(b.words, b.bounds, b.docs) for b in batches(alike, tokenizer))
            continue
        if parsed:
            raise CorpusError(f"lists of words have no heads and relations. {_NEED_PARSES}")
        for sentences in batched(filter(None, alike), len, _TOKENS):
            bounds = bounds_of(map(len, sentences))
            try:
                words = Strings.of_groups(sentences, bounds[-1])
            except TypeError:
                wrong = next(s for s in sentences if not all(isinstance(w, str) for w in s))
                raise CorpusError(f"expected a list of words, but got {quoted(wrong)}.") from None
            yield _Chunk(words, bounds)


def _arcs(docs: Sequence[Doc], kinds: dict[str, int]) -> tuple[Ints, Ints]:
    """Each token's head (-1 for none) and its relation's number. New relations join `kinds`."""
    heads, relations = [], []
    for doc in docs:
        head, relation = doc.find_layer("head"), doc.find_layer("deprel")
        if head is None or relation is None:
            raise CorpusError(f"{doc.where()}: there are no heads and relations. {_NEED_PARSES}")
        given, sizes = doc.token_layers[head], np.diff(doc.sentence_bounds)
        numbers = [int(h) if h.isdecimal() and len(h) < 10 else -1 - (h != "_") for h in given]
        heads.append(np.array(numbers, np.int64))
        for token in np.flatnonzero((heads[-1] < -1) | (heads[-1] > sizes.repeat(sizes))).tolist():
            raise CorpusError(
                f"{doc.where(token)}: the head {quoted(given[token])} is no word of its sentence. "
                "Count its words from 1, and use 0 for the root."
            )
        relations += [kinds.setdefault(name, len(kinds)) for name in doc.token_layers[relation]]
        if len(kinds) > cooccurrence.MAX_KINDS:
            raise CorpusError(
                f"{doc.where()}: there are over {cooccurrence.MAX_KINDS:,} different relations, "
                "which is the limit. Check that DEPREL is the eighth column."
            )
    return np.concatenate(heads), np.array(relations, np.int64)


class _Vocabulary:
    """Numbers words as they are written, from 1, and counts them."""

    def __init__(self) -> None:
        self._index, self._parts = Index(), [Strings.of([])]
        self._counts = np.zeros(1, np.int64)

    def add(self, words: Strings) -> Ints:
        ids, first = self._index.add(words.hashes())
        if self._index.count >= cooccurrence.MAX_TYPES:
            raise CorpusError(
                f"there are over {cooccurrence.MAX_TYPES - 1:,} different words, which is the "
                "limit. Use less text."
            )
        if len(first):
            self._parts.append(words.take(first).packed())
        if self._index.count >= len(self._counts):
            self._counts = np.pad(self._counts, (0, self._index.count))
        np.add.at(self._counts, ids, 1)
        return ids.astype(np.int64)

    def ranked(self, min_count: int) -> tuple[list[str], Ints, Ints]:
        """The words that get vectors; and for each number, its row or -1, and its context."""
        types = concatenate(self._parts)
        same, words = numbered(list(map(_normal, types.column())))
        counts = np.bincount(same, self._counts[1 : len(same) + 1], len(words))
        if "" in words:  # A file of vectors cannot hold it.
            counts[words.index("")] = 0
        order, tokens = np.argsort(-counts, kind="stable"), int(counts.sum())
        size = min(int((counts >= min_count).sum()), MAX_WORDS)
        if size < 2:
            raise CorpusError(
                f"in {counted(tokens, 'token')}, fewer than 2 words occur at least "
                f"{counted(min_count, 'time')}. Give more text"
                + (", or lower --min-count." if min_count > 1 and tokens else ".")
            )
        enough = min(_CONTEXT_COUNT, tokens // _CONTEXT_RARITY)
        common, rank = min(int((counts >= enough).sum()), _CONTEXT_WORDS), order.argsort()[same]
        rows = np.where(rank < size, rank, -1)
        contexts = np.where(rank < common, rank, common + _shapes(types)) + 1
        kept = [words[i] for i in order[:size].tolist()]
        return kept, np.insert(rows, EDGE, -1), np.insert(contexts, EDGE, 0)


def _normal(word: str) -> str:
    return " ".join(unicode.fold(unicodedata.normalize("NFC", word)).split())


def _shapes(words: Strings) -> Ints:
    """A number for each word, by the shapes of its first and last characters."""
    unicode.prepare(words.chars)
    ends = words.chars.take(words.offsets - np.arange(2), mode="clip")
    first, last = unicode.TABLE[ends, unicode.SHAPE].astype(np.int64).T
    return np.unique(first << 32 | last, return_inverse=True)[1]


def _count(
    chunks: Iterable[_Chunk], window: int | None, min_count: int
) -> tuple[list[str], cooccurrence.Sparse]:
    """The words, and each one's count with each context. Without a window, arcs are contexts."""
    vocabulary, tally, linked = _Vocabulary(), Tally(), False
    kinds: dict[str, int] = {}
    for words, bounds, docs in chunks:
        ids = vocabulary.add(words)
        if window is None:
            heads, relations = _arcs(docs, kinds)
            tally.add(cooccurrence.dependency_links(ids, bounds, heads, relations))
            linked = linked or bool((heads > 0).any())
            continue
        for first, last in runs(bounds, _TOKENS):  # One Doc may be a whole book.
            some = bounds[first : last + 1]
            tally.add(cooccurrence.window_links(ids[some[0] : some[-1]], some - some[0], window))
        linked = linked or len(ids) >= len(bounds)
    kept, rows, contexts = vocabulary.ranked(min_count)
    if not linked:
        raise CorpusError(
            f"no word has another as its head. {_NEED_PARSES}"
            if window is None
            else "every sentence has one word, so no word has a context. Give running text."
        )
    return kept, tally.matrix(rows, contexts)
