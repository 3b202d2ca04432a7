"""Words in their contexts, as the passages that the task `sense` reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints, bounds_of
from spanwright.errors import CorpusError, quoted
from spanwright.features.bagger import Passages
from spanwright.features.glosses import Glosses
from spanwright.features.recipe import Recipe
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field
from spanwright.strings import Gatherer, Strings
from spanwright.tasks.batch import Batch
from spanwright.tasks.marks import Mark
from spanwright.tasks.network import Inputs
from spanwright.tasks.tag import Tagger
from spanwright.tasks.targets import Targets


class Uses(NamedTuple):
    """In a batch, the tokens that are uses of a word, in rising order, and which word each is."""

    batch: Batch
    focus: Ints
    groups: Ids


def marked_tokens(batch: Batch, marks: Sequence[Sequence[Mark]]) -> Ints:
    """The first token of each Doc's each mark."""
    shifts = bounds_of(len(doc.text) + 1 for doc in batch.docs)
    owners = np.arange(len(marks)).repeat(list(map(len, marks)))
    starts = np.array([mark.start for some in marks for mark in some], np.int64) + shifts[owners]
    ends = batch.offsets[:, 1] + shifts[:-1].repeat(np.diff(batch.doc_bounds))
    tokens = ends.searchsorted(starts, "right")
    for owner in owners[tokens >= batch.doc_bounds[owners + 1]]:
        doc = batch.docs[owner]
        raise CorpusError(
            f"{doc.where()}: a marked word lies past the last one of {quoted(doc.text)}."
        )
    return tokens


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
        batch, words = uses.batch, np.full(len(uses.batch.offsets), -1)
        words[uses.focus] = uses.groups
        provided = {"target": self.targets.names.take(words)}
        if tagger := self.tagger:
            scored = tagger.scores(
                Inputs(batch.tokens(tagger.columns), batch.bounds, batch.doc_bounds)
            )
            path = np.concatenate([tagger.best_path(scores, keep=False) for scores in scored])
            provided["tag"] = Strings.of(tagger.states).take(path.astype(np.int64))
        return self.recipe.complete(
            batch.tokens(self.recipe.columns), batch.bounds, batch.doc_bounds, provided
        )

    def passages(self, chunks: Iterable[Uses]) -> Passages:
        gatherer, sizes, focus, groups, overlaps, count = Gatherer(), [], [], [], [], 0
        for uses in chunks:
            batch = uses.batch
            gatherer.add(self._tokens(uses))
            sizes.append(np.diff(batch.doc_bounds))
            focus.append(uses.focus + count)
            groups.append(uses.groups)
            count += len(batch.offsets)
            if self.glosses:
                overlaps.append(
                    self.glosses.overlaps(
                        batch.words, batch.doc_bounds, *uses[1:], self.extra_count
                    )
                )
        (tokens, types), places = gatherer.distinct(), np.concatenate(focus)
        return Passages(
            types, tokens, bounds_of(np.concatenate(sizes)), np.arange(len(places) + 1),
            np.concatenate(groups), places, np.concatenate(overlaps) if overlaps else None,
        )  # fmt: skip

    def save(self, folder: Folder) -> dict[str, Any]:
        self.targets.save(folder.folder("words"))
        if self.glosses:
            self.glosses.save(folder)
        tagger = self.tagger and {
            "layer": self.tagger.layer,
            **self.tagger.save(folder.folder("tagger")),
        }
        return {"glosses": bool(self.glosses), "tagger": tagger}

    @classmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str
    ) -> "ContextReader":
        targets, tagger = Targets.load(folder.folder("words")), record["tagger"]
        return cls(
            Recipe.load(record, folder, functions, where, provided_columns(bool(tagger))),
            targets,
            Tagger.load(tagger, folder.folder("tagger"), functions, where) if tagger else None,
            Glosses.load(folder, targets.table.shape) if field(record, "glosses", bool) else None,
        )


def provided_columns(has_tagger: bool) -> tuple[str, ...]:
    return ("target", "tag") if has_tagger else ("target",)
