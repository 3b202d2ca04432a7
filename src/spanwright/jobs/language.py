"""Train, evaluate and sample from language models: the public functions."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np

from spanwright.arrays import Ints, batched, bounds_of
from spanwright.corpora import raw_items, require_examples
from spanwright.doc import Doc
from spanwright.errors import DataWarning, SpanwrightError, named, quoted, whole_number
from spanwright.files import PathLike
from spanwright.formats import Reading
from spanwright.learn.problem import Settings
from spanwright.metrics.perplexity import Perplexity
from spanwright.neural.design import LEARNERS, Design
from spanwright.ngrams.sampling import draw
from spanwright.ngrams.smoothing import estimate
from spanwright.ngrams.table import MAX_ORDER
from spanwright.ngrams.vocabulary import MARKERS, START, Vocabulary, framed
from spanwright.options import with_text
from spanwright.pipeline import Model, load
from spanwright.strings import Gatherer, Strings
from spanwright.tasks import lm
from spanwright.tasks.batch import BATCH_CHARACTERS, Batch
from spanwright.tasks.lm import BY_SPACES, LanguageModel, NgramModel
from spanwright.tasks.neural_lm import NeuralLanguageModel
from spanwright.tokenizer import Tokenizer, choose

ORDER = 3
KNESER_NEY = "kneser-ney"
_ATTACHED = re.compile(r"\w(?:,\s|\.$|[，。])", re.MULTILINE)
_DETACHED = re.compile(r"\s(?:,\s|\.$|[，。])", re.MULTILINE)
_LONG_WORD = 20  # If runs without a space are this long on average, they are not words.


def _is_tokenised(texts: list[str]) -> bool | None:
    """Whether commas and full stops stand alone. None if there are too few to tell."""
    text = "\n".join(map(str.strip, texts))
    attached, detached = len(_ATTACHED.findall(text)), len(_DETACHED.findall(text))
    if max(attached, detached) > len(texts) / 10:
        return detached > attached
    return False if len(text) > _LONG_WORD * len(text.split()) else None


class _Reader:
    """Gives the sentences of any source as batches of words, each with its bounds.

    Without a tokenizer, it takes one from the first plain text that it meets.
    """

    def __init__(self, reading: Reading, tokenizer: Tokenizer | None = None) -> None:
        self.reading, self.tokenizer, self._is_free = reading, tokenizer, tokenizer is None
        self.sample: list[str] = []

    def batches(self, source: Any) -> Iterator[tuple[Strings, Ints]]:
        def kind(item: Doc | Sequence[str]) -> tuple[Any, str]:
            if not isinstance(item, Doc):
                return self._from_lists, ""
            return self._from_texts if item.offsets is None else self._from_tokens, item.source

        count = 0
        for (read, _), alike in groupby(raw_items(source, self.reading), kind):
            for words, bounds in read(alike):
                count += len(words.offsets)
                yield words, bounds
        require_examples(count, source if isinstance(source, str | os.PathLike) else None)

    def _from_lists(self, source: Any) -> Iterator[tuple[Strings, Ints]]:
        sentences = list(source)
        yield from lm.word_batches(sentences)
        self.sample = list(map(" ".join, sentences[: choose.SAMPLE]))

    def _from_tokens(self, docs: Iterable[Doc]) -> Iterator[tuple[Strings, Ints]]:
        for some in batched(docs, lambda doc: len(doc.text) + 1, BATCH_CHARACTERS):
            sentences = (sentence.text for doc in some for sentence in doc.sentences)
            self.sample += islice(sentences, choose.SAMPLE - len(self.sample))
            batch = Batch(some, BY_SPACES)
            yield batch.words, batch.bounds

    def _from_texts(self, docs: Iterable[Doc]) -> Iterator[tuple[Strings, Ints]]:
        tokenizer = None
        for texts in batched((doc.text for doc in docs), len, BATCH_CHARACTERS):
            tokenizer = tokenizer or self._tokenizer_for(texts)
            split = tokenizer.split(texts)
            yield split.tokens, split.bounds

    def _tokenizer_for(self, texts: list[str]) -> Tokenizer:
        is_tokenised = _is_tokenised(texts)
        if self._is_free and is_tokenised is False:
            self.tokenizer = Tokenizer()
        self.tokenizer = self.tokenizer or BY_SPACES
        return BY_SPACES if is_tokenised else self.tokenizer


def _gather(batches: Iterable[tuple[Strings, Ints]]) -> tuple[Strings, Ints, Ints]:
    """The distinct words, the position of each token among them, and the sentences' bounds."""
    gatherer, lengths = Gatherer(), []
    for words, bounds in batches:
        gatherer.add(words)
        lengths.append(np.diff(bounds))
    positions, types = gatherer.distinct()
    return types, positions, bounds_of(np.concatenate(lengths))


