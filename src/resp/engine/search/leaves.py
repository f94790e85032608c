"""The leaves that a box can reach, and the bound that they give."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.compiled import compiled
from resp.engine.search.boxes import Box
from resp.engine.search.table import Layout, Row
from resp.models.ranked_trees import Leaves, Nodes


class Outcomes(NamedTuple):
    """What the trees can give in one box. A tree with one leaf left is *decided*."""

    decided: float  # the sum of those leaves
    leaves: Array  # those of the other trees
    best: Array  # of each of these trees, its best leaf
    stake: Array  # and how much better that is than its worst
    upper: float
    lower: float


@compiled
def reachable(nodes: Nodes, leaves: Leaves, layout: Layout, row: Row, box: Box) -> Outcomes:
    """Walk down the trees, and both ways wherever the box lies on both sides of a split."""
    size = len(row.ranks) + 1  # a leaf names input 0, also in trees that have none
    least = np.zeros(size, np.int32)
    most = np.zeros(size, np.int32)
    for input_, axis in enumerate(layout.axis_of):
        least[input_] = most[input_] = row.ranks[input_]
        if axis >= 0 and row.owner[axis] >= 0:
            least[input_] = box.least[axis]
            most[input_] = box.most[axis]
    queue = np.empty(len(nodes.left) + 1, np.int32)
    found = np.empty(len(leaves.tree) + 1, np.int32)
    n_found = 0
    for root in nodes.roots:
        queue[0] = root
        at = 0
        end = 1
        # Each entry is written, and then counted or not, which is quicker than an "if".
        while at < end:
            node = queue[at]
            at = at + 1
            input_ = nodes.input[node]
            rank = nodes.rank[node]
            is_split = nodes.left[node] >= 0
            queue[end] = nodes.left[node]
            end += is_split & (least[input_] <= rank)
            queue[end] = found[n_found] = nodes.right[node]
            end += is_split & (most[input_] > rank)
            n_found += not is_split
    return _tally(leaves, found[:n_found].copy(), 0.0)


@compiled
def within(leaves: Leaves, before: Outcomes, larger: Box, box: Box) -> Outcomes:
    """The outcomes in a box, from those in a larger one."""
    kept = before.leaves.copy()
    count = len(before.leaves)
    for axis in range(leaves.low.shape[1]):
        if box.least[axis] > larger.least[axis] or box.most[axis] < larger.most[axis]:
            least = int(box.least[axis])
            most = int(box.most[axis])
            candidates = count
            count = 0
            for place in range(candidates):
                leaf = kept[count] = kept[place]
                count += (leaves.high[leaf, axis] >= least) & (leaves.low[leaf, axis] <= most)
    return _tally(leaves, kept[:count], before.decided)


@compiled
def _tally(leaves: Leaves, kept: Array, decided: float) -> Outcomes:
    """Find each tree's best and worst leaf, and set the decided trees aside."""
    best = np.empty(len(kept) // 2, dtype=np.int32)
    stake = np.empty(len(kept) // 2)
    upper = lower = 0.0
    n_trees = n_leaves = first = 0
    while first < len(kept):
        top = kept[first]
        highest = lowest = leaves.value[top]
        tree = leaves.tree[top]
        last = first + 1
        while last < len(kept) and leaves.tree[kept[last]] == tree:
            value = leaves.value[kept[last]]
            top = kept[last] if value > highest else top
            highest = max(highest, value)
            lowest = min(lowest, value)
            last = last + 1
        if last == first + 1:
            decided += highest
        else:
            best[n_trees] = top
            stake[n_trees] = highest - lowest
            upper = upper + highest
            lower = lower + lowest
            n_trees = n_trees + 1
            for place in range(first, last):
                kept[n_leaves] = kept[place]
                n_leaves += 1
        first = last
    return Outcomes(
        decided, kept[:n_leaves], best[:n_trees], stake[:n_trees], decided + upper, decided + lower
    )
