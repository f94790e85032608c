"""Numbers that are likely to stand for "unknown" and the like, and not for an amount."""

import math
import re

import numpy as np

from resp.arrays import Array

MANY_ROWS = 20  # among fewer, a -1 or a 99 may as well be an amount
MOST_ODD = 3  # negative values that look like no code; with more, the column is a signed amount
OUTERMOST = 8  # values at each end of a column, which alone can be codes
_LOW = re.compile(r"-([7-9]|9+[6-9]|77+|88+|100+)")
_HIGH = re.compile(r"9+[6-9]|7777+|8888+")


def likely_codes(column: Array, low: float = -math.inf, high: float = math.inf) -> list[int]:
    """Values that look like a code, and stand apart from the column's others.

    ``low`` and ``high`` are the declared bounds, which say what is ordinary where the rows are few.
    """
    values = np.unique(column[np.isfinite(column)])
    has_many = len(column) >= MANY_ROWS
    return [*_low_codes(values, low, has_many), *_high_codes(values, high, has_many)]


def _low_codes(values: Array, low: float, has_many: bool) -> list[int]:
    negative = values[values < 0]
    codes = _spelt_as(_LOW, negative[:OUTERMOST])
    if len(codes) == len(negative):
        return codes
    if not codes and not (has_many and -1 in negative):
        return []
    others = np.setdiff1d(negative, codes)
    are_digits = (others % 1 == 0).all() and others.min(initial=0) > -10
    counts_down = len(negative) >= 3 and -negative[0] == len(negative)
    stand_apart = are_digits and not counts_down and len(values) > 2 * len(negative) + 1
    if (low >= 0 or stand_apart) and len(others) <= MOST_ODD:
        return [int(value) for value in negative if value % 1 == 0]
    size = np.abs(np.setdiff1d(values, codes)).max(initial=0)
    return [code for code in codes if code <= -999 and -code > 2 * size]


def _high_codes(values: Array, high: float, has_many: bool) -> list[int]:
    codes = _spelt_as(_HIGH, values[values >= (96 if has_many else 100)][-OUTERMOST:])
    if not codes:
        return []
    rest = np.setdiff1d(values, codes)
    if math.isfinite(high):  # 999 beside scores up to 850, or 99 beside months up to 60
        return [
            code for code in codes if code > (1.1 if code > 99 else 1.5) * rest.max(initial=high)
        ]
    return [code for code in codes if len(rest) >= 3 and code > 2 * rest.max()]


def _spelt_as(pattern: re.Pattern[str], values: Array) -> list[int]:
    whole = [int(value) for value in values.tolist() if value.is_integer()]
    return [value for value in whole if pattern.fullmatch(str(value))]
