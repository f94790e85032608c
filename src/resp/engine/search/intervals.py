"""The range of a formula, from the ranges of its parts. ``actions/formula.py`` gives its value.

Each operation only rises or only falls with each of its arguments, also after rounding. So its
extremes lie at the corners of their ranges.
"""

import math

import numpy as np

from resp.arrays import Array
from resp.compiled import compiled, entry_point
from resp.engine.search.table import (
    ADD,
    AXIS,
    DIVIDE,
    LOG,
    MAX,
    MIN,
    MISSING,
    MULTIPLY,
    NUMBER,
    ROUND,
)
from resp.precision import FLOAT_NOISE, LARGEST_DERIVED

TINY = 5e-324  # the least number above 0


@entry_point
def formula_ranges(operations: Array, numbers: Array, least: Array, most: Array) -> Array:
    """The three results of :func:`formula_range`, for each line of ``least`` and ``most``."""
    found = np.empty((3, len(least)))
    for at in range(len(least)):
        found[0, at], found[1, at], found[2, at] = formula_range(
            operations, numbers, least[at], most[at]
        )
    return found


@compiled
def formula_range(
    operations: Array, numbers: Array, least: Array, most: Array
) -> tuple[float, float, bool]:
    """Its least and its most, or NaN if it has no value; and whether it may have none."""
    low = np.empty(len(operations))
    high = np.empty(len(operations))
    top = -1
    may_be_missing = False
    for operation, number in zip(operations, numbers):  # noqa: B905
        if operation == NUMBER:
            top += 1
            a = b = number
        elif operation == AXIS:
            top += 1
            a = least[int(number)]
            b = most[int(number)]
            may_be_missing |= a == MISSING
            a = np.nan if b == MISSING else a
        elif operation == ROUND:
            a = np.rint(low[top] * number) / number
            b = np.rint(high[top] * number) / number
        elif operation == LOG:
            may_be_missing |= low[top] <= 0
            a, b = _log(low[top], high[top])
        else:
            top -= 1
            may_be_missing |= operation == DIVIDE and low[top + 1] <= 0 <= high[top + 1]
            a, b = _combined(operation, low[top], high[top], low[top + 1], high[top + 1])
        if math.isnan(a):
            return a, a, True
        low[top] = min(max(a, -LARGEST_DERIVED), LARGEST_DERIVED)
        high[top] = min(max(b, -LARGEST_DERIVED), LARGEST_DERIVED)
    return low[0], high[0], may_be_missing


@compiled
def _log(low: float, high: float) -> tuple[float, float]:
    if high <= 0:
        return np.nan, np.nan
    a = math.log(max(low, TINY))
    b = math.log(high)
    return a - FLOAT_NOISE * abs(a), b + FLOAT_NOISE * abs(b)  # NumPy's may differ in a digit


@compiled
def _combined(operation: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """The range of an operation on a number from ``a`` to ``b``, and one from ``c`` to ``d``."""
    if operation == MIN:
        return min(a, c), min(b, d)
    if operation == MAX:
        return max(a, c), max(b, d)
    if operation == MULTIPLY:
        corners = a * c, a * d, b * c, b * d
    elif operation == DIVIDE:
        if c == d == 0:
            return np.nan, np.nan
        if c < 0 < d:  # the worst denominators are those next to 0
            c = d = 0.0
        c = c or TINY
        d = d or -TINY
        corners = a / c, a / d, b / c, b / d
    else:
        return (a + c, b + d) if operation == ADD else (a - d, b - c)
    return min(corners), max(corners)
