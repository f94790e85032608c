"""Random problems for ``explain``, each with a list of points that stands in for brute force."""

import itertools
import zlib

import brute_force
import numpy as np
import pandas as pd
from models import zoo

import resp
from resp.models import TreeModel, read_model

HUGE = 10**8  # income spans ten of these


class Case:
    """A model, an action set and some rows, all drawn from a seed.

    Kinds: "finite" has few steps; "as_wide" has the same, under a budget that sends them down
    the paths for wide features; "real" has continuous features; "huge" has 10^9 whole numbers.
    """

    KINDS = ("finite", "as_wide", "real", "huge")
    ROWS = 6

    def __init__(self, seed, kind, family, preprocessor=None):
        self.rng = np.random.default_rng(
            [seed, zlib.crc32(f"{kind}{family}{preprocessor}".encode())]
        )
        self.name = f"Case({seed}, {kind!r}, {family!r}, {preprocessor!r})"
        self.kind, self.unit = kind, HUGE if kind == "huge" else 1
        self.target, self.threshold = self.pick(0, 1), None
        self.linear = family in zoo.LINEAR
        X = self._fit(family, preprocessor)
        # A matrix product rounds one row differently from batch to batch.
        self.noise = self.linear * (1e-6 if X["income"].dtype == np.float32 else 1e-13)
        self.budget = resp.Budget(points=1, steps=2 if kind == "as_wide" else 1000)
        self.actions = self._actions(X)
        self.spec = self.actions.to_dict()

        valid = X[[self._is_valid(X.loc[[label]]) for label in X.index]]
        self.X = valid.iloc[np.argsort(self.approves(valid), kind="stable")[: self.ROWS]]
        structure = read_model(self.model, X[:20], self.target, None)
        self.splits = {name: _splits(structure, X, name) for name in self.wide}
        self.points = {label: self._points(self.X.loc[[label]]) for label in self.X.index}
        if hasattr(self.model, "predict_proba") and self.pick(True, True, False):
            self.threshold = self._close_call()

        rough = set()
        if structure:
            rough = set(np.array(structure.inputs.source, dtype=object)[~structure.inputs.smooth])
        self.must_settle = not rough & (set(X) if kind == "as_wide" else set(self.wide))
        prices = {name: self.rng.uniform(0.2, 3) for name in self.actions.mutable}
        self.costs = self.pick(None, prices | {"income": prices["income"] / self.unit})

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def approves(self, points):
        return zoo.approves(self.model, points, self.target, self.threshold)

    def is_reachable(self, row, points):
        slack = 2e-5 if points["income"].dtype == np.float32 else 1e-12 * max(100, self.unit / 100)
        return brute_force.are_reachable(self.spec, _as_decimals(row), points, slack)

    def _is_valid(self, row):
        features, values = self.spec["features"], _as_decimals(row)
        rules = self.spec["constraints"]
        return all(brute_force.holds(rule, features, values, values) for rule in rules)

    def single_actions(self, label, name):
        """The actions that the score of a feature counts, where every point is listed."""
        points, start = self.points[label], _as_decimals(self.X.loc[[label]])
        own = brute_force.own_steps(self.spec, start, points).round(4)
        changed = (points[name] != self.X.loc[label, name]).tolist()
        pairs = [
            ({name: start[name] if not moved else None}, {n: s for n, s in steps.items() if s})
            for moved, steps in zip(changed, own.to_dict("records"), strict=True)
        ]
        return points.iloc[
            list(brute_force.single_actions(self.spec, start, pairs, name, "forced"))
        ]

    def explain(self, X, threshold):
        settings = {"target": self.target, "threshold": threshold, "budget": self.budget}
        return resp.explain(self.model, X, self.actions, progress=False, **settings)

    def _fit(self, family, preprocessor):
        forms = [p for p in zoo.PREPROCESSORS if p != "sparse" or family not in zoo.NEEDS_DENSE]
        self.preprocessor = preprocessor or self.pick(None, None, None, self.pick(*forms))
        native = family in ("histogram", "xgboost") and not self.preprocessor
        X, y = zoo.applicants(
            seed := int(self.rng.integers(2**31)),
            missing=bool(self.preprocessor) or family in zoo.TAKES_MISSING,
            home=bool(self.preprocessor) or native,
        )
        if self.kind == "huge":
            X["income"] = (X["income"] * HUGE).round() + self.rng.integers(0, 1000, len(X))
        if self.kind == "real":
            X["age"] = X["age"].astype(float)
        if self.kind != "huge" and self.pick(False, False, False, True):
            X = X.astype(dict.fromkeys(zoo.NUMBERS, np.float32))
        if native:
            X["home"] = pd.Categorical(X["home"], zoo.HOMES)
        settings = {"enable_categorical": True} if native and family == "xgboost" else {}
        self.model = zoo.fit(family, X, y, self.preprocessor, seed, **settings)
        return X

    def _actions(self, X):
        pick, unit = self.pick, self.unit
        ways = ("up", "down", "both")
        reach = pick(1, 2, 10 if self.kind == "huge" else 2) * unit
        income = {
            "type": "integer" if self.kind == "huge" else "real",
            "min": 0,  # some rows start below it
            "max": 10 * unit,
            "max_increase": reach,
            "max_decrease": reach,
            "step": {"real": None, "huge": pick(1, 1, 7000)}.get(self.kind, pick(0.5, 0.25)),
            "special": pick([], [], [2 * unit]),
        }
        age = {"type": "real" if self.kind == "real" else "integer", "mutable": pick(True, False)}
        if age["mutable"]:
            age |= {"direction": "up", "max_increase": 3, "max": 30}
        cards = {"type": "integer", "min": 0, "max": 4, "special": pick([], [], [2], [4])}
        features = {
            "income": income | {"direction": pick(*ways)},
            "age": age,
            "cards": cards | {"direction": pick(*ways)},
            "owner": {"type": "binary", "direction": pick(*ways)},
        }
        if "home" in X and pick(True, False):
            features["home"] = {"type": "category", "values": zoo.HOMES}
        stops = {"saturates": age["mutable"] and pick(True, False)}
        unchanged = {"feature": "income", "unchanged": True}
        rules = [
            resp.Link(source="cards", target="age", per_unit=pick(1, -1), **stops),
            resp.Link(
                source="owner",
                target="income",
                per_unit=pick(1, -1) * unit,
                saturates=pick(True, False),
            ),
            resp.Linear(terms={"income": 1, "cards": pick(1, -1) * unit}, max=7 * unit),
            resp.Linear(terms={"income": 1 / unit, "age": -1}, min=-24),
            resp.IfThen(when={"feature": "owner", "min": 1}, then=unchanged),
            resp.IfThen(
                when={"feature": "income", "min": 6 * unit}, then={"feature": "cards", "max": 2}
            ),
        ]
        rules.append(resp.AtMost(changes=pick(1, 2)))
        if self.kind == "real":
            rules.append(resp.Link(source="income", target="age", per_unit=pick(0.5, -1), **stops))
        self.wide = {"real": ["income", "age"], "huge": ["income"]}.get(self.kind, [])
        chosen = self.rng.permutation(len(rules))[: pick(0, 1, 1, 2, 3)]
        return resp.ActionSet(features, [rules[index] for index in chosen])

    def _points(self, row):
        """Every reachable point; for a wide feature, a grid and both sides of every split."""
        values = {name: self._values(row, name) for name in self.actions.features}
        points = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
        points = row.iloc[[0] * len(points)].reset_index(drop=True).assign(**points)
        if self.kind == "real" and not self.actions.features["age"].mutable:
            age = _as_decimals(row)["age"]
            pushed = -self._own_steps(row, points.assign(age=age))["age"]
            points = points.assign(age=age + pushed).drop_duplicates()
        return points[self.is_reachable(row, points)].astype(row.dtypes)

    def _values(self, row, name):
        start, feature = _as_decimals(row)[name], self.actions.features[name]
        if pd.isna(start):
            return [start]
        if name in ("cards", "owner", "home"):
            return {"cards": range(5), "owner": range(2), "home": zoo.HOMES}[name]
        if name == "age":
            values, reach = start + np.arange(-4, 8), 8
        else:
            reach = feature.max_increase + self.unit
            spacing = self.unit / 2 if name in self.wide else feature.step
            values = start + np.arange(-reach, reach + spacing / 2, spacing)
            values = values.round(6)
        if name in self.wide:
            splits = self.splits[name][np.abs(self.splits[name] - start) <= reach]
            if self.kind == "huge":
                below = np.floor((np.r_[values, splits, 0] - start) / feature.step) * feature.step
                values = np.r_[values, start + below, start + below + feature.step]
            else:
                values = np.r_[values, splits - 1e-9, splits + 1e-9, 0]
        return np.unique(np.r_[start, values])

    def best(self, label):
        """The highest probability of the target among a row's points."""
        return float(self.model.predict_proba(self.points[label])[:, self.target].max())

    def _close_call(self):
        """A threshold that the best point of one row just meets, or just misses."""
        best = self.best(self.pick(*self.X.index))
        if not 0.001 < best < 0.999:
            return 0.6
        if self.linear:  # a solver cannot tell a near tie
            return best + self.pick(-1, 1) * (10 * self.noise if self.kind == "finite" else 1e-4)
        return self.pick(best, np.nextafter(best, 1))

    def line(self, row, name):
        """A dense, even grid of the steps on one unconstrained feature."""
        start, feature = row[name].item(), self.actions.features[name]
        low = -(feature.max_decrease or 0) * (feature.direction != "up")
        high = (feature.max_increase or 0) * (feature.direction != "down")
        low = max(low, -np.inf if feature.min is None else feature.min - start)
        high = min(high, np.inf if feature.max is None else feature.max - start)
        steps = low + (high - low) * (np.arange(2000) + 0.5) / 2000
        if feature.step:
            steps = np.rint(steps / feature.step) * feature.step
        points = row.iloc[[0] * len(steps)].assign(**{name: start + steps})
        return points[self.is_reachable(row, points) & (steps != 0) & pd.notna(start)]

    def _own_steps(self, row, points):
        return brute_force.own_steps(self.spec, _as_decimals(row), points)

    def step_sizes(self, row, points):
        """The size of the own step on each mutable feature."""
        single = row["income"].dtype == np.float32
        sizes = self._own_steps(row, points).abs().astype(float).round(5 if single else 11)
        if "home" in self.actions.features:
            sizes["home"] = (points["home"] != row["home"].item()).astype(float)
        return sizes[list(self.actions.mutable)]


