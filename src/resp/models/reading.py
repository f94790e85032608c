"""What the reader of a model family is given, and what it returns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from resp.models.preprocessing import Encoder, Unreadable
from resp.models.structure import LinearModel, Structure

EPSILON = float(np.finfo(np.float64).eps)


class Fitted(NamedTuple):
    """What a reader is given."""

    estimator: Any
    encoder: Encoder
    example: Any  # some rows, as the estimator receives them
    target: int  # the target's place among the classes
    n_classes: int  # 0 for a regressor, whose prediction is the score

    def sign(self) -> int:
        """The factor that turns a score for the second of two classes towards the target."""
        if self.n_classes > 2:
            raise Unreadable("with more than two classes, the decision is not one margin")
        return -1 if self.n_classes and self.target == 0 else 1

    def own_score(self) -> np.ndarray:
        """What an estimator of scikit-learn's gives for the example, turned towards the target."""
        method = "decision_function" if self.n_classes else "predict"
        return self.sign() * getattr(self.estimator, method)(self.example)


class Link(NamedTuple):
    """From a probability to its score, and back."""

    score: Callable[[Any], Any]
    probability: Callable[[Any], Any]


def logistic(steepness: float = 1) -> Link:
    return Link(lambda chance: logit(chance) / steepness, lambda score: expit(steepness * score))


LOGISTIC = logistic()


class Reading(NamedTuple):
    """What a reader returns: a score that rises with the probability of the target."""

    structure: Structure  # its margin is the score, not yet shifted by a threshold
    own_score: np.ndarray  # the estimator's own scores for the example
    link: Link = LOGISTIC
    epsilon: float = EPSILON  # the estimator's machine precision
    per_decision: float = 1.0  # the score at a ``decision_function`` of 1


def weighted_sum(fitted: Fitted, weights: Any, intercept: float) -> LinearModel:
    """The model with these weights on the encoder's columns, turned towards the target."""
    weights, size = np.asarray(weights), len(fitted.encoder.columns)
    sign = fitted.sign()
    # In any order, a sum of m products errs by about m/2 epsilons of their total size.
    error = (size + 4) * (epsilon_of(weights) + EPSILON) / 2
    weights = sign * weights.astype(np.float64).reshape(size)
    return LinearModel(
        fitted.encoder.inputs(), weights, sign * intercept, error, error * abs(intercept)
    )


def epsilon_of(numbers: np.ndarray) -> float:
    return float(np.finfo(numbers.dtype if numbers.dtype.kind == "f" else np.float64).eps)
