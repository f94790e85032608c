"""Hand a sum of trees to shap's tree explainer, in a form that its rounding cannot upset.

shap keeps thresholds as float32 and node numbers in 16 bits. So it gets each value's rank among
the thresholds, and a large tree in pieces.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.errors import require
from resp.models import TreeModel
from resp.models.structure import LARGEST

ROWS_PER_CALL = 200  # a long call cannot be interrupted, and prints a progress bar of its own
MOST_NODES = 2**15 - 1
SUM_TOLERANCE = 1e-3  # shap adds up in float32


class Tree(NamedTuple):
    """One tree with its root at 0, under the names that shap reads."""

    children_left: np.ndarray
    children_right: np.ndarray
    children_default: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray


def tree_values(
    model: TreeModel, table: pd.DataFrame, n_background: int, deep: bool
) -> np.ndarray | None:
    """The values of the rows after the background, or None if they do not add up to the margin."""
    shap = require("shap", "paper")
    ranks, trees = _in_ranks(model, table)
    background, rows = np.split(ranks, [n_background])
    background = background[np.lexsort(background.T)]  # like rows take like paths, which is faster
    masker = shap.maskers.Independent(background, max_samples=len(background))
    described = [_for_shap(piece) for tree in trees for piece in _pieces(tree)]
    # A few deep trees at a time fit in the processor's cache.
    size = max(1, 1000 // len(rows)) if deep else len(described)
    batches = np.array_split(rows, -(-len(rows) // ROWS_PER_CALL))
    values = np.zeros(rows.shape)
    for first in range(0, len(described), size):
        part = {"trees": described[first : first + size]}
        explainer = shap.TreeExplainer(part, masker, feature_perturbation="interventional")
        values += np.vstack([explainer.shap_values(b, check_additivity=False) for b in batches])

    margins = model.margin(model.inputs(table))
    gaps = margins[n_background:] - margins[:n_background].mean()
    return values if np.allclose(values.sum(axis=1), gaps, atol=SUM_TOLERANCE) else None


def _in_ranks(model: TreeModel, table: pd.DataFrame) -> tuple[np.ndarray, list[Tree]]:
    """The table and the trees, with each number replaced by its place among the thresholds."""
    inputs, splits = model.inputs, np.flatnonzero(model.left >= 0)
    tested = model.column[splits]
    feature, threshold = np.full(len(model.left), -1), np.zeros(len(model.left))
    feature[splits] = table.columns.get_indexer(list(inputs.source))[tested]
    default = np.full(len(model.left), -1)
    default[splits] = np.where(inputs.missing[tested] < 0, model.left[splits], model.right[splits])

    seen, ranks = inputs.encode(table).clip(-LARGEST, LARGEST), np.zeros(table.shape)
    for j in np.unique(feature[splits]):
        nodes = np.flatnonzero(feature == j)
        cuts, threshold[nodes] = np.unique(model.threshold[nodes], return_inverse=True)
        values = seen[:, inputs.column[model.column[nodes[0]]]]
        ranks[:, j] = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))

    trees = []
    for root, end in zip(model.roots, [*model.roots[1:], len(model.left)], strict=True):
        own = slice(root, end)
        children = (side[own] for side in (model.left, model.right, default))
        left, right, missing = (np.where(child >= 0, child - root, -1) for child in children)
        trees.append(
            Tree(left, right, missing, feature[own], threshold[own] + 0.5, model.value[own])
        )
    return ranks, trees


def _pieces(tree: Tree) -> Iterator[Tree]:
    """Trees that are small enough for shap, and add up to this one."""
    waiting = [tree]
    while waiting:
        tree = waiting.pop()
        if len(tree.values) <= MOST_NODES:
            yield tree
        else:
            leaves = _leaves_from_left_to_right(tree)
            waiting += [_keeping(tree, half) for half in np.array_split(leaves, 2)]


def _leaves_from_left_to_right(tree: Tree) -> list[int]:
    leaves, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        if tree.children_left[node] < 0:
            leaves.append(node)
        else:
            waiting += [tree.children_right[node], tree.children_left[node]]
    return leaves


def _keeping(tree: Tree, leaves: np.ndarray) -> Tree:
    """The tree with every branch that leads to none of these leaves cut to a leaf of 0."""
    left, right, default = tree.children_left, tree.children_right, tree.children_default
    splits, parent = np.flatnonzero(left >= 0), np.zeros(len(left), dtype=int)
    parent[left[splits]] = parent[right[splits]] = splits
    on_the_way, level = np.zeros(len(left), dtype=bool), leaves
    while len(level):
        on_the_way[level] = True
        level = np.unique(parent[level])
        level = level[~on_the_way[level]]
    kept = on_the_way[parent]
    number, still_splits = np.cumsum(kept) - 1, on_the_way & (left >= 0)
    children = (np.where(still_splits, number[side], -1)[kept] for side in (left, right, default))
    left, right, default = children
    features = np.where(still_splits, tree.features, -1)[kept]
    return Tree(
        left, right, default, features, tree.thresholds[kept], (tree.values * on_the_way)[kept]
    )


def _for_shap(tree: Tree) -> dict[str, np.ndarray]:
    weights = np.ones(len(tree.values))  # interventional values take theirs from the background
    return tree._asdict() | {"values": tree.values[:, None].copy(), "node_sample_weight": weights}
