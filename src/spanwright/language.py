"""Train, evaluate and sample from language models: the public functions."""

import os
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from spanwright.arrays import Ints, batched, bounds_of
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import DataWarning, SpanwrightError, quoted, whole_number
from spanwright.files import PathLike
from spanwright.formats import Reading
from spanwright.metrics.perplexity import Perplexity
from spanwright.ngrams.smoothing import estimate
from spanwright.ngrams.table import MAX_ORDER
from spanwright.ngrams.vocabulary import MARKERS, START, Vocabulary, framed
from spanwright.pipeline import Model, load
from spanwright.strings import Gatherer, Strings
from spanwright.tasks import lists, lm
from spanwright.tasks.batch import BATCH_CHARACTERS, Batch
from spanwright.tasks.lm import BY_SPACES, LanguageModel
from spanwright.tokenizer import Tokenizer, choose

ORDER = 3
# The options of `sw.train` that apply, or that always have a value
_OPTIONS = {
    "task", "data", "order", "dev", "credits", "format", "encoding", "offsets", "seed", "threads",
}  # fmt: skip
_SAMPLE = 500  # Sentences that show the tokenizer what a sentence is
_FILE_NAME = re.compile(r"-|\S*(/\S*|\.[A-Za-z]\w{1,5})")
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


def _are_paths(strings: list[str]) -> bool:
    """Whether the strings that begin a list name files, or else are texts."""
    names = sum(bool(_FILE_NAME.fullmatch(s)) or os.path.isfile(s) for s in strings)  # noqa: PTH113
    return 2 * names >= len(strings)


class _Reader:
    """Gives the sentences of any source as batches of words, each with its bounds.

    Without a tokenizer, it takes one from the first plain text that it meets.
    """

    def __init__(self, reading: Reading, tokenizer: Tokenizer | None = None) -> None:
        self.reading, self.tokenizer, self._is_free = reading, tokenizer, tokenizer is None
        self.sample: list[str] = []

    def batches(self, source: Any) -> Iterator[tuple[Strings, Ints]]:
        named, read, count = source, self._from_docs, 0
        if isinstance(source, Iterable) and not isinstance(source, str | bytes | Mapping):
            rest = iter(source)
            named = head = list(islice(rest, _SAMPLE))
            source = chain(head, rest)
            if all(isinstance(item, str) for item in head) and not _are_paths(head):
                named, source = None, (Doc(x) if isinstance(x, str) else x for x in source)
            elif head and not isinstance(head[0], str | os.PathLike | Doc):
                read = self._from_lists
        for words, bounds in read(source):
            count += len(words.offsets)
            yield words, bounds
        require_examples(count, named)

    def _from_lists(self, source: Any) -> Iterator[tuple[Strings, Ints]]:
        sentences = lists.as_lists(source, "sentences")
        yield from lm.word_batches(sentences)
        self.sample = list(map(" ".join, sentences[:_SAMPLE]))

    def _from_docs(self, source: Any) -> Iterator[tuple[Strings, Ints]]:
        docs = labelled_docs(source, self.reading)
        for (_, is_raw), alike in groupby(docs, lambda doc: (doc.source, doc.offsets is None)):
            yield from (self._from_texts if is_raw else self._from_tokens)(alike)

    def _from_tokens(self, docs: Iterable[Doc]) -> Iterator[tuple[Strings, Ints]]:
        for some in batched(docs, lambda doc: len(doc.text) + 1, BATCH_CHARACTERS):
            sentences = (sentence.text for doc in some for sentence in doc.sentences)
            self.sample += islice(sentences, _SAMPLE - len(self.sample))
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
    data: Any, order: int | None, dev: Any, credits: Iterable[str], reading: Reading,
    used: Collection[str] = (),
) -> Model:  # fmt: skip
    """What `sw.train("lm", ...)` does. `used` names the options that it was given."""
    for option in sorted(set(used) - _OPTIONS):
        raise SpanwrightError(f"the task lm does not take {option}. Leave it out.")
    order = whole_number("order", ORDER if order is None else order, 1, MAX_ORDER)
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
    table, discounts = estimate(vocabulary, framed(vocabulary.ids(types)[positions], bounds), order)
    info = {
        "learner": "kneser-ney", "sentences": len(bounds) - 1, "tokens": len(positions),
        "discounts": list(map(list, discounts)), "dev_score": None,
    }  # fmt: skip
    tokenizer = reader.tokenizer or choose.for_tokens(types, counts, reader.sample)
    lines = [credits] if isinstance(credits, str) else credits
    model = Model(tokenizer, [LanguageModel(table, info)], lines)
    if dev is not None:
        model.info["dev_score"] = evaluate(model, dev, reading).score
    return model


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
    vocabulary, start = annotator.table.vocabulary, 0
    if isinstance(text, str):  # Only its last sentence is the context.
        words, bounds, *_ = model.tokenizer.split([text])
        start = bounds[max(len(bounds) - 2, 0)]
    else:
        ((words, _),) = lm.word_batches([text])
    prefix, given = vocabulary.ids(words)[start:].tolist(), words.column()
    drawn = (
        annotator.sampler.draw(prefix, max_words, float(temperature), random) for _ in range(n)
    )
    return [given + [vocabulary.names[word] for word in sentence] for sentence in drawn]
