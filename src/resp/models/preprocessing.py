"""Follow each raw column through the transformers in front of an estimator.

Only transformers that treat every column on its own are listed here. We never copy their
arithmetic: we note where each output comes from, and call the fitted transformer for its value.
"""

import numbers
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from resp.models.columns import Column, binned, curved, filled, mixed, rough
from resp.models.pipelines import steps_of
from resp.models.structure import Inputs

T = TypeVar("T")
OPTIMAL_BINS = ("OptimalBinning", "ContinuousOptimalBinning")
PIPELINES = ("sklearn.pipeline.Pipeline", "imblearn.pipeline.Pipeline")
# NumPy's monotone functions: those that take any number, and those that take only some.
MONOTONE = (
    *(np.arcsinh, np.arctan, np.cbrt, np.exp, np.exp2, np.expm1, np.sinh, np.tanh),
    *(np.ceil, np.clip, np.floor, np.rint, np.round, np.sign, np.trunc),
)
MONOTONE_IN_PART = (np.log, np.log10, np.log1p, np.log2, np.sqrt)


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
        name = type(step).__name__
        columns = [
            c if c.monotone or c.step else c._replace(step=name) for c in follow(step, columns)
        ]
    return columns


def _scaler(scaler: Any, columns: list[Column]) -> list[Column]:
    scale = getattr(scaler, "scale_", None)
    if scale is not None and not np.all(scale > 0) or getattr(scaler, "clip", False):
        return curved(columns)
    zeros, ones = scaler.inverse_transform(np.outer([0.0, 1.0], np.ones(len(columns))))
    return [
        column._replace(
            offset=column.offset + column.scale * zero, scale=column.scale * (one - zero)
        )
        for column, zero, one in zip(columns, zeros, ones, strict=True)
    ]


def _imputer(imputer: Any, columns: list[Column]) -> list[Column]:
    columns = filled(columns) if pd.isna(imputer.missing_values) else rough(columns)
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


def _function(transformer: Any, columns: list[Column]) -> list[Column]:
    # A fitted ColumnTransformer holds "passthrough" as a FunctionTransformer with no function.
    function = transformer.func
    if function is None:
        return columns
    options = transformer.kw_args or {}
    if options.keys() <= {"a_min", "a_max", "min", "max", "decimals"}:
        if function in MONOTONE + MONOTONE_IN_PART:
            return curved(columns, partial=function in MONOTONE_IN_PART)
        if isinstance(function, np.ufunc):
            return rough(columns)
    name = getattr(function, "__name__", type(function).__name__)
    raise Unreadable(f"there is no reader for the FunctionTransformer of {name}")


def _by_name(
    treat: Callable[[list[Column]], list[Column]],
) -> Callable[[Any, list[Column]], list[Column]]:
    """For feature-engine and category_encoders, whose steps treat the columns that they list."""

    def follow(step: Any, columns: list[Column]) -> list[Column]:
        if getattr(step, "composite_members_", None):
            raise Unreadable(f"{type(step).__name__} joins columns")
        given = dict(zip(map(str, step.feature_names_in_), columns, strict=True))
        treated = list(map(str, step.variables_ if hasattr(step, "variables_") else step.cols))
        outputs = []
        for name in map(str, step.get_feature_names_out()):
            if name in given:
                outputs += treat([given[name]]) if name in treated else [given[name]]
            else:  # a dummy or a flag, which is named after its column
                sources = [given[each] for each in treated if name.startswith(f"{each}_")]
                outputs.append(mixed(sources or columns, type(step).__name__))
        return outputs

    return follow


def branches(transformer: Any) -> Iterator[tuple[Any, list[int], range, Any]]:
    """Each part of a ColumnTransformer, the columns that it takes and gives, and its weight."""
    for name, part, _ in transformer.transformers_:
        span = transformer.output_indices_[name]
        if given := range(span.start, span.stop):
            weight = (transformer.transformer_weights or {}).get(name, 1)
            yield part, transformer._transformer_to_input_indices[name], given, weight


