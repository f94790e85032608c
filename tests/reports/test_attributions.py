import warnings

import numpy as np
import pandas as pd
import pytest
from lenders import brute_force_shapley
from lime.lime_tabular import LimeTabularExplainer
from scipy.special import logit
from simple_models import GOOD, PAST, THREE
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import resp
from resp.errors import DataError, ModelError
from resp.reports.attributions import lime_values, shap_values, shapley, top_reasons
from resp.reports.attributions.task import Task

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
BOTH = pytest.mark.parametrize("method", [shap_values, lime_values])


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "debt": rng.integers(0, 5, 400),
            "income": rng.normal(3, 1, 400),
            "home": pd.Categorical(rng.choice(["own", "rent", "free"], 400)),
        }
    )
    points = X.income - X.debt + 2 * (X.home == "own") + rng.normal(0, 0.7, 400)
    return X, np.where(points > 1, "good", "bad")


def one_hot(final, **options):
    encoder = make_column_transformer(
        (OneHotEncoder(), ["home"]), remainder=StandardScaler(with_mean=False), **options
    )
    return make_pipeline(encoder, final)


def ordinal(final):
    encoder = make_column_transformer((OrdinalEncoder(), ["home"]), remainder="passthrough")
    return make_pipeline(encoder, final)


def margin(model):
    return model.decision_function


def probability(model):
    return lambda rows: model.predict_proba(rows)[:, 1]


def booster_margin(model):
    return lambda rows: model.predict(rows, output_margin=True)


@pytest.mark.parametrize(
    "model, output",
    [
        (one_hot(LogisticRegression()), margin),
        (ordinal(RandomForestClassifier(10, max_depth=4, random_state=0)), probability),
        (ordinal(HistGradientBoostingClassifier(max_iter=10)), margin),
        (ordinal(XGBClassifier(n_estimators=10)), booster_margin),
        (one_hot(XGBClassifier(n_estimators=20, max_depth=1), sparse_threshold=1), booster_margin),
        (one_hot(XGBClassifier(n_estimators=10)), booster_margin),
        (XGBClassifier(n_estimators=5, enable_categorical=True), booster_margin),
    ],
    ids=["linear", "forest", "histogram", "xgboost", "sparse xgboost", "dummies", "categories"],
)
@pytest.mark.parametrize("target", [0, 1])
def test_shap_equals_the_definition(table, model, output, target):
    X, y = table
    model.fit(X, y == "good")
    values = shap_values(model, X.tail(2), X.head(120), target=target, background_size=None)
    for label, row in X.tail(2).iterrows():
        expected = brute_force_shapley(output(model), row, X.head(120))
        signed = values.loc[label] * (1 if target else -1)
        assert signed.to_dict() == pytest.approx(expected, abs=1e-4)


def test_shap_of_a_function_equals_the_definition(table):
    X, _ = table

    def points(rows):
        return rows.debt * (rows.home == "rent") - rows.debt**2

    values = shap_values(points, X.tail(1), X.head(30))
    assert values.iloc[0].to_dict() == pytest.approx(
        brute_force_shapley(points, X.iloc[-1], X.head(30))
    )
    assert values.income.tolist() == [0]


@pytest.mark.parametrize(
    "model",
    [
        one_hot(make_pipeline(PolynomialFeatures(), LogisticRegression(max_iter=999))),
        make_pipeline(*one_hot(PolynomialFeatures()), LogisticRegression(max_iter=999)),
    ],
    ids=["nested", "mixed columns"],
)
def test_shap_falls_back_to_probabilities_that_add_up(table, model):
    X, y = table
    model.fit(X, y == "good")
    values = shap_values(model, X.tail(2), X.head(20))
    gaps = probability(model)(X.tail(2)) - probability(model)(X.head(20)).mean()
    assert values.sum(axis=1).to_numpy() == pytest.approx(gaps, abs=1e-5)


def test_batched_lime_equals_lime_called_row_by_row(table):
    X, y = table[0][["debt", "income"]], table[1]
    forest = RandomForestClassifier(5, random_state=0).fit(X.to_numpy(), y)
    ours = lime_values(forest, X.head(3), X, target="good")
    task = Task(forest, X.head(3), X, "good")
    for (label, row), seed in zip(task.rows.iterrows(), task.row_seeds(0), strict=True):
        lime = LimeTabularExplainer(X.to_numpy(), discretize_continuous=False, random_state=seed)
        found = lime.explain_instance(row.to_numpy(), forest.predict_proba, num_samples=1000)
        slopes = np.array([weight for _, weight in sorted(found.local_exp[1])])
        expected = slopes * np.sign(row - X.mean())
        assert ours.loc[label].to_numpy() == pytest.approx(expected.to_numpy())


