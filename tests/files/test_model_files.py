import functools

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from resp.errors import ModelError
from resp.files import load_model
from resp.reports import model_fingerprint

X = pd.DataFrame({"age": np.arange(60.0), "housing": pd.Categorical(["rent", "own"] * 30)})
y = (X["age"] > 30).astype(int)


def piped(classifier):
    levels = make_column_selector(dtype_include="category")
    encode = make_column_transformer((OneHotEncoder(), levels), remainder="passthrough")
    return make_pipeline(encode, classifier)


def double(frame):
    return frame * 2


MODELS = {
    "linear": piped(LogisticRegression()),
    "forest": piped(RandomForestClassifier(3, random_state=0)),
    "boosting": HistGradientBoostingClassifier(max_iter=3),
    "xgboost": piped(xgboost.XGBClassifier(n_estimators=3)),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("ending", "save"), [("joblib", joblib.dump), ("skops", skops.io.dump)])
def test_a_saved_model_predicts_and_fingerprints_as_before(tmp_path, name, ending, save):
    model = MODELS[name].fit(X, y)
    before = model_fingerprint(model)
    save(model, path := tmp_path / f"model.{ending}")
    loaded = load_model(path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert model_fingerprint(loaded) == model_fingerprint(model) == before


def test_xgboost_json(tmp_path):
    model = xgboost.XGBClassifier(n_estimators=3, max_depth=2, enable_categorical=True).fit(X, y)
    model.get_booster().save_model(path := tmp_path / "model.json")
    loaded = load_model(path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert model_fingerprint(loaded) == model_fingerprint(model)


def test_an_xgboost_regressor_gives_points_and_a_ranker_is_refused(tmp_path):
    model = xgboost.XGBRegressor(n_estimators=2).fit(X[["age"]], y)
    model.save_model(path := tmp_path / "model.json")
    np.testing.assert_array_equal(load_model(path).predict(X[["age"]]), model.predict(X[["age"]]))
    xgboost.XGBRanker(n_estimators=2).fit(X[["age"]], y, qid=np.zeros(len(y))).save_model(path)
    with pytest.raises(ModelError, match="rank:ndcg"):
        load_model(path)


@pytest.mark.parametrize("function", [double, functools.partial(double)])
def test_skops_loads_other_code_only_when_it_is_named(tmp_path, function):
    model = make_pipeline(FunctionTransformer(function), LogisticRegression()).fit(X[["age"]], y)
    skops.io.dump(model, path := tmp_path / "model.skops")
    with pytest.raises(ModelError, match="double.*--trust"):
        load_model(path)
    assert load_model(path, trust=[f"{__name__}.double"]).score(X[["age"]], y) > 0.9


@pytest.mark.parametrize("ending", ["joblib", "skops", "json", "ubj", "txt", "cbm", "onnx"])
@pytest.mark.parametrize("content", [b"", b'{"age": 30}'])
def test_a_file_without_a_model_is_named(tmp_path, ending, content):
    (path := tmp_path / f"model.{ending}").write_bytes(content)
    with pytest.raises(ModelError, match=path.name):
        load_model(path)


def test_a_saved_dictionary_is_not_a_model(tmp_path):
    joblib.dump({"model": LogisticRegression()}, tmp_path / "model.joblib")
    with pytest.raises(ModelError, match="holds a dict"):
        load_model(tmp_path / "model.joblib")


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("my_steps.ratios", "needs the module 'my_steps'.*PYTHONPATH.*my_steps.py"),
        ("__main__", "needs 'add_ratio', which was defined in the script.*PYTHONPATH"),
    ],
)
def test_a_model_that_needs_the_users_own_code_says_which(tmp_path, module, message):
    path = tmp_path / "model.pkl"
    path.write_bytes(f"c{module}\nadd_ratio\n.".encode())
    with pytest.raises(ModelError, match=message):
        load_model(path)
