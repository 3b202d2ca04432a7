"""Language models as annotators: they give each text a log10 probability."""

import zipfile
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from spanwright import files, modelfile
from spanwright.arrays import Floats, Ids, Ints, bounds_of, runs
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision, Evidence
from spanwright.features.templates import Functions
from spanwright.metrics.perplexity import Perplexity
from spanwright.modelfile import Folder
from spanwright.ngrams import arpa, hashing
from spanwright.ngrams.sampling import Continuation, Followers
from spanwright.ngrams.table import Table
from spanwright.ngrams.vocabulary import END, MARKERS, START, UNKNOWN, Vocabulary, framed
from spanwright.strings import Strings
from spanwright.tasks import lists
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import BATCH_CHARACTERS, Batch
from spanwright.tokenizer import Tokenizer

T = TypeVar("T")
Reason = tuple[str, list[tuple[str, float]]]  # What a token is, and named terms of its score
BY_SPACES = Tokenizer("whitespace", sentences=False)  # For text that is already tokenised

_BATCH_WORDS = 1 << 14


class LanguageModel(Annotator):
    """Every kind reads and counts text here, so that their figures can be compared."""

    task = "lm"
    vocabulary: Vocabulary

    @abstractmethod
    def token_scores(self, tokens: Ids) -> Floats:
        """The score of each token of some framed sentences. That of START is ignored."""

    @abstractmethod
    def continuation(self) -> Continuation:
        """For one sentence."""

    @abstractmethod
    def _reasons(self, tokens: Ids, scores: Floats) -> Iterator[Reason]:
        """For each token but START."""

    def _score(self, words: Ids, bounds: Ints) -> tuple[Ids, Floats]:
        """The framed tokens, and the score of each. START is given, so its score is 0."""
        tokens = framed(words, bounds)
        scores = self.token_scores(tokens)
        scores[_starts(bounds)] = 0
        return tokens, scores

    def _sentence_scores(self, keys: Ints, bounds: Ints) -> NDArray[np.float64]:
        _, scores = self._score(self.vocabulary.ids_of_keys(keys), bounds)
        return np.add.reduceat(scores.astype(np.float64), _starts(bounds))

    def _text_scores(self, words: Strings, bounds: Ints, text_bounds: Ints) -> NDArray[np.float64]:
        """The sum over each text's sentences. A text without words is one empty sentence."""
        sentences = np.diff(bounds.searchsorted(text_bounds))
        if not sentences.all():
            bounds = np.sort(np.append(bounds, text_bounds[:-1][sentences == 0]))
        firsts = bounds_of(np.maximum(sentences, 1))[:-1]
        return np.add.reduceat(self._sentence_scores(hashing.of_words(words), bounds), firsts)

    def annotate(self, batch: Batch, layer: str) -> None:
        totals = self._text_scores(batch.words, batch.bounds, batch.doc_bounds)
        for doc, total in zip(batch.docs, totals.tolist(), strict=True):
            doc.meta[f"{layer}_log10"] = total

    def predict(self, given: Lists) -> list[Any]:
        items = given.only_items(self.task)
        if all(issubclass(kind, str) for kind in set(map(type, items))):
            found = self._predict_texts(items, given.tokenizer or BY_SPACES)
        else:
            found = self._predict_lists(lists.as_lists(items, "sentences"))
        return list(chain.from_iterable(scores.tolist() for scores in found))

    def _predict_texts(
        self, texts: list[str], tokenizer: Tokenizer
    ) -> Iterator[NDArray[np.float64]]:
        for first, last in runs(bounds_of(map(len, texts)), BATCH_CHARACTERS):
            if tokenizer == BY_SPACES and (lines := hashing.of_lines(texts[first:last])):
                yield self._sentence_scores(lines.keys, lines.bounds)
            else:
                split = tokenizer.split(texts[first:last])
                yield self._text_scores(split.tokens, split.bounds, split.text_bounds)

    def _predict_lists(self, sentences: list[Any]) -> Iterator[NDArray[np.float64]]:
        for keys, bounds in _in_batches(sentences, hashing.of_lists):
            yield self._sentence_scores(keys, bounds)

    def perplexity(self, batches: Iterable[tuple[Strings, Ints]]) -> Perplexity:
        """Of batches of words, each with the bounds of its sentences."""
        report = Perplexity()
        for words, bounds in batches:
            tokens, scores = self._score(self.vocabulary.ids(words), bounds)
            known = tokens != UNKNOWN
            report.tokens += len(words.offsets)
            report.sentences += len(bounds) - 1
            report.unknown_tokens += int(np.count_nonzero(~known))
            report.log10_probability += float(scores.sum(dtype=np.float64))
            report.known_log10_probability += float(scores[known].sum(dtype=np.float64))
        return report

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        """A decision for each word and each sentence's end."""
        tokens, scores = self._score(self.vocabulary.ids(batch.words), batch.bounds)
        places = np.flatnonzero(tokens != START).tolist()
        words = zip(batch.words.column(), batch.offsets.tolist(), strict=True)
        decisions, end = [], 0
        for t, (label, terms) in zip(places, self._reasons(tokens, scores), strict=True):
            text, (start, end) = (MARKERS[END], (end, end)) if tokens[t] == END else next(words)
            evidence = [Evidence(text, name, float(score), 0.0) for name, score in terms]
            label = "unknown" if tokens[t] == UNKNOWN else label
            probability = 10 ** min(float(scores[t]), 0)
            decisions.append(
                Decision(layer, text, start, end, label, probability, None, None, evidence)
            )
        return decisions

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError("a language model has no labels. Use predict() or explain().")


