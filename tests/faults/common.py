"""A small population, and a folder in which to run the command."""

import contextlib
import io
import itertools
import re
import tempfile
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import resp
from resp import ActionSet, Integer
from resp.cli import main

# Most cases share one population: those with savings + income above about 10 repay.
RANDOM = np.random.default_rng(0)
PAST = pd.DataFrame(RANDOM.integers(0, 11, (4000, 2)), columns=["savings", "income"])
GOOD = (PAST.savings + PAST.income + RANDOM.logistic(size=len(PAST)) > 10).astype(int)
EVERYONE = pd.DataFrame(list(itertools.product(range(11), repeat=2)), columns=PAST.columns)
SAVE = ActionSet({"savings": Integer(max=10, direction="up")})
ONE_STEP_EACH = ActionSet(dict.fromkeys(PAST, Integer(max=10, direction="up", max_increase=1)))


def linear(intercept, **weights):
    model = LogisticRegression().fit(pd.DataFrame({name: [0, 1] for name in weights}), [0, 1])
    model.coef_, model.intercept_ = (
        np.array([list(weights.values())], float),
        np.array([intercept], float),
    )
    return model


def attempt(call):
    """What the call returns (None if it refuses), and what it refuses or warns with."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = call()
        except resp.RespError as error:
            return None, str(error)
    return value, " ".join(str(warning.message) for warning in caught)


def by_brute_force(approves, X, actions):
    """Each row's status, from the model's own answer at every reachable point."""
    statuses = []
    for at in range(len(X)):
        start = X.iloc[[at]]
        moves = actions.reachable(start[list(actions.features)].iloc[0].to_dict())
        points = (
            start.iloc[[0] * len(moves)]
            .reset_index(drop=True)
            .assign(**moves.reset_index(drop=True))
        )
        n_changed = (points[moves.columns].to_numpy() != start[moves.columns].to_numpy()).sum(
            axis=1
        )
        fewest = n_changed[np.asarray(approves(points), dtype=bool)].min(initial=99)
        statuses.append({0: "approved", 1: "single", 99: "fixed"}.get(fewest, "joint"))
    return statuses


def assert_statuses(call, truth):
    assert call().status.tolist() == truth


class Job:
    """A folder with a table, a model and an action set, in which to run `resp explain`."""

    def __init__(self, model, X, actions, reference=None):
        self._temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self._temporary.name)
        self.ids = pd.Series([f"ID{at:04}X" for at in range(len(X))], X.index)
        self.put(X)
        joblib.dump(model, self.folder / "model.joblib")
        actions.to_toml(self.folder / "actions.toml")
        self.options = ["--id", "id", "--actions", "actions.toml"]
        if reference is not None:
            reference.to_csv(self.folder / "past.csv", index=False)
            self.options += ["--reference", "past.csv"]

    def put(self, X):
        X.assign(id=self.ids).to_csv(self.folder / "table.csv", index=False)

    def run(self, options, model="model.joblib"):
        command = ["explain", "table.csv", "--model", model, *self.options, *options.split()]
        with contextlib.chdir(self.folder), contextlib.redirect_stderr(io.StringIO()) as said:
            self.code = main(command)
        self.said = said.getvalue()
        return self

    def told(self, pattern):
        return bool(re.search(pattern, self.said, re.IGNORECASE))

    def refused(self, pattern):
        return bool(self.code) and self.told(pattern)

    def text(self, name):
        path = self.folder / name
        return path.read_text(encoding="utf-8") if path.exists() else ""

    def table(self, name):
        assert self.text(name), f"no {name}: {self.said.strip().splitlines()[-1:]}"
        return pd.read_csv(io.StringIO(self.text(name)), keep_default_na=False).set_index("row")

    def written_to(self, name="letters.html"):
        return {each for each in self.ids if each in self.text(name)}
