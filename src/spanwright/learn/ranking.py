"""Choose one of thousands of labels, by ranking the few that counts propose.

An item's menu holds the labels that were commonest in training with each of its keys, such as
its word or its ending. A label is made of parts, each a column of weights. An entry's score is
the sum of those columns over the item's features, plus its weighted hints: how common it was
with each key. The features also say how far to trust each hint. So the cost does not grow with
the number of labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints, bounds_of
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, fma, lane_sum, load, maximum, rows, splat, store
from spanwright.weights import prefetch_rows

NO_PART = -1
_SURE = 0.995  # An item whose label is likelier than this changes no weight.


class Tallies(NamedTuple):
    """Key k had labels[bounds[k] : bounds[k + 1]] so many times, of totals[k] in all."""

    bounds: Ints
    labels: Ids
    counts: Floats
    totals: Floats

    @classmethod
    def of(cls, keys: Ids, labels: Ints, amounts: Ints, key_count: int, most: int) -> "Tallies":
        """Count the pairs, and list the `most` commonest labels of each key."""
        size = int(labels.max(initial=0)) + 1
        cells, which = np.unique(keys * np.int64(size) + labels, return_inverse=True)
        counts = np.bincount(which, amounts).astype(np.float32)
        order = np.lexsort((-counts, cells // size))
        (owners, seen), counts = np.divmod(cells[order], size), counts[order]
        listed = np.arange(len(owners)) - owners.searchsorted(owners) < most
        return cls(
            bounds_of(np.bincount(owners[listed], minlength=key_count)),
            seen[listed].astype(np.int32),
            counts[listed],
            np.bincount(owners, counts, key_count).astype(np.float32),
        )


class Menus(NamedTuple):
    """Menu m has the entries from bounds[m] to bounds[m + 1]: at least one."""

    bounds: Ints
    labels: Ids
    hints: Floats  # (entries, LANES)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def owners(self) -> Ints:
        """Each entry's menu."""
        return np.arange(len(self.bounds) - 1).repeat(self.sizes)

    @classmethod
    def joined(cls, parts: Sequence["Menus"]) -> "Menus":
        sizes, labels, hints = zip(*((x.sizes, x.labels, x.hints) for x in parts), strict=True)
        return cls(bounds_of(np.concatenate(sizes)), np.concatenate(labels), np.concatenate(hints))

    def trimmed(self) -> "Menus":
        return Menus(self.bounds, self.labels[: self.bounds[-1]], self.hints[: self.bounds[-1]])


class Items(NamedTuple):
    features: Ids  # (items, F) rows of weights
    menus: Ints


class Ranking(NamedTuple):
    parts: Ids  # (labels, P) each label's columns, and then NO_PART
    weights: Floats  # (rows, columns); the last LANES columns add to `hint_weights`.
    hint_weights: Floats  # (1, LANES)


class Schedule(NamedTuple):
    passes: int
    rate: float
    hint_rate: float
    dropout: float
    trust_share: float  # Of `rate`, at which features learn how far to trust the hints


class _Scratch(NamedTuple):
    sums: Floats  # (1, columns)
    chances: Floats  # Of one menu's entries

    @classmethod
    def of(cls, menus: Menus, ranking: Ranking) -> "_Scratch":
        longest = menus.sizes.max(initial=1)
        return cls(rows(1, ranking.weights.shape[1]), np.empty(longest, np.float32))


@kernel
def _propose(tallies: Tallies, keys: Ids, enough: int, places: Ints, out: Menus) -> None:
    done = 0
    for m in range(len(keys)):
        start, first = done, tallies.bounds[keys[m, 0]]
        is_settled = tallies.bounds[keys[m, 0] + 1] == first + 1 and tallies.counts[first] >= enough
        out.labels[done] = tallies.labels[first] if is_settled else 0
        store(out.hints, done, 0, splat(0))
        places[out.labels[done]] = done
        done += 1
        for k in range(0 if is_settled else keys.shape[1]):
            key = keys[m, k]
            for p in range(tallies.bounds[key], tallies.bounds[key + 1]):
                label = tallies.labels[p]
                if places[label] < start:
                    places[label], out.labels[done] = done, label
                    store(out.hints, done, 0, splat(0))
                    done += 1
                out.hints[places[label], k] = np.sqrt(tallies.counts[p] / (tallies.totals[key] + 1))
        out.bounds[m + 1] = done


def propose(tallies: Tallies, keys: Ids, labels: int, enough: int) -> Menus:
    """A menu for each row of at most LANES keys: label 0, and what they list.

    If the first key had one label only, `enough` times, that is the whole menu.
    """
    room = len(keys) + int((tallies.bounds[keys + 1] - tallies.bounds[keys]).sum())
    out = Menus(
        np.zeros(len(keys) + 1, np.int64),
        np.empty(room, np.int32),
        np.empty((room, LANES), np.float32),
    )
    _propose(tallies, keys, enough, np.full(labels, -1), out)
    return out.trimmed()


