"""A *box* is some of a row's options from each list, with the range that they span on each axis."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.compiled import compiled
from resp.engine.search.intervals import formula_range
from resp.engine.search.table import Layout, Row


class Box(NamedTuple):
    """The options left in list ``l`` are the first ``size[l]`` of its part of ``order``.

    All boxes of a search share ``order``. A box only shuffles the options that it holds, so a
    larger box that is waiting its turn still holds the same ones. The rest of a list's part holds
    the options that the box has dropped.
    """

    order: Array
    first: Array  # where each list's part begins
    size: Array
    least: Array  # on each axis
    most: Array


@compiled
def whole_box(row: Row) -> Box:
    """All the options that meet the knock-outs, once ``narrow`` has been called on it."""
    first = row.size.copy()
    total = 0
    for at in range(len(first)):
        first[at] = total
        total = total + row.size[at]
    order = np.empty(total, dtype=np.int64)
    box = Box(order, first, row.size.copy(), row.start.copy(), row.start.copy())
    for at in range(len(first)):
        for option in range(row.size[at]):
            order[first[at] + option] = option
        measure(row, box, at)
    return box


@compiled
def copy_of(box: Box) -> Box:
    return Box(box.order, box.first, box.size.copy(), box.least.copy(), box.most.copy())


@compiled
def options_in(box: Box, at: int) -> Array:
    return box.order[box.first[at] : box.first[at] + box.size[at]]


@compiled
def cheapest_option(layout: Layout, row: Row, box: Box, at: int) -> int:
    """Of equally cheap ones the first, so that a feature stays if it can."""
    axis = layout.costs + at
    first = row.size[at]
    for option in options_in(box, at):
        if row.owner[axis] < 0 or row.low[row.offset[axis] + option] == box.least[axis]:
            first = min(first, option)
    return first


@compiled
def measure(row: Row, box: Box, at: int) -> None:
    """Set the range of each axis that one list moves."""
    options = options_in(box, at)
    for axis in range(len(row.owner)):
        if row.owner[axis] == at:
            least = np.inf
            most = -np.inf
            for option in options:
                least = min(least, row.low[row.offset[axis] + option])
                most = max(most, row.high[row.offset[axis] + option])
            box.least[axis] = least
            box.most[axis] = most


@compiled
def keep(row: Row, box: Box, axis: int, floor: float, ceiling: float) -> bool:
    """Keep the options whose low end on an axis is above the floor, and at most the ceiling.

    Returns whether any is left.
    """
    at = row.owner[axis]
    options = options_in(box, at)
    kept = 0
    for place in range(len(options)):
        if floor < row.low[row.offset[axis] + options[place]] <= ceiling:
            options[kept], options[place] = options[place], options[kept]
            kept += 1
    if kept < len(options):
        box.size[at] = kept
        measure(row, box, at)
    return kept > 0


@compiled
def narrow(layout: Layout, row: Row, box: Box) -> bool:
    """Drop the options that fail a knock-out, or that a formula cannot give. Is any point left?"""
    for axis in range(layout.gains, layout.costs):
        if box.least[axis] == -np.inf and not keep(row, box, axis, -np.inf, np.inf):
            return False
    for formula, axis in enumerate(layout.results):
        if row.owner[axis] >= 0 and not _keep_results(layout, row, box, formula):
            return False
    return True


@compiled
def _range_of(layout: Layout, box: Box, formula: int) -> tuple[float, float, bool]:
    steps = slice(layout.steps[formula], layout.steps[formula + 1])
    return formula_range(layout.operations[steps], layout.numbers[steps], box.least, box.most)


@compiled
def _meets(row: Row, place: int, low: float, high: float, may_be_missing: bool) -> bool:
    """Whether an option of a formula's list meets a range. The one for "missing" holds NaN."""
    if np.isnan(row.low[place]):
        return may_be_missing
    return row.low[place] <= high and row.high[place] >= low


@compiled
def _keep_results(layout: Layout, row: Row, box: Box, formula: int) -> bool:
    axis = layout.results[formula]
    slope = layout.slopes[formula]
    at = row.owner[axis]
    low, high, may_be_missing = _range_of(layout, box, formula)
    options = options_in(box, at)
    kept = 0
    gain = layout.gains + at
    least = np.inf
    most = -np.inf
    for place in range(len(options)):
        cell = row.offset[axis] + options[place]
        level = row.offset[gain] + options[place]
        if _meets(row, cell, low, high, may_be_missing):
            options[kept], options[place] = options[place], options[kept]
            kept += 1
            a = b = 0.0
            if not np.isnan(row.low[cell]):
                a = max(low, row.low[cell])
                b = min(high, row.high[cell])
            # The rounding goes with the size, which only the box can tell.
            error = layout.errors[formula]
            least = min(
                least, row.low[level] + min(slope * a - error * abs(a), slope * b - error * abs(b))
            )
            most = max(
                most, row.high[level] + max(slope * a + error * abs(a), slope * b + error * abs(b))
            )
    box.size[at] = kept
    measure(row, box, at)
    box.least[gain] = least
    box.most[gain] = most
    return kept > 0


@compiled
def follows(layout: Layout, row: Row, box: Box, formula: int) -> bool:
    """Whether the formula gives one of the options left to it, at every point of the box."""
    axis = layout.results[formula]
    at = row.owner[axis]
    if at < 0:
        return True
    low, high, may_be_missing = _range_of(layout, box, formula)
    dropped = box.order[box.first[at] + box.size[at] : box.first[at] + row.size[at]]
    for option in dropped:
        if _meets(row, row.offset[axis] + option, low, high, may_be_missing):
            return False
    return True


@compiled
def all_follow(layout: Layout, row: Row, box: Box) -> bool:
    for formula in range(len(layout.results)):  # noqa: SIM110
        if not follows(layout, row, box, formula):
            return False
    return True
