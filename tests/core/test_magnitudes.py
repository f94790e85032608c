"""Decimals, equalities that cancel and missing values, from 1e-9 to 1e12, in exact arithmetic."""

import random
from decimal import Decimal

import brute_force
import numpy as np
import pandas as pd
import pytest
from random_cases import SEEDS
from simple_models import linear

import resp
from resp.engine.options import options

# The size of a step, and how many of them the values are from 0.
SCALES = [
    ("1e-9", 10),
    ("1e-9", 10**6),
    ("0.01", 10**5),
    ("0.01", 10**9),
    ("0.1", 0),
    ("0.37", 10**3),
    ("1", 10**12),
    ("1000.1", 10**9),
]


class Ledger:
    """Amounts that add up to a total, under a shared cap and a condition, with a few rows."""

    def __init__(self, seed):
        rng = random.Random(seed)
        unit, distance = SCALES[seed % len(SCALES)]
        self.unit = unit = Decimal(unit)
        self.whole = whole = unit == 1
        base = {n: unit * rng.randint(distance // 2, distance) for n in ("a", "b", "c", "other")}
        rate = Decimal(rng.choice(["1", "2"] if whole else ["1", "0.3", "1.1"]))
        base["total"] = rate * base["a"] + base["b"] + base["other"]
        self.base = base

        def amount(name, steps, **keys):
            grid = [base[name] + unit * step for step in steps]
            return {"type": "integer" if whole else "real", "grid": grid, "step": unit} | keys

        sums = {rate * a + b for a in range(-3, 4) for b in range(-2, 3)}
        features = {
            "a": amount("a", range(4), min=base["a"], max=base["a"] + 3 * unit),
            "b": amount("b", range(3), direction="up", max=base["b"] + 2 * unit),
            "c": amount("c", range(-2, 4), max_increase=2 * unit, max_decrease=2 * unit),
            "other": amount("other", [0], mutable=False),
            "total": amount("total", sums | {s + rate for s in sums}, mutable=False),
            "flag": {"type": "binary"},
        }
        terms = {"a": rate, "b": 1, "other": 1, "total": -1}
        cap = base["a"] + base["c"] + rng.randint(1, 4) * unit
        rules = [
            {"kind": "link", "source": "a", "target": "total", "per_unit": rate},
            {"kind": "linear", "terms": terms, "min": 0, "max": 0},
            {"kind": "linear", "terms": {"a": 1, "c": 1}, "max": cap},
        ]
        if rng.random() < 0.7:  # without it, a step on b must be made up by one on a
            rules.append({"kind": "link", "source": "b", "target": "total", "per_unit": 1})
        if rng.random() < 0.5:
            then = rng.choice([{"feature": "flag", "min": 1}, {"feature": "b", "unchanged": True}])
            when = {"feature": "c", "min": base["c"] + rng.randint(1, 2) * unit}
            rules.append({"kind": "if_then", "if": when, "then": then})
        self.spec = {"features": features, "constraints": rules}

        self.rows = []
        for _ in range(3):
            a, c = rng.randint(0, 1), rng.randint(0, 1)
            steps = {"a": a, "b": 0, "c": c, "other": 0, "total": rate * a}
            row = {name: base[name] + unit * step for name, step in steps.items()} | {"flag": 0}
            if rng.random() < 0.3:
                row[rng.choice(list(base))] = np.nan
            self.rows.append(row)
        self.weights = {name: rng.choice([1, 1, 2, -1]) for name in ("a", "b", "c")}
        self.need = rng.randint(2, 7)

    def actions(self, without=()):
        def plain(value):
            if isinstance(value, dict):
                return {k: plain(v) for k, v in value.items() if k not in ("grid", *without)}
            if isinstance(value, list):
                return list(map(plain, value))
            return (int if self.whole else float)(value) if isinstance(value, Decimal) else value

        return resp.ActionSet.from_dict(plain(self.spec))

    def frame(self, points):
        return pd.DataFrame(points).astype(float)

    def approves(self, frame):
        """A sum over the steps from the base. It does not depend on the last digits."""
        base = pd.Series(self.base).astype(float)
        steps = ((frame[list(self.base)] - base) / float(self.unit)).round().fillna(0)
        return (steps[list(self.weights)] @ pd.Series(self.weights) >= self.need).to_numpy()

    def as_model(self):
        """The same decisions from a model that can be read, for rows that are complete."""
        shift = sum(weight * self.base[name] / self.unit for name, weight in self.weights.items())
        weights = {name: weight / float(self.unit) for name, weight in self.weights.items()}
        return linear(0.5 - self.need - float(shift), **weights)

    def truth(self, row):
        return brute_force.explain(self.spec, row, lambda p: self.approves(self.frame(p)))


def as_set(frame):
    return set(map(tuple, frame.fillna(-1).to_numpy()))


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_reachable_points_are_the_exact_decimals(seed):
    case = Ledger(seed)
    actions, X = case.actions(), case.frame(case.rows)
    rules, features = case.spec["constraints"], case.spec["features"]
    for place, row in enumerate(case.rows):
        valid = all(brute_force.holds(rule, features, row, row) for rule in rules)
        assert valid == actions.check(X.loc[[place]]).empty
        if valid:
            expected = case.frame([new for new, _ in brute_force.reachable(case.spec, row)])
            for method in ["grid"] + ["mip"] * (place == 0):
                assert as_set(actions.reachable(X.loc[[place]], method)) == as_set(expected)
            others = pd.concat([expected.assign(c=expected["c"] + float(case.unit) / 2), expected])
            inside = [point in as_set(expected) for point in map(tuple, others.fillna(-1).values)]
            assert actions.is_reachable(X.loc[[place]], others).tolist() == inside


@pytest.mark.parametrize("seed", range(SEEDS))
def test_scores_and_verdicts(seed, monkeypatch):
    case = Ledger(seed)
    X, truth = case.frame(case.rows), [case.truth(row) for row in case.rows]
    result = resp.explain(case.approves, X, case.actions())
    for place, (status, scores) in enumerate(truth):
        assert result.status[place] == status
        assert not scores or result.scores.loc[place].to_dict() == pytest.approx(scores)

    monkeypatch.setattr(options, "MOST_LISTED", 1)  # so the integer program must decide
    X, budget = X.dropna(subset=list(case.weights)), resp.Budget(points=1)
    expected = [truth[place][0] for place in X.index]
    assert resp.explain(case.as_model(), X, case.actions(), budget=budget).status.tolist() == (
        expected
    )
    if not case.whole:  # without steps, every point above is still reachable
        found = resp.explain(case.as_model(), X, case.actions(without=["step"])).status
        for status, before in zip(found, expected, strict=True):
            assert status in ("single", "joint") or before not in ("single", "joint")


def test_the_ledgers_reach_every_status():
    found = {case.truth(row)[0] for case in map(Ledger, range(12)) for row in case.rows}
    assert found >= {"single", "joint", "fixed", "invalid"}
