"""What linear learners share: items, their scores, dropout, and steps along a gradient."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwright.arrays import Floats, Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, fma, lane_sum, load, mix, padded, prefetch, rows, splat, store
from spanwright.weights import prefetch_rows, project

Bytes = NDArray[np.uint8]
NOISE = 1 << 15  # Random bytes, read from a random place for each item
_VECTOR_RATE, _VECTOR_SQUARES = (
    32.0,
    100.0,
)  # Vectors have length 1, spread over many small numbers.


class Items(NamedTuple):
    """The things to label: tokens, here."""

    features: Ids  # (T, F) rows of weights
    vector_ids: Ids  # (T, V) rows of `vectors`
    vectors: Floats

    @classmethod
    def of(cls, features: Ids) -> "Items":
        return cls(features, np.zeros((len(features), 0), np.int32), np.zeros((0, 0), np.float32))

    def take(self, chosen: slice | Ints) -> "Items":
        return Items(self.features[chosen], self.vector_ids[chosen], self.vectors)


class Linear(NamedTuple):
    """Weights in training. Rows may leave out the last label; see weights.py."""

    weights: Floats
    vector_weights: Floats  # For each of an item's vectors, a row for each dimension
    squares: Floats  # AdaGrad's sum for each row of `weights`, and then for all vectors
    mask: Floats  # 1 for the weights that may move; or no rows, if all may

    @classmethod
    def zeros(cls, items: Items, count: int, width: int) -> "Linear":
        squares = np.append(np.ones(count, np.float32), np.float32(_VECTOR_SQUARES))
        vector_rows = items.vector_ids.shape[1] * items.vectors.shape[1]
        return cls(rows(count, width), rows(vector_rows, width), squares, rows(0, width))


class Dropout(NamedTuple):
    """A hidden feature gives way to its template's unknown row, which new words will meet."""

    rates: Bytes  # Each row's chance in 256 of being hidden
    fallbacks: Ids
    noise: Bytes

    @classmethod
    def of(
        cls,
        counts: np.ndarray,
        fallbacks: Ids,
        rate: float,
        rarity: float,
        random: np.random.Generator,
    ) -> "Dropout":
        """Rare features hide more: rarity / (rarity + count), as in Kiperwasser and Goldberg."""
        kept = (1 - rate) * (1 - rarity / (rarity + counts))
        rates = np.minimum(256 * (1 - kept), 255).astype(np.uint8)
        return cls(rates, fallbacks, random.integers(0, 256, NOISE + len(fallbacks), np.uint8))


def base_rows(scores: Floats) -> Floats:
    """Scores for each label, padded with -inf."""
    base = rows(len(scores), padded(scores.shape[1]))
    base[:, : scores.shape[1]], base[:, scores.shape[1] :] = scores, -np.inf
    return base


@inline
def drop_features(features: Ids, dropout: Dropout, seed: int, weights: Floats, kept: Ids) -> None:
    """Copy one item's rows to `kept`, with the fallback where the noise hides a feature."""
    noise = dropout.noise[seed & (NOISE - 1) :]
    for k in range(len(features)):
        row = features[k]
        hidden = np.int32(noise[k] < dropout.rates[np.uint32(row)])
        kept[k] = row = row ^ ((row ^ dropout.fallbacks[k]) & -hidden)
        prefetch(weights, row, 0)
        if weights.shape[1] > LANES:
            for lane in range(LANES, weights.shape[1], LANES):
                prefetch(weights, row, lane)


@inline
def score_item(
    model: Linear,
    chosen: Ids,
    near: Ids,
    vectors: Floats,
    base: Floats,
    b: int,
    out: Floats,
    t: int,
) -> None:
    """out[t] = base[b] + the chosen rows of weights + what the vectors in `near` add.

    Gradients sum to 0 over the labels, and so do rows. A last label that the rows leave out
    therefore scores minus the sum of the others.
    """
    weights = model.weights
    width, total = weights.shape[1], splat(0)
    for lane in range(0, width, LANES):
        even, odd = splat(0), splat(0)
        for k in range(1, len(chosen), 2):
            even += load(weights, chosen[np.uint64(k - 1)], lane)
            odd += load(weights, chosen[np.uint64(k)], lane)
        if len(chosen) % 2:
            even += load(weights, chosen[-1], lane)
        for place in range(len(near)):
            odd += project(vectors[near[place]], model.vector_weights, place, lane)
        store(out, t, lane, even + odd + load(base, b, lane))
        total += even + odd
    if out.shape[1] > width:
        store(out, t, width, load(base, b, width) - splat(lane_sum(total)))


