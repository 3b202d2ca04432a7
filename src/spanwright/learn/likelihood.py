"""The log-likelihood of a chain's labels, and its gradient, where some labels may be unknown."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ids, Ints
from spanwright.decode.chain import Chain
from spanwright.learn.linear import one_hot
from spanwright.learn.problem import UNKNOWN


class Gradient(NamedTuple):
    loss: float  # Minus the log-likelihood
    tokens: Floats  # By each token's scores
    transitions: np.ndarray  # (K, K)


def clamped(emit: Floats, gold: Ids) -> Floats:
    """Scores that allow only the gold label, where it is known."""
    keep = (one_hot(gold, emit.shape[1]) > 0) | (gold == UNKNOWN)[:, None]
    return np.where(keep, emit, np.float32(-np.inf))


def gold_pairs(gold: Ids, bounds: Ints, labels: int) -> tuple[Ints, Ints]:
    """The tokens that follow another, and each one's pair of labels as one number."""
    later = np.delete(np.arange(len(gold)), bounds[:-1])
    return later, gold[later - 1].astype(np.int64) * labels + gold[later]


def chain_gradient(
    chain: Chain, emit: Floats, bounds: Ints, gold: Ids, importance: Floats
) -> Gradient:
    """Expected counts less observed ones, with unknown labels summed out. Overwrites `emit`."""
    labels, weights = chain.size, np.repeat(importance, np.diff(bounds))
    if (gold == UNKNOWN).any():
        observed = clamped(emit, gold)
        truth = chain.infer(observed, bounds, weights=importance)
        score, pairs = importance @ truth.log_partitions, truth.pairs.astype(float)
    else:
        observed, (later, cells) = one_hot(gold, chain.width), gold_pairs(gold, bounds, labels)
        pairs = np.bincount(cells, weights[later], labels * labels).reshape(labels, labels)
        score = np.sum(weights * emit[np.arange(len(gold)), gold], dtype=float)
        score += np.sum(pairs[pairs > 0] * chain.transitions[:labels, :labels][pairs > 0])
    posterior = chain.infer(emit, bounds, weights=importance)
    emit -= observed
    emit *= weights[:, None]
    return Gradient(
        float(importance @ posterior.log_partitions - score), emit, posterior.pairs - pairs
    )
