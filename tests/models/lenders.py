"""The models that lenders use, fitted on one small table, each with the way its user calls it."""

import importlib.util
import warnings
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor
from interpret import glassbox
from optbinning import BinningProcess, Scorecard
from sklearn import ensemble, linear_model, model_selection, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler, TargetEncoder

NUMBERS = ["income", "debt", "late", "dti"]
HOMES = ["rent", "own", "free"]
# Each is a value that applicants hold, so that points fall exactly on the edges of bins.
EDGES = {"income": [2, 4, 6], "debt": [1.5, 3, 4.5], "late": [1, 2], "dti": [0.25, 0.5, 1]}


def with_ratio(frame):
    return frame.assign(dti=frame["debt"] / frame["income"].where(frame["income"] != 0))


@cache
def applicants(seed=0, n=600):
    """Some have no income, some a missing debt, and some the special code -9 for `late`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.integers(0, 9, n),
            "debt": rng.integers(0, 13, n) / 2,
            "late": rng.choice([0, 1, 2, 3, -9], n, p=[0.3, 0.25, 0.2, 0.15, 0.1]),
            "home": pd.Categorical(rng.choice(HOMES, n), HOMES),
            "bankrupt": (rng.random(n) < 0.1).astype(int),
        }
    )
    score = 0.3 * X["income"] - 0.3 * X["debt"] - 0.6 * X["late"].clip(0) + (X["home"] == "own")
    X.loc[rng.random(n) < 0.06, "debt"] = np.nan
    X = with_ratio(X)
    score += np.cos(X["income"]) - 1.5 * X["dti"].clip(0, 1).fillna(0.3) + rng.normal(0, 0.6, n)
    return X, (score > score.quantile(0.6)).astype(int), 500 + 20 * score


def _filled(*steps):
    return make_pipeline(SimpleImputer(strategy="median"), *steps)


def _logistic():
    return _filled(StandardScaler(), LogisticRegression())


def _bins(names):
    splits = {
        name: {
            "user_splits": edges,
            "user_splits_fixed": [True] * len(edges),
            "monotonic_trend": None,
        }
        for name, edges in EDGES.items()
    }
    return BinningProcess(
        names, categorical_variables=["home"], special_codes=[-9], binning_fit_params=splits
    )


def _scorecard(X, y):
    scale = {
        "scaling_method": "pdo_odds",
        "scaling_method_params": {"pdo": 5, "odds": 1, "scorecard_points": 500},
    }
    card = Scorecard(
        _bins(list(X)), LogisticRegression(), rounding=True, reverse_scorecard=True, **scale
    )
    return card.fit(X, y, metric_special="empirical", metric_missing="empirical")


def _lightgbm(**settings):
    return {"min_child_samples": 5, "min_data_per_group": 5, "verbose": -1, "n_jobs": 1} | settings


def _catboost(kind=CatBoostClassifier, **settings):
    return kind(
        iterations=8, depth=3, verbose=0, thread_count=1, allow_writing_files=False, **settings
    )


def _xgboost(kind=xgboost.XGBClassifier):
    return kind(n_estimators=8, max_depth=3, n_jobs=1)


def explainable(kind=glassbox.ExplainableBoostingClassifier):
    rounds = {"max_rounds": 20, "smoothing_rounds": 0, "interaction_smoothing_rounds": 0}
    return kind(interactions=2, outer_bags=1, learning_rate=0.2, max_bins=16, n_jobs=1, **rounds)


def _catboost_with_its_own_cut_off(X, y):
    model = _catboost().fit(X, y)
    model.set_probability_threshold(0.35)
    return model


def _calibrated(model, method):
    return CalibratedClassifierCV(model, method=method, cv=2, ensemble=False)


def _resampled():
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline

    return make_pipeline(SimpleImputer(), RandomOverSampler(random_state=0), LogisticRegression())


def _on_plateau(X, y, pos_label):
    """A threshold at exactly the probability that a run of scores gets."""
    inner = _calibrated(_logistic(), "isotonic").fit(X, y)
    chances = np.sort(inner.predict_proba(X)[:, pos_label])
    model = model_selection.FixedThresholdClassifier(
        FrozenEstimator(inner), threshold=chances[len(X) // 2], pos_label=pos_label
    )
    return model.fit(X, y)


def _search(kind, **settings):
    return kind(_logistic(), {"logisticregression__C": [0.1, 1]}, cv=2, **settings)


def _fit(make):
    return lambda X, y: make().fit(X, y)


_CODED = make_column_transformer((TargetEncoder(), ["home"]), remainder=SimpleImputer())
_MIXED = make_column_transformer(
    (_filled(KBinsDiscretizer(3)), ["debt", "dti"]), remainder=StandardScaler()
)
# Each takes the numbers, and those in WITH_HOME the category too.
CLASSIFIERS = {
    "logistic": _fit(_logistic),
    "xgboost": _fit(_xgboost),
    "forest": _fit(lambda: ensemble.RandomForestClassifier(4, random_state=0)),
    "binning_process": lambda X, y: make_pipeline(_bins(list(X)), LogisticRegression()).fit(X, y),
    "binning_then_trees": lambda X, y: make_pipeline(_bins(list(X)), _xgboost()).fit(X, y),
    "scorecard": _scorecard,
    "k_bins": _fit(lambda: _filled(StandardScaler(), KBinsDiscretizer(4), LogisticRegression())),
    "k_bins_and_slopes": _fit(lambda: make_pipeline(_MIXED, LogisticRegression())),
    "target_encoder": _fit(lambda: make_pipeline(_CODED, LogisticRegression(max_iter=500))),
    "lightgbm": _fit(
        lambda: lightgbm.LGBMClassifier(**_lightgbm(n_estimators=8, learning_rate=0.4))
    ),
    "lightgbm_booster": lambda X, y: lightgbm.train(
        _lightgbm(objective="binary", sigmoid=2), lightgbm.Dataset(X, y), 8
    ),
    "lightgbm_forest": _fit(
        lambda: lightgbm.LGBMClassifier(
            **_lightgbm(boosting_type="rf", n_estimators=4, subsample=0.6, subsample_freq=1)
        )
    ),
    "xgboost_booster": lambda X, y: xgboost.train(
        {"objective": "binary:logistic", "nthread": 1},
        xgboost.DMatrix(X, y, enable_categorical=True),
        6,
    ),
    "catboost": _fit(_catboost),
    "catboost_train": _fit(lambda: CatBoost(_catboost(loss_function="Logloss").get_params())),
    "catboost_cut_off": _catboost_with_its_own_cut_off,
    "catboost_depthwise": _fit(lambda: _catboost(grow_policy="Depthwise", nan_mode="Max")),
    "explainable": _fit(explainable),
    "logit": lambda X, y: sm.Logit(y, sm.add_constant(X[["income", "late"]])).fit(disp=0),
    "logit_l1": lambda X, y: sm.Logit(y, X[["income", "late"]]).fit_regularized(disp=0),
    "logit_formula": lambda X, y: smf.logit("y ~ income + late + C(home)", X.assign(y=y)).fit(
        disp=0
    ),
    "glm": lambda X, y: sm.GLM(
        y, sm.add_constant(X[["income", "late"]]), sm.families.Binomial()
    ).fit(),
    "grid_search": _fit(lambda: _search(model_selection.GridSearchCV)),
    "random_search": _fit(lambda: _search(model_selection.RandomizedSearchCV, n_iter=2)),
    "halving_search": _fit(lambda: _search(model_selection.HalvingGridSearchCV)),
    "halving_random_search": _fit(
        lambda: _search(model_selection.HalvingRandomSearchCV, n_candidates=2, min_resources=200)
    ),
    "frozen": lambda X, y: FrozenEstimator(_xgboost().fit(X, y)),
    "fixed_threshold": _fit(
        lambda: model_selection.FixedThresholdClassifier(
            _logistic(), threshold=0.7, response_method="decision_function"
        )
    ),
    "tuned_threshold": _fit(
        lambda: model_selection.TunedThresholdClassifierCV(_xgboost(), cv=2, thresholds=9)
    ),
    "sigmoid": _fit(lambda: _calibrated(_xgboost(), "sigmoid")),
    "isotonic": _fit(lambda: _calibrated(_logistic(), "isotonic")),
    "isotonic_trees": _fit(lambda: _calibrated(_xgboost(), "isotonic")),
    "plateau": lambda X, y: _on_plateau(X, y, 1),
    "plateau_of_first_class": lambda X, y: _on_plateau(X, y, 0),
}
if importlib.util.find_spec("imblearn"):
    CLASSIFIERS["resampled"] = _fit(_resampled)
if "temperature" in CalibratedClassifierCV.__doc__:
    CLASSIFIERS["temperature"] = _fit(lambda: _calibrated(_logistic(), "temperature"))
REGRESSORS = {
    "scorecard_points": _scorecard,
    "least_squares": _fit(lambda: _filled(linear_model.LinearRegression())),
    "ridge": _fit(lambda: _filled(linear_model.Ridge())),
    "lasso": _fit(lambda: _filled(linear_model.Lasso(0.1))),
    "elastic_net": _fit(lambda: _filled(linear_model.ElasticNet(0.1))),
    "tree_points": _fit(lambda: tree.DecisionTreeRegressor(max_depth=5, random_state=0)),
    "forest_points": _fit(lambda: ensemble.RandomForestRegressor(3, max_depth=4, random_state=0)),
    "extra_points": _fit(lambda: ensemble.ExtraTreesRegressor(3, max_depth=4, random_state=0)),
    "boosting_points": _fit(lambda: _filled(ensemble.GradientBoostingRegressor(n_estimators=8))),
    "histogram_points": _fit(lambda: ensemble.HistGradientBoostingRegressor(max_iter=8)),
    "xgboost_points": _fit(lambda: _xgboost(xgboost.XGBRegressor)),
    "lightgbm_points": _fit(lambda: lightgbm.LGBMRegressor(**_lightgbm(n_estimators=8))),
    "explainable_points": _fit(lambda: explainable(glassbox.ExplainableBoostingRegressor)),
    "catboost_points": _fit(lambda: _catboost(CatBoostRegressor)),
}
FAMILIES = CLASSIFIERS | REGRESSORS
WITH_HOME = {
    "binning_process",
    "scorecard",
    "scorecard_points",
    "target_encoder",
    "lightgbm",
    "lightgbm_booster",
    "xgboost_booster",
    "logit_formula",
    "explainable",
}


def columns(family):
    return NUMBERS + ["home"] * (family in WITH_HOME)


@cache
def fitted(family):
    X, y, points = applicants()
    is_regressor = family in REGRESSORS and family != "scorecard_points"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return FAMILIES[family](X[columns(family)], points if is_regressor else y)


def scores(family, frame):
    """The points, or the probability of 1."""
    model, frame = fitted(family), frame[columns(family)]
    if family in REGRESSORS:
        return np.asarray(
            model.score(frame) if family == "scorecard_points" else model.predict(frame), float
        )
    if hasattr(model, "predict_proba"):
        return model.predict_proba(frame)[:, 1]
    if family == "catboost_train":
        return model.predict(frame, prediction_type="Probability")[:, 1]
    if family == "xgboost_booster":
        return model.predict(xgboost.DMatrix(frame, enable_categorical=True))
    if family in ("logit", "glm", "logit_l1"):
        frame = frame.assign(const=1.0)[model.params.index]
    return np.asarray(model.predict(frame))


def approves(family, frame, target=1, threshold=None, min_points=None, require=()):
    if min_points is not None:
        approved = scores(family, frame) >= min_points
    elif threshold is not None:
        chance = scores(family, frame)
        if not target and hasattr(fitted(family), "predict_proba"):
            chance = fitted(family).predict_proba(frame[columns(family)])[:, 0]
        elif not target:
            chance = 1 - chance
        approved = chance.astype(float) >= threshold
    elif hasattr(fitted(family), "predict_proba"):
        approved = fitted(family).predict(frame[columns(family)]) == target
    else:
        approved = (scores(family, frame) > 0.5) == target
    for rule in require:
        column = frame[rule["feature"]]
        if "in" in rule:
            approved &= column.isin(rule["in"]).to_numpy()
        else:
            inside = column.between(rule.get("min", -np.inf), rule.get("max", np.inf))
            approved &= (inside & (column != -9)).to_numpy()
    return approved
