"""Cross-validation: which sentences are held out together."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from spanwright.errors import CorpusError, SpanwrightError
from spanwright.review.examples import Example

_DOCUMENTS = 5  # For each fold. With fewer, whole documents would make the folds too uneven.


class Fold(NamedTuple):
    train: list[Example]
    test: list[Example]


def check_options(folds: int, seed: int) -> None:
    if folds < 2 or seed < 0:
        raise SpanwrightError("there must be at least 2 folds, and the seed must be at least 0.")


def split(examples: Sequence[Example], folds: int, seed: int, by_document: bool) -> list[Fold]:
    """Deal sentences, or documents if there are enough, into folds. Copies stay together."""
    keys: list[Hashable] = [example.doc.text for example in examples]
    if not by_document or len(set(keys)) < _DOCUMENTS * folds:
        keys = [tuple(example.words) for example in examples]
    distinct = dict.fromkeys(keys)
    if len(distinct) < 2:
        raise CorpusError(
            f"{examples[0].where()}: cross-validation needs at least 2 different sentences. "
            "Add more, with a blank line after each."
        )
    order = np.random.default_rng(seed).permutation(len(distinct)) % folds
    fold_of = dict(zip(distinct, order.tolist(), strict=True))
    dealt = [(fold_of[key], example) for key, example in zip(keys, examples, strict=True)]
    return [
        Fold([e for own, e in dealt if own != fold], [e for own, e in dealt if own == fold])
        for fold in range(min(folds, len(distinct)))
    ]
