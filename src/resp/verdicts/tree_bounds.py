"""Verdicts for a sum of trees, by branch and bound.

The sum over trees of the best leaf that the options can still reach bounds the margin from
above. Where the bound falls short, nothing is approved. Otherwise the options are split in two.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Points
from resp.mip.margins import RankTest, TreeMargin
from resp.precision import ROUNDING
from resp.problem.asking import Search, first_approved
from resp.problem.read_model import ReadModel
from resp.verdicts.cells import Cells, split_into_cells
from resp.verdicts.outcomes import TOO_LOOSE, Outcome, Proved, Unknown
from resp.verdicts.outlook import Outlook

TIES_AT_ONCE = 64
LONE_WISH = 0.05  # what a wish counts for in choosing a split, if no other tree opposes it


class Branch(NamedTuple):
    """Some of the row's options, the ranks that they span, and the leaves still within reach."""

    leaves: Array
    options: list[Array]  # those left in each list
    least: Array  # on each axis
    most: Array


class Bound(NamedTuple):
    """The most and the least margin in a branch, and each tree's best and worst leaf there."""

    upper: float
    lower: float
    best: Array
    worst: Array


class Split(NamedTuple):
    """Part the options whose rank on an axis is at most ``rank`` from the others."""

    axis: int
    rank: int
    high_first: bool


class Candidates(NamedTuple):
    """Points for the model to decide. They are ties, unless the last one is ``sure`` to win."""

    points: Points
    sure: bool


class TreeBounds:
    """The trees as one row sees them."""

    def __init__(self, model: ReadModel, outlook: Outlook, most_nodes: int) -> None:
        self.model, self.outlook, self.most_nodes = model, outlook, most_nodes

    def for_solver(self) -> TreeMargin:
        return _RowLeaves(self.model, self.outlook).for_solver()

    def search(self) -> Search[Outcome]:
        walk = _RowLeaves(self.model, self.outlook).branch_and_bound(self.most_nodes)
        while isinstance(step := next(walk), Candidates):
            if step.sure:  # the search ends here, so free its memory: many rows wait at once
                del walk
            reached = self.outlook.choices.reaches(step.points)
            evidence = "Found by branch and bound on the trees."
            found = yield from first_approved(step.points[reached], evidence)
            # The walk may go on only past ties that the model itself has denied, every one.
            if found is not None or step.sure or not reached.all():
                return found or TOO_LOOSE
        return step


def _ruled_out(branches: int) -> Proved:
    return Proved(f"Bounds on the trees rule out approval (branches: {branches:,}).")


