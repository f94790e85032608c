"""Fit a model as the authors do: their rows, their oversampling and their seed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from resp.datasets import Dataset
from resp.paper.protocol import AUTHORS_SEED, BALANCED, FOREST_TREES
from resp.paper.training import train

# On the oversampled set, the later search stops boosting when this fold stops improving.
STOPPING_FOLD = 4
STOPPING_ROUNDS = 10
# gblinear grows no trees and samples no rows, so it ignores the rest of a draw.
LINEAR_SETTINGS = ("booster", "n_estimators", "learning_rate", "random_state")


def oversample(y: pd.Series, seed: int) -> pd.Index:
    """Every row, then random repeats of the bad outcomes until the classes are equal."""
    bad = np.flatnonzero(y == 0)
    # The generator and the call of imbalanced-learn's RandomOverSampler, for the same rows.
    repeats = np.random.RandomState(seed).choice(bad, len(y) - 2 * len(bad))
    return y.index.append(y.index[repeats])


class Rows(NamedTuple):
    """Features and labels. A repeated row keeps the index of its original."""

    X: pd.DataFrame
    y: pd.Series

    def take(self, positions: np.ndarray) -> "Rows":
        return Rows(self.X.iloc[positions], self.y.iloc[positions])

    def oversampled(self) -> "Rows":
        by_position = self.y.reset_index(drop=True)
        return self.take(oversample(by_position, AUTHORS_SEED).to_numpy())


@dataclass(frozen=True, eq=False)
class Recipe:
    """Which rows one search gives to one kind of model, and how it is fitted to them."""

    data: Dataset
    model: str
    fold: int
    search: str

    @property
    def stops_early(self) -> bool:
        return (self.search, self.model) == ("later", "XGB") and self.data.name in BALANCED

    @property
    def is_training(self) -> pd.Series:
        """Whether each row of the data set is trained on."""
        aside = [self.fold, STOPPING_FOLD] if self.stops_early else [self.fold]
        return ~self.data.fold.isin(aside)

    def rows(self, chosen: pd.Series) -> Rows:
        """The chosen rows, oversampled if the authors oversample this data set."""
        rows = Rows(self.data.X[chosen], self.data.y[chosen])
        return rows.oversampled() if self.data.name in BALANCED else rows

    def fit(self, settings: dict, rows: Rows | None = None, trees: int = FOREST_TREES) -> Any:
        """The model, fitted to the training rows unless others are given."""
        rows = self.rows(self.is_training) if rows is None else rows
        settings, options = {**settings, "random_state": AUTHORS_SEED}, {}
        if self.model == "RF":
            settings["n_estimators"] = min(trees, settings.get("n_estimators", trees))
        if settings.get("booster") == "dart":
            # No draw sets a dropout rate. Without one, dart is gbtree with other random samples
            # of rows, at a cost that grows with the square of the number of trees.
            settings["booster"] = "gbtree"
        if settings.get("booster") == "gblinear":
            linear = {key: settings[key] for key in LINEAR_SETTINGS}
            return _as_logistic(train("XGB", *rows, linear, balanced=False), rows.X)
        if self.stops_early:
            settings["early_stopping_rounds"] = STOPPING_ROUNDS
            watched = self.rows(self.data.fold == STOPPING_FOLD)
            options = {"eval_set": [tuple(watched)], "verbose": False}
        return train(self.model, *rows, settings, balanced=False, **options)


def _as_logistic(booster: Any, X: pd.DataFrame) -> LogisticRegression:
    """A gblinear model as the logistic regression that it is, so that proofs and SHAP are exact."""
    model = LogisticRegression()
    model.classes_, model.n_features_in_ = booster.classes_, X.shape[1]
    model.feature_names_in_ = X.columns.to_numpy(dtype=object)
    model.coef_ = booster.coef_.astype(float).reshape(1, -1)
    model.intercept_ = booster.predict(0 * X.head(1), output_margin=True).astype(float)
    return model
