"""Train the beam search: the averaged perceptron, updated where the gold parse trails most
(Huang, Fayong and Guo, 2012).
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints, bounds_of, runs
from spanwright.features.tuples import feature_of, key_of, keys_of
from spanwright.index import Index, id_of, put
from spanwright.kernel import helper, kernel
from spanwright.parsing import states as system
from spanwright.parsing.atoms import read_state
from spanwright.parsing.beam import (
    BITS,
    PRESENT,
    Model,
    Search,
    Work,
    find_keys,
    search,
    sum_weights,
    weight_of,
)
from spanwright.parsing.states import ACTION, BEFORE, NONE

SCALE = 8  # Averaged weights are kept as whole numbers, this many times as large.
WIDTH, COST, MARGIN = 8, 20, 150
RARITY, DROPOUT, LEAST = 0.5, 0.1, 16
_CHUNK = 1 << 11  # Words between new choices of what to hide


class _Store(NamedTuple):
    """Each feature that an update has touched. `ids` numbers them from 1."""

    ids: Ints
    features: Ints
    weights: Ids
    lags: Floats  # Each change times its time: what the average lacks of the last weights
    used: Ints

    @classmethod
    def with_room(cls, room: int, old: "_Store | None" = None) -> "_Store":
        count = int(old.used[0]) if old else 0
        features = np.zeros(room, np.int64)
        weights, lags = np.zeros((room, 4), np.int32), np.zeros((room, 4), np.float32)
        if old:
            features[:count], weights[:count], lags[:count] = (x[:count] for x in old[1:4])
        ids = Index.holding(keys_of(features[:count]), np.arange(1, count + 1), room)
        return cls(ids, features, weights, lags, np.array([count]))


@helper
def _update(model: Model, store: _Store, atoms: Ids, action: int, change: int, time: float) -> None:
    for template in range(len(model.layout)):
        feature = feature_of(model.layout, template, atoms)
        key = key_of(feature)
        row = id_of(store.ids, key) - 1
        if row < 0:
            row = store.used[0]
            store.features[row], store.used[0] = feature, row + 1
            put(store.ids, key, row + 1)
        store.weights[row, action] += change
        store.lags[row, action] += change * time
        put(model.table, key, (id_of(model.table, key) or PRESENT) + (change << BITS * action))


@kernel
def _train(
    model: Model, store: _Store, work: Work, how: Search, words: Ids, bounds: Ints, heads: Ids,
    actions: Ids, action_bounds: Ints, order: Ints, time: float,
) -> int:  # fmt: skip
    """Return how many sentences were parsed wrongly."""
    states, scores, wrong = work.states, work.scores, 0
    for sentence in order:
        start, end = bounds[sentence], bounds[sentence + 1]
        steps, first = search(model, work, how, words, heads, start, end)
        gold = actions[action_bounds[sentence] : action_bounds[sentence + 1]]
        state, ours, theirs, worst = 0, 0, 0, 0
        for step in range(max(steps, len(gold))):
            if step < len(gold):
                find_keys(model, work, state, words, start, end, work.keys[0])
                gain = weight_of(sum_weights(model, work.keys[0]), gold[step])
                system.apply(states, state, gold[step], first + step)
                state, scores[first + step] = first + step, scores[state] + gain
            leader = work.leaders[min(step + 1, steps)]
            if scores[leader] - scores[state] > worst:
                ours, theirs, worst = leader, state, scores[leader] - scores[state]
        wrong += worst > 0
        # The two paths have the same features until their actions first differ.
        length, state = 0, ours
        while state:
            length, state = length + 1, states[state, BEFORE]
        shared, state = length, ours
        for step in range(length - 1, -1, -1):
            if step >= len(gold) or states[state, ACTION] != gold[step]:
                shared = step
            state = states[state, BEFORE]
        for state, change, depth in (
            (ours, -1, length),
            (theirs, 1, (theirs - first + 1) * (worst > 0)),
        ):
            for _ in range(depth - shared):
                read_state(states, states[state, BEFORE], words, start, end, work.atoms)
                _update(model, store, work.atoms, states[state, ACTION], change, time)
                state = states[state, BEFORE]
    return wrong


class Trainer:
    """`heads` count among all the words. Attribute 0 of a word is hidden by making it `unknown`."""

    def __init__(
        self, layout: Ints, words: Ids, unknown: Ids, bounds: Ints, heads: Ids, seed: int
    ) -> None:
        self._layout, self._words, self._unknown, self._bounds, self._heads = (
            layout,
            words,
            unknown,
            bounds,
            heads,
        )
        self._random, self._time = np.random.default_rng(seed), 0
        local = np.where(heads == NONE, NONE, heads - bounds[:-1].repeat(np.diff(bounds))).tolist()
        derivations = [system.oracle(local[a:b]) for a, b in pairwise(bounds.tolist())]
        self._actions = np.array([x for some in derivations for x in some], np.int32)
        self._action_bounds = bounds_of(map(len, derivations))
        # The search makes at most as many swaps as there are words.
        self._usable = np.flatnonzero(np.diff(self._action_bounds) < 4 * np.diff(bounds))
        self._work = Work.of(int(np.diff(bounds).max()), WIDTH, len(layout))
        self._store = _Store.with_room(1)
        self.crossing = bool((self._actions == system.SWAP).any())
        self._model = Model(layout, self._store.ids, 0)

    def _make_room(self, words: int) -> None:
        """An update follows two paths of at most four steps for each word."""
        needed = int(self._store.used[0]) + 8 * words * len(self._layout)
        if needed > len(self._store.features):
            store = self._store = _Store.with_room(
                max(needed, 2 * int(self._store.used[0])), self._store
            )
            known = slice(store.used[0])
            self._model = Model.of(
                self._layout,
                store.features[known],
                store.weights[known],
                self.crossing,
                len(store.features),
            )

    def passes(self) -> Iterator[float]:
        """Each pass over the data, as the share of sentences that it got wrong."""
        random, lengths = self._random, np.diff(self._bounds)
        chances = RARITY / (RARITY + np.bincount(self._words[:, 0])[self._words[:, 0]])
        while True:
            order, words, wrong = random.permutation(self._usable), self._words.copy(), 0
            hidden = np.flatnonzero(random.random(len(words) - 1) < chances[:-1])
            words[hidden, 0] = self._unknown[hidden]
            ends = bounds_of(lengths[order])
            for first, last in runs(ends, min(_CHUNK, 1 + ends[-1] // 1000)):
                self._make_room(ends[last] - ends[first])
                shown = self._layout[random.random(len(self._layout)) >= DROPOUT]
                model = self._model._replace(layout=shown)
                self._time += 1
                wrong += _train(
                    model, self._store, self._work, Search(MARGIN, COST), words, self._bounds,
                    self._heads, self._actions, self._action_bounds, order[first:last],
                    float(self._time),
                )  # fmt: skip
                progress.report("Training the parser", ends[last], ends[-1])
            yield wrong / max(1, len(order))

    def averaged(self) -> tuple[Ints, np.ndarray]:
        """The features that matter, in order, and their weights."""
        store, known = self._store, slice(self._store.used[0])
        weights = np.rint(SCALE * (store.weights[known] - store.lags[known] / max(1, self._time)))
        least = min(LEAST, 1 + len(self._heads) // 10_000)  # Small corpora give small weights.
        kept = np.flatnonzero(np.abs(weights).max(axis=1, initial=0) >= least)
        kept = kept[store.features[kept].argsort()]
        return store.features[kept], weights[kept].clip(-1000, 1000).astype(np.int16)
