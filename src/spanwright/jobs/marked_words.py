"""Read the examples of `sense`, and sense inventories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

from spanwright import files, options, unicode
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import LABEL_NAMES, Doc
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.formats import Reading
from spanwright.tasks import marked
from spanwright.tasks.labels import Labels, label_field, matching_labels, values_in
from spanwright.tasks.lists import as_items
from spanwright.tasks.marks import WORD_NAMES, Mark, Pointer, in_layers
from spanwright.tokenizer import Tokenizer

Inventory = files.PathLike | Mapping[str, Mapping[str, str]]
_SENSE_NAMES = "sense", "sense_id", *(name for name in LABEL_NAMES if name != "target")
_GLOSS_NAMES = "gloss", "definition", "description", "example", "examples"


class Examples(NamedTuple):
    """Docs and the marked words of each; or else tuples, which mark a word each."""

    items: list[Any]
    marks: list[list[Mark]] | None
    senses: list[Any]  # For each mark in turn
    column: str | None = None  # The field of the senses, if each Doc points at one word

    def marked(self, tokenizer: Tokenizer, columns: Sequence[str]) -> Iterator[marked.Marked]:
        if self.marks is None:
            return marked.from_items(self.items, tokenizer, columns)
        return marked.from_docs(self.items, self.marks, tokenizer, columns)


def _senses(values: list[Any], items: list[Any], name: str) -> tuple[list[bool], list[Any]]:
    """Which examples have a sense, and those senses."""
    found = Labels.read(values, items, multiple=False)
    found.warn_of_missing(items, name)
    labelled = found.labelled
    return labelled.tolist(), [found.sets[n][0] for n in found.ids[labelled].tolist()]


def read_examples(
    data: Any, labels: Any, label: Any, reading: Reading, usual: str | None = None
) -> Examples:
    """The field `usual` holds the senses if the user names none, and the data has it."""
    data, labels = options.unpaired(data, labels)
    if labels is not None:
        items = as_items(data, "examples")
        labelled, senses = _senses(matching_labels(labels, items), items, "labels")
        return Examples(list(compress(items, labelled)), None, senses)
    if len(names := options.listed(label)) > 1:
        raise SpanwrightError("the task sense learns one layer. Give one --label.")
    name = names[0] if names else None
    named = tuple(filter(None, [name, usual]))
    docs = list(labelled_docs(data, replace(reading, documents=True, others=WORD_NAMES + named)))
    require_examples(len(docs), data)
    if pointer := Pointer.of(docs[0], name):
        key = label_field(docs, name, pointer.fields, named + _SENSE_NAMES)
        labelled, senses = _senses(values_in(docs, key), docs, key)
        pairs = zip(docs, labelled, strict=True)
        marks = [[pointer.mark(doc, reading.offsets)] if has else [] for doc, has in pairs]
        return Examples(docs, marks, senses, key)
    layers = [in_layers(doc, name) or ("", [], []) for doc in docs]
    if not (senses := [sense for *_, some in layers for sense in some]):
        raise CorpusError(
            f"{docs[0].where()}: no word is marked. Beside each sense, give the word or its start "
            "and end; or give spans, or a column of senses. To learn from plain text, use "
            "--restore or --confusable."
        )
    return Examples(docs, [marks for _, marks, _ in layers], senses)


def _entry(doc: Doc) -> tuple[str, str, str]:
    words, senses, glosses = (
        [
            doc.fields[key]
            for key in map(doc.find_field, names)
            if key and doc.fields[key] not in ("", None)
        ]
        for names in (WORD_NAMES, _SENSE_NAMES, _GLOSS_NAMES)
    )
    if not (words and senses and any(map(doc.find_field, _GLOSS_NAMES))):
        raise CorpusError(
            f"{doc.where()}: an inventory needs the columns word, sense and gloss, but this has "
            f"{', '.join(name for name, value in doc.fields.items() if value)}."
        )
    parts = (part for gloss in glosses for part in (gloss if isinstance(gloss, list) else [gloss]))
    return str(words[0]), str(senses[0]).strip(), " ".join(map(str, parts))


def read_inventory(given: Inventory, encoding: str | None) -> list[tuple[str, str, str]]:
    """Each sense's word, name and gloss."""
    if not isinstance(given, Mapping):
        reading = Reading(None, encoding, None, True, True, None, _GLOSS_NAMES, WORD_NAMES)
        entries = list(map(_entry, labelled_docs(given, reading)))
    elif all(isinstance(senses, Mapping) for senses in given.values()):
        entries = [(w, s, str(gloss)) for w, some in given.items() for s, gloss in some.items()]
    else:
        raise CorpusError("an inventory is {word: {sense: gloss}}, or a file.")
    require_examples(any(gloss.strip() for *_, gloss in entries), given)
    return [(unicode.fold(word.strip()), sense, gloss) for word, sense, gloss in entries]
