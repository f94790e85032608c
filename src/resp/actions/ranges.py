"""How far each feature can step from a start, by its own limits and its bounds."""

from typing import NamedTuple

import numpy as np

from resp.actions.rule_set import RuleSet, extremes
from resp.arrays import Array
from resp.precision import CLEARANCE, LARGEST_WHOLE, ROUNDING


class Ranges(NamedTuple):
    """For each start and feature: an own step is 0, or lies from ``first`` to ``last``.

    That range may miss 0, for a value that starts outside its bounds.
    """

    first: Array
    last: Array
    fall: Array  # the extremes of the feature's whole change, links included
    rise: Array


def ranges_within(rules: RuleSet, start: Array, least: Array, most: Array) -> Ranges:
    """The ranges that the features' bounds leave of the own steps from ``least`` to ``most``."""
    first, last, fall, rise = np.zeros((4, *start.shape))
    for j in rules.order:
        if not rules.movable[j]:
            continue
        bounds = rules.bounds[:, j, None]
        if rules.whole[j]:
            bounds = bounds.clip(-LARGEST_WHOLE, LARGEST_WHOLE)
        low, high = bounds - start[:, j]
        least_push: Array | float = 0.0
        most_push: Array | float = 0.0
        if rules.per_unit[:, j].any():
            pushes = extremes(fall, rise, rules.per_unit[:, j])
            least_push, most_push = (rules.stopped(j, start, push) for push in pushes)
            # An own step may cancel a push, outside the bounds too.
            low = np.fmin(low, 0)
            high = np.fmax(high, 0)
        a = np.fmax(least[..., j], low - most_push)
        b = np.fmin(most[..., j], high - least_push)
        if unit := rules.unit[j]:
            real = not rules.whole[j]
            size = np.abs(start[:, j]) * real + most_push - least_push
            a = -_round_down(-a, unit, size + np.abs(a) * real)
            b = _round_down(b, unit, size + np.abs(b) * real)
        first[:, j], last[:, j] = np.where(a <= b, (a, b), 0)
        fall[:, j] = np.fmin(np.fmax(np.fmin(first[:, j], 0) + least_push, low), 0)
        rise[:, j] = np.fmax(np.fmin(np.fmax(last[:, j], 0) + most_push, high), 0)
    return Ranges(first, last, fall, rise)


def _round_down(steps: Array, unit: float, size: Array) -> Array:
    """The largest multiples of ``unit`` that only rounding could put above these steps."""
    return np.floor(steps / unit + np.fmin(ROUNDING * size / unit, 1 / CLEARANCE)) * unit
