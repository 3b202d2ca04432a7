"""The sequences that a trainer has been given, by group."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Floats, Growing, Ids
from spanwright.errors import CorpusError, counted, quoted
from spanwright.features.listed import Listing, read, steady
from spanwright.learn.examples import Examples, Gatherer
from spanwright.learn.problem import UNKNOWN
from spanwright.names import Vocabulary

MAX_LABELS = 4096
_END = object()


class _Group(NamedTuple):
    features: Gatherer
    gold: Growing
    importance: Growing


class Dataset:
    def __init__(self) -> None:
        self.vocabulary, self.count = Vocabulary(), 0
        self._numbers: dict[Any, int] = {None: UNKNOWN}
        self.labels: list[str] = []
        self._groups: dict[int, _Group] = {}

    def _new_group(self) -> _Group:
        return _Group(Gatherer(self.vocabulary), Growing(np.int32), Growing(np.float32))

    def _learn(self, labels: dict[Any, str]) -> None:
        """Number new labels, each given with its name."""
        new = [name for name in dict.fromkeys(labels.values()) if name not in self._numbers]
        if len(self.labels) + len(new) > MAX_LABELS:
            raise CorpusError(
                f"there are over {MAX_LABELS:,} different labels, such as {quoted(new[-1])}, "
                "which is the limit. Check that these are the labels."
            )
        self._numbers |= {name: n for n, name in enumerate(new, len(self.labels))}
        self._numbers |= {label: self._numbers[name] for label, name in labels.items()}
        self.labels += new

    def add(
        self, sequences: Iterable[Any], labels: Iterable[Any], weights: Iterable[Any] | None,
        group: int, names: tuple[str, str],
    ) -> None:  # fmt: skip
        """`names` say how the user would write a sequence and its labels, with {} for a number."""
        waiting: deque[list[Any]] = deque()
        x_name, y_name = names

        def paired() -> Iterator[Any]:
            for number, (xseq, yseq) in enumerate(
                zip_longest(steady(sequences), labels, fillvalue=_END)
            ):
                if xseq is _END or yseq is _END:
                    has, lacks = (y_name, x_name) if xseq is _END else names
                    raise CorpusError(
                        f"there is a {has.format(number)}, but no {lacks.format(number)}. Give a "
                        "list of labels for each sequence."
                    )
                if isinstance(yseq, bytes) or not isinstance(yseq, Iterable):
                    raise CorpusError(
                        f"{y_name.format(number)} is {quoted(yseq)}, but must be a list of labels."
                    )
                waiting.append(list(yseq))
                yield xseq

        done, importance = 0, None if weights is None else _importance(weights)
        for listing in read(paired(), x_name.format, zeros=True):
            lists = [waiting.popleft() for _ in range(len(listing.bounds) - 1)]
            gold = self._gold(lists, listing, done, names)
            mine = self._groups.get(group) or self._groups.setdefault(group, self._new_group())
            mine.features.add(listing)
            mine.gold.extend(gold)
            mine.importance.extend(
                np.ones(len(lists)) if importance is None else importance[done:][: len(lists)]
            )
            done, self.count = done + len(lists), self.count + len(lists)
        if importance is not None and len(importance) != done:
            raise CorpusError(
                f"there are {counted(done, 'sequence')}, but "
                f"{counted(len(importance), 'weight')}. Give one for each."
            )

    def _gold(
        self, lists: list[list[Any]], listing: Listing, first: int, names: tuple[str, str]
    ) -> Ids:
        lengths = (listing.bounds[1:] - listing.bounds[:-1]).tolist()
        if lengths == list(map(len, lists)):
            with suppress(KeyError, TypeError):
                numbers = map(self._numbers.__getitem__, chain.from_iterable(lists))
                return np.fromiter(numbers, np.int32, sum(lengths))
        new: dict[Any, str] = {}
        for number, (labels, length) in enumerate(zip(lists, lengths, strict=True), first):
            x_name, y_name = (name.format(number) for name in names)
            if len(labels) != length:
                raise CorpusError(
                    f"the numbers of items and labels differ: {x_name} has "
                    f"{counted(length, 'item')}, and {y_name} {counted(len(labels), 'label')}."
                )
            for token, label in enumerate(labels):
                if not (label is None or (isinstance(label, str) and label in self._numbers)):
                    name = _name(label, f"{y_name}[{token}]")
                    new[label] = name
        self._learn(new)
        return self._gold(lists, listing, first, names)

    def select(self, group: int | None, inside: bool) -> Examples | None:
        """The sequences of one group, or of all the others; None if they have no tokens."""
        chosen = [some for key, some in self._groups.items() if (key == group) == inside]
        whole = chosen[0] if len(chosen) == 1 else self._new_group()
        for some in chosen if len(chosen) > 1 else ():
            whole.features.add_all(some.features)
            whole.gold.extend(some.gold.array)
            whole.importance.extend(some.importance.array)
        if not whole.gold.size:
            return None
        return whole.features.examples(whole.gold.array, whole.importance.array)


def _name(label: Any, where: str) -> str:
    with suppress(TypeError, UnicodeError):
        name = (label if isinstance(label, bytes) else str.encode(label)).decode()
        if "\0" not in name:
            return name
    raise CorpusError(
        f"{where} is {quoted(label)}, but a label must be a string, or None if unknown."
    )


def _importance(weights: Iterable[Any]) -> Floats:
    with suppress(TypeError, ValueError):
        numbers = np.fromiter(weights, np.float32)
        if ((numbers >= 0) & (numbers <= 1e6)).all():
            return numbers
    raise CorpusError("the weight of a sequence must be a number from 0 to 1,000,000.")