@dataclass(eq=False)
class NgramModel(LanguageModel):
    kind = "lm"

    table: Table
    info: dict[str, Any] = field(default_factory=dict)
    layer: str = "lm"

    def __post_init__(self) -> None:
        self.labels, self.functions, self.vocabulary = [], {}, self.table.vocabulary
        self.info |= {"order": len(self.table.levels), "ngrams": self.table.sizes}

    @cached_property
    def _followers(self) -> Followers:
        return Followers(self.table)

    def token_scores(self, tokens: Ids) -> Floats:
        return self.table.scores(tokens)

    def continuation(self) -> Continuation:
        return self._followers.next_scores

    def _reasons(self, tokens: Ids, scores: Floats) -> Iterator[Reason]:
        """The longest listed n-gram, and any backoffs."""
        rows, levels = self.table.matches(tokens).T.tolist(), self.table.levels
        names = [self.vocabulary.names[token] for token in tokens.tolist()]
        for t in np.flatnonzero(tokens != START).tolist():
            top = max(n for n, row in enumerate(rows[t]) if row >= 0)
            terms = [(" ".join(names[t - top : t + 1]), levels[top].scores[rows[t][top]])]
            terms += [
                (f"backing off from {' '.join(names[t - n - 1 : t])}", levels[n].backoffs[row])
                for n, row in enumerate(rows[t - 1][:-1])
                if n >= top and row >= 0 and levels[n].backoffs[row]
            ]
            yield f"a {top + 1}-gram", terms

    def save(self, folder: Folder) -> dict[str, Any]:
        self.table.save(folder)
        return {"ngrams": self.table.sizes, "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        table = Table.load(folder, modelfile.field(record, "ngrams", list))
        info = modelfile.field(record, "training", dict)
        return cls(table, info, modelfile.field(record, "layer", str))


def _starts(bounds: Ints) -> Ints:
    """Where each sentence starts among the framed tokens."""
    return bounds[:-1] + 2 * np.arange(len(bounds) - 1)


def _in_batches(
    sentences: list[Any], convert: Callable[[list[Any], int], T]
) -> Iterator[tuple[T, Ints]]:
    bounds = bounds_of(map(len, sentences))
    for first, last in runs(bounds, _BATCH_WORDS):
        some = bounds[first : last + 1] - bounds[first]
        try:
            yield convert(sentences[first:last], some[-1]), some
        except TypeError:
            lists.to_strings({"sentences": sentences}, bounds)  # Names the item that is no string.
            raise


def word_batches(sentences: Any) -> Iterator[tuple[Strings, Ints]]:
    """Lists of words, a few at a time: the words, and the bounds of the sentences."""
    return _in_batches(lists.as_lists(sentences, "sentences"), Strings.of_groups)


def among(annotators: Mapping[str, Annotator], purpose: str) -> LanguageModel:
    """A model's only annotator, which must be a language model."""
    first, *others = annotators.values()
    if others or not isinstance(first, LanguageModel):
        raise SpanwrightError(
            f"{purpose} needs a language model alone, but this model's layers are "
            f"{', '.join(annotators)}. Make one with `train lm`, or take one with model[NAME]."
        )
    return first


def names_arpa(path: files.PathLike) -> bool:
    return files.extension(path) == ".arpa"


def holds_arpa(path: files.PathLike) -> bool:
    """SRILM's users also name such files .lm."""
    return names_arpa(path) or (files.extension(path) == ".lm" and not zipfile.is_zipfile(path))


def read_arpa(
    path: files.PathLike, encoding: str | None = None
) -> tuple[Tokenizer, list[Annotator], list[str]]:
    """The parts of a Model. An ARPA file has no tokenizer, so its text is split at spaces."""
    table, credits = arpa.read(path, encoding)
    return BY_SPACES, [NgramModel(table)], credits


def write_arpa(
    annotators: Mapping[str, Annotator], credits: Iterable[str], path: files.PathLike
) -> None:
    model = among(annotators, "an ARPA file")
    if not isinstance(model, NgramModel):
        raise has_no_ngrams(path)
    arpa.write(model.table, credits, path)


def has_no_ngrams(path: files.PathLike) -> SpanwrightError:
    return SpanwrightError(
        f"{path}: an ARPA file lists n-grams, and a neural language model has none. "
        "Choose a name that ends in .sw."
    )
