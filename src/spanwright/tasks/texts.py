"""Texts, pairs of texts and Docs, as the passages that a classifier reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from spanwright.arrays import Ints, bounds_of, runs
from spanwright.bags import Bags
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.features.bagger import Bagger, Passages
from spanwright.features.conditions import Conditions
from spanwright.features.recipe import Recipe
from spanwright.features.relations import PAIR_COLUMNS, pair_columns
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, require
from spanwright.strings import Gatherer, Strings
from spanwright.tasks.batch import Batch, column_of, own_docs
from spanwright.tokenizer import Tokenizer

Text = str | tuple[str, str] | Doc
CHUNK_CHARACTERS = 1 << 19
_RULE_VALUE = 0.5  # Of a rule that holds; a text's words together have the length 1.


def _field(doc: Doc, name: str, is_only: bool) -> str:
    key = doc.text_field if name in ("text", doc.text_field) and is_only else doc.find_field(name)
    if key == doc.text_field or (key is None and is_only):
        return doc.text
    if key is None or not isinstance(value := doc.fields[key], str):
        raise CorpusError(
            f"{doc.where()}: there is no text in {quoted(name)}. This input has "
            f"{', '.join(doc.fields)}. Give both texts of a pair, or name their "
            "columns with --text-column."
        )
    return value


def texts_of(items: Sequence[Any], fields: Sequence[str]) -> list[str]:
    """Each item's texts, one for each field, in a flat list."""
    if len(fields) == 1 and set(map(type, items)) <= {str}:
        return list(items)
    texts: list[str] = []
    for number, item in enumerate(items):
        if isinstance(item, Doc):
            texts += (_field(item, name, len(fields) == 1) for name in fields)
            continue
        parts = list(item) if fields[1:] and isinstance(item, list | tuple) else [item]
        if len(parts) != len(fields) or not all(isinstance(part, str) for part in parts):
            wanted = "a pair of texts" if fields[1:] else "a text"
            raise CorpusError(f"texts[{number}] is {quoted(item)}, but must be {wanted} or a Doc.")
        texts += parts
    return texts


def provided_columns(fields: Sequence[str]) -> tuple[str, ...]:
    return ("char", *(PAIR_COLUMNS if fields[1:] else ()))


@dataclass(eq=False)
class TextReader:
    """`fields` name the one or two texts of a Doc."""

    fields: tuple[str, ...]
    tokenizer: Tokenizer
    recipe: Recipe
    conditions: Conditions | None

    def chunks(
        self, items: Sequence[Text], texts: list[str]
    ) -> Iterator[tuple[Sequence[Text], list[str]]]:
        width = len(self.fields)
        sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 16
        for first, last in runs(bounds_of(sizes)[::width].copy(), CHUNK_CHARACTERS):
            yield items[first:last], texts[width * first : width * last]

    def _tokens(self, items: Sequence[Text], texts: list[str]) -> tuple[Strings, Ints]:
        """Rows of tokens with all their columns, and the bounds of the texts."""
        if columns := self.recipe.columns:  # Only Docs have them, and only on their own tokens.
            docs = list(own_docs(items))
            for doc in docs:
                column_of(doc, columns[0])
            batch = Batch(docs, self.tokenizer)
            tokens, sentences, bounds = batch.tokens(columns), batch.bounds, batch.doc_bounds
        else:
            tokens, sentences, _ = self.tokenizer.tokens(texts)
            bounds = sentences
        provided = pair_columns(tokens, bounds) if self.fields[1:] and self.recipe.derives else {}
        return self.recipe.complete(tokens, sentences, bounds, provided), bounds

    def passages(self, chunks: Iterable[tuple[Sequence[Text], list[str]]]) -> Passages:
        gatherer, sizes, matches, width = Gatherer(), [], [], len(self.fields)
        for items, texts in chunks:
            tokens, bounds = self._tokens(items, texts)
            gatherer.add(tokens)
            sizes.append(bounds[1:] - bounds[:-1])
            if self.conditions:
                matches.append(self.conditions.match(joined_texts(texts, width)))
        positions, types = gatherer.distinct()
        bounds = bounds_of(np.concatenate(sizes))
        groups = np.zeros((len(bounds) - 1) // width, np.int32)
        extras = np.concatenate(matches) * np.float32(_RULE_VALUE) if matches else None
        return Passages(types, positions, bounds, bounds[::width].copy(), groups, None, extras)


def joined_texts(texts: list[str], width: int) -> list[str]:
    """One string for each item: a pair's texts are two lines."""
    return texts if width == 1 else list(map("\n".join, zip(texts[::2], texts[1::2], strict=True)))


@dataclass(eq=False)
class TextFeatures:
    """All that the classifiers of one training run share."""

    reader: TextReader
    bagger: Bagger

    def bags(self, items: Sequence[Text]) -> Iterator[Bags]:
        for chunk in self.reader.chunks(items, texts_of(items, self.reader.fields)):
            yield self.bagger.bags(self.reader.passages([chunk]))

    def name(self, row: int) -> str:
        return self.bagger.name(row, self.reader.conditions.names if self.reader.conditions else ())

    def reading(self, fields: tuple[str, ...]) -> "TextFeatures":
        return TextFeatures(replace(self.reader, fields=fields), self.bagger)

    def save(self, folder: Folder) -> None:
        reader = self.reader
        record = {
            "fields": reader.fields,
            "tokenizer": asdict(reader.tokenizer),
            "conditions": reader.conditions and reader.conditions.save(),
        }
        folder.put_json("features.json", record | self.bagger.save(folder))

    @classmethod
    def load(cls, folder: Folder, functions: Functions, where: str) -> "TextFeatures":
        record = folder.get_json("features.json")
        fields = tuple(map(str, record["fields"]))
        recipe = Recipe.load(record, folder, functions, where, provided_columns(fields))
        require(
            len(fields) == 1 or (len(fields) == 2 and not recipe.columns), "the fields are wrong"
        )
        conditions = Conditions.load(record["conditions"]) if record["conditions"] else None
        reader = TextReader(fields, Tokenizer.load(record["tokenizer"]), recipe, conditions)
        return cls(
            reader,
            Bagger.load(record, folder, recipe, 1, len(conditions.names) if conditions else 0),
        )
