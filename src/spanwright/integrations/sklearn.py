"""The task `classify` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from spanwright.api import train


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes raw texts, or two columns of them. The parameters are those of `spanwright.train`.

    `y` has a label for each text, or is a matrix of 0s and 1s with a column for each label.
    Once fitted, `model_` is the Spanwright model, whose labels are positions in `classes_`.
    """

    def __init__(
        self,
        learner: str = "svm",
        *,
        features: Any = None,
        weighting: str | None = None,
        vectors: Any = None,
        gazetteer: Any = None,
        patterns: Any = None,
        conditions: Any = None,
        functions: Any = None,
        threads: int | None = 1,
        seed: int = 0,
    ) -> None:
        self.learner, self.features, self.weighting = learner, features, weighting
        self.vectors, self.gazetteer, self.patterns = vectors, gazetteer, patterns
        self.conditions, self.functions = conditions, functions
        self.threads, self.seed = threads, seed

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(y)
        if type_of_target(y) == "multilabel-indicator":
            matrix = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
            classes = np.arange(matrix.shape[1])
            labels = [np.flatnonzero(row).tolist() for row in matrix]
        else:
            classes, numbers = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            labels = numbers.tolist()
        self.model_ = train("classify", X, labels, **self.get_params())
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        labels = self.model_.predict(X)
        if not self.model_.info["multilabel"]:
            return np.asarray(self.classes_[labels])
        matrix = np.zeros((len(labels), len(self.classes_)), np.int64)
        for row, some in zip(matrix, labels, strict=True):
            row[some] = 1
        return matrix

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        known = np.asarray(self.model_.marginals(X), float)
        if not self.model_.info["multilabel"]:
            known /= known.sum(axis=1, keepdims=True)  # To the precision that scorers check
        table = np.zeros((len(known), len(self.classes_)))
        table[:, self.model_.labels] = known
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags
