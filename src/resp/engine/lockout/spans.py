"""How far each feature can get from anywhere in a region, by limits and links alone.

The other constraints only take points away, so a proof without them carries over.
"""

import itertools
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from resp.actions.features import LIMITS
from resp.arrays import Array
from resp.engine.blocks.block import Block
from resp.engine.lockout.conditions import Boxes
from resp.engine.lockout.domain import Domain
from resp.engine.search.table import encoded
from resp.precision import ROUNDING

PIECES = 16  # of a feature's range, for a limit that may read the feature itself


class Spans:
    """For the features of ``block``, which may stand for several blocks at once."""

    def __init__(self, block: Block, domain: Domain) -> None:
        self._columns = block.columns
        self._rules = rules = block.rules(np.zeros(len(block.columns), dtype=bool))
        self._pushed = [member for member in rules.order if rules.per_unit[:, member].any()]
        self._by_formula = {
            (side, member): _after_own_steps(domain, name, side)
            for member, (name, feature) in enumerate(block.features.items())
            for side, key in enumerate(LIMITS)
            if key in feature.formulas and feature.step_limits[side]
        }

    def of(self, boxes: Boxes) -> tuple[Array, Array]:
        """For each region and feature, the least and the most new value."""
        rules = self._rules
        low, high, code = (part[:, self._columns] for part in boxes)
        steps = rules.step_limits[:, None].repeat(len(low), axis=1)
        ends = steps + [low, high]
        for (side, member), furthest in self._by_formula.items():
            ends[side, :, member] = furthest(boxes)
        least, most = self._within_bounds(low, high, *ends)
        for member in self._pushed:  # each comes after those that push it
            changes = np.array([np.fmax(steps[0], least - high), np.fmin(steps[1], most - low)])
            changes[:, code >= 0] = 0  # a frozen feature pushes nothing
            for source in np.flatnonzero(rules.per_unit[:, member]):
                pushes = np.sort(rules.per_unit[source, member] * changes[:, :, source], axis=0)
                ends[:, :, member] += pushes
                steps[:, :, member] += pushes
            least, most = self._within_bounds(low, high, *ends)
        return least, most

    def _within_bounds(
        self, low: Array, high: Array, least: Array, most: Array
    ) -> tuple[Array, Array]:
        bounds = self._rules.bounds
        whole = self._rules.whole
        least = least - ROUNDING * (np.abs(least) + np.abs(low)) * (least < low)
        most = most + ROUNDING * (np.abs(most) + np.abs(high)) * (most > high)
        least = np.fmin(low, np.fmax(least, bounds[0]))
        most = np.fmax(high, np.fmin(most, bounds[1]))
        return np.where(whole, np.ceil(least), least), np.where(whole, np.floor(most), most)


def _after_own_steps(domain: Domain, name: str, side: int) -> Callable[[Boxes], list[float]]:
    """Under a limit by a formula: each region's furthest value downwards, on side 0, or upwards."""
    from resp.engine.search.intervals import formula_range  # it loads numba

    formula = domain.actions._formulas[name, LIMITS[side]]
    outward = 1 if side else -1
    names = list(dict.fromkeys([name, *formula.names]))
    columns = [domain.names.index(each) for each in names]
    steps = encoded([formula], {each: at for at, each in enumerate(names)})
    bound = outward * domain.actions.features[name].bounds[side]

    @cache  # a region grows by one condition at a time, and most leave these ranges alone
    def furthest(*ends: float) -> float:
        low, high = np.reshape(ends, (2, -1))
        found = -math.inf
        for piece in _pieces(ends[0], ends[len(names)])[::-outward]:
            low[0], high[0] = piece
            limit = formula_range(*steps, low, high)[1]
            found = max(found, outward * piece[side] + (limit if limit > 0 else 0))
            if found >= bound:  # which stops the feature, whatever the other pieces allow
                break
        return outward * found

    def of_each(boxes: Boxes) -> list[float]:
        ranges = np.hstack([boxes.low[:, columns], boxes.high[:, columns]])
        with np.errstate(all="ignore"):
            return list(itertools.starmap(furthest, ranges.tolist()))

    return of_each


def _pieces(low: float, high: float) -> list[tuple[float, float]]:
    inner = [low + (high - low) * at / PIECES for at in range(1, PIECES)] if low < high else []
    return list(itertools.pairwise([low, *inner, high]))
