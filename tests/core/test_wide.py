"""Continuous features, huge integer ranges, and blocks too large to list."""

import numpy as np
import pandas as pd
import pytest
from brute_force import members
from random_cases import SEEDS, as_numbers, random_case
from scipy.stats import binomtest
from simple_models import linear, one
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import resp
from resp import ActionSet, Binary, IfThen, Integer, Linear, Link, OneHot, Real, Thermometer


def band(name, low, high):
    """A tree that approves ``low < x <= high``."""
    X = pd.DataFrame({name: [low - 1, low + 1, high - 1, high + 1]})
    return DecisionTreeClassifier(random_state=0).fit(X, [0, 1, 1, 0])


def detail(result, feature):
    return result.details.set_index("feature").loc[feature]


INCOME = ActionSet({"income": Real(direction="up", max_increase=2000)})


def test_linear_score_comes_from_the_crossing_point():
    result = resp.explain(linear(-4500, income=1), one(income=3000.0), INCOME)
    assert result.scores["income"].item() == pytest.approx(0.25, abs=1e-12)
    assert detail(result, "income")["method"] == "exact"
    assert result.advice()["suggested"].item() == 4500.01


def test_tree_score_comes_from_the_splits():
    result = resp.explain(band("income", 3500, 3600), one(income=3000), INCOME)
    assert result.scores["income"].item() == pytest.approx(0.05, abs=1e-6)
    advice = result.advice().iloc[0]
    assert advice["suggested"] == 3500.01 and advice["denied_again"]


