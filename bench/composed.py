"""Proofs for composed models, on raw data with four mutable features and with twelve."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import boxes
import category_encoders
import families
import numpy as np
from feature_engine.outliers import Winsorizer
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    PowerTransformer,
    QuantileTransformer,
    StandardScaler,
)

import resp
from resp.models.classifier import Classifier

ROWS, TRAINING_ROWS = 500, 5_000
MUTABLE = (4, 12)
SHIFT = 0.25  # how far each further feature can move either way, in standard deviations


def load(name: str) -> families.Data:
    """Give Me Some Credit has ten columns, so it gains two amounts that are drawn at random."""
    data = families.load(name)
    X = data.X.sample(TRAINING_ROWS, random_state=boxes.SEED)
    if name == "givemecredit":
        random = np.random.default_rng(boxes.SEED)
        for amount in ("Savings", "Rent"):
            X[amount] = random.lognormal(7 + 0.3 * data.y[X.index]).round()
    return data._replace(X=X, y=data.y[X.index])


def action_set(data: families.Data, count: int) -> resp.ActionSet:
    """The four features of ``families``, and then those with the most values."""
    features = dict(data.features)
    codes = [96, 98] if "age" in data.X else [-8, -7]
    others = data.X.drop(columns=list(features)).nunique().sort_values(kind="stable").index[::-1]
    for name in others[: count - len(features)]:
        limit = SHIFT * data.X[name].clip(0, data.X[name].quantile(0.99)).std()
        if name == data.coded:
            features[name] = resp.Integer(min=0, max_increase=1, max_decrease=1)
        else:
            features[name] = resp.Real(min=0, max_increase=limit, max_decrease=limit, special=codes)
    return resp.ActionSet(features)


def models(data: families.Data) -> Iterator[tuple[str, Any]]:
    linear = partial(LogisticRegression, max_iter=1000)
    trees = partial(HistGradientBoostingClassifier, max_depth=4, random_state=boxes.SEED)
    network = partial(MLPClassifier, early_stopping=True, random_state=boxes.SEED)
    members = [("linear", make_pipeline(StandardScaler(), linear())), ("trees", trees())]
    amounts = [name for name in data.X if (data.X[name] >= 0).all()]
    logs = make_column_transformer(
        (FunctionTransformer(np.log1p), amounts), remainder="passthrough"
    )
    woe = category_encoders.WOEEncoder(cols=[data.coded])
    yield "log1p, linear", make_pipeline(logs, StandardScaler(), linear())
    yield "PowerTransformer, linear", make_pipeline(PowerTransformer(), linear())
    yield "QuantileTransformer, boosting", make_pipeline(QuantileTransformer(), trees())
    yield "Clipping scaler, linear", make_pipeline(MinMaxScaler(clip=True), linear())
    caps = Winsorizer("quantiles", tail="right", fold=0.01)
    yield "Winsorizer, WoE, linear", make_pipeline(caps, woe, StandardScaler(), linear())
    yield "PCA, linear", make_pipeline(StandardScaler(), PCA(8), linear())
    regressor = HistGradientBoostingRegressor(max_depth=4, random_state=boxes.SEED)
    yield (
        "Transformed target",
        TransformedTargetRegressor(regressor, func=np.log1p, inverse_func=np.expm1),
    )
    yield (
        "Explainable boosting",
        ExplainableBoostingClassifier(interactions=10, outer_bags=2, n_jobs=1),
    )
    yield "Boosting, calibrated over five folds", CalibratedClassifierCV(trees())
    yield "Soft vote", VotingClassifier(members, voting="soft")
    yield "Stack", StackingClassifier(members, cv=3)
    yield "Network, 100 units", make_pipeline(StandardScaler(), network())
    yield "Network, 64 and 32 units", make_pipeline(StandardScaler(), network((64, 32)))


def job(data: families.Data, model: Any, count: int) -> Any:
    """Each cut-off denies two rows in five."""
    X = data.X[:ROWS]
    if hasattr(model, "classes_"):
        policy = {"threshold": float(np.quantile(Classifier(model, X).score(X), 0.4))}
    else:
        policy = {"min_points": float(np.quantile(model.predict(X), 0.4))}
    return partial(resp.explain, model, X, action_set(data, count), progress=False, **policy)


def compare(name: str) -> dict[str, Any]:
    """For each model and action set: the CPU time of ``explain``, and the rows that it leaves."""
    data = load(name)
    figures: dict[str, Any] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for label, model in models(data):
            model.fit(data.X, data.y)
            for count in MUTABLE:
                seconds, result = boxes.clocked(job(data, model, count), 1)
                denied = result.status[result.status != "approved"]
                figures.setdefault(label, {})[str(count)] = {
                    "seconds": seconds,
                    "denied": len(denied),
                    "unsettled": int(denied.isin(["undetermined", "invalid"]).sum()),
                }
    return figures
