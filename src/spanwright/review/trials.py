"""Train, time and score one configuration after another on the same folds."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple

from spanwright import api
from spanwright.metrics import Counts
from spanwright.review import bootstrap
from spanwright.review.examples import Example
from spanwright.review.folds import Fold

_WARM_UP = 50  # Sentences, besides one for each label


class Trial(NamedTuple):
    score: float
    resampled: bootstrap.Scores
    train_seconds: float
    tokens_per_second: float


class _Lists(NamedTuple):
    words: list[list[str]]
    tags: list[list[str]]
    columns: dict[str, list[list[str]]]

    @classmethod
    def of(cls, examples: Sequence[Example], columns: Sequence[str]) -> "_Lists":
        extra = {name: [example.column(name) for example in examples] for name in columns}
        return cls([e.words for e in examples], [e.tags for e in examples], extra)


class Trials:
    """`columns` are those that the features read, and `options` go to `train`."""

    def __init__(
        self,
        task: str,
        folds: Sequence[Fold],
        columns: Sequence[str],
        seed: int,
        options: dict[str, Any],
    ) -> None:
        self._task, self._seed, self._options = task, seed, options
        self._folds = [(_Lists.of(a, columns), _Lists.of(b, columns)) for a, b in folds]
        train = folds[0].train
        each_label = {tag: number for number, e in enumerate(train) for tag in e.tags}
        sample = train[:_WARM_UP] + [train[number] for number in sorted(set(each_label.values()))]
        self._sample = _Lists.of(sample, columns)
        self.gold = [tags for _, test in self._folds for tags in test.tags]
        self.tokens = sum(map(len, self.gold))

    def run(self, learner: str, **more: Any) -> Trial:
        """The score is that of all folds' predictions together."""
        options = {**self._options, **more, "learner": learner, "seed": self._seed}
        self._once(self._sample, self._sample, options)  # Compiles, off the clock
        runs = [self._once(train, test, options) for train, test in self._folds]
        predicted, training, tagging = zip(*runs, strict=True)
        paths = [path for some in predicted for path in some]
        counts = bootstrap.sentence_counts(self._task, self.gold, paths)
        return Trial(
            Counts(*counts.sum(axis=0).tolist()).f1, bootstrap.resampled(counts, self._seed),
            sum(training) / len(runs), self.tokens / sum(tagging),
        )  # fmt: skip

    def _once(
        self, train: _Lists, test: _Lists, options: dict[str, Any]
    ) -> tuple[list[list[str]], float, float]:
        """The predictions, and the seconds spent training and tagging."""
        started = perf_counter()
        model = api.train(self._task, train.words, train.tags, columns=train.columns, **options)
        trained = perf_counter()
        predicted = model.predict(test.words, columns=test.columns)
        return predicted, trained - started, perf_counter() - trained
