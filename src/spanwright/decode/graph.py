"""Loopy belief propagation over chains that are tied by further edges.

A factorial CRF ties two chains at every token, and a skip-chain CRF ties repeated words. Each
sweep solves every chain exactly, given the messages that its ties bring (Sutton, McCallum and
Rohanimanesh, 2007). The result is exact where the ties close no loop.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ints
from spanwright.decode.chain import Chain

SWEEPS = 3
_TINY = np.float32(1e-30)


class Ties(NamedTuple):
    """scores[i, j] rewards label i at left[n] of one chain with j at right[n] of another.

    The two may be the same chain. No token occurs twice on one side.
    """

    chains: tuple[int, int]
    tokens: tuple[Ints, Ints]
    scores: Floats


class Beliefs(NamedTuple):
    emits: list[Floats]  # Each chain's scores, with the messages that it receives added
    alone: list[list[Floats]]  # For each set of ties and side: beliefs without that tie's message

    def expected(self, number: int, tie: Ties, weights: Floats) -> Floats:
        """The expected count of each pair of labels over a set of ties, each with its weight."""
        (left, right), factor = self.alone[number], np.exp(tie.scores - tie.scores.max())
        shares = weights / ((left @ factor) * right).sum(axis=1)
        counts: Floats = factor * ((left * shares[:, None]).T @ right)
        return counts


def propagate(
    chains: Sequence[Chain],
    emits: Sequence[Floats],
    bounds: Ints,
    ties: Sequence[Ties],
    sweeps: int = SWEEPS,
) -> Beliefs:
    factors = [np.exp(tie.scores - tie.scores.max()) for tie in ties]
    # For each set of ties and each side: the messages that arrive there, and its beliefs
    # without them.
    arriving = [[np.ones((len(t.tokens[0]), k), np.float32) for k in t.scores.shape] for t in ties]
    alone = [list(messages) for messages in arriving]
    ends = [
        [(n, side) for n, tie in enumerate(ties) for side in (0, 1) if tie.chains[side] == number]
        for number in range(len(chains))
    ]

    def informed(number: int) -> Floats:
        emit = emits[number].copy()
        for n, side in ends[number]:
            emit[ties[n].tokens[side], : chains[number].size] += np.log(arriving[n][side])
        return emit

    for _ in range(sweeps if any(len(tie.tokens[0]) for tie in ties) else 0):
        for number, chain in enumerate(chains):
            marginals = chain.infer(informed(number), bounds).marginals
            for n, side in ends[number]:
                belief = marginals[ties[n].tokens[side]] / arriving[n][side]
                alone[n][side] = belief / belief.sum(axis=1, keepdims=True)
            for n, side in ends[number]:
                message = alone[n][side] @ (factors[n].T if side else factors[n])
                arriving[n][1 - side] = np.maximum(
                    message / message.max(axis=1, keepdims=True), _TINY
                )
    return Beliefs([informed(number) for number in range(len(chains))], alone)


def tie_layers(
    scores: Sequence[Floats], layers: int, tokens: int, earlier: Ints | None
) -> list[Ties]:
    """Tie each layer to the next at every token; then token t of the last to earlier[t] >= 0."""
    everywhere = np.arange(tokens)
    ties = [Ties((n, n + 1), (everywhere, everywhere), scores[n]) for n in range(layers - 1)]
    if earlier is not None:
        later = np.flatnonzero(earlier >= 0)
        ties.append(Ties((layers - 1, layers - 1), (earlier[later], later), scores[-1]))
    return ties
