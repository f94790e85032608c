"""Verdicts, scores and cheapest actions from a model's structure, against brute force.

The budget allows a black box one point, so every ``fixed`` here rests on the structure.
Set RESP_PROOF_SEEDS to try more cases than the usual few.
"""

import os
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from models import zoo
from models.cases import Case
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import resp

SEEDS = range(int(os.environ.get("RESP_PROOF_SEEDS", "1")))

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories")


def check(case):
    """Check one case, and count its statuses."""
    print(case.name)  # pytest shows it if the case fails
    result = case.explain(case.X, case.threshold)
    cheapest = result.cheapest(case.costs).set_index("row")
    details = result.details.set_index(["row", "feature"])
    for label, status in result.status.items():
        row, points = case.X.loc[[label]], case.points[label]
        assert (status == "approved") == case.approves(row).item()
        if status == "approved":
            continue
        winners = points[case.approves(points)]
        if status == "undetermined":
            # A solver cannot tell on which side of a split a point at its very edge lies.
            assert not case.must_settle or "on an edge" in result.evidence[label]
        elif status == "fixed":
            assert winners.empty, f"false proof for row {label}: {result.evidence[label]}"
        else:
            assert status in ("single", "joint")
            confirm(case, row, result.counterfactuals.loc[[label]])
            check_cheapest(case, row, winners, cheapest.loc[label])
        for name in case.actions.mutable:
            if details.loc[(label, name), "method"] == "exact":
                check_score(case, row, name, result.scores.loc[label, name])
    return Counter(result.status)


def check_needles(case):
    """Ask each row for the most that it can reach, so that only its best points are approved."""
    print(case.name)
    statuses = Counter()
    for label in case.X.index:
        threshold = max(0, min(1, case.best(label)) - case.noise)
        result = case.explain(case.X.loc[[label]], threshold)
        assert result.status[label] != "fixed", f"row {label}: {result.evidence[label]}"
        statuses.update(result.status)
    return statuses


def confirm(case, row, point):
    assert case.is_reachable(row, point).item()
    assert case.approves(point).item()


def check_score(case, row, name, score):
    if case.wide and case.actions.constraints:
        return  # wide features may be forced along, which the finite cases cover
    if name not in case.wide:
        points, error = case.single_actions(row.index[0], name), 1e-9
        for wide in case.wide:  # a point just past a split at the start passes for no step
            points = points[(points[wide] == row[wide].item()) | points[wide].isna()]
    else:
        points, error = case.line(row, name), 0.01
    share = case.approves(points).mean() if len(points) else 0
    assert score == pytest.approx(share, abs=error), f"score of {name} in row {row.index[0]}"


