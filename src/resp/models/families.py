"""The model families whose structure we read. To add one, write a reader and list it below."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from resp.models.adapters import catboost, interpret, lightgbm, optbinning, statsmodels, xgboost
from resp.models.columns import rough
from resp.models.preprocessing import Unreadable, as_float32, is_exactly
from resp.models.reading import (
    EPSILON,
    LOGISTIC,
    Fitted,
    Link,
    Reading,
    epsilon_of,
    logistic,
    weighted_sum,
)
from resp.models.trees import Tree, bits, join_trees

HUBER = Link(
    lambda chance: np.where((chance > 0) & (chance < 1), 2 * chance - 1, np.nan),
    lambda score: (np.clip(score, -1, 1) + 1) / 2,
)


def _linear(fitted: Fitted) -> Reading:
    estimator, _ = fitted.estimator, fitted.sign()  # which refuses more than two classes
    coef = estimator.coef_.toarray() if sparse.issparse(estimator.coef_) else estimator.coef_
    structure = weighted_sum(fitted, coef, float(np.asarray(estimator.intercept_).item()))
    link = HUBER if getattr(estimator, "loss", None) == "modified_huber" else LOGISTIC
    return Reading(structure, fitted.own_score(), link, epsilon_of(np.asarray(coef)))


def _sklearn_tree(estimator: Any, output: int, weight: float) -> Tree:
    kinds = [f"{a}Tree{b}" for a in ("Decision", "Extra") for b in ("Classifier", "Regressor")]
    if not any(is_exactly(estimator, f"sklearn.tree.{kind}") for kind in kinds):
        raise Unreadable("a tree of the ensemble was altered")
    if estimator.n_outputs_ != 1:
        raise Unreadable("the model has several outputs")
    tree = estimator.tree_
    return Tree(
        column=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left,
        left=tree.children_left,
        right=tree.children_right,
        value=weight * tree.value[:, 0, output],
        right_codes=_category_splits(tree),
    )


def _category_splits(tree: Any) -> dict[int, tuple[int, ...]]:
    """From scikit-learn 1.10, a split may test a set of codes in place of its threshold."""
    kinds = np.where(tree.children_left >= 0, getattr(tree, "split_kind", 0), 0)
    if (kinds > 1).any():
        raise Unreadable("its trees split categories by a hash")
    return {
        node: tuple(np.flatnonzero(~bits(tree._left_cat_bitset[node])).tolist())
        for node in np.flatnonzero(kinds).tolist()
    }


class _OwnCodes(NamedTuple):
    """The step in which a tree or a forest codes its categories, with the columns left in place."""

    estimator: Any

    def transform(self, X: Any) -> np.ndarray:
        return self.estimator._preprocess_X(X, reset=False)


def _forest(fitted: Fitted) -> Reading:
    members = getattr(fitted.estimator, "estimators_", [fitted.estimator])
    trees = [_sklearn_tree(member, fitted.target, 1 / len(members)) for member in members]
    encoder = replace(fitted.encoder, cast=as_float32)
    if (is_category := getattr(fitted.estimator, "is_categorical_", None)) is not None:
        marked = zip(encoder.columns, is_category, strict=True)
        columns = [rough([column])[0] if flag else column for column, flag in marked]
        encoder = encoder.then(_OwnCodes(fitted.estimator), columns)
    structure = join_trees(trees, encoder, 0.0, EPSILON)
    if not fitted.n_classes:
        return Reading(structure, fitted.own_score())
    shares = np.concatenate([member.tree_.value[:, 0].sum(axis=1) for member in members])
    # ``predict`` compares two sums of shares. We compare one with a half, so the other's
    # rounding counts too, and so does any leaf whose shares miss a total of 1.
    slack = (len(members) + 4) * EPSILON + float(np.abs(shares - 1).max())
    structure = replace(structure, tolerance=structure.tolerance + slack)
    own = fitted.estimator.predict_proba(fitted.example)[:, fitted.target]
    return Reading(structure, own, Link(np.positive, np.positive))


def _gradient_boosting(fitted: Fitted) -> Reading:
    estimator, sign = fitted.estimator, fitted.sign()
    start = estimator.init_
    constant = is_exactly(start, "sklearn.dummy.DummyClassifier") and start.strategy != "stratified"
    if not (constant or is_exactly(start, "sklearn.dummy.DummyRegressor") or start == "zero"):
        raise Unreadable("boosting starts from another model")
    intercept = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_))).item()
    weight = sign * estimator.learning_rate
    trees = [_sklearn_tree(member, 0, weight) for member in estimator.estimators_[:, 0]]
    encoder = replace(fitted.encoder, cast=as_float32)
    link = logistic(2 if estimator.loss == "exponential" else 1)
    return Reading(join_trees(trees, encoder, sign * intercept, EPSILON), fitted.own_score(), link)


def _histogram_boosting(fitted: Fitted) -> Reading:
    estimator, encoder, sign = fitted.estimator, fitted.encoder, fitted.sign()
    if fitted.n_classes and estimator.loss != "log_loss":
        raise Unreadable("the loss is not logistic")
    if estimator._preprocessor is not None:  # it codes the categories and moves them to the front
        marked = list(zip(encoder.columns, estimator.is_categorical_, strict=True))
        columns = rough([column for column, is_category in marked if is_category])
        columns += [column for column, is_category in marked if not is_category]
        encoder = encoder.then(estimator._preprocessor, columns)
    known, known_row = estimator._bin_mapper.make_known_categories_bitsets()

    trees = []
    for (predictor,) in estimator._predictors:
        nodes, right_codes = predictor.nodes, {}
        for index in np.flatnonzero((nodes["is_categorical"] == 1) & (nodes["is_leaf"] == 0)):
            node = nodes[index]
            goes_left = bits(predictor.raw_left_cat_bitsets[node["bitset_idx"]])
            if node["missing_go_to_left"]:  # an unknown code counts as missing
                goes_left |= ~bits(known[known_row[node["feature_idx"]]])
            right_codes[int(index)] = tuple(np.flatnonzero(~goes_left).tolist())
        tree = Tree(
            column=nodes["feature_idx"],
            threshold=nodes["num_threshold"],
            missing_left=nodes["missing_go_to_left"],
            left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)),
            right=nodes["right"],
            value=sign * nodes["value"],
            right_codes=right_codes,
        )
        trees.append(tree)
    structure = join_trees(trees, encoder, sign * estimator._baseline_prediction.item(), EPSILON)
    return Reading(structure, fitted.own_score())


FAMILIES: dict[str, Callable[[Fitted], Reading]] = {
    "sklearn.discriminant_analysis.LinearDiscriminantAnalysis": _linear,
    "sklearn.linear_model.LogisticRegression": _linear,
    "sklearn.linear_model.LogisticRegressionCV": _linear,
    "sklearn.linear_model.PassiveAggressiveClassifier": _linear,
    "sklearn.linear_model.Perceptron": _linear,
    "sklearn.linear_model.RidgeClassifier": _linear,
    "sklearn.linear_model.RidgeClassifierCV": _linear,
    "sklearn.linear_model.SGDClassifier": _linear,
    "sklearn.svm.LinearSVC": _linear,
    "sklearn.tree.DecisionTreeClassifier": _forest,
    "sklearn.tree.ExtraTreeClassifier": _forest,
    "sklearn.ensemble.ExtraTreesClassifier": _forest,
    "sklearn.ensemble.RandomForestClassifier": _forest,
    "sklearn.ensemble.GradientBoostingClassifier": _gradient_boosting,
    "sklearn.ensemble.HistGradientBoostingClassifier": _histogram_boosting,
    "sklearn.linear_model.ElasticNet": _linear,
    "sklearn.linear_model.Lasso": _linear,
    "sklearn.linear_model.LinearRegression": _linear,
    "sklearn.linear_model.Ridge": _linear,
    "sklearn.tree.DecisionTreeRegressor": _forest,
    "sklearn.ensemble.ExtraTreesRegressor": _forest,
    "sklearn.ensemble.RandomForestRegressor": _forest,
    "sklearn.ensemble.GradientBoostingRegressor": _gradient_boosting,
    "sklearn.ensemble.HistGradientBoostingRegressor": _histogram_boosting,
    **{
        path: library.read
        for library in (catboost, interpret, lightgbm, optbinning, statsmodels, xgboost)
        for path in library.MODELS
    },
}
