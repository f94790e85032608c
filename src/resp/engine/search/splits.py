"""Choose where to split a box in two. Any split is sound; a good one makes the bound fall."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.compiled import compiled
from resp.engine.search.boxes import Box, cheapest_option, follows, options_in
from resp.engine.search.leaves import Outcomes
from resp.engine.search.table import AXIS, Layout, Row
from resp.models.ranked_trees import Leaves
from resp.precision import ROUNDING

LONE_WISH = 0.2  # what a wish counts for, if nothing opposes it


class Split(NamedTuple):
    """Part the options that are at most ``at`` on an axis from the others.

    With an axis of -1 there is no split. The box is then ``alike`` if the model decides all of it
    in the same way. If not, its options must first be cut finer.
    """

    axis: int
    at: float
    high_first: bool
    alike: bool


@compiled
def by_trees(layout: Layout, row: Row, leaves: Leaves, outcomes: Outcomes, box: Box) -> Split:
    """Each tree *wishes* for its best leaf. Split where wishes conflict, or cost the most."""
    n_axes = layout.gains
    cheapest = _cheapest_ranks(layout, row, box)
    # An axis that this row cannot move gets an empty range, against which no leaf has a wish.
    least = np.full(n_axes, 2**31 - 1, np.int32)
    most = np.full(n_axes, -1, np.int32)
    for axis in range(n_axes):
        if row.owner[axis] >= 0:
            least[axis] = box.least[axis]
            most[axis] = box.most[axis]
    # On each axis, the stakes of the wishes for a higher value, a lower one, and a dearer one.
    up = np.zeros(n_axes, np.float32)
    down = np.zeros(n_axes, np.float32)
    dear = np.zeros(n_axes, np.float32)
    has_costs = n_axes > 0 and cheapest.max() >= 0
    none = np.float32(0)
    for tree, leaf in enumerate(outcomes.best):
        n_wishes = 0
        for axis in range(n_axes):
            n_wishes += leaves.low[leaf, axis] > least[axis]
            n_wishes += leaves.high[leaf, axis] < most[axis]
        share = np.float32((outcomes.stake[tree] + ROUNDING) / n_wishes)  # never 0
        for axis in range(n_axes):
            up[axis] += share if leaves.low[leaf, axis] > least[axis] else none
            down[axis] += share if leaves.high[leaf, axis] < most[axis] else none
        for axis in range(n_axes * has_costs):
            is_away = (cheapest[axis] < leaves.low[leaf, axis]) | (
                cheapest[axis] > leaves.high[leaf, axis]
            )
            dear[axis] += share if is_away & (cheapest[axis] >= 0) else none
    chosen = -1
    conflict = 0.0
    for axis in range(n_axes):
        lone = LONE_WISH * np.float64(up[axis] + down[axis])
        size = min(up[axis], down[axis]) + dear[axis] + lone
        if size > conflict:
            chosen = axis
            conflict = size
    if chosen < 0:
        return Split(-1, 0.0, False, True)
    return _at_the_median(leaves, outcomes, chosen, least[chosen], most[chosen])


@compiled
def _cheapest_ranks(layout: Layout, row: Row, box: Box) -> Array:
    """On each axis of the trees, the rank of the cheapest option; or -1 if all are free."""
    ranks = np.full(layout.gains, -1, dtype=np.int32)
    for axis in range(layout.gains):
        at = row.owner[axis]
        if at >= 0 and row.owner[layout.costs + at] >= 0:
            ranks[axis] = row.low[row.offset[axis] + cheapest_option(layout, row, box, at)]
    return ranks


@compiled
def _at_the_median(leaves: Leaves, outcomes: Outcomes, axis: int, least: int, most: int) -> Split:
    """At the median end of the best leaves, by stake. The side more wished for comes first."""
    stakes = np.zeros(most - least)
    total = 0.0
    for tree, leaf in enumerate(outcomes.best):
        for end in (leaves.low[leaf, axis] - 1, leaves.high[leaf, axis] + 0):
            if least <= end < most:
                stakes[end - least] += outcomes.stake[tree] + ROUNDING
                total += outcomes.stake[tree] + ROUNDING
    rank = least + 0
    below = stakes[0]
    while below < total / 2 and rank < most - 1:
        rank += 1
        below += stakes[rank - least]
    lean = 0.0
    for tree, leaf in enumerate(outcomes.best):
        side = int(leaves.low[leaf, axis] > rank) - int(leaves.high[leaf, axis] <= rank)
        lean += outcomes.stake[tree] * side
    return Split(axis, float(rank), lean > 0, True)


@compiled
def by_the_rest(layout: Layout, row: Row, box: Box) -> Split:
    """Where the trees have no wish: split by what options add, or the parts of a formula."""
    weight = np.zeros(len(row.owner))
    for at in range(len(row.size)):
        weight[layout.gains + at] = box.most[layout.gains + at] - box.least[layout.gains + at]
        weight[layout.looks + at] = ROUNDING**2  # the last resort, at a tie
    for formula, result in enumerate(layout.results):
        if row.owner[result] >= 0:
            gain = layout.gains + row.owner[result]
            doubt = weight[gain] + ROUNDING * (not follows(layout, row, box, formula))
            weight[gain] *= box.size[row.owner[result]] > 1  # or its parts are the cause
            for step in range(layout.steps[formula], layout.steps[formula + 1]):
                part = int(layout.numbers[step])
                if layout.operations[step] == AXIS and row.owner[part] >= 0:
                    weight[part] += doubt * box.size[row.owner[part]]

    split = Split(-1, 0.0, False, True)
    heaviest = 0.0
    alike = True
    for axis in range(len(weight)):
        if weight[axis] > heaviest and box.least[axis] < box.most[axis]:
            alike = False
            middle = middle_of(row, box, axis)
            if not np.isnan(middle):
                split = Split(axis, middle, True, True)
                heaviest = weight[axis]
    return Split(split.axis, split.at, split.high_first, alike)


@compiled
def middle_of(row: Row, box: Box, axis: int) -> float:
    """A value that parts the options on an axis, or NaN if their low ends are all the same."""
    least = np.inf
    most = -np.inf
    for option in options_in(box, row.owner[axis]):
        low = row.low[row.offset[axis] + option]
        least = min(least, low)
        most = max(most, low)
    middle = least / 2 + most / 2
    return np.nan if least == most else middle if middle < most else least
