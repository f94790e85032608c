"""Ways of fitting and saving that are usual in a library, and easy to misread."""

import catboost
import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import resp
from resp.files import load_model
from resp.reports import draft_notices, model_fingerprint

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.integers(0, 10, (200, 2)), columns=["x1", "x2"])
GOOD = (X.x1 - 0.3 * X.x2 - 3 + RNG.logistic(size=len(X)) > 0).astype(int)
ACTIONS = resp.ActionSet({"x1": resp.Integer(direction="up", max_increase=2)})
SMALL = {"iterations": 10, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


def statuses(model, rows=X, **policy):
    return resp.explain(model, rows, ACTIONS, **policy).status.tolist()


def logit(**options):
    return sm.Logit(GOOD, sm.add_constant(X), **options).fit(disp=0)


def test_catboost_train_gives_a_classifier():
    model = catboost.train(catboost.Pool(X, GOOD), SMALL | {"loss_function": "Logloss"})
    result = resp.explain(model, X, ACTIONS)
    approved = model.predict(X, prediction_type="Class") == 1
    assert (result.status == "approved").tolist() == approved.tolist()
    assert "sum of 10 trees" in str(result)


def test_catboost_with_a_score_for_each_class_says_so():
    model = catboost.CatBoostClassifier(loss_function="MultiClass", **SMALL).fit(X, GOOD)
    assert "fit it with Logloss" in str(resp.explain(model, X, ACTIONS))


def test_a_search_over_catboost_keeps_its_fingerprint(tmp_path):
    search = GridSearchCV(catboost.CatBoostClassifier(**SMALL), {}, cv=2).fit(X, GOOD)
    record = draft_notices(resp.explain(search, X, ACTIONS)).record
    joblib.dump(search, path := tmp_path / "model.joblib")
    assert model_fingerprint(load_model(path)) == record["model"]
    search.best_estimator_.set_probability_threshold(0.3)
    assert model_fingerprint(search) != record["model"]


def test_statsmodels_columns_called_x1_and_x2_go_by_name():
    assert statuses(logit(), X[["x2", "x1"]]) == statuses(logit())


def test_statsmodels_saved_without_its_data(tmp_path):
    logit().save(path := tmp_path / "model.pkl", remove_data=True)
    with pytest.raises(resp.ModelError, match=r"call its summary\(\)"):
        statuses(load_model(path))
    (model := logit()).summary()
    model.save(path, remove_data=True)
    assert statuses(load_model(path), X[["x2", "x1"]]) == statuses(logit())


def test_an_offset_for_each_row_is_not_dropped():
    with pytest.raises(resp.ModelError, match="offset= to predict"):
        statuses(logit(offset=-0.3 * X.x2))
    assert "approved" in statuses(logit(offset=np.full(len(X), 0.5)))


def test_a_multinomial_logit_is_not_taken_for_a_binary_one():
    with pytest.raises(resp.ModelError):
        statuses(sm.MNLogit(GOOD, sm.add_constant(X)).fit(disp=0))


@pytest.mark.parametrize(
    "model",
    [
        Scorecard(BinningProcess(["x1", "home"]), LogisticRegression()),
        make_pipeline(BinningProcess(["x1", "home"]), LogisticRegression()),
    ],
)
def test_a_level_that_the_bins_never_saw_gets_a_warning(model):
    past = X[["x1"]].assign(home=["own", "rent"] * 100)
    with pytest.warns(UserWarning, match="never saw home = 'Own'"):
        statuses(model.fit(past, GOOD), past.replace("own", "Own"))