def _as_decimals(row):
    """The row as a dictionary, in which a float32 0.1 is 0.1."""
    return {
        name: float(str(column.to_numpy()[0])) if column.dtype == np.float32 else column.item()
        for name, column in row.items()
    }


def _splits(structure, X, name):
    """The raw values at which a tree splits on a feature, to within rounding."""
    if not isinstance(structure, TreeModel):
        return np.zeros(0)
    grid = np.linspace(X[name].min(), X[name].max(), 2)
    ends = structure.inputs(X.iloc[[0, 0]].assign(**{name: grid}))
    nodes = (structure.left >= 0) & (np.abs(structure.threshold) < 1e300)
    column, threshold = structure.column[nodes], structure.threshold[nodes]
    between = (ends[0, column] <= threshold) != (ends[1, column] <= threshold)
    column, threshold = column[between], threshold[between]
    low, high = np.full(len(column), grid[0]), np.full(len(column), grid[1])
    rows = X.iloc[[0] * len(column)]
    for _ in range(36 if len(column) else 0):
        middle = (low + high) / 2
        value = structure.inputs(rows.assign(**{name: middle}))[np.arange(len(column)), column]
        as_at_low = (value <= threshold) == (ends[0, column] <= threshold)
        low, high = np.where(as_at_low, middle, low), np.where(as_at_low, high, middle)
    return np.unique(np.floor(high) if X[name].max() > HUGE else low)
