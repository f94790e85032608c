"""Exact Shapley values of a large forest against a small reference group, from shap.

It gets the trees as we read them, so that they hold the model's preprocessing.
"""

import numpy as np

from resp.arrays import Array
from resp.errors import require
from resp.models import TreeModel
from resp.reports.tree_walks import exact_values

MOST_NODES = 2**15 - 1  # of one tree: shap numbers them in 16 bits
# A long call of shap cannot be interrupted, and prints a progress bar of its own.
TREES_PER_CALL = 10
ROWS_PER_CALL = 200


def by_shap(
    model: TreeModel, applicants: Array, reference: Array, factor_of: list[int], n_factors: int
) -> Array:
    """Like ``exact_values``, but each dummy is a player of its own, and a factor gets their sum."""
    ends = [*model.roots[1:], len(model.left)]
    if model.inputs.members or (ends - model.roots).max() > MOST_NODES:
        return exact_values(model, applicants, reference, factor_of, n_factors)

    # Two inputs may be one column, with its missing values sent to the left and to the right.
    _, input_of, column_of = np.unique(model.inputs.column, return_index=True, return_inverse=True)
    is_split = model.left >= 0
    tested = np.where(is_split, column_of[model.column], -1)
    if_missing = np.where(model.inputs.missing[model.column] < 0, model.left, model.right)

    # shap rounds to float32, so it gets each number's place among the thresholds.
    table = np.vstack([applicants, reference])[:, input_of]
    ranks = np.full(table.shape, np.nan)
    thresholds = np.zeros(len(tested))
    for column, values in enumerate(table.T):
        cuts, places = np.unique(model.threshold[tested == column], return_inverse=True)
        thresholds[tested == column] = places + 0.5
        np.copyto(ranks[:, column], np.searchsorted(cuts, values), where=np.isfinite(values))

    def tree(root: int, end: int) -> dict[str, Array]:
        own = slice(root, end)
        children = {"left": model.left, "right": model.right, "default": if_missing}
        return {f"children_{side}": (to[own] - root).clip(-1) for side, to in children.items()} | {
            "features": tested[own],
            "thresholds": thresholds[own],
            "values": model.value[own, None].copy(),
            "node_sample_weight": np.ones(end - root),  # unused: the reference gives the weights
        }

    shap = require("shap", "paper")
    rows, others = np.split(ranks, [len(applicants)])
    others = others[np.lexsort(others.T)]  # like rows take like paths, which is faster
    masker = shap.maskers.Independent(others, max_samples=len(others))
    trees = list(map(tree, model.roots, ends))
    by_column = np.zeros(rows.shape)
    for first in range(0, len(trees), TREES_PER_CALL):
        some = {"trees": trees[first : first + TREES_PER_CALL]}
        explainer = shap.TreeExplainer(some, masker, feature_perturbation="interventional")
        for start in range(0, len(rows), ROWS_PER_CALL):
            batch = slice(start, start + ROWS_PER_CALL)
            by_column[batch] += explainer.shap_values(rows[batch], check_additivity=False)
    return by_column @ np.eye(n_factors)[np.array(factor_of)[input_of]]
