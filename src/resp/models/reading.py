"""What the reader of a model family is given, and what it returns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from resp.models.preprocessing import Encoder, Unreadable
from resp.models.structure import Structure

EPSILON = float(np.finfo(np.float64).eps)


class Fitted(NamedTuple):
    """What a reader is given."""

    estimator: Any
    encoder: Encoder
    example: Any  # some rows, as the estimator receives them
    target: int  # the target's place in ``classes_``

    def sign(self) -> int:
        """The factor that turns a score for the second of two classes towards the target."""
        if len(self.estimator.classes_) != 2:
            raise Unreadable("with more than two classes, the decision is not one margin")
        return 1 if self.target == 1 else -1


class Reading(NamedTuple):
    """What a reader returns: a score that rises with the probability of the target."""

    structure: Structure  # its margin is the score, not yet shifted by a threshold
    own_score: np.ndarray  # the estimator's own scores for the example
    link: Callable[[Any], Any] = logit  # the score at each probability
    epsilon: float = EPSILON  # the estimator's machine precision