def check_cheapest(case, row, winners, found):
    point = row.assign(**found["changes"], **found["also"]).astype(row.dtypes)
    confirm(case, row, point)
    assert found["optimal"] or case.kind != "finite"
    if not found["optimal"] or winners.empty:
        return
    ours, theirs = case.step_sizes(row, point), case.step_sizes(row, winners)
    if case.costs is None:
        assert (ours > 0).sum(axis=1).item() <= (theirs > 0).sum(axis=1).min()
    else:
        prices = pd.Series(case.costs)
        assert found["cost"] == pytest.approx((ours @ prices).item(), abs=1e-4)
        most = case.step_sizes(row, case.points[row.index[0]]).max() @ prices
        shown = 1e-3 * prices.reindex(case.wide).sum() * (case.kind == "real")  # three decimals
        assert found["cost"] <= (theirs @ prices).min() + 2e-4 * most + shown


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", Case.KINDS)
def test_every_family(kind, seed):
    """The families take turns at the kinds, so four seeds try every pair."""
    turn = (Case.KINDS.index(kind) + seed) % len(Case.KINDS)
    families = list(zoo.FAMILIES)[turn :: len(Case.KINDS)]
    statuses = sum((check(Case(seed, kind, family)) for family in families), Counter())
    assert statuses["single"] and statuses["fixed"]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_pipeline_form(seed):
    families = np.roll(["logistic", "xgboost", "forest"] * 2, seed)
    pairs = zip(families.tolist(), zoo.PREPROCESSORS, strict=True)
    statuses = sum((check(Case(seed, "finite", *pair)) for pair in pairs), Counter())
    assert statuses["single"] and statuses["fixed"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", ["logistic", "forest", "histogram", "xgboost_stopped"])
def test_a_row_whose_best_point_ties_with_the_threshold_is_not_fixed(family, seed):
    statuses = sum((check_needles(Case(seed, kind, family)) for kind in Case.KINDS), Counter())
    assert statuses["joint"]


def explain(model, X, actions, **settings):
    return resp.explain(model, X, actions, budget=resp.Budget(points=1), **settings)


@pytest.mark.parametrize(("target", "status"), [(1, "fixed"), (0, "joint")])
def test_a_linear_score_of_exactly_zero_goes_to_the_first_class(target, status):
    X = pd.DataFrame({"a": [0, 1], "b": [0, 1]})
    model, sign = LogisticRegression().fit(X, [0, 1]), 1 if target else -1
    model.coef_, model.intercept_ = sign * np.array([[1.0, 2.0]]), sign * np.array([-3.0])
    actions = resp.ActionSet({"a": resp.Binary(), "b": resp.Binary()})
    assert explain(model, X[:1], actions, target=target).status.item() == status


@pytest.mark.parametrize("width", [10**4, 10**9])
@pytest.mark.parametrize("feature", [resp.Integer, resp.Real])
def test_one_approved_cell_at_the_edge_of_a_wide_budget(feature, width):
    a, b = width // 3, width // 7
    X = pd.DataFrame([(a + i, b + j) for i in (-1, 0, 1) for j in (-1, 0, 1)], columns=["a", "b"])
    y = ((X["a"] == a) & (X["b"] == b)).astype(int)
    model = HistGradientBoostingClassifier(max_iter=5, learning_rate=1, min_samples_leaf=1)
    model.fit(X, y)
    features = dict.fromkeys("ab", feature(min=0, max=width))

    def status(most):
        rule = resp.Linear(terms={"a": 3, "b": 7}, max=most)
        return explain(model, 0 * X[:1], resp.ActionSet(features, [rule])).status.item()

    assert status(3 * a + 7 * b) in ("joint", "undetermined")
    assert status(3 * a + 7 * b + width // 100) == "joint"
    assert status(3 * a + 7 * b - width // 100) == "fixed"


def test_numbers_declared_to_be_categories():
    X = pd.DataFrame([(c, v) for c in range(5) for v in range(5)] * 12, columns=["c", "v"])
    y = ((X["c"] == 4) & (X["v"] > 2)).astype(int)
    model = zoo.fit("xgboost", X, y, enable_categorical=True, feature_types=["c", "q"])
    actions = resp.ActionSet({"v": resp.Integer(min=0, max=4)})
    rows = pd.DataFrame({"c": [4, 3], "v": [0, 0]})
    assert explain(model, rows, actions).status.tolist() == ["single", "fixed"]


class WithAnOverride(LogisticRegression):
    """Approves one point that its weights deny."""

    def predict(self, X):
        return super().predict(X) | ((X["a"] == 7) & (X["b"] == 3)).to_numpy()


def test_only_a_known_model_is_proved_from_its_structure():
    X = pd.DataFrame({"a": [0, 1, 2, 3, 50, 60, 70, 80], "b": [0, 3, 1, 2, 50, 70, 60, 80]})
    y = (X["a"] > 9).astype(int)
    actions = resp.ActionSet(dict.fromkeys("ab", resp.Integer(min=0, max=9)))
    plain = LogisticRegression().fit(X, y)
    assert explain(plain, X[:1], actions).status.item() == "fixed"

    patched = LogisticRegression().fit(X, y)
    patched.predict = WithAnOverride().fit(X, y).predict
    for model, status in [
        (plain.predict, "fixed"),
        (make_pipeline(FunctionTransformer(abs), LogisticRegression()).fit(X, y), "fixed"),
        (WithAnOverride().fit(X, y), "joint"),
        (patched, "joint"),
    ]:
        assert explain(model, X[:1], actions).status.item() == "undetermined"
        assert resp.explain(model, X[:1], actions).status.item() == status
