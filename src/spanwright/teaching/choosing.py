"""Spend a budget of words on the examples that the student has most to learn from."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from spanwright import progress
from spanwright.arrays import Floats, Ints, bounds_of, numbered, runs
from spanwright.correcting.student import Opinion
from spanwright.pipeline import Model
from spanwright.teaching.examples import Example

_NEW = 0.1  # The worth of a word that the gold data lacks, where a toss-up is worth 1
_OVERHEAD = 4  # What it costs to take up an example, in words
_CHUNK = 1 << 17


def _doubts(model: Model, examples: Sequence[Example]) -> Floats:
    """For each word, or for each whole text."""
    found, bounds = [], bounds_of(example.size for example in examples)
    for first, last in runs(bounds, _CHUNK):
        progress.report("Choosing what to label", first, len(examples))
        chances = model.marginals([example.input for example in examples[first:last]])
        table = np.asarray(chances) if model.task == "classify" else np.concatenate(chances)
        if model.info.get("multilabel"):
            found.append(1 - np.abs(2 * table - 1).min(axis=1))
        else:
            found.append(Opinion(model.labels, table, bounds).uncertainty())
    return np.concatenate(found)


def _ranks(groups: Ints, values: Floats) -> Ints:
    """Each value's place in its group, from 1 for the largest."""
    order, ranks = np.lexsort((-values, groups)), np.empty(len(groups), np.int64)
    ranks[order] = 1 + np.arange(len(groups)) - bounds_of(np.bincount(groups))[groups[order]]
    return ranks


def by_worth(examples: Sequence[Example], model: Model, gold: Sequence[Example]) -> list[Example]:
    """The best first. A word is worth the model's doubt, and less each time that it comes again."""
    worth = _doubts(model, examples)
    if model.task != "classify":
        ids, words = numbered(list(chain.from_iterable(x.words for x in examples)))
        known = set(chain.from_iterable(x.words for x in gold))
        is_new, ranks = np.array([word not in known for word in words])[ids], _ranks(ids, worth)
        each = np.sqrt(worth.clip(0) / ranks) + _NEW * is_new / ranks
        bounds = bounds_of(example.size for example in examples)
        worth = np.add.reduceat(each, bounds[:-1]) / (np.diff(bounds) + _OVERHEAD)
    return [examples[number] for number in np.argsort(-worth, kind="stable").tolist()]


def within(examples: Sequence[Example], most: int) -> list[Example]:
    """The first, as far as they fit in this many words."""
    count = bounds_of(example.size for example in examples).searchsorted(most, "right") - 1
    return list(examples[: int(count)])
