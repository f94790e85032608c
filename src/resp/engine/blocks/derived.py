"""A derived feature in the user's table: what its formula gives, and whether its cell agrees."""

from typing import Any

import numpy as np
import pandas as pd

from resp.actions.formula import Formula
from resp.arrays import Array
from resp.precision import STORED_ROUNDING


def is_infinite(cells: Any) -> Array:
    """Where a denominator is 0, pandas leaves an infinity."""
    return np.asarray(pd.Series(cells).isin([np.inf, -np.inf]), dtype=bool)


def at_start(
    formula: Formula, cells: Any, stored: Array, parts: Array, frozen_parts: Array
) -> tuple[Array, Array, Array, Array]:
    """For each row: the formula's value, and whether the cell is wrong, stale and frozen.

    ``stored`` holds the cells that are finite numbers, and NaN for the others.
    """
    is_blank = np.asarray(pd.isna(cells) | is_infinite(cells))
    wrong = np.isnan(stored) & ~is_blank
    # Beside a special code a lender may work the formula out all the same, or leave a blank.
    frozen = np.isnan(parts).any(axis=1) | frozen_parts.any(axis=1) & is_blank | wrong
    values = np.where(frozen, np.nan, formula(dict(zip(formula.names, parts.T, strict=True))))
    # In a difference, the rounding goes with the size of the parts.
    only_adds = all(step.operation in ("name", "number", "+", "-") for step in formula.steps)
    size = np.abs(values) + only_adds * STORED_ROUNDING * np.abs(parts).sum(axis=1)
    agrees = (np.abs(stored - values) <= STORED_ROUNDING * size) | is_blank & np.isnan(values)
    return values, wrong, ~agrees & ~wrong, frozen
