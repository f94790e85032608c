"""Numbers that are likely to stand for "unknown" and the like, and not for an amount."""

import math
import re

import numpy as np

from resp.arrays import Array

FAR = 2  # times the largest ordinary value
MANY_ROWS = 20  # among fewer, a -1 or a 99 may as well be an amount
_NINES = re.compile(r"9+[6-9]")  # 96, 99, 998, 9999


def likely_codes(column: Array, low: float = -math.inf, high: float = math.inf) -> list[int]:
    """Nines far beyond the other values, and -1, -7, -8 or -9 where all else is not negative.

    ``low`` and ``high`` are the declared bounds, which say what is ordinary where the rows are few.
    """
    values = np.unique(column[np.isfinite(column)])
    is_whole = values % 1 == 0
    is_nines = np.zeros(len(values), dtype=bool)
    ends = np.flatnonzero(is_whole & (np.abs(values) >= 96) & (np.abs(values) % 10 >= 6))
    is_nines[ends] = [bool(_NINES.fullmatch(f"{abs(value):.0f}")) for value in values[ends]]

    rest = values[~is_nines]
    bounds = [abs(bound) for bound in (low, high) if math.isfinite(bound)]
    largest = max([np.abs(rest).max(initial=0), *bounds])
    is_far = np.abs(values) > FAR * largest
    is_bounded = np.where(values < 0, math.isfinite(low), math.isfinite(high))
    is_code = is_nines & is_far & (is_bounded | (len(rest) >= 3))
    is_code &= (values > 100) | (values < 0) | (len(column) >= MANY_ROWS)

    is_negative = (values < 0) & ~is_code
    negative = values[is_negative]
    look_alike = (is_nines | is_whole & (values > -10))[is_negative].all()
    has_usual = negative.min(initial=0) <= -7 or -1 in negative and len(column) >= MANY_ROWS
    counts_down = {-1, -2, -3} <= set(negative)  # as a signed amount does
    stand_out = low >= 0 or np.count_nonzero(values >= 0) > len(negative) + 1
    if look_alike and has_usual and stand_out and not counts_down:
        is_code |= is_negative
    return [int(value) for value in values[is_code]]
