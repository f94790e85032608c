"""Inputs on which rounding, a generous bound or a tiny price could give a wrong answer."""

import itertools

import numpy as np
import pandas as pd
import pytest
from simple_models import linear, one, statuses
from sklearn.tree import DecisionTreeClassifier

import resp
from resp import ActionSet, Binary, IfThen, Integer, Linear, Link, Real
from resp.engine.options import options

UP = Real(direction="up", max_increase=500)
WAGES = ActionSet(
    {"wage": UP, "savings": UP, "other": Real(mutable=False), "total": Real(mutable=False)},
    [
        Link(source="wage", target="total", per_unit=1),
        Linear(terms={"wage": 1, "other": 1, "total": -1}, min=0, max=0),
        Linear(terms={"wage": 1, "savings": 1}, max=3000),
    ],
)
LENDER = linear(-2900, wage=1, other=0, total=0, savings=1)


def test_a_rule_that_cancels_in_cents():
    cents = np.random.default_rng(0).integers(0, 100, (8, 2))
    wage, other = 200_000 + np.r_[10, cents[:, 0]], 30_000 + np.r_[20, cents[:, 1]]
    X = pd.DataFrame({"wage": wage, "other": other, "total": wage + other, "savings": 20_000}) / 100
    assert set(statuses(LENDER, X, WAGES)) == {"joint"}


@pytest.mark.parametrize(("miss", "status"), [(1e-9, "joint"), (0.01, "invalid")])
def test_a_total_may_miss_by_its_last_digits_but_not_by_a_cent(miss, status):
    X = one(wage=2000.10, other=300.20, total=2300.30 + miss, savings=200.0)
    assert statuses(LENDER, X, WAGES) == [status]


@pytest.mark.parametrize("method", ["grid", "mip"])
def test_listing_a_rule_that_cancels(method):
    still = Real(mutable=False)
    actions = ActionSet(
        {"a": Real(direction="up", max_increase=1, step=0.5), "b": still, "t": still},
        [
            Link(source="a", target="t", per_unit=1),
            Linear(terms={"a": 1, "b": 1, "t": -1}, min=0, max=0),
        ],
    )
    points = actions.reachable({"a": 0.1, "b": 0.2, "t": 0.3}, method)
    assert points["t"].tolist() == [0.3, 0.8, 1.3]


def test_links_that_cancel_move_nothing():
    still = Real(mutable=False)
    links = [("a", "b", 0.1), ("a", "c", 0.2), ("b", "t", 1), ("c", "t", 1), ("a", "t", -0.3)]
    actions = ActionSet(
        {"a": Integer(min=0, max=10**9), "b": still, "c": still, "t": still},
        [Link(source=s, target=t, per_unit=rate) for s, t, rate in links]
        + [Linear(terms={"t": 1}, max=0)],
    )
    result = resp.explain(linear(-9e8, a=1), one(a=0, b=0.0, c=0.0, t=0.0), actions)
    assert result.scores["a"].item() == pytest.approx(0.1)


CENTS = Real(direction="up", step=0.01, max_increase=0.04)
STILL = Real(mutable=False)


@pytest.mark.parametrize(
    ("b", "rules", "row"),
    [
        (STILL, [], {"a": 2e11, "b": 0.0}),
        (STILL, [Link(source="a", target="b", per_unit=1)], {"a": 0.0, "b": 2e11}),
        (STILL, [Linear(terms={"a": 1, "b": 1}, max=2e11 + 0.02)], {"a": 0.0, "b": 2e11}),
        (Real(direction="up", max_increase=0.01), [], {"a": 0.0, "b": 1e15}),
    ],
    ids=["value", "link", "rule", "continuous"],
)
def test_a_step_that_rounding_could_hide_is_refused(b, rules, row):
    X = pd.DataFrame([row, {"a": 0.0, "b": 0.0}])
    actions = ActionSet({"a": CENTS, "b": b}, rules)
    result = resp.explain(lambda X: (X["a"] > 0.015) & (X["a"] < 1), X, actions)
    assert result.status.tolist() == ["invalid", "single"]
    assert "larger step" in result.evidence[0]
    with pytest.raises(resp.DataError, match="larger step"):
        actions.single_actions(row, "a")


def test_a_step_that_float32_would_lose_is_refused():
    actions = ActionSet({"a": Integer(direction="up", max_increase=1)})
    X = one(a=2.0**24).astype("float32")
    assert "astype" in resp.explain(lambda X: X["a"] > 2**24, X, actions).evidence.item()
    assert statuses(lambda X: X["a"] > 2**24, X.astype(float), actions) == ["single"]


@pytest.mark.parametrize("value", [10**12, 2**53 - 10])
def test_whole_numbers_are_compared_exactly(value):
    features = {"a": Integer(direction="up", max_increase=5), "x": Real(min=0, max=1, step=0.5)}
    rule = IfThen(when={"feature": "x", "min": 0}, then={"feature": "a", "max": value + 2})
    actions, X = ActionSet(features, [rule]), one(a=value, x=0.0)
    points = pd.DataFrame({"a": value + np.arange(-1, 4), "x": 0.5})
    assert actions.is_reachable(X, points).tolist() == [False, True, True, True, False]
    assert resp.explain(lambda X: X["a"] == value + 1, X, actions).advice()["change"].item() == 1


def test_a_whole_number_that_a_float_cannot_hold_is_refused():
    actions = ActionSet({"a": Integer(direction="up", max_increase=5)})
    assert "2**53" in actions.check(one(a=2**53 + 1))["rule"].item()


