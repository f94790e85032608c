"""Tie the leaf that is chosen in each tree to the options that are picked."""

from collections.abc import Iterator

import cvxpy as cp
import numpy as np
from scipy import sparse

from resp.arrays import Array, distinct, laid_end_to_end
from resp.engine.solvers.row_margin import RankTest


def leaves_agree_with_picks(
    tests: list[tuple[RankTest, Array]], pick: cp.Variable, tree: Array, leaf: cp.Variable
) -> Iterator[cp.Constraint]:
    """A leaf can be chosen only if, in every test, the rank picked lies in the leaf's range.

    Each test comes with the places of its options in ``pick``. It gets a run of ``at_least``,
    with an entry for each of its ranks and one more, which is 1 up to the rank picked.
    """
    levels = [np.unique(test.ranks) for test, _ in tests]
    runs = laid_end_to_end(np.array([len(ranks) + 1 for ranks in levels]))
    at_least = cp.Variable(runs[-1][-1] + 1, name="at_least")
    entries = []
    options = []
    starts = []
    stops = []
    for (test, places), ranks, run in zip(tests, levels, runs, strict=True):
        entries.append(run[np.searchsorted(ranks, test.ranks)])
        options.append(places)
        first = np.searchsorted(ranks, test.low)
        past = np.searchsorted(ranks, test.high, "right")
        starts.append(_with_entry(first > 0, run[first]))
        stops.append(_with_entry(past < len(ranks), run[past]))

    inner = np.concatenate([run[:-1] for run in runs])
    picked = sums_by(np.concatenate(entries), np.concatenate(options), (at_least.size, pick.size))
    yield at_least[[run[-1] for run in runs]] == 0
    yield at_least[inner] - at_least[inner + 1] == picked[inner] @ pick

    for pairs, allowed in ((starts, at_least), (stops, 1 - at_least)):
        leaves, entry = np.hstack(pairs)
        if len(leaves):  # leaves of one tree that share an end share a constraint, which is tighter
            one_of_each, group = distinct([tree[leaves], entry])
            chosen = sums_by(group, leaves, (len(one_of_each), leaf.size)) @ leaf
            yield chosen <= allowed[entry[one_of_each]]


def _with_entry(is_limited: Array, entry: Array) -> Array:
    """The leaves whose range ends within a test's ranks, above their entries in ``at_least``."""
    return np.vstack([np.flatnonzero(is_limited), entry[is_limited]])


def sums_by(
    group: Array, items: Array | None = None, shape: tuple[int, int] | None = None
) -> sparse.csr_matrix:
    """The matrix that adds up a vector's items, by default all of them, within each group."""
    items = np.arange(len(group)) if items is None else items
    return sparse.csr_matrix((np.ones(len(group)), (group, items)), shape)
