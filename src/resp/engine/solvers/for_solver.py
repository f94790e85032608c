"""One row's margin, in the form that an integer program takes."""

import numpy as np

from resp.arrays import Array
from resp.engine.blocks.choices import Choices, Options
from resp.engine.options.options import Outlook
from resp.engine.options.terms import Term
from resp.engine.search.table import Table
from resp.engine.solvers.margins import LinearMargin, Margin, RankTest, TreeMargin
from resp.models.ranked_trees import Leaves


def margin_for_solver(outlook: Outlook, table: Table, row: int) -> Margin:
    margins, choices = outlook.margins, outlook.choices(row)
    terms = [term for term in margins.terms if term.lists.list_of[row] >= 0]
    terms.sort(key=lambda term: term.lists.columns[0])
    mine = [np.flatnonzero(term.lists.owner == term.lists.list_of[row]) for term in terms]
    base, tolerance = float(margins.base[row]), float(margins.tolerance[row])
    if margins.model.trees is None:
        lists = [
            _options(choices, term, some, some) for term, some in zip(terms, mine, strict=True)
        ]
        levels = [term.level[some] for term, some in zip(terms, mine, strict=True)]
        slopes = [term.slope for term in terms]
        return LinearMargin(choices._replace(options=lists), base, tolerance, levels, slopes)

    from resp.engine.search.tree_search import outcomes_of  # it loads numba

    outcomes = outcomes_of(*table.shared, table.row(row))
    leaves = Leaves._make(part[outcomes.leaves] for part in table.shared[1])
    lists, levels, tests = [], [], []
    for term, some in zip(terms, mine, strict=True):
        axes, places = np.unique(table.layout.axis_of[term.inputs], return_index=True)
        ranks, low, high = term.looks[some][:, places], leaves.low[:, axes], leaves.high[:, axes]
        is_new = _is_told_apart(ranks, term.level[some], low, high) | (term.lists.unit is None)
        lists.append(_options(choices, term, some[is_new], some[np.r_[is_new[1:], True]]))
        levels.append(term.level[some[is_new]])
        tests.append(list(map(RankTest, ranks[is_new].T, low.T, high.T)))
    tree = np.unique(leaves.tree, return_inverse=True)[1]
    spread = outcomes.upper - outcomes.lower
    choices = choices._replace(options=lists)
    return TreeMargin(
        choices, base + outcomes.decided, tolerance, levels, tree, leaves.value, spread, tests
    )


def _is_told_apart(ranks: Array, level: Array, low: Array, high: Array) -> Array:
    """For each cell of a range, whether a leaf within reach ends between it and the one before."""
    differs = level[1:] != level[:-1]
    for on_axis, lows, highs in zip(ranks.T, low.T, high.T, strict=True):
        differs |= np.diff(np.unique(np.r_[lows - 1, highs]).searchsorted(on_axis)) != 0
    return np.r_[True, True, differs[1:]][: len(level)]  # the first option is to stay


def _options(choices: Choices, term: Term, first: Array, last: Array) -> Options:
    """Each option runs from one of the term's to another."""
    lists = term.lists
    assert lists.members is not None
    (part,) = (part for part in choices.parts if lists.columns[0] in part.state.columns)
    ends = None if lists.unit is None else (lists.low[first, 0], lists.high[last, 0])
    return Options(part, lists.members, lists.typical(first), ends)
