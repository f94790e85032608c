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


def bare_columns(X: pd.DataFrame) -> dict[Any, Any]:
    """Each column as an array. Those of plain numbers come out together, which is quicker."""
    dtypes = X.dtypes.tolist()
    columns = dict[int, Any]()
    for dtype in {each for each in dtypes if isinstance(each, np.dtype) and each.kind in "biuf"}:
        places = [at for at, each in enumerate(dtypes) if each is dtype]
        some = X if len(places) == len(dtypes) else X.take(places, axis=1)
        columns |= zip(places, np.ascontiguousarray(some.to_numpy().T), strict=True)
    names = enumerate(X.columns.tolist())
    return {name: columns[at] if at in columns else bare(X.iloc[:, at]) for at, name in names}


def encode(
    columns: Sequence[Any], features: Sequence[Feature], size: int
) -> tuple[Array, Array, Array]:
    """The columns' numbers, where they hold the wrong kind of value, and where they are frozen.

    The matrices lie column by column in memory, since frames are built that way.
    """
    values = np.empty((len(columns), size))
    missing, coded = np.zeros((2, *values.shape), dtype=bool)
    for at, (column, feature) in enumerate(zip(columns, features, strict=True)):
        values[at], special = _numbers(column, feature)
        missing[at] = column != column if _is_plain(column) else pd.isna(column)
        for code in special:
            coded[at] |= values[at] == code
    is_whole = np.array([feature.whole for feature in features], dtype=bool)[:, None]
    is_binary = np.array([feature.type == "binary" for feature in features], dtype=bool)[:, None]
    right = np.isfinite(values)
    right &= ~is_whole | (values == np.rint(values)) & (np.abs(values) <= LARGEST_WHOLE)
    right &= ~is_binary | (values == 0) | (values == 1)
    wrong = ~(right | missing | coded)
    return np.where(wrong, np.nan, values).T, wrong.T, (wrong | missing | coded).T


def _is_plain(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _numbers(column: Any, feature: Feature) -> tuple[Array, Sequence[Any]]:
    """Also the numbers of the feature's special codes."""
    if isinstance(feature, Levelled):
        code = {level: index for index, level in enumerate(feature.levels)}
        values = _look_up(column, lambda value: code.get(value, np.nan))
        return values, [code[value] for value in feature.special]
    if is_narrow_float(column):
        # Through its digits, a float32 0.1 becomes 0.1 and not 0.10000000149.
        narrow = pd.Series(column).to_numpy(numpy_dtype(column), na_value=np.nan)
        column = narrow if feature.whole else narrow.astype(str).astype(float)
    elif not _is_plain(column):
        column = _look_up(column, lambda v: float(v) if isinstance(v, NUMBER_TYPES) else np.nan)
    return column, feature.special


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
