"""What we assume of a model's library, and of a model that is changed in place."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from faults.common import (
    EVERYONE,
    GOOD,
    ONE_STEP_EACH,
    PAST,
    SAVE,
    Job,
    assert_statuses,
    attempt,
    by_brute_force,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import resp
from resp import ActionSet, Integer, Real, explain, reports


def lightgbm_with_codes_named_apart():
    from lightgbm import LGBMClassifier

    rows = list(itertools.product([1, 2, 3], [1, 2, 3], [1, 2, 3], range(11)))
    plain = pd.DataFrame(rows * 10, columns=["grade", "region", "branch", "savings"])
    past = plain.astype({"grade": "category", "region": "category"})
    model = LGBMClassifier(n_estimators=20, verbose=-1)
    model.fit(
        past, (plain.grade == 2) & (plain.savings >= 7), categorical_feature=["region", "branch"]
    )
    some = [2, 101, 200, 108]
    return (
        model,
        plain.iloc[some],
        past.iloc[some],
        by_brute_force(model.predict, past.iloc[some], SAVE),
    )


def test_lightgbm_levels_on_the_wrong_column():
    """From plain numbers, as a CSV file gives them."""
    model, plain, _, truth = lightgbm_with_codes_named_apart()
    assert_statuses(lambda: explain(model, plain, SAVE, target=True), truth)


def test_lightgbm_code_just_below_zero():
    """LightGBM cuts -0.5 to the category 0."""
    from lightgbm import LGBMClassifier

    past = PAST.assign(code=np.resize([0.0, 1.0, 2.0], len(PAST)))
    model = LGBMClassifier(n_estimators=30, verbose=-1)
    model.fit(
        past,
        (past.code == 0) & (past.savings >= 7) & (past.income >= 7),
        categorical_feature=["code"],
    )
    X = pd.DataFrame({"savings": 6, "income": 6, "code": [0.0, -0.5, 1.0]})
    truth = by_brute_force(model.predict, X, ONE_STEP_EACH)
    assert_statuses(
        lambda: resp.Explainer(model, ONE_STEP_EACH, past, target=True).explain(X), truth
    )


def test_calibrated_lightgbm_forest():
    """Its decision_function is the trees' sum, not their mean."""
    from lightgbm import LGBMClassifier

    forest = LGBMClassifier(
        boosting_type="rf",
        n_estimators=20,
        subsample=0.7,
        subsample_freq=1,
        verbose=-1,
        random_state=0,
    )
    model = CalibratedClassifierCV(FrozenEstimator(forest.fit(PAST, GOOD))).fit(PAST, GOOD)
    explainer = resp.Explainer(model, ONE_STEP_EACH, threshold=0.8)
    explainer.explain(EVERYONE.head(1))
    truth = by_brute_force(lambda X: model.predict_proba(X)[:, 1] >= 0.8, EVERYONE, ONE_STEP_EACH)
    assert_statuses(lambda: explainer.explain(EVERYONE), truth)


def test_statsmodels_outcome_of_true_and_false():
    """A formula makes two columns of it, and predict is for False."""
    import statsmodels.api as sm

    def fit(outcome):
        return sm.formula.glm(
            "good ~ savings + income", PAST.assign(good=outcome), family=sm.families.Binomial()
        ).fit()

    model, same_from_numbers, X = fit(GOOD == 1), fit(GOOD), EVERYONE[::10]
    truth = by_brute_force(lambda X: same_from_numbers.predict(X) > 0.5, X, SAVE)
    assert_statuses(lambda: explain(model, X, SAVE, target=True), truth)


def test_statsmodels_column_named_const():
    """A column `const` that is not all ones is read from X."""
    import statsmodels.api as sm

    names = {"income": "const"}
    model = sm.Logit(GOOD, (PAST - 5).rename(columns=names)).fit(disp=0)
    X, actions = (
        (EVERYONE[::7] - 5).rename(columns=names),
        ActionSet({"savings": Integer(max=5, direction="up")}),
    )
    truth = by_brute_force(lambda X: model.predict(X) > 0.5, X, actions)
    assert_statuses(lambda: explain(model, X, actions), truth)


def test_statsmodels_term_that_depends_on_the_batch():
    import statsmodels.formula.api as smf

    model = smf.logit("good ~ income + I(savings - savings.mean())", PAST.assign(good=GOOD)).fit(
        disp=0
    )
    X = pd.DataFrame({"savings": [2, 2, 9], "income": [6, 0, 9]})
    for rows in (X, X[:1]):
        with pytest.raises(resp.ModelError, match="alone than in a batch"):
            explain(model, rows, SAVE)


