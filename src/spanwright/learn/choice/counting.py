"""The learners that only count: the baseline, gloss overlap, naive Bayes and decision lists."""

from collections.abc import Iterator, Sequence

import numpy as np

from spanwright.arrays import Floats
from spanwright.bags import Table, score, tally
from spanwright.learn.choice.problem import Block
from spanwright.simd import LANES, rows

_DEFAULT_RULE = 0.02  # Times a label's share: weaker than any evidence in a decision list


def _counts(block: Block, amounts: np.ndarray, valued: bool) -> Floats:
    totals = rows(block.problem.row_count, LANES)
    tally(block.problem.bags, block.chosen, amounts.astype(np.float32), valued, totals)
    return totals


def _with_priors(block: Block, weights: Floats) -> Floats:
    priors = block.priors()
    weights[: len(priors)] = np.log(priors / (1 - priors) if block.problem.multiple else priors)
    return weights


def baseline(block: Block, settings: Sequence[float]) -> Iterator[Floats]:
    """The most frequent label of each group."""
    yield _with_priors(block, rows(block.problem.row_count, LANES))


def lesk(block: Block, settings: Sequence[float]) -> Iterator[Floats]:
    """The last K features are each label's overlap with its gloss. Frequency breaks ties."""
    weights, lanes = rows(block.problem.row_count, LANES), np.arange(block.count)
    weights[: len(block.allowed)] = _DEFAULT_RULE * (1 + block.priors())
    weights[block.first + lanes - block.problem.label_count, lanes] = 1
    yield weights


def bayes(block: Block, smoothings: Sequence[float]) -> Iterator[Floats]:
    """Multinomial naive Bayes, with each label smoothed in proportion to its share of features.

    So a feature adds nothing to a label that it never had, and rare labels are not favoured.
    """
    bags, count = block.problem.bags, block.problem.row_count
    ones = rows(count, LANES)
    ones[len(block.allowed) :] = 1
    shares = block.priors(score(bags, Table.of(ones, 1))[:, 0])[bags.groups]
    having = _counts(block, (block.signs > 0) / shares, True)
    lacking = (
        _counts(block, (block.signs < 0) / (1 - shares), True) if block.problem.multiple else 0
    )
    for smoothing in smoothings:
        weights = np.log1p(having / np.float32(smoothing))
        weights -= np.log1p(lacking / np.float32(smoothing))
        yield _with_priors(block, weights)


def decision_list(block: Block, smoothings: Sequence[float]) -> Iterator[Floats]:
    """The log of the odds on each label given each feature, where they favour it (Yarowsky, 1994).

    With several labels to an item, the odds are taken against the label's usual odds.
    """
    having, lacking = (_counts(block, block.signs == sign, False) for sign in (1, -1))
    priors = block.priors()
    for smoothing in smoothings:
        if block.problem.multiple:
            odds = (having / priors[0] + smoothing) / (lacking / (1 - priors[0]) + smoothing)
        else:
            odds = (having + np.float32(smoothing)) / (lacking + np.float32(smoothing))
        weights = np.log(np.maximum(odds, 1))
        weights[: len(priors)] = _DEFAULT_RULE * priors
        yield weights
