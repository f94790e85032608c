"""optbinning's ``Scorecard``, which gives both probabilities and points, and its binning step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from resp.frames import plain
from resp.models.adapters.base import Adapter, Candidates
from resp.models.columns import Column
from resp.models.preprocessing import OwnStep, optimal_bins, special_codes
from resp.models.reading import Fitted, Reading, weighted_sum

SCORECARD = "optbinning.Scorecard"
MODELS = [SCORECARD]


class OptBinning(Adapter):
    needs_categoricals = False

    @property
    def _is_scorecard(self) -> bool:
        return getattr(self.estimator, "estimator_", None) is not None

    def as_classifier(self) -> Any:
        is_classifier = self._is_scorecard and hasattr(self.estimator.estimator_, "classes_")
        return _WithClasses(self.estimator) if is_classifier else self.estimator

    def points(self) -> Callable[[Any], Any] | None:
        return self.estimator.score if self._is_scorecard else None

    def names(self) -> list[str] | None:
        if self._is_scorecard:
            return list(self.estimator.binning_process_.variable_names)
        if getattr(self.estimator, "_is_fitted", False) and hasattr(self.estimator, "get_support"):
            return list(map(str, self.estimator.get_support(names=True)))
        return None

    def categories(self, columns: Sequence[Any], candidates: Candidates) -> dict[Any, pd.Index]:
        process, found = getattr(self.estimator, "binning_process_", self.estimator), {}
        for name in columns:
            if getattr(bins := process.get_binned_variable(name), "dtype", None) == "categorical":
                levels = dict.fromkeys(map(plain, chain(*bins.splits, special_codes(bins))))
                found[name] = pd.Index(list(levels), dtype=object)
        return found

    def has_log_odds(self) -> bool:
        return self._is_scorecard and hasattr(self.estimator.estimator_, "decision_function")


class _WithClasses:
    """A scorecard keeps its classes in its estimator, and has methods that this may lack."""

    def __init__(self, scorecard: Any) -> None:
        self.classes_ = scorecard.estimator_.classes_
        for method in ("predict", "predict_proba", "decision_function"):
            if hasattr(scorecard.estimator_, method):
                setattr(self, method, getattr(scorecard, method))


@dataclass(frozen=True)
class Bins(OwnStep):
    """What a scorecard hands to its estimator."""

    scorecard: Any

    def transform(self, X: Any) -> Any:
        card = self.scorecard
        return card._transform(X, None, card._metric_special, card._metric_missing)

    def follow(self, columns: list[Column]) -> list[Column]:
        return optimal_bins(self.scorecard.binning_process_, columns)


@dataclass(frozen=True)
class Points(Bins):
    """The points that a scorecard gives for each of its variables."""

    by_bin: dict[str, np.ndarray]

    def transform(self, X: Any) -> Any:
        bins = self.scorecard._transform(X, "indices", "empirical", "empirical")
        return np.column_stack([self.by_bin[name][column] for name, column in bins.items()])


def read(fitted: Fitted) -> Reading:
    """A scorecard's points. Its probabilities are its estimator's: see ``wrappers``."""
    card = fitted.estimator
    table = card.table().groupby("Variable")["Points"]
    step = Points(card, {str(name): points.to_numpy(dtype=float) for name, points in table})
    encoder = fitted.encoder.then(step, step.follow(fitted.encoder.columns))
    ones, intercept = np.ones(len(encoder.columns)), float(card.intercept_)
    structure = weighted_sum(fitted._replace(encoder=encoder), ones, intercept)
    return Reading(structure, card.score(fitted.example))
