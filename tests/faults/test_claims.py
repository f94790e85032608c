"""Claims about advice, obstacles and proofs, and the limits on the work."""

import importlib
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from faults.common import EVERYONE, PAST, SAVE, by_brute_force, linear
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import resp
from resp import ActionSet, Binary, Category, Derived, Integer, Real, explain, reports


def test_cheapest_from_far_outside_the_range():
    """By default the fewest features come first, so `optimal` never has two where one would do."""
    actions = ActionSet(
        {
            "fee": Integer(min=0, max=2, direction="down"),
            "a": Integer(min=0, max=2),
            "b": Integer(min=0, max=2),
        }
    )
    model, X = linear(6.5, fee=-0.002, a=1, b=1), pd.DataFrame({"fee": [5000], "a": [0], "b": [0]})
    assert by_brute_force(model.predict, X, actions) == ["single"]
    best = explain(model, X, actions).cheapest().iloc[0]
    assert best.changes == {"fee": 2} and best.optimal


def test_obstacles_follow_one_outlier():
    """One more applicant does not change what stands in another's way."""
    model = linear(-6, savings=0.1, income=0.1, years=1)
    X = EVERYONE.assign(years=np.resize(range(8), len(EVERYONE)))
    outlier = pd.DataFrame({"savings": [0], "income": [100_000], "years": [0]})
    with pytest.warns(UserWarning, match="range of income, savings, years is taken from the rows"):
        usual = explain(model, X, SAVE).obstacles()
        more = explain(model, pd.concat([X, outlier], ignore_index=True), SAVE).obstacles()
    assert usual.features[0] == ("years",) and more.equals(usual)
    for line in usual[::9].itertuples():
        alone = explain(model, X.loc[[line.row]], SAVE).obstacles(reference=X)
        assert alone.features.item() == line.features


def test_obstacles_keep_to_the_bounds_whoever_is_outside_them():
    model = linear(-6, savings=0.1, income=0.1)
    actions = ActionSet(dict.fromkeys(PAST, Integer(min=0, max=10, mutable=False)))
    X = pd.DataFrame({"savings": [0, 0], "income": [0, 100]})
    line = explain(model, X, actions).obstacles().iloc[0]
    assert line.features == () and line.minimal


def test_no_set_is_not_claimed_where_freeing_takes_a_value_away():
    model = DecisionTreeClassifier().fit(
        pd.DataFrame({"a": [np.nan, np.nan, 0, 1], "b": [1, 0, 1, 1]}), [1, 0, 0, 0]
    )
    actions = ActionSet({"a": Integer(min=0, max=1, mutable=False), "b": Binary(mutable=False)})
    line = explain(model, pd.DataFrame({"a": [np.nan], "b": [0]}), actions).obstacles().iloc[0]
    assert line.features == ("b",) or not line.minimal


def test_fixed_only_on_the_grid():
    """Who is told to add a step learns that values between steps are not tried."""

    def model(X):
        return X.savings.between(510.001, 510.002)

    X, limits = pd.DataFrame({"savings": [0.0]}), {"direction": "up", "max": 1000}
    assert model(X + 510.0015).all()
    remedy = explain(model, X, ActionSet({"savings": Real(**limits)}), target=True).evidence.item()
    assert "give a step" in remedy and "between steps" in remedy
    result = explain(model, X, ActionSet({"savings": Real(step=100, **limits)}), target=True)
    assert result.status.item() == "fixed"
    for words in (result.evidence.item(), repr(result)):
        assert "no value between the declared steps of savings (100)" in words
    assert "between" not in repr(explain(lambda X: X.savings > 99, EVERYONE, SAVE))


@pytest.mark.parametrize("form", ["model", "function"])
def test_category_of_many_levels_in_memory(form):
    """The work holds a few batches at a time: here, at most 20."""
    shops = [f"shop {i}" for i in range(200)]
    past = PAST[:600].assign(shop=shops * 3, income=np.random.default_rng(0).normal(5, 3, 600))
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["shop"]), remainder=StandardScaler()
    )
    model = make_pipeline(encode, LogisticRegression()).fit(past, past.savings + past.income > 15)
    job = {
        "actions": ActionSet({"shop": Category(values=shops)}),
        "target": True,
        "budget": resp.Budget(memory_mb=4),
    }
    model = model if form == "model" else (lambda X, fitted=model: fitted.predict(X))
    explain(model, past.head(2), **job)  # so that no import is counted
    tracemalloc.start()
    try:
        result = explain(model, past.head(250), **job)
        reports.draft_notices(result.take(range(3)), reference=pd.concat([past] * 50))
        assert tracemalloc.get_traced_memory()[1] <= 20 * 4 * 2**20
    finally:
        tracemalloc.stop()


def test_no_module_that_holds_every_name():
    with pytest.raises(ImportError):
        importlib.import_module("resp.search")


