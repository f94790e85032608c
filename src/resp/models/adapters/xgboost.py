"""All that is particular to XGBoost: calling it, loading it, and reading its trees."""

import codecs
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from resp.errors import DataError, ModelError, require
from resp.models.adapters.base import Adapter, Candidates, TwoClasses, not_saved_by, try_apart
from resp.models.columns import rough
from resp.models.preprocessing import Unreadable, as_float32
from resp.models.reading import Fitted, Reading
from resp.models.trees import Tree, join_trees

EPSILON = float(np.finfo(np.float32).eps)
MODELS = [
    f"xgboost.{name}" for name in ("Booster", "XGBClassifier", "XGBRFClassifier", "XGBRegressor")
]
LOGISTIC = ("binary:logistic", "reg:logistic")
SAVED_TYPES = (
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
)  # as skops names them
CLASSIFYING = ("binary:logistic", "multi:softprob", "multi:softmax")
REGRESSING = ("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror")
# The dtype of integer categories, by XGBoost's number for it. Another one is refused.
INTEGER_TYPES = dict(
    enumerate(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"], start=9)
)
KEEPS_ACCENTS_FROM = (3, 4)  # earlier versions count characters, and cut the bytes to that length


class XGBoost(Adapter):
    @property
    def _booster(self) -> Any:
        return (
            self.estimator if _is_booster(self.estimator) else vars(self.estimator).get("_Booster")
        )

    def as_classifier(self) -> Any:
        if not _is_booster(self.estimator):
            return self.estimator
        objective = _objective(self.estimator)
        return (
            TwoClasses(self.estimator.inplace_predict) if objective in LOGISTIC else self.estimator
        )

    def points(self) -> Callable[[Any], Any] | None:
        method = super().points()
        return self.estimator.inplace_predict if method and _is_booster(self.estimator) else method

    def names(self) -> list[str] | None:
        return self.estimator.feature_names if _is_booster(self.estimator) else super().names()

    def n_inputs(self) -> int | None:
        return self.estimator.num_features() if _is_booster(self.estimator) else super().n_inputs()

    def categories(self, columns: Sequence[Any], candidates: Candidates) -> dict[Any, pd.Index]:
        if self._booster is None or "c" not in (self._booster.feature_types or ()):
            return {}
        found = {}
        for at, entry in _stored_categories(_learner(self.estimator)).items():
            name = columns[at]
            if (levels := _levels(entry, candidates(name))) is None:
                raise ModelError(
                    f"This version of XGBoost garbles the accented levels of {name!r}, and decides "
                    "wrongly unless it gets exactly those from training. Give the column the dtype "
                    f"that it had then, X.astype({{{name!r}: X_train[{name!r}].dtype}}), or fit "
                    "again with XGBoost 3.4 or later."
                )
            found[name] = levels
        return found

    def conform(self, frame: pd.DataFrame, categories: Mapping[Any, pd.Index]) -> pd.DataFrame:
        conformed = super().conform(frame, categories)
        for name in categories:
            if len(unknown := frame[name][conformed[name].isna() & frame[name].notna()]):
                raise ModelError(_never_fitted(unknown))
        return conformed

    def has_log_odds(self) -> bool:
        return True

    def content(self) -> tuple[str, list[Any]] | None:
        if self._booster is None:
            return None
        # Only the trees: XGBoost's own file format does not keep the training settings.
        learner = _learner(self.estimator)
        learner["attributes"] = learner["attributes"].get("best_iteration")
        return "xgboost", [
            json.dumps(learner, sort_keys=True),
            getattr(self.estimator, "missing", np.nan),
        ]


def _objective(booster: Any) -> str:
    return json.loads(booster.save_config())["learner"]["objective"]["name"]


def _is_booster(model: Any) -> bool:
    return hasattr(model, "inplace_predict")


_TRIAL = """
import xgboost
booster = xgboost.Booster(model_file=bytearray(data))
booster.get_dump()  # which visits every node
blank = xgboost.DMatrix(np.full((1, booster.num_features()), np.nan))
booster.predict(blank, validate_features=False)
"""


def load(path: Path) -> Any:
    """A classifier or a regressor from XGBoost's JSON format, as text or binary."""
    xgboost, data = require("xgboost", "xgboost"), path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"learner" not in data:
        raise not_saved_by("XGBoost", path)
    try_apart(_TRIAL, path, data, "XGBoost")
    booster = xgboost.Booster(model_file=bytearray(data))
    inside, objective = _learner(booster)["gradient_booster"], _objective(booster)
    trees = inside.get("gbtree", inside)["model"].get("trees", ())
    if not all(_is_sound(tree, booster.num_features()) for tree in trees):
        raise not_saved_by("XGBoost", path)
    if objective not in (*CLASSIFYING, *LOGISTIC, *REGRESSING):
        choices = ", ".join(map(repr, (*CLASSIFYING, *REGRESSING)))
        raise ModelError(f"{path.name} was trained for {objective!r}. It must be one of {choices}.")
    _check_which_trees(booster, path)
    kind = "XGBClassifier" if objective in CLASSIFYING else "Booster"
    model = getattr(xgboost, "XGBRegressor" if objective in REGRESSING else kind)()
    model.load_model(bytearray(data))
    return model


def _check_which_trees(booster: Any, path: Path) -> None:
    """After early stopping a Booster predicts with all its trees, and an XGBClassifier does not."""
    rounds = booster.num_boosted_rounds()
    best = int(booster.attr("best_iteration") or rounds - 1) + 1
    if best < rounds and booster.attr("scikit_learn") is None:
        raise ModelError(
            f"{path.name} was stopped early, and does not say whether you decide with its best "
            f"{best} rounds or all {rounds}. Save just those that you use: "
            f"booster[:{best}].save_model(...), or booster[:{rounds}].save_model(...)."
        )


def _is_sound(dump: dict[str, Any], n_features: int) -> bool:
    """XGBoost follows these numbers unchecked, and may fail only long after loading."""
    splits = [at for at, child in enumerate(dump["left_children"]) if child != -1]
    children = [dump[side][at] for side in ("left_children", "right_children") for at in splits]
    return (
        len(set(children)) == len(children)
        and all(0 < child < len(dump["left_children"]) for child in children)
        and all(0 <= dump["split_indices"][at] < n_features for at in splits)
    )


def _never_fitted(unknown: pd.Series) -> str:
    return (
        f"The model was fitted without the category {unknown.tolist()[0]!r} of {unknown.name!r}. "
        "Take it out of the action set, or fit again."
    )


@dataclass(frozen=True, eq=False)
class Cast:
    """XGBoost's view of its input: float32, with categories under their codes from training."""

    missing: float
    categories: dict[int, pd.Index]

    def __call__(self, X: Any) -> np.ndarray:
        if isinstance(X, pd.DataFrame):
            X = self._recode(X)
        matrix = as_float32(X)
        if sparse.issparse(X):
            stored = np.zeros(X.shape, dtype=bool)
            entries = X.tocoo()
            stored[entries.row, entries.col] = True
            matrix[~stored] = np.nan
        matrix[matrix == float(np.float32(self.missing))] = np.nan
        return matrix

    def _recode(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy(deep=False)
        for position, known in self.categories.items():
            values = X.iloc[:, position].astype(object)
            codes = known.get_indexer(values)
            unknown = values[(codes < 0) & values.notna()]
            if len(unknown):
                raise DataError(_never_fitted(unknown))
            X.isetitem(position, np.where(codes < 0, np.nan, codes))
        if any(isinstance(dtype, pd.CategoricalDtype) for dtype in X.dtypes):
            raise Unreadable("the model did not keep the names of its categories")
        return X


def read(fitted: Fitted) -> Reading:
    """The trees, from XGBoost's JSON model format."""
    estimator, encoder, example, sign = (
        fitted.estimator,
        fitted.encoder,
        fitted.example,
        fitted.sign(),
    )
    learner = _learner(estimator)
    booster, settings = learner["gradient_booster"], learner["learner_model_param"]
    if (objective := learner["objective"]["name"]) not in (
        LOGISTIC if fitted.n_classes else REGRESSING
    ):
        raise Unreadable(f"the objective is {objective}")
    if booster["name"] not in ("gbtree", "dart") or int(settings["num_target"]) != 1:
        raise Unreadable("the booster is not one sum of trees")
    model = booster.get("gbtree", booster)["model"]

    dumps = model["trees"]
    if "best_iteration" in learner["attributes"] and not _is_booster(
        estimator
    ):  # predict stops there
        dumps = dumps[: model["iteration_indptr"][estimator.best_iteration + 1]]
    weights = _float32(booster.get("weight_drop", model.get("weight_drop", [1] * len(dumps))))
    trees = [_tree(dump, sign * float(w)) for dump, w in zip(dumps, weights, strict=False)]

    missing = np.nan if getattr(estimator, "missing", None) is None else float(estimator.missing)
    categories = _categories(learner, example)
    if categories and not np.isnan(missing):
        raise Unreadable("a number stands for missing values among categories")
    columns = encoder.columns
    if sparse.issparse(example) or not np.isnan(missing):
        columns = rough(columns)  # one ordinary number takes the branch for missing values
    columns = [rough([c])[0] if i in categories else c for i, c in enumerate(columns)]
    encoder = replace(encoder, columns=columns, cast=Cast(missing, categories))

    base = np.float32(settings["base_score"].strip("[]"))
    intercept = float(-np.log(np.float32(1) / base - np.float32(1)) if fitted.n_classes else base)
    if _is_booster(estimator):
        own = estimator.inplace_predict(example, predict_type="margin")
    else:
        own = estimator.predict(example, output_margin=True)
    structure = join_trees(trees, encoder, sign * intercept, EPSILON)
    return Reading(structure, sign * own, epsilon=EPSILON)


def _learner(estimator: Any) -> dict[str, Any]:
    booster = estimator if _is_booster(estimator) else estimator.get_booster()
    return json.loads(booster.save_raw("json"))["learner"]


def _float32(numbers: list[float]) -> np.ndarray:
    return np.array(numbers, dtype=np.float32)


def _tree(dump: dict[str, Any], weight: float) -> Tree:
    conditions = _float32(dump["split_conditions"])  # at a leaf, this is its value
    spans = zip(dump["categories_segments"], dump["categories_sizes"], strict=True)
    right_codes = [tuple(dump["categories"][start : start + size]) for start, size in spans]
    return Tree(
        column=np.array(dump["split_indices"]),
        # XGBoost tests x < c. Among float32 numbers, that is x <= the one just below c.
        threshold=np.nextafter(conditions, np.float32(-np.inf)),
        missing_left=np.array(dump["default_left"]),
        left=np.array(dump["left_children"]),
        right=np.array(dump["right_children"]),
        value=weight * conditions.astype(np.float64),
        right_codes=dict(zip(dump["categories_nodes"], right_codes, strict=True)),
    )


def _categories(learner: dict[str, Any], example: Any) -> dict[int, pd.Index]:
    """The categories of each column that had them in training, in the order of their codes."""
    found = {}
    for at, entry in _stored_categories(learner).items():
        dtype = example.dtypes.iloc[at] if isinstance(example, pd.DataFrame) else None
        if (levels := _levels(entry, list(getattr(dtype, "categories", ())))) is None:
            raise Unreadable("XGBoost garbles the names of categories that are not ASCII")
        found[at] = levels.astype(object)
    return found


def _stored_categories(learner: dict[str, Any]) -> dict[int, dict[str, Any]]:
    """The columns whose category names the model kept. It reads any other column as codes."""
    booster = learner["gradient_booster"]
    entries = booster.get("gbtree", booster)["model"].get("cats", {}).get("enc", [])
    return {at: entry for at, entry in enumerate(entries) if entry["values"]}


def _levels(entry: dict[str, Any], candidates: Sequence[Any]) -> pd.Index | None:
    """The levels from training. Garbled ones are known only if the candidates garble alike."""
    if "offsets" not in entry:
        return pd.Index(entry["values"], dtype=INTEGER_TYPES.get(entry["type"]))
    stored, offsets = bytes(byte % 256 for byte in entry["values"]), entry["offsets"]
    texts = [level for level in candidates if isinstance(level, str)]
    for guess in (texts, sorted(texts)):
        same_lengths = np.diff(offsets).tolist() == [len(level) for level in guess]
        if same_lengths and "".join(guess).encode().startswith(stored):
            return pd.Index(guess)
    version = tuple(map(int, sys.modules["xgboost"].__version__.split(".")[:2]))
    if not stored.isascii() and version < KEEPS_ACCENTS_FROM:
        return None
    try:
        return pd.Index([stored[start:stop].decode() for start, stop in pairwise(offsets)])
    except UnicodeDecodeError:  # saved by an earlier version
        return None
