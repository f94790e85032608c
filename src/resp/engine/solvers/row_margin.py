"""One row's margin, in the form that an integer program takes."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array
from resp.engine.blocks.states import States
from resp.engine.options.options import Options
from resp.engine.options.terms import Term
from resp.engine.search.table import Table
from resp.models.ranked_trees import Leaves


class RankTest(NamedTuple):
    """One input of the trees: its rank under each option, and each leaf's range of ranks."""

    ranks: Array
    low: Array
    high: Array


class Forest(NamedTuple):
    """The leaves that a row can reach. Its margin takes the value of one from each tree."""

    tree: Array  # for each leaf
    value: Array
    spread: float  # the most that the margin can vary
    tests: list[list[RankTest]]  # for each list


class RowMargin(NamedTuple):
    """``base``, plus what each term adds, plus the leaves. Approval needs minus ``tolerance``."""

    start: Array
    unlisted: list[States]
    terms: list[Term]  # each with the row's list alone
    base: float
    tolerance: float
    forest: Forest | None = None


def margin_of(options: Options, table: Table, row: int) -> RowMargin:
    margins = options.margins
    terms = [term for term in margins.terms if term.lists.list_of[row] >= 0]
    terms.sort(key=lambda term: term.lists.columns[0])
    mine = [term.lists.of_row(row) for term in terms]
    base = float(margins.base[row])
    tolerance = float(margins.tolerance[row])
    margin = RowMargin(options.start[row], options.unlisted_of(row), [], base, tolerance)
    if margins.model.trees is None:
        return margin._replace(terms=list(map(_only, terms, mine, mine)))

    from resp.engine.search.tree_search import outcomes_of  # it loads numba

    outcomes = outcomes_of(*table.shared, table.row(row))
    leaves = Leaves._make(part[outcomes.leaves] for part in table.shared[1])
    tests = []
    for term, some in zip(terms, mine, strict=True):
        axes, places = np.unique(table.layout.axis_of[term.inputs], return_index=True)
        ranks = term.looks[some][:, places]
        low = leaves.low[:, axes]
        high = leaves.high[:, axes]
        is_new = _is_told_apart(ranks, term.level[some], low, high) | (term.lists.unit is None)
        margin.terms.append(_only(term, some[is_new], some[np.r_[is_new[1:], True]]))
        tests.append(list(map(RankTest, ranks[is_new].T, low.T, high.T)))
    tree = np.unique(leaves.tree, return_inverse=True)[1]
    forest = Forest(tree, leaves.value, outcomes.upper - outcomes.lower, tests)
    return margin._replace(base=base + outcomes.decided, forest=forest)


def _is_told_apart(ranks: Array, level: Array, low: Array, high: Array) -> Array:
    """For each cell of a range, whether a leaf within reach ends between it and the one before."""
    differs = level[1:] != level[:-1]
    for on_axis, lows, highs in zip(ranks.T, low.T, high.T, strict=True):
        differs |= np.diff(np.unique(np.r_[lows - 1, highs]).searchsorted(on_axis)) != 0
    return np.r_[True, True, differs[1:]][: len(level)]  # the first option is to stay


def _only(term: Term, first: Array, last: Array) -> Term:
    return term._replace(lists=term.lists.only(first, last), level=term.level[first])
