"""Our decision for a row is the one that the user gets by calling the model on it."""

import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from simple_models import GOOD, PAST, RIGHT, SAVE, THREE, one, statuses
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import resp
from resp.models import families

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning:.*test_calling", "ignore:The reference group"
)


def booster(library, **settings):
    module = pytest.importorskip(library)
    if library == "catboost":
        return module.CatBoostClassifier(60, verbose=0, allow_writing_files=False, **settings)
    if library == "lightgbm":
        return module.LGBMClassifier(verbose=-1, n_jobs=1, min_data_per_group=1, **settings)
    return module.XGBClassifier(n_estimators=20, enable_categorical=True, **settings)


LIBRARIES = ["catboost", "lightgbm", "xgboost"]
WRAPPERS = {
    "alone": lambda model: model,
    "pipeline": lambda model: make_pipeline("passthrough", model),
    "search": lambda model: GridSearchCV(model, {}, cv=2),
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "vote": lambda model: VotingClassifier([("only", model)], voting="soft"),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_go_by_name_in_every_library(library, wrapper):
    names = {"age": "age in years"}
    model = WRAPPERS[wrapper](booster(library)).fit(PAST.rename(columns=names), GOOD)
    X = THREE[["age", "savings"]].rename(columns=names).assign(id=list("xyz"))
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert statuses(each, X, SAVE) == RIGHT


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_model_fitted_on_arrays_goes_by_position(library):
    model = pickle.loads(pickle.dumps(booster(library).fit(PAST.to_numpy(), GOOD)))
    assert statuses(model, THREE, SAVE) == RIGHT
    with pytest.raises(resp.DataError, match="2 unnamed columns"):
        statuses(model, THREE.assign(id=1), SAVE)


def fit_on_jobs(library, jobs, dtype="category"):
    """A model that approves the second of the jobs, whatever the savings."""
    past = pd.DataFrame(list(itertools.product(jobs, range(11))) * 20, columns=["job", "savings"])
    settings = {"cat_features": ["job"]} if library == "catboost" else {}
    model = booster(library, **settings).fit(past.astype({"job": dtype}), past["job"] == jobs[1])
    return model, past.astype({"job": dtype})


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("jobs", "dtype"),
    [(["a", "b", "c"], object), ([10, 20, 30], float), ([10, 20, 30], "int8")],
    ids=["text", "codes as floats", "narrow codes"],
)
def test_levels_in_another_dtype_than_in_training(library, jobs, dtype):
    model, _ = fit_on_jobs(library, jobs)
    X = pd.DataFrame({"job": pd.Series([jobs[2], jobs[1]], dtype=dtype), "savings": 0})
    assert statuses(model, X, SAVE) == ["fixed", "approved"]
    actions = resp.ActionSet({"job": resp.Category(values=jobs[::-1])})
    assert resp.explain(model, X, actions).advice()["suggested"].item() == jobs[1]


@pytest.mark.parametrize("library", LIBRARIES)
def test_accented_levels(library):
    jobs = ["employé", "indépendant", "retraité"]
    model, past = fit_on_jobs(library, jobs)
    assert statuses(model, past.iloc[[11, 22]], SAVE) == ["approved", "fixed"]
    X, actions = one(job=jobs[2], savings=0), resp.ActionSet({"job": resp.Category(values=jobs)})
    assert resp.explain(model, X, actions).advice()["suggested"].item() == jobs[1]
    try:
        assert statuses(model, one(job=jobs[1], savings=0), SAVE) == ["approved"]
    except resp.ModelError as error:  # XGBoost before 3.4 does not keep enough of the names
        assert library == "xgboost" and "X.astype({'job'" in str(error)


@pytest.mark.parametrize(("library", "status"), [("lightgbm", "fixed"), ("xgboost", "invalid")])
def test_a_level_that_a_booster_never_saw(library, status):
    model, _ = fit_on_jobs(library, ["a", "b", "c"])
    with pytest.warns(UserWarning, match="never saw job = 'B'.*Did you mean 'b'"):
        found = statuses(model, pd.DataFrame({"job": ["B", "b"], "savings": 0}), SAVE)
    assert found == [status, "approved"]


