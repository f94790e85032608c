"""Solve a linear model: the highest margin is the sum of each list's best gain."""

import math

import numpy as np

from resp.arrays import Array, Points, Rows, combinations, distinct
from resp.engine.goals import TOO_LOOSE, Best, Cheapest, Highest, NoneApproved
from resp.engine.options.terms import Margins, Term
from resp.engine.problem.asking import Search, ask_about, first_approved, run_together
from resp.engine.solvers.planner import Planner

MOST_TIES = 10_000
FOUND = "Found by taking each block's best option."


def solve(best: Best, rows: Rows) -> None:
    if isinstance(best.goal, Cheapest):
        _plan(best, best.goal, rows)
        return
    margins = best.options.margins
    highest, points = _highest(margins, rows)
    if isinstance(best.goal, Highest):
        best.offer(rows, points)
        best.is_proven[rows] = -best.cost[rows] >= highest - 4 * margins.tolerance[rows]
    elif isinstance(best.goal, NoneApproved):
        best.is_proven[rows] = highest < -margins.tolerance[rows]
    else:
        _settle(best, rows, highest, points)


def _highest(margins: Margins, rows: Rows) -> tuple[Array, Points]:
    """Each row's highest margin, and a point that has it. It need not be reachable."""
    best = margins.base[rows]
    points = margins.values[rows]
    for term in (term for term in margins.terms if not term.formula):
        lists = term.lists
        gain = term.gains[1]
        is_top = gain == np.maximum.reduceat(gain, lists.firsts)[lists.owner]
        top = np.flatnonzero(is_top)[
            np.searchsorted(lists.owner[is_top], np.arange(len(lists.start)))
        ]
        has = np.flatnonzero(lists.list_of[rows] >= 0)
        picked = top[lists.list_of[rows[has]]]
        best[has] += gain[picked]
        points[has[:, None], lists.columns] = term.best(picked)
    return best, points


def _settle(best: Best, rows: Rows, highest: Array, points: Points) -> None:
    options = best.options
    tolerance = options.margins.tolerance[rows]
    is_short = highest < -tolerance
    for row, margin in zip(rows[is_short].tolist(), highest[is_short].tolist(), strict=True):
        short = f"At best, the model's output falls {-margin:.3g} short."
        best.prove(row, short if margin > -np.inf else "No action meets all that is required.")

    at = np.flatnonzero(~is_short & options.reaches(rows, points))
    _ask(best, rows[at], points[at])
    ties = rows[(np.abs(highest) <= tolerance) & ~best.is_proven[rows]]
    run_together(options.problem, {row: _try_ties(best, row) for row in ties.tolist()})
    for row in rows[~best.is_proven[rows]].tolist():
        best.doubt(row, TOO_LOOSE)


def _plan(best: Best, goal: Cheapest, rows: Rows) -> None:
    """The plans that rounding might approve give a bound. Where it does not, aim past it."""
    options = best.options
    planner = Planner(options.margins, goal.costs, options.problem.budget.nodes)
    left = rows
    for aim in (-1, 2):
        needed = aim * options.margins.tolerance[left]
        planned, cost = planner.cheapest(left, needed, best.cost[left])
        if aim < 0:
            least_cost = cost
        is_new = (cost < best.cost[left]) & options.reaches(left, planned)
        approved = _ask(best, left[is_new], planned[is_new])
        if not len(left := left[is_new][~approved]):
            break
    best.bound(rows, least_cost)


def _ask(best: Best, rows: Rows, points: Points) -> Array:
    answer = ask_about(best.options.problem, rows, points)
    best.offer(rows[answer.approved], answer.approved_values(answer.approved), evidence=FOUND)
    return answer.approved


def _try_ties(best: Best, row: int) -> Search[None]:
    """Rounding decides, so the model sees every point this close to the best."""
    options = best.options
    margins = options.margins
    terms = [term for term in margins.terms if term.lists.list_of[row] >= 0]
    shortlists = [_near_best(term, row, margins.tolerance[row]) for term in terms]
    if math.prod(map(len, shortlists)) > MOST_TIES:
        return
    picks = combinations([np.arange(len(values)) for values in shortlists])
    points = np.tile(margins.values[row], (len(picks), 1))
    for term, values, pick in zip(terms, shortlists, picks.T, strict=True):
        points[:, term.lists.columns] = values[pick]
    reached = options.reaches(np.full(len(points), row), points)
    if found := (yield from first_approved(points[reached], FOUND)):
        best.accept({row: found})
    elif reached.all():
        best.prove(row, "At best, the output is at the cut-off, and denied.")


def _near_best(term: Term, row: int, tolerance: float) -> Array:
    """The values within rounding of the best, one for each input that the model could see."""
    lists = term.lists
    mine = np.flatnonzero(term.lists.owner == term.lists.list_of[row])
    least, most = (gain[mine] for gain in term.gains)
    near = most >= most.max() - 2 * tolerance
    first_of_each, _ = distinct(np.column_stack([term.looks, term.level])[mine[near]].T)
    options = mine[near][np.sort(first_of_each)]
    if not term.slope:
        return term.best(options)
    other_ends = (lists.low if term.slope > 0 else lists.high)[
        mine[least >= most.max() - 2 * tolerance]
    ]
    return np.unique(np.vstack([term.best(mine[near]), other_ends]), axis=0)
