"""Obstacles and regions, against brute force over the whole domain of small problems."""

import itertools
import pickle

import brute_force
import numpy as np
import pandas as pd
import pytest
from models import lenders
from random_cases import SEEDS, as_numbers, random_case
from simple_models import GOOD, PAST, SAVE, THREE, linear
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import resp
from resp.engine.lockout import confined
from resp.engine.lockout import starts as listed_starts
from resp.teaching import toy

pytestmark = pytest.mark.filterwarnings("ignore:Feature '.*'. step", "ignore:The model never saw")


def frame_of(spec, rows):
    words = {name: object for name, feature in spec["features"].items() if "values" in feature}
    return pd.DataFrame(rows).astype(words)


def random_result(seed, constrained=True):
    spec, rows = random_case(seed, n_rows=60)
    spec["constraints"] *= constrained
    for feature in list(spec["features"].values())[seed % 2 :: 2]:
        feature["mutable"] = False
    X = frame_of(spec, rows)
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), list(X.select_dtypes(object))),
        remainder=SimpleImputer(keep_empty_features=True, add_indicator=True),
    )
    forest = RandomForestClassifier(5, max_depth=4, random_state=0)
    score = as_numbers(spec, X) @ np.random.default_rng(seed).normal(size=5)
    model = make_pipeline(prepare, forest if seed % 4 < 2 else LogisticRegression())
    model.fit(X, score.rank(method="first") > 42)
    return spec, rows, resp.explain(model, X, resp.ActionSet.from_dict(spec), threshold=0.55)


def best_chances(result, spec, rows):
    """For each row, the highest probability among the points that it reaches."""
    points = [[new for new, _ in brute_force.reachable(spec, row)] for row in rows]
    chances = result.model.predict_proba(frame_of(spec, sum(points, [])))[:, 1]
    return pd.Series(chances).groupby(np.repeat(range(len(rows)), list(map(len, points)))).max()


def everyone(spec):
    """More applicants than are possible: also out of range, missing, and against the rules."""
    values = [
        [*(f.get("values") or (range(-3, 9) if f["type"] == "integer" else (0, 1))), np.nan]
        + [code for code in f.get("special", ()) if code < -3]
        for f in spec["features"].values()
    ]
    return [dict(zip(spec["features"], row, strict=True)) for row in itertools.product(*values)]


