"""Search and inference over a weighted automaton, for what a plain chain cannot express.

Each state emits one label, but many states may share it: a state can remember the label before
(trigrams), or which types of span it has met. The kernels follow only edges that exist, from
states that are alive, and can add a score for each pair of labels at each token.

emit   (T, K)     as in chain.py
pairs  (T, K * K) pairs[t, i * K + j] scores label i before token t with j at it; or no rows
"""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of
from spanwright.decode.chain import NO_PATH, Posterior
from spanwright.errors import SpanwrightError
from spanwright.kernel import kernel

NO_PAIRS = np.zeros((0, 1), np.float32)
_RANGE = 150  # Of an edge's score, so that no product underflows a float64
MAX_HYPOTHESES = 1 << 28  # Tokens of a sentence, times states, times paths


class Automaton(NamedTuple):
    """State 0 is the start. The edges of state s are starts[s] to starts[s + 1]."""

    size: int  # Labels
    labels: Ints
    starts: Ints
    targets: Ints
    scores: np.ndarray
    finals: np.ndarray  # The score of ending in each state

    @classmethod
    def _of(cls, labels: Ints, targets: Ints, scores: Floats) -> "Automaton":
        """From each state's target and score for each next label, and then for the end."""
        exists = scores[:, :-1] > -np.inf
        return cls(
            targets.shape[1], labels, bounds_of(exists.sum(axis=1)), targets[exists],
            scores[:, :-1][exists].astype(float), scores[:, -1].astype(float),
        )  # fmt: skip

    @classmethod
    def of_transitions(cls, transitions: Floats) -> "Automaton":
        """From a Chain's matrix, or from (K + 1, K + 1, K + 1) scores of label trigrams."""
        size = len(transitions) - 1
        following = np.arange(size)
        if transitions.ndim == 2:
            labels = np.append(size, following)
            return cls._of(labels, np.tile(following + 1, (size + 1, 1)), transitions[labels])
        before, labels = np.divmod(np.arange((size + 1) * size), size)
        before, labels = np.append(size, before), np.append(size, labels)
        return cls._of(labels, 1 + labels[:, None] * size + following, transitions[before, labels])

    def at_most_once(self, begins: Flags) -> "Automaton":
        """The paths with at most one step that is flagged, as begins[label before, label]."""
        count = len(self.labels)
        sources = np.repeat(np.arange(count), np.diff(self.starts))
        flagged = begins[self.labels[sources], self.labels[self.targets]]
        sizes = np.bincount(sources[~flagged], minlength=count)
        return Automaton(
            self.size,
            np.tile(self.labels, 2),
            bounds_of(np.concatenate([np.diff(self.starts), sizes])),
            np.concatenate([self.targets + count * flagged, self.targets[~flagged] + count]),
            np.concatenate([self.scores, self.scores[~flagged]]),
            np.tile(self.finals, 2),
        )

    def search(
        self,
        emit: Floats,
        bounds: Ints,
        pairs: Floats = NO_PAIRS,
        n: int = 1,
        beam: int = 0,
        margin: float = np.inf,
    ) -> tuple[Ids, np.ndarray]:
        """The n best paths, (n, T), and their scores, (S, n), which are -inf for missing ones.

        Exact, unless it keeps only the `beam` best states, or those within `margin` of the best.
        """
        count, longest = len(self.labels), int(np.diff(bounds).max(initial=0))
        room = (longest + 1) * min(beam or count, count) * n
        if room > MAX_HYPOTHESES:
            raise SpanwrightError(
                f"a sentence of {longest:,} tokens is too long for this search. Split it, ask for "
                "fewer paths or fewer types that occur once, or set a beam."
            )
        paths, scores = np.zeros((n, len(emit)), np.int32), np.full((len(bounds) - 1, n), -np.inf)
        _search(
            self, emit, pairs, bounds, beam, float(margin), paths, scores,
            np.empty((count, n)), np.empty((count, n), np.int64), np.zeros(count, np.int64),
            np.empty(count, np.int64), np.empty(room), np.empty((room, 2), np.int64),
        )  # fmt: skip
        return paths, scores

    def infer(
        self,
        emit: Floats,
        bounds: Ints,
        path: Ids = NO_PATH,
        pairs: Floats = NO_PAIRS,
        floor: float = 1e-15,
    ) -> Posterior:
        """Probabilities. The posterior's pairs are those at each token, shaped like `pairs`.

        States less likely than `floor` are skipped. The posterior's stretches are right only if
        each label has a single state.
        """
        lengths, path = np.diff(bounds), path if len(path) else np.zeros(len(emit), np.int32)
        if (lengths.max(initial=0) + 1) * len(self.labels) > MAX_HYPOTHESES:
            raise SpanwrightError(f"a sentence of {lengths.max():,} tokens is too long. Split it.")
        marginals, expected = np.zeros((len(emit), self.size), np.float32), np.zeros_like(pairs)
        links, logs = np.zeros(len(emit), np.float32), np.zeros(len(lengths))
        alpha = np.empty((lengths.max(initial=0) + 1, len(self.labels)))
        top = emit.max(axis=1, initial=-1e30)
        scores = np.exp(self.scores.clip(-_RANGE, _RANGE))
        _infer(
            self._replace(scores=scores, finals=np.exp(self.finals)), floor,
            np.exp(np.maximum(emit - top[:, None], -3 * _RANGE), dtype=float),
            np.exp(pairs, dtype=float), bounds, path, marginals, expected, links, logs,
            alpha, np.empty((2, len(self.labels))),
        )  # fmt: skip
        logs += np.diff(np.append(0, top.cumsum(dtype=float))[bounds])
        links /= np.maximum(np.roll(marginals[np.arange(len(path)), path], -1), np.float32(1e-37))
        return Posterior(marginals, logs, path, links, expected)


