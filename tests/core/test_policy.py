"""Points, knock-outs and derived features, on inputs whose answers can be stated by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from simple_models import GOOD, PAST, SAVE, THREE, linear, one, statuses
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import resp
from resp import ActionSet, Derived, Integer, Real

ONE_TRY = resp.Budget(points=1)
RATIO = ActionSet(
    {
        "debt": Real(min=0, direction="down", max_decrease="0.3 * debt"),
        "income": Real(mutable=False),
        "dti": Derived(formula="debt / income"),
    }
)
DEBTS = pd.DataFrame({"debt": [500.0, 700, 300], "income": 1000.0, "dti": [0.5, 0.7, 0.3]})
AT_MOST = [{"feature": "dti", "max": 0.43}]


def test_a_function_of_points():
    result = resp.explain(lambda X: 500 + 5 * X["savings"], THREE, SAVE, min_points=545)
    assert result.status.tolist() == ["single", "single", "approved"]
    assert result.advice()["suggested"].tolist() == [9, 9]
    assert result.advice(margin=5)["suggested"].tolist() == [10, 10]


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        (linear(0, savings=1), {"min_points": 545}, "gives no points"),
        (lambda X: X["savings"] > 6, {"min_points": 1}, "not True and False"),
        (lambda X: X["savings"].astype(str) + " points", {"min_points": 1}, "'2 points'"),
        (len, {"min_points": "545"}, "must be a number"),
        (len, {"min_points": 5, "threshold": 0.5}, "two cut-offs"),
        (len, {"threshold": 545}, "use min_points"),
    ],
)
def test_a_wrong_cut_off(model, settings, words):
    with pytest.raises(resp.ModelError, match=words):
        resp.explain(model, THREE, SAVE, **settings)


@pytest.mark.parametrize(
    "model", [linear(9, income=0), lambda X: X["income"] > 0], ids=["read", "function"]
)
def test_a_knock_out_on_a_ratio_that_the_model_does_not_read(model):
    result = resp.explain(model, DEBTS, RATIO, require=AT_MOST)
    assert result.status.tolist() == [
        "single",
        "undetermined" if callable(model) else "fixed",
        "approved",
    ]
    assert result.scores.loc[0].tolist() == pytest.approx(
        [80 / 150, 0, 0], abs=0.06 if callable(model) else 1e-8
    )
    assert result.advice().loc[0, ["suggested", "also"]].tolist() == [430, {"dti": 0.43}]


def test_a_result_keeps_its_policy_in_a_pickle():
    model = LinearRegression().fit(DEBTS, 600 - DEBTS["debt"] / 10)
    result = resp.explain(model, DEBTS, RATIO, min_points=560, require=AT_MOST)
    opened = pickle.loads(pickle.dumps(result))
    assert (opened.min_points, opened.require) == (560, AT_MOST)
    assert opened.advice().equals(result.advice()) and len(opened.advice()) == 1


def test_a_knock_out_that_nothing_mends_is_a_proof_for_a_black_box_too():
    X, actions = one(a=1.0, bankrupt="yes"), ActionSet({"a": Real(min=0, max=9)})
    result = resp.explain(
        lambda X: X["a"] > 5, X, actions, require=[{"feature": "bankrupt", "in": ["no"]}]
    )
    assert result.status.item() == "fixed"
    assert result.evidence.item() == "No action meets the rule that bankrupt is no."


def test_a_knock_out_met_only_at_the_very_end():
    X = DEBTS[:1].assign(debt=1000.0, dti=1.0)
    for most, status in ((0.7, "single"), (np.nextafter(0.7, 0), "fixed")):
        assert statuses(
            linear(9, income=0), X, RATIO, require=[{"feature": "dti", "max": most}], budget=ONE_TRY
        ) == [status]


def test_missing_values_and_codes_fail_a_range():
    X = pd.DataFrame({"savings": 9, "age": [np.nan, -9, 40]})
    actions = ActionSet({"age": Integer(mutable=False, special=[-9])})
    model = linear(0, savings=1)
    assert statuses(model, X, actions, require=[{"feature": "age", "max": 99}]) == [
        "fixed",
        "fixed",
        "approved",
    ]
    assert statuses(model, X, actions, require=[{"feature": "age", "in": [-9]}]) == [
        "fixed",
        "approved",
        "fixed",
    ]


@pytest.mark.parametrize(
    ("require", "words"),
    [
        ({"feature": "age", "min": 18}, "must be a list"),
        (["age >= 18"], "Rule 1 of require.*no dictionary"),
        ([{"feature": "age", "mni": 18}], "unknown key 'mni'"),
        ([{"feature": "aeg", "min": 18}], "missing 'aeg'.*Did you mean 'age'"),
        ([{"feature": "age", "in": ["adult"]}], "holds values such as 40"),
        ([{"feature": "age", "unchanged": True}], "if_then"),
        ([{"feature": "age", "min": 9, "max": 1}], "above max"),
    ],
)
def test_a_wrong_knock_out(require, words):
    with pytest.raises(resp.RespError, match=words):
        resp.explain(linear(0, savings=1), THREE, SAVE, require=require)


def test_a_stale_ratio_is_invalid_even_where_it_is_approved():
    result = resp.explain(linear(4, dti=-10), DEBTS.assign(dti=[0.3, 0.71, 0.3]), RATIO)
    assert result.status.tolist() == ["invalid", "invalid", "approved"]
    assert result.decision.tolist() == ["approved", "denied", "approved"]
    assert "dti is debt / income, which gives 0.5" in result.evidence[0]


def test_a_row_that_only_its_rounded_ratio_denies():
    X = DEBTS[:1].assign(dti=0.5000001)
    result = resp.explain(linear(9, income=0), X, RATIO, require=[{"feature": "dti", "max": 0.5}])
    assert result.status.item() == "invalid" and "worked out exactly" in result.evidence.item()


def test_a_zero_denominator_gives_a_missing_value_which_the_model_may_refuse():
    actions = RATIO.replace(income={"mutable": True, "min": 0, "max": 1000, "step": 500})
    past = pd.DataFrame({"dti": [np.nan, 0.1, 0.9] * 5})
    tree = DecisionTreeClassifier().fit(past, past["dti"].isna().astype(int))
    line = resp.explain(tree, DEBTS[:1], actions, budget=ONE_TRY).advice().iloc[0]
    assert line["suggested"] == 0 and np.isnan(line["also"]["dti"])
    X = pd.concat([DEBTS[:1], one(debt=450.0, income=900.0, dti=0.5)], ignore_index=True)
    result = resp.explain(linear(-9, dti=-1), X, actions)
    assert result.status.tolist() == ["invalid", "fixed"]
    assert "Narrow the action set" in result.evidence[0]


def test_a_formula_that_turns_back():
    """Approved for a from 4 to 6, which neither end of the range shows."""
    actions = ActionSet({"a": Real(min=0, max=10), "hill": Derived(formula="a * (10 - a)")})
    result = resp.explain(linear(-24, hill=1), one(a=0.0, hill=0.0), actions, budget=ONE_TRY)
    assert result.scores["a"].item() == pytest.approx(0.2) and set(result.details["method"]) == {
        "exact"
    }
    assert statuses(linear(-25.01, hill=1), one(a=0.0, hill=0.0), actions, budget=ONE_TRY) == [
        "fixed"
    ]


def test_a_budget_on_changes_holds_beside_a_missing_value():
    features = dict.fromkeys("abc", Integer(min=0, max=9))
    actions = ActionSet(features, [resp.Linear(terms=dict.fromkeys("abc", 1), max=2, on="changes")])
    points = actions.reachable({"a": 0, "b": 0, "c": np.nan})
    assert len(points) == 6 and (points["a"] + points["b"]).max() == 2


def test_a_calibrator_that_approves_no_one():
    model = CalibratedClassifierCV(LogisticRegression(), method="isotonic", cv=2, ensemble=False)
    model.fit(PAST, GOOD * (np.arange(len(GOOD)) % 3 == 0))
    assert statuses(model, THREE, SAVE, threshold=0.9, budget=ONE_TRY) == ["fixed"] * 3


def test_a_calibrator_that_reverses_its_model_is_bounded():
    backwards = FrozenEstimator(LogisticRegression().fit(PAST, 1 - GOOD))
    model = CalibratedClassifierCV(backwards).fit(PAST, GOOD)
    assert statuses(model, THREE, SAVE) == ["single", "single", "approved"]
    assert statuses(model, THREE, SAVE, threshold=0.99999, budget=ONE_TRY) == ["fixed"] * 3


def test_the_counterfactual_keeps_clear_of_a_zero_denominator():
    X = pd.DataFrame({"debt": 1.0, "income": [0.0, 1, 2, 4], "dti": [np.nan, 1, 0.5, 0.25]})
    model = DecisionTreeClassifier().fit(X[["dti"]], [0, 1, 1, 0])
    actions = RATIO.replace(income={"mutable": True, "direction": "up", "max_increase": 2})
    assert resp.explain(model, X[:1], actions).counterfactuals["income"].item() > 0.1
