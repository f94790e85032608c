"""Verdicts for a linear model: the best reachable margin is the sum of each list's best gain."""

import math

import numpy as np

from resp.arrays import Array, Points, Rows, combinations, distinct
from resp.engine.goals import TOO_LOOSE, Outcome, Proved
from resp.engine.options.options import Outlook
from resp.engine.options.terms import Margins, Term
from resp.engine.problem.asking import Search, ask_about, first_approved, run_together

MOST_TIES = 10_000
FOUND = "Found by taking each block's best option."


def best_points(margins: Margins, rows: Rows) -> tuple[Array, Points]:
    """Each row's highest margin, and a point that has it. It need not be reachable."""
    best, points = margins.base[rows], margins.values[rows]
    for term in (term for term in margins.terms if not term.formula):
        lists, gain = term.lists, term.gains[1]
        is_top = gain == np.maximum.reduceat(gain, lists.firsts)[lists.owner]
        top = np.flatnonzero(is_top)[
            np.searchsorted(lists.owner[is_top], np.arange(len(lists.start)))
        ]
        has = np.flatnonzero(lists.list_of[rows] >= 0)
        options = top[lists.list_of[rows[has]]]
        best[has] += gain[options]
        points[has[:, None], lists.columns] = term.best(options)
    return best, points


def by_linear_bounds(outlook: Outlook, rows: Rows) -> dict[int, Outcome]:
    best, points = best_points(outlook.margins, rows)
    tolerance = outlook.margins.tolerance[rows]
    outcomes: dict[int, Outcome] = dict.fromkeys(rows.tolist(), TOO_LOOSE)
    is_short = best < -tolerance
    for row, margin in zip(rows[is_short].tolist(), best[is_short].tolist(), strict=True):
        short = f"At best, the model's output falls {-margin:.3g} short."
        outcomes[row] = Proved(
            short if margin > -np.inf else "No action meets all that is required."
        )

    at = np.flatnonzero(~is_short & outlook.reaches(rows, points))
    outcomes |= ask_about(outlook.problem, rows[at], points[at]).each_found(FOUND)
    ties = [row for row in rows[np.abs(best) <= tolerance].tolist() if outcomes[row] is TOO_LOOSE]
    return outcomes | run_together(outlook.problem, {row: _try_ties(outlook, row) for row in ties})


def _try_ties(outlook: Outlook, row: int) -> Search[Outcome]:
    """Rounding decides, so the model sees every point this close to the best."""
    margins = outlook.margins
    terms = [term for term in margins.terms if term.lists.list_of[row] >= 0]
    shortlists = [_near_best(term, row, margins.tolerance[row]) for term in terms]
    if math.prod(map(len, shortlists)) > MOST_TIES:
        return TOO_LOOSE
    picks = combinations([np.arange(len(values)) for values in shortlists])
    points = np.tile(margins.values[row], (len(picks), 1))
    for term, values, pick in zip(terms, shortlists, picks.T, strict=True):
        points[:, term.lists.columns] = values[pick]
    reached = outlook.reaches(np.full(len(points), row), points)
    found = yield from first_approved(points[reached], FOUND)
    if found is None and reached.all():
        return Proved("At best, the output is at the cut-off, and denied.")
    return found or TOO_LOOSE


def _near_best(term: Term, row: int, tolerance: float) -> Array:
    """The values within rounding of the best, one for each input that the model could see."""
    lists, mine = term.lists, np.flatnonzero(term.lists.owner == term.lists.list_of[row])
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
