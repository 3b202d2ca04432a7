"""`CRF`: sklearn-crfsuite's estimator."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from spanwright import files
from spanwright.crfsuite import metrics
from spanwright.crfsuite.model import Model, ParsedDump
from spanwright.crfsuite.parameters import PARAMETERS
from spanwright.crfsuite.tagger import Tagger
from spanwright.crfsuite.trainer import BaseTrainer, LinePerIterationTrainer
from spanwright.errors import SpanwrightError
from spanwright.explanation import Explanation

try:
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
except ImportError:  # It trains and predicts without scikit-learn.
    BaseEstimator, NotFittedError = object, ValueError

if TYPE_CHECKING:
    from spanwright.tasks.base import Alternative


class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain CRF on feature dicts. A parameter of None takes the algorithm's default.

    algorithm       lbfgs (the default), l2sgd, ap, pa, arow, or adagrad, which is the fastest
    model_filename  a `.crfsuite` file: `fit` writes it, and without `fit` it is read
    threads         for lbfgs; by default one for each core, up to 8
    seed            of the order in which the other algorithms see the sequences
    warm_start      `fit` begins with the weights that the estimator has

    The rest are sklearn-crfsuite's; docs/crfsuite.md lists them.
    """

    def __init__(
        self, algorithm: str | None = None, min_freq: float | None = None,
        all_possible_states: bool | None = None, all_possible_transitions: bool | None = None,
        c1: float | None = None, c2: float | None = None, max_iterations: int | None = None,
        num_memories: int | None = None, epsilon: float | None = None, period: int | None = None,
        delta: float | None = None, linesearch: str | None = None,
        max_linesearch: int | None = None, calibration_eta: float | None = None,
        calibration_rate: float | None = None, calibration_samples: int | None = None,
        calibration_candidates: int | None = None, calibration_max_trials: int | None = None,
        pa_type: int | None = None, c: float | None = None, error_sensitive: bool | None = None,
        averaging: bool | None = None, variance: float | None = None, gamma: float | None = None,
        verbose: bool = False, model_filename: files.PathLike | None = None,
        keep_tempfiles: bool = False, trainer_cls: Callable[..., Any] | None = None,
        threads: int | None = None, seed: int = 0, warm_start: bool = False,
    ) -> None:  # fmt: skip
        self.__dict__.update((name, value) for name, value in locals().items() if name != "self")
        self.training_log_: Any = None
        self._tagger: Tagger | None = None
        self._info_of: tuple[Model, ParsedDump] | None = None

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_info_of": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __sklearn_is_fitted__(self) -> bool:
        return self._tagger is not None or self.model_filename is not None

    def fit(
        self, X: Iterable[Any], y: Iterable[Any], X_dev: Iterable[Any] | None = None,
        y_dev: Iterable[Any] | None = None, sample_weight: Iterable[float] | None = None,
    ) -> Self:  # fmt: skip
        """X has sequences of feature dicts, and y their labels, or None where one is unknown.

        The dev data is scored after each iteration, into `training_log_`.
        """
        if (X_dev is None) != (y_dev is None):
            raise SpanwrightError("Pass both X_dev and y_dev to use the holdout data.")
        given = {name: getattr(self, p.field) for name, p in PARAMETERS.items()}
        trainer = (self.trainer_cls or LinePerIterationTrainer)(
            algorithm=self.algorithm, verbose=self.verbose,
            params={name: value for name, value in given.items() if value is not None},
        )  # fmt: skip
        if not isinstance(trainer, BaseTrainer):
            raise SpanwrightError("trainer_cls must be a subclass of spanwright.crfsuite.Trainer.")
        trainer.threads, trainer.seed = self.threads, self.seed
        trainer.extend(X, y, weights=sample_weight)
        if X_dev is not None and y_dev is not None:
            trainer.extend(X_dev, y_dev, 1, suffix="_dev")
        has_start = self._tagger or (self.model_filename and Path(self.model_filename).exists())
        trainer.start = self.tagger_ if self.warm_start and has_start else None
        trainer.keeps_data = False
        trainer.train(self.model_filename or "", holdout=-1 if X_dev is None else 1)
        self._tagger, self.training_log_ = trainer.tagger, trainer.logparser
        return self

    @property
    def tagger_(self) -> Tagger | None:
        if self._tagger is None and self.model_filename is not None:
            tagger = Tagger()
            tagger.open(self.model_filename)
            self._tagger = tagger
        return self._tagger

    def _fitted(self) -> Tagger:
        if (tagger := self.tagger_) is None:
            raise NotFittedError("this CRF is not trained. Call fit, or give it a model_filename.")
        return tagger

    def _each(self, decode: Callable[..., list[Any]], X: Any, force: Any, forbid: Any) -> list[Any]:
        model = self._fitted().opened
        return [x for scored in model.score(X, force, forbid) for x in decode(model, *scored)]

    def predict(self, X: Iterable[Any], *, force: Any = None, forbid: Any = None) -> NDArray[Any]:
        """The best labels of each sequence.

        `force` and `forbid` are shaped like the result; an item is a label, several, or None.
        """
        return np.array(self._each(Model.tags, X, force, forbid), object)

    def predict_single(self, xseq: Any, *, force: Any = None, forbid: Any = None) -> list[str]:
        return self._fitted().tag(xseq, force=force, forbid=forbid)

    def predict_marginals(
        self, X: Iterable[Any], *, force: Any = None, forbid: Any = None
    ) -> NDArray[Any]:
        """For each token of each sequence, the probability of each label."""
        return np.array(self._each(Model.marginals, X, force, forbid), object)

    def predict_marginals_single(
        self, xseq: Any, *, force: Any = None, forbid: Any = None
    ) -> list[dict[str, float]]:
        return self._fitted().marginals(xseq, force=force, forbid=forbid)

    def predict_nbest(
        self, X: Iterable[Any], n: int = 5, *, force: Any = None, forbid: Any = None
    ) -> list[list["Alternative"]]:
        """The n best labellings of each sequence, with their probabilities."""
        return self._each(lambda model, *scored: model.nbest(*scored, n), X, force, forbid)

    def explain(
        self, xseq: Any = None, words: Sequence[str] | None = None, *, top: int = 10
    ) -> Explanation:
        """See `Tagger.explain`."""
        return self._fitted().explain(xseq, words, top=top)

    def score(self, X: Iterable[Any], y: Iterable[Any]) -> float:
        """The share of tokens that get the right label, of those that have one."""
        return metrics.flat_accuracy_score(y, self.predict(X))

    def save(self, path: files.PathLike) -> None:
        """Write a `.crfsuite` file."""
        with files.replacing(path) as file:
            file.write(self._fitted().opened.data)

    def _info(self) -> ParsedDump | None:
        if (tagger := self.tagger_) is None:
            return None
        if (cached := self._info_of) is None or cached[0] is not tagger.opened:
            self._info_of = cached = tagger.opened, tagger.info()
        return cached[1]

    @property
    def classes_(self) -> list[str] | None:
        return self.tagger_.labels() if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """Of the model's file, in bytes."""
        return len(self.tagger_.opened.data) if self.tagger_ else None

    @property
    def num_attributes_(self) -> int | None:
        return len(self.tagger_.opened.tables.starts) - 1 if self.tagger_ else None

    @property
    def attributes_(self) -> list[str] | None:
        return self.tagger_.opened.tables.attributes.strings() if self.tagger_ else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        """The weight of each (attribute, label)."""
        return info.state_features if (info := self._info()) else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        """The weight of each (label, next label)."""
        return info.transitions if (info := self._info()) else None
