"""How good the model is, measured only on texts that it had not learned from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from spanwright.metrics import Counts
from spanwright.review import bootstrap

LEAST = 10  # Texts, and labels in them, before a score is shown
RECENT = 50  # Random draws that the running score covers
_COMPARED = 30  # Answers on which the retrained model is compared with the starting one


class Score(NamedTuple):
    score: float
    low: float  # A 95% interval
    high: float
    texts: int


def gain(task: str, gold: list[str], old: list[str], new: list[str]) -> int:
    """How many fewer labels or spans are wrong or missing in `new` than in `old`."""
    right, given, wanted = bootstrap.example_counts(task, [gold, gold], [old, new]).T
    before, after = (given + wanted - 2 * right).tolist()
    return int(before - after)


def is_ahead(gains: Sequence[int]) -> bool:
    """Whether the recent gains exceed their standard error. That is strict enough, because
    most texts were chosen for being hard for the retrained model.
    """
    recent = gains[-_COMPARED:]
    return sum(recent) > math.hypot(*recent)


def score(task: str, gold: Sequence[list[str]], given: Sequence[list[str]]) -> Score | None:
    """F1 for spans, and otherwise accuracy. None if there is too little to go by."""
    if len(gold) < LEAST:
        return None
    counts = bootstrap.example_counts(task, gold, given)
    total = Counts(*counts.sum(axis=0).tolist())
    if max(total) < LEAST:
        return None
    # Resampling finds no spread where all are right or all wrong; Wilson's interval does.
    share, size, z = total.f1 / 100, max(total), 1.96
    middle = (share + z * z / (2 * size)) / (1 + z * z / size)
    reach = z * (share * (1 - share) / size + (z / (2 * size)) ** 2) ** 0.5 / (1 + z * z / size)
    low, high = bootstrap.interval(bootstrap.resampled(counts, 0))
    low, high = min(low, 100 * (middle - reach)), max(high, 100 * (middle + reach))
    return Score(total.f1, max(low, 0), min(high, 100), len(gold))