@kernel
def _merge(menus: Menus, meanings: Ints, bounds: Ints) -> None:
    labels, hints, done = menus.labels, menus.hints, 0
    for m in range(len(bounds) - 1):
        for entry in range(menus.bounds[m], menus.bounds[m + 1]):
            twin, label, hint = bounds[m], labels[entry], load(hints, entry, 0)
            while twin < done and meanings[twin] != meanings[entry]:
                twin += 1
            if twin < done:
                label, hint = min(label, labels[twin]), maximum(hint, load(hints, twin, 0))
            else:
                done += 1
            labels[twin], meanings[twin] = label, meanings[entry]
            store(hints, twin, 0, hint)
        bounds[m + 1] = done


def merged(menus: Menus, meanings: Ints) -> Menus:
    """Make one entry, with the lowest label, of those that mean the same. Overwrites both."""
    bounds = np.zeros_like(menus.bounds)
    _merge(menus, meanings, bounds)
    return menus._replace(bounds=bounds).trimmed()


@inline
def _weigh(features: Ids, menus: Menus, menu: int, ranking: Ranking, scratch: _Scratch) -> int:
    """Find the probability of each entry of a menu, and return the place of the likeliest."""
    sums, chances = scratch
    for lane in range(0, sums.shape[1], LANES):
        total = splat(0)
        for row in features:
            total += load(ranking.weights, row, lane)
        store(sums, 0, lane, total)
    start, size, best = menus.bounds[menu], menus.bounds[menu + 1] - menus.bounds[menu], 0
    trust = load(ranking.hint_weights, 0, 0) + load(sums, 0, sums.shape[1] - LANES)
    for n in range(size):
        chances[n] = lane_sum(load(menus.hints, start + n, 0) * trust)
        for column in ranking.parts[menus.labels[start + n]]:
            if column == NO_PART:
                break
            chances[n] += sums[0, column]
        best = n if chances[n] > chances[best] else best
    top, whole = chances[best], np.float32(0)
    for n in range(size):
        chances[n] = np.exp(chances[n] - top)
        whole += chances[n]
    for n in range(size):
        chances[n] /= whole
    return best


@kernel
def _choose(
    items: Items, menus: Menus, ranking: Ranking, scratch: _Scratch, chosen: Ints, chances: Floats
) -> None:
    for i in range(len(chosen)):
        prefetch_rows(ranking.weights, items.features, i)
        best = _weigh(items.features[i], menus, items.menus[i], ranking, scratch)
        chosen[i], chances[i] = menus.bounds[items.menus[i]] + best, scratch.chances[best]


def choose(items: Items, menus: Menus, ranking: Ranking) -> tuple[Ints, Floats]:
    """Each item's likeliest entry, and its probability."""
    chosen, chances = np.empty(len(items.menus), np.int64), np.empty(len(items.menus), np.float32)
    _choose(items, menus, ranking, _Scratch.of(menus, ranking), chosen, chances)
    return chosen, chances


@kernel
def _sweep(
    items: Items, gold: Ints, menus: Menus, ranking: Ranking, scratch: _Scratch, squares: Floats,
    schedule: Schedule,
) -> None:  # fmt: skip
    """A pass of AdaGrad on the log loss. `squares` has a sum for each row, and last the hints'."""
    weights, slope = ranking.weights, scratch.sums
    for i in range(len(gold)):
        prefetch_rows(weights, items.features, i)
        menu, start = items.menus[i], menus.bounds[items.menus[i]]
        _weigh(items.features[i], menus, menu, ranking, scratch)
        if scratch.chances[gold[i] - start] > _SURE:
            continue
        for lane in range(0, slope.shape[1], LANES):
            store(slope, 0, lane, splat(0))
        hint_slope, size = splat(0), np.float32(0)
        for entry in range(start, menus.bounds[menu + 1]):
            error = np.float32(entry == gold[i]) - scratch.chances[entry - start]
            hint_slope = fma(load(menus.hints, entry, 0), splat(error), hint_slope)
            size += error * error
            for column in ranking.parts[menus.labels[entry]]:
                if column == NO_PART:
                    break
                slope[0, column] += error
        store(slope, 0, slope.shape[1] - LANES, hint_slope * splat(schedule.trust_share))
        for row in items.features[i]:
            squares[row] += size
            step = splat(schedule.rate / np.sqrt(squares[row]))
            for lane in range(0, slope.shape[1], LANES):
                store(weights, row, lane, fma(load(slope, 0, lane), step, load(weights, row, lane)))
        squares[-1] += size
        step = splat(schedule.hint_rate / np.sqrt(squares[-1]))
        store(ranking.hint_weights, 0, 0, fma(hint_slope, step, load(ranking.hint_weights, 0, 0)))


def fit(
    items: Items, gold: Ints, fallbacks: Ids, menus: Menus, ranking: Ranking, schedule: Schedule,
    seed: int,
) -> None:  # fmt: skip
    """Train the weights in place to prefer the `gold` entries.

    Dropout replaces features by their `fallbacks`, the rows that unknown features get.
    """
    random, scratch = np.random.default_rng(seed), _Scratch.of(menus, ranking)
    squares = np.ones(len(ranking.weights) + 1, np.float32)
    for done in range(schedule.passes):
        order = random.permutation(len(gold))
        features = items.features.take(order, axis=0)
        hidden = random.integers(256, size=features.shape, dtype=np.uint8) < 256 * schedule.dropout
        features += hidden * (fallbacks - features)
        shuffled = Items(features, items.menus[order])
        _sweep(shuffled, gold[order], menus, ranking, scratch, squares, schedule)
        progress.report("Training", done + 1, schedule.passes)
