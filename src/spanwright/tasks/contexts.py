"""Words in their contexts, as the passages that the task `sense` reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spanwright.arrays import bounds_of
from spanwright.features.bagger import Passages
from spanwright.features.glosses import Glosses
from spanwright.features.recipe import Recipe
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field
from spanwright.strings import Gatherer, Strings
from spanwright.tasks.marked import Uses
from spanwright.tasks.tag import Tagger
from spanwright.tasks.tagged import load_tagger, save_tagger, tag_ids
from spanwright.tasks.targets import Targets


@dataclass(eq=False)
class ContextReader:
    recipe: Recipe
    targets: Targets
    tagger: Tagger | None
    glosses: Glosses | None

    @property
    def extra_count(self) -> int:
        return int(self.targets.table.shape[1]) if self.glosses else 0

    def _tokens(self, uses: Uses) -> Strings:
        inputs, words = uses.inputs, np.full(len(uses.inputs.tokens.offsets), -1)
        words[uses.focus] = uses.groups
        provided = {"target": self.targets.names.take(words)}
        if tagger := self.tagger:
            path = tag_ids(tagger, inputs._replace(tokens=inputs.tokens.only(0)))
            provided["tag"] = Strings.of(tagger.states).take(path.astype(np.int64))
        return self.recipe.complete(*inputs, provided)

    def passages(self, chunks: Iterable[Uses]) -> Passages:
        """A word's context is its whole text, across sentences."""
        gatherer, sizes, focus, groups, overlaps, count = Gatherer(), [], [], [], [], 0
        for uses in chunks:
            words, _, bounds = uses.inputs
            gatherer.add(self._tokens(uses))
            sizes.append(np.diff(bounds))
            focus.append(uses.focus + count)
            groups.append(uses.groups)
            count += len(words.offsets)
            if self.glosses:
                found = self.glosses.overlaps(words.only(0), bounds, *uses[1:], self.extra_count)
                overlaps.append(found)
        (tokens, types), places = gatherer.distinct(), np.concatenate(focus)
        return Passages(
            types, tokens, bounds_of(np.concatenate(sizes)), np.arange(len(places) + 1),
            np.concatenate(groups), places, np.concatenate(overlaps) if overlaps else None,
        )  # fmt: skip

    def save(self, folder: Folder) -> dict[str, Any]:
        self.targets.save(folder.folder("words"))
        if self.glosses:
            self.glosses.save(folder)
        tagger = self.tagger and save_tagger(self.tagger, folder.folder("tagger"))
        return {"glosses": bool(self.glosses), "tagger": tagger}

    @classmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str
    ) -> "ContextReader":
        targets, tagger = Targets.load(folder.folder("words")), record["tagger"]
        return cls(
            Recipe.load(record, folder, functions, where, provided_columns(bool(tagger))),
            targets,
            load_tagger(tagger, folder.folder("tagger"), functions, where) if tagger else None,
            Glosses.load(folder, targets.table.shape) if field(record, "glosses", bool) else None,
        )


def provided_columns(has_tagger: bool) -> tuple[str, ...]:
    return ("target", "tag") if has_tagger else ("target",)
