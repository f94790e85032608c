"""Composed models: each part's bound against dense sampling, and verdicts against brute force.

Set RESP_COMPOSED_SEEDS to try more random models than the usual few.
"""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from models import zoo
from models.compositions import (
    AFFINE,
    COMBINERS,
    ENCODERS,
    ESTIMATORS,
    MONOTONE,
    ComposedCase,
    fitted,
)
from models.test_proofs import check, check_needles
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

import resp
from resp.engine.options.options import Options
from resp.engine.options.space import Boxes, Space
from resp.engine.solvers.ceilings import Ceilings
from resp.reports import draft_notices, html_report

SEEDS = range(int(os.environ.get("RESP_COMPOSED_SEEDS", "3")))
X, Y = zoo.applicants(0)
X["income"] += 1
ACTIONS = resp.ActionSet(
    {
        "income": resp.Real(min=0, max=10),
        "age": resp.Integer(min=20, max=29),
        "cards": resp.Integer(min=0, max=4),
    }
)
SMALL_STEPS = resp.ActionSet(
    {"income": resp.Real(min=0, max_increase=0.8, max_decrease=0.8), "owner": resp.Binary()}
)
ONE_TRY = resp.Budget(points=1)


def network():
    return make_pipeline(StandardScaler(), ESTIMATORS["network"]())


def on_columns(step, names, estimator=None):
    steps = make_column_transformer((step, names), remainder="passthrough")
    return make_pipeline(steps, estimator or LogisticRegression(max_iter=500))


PARTS = {
    "log1p": on_columns(FunctionTransformer(np.log1p), ["income"]),
    "mixes_immutable_columns": on_columns(PolynomialFeatures(), ["owner"], network()),
    **{name: make_pipeline(make(), network()) for name, make in (MONOTONE | AFFINE).items()},
    **{name: make_pipeline(make("age"), network()) for name, make in ENCODERS.items()},
    **{name: make_pipeline(StandardScaler(), make()) for name, make in ESTIMATORS.items()},
    **{name: make(network(), ESTIMATORS["xgboost"]()) for name, make in COMBINERS.items()},
    "target_of_a_regressor": TransformedTargetRegressor(
        LinearRegression(), func=np.log1p, inverse_func=np.expm1
    ),
}


@pytest.mark.parametrize("part", PARTS)
def test_a_bound_holds_on_a_dense_sample_and_is_tight_at_a_point(part):
    model = fitted(PARTS[part], X, Y)
    is_regressor = not hasattr(model, "classes_")
    random = np.random.default_rng(0)
    for policy in (
        [{"min_points": 0.5}] if is_regressor else [{"target": t, "threshold": 0.4} for t in (0, 1)]
    ):
        problem, _ = resp.Explainer(model, ACTIONS, **policy)._distinct(X[:10])
        options = Options(problem)
        space = Space(options)
        ceilings = Ceilings(options, space, np.arange(len(problem)))
        rows, low, high = space.whole(np.arange(len(problem)).repeat(3))

        def draw(low, high, unit=space.unit):
            places = low + (high - low) * random.random(low.shape)
            return np.where(unit, places.round(), places)

        boxes = Boxes(rows, *np.sort([draw(low, high), draw(low, high)], axis=0))
        each = boxes.take(np.arange(len(rows)).repeat(100))
        places = draw(each.low, each.high)
        dots = Boxes(each.rows, places, places)
        points = problem.frame(each.rows, space.values(dots)[0])
        own = (
            model.predict(points)
            if is_regressor
            else model.predict_proba(points)[:, policy["target"]]
        )
        assert (own <= ceilings.of(boxes).repeat(100)).all()
        assert (own <= ceilings.of(dots)).all()
        assert np.quantile(ceilings.of(dots) - own, 0.98) < 1e-3


@pytest.mark.parametrize("seed", SEEDS)
def test_random_compositions(seed):
    for kind in ("finite", "real"):
        check(ComposedCase(seed, kind, ""))


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_a_row_whose_best_point_ties_with_the_threshold_is_not_fixed(seed):
    check_needles(ComposedCase(seed, "finite", ""))


@pytest.fixture(scope="module")
def vote():
    return fitted(COMBINERS["vote"](network(), ESTIMATORS["xgboost"]()), X, Y)


def test_obstacles_and_notices_say_what_is_proven(vote):
    result = resp.explain(vote, X, SMALL_STEPS, target=1)
    assert set(result.status) == {"approved", "single", "joint", "fixed"}
    assert result.cheapest()["optimal"].all()
    assert len(draft_notices(result).table) == (result.status != "approved").sum()
    fixed = result.take(np.flatnonzero(result.status == "fixed")[:5])
    for line in fixed.obstacles(X).itertuples():
        row = X.loc[[line.row] * 2002]
        incomes = (row["income"] + np.linspace(-0.8, 0.8, 2002)).clip(lower=0)
        highest = vote.predict_proba(row.assign(income=incomes, owner=[0, 1] * 1001))[:, 1].max()
        assert line.exact and line.gap == pytest.approx(0.5 - highest, abs=2e-3)
        assert line.minimal and line.features
    with pytest.raises(resp.ModelError, match="composed of parts"):
        result.regions()
    assert "Who is locked out" in html_report(fixed, reference=X)


