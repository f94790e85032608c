"""How far each row's best reachable point falls short of the cut-off."""

from collections.abc import Iterator

import numpy as np

from resp.arrays import Array, Points, Rows, best_of_each
from resp.engine.best import needs_search, suits_solver
from resp.engine.options.options import Outlook, outlooks
from resp.engine.problem.problem import Problem
from resp.engine.search.table import APPROVED, MIXED, Goal, Table, linear_looks
from resp.engine.solvers.boxes import MOST_CANDIDATES, MOST_ROUNDS, finer, points_of, search_each
from resp.engine.solvers.for_solver import margin_for_solver
from resp.engine.solvers.linear import best_points
from resp.precision import LARGEST_DERIVED, SOLVER_TOLERANCE


def gaps(problem: Problem) -> Iterator[tuple[Points, Array, Array]]:
    """Some rows at a time: the best points found, their gaps, and whether no point is better.

    Only points that meet the knock-outs count, and with none of those the gap is infinite.
    """
    for _, outlook in outlooks(problem):
        best, chunk = _Best(outlook), outlook.problem
        rows, gap = np.flatnonzero(best.margin > -np.inf), np.full(len(chunk), np.inf)
        gap[rows] = -chunk.classifier.clearance(chunk.frame(rows, best.points[rows]))
        yield best.points, np.fmax(gap, 0), best.is_highest


class _Best:
    """Each row's highest margin so far, with its point. It begins at the row itself."""

    def __init__(self, outlook: Outlook) -> None:
        self.outlook, margins = outlook, outlook.margins
        every = np.arange(len(margins.base))
        self.points, self.margin = margins.values.copy(), np.full(len(every), -np.inf)
        self._offer(every, margins.values)
        self.is_highest = (margins.base == -np.inf) & (margins.rough < 0)
        self._slack = 4 * margins.tolerance

        is_open, is_searched = (margins.rough < 0) & ~self.is_highest, needs_search(outlook)
        if len(rows := every[is_open & ~is_searched]):
            highest, points = best_points(margins, rows)
            self._offer(rows, points)
            self.is_highest[rows] = self.margin[rows] >= highest - self._slack[rows]
        self._climb(every[is_open & is_searched])
        self._solve(
            every[~self.is_highest & suits_solver(outlook) & outlook.has_any(outlook.tangled)]
        )

    def _offer(self, rows: Rows, points: Points) -> Array:
        """Keep the points that are reachable and better. Also says which are reachable."""
        outlook, reached = self.outlook, self.outlook.reaches(rows, points)
        rows, points = rows[reached], points[reached]
        margin = outlook.margins.model.margin(outlook.problem.applicants, rows, points)
        best = best_of_each(rows, -margin)
        best = best[margin[best] > self.margin[rows[best]]]
        self.points[rows[best]], self.margin[rows[best]] = points[best], margin[best]
        return reached

    def _climb(self, rows: Rows) -> None:
        outlook, margins = self.outlook, self.outlook.margins
        branches = np.full(len(self.margin), outlook.problem.budget.nodes)
        for _ in range(MOST_ROUNDS):
            if not len(rows):
                return
            # Along a formula the margin is curved, and its top can only be closed in on.
            size = np.abs(np.nan_to_num(self.margin, neginf=0)) + 1
            slack = self._slack + SOLVER_TOLERANCE * size * (margins.model.trees is None)
            needed = np.fmax(self.margin + slack, -LARGEST_DERIVED)
            goals = [
                Goal(np.inf, int(branches[r]), MOST_CANDIDATES, float(needed[r]), True)
                for r in rows
            ]
            table = Table(margins, looks=linear_looks(margins))
            found, opened, is_done = search_each(table, rows, goals)
            meant = points_of(table, found.rows, found.picks, nearest=False)
            points = outlook.with_links(found.rows, meant)
            is_real = self._offer(found.rows, points) & ((points == meant) | np.isnan(meant)).all(
                axis=1
            )

            branches[rows] -= opened
            mixed, lost = found.kinds == MIXED, (found.kinds == APPROVED) & ~is_real
            self.is_highest[rows] = is_done & ~np.isin(rows, found.rows[mixed | lost])
            rows = rows[np.isin(rows, found.rows[mixed]) & (branches[rows] > 0)]
            margins = finer(outlook, table, found.rows[mixed], found.picks[mixed])

    def _solve(self, rows: Rows) -> None:
        if not len(rows):
            return
        from resp.engine.solvers.mip import highest_by_solver  # it loads CVXPY

        table, seconds = Table(self.outlook.margins), self.outlook.problem.budget.seconds
        for row in rows.tolist():
            point, highest = highest_by_solver(margin_for_solver(self.outlook, table, row), seconds)
            self._offer(np.full(len(point), row), point)
            slack = self._slack[row] + SOLVER_TOLERANCE * (abs(self.margin[row]) + 1)
            self.is_highest[row] = (
                np.isfinite(self.margin[row]) and self.margin[row] >= highest - slack
            )
