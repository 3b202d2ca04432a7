"""Train and score the labeller of roles with one set of templates after another."""

from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from spanwright.doc import Doc
from spanwright.jobs import role_scores
from spanwright.jobs.roles import Training
from spanwright.learn.problem import Settings
from spanwright.metrics import Counts
from spanwright.metrics.roles import whole
from spanwright.pipeline import Model
from spanwright.review import bootstrap
from spanwright.review.folds import Fold
from spanwright.review.trials import Trial
from spanwright.roles.labelling import USUAL


class RoleTrials:
    """Parsers and the finding of predicates are trained once for each fold, off the clock."""

    def __init__(self, folds: Sequence[Fold[Doc]], seed: int, options: dict[str, Any]) -> None:
        settings, self._seed = Settings.of(seed, options.pop("threads", None)), seed
        self._folds = [
            (Training([x.copy() for x in train], settings, **options), test)
            for train, test in folds
        ]
        self.gold = role_scores.propositions([doc for _, test in folds for doc in test], False)
        self.tokens = sum(len(doc.text.split()) for _, test in folds for doc in test)

    def models(self, used: Sequence[str]) -> Iterator[tuple[Model, list[Doc]]]:
        """Each fold's model and test data."""
        return ((prepared.model(used, USUAL), test) for prepared, test in self._folds)

    def run(self, used: Sequence[str], linked: bool = True) -> Trial:
        """Intervals come from resampling the gold predicates."""
        schedule, predicted = USUAL if linked else USUAL._replace(link_rate=0.0), []
        training = labelling = 0.0
        for prepared, test in self._folds:
            started = perf_counter()
            model, trained = prepared.model(used, schedule), perf_counter()
            predicted += role_scores.predictions(
                model, model.annotators["roles"], test, "predicates"
            )
            training, labelling = training + trained - started, labelling + perf_counter() - trained
        found = role_scores.propositions(predicted, False)
        pairs = ((whole(x.arguments), whole(found[key].arguments)) for key, x in self.gold.items())
        counts = np.array([(len(a & b), len(b), len(a)) for a, b in pairs], np.int64).reshape(-1, 3)
        return Trial(
            Counts(*counts.sum(axis=0).tolist()).f1, bootstrap.resampled(counts, self._seed),
            training / len(self._folds), self.tokens / labelling,
        )  # fmt: skip
