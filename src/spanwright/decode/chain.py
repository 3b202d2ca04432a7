"""Inference in a linear chain: the best path, marginals, and the probability of a stretch.

T counts tokens and K labels. Rows are padded to whole vectors with -inf. Label K stands for the
edge of the sentence, so that starting and ending are transitions like any other.

emit    (T, K)      emit[t, j] scores label j at token t
leave   (K + 1, K)  leave[i, j] scores label i followed by j; -inf forbids it
enter   (K + 1, K)  the transpose: enter[j, i] scores the same pair
bounds  (S + 1,)    sentence s is tokens bounds[s] to bounds[s + 1]
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.simd import (
    LANES,
    Vector,
    at_least,
    exp,
    fma,
    lane_max,
    lane_sum,
    load,
    lowest_bit,
    maximum,
    padded,
    rows,
    splat,
    store,
    zero_below,
)

# Forward-backward multiplies float32 probabilities. So that no product underflows, a label
# counts as at most e ** 40 times less likely than the best, and a transition as e ** 30.
EMIT_RANGE = 40.0
TRANSITION_RANGE = 30.0
NEGLIGIBLE = 1e-20
_SMALL = 1e-8  # A smaller sum is scaled at once.
NO_PATH = np.zeros(0, np.int32)


@inline
def _labels_in(mask: int, first: int, labels: Ids, count: int) -> int:
    """Append the label of each set bit to `labels`, and return the new count."""
    while mask:
        labels[np.uint64(count)] = first + lowest_bit(mask)
        count += 1
        mask &= mask - 1
    return count


@inline
def _argmax(a: Floats, i: int, b: Floats, j: int) -> int:
    """The lowest label at which a[i] + b[j] is largest."""
    top = splat(-np.inf)
    for lane in range(0, a.shape[1], LANES):
        top = maximum(top, load(a, i, lane) + load(b, j, lane))
    top = splat(lane_max(top))
    for lane in range(0, a.shape[1], LANES):
        mask = at_least(load(a, i, lane) + load(b, j, lane), top)
        if mask:
            return int(lane + lowest_bit(mask))
    return 0


@kernel
def viterbi(
    emit: Floats, bounds: Ints, leave: Floats, enter: Floats, gain: Floats, live: Ids, path: Ids
) -> None:
    """Write each sentence's best path, overwriting `emit`. Ties go to the lower label.

    gain[l, i] is the most by which leaving i can beat leaving l. A label that trails any label l
    by more than that cannot be on a best path, so the usual cost is O(T K), not O(T K^2).
    For l we take the token's own favourite, which the CPU can find ahead of the recurrence.
    """
    edge, best = len(leave) - 1, emit
    for t in range(len(emit)):
        path[t] = _argmax(emit, t, gain, edge)
    for s in range(len(bounds) - 1):
        start, end = bounds[s], bounds[s + 1]
        live[0], count = edge, 1
        # best[t, j] = emit[t, j] + max over i of best[t-1, i] + leave[i, j]
        for t in range(start, end):
            for lane in range(0, emit.shape[1], LANES):
                arrive = splat(-np.inf)
                for i in live[:count]:
                    before = best[np.uint64(t - 1), np.uint32(i)] if t > start else np.float32(0)
                    arrive = maximum(arrive, load(leave, i, lane) + splat(before))
                store(best, t, lane, arrive + load(emit, t, lane))
            if (t - start) % 64 == 63:  # Keep the sums small, and so precise.
                top = splat(best[t, _argmax(best, t, gain, edge)])
                for lane in range(0, emit.shape[1], LANES):
                    store(best, t, lane, load(best, t, lane) - top)
            leader, count = np.uint32(path[np.uint64(t)]), 0
            for lane in range(0, emit.shape[1], LANES):
                reach = load(best, t, lane) + load(gain, leader, lane)
                mask = at_least(reach, splat(best[np.uint64(t), leader]))
                count = _labels_in(mask, lane, live, count)
        label = edge
        for t in range(end - 1, start - 1, -1):
            found = _argmax(best, t, enter, label)
            label = path[np.uint64(t)]
            if found != label:
                path[np.uint64(t)] = label = found


@inline
def _live(live: Ids, n: int) -> np.uint64:
    """The n-th label that is not skipped. An empty list skips none."""
    return np.uint64(np.uint32(live[np.uint64(n)])) if len(live) else np.uint64(n)


@inline
def _mixed(matrix: Floats, lane: int, shares: Floats, t: int, live: Ids, count: int) -> Vector:
    """The sum over live labels i of shares[t, i] * matrix[i], as two halves at once."""
    even, odd, row = splat(0), splat(0), shares[np.uint64(t)]
    for half in range(count // 2):
        i, j = _live(live, 2 * half), _live(live, 2 * half + 1)
        even = fma(load(matrix, i, lane), splat(row[i]), even)
        odd = fma(load(matrix, j, lane), splat(row[j]), odd)
    if count % 2:
        i = _live(live, count - 1)
        odd = fma(load(matrix, i, lane), splat(row[i]), odd)
    return even + odd


@inline
def forward_backward(
    scores: Floats,
    leave: Floats,
    enter: Floats,
    floor: float | np.float32,
    alpha: Floats,
    reach: Floats,
    live: Ids,
    pairs: Floats,
    weight: float | np.float32,
) -> float:
    """Turn one sentence's scores into marginals, in place, and return its log partition.

    `leave` and `enter` hold exponentiated scores. Labels less likely than `floor` are skipped.
    pairs[j, i] gains `weight` times the expected count of i followed by j, over enter[j, i].
    `reach` ends up divided into the marginals.
    See Rabiner (1989), section V.A; the backward pass is the smoothing form, which stays in
    [0, 1] and so needs no scale of its own.
    """
    length, width = scores.shape
    edge = len(leave) - 1
    for t in range(length):
        top = splat(-np.inf)
        for lane in range(0, width, LANES):
            top = maximum(top, load(scores, t, lane))
        reach[t, 0] = lane_max(top)
        for lane in range(0, width, LANES):
            shifted = load(scores, t, lane) - splat(reach[t, 0])
            store(scores, t, lane, exp(maximum(shifted, splat(-EMIT_RANGE))))

    # reach[t, j] = sum over i of alpha[t-1, i] * leave[i, j]
    # alpha[t, j] = reach[t, j] * exp(emit[t, j]), scaled to sum to 1
    # The next token reads alpha unscaled, from `scores`, so that it need not wait for the sum.
    skips, count = floor > np.float32(NEGLIGIBLE), edge
    live = live if skips else live[:0]
    log_partition, product, inverse = 0.0, 1.0, np.float32(1)
    for t in range(length):
        log_partition += reach[t, 0]
        total = splat(0)
        for lane in range(0, width, LANES):
            arrive = (
                _mixed(leave, lane, scores, t - 1, live, count) if t else load(leave, edge, lane)
            )
            store(reach, t, lane, arrive * splat(inverse))
            arrive = arrive * (load(scores, t, lane) * splat(inverse))
            store(scores, t, lane, arrive)
            total += arrive * load(enter, edge, lane) if t == length - 1 else arrive
        scale = lane_sum(total)
        inverse, count = np.float32(1) / scale, 0 if skips else edge
        for lane in range(0, width, LANES):
            kept = zero_below(load(scores, t, lane) * splat(inverse), splat(floor))
            store(alpha, t, lane, kept)
            if skips:
                count = _labels_in(at_least(kept, splat(floor)), lane, live, count)
        if scale < _SMALL:
            for lane in range(0, width, LANES):
                store(scores, t, lane, load(alpha, t, lane))
            inverse = np.float32(1)
        product *= scale
        if not 1e-200 < product < 1e200:
            log_partition, product = log_partition + np.log(product), 1.0

    # p[t, i] = alpha[t, i] * sum over j of enter[j, i] * p[t+1, j] / reach[t+1, j]
    for t in range(length - 1, -1, -1):
        for lane in range(0, width, LANES):
            here, onward = load(alpha, t, lane), load(enter, edge, lane)
            if t < length - 1:
                onward, weighted = (
                    _mixed(enter, lane, reach, t + 1, live, count),
                    here * splat(weight),
                )
                for n in range(count):
                    j = _live(live, n)
                    ratio = splat(reach[np.uint64(t + 1), j])
                    store(pairs, j, lane, fma(weighted, ratio, load(pairs, j, lane)))
            store(scores, t, lane, here * onward)
            store(reach, t, lane, here / maximum(load(reach, t, lane), splat(1e-37)) * onward)
        if skips:
            count = 0
            for lane in range(0, width, LANES):
                count = _labels_in(at_least(load(scores, t, lane), splat(floor)), lane, live, count)
    return float(log_partition + np.log(product))


@kernel
def _infer(
    emit: Floats,
    bounds: Ints,
    weights: Floats,
    path: Ids,
    leave: Floats,
    enter: Floats,
    work: Floats,
    live: Ids,
    links: Floats,
    log_partitions: np.ndarray,
) -> None:
    """Forward-backward on the sentences that have a weight. See `Chain.infer`."""
    pairs, rest = work[: len(enter)], work[len(enter) :]
    alpha, reach = rest[: len(rest) // 2], rest[len(rest) // 2 :]
    for s in range(len(weights)):
        start, end = bounds[s], bounds[s + 1]
        if not weights[s]:
            continue
        log_partitions[s] = forward_backward(
            emit[start:end],
            leave,
            enter,
            np.float32(NEGLIGIBLE),
            alpha,
            reach,
            live,
            pairs,
            weights[s],
        )
        for t in range(end - start - 1 if len(path) else 0):
            i, j = path[start + t], path[start + t + 1]
            both = alpha[t, i] * leave[i, j] * reach[t + 1, j]
            links[start + t] = both / max(emit[start + t + 1, j], np.float32(1e-37))


class Posterior(NamedTuple):
    """Probabilities under the chain, for the sentences that were asked for."""

    marginals: Floats  # (T, K) P(label j at token t)
    log_partitions: np.ndarray  # (S,)
    path: Ids  # (T,) the best labels
    links: Floats  # (T,) P(path[t] | path[t + 1])
    pairs: Floats  # Expected counts of label pairs; see each `infer`

    def of_tokens(self) -> Floats:
        """The probability of each label on the path."""
        return np.minimum(self.marginals[np.arange(len(self.path)), self.path], np.float32(1))

    def of_stretches(self, starts: Ints, ends: Ints) -> Floats:
        """The probability of all of path[start:end], for rising stretches that do not overlap."""
        factors = np.append(self.links, np.float32(1))
        factors[ends - 1] = self.marginals[ends - 1, self.path[ends - 1]]
        products = np.multiply.reduceat(factors, np.stack([starts, ends], axis=1).ravel())[::2]
        return np.minimum(products, np.float32(1))


class Chain:
    """A matrix of transition scores, (K + 1, K + 1), prepared for the kernels."""

    def __init__(self, transitions: Floats) -> None:
        self.transitions = transitions
        self.size = size = len(transitions) - 1
        self.width = padded(size)
        self._leave, self._enter = self._padded(transitions), self._padded(transitions.T)
        # Starting, going on and ending each get their own scale.
        shifted, shifts = transitions.copy(), []
        for part in shifted[-1, :-1], shifted[:-1, :-1], shifted[:-1, -1]:
            shifts.append(float(part.max(initial=-1e9)))
            part -= shifts[-1]
        self._edge_shift, self._shift = shifts[0] + shifts[2], shifts[1]
        ratios = np.exp(shifted.clip(-TRANSITION_RANGE, 0))
        ratios[np.isneginf(transitions)] = 0
        self._leave_exp, self._enter_exp = self._padded(ratios, 0), self._padded(ratios.T, 0)

    @cached_property
    def _gain(self) -> Floats:
        size, gain = self.size, rows(self.size + 1, self.width)
        gain[:size, size:] = np.nan  # Never compares as true, so padding is never live.
        with np.errstate(invalid="ignore"):
            for leader, row in enumerate(self.transitions[:size]):
                gain[leader, :size] = np.fmax.reduce(self.transitions[:size] - row, axis=1)
        return gain

    def _padded(self, matrix: Floats, padding: float = -np.inf) -> Floats:
        result = rows(self.size + 1, self.width)
        result[:, : self.size], result[:, self.size :] = matrix[:, : self.size], padding
        return result

    def _check(self, emit: Floats, bounds: Ints) -> None:
        if emit.shape != (bounds[-1], self.width):
            raise ValueError(f"scores have shape {emit.shape}, not {(int(bounds[-1]), self.width)}")

    def best_path(self, emit: Floats, bounds: Ints) -> Ids:
        """The best label for each token. Overwrites `emit`."""
        self._check(emit, bounds)
        path, live = np.empty(len(emit), np.int32), np.empty(self.width, np.int32)
        viterbi(emit, bounds, self._leave, self._enter, self._gain, live, path)
        return path

    def infer(
        self, emit: Floats, bounds: Ints, path: Ids = NO_PATH, weights: Floats | None = None
    ) -> Posterior:
        """Probabilities, overwriting `emit`. Sentences with a weight of 0 are passed over.

        The posterior's pairs are (K, K), summed over the sentences by their weights.
        """
        self._check(emit, bounds)
        lengths, size = bounds[1:] - bounds[:-1], self.size
        weights = np.ones(len(lengths), np.float32) if weights is None else weights
        work = np.zeros((size + 1 + 2 * lengths.max(initial=0), self.width), np.float32)
        live, links = np.empty(self.width, np.int32), np.zeros(len(path), np.float32)
        logs = np.zeros(len(lengths))
        _infer(
            emit, bounds, weights, path, self._leave_exp, self._enter_exp, work, live, links, logs
        )
        logs += ((lengths - 1) * self._shift + self._edge_shift) * (lengths > 0)
        pairs = (work[:size, :size] * self._enter_exp[:size, :size]).T
        return Posterior(emit[:, :size], logs, path, links, pairs)


def normalise_locally(emit: Floats, bounds: Ints, transitions: Floats) -> Floats:
    """Change `emit` so that the chain is a MEMM: each step's probabilities sum to 1.

    The normaliser of a step depends on the label before it, so it is charged to that label.
    """
    size = len(transitions) - 1
    scores = emit[:, :size]
    scores -= scores.max(axis=1, keepdims=True)
    totals = np.exp(scores, dtype=float) @ np.exp(transitions[:size, :size].T, dtype=float)
    totals[bounds[bounds < len(emit)]] = 1  # A first token follows no label.
    scores[:-1] -= np.log(np.maximum(totals[1:], 1e-300))
    return emit
