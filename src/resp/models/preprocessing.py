"""Follow each raw column through the transformers in front of an estimator.

Only transformers that treat every column on its own are listed here. We never copy their
arithmetic: we note where each output comes from, and call the fitted transformer for its value.
"""

import numbers
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from resp.models.pipelines import steps_of
from resp.models.structure import Column

T = TypeVar("T")
OPTIMAL_BINS = ("OptimalBinning", "ContinuousOptimalBinning")
PIPELINES = ("sklearn.pipeline.Pipeline", "imblearn.pipeline.Pipeline")


class Unreadable(Exception):
    """The model is not one whose structure we can vouch for."""


class OwnStep(ABC):
    """Preprocessing that a model does inside itself, as a transformer."""

    @abstractmethod
    def transform(self, X: Any) -> Any: ...

    @abstractmethod
    def follow(self, columns: list[Column]) -> list[Column]:
        """The columns that come out, given those that go in."""


def is_exactly(thing: object, path: str) -> bool:
    """Whether this is the named class itself, with no method replaced. Imports nothing."""
    module, _, name = path.rpartition(".")
    kind = type(thing)
    if kind.__name__ != name or getattr(sys.modules.get(module), name, None) is not kind:
        return False
    return not any(callable(getattr(kind, attribute, None)) for attribute in vars(thing))


def entry_for(registry: Mapping[str, T], thing: object) -> T | None:
    """The entry for this object's exact class. A subclass may do anything, so it has none."""
    return next((entry for path, entry in registry.items() if is_exactly(thing, path)), None)


def look_up(registry: Mapping[str, T], thing: object) -> T:
    if (entry := entry_for(registry, thing)) is None:
        raise Unreadable(f"there is no reader for {type(thing).__name__}, or it was altered")
    return entry


def flatten(model: Any) -> list[Any]:
    """The steps of the pipelines that we know. One that extends them may do anything."""
    steps = steps_of(model, opens=lambda each: any(is_exactly(each, path) for path in PIPELINES))
    frozen = [is_exactly(step, "sklearn.frozen.FrozenEstimator") for step in steps]
    return [
        inner
        for step, is_frozen in zip(steps, frozen, strict=True)
        for inner in (flatten(step.estimator) if is_frozen else [step])
    ]


def trace(steps: list[Any], columns: list[Column]) -> list[Column]:
    """The columns that come out of the steps, given those that go in."""
    for step in steps:
        if isinstance(step, OwnStep):
            columns = step.follow(columns)
            continue
        follow = look_up(TRANSFORMERS, step)
        if follow is not optimal_bins and getattr(step, "n_features_in_", len(columns)) != len(
            columns
        ):
            raise Unreadable(f"{type(step).__name__} was fitted on other columns")
        columns = follow(step, columns)
    return columns


def rough(columns: list[Column]) -> list[Column]:
    """The same columns, none of them smooth."""
    return [column._replace(smooth=False) for column in columns]


def binned(column: Column, edges: Any) -> Column:
    """A column after a step that gives the same output to all values between two ``edges``."""
    if not column.smooth:
        return column
    marks = column.offset + column.scale * np.asarray(edges, dtype=float)
    return Column(column.source, smooth=False, marks=marks[np.isfinite(marks)])


def _scaler(scaler: Any, columns: list[Column]) -> list[Column]:
    scale = getattr(scaler, "scale_", None)
    if scale is not None and not np.all(scale > 0) or getattr(scaler, "clip", False):
        return rough(columns)
    zeros, ones = scaler.inverse_transform(np.outer([0.0, 1.0], np.ones(len(columns))))
    return [
        column._replace(
            offset=column.offset + column.scale * zero, scale=column.scale * (one - zero)
        )
        for column, zero, one in zip(columns, zeros, ones, strict=True)
    ]


def _imputer(imputer: Any, columns: list[Column]) -> list[Column]:
    if not pd.isna(imputer.missing_values):
        columns = rough(columns)
    kept = np.flatnonzero(~pd.isna(imputer.statistics_) | imputer.keep_empty_features)
    flagged = imputer.indicator_.features_ if imputer.add_indicator else []
    flags = [columns[index]._replace(scale=np.nan) for index in flagged]
    return [columns[index] for index in kept] + flags


def _k_bins(binner: Any, columns: list[Column]) -> list[Column]:
    bins = [binned(c, edges[1:-1]) for c, edges in zip(columns, binner.bin_edges_, strict=True)]
    return bins if binner.encode == "ordinal" else _one_hot(binner._encoder, bins)


def special_codes(bins: Any) -> list[Any]:
    """optbinning gives each variable the codes of all, as a list or in named groups."""
    codes = [] if bins.special_codes is None else bins.special_codes
    groups = codes.values() if isinstance(codes, dict) else [codes]
    return [code for group in groups for code in np.array(group, dtype=object).ravel()]


def optimal_bins(process: Any, columns: list[Column]) -> list[Column]:
    """optbinning takes a table's columns by name, and an array's by position."""
    names, outputs = list(process.get_support(names=True)), []
    by_name = {column.source: column for column in columns}
    if not set(names) <= set(by_name):
        by_name = dict(zip(process.variable_names, columns, strict=True))
    for name in names:
        bins, column = process.get_binned_variable(name), by_name[name]
        is_step = any(is_exactly(bins, f"optbinning.{kind}") for kind in OPTIMAL_BINS)
        if not is_step or bins.dtype != "numerical":
            outputs += rough([column])
            continue
        codes = [code for code in special_codes(bins) if isinstance(code, numbers.Real)]
        # A scaler would move a special code by its rounding, so that no probe could find it.
        is_scaled = len(codes) and (column.offset, column.scale) != (0, 1)
        outputs += rough([column]) if is_scaled else [binned(column, np.r_[bins.splits, codes])]
    return outputs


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
        is_positive = np.ndim(weight) == 0 and weight > 0
        outputs += (
            [c._replace(scale=c.scale / weight) for c in traced] if is_positive else rough(traced)
        )
    return outputs


TRANSFORMERS: dict[str, Callable[[Any, list[Column]], list[Column]]] = {
    "optbinning.BinningProcess": optimal_bins,
    "sklearn.compose.ColumnTransformer": _side_by_side,
    "sklearn.impute.SimpleImputer": _imputer,
    "sklearn.preprocessing.FunctionTransformer": _identity,
    "sklearn.preprocessing.KBinsDiscretizer": _k_bins,
    "sklearn.preprocessing.MaxAbsScaler": _scaler,
    "sklearn.preprocessing.MinMaxScaler": _scaler,
    "sklearn.preprocessing.OneHotEncoder": _one_hot,
    "sklearn.preprocessing.OrdinalEncoder": lambda _, columns: rough(columns),
    "sklearn.preprocessing.RobustScaler": _scaler,
    "sklearn.preprocessing.StandardScaler": _scaler,
    "sklearn.preprocessing.TargetEncoder": lambda _, columns: rough(columns),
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
