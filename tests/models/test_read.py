"""What we read from a model must give the model's decisions, on points that it was not read on."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from models import lenders, zoo
from models.zoo import applicants, approves, fit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OrdinalEncoder, StandardScaler

from resp.errors import DataError
from resp.models import LinearModel, families, preprocessing, read_model, wrappers


def margins(structure, frame):
    Z = structure.inputs(frame)
    assert Z.dtype == np.float64 and not np.isnan(Z).any()
    linear = isinstance(structure, LinearModel)
    return structure.margin(Z), structure.tolerance(np.abs(Z)) if linear else structure.tolerance


def assert_agrees(model, sample, points, target=1, threshold=None):
    structure = read_model(model, sample, target, threshold)
    assert structure is not None
    margin, tolerance = margins(structure, points)
    approved = approves(model, points, target, threshold)
    assert approved[margin > tolerance].all()
    assert not approved[margin < -tolerance].any()
    assert np.mean(np.abs(margin) > tolerance) > 0.5
    return structure


def assert_same_probabilities(model, sample, points):
    """For boosted trees. Stricter than decisions: one wrong branch in one tree shows."""
    structure = assert_agrees(model, sample, points)
    probability = 1 / (1 + np.exp(-margins(structure, points)[0]))
    np.testing.assert_allclose(probability, model.predict_proba(points)[:, 1], atol=1e-5)
    return structure


def rules(model):
    thresholds = [None, 0.3, 0.9] if hasattr(model, "predict_proba") else [None]
    return [(target, threshold) for target in (0, 1) for threshold in thresholds]


@pytest.mark.parametrize("family", zoo.FAMILIES)
def test_every_family_target_and_threshold(family):
    missing = family in zoo.TAKES_MISSING
    X, y = applicants(0, missing=missing)
    model = fit(family, X, y)
    for target, threshold in rules(model):
        assert_agrees(model, X[:20], applicants(1, missing=missing)[0], target, threshold)


@pytest.mark.parametrize("preprocessor", zoo.PREPROCESSORS)
@pytest.mark.parametrize("family", ["logistic", "forest", "boosting", "histogram", "xgboost"])
def test_every_pipeline_form(family, preprocessor):
    if preprocessor == "sparse" and family in zoo.NEEDS_DENSE:
        family = "xgboost_dart"
    X, y = applicants(2, missing=True, home=True)
    model = fit(family, X, y, preprocessor)
    points = applicants(3, missing=True, home=True)[0]
    structure = assert_agrees(model, X[:1], points, target=0, threshold=0.4)
    inputs = pickle.loads(pickle.dumps(structure)).inputs

    Z = inputs(points)
    for name in X:
        moved = inputs(points.assign(**{name: points[name].to_numpy()[::-1]}))
        own = np.array(inputs.source) == name
        np.testing.assert_array_equal(moved, np.where(own, Z[::-1], Z))
    for name in ["income", "cards", "age"]:
        line = points.iloc[[0] * 41].assign(**{name: np.linspace(-20, 20, 41)})
        smooth = inputs.smooth & (np.array(inputs.source) == name)
        rises = np.diff(inputs(line)[:, smooth], axis=0)
        assert (rises >= 0).all()
        np.testing.assert_allclose(rises, np.broadcast_to(rises[0], rises.shape), atol=1e-4)
    absent_is_missing = preprocessor == "sparse" and family.startswith("xgboost")
    assert inputs.smooth[np.array(inputs.source) == "income"].all() != absent_is_missing
    assert not inputs.smooth[np.array(inputs.source) == "home"].any()


@pytest.mark.parametrize("family", zoo.TREES)
def test_values_at_and_next_to_every_split(family):
    X, y = applicants(4, missing=family in zoo.TAKES_MISSING)
    X["income"] *= 1234.567
    model = fit(family, X, y)
    structure = read_model(model, X[:1], 1, None)
    assert np.isfinite(structure.threshold).all()
    splits = (structure.left >= 0) & (np.abs(structure.threshold) < 1e30)
    frames = []
    for name in X:
        on_name = np.array(structure.inputs.source)[structure.column] == name
        cuts = np.unique(structure.threshold[splits & on_name])
        single = cuts.astype(np.float32)
        up, down = (np.nextafter(single, np.float32(end)) for end in (np.inf, -np.inf))
        halfway = [(single.astype(float) + other) / 2 for other in (up, down)]
        values = np.concatenate([cuts, single, up, down, *halfway, [0.0]])
        values = np.concatenate([values, *(np.nextafter(values, end) for end in (np.inf, -np.inf))])
        rows = X.sample(3 * len(values), replace=True, random_state=0)
        frames.append(rows.assign(**{name: np.repeat(values, 3)}))
    points = pd.concat(frames)
    if family.startswith("xgboost"):
        own = model.predict(points, output_margin=True)
    elif hasattr(model, "decision_function"):
        own = model.decision_function(points)
    else:
        own = model.predict_proba(points)[:, 1] - 0.5
    margin, tolerance = margins(structure, points)
    assert np.abs(margin - own).max() <= tolerance < 1e-4


@pytest.mark.parametrize(
    "family", ["logistic", "sgd_huber", "lda", "forest", "histogram", "xgboost"]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("target", [0, 1])
def test_a_tie_with_the_threshold_is_left_to_the_model(family, dtype, target):
    X, y = applicants(5)
    X = ((X - X.mean()) / 3).astype(dtype)
    model = fit(family, X, y)
    probability = model.predict_proba(X)[:, target].astype(float)
    for row in np.flatnonzero((probability > 0.01) & (probability < 0.99))[:5]:
        structure = assert_agrees(model, X[:5], X, target, probability[row])
        margin, tolerance = margins(structure, X.iloc[[row]])
        assert np.abs(margin) <= tolerance
        assert tolerance < 1e-3


@pytest.mark.parametrize("family", ["logistic", "sgd_huber", "forest", "boosting", "xgboost"])
@pytest.mark.parametrize("threshold", [0, 1e-300, 1e-14, 1e-6, 1 - 1e-6, 1 - 1e-14, 1])
def test_thresholds_where_probabilities_saturate(family, threshold):
    X, y = applicants(6)
    model = fit(family, X, y)
    points = X.iloc[[0] * 4001].assign(age=np.linspace(-2000, 2000, 4001))
    for target in (0, 1):
        structure = read_model(model, X[:5], target, threshold)
        if structure is None:
            assert family != "forest" and min(threshold, 1 - threshold) < 1e-7
            continue
        margin, tolerance = margins(structure, points)
        approved = approves(model, points, target, threshold)
        assert not np.where(approved, margin < -tolerance, margin > tolerance).any()


@pytest.mark.parametrize("family", ["histogram", "xgboost", "xgboost_dart"])
@pytest.mark.parametrize("levels", [zoo.HOMES, [30, 10, 20, 5]])
def test_native_categories_in_another_order_than_in_training(family, levels):
    def table(seed, order):
        X, y = applicants(seed, 400, missing=True, home=True)
        homes = X["home"].map(dict(zip(zoo.HOMES, levels, strict=True))).astype(object)
        return X.assign(home=pd.Categorical(homes.mask(X["age"] == 20), categories=order)), y

    X, y = table(7, levels)
    settings = {} if family == "histogram" else {"enable_categorical": True, "max_cat_to_onehot": 1}
    model = fit(family, X, y, **settings)
    for order in (levels, levels[::-1]):
        structure = assert_same_probabilities(model, X[:1], table(8, order)[0])
        on_home = np.array(structure.inputs.source) == "home"
        assert on_home.any() and not structure.inputs.smooth[on_home].any()


def test_categories_that_training_never_saw():
    X, y = applicants(9, 400, home=True)
    points = X.assign(home=X["home"].replace("rent", "tent")).astype({"home": "category"})
    X = X.astype({"home": "category"})
    assert_same_probabilities(fit("histogram", X, y), X, points)
    structure = read_model(fit("xgboost", X, y, enable_categorical=True), X, 1, None)
    with pytest.raises(DataError, match="'tent'"):
        structure.inputs(points)


@pytest.mark.parametrize("family", ["histogram", "xgboost"])
def test_numbers_declared_to_be_categories(family):
    X, y = applicants(10, 400, missing=True)
    declared = {"feature_types": ["q", "q", "c", "q"], "enable_categorical": True}
    settings = declared if family == "xgboost" else {"categorical_features": [2]}
    model = fit(family, X.to_numpy(), y, **settings)
    points = X.assign(
        cards=np.resize([-1, -0.5, 0, 0.5, 1, 2, 2.9, 3, 4, 5, 300, 1e9, np.nan], 400)
    )
    structure = read_model(model, X[:1], 1, None)
    probability = 1 / (1 + np.exp(-margins(structure, points)[0]))
    np.testing.assert_allclose(probability, model.predict_proba(points.to_numpy())[:, 1], atol=1e-5)


@pytest.mark.parametrize("family", ["histogram", "xgboost", "xgboost_zero_missing"])
def test_missing_and_infinite_values_that_training_never_saw(family):
    X, y = applicants(11)
    odd = [np.nan, np.inf, -np.inf, 0, 1e-60, 1e300]
    assert_same_probabilities(fit(family, X, y), X, X.assign(income=np.resize(odd, len(X))))


@pytest.mark.parametrize("family", ["tree", "histogram", "xgboost"])
def test_a_split_of_missing_values_from_all_others(family):
    X, _ = applicants(12, missing=True)
    model = fit(family, X, X["income"].isna().astype(int))
    assert_agrees(model, X[:1], X.assign(income=np.resize([np.nan, 3e38, -3e38, 1], len(X))))


def test_early_stopping_leaves_out_the_later_trees():
    X, y = applicants(0)
    model = fit("xgboost_stopped", X, y)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    assert len(read_model(model, X, 1, None).roots) == 2 * (model.best_iteration + 1)


def test_pruned_nodes_and_unused_columns_are_left_out():
    X, y = applicants(0)
    structure = read_model(fit("xgboost_pruned", X.assign(same=1), y), X.assign(same=1), 1, None)
    assert "same" not in structure.inputs.source
    assert len(structure.left) == len(structure.roots) + 2 * (structure.left >= 0).sum()


def test_trees_without_a_split():
    X, y = applicants(0)
    structure = assert_agrees(fit("tree", X, y, min_samples_leaf=200), X, X, threshold=0.9)
    assert structure.inputs(X).shape == (len(X), 0)


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("keep", [False, True])
def test_an_imputer_that_met_an_empty_column(keep):
    X, y = applicants(13, missing=True)
    imputer = SimpleImputer(add_indicator=True, keep_empty_features=keep)
    model = make_pipeline(imputer, LogisticRegression()).fit(X.assign(age=np.nan), y)
    source = assert_agrees(model, X[:1], X).inputs.source
    assert source == ("age",) * keep + ("income", "cards", "owner", "age", "income", "cards")


def test_a_number_that_stands_for_missing_is_not_smooth():
    X, y = applicants(14)
    model = make_pipeline(SimpleImputer(missing_values=2), LogisticRegression()).fit(X, y)
    assert not assert_agrees(model, X, X).inputs.smooth.any()
    assert not read_model(fit("xgboost_zero_missing", X, y), X, 1, None).inputs.smooth.any()


def test_unknown_categories_coded_as_missing():
    X, y = applicants(15, home=True)
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    step = ColumnTransformer([("h", codes, ["home"])], remainder="passthrough")
    model = make_pipeline(step, RandomForestClassifier(5, random_state=0)).fit(X, y)
    assert_agrees(model, X, X.assign(home="tent"))


def test_named_classes_arrays_sparse_weights_and_work_in_place():
    X, y = applicants(16)
    X, labels = X.astype(float), np.where(y, "bad", "good")
    model = make_pipeline(StandardScaler(copy=False), make_pipeline(LogisticRegression()))
    model.fit(X.to_numpy(copy=True), labels)[-1][-1].sparsify()
    before = X.copy()
    structure = read_model(model, X, "bad", 0.6)
    margin, _ = margins(structure, X)
    pd.testing.assert_frame_equal(X, before)
    np.testing.assert_array_equal(margin > 0, approves(model, before, "bad", 0.6))
    assert structure.inputs(X[:0]).shape == (0, 4)
    with pytest.raises(DataError, match="'income'"):
        structure.inputs(X.assign(income=np.nan))


def test_three_classes_are_one_margin_only_for_a_forest_with_a_threshold():
    X, y = applicants(17)
    y = y + X["owner"]
    assert_agrees(fit("forest", X, y), X, X, target=2, threshold=0.6)
    assert read_model(fit("forest", X, y), X, 2, None) is None
    for family in ["logistic", "boosting", "histogram", "xgboost"]:
        assert read_model(fit(family, X, y), X, 1, 0.6) is None


def black_boxes(X, y):
    def patched(thing, method):
        setattr(thing, method, getattr(thing, method))

    yield lambda frame: frame["age"] > 25
    yield type("LogisticRegression", (LogisticRegression,), {})().fit(X, y)
    yield CalibratedClassifierCV(LogisticRegression(), cv=2).fit(X, y)
    yield LogisticRegression()
    yield fit("forest", X, np.c_[y, y])
    yield fit("ridge", X, np.c_[y, y])
    yield fit("xgboost", X, np.c_[y, y])
    yield fit("xgboost", X, y, objective="binary:logitraw")
    yield fit("xgboost", X, y, booster="gblinear", max_depth=None)
    yield fit("boosting", X, y, init=LogisticRegression())
    yield fit("boosting", X, y, init=DummyClassifier(strategy="stratified"))
    subclass = type("Scaler", (StandardScaler,), {})
    for step in (PCA(), Normalizer(), FunctionTransformer(abs), subclass()):
        yield make_pipeline(step, LogisticRegression()).fit(X, y)
    for part, method in [
        (lambda model: model, "predict"),
        (lambda model: model[0], "transform"),
        (lambda model: model[1], "predict_proba"),
        (lambda model: model[1].estimators_[1], "predict_proba"),
    ]:
        model = make_pipeline(StandardScaler(), RandomForestClassifier(3)).fit(X, y)
        patched(part(model), method)
        yield model


def test_anything_else_is_a_black_box():
    X, y = applicants(18)
    for model in black_boxes(X, y):
        assert read_model(model, X, 1, None) is None, model
    assert read_model(fit("svc", X, y), X, 1, 0.5) is None
    assert read_model(fit("logistic", X, y), X, "good", None) is None


def test_columns_in_another_order_are_refused():
    X, y = applicants(19, home=True)
    assert read_model(fit("logistic", X, y, "one_hot"), X.iloc[:1, ::-1], 1, None) is None


@pytest.mark.parametrize(
    ("method", "threshold", "change"),
    [
        ("decision_function", None, lambda scores: scores * 1.000001),
        ("predict", None, lambda labels: 1 - labels),
        ("predict_proba", 0.5, lambda shares: 0.5 + (shares - 0.5) / 2),
    ],
)
def test_a_reading_that_differs_from_the_model_is_dropped(monkeypatch, method, threshold, change):
    X, y = applicants(20)
    model, original = fit("logistic", X, y), getattr(LogisticRegression, method)
    monkeypatch.setattr(LogisticRegression, method, lambda self, X: change(original(self, X)))
    assert read_model(model, X, 1, threshold) is None


def test_a_transformer_that_mixes_columns_is_caught_even_if_listed(monkeypatch):
    X, y = applicants(21)
    listed = preprocessing.TRANSFORMERS
    monkeypatch.setitem(listed, "sklearn.preprocessing.Normalizer", lambda _, columns: columns)
    model = make_pipeline(Normalizer(), LogisticRegression()).fit(X, y)
    assert read_model(model, X, 1, None) is None


def test_every_listed_family_is_tested():
    tested = {type(make()).__name__ for make in zoo.FAMILIES.values()}
    opened = (
        wrappers.opened(lenders.fitted(name), wrappers.CutOff("points"), 1)
        for name in lenders.REGRESSORS
    )
    tested |= {type(each.estimator).__name__ for each in opened}
    tested |= {type(lenders.fitted(name)).__name__ for name in lenders.CLASSIFIERS}
    listed = {path.rpartition(".")[2] for path in [*families.FAMILIES, *wrappers.WRAPPERS]}
    assert listed - tested <= {"PassiveAggressiveClassifier"}


def test_reading_does_not_import_xgboost():
    code = (
        "import sys, pandas; from resp.models import read_model;"
        "assert read_model(len, pandas.DataFrame({'a': [1]}), 1, None) is None;"
        "assert 'xgboost' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