@kernel
def _search(
    machine: Automaton, emit: Floats, pairs: Floats, bounds: Ints, beam: int, margin: float,
    paths: Ids, totals: np.ndarray, best: np.ndarray, backs: Ints, counts: Ints, reached: Ints,
    scores: np.ndarray, nodes: Ints,
) -> None:  # fmt: skip
    """List Viterbi. A node is a hypothesis that survived a token: (state, the node before)."""
    n = len(paths)
    for s in range(len(bounds) - 1):
        start, end = bounds[s], bounds[s + 1]
        scores[0], nodes[0, 0], nodes[0, 1] = 0.0, 0, -1
        first, last = 0, 1
        for t in range(start, end + 1):  # The last step leads every hypothesis to state 0.
            alive, top = 0, -np.inf
            for node in range(first, last):
                source = nodes[node, 0]
                low, high = machine.starts[source], machine.starts[source + 1]
                for edge in range(low, high if t < end else low + 1):
                    if t < end:
                        target = machine.targets[edge]
                        label = machine.labels[target]
                        score = scores[node] + machine.scores[edge] + emit[t, label]
                        if len(pairs) and source:
                            score += pairs[t, machine.labels[source] * machine.size + label]
                    else:
                        target, score = 0, scores[node] + (machine.finals[source] if source else 0)
                    rank = counts[target]
                    if not score > (top - margin if rank < n else best[target, n - 1]):
                        continue
                    if rank == 0:
                        reached[alive], alive = target, alive + 1
                    counts[target], rank = min(rank + 1, n), min(rank, n - 1)
                    while rank and best[target, rank - 1] < score:
                        best[target, rank] = best[target, rank - 1]
                        backs[target, rank] = backs[target, rank - 1]
                        rank -= 1
                    best[target, rank], backs[target, rank], top = score, node, max(top, score)
            first = last
            for i in range(alive):
                if beam and i < beam:  # Selection sort, as far as the beam goes
                    for j in range(i + 1, alive):
                        if best[reached[j], 0] > best[reached[i], 0]:
                            reached[i], reached[j] = reached[j], reached[i]
                state = reached[i]
                for rank in range(counts[state] if not beam or i < beam else 0):
                    if t == end:
                        totals[s, rank], node = best[state, rank], backs[state, rank]
                        for back in range(end - 1, start - 1, -1):
                            paths[rank, back], node = machine.labels[nodes[node, 0]], nodes[node, 1]
                    elif best[state, rank] >= top - margin:
                        scores[last] = best[state, rank]
                        nodes[last, 0], nodes[last, 1] = state, backs[state, rank]
                        last += 1
                counts[state] = 0


@kernel
def _infer(
    machine: Automaton, tiny: float, emit: np.ndarray, pairs: np.ndarray, bounds: Ints, path: Ids,
    marginals: Floats, expected: Floats, links: Floats, logs: np.ndarray,
    alpha: np.ndarray, beta: np.ndarray,
) -> None:  # fmt: skip
    """Scaled forward-backward on exponentiated scores. links[t] is P(path[t], path[t + 1])."""
    count, labels = len(machine.labels), machine.labels
    for s in range(len(bounds) - 1):
        start, length = bounds[s], bounds[s + 1] - bounds[s]
        for state in range(count):
            alpha[0, state] = state == 0
        for step in range(2 * length):  # Forward over the tokens, and then back
            forward = step < length
            t = step if forward else 2 * length - 1 - step
            here, ahead, total = beta[step % 2], beta[1 - step % 2], 0.0
            for state in range(count):
                here[state] = 0.0
                if forward:
                    alpha[t + 1, state] = 0.0
            for sweep in range(1 if forward else 2):  # Back: first the total, then the shares
                for source in range(count):
                    if alpha[t, source] < tiny:
                        continue
                    for edge in range(machine.starts[source], machine.starts[source + 1]):
                        target = machine.targets[edge]
                        pair = labels[source] * machine.size + labels[target]
                        weight = machine.scores[edge] * emit[start + t, labels[target]]
                        if len(pairs) and source:
                            weight *= pairs[start + t, pair]
                        if t == length - 1:
                            weight *= machine.finals[target]
                        elif not forward:
                            weight *= ahead[target]
                        mass = alpha[t, source] * weight
                        if sweep == 0:
                            total += mass
                            if forward:
                                alpha[t + 1, target] += mass
                            continue
                        here[source] += weight / total
                        marginals[start + t, labels[target]] += mass / total
                        if source and len(pairs):
                            expected[start + t, pair] += mass / total
                        if source and pair == path[start + t - 1] * machine.size + path[start + t]:
                            links[start + t - 1] += mass / total
            if forward:
                logs[s] += np.log(total)
                for state in range(count):
                    alpha[t + 1, state] /= total
