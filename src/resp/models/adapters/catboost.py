"""All that is particular to CatBoost: calling it, loading it, and reading its trees.

It keeps its column names under a name of its own, and refuses a float as a level.
"""

import json
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from resp.models.adapters.base import Adapter, library, not_saved_by, try_apart
from resp.models.preprocessing import Unreadable, as_float32
from resp.models.reading import EPSILON, Fitted, Reading
from resp.models.trees import Tree, join_trees

MODELS = ["catboost.CatBoost", "catboost.CatBoostClassifier", "catboost.CatBoostRegressor"]


class CatBoost(Adapter):
    def as_classifier(self) -> Any:
        """What ``catboost.train`` returns may have classes, but it predicts raw scores."""
        catboost, model = sys.modules["catboost"], self.estimator
        has_classes = type(model) is catboost.CatBoost and model.is_fitted() and len(model.classes_)
        return _Classifying(model) if has_classes else model

    def names(self) -> list[str] | None:
        names = self.estimator.feature_names_
        return None if not names or names == list(map(str, range(len(names)))) else names

    def n_inputs(self) -> int | None:
        return len(self.estimator.feature_names_ or ()) or None  # a pickle loses n_features_in_

    def conform(self, frame: pd.DataFrame, categories: Mapping[Any, pd.Index]) -> pd.DataFrame:
        levelled = frame.iloc[:, self.estimator.get_cat_feature_indices()]
        whole = [
            name
            for name, column in levelled.items()
            if column.dtype.kind == "f" and column.notna().all() and (column % 1 == 0).all()
        ]
        return frame.astype(dict.fromkeys(whole, "int64")) if whole else frame

    def has_log_odds(self) -> bool:
        return True

    def content(self) -> tuple[str, list[Any]] | None:
        if not self.estimator.is_fitted():  # a search or a calibrator keeps such a template
            return "catboost", [self.estimator.get_params()]
        cut_off = dict(self.estimator.get_metadata()).get("binclass_probability_threshold")
        dump = _dump(self.estimator) | {"model_info": cut_off}
        return "catboost", [json.dumps(dump, sort_keys=True)]


class _Classifying:
    """CatBoost's own ``to_classifier`` makes a copy, which would miss a later change."""

    def __init__(self, model: Any) -> None:
        self.classes_ = model.classes_
        self.predict = partial(model.predict, prediction_type="Class")
        self.predict_proba = partial(model.predict, prediction_type="Probability")


_TRIAL = """
import catboost, json, pathlib, tempfile
model = catboost.CatBoost().load_model(blob=data)
with tempfile.TemporaryDirectory() as folder:
    model.save_model(str(path := pathlib.Path(folder, "model.json")), format="json")
    json.loads(path.read_bytes()), dict(model.get_metadata())  # which visits every part
if not model.get_text_feature_indices() and not model.get_embedding_feature_indices():
    model.predict([[0] * len(model.feature_names_)])
"""


def load(path: Path) -> Any:
    """A classifier or a regressor from CatBoost's own format."""
    catboost, data = library("catboost", path), path.read_bytes()
    if not data.startswith(b"CBM1"):
        raise not_saved_by("CatBoost", path)
    try_apart(_TRIAL, path, data, "CatBoost")
    has_classes = len(catboost.CatBoost().load_model(blob=data).classes_) > 0
    kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    return kind().load_model(blob=data)


def _dump(estimator: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        estimator.save_model(str(path := Path(folder) / "model.json"), format="json")
        return json.loads(path.read_bytes())


def read(fitted: Fitted) -> Reading:
    """The trees, from CatBoost's JSON format."""
    estimator, dump = fitted.estimator, _dump(fitted.estimator)
    if set(dump["features_info"]) != {"float_features"}:
        raise Unreadable("CatBoost is read only where all its features are numbers")
    features = dump["features_info"]["float_features"]
    missing_left = np.array([each["nan_value_treatment"] != "AsTrue" for each in features])
    scale, (bias, *more) = dump["scale_and_bias"]
    if more:
        raise Unreadable("it has a score for each class: for two classes, fit it with Logloss")
    nodes = [
        *map(_symmetric, dump.get("oblivious_trees", ())),
        *map(_nested, dump.get("trees", ())),
    ]
    trees = []
    for column, border, left, right, value in nodes:
        places, border = np.asarray(column, dtype=int), np.asarray(border, dtype=np.float32)
        weighted = fitted.sign() * scale * np.asarray(value)
        trees.append(Tree(places, border, missing_left[places], left, right, weighted))
    encoder = replace(fitted.encoder, cast=as_float32)
    structure = join_trees(trees, encoder, fitted.sign() * bias, 4 * EPSILON)  # JSON rounds too
    own = estimator.predict(fitted.example, prediction_type="RawFormulaVal")
    return Reading(structure, fitted.sign() * own)


def _symmetric(tree: dict[str, Any]) -> tuple[Any, ...]:
    """All nodes of one level ask the same. The first split is a leaf number's last bit."""
    splits = (tree["splits"] or [])[::-1]
    widths, leaves = 2 ** np.arange(len(splits)), np.zeros(2 ** len(splits), dtype=int)
    column, border = (
        np.r_[np.repeat([split[key] for split in splits], widths), leaves]
        for key in ("float_feature_index", "border")
    )
    left = np.r_[2 * np.arange(widths.sum()) + 1, leaves - 1]
    return column, border, left, left + 1, np.r_[np.zeros(widths.sum()), tree["leaf_values"]]


def _nested(tree: dict[str, Any]) -> tuple[Any, ...]:
    nodes, lines = [tree], []
    for node in nodes:
        if split := node.get("split"):
            lines.append(
                (split["float_feature_index"], split["border"], len(nodes), len(nodes) + 1, 0)
            )
            nodes += [node["left"], node["right"]]
        else:
            lines.append((0, 0, -1, -1, node["value"]))
    return tuple(map(np.array, zip(*lines, strict=True)))
