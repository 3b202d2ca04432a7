"""The loops that find and match entities: on lists as they stand, or on arrays by `compiled`."""

from typing import Any

Numbers = Any  # A list of integers, or an array

PREFIXES = "OBIESLU.?"  # The last stands for any other.
_COUNT = len(PREFIXES)

# What a step from one tag to the next does, as bits.
ENDS = 1  # The open entity, if there is one, is complete.
STARTS = 2
STARTS_IF_NONE = 4
CLOSES = 8  # No entity stays open.


def find(ids: Numbers, prefixes: Numbers, types: Numbers, steps: Numbers, found: Numbers) -> int:
    """Write each entity's type, first token and last token to `found`; return how much is filled.

    ids       each token's tag; 0 is O, and ends every sentence
    prefixes  each tag's position in PREFIXES
    types     each tag's type
    steps     (prefix before, prefix after, whether the types are the same), flattened
    """
    filled = start = before = 0
    for i, tag in enumerate(ids):
        if tag or before:
            pair = prefixes[before] * _COUNT + prefixes[tag]
            step = steps[2 * pair + (types[before] == types[tag])]
            if step & ENDS and start >= 0:
                found[filled], found[filled + 1], found[filled + 2] = types[before], start, i - 1
                filled += 3
            if step & STARTS or (step & STARTS_IF_NONE and start < 0):
                start = i
            elif step & CLOSES:
                start = -1
            before = tag
    return filled


def match(gold: Numbers, predicted: Numbers, counts: Numbers) -> None:
    """Add each type's correct, predicted and gold entities to `counts`, which is (types, 3) flat.

    Both sides are as `find` writes them, so their last tokens strictly increase.
    """
    for j in range(0, len(predicted), 3):
        counts[3 * predicted[j] + 1] += 1
    j = 0
    for i in range(0, len(gold), 3):
        kind, first, last = gold[i], gold[i + 1], gold[i + 2]
        counts[3 * kind + 2] += 1
        while j < len(predicted) and predicted[j + 2] < last:
            j += 3
        if j < len(predicted) and predicted[j + 2] == last:
            counts[3 * kind] += predicted[j] == kind and predicted[j + 1] == first
