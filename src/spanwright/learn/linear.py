"""What linear learners share: items, their scores, dropout, and steps along a gradient."""

from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Bytes, Floats, Ids, Ints
from spanwright.kernel import inline, kernel
from spanwright.simd import LANES, fma, lane_sum, load, mix, padded, prefetch, rows, splat, store
from spanwright.weights import prefetch_rows, project

Real = float | np.float32
NOISE = 1 << 15  # Random bytes, read from a random place for each item
_VECTOR_RATE, _VECTOR_SQUARES = (
    32.0,
    100.0,
)  # Vectors have length 1, spread over many small numbers.


class Listed(NamedTuple):
    """Features that items list for themselves: any number of them, with values.

    Item t has features[spans[t, 0] : spans[t, 2]]. Up to spans[t, 1] they are rows of weights.
    The rest are single weights, each for one label; see layout.py.
    """

    spans: Ints = np.zeros((0, 3), np.int64)  # No rows, if no item lists any
    features: Ids = np.zeros(0, np.int32)
    values: Floats = np.zeros(0, np.float32)  # None, if all are 1
    labels: Ids = np.zeros(0, np.int32)  # Of each feature that is a single weight
    shift: int = 0  # From such a feature's number to its place among all the weights
    rates: Bytes = np.zeros(0, np.uint8)  # These three are set by `Dropout.hiding`.
    noise: Bytes = np.zeros(0, np.uint8)
    seed: int = 0


class Items(NamedTuple):
    """The things to label: tokens, here."""

    features: Ids  # (T, F) rows of weights
    vector_ids: Ids  # (T, V) rows of `vectors`
    vectors: Floats
    listed: Listed = Listed()

    @classmethod
    def of(cls, features: Ids) -> "Items":
        return cls(features, np.zeros((len(features), 0), np.int32), np.zeros((0, 0), np.float32))

    def take(self, chosen: slice | Ints) -> "Items":
        listed = self.listed
        if len(listed.spans):
            listed = listed._replace(spans=listed.spans[chosen])
        return Items(self.features[chosen], self.vector_ids[chosen], self.vectors, listed)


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

    def hiding(self, items: Items, seed: int) -> Items:
        """The items with some of their listed features hidden, which have no fallback."""
        listed = items.listed._replace(rates=self.rates, noise=self.noise, seed=seed % NOISE)
        return items._replace(listed=listed)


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
def _rate(model: Linear, feature: Any, square: Any, rate: Real, adaptive: bool) -> Any:
    if not adaptive:
        return rate
    model.squares[np.uint32(feature)] = total = model.squares[np.uint32(feature)] + square
    return rate / np.sqrt(total)


@inline
def _move_row(model: Linear, row: int, gradient: Floats, t: int, step: float) -> None:
    weights, lane = model.weights, 0
    while True:  # LLVM would unroll a `for`, which costs more than the one usual turn.
        steps = splat(step) * load(model.mask, row, lane) if len(model.mask) else splat(step)
        store(weights, row, lane, fma(load(gradient, t, lane), steps, load(weights, row, lane)))
        lane += LANES
        if lane == weights.shape[1]:
            break


@inline
def move_item(
    model: Linear, chosen: Ids, near: Ids, vectors: Floats, gradient: Floats, t: int,
    rate: Real, adaptive: bool,
) -> None:  # fmt: skip
    """Add `rate` times gradient[t] to an item's weights; if `adaptive`, at AdaGrad's rates."""
    square, step = _square(gradient, t), rate
    for row in chosen:
        _move_row(model, row, gradient, t, _rate(model, row, square, rate, adaptive))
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


@inline
def _value(listed: Listed, k: int) -> np.float32:
    value: np.float32 = listed.values[np.uint64(k)] if len(listed.values) else np.float32(1)
    if len(listed.rates):
        rate = listed.rates[np.uint32(listed.features[np.uint64(k)])]
        value *= np.float32(listed.noise[(k + listed.seed) & (NOISE - 1)] >= rate)
    return value


@inline
def add_listed(model: Linear, listed: Listed, item: int, out: Floats, t: int) -> None:
    """Add the weights of an item's listed features to out[t]."""
    if not len(listed.spans):
        return
    weights, (first, middle, last) = model.weights, listed.spans[np.uint64(item)]
    for lane in range(0, weights.shape[1], LANES):
        total = load(out, t, lane)
        for k in range(first, middle):
            row = load(weights, listed.features[np.uint64(k)], lane)
            total = fma(row, splat(_value(listed, k)), total)
        store(out, t, lane, total)
    for k in range(middle, last):
        feature = np.uint32(listed.features[np.uint64(k)])
        weight = weights.flat[np.uint64(feature + listed.shift)]
        out[np.uint64(t), np.uint32(listed.labels[feature])] += weight * _value(listed, k)


@inline
def move_listed(
    model: Linear, listed: Listed, item: int, gradient: Floats, t: int, rate: Real, adaptive: bool
) -> None:
    """As `move_item`, for an item's listed features."""
    if not len(listed.spans):
        return
    weights, (first, middle, last) = model.weights, listed.spans[np.uint64(item)]
    square = _square(gradient, t)
    for k in range(first, middle):
        row, value = listed.features[np.uint64(k)], _value(listed, k)
        step = _rate(model, row, square * value * value, rate, adaptive) * value
        _move_row(model, row, gradient, t, step)
    for k in range(middle, last):
        feature = np.uint32(listed.features[np.uint64(k)])
        place = np.uint64(feature + listed.shift)
        slope = gradient[np.uint64(t), np.uint32(listed.labels[feature])] * _value(listed, k)
        change = _rate(model, feature, slope * slope, rate, adaptive) * slope
        weights.flat[place] += change * model.mask.flat[place] if len(model.mask) else change


@inline
def score_token(model: Linear, items: Items, item: int, base: Floats, out: Floats, t: int) -> None:
    """out[t] = base[0] + the weights of all of an item's features."""
    score_item(model, items.features[item], items.vector_ids[item], items.vectors, base, 0, out, t)
    add_listed(model, items.listed, item, out, t)


@inline
def move_token(
    model: Linear, items: Items, item: int, gradient: Floats, t: int, rate: Real, adaptive: bool
) -> None:
    """As `move_item`, for all of an item's features."""
    near = items.vector_ids[item]
    move_item(model, items.features[item], near, items.vectors, gradient, t, rate, adaptive)
    move_listed(model, items.listed, item, gradient, t, rate, adaptive)


@kernel
def _score(model: Linear, items: Items, base: Floats, scores: Floats) -> None:
    for t in range(len(scores)):
        prefetch_rows(model.weights, items.features, t)
        score_token(model, items, t, base, scores, t)


def score(model: Linear, items: Items, labels: int) -> Floats:
    scores = np.empty((len(items.features), padded(labels)), np.float32)
    _score(model, items, base_rows(np.zeros((1, labels), np.float32)), scores)
    return scores


@kernel
def _move(model: Linear, items: Items, gradient: Floats, rate: float, least: float) -> None:
    for t in range(len(gradient)):
        prefetch_rows(model.weights, items.features, t)
        if _square(gradient, t) > least * least:
            move_token(model, items, t, gradient, t, rate, least > 0)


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