@BOTH
def test_negative_is_adverse_on_a_raw_table_with_gaps_ids_and_repeated_labels(table, method):
    X, y = table
    X = X.assign(home=X.home.astype(str), income=X.income.mask(X.index % 9 == 0))
    encoder = make_column_transformer((OneHotEncoder(), ["home"]), remainder=SimpleImputer())
    model = make_pipeline(encoder, LogisticRegression()).fit(X, y)
    rows = pd.DataFrame(
        {"id": ["a", "b"], "home": ["rent", "own"], "income": [np.nan, 5], "debt": [4, 0]},
        index=[7, 7],
    )
    untouched = rows.copy()
    values = method(model, rows, X, target="good")
    assert values.index.equals(rows.index) and values.columns.equals(rows.columns)
    assert np.sign(values[["id", "home", "debt"]]).to_numpy().tolist() == [[0, -1, -1], [0, 1, 1]]
    pd.testing.assert_frame_equal(method(model, rows, X, target="bad"), -values, atol=1e-9)
    pd.testing.assert_frame_equal(rows, untouched)


@BOTH
def test_a_row_does_not_depend_on_its_batch_but_on_the_seed(table, method):
    X, y = table
    model = one_hot(LogisticRegression()).fit(X, y)
    alone = method(model, X.iloc[[5]], X, target="good")
    together = method(model, X.iloc[[9, 5, 2, 5]], X, target="good")
    assert together.loc[5].to_numpy() == pytest.approx(np.tile(alone, (2, 1)))
    assert not np.allclose(alone, method(model, X.iloc[[5]], X, target="good", seed=1))
    assert method(model, X.head(0), X, target="good").shape == (0, 3)


def test_lime_says_how_to_treat_numbers_that_are_categories(table):
    X, y = table[0][["debt"]], table[1]
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(X, y)
    worst = X[X.debt == 4].head(1)
    with pytest.raises(ModelError, match="categorical="):
        lime_values(model, worst, X, target="good")
    assert lime_values(model, worst, X, target="good", categorical=["debt"]).debt.item() < 0


@BOTH
def test_bad_input_names_its_cause(table, method):
    X, y = table
    model = one_hot(LogisticRegression()).fit(X, y)
    with pytest.raises(ModelError, match="target=1.*'good'"):
        method(model, X, X)
    with pytest.raises(DataError, match="background lacks.*debt"):
        method(model, X, X.drop(columns="debt"), target="good")
    with pytest.raises(DataError, match="background has no rows"):
        method(model, X, X.head(0), target="good")
    with pytest.raises(ModelError, match="Fit it first"):
        method(LogisticRegression(), X, X)
    with pytest.raises(ModelError, match="probability of approval"):
        method(lambda rows: ["good"] * len(rows), X.head(1), X)


def test_top_reasons():
    values = pd.DataFrame(
        {"z": [-0.3, 0], "age": [-0.9, 0], "b": [0.3, np.nan], "c": [0.0, 0.1]}, index=["p", "q"]
    )
    actions = resp.ActionSet(
        features={"z": resp.Binary(), "b": resp.Binary(), "age": resp.Integer(mutable=False)}
    )

    def listed(**options):
        return top_reasons(values, **options)[["row", "rank", "feature"]].to_numpy().tolist()

    assert listed(k=2) == [["p", 1, "age"], ["p", 2, "b"], ["q", 1, "c"]]
    assert listed(adverse_only=True) == [["p", 1, "age"], ["p", 2, "z"]]
    assert listed(actions=actions) == [["p", 1, "b"], ["p", 2, "z"]]
    with pytest.raises(DataError, match="k must be"):
        top_reasons(values, k=0)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(20, random_state=0),
        GradientBoostingClassifier(n_estimators=20, random_state=0),
        HistGradientBoostingClassifier(max_iter=20),
        XGBClassifier(n_estimators=20),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("most_leaves", [0, 10**6], ids=["shap", "ours"])
