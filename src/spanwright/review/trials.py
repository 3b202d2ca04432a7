"""Train, time and score one configuration after another on the same folds."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from spanwright import api
from spanwright.metrics import Counts
from spanwright.neural import design
from spanwright.review import bootstrap
from spanwright.review.examples import Example
from spanwright.review.folds import Fold

E = TypeVar("E")
_WARM_UP = 50  # Examples, besides one for each label


class Trial(NamedTuple):
    score: float
    resampled: bootstrap.Scores
    train_seconds: float
    tokens_per_second: float


class Lists(NamedTuple):
    """As `train` takes them"""

    examples: list[Any]
    labels: list[Any]
    columns: dict[str, list[list[str]]] | None = None

    def take(self, places: Sequence[int]) -> "Lists":
        columns = self.columns and {k: [x[n] for n in places] for k, x in self.columns.items()}
        return Lists([self.examples[n] for n in places], [self.labels[n] for n in places], columns)


def sequence_lists(examples: Sequence[Example], columns: Sequence[str]) -> Lists:
    extra = {name: [example.column(name) for example in examples] for name in columns}
    return Lists([e.words for e in examples], [e.tags for e in examples], extra)


class Trials:
    """`options` go to `train`. The test folds have this many `tokens` in all."""

    def __init__(
        self, task: str, folds: Sequence[Fold[E]], as_lists: Callable[[list[E]], Lists],
        tokens: int, options: dict[str, Any],
    ) -> None:  # fmt: skip
        self.task, self.options, self.tokens = task, options, tokens
        self.fold_count = len(folds)
        self.held_out: list[Any] = [example for _, test in folds for example in test]
        self.folds = [(as_lists(train), as_lists(test)) for train, test in folds]
        train, labels = folds[0].train, map(bootstrap.as_list, self.folds[0][0].labels)
        each_label = {label: number for number, some in enumerate(labels) for label in some}
        self._sample = as_lists(
            train[:_WARM_UP] + [train[n] for n in sorted(set(each_label.values()))] * 2
        )
        self.gold = [labels for _, test in self.folds for labels in test.labels]

    def run(self, learner: str, **more: Any) -> Trial:
        """The score is that of all folds' predictions together."""
        options = {**self.options, **more, "learner": learner}
        brief = {"iterations": 1} if learner in design.LEARNERS[self.task] else {}
        self._once(self._sample, self._sample, options | brief)  # Compiles, off the clock
        runs = [self._once(train, test, options) for train, test in self.folds]
        predicted, training, tagging = zip(*runs, strict=True)
        paths = [path for some in predicted for path in some]
        counts = bootstrap.example_counts(self.task, self.gold, paths)
        return Trial(
            Counts(*counts.sum(axis=0).tolist()).f1, bootstrap.resampled(counts, options["seed"]),
            sum(training) / len(runs), self.tokens / sum(tagging),
        )  # fmt: skip

    def _once(
        self, train: Lists, test: Lists, options: dict[str, Any]
    ) -> tuple[list[Any], float, float]:
        """The predictions, and the seconds spent training and predicting."""
        started = perf_counter()
        model = api.train(self.task, train.examples, train.labels, columns=train.columns, **options)
        trained = perf_counter()
        predicted = model.predict(test.examples, columns=test.columns)
        return predicted, trained - started, perf_counter() - trained
