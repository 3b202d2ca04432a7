"""Turn tokens into a bag of features for each item: a document, or a word in its context.

Rows of weights come in this order: a bias for each group; a table for each of the recipe's
plans; the dimensions of averaged vectors; and the task's own extras.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spanwright import unicode
from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of, ranges
from spanwright.bags import Bags, Table, joined, score
from spanwright.errors import CorpusError, named
from spanwright.features.extract import MIN_JOINT_COUNT, Extraction
from spanwright.features.finder import Finder
from spanwright.features.plan import RESERVED, Plan, WindowPlan
from spanwright.features.recipe import Recipe
from spanwright.features.store import load_table, save_table
from spanwright.features.table import FeatureTable
from spanwright.kernel import kernel
from spanwright.modelfile import Folder, require
from spanwright.simd import padded, rows
from spanwright.strings import Strings, side_by_side

_COUNTS = np.arange(10_001, dtype=np.float32).clip(1)  # A feature counts at most this often.
WEIGHTINGS = {"binary": _COUNTS**0, "counts": _COUNTS, "tfidf": 1 + np.log(_COUNTS)}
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

    def keys(self) -> Ints:
        """A number for each item, which is the same for items that have the same words."""
        numbers = np.random.default_rng(0).integers(1 << 62, size=len(self.types.offsets))
        sums = bounds_of(numbers[self.tokens])
        if self.focus is None:
            return np.diff(sums[self.items])
        return np.diff(sums[self.bounds])[self.bounds.searchsorted(self.focus, "right") - 1]

    def part(self, first: int, last: int) -> "Passages":
        """Some of the items, which must each be one token in `focus`."""
        if last - first == len(self.groups):
            return self
        assert self.focus is not None
        some, items = slice(first, last), self.items[: last - first + 1]
        extras = None if self.extras is None else self.extras[some]
        return Passages(*self[:3], items, self.groups[some], self.focus[some], extras)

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
def _collect(
    features: Ids, items: Ints, shift: int, seen: Floats, curve: Floats, to_unit: bool, out: Bags
) -> None:
    """List each item's distinct rows, worth curve[count] times their scale; `to_unit` length.

    `seen` has for each row a count, and its scale. Counts start and end at 0, but at 1 for the
    rows of unknown features, which are thus never listed.
    """
    done, most = np.uint64(0), np.float32(len(curve) - 1)
    for i in range(len(items) - 1):
        start, square = done, np.float32(1e-12)
        for t in range(np.uint64(items[i]), np.uint64(items[i + 1])):
            for row in features[t]:
                count = seen[np.uint32(row), 0]
                seen[np.uint32(row), 0], out.rows[done] = count + np.float32(1), row
                done += np.uint64(count == 0)
        for p in range(start, done):
            at = np.uint32(out.rows[p])
            value = curve[np.uint32(min(seen[at, 0], most))] * seen[at, 1]
            out.rows[p], out.values[p], seen[at, 0] = at + shift, value, 0
            square += value * value
        for p in range(start, done if to_unit else start):
            out.values[p] *= np.float32(1) / np.sqrt(square)
        out.bounds[i + 1] = done


@kernel
def _count_items(features: Ids, items: Ints, counts: Ids) -> None:
    """For each row: how many items have it, and the last that did, from 1."""
    for i in range(len(items) - 1):
        for t in range(np.uint64(items[i]), np.uint64(items[i + 1])):
            for row in features[t]:
                counts[np.uint32(row), 0] += counts[np.uint32(row), 1] != i + 1
                counts[np.uint32(row), 1] = i + 1


def _scratch(plan: Plan, scales: Floats) -> Floats:
    return np.stack([np.arange(len(scales)) < len(plan.templates), scales], axis=1)


def _bags(features: Ids, passages: Passages, shift: int, seen: Floats, weighting: str) -> Bags:
    room, bounds = features.size + 1, np.zeros(len(passages.items), np.int64)
    out = Bags(passages.groups, np.empty(room, np.int32), np.empty(room, np.float32), bounds)
    _collect(
        features, passages.items, shift, seen, WEIGHTINGS[weighting], weighting == "tfidf", out
    )
    return out._replace(rows=out.rows[: bounds[-1]], values=out.values[: bounds[-1]])


def _streams(recipe: Recipe, passages: Passages) -> Iterator[tuple[Plan, Passages]]:
    given = passages.types
    passages = passages._replace(types=recipe.plan.attributes.complete(given))
    for plan in recipe.bag_plans:
        if plan is recipe.character_plan:
            letters = passages.characters()
            yield plan, letters._replace(types=plan.attributes.complete(letters.types))
        elif isinstance(plan, WindowPlan) and passages.focus is not None:
            sizes = plan.spans(passages.bounds, passages.focus)[1]
            yield (
                plan,
                passages._replace(types=plan.attributes.complete(given), items=bounds_of(sizes)),
            )
        else:
            yield plan, passages


def _dense(plan: Plan, passages: Passages, first_row: int) -> Iterator[Bags]:
    """The mean of the word vectors at each place, with length 1; then the task's extras."""
    columns = []
    if plan.vectors is not None:
        vectors = rows(RESERVED + len(passages.types.offsets), padded(plan.vectors.size))
        vectors[:, : plan.vectors.size] = plan.embed(passages.types, RESERVED)
        for near in plan.near(passages.tokens, passages.bounds, passages.focus)[plan.vector_places]:
            words = Bags(0 * passages.groups, near, np.ones(len(near), np.float32), passages.items)
            sums = score(words, Table.of(vectors, plan.vectors.size))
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
    _idle: list[list[Floats]] = field(default_factory=list)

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
            scratch = self._idle.pop()
        except IndexError:
            scales = np.split(self.scales, self.starts)[1:-1]
            scratch = list(map(_scratch, self.recipe.bag_plans, scales))
        parts, streams = [], list(_streams(self.recipe, passages))
        for number, (plan, stream) in enumerate(streams):
            near = plan.near(stream.tokens, stream.bounds, stream.focus)
            features = self._finders[number].rows(stream.types, near)
            parts.append(
                _bags(features, stream, self.starts[number], scratch[number], self.weighting)
            )
        self._idle.append(scratch)
        return joined([*parts, *_dense(*streams[0], self.starts[-1])])

    def name(self, row: int, extras: Sequence[str], runs: bool = True) -> str:
        if row < self.group_count:
            return "bias"
        for table, start in zip(self.tables, self.starts, strict=False):
            if row < start + table.row_count:
                return table.name(row - start, runs)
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
        named("weighting", weighting, WEIGHTINGS)
        streams, count = list(_streams(recipe, passages)), group_count
        self._found, parts, scales = [], [], [np.ones(count, np.float32)]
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
            scales.append(np.ones(len(found.counts), np.float32))
            if weighting == "tfidf":
                having = np.zeros((len(found.counts), 2), np.int32)
                _count_items(found.features, stream.items[: trained + 1], having)
                scales[-1] += np.log((trained + 1) / (having[:, 0] + 1))
            parts.append(
                _bags(found.features, stream, count, _scratch(plan, scales[-1]), weighting)
            )
            del found.features
            self._found.append(found)
            count += len(found.counts)
        extras = 0 if passages.extras is None else passages.extras.shape[1]
        scales.append(np.ones(_vector_size(recipe.plan) + extras, np.float32))
        self.bags, self.row_count = (
            joined([*parts, *_dense(*streams[0], count)]),
            sum(map(len, scales)),
        )
        self._bagger = Bagger(recipe, weighting, group_count, extras, [], np.concatenate(scales))

    def finish(self, used: Flags) -> tuple[Bagger, Flags]:
        """A Bagger for new items, and the rows that it keeps: those `used`, and those it needs."""
        del self.bags
        kept, start, tables = np.ones(len(used), np.bool_), self._bagger.group_count, []
        for found in self._found:
            mine = slice(start, start + len(found.counts))
            if self._bagger.weighting != "tfidf":  # There, every feature counts to the length.
                kept[mine] = used[mine] | np.isinf(found.counts)
            tables.append(found.table(kept[mine]))
            start = mine.stop
        return replace(self._bagger, tables=tables, scales=self._bagger.scales[kept]), kept