CORNERS = pd.DataFrame({"a": [0.0, 0, 80, 80], "b": [0.0, 80, 0, 80]})
BOTH_ABOVE_40 = DecisionTreeClassifier().fit(CORNERS, [0, 0, 0, 1])


@pytest.mark.parametrize("feature", [Real, Integer])
@pytest.mark.parametrize("most", [10**3, 10**9, 10**12, 10**18])
@pytest.mark.parametrize(("cap", "status"), [(90, "joint"), (79, "fixed")])
def test_a_generous_bound_costs_no_verdict(feature, most, cap, status):
    features = dict.fromkeys("ab", feature(min=0, max=most))
    actions = ActionSet(features, [Linear(terms={"a": 1, "b": 1}, max=cap)])
    assert statuses(BOTH_ABOVE_40, one(a=10.0, b=10.0), actions) == [status]


def test_recourse_is_found_under_bounds_that_no_rule_narrows():
    X = pd.DataFrame(itertools.product([0.0, 80, 120], repeat=2), columns=["a", "b"])
    model = DecisionTreeClassifier().fit(X, (X["a"] == 80) & (X["b"] == 80))
    features = dict.fromkeys("abc", Real(min=0, max=1e12))
    actions = ActionSet(features, [Linear(terms={"a": 1, "b": -2, "c": -1e-3}, min=-1, max=1)])
    result = resp.explain(model, one(a=10.0, b=5.0, c=0.0), actions, target=True)
    assert result.status.item() in ("single", "joint")
    actions = ActionSet(features, [Linear(terms={"a": 1, "b": 1, "c": -1}, max=20)])
    result = resp.explain(model, one(a=10.0, b=5.0, c=0.0), actions, target=True)
    assert result.status.item() == "joint"


def test_a_generous_bound_does_not_blur_a_forced_step():
    actions = ActionSet(
        {"income": Real(min=0, max=1e9), "aid": Binary()},
        [IfThen(when={"feature": "income", "max": 100}, then={"feature": "aid", "max": 0})],
    )
    point = actions.single_actions({"income": 50.0, "aid": 0}, "aid")
    assert 100 < point["income"].item() < 100.001


@pytest.mark.parametrize("scale", [1e-12, 1e-8, 1, 1e12])
def test_the_cheapest_action_does_not_depend_on_the_currency(scale, monkeypatch):
    monkeypatch.setattr(options, "MOST_LISTED", 1)  # so the integer program must decide
    rng, names = np.random.default_rng(0), list("abcdefghijkl")
    gains, prices = rng.integers(50, 200, (2, len(names)))
    actions = ActionSet(
        dict.fromkeys(names, Binary()), [Linear(terms=dict.fromkeys(names, 1), max=10)]
    )
    model = linear(-900.5, **dict(zip(names, gains, strict=True)))
    result = resp.explain(model, one(**dict.fromkeys(names, 0)), actions)
    line = result.cheapest(dict(zip(names, prices * scale, strict=True))).iloc[0]
    points = np.array(list(itertools.product([0, 1], repeat=len(names))))
    least = (points @ prices)[(points @ gains > 900) & (points.sum(axis=1) <= 10)].min()
    assert line["optimal"] and line["cost"] / scale == pytest.approx(least)


def test_a_generous_bound_does_not_make_a_dear_action_optimal():
    actions = ActionSet(dict.fromkeys("ab", Real(min=0, max=1e9)))
    line = resp.explain(BOTH_ABOVE_40, one(a=10.0, b=10.0), actions).cheapest({"a": 1, "b": 1})
    assert line["cost"].item() == pytest.approx(60, abs=0.6)


def test_an_approved_point_of_measure_zero_is_flagged():
    actions = ActionSet({"income": Real(direction="up", max_increase=2000)})
    result = resp.explain(linear(5000, income=-1), one(income=3000.0), actions, target=0)
    line = result.details.iloc[0]
    assert (result.status.item(), line["method"], line["low"]) == ("single", "point", 0)
    assert result.advice()["suggested"].item() == 5000


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("step", "per_unit", "push"),
    [
        (0.1, 10, 1),
        (0.7, 10, 7),
        (0.3, 10, 3),
        (0.07, 100, 7),
        (12, 0.0833333333, 1),
        (49, 1 / 49, 1),
    ],
)
def test_a_link_into_whole_numbers_pushes_by_whole_numbers(step, per_unit, push, sign):
    """c may be 1 only after all three steps on a, which take b to its bound."""
    end = sign * 3 * push
    features = {
        "a": resp.Real(min=0, max=round(3 * step, 2), step=step),
        "b": resp.Integer(min=min(0, end), max=max(0, end), mutable=False),
        "c": resp.Binary(),
        "d": resp.Binary(),
    }
    rules = [
        resp.Link(source="a", target="b", per_unit=sign * per_unit),
        resp.IfThen(when={"feature": "c", "min": 1}, then={"feature": "b", "in": [end]}),
    ]
    actions = resp.ActionSet(features, rules)
    row = dict.fromkeys(features, 0)
    lists = [actions.reachable(row, method) for method in ("grid", "mip")]
    for points in (*lists, resp.plain.reachable(actions, row)):
        assert len(points) == 10 and actions.is_reachable(row, points).all()

    tied = resp.Linear(terms={"w": 1, "c": 1}, max=1.5)  # so that the block cannot be listed
    wide = resp.ActionSet(features | {"w": resp.Real(min=0, max=1)}, [*rules, tied])
    model = linear(-1.5, a=0, b=0, c=1, d=1, w=0.1)
    assert resp.explain(model, pd.DataFrame([row | {"w": 0}]), wide).status.item() == "joint"
