"""What a user waits for before and after ``explain``, beside an earlier release."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import boxes
import families
import numpy as np
import pandas as pd
from environments import ask_release
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

import resp

ROWS, FIRST_ROWS, WIDTH = 3_000, 100, 200
LEVELS = (10, 100)
OUTPUTS = ["explain", "draft_notices", "html_report"]

Job = dict[str, Any]


def boosted() -> XGBClassifier:
    return XGBClassifier(n_estimators=300, max_depth=4, learning_rate=0.05, n_jobs=1)


def forest() -> RandomForestClassifier:
    return RandomForestClassifier(100, min_samples_leaf=5, random_state=boxes.SEED)


def job(model: Any, X: pd.DataFrame, y: Any, actions: resp.ActionSet, steps: list[str]) -> Job:
    """The cut-off denies two rows in five. The training data are the reference group."""
    model.fit(X, y)
    rows = X.sample(min(ROWS, len(X)), random_state=boxes.SEED)
    threshold = float(np.quantile(model.predict_proba(rows)[:, 1], 0.4))
    return {
        "model": model,
        "rows": rows,
        "reference": X,
        "actions": actions.to_dict(),
        "policy": {"target": 1, "threshold": threshold},
        "steps": steps,
        "warm": 30,
        "traces_memory": False,
    }


def raw(name: str, model: Callable[[], Any], steps: list[str]) -> Job:
    data = families.load(name)
    return job(model(), data.X, data.y, resp.ActionSet(data.features), steps)


def wide() -> Job:
    """Invented data, of which four features are mutable."""
    random = np.random.default_rng(boxes.SEED)
    X = pd.DataFrame(random.normal(size=(ROWS, WIDTH)).round(2)).add_prefix("x")
    y = (X @ (random.normal(size=WIDTH) * 0.9 ** np.arange(WIDTH)) + random.normal(size=ROWS)) > 0
    free = resp.Real(max_increase=0.3, max_decrease=0.3)
    actions = resp.ActionSet(dict.fromkeys(X.columns[:4], free))
    return job(boosted(), X, y.astype(int), actions, ["explain", "regions"])


def one_hot(levels: int) -> Job:
    """Invented data, with one mutable one-hot group and an amount."""
    random = np.random.default_rng(boxes.SEED)
    X = pd.get_dummies(pd.Series(np.arange(ROWS) % levels), prefix="job", dtype=int)
    group = resp.OneHot(features=list(X))
    features: dict[str, Any] = dict.fromkeys(X, resp.Binary())
    score = X @ random.normal(0, 0.3, levels)
    X["income"] = random.normal(size=ROWS).round(2)
    features["income"] = resp.Real(direction="up", max_increase=0.3)
    y = (score + 2 * X["income"] + random.normal(size=ROWS) > 0).astype(int)
    made = job(LogisticRegression(), X, y, resp.ActionSet(features, [group]), ["explain"])
    return made | {"warm": 2, "traces_memory": True}


def first_call() -> Job:
    made = raw("heloc", boosted, ["explain"])
    return made | {"rows": made["rows"][:FIRST_ROWS], "warm": 0}


CASES: dict[str, Callable[[], Job]] = {
    "heloc": partial(raw, "heloc", boosted, [*OUTPUTS, "regions"]),
    "givemecredit": partial(raw, "givemecredit", boosted, [*OUTPUTS, "regions"]),
    "forest": partial(raw, "heloc", forest, OUTPUTS),
    "wide": wide,
    **{f"levels-{levels}": partial(one_hot, levels) for levels in LEVELS},
    "first-call": first_call,
}


def compare(name: str) -> dict[str, Any]:
    made = CASES[name]()
    figures = {}
    # The earlier release needs many minutes for these, whose targets do not refer to it.
    for version in ["now"] if name in ("wide", "levels-100") else ["now", "before"]:
        with tempfile.TemporaryDirectory() as empty:
            cache = {} if made["warm"] else {"NUMBA_CACHE_DIR": empty}
            figures[version] = ask_release(version == "before", made, os.environ | cache)
    return figures