@pytest.mark.parametrize(
    "model",
    [
        lambda X: X.savings > X.savings.median(),
        lambda X: X.savings.rank(pct=True) > 0.7,
        lambda X: X.savings >= X.savings.max(),
    ],
)
def test_a_function_that_depends_on_the_batch(model):
    with pytest.raises(resp.ModelError, match="alone than in a batch"):
        explain(model, EVERYONE, SAVE)


def test_scorecard_with_a_number_and_a_word_as_special_codes():
    """It is read, as it is with numbers alone."""
    from optbinning import BinningProcess, Scorecard

    random = np.random.default_rng(0)
    past = pd.DataFrame(
        {
            "debt": random.uniform(0, 200, 2000).round(),
            "job": random.choice(["a", "b", "unknown"], 2000),
        }
    )
    past.loc[:150, "debt"] = -9
    bad = ((past.debt - 100) / 30 + (past.job == "a") + random.logistic(size=2000) > 0).astype(int)
    bins = BinningProcess(
        ["debt", "job"], categorical_variables=["job"], special_codes=[-9, "unknown"]
    )
    card = Scorecard(bins, LogisticRegression()).fit(past, bad)
    assert card.predict(pd.DataFrame({"debt": np.linspace(170, 190, 2001), "job": "b"})).all()
    actions = ActionSet({"debt": Real(min=0, direction="down", max_decrease=20, special=[-9])})
    result = explain(card, pd.DataFrame({"debt": [190.0], "job": ["b"]}), actions, target=0)
    assert result.status.item() == "fixed"


def test_xgboost_file_after_early_stopping():
    """The command asks which trees to use, and then decides as they do."""
    import xgboost

    train, held_out = (
        xgboost.DMatrix(PAST[part], GOOD[part]) for part in (slice(100), slice(100, 300))
    )
    settings = {"objective": "binary:logistic", "eta": 1, "min_child_weight": 0, "nthread": 1}
    booster = xgboost.train(
        settings, train, 100, evals=[(held_out, "v")], early_stopping_rounds=30, verbose_eval=False
    )
    job = Job(None, EVERYONE, SAVE)
    booster.save_model(job.folder / "model.json")
    assert job.run("--out results.csv", model="model.json").refused("stopped early")
    for rounds in map(int, re.findall(r"booster\[:(\d+)\]", job.said)):
        booster[:rounds].save_model(job.folder / "model.json")
        decisions = job.run("--out results.csv", model="model.json").table("results.csv").decision
        own = booster.predict(xgboost.DMatrix(EVERYONE), iteration_range=(0, rounds)) > 0.5
        assert (decisions == "approved").tolist() == own.tolist()


def adds_up_in_log_odds(model):
    X, background = EVERYONE[::20], PAST[:80]
    totals = reports.shap_values(model.fit(PAST, GOOD), X, background).sum(axis=1).to_numpy()
    own = model.decision_function(X) - model.decision_function(background).mean()
    assert np.allclose(totals, own, atol=1e-3), (
        f"adds up to {totals[0]:.2f}, where the log-odds give {own[0]:.2f}"
    )


def test_shap_scale_of_a_logistic_model_fitted_by_sgd():
    """A linear model's values add up to its raw score, as LogisticRegression's do."""
    adds_up_in_log_odds(LogisticRegression())
    adds_up_in_log_odds(SGDClassifier(loss="log_loss", random_state=0))


def test_shap_of_an_infinite_value():
    """The complaint names the column."""
    model, X = (
        LogisticRegression().fit(PAST, GOOD),
        pd.DataFrame({"savings": [1, 2], "income": [3, np.inf]}),
    )
    _, said = attempt(lambda: reports.shap_values(model, X, PAST))
    assert "income" in said, said


@pytest.mark.parametrize("ordered", [False, True])
def test_lightgbm_levels_beside_a_column_of_small_numbers(ordered):
    """It splits an ordered one as a number, so nothing says which of the two columns it was."""
    from lightgbm import LGBMClassifier

    plain = PAST.assign(grade=PAST.income % 3 + 1, owner=PAST.savings % 2)
    past = plain.astype({"grade": pd.CategoricalDtype([1, 2, 3], ordered)})
    model = LGBMClassifier(n_estimators=10, verbose=-1).fit(past, GOOD & (plain.grade > 1))
    truth = by_brute_force(model.predict, past[:20], SAVE)
    assert_statuses(lambda: explain(model, (past if ordered else plain)[:20], SAVE), truth)
    if ordered:
        with pytest.raises(resp.ModelError, match="does not say which.*dtype 'category'"):
            explain(model, plain[:20], SAVE)


