"""Seeded random action sets against brute force. RESP_TEST_SEEDS=1000 makes it a long hunt."""

import random

import brute_force
import numpy as np
import pandas as pd
import pytest
from random_cases import SEEDS, as_numbers, jumpy_model, random_case
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import resp
from resp.engine.options import options


def frame_of(spec, rows):
    words = {name: object for name, feature in spec["features"].items() if "values" in feature}
    return pd.DataFrame(rows).astype(words)


def as_set(spec, frame):
    return set(map(tuple, as_numbers(spec, frame).to_numpy()))


def assert_matches_brute_force(result, spec, rows, approves, side_effects="forced"):
    for place, row in enumerate(rows):
        status, scores = brute_force.explain(
            spec, row, lambda p: approves(frame_of(spec, p)), side_effects
        )
        assert result.status[place] == status
        if scores:
            assert result.scores.loc[place].to_dict() == pytest.approx(scores)
    for place in result.counterfactuals.index:
        point = result.counterfactuals.loc[[place]]
        every = frame_of(spec, [new for new, _ in brute_force.reachable(spec, rows[place])])
        assert approves(point).item() and as_set(spec, point) <= as_set(spec, every)


def assert_cheapest(result, spec, rows, approves):
    prices = {name: 1 + place / 7 for place, name in enumerate(spec["features"])}
    for line in result.cheapest(prices).itertuples():
        points = list(brute_force.reachable(spec, rows[line.row]))
        approved = approves(frame_of(spec, [new for new, _ in points]))
        costs = [
            sum(
                prices[n] * (1 if spec["features"][n]["type"] == "category" else abs(s))
                for n, s in own.items()
            )
            for _, own in points
        ]
        assert line.optimal and line.cost == pytest.approx(min(np.array(costs)[approved]))
        assert approves(frame_of(spec, [rows[line.row] | line.changes | line.also])).item()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_reachable_sets(seed):
    spec, rows = random_case(seed, n_rows=3)
    actions, X = resp.ActionSet.from_dict(spec), frame_of(spec, rows)
    for place in X.index.difference(actions.check(X)["row"]):
        expected = frame_of(spec, [new for new, _ in brute_force.reachable(spec, rows[place])])
        for method in ["auto", "grid"] + ["mip"] * (place == 0):
            found = actions.reachable(X.loc[[place]], method)
            assert len(found) == len(expected) and as_set(spec, found) == as_set(spec, expected)
        others = pd.concat([X, expected])
        others = others[(others.isna() == X.loc[place].isna()).all(axis=1).to_numpy()]
        inside = [tuple(p) in as_set(spec, expected) for p in as_numbers(spec, others).to_numpy()]
        assert actions.is_reachable(X.loc[[place]], others).tolist() == inside


@pytest.mark.parametrize("side_effects", ["forced", "any"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_scores_and_statuses(seed, side_effects):
    spec, rows = random_case(seed)
    model, actions = jumpy_model(spec, seed), resp.ActionSet.from_dict(spec)
    method = "grid" if seed % 4 == 0 else "auto"
    result = resp.explain(
        model, frame_of(spec, rows), actions, side_effects=side_effects, method=method
    )
    assert_matches_brute_force(result, spec, rows, model, side_effects)
    if side_effects == "forced":
        assert_cheapest(result, spec, rows, model)
        for line in result.advice().itertuples():
            row = rows[line.row]
            points = list(brute_force.reachable(spec, row))
            singles = [
                points[i]
                for i in brute_force.single_actions(spec, row, points, line.feature, "forced")
            ]
            approved = model(frame_of(spec, [new for new, _ in singles]))
            steps = {
                tuple(new.values()): abs(own[line.feature])
                for (new, own), yes in zip(singles, approved, strict=True)
                if yes
            }
            advised = tuple((row | line.also | {line.feature: line.suggested}).values())
            assert steps[advised] == min(steps.values()) or line.direction == "change"


@pytest.mark.parametrize("listed", [True, False], ids=["bounds", "solver"])
@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_proofs_from_the_structure(seed, listed, monkeypatch):
    if not listed:  # every block counts as too large, so the integer program must decide
        monkeypatch.setattr(options, "MOST_LISTED", 1)
    spec, rows = random_case(seed, n_rows=40)
    X = frame_of(spec, rows)
    words = list(X.select_dtypes(object))
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), words),
        remainder=SimpleImputer(keep_empty_features=True),
    )
    family = (
        RandomForestClassifier(5, max_depth=4, random_state=0) if seed % 2 else LogisticRegression()
    )
    score = as_numbers(spec, X) @ np.random.default_rng(seed).normal(size=5)
    model = make_pipeline(prepare, family).fit(X, score.rank(method="first") > 28)

    actions = resp.ActionSet.from_dict(spec)
    result = resp.explain(model, X[:8], actions, budget=resp.Budget(points=1))
    assert_matches_brute_force(result, spec, rows[:8], model.predict)
    assert_cheapest(result, spec, rows, model.predict)


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_order_and_company_change_nothing(seed):
    spec, rows = random_case(seed)
    model, X = jumpy_model(spec, seed), frame_of(spec, rows)
    first = resp.explain(model, X, resp.ActionSet.from_dict(spec))

    rng = random.Random(seed)
    features = dict(rng.sample(list(spec["features"].items()), 5))
    shuffled = resp.ActionSet(features, rng.sample(spec["constraints"], len(spec["constraints"])))
    some = X.iloc[rng.sample(range(len(X)), 4), rng.sample(range(5), 5)].assign(note=list("wxyz"))
    second = resp.explain(model, some, shuffled)

    assert second.status.equals(first.status[some.index])
    assert second.scores[X.columns].equals(first.scores.loc[some.index])
    found = second.counterfactuals[X.columns]
    assert found.equals(first.counterfactuals.loc[found.index])


def test_the_random_cases_reach_every_status():
    statuses = set()
    for seed in range(20):
        spec, rows = random_case(seed)
        actions = resp.ActionSet.from_dict(spec)
        statuses |= set(resp.explain(jumpy_model(spec, seed), frame_of(spec, rows), actions).status)
    assert statuses == {"approved", "single", "joint", "fixed", "invalid"}
