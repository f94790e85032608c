"""Bad input raises an error that names the cause, and nothing is lost."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import resp

BIT = {"type": "binary"}
COUNT = {"type": "integer", "min": 0, "max": 5}
ACTIONS = resp.ActionSet({"a": COUNT, "b": BIT})
X = pd.DataFrame({"a": [0, 1, 4, 5], "b": [0, 1, 0, 1]})
MODEL = LogisticRegression().fit(X, ["bad", "bad", "good", "good"])


def link(source, target, per_unit=1):
    return {"kind": "link", "source": source, "target": target, "per_unit": per_unit}


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (COUNT | {"directon": "up"}, "'a': unknown key 'directon'. Did you mean 'direction'"),
        (COUNT | {"min": 9}, r"min \(9\) is above max \(5\)"),
        (COUNT | {"mutable": "false"}, "mutable = 'false'"),
        (COUNT | {"max": "5"}, "max = '5'"),
        (COUNT | {"max": float("nan")}, "max = nan"),
        (COUNT | {"step": 0.5}, "step = 0.5"),
        (COUNT | {"max_decrease": -1}, "max_decrease = -1 .* greater than 0"),
        (COUNT | {"direction": "upwards"}, "'upwards'"),
        ({"type": "integr"}, "Did you mean 'integer'"),
        ({"min": 0}, "no key 'type'"),
        ({"type": "real", "min": 0}, "move up without limit"),
        ({"type": "category"}, "'values' is missing"),
        ({"type": "category", "values": ["x", "x"]}, "'x' twice"),
        ({"type": "category", "values": ["x"], "direction": "up"}, "no order"),
    ],
)
def test_bad_feature(feature, message):
    with pytest.raises(resp.ActionSetError, match=message):
        resp.ActionSet({"a": feature})


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([link("years", "agee")], "'agee' is not among the features. Did you mean 'age'"),
        ([link("years", "age"), link("age", "years")], "cycle: .*age -> years"),
        ([link("age", "age")], "cycle"),
        ([link("years", "age", 0.5)], "fractional"),
        ([link("home", "age")], "'home' is of type category"),
        ([{"kind": "onehot"}], "Did you mean 'one_hot'"),
        ([{"kind": "one_hot", "features": ["age"]}], "takes only: binary"),
        ([{"kind": "linear", "terms": {"age": 1}}], "min or max"),
        ([{"kind": "if_then", "if": {"feature": "age", "mn": 1}, "then": {}}], "unknown key 'mn'"),
        (
            [
                {
                    "kind": "if_then",
                    "if": {"feature": "home", "in": ["Own"]},
                    "then": {"feature": "age", "min": 1},
                }
            ],
            "Did you mean 'own'",
        ),
        (
            [{"kind": "transitions", "features": ["age"], "allowed": [{"from": [0, 1], "to": []}]}],
            "one value for each",
        ),
    ],
)
def test_bad_constraint(constraints, message):
    features = {
        "years": COUNT,
        "age": COUNT,
        "home": {"type": "category", "values": ["own", "rent"]},
    }
    with pytest.raises(resp.ActionSetError, match=message):
        resp.ActionSet(features, constraints)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"format = 2\n[features]", "format = 2 is unknown"),
        (b"format = 1\n[feature]", "Did you mean 'features'"),
        (b"format = ", "not valid TOML"),
        (b"format = 1\nmax = 10,000\n[features]", r"line 2.*\n    max = 10,000\n {12}\^"),
        (b"format = 1\n# \x81", "is not UTF-8"),
        (b"", "no features"),
        (b"\xef\xbb\xbf", "no features"),
        (b"\xef\xbb\xbf# caf\xe9", "is not UTF-8"),
        (b"[features]\n[constraints]\nkind = 'link'", r"\[\[constraints\]\]"),
    ],
)
def test_bad_file(tmp_path, content, message):
    (path := tmp_path / "actions.toml").write_bytes(content)
    with pytest.raises(resp.ActionSetError, match=f"actions.toml: .*{message}"):
        resp.ActionSet.from_toml(path)


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ('type = "integer", min = 0, max = 10.000', "max = 10.000 is read as 10.*10_000"),
        ('type = "integer", min = 0, max = 2.500', "max = 2.5 is a fraction"),
        ('type = "real", min = 0, max = 1, step = 5', "step = 5 is more than the 1"),
        ('type = "real", direction = "up", max_increase = 2, step = 5', "more than the 2"),
        ('type = "category", values = ["a, b, c"]', r"values = \['a', 'b', 'c'\]"),
    ],
)
def test_a_likely_slip_gets_a_warning(tmp_path, feature, message):
    (path := tmp_path / "actions.toml").write_text(f"[features]\na = {{ {feature} }}")
    with pytest.warns(UserWarning, match=f"Feature 'a': .*{message}") as caught:
        resp.ActionSet.from_toml(path)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": X[["a"]]}, "missing 'b'"),
        ({"X": X.rename(columns={"b": "B"})}, "Did you mean 'B'"),
        ({"X": X[["a", "b", "b"]]}, "'b' is duplicated"),
        ({"X": X.to_numpy()}, "DataFrame"),
        ({"target": 1}, r"target=1 is not among the model's classes, \['bad', 'good'\]"),
        ({"model": MODEL.predict, "target": 1}, "another type"),
        ({"model": MODEL.predict, "target": "Good"}, "spells that label 'good'"),
        ({"model": lambda X: X["a"] > 9, "target": "good"}, "another type"),
        ({"model": lambda X: X["a"] / 9, "target": 1}, "set threshold"),
        ({"model": lambda X: X["a"], "threshold": 0.5}, "must give probabilities"),
        ({"model": MODEL.predict, "threshold": 0.5}, "must give probabilities"),
        ({"model": MODEL.predict_proba, "threshold": 0.5}, "one value for each row"),
        ({"model": lambda X: X["a"] * np.nan, "target": 1}, "missing label"),
        ({"model": LogisticRegression()}, "Fit it first"),
        (
            {"model": LinearSVC().fit(X, [0, 0, 1, 1]), "target": 1, "threshold": 0.5},
            "no predict_proba",
        ),
        ({"model": "model.pkl"}, "classifier or a function"),
        ({"threshold": 70}, "between 0 and 1"),
        ({"side_effects": "all"}, "'forced' or 'any'"),
        ({"method": "cplex"}, "'cplex' is unknown"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"seed": None}, "seed=None"),
        ({"actions": "actions.toml"}, "from_toml"),
    ],
)
def test_bad_call(changes, message):
    with pytest.raises(resp.RespError, match=message):
        resp.explain(**{"model": MODEL, "X": X, "actions": ACTIONS, "target": "good"} | changes)


def test_a_target_that_a_function_never_gives_is_doubted():
    with pytest.warns(UserWarning, match="never target='approved'"):
        resp.explain(MODEL.predict, X, ACTIONS, target="approved")


def test_a_model_without_names_warns_of_another_column_order():
    model = LogisticRegression().fit(X.to_numpy(), [0, 0, 1, 1])
    with pytest.warns(UserWarning, match="without column names"):
        resp.explain(model, X[["b", "a"]], ACTIONS)


@pytest.mark.parametrize("rows", [slice(0), slice(2, 4)], ids=["empty", "all approved"])
def test_nothing_to_explain(rows):
    result = resp.explain(MODEL, X[rows], ACTIONS, target="good")
    assert len(result.status) == len(result.scores) == len(X[rows])
    assert list(result.scores) == list(result.counterfactuals) == ["a", "b"]
    assert result.reasons().empty and result.advice().empty and result.cheapest().empty
    assert result.details.empty and f"0 of {len(X[rows])} rows" in str(result)


def test_x_is_never_modified_even_by_the_model():
    def vandal(frame):
        approved = frame["a"] > 3
        frame["a"] = -1
        return approved

    mine = X.copy()
    result = resp.explain(vandal, mine, ACTIONS)
    assert mine.equals(X)
    mine["a"] = 99
    assert result.counterfactuals["a"].tolist() == [4, 4]


@pytest.mark.parametrize("bad", [0.5, "many", np.inf, np.nan])
def test_one_invalid_row_does_not_stop_the_others(bad):
    result = resp.explain(MODEL, pd.DataFrame({"a": [0, bad, 5], "b": 0}), ACTIONS, target="good")
    assert result.status.tolist() == ["single", "invalid", "approved"]
    assert ("no a" if bad != bad else repr(bad)) in result.evidence[1]


def test_an_unknown_category_that_the_model_refuses():
    homes = pd.DataFrame({"home": ["own", "rent", "boat"]})
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(homes[:2], [1, 0])
    result = resp.explain(
        model, homes, resp.ActionSet({"home": resp.Category(values=["own", "rent"])})
    )
    assert result.status.tolist() == ["approved", "single", "invalid"]


def test_an_action_set_cannot_be_changed():
    actions = ACTIONS.with_constraints(resp.Linear(terms={"a": 1}, max=3))
    with pytest.raises(TypeError):
        actions.features["c"] = resp.Binary()
    with pytest.raises(TypeError):
        actions.constraints[0].terms["a"] = 2
    with pytest.raises(AttributeError):
        actions.constraints = ()
    with pytest.raises(ValueError, match="frozen"):
        actions.features["a"].max = 9
    assert pickle.loads(pickle.dumps(actions)) == actions


@pytest.mark.parametrize(
    "keys", [{"max": 6}, {"min": -1}, {"type": "real"}, {"max": None, "max_increase": 1}]
)
def test_tighten_refuses_to_loosen(keys):
    with pytest.raises(resp.ActionSetError, match="loosens"):
        ACTIONS.tighten(a=keys)


def test_a_row_that_the_model_refuses_does_not_stop_the_notices():
    result = resp.explain(MODEL, X.assign(a=[0, np.nan, 4, 5]), ACTIONS, target="good")
    notices = resp.reports.draft_notices(result)
    assert notices.table["status"].tolist() == ["single"]
    assert notices.review["status"].tolist()[-1] == "invalid"


def test_sparse_dummies():
    result = resp.explain(MODEL, X.astype({"b": "Sparse[int]"}), ACTIONS, target="good")
    assert result.scores.equals(resp.explain(MODEL, X, ACTIONS, target="good").scores)
