"""A sum of trees seen as boxes: each leaf is a box of ranks, with a value."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.models.structure import TreeModel


class Leaves(NamedTuple):
    """Leaves, sorted by tree and then best first.

    ``low`` and ``high`` hold each leaf's least and greatest rank, in a column for each *axis*:
    an input that some action can move.
    """

    node: Array
    tree: Array
    value: Array
    low: Array
    high: Array


class RankedTrees:
    """The trees, with each input replaced by its rank among the thresholds that test it.

    A point goes left at a node exactly when its rank is at most ``node_rank``. Ranks are
    small whole numbers, so nothing after this step can be upset by rounding.
    """

    def __init__(self, model: TreeModel, is_axis: Array) -> None:
        self.model, self.axes = model, np.flatnonzero(is_axis)
        self.is_leaf = model.left < 0
        self.node_rank = np.zeros(len(model.left), dtype=np.int32)
        self.thresholds: list[Array] = []
        for input_ in range(len(is_axis)):
            nodes = self.nodes_testing(input_)
            thresholds, ranks = np.unique(model.threshold[nodes], return_inverse=True)
            self.node_rank[nodes] = ranks
            self.thresholds.append(thresholds)

    def nodes_testing(self, input_: int) -> Array:
        return np.flatnonzero(~self.is_leaf & (self.model.column == input_))

    def ranks(self, inputs: Array) -> Array:
        ranks = np.empty(inputs.shape, dtype=np.int32)
        for input_, thresholds in enumerate(self.thresholds):
            ranks[:, input_] = np.searchsorted(thresholds, inputs[:, input_])
        return ranks

    @cached_property
    def leaves(self) -> Leaves:
        model = self.model
        top_rank = np.array([len(self.thresholds[input_]) for input_ in self.axes], dtype=int)
        dtype = np.int16 if top_rank.max(initial=0) < 2**15 else np.int32
        axis_of = np.full(len(self.thresholds), -1)
        axis_of[self.axes] = np.arange(len(self.axes))

        node, found = model.roots, []
        high = np.tile(top_rank.astype(dtype), (len(node), 1))
        low = np.zeros_like(high)
        while len(node):  # one level of every tree a round
            ends = self.is_leaf[node]
            found.append((node[ends], low[ends], high[ends]))
            # Each split hands its box to both children: first all the left ones, then the right.
            node, low, high = node[~ends], np.tile(low[~ends], (2, 1)), np.tile(high[~ends], (2, 1))
            left = np.flatnonzero(axis_of[model.column[node]] >= 0)
            right = left + len(node)
            axis, rank = axis_of[model.column[node[left]]], self.node_rank[node[left]]
            high[left, axis] = np.minimum(high[left, axis], rank)
            low[right, axis] = np.maximum(low[right, axis], rank + 1)
            node = np.r_[model.left[node], model.right[node]]

        node, low, high = (np.concatenate(part) for part in zip(*found, strict=True))
        tree, value = np.searchsorted(model.roots, node, side="right") - 1, model.value[node]
        order = np.lexsort((-value, tree))
        return Leaves(node[order], tree[order], value[order], low[order], high[order])

    @cached_property
    def _leaf_at(self) -> Array:
        """For each node that is a leaf, its line in ``leaves``."""
        line = np.zeros(len(self.is_leaf), dtype=np.int32)
        line[self.leaves.node] = np.arange(len(self.leaves.node))
        return line

    def reachable_leaves(self, least: Array, most: Array) -> Array:
        """The lines in ``leaves`` whose box meets these ranges of ranks, one for each input."""
        model, node, found = self.model, self.model.roots, []
        while len(node):
            ends = self.is_leaf.take(node)
            found.append(node.compress(ends))
            node = node.compress(~ends)
            input_, rank = model.column.take(node), self.node_rank.take(node)
            may_go_left, may_go_right = least[input_] <= rank, most[input_] > rank
            left = model.left.take(node.compress(may_go_left))
            right = model.right.take(node.compress(may_go_right))
            node = np.concatenate([left, right])
        return np.sort(self._leaf_at[np.concatenate(found)])
