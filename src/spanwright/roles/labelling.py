"""Score each candidate's roles, choose among them, and learn to."""

from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Doubles, Floats, Ids, Ints
from spanwright.kernel import kernel
from spanwright.learn.layout import Layout, Occurrences, Pairs
from spanwright.learn.linear import Dropout, Linear, Listed, add_listed, move_listed
from spanwright.roles import lattice as joint
from spanwright.roles.lattice import BACK, CANDIDATE, CLASS, CLASSES, ROLE, Lattice, Roles
from spanwright.simd import LANES, padded, prefetch, rows, splat, store
from spanwright.weights import Weights

NO_ROLE = -1
_OPTIONS_IN_TRAINING = 48
LINK_LIMIT = 2.5  # On a link's weight, so that it stays a preference


class Schedule(NamedTuple):
    passes: int = 5
    rate: float = 0.06
    link_rate: float = 0.05
    cost: float = 1.0
    dropout: float = 0.15
    rarity: float = 0.5
    frequent: int = 20  # A feature that occurs so often may have a weight in every column.
    step: float = 1 / 64


USUAL = Schedule()


class Choices(NamedTuple):
    """Predicate p chooses among the candidates bounds[p:p + 2], which are in order of place."""

    bounds: Ints
    places: Ints  # (C, 2) words
    starts: Ints  # The first word of each predicate
    contexts: Ids  # Which links it uses
    menus: Ints  # (P, 2) its range of `offered`
    offered: Ints  # Roles


@kernel
def _add_up(found: Ids, starts: Ints, columns: np.ndarray, values: Floats, sums: Floats) -> None:
    for c in range(len(found)):
        for row in found[min(c + 1, len(found) - 1)]:
            prefetch(starts, 0, row)
        for row in found[c]:
            for w in range(starts[np.uint32(row)], starts[np.uint32(row + 1)]):
                sums[c, columns[np.uint64(w)]] += values[np.uint64(w)]


def add_up(found: Ids, weights: Weights, starts: Ints) -> Floats:
    """Each candidate's score in each column, from its rows of weights."""
    sums = np.zeros((len(found), weights.label_count), np.float32)
    _add_up(found, starts, weights.labels, weights.values, sums)
    return sums


@kernel
def _choose(
    choices: Choices, sums: Floats, roles: Roles, links: Floats, ratios: Doubles, lattice: Lattice,
    leaning: float, temperature: float, unused: Doubles, chosen: Ids, chances: Floats,
) -> None:  # fmt: skip
    for p in range(len(choices.starts)):
        first, last, context = choices.bounds[p], choices.bounds[p + 1], choices.contexts[p]
        menu = choices.offered[choices.menus[p, 0] : choices.menus[p, 1]]
        count = joint.fill(
            lattice, choices.places[first:last], sums[first:last], roles, menu, chosen[:0], 0.0,
            joint.MAX_OPTIONS,
        )  # fmt: skip
        bits = joint.best_set(lattice, count, roles, links[context], choices.starts[p])
        for o in range(1, count - 1):
            lattice.scores[o] = (lattice.scores[o] - leaning) / temperature
        joint.weigh(lattice, count, bits, roles, ratios[context], choices.starts[p], unused)
        o = lattice.options[count - 1, BACK]
        while o:
            candidate = first + lattice.options[o, CANDIDATE]
            chosen[candidate], chances[candidate] = (
                lattice.options[o, ROLE],
                min(lattice.chances[o], 1),
            )
            o = lattice.options[o, BACK]


def choose(
    choices: Choices,
    sums: Floats,
    roles: Roles,
    links: Floats,
    leaning: float = 0.0,
    temperature: float = 1.0,
) -> tuple[Ids, Floats]:
    """Each candidate's role, or NO_ROLE, and the probability of those that have one.

    Probabilities leave out a `leaning` that every role's score holds.
    """
    chosen, chances = np.full(len(sums), NO_ROLE, np.int32), np.zeros(len(sums), np.float32)
    _choose(
        choices, sums, roles, links, np.exp(links / temperature, dtype=float),
        Lattice.empty(len(roles.once)), leaning, temperature, np.zeros((CLASSES, CLASSES)), chosen,
        chances,
    )  # fmt: skip
    return chosen, chances


class _Links(NamedTuple):
    scores: Floats  # (contexts, CLASSES, CLASSES)
    ratios: Doubles
    squares: Doubles
    slopes: Doubles