def encoded(estimator, **settings):
    encode = make_column_transformer((OneHotEncoder(**settings), ["job"]), remainder="passthrough")
    return make_pipeline(encode, estimator)


JOBS = pd.DataFrame({"job": [" state", " private"] * 11, "savings": np.repeat(range(11), 2)})
WELL_OFF = (JOBS["job"] == " state") | (JOBS["savings"] >= 7)


def test_a_level_that_an_encoder_would_ignore():
    model = encoded(LogisticRegression(), handle_unknown="ignore").fit(JOBS, WELL_OFF)
    with pytest.warns(UserWarning, match="never saw job = 'state'.*Did you mean ' state'"):
        resp.explain(model, one(job="state", savings=2), SAVE)
    actions = resp.ActionSet({"job": resp.Category(values=[" private", "state"])})
    with pytest.warns(UserWarning, match="never saw job = 'state'"):
        resp.explain(GridSearchCV(model, {}).fit(JOBS, WELL_OFF), JOBS[1:2], actions)


@pytest.mark.parametrize("listed", [False, True])
def test_none_is_not_nan(listed):
    jobs = pd.Series([None, np.nan, "a"] * 11, dtype=object)
    past = pd.DataFrame({"job": jobs, "savings": np.repeat(range(11), 3)})
    good = [int(job is None and savings >= 7) for job, savings in past.to_numpy()]
    model = encoded(DecisionTreeClassifier()).fit(past, good)
    job = {"job": resp.Category(values=["a"])} if listed else {}
    result = resp.explain(model, past.iloc[[1, 0]], resp.ActionSet(dict(SAVE.features) | job))
    assert result.status.tolist() == ["fixed", "single"]
    rich = past.iloc[[30, 31]]
    signs = np.sign(resp.reports.shap_values(model, rich, past)["job"])
    assert signs.tolist() == [1, -1]
    notices = resp.reports.draft_notices(resp.explain(model, rich, SAVE), reference=past)
    assert notices.reasons["factor"].tolist() == ["job"]


def by_segment(X):
    young, old = X[X["age"] < 18], X[X["age"] >= 18]
    return pd.concat([young["savings"] >= 99, old["savings"] >= 7])


def by_group(X):
    return X.groupby("age")["savings"].apply(lambda some: (some >= 7) & (some.name >= 18))


@pytest.mark.parametrize("model", [by_segment, by_group, lambda X: by_segment(X).to_frame()])
def test_answers_in_another_order(model):
    assert statuses(model, THREE, SAVE) == RIGHT


def test_an_index_from_a_look_up_table_is_not_taken_for_the_rows():
    by_savings = pd.Series([False, False, True])
    X, actions = pd.DataFrame({"savings": [2, 0, 1]}), SAVE.replace(savings={"max": 2})
    found = statuses(lambda X: by_savings.loc[X["savings"]], X, actions)
    assert found == ["approved", "single", "single"]


class Scorer:
    classes_ = np.array(["bad", "good"])

    def __init__(self, shape):
        self.shape = shape

    def predict(self, X):
        raise AssertionError("a threshold was given")

    def predict_proba(self, X):
        return self.shape(by_segment(X) * 0.8 + 0.1)


@pytest.mark.parametrize(
    "shape",
    [
        lambda p: pd.DataFrame({"good": p, "bad": 1 - p}),
        lambda p: pd.DataFrame({0: 1 - p, 1: p}),
        lambda p: p.sort_index().to_numpy()[:, None],
        lambda p: p,
    ],
)
def test_probabilities_in_other_forms(shape):
    assert statuses(Scorer(shape), THREE, SAVE, target="good", threshold=0.5) == RIGHT


def test_a_target_that_is_no_safe_guess():
    def words(X):
        return np.where(X["savings"] >= 7, "approved", "denied")

    with pytest.warns(UserWarning, match="never target='approve'"):
        resp.explain(words, THREE[:2], SAVE, target="approve")
    grades = DecisionTreeClassifier().fit(PAST, np.where(GOOD, 2, PAST["savings"] >= 4))
    for model in (grades, grades.predict):
        with pytest.warns(UserWarning, match=r"labels are \[0, 1, 2\].*target"):
            resp.explain(model, THREE, SAVE)
        resp.explain(model, THREE, SAVE, target=1)  # stated, so no warning
    with pytest.warns(UserWarning, match="target"):
        resp.reports.shap_values(DecisionTreeClassifier().fit(PAST, GOOD + 1), THREE, PAST)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_booster_needs_no_glue(library):
    fitted = booster(library).fit(PAST, GOOD)
    model = fitted.booster_ if library == "lightgbm" else fitted.get_booster()
    assert statuses(model, THREE[["age", "savings"]], SAVE, budget=resp.Budget(points=1)) == RIGHT