def train(
    data: Any, *, reading: Reading, settings: Settings, credits: Iterable[str], dev: Any = None,
    order: int = ORDER, text_column: Any = None, learner: str = KNESER_NEY,
    iterations: int | None = None, design: Design | None = None,
) -> Model:  # fmt: skip
    named("learner", learner, dict.fromkeys([KNESER_NEY, *LEARNERS["lm"]]))
    if iterations is not None:  # A neural learner's are in its design.
        raise SpanwrightError("an n-gram model only counts. Leave iterations out.")
    order = whole_number("order", order, 1, MAX_ORDER)
    reading = replace(with_text(reading, text_column), labelled=False)
    reader = _Reader(reading)
    types, positions, bounds = _gather(reader.batches(data))
    vocabulary, counts = Vocabulary.of(types), np.bincount(positions)
    if 2 * counts[types.hashes() == Strings.of([MARKERS[START]]).hashes()].sum() >= len(bounds):
        warnings.warn(
            "the text is full of <s>, which is counted as a word. If <s> and </s> mark your "
            "sentences, remove them: the model adds its own.",
            DataWarning,
            stacklevel=3,
        )
    tokenizer = reader.tokenizer or choose.for_tokens(types, counts, reader.sample)
    tokens = framed(vocabulary.ids(types)[positions], bounds)
    held: Iterable[tuple[Strings, Ints]] = _Reader(reading, tokenizer).batches(dev)
    info = {"learner": learner, "sentences": len(bounds) - 1, "tokens": len(positions)}
    annotator: LanguageModel
    if design:
        held = [] if dev is None else list(held)
        annotator = NeuralLanguageModel.learn(design, settings, vocabulary, tokens, held, info)
    else:
        table, discounts = estimate(vocabulary, tokens, order)
        annotator = NgramModel(table, info | {"discounts": list(map(list, discounts))})
    annotator.info["dev_score"] = None if dev is None else annotator.perplexity(held).score
    return Model(tokenizer, [annotator], credits)


def evaluate(model: Model, data: Any, reading: Reading) -> Perplexity:
    """What `sw.evaluate` does with a language model."""
    batches = _Reader(reading, model.tokenizer).batches(data)
    return lm.among(model.annotators, "perplexity").perplexity(batches)


def sample(
    model: Model | PathLike,
    n: int = 1,
    *,
    text: str | Iterable[str] = "",
    temperature: float = 1.0,
    max_words: int = 100,
    seed: int | None = None,
) -> list[list[str]]:
    """Draw n sentences from a language model, as lists of words.

    text         how each must begin: a text, or a list of words
    temperature  below 1 favours likely words, and 0 takes the likeliest; above 1 flattens
    max_words    the most words to add to each
    seed         the same seed gives the same sentences
    """
    n, max_words = whole_number("n", n, 0), whole_number("max_words", max_words, 0)
    random = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    if not isinstance(temperature, int | float | np.number) or not 0 <= temperature < np.inf:
        raise SpanwrightError(f"temperature is {quoted(temperature)}, but must be a number from 0.")
    model = model if isinstance(model, Model) else load(model)
    annotator = lm.among(model.annotators, "sampling")
    vocabulary, start = annotator.vocabulary, 0
    if isinstance(text, str):  # Only its last sentence is the context.
        words, bounds, *_ = model.tokenizer.split([text])
        start = bounds[max(len(bounds) - 2, 0)]
    else:
        ((words, _),) = lm.word_batches([text])
    prefix, given = vocabulary.ids(words)[start:].tolist(), words.column()
    drawn = (
        draw(annotator.continuation(), prefix, max_words, float(temperature), random)
        for _ in range(n)
    )
    return [given + [vocabulary.names[word] for word in sentence] for sentence in drawn]
