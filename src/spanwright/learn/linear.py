"""What online linear learners share: feature dropout, row sums, AdaGrad and rounding."""

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Flags, Floats, Ids
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, at_least, fma, lane_sum, load, prefetch, rows, splat, store, zero_below

Bytes = NDArray[np.uint8]
_STEP = 1 / 64  # Trained weights are multiples of this, so they compress well and add exactly.
_ROUNDER = 1.5 * 2**23 * _STEP  # Adding it to a float32 rounds that to a multiple of _STEP.
_LEAST = 2 * _STEP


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


@inline
def add_rows(weights: Floats, chosen: Ids, base: Floats, b: int, out: Floats, t: int) -> None:
    """out[t] = base[b] + the sum of the chosen rows of weights."""
    for lane in range(0, weights.shape[1], LANES):
        even, odd = load(base, b, lane), splat(0)
        for k in range(1, len(chosen), 2):
            even += load(weights, chosen[np.uint64(k - 1)], lane)
            odd += load(weights, chosen[np.uint64(k)], lane)
        if len(chosen) % 2:
            even += load(weights, chosen[-1], lane)
        store(out, t, lane, even + odd)


@inline
def adagrad_step(
    weights: Floats, squares: Floats, chosen: Ids, gradient: Floats, t: int, rate: float
) -> None:
    """Move the chosen rows against gradient[t], with one AdaGrad accumulator for each row."""
    norm = splat(0)
    for lane in range(0, weights.shape[1], LANES):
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


@kernel
def _compact(weights: Floats, used: Flags) -> int:
    count = 0
    for row in range(len(weights)):
        for lane in range(0, weights.shape[1], LANES):
            rounded = load(weights, row, lane) + splat(_ROUNDER) - splat(_ROUNDER)
            large = zero_below(rounded, splat(_LEAST)) - zero_below(splat(0) - rounded, splat(_LEAST))
            store(weights, count, lane, large)
            used[row] |= at_least(large * large, splat(_STEP**2)) != 0
        count += used[row]
    return count


def compact(weights: Floats, always: int) -> tuple[Floats, Flags]:
    """Round weights, and keep the first `always` rows and the others that are not all zero.

    Returns those rows, and a flag for each that says whether it is kept. Overwrites `weights`.
    """
    used = np.arange(len(weights)) < always
    count = _compact(weights, used)
    if 2 * count > len(weights):
        return weights[:count], used
    kept = rows(count, weights.shape[1])
    kept[:] = weights[:count]
    return kept, used