TREE = DecisionTreeClassifier().fit(PAST, GOOD)


@pytest.mark.parametrize("bad", [np.inf, 1e300, "n/a", [1]], ids=str)
def test_a_refused_value_in_an_unlisted_column(bad):
    result = resp.explain(TREE, THREE.assign(age=[40, bad, 40]), SAVE, target=1)
    assert result.status.tolist() == ["single", "invalid", "approved"]
    assert f"age = {bad!r}" in result.evidence[1]
    notices = resp.reports.draft_notices(result, reference=PAST)
    assert notices.review["status"].tolist() == ["invalid"]


def test_one_word_does_not_spoil_a_column_for_a_model_that_checks_dtypes():
    model = booster("xgboost").fit(PAST, GOOD)
    assert statuses(model, THREE.assign(age=[40, "n/a", 40]), SAVE)[::2] == RIGHT[::2]


def test_many_refused_rows_take_few_calls():
    calls, model = [], LogisticRegression().fit(PAST, GOOD)
    X = pd.DataFrame({"savings": 2, "age": np.arange(4000.0)})
    X.loc[::2, "age"], X["id"] = np.nan, X.index
    found = statuses(lambda X: calls.append(1) or model.predict(X[list(PAST)]), X, SAVE)
    assert set(found[::2]) == {"invalid"} and "invalid" not in found[1::2] and len(calls) < 100


def test_a_value_refused_only_in_some_company_speaks_for_no_other_row():
    def model(X):
        assert (X["debt"] <= X["limit"]).all(), "over the limit"
        return X["savings"] >= 7

    X = pd.DataFrame({"savings": 2, "debt": [1, 100, 100], "limit": [5, 50, 200]})
    assert statuses(model, X, SAVE) == ["single", "invalid", "single"]


def test_a_refused_point_stops_only_the_rows_that_can_reach_it():
    def model(X):
        assert (X["savings"] <= X["age"] / 2).all(), "implausible savings"
        return X["savings"] >= 7

    result = resp.explain(model, THREE, SAVE)
    assert result.status.tolist() == ["single", "invalid", "approved"]
    assert "implausible savings" in result.evidence[1]
    assert result.advice()["suggested"].item() == 7
    with pytest.raises(resp.ModelError, match="(?s)implausible savings.*Narrow the action set"):
        resp.explain(model, THREE[1:], SAVE)


@pytest.mark.parametrize(
    ("ages", "remedy"),
    [
        (["40%", "17%", "9%"], "percentage"),
        (pd.to_datetime(["1990-01-01"] * 3), "is a date"),
        (["forty"] * 3, "to_numeric"),
    ],
)
def test_a_column_of_the_wrong_type_is_named(ages, remedy):
    with pytest.raises(resp.ModelError, match=f"(?s)The column 'age' .*{remedy}"):
        resp.explain(TREE, THREE.assign(age=ages), SAVE)


@pytest.mark.parametrize(("text", "remedy"), [("2", "to_numeric"), ("2%", "percentage")])
def test_a_listed_number_as_text_says_how_to_convert_it(text, remedy):
    assert remedy in SAVE.check(one(savings=text))["rule"].item()


def test_tables_of_other_libraries():
    polars, arrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    for X in (polars.from_pandas(THREE), arrow.Table.from_pandas(THREE)):
        assert statuses(TREE, X, SAVE) == RIGHT and SAVE.check(X).empty
        assert resp.reports.shap_values(TREE, X, X).shape == (3, 2)
    with pytest.raises(resp.DataError, match=r"X.collect\(\)"):
        resp.explain(TREE, polars.from_pandas(THREE).lazy(), SAVE)


