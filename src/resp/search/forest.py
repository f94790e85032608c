"""A tree ensemble seen as boxes: each leaf is a box of ranks, with a value."""

from functools import cached_property

import numpy as np

from resp.arrays import Array
from resp.models import TreeModel
from resp.precision import LONG_ROUNDING

PAIRS_AT_ONCE = 100_000  # of a row and a tree


class Forest:
    """The trees, with each input replaced by its rank among the thresholds that test it.

    A point goes left at a node exactly when its rank is at most ``node_rank``. Ranks are
    small whole numbers, so nothing after this step can be upset by rounding.
    """

    def __init__(self, trees: TreeModel, is_moving: Array) -> None:
        self.trees, self.moving = trees, np.flatnonzero(is_moving)
        self.is_leaf = trees.left < 0
        self.node_rank = np.zeros(len(trees.left), dtype=np.int32)
        self.thresholds: list[Array] = []
        for column in range(len(is_moving)):
            nodes = np.flatnonzero(~self.is_leaf & (trees.column == column))
            thresholds, self.node_rank[nodes] = np.unique(
                trees.threshold[nodes], return_inverse=True
            )
            self.thresholds.append(thresholds)

    def ranks(self, inputs: Array) -> Array:
        ranks = np.empty(inputs.shape, dtype=np.int32)
        for column, thresholds in enumerate(self.thresholds):
            ranks[:, column] = np.searchsorted(thresholds, inputs[:, column])
        return ranks

    @cached_property
    def leaves(self) -> tuple[Array, Array, Array, Array, Array]:
        """Each leaf's node, tree and value, and the least and greatest rank in its box.

        Leaves are sorted by tree, best first. Boxes have a column for each moving input.
        """
        trees = self.trees
        sizes = np.array([len(self.thresholds[column]) for column in self.moving], dtype=int)
        dtype = np.int16 if sizes.max(initial=0) < 2**15 else np.int32
        place = np.full(len(self.thresholds), -1)
        place[self.moving] = np.arange(len(self.moving))
        node, found = trees.roots, []
        high = np.tile(sizes.astype(dtype), (len(node), 1))
        low = np.zeros_like(high)
        while len(node):  # one level of every tree a round
            ends = self.is_leaf[node]
            found.append((node[ends], low[ends], high[ends]))
            node, low, high = node[~ends], np.tile(low[~ends], (2, 1)), np.tile(high[~ends], (2, 1))
            left = np.flatnonzero(place[trees.column[node]] >= 0)
            right, at, rank = (
                left + len(node),
                place[trees.column[node[left]]],
                self.node_rank[node[left]],
            )
            high[left, at] = np.minimum(high[left, at], rank)
            low[right, at] = np.maximum(low[right, at], rank + 1)
            node = np.r_[trees.left[node], trees.right[node]]
        node, low, high = (np.concatenate(part) for part in zip(*found, strict=True))
        tree = np.searchsorted(trees.roots, node, side="right") - 1
        order = np.lexsort((-trees.value[node], tree))
        node = node[order]
        return node, tree[order], trees.value[node], low[order], high[order]

    @cached_property
    def _leaf_number(self) -> Array:
        number = np.zeros(len(self.is_leaf), dtype=np.int32)
        number[self.leaves[0]] = np.arange(len(self.leaves[0]))
        return number

    def reachable_leaves(self, least: Array, most: Array) -> Array:
        """The leaves, in order, whose box meets these ranges of ranks, one for each input."""
        trees, node, found = self.trees, self.trees.roots, []
        while len(node):
            ends = self.is_leaf.take(node)
            found.append(node.compress(ends))
            node = node.compress(~ends)
            column, rank = trees.column.take(node), self.node_rank.take(node)
            left, right = (
                node.compress(way) for way in (least[column] <= rank, most[column] > rank)
            )
            node = np.concatenate([trees.left.take(left), trees.right.take(right)])
        return np.sort(self._leaf_number[np.concatenate(found)])

    def turns(
        self, ranks: Array, origins: Array, cuts: Array, speed: Array, low: Array, high: Array
    ) -> tuple[Array, Array]:
        """Where along each line the decision may change: the line, and the distance along it.

        A line starts at ``ranks`` and runs from ``low`` to ``high``. Along it, the raw value
        behind input ``c`` is ``origins[:, c] + speed[c] * distance``, and a node sends it left
        up to the raw value in ``cuts``.
        """
        size = max(1, PAIRS_AT_ONCE // len(self.trees.roots))
        parts = [np.arange(i, min(i + size, len(low))) for i in range(0, len(low), size)]
        found = [self._sweep(*self._walk(p, ranks, origins, cuts, speed, low, high)) for p in parts]
        return np.concatenate([line for line, _ in found]), np.concatenate([at for _, at in found])

    def _walk(
        self,
        lines: Array,
        ranks: Array,
        origins: Array,
        cuts: Array,
        speed: Array,
        low: Array,
        high: Array,
    ) -> list[Array]:
        """Each leaf that a line crosses: the line, where it enters and leaves, and the value."""
        trees, found = self.trees, []
        line, node = np.repeat(lines, len(trees.roots)), np.tile(trees.roots, len(lines))
        low, high = low[line], high[line]
        while len(node):
            ends = self.is_leaf[node]
            found.append((line[ends], low[ends], high[ends], trees.value[node[ends]]))
            line, node, low, high = line[~ends], node[~ends], low[~ends], high[~ends]
            if not len(node):
                break
            column = trees.column[node]
            rate = speed[column]
            # An input that stands still is as if it met its cut infinitely far away.
            turn = np.where(ranks[line, column] <= self.node_rank[node], np.inf, -np.inf)
            moves = np.flatnonzero(rate)
            turn[moves] = (cuts[node[moves]] - origins[line[moves], column[moves]]) / rate[moves]
            before = np.where(rate < 0, trees.right[node], trees.left[node])
            after = trees.left[node] + trees.right[node] - before
            a, b = np.flatnonzero(low < turn), np.flatnonzero(high > turn)
            line, node = np.r_[line[a], line[b]], np.r_[before[a], after[b]]
            low, high = (
                np.r_[low[a], np.fmax(low[b], turn[b])],
                np.r_[np.fmin(high[a], turn[a]), high[b]],
            )
        return [np.concatenate(part) for part in zip(*found, strict=True)]

    def _sweep(self, line: Array, low: Array, high: Array, value: Array) -> tuple[Array, Array]:
        line, at, change = np.r_[line, line], np.r_[low, high], np.r_[value, -value]
        order = np.lexsort((at, line))
        line, at = line[order], at[order]
        margin = self.trees.intercept + np.cumsum(change[order])
        last = np.r_[(np.diff(line) != 0) | (np.diff(at) != 0), True]
        line, at, margin = line[last], at[last], margin[last]
        noise = LONG_ROUNDING * np.abs(value).max(initial=1)  # of the running sum
        side = np.sign(margin) * (np.abs(margin) > self.trees.tolerance + noise)
        # Each stretch too close to call is kept apart, for the model itself to decide.
        turn = np.r_[False, (np.diff(side) != 0) | (side[1:] == 0)]
        return line[turn], at[turn]
