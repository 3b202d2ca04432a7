"""Which text to ask about next."""

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ints
from spanwright.correcting.examples import Example, Task
from spanwright.correcting.student import Opinion, Student
from spanwright.pipeline import Model

RANDOM_EVERY = 5  # One text in this many is drawn at random, to measure the model fairly.
FOLDS = 3
_SAMPLE = 3_000  # Unlabelled texts to weigh after each training,
_KEPT = 300  # beside the best of the time before
_MAX_GIVEN = 20_000  # Of the file's own labelled texts to train on
_OVERHEAD = 10  # What it costs to take up a text, in tokens
_DISPUTED = 0.5  # A label that the model disputes this much comes before unlabelled texts.


def usefulness(opinion: Opinion) -> Floats:
    """Each text's uncertainty for the effort of checking it."""
    total = np.add.reduceat(opinion.uncertainty(), opinion.bounds[:-1])
    worth: Floats = total / (np.diff(opinion.bounds) + _OVERHEAD)
    return worth


class Pick(NamedTuple):
    number: int  # In the pool
    reason: str  # random, unsure, disputed, or checking for a label that is not


@dataclass(frozen=True)
class Ranking:
    """What one training found. It is replaced whole, so that it can be read during the next."""

    student: Student | None = None
    judges: dict[int, Student | None] = field(default_factory=dict)  # Each lacks one fold.
    unsure: Sequence[int] = ()
    disputed: Sequence[int] = ()
    doubted: Sequence[int] = ()  # The rest of the labelled texts


class Chooser:
    """Ranks a pool: disputed labels first, and then the texts that the model is least sure of.

    A model would repeat a label that it trained on, so the file's own labels are dealt into
    folds, and each is judged by a model of the others.
    """

    def __init__(
        self, task: Task, pool: Sequence[Example], start: Model | None = None, seed: int = 0
    ) -> None:
        self.task, self.pool, self.start = task, pool, start
        self.ranking = Ranking()
        self._random = np.random.default_rng(seed)
        self._shuffled: list[int] = self._random.permutation(len(pool)).tolist()
        self._given = [number for number in self._shuffled if pool[number].labels]
        self._fold = {number: place % FOLDS for place, number in enumerate(self._given)}
        self._bare: Ints = np.flatnonzero([not example.labels for example in pool])
        self._disputes = np.zeros(len(pool), np.float32)
        self._rounds = 0

    def pick(self, done: Container[int], answered: int) -> Pick | None:
        ranking = self.ranking
        queues = [
            ("disputed", ranking.disputed), ("unsure", ranking.unsure),
            ("random", (n for n in self._shuffled if n not in self._fold)),
            ("checking", ranking.doubted), ("random", self._shuffled),
        ]  # fmt: skip
        if answered % RANDOM_EVERY == RANDOM_EVERY - 1:
            queues = queues[-1:]
        picks = (Pick(n, reason) for reason, queue in queues for n in queue if n not in done)
        return next(picks, None)

    def student_for(self, number: int) -> Student | None:
        """The latest model that has not seen the file's labels for this text."""
        ranking = self.ranking
        return ranking.judges.get(self._fold[number]) if number in self._fold else ranking.student

    def learn(self, known: Sequence[Example], done: Collection[int]) -> None:
        """Train on the `known` examples and the file's own labels, and rank the rest anew."""
        given = [number for number in self._given if number not in done]

        def trained(numbers: list[int]) -> Student | None:
            examples = [*known, *(self.pool[number] for number in numbers[:_MAX_GIVEN])]
            return Student.trained(self.task, examples, self.start)

        judges = dict(self.ranking.judges)
        for fold in [self._rounds % FOLDS] if self._rounds else range(FOLDS):  # They take turns.
            if held := [number for number in self._given if self._fold[number] == fold]:
                judges[fold] = judge = trained([n for n in given if self._fold[n] != fold])
                if judge:
                    self._judge(judge, held)
        self._rounds += 1
        order = sorted(given, key=self._disputes.tolist().__getitem__, reverse=True)
        strong = int((self._disputes[given] >= _DISPUTED).sum())
        student = trained(given)
        unsure = self._unsure(student, done) if student else []
        self.ranking = Ranking(student, judges, unsure, order[:strong], order[strong:])

    def _judge(self, judge: Student, numbers: list[int]) -> None:
        for first in range(0, len(numbers), _SAMPLE):
            some = numbers[first : first + _SAMPLE]
            opinion = judge.opinion([self.pool[number] for number in some])
            labels = list(chain.from_iterable(self.pool[number].labels or () for number in some))
            self._disputes[some] = np.maximum.reduceat(opinion.dispute(labels), opinion.bounds[:-1])

    def _unsure(self, student: Student, done: Iterable[int]) -> list[int]:
        left = self._bare[~np.isin(self._bare, list(done))]
        if len(left) > _SAMPLE:
            kept = left[np.isin(left, self.ranking.unsure[:_KEPT])]
            left = np.union1d(self._random.choice(left, _SAMPLE, replace=False), kept)
        if not len(left):
            return []
        left = self._random.permutation(left)  # Ties fall at random.
        worth = usefulness(student.opinion([self.pool[number] for number in left]))
        return list(left[np.argsort(-worth, kind="stable")].tolist())
