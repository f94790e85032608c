"""Fit the paper's three kinds of model to given rows, and measure their AUC."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from resp.errors import require
from resp.paper.protocol import BALANCED, FOREST_TREES, SEED

__all__ = ["BALANCED", "auc", "train"]


def train(
    model: str, X: pd.DataFrame, y: pd.Series, settings: dict, balanced: bool, **boosting: Any
) -> Any:
    """A fitted ``"LR"``, ``"RF"`` or ``"XGB"``.

    `balanced` weights the two classes equally. `boosting` goes to XGBoost's ``fit``.
    """
    class_weight = "balanced" if balanced else None
    if model == "LR":
        unpenalised = LogisticRegression(
            C=np.inf, tol=1e-10, max_iter=10_000, class_weight=class_weight
        )
        return make_pipeline(StandardScaler(), unpenalised).fit(X, y)
    settings = {"random_state": SEED, **settings}
    if model == "RF":
        settings = {"n_estimators": FOREST_TREES, **settings}
        return RandomForestClassifier(**settings, class_weight=class_weight).fit(X, y)

    bad_weight = (y == 1).sum() / (y == 0).sum() if balanced else 1
    if "subsample" in settings:
        weights = np.ones(len(y))
    else:
        # Unless it samples rows, boosting only adds up over them: one can stand for its copies.
        copies = X.assign(label=y.to_numpy()).value_counts(sort=False).sort_index()
        rows, weights = copies.index.to_frame(index=False), copies.to_numpy(dtype=float)
        X, y = rows[X.columns], rows.label
    booster = require("xgboost", "paper").XGBClassifier(**settings, n_jobs=1)
    return booster.fit(X, y, sample_weight=weights * np.where(y == 0, bad_weight, 1), **boosting)


def auc(fitted: Any, X: pd.DataFrame, y: pd.Series) -> float:
    """The area under the ROC curve."""
    return float(roc_auc_score(y, fitted.predict_proba(X)[:, 1]))
