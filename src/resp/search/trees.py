"""Verdicts for a tree ensemble, by branch and bound.

The sum over trees of the best leaf that the options can still reach bounds the margin from
above. Where the bound falls short, nothing is approved. Otherwise the options are split in two.
"""

import dataclasses
from functools import cached_property

import numpy as np

from resp.arrays import Array, distinct
from resp.precision import ROUNDING
from resp.search.choices import Choices, Options, change_range, values_after
from resp.search.dialogue import Outcome, Search, first_approved
from resp.search.guide import Guide

TIES_AT_ONCE = 64


class Boxes:
    """The leaves that one row might reach, and its options as ranks on the moving inputs."""

    def __init__(self, guide: Guide, choices: Choices, start_ranks: Array, most_nodes: int) -> None:
        self.guide, self.most_nodes, forest = guide, most_nodes, guide.forest
        self.base, self.tolerance = forest.trees.intercept, forest.trees.tolerance
        least, most = start_ranks.copy(), start_ranks.copy()
        self.ranks = [each.encoded for each in choices.options]
        for options, ranks in zip(choices.options, self.ranks, strict=True):
            least[options.inputs], most[options.inputs] = ranks.min(axis=0), ranks.max(axis=0)
        self._extremes = least, most
        self._tree_starts = np.searchsorted(self.tree, np.arange(len(forest.trees.roots) + 1))
        self.least, self.most = (
            end[forest.moving].astype(forest.leaves[3].dtype) for end in (least, most)
        )
        self.axes = [np.searchsorted(forest.moving, each.inputs) for each in choices.options]
        self.choices = choices._replace(options=list(choices.options))
        self.edges: dict[int, Array] = {}  # for each range, the raw values at which a leaf ends

    @cached_property
    def _leaves(self) -> Array:
        return self.guide.forest.reachable_leaves(*self._extremes)

    @cached_property
    def tree(self) -> Array:
        return self.guide.forest.leaves[1].take(self._leaves)

    @cached_property
    def value(self) -> Array:
        return self.guide.forest.leaves[2].take(self._leaves)

    def release(self) -> None:
        """Forget the leaves, since many rows wait for the model at once."""
        for name in ("_leaves", "tree", "value", "low", "high"):
            vars(self).pop(name, None)

    # Many rows are settled by the first bound, and never need the boxes.
    @cached_property
    def low(self) -> Array:
        return self.guide.forest.leaves[3].take(self._leaves, axis=0)

    @cached_property
    def high(self) -> Array:
        return self.guide.forest.leaves[4].take(self._leaves, axis=0)

    def split_ranges(self) -> None:
        """Replace each range by one value from every cell between the reachable splits."""
        for at, options in enumerate(self.choices.options):
            if options.is_range and at not in self.edges:
                cuts = [self.guide.cuts(column) for column in options.inputs]
                edges = [np.zeros(0)]
                for axis, raw in zip(self.axes[at], cuts, strict=True):
                    splits = np.unique(np.r_[self.low[:, axis] - 1, self.high[:, axis]])
                    edges.append(
                        raw[splits[(splits >= self.least[axis]) & (splits < self.most[axis])]]
                    )
                self.edges[at] = np.unique(np.concatenate(edges))
                new = _one_per_cell(options, self.edges[at])
                ranks = np.array([np.searchsorted(raw, new) for raw in cuts], dtype=int)
                self.ranks[at] = ranks.reshape(len(cuts), len(new)).T
                self.choices.options[at] = dataclasses.replace(options, new=new[:, None])

    def search(self) -> Search[Outcome | None]:
        """The verdict, or None where independent options are too loose to give one."""
        alive = np.arange(len(self.value))
        if self.bounds(alive)[0] >= -self.tolerance:
            self.split_ranges()
        owner = np.zeros(len(self.least), dtype=int)
        for at, axes in enumerate(self.axes):
            owner[axes] = at
        stack = [(alive, [np.arange(len(ranks)) for ranks in self.ranks], self.least, self.most)]
        candidates: list[list[int]] = []
        nodes, sure = 0, False
        while stack:
            if (nodes := nodes + 1) > self.most_nodes:
                return Outcome(
                    f"The trees were searched up to Budget.nodes = {self.most_nodes:,}: raise it."
                )
            alive, subsets, least, most = stack.pop()
            upper, lower, best, worst = self.bounds(alive)
            if upper >= -self.tolerance:
                split = (
                    None if lower > self.tolerance else self._choose_split(best, worst, least, most)
                )
                if split is None:
                    candidates.append([subset[0] for subset in subsets])
                    sure = upper > self.tolerance
                else:
                    axis, rank, high_first = split
                    at = owner[axis]
                    goes_left = (
                        self.ranks[at][subsets[at], (self.axes[at] == axis).argmax()] <= rank
                    )
                    for side in (goes_left, ~goes_left) if high_first else (~goes_left, goes_left):
                        stack.append(self._narrow(alive, subsets, least, most, at, side))
            if candidates and (sure or not stack or len(candidates) >= TIES_AT_ONCE):
                points = self.choices.points(np.array(candidates, dtype=int))
                reached = self.choices.reaches(points)
                if sure:  # the search ends here either way
                    self.release()
                    stack, alive = [], np.zeros(0, dtype=int)
                if (point := (yield from first_approved(points[reached]))) is not None:
                    return Outcome("Found by branch and bound on the trees.", point)
                if sure or not reached.all():
                    return None
                candidates = []
        return Outcome(f"Bounds on the trees rule out approval (branches: {nodes:,}).", proved=True)

    def bounds(self, alive: Array) -> tuple[float, float, Array, Array]:
        """The most and least margin over these leaves, and each tree's best and worst leaf."""
        starts = alive.searchsorted(self._tree_starts)
        best, worst = alive.take(starts[:-1]), alive.take(starts[1:] - 1)
        return self.base + self.value[best].sum(), self.base + self.value[worst].sum(), best, worst

    def _choose_split(
        self, best: Array, worst: Array, least: Array, most: Array
    ) -> tuple[int, int, bool] | None:
        """The input on which the best leaves disagree most; None if they hold every option."""
        low, high = self.low.take(best, axis=0), self.high.take(best, axis=0)
        wants_high, wants_low = low > least, high < most
        stake = self.value.take(best) - self.value.take(worst) + ROUNDING  # never 0
        up, down = stake @ wants_high.astype(float), stake @ wants_low.astype(float)
        conflict = np.minimum(up, down) + 0.05 * (up + down)
        axis = int(conflict.argmax()) if len(conflict) else None
        if axis is None or not conflict[axis]:
            return None
        if most[axis] - least[axis] == 1:
            return axis, least[axis], up[axis] > down[axis]
        low, high, above, below = (part[:, axis] for part in (low, high, wants_high, wants_low))
        ranks = np.concatenate([low[above] - 1, high[below]])
        order = np.argsort(ranks)
        stakes = np.cumsum(np.concatenate([stake[above], stake[below]])[order])
        rank = ranks[order[np.searchsorted(stakes, stakes[-1] / 2)]]
        return axis, rank, stake @ (low > rank) > stake @ (high <= rank)

    def _narrow(
        self, alive: Array, subsets: list[Array], least: Array, most: Array, at: int, side: Array
    ) -> tuple[Array, list[Array], Array, Array]:
        subsets, least, most = subsets.copy(), least.copy(), most.copy()
        subsets[at] = subsets[at][side]
        ranks, axes = self.ranks[at].take(subsets[at], axis=0), self.axes[at]
        lows, highs = ranks.min(axis=0).tolist(), ranks.max(axis=0).tolist()
        for axis, low, high in zip(axes.tolist(), lows, highs, strict=True):
            if low > least.item(axis):
                alive, least[axis] = alive.compress(self.high[:, axis][alive] >= low), low
            if high < most.item(axis):
                alive, most[axis] = alive.compress(self.low[:, axis][alive] <= high), high
        return alive, subsets, least, most


def _one_per_cell(options: Options, edges: Array) -> Array:
    """The start, and a value that can be reached from each cell between the edges."""
    state, j = options.part.state, options.features[0]
    start, low, high = options.new[:, 0]
    first, last, unit = change_range(state, j)
    inside = edges[(edges >= low) & (edges < high)]
    if unit:
        steps = (np.rint((inside - start) / unit)[:, None] + [-1, 0, 1]).ravel()
        values = np.r_[values_after(state, j, (steps * unit).clip(first, last)), low, high]
    else:  # a cell's middle is safe from rounding; its upper edge is in it however thin it is
        ends = np.r_[low, inside, high]
        values = np.r_[values_after(state, j, (ends[:-1] + ends[1:]) / 2 - start), ends]
    values = np.r_[start, values]
    values = values[np.sort(distinct(np.atleast_2d(np.searchsorted(edges, values)))[0])]
    return values[np.argsort(np.abs(values - start), kind="stable")]