def _side_by_side(transformer: Any, columns: list[Column]) -> list[Column]:
    outputs: list[Column] = []
    for part, taken, given, weight in branches(transformer):
        traced = [columns[index] for index in taken]
        for step in flatten(part):
            try:
                traced = trace([step], traced)
            except Unreadable:  # whatever it does, it sees no other columns
                traced = [mixed([columns[i] for i in taken], type(step).__name__)] * len(given)
                break
        if len(given) != len(traced):
            raise Unreadable(
                f"{type(part).__name__} gives another number of columns than we traced"
            )
        is_positive = np.ndim(weight) == 0 and weight > 0
        outputs += (
            [c._replace(scale=c.scale / weight) for c in traced] if is_positive else rough(traced)
        )
    return outputs


TRANSFORMERS: dict[str, Callable[[Any, list[Column]], list[Column]]] = {
    "optbinning.BinningProcess": optimal_bins,
    "sklearn.compose.ColumnTransformer": _side_by_side,
    "sklearn.impute.SimpleImputer": _imputer,
    "sklearn.preprocessing.FunctionTransformer": _function,
    "sklearn.preprocessing.KBinsDiscretizer": _k_bins,
    "sklearn.preprocessing.MaxAbsScaler": _scaler,
    "sklearn.preprocessing.MinMaxScaler": _scaler,
    "sklearn.preprocessing.OneHotEncoder": _one_hot,
    "sklearn.preprocessing.OrdinalEncoder": lambda _, columns: rough(columns),
    "sklearn.preprocessing.PowerTransformer": lambda _, columns: curved(columns),
    "sklearn.preprocessing.QuantileTransformer": lambda _, columns: curved(columns),
    "sklearn.preprocessing.RobustScaler": _scaler,
    "sklearn.preprocessing.StandardScaler": _scaler,
    "sklearn.preprocessing.TargetEncoder": lambda _, columns: rough(columns),
}
TRANSFORMERS |= {
    f"{module}.{name}": _by_name(treat)
    for module, treat, names in [
        ("category_encoders", rough, "BinaryEncoder CatBoostEncoder CountEncoder GLMMEncoder"),
        ("category_encoders", rough, "JamesSteinEncoder LeaveOneOutEncoder MEstimateEncoder"),
        ("category_encoders", rough, "OneHotEncoder OrdinalEncoder TargetEncoder WOEEncoder"),
        ("feature_engine.discretisation", rough, "ArbitraryDiscretiser DecisionTreeDiscretiser"),
        ("feature_engine.discretisation", rough, "EqualFrequencyDiscretiser EqualWidthDiscretiser"),
        ("feature_engine.encoding", rough, "CountFrequencyEncoder MeanEncoder OneHotEncoder"),
        ("feature_engine.encoding", rough, "OrdinalEncoder RareLabelEncoder WoEEncoder"),
        ("feature_engine.imputation", filled, "ArbitraryNumberImputer CategoricalImputer"),
        ("feature_engine.imputation", filled, "EndTailImputer MeanMedianImputer"),
        ("feature_engine.outliers", curved, "ArbitraryOutlierCapper Winsorizer"),
        ("feature_engine.transformation", curved, "BoxCoxTransformer YeoJohnsonTransformer"),
        ("feature_engine.transformation", curved, "LogCpTransformer LogTransformer"),
    ]
    for name in names.split()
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

    def inputs(self) -> Inputs:
        """Its columns, for an estimator that takes them all and no missing value."""
        size = len(self.columns)
        return Inputs(tuple(self.columns), self, np.arange(size), missing=np.full(size, np.nan))

    def then(self, step: Any, columns: list[Column]) -> "Encoder":
        """This encoder with one more step, which gives these columns."""
        return replace(self, steps=(*self.steps, step), columns=columns)
