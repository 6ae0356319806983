"""A classifier for two classes, made to serve several labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier

from sequester.metrics.arrays import FloatArray
from sequester.outcomes.classes import class_probabilities_of


class PerLabel(BaseEstimator):  # type: ignore[misc]
    """Fits a copy to each label, on the rows where that label is known.

    scikit-learn's own wrappers take no unknown label. One that has a single class in training is
    given that class's probability, 0 or 1.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, features: Any, y: FloatArray) -> Self:
        self.estimators_ = []
        for column in y.T:
            known = ~np.isnan(column)
            if not known.any():
                raise ValueError("a label is unknown in every training row")
            own = clone(self.estimator) if np.ptp(column[known]) else DummyClassifier()
            own.fit(features[known], column[known].astype(np.int64))
            self.estimators_.append(own)
        return self

    def predict_proba(self, features: Any) -> FloatArray:
        """Return a column for each label."""
        return np.column_stack(
            [class_probabilities_of(each, features, 2)[:, 1] for each in self.estimators_]
        )
