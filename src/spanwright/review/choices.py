"""The examples of `classify` and `sense`, as lists that remember where they came from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spanwright import options, unicode
from spanwright.doc import LABEL_NAMES, Doc
from spanwright.errors import SpanwrightError
from spanwright.formats import Reading
from spanwright.jobs import labelled_texts, marked_words
from spanwright.tasks.labels import Labels, place_of
from spanwright.tasks.marks import Mark, Pointer, from_item
from spanwright.tasks.texts import texts_of

TASKS = ("classify", "sense")
_CONTEXT = 40  # Characters on each side of a word


class Example(NamedTuple):
    item: Any  # As `train` takes it
    labels: tuple[str, ...]
    text: str  # The same for copies
    where: str


class Choices(NamedTuple):
    task: str
    examples: list[Example]  # Those with labels
    unlabelled: int
    column: str | None
    multiple: bool

    @classmethod
    def read(
        cls, task: str, data: Any, label: Any, text_column: Any, reading: Reading,
        multiple: bool | None = None,
    ) -> "Choices":  # fmt: skip
        if len(options.listed(label)) > 1:
            raise SpanwrightError("this looks at one layer at a time. Give one label.")
        if task == "sense":
            return cls._of_words(data, label, options.with_text(reading, text_column))
        items, fields, values = labelled_texts.read_examples(
            data, None, label, text_column, reading
        )
        column, raw = next(iter(values.items()))
        gold, texts, width = Labels.read(raw, items, multiple), texts_of(items, fields), len(fields)
        examples = []
        for number, (item, labels) in enumerate(zip(items, gold.names(), strict=True)):
            mine = texts[width * number : width * (number + 1)]
            has_tokens = isinstance(item, Doc) and item.token_layers and mine == [item.text]
            plain = item if has_tokens else tuple(mine) if mine[1:] else mine[0]
            examples.append(Example(plain, labels, " | ".join(mine), place_of(items, number)))
        kept = [example for example in examples if example.labels or gold.multiple]
        if not kept:
            gold.warn_of_missing(items, column or "labels")
        return cls(task, kept, len(examples) - len(kept), column or None, gold.multiple)

    @classmethod
    def _of_words(cls, data: Any, label: Any, reading: Reading) -> "Choices":
        items, marks, senses, column = marked_words.read_examples(data, None, label, reading)
        if marks is None:
            found = [from_item(item, number) for number, item in enumerate(items)]
        else:
            found = [(doc, mark) for doc, some in zip(items, marks, strict=True) for mark in some]
        examples = [_in_context(*x, sense) for x, sense in zip(found, senses, strict=True)]
        return cls("sense", examples, 0, column, False)

    def lists(self, examples: Sequence[Example]) -> tuple[list[Any], list[Any]]:
        """As `train` takes them."""
        labels = [list(e.labels) if self.multiple else e.labels[0] for e in examples]
        return [example.item for example in examples], labels


def _in_context(doc: Doc, mark: Mark, sense: object) -> Example:
    text, (start, end, word) = doc.text, mark
    shown = f"{text[max(0, start - _CONTEXT) : start]}[{text[start:end]}]{text[end:][:_CONTEXT]}"
    item = doc if doc.forms else text, start, end, word or unicode.fold(text[start:end])
    return Example(item, (str(sense),), shown, doc.where())


def recognise(doc: Doc, label: str | None) -> str | None:
    """Which of these tasks a file's first Doc is an example of, if either."""
    if (
        Pointer.of(doc, label)
        and not doc.span_layers
        and (doc.sheet or doc.find_field(label or "sense"))
    ):
        return "sense"
    if doc.find_layer(label or "") or (not label and (doc.token_layers or doc.span_layers)):
        return None
    return (
        "classify"
        if doc.sheet or any(map(doc.find_field, [label] if label else LABEL_NAMES))
        else None
    )
