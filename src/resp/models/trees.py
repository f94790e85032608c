"""Bring any library's trees into one form, where every split is ``input <= threshold``."""

from dataclasses import dataclass, field

import numpy as np

from resp.models.columns import rough
from resp.models.preprocessing import Encoder, Unreadable
from resp.models.structure import LARGEST, Inputs, TreeModel


@dataclass(frozen=True)
class Tree:
    """One tree, with its root at 0 and ``left == -1`` at leaves.

    A number goes left if it is at most ``threshold``. For a node that splits on a category,
    ``right_codes`` lists the codes that go right.
    """

    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray
    right_codes: dict[int, tuple[int, ...]] = field(default_factory=dict)


def bits(words: np.ndarray) -> np.ndarray:
    """A set of category codes that is kept in 32-bit words, as a flag for each code."""
    return ((words[:, None] >> np.arange(32)) & 1).astype(bool).ravel()


def join_trees(trees: list[Tree], encoder: Encoder, intercept: float, epsilon: float) -> TreeModel:
    """The sum of the trees, for a model that adds them up with machine precision ``epsilon``."""

    def joined(name: str, dtype: type) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees]).astype(dtype)

    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right = joined("left", np.intp), joined("right", np.intp)
    splits = left >= 0
    offset = np.repeat(roots, sizes)
    left, right = np.where(splits, left + offset, -1), np.where(splits, right + offset, -1)
    used = _attached(roots, left, right)
    splits &= used

    # Test 0 compares numbers; each distinct set of categories is a further test.
    tests: dict[tuple[int, ...] | None, int] = {None: 0}
    test = np.zeros(len(left), dtype=np.intp)
    for root, tree in zip(roots, trees, strict=True):
        for node, codes in tree.right_codes.items():
            test[root + node] = tests.setdefault(codes, len(tests))
    column = np.zeros(len(left), dtype=np.intp)
    inputs, column[splits] = _inputs(
        encoder,
        joined("column", np.intp)[splits],
        joined("missing_left", bool)[splits],
        test[splits],
        list(tests),
    )
    threshold = joined("threshold", np.float64)
    if np.isneginf(threshold[splits & (test == 0)]).any():  # a library's mark for something else
        raise Unreadable("a split lies at minus infinity")
    threshold = np.clip(threshold, -LARGEST, LARGEST)
    threshold = np.where(splits, np.where(test > 0, 0.5, threshold), 0.0)
    value = np.where(used & ~splits, joined("value", np.float64), 0.0)
    if np.isnan(threshold).any() or not np.isfinite(value).all():
        raise Unreadable("a tree holds something that is not a number")

    renumbered = np.append(np.cumsum(used) - 1, -1)  # so that -1 stays -1
    return TreeModel(
        inputs=inputs,
        roots=renumbered[roots],
        column=column[used],
        threshold=threshold[used],
        left=renumbered[left[used]],
        right=renumbered[right[used]],
        value=value[used],
        intercept=intercept,
        tolerance=_rounding(np.maximum.reduceat(np.abs(value), roots), abs(intercept), epsilon),
    )


def _attached(roots: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Which nodes hang from a root. A library may leave pruned nodes in its arrays."""
    seen = np.zeros(len(left), dtype=bool)
    level = roots
    while level.size:
        if seen[level].any():
            raise Unreadable("the nodes do not form trees")
        seen[level] = True
        level = level[left[level] >= 0]
        level = np.concatenate([left[level], right[level]])
    return seen


def _inputs(
    encoder: Encoder,
    column: np.ndarray,
    missing_left: np.ndarray,
    test: np.ndarray,
    code_sets: list[tuple[int, ...] | None],
) -> tuple[Inputs, np.ndarray]:
    """One input for each distinct column, test and side for missing values; and each split's."""
    shape = (len(encoder.columns), len(code_sets), 2)
    keys, chosen = np.unique(
        np.ravel_multi_index((column, test, missing_left), shape), return_inverse=True
    )
    column, test, missing_left = np.unravel_index(keys, shape)
    members = {}
    for index in np.flatnonzero(test):
        codes = code_sets[test[index]] or ()
        members[int(index)] = np.isin(np.arange(max(codes, default=0) + 2), codes)
    inputs = Inputs(
        origins=tuple(
            rough([encoder.columns[c]])[0] if by_codes else encoder.columns[c]
            for c, by_codes in zip(column, test, strict=True)
        ),
        encode=encoder,
        column=column,
        missing=np.where(test > 0, 1.0 - missing_left, np.where(missing_left, -np.inf, np.inf)),
        members=members,
    )
    return inputs, chosen


def _rounding(largest_leaves: np.ndarray, intercept: float, epsilon: float) -> float:
    """A bound on the gap between the model's sum of leaves and ours, in whichever order.

    Each addition errs by at most half an epsilon of its result, and a sum of k terms is at most
    the k largest together. The second term covers scaling the leaves, and dropout boosting, which
    adds the intercept to each tree and takes it off again.
    """
    partial_sums = np.cumsum(np.sort(np.append(largest_leaves, intercept))[::-1])
    adding = (epsilon + np.finfo(np.float64).eps) / 2 * partial_sums.sum()
    scaling = epsilon * (4 * partial_sums[-1] + len(largest_leaves) * intercept)
    return float((adding + scaling) * (1 + len(partial_sums) * epsilon))
