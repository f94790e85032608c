"""LIME's weights for the columns of a raw table."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from resp.errors import DataError, ModelError, did_you_mean, require
from resp.models.classifier import DEFAULT_TARGET
from resp.reports.attributions.task import Task, check_count

POINTS_PER_CALL = 100_000


def lime_values(
    model: Any,
    X: pd.DataFrame,
    background: pd.DataFrame,
    *,
    target: Any = DEFAULT_TARGET,
    samples: int = 1000,
    categorical: Sequence[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """The weight of each feature in a linear fit to the model's probability around a row.

    This is lime's tabular explainer, with every feature kept and none discretised. For a number,
    LIME gives a slope per standard deviation, which says nothing about this applicant's value.
    We keep its size, and make it negative if the value is on the worse side of the
    background's mean. A missing number has no side, and gets 0. So does every feature of a row
    so far from the background that LIME gives its points no weight.

    Parameters
    ----------
    model : classifier or function
        A function takes a DataFrame, and returns numbers that are higher nearer to approval.
    X : pandas.DataFrame
        The rows to explain, usually the denied ones. Equal rows are explained once.
    background : pandas.DataFrame
        The rows from whose means, spreads and category shares LIME draws its points.
    target : default 1
        The class that means approval.
    samples : int, default 1000
        Points for each row.
    categorical : list of str
        Numeric columns to draw from their observed values, as strings, booleans and categories
        always are. Other numbers are drawn from a normal distribution.
    seed : int, default 0

    Returns
    -------
    pandas.DataFrame
        With X's index and columns. Negative is adverse; a column that the model does not read
        holds 0.

    Examples
    --------
    >>> import pandas as pd
    >>> from resp.reports import lime_values
    >>> X = pd.DataFrame({"debt": [0, 2], "savings": [0, 2]})
    >>> lime_values(lambda rows: rows.savings - 3 * rows.debt, X, X).round(1)
       debt  savings
    0   3.0     -1.0
    1  -3.0      1.0
    """
    check_count(samples, "samples", least=2)
    check_count(seed, "seed", least=0)
    task = Task(model, X, background, target)
    if not len(task.X):
        return task.spread(np.empty((0, len(task.columns))))
    numbers = _numeric_positions(
        task, [categorical] if isinstance(categorical, str) else categorical
    )

    matrix, sides = task.codes.astype(float), np.ones((len(task.rows), len(task.columns)))
    for j in numbers:
        column = task.table.iloc[:, j].astype(float)
        mean = column.iloc[: task.n_background].mean()
        matrix[:, j] = column.fillna(mean)
        sides[:, j] = np.sign(matrix[task.n_background :, j] - mean)
    if not np.isfinite(matrix).all():
        name = task.columns[np.isfinite(matrix).all(axis=0).argmin()]
        raise DataError(f"LIME cannot draw values for {name!r}, which holds an infinite value.")

    task.check_scorable(task.rows)
    known, rows = np.split(matrix, [task.n_background])
    lime = _Lime(known, numbers, samples)
    seeds, own_scores = task.row_seeds(seed), task.score(task.rows)
    weights = np.empty(rows.shape)
    size = max(1, POINTS_PER_CALL // samples)
    for start in range(0, len(rows), size):
        batch = range(start, min(start + size, len(rows)))
        points = np.concatenate([lime.draw(rows[i], seeds[i]) for i in batch])
        scores = _score_points(task, task.decode(points, numbers)).reshape(len(batch), samples)
        scores[:, 0] = own_scores[batch]  # the first point is the row, missing values and all
        for i, row_scores in zip(batch, scores, strict=True):
            weights[i] = lime.fit(rows[i], seeds[i], row_scores)
    return task.spread(weights * sides)


class _Drawn(Exception):
    """Stops lime once it has drawn its points."""


class _Lime:
    """lime's explainer in two halves, so that one call of the model serves many rows.

    Both halves start from the same seed, and so draw the same points.
    """

    def __init__(self, background: np.ndarray, numbers: frozenset[int], samples: int):
        self.samples = samples
        self.random = np.random.RandomState(0)
        self.explainer = require("lime.lime_tabular", "paper").LimeTabularExplainer(
            background,
            mode="regression",
            categorical_features=[j for j in range(background.shape[1]) if j not in numbers],
            discretize_continuous=False,
            feature_selection="none",
            random_state=self.random,
        )

    def draw(self, row: np.ndarray, seed: int) -> np.ndarray:
        drawn = []

        def keep(points: np.ndarray) -> None:
            drawn.append(points)
            raise _Drawn

        self.random.seed(seed)
        with suppress(_Drawn):
            self.explainer.explain_instance(row, keep, num_samples=self.samples)
        return drawn[0]

    def fit(self, row: np.ndarray, seed: int, scores: np.ndarray) -> np.ndarray:
        self.random.seed(seed)
        found = self.explainer.explain_instance(
            row, lambda _: scores, num_samples=self.samples, model_regressor=_Ridge()
        )
        return np.array([weight for _, weight in sorted(found.local_exp[1])])


class _Ridge:
    """lime's default regressor, less scikit-learn's input checks, which cost more than the fit."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> None:
        centre, level = (np.average(part, axis=0, weights=sample_weight) for part in (X, y))
        centred = X - centre
        weighted = centred.T * sample_weight
        self.coef_ = np.linalg.solve(
            weighted @ centred + np.eye(len(centre)), weighted @ (y - level)
        )
        self.intercept_ = level - centre @ self.coef_

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_ + self.intercept_

    def score(self, *_: Any, **__: Any) -> float:
        return np.nan  # lime asks how good the fit is, and we do not report that


def _numeric_positions(task: Task, categorical: Sequence[str]) -> frozenset[int]:
    for name in categorical:
        if name not in task.X.columns:
            hint = did_you_mean(name, task.X.columns)
            raise DataError(f"categorical names {name!r}, which is not a column of X.{hint}")
    return frozenset(
        j
        for j, (name, column) in enumerate(task.table.iloc[: task.n_background].items())
        if column.dtype.kind in "iuf" and name not in categorical and column.notna().any()
    )


def _score_points(task: Task, points: pd.DataFrame) -> np.ndarray:
    try:
        return task.score(points)
    except ValueError as error:
        cause = str(error.__cause__ or error)[:200]
        raise ModelError(
            f"The model failed on LIME's random points ({cause}). They hold fractions and negative "
            "numbers: name the columns that cannot take those in categorical=[...]."
        ) from error