class _RowLeaves:
    """The leaves that one row might reach, sorted by tree and then best first."""

    def __init__(self, model: ReadModel, outlook: Outlook) -> None:
        self.model, self.outlook, trees = model, outlook, model.trees
        self.base, self.tolerance = trees.model.intercept, trees.model.tolerance
        least, most = outlook.inputs_at_start.copy(), outlook.inputs_at_start.copy()
        for inputs, ranks in outlook.encoded:
            least[inputs], most[inputs] = ranks.min(axis=0), ranks.max(axis=0)
        self._lines = trees.reachable_leaves(least, most)
        self.tree = trees.leaves.tree.take(self._lines)
        self.value = trees.leaves.value.take(self._lines)
        self.every = np.arange(len(self._lines))
        self._tree_starts = np.searchsorted(self.tree, np.arange(len(trees.model.roots) + 1))
        self._least = least[trees.axes].astype(trees.leaves.low.dtype)
        self._most = most[trees.axes].astype(trees.leaves.low.dtype)

    # Many rows are settled by the first bound, and never need the boxes or the cells.
    @cached_property
    def low(self) -> Array:
        return self.model.trees.leaves.low.take(self._lines, axis=0)

    @cached_property
    def high(self) -> Array:
        return self.model.trees.leaves.high.take(self._lines, axis=0)

    @cached_property
    def cells(self) -> Cells:
        return split_into_cells(self.model, self.outlook, self.low, self.high)

    def for_solver(self) -> TreeMargin:
        cells, bound = self.cells, self.bound(self.every)
        tests = [
            list(map(RankTest, ranks.T, self.low[:, axes].T, self.high[:, axes].T))
            for axes, ranks in zip(cells.axes, cells.ranks, strict=True)
        ]
        leaves, spread = (self.tree, self.value), bound.upper - bound.lower
        return TreeMargin(
            cells.choices, self.base, self.tolerance, *leaves, spread, tests, cells.edges
        )

    def bound(self, leaves: Array) -> Bound:
        starts = leaves.searchsorted(self._tree_starts)
        best, worst = leaves.take(starts[:-1]), leaves.take(starts[1:] - 1)
        upper, lower = self.base + self.value[best].sum(), self.base + self.value[worst].sum()
        return Bound(upper, lower, best, worst)

    def branch_and_bound(self, most_nodes: int) -> Iterator[Candidates | Proved | Unknown]:
        """Points that might be approved; and last, the outcome if the model denies them all."""
        if self.bound(self.every).upper < -self.tolerance:
            yield _ruled_out(branches=1)
            return
        options = [np.arange(size) for size in self.cells.choices.sizes]
        nodes, waiting = 0, [Branch(self.every, options, self._least, self._most)]
        picks: list[list[int]] = []
        while waiting:
            if (nodes := nodes + 1) > most_nodes:
                yield Unknown(
                    f"The trees were searched up to Budget.nodes = {most_nodes:,}: raise it."
                )
                return
            branch, sure = waiting.pop(), False
            bound = self.bound(branch.leaves)
            if bound.upper >= -self.tolerance:
                all_approved = bound.lower > self.tolerance
                if not all_approved and (split := self._choose_split(branch, bound)):
                    waiting += self._halves(branch, split)
                else:  # the model decides all of the branch alike, so any one point will do
                    picks.append([options[0] for options in branch.options])
                    sure = bound.upper > self.tolerance
            if picks and (sure or not waiting or len(picks) >= TIES_AT_ONCE):
                yield Candidates(self.cells.choices.points(np.array(picks, dtype=int)), sure)
                picks = []
        yield _ruled_out(nodes)

    def _choose_split(self, branch: Branch, bound: Bound) -> Split | None:
        """Split where the trees' best leaves disagree most; None if they hold every option."""
        low, high = self.low.take(bound.best, axis=0), self.high.take(bound.best, axis=0)
        wants_high, wants_low = low > branch.least, high < branch.most
        stake = self.value.take(bound.best) - self.value.take(bound.worst) + ROUNDING  # never 0
        up, down = stake @ wants_high.astype(float), stake @ wants_low.astype(float)
        conflict = np.minimum(up, down) + LONE_WISH * (up + down)
        if not conflict.any():
            return None
        axis = int(conflict.argmax())
        if branch.most[axis] - branch.least[axis] == 1:
            return Split(axis, branch.least[axis], up[axis] > down[axis])

        # Among the ends of those leaves, take the median by stake.
        low, high = low[:, axis], high[:, axis]
        above, below = wants_high[:, axis], wants_low[:, axis]
        ranks = np.concatenate([low[above] - 1, high[below]])
        order = np.argsort(ranks)
        stakes = np.cumsum(np.concatenate([stake[above], stake[below]])[order])
        rank = ranks[order[np.searchsorted(stakes, stakes[-1] / 2)]]
        return Split(axis, rank, stake @ (low > rank) > stake @ (high <= rank))

    def _halves(self, branch: Branch, split: Split) -> list[Branch]:
        """The two sides of a split, with the one to try first at the end."""
        at, place = self._owners[split.axis]
        goes_low = self.cells.ranks[at][branch.options[at], place] <= split.rank
        sides = (goes_low, ~goes_low) if split.high_first else (~goes_low, goes_low)
        return [self._narrowed(branch, at, branch.options[at][side]) for side in sides]

    @cached_property
    def _owners(self) -> dict[int, tuple[int, int]]:
        """For each axis: the list of options that moves it, and its place among that list's."""
        lists = enumerate(self.cells.axes)
        return {axis: (at, place) for at, axes in lists for place, axis in enumerate(axes.tolist())}

    def _narrowed(self, branch: Branch, at: int, kept: Array) -> Branch:
        """The branch with only these options in one list, and only the leaves that they reach."""
        leaves, least, most = branch.leaves, branch.least.copy(), branch.most.copy()
        ranks, axes = self.cells.ranks[at].take(kept, axis=0), self.cells.axes[at].tolist()
        lows, highs = ranks.min(axis=0).tolist(), ranks.max(axis=0).tolist()
        for axis, low, high in zip(axes, lows, highs, strict=True):
            if low > least.item(axis):
                leaves, least[axis] = leaves.compress(self.high[:, axis][leaves] >= low), low
            if high < most.item(axis):
                leaves, most[axis] = leaves.compress(self.low[:, axis][leaves] <= high), high
        return Branch(leaves, [*branch.options[:at], kept, *branch.options[at + 1 :]], least, most)
