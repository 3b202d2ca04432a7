"""Plain lists of words and labels as arrays, with errors that name the example."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from spanwright.arrays import Ints, bounds_of
from spanwright.doc import Doc
from spanwright.errors import CorpusError, counted, quoted
from spanwright.strings import Strings

Sentences = Iterable[Sequence[str]]
Columns = Mapping[str, Sentences]


def as_lists(sentences: Any, name: str) -> list[Any]:
    """A list with a sequence for each example."""
    if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
        raise CorpusError(f"{name} must be a list of lists, but it is {quoted(sentences)}.")
    examples = sentences if type(sentences) is list else list(sentences)
    if set(map(type, examples)) <= {list, tuple}:
        return examples
    for number, example in enumerate(examples):
        if isinstance(example, str | bytes | Mapping | set) or not isinstance(example, Iterable):
            raise CorpusError(
                f"{name}[{number}] is {quoted(example)}, but must be a list with an item for each "
                "word. Put a single sentence in a list of its own, and give raw text to the "
                "model itself or to pipe()."
            )
    return list(map(list, examples))


def as_items(given: Any, name: str) -> list[Any]:
    """A list from any sequence of things, such as a pandas column."""
    if isinstance(given, str | bytes | Mapping | set) or not isinstance(given, Iterable):
        raise CorpusError(f"{name} must be a list, but it is {quoted(given)}.")
    if hasattr(given, "to_pylist"):  # Arrow
        return list(given.to_pylist())
    if getattr(given, "ndim", 1) == 2:  # A table would give the names of its columns.
        given = np.asarray(given)
        given = given[:, 0] if given.shape[1] == 1 else given
    return (
        given
        if type(given) is list
        else given.tolist()
        if hasattr(given, "tolist")
        else list(given)
    )


def place(name: str, bounds: Ints, token: int) -> str:
    """How a token's item in a list of lists is written in Python."""
    number = bounds.searchsorted(token, "right") - 1
    return f"{name}[{number}][{token - bounds[number]}]"


def to_strings(named: dict[str, list[Any]], bounds: Ints) -> Strings:
    """A column for each list of lists."""
    groups = [example for examples in named.values() for example in examples]
    try:
        return Strings.of_groups(groups, bounds[-1], len(named))
    except TypeError:
        name, number, position, item = next(
            (name, number, position, item)
            for name, examples in named.items()
            for number, example in enumerate(examples)
            for position, item in enumerate(example)
            if not isinstance(item, str)
        )
        raise CorpusError(
            f"{name}[{number}][{position}] is {quoted(item)}, but must be a string."
        ) from None


def matching(values: Any, name: str, sentences: list[Any]) -> list[Any]:
    """Lists that have an item for each word of the sentences."""
    examples = as_lists(values, name)
    if len(examples) != len(sentences):
        raise CorpusError(
            f"{name} has {counted(len(examples), 'list')}, but there are "
            f"{counted(len(sentences), 'sentence')}. Give one for each."
        )
    if list(map(len, examples)) != list(map(len, sentences)):
        number = next(i for i, words in enumerate(sentences) if len(words) != len(examples[i]))
        raise CorpusError(
            f"{name}[{number}] has {counted(len(examples[number]), 'item')}, but sentence {number} "
            f"has {counted(len(sentences[number]), 'word')}: {quoted(sentences[number])}."
        )
    return examples


def to_docs(sentences: Any, labels: Any, columns: Columns | None = None) -> list[Doc]:
    """A Doc for each sentence that has words, with its labels as the layer "tags"."""
    sentences = as_lists(sentences, "sentences")
    layers = {name: matching(values, name, sentences) for name, values in (columns or {}).items()}
    layers["tags"] = matching(labels, "labels", sentences)
    docs = []
    for number, words in enumerate(sentences):
        if len(words):
            docs.append(Doc.from_words(words, **{k: v[number] for k, v in layers.items()}))
            docs[-1].source = f"sentences[{number}]"
    return docs


def to_tokens(
    sentences: list[Any], columns: Columns | None, needed: Sequence[str]
) -> tuple[Strings, Ints]:
    """The words with the needed columns, and the bounds of the sentences."""
    named = {"sentences": sentences}
    for name in needed:
        if not columns or name not in columns:
            raise CorpusError(
                f"the features read the column ${name}. Pass its values as "
                f"columns={{{name!r}: [[...], ...]}}, or train without it."
            )
        named[f"columns[{name!r}]"] = matching(columns[name], f"columns[{name!r}]", sentences)
    bounds = bounds_of(map(len, sentences))
    return to_strings(named, bounds), bounds