def test_a_model_that_fills_gaps_from_its_batch():
    def model(X):
        return (X.savings + X.income.fillna(X.income.median()).fillna(0)) / 20

    X = EVERYONE[:90].assign(income=EVERYONE.income.mask(EVERYONE.index == 50))
    with pytest.raises(resp.ModelError, match="alone than in a batch"):
        explain(model, X, SAVE, threshold=0.5)


def test_a_change_to_the_weight_of_any_one_level():
    past = PAST.assign(shop=[f"shop {at % 150}" for at in range(len(PAST))])
    encode = make_column_transformer((OneHotEncoder(), ["shop"]), remainder=StandardScaler())
    model = make_pipeline(encode, LogisticRegression()).fit(past, GOOD)
    explainer = resp.Explainer(model, SAVE, past[:5])
    for level in range(0, 150, 7):
        model[1].coef_[0, level] += 5
        with pytest.raises(resp.ModelError, match="answers otherwise"):
            explainer.explain(past[:1])
        model[1].coef_[0, level] -= 5


def test_statsmodels_outcome_in_words():
    import statsmodels.api as sm

    past = PAST.assign(outcome=np.where(GOOD, "repaid", "default"))
    model = sm.formula.glm("outcome ~ savings + income", past, family=sm.families.Binomial()).fit()
    truth = by_brute_force(lambda X: model.predict(X) < 0.5, EVERYONE[::10], SAVE)
    assert_statuses(lambda: explain(model, EVERYONE[::10], SAVE, target="repaid"), truth)
    with pytest.raises(resp.ModelError, match="not among the model's classes"):
        explain(model, EVERYONE, SAVE)


def test_a_label_that_is_none_of_the_classes():
    class InWords(LogisticRegression):
        def predict(self, X):
            return super().predict(X).astype(str)

    with pytest.raises(resp.ModelError, match="none of its classes"):
        explain(InWords().fit(PAST, GOOD), EVERYONE, SAVE)


@pytest.mark.parametrize("model", [LogisticRegression(), RandomForestClassifier(9, random_state=0)])
def test_a_wrong_cut_off_is_caught_on_one_row(model, monkeypatch):
    from resp.models import read

    monkeypatch.setattr(read, "_score_at", lambda *_: (0.95, 0.0))
    assert "black box" in repr(explain(model.fit(PAST, GOOD), EVERYONE[:1], ONE_STEP_EACH))


def test_a_value_that_the_reading_gets_wrong_is_caught_in_a_later_batch(monkeypatch):
    from resp.models.structure import Inputs

    model, call = LogisticRegression().fit(PAST, GOOD), Inputs.__call__
    monkeypatch.setattr(Inputs, "__call__", lambda it, X: call(it, X.replace(-2.5, -9)))
    explainer = resp.Explainer(model, SAVE, PAST)
    for income, words in ((-2.0, "weighted sum"), (-2.5, "black box")):
        assert words in repr(explainer.explain(pd.DataFrame({"savings": [2], "income": [income]})))


def catboost_model():
    from catboost import CatBoostClassifier

    return CatBoostClassifier(iterations=40, verbose=0, allow_writing_files=False, thread_count=1)


def lightgbm_model():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=10, num_leaves=4, verbose=-1)


def xgboost_model():
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=10)


def with_threshold():
    return FixedThresholdClassifier(LogisticRegression(), threshold=0.95)


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())


CHANGES = {
    "threshold": (with_threshold, lambda model: model.set_params(threshold=0.3)),
    "threshold by a hair": (with_threshold, lambda model: model.set_params(threshold=0.949999)),
    "catboost's threshold": (catboost_model, lambda model: model.set_probability_threshold(0.3)),
    "leaf": (lightgbm_model, lambda model: model.booster_.set_leaf_output(3, 1, 5.0)),
    "rounds": (xgboost_model, lambda model: model.get_booster().set_attr(best_iteration="2")),
    "scaler": (scaled, lambda model: model[0].set_params(with_mean=False)),
    "intercept": (scaled, lambda model: model[1].intercept_.__iadd__(1e-4)),
    "method": (scaled, lambda model: setattr(model, "predict", lambda X: np.ones(len(X), int))),
    "trees": (lambda: RandomForestClassifier(5), lambda model: model.estimators_.pop()),
}


@pytest.mark.parametrize("reference", [PAST, None], ids=["reference", "one row"])
@pytest.mark.parametrize("name", CHANGES)
def test_a_model_that_is_changed_in_place(name, reference):
    make, change = CHANGES[name]
    model = make().fit(PAST, GOOD)
    explainer = resp.Explainer(model, ONE_STEP_EACH, reference)
    result = explainer.explain(EVERYONE[:1])
    change(model)
    for use in (lambda: explainer.explain(EVERYONE), result.obstacles):
        with pytest.raises(resp.ModelError, match="otherwise"):
            use()