def test_trees_on_decimal_data_are_exact(model, most_leaves, monkeypatch):
    """A value can sit exactly on a threshold once that is rounded to float32."""
    monkeypatch.setattr(shapley, "EXACT_LEAVES", most_leaves)
    monkeypatch.delattr(shapley, "shortfalls")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 200, (300, 3)) / 10, columns=list("abc"))
    model.fit(X, X.a + X.b * X.c / 10 + rng.normal(0, 4, 300) > 20)
    rows = pd.DataFrame(rng.integers(0, 400, (40, 3)) / 20, columns=list("abc"))
    values = shap_values(model, rows, X[:30])

    def output(frame):
        chance = model.predict_proba(frame)[:, 1].astype(float)
        return chance if isinstance(model, RandomForestClassifier) else logit(chance)

    assert np.allclose(values.sum(axis=1), output(rows) - output(X[:30]).mean(), atol=1e-4)
    expected = brute_force_shapley(output, rows.iloc[0], X[:30])
    assert values.iloc[0].to_dict() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("most_leaves", [0, 10**6], ids=["shap", "ours"])
def test_a_column_with_gaps_is_one_player(most_leaves, monkeypatch):
    monkeypatch.setattr(shapley, "EXACT_LEAVES", most_leaves)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    good = X.a * X.b + X.c > 0
    X = X.mask(rng.random(X.shape) < 0.3)
    model = RandomForestClassifier(10, random_state=0).fit(X, good)
    for label, values in shap_values(model, X.tail(5), X.head(30)).iterrows():
        expected = brute_force_shapley(probability(model), X.loc[label], X.head(30))
        assert values.to_dict() == pytest.approx(expected, abs=1e-6)


def test_a_columns_dummies_are_one_player_in_deep_trees_too(table, monkeypatch):
    monkeypatch.setattr(shapley, "DEEP", 0)
    X, y = table
    model = one_hot(RandomForestClassifier(5, random_state=0)).fit(X, y == "good")
    for label, values in shap_values(model, X.tail(5), X.head(30)).iterrows():
        expected = brute_force_shapley(probability(model), X.loc[label], X.head(30))
        assert values.to_dict() == pytest.approx(expected, abs=1e-6)


def test_estimated_values_add_up_and_follow_the_seed():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(101, 12)))

    def points(rows):
        return rows.max(axis=1)

    values = shap_values(points, X.tail(1), X.head(100))
    assert values.sum(axis=1).item() == pytest.approx(points(X)[100] - points(X)[:100].mean())
    assert not values.equals(shap_values(points, X.tail(1), X.head(100), seed=1))


def test_a_tree_with_more_nodes_than_shap_can_number(monkeypatch):
    monkeypatch.setattr(shapley, "EXACT_LEAVES", 0)
    monkeypatch.delattr(shapley, "shortfalls")
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 1000, (60_000, 3)), columns=list("abc"))
    model = DecisionTreeClassifier(random_state=0).fit(X, rng.random(len(X)) < 0.5)
    assert model.tree_.node_count > 2**15
    expected = brute_force_shapley(lambda X: model.predict_proba(X)[:, 1], X.iloc[0], X[:20])
    assert shap_values(model, X[:1], X[:20]).iloc[0].to_dict() == pytest.approx(expected, abs=1e-6)


def test_a_resampler_is_skipped():
    smote = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=0)
    resampling = pytest.importorskip("imblearn.pipeline").make_pipeline
    model = resampling(StandardScaler(), smote, DecisionTreeClassifier()).fit(PAST, GOOD)
    values = shap_values(model, THREE, PAST[:44])
    assert np.allclose(values.sum(axis=1), np.array([0, 0, 1]) - 12 / 44)


def test_models_that_shap_cannot_read_for_itself():
    warnings.filterwarnings("ignore", "(?s).*gblinear")  # deprecated in XGBoost 3.4
    dense = LogisticRegression().fit(PAST, GOOD)
    expected = shap_values(dense, THREE, PAST)
    assert shap_values(dense.sparsify(), THREE, PAST).equals(expected)
    for model in (
        XGBClassifier(n_estimators=20, booster="gblinear"),
        GradientBoostingClassifier(n_estimators=5, init=LogisticRegression()),
    ):
        chance = model.fit(PAST, GOOD).predict_proba(pd.concat([THREE, PAST[:44]]))[:, 1]
        values = shap_values(model, THREE, PAST[:44])
        assert np.allclose(values.sum(axis=1), chance[:3] - chance[3:].mean(), atol=1e-5)


@BOTH
@pytest.mark.parametrize(
    "form", [lambda p: p.to_frame().to_numpy(), pd.Series.to_frame, pd.Series.sort_values]
)
def test_output_in_one_column_or_another_order(method, form):
    def chance(X):
        return 1 / (1 + np.exp(6.5 - X["savings"]))

    found = method(lambda X: form(chance(X)), THREE, PAST[:44])
    assert found.equals(method(chance, THREE, PAST[:44])) and found["savings"][0] < 0