@inline
def _square(gradient: Floats, t: int) -> float:
    norm = splat(0)
    for lane in range(0, gradient.shape[1], LANES):
        norm = fma(load(gradient, t, lane), load(gradient, t, lane), norm)
    square: float = lane_sum(norm)
    return square


@inline
def move_item(
    model: Linear, chosen: Ids, near: Ids, vectors: Floats, gradient: Floats, t: int,
    rate: float, adaptive: bool,
) -> None:  # fmt: skip
    """Add `rate` times gradient[t] to an item's weights; if `adaptive`, at AdaGrad's rates."""
    weights, square, step = model.weights, _square(gradient, t), rate
    for row in chosen:
        if adaptive:
            model.squares[np.uint32(row)] = total = model.squares[np.uint32(row)] + square
            step = rate / np.sqrt(total)
        for lane in range(0, weights.shape[1], LANES):
            steps = splat(step) * load(model.mask, row, lane) if len(model.mask) else splat(step)
            store(weights, row, lane, fma(load(gradient, t, lane), steps, load(weights, row, lane)))
    if len(near) and adaptive:
        model.squares[-1] += square
        step = rate * np.float32(_VECTOR_RATE) / np.sqrt(model.squares[-1])
    weights = model.vector_weights
    for place in range(len(near)):
        vector = vectors[near[place]]
        for lane in range(0, weights.shape[1], LANES):
            change = load(gradient, t, lane) * splat(step)
            for d in range(len(vector)):
                at = place * len(vector) + d
                store(weights, at, lane, fma(change, splat(vector[d]), load(weights, at, lane)))


@kernel
def _score(model: Linear, items: Items, base: Floats, scores: Floats) -> None:
    for t in range(len(scores)):
        prefetch_rows(model.weights, items.features, t)
        score_item(model, items.features[t], items.vector_ids[t], items.vectors, base, 0, scores, t)


def score(model: Linear, items: Items, labels: int) -> Floats:
    scores = np.empty((len(items.features), padded(labels)), np.float32)
    _score(model, items, base_rows(np.zeros((1, labels), np.float32)), scores)
    return scores


@kernel
def _move(model: Linear, items: Items, gradient: Floats, rate: float, least: float) -> None:
    for t in range(len(gradient)):
        prefetch_rows(model.weights, items.features, t)
        if _square(gradient, t) > least * least:
            near = items.vector_ids[t]
            move_item(model, items.features[t], near, items.vectors, gradient, t, rate, least > 0)


def add(model: Linear, items: Items, values: Floats) -> None:
    """Add each item's row of values to the weights of its features."""
    _move(model, items, values, np.float32(1), np.float32(0))  # type: ignore[arg-type]


def descend(model: Linear, items: Items, gradient: Floats, rate: float) -> None:
    """Take an AdaGrad step for each item whose gradient is not negligible."""
    _move(model, items, gradient, np.float32(-rate), np.float32(0.01))  # type: ignore[arg-type]


@kernel
def drop_all(features: Ids, dropout: Dropout, seed: int, weights: Floats) -> None:
    """Hide features, in place."""
    for t in range(len(features)):
        seed = mix(seed, t)
        drop_features(features[t], dropout, seed, weights, features[t])


def one_hot(labels: Ids, width: int) -> Floats:
    """A row for each label; all zeros for an unknown one, -1."""
    return np.eye(width + 1, width, dtype=np.float32)[labels]


def count_labels(items: Items, gold: Ids, rows_count: int, labels: int) -> Floats:
    """How often each row of weights occurs with each label. The width is padded."""
    items = Items.of(items.features)
    counts = Linear.zeros(items, rows_count, padded(labels))
    for start in range(0, len(gold), 1 << 14):
        part = slice(start, start + (1 << 14))
        add(counts, items.take(part), one_hot(gold[part], padded(labels)))
    return counts.weights
