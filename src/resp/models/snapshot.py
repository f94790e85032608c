"""What a model answers at some points. It shows a later change, and a wrong reading."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.arrays import Array
from resp.errors import ModelError
from resp.models.classifier import Classifier
from resp.models.families import FAMILIES
from resp.models.preprocessing import entry_for
from resp.precision import ROUNDING, SCORE_ROUNDING

DEPENDS_ON_BATCH = (
    "The model answers otherwise for a row alone than in a batch with other rows, so no verdict "
    "would hold. If it takes a mean, a rank or the like from its input, use the number from "
    "training instead. If it draws random numbers, make it draw none."
)


class Answers(NamedTuple):
    """The model's own decisions, before any knock-out, and the scores behind them."""

    approved: Array
    scores: Array

    @classmethod
    def at(cls, classifier: Classifier, points: pd.DataFrame, with_decisions: bool) -> "Answers":
        scores = classifier.score(points.copy())  # a model may work in place
        if not with_decisions:
            return cls(scores[:0], scores)
        if not classifier.has_scores:
            return cls(scores > 0, scores)
        if classifier.threshold is None and classifier.min_points is None:
            return cls(classifier.model_approves(points.copy()), scores)
        return cls(scores >= classifier.scale()[1] + classifier.margin, scores)


class Snapshot:
    """A model's answers at one moment. It raises a ``ModelError`` if the model gives none."""

    def __init__(
        self, classifier: Classifier, points: pd.DataFrame, checks_a_reading: bool = False
    ) -> None:
        self._classifier = classifier
        self.points = points
        self._was_bare = _is_bare(classifier)
        self.answers = Answers.at(classifier, points, checks_a_reading or not self._was_bare)
        self._cut_off = self._own_cut_off()

    def is_outdated(self) -> bool:
        if self._was_bare and not _is_bare(self._classifier):
            return True
        try:
            now = Answers.at(self._classifier, self.points, not self._was_bare)
        except ModelError:
            return True
        approved, scores = self.answers
        # Near a probability of 0 or 1, a large change in the model is a tiny one in the score.
        room = np.fmin(np.abs(scores), np.abs(1 - scores))
        slack = SCORE_ROUNDING * room + ROUNDING * np.abs(scores).max(initial=0)
        same_scores = not (np.abs(now.scores - scores) > slack).any()
        same_decisions = self._was_bare or np.array_equal(now.approved, approved)
        return not (same_decisions and same_scores and self._own_cut_off() == self._cut_off)

    def depends_on_batch(self) -> bool:
        """Alone, a row is its batch's mean and its top. The lowest score, or a gap, shows that."""
        scores = self.answers.scores
        if len(scores) < 2 or self._was_bare:
            return False
        # Another size of batch may add up in another order, and in single precision.
        slack = 1_000 * SCORE_ROUNDING * np.abs(scores).max()
        if self._classifier.has_scores:  # a probability near 0 hardly moves, whatever happens
            extremes = [int(np.where(np.abs(scores) > 100 * slack, scores, np.inf).argmin())]
        else:  # a denial may stay one, and so may an approval
            extremes = [int(scores.argmin()), int(scores.argmax())]
        extremes += np.flatnonzero(self.points.isna().to_numpy().any(axis=1))[:1].tolist()
        alone = [self._classifier.score(self.points.iloc[[at]]).item() for at in extremes]
        return not np.allclose(alone, scores[extremes], rtol=0, atol=slack, equal_nan=True)

    def _own_cut_off(self) -> tuple[str, float] | None:
        """A cut-off can move too little for any of the points to show it."""
        has_one = self._classifier.has_scores and len(self._classifier.classes) == 2
        return self._classifier.scale() if has_one else None


def _is_bare(classifier: Classifier) -> bool:
    """A known estimator by itself scores row by row, and decides by that score and its cut-off."""
    model = classifier.model
    return hasattr(model, "get_params") and entry_for(FAMILIES, model) is not None
