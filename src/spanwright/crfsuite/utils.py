"""sklearn-crfsuite's one utility."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def flatten(y: Iterable[Iterable[T]]) -> list[T]:
    return [label for labels in y for label in labels]
