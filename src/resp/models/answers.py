"""Line up what a model returns with the rows that it was given."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from resp.arrays import Array
from resp.errors import ModelError


def in_row_order(ask: Callable[[pd.DataFrame], Any], frame: pd.DataFrame) -> Array:
    """The answers by position, also where they come back sorted or grouped under their labels."""
    if not frame.index.is_unique:
        frame = frame.reset_index(drop=True)
    labels = frame.index
    output = _without_group_keys(ask(frame), labels)
    if _is_reordered(output, labels):
        # The index may come from a look-up table, and match by chance. Other labels tell.
        labels = pd.RangeIndex(-len(frame) - 1, -1)
        again = _without_group_keys(ask(frame.set_axis(labels)), labels)
        output = again.reindex(labels) if _is_reordered(again, labels) else output
    return np.asarray(output)


def _without_group_keys(output: Any, labels: pd.Index) -> Any:
    """``groupby(...).apply`` puts each group's key before the rows' labels."""
    if not isinstance(output, pd.Series | pd.DataFrame):
        return output
    return output.droplevel(list(range(output.index.nlevels - labels.nlevels)))


def _is_reordered(output: Any, labels: pd.Index) -> bool:
    if not isinstance(output, pd.Series | pd.DataFrame) or output.index.equals(labels):
        return False
    index = output.index
    return len(index) == len(labels) and index.is_unique and bool(index.isin(labels).all())


def one_per_row(output: Array, n_rows: int) -> Array:
    if output.shape not in ((n_rows,), (n_rows, 1)):
        is_table = output.ndim == 2 and len(output) == n_rows
        raise ModelError(
            f"The model gave an array of shape {output.shape} for {n_rows} rows. It must give one "
            "value for each row." + " Return the column for approval, such as [:, 1]." * is_table
        )
    return output.ravel()
