"""What `check` finds in the labels of any task."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Repeat:
    """An example that is a copy of an earlier one, or of one in the training data."""

    where: str
    original: str
    same_labels: bool


def similar(labels: Iterable[str], standard: Iterable[str] = ()) -> list[list[str]]:
    """Labels that differ only by case or punctuation, unless a tag set has both: PRP, PRP$."""
    groups = defaultdict(list)
    for label in labels:
        is_number = re.fullmatch(r"[-+]?[\d.]+", label)  # -1 is not 1.
        groups[label if is_number else re.sub(r"[\W_]", "", label).casefold() or label].append(
            label
        )
    return [group for group in groups.values() if len(group) > 1 and set(group) - set(standard)]