@pytest.mark.parametrize("step", [1, 7])
def test_a_billion_steps_are_counted_exactly(step):
    actions = ActionSet({"n": Integer(min=0, max=10**9, step=step, special=[999_999_994])})
    result = resp.explain(linear(-750_000_000, n=1), one(n=0), actions)
    assert detail(result, "n")["actions"] == 10**9 // step - 1
    assert detail(result, "n")["approved"] == 10**9 // step - 750_000_000 // step - 1
    assert result.advice()["suggested"].item() == (750_000_000 // step + 1) * step


@pytest.mark.parametrize(
    ("cut", "status"), [(5000, "fixed"), (5001, "fixed"), (4999.999, "single")]
)
def test_the_end_of_the_range_decides(cut, status):
    assert resp.explain(linear(-cut, income=1), one(income=3000.0), INCOME).status.item() == status


def test_black_box_is_sampled_with_an_interval():
    result = resp.explain(lambda X: X["income"] > 4500, one(income=3000.0), INCOME)
    line = detail(result, "income")
    interval = binomtest(int(line["approved"]), int(line["actions"])).proportion_ci()
    assert line["method"] == "sampled" and line["low"] < 0.25 < line["high"]
    assert (line["low"], line["high"]) == pytest.approx((interval.low, interval.high))
    assert result.advice()["suggested"].item() == 4500.01


def test_intervals_cover_the_truth_at_their_level():
    X = pd.DataFrame({"income": np.linspace(2600, 4400, 400)})
    details = resp.explain(lambda X: X["income"] > 4500, X, INCOME).details
    truth = (X["income"] - 2500) / 2000
    assert 0.92 < ((details["low"] <= truth) & (truth <= details["high"])).mean() < 0.995


def test_a_sample_depends_on_the_seed_but_not_on_the_batch():
    def score(X, seed=0):
        return resp.explain(lambda X: X["income"] > 4500, X, INCOME, seed=seed).scores["income"]

    X = pd.DataFrame({"income": [2900.0, 3000.0, 3100.0]})
    assert score(X)[1] == score(X[1:2].assign(other="x"))[1]
    assert not score(X).equals(score(X, seed=1))


def test_a_sample_never_proves_fixed():
    result = resp.explain(lambda X: X["income"] > 9000, one(income=3000.0), INCOME)
    assert result.status.item() == "undetermined" and "tries" in result.evidence.item()


def test_an_action_that_the_sample_missed_is_named():
    result = resp.explain(lambda X: X["income"] >= 5000, one(income=3000.0), INCOME)
    assert result.status.item() == "single" and detail(result, "income")["approved"] == 0
    assert result.reasons()["feature"].tolist() == ["income"]
    assert result.advice()["suggested"].item() == 5000


def test_exact_or_sampled_is_decided_for_each_feature():
    actions = ActionSet({"income": INCOME.features["income"], "n": Integer(min=0, max=3)})
    result = resp.explain(lambda X: X["n"] > 2, one(income=1.0, n=0), actions)
    assert result.details["method"].tolist() == ["sampled", "exact"]


def test_a_link_from_a_continuous_feature():
    actions = ActionSet(
        {"savings": Real(direction="up", max_increase=1000), "cash": Real(mutable=False, min=0)},
        [Link(source="savings", target="cash", per_unit=-0.5)],
    )
    X = one(savings=0.0, cash=400.0)  # the cash runs out at a step of 800
    result = resp.explain(linear(-801, savings=1, cash=1), X, actions)
    assert result.status.item() == "fixed"
    result = resp.explain(linear(-700, savings=1, cash=1), X, actions)
    assert result.scores["savings"].item() == pytest.approx(200 / 800)
    assert result.advice()["also"].item() == {"cash": pytest.approx(99.995)}


BUDGETED = ActionSet(
    {"a": Real(min=0, max=10), "b": Real(min=0, max=10), "c": Real(min=0, max=10)},
    [Linear(terms={"a": 1, "b": 1}, max=10)],
)


def test_a_forced_continuous_feature_moves_as_little_as_it_can():
    result = resp.explain(linear(-8, a=1, b=0, c=0), one(a=2.0, b=6.0, c=0.0), BUDGETED)
    line, point = detail(result, "a"), result.counterfactuals.iloc[0]
    assert line["method"] == "sampled" and line["low"] < 0.2 < line["high"]
    assert point["a"] + point["b"] == pytest.approx(10)


@pytest.mark.parametrize(("cut", "status"), [(20.5, "fixed"), (19.5, "joint")])
def test_the_solver_settles_tied_continuous_features(cut, status):
    result = resp.explain(linear(-cut, a=1, b=1, c=1), one(a=1.0, b=1.0, c=1.0), BUDGETED)
    assert result.status.item() == status and "integer program" in result.evidence.item()


def test_cheapest_continuous_action():
    result = resp.explain(linear(-19.5, a=1, b=1, c=1), one(a=1.0, b=1.0, c=1.0), BUDGETED)
    line = result.cheapest({"a": 3, "b": 2, "c": 1}).iloc[0]
    assert line["changes"] == {"b": 8.51, "c": 10} and line["optimal"]
    guess = resp.explain(lambda X: X.sum(axis=1) > 19.5, result.X, BUDGETED).cheapest().iloc[0]
    assert not guess["optimal"] and guess["cost"] == pytest.approx(1.65, abs=0.01)


def test_a_forced_discrete_feature_keeps_the_score_exact():
    actions = ActionSet(
        {"hours": Real(min=0, max=40), "employed": Binary()},
        [IfThen(when={"feature": "employed", "max": 0}, then={"feature": "hours", "max": 0})],
    )
    result = resp.explain(linear(-35, hours=1, employed=5), one(hours=0.0, employed=0), actions)
    assert detail(result, "hours")["method"] == "exact"
    assert result.scores["hours"].item() == pytest.approx(0.25)
    assert result.advice()["also"].item() == {"employed": 1}


def test_tenths_add_up():
    actions = ActionSet({"rate": Real(max=0.3, step=0.1, direction="up")})
    for method in ("grid", "mip"):
        assert actions.reachable({"rate": 0.0}, method)["rate"].tolist() == [0, 0.1, 0.2, 0.3]


@pytest.mark.parametrize("method", ["grid", "mip"])
def test_thirty_levels_do_not_cost_two_to_the_thirty(method):
    names = [f"level_{i:02}" for i in range(30)]
    X = one(**{name: int(name == names[0]) for name in names})
    for tie in (OneHot(features=names), Thermometer(features=names)):
        actions = ActionSet(dict.fromkeys(names, Binary()), [tie])
        assert len(actions.reachable(X, method)) == 30 + isinstance(tie, Thermometer)
        assert resp.explain(lambda X: X["level_29"] == 1, X, actions).scores["level_29"].item() == 1


def test_auto_gives_a_huge_but_empty_grid_to_the_solver():
    huge = Integer(min=0, max=10**7)
    actions = ActionSet({"a": huge, "b": huge}, [Linear(terms={"a": 1, "b": 1}, max=3)])
    assert len(actions.reachable({"a": 0, "b": 0}, "grid")) == 10  # the rule narrows the grid
    huge = Integer(min=-(10**7), max=10**7)
    diamond = [Linear(terms={"a": 1, "b": sign}, min=-2, max=2) for sign in (1, -1)]
    actions = ActionSet({"a": huge, "b": huge}, diamond)
    assert len(actions.reachable({"a": 0, "b": 0})) == 13
    with pytest.raises(resp.BudgetError, match="too many points"):
        actions.reachable({"a": 0, "b": 0}, "grid")


def test_a_block_of_a_trillion_points():
    names = list("abcdefghijkl")
    actions = ActionSet(
        dict.fromkeys(names, Integer(min=0, max=9)), [Linear(terms=dict.fromkeys(names, 1), max=20)]
    )
    X = one(**dict.fromkeys(names, 1))
    for cut, status in (20, "fixed"), (19.5, "single"):
        result = resp.explain(linear(-cut - 0.25, **dict.fromkeys(names, 1)), X, actions)
        assert result.status.item() == status


def test_forty_switches():
    names = [f"s{i}" for i in range(40)]
    actions, X = ActionSet(dict.fromkeys(names, Binary())), one(**dict.fromkeys(names, 0))
    never, all_on = (
        linear(-40.5, **dict.fromkeys(names, 1)),
        linear(-39.5, **dict.fromkeys(names, 1)),
    )
    assert resp.explain(never, X, actions).status.item() == "fixed"
    assert resp.explain(never.predict, X, actions).status.item() == "undetermined"
    assert resp.explain(all_on.predict, X, actions).status.item() == "joint"


def test_requests_that_have_no_answer():
    with pytest.raises(resp.ActionSetError, match="'income' is continuous"):
        INCOME.reachable({"income": 1.0})
    with pytest.raises(resp.ActionSetError, match="'a' is continuous"):
        resp.explain(lambda X: X["a"] > 5, one(a=1.0, b=1.0, c=1.0), BUDGETED, side_effects="any")
    with pytest.raises(resp.ActionSetError, match="fractional"):
        ActionSet(
            {"a": Real(min=0, max=1), "n": Integer(mutable=False)},
            [Link(source="a", target="n", per_unit=1)],
        )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_wide_integers_agree_with_listing_every_step(seed):
    """The same action set, once as stretches of a line and once step by step."""
    spec, rows = random_case(seed, n_rows=30)
    X = as_numbers(spec, pd.DataFrame(rows))
    wide = [name for name, feature in spec["features"].items() if feature["type"] == "integer"]
    pushed = {rule.get("target") for rule in spec["constraints"]}
    for name, feature in spec["features"].items():
        # Keep to one feature with several steps: a second would move only as little as it can.
        feature["mutable"] &= name == wide[0] or feature["type"] == "binary" and name not in pushed
        if "values" in feature:
            spec["features"][name] = {"type": "integer", "mutable": False}
            spec["constraints"] = [
                c for c in spec["constraints"] if name not in members(c, spec["features"])
            ]
    model = DecisionTreeClassifier(random_state=0) if seed % 2 else LogisticRegression()
    model.fit(X, (X @ np.random.default_rng(seed).normal(size=5)).rank(method="first") > 20)

    actions = ActionSet.from_dict(spec)
    listed = resp.explain(model, X, actions)
    lined = resp.explain(model, X, actions, budget=resp.Budget(steps=1, points=1))
    assert (lined.status == "fixed").equals(listed.status == "fixed")
    assert "undetermined" not in set(lined.status)
    mine = lined.details["feature"] == wide[0]
    if any(rule.get("saturates") for rule in spec["constraints"]):  # a stop bends the line
        np.testing.assert_allclose(lined.scores[wide[0]], listed.scores[wide[0]], atol=0.1)
        mine &= lined.details["method"] != "sampled"
    pd.testing.assert_frame_equal(lined.details[mine], listed.details[mine])


def test_float32_counterfactuals_keep_to_links_and_strict_rules():
    actions = ActionSet(
        {
            "income": Real(min=0, max=10),
            "cards": Integer(max=4, direction="up"),
            "age": Real(mutable=False),
        },
        [
            IfThen(when={"feature": "income", "min": 6}, then={"feature": "cards", "max": 2}),
            Link(source="income", target="age", per_unit=0.37),
        ],
    )
    X = one(income=6.3, cards=1, age=24.0).astype({"income": "float32", "age": "float32"})
    point = resp.explain(lambda X: X["cards"] > 3, X, actions).counterfactuals
    assert point["income"].item() < 6 and actions.is_reachable(X, point).item()


def test_a_missed_action_that_forces_another_step_is_single():
    rule = IfThen(when={"feature": "x", "min": 4000}, then={"feature": "y", "min": 1})
    for feature, model, target in [
        (Integer(min=0, max=5000), lambda X: X["x"] >= 5000, 1),
        (Real(min=0, max=5000), linear(5000, x=-1, y=0), 0),
    ]:
        actions = ActionSet({"x": feature, "y": Binary()}, [rule])
        result = resp.explain(model, one(x=0, y=0), actions, target=target)
        assert result.status.item() == "single"
        assert result.advice()[["column", "suggested", "also"]].values.tolist() == [
            ["x", 5000, {"y": 1}]
        ]


def test_the_evidence_names_a_feature_that_makes_a_read_model_a_black_box():
    X = pd.DataFrame({"income": [0.0, 1e5]})
    model = make_pipeline(FunctionTransformer(np.cos), LogisticRegression()).fit(X, [0, 1])
    model[-1].intercept_[:] = -9
    assert "'income' reaches the model" in resp.explain(model, X[:1], INCOME).evidence.item()
