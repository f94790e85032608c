"""Exact Shapley values of a sum of trees, from woodelf.

Its time grows with the applicants plus the reference group, not with their product. It gets the
trees as we read them, so that they hold the model's preprocessing, and a factor is one player.
"""

import numpy as np
import pandas as pd
from woodelf.core.cube_metric import ShapleyValues
from woodelf.core.trees.decision_trees_ensemble import DecisionTreeNode, DecisionTreesEnsemble
from woodelf.woodelf_sparse import hybrid_woodelf

from resp.arrays import Array
from resp.models import TreeModel


class _Node(DecisionTreeNode):
    """It tests one input, and is named after the factor of that input."""

    tested: int

    def shall_go_left(self, row: pd.DataFrame, GPU: bool = False) -> pd.Series:
        return row[self.tested] <= self.value


def tree_shapley(
    model: TreeModel, applicants: Array, reference: Array, factor_of: list[int], n_factors: int
) -> Array:
    """For each applicant and factor. The matrices hold inputs, and ``factor_of`` their factors."""
    values = np.zeros((len(applicants), n_factors))
    if trees := _trees(model, factor_of):
        by_factor = hybrid_woodelf(
            DecisionTreesEnsemble(trees),
            pd.DataFrame(applicants),
            pd.DataFrame(reference),
            ShapleyValues(),
            model_was_loaded=True,
            verbose=False,
        )
        for factor, column in by_factor.items():
            values[:, factor] = column
    return values


def _trees(model: TreeModel, factor_of: list[int]) -> list[_Node]:
    """The roots of the trees that split at all."""
    is_split = model.left >= 0
    numbers = np.where(is_split, model.threshold, model.value).tolist()
    nodes = [_Node(None, number, None, None, index=at) for at, number in enumerate(numbers)]
    for at in np.flatnonzero(is_split).tolist():
        node = nodes[at]
        node.tested = int(model.column[at])
        node.feature_name = factor_of[node.tested]
        node.left = nodes[model.left[at]]
        node.right = nodes[model.right[at]]
        node.left.parent = node.right.parent = node
    roots = [nodes[at] for at in model.roots if is_split[at]]
    for root in roots:
        root.depth = root.get_depth()
    return roots