def test_samples_that_bounds_rule_out_change_no_score(vote):
    asked = resp.explain(vote.predict, X, SMALL_STEPS, verify=False)
    assert resp.explain(vote, X, SMALL_STEPS, verify=False).details.equals(asked.details)


def test_company_workers_and_storage_change_nothing(vote):
    whole = resp.explain(vote, X[:60], SMALL_STEPS)
    explainer = pickle.loads(pickle.dumps(resp.Explainer(vote, SMALL_STEPS, X, n_jobs=2)))
    for rows in (X[:60][::-1], X[whole.status.tolist().index("fixed") :][:1]):
        some = explainer.explain(rows)
        assert some.evidence.equals(whole.evidence[rows.index])
        assert some.counterfactuals.equals(whole.counterfactuals.loc[some.counterfactuals.index])


def test_a_derived_feature_and_a_knock_out_on_it():
    table = X.assign(load=X["cards"] / (X["income"] + 1))
    model = fitted(network(), table, Y)
    features = {
        "income": resp.Real(min=0, max_increase=1, max_decrease=1, step=0.05),
        "cards": resp.Integer(min=0, max_increase=1, max_decrease=1),
        "load": resp.Derived(formula="cards / (income + 1)"),
    }
    arguments = model, table, resp.ActionSet(features)
    require = [{"feature": "load", "max": 0.4}]
    by_bounds = resp.explain(*arguments, require=require, budget=ONE_TRY)
    by_trying = resp.explain(model.predict, *arguments[1:], require=require)
    assert by_bounds.status.equals(by_trying.status) and {"joint", "fixed"} < set(by_bounds.status)


def test_a_filled_logarithm_is_not_taken_for_monotone():
    """Below 0 the logarithm is missing, and the imputer fills in a value that is approved."""
    steps = FunctionTransformer(np.log), SimpleImputer(strategy="constant", fill_value=9)
    past = pd.DataFrame({"a": [1.0, 2, 50, 90], "b": 0.0})
    model = make_pipeline(*steps, LogisticRegression()).fit(past + 1, [0, 0, 1, 1])
    actions = resp.ActionSet({"a": resp.Real(min=1, max=2), "b": resp.Real(min=1, max=2)})
    result = resp.explain(model, past[:1] + 1, actions)
    assert result.status.item() == "undetermined" and "SimpleImputer" in result.evidence.item()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (make_pipeline(PolynomialFeatures(), network()), "PolynomialFeatures"),
        (on_columns(PolynomialFeatures(), ["income", "age"]), "PolynomialFeatures"),
        (make_pipeline(FunctionTransformer(lambda X: X + 1), network()), "<lambda>"),
        (network().set_params(mlpclassifier__activation="tanh"), "tanh"),
        (COMBINERS["sigmoid"](SVC(), None), "SVC"),
        (VotingClassifier([("a", network()), ("b", network())]), "only labels"),
    ],
)
def test_a_black_box_names_the_step_that_made_it_one(model, cause):
    result = resp.explain(fitted(model, X, Y), X[:40], SMALL_STEPS, budget=ONE_TRY)
    assert "fixed" not in set(result.status)
    assert "black box" in str(result) and cause in str(result)


def test_a_part_that_is_read_wrongly_proves_nothing(monkeypatch):
    model = fitted(network(), X, Y)
    original = MLPClassifier._forward_pass_fast
    monkeypatch.setattr(
        MLPClassifier, "_forward_pass_fast", lambda *a, **k: original(*a, **k) ** 0.9
    )
    result = resp.explain(model, X[:40], SMALL_STEPS, budget=ONE_TRY)
    assert "fixed" not in set(result.status) and "scores differ" in str(result)


def test_a_row_that_the_reading_gets_wrong_is_not_proved(monkeypatch):
    model = fitted(network(), X, Y)
    explainer = resp.Explainer(model, SMALL_STEPS, X, budget=ONE_TRY)
    rare = X[explainer.explain(X).status == "fixed"][:1].assign(cards=0.123)
    assert explainer.explain(rare).status.item() == "fixed"
    original = type(model).predict_proba

    def with_an_exception(self, X):
        return original(self, X) + np.outer(X["cards"] == 0.123, [-1e-3, 1e-3])

    monkeypatch.setattr(type(model), "predict_proba", with_an_exception)
    assert explainer.explain(rare).status.item() == "undetermined"


def test_half_of_a_forests_votes_is_a_denial():
    model = fitted(make_pipeline(MONOTONE["quantile"](), ESTIMATORS["forest"]()), X, Y)
    result = resp.explain(model, X, SMALL_STEPS, budget=ONE_TRY)
    is_tied = model.predict_proba(X)[:, 1] == 0.5
    tiny = resp.ActionSet({"income": resp.Real(direction="up", max_increase=1e-4)})
    assert set(resp.explain(model, X[is_tied], tiny, budget=ONE_TRY).status) == {"fixed"}
    assert "undetermined" not in set(result.status) and result.cheapest()["optimal"].all()
