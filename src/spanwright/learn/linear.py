"""What online linear learners share: feature dropout, row sums and AdaGrad."""

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Floats, Ids
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, fma, lane_sum, load, prefetch, splat, store

Bytes = NDArray[np.uint8]


def drop_rates(counts: np.ndarray, dropout: float, rarity: float) -> Bytes:
    """Each feature's chance in 256 of being hidden: `dropout`, and more for a rare one.

    A hidden feature trains its template's unknown row, which is what new words will meet.
    The chance rarity / (rarity + count) is from Kiperwasser and Goldberg (2016).
    """
    kept = (1 - dropout) * (1 - rarity / (rarity + counts))
    rates: Bytes = np.minimum(256 * (1 - kept), 255).astype(np.uint8)
    return rates


@inline
def drop_features(
    features: Ids, rates: Bytes, fallbacks: Ids, noise: Bytes, weights: Floats, kept: Ids
) -> None:
    """Copy one item's rows to `kept`, with the fallback where the noise hides a feature."""
    for k in range(len(features)):
        row = features[k]
        hidden = np.int32(noise[k] < rates[np.uint32(row)])
        kept[k] = row = row ^ ((row ^ fallbacks[k]) & -hidden)
        prefetch(weights, row, 0)
        if weights.shape[1] > LANES:
            for lane in range(LANES, weights.shape[1], LANES):
                prefetch(weights, row, lane)


@inline
def add_rows(weights: Floats, chosen: Ids, base: Floats, b: int, out: Floats, t: int) -> None:
    """out[t] = base[b] + the sum of the chosen rows of weights.

    Gradients sum to 0 over the labels, and so do rows. A last label that the rows leave out (see
    weights.py) therefore scores minus the sum of the others.
    """
    width, total = weights.shape[1], splat(0)
    for lane in range(0, width, LANES):
        even, odd = splat(0), splat(0)
        for k in range(1, len(chosen), 2):
            even += load(weights, chosen[np.uint64(k - 1)], lane)
            odd += load(weights, chosen[np.uint64(k)], lane)
        if len(chosen) % 2:
            even += load(weights, chosen[-1], lane)
        store(out, t, lane, even + odd + load(base, b, lane))
        total += even + odd
    if out.shape[1] > width:
        store(out, t, width, load(base, b, width) - splat(lane_sum(total)))


@inline
def adagrad_step(
    weights: Floats, squares: Floats, chosen: Ids, gradient: Floats, t: int, rate: float
) -> None:
    """Move the chosen rows against gradient[t], with one AdaGrad accumulator for each row."""
    norm = splat(0)
    for lane in range(0, gradient.shape[1], LANES):
        norm = fma(load(gradient, t, lane), load(gradient, t, lane), norm)
    square = lane_sum(norm)
    for row in chosen:
        squares[np.uint32(row)] = total = squares[np.uint32(row)] + square
        step = splat(-rate / np.sqrt(total))
        for lane in range(0, weights.shape[1], LANES):
            store(weights, row, lane, fma(load(gradient, t, lane), step, load(weights, row, lane)))


@kernel
def score_items(weights: Floats, features: Ids, base: Floats, scores: Floats) -> None:
    for t in range(len(features)):
        add_rows(weights, features[t], base, 0, scores, t)