def test_an_explanation_of_shap_gets_a_remedy_that_works():
    values = pytest.importorskip("shap").TreeExplainer(TREE)(THREE)
    result = resp.explain(TREE, THREE, SAVE)
    with pytest.raises(resp.DataError, match="pd.DataFrame") as caught:
        resp.reports.draft_notices(result, attributions=values)
    remedy = str(caught.value).split("Use ")[1].split(", with")[0]
    frame = eval(remedy, {"pd": pd, "attributions": values, "rows": THREE})
    assert "savings" in set(
        resp.reports.draft_notices(result, attributions=frame).reasons["factor"]
    )


REFITTED = {
    "tree": DecisionTreeClassifier,
    "pipeline": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    **{library: lambda library=library: booster(library) for library in LIBRARIES},
}


@pytest.mark.parametrize("form", ["model", "method", "function"])
@pytest.mark.parametrize("kind", REFITTED)
def test_no_advice_from_a_model_that_was_fitted_again(kind, form):
    model = REFITTED[kind]().fit(PAST, GOOD)
    given = {"model": model, "method": model.predict, "function": lambda X: model.predict(X)}[form]
    result = resp.explain(given, THREE, SAVE)
    assert len(result.advice())
    model.fit(PAST, (PAST["savings"] >= 5) & (PAST["age"] >= 18))  # the counterfactual still holds
    for later in (result, result.take([0]), copy.copy(result)):
        for use in (resp.Result.advice, resp.Result.cheapest, resp.reports.draft_notices):
            with pytest.raises(resp.ModelError, match="fitted again"):
                use(later)
    assert result.status[0] == "single" and "fitted again" in str(result)


def test_no_advice_from_a_model_that_was_altered_in_place():
    model, rule = SGDClassifier(random_state=0).fit(PAST, GOOD), {"least": 7}
    results = [
        resp.explain(m, THREE, SAVE) for m in (model, lambda X: X["savings"] >= rule["least"])
    ]
    model.coef_[0, 0] += 1
    rule["least"] = 9
    for result in results:
        with pytest.raises(resp.ModelError, match="explain again"):
            result.advice()


def test_printing_says_whether_the_model_was_read():
    for model, words in [
        (TREE, "read as one tree"),
        (LogisticRegression().fit(PAST, GOOD), "read as a weighted sum"),
        (TREE.predict, "black box: it is a function"),
        (CalibratedClassifierCV(TREE).fit(PAST, GOOD), "read as parts"),
    ]:
        result = resp.explain(model, THREE, SAVE)
        assert words in str(result) and words in result._repr_html_()


def test_a_reading_is_checked_where_the_search_will_go(monkeypatch):
    read = families._sklearn_tree

    def wrong_for_the_rich(*arguments):
        tree = read(*arguments)
        tree.value[:] = 0  # right for every denied row, and for every mix of them
        return tree

    monkeypatch.setattr(families, "_sklearn_tree", wrong_for_the_rich)
    actions = resp.ActionSet(dict(SAVE.features) | {"age": resp.Integer(min=17, max=40)})
    result = resp.explain(TREE, THREE[1:2], actions)
    assert result.status.item() == "joint" and "black box" in str(result)


@pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(),
    reason=f"scikit-learn {sklearn.__version__} has no categorical splits",
)
@pytest.mark.parametrize(
    ("family", "is_read"),
    [(DecisionTreeClassifier, True), (RandomForestClassifier, True), (ExtraTreesClassifier, False)],
)
def test_categorical_splits_of_scikit_learn(family, is_read):
    jobs = list("abcdef")
    rows = list(itertools.product(range(11), jobs, (17, 40))) * 5
    past = pd.DataFrame(rows, columns=["savings", "job", "age"])
    good = past["job"].isin(["b", "e"]) & (past["savings"] >= 7) & (past["age"] > 17)
    model = family(categorical_features=["job"], random_state=0).fit(past, good)
    actions = resp.ActionSet(dict(SAVE.features) | {"job": resp.Category(values=jobs)})
    result = resp.explain(model, past[:2], actions, budget=resp.Budget(points=1 if is_read else 99))
    assert result.status.tolist() == ["fixed", "joint"]
    assert ("was read" in str(result)) == is_read
