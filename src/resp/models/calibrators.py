"""Ask a calibrated classifier what it would make of any response of the model inside it.

Which response it takes, and how it prepares it, differs between versions of scikit-learn. So we
assume nothing, and run its own code around a stand-in for the model.
"""

import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from resp.arrays import Array


class _Echo(ClassifierMixin, BaseEstimator):
    """Has the model's methods, and gives its one column back as the second class's response."""

    def __init__(self, model: Any) -> None:
        self.model, self.classes_, self.asked_for = model, model.classes_, ""

    def fit(self, X: Array, y: Array) -> "_Echo":
        return self

    @available_if(lambda echo: hasattr(echo.model, "decision_function"))
    def decision_function(self, X: Array) -> Array:
        self.asked_for = "decision"
        return X[:, 0]

    @available_if(lambda echo: hasattr(echo.model, "predict_proba"))
    def predict_proba(self, X: Array) -> Array:
        self.asked_for = "probability"
        return np.hstack([1 - X, X])


def around_responses(calibrated: Any, pair: Any) -> tuple[Any, str]:
    """A copy with one pair of a model and a calibrator, that takes a column of its responses.

    Also which response that is.
    """
    twin = copy.copy(calibrated)
    pair = copy.copy(pair)
    pair.estimator = _Echo(pair.estimator)
    twin.calibrated_classifiers_ = [pair]
    twin.predict_proba(np.array([[0.5]]))
    return twin, pair.estimator.asked_for
