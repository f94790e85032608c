"""Take the user's table as a pandas DataFrame, and tell its values apart as a model would."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from resp.arrays import Array, distinct
from resp.errors import DataError, did_you_mean

Row: TypeAlias = pd.Series | pd.DataFrame | Mapping[str, Any]


def as_frame(table: Any, name: str = "X") -> pd.DataFrame:
    """The table itself, a polars or Arrow table converted, or an error that says what to do."""
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "to_pandas") and isinstance(frame := table.to_pandas(), pd.DataFrame):
        return frame
    raise DataError(
        f"{name} must be a DataFrame, not {type(table).__name__}, since columns are matched by "
        f"name. {_how_to_convert(table, name)}".strip()
    )


def one_row(row: Row) -> pd.DataFrame:
    if isinstance(row, pd.Series):
        row = row.to_frame().T.infer_objects()
    elif isinstance(row, Mapping):
        row = pd.DataFrame([row])
    if len(table := as_frame(row, "row")) != 1:
        raise DataError(f"One row is needed, not {len(table)}. Use X.iloc[i].")
    return table


def _how_to_convert(table: Any, name: str) -> str:
    if hasattr(table, "base_values"):  # a shap.Explanation
        values = f"{name}.values" + "[:, :, 1]" * (np.ndim(table.values) == 3)
        return (
            f"Use pd.DataFrame({values}, rows.index, rows.columns), with the rows that shap "
            "explained, and negate it unless class 1 means approval."
        )
    if isinstance(table, pd.Series):
        return "For one row, use X.iloc[[i]]; for one column, X[[name]]."
    if isinstance(table, str | os.PathLike):
        return f"Read the file first: resp.files.read_table({name})."
    if isinstance(table, Mapping):
        return f"Use pd.DataFrame({name}), or for one row, pd.DataFrame([{name}])."
    for method in ("toPandas", "collect", "compute"):  # Spark, lazy polars, Dask
        if hasattr(table, method):
            return f"Use {name}.{method}()."
    if hasattr(table, "toarray"):
        return f"Use pd.DataFrame({name}.toarray(), columns=...)."
    if isinstance(table, np.ndarray | list):
        return f"Use pd.DataFrame({name}, index=..., columns=...)."
    return ""


def check_columns(X: pd.DataFrame, needed: Sequence[Any], by: str, name: str = "X") -> None:
    if X.columns.has_duplicates:
        twice = X.columns[X.columns.duplicated()][0]
        raise DataError(f"The column {twice!r} is duplicated in {name}. Drop or rename one.")
    held = set(X.columns.tolist())
    if missing := [column for column in needed if column not in held]:
        hint = did_you_mean(missing[0], X.columns.difference(needed, sort=False))
        listed = ", ".join(map(repr, missing))
        raise DataError(f"{name} is missing {listed}, which {by} needs.{hint}")


def stacked(top: pd.DataFrame, bottom: pd.DataFrame) -> pd.DataFrame:
    """One frame above the other. pandas 2 would take a column's None and NaN for the same."""
    both = pd.concat([top, bottom], ignore_index=True)
    for name in both.columns[both.dtypes == np.dtype(object)]:
        values = np.concatenate([part[name].to_numpy(dtype=object) for part in (top, bottom)])
        both[name] = pd.Series(values, dtype=object)
    return both


def table_of(columns: Mapping[Any, Any], size: int) -> pd.DataFrame:
    """Arrays as a table, each in its own dtype."""
    index, kinds = pd.RangeIndex(size), {cells.dtype for cells in columns.values()}
    if kinds in ({np.dtype(np.int64)}, {np.dtype(np.float64)}):
        # As one matrix, the table is quicker to build and quicker for the model to check.
        return pd.DataFrame(
            np.array(list(columns.values())).T, index, _labels(*columns), copy=False
        )
    as_given = {  # pandas would guess the dtype of bare objects
        name: pd.Series(cells, dtype=object, copy=False) if cells.dtype == object else cells
        for name, cells in columns.items()
    }
    return pd.DataFrame(as_given, index=index, copy=False)


@lru_cache(maxsize=8, typed=True)
def _kept_labels(*names: Any) -> pd.Index:
    return pd.Index(list(names))


def _labels(*names: Any) -> pd.Index:
    """Making an index of text takes longer than the rest of a small table."""
    return _kept_labels(*names).view()


def lines_of(frame: pd.DataFrame, *names: str) -> Iterator[tuple[Any, ...]]:
    """Some columns, line by line. ``itertuples`` is slow on pandas' own strings."""
    return zip(*(frame[name].tolist() for name in names), strict=True)


def value_codes(column: Any) -> Array:
    """A number for each distinct value, from 0. To an encoder, None and NaN are two values."""
    try:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
    except (TypeError, NotImplementedError):  # a cell that cannot be hashed, such as a list
        return np.arange(len(column))
    none = is_none(column)
    return pd.factorize(np.where(none, -1, codes))[0] if none.any() else codes


def distinct_rows(columns: Sequence[Any], n_rows: int) -> tuple[Array, Array]:
    """The first row of each kind, and each row's kind, for columns of any dtype."""
    numbers = [column if _is_float(column) else value_codes(column) for column in columns]
    return distinct(np.array(numbers, dtype=float).reshape(len(numbers), n_rows))


def distinct_in_fixed_order(frame: pd.DataFrame) -> tuple[Array, Array]:
    """Like :func:`distinct_rows`, with the kinds in an order that the frame's own cannot affect."""
    first, kind = distinct_rows([column for _, column in frame.items()], len(frame))
    order = np.argsort(row_hashes(frame.iloc[first]), kind="stable")
    return first[order], np.argsort(order)[kind]


def row_hashes(frame: pd.DataFrame) -> Array:
    """A number for each row that depends on its values alone."""
    hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    for at in np.flatnonzero(frame.dtypes == np.dtype(object)):
        hashes = hashes ^ is_none(frame.iloc[:, at]) * pd.util.hash_array(np.array([at + 1]))
    return hashes


def plain(value: Any) -> Any:
    """Python's own number for one of NumPy's, which prints without its type."""
    return value.item() if isinstance(value, np.generic) else value


def _is_float(column: Any) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"


def is_none(column: Any) -> Array:
    if column.dtype != object:
        return np.zeros(len(column), dtype=bool)
    return np.array([value is None for value in column], dtype=bool)
