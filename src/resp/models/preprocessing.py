"""Follow each raw column through the transformers in front of an estimator.

Only transformers that treat every column on its own are listed here. We never copy their
arithmetic: we note where each output comes from, and call the fitted transformer for its value.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from resp.models.pipelines import steps_of

T = TypeVar("T")


class Unreadable(Exception):
    """The model is not one whose structure we can vouch for."""


class Column(NamedTuple):
    """Where a transformed column comes from; see ``Inputs`` for the two fields."""

    source: str
    smooth: bool


def is_exactly(thing: object, path: str) -> bool:
    """Whether this is the named class itself, with no method replaced. Imports nothing."""
    module, _, name = path.rpartition(".")
    kind = type(thing)
    if kind.__name__ != name or getattr(sys.modules.get(module), name, None) is not kind:
        return False
    return not any(callable(getattr(kind, attribute, None)) for attribute in vars(thing))


def look_up(registry: Mapping[str, T], thing: object) -> T:
    """The entry for this object's exact class. A subclass may do anything, so it has none."""
    for path, entry in registry.items():
        if is_exactly(thing, path):
            return entry
    raise Unreadable(f"there is no reader for {type(thing).__name__}, or it was altered")


def flatten(model: Any) -> list[Any]:
    """The steps of scikit-learn's own pipelines. One that extends them may do anything."""
    return steps_of(model, opens=lambda each: is_exactly(each, "sklearn.pipeline.Pipeline"))


def trace(steps: list[Any], columns: list[Column]) -> list[Column]:
    """The columns that come out of the steps, given those that go in."""
    for step in steps:
        follow = look_up(TRANSFORMERS, step)
        if getattr(step, "n_features_in_", len(columns)) != len(columns):
            raise Unreadable(f"{type(step).__name__} was fitted on other columns")
        columns = follow(step, columns)
    return columns


def rough(columns: list[Column]) -> list[Column]:
    """The same columns, none of them smooth."""
    return [Column(column.source, False) for column in columns]


def _scaler(scaler: Any, columns: list[Column]) -> list[Column]:
    scale = getattr(scaler, "scale_", None)
    rises = scale is None or bool(np.all(scale > 0))
    return columns if rises and not getattr(scaler, "clip", False) else rough(columns)


def _imputer(imputer: Any, columns: list[Column]) -> list[Column]:
    if not pd.isna(imputer.missing_values):
        columns = rough(columns)
    kept = np.flatnonzero(~pd.isna(imputer.statistics_) | imputer.keep_empty_features)
    flagged = imputer.indicator_.features_ if imputer.add_indicator else []
    return [columns[index] for index in (*kept, *flagged)]


def _one_hot(encoder: Any, columns: list[Column]) -> list[Column]:
    widths = zip(rough(columns), encoder._n_features_outs, strict=True)
    return [column for column, width in widths for _ in range(width)]


def _identity(transformer: Any, columns: list[Column]) -> list[Column]:
    # A fitted ColumnTransformer holds "passthrough" as a FunctionTransformer with no function.
    if transformer.func is not None:
        raise Unreadable("a FunctionTransformer may mix columns")
    return columns


def _side_by_side(transformer: Any, columns: list[Column]) -> list[Column]:
    outputs: list[Column] = []
    for name, part, _ in transformer.transformers_:
        chosen = [columns[index] for index in transformer._transformer_to_input_indices[name]]
        if not chosen or (isinstance(part, str) and part == "drop"):
            continue
        traced = trace(flatten(part), chosen)
        span = transformer.output_indices_[name]
        if span.stop - span.start != len(traced):
            raise Unreadable(f"{name!r} gives another number of columns than we traced")
        weight = (transformer.transformer_weights or {}).get(name, 1)
        outputs += traced if np.all(np.asarray(weight) >= 0) else rough(traced)
    return outputs


TRANSFORMERS: dict[str, Callable[[Any, list[Column]], list[Column]]] = {
    "sklearn.compose.ColumnTransformer": _side_by_side,
    "sklearn.impute.SimpleImputer": _imputer,
    "sklearn.preprocessing.FunctionTransformer": _identity,
    "sklearn.preprocessing.MaxAbsScaler": _scaler,
    "sklearn.preprocessing.MinMaxScaler": _scaler,
    "sklearn.preprocessing.OneHotEncoder": _one_hot,
    "sklearn.preprocessing.OrdinalEncoder": lambda _, columns: rough(columns),
    "sklearn.preprocessing.RobustScaler": _scaler,
    "sklearn.preprocessing.StandardScaler": _scaler,
}


def as_float64(X: Any) -> np.ndarray:
    """Whatever a transformer returns, as a dense matrix."""
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def as_float32(X: Any) -> np.ndarray:
    """The same, rounded as by an estimator that works in single precision."""
    with np.errstate(over="ignore"):
        return as_float64(X).astype(np.float32).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Encoder:
    """The way from a raw frame to the matrix that the final estimator works on."""

    steps: tuple[Any, ...]
    columns: list[Column]
    by_name: bool
    cast: Callable[[Any], np.ndarray] = as_float64

    def raw(self, frame: pd.DataFrame) -> Any:
        """The frame as the model takes it. A copy, since transformers may work in place."""
        return frame.copy() if self.by_name else frame.to_numpy(copy=True)

    def transform(self, frame: pd.DataFrame) -> Any:
        """What the last transformer hands to the estimator."""
        X = self.raw(frame)
        for step in self.steps:
            X = step.transform(X)
        if X.shape[1] != len(self.columns):
            raise Unreadable("the transformers give another number of columns than we traced")
        return X

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        return self.cast(self.transform(frame))

    def then(self, step: Any, columns: list[Column]) -> "Encoder":
        """This encoder with one more step, which gives these columns."""
        return replace(self, steps=(*self.steps, step), columns=columns)
