"""Cross-validation: which sentences are held out together."""

from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from spanwright.errors import CorpusError, SpanwrightError
from spanwright.review.examples import Example

E = TypeVar("E")
_DOCUMENTS = 5  # For each fold. With fewer, whole documents would make the folds too uneven.


class Fold(NamedTuple, Generic[E]):
    train: list[E]
    test: list[E]


def check_options(folds: int, seed: int) -> None:
    if folds < 2 or seed < 0:
        raise SpanwrightError("there must be at least 2 folds, and the seed must be at least 0.")


def split(
    examples: Sequence[Example], folds: int, seed: int, by_document: bool
) -> list[Fold[Example]]:
    """Deal sentences, or documents if there are enough, into folds. Copies stay together."""
    keys: list[Hashable] = [example.doc.text for example in examples]
    if not by_document or len(set(keys)) < _DOCUMENTS * folds:
        keys = [tuple(example.words) for example in examples]
    return deal(examples, keys, folds, seed)


def deal(examples: Sequence[E], keys: Sequence[Hashable], folds: int, seed: int) -> list[Fold[E]]:
    """Examples with equal keys share a fold."""
    distinct = dict.fromkeys(keys)
    if len(distinct) < 2:
        raise CorpusError(
            "cross-validation needs at least 2 different examples. Add more; in a file of columns, "
            "a blank line ends each."
        )
    order = np.random.default_rng(seed).permutation(len(distinct)) % folds
    fold_of = dict(zip(distinct, order.tolist(), strict=True))
    dealt = [(fold_of[key], example) for key, example in zip(keys, examples, strict=True)]
    return [
        Fold([e for own, e in dealt if own != fold], [e for own, e in dealt if own == fold])
        for fold in range(min(folds, len(distinct)))
    ]