@kernel
def _sweep(
    order: Ints, choices: Choices, gold: Ids, listed: Listed, model: Linear, links: _Links,
    roles: Roles, schedule: Schedule, lattice: Lattice, sums: Floats,
) -> None:  # fmt: skip
    """A pass of AdaGrad on the softmax-margin loss of each predicate's whole set of arguments."""
    options = lattice.options
    for n in range(len(order)):
        p = order[n]
        first, last, context = choices.bounds[p], choices.bounds[p + 1], choices.contexts[p]
        start, slopes = choices.starts[p], links.slopes[context]
        for c in range(last - first):
            for lane in range(0, sums.shape[1], LANES):
                store(sums, c, lane, splat(0))
            add_listed(model, listed, first + c, sums, c)
        menu = choices.offered[choices.menus[p, 0] : choices.menus[p, 1]]
        count = joint.fill(
            lattice, choices.places[first:last], sums, roles, menu, gold[first:last], schedule.cost,
            _OPTIONS_IN_TRAINING,
        )  # fmt: skip
        bits = joint.best_set(lattice, count, roles, links.scores[context], start)
        joint.weigh(lattice, count, bits, roles, links.ratios[context], start, slopes)
        before, error = 0, 0.0
        for o in range(1, count):
            c, is_last = options[o, CANDIDATE], o == count - 1
            is_right = is_last or gold[first + c] == options[o, ROLE]
            if is_right:
                is_crossing = joint.crosses(options, before, o, start)
                joint.count_link(
                    slopes, options[before, CLASS], options[o, CLASS], is_crossing, -1.0
                )
                before = o
            if is_last:
                break
            if o == 1 or options[o - 1, CANDIDATE] != c:
                for lane in range(0, sums.shape[1], LANES):
                    store(sums, 0, lane, splat(0))
                error = 0.0
            error += abs(lattice.chances[o] - is_right)
            for column in roles.parts[options[o, ROLE]]:
                if column >= 0:
                    sums[0, column] += lattice.chances[o] - is_right
            if (o == count - 2 or options[o + 1, CANDIDATE] != c) and error > 0.005:
                move_listed(model, listed, first + c, sums, 0, np.float32(-schedule.rate), True)
        for cell in range(links.slopes.size if n % 32 == 31 else 0):
            slope, links.slopes.flat[cell] = links.slopes.flat[cell], 0
            if abs(slope) < np.inf and slope:
                links.squares.flat[cell] += slope * slope
                score = links.scores.flat[cell] - schedule.link_rate * slope / np.sqrt(
                    links.squares.flat[cell]
                )
                links.scores.flat[cell] = score = min(max(score, -LINK_LIMIT), LINK_LIMIT)
                links.ratios.flat[cell] = np.exp(score)


def _layout(found: Ids, row_count: int, gold: Ids, roles: Roles, frequent: int) -> Layout:
    """A feature has weights in column 0, and in those of the roles that it occurs with."""
    columns, counts = int(roles.parts.max()) + 1, np.bincount(found.ravel(), minlength=row_count)
    found[found == 0] = ~0
    places = Occurrences(
        np.arange(len(found) + 1) * found.shape[1], found.ravel(), np.zeros(0, np.float32)
    )
    pairs = Pairs(np.arange(row_count) * columns, np.zeros(row_count, np.float32))
    for part in roles.parts.T[1:]:
        labels = np.where(gold == NO_ROLE, NO_ROLE, part[gold]).astype(np.int32)
        pairs = pairs.including(Pairs.seen(places, labels, row_count, columns).keys)
    if columns <= 4 * LANES:
        pairs = pairs.with_all_labels(columns, np.flatnonzero(counts >= frequent))
    return Layout(places, pairs, row_count, columns)


def learn(
    found: Ids, row_count: int, choices: Choices, gold: Ids, roles: Roles, contexts: int,
    schedule: Schedule, seed: int,
) -> tuple[Weights, Floats]:  # fmt: skip
    """The weights of the candidates' rows, and the links. `found` is overwritten."""
    layout, random = (
        _layout(found, row_count, gold, roles, schedule.frequent),
        np.random.default_rng(seed),
    )
    features, columns = layout.features, int(roles.parts.max()) + 1
    assert features.blank
    model, shape = features.blank(), (contexts, CLASSES, CLASSES)
    model.squares[:] = 0.1
    links = _Links(np.zeros(shape, np.float32), np.ones(shape), np.ones(shape), np.zeros(shape))
    dropout = Dropout.of(
        features.counts, features.fallbacks, schedule.dropout, schedule.rarity, random
    )
    scratch = (
        Lattice.empty(len(roles.once)),
        rows(int(np.diff(choices.bounds).max(initial=1)), padded(columns)),
    )
    for done in range(schedule.passes):
        listed = dropout.hiding(features.items, int(random.integers(1 << 62))).listed
        order = random.permutation(len(choices.starts))
        _sweep(order, choices, gold, listed, model, links, roles, schedule, *scratch)
        progress.report("Training roles", done + 1, schedule.passes)
    steps = np.rint(model.weights.ravel()[layout.cells] / np.float32(schedule.step))
    kept = np.abs(steps) >= 2
    owners, labels = np.divmod(layout.pairs.keys[kept], columns)
    sizes = np.bincount(owners, minlength=row_count).astype(np.uint16)
    return Weights(
        columns, sizes, labels.astype(np.uint16), steps[kept] * np.float32(schedule.step)
    ), links.scores