@pytest.mark.parametrize("exactly", [True, False], ids=["listed", "by_ranges"])
@pytest.mark.parametrize("seed", range(SEEDS // 5))
def test_every_possible_applicant_in_a_region_is_fixed(seed, exactly, monkeypatch):
    if not exactly:
        monkeypatch.setattr(listed_starts, "MOST_PATTERNS", 0)
    spec, rows, result = random_result(seed)
    regions, rows = result.regions(3), everyone(spec)
    inside = np.zeros(len(rows), dtype=bool)
    for region in regions:
        inside |= region.contains(frame_of(spec, rows)).to_numpy()
        covered = region.contains(result.X)
        assert covered.sum() == region.rows > 0 and (result.status[covered] == "fixed").all()
    assert regions or not exactly or "fixed" not in set(result.status)
    if regions:
        assert best_chances(result, spec, list(itertools.compress(rows, inside))).max() < 0.55


def test_regions_reach_beyond_the_rows_that_they_grew_from():
    spec, _, result = random_result(0)
    (region,) = result.regions(1)
    assert region.contains(frame_of(spec, everyone(spec))).sum() > 2 * region.rows


@pytest.mark.parametrize("family", ["logistic", "xgboost", "scorecard", "lightgbm"])
@pytest.mark.parametrize("require", [[], [{"feature": "dti", "max": 0.5}]], ids=["plain", "ruled"])
def test_regions_with_continuous_features_and_a_ratio(family, require):
    X = lenders.applicants()[0][:200].astype({"income": float})
    X = X[X["income"] > 0]
    features = {
        "income": resp.Real(min=1, max=8, direction="up", max_increase=0.5),
        "debt": resp.Real(min=0, max=6, direction="down", max_decrease="0.3 * debt"),
        "late": resp.Integer(min=0, max=3, special=[-9], mutable=False),
        "dti": resp.Derived(formula="debt / income"),
    }
    result = resp.explain(lenders.fitted(family), X, resp.ActionSet(features), require=require)
    grid = itertools.product(
        np.arange(4, 33) / 4, [*np.arange(25) / 4, np.nan], [-9, 0, 1, 2, 3], lenders.HOMES
    )
    starts = lenders.with_ratio(pd.DataFrame(grid, columns=["income", "debt", "late", "home"]))
    starts = starts.assign(bankrupt=0).astype(X.dtypes)
    starts = starts[np.any([region.contains(starts) for region in result.regions(2)], axis=0)]
    assert len(starts) > 100
    for rise, share in itertools.product([0, 0.2, 0.5], [0, 0.1, 0.3]):
        moved = starts.assign(income=(starts["income"] + rise).clip(upper=8))
        moved = lenders.with_ratio(moved.assign(debt=starts["debt"] * (1 - share)))
        assert not lenders.approves(family, moved, require=require).any()


@pytest.mark.parametrize("seed", range(SEEDS // 5))
def test_gaps(seed):
    spec, rows, result = random_result(seed)
    table = result.obstacles()
    assert table["row"].tolist() == result.status.index[result.status == "fixed"].tolist()
    if len(table):
        best = best_chances(result, spec, [rows[row] for row in table["row"]])
        assert table["exact"].all() and table["gap"].tolist() == pytest.approx(list(0.55 - best))


def with_freed(spec, row, names):
    """The action set and the row, with these features at liberty."""
    features, row = dict(spec["features"]), dict(row)
    for name in names:
        kept = {k: v for k, v in features[name].items() if k in ("type", "values", "special")}
        if kept["type"] == "integer":
            kept |= {key: features[name][key] for key in ("min", "max")}
        if brute_force.is_frozen(kept, row[name]):
            row[name] = kept["values"][0] if "values" in kept else kept.get("min", 0)
        features[name] = kept
    return spec | {"features": features}, row


@pytest.mark.parametrize("seed", range(SEEDS // 5))
def test_the_features_are_enough_and_each_is_needed(seed):
    on_values = ("thermometer", "linear")
    spec, rows, result = random_result(seed, constrained=seed % 2)
    if any(rule["kind"] not in on_values or "on" in rule for rule in spec["constraints"]):
        spec, rows, result = random_result(seed, constrained=False)

    def has_recourse(row, names):
        freed, start = with_freed(spec, row, names)
        return best_chances(result, freed, [start]).item() >= 0.55

    for line in result.obstacles()[:8].itertuples():
        row = rows[line.row]
        if spec["constraints"] and any(
            map(brute_force.is_frozen, spec["features"].values(), row.values())
        ):
            continue  # a rule beside a missing value is skipped, also once that is freed
        if line.features:
            assert line.minimal and has_recourse(row, line.features)
            held = {name: spec["features"][name] | {"mutable": False} for name in line.needs}
            with_needs = spec | {"features": spec["features"] | held}
            if not spec["constraints"]:
                assert best_chances(result, with_needs, [row | line.needs]).item() >= 0.55
        elif line.minimal:
            sizes = range(1, len(row) + 1)
            sets = (each for size in sizes for each in itertools.combinations(row, size))
            assert not any(has_recourse(row, each) for each in sets)
        else:
            assert not has_recourse(row, spec["features"])
        for name in line.features:
            assert not has_recourse(row, set(line.features) - {name})


TREE = DecisionTreeClassifier().fit(PAST, GOOD)


def test_a_link_under_limits_that_are_all_whole_numbers(monkeypatch):
    monkeypatch.setattr(listed_starts, "MOST_PATTERNS", 0)
    features = {
        "years": resp.Integer(min=0, max=10, direction="up", max_increase=2),
        "age": resp.Integer(min=18, max=60, mutable=False),
    }
    link = resp.Link(source="years", target="age", per_unit=1)
    X = pd.DataFrame({"years": [0, 5, 10], "age": [18, 29, 60]})
    result = resp.explain(linear(-29.5, years=0, age=1), X, resp.ActionSet(features, [link]))
    (region,) = result.regions()
    assert region.conditions == ({"feature": "age", "max": 27},)


def test_a_child_is_kept_out_by_age():
    result = resp.explain(TREE, THREE.set_axis(["a", "b", "c"]), SAVE)
    assert result.obstacles().values.tolist() == [["b", 0.5, ("age",), True, True, {"age": 24}]]
    (region,) = result.regions()
    assert region.conditions == ({"feature": "age", "max": 23},) and region.rows == 1
    sentence = "Within the range of the data, every applicant is fixed if age ≤ 23."
    assert str(region) == f"{sentence} That covers 1 row."
    others = pd.DataFrame({"savings": [10, 10, 10, 99, np.nan], "age": [17, 16, 40, 17, 17]})
    assert pickle.loads(pickle.dumps(region)).contains(others).tolist() == [True] + [False] * 4


def test_a_gap_is_in_points_and_counts_only_points_that_meet_the_rules():
    model = lenders.fitted("least_squares")
    X = lenders.applicants()[0].dropna()[:40]
    actions = resp.ActionSet({"late": resp.Integer(min=0, direction="down", special=[-9])})
    rule = {"feature": "bankrupt", "in": [0]}
    table = (
        resp.explain(model, X, actions, min_points=520, require=[rule]).obstacles().set_index("row")
    )
    rows = X.loc[table.index]
    options = [rows, rows.assign(late=rows["late"].where(rows["late"] < 0, 0))]
    best = np.max([lenders.scores("least_squares", each) for each in options], axis=0)
    assert table["gap"].tolist() == pytest.approx(
        np.where(rows["bankrupt"], np.inf, 520 - best).tolist()
    )
    assert [("bankrupt" in names) for names in table["features"]] == (
        rows["bankrupt"] == 1
    ).tolist()
    assert rows["bankrupt"].any()


def test_a_shared_budget_gets_its_gap_from_the_solver():
    features = dict.fromkeys("ab", resp.Real(min=0, max=10))
    actions = resp.ActionSet(features, [resp.Linear(terms={"a": 1, "b": 1}, max=4, on="changes")])
    model, X = linear(-12, a=2, b=1), pd.DataFrame({"a": [1.0], "b": [0.0]})
    line = resp.explain(model, X, actions).obstacles().iloc[0]
    assert line["exact"] and line["gap"] == pytest.approx(0.5 - 1 / (1 + np.exp(2)), abs=1e-6)


def test_a_budget_that_runs_out_leaves_a_bound_and_says_so():
    X = pd.DataFrame(np.random.default_rng(0).random((300, 6)), columns=list("abcdef"))
    model = RandomForestClassifier(9, random_state=0).fit(X, (X.sum(axis=1) > 3.5).astype(int))
    actions = resp.ActionSet(dict.fromkeys("abcde", resp.Real(max_increase=0.1, max_decrease=0.1)))
    whole, short = (
        resp.explain(model, X[:30], actions, budget=resp.Budget(nodes=n))
        .obstacles()
        .set_index("row")
        for n in (100_000, 2)
    )
    whole = whole.loc[short.index]
    assert whole["exact"].all() and (short["gap"] >= whole["gap"]).all()
    assert (short["gap"] > whole["gap"]).any()
    assert short["gap"][short["exact"]].equals(whole["gap"][short["exact"]])


def test_a_rule_on_a_feature_with_many_values_is_followed_exactly():
    features = {"amount": resp.Integer(min=0, max=9000, mutable=False), "guarantor": resp.Binary()}
    rule = resp.IfThen(
        when={"feature": "amount", "min": 4001}, then={"feature": "guarantor", "unchanged": True}
    )
    X = pd.DataFrame({"amount": [100, 4001, 6000], "guarantor": 0})
    (region,) = resp.explain(linear(-1, guarantor=2), X, resp.ActionSet(features, [rule])).regions()
    assert str(region).startswith("Every applicant is fixed if amount ≥ 4001, and guarantor = no.")


def test_those_with_no_income_are_locked_out_by_a_rule_on_a_ratio():
    X = lenders.with_ratio(
        pd.DataFrame({"debt": [1.0, 2, 3, 4], "income": [np.nan, np.nan, 9, 20]})
    )
    features = {"debt": resp.Real(min=0, direction="down"), "income": resp.Real(mutable=False)}
    actions = resp.ActionSet(features | {"dti": resp.Derived(formula="debt / income")})
    result = resp.explain(linear(9, debt=-1), X, actions, require=[{"feature": "dti", "max": 0.4}])
    assert [each.conditions for each in result.regions()] == [
        ({"feature": "income", "missing": True},)
    ]


def test_enough_regions_cover_every_fixed_row():
    X = pd.DataFrame(itertools.product(range(9), range(8)), columns=["savings", "loans"])
    actions = toy.ACTIONS.replace(savings={"max": 8}, loans={"max": 7})
    result = resp.explain(toy.linear_model(), X, actions)
    assert sum(region.added for region in result.regions(9)) == (result.status == "fixed").sum() > 9


def test_a_black_box_gets_an_error_and_no_fixed_row_gets_nothing():
    result = resp.explain(TREE.predict, THREE, SAVE)
    for method in (result.obstacles, result.regions):
        with pytest.raises(resp.ModelError, match="black box: it is a function"):
            method()
    for rows in (THREE[:1], THREE[2:]):
        result = resp.explain(TREE, rows, SAVE)
        assert result.regions() == [] and list(result.obstacles())[:3] == ["row", "gap", "features"]
    with pytest.raises(resp.RespError, match="k=0"):
        result.regions(0)


def test_an_approved_row_with_a_wrong_value_does_not_stand_for_a_missing_one():
    rows = itertools.product(["other", "a", np.nan], range(10, -1, -1))
    X = pd.DataFrame(rows, columns=["job", "income"])
    model = with_one_hot("job").fit(X, (X["income"] >= np.where(X["job"].isna(), 3, 9)).astype(int))
    job = resp.Category(values=["a", "b"], mutable=False)
    income = resp.Integer(min=0, max=10, direction="up", max_increase=1)
    result = resp.explain(model, X, resp.ActionSet({"job": job, "income": income}))
    for region in result.regions(2):
        assert set(result.status[region.contains(X)]) == {"fixed"}


@pytest.mark.parametrize("name", ["area", "zone"])  # the first feature, and the last
@pytest.mark.parametrize("model", [LogisticRegression(), DecisionTreeClassifier()])
def test_no_region_holds_rows_whose_every_level_is_new_to_the_model(name, model):
    past = pd.DataFrame(itertools.product([0, 1], "ab"), columns=["late", name])
    encoder = OneHotEncoder(handle_unknown="ignore")
    prepare = make_column_transformer((encoder, [name]), remainder="passthrough")
    model = make_pipeline(prepare, model).fit(past, 1 - past["late"])
    new = resp.Category(values=["c", "d"], mutable=False)
    actions = resp.ActionSet({"late": resp.Binary(mutable=False), name: new})
    result = resp.explain(model, past.assign(**{name: list("cdcd")}), actions)
    assert result.status.tolist() == ["approved", "approved", "fixed", "fixed"]
    assert result.regions(2) == []


def with_one_hot(name):
    prepare = make_column_transformer((OneHotEncoder(), [name]), remainder="passthrough")
    return make_pipeline(prepare, LogisticRegression(C=1e4, max_iter=9999))


def test_a_row_that_reaches_a_refused_point_spoils_neither_the_reading_nor_the_regions():
    past = pd.DataFrame(
        itertools.product(range(4), np.arange(0.0, 100, 5)), columns=["n", "income"]
    )
    model = with_one_hot("n").fit(past, (past["income"] + 5 * past["n"] > 80).astype(int))
    steps = {"n": resp.Integer(direction="up", max_increase=1)}
    actions = resp.ActionSet(steps | {"income": resp.Real(direction="up", max_increase=10)})
    X = pd.DataFrame({"n": [0, 3, 0], "income": [5.0, 5, 75]})
    result = resp.explain(model, X, actions)
    assert result.status.tolist() == ["fixed", "invalid", "single"]
    assert all(not region.contains(X)[2] for region in result.regions(1))


def test_a_gap_under_a_calibrator_that_never_reaches_the_threshold():
    X = pd.DataFrame({"a": np.tile(np.arange(20), 30)})
    y = (np.arange(600) // 20 < X["a"]).astype(int)
    model = CalibratedClassifierCV(LogisticRegression(), method="isotonic", ensemble=False).fit(
        X, y
    )
    actions = resp.ActionSet({"a": resp.Integer(min=0, max=19)})
    gap = resp.explain(model, X[:1], actions, threshold=0.9).obstacles()["gap"].item()
    assert gap == pytest.approx(0.9 - model.predict_proba(X)[:, 1].max())


def test_a_region_leaves_out_a_row_whose_rounded_cell_passes():
    X = pd.DataFrame({"a": 0.1, "b": [0.2, 0.5, 0.1], "total": [0.3, 0.6, 0.2]})
    features = dict.fromkeys("ab", resp.Real(mutable=False)) | {
        "total": resp.Derived(formula="a + b")
    }
    rule = {"feature": "total", "max": 0.3}
    result = resp.explain(linear(1, a=1), X, resp.ActionSet(features), require=[rule])
    assert result.status.tolist() == ["approved", "fixed", "approved"]
    assert result.regions(1)[0].contains(X).tolist() == [False, True, False]


def assert_regions_hold_only_the_fixed(model, X, actions, **settings):
    result = resp.explain(model, X, actions, **settings)
    truth = resp.explain(model, X, actions, threshold=settings.get("threshold")).status
    assert {"fixed", "single"} <= set(truth) and result.regions(3)
    for region in result.regions(3):
        assert set(truth[region.contains(X)]) == {"fixed"}


@pytest.mark.parametrize(
    ("weights", "intercept"),
    [([-1, -1, -1, -1, 0], 0.5), ([0, 0, 0, 1, 0], -0.5)],
    ids=["an unseen value is approved", "the last value is"],
)
def test_a_region_ends_where_a_step_leads_beyond_the_listed_values(weights, intercept):
    X = pd.DataFrame({"n": range(4), "other": 0})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    model.fit(X, [0, 1, 0, 1])
    model[-1].coef_[:], model[-1].intercept_[:] = weights, intercept
    actions = resp.ActionSet({"n": resp.Integer(direction="up", max_increase=1)})
    assert_regions_hold_only_the_fixed(model, X, actions)


def test_a_region_minds_the_feature_that_a_limit_reads():
    X = pd.DataFrame(itertools.product(range(9), range(9)), columns=["savings", "income"])
    savings = resp.Integer(direction="up", max_increase="income")
    actions = resp.ActionSet({"savings": savings, "income": resp.Integer(mutable=False)})
    assert_regions_hold_only_the_fixed(linear(-7.5, savings=1, income=0), X, actions)


def test_a_region_ends_before_a_tie_that_is_approved():
    X = pd.DataFrame({"savings": range(9)})
    actions = resp.ActionSet({"savings": resp.Integer(direction="up", max_increase=2)})
    assert_regions_hold_only_the_fixed(linear(-7, savings=1), X, actions, threshold=0.5)


def test_a_search_that_runs_out_of_nodes_proves_no_region(monkeypatch):
    monkeypatch.setattr(confined, "MOST_BRANCHES", 1)
    X = pd.DataFrame({"savings": range(9)})
    tree = DecisionTreeClassifier().fit(X, X["savings"] >= 7)
    actions = resp.ActionSet({"savings": resp.Integer(direction="up", max_increase=2)})
    assert_regions_hold_only_the_fixed(tree, X, actions)


def wide_result(is_good, **settings):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (400, 60))).add_prefix("x")
    model = RandomForestClassifier(5, max_features=None, random_state=0).fit(X, is_good(X))
    actions = resp.ActionSet({"x0": resp.Integer(direction="up", max_increase=1)})
    return resp.explain(model, X, actions, target=True, **settings)


def test_a_short_rule_is_found_among_many_features():
    result = wide_result(lambda X: X["x40"] > 3, budget=resp.Budget(nodes=20_000))
    assert result.regions(1)[0].conditions == ({"feature": "x40", "max": 3},)


def test_the_work_for_regions_has_a_limit_that_k_does_not_move(monkeypatch):
    spent, proves = [], confined.Prover.proves
    monkeypatch.setattr(
        confined.Prover,
        "proves",
        lambda self, boxes: spent.append(self.nodes) or proves(self, boxes),
    )
    result = wide_result(lambda X: X.sum(axis=1) > 240, budget=resp.Budget(nodes=30_000))
    many = result.regions(40)
    assert 100_000 < max(spent) < 5 * 30_000 + 48 * confined.MOST_BRANCHES
    assert [each.conditions for each in result.regions(1)] == [many[0].conditions]


def test_a_count_that_is_stored_as_a_float_needs_a_whole_value():
    X = pd.DataFrame({"savings": 0, "late": [0.0, 1, 2, np.nan]})
    result = resp.explain(DecisionTreeClassifier().fit(X, [1, 0, 0, 0]), X[1:3], SAVE)
    assert result.obstacles(X)["needs"].tolist() == [{"late": 0}] * 2
