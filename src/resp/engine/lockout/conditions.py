"""Many regions' conditions as arrays."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Columns
from resp.engine.lockout.domain import Domain

ANY = -2
ORDINARY = -1


class Boxes(NamedTuple):
    """Regions, each a line with an entry for each feature.

    An ordinary value must lie from ``low`` to ``high``. ``code`` is ANY if the feature may also be
    missing or special, ORDINARY if not, or else the place in ``Domain.codes`` of the one it holds.
    """

    low: Array
    high: Array
    code: Array

    def take(self, which: Array) -> "Boxes":
        return Boxes(*(part[which] for part in self))

    def keys(self, columns: Columns) -> list[bytes]:
        """Regions with the same conditions on these columns get the same key."""
        conditions = np.concatenate([part.take(columns, axis=1) for part in self], axis=1)
        return [each.tobytes() for each in conditions]

    def admit(self, columns: Columns, values: Array, codes: Array) -> Array:
        """For each region and point, whether the point meets the conditions on these columns."""
        inside = np.ones((len(self.low), len(values)), dtype=bool)
        for column, value, code in zip(columns, values.T, codes.T, strict=True):
            low, high, wanted = (part[:, column, None] for part in self)
            meets = (low <= value) & (value <= high) & (wanted < 0)
            if (is_code := code != ORDINARY).any():
                meets[:, is_code] = (wanted == ANY) | (wanted == code[is_code])
            inside &= meets
        return inside


def codes_of(domain: Domain, columns: Columns, values: Array) -> Array:
    """For each value, its place among its feature's codes, or ORDINARY."""
    codes = np.full(values.shape, ORDINARY)
    for at, column in enumerate(columns):
        for place, code in enumerate(domain.codes(domain.names[column])):
            codes[np.isnan(values[:, at]) if np.isnan(code) else values[:, at] == code, at] = place
    return codes
