"""Turn tokens into a bag of features for each item: a document, or a word in its context.

Rows of weights come in this order: a bias for each group; the word templates' table; the
character templates' table; the dimensions of averaged vectors; and the task's own extras.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spanwright import unicode
from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of, ranges
from spanwright.bags import Bags, joined, score
from spanwright.errors import CorpusError, named
from spanwright.features.extract import MIN_JOINT_COUNT, Extraction
from spanwright.features.finder import Finder
from spanwright.features.plan import RESERVED, Plan
from spanwright.features.recipe import Recipe
from spanwright.features.store import load_table, save_table
from spanwright.features.table import FeatureTable
from spanwright.kernel import kernel
from spanwright.modelfile import Folder, require
from spanwright.simd import padded, rows
from spanwright.strings import Strings, side_by_side

WEIGHTINGS = {"binary": 0, "counts": 1, "tfidf": 2}
_BINARY, _COUNTS, _TFIDF = WEIGHTINGS.values()
_MAX_FEATURES = 1 << 31


class Passages(NamedTuple):
    """Token t is row tokens[t] of `types`. Templates see no further than its run in `bounds`.

    They apply at every token, or only at those in `focus`. Item i gathers the features of the
    places from items[i] to items[i + 1].
    """

    types: Strings
    tokens: Ints
    bounds: Ints
    items: Ints
    groups: Ids
    focus: Ints | None = None
    extras: Floats | None = None  # (items, E) values that the task works out

    def part(self, first: int, last: int) -> "Passages":
        """Some of the items, which must each have one token in `focus`."""
        if last - first == len(self.groups):
            return self
        assert self.focus is not None
        return self._replace(
            items=self.items[: last - first + 1], groups=self.groups[first:last],
            focus=self.focus[first:last], extras=None if self.extras is None else self.extras[first:last],
        )  # fmt: skip

    def characters(self) -> "Passages":
        """The same items letter by letter, with a space around each word. `types` are completed."""
        starts, ends = self.types.offsets[:, :2].T
        folded = np.append(unicode.TABLE[self.types.chars, unicode.FOLDED], 32)
        sizes = (ends - starts + 1)[self.tokens]
        places, edges = ranges(starts[self.tokens], sizes), bounds_of(sizes)
        places[edges[1:] - 1] = -1
        letters = np.insert(folded[places], edges[self.bounds[:-1]], 32)
        present = np.zeros(letters.max(initial=0) + 1, np.bool_)
        present[letters] = True
        types = Strings.of(list(map(chr, np.flatnonzero(present).tolist())))
        bounds = edges[self.bounds] + np.arange(len(self.bounds))
        items = bounds[:: (len(bounds) - 1) // max(1, len(self.groups)) or 1]
        tokens = (np.cumsum(present) - 1)[letters]
        return Passages(side_by_side([types, types]), tokens, bounds, items, self.groups)


@kernel
def _collect(features: Ids, items: Ints, known: int, shift: int, seen: Floats, out: Bags) -> None:
    """List each item's distinct rows from `known` on, with their counts. `seen` ends as zeros."""
    done = 0
    for i in range(len(items) - 1):
        for t in range(items[i], items[i + 1]):
            for row in features[np.uint64(t)]:
                count = seen[np.uint32(row)]
                seen[np.uint32(row)], out.rows[np.uint64(done)] = count + 1, row
                done += (count == 0) & (row >= known)
        for p in range(np.uint64(out.bounds[i]), np.uint64(done)):
            row = out.rows[p]
            out.rows[p], out.values[p], seen[np.uint32(row)] = row + shift, seen[np.uint32(row)], 0
        out.bounds[i + 1] = done
    for row in range(known):
        seen[row] = 0


@kernel
def _weigh(bags: Bags, scales: Floats, weighting: int) -> None:
    for i in range(len(bags.groups)):
        start, end, square = np.uint64(bags.bounds[i]), np.uint64(bags.bounds[i + 1]), 1e-12
        for p in range(start, end):
            value = np.float32(1) if weighting == _BINARY else bags.values[p]
            if weighting == _TFIDF and value > 1:
                value = np.float32(1) + np.log(value)
            bags.values[p] = value = value * scales[np.uint32(bags.rows[p])]
            square += value * value
        for p in range(start, end if weighting == _TFIDF else start):
            bags.values[p] *= np.float32(square**-0.5)


@kernel
def _count_items(bags: Bags, items: int, counts: Floats) -> None:
    for p in range(bags.bounds[items]):
        counts[np.uint32(bags.rows[np.uint64(p)])] += 1


def _counts(features: Ids, passages: Passages, known: int, shift: int, seen: Floats) -> Bags:
    room, bounds = features.size + 1, np.zeros(len(passages.items), np.int64)
    out = Bags(passages.groups, np.empty(room, np.int32), np.empty(room, np.float32), bounds)
    _collect(features, passages.items, known, shift, seen, out)
    return out._replace(rows=out.rows[: bounds[-1]], values=out.values[: bounds[-1]])


def _streams(recipe: Recipe, passages: Passages) -> Iterator[tuple[Plan, Passages]]:
    passages = passages._replace(types=recipe.plan.attributes.complete(passages.types))
    yield recipe.plan, passages
    if plan := recipe.character_plan:
        letters = passages.characters()
        yield plan, letters._replace(types=plan.attributes.complete(letters.types))


