"""Where a sum of trees can change its decision along a straight line."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.models.ranked_trees import RankedTrees
from resp.precision import LONG_ROUNDING

PAIRS_AT_ONCE = 100_000  # of a line and a tree


class Lines(NamedTuple):
    """Lines that run from ``low`` to ``high``, with a line of the matrices for each.

    At distance 0 the inputs have these ``ranks``. Further along, the raw value behind input
    ``i`` is ``origins[:, i] + speed[i] * distance``.
    """

    ranks: Array
    origins: Array
    speed: Array
    low: Array
    high: Array


class _Crossings(NamedTuple):
    """Each leaf that a line crosses: the line, where it enters and leaves, and the value."""

    line: Array
    enters: Array
    leaves: Array
    value: Array


def tree_turns(trees: RankedTrees, cuts: Array, lines: Lines) -> tuple[Array, Array]:
    """Each turn's line and distance. A node sends a raw value left up to its entry in ``cuts``."""
    size, every = max(1, PAIRS_AT_ONCE // len(trees.model.roots)), np.arange(len(lines.low))
    parts = np.split(every, range(size, len(every), size))
    found = [_sweep(trees, _crossings(trees, cuts, lines, part)) for part in parts]
    return np.concatenate([line for line, _ in found]), np.concatenate([at for _, at in found])


def _crossings(trees: RankedTrees, cuts: Array, lines: Lines, some: Array) -> _Crossings:
    model, found = trees.model, []
    line, node = np.repeat(some, len(model.roots)), np.tile(model.roots, len(some))
    low, high = lines.low[line], lines.high[line]
    while len(node):  # one level of every tree a round
        ends = trees.is_leaf[node]
        found.append((line[ends], low[ends], high[ends], model.value[node[ends]]))
        line, node, low, high = line[~ends], node[~ends], low[~ends], high[~ends]
        if not len(node):
            break
        input_ = model.column[node]
        speed = lines.speed[input_]
        # An input that stands still is as if it met its cut infinitely far away.
        turn = np.where(lines.ranks[line, input_] <= trees.node_rank[node], np.inf, -np.inf)
        moves = np.flatnonzero(speed)
        turn[moves] = (cuts[node[moves]] - lines.origins[line[moves], input_[moves]]) / speed[moves]

        first_child = np.where(speed < 0, model.right[node], model.left[node])
        second_child = model.left[node] + model.right[node] - first_child
        before, after = np.flatnonzero(low < turn), np.flatnonzero(high > turn)
        line = np.r_[line[before], line[after]]
        node = np.r_[first_child[before], second_child[after]]
        low = np.r_[low[before], np.fmax(low[after], turn[after])]
        high = np.r_[np.fmin(high[before], turn[before]), high[after]]
    return _Crossings(*(np.concatenate(part) for part in zip(*found, strict=True)))


def _sweep(trees: RankedTrees, crossings: _Crossings) -> tuple[Array, Array]:
    """Add each leaf's value where a line enters it, and take it off where the line leaves."""
    line, value = np.tile(crossings.line, 2), crossings.value
    distance = np.r_[crossings.enters, crossings.leaves]
    order = np.lexsort((distance, line))
    line, distance = line[order], distance[order]
    margin = trees.model.intercept + np.cumsum(np.r_[value, -value][order])

    last_here = np.r_[(np.diff(line) != 0) | (np.diff(distance) != 0), True]
    line, distance, margin = line[last_here], distance[last_here], margin[last_here]
    noise = LONG_ROUNDING * np.abs(value).max(initial=1)  # of the running sum
    side = np.sign(margin) * (np.abs(margin) > trees.model.tolerance + noise)
    # Each stretch too close to call is kept apart, for the model itself to decide.
    is_turn = np.r_[False, (np.diff(side) != 0) | (side[1:] == 0)]
    return line[is_turn], distance[is_turn]
