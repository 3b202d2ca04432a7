"""The averaged structured perceptron (Collins, 2002)."""

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ids, Ints, bounds_of, runs
from spanwright.decode.chain import viterbi
from spanwright.kernel import kernel
from spanwright.learn.linear import Items, Linear, base_rows, move_item, score_item
from spanwright.learn.problem import Fit, Problem, Settings
from spanwright.simd import LANES, padded, rows, splat, store

_STEP = np.float32(0.25)  # Any size gives the same paths; this one gives usable probabilities.


@kernel
def _train(
    items: Items, bounds: Ints, gold: Ids, importance: Floats, order: Ints, clock: int,
    model: Linear, lag: Linear, moves: Floats, base: Floats, gain: Floats,
    scores: Floats, span: Ints, live: Ids, path: Ids,
) -> int:  # fmt: skip
    """Return the count of mistakes. `lag` sums each change times its time, for the average.

    `moves` holds the transitions as `leave`, then as `enter`, and then their lag.
    """
    size = len(moves) // 3
    leave, enter, late = moves[:size], moves[size : 2 * size], moves[2 * size :]
    mistakes = 0
    for n in range(len(order)):
        start, step = bounds[order[n]], importance[order[n]] * _STEP
        span[1] = length = bounds[order[n] + 1] - start
        for t in range(length):
            near = items.vector_ids[start + t]
            score_item(model, items.features[start + t], near, items.vectors, base, 0, scores, t)
        viterbi(scores[:length], span, leave, enter, gain, live, path)
        when, right = np.float32(clock + n), gold[start : start + length]
        for t in range(length):
            if path[t] != right[t]:
                mistakes += 1
                for lane in range(0, scores.shape[1], LANES):
                    store(scores, 0, lane, splat(0))
                scores[0, right[t]], scores[0, path[t]] = 1, -1
                chosen, near = items.features[start + t], items.vector_ids[start + t]
                for target, rate in (model, step), (lag, step * when):
                    move_item(target, chosen, near, items.vectors, scores, 0, rate, False)
            if t and (path[t] != right[t] or path[t - 1] != right[t - 1]):
                for labels, change in (right, step), (path, -step):
                    i, j = labels[t - 1], labels[t]
                    enter[j, i] = leave[i, j] = leave[i, j] + change
                    late[i, j] += change * when
    return mistakes


def perceptron(problem: Problem, settings: Settings) -> Fit:
    labels, lengths, random = (
        problem.labels,
        np.diff(problem.bounds),
        np.random.default_rng(settings.seed),
    )
    model, width = problem.linear(settings.pairs), padded(labels)
    lag = Linear.zeros(problem.items, *model.weights.shape)._replace(mask=model.mask)
    initial = problem.initial_transitions
    moves = base_rows(np.concatenate([initial, initial.T, np.zeros_like(initial)])[:, :labels])
    gain = rows(labels + 1, width)  # The transitions keep changing, so no label can be skipped.
    gain[:labels, :labels], gain[:labels, labels:] = 1e30, np.nan
    base, longest, clock = base_rows(np.zeros((1, labels), np.float32)), int(lengths.max()), 0
    scratch = (
        rows(longest, width),
        np.zeros(2, np.int64),
        np.empty(width, np.int32),
        np.empty(longest, np.int32),
    )

    def one_pass(stage: str) -> float:
        nonlocal clock
        order, mistakes = random.permutation(len(lengths)), 0
        for first, last in runs(bounds_of(lengths[order]), 1 << 17):
            mistakes += _train(
                problem.items, problem.bounds, problem.gold, problem.importance, order[first:last],
                clock, model, lag, moves, base, gain, *scratch,
            )  # fmt: skip
            clock += last - first
            progress.report(stage, last, len(order))
        return mistakes / len(problem.gold)

    def current() -> Fit:
        now, late = moves[:labels, :labels], moves[-labels - 1 : -1, :labels]
        weights, vectors = (
            a - b / np.float32(clock) for a, b in zip(model[:2], lag[:2], strict=True)
        )
        return Fit(weights, vectors, problem.transitions(now - late / clock))

    return problem.train(one_pass, current, settings)
