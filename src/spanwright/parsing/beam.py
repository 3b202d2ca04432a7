"""Beam search over the transition system.

A feature's weights for the four actions are packed into the integer that an Index keeps beside its
key, so one probe and one addition score all of them.
"""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.features.tuples import feature_of, key_of, keys_of
from spanwright.index import Index, id_of
from spanwright.kernel import helper, inline, kernel
from spanwright.parsing import states as system
from spanwright.parsing.atoms import STATE_ATOMS, read_state
from spanwright.parsing.states import ACTION, BEFORE, BELOW, LEFT, NONE, RIGHT, WORD
from spanwright.simd import prefetch

BITS = 15  # Of a weight, and of a state's sum of them
PRESENT = -(1 << 63)  # Keeps a value from being 0, and falls off the top of a sum.
_STAY = 4  # What a complete parse does while others go on


class Model(NamedTuple):
    layout: Ints
    table: Ints
    actions: int  # A bit for each that it may take. Without SWAP, no arcs cross.

    @classmethod
    def of(
        cls, layout: Ints, features: Ints, weights: np.ndarray, crossing: bool, room: int = 0
    ) -> "Model":
        """`weights` is (features, 4) whole numbers."""
        values = weights.astype(np.int64) @ (1 << BITS * np.arange(4)) + PRESENT
        return cls(
            layout,
            Index.holding(keys_of(features), values, room),
            15 if crossing else 15 ^ 1 << system.SWAP,
        )


class Work(NamedTuple):
    """Scratch space. `leaders` has the best state after each step."""

    states: Ids
    scores: Ints
    leaders: Ids
    beam: Ids
    offers: Ints  # The best next states so far: score, state and action
    atoms: Ids
    keys: Ints

    @classmethod
    def of(cls, longest: int, width: int, templates: int) -> "Work":
        steps = 4 * longest + 2
        return cls(
            np.empty((steps * (width + 1), system.FIELDS), np.int32),
            np.empty(steps * (width + 1), np.int64), np.empty(steps, np.int32),
            np.empty(width, np.int32), np.empty((width + 1, 3), np.int64),
            np.zeros(STATE_ATOMS, np.int32), np.empty((width, templates), np.int64),
        )  # fmt: skip


class Search(NamedTuple):
    margin: int  # A state that trails by more is dropped.
    cost: int = 0  # In training, what a wrong arc gains
    banned_word: int = NONE  # This word may not have this head.
    banned_head: int = NONE


@inline
def find_keys(
    model: Model, work: Work, state: int, words: Ids, start: int, end: int, keys: Ints
) -> None:
    read_state(work.states, state, words, start, end, work.atoms)
    for template in range(len(model.layout)):
        keys[template] = key = key_of(feature_of(model.layout, template, work.atoms))
        prefetch(model.table, key & (len(model.table) - 1), 0)


@inline
def sum_weights(model: Model, keys: Ints) -> int:
    total = 0
    for template in range(len(model.layout)):
        total += id_of(model.table, keys[template])
    return total


@inline
def weight_of(total: int, action: int) -> int:
    """Half of each field is added first, so that no field borrows from the next."""
    half = 1 << BITS - 1
    halves = half * (1 + (1 << BITS) + (1 << 2 * BITS) + (1 << 3 * BITS))
    return ((total + halves) >> BITS * action & 2 * half - 1) - half


@inline
def _offer(offers: Ints, count: int, score: int, state: int, action: int) -> int:
    """Insert in order of score; of equals, the earlier stays ahead."""
    place = count
    while place and offers[place - 1, 0] < score:
        for field in range(3):
            offers[place, field] = offers[place - 1, field]
        place -= 1
    offers[place, 0], offers[place, 1], offers[place, 2] = score, state, action
    return min(count + 1, len(offers) - 1)


@helper
def search(
    model: Model, work: Work, how: Search, words: Ids, gold: Ids, start: int, end: int
) -> tuple[int, int]:
    """Return the count of steps, and of states used. The best parse is leaders[steps]."""
    states, scores, beam, offers = work.states, work.scores, work.beam, work.offers
    system.begin(states, start)
    scores[0] = beam[0] = work.leaders[0] = 0
    size, used, steps = 1, 1, 0
    while True:
        going = False
        for n in range(size):
            if system.moves(states, beam[n], start, end):
                find_keys(model, work, beam[n], words, start, end, work.keys[n])
                going = True
        if not going:
            return steps, used
        count = 0
        for n in range(size):
            state = beam[n]
            allowed = system.moves(states, state, start, end) & model.actions
            if not allowed:
                count = _offer(offers, count, scores[state], state, _STAY)
                continue
            total = sum_weights(model, work.keys[n])
            is_last = not (allowed & 1 or states[states[state, BELOW], BELOW])
            for action in range(4):
                score, is_open = scores[state] + weight_of(total, action), allowed >> action & 1
                if is_open and LEFT <= action <= RIGHT:
                    word, head = system.arc_of(states, state, action)
                    score += how.cost if how.cost and gold[word] != head else 0
                    is_open = (word, head) != (how.banned_word, how.banned_head)
                    is_open &= not is_last or (head, NONE) != (how.banned_word, how.banned_head)
                if is_open:
                    count = _offer(offers, count, score, state, action)
        size = 0
        while size < count and offers[size, 0] >= offers[0, 0] - how.margin:
            beam[size] = offers[size, 1]
            if offers[size, 2] != _STAY:
                system.apply(states, beam[size], offers[size, 2], used)
                beam[size], scores[used] = used, offers[size, 0]
                used += 1
            size += 1
        steps += 1
        work.leaders[steps] = beam[0]


@kernel
def _parse(model: Model, work: Work, how: Search, words: Ids, bounds: Ints, heads: Ids) -> int:
    """Return the last sentence's final state."""
    final = 0
    for sentence in range(len(bounds) - 1):
        steps, _ = search(model, work, how, words, heads, bounds[sentence], bounds[sentence + 1])
        final = state = work.leaders[steps]
        if state:
            heads[work.states[state, WORD]] = NONE
        while state:
            action, state = work.states[state, ACTION], work.states[state, BEFORE]
            if LEFT <= action <= RIGHT:
                word, head = system.arc_of(work.states, state, action)
                heads[word] = head
    return final


@kernel
def _read_path(work: Work, path: Ids, words: Ids, start: int, end: int, atoms: Ids) -> None:
    for n in range(len(path)):
        read_state(work.states, work.states[path[n], BEFORE], words, start, end, atoms[n])


def parse(model: Model, words: Ids, bounds: Ints, width: int, margin: int) -> Ids:
    """Each word's head, among all the words; NONE for a root."""
    heads = np.empty(len(words) - 1, np.int32)
    work = Work.of(int(np.diff(bounds).max(initial=0)), width, len(model.layout))
    _parse(model, work, Search(margin), words, bounds, heads)
    return heads


class Derivation(NamedTuple):
    heads: Ids
    actions: Ids
    atoms: Ids  # Of the state before each action
    score: int


def derive(model: Model, words: Ids, width: int, how: Search) -> Derivation:
    """How one sentence was parsed."""
    count = len(words) - 1
    heads, work = np.empty(count, np.int32), Work.of(count, width, len(model.layout))
    path = [_parse(model, work, how, words, np.array([0, count]), heads)]
    while before := int(work.states[path[-1], BEFORE]):
        path.append(before)
    steps, atoms = np.array(path[::-1], np.int32), np.empty((len(path), STATE_ATOMS), np.int32)
    _read_path(work, steps, words, 0, count, atoms)
    return Derivation(heads, work.states[steps, ACTION], atoms, int(work.scores[path[0]]))
