"""Tagged words, and the rows that a table of features has for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.errors import ModelError, TemplateError
from spanwright.features.finder import Finder
from spanwright.features.plan import Plan
from spanwright.features.store import load_table, save_table
from spanwright.features.table import FeatureTable
from spanwright.features.templates import parse_templates
from spanwright.index import Index
from spanwright.modelfile import Folder, require, strings
from spanwright.strings import Strings, side_by_side
from spanwright.tasks.inventories import with_tags


class Tagged(NamedTuple):
    """Token t is type tokens[t]. A type is a word with a tag from each tagger."""

    tokens: Ints
    bounds: Ints
    words: Strings  # Of each type
    tags: Ids  # Of each type, from the first tagger
    types: Strings  # The word and the names of all its tags, completed

    @classmethod
    def of(
        cls, words: Strings, bounds: Ints, tags: Sequence[Ids], names: Sequence[Strings], plan: Plan
    ) -> "Tagged":
        keys = words.hashes()
        for ids in tags:
            keys = with_tags(keys, ids)
        tokens, first = Index(min(len(keys) // 2, 1 << 16)).add(keys)
        words, pairs = words.take(first), zip(names, tags, strict=True)
        columns = [some.take(ids[first].astype(np.int64)) for some, ids in pairs]
        types = plan.attributes.complete(side_by_side([words, *columns]))
        main = tags[0][first] if tags else np.zeros(len(first), np.int32)
        return cls(tokens - np.int64(1), bounds, words, main, types)


def plan_of(lines: Sequence[str], taggers: int) -> Plan:
    """Templates read the taggers' tags as $tag1, $tag2..."""
    columns = [f"tag{number + 1}" for number in range(taggers)]
    plan = Plan(parse_templates(lines, {}), {}, columns)
    require(plan.columns == columns and not plan.vector_places, "a template reads what is absent")
    return plan


@dataclass(eq=False)
class Lookup:
    plan: Plan
    table: FeatureTable

    @cached_property
    def _finder(self) -> Finder:
        """Built when first needed, so that a layer that is not run costs little."""
        try:
            return Finder(self.plan, self.table)
        except ValueError as error:
            raise ModelError(f"the model is damaged ({error}). Train it again.") from error

    def of_types(self, tagged: Tagged) -> Ids:
        count = len(tagged.tags)
        near = self.plan.near(np.arange(count), np.array([0, count]))
        return self._finder.rows(tagged.types, near)

    def of_tokens(self, tagged: Tagged, focus: Ints) -> Ids:
        return self._finder.rows(tagged.types, self.plan.near(tagged.tokens, tagged.bounds, focus))

    def save(self, folder: Folder) -> dict[str, Any]:
        save_table(self.table, folder)
        return {"templates": list(map(str, self.plan.templates))}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, taggers: int) -> "Lookup":
        try:
            plan = plan_of(strings(record, "templates"), taggers)
        except TemplateError as error:
            raise ValueError(error) from error
        return cls(plan, load_table(plan, folder))
