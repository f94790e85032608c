"""The authors' randomised search: score ten draws on three splits, and keep the best."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold

from resp.paper import grids
from resp.paper.fitting import Recipe, Rows

METRICS = {"earlier": "accuracy", "later": "roc_auc"}
# The most trees in a forest while draws are compared. No draw has more than 2,000.
COMPARED_TREES = {"german": 2000, "heloc": 2000, "givemecredit": 30}


def splits(rows: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Three unshuffled, stratified splits into rows to fit and rows to check."""
    for fit, check in StratifiedKFold(3).split(*rows):
        yield rows.take(fit), rows.take(check)


def score(recipe: Recipe, fitted: Any, rows: Rows) -> float:
    """The metric that the recipe's search chooses by."""
    return float(get_scorer(METRICS[recipe.search])(fitted, *rows))


def cross_validate(recipe: Recipe, settings: dict, pairs: list[tuple[Rows, Rows]]) -> float:
    """The mean score of one draw over pairs of rows to fit and rows to check."""
    trees = COMPARED_TREES[recipe.data.name]
    scores = [score(recipe, recipe.fit(settings, fit, trees), check) for fit, check in pairs]
    return float(np.mean(scores))


def compare(recipe: Recipe) -> pd.DataFrame:
    """The score of each draw. The held-out fold is never read."""
    pairs = list(splits(recipe.rows(recipe.is_training)))
    draws = grids.draws(recipe.search, recipe.model)
    return pd.DataFrame(
        {
            "search": recipe.search,
            "dataset": recipe.data.name,
            "model": recipe.model,
            "fold": recipe.fold,
            "draw": range(len(draws)),
            "value": [round(cross_validate(recipe, settings, pairs), 8) for settings in draws],
        }
    )


def winner(scores: pd.DataFrame) -> dict:
    """The settings of the best draw of one search; of the first, if several are equal."""
    best = scores.loc[scores.value.idxmax()]
    return grids.draws(best.search, best.model)[best.draw]
