"""Solve an integer program for each row, where blocks are too tangled for bounds."""

from typing import Any, NamedTuple

import numpy as np

from resp.arrays import Array, Points, Rows
from resp.engine.goals import Best, Cheapest, Highest
from resp.engine.problem.asking import Found, Search, first_approved, run_together
from resp.engine.reach.highs import Status, minimise
from resp.engine.reach.steps import values_of
from resp.engine.search.table import Table
from resp.engine.solvers.program import ApprovalProgram, Objective
from resp.engine.solvers.row_margin import margin_of
from resp.precision import SOLVER_INSETS, SOLVER_TOLERANCE

MOST_TIES = 20
MOST_RESCALINGS = 4
FOUND = "Found by an integer program."
NO_ANSWER = "An integer program ended with no answer. If it ran out of time, raise Budget.seconds."
ON_AN_EDGE = (
    "An integer program gave only points on an edge, which the model denies. "
    "Narrower bounds make it more precise."
)


def solve(best: Best, rows: Rows) -> None:
    table = Table(best.options.margins)
    searches = {row: _solve_row(best, table, row) for row in rows.tolist()}
    run_together(best.options.problem, searches, best.tick)


def _solve_row(best: Best, table: Table, row: int) -> Search[None]:
    solver = _RowSolver(best, table, row)
    if isinstance(best.goal, Highest):
        solver.highest()
    elif isinstance(best.goal, Cheapest):
        yield from solver.cheapest(best.goal)
    else:
        yield from solver.approved()


class _Attempt(NamedTuple):
    """What one solve gave."""

    status: Status
    points: Points  # its solution, if it has one and that is reachable
    value: float = -np.inf  # no solution has a lower objective


class _RowSolver:
    def __init__(self, best: Best, table: Table, row: int) -> None:
        self.best = best
        self.row = row
        self.margin = margin_of(best.options, table, row)
        self.seconds = best.options.problem.budget.seconds

    def highest(self) -> None:
        best = self.best
        program = ApprovalProgram(self.margin, inset=0)
        _, points, value = self._attempt(program, -program.gain, program.approval[:-1])
        best.offer(np.full(len(points), self.row), points)
        ceiling = self.margin.base - value * program.spread
        margin = -best.cost[self.row]
        slack = 4 * self.margin.tolerance + SOLVER_TOLERANCE * (abs(margin) + 1)
        best.is_proven[self.row] = np.isfinite(margin) and margin >= ceiling - slack

    def cheapest(self, goal: Cheapest) -> Search[None]:
        best = self.best
        for _ in range(MOST_RESCALINGS):
            objective = Objective(goal.costs, best.cost[self.row])
            least_cost = yield from self.approved(objective)
            if least_cost is None or best.is_proven[self.row]:
                return
            # A cost far below the one that set the scale is too small for the solver to rank.
            if (cost := best.cost[self.row]) >= objective.unit:
                slack = best.options.allowed_excess(goal.costs, best.points)[self.row]
                slack += SOLVER_TOLERANCE * objective.unit
                best.is_proven[self.row] = cost - least_cost * objective.unit <= slack
                return

    def approved(self, objective: Objective | None = None) -> Search[float | None]:
        """Find an approved point, and return a bound on the objective; or else None.

        The loose program errs on the side of approval, so if it has no solution, neither has the
        row. Its solution may be a tie that the model denies. Those picks are then ruled out, which
        keeps that true, and it is solved again. Failing that, tighter programs look for a point.
        """
        loose = ApprovalProgram(self.margin, inset=0)
        denied: list[Array] = []
        while True:
            bound = self._approval(loose, objective, denied)
            if bound.status is Status.INFEASIBLE and not objective and self._allows_staying(loose):
                self.best.prove(self.row, "An integer program shows that no point is approved.")
                return None
            if not bound.status.has_solution:
                self.best.doubt(self.row, NO_ANSWER)
                return None
            found = yield from first_approved(bound.points, FOUND)
            if found or not len(bound.points) or len(denied) == MOST_TIES:
                break
            if (tie := loose.tied_picks()) is None:
                break
            denied.append(tie)

        if found := found or (yield from self._inside(objective, denied)):
            self.best.accept({self.row: found})
            return bound.value
        self.best.doubt(self.row, ON_AN_EDGE)
        return None

    def _inside(self, objective: Objective | None, denied: list[Array]) -> Search[Found | None]:
        for inset in SOLVER_INSETS:
            inside = self._approval(ApprovalProgram(self.margin, inset), objective, denied)
            if not inside.status.has_solution:
                break
            if found := (yield from first_approved(inside.points, FOUND)):
                return found
        return None

    def _approval(
        self, program: ApprovalProgram, objective: Objective | None, denied: list[Array]
    ) -> _Attempt:
        constraints = [*program.approval, *map(program.anything_but, denied)]
        if objective is not None:
            cost, defining_cost = program.cost(objective)
            return self._attempt(program, cost, constraints + defining_cost)
        # A linear model's best point is the likeliest to be confirmed; for trees, any will do.
        return self._attempt(program, 0 if self.margin.forest else -program.gain, constraints)

    def _attempt(self, program: ApprovalProgram, cost: Any, constraints: list[Any]) -> _Attempt:
        status = minimise(cost, program.actions + constraints, self.seconds)
        if not status.has_solution:
            return _Attempt(status, np.zeros((0, len(self.margin.start))))
        point = program.point()
        points = point[self.best.options.reaches(np.array([self.row]), point)]
        if status is not Status.OPTIMAL or isinstance(cost, int):
            return _Attempt(status, points)
        return _Attempt(status, points, float(values_of(cost)))

    def _allows_staying(self, program: ApprovalProgram) -> bool:
        """Staying is always allowed, so a program that forbids it is wrong and proves nothing."""
        return minimise(0, program.actions + program.staying(), self.seconds).has_solution