def test_obstacles_marked_minimal_are_minimal_under_a_budget():
    """Freeing `loan` alone gives recourse."""
    model = LinearRegression().fit(pd.DataFrame({"spend": [0, 1]}), [0, 1])
    actions = resp.ActionSet(
        {
            "earn": resp.Integer(min=0, max=3, direction="up"),
            "spend": resp.Integer(min=0, max=3, direction="up"),
            "loan": resp.Integer(min=0, max=9, mutable=False),
            "dti": resp.Derived(formula="loan / (earn + 1)"),
        },
        [resp.Linear(terms={"spend": 1, "earn": -1}, max=0, on="changes")],
    )
    X = pd.DataFrame({"earn": [0], "spend": [0], "loan": [9], "dti": [9.0]})
    policy = {"min_points": 1.5, "require": [{"feature": "dti", "max": 0.4}]}
    assert explain(model, X, actions.replace(loan={"mutable": True}), **policy).status[0] == "joint"
    line = resp.explain(model, X, actions, **policy).obstacles().iloc[0]
    assert line.features == ("loan",) and line.minimal


def test_cheapest_action_changes_something():
    """A denied row's cheapest action steps on a feature, also beside a denominator of 0."""
    model = DecisionTreeClassifier().fit(pd.DataFrame({"r": [-1, 0, 1, 2.0]}), [0, 0, 1, 1])
    actions = resp.ActionSet(
        {
            "a": resp.Integer(min=0, max=4),
            "b": resp.Real(min=0, max=3000, max_increase=2),
            "r": resp.Derived(formula="(a - 4) / (b - 1000)"),
        },
        [resp.Linear(terms={"a": -1, "b": 1}, min=-2, on="changes")],
    )
    X = pd.DataFrame({"a": [1], "b": [1000.0], "r": [np.nan]})
    line = resp.explain(model, X, actions, require=[{"feature": "r", "min": 0}]).cheapest().iloc[0]
    assert line.changes == {"b": 999.999} and line.n_features == 1


def test_knocked_out_row_is_not_put_to_the_model():
    """With no income the ratio is missing and fails the rule: the row is denied, and `single`."""
    model = LogisticRegression().fit(pd.DataFrame({"dti": [0, 1, 2, 3.0]}), [1, 1, 0, 0])
    actions = resp.ActionSet(
        {
            "debt": resp.Integer(mutable=False),
            "income": resp.Integer(direction="up", max=9),
            "dti": resp.Derived(formula="debt / income"),
        }
    )
    X = pd.DataFrame({"debt": [2, 2], "income": [0, 1], "dti": [np.nan, 2.0]})
    result = resp.explain(model, X, actions, require=[{"feature": "dti", "max": 0.43}])
    assert result.status.tolist() == ["single", "single"], (
        result.status[0],
        result.decision[0],
        result.evidence[0],
    )


def test_a_missing_part_knocks_out_for_good_though_the_model_refuses_it():
    actions = ActionSet(
        {
            "debt": Real(min=0, direction="down"),
            "income": Real(mutable=False),
            "dti": Derived(formula="debt / income"),
        }
    )
    X = pd.DataFrame({"debt": [2.0, 2], "income": [np.nan, 1], "dti": [np.nan, 2.0]})
    result = explain(
        linear(1, income=1, dti=-1), X, actions, require=[{"feature": "dti", "max": 0.43}]
    )
    assert result.status.tolist() == ["fixed", "single"]


INTERRUPTED = """
import signal, threading
import lightgbm, numpy as np, pandas as pd, resp
from resp.engine.search import tree_search

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.integers(0, 21, (5000, 30))).add_prefix("x")
model = lightgbm.LGBMClassifier(n_estimators=300, verbose=-1, n_jobs=1)
model.fit(X, rng.integers(0, 2, 5000))
actions = resp.ActionSet({name: resp.Integer(min=0, max=20) for name in X})
explainer = resp.Explainer(model, actions, X, threshold=0.99999)
signal.signal(signal.SIGINT, signal.default_int_handler)
search = tree_search.search

def interrupted(*given):
    search(*given[:-1], given[-1]._replace(branches=1))  # so that it is compiled
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    return search(*given)

tree_search.search = interrupted
try:
    explainer.explain(X[:1])
except KeyboardInterrupt:
    print("stopped")
"""


def test_ctrl_c_stops_a_tree_search():
    assert subprocess.check_output([sys.executable, "-c", INTERRUPTED], text=True).split() == [
        "stopped"
    ]


def test_ctrl_c_inside_a_compiled_model_is_not_the_rows_fault():
    def model(X):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        explain(model, EVERYONE, SAVE)


def test_a_solver_that_cannot_be_loaded_is_named(monkeypatch):
    import resp.plain

    monkeypatch.setitem(sys.modules, "highspy", None)
    row = {"savings": 2}
    for solve in (lambda: SAVE.reachable(row, "mip"), lambda: resp.plain.reachable(SAVE, row)):
        with pytest.raises(resp.MissingExtraError, match="HiGHS cannot be loaded"):
            solve()
