"""`answer`, `summarise`, `translate` and `complete`. Each keeps its last model open."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, quoted, whole_number
from spanwright.files import PathLike
from spanwright.pretrained import sources

if TYPE_CHECKING:
    from spanwright.pretrained.answering import Answerer
    from spanwright.pretrained.writer import Writer


class Excerpt(NamedTuple):
    """An answer: text[start:end] of its passage."""

    text: str
    start: int
    end: int
    score: float
    source: str  # The file and line where the passage begins, if it was read


@lru_cache(1)
def _answerer(name: str) -> "Answerer":
    sources.require(name)
    from spanwright.pretrained.answering import Answerer

    return Answerer.open(name)


@lru_cache(1)
def _writer(name: str) -> "Writer":
    sources.require(name)
    from spanwright.pretrained.writer import Writer

    return Writer.open(name)


def _doc(given: object, name: str) -> Doc:
    if not isinstance(given, str | Doc):
        raise CorpusError(f"{name} is {quoted(given)}, but must be one text or Doc.")
    return Doc(given) if isinstance(given, str) else given


def _filled(given: object, name: str) -> str:
    if not (text := _doc(given, name).text).strip():
        raise CorpusError(f"{name} is empty. Give some text.")
    return text


def answer(
    question: str, passage: str | Doc | Iterable[str | Doc], model: PathLike = sources.ANSWERING
) -> Excerpt | None:
    """The span of one or several passages that best answers a question, if any does."""
    question = _filled(question, "the question").strip()
    passages = (
        passage
        if isinstance(passage, Iterable) and not isinstance(passage, str | Doc)
        else [passage]
    )
    found = _answerer(os.fspath(model)).answers(question, (_doc(x, "a passage") for x in passages))
    return max(found, key=lambda excerpt: excerpt.score, default=None)


def summarise(
    text: str | Doc, model: PathLike = sources.SUMMARISING, *, max_tokens: int | None = None
) -> str:
    """A summary of at most `max_tokens` pieces; of a long text, one line for each part."""
    most = None if max_tokens is None else whole_number("max_tokens", max_tokens, 2)
    text, writer = _doc(text, "the text").text, _writer(os.fspath(model))
    from spanwright.pretrained.rewriting import summary

    return summary(writer, text, most)


def translate(
    text: str | Doc,
    model: PathLike = sources.TRANSLATING,
    *,
    source: str | None = None,
    target: str | None = None,
) -> str:
    """The text in the `target` language. Languages are named as the model names them."""
    text, writer = _doc(text, "the text").text, _writer(os.fspath(model))
    from spanwright.pretrained.rewriting import translation

    return translation(writer, text, source, target)


def complete(
    prompt: str | Doc,
    model: PathLike = sources.GENERATING,
    *,
    max_tokens: int = 256,
    temperature: float = 0.0,
    seed: int = 0,
) -> str:
    """A chat model's reply, or what another model writes next. Above a `temperature` of 0, it
    samples."""
    prompt, most = _filled(prompt, "the prompt"), whole_number("max_tokens", max_tokens, 1)
    if not (
        isinstance(temperature, int | float) and (temperature == 0 or 0.01 <= temperature <= 100)
    ):
        raise SpanwrightError("temperature must be 0, or from 0.01 to 100. Try 0.7.")
    seed, writer = whole_number("seed", seed, 0), _writer(os.fspath(model))
    import torch

    from spanwright.learn.problem import Settings
    from spanwright.neural.hardware import seeded
    from spanwright.pretrained.rewriting import MORE

    settings = {"do_sample": True, "num_beams": 1, "temperature": float(temperature)}
    chance = seeded(Settings(seed=seed, threads=torch.get_num_threads()))
    with chance if temperature else nullcontext():
        return writer.write([prompt], most, MORE, "", **(settings if temperature else {}))[0]


def summarize(
    text: str | Doc, model: PathLike = sources.SUMMARISING, *, max_tokens: int | None = None
) -> str:
    """The other spelling of `summarise`."""
    return summarise(text, model, max_tokens=max_tokens)
