"""Turn a column of any dtype into numbers, and numbers back into a column of that dtype."""

import decimal
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from resp.actions.features import Feature, Levelled
from resp.arrays import Array
from resp.precision import LARGEST_WHOLE

NUMBER_TYPES = (numbers.Real, np.bool_, decimal.Decimal)


def is_narrow_float(column: Any) -> bool:
    return column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8


def numpy_dtype(column: Any) -> np.dtype:
    return np.dtype(getattr(column.dtype, "numpy_dtype", column.dtype))


def bare(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def encode(column: Any, feature: Feature) -> tuple[Array, Array, Array]:
    """A column's numbers, where it holds the wrong kind of value, and where it is frozen."""
    missing = np.asarray(pd.isna(column))
    special: Sequence[Any] = feature.special
    if isinstance(feature, Levelled):
        code = {level: index for index, level in enumerate(feature.levels)}
        values = _look_up(column, lambda value: code.get(value, np.nan))
        special = [code[value] for value in special]
    elif is_narrow_float(column):
        # Through its digits, a float32 0.1 becomes 0.1 and not 0.10000000149.
        narrow = pd.Series(column).to_numpy(numpy_dtype(column), na_value=np.nan)
        values = narrow.astype(float) if feature.whole else narrow.astype(str).astype(float)
    elif isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        values = column.astype(float)
    else:
        values = _look_up(column, lambda v: float(v) if isinstance(v, NUMBER_TYPES) else np.nan)
    coded = np.isin(values, special) if special else np.zeros(len(values), dtype=bool)
    right = np.isfinite(values)
    if feature.type == "binary":
        right &= (values == 0) | (values == 1)
    elif feature.whole:
        right &= (values == np.rint(values)) & (np.abs(values) <= LARGEST_WHOLE)
    wrong = ~(right | missing | coded)
    return np.where(wrong, np.nan, values), wrong, wrong | missing | coded


def _look_up(column: Any, number_of: Any) -> Array:
    codes, values = pd.factorize(column)
    return np.array([*map(number_of, values), np.nan], dtype=float)[codes]


def widen(column: Any, feature: Feature) -> Any:
    """The column, in a dtype for the kind of value to which the feature may move."""
    dtype = column.dtype
    if isinstance(feature, Levelled):
        if isinstance(dtype, pd.CategoricalDtype):
            lacking = [value for value in feature.values if value not in dtype.categories]
            return column.add_categories(lacking) if lacking else column
        try:
            fits = list(pd.array(feature.values, dtype=dtype)) == list(feature.values)
        except (TypeError, ValueError, OverflowError):
            fits = False
        return column if fits else np.asarray(column, dtype=object)
    if not feature.whole and dtype.kind in "biu":
        return _cast(column, "float64")
    return _cast(column, "int64") if feature.type == "integer" and dtype.kind == "b" else column


def _cast(column: Any, dtype: str) -> Any:
    """The column with another type of number, still NumPy, nullable or Arrow as it was."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.astype(f"{dtype}[pyarrow]")
    return column.astype(dtype if isinstance(column, np.ndarray) else dtype.capitalize())


def with_values(column: Any, changed: Array, new: Array, feature: Feature) -> Any:
    """A copy of the column with new numbers in some cells, in its own dtype if they fit."""
    if not len(new):
        return column
    column = column.copy()
    if isinstance(feature, Levelled):
        new = np.array(feature.levels, dtype=object)[new.astype(int)]
    elif feature.whole and column.dtype.kind != "f":
        new = new.astype(np.int64)
        held = column.categories if isinstance(column, pd.Categorical) else column
        if feature.type == "binary" and pd.api.types.infer_dtype(held) == "boolean":
            new = new.astype(bool)
        elif column.dtype.kind in "iu":
            limits = np.iinfo(numpy_dtype(column))
            if new.min() < limits.min or new.max() > limits.max:
                column = _cast(column, "int64")
    if isinstance(column, np.ndarray):
        column[changed] = new
    elif isinstance(column, pd.Categorical):
        if len(lacking := pd.Index(new).unique().difference(column.categories)):
            column = column.add_categories(lacking)
        column[changed] = new
    else:
        column[changed] = pd.array(new, dtype=column.dtype)
    return column
