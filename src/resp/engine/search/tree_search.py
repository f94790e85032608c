"""Branch and bound: the one search behind verdicts and cheapest actions for trees.

In a box of options, the margin is at most the sum over the trees of the best leaf that the box
can reach. Where that falls short of 0, nothing in the box is approved. Where even the worst
leaves add up to more than 0, everything is. Any other box is split in two.

Once a point is found, only cheaper ones matter, so its cost shrinks every box that is still
waiting. For a verdict all options are free, and the first point ends the search.
"""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.compiled import compiled, large_entry_point
from resp.engine.search.boxes import (
    Box,
    all_follow,
    cheapest_option,
    copy_of,
    keep,
    narrow,
    options_in,
    whole_box,
)
from resp.engine.search.leaves import Outcomes, reachable, within
from resp.engine.search.splits import Split, by_the_rest, by_trees, middle_of
from resp.engine.search.table import APPROVED, DENIED, MIXED, TIE, Aim, Layout, Row
from resp.models.ranked_trees import Leaves, Nodes


class Branch(NamedTuple):
    """One side of a split, waiting its turn: the options above ``floor``, up to ``ceiling``."""

    box: Box  # before the split
    outcomes: Outcomes
    axis: int  # or -1, for the box as it is
    floor: float
    ceiling: float


class Candidate(NamedTuple):
    """A box that may be approved, for the model to decide."""

    picks: Array  # its cheapest option in each list
    kind: int  # APPROVED throughout, a TIE throughout, or MIXED
    cost: float


@large_entry_point
def search(
    nodes: Nodes, leaves: Leaves, layout: Layout, row: Row, aim: Aim
) -> tuple[Array, Array, Array, int, bool]:
    """The candidates' picks, kinds and costs; the branches opened; and whether that was all."""
    root = whole_box(row)
    outcomes = reachable(nodes, leaves, layout, row, root)
    waiting = [Branch(root, outcomes, -1, 0.0, 0.0)]
    candidates = [Candidate(root.size, TIE, 0.0)][:0]
    to_beat = aim.to_beat
    needed = aim.needed
    opened = 0

    while waiting and to_beat > 0 and opened < aim.branches and len(candidates) < aim.candidates:
        branch = waiting.pop()
        opened = opened + 1
        box = copy_of(branch.box)
        if not _enter(layout, row, box, branch, to_beat):
            continue
        outcomes = within(leaves, branch.outcomes, branch.box, box)
        lower, upper = _margins(layout, row, box, outcomes)
        if upper < needed - row.tolerance:
            continue

        if lower > needed + row.tolerance and all_follow(layout, row, box):
            best = _candidate(layout, row, box, APPROVED)
            if aim.climbs:  # only a higher margin matters now, and it may be in this box
                needed = lower + 2 * row.tolerance
                candidates = [each for each in candidates if each.kind == MIXED] + [best]
                waiting.append(Branch(box, outcomes, -1, 0.0, 0.0))
            else:
                to_beat = best.cost
                candidates = [each for each in candidates if each.cost < to_beat] + [best]
            continue

        split = by_trees(layout, row, leaves, outcomes, box)
        if split.axis < 0:
            split = by_the_rest(layout, row, box)
        if split.axis >= 0:
            waiting.extend(_halves(box, outcomes, split))
        else:
            candidates.append(_candidate(layout, row, box, TIE if split.alike else MIXED))

    picks = np.zeros((len(candidates), len(row.size)), dtype=np.int64)
    kinds = np.zeros(len(candidates), dtype=np.int64)
    costs = np.zeros(len(candidates))
    for line, candidate in enumerate(candidates):
        for at, pick in enumerate(candidate.picks):
            picks[line, at] = pick
        kinds[line] = candidate.kind
        costs[line] = candidate.cost
    return picks, kinds, costs, opened, len(waiting) == 0 or to_beat <= 0


@compiled
def _enter(layout: Layout, row: Row, box: Box, branch: Branch, to_beat: float) -> bool:
    """Shrink a box to one side of its split, and to what is cheap enough. Is any point left?"""
    if branch.axis >= 0 and not keep(row, box, branch.axis, branch.floor, branch.ceiling):
        return False
    if not narrow(layout, row, box):
        return False
    spare = to_beat - _total(box.least, layout.costs, layout.looks)
    if spare <= 0:
        return False
    for axis in range(layout.costs, layout.looks):
        if box.most[axis] > box.least[axis] + spare:
            keep(row, box, axis, -np.inf, box.least[axis] + spare)
    return narrow(layout, row, box)


@compiled
def _margins(layout: Layout, row: Row, box: Box, outcomes: Outcomes) -> tuple[float, float]:
    lower = row.base + outcomes.lower + _total(box.least, layout.gains, layout.costs)
    return lower, row.base + outcomes.upper + _total(box.most, layout.gains, layout.costs)


@compiled
def _total(values: Array, first: int, past: int) -> float:
    total = 0.0
    for axis in range(first, past):
        total += values[axis]
    return total


@compiled
def _halves(box: Box, outcomes: Outcomes, split: Split) -> tuple[Branch, Branch]:
    """The two sides of a split. The last one is tried first."""
    low = Branch(box, outcomes, split.axis, -np.inf, split.at)
    high = Branch(box, outcomes, split.axis, split.at, np.inf)
    return (low, high) if split.high_first else (high, low)


@compiled
def _candidate(layout: Layout, row: Row, box: Box, kind: int) -> Candidate:
    picks = row.size.copy()
    for at in range(len(picks)):
        picks[at] = cheapest_option(layout, row, box, at)
    return Candidate(picks, kind, _total(box.least, layout.costs, layout.looks))


@large_entry_point
def sort_line(nodes: Nodes, leaves: Leaves, layout: Layout, row: Row) -> Array:
    """The kind of each option in the first list, by halving that list with the same bounds.

    Ties count up from TIE, with one number for the options that the model cannot tell apart.
    """
    root = whole_box(row)
    axis = layout.looks
    outcomes = reachable(nodes, leaves, layout, row, root)
    waiting = [Branch(root, outcomes, -1, 0.0, 0.0)]
    kinds = np.full(row.size[0], DENIED)
    next_tie = TIE
    while waiting:
        branch = waiting.pop()
        box = copy_of(branch.box)
        if not _enter(layout, row, box, branch, np.inf):
            continue
        outcomes = within(leaves, branch.outcomes, branch.box, box)
        lower, upper = _margins(layout, row, box, outcomes)
        if upper < -row.tolerance:
            continue
        is_known = all_follow(layout, row, box)
        if lower > row.tolerance and is_known:
            kind = APPROVED
        elif is_known and lower == upper and not len(outcomes.leaves):
            kind = next_tie
            next_tie = next_tie + 1
        elif box.size[0] > 1:
            waiting.extend(
                _halves(box, outcomes, Split(axis, middle_of(row, box, axis), True, True))
            )
            continue
        else:
            kind = MIXED
        for option in options_in(box, 0):
            kinds[option] = kind
    return kinds


@large_entry_point
def outcomes_of(nodes: Nodes, leaves: Leaves, layout: Layout, row: Row) -> Outcomes:
    """What an integer program needs to know of the trees."""
    return reachable(nodes, leaves, layout, row, whole_box(row))
