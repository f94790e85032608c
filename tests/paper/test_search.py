"""Our search is the authors': each shortcut is compared with the library call that it replaces."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RandomizedSearchCV
from xgboost import XGBClassifier

from resp import datasets, paper
from resp.paper import fitting, grids, leak, tuning
from resp.paper.fitting import Recipe, Rows

SEED = 2338


@pytest.fixture(scope="module")
def german():
    return datasets.load("german")


@pytest.fixture(scope="module")
def oversampled(german):
    """german under the name of the set that is oversampled, so that no download is needed."""
    return dataclasses.replace(german, name="givemecredit")


@pytest.fixture
def few_trees(monkeypatch):
    """As many values as before in each grid, so the draws differ only in their size."""
    for key, grid in grids.GRIDS.items():
        monkeypatch.setitem(
            grids.GRIDS, key, {**grid, "n_estimators": [3] * len(grid["n_estimators"])}
        )


def test_oversampling_gives_the_rows_of_imbalanced_learn(german):
    sampler = pytest.importorskip("imblearn.over_sampling").RandomOverSampler(random_state=SEED)
    rows = Rows(german.X[german.fold != 5], german.y[german.fold != 5])
    X, y = sampler.fit_resample(*rows)
    ours = rows.oversampled()
    assert np.array_equal(ours.X, X) and np.array_equal(ours.y, y)
    assert ours.X.index.equals(rows.X.index[sampler.sample_indices_])


def test_the_grids_hold_the_authors_ranges():
    forest, boosting = grids.GRIDS["earlier", "RF"], grids.GRIDS["earlier", "XGB"]
    assert forest["n_estimators"] == np.linspace(300, 2000, 10).astype(int).tolist()
    assert forest["max_depth"] == [None, *np.linspace(5, 110, 11).astype(int)]
    assert boosting["subsample"] == pytest.approx(np.arange(0.5, 1.1, 0.1))


@pytest.mark.parametrize(
    "search, model, estimator, scoring",
    [
        ("earlier", "RF", RandomForestClassifier(random_state=SEED), None),
        ("later", "RF", RandomForestClassifier(random_state=SEED), "roc_auc"),
        ("later", "XGB", XGBClassifier(random_state=SEED, n_jobs=1), "roc_auc"),
    ],
)
def test_a_search_equals_randomized_search_cv(german, few_trees, search, model, estimator, scoring):
    theirs = RandomizedSearchCV(
        estimator, grids.GRIDS[search, model], cv=3, scoring=scoring, random_state=SEED
    ).fit(german.X[german.fold != 5], german.y[german.fold != 5])
    recipe = Recipe(german, model, 5, search)
    ours = tuning.compare(recipe)
    assert ours.value.tolist() == pytest.approx(theirs.cv_results_["mean_test_score"], abs=1e-7)
    assert tuning.winner(ours) == theirs.best_params_
    fitted = recipe.fit(tuning.winner(ours))
    assert np.array_equal(fitted.predict_proba(german.X), theirs.predict_proba(german.X))


def test_the_linear_booster_is_read_as_an_equal_logistic_regression(oversampled):
    recipe = Recipe(oversampled, "XGB", 5, "earlier")
    settings = {"booster": "gblinear", "n_estimators": 100, "learning_rate": 0.2}
    plain = XGBClassifier(**settings, n_jobs=1).fit(*recipe.rows(recipe.is_training))
    ours = recipe.fit({**settings, "subsample": 0.6, "max_depth": 4})
    X = oversampled.X
    assert ours.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=1e-4)


def test_dart_without_dropout_or_sampling_is_the_plain_booster(german):
    recipe = Recipe(german, "XGB", 5, "earlier")
    settings = {"booster": "dart", "n_estimators": 20, "subsample": 1.0}
    dart = XGBClassifier(**settings, n_jobs=1).fit(*recipe.rows(recipe.is_training))
    ours = recipe.fit(settings)
    assert ours.predict_proba(german.X) == pytest.approx(dart.predict_proba(german.X), abs=1e-5)


@pytest.mark.parametrize(
    "search, fold, trained_on, watched",
    [("earlier", 2, {1, 3, 4, 5}, set()), ("later", 5, {1, 2, 3}, {4})],
)
def test_the_held_out_fold_is_never_read(
    oversampled, few_trees, monkeypatch, search, fold, trained_on, watched
):
    seen, stopped_on, train = set(), set(), fitting.train

    def spy(model, X, *rest, **options):
        seen.update(oversampled.fold[X.index])
        for rows, _ in options.get("eval_set", []):
            stopped_on.update(oversampled.fold[rows.index])
        return train(model, X, *rest, **options)

    monkeypatch.setattr(fitting, "train", spy)
    recipe = Recipe(oversampled, "XGB", fold, search)
    recipe.fit(tuning.winner(tuning.compare(recipe)))
    assert (seen, stopped_on) == (trained_on, watched)


def test_the_held_out_labels_do_not_change_a_trial(german):
    flipped = dataclasses.replace(german, y=german.y.mask(german.fold == 2, 1 - german.y))
    assert paper.Trial(flipped, "LR", 2).denied.equals(paper.Trial(german, "LR", 2).denied)


def test_oversampling_comes_before_the_split_and_flatters_a_forest(oversampled):
    counts = leak.copies(oversampled)
    good = oversampled.y[oversampled.fold != 5].sum()
    assert counts["bad_checked"] == good and counts["bad_checked_and_fitted"] > good / 2

    recipe, settings = Recipe(oversampled, "RF", 5, "earlier"), {"n_estimators": 20}
    leaky = list(tuning.splits(recipe.rows(recipe.is_training)))
    clean = leak.split_first(recipe)
    assert not any(set(fit.y.index) & set(check.y.index) for fit, check in clean)
    flattered, fair = (tuning.cross_validate(recipe, settings, pairs) for pairs in (leaky, clean))
    assert flattered > fair + 0.1


def test_the_first_of_equal_draws_wins():
    scores = pd.DataFrame({"search": "later", "model": "RF", "draw": [0, 1, 2], "value": [1, 2, 2]})
    assert tuning.winner(scores) == grids.draws("later", "RF")[1]


def test_a_trial_can_take_another_draw(german):
    forest = paper.Trial(german, "RF", settings={"n_estimators": 2, "max_depth": 1}).fitted
    assert [tree.get_depth() for tree in forest.estimators_] == [1, 1]
