"""Compiled loops for the Shapley values of a sum of trees.

A *hybrid* takes some factors from an applicant, and the others from a reference row.
"""

import math
from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.compiled import compiled, entry_point
from resp.models import TreeModel

MOST_FACTORS = 62  # on the way to a leaf: each has a bit in a whole number


class Trees(NamedTuple):
    """The nodes of a ``TreeModel``, each with the factor that it tests."""

    roots: Array
    column: Array
    threshold: Array
    left: Array
    right: Array
    value: Array
    factor: Array

    @classmethod
    def of(cls, model: TreeModel, factor_of: list[int]) -> "Trees":
        nodes = model.roots, model.column, model.threshold, model.left, model.right, model.value
        return cls(*nodes, np.append(factor_of, 0).astype(int)[model.column])


def has_short_paths(model: TreeModel) -> bool:
    return min(_depth(model), len(set(model.inputs.source))) <= MOST_FACTORS


def _depth(model: TreeModel) -> int:
    depth = 0
    nodes = model.roots
    while len(nodes := nodes[model.left[nodes] >= 0]):
        nodes = np.r_[model.left[nodes], model.right[nodes]]
        depth += 1
    return depth


def exact_values(
    model: TreeModel, applicants: Array, reference: Array, factor_of: list[int], n_factors: int
) -> Array:
    """For each applicant and factor. The matrices hold inputs, and ``factor_of`` their factors."""
    depth = _depth(model)
    sizes = range(min(depth, n_factors) + 1)
    # The chance that one given factor comes after p others, and before q more.
    chances = np.array([[1 / (p + q + 1) / math.comb(p + q, p) for q in sizes] for p in sizes])
    # So that no order of the rows can change how the sums round.
    in_order = reference[np.lexsort(reference.T)] if reference.size else reference
    inputs = np.ascontiguousarray(np.vstack([in_order, applicants]).T)
    values = np.zeros((n_factors, len(applicants)))
    _add_leaves(Trees.of(model, factor_of), depth + 1, inputs, chances, values)
    return values.T / len(reference)


@entry_point
def _add_leaves(trees: Trees, n_levels: int, inputs: Array, chances: Array, values: Array) -> None:
    """Walk down each tree with all rows, in groups that fail the same tests on the way.

    As in the package woodelf, the time then grows with the applicants plus the reference rows, and
    not with their product. A group's bits in ``failed`` stand for the factors in ``path``.
    """
    group = np.zeros((n_levels, inputs.shape[1]), np.uint32)
    failed = np.zeros((n_levels, inputs.shape[1]), np.int64)
    sizes = np.ones(n_levels, np.int64)
    path = np.zeros(n_levels, np.int64)
    lengths = np.zeros(n_levels, np.int64)
    waiting = [(np.int64(root), np.int64(root), 0) for root in trees.roots]
    while waiting:
        node, parent, level = waiting.pop()
        if level:
            path[lengths[level - 1]] = trees.factor[parent]
            bit = 0
            while path[bit] != trees.factor[parent]:
                bit += 1
            lengths[level] = max(lengths[level - 1], bit + 1)
            tested = inputs[trees.column[parent]]
            threshold = trees.threshold[parent]
            is_left = node == trees.left[parent]
            part_of = np.full(2 * sizes[level - 1], -1)
            size = 0
            for row in range(len(tested)):
                fails = (tested[row] <= threshold) != is_left
                key = 2 * group[level - 1, row] + fails
                if part_of[key] < 0:
                    part_of[key] = size
                    failed[level, size] = failed[level - 1, key // 2] | fails << bit
                    size += 1
                group[level, row] = part_of[key]
            sizes[level] = size
        if trees.left[node] >= 0:
            waiting.append((np.int64(trees.right[node]), node, level + 1))
            waiting.append((np.int64(trees.left[node]), node, level + 1))
        else:
            groups = group[level], failed[level, : sizes[level]]
            _add_leaf(trees.value[node], path[: lengths[level]], *groups, chances, values)


@compiled
def _add_leaf(
    value: float, path: Array, group: Array, failed: Array, chances: Array, values: Array
) -> None:
    """A hybrid reaches the leaf if it takes each factor that one row fails from the other."""
    n_reference = len(group) - values.shape[1]
    counts = np.zeros(len(failed))
    n_others = 0  # the reference rows come first, and so do their groups
    for row in range(n_reference):
        counts[group[row]] += 1
        n_others = max(n_others, group[row] + 1)
    n_failed = np.zeros(len(failed), np.int64)
    for bit in range(len(path)):
        for each in range(len(failed)):
            n_failed[each] += failed[each] >> bit & 1

    gains = np.zeros((len(failed), len(path)))
    is_done = np.zeros(len(failed), np.bool_)
    for person, own in enumerate(group[n_reference:]):
        for other in range(0 if is_done[own] else n_others):
            if not failed[own] & failed[other]:
                gain = counts[other] * chances[n_failed[other] - 1, n_failed[own]]
                loss = counts[other] * chances[n_failed[other], n_failed[own] - 1]
                for bit in range(len(path)):
                    gains[own, bit] += gain * (failed[other] >> bit & 1)
                    gains[own, bit] -= loss * (failed[own] >> bit & 1)
        is_done[own] = True
        for bit in range(len(path)):
            values[path[bit], person] += value * gains[own, bit]


@entry_point
def drops_along(trees: Trees, applicants: Array, starts: Array, turns: Array) -> Array:
    """Turn each start into each applicant, factor ``j`` at step ``turns[start, j]``.

    Returns how far the sum falls, by start, step and applicant. The hybrids of many ``people``,
    after ``first`` to ``last`` steps, go down a tree together until a split parts them. Those
    people are a stretch of ``order``, and a stretch that is waiting lies below the later ones.
    """
    n_steps = turns.shape[1]
    n_people = applicants.shape[1]
    drops = np.zeros((len(starts), n_steps + 2, n_people))
    order = np.empty((n_steps + 2) * n_people, np.uint32)
    apart = np.empty(n_people, np.uint32)
    for root in trees.roots:
        for start in range(len(starts)):
            for person in range(n_people):
                order[person] = person
            waiting = [(np.int64(root), 0, n_steps, 0, n_people)]
            while waiting:
                node, first, last, begin, end = waiting.pop()
                people = order[begin:end]
                if trees.left[node] < 0:
                    for person in people:
                        drops[start, first, person] -= trees.value[node]
                        drops[start, last + 1, person] += trees.value[node]
                    continue
                turn = turns[start, trees.factor[node]]
                threshold = trees.threshold[node]
                goes_left = starts[start, trees.column[node]] <= threshold
                usual = np.int64(trees.left[node] if goes_left else trees.right[node])
                if turn >= last:
                    waiting.append((usual, first, last, begin, end))
                    continue

                # Each is written twice and counted once, which is quicker than an "if".
                tested = applicants[trees.column[node]]
                n_alike = n_apart = np.uint64(0)
                for person in people:
                    people[n_alike] = apart[n_apart] = person
                    is_alike = (tested[person] <= threshold) == goes_left
                    n_alike += np.uint64(is_alike)
                    n_apart += np.uint64(not is_alike)
                top = begin + int(np.int64(n_alike))
                size = end - top
                if n_alike:
                    waiting.append((usual, first, last, begin, top))
                other = trees.left[node] + trees.right[node] - usual
                for child, low, high in ((usual, first, turn), (other, max(first, turn + 1), last)):
                    if size and low <= high:
                        for at in range(size):
                            order[top + at] = apart[at]
                        waiting.append((child, low, high, top, top + size))
                        top += size
    return drops[:, 1:-1]