def _dense(plan: Plan, passages: Passages, first_row: int) -> Iterator[Bags]:
    """The mean of the word vectors at each place, with length 1; then the task's extras."""
    columns = []
    if plan.vectors is not None:
        vectors = rows(RESERVED + len(passages.types.offsets), padded(plan.vectors.size))
        vectors[:, : plan.vectors.size] = plan.embed(passages.types, RESERVED)
        for near in plan.near(passages.tokens, passages.bounds, passages.focus)[plan.vector_places]:
            words = Bags(0 * passages.groups, near, np.ones(len(near), np.float32), passages.items)
            sums = score(words, vectors)[:, : plan.vectors.size]
            columns.append(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9))
    if columns := columns + ([] if passages.extras is None else [passages.extras]):
        yield Bags.of_matrix(passages.groups, np.hstack(columns), first_row)


@dataclass(eq=False)
class Bagger:
    """Thread-safe. The task names the groups' biases, and its extras."""

    recipe: Recipe
    weighting: str
    group_count: int
    extra_count: int
    tables: list[FeatureTable]
    scales: Floats  # Of each row
    _idle: list[Floats] = field(default_factory=list)

    @cached_property
    def starts(self) -> list[int]:
        """The first row of each table, and then of the dense features."""
        sizes = bounds_of(table.row_count for table in self.tables)
        return [self.group_count + start for start in sizes.tolist()]

    @cached_property
    def _finders(self) -> list[Finder]:
        return list(map(Finder, self.recipe.bag_plans, self.tables))

    def bags(self, passages: Passages) -> Bags:
        try:  # A scratch array leaves the pool while in use, so an exception cannot spoil it.
            seen = self._idle.pop()
        except IndexError:
            seen = np.zeros(len(self.scales), np.float32)
        parts, streams = [], list(_streams(self.recipe, passages))
        for (plan, stream), finder, shift in zip(streams, self._finders, self.starts, strict=False):
            near = plan.near(stream.tokens, stream.bounds, stream.focus)
            features = finder.rows(stream.types, near)
            parts.append(_counts(features, stream, len(plan.templates), shift, seen))
            _weigh(parts[-1], self.scales, WEIGHTINGS[self.weighting])
        self._idle.append(seen)
        return joined([*parts, *_dense(*streams[0], self.starts[-1])])

    def name(self, row: int, extras: Sequence[str]) -> str:
        if row < self.group_count:
            return "bias"
        for table, start in zip(self.tables, self.starts, strict=False):
            if row < start + table.row_count:
                return table.name(row - start, runs=True)
        return "vector" if row < len(self.scales) - len(extras) else extras[row - len(self.scales)]

    def save(self, folder: Folder) -> dict[str, Any]:
        for number, table in enumerate(self.tables):
            save_table(table, folder.folder(number))
        folder.put("scales.f32", self.scales)
        values = self.tables[0].values
        probes = values.take(slice(None, None, 1 + len(values.offsets) // 50))
        return {**self.recipe.save(folder, probes), "weighting": self.weighting}

    @classmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, recipe: Recipe, groups: int, extras: int
    ) -> "Bagger":
        require(record["weighting"] in WEIGHTINGS, "the weighting is unknown")
        tables = [load_table(plan, folder.folder(n)) for n, plan in enumerate(recipe.bag_plans)]
        count = groups + sum(t.row_count for t in tables) + _vector_size(recipe.plan) + extras
        scales = folder.get_scores("scales", count)
        bagger = cls(recipe, record["weighting"], groups, extras, tables, scales)
        require(bagger._finders, "there are no features")
        return bagger


def _vector_size(plan: Plan) -> int:
    return len(plan.vector_places) * (plan.vectors.size if plan.vectors else 0)


class Harvest:
    """Finds the features of the first `trained` items, and the bags of all."""

    def __init__(
        self, recipe: Recipe, passages: Passages, trained: int, weighting: str, group_count: int,
        max_rows: int, min_joint: int = MIN_JOINT_COUNT,
    ) -> None:  # fmt: skip
        code, streams = named("weighting", weighting, WEIGHTINGS), list(_streams(recipe, passages))
        self._found, parts, count = [], [], group_count
        for plan, stream in streams:
            if stream.items[-1] * (len(plan.placed) + len(plan.joint)) >= _MAX_FEATURES:
                raise CorpusError(
                    f"the data has over {_MAX_FEATURES:,} features in all, which is the limit. "
                    "Use less of it, or fewer templates."
                )
            found = Extraction(
                plan, stream.types, stream.tokens, stream.bounds, stream.items[trained],
                max_rows // len(streams), min_joint, stream.focus,
            )  # fmt: skip
            seen = np.zeros(len(found.counts), np.float32)
            parts.append(_counts(found.features, stream, len(plan.templates), count, seen))
            del found.features
            self._found.append(found)
            count += len(found.counts)
        extras = 0 if passages.extras is None else passages.extras.shape[1]
        scales = np.ones(count + _vector_size(recipe.plan) + extras, np.float32)
        if code == _TFIDF:  # Each row starts from a count of 1.
            for part in parts:
                _count_items(part, trained, scales)
            scales = 1 + np.log(np.float32(trained + 1) / scales)
        for part in parts:
            _weigh(part, scales, code)
        self.bags = joined([*parts, *_dense(*streams[0], count)])
        self.row_count = len(scales)
        self._bagger = Bagger(recipe, weighting, group_count, extras, [], scales)

    def finish(self, used: Flags) -> tuple[Bagger, Flags]:
        """A Bagger for new items, and the rows that it keeps: those `used`, and those it needs."""
        kept, start, tables = np.ones(len(used), np.bool_), self._bagger.group_count, []
        for found in self._found:
            mine = slice(start, start + len(found.counts))
            if self._bagger.weighting != "tfidf":  # There, every feature counts to the length.
                kept[mine] = used[mine] | np.isinf(found.counts)
            tables.append(found.table(kept[mine]))
            start = mine.stop
        return replace(self._bagger, tables=tables, scales=self._bagger.scales[kept]), kept
