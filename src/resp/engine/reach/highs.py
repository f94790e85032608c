"""Solve a program with HiGHS, and say what that showed."""

from enum import Enum, auto
from typing import Any

import cvxpy as cp
import numpy as np

from resp.errors import check_solver
from resp.precision import SMALLEST_WEIGHT, SOLVER_TOLERANCE


class Status(Enum):
    OPTIMAL = auto()  # the variables hold a best solution
    FEASIBLE = auto()  # they hold a solution, but time ran out before the best was known
    INFEASIBLE = auto()
    UNKNOWN = auto()  # an error, or time ran out with no solution: this proves nothing

    @property
    def has_solution(self) -> bool:
        return self in (Status.OPTIMAL, Status.FEASIBLE)


class Program(cp.Problem):
    """A CVXPY problem that gives its status with no warning. A filter would affect all threads."""

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        self.unpack(chain.invert(solution, inverse_data))


def minimise(cost: Any, constraints: list[cp.Constraint], seconds: float) -> Status:
    """Solve once. ``INFEASIBLE`` is given only when two solves agree on it."""
    program = Program(cp.Minimize(cost), constraints)
    status = solve(program, seconds, presolve="on")
    # Presolve rewrites the program in floating point, and can drop a thin feasible region.
    return solve(program, seconds, presolve="off") if status is Status.INFEASIBLE else status


def solve(program: Program, seconds: float, presolve: str) -> Status:
    check_solver()
    options = {"time_limit": float(seconds), "presolve": presolve, "mip_rel_gap": 0.0}
    try:
        program.solve(
            solver=cp.HIGHS, warm_start=False, small_matrix_value=SMALLEST_WEIGHT, **options
        )
    except (cp.SolverError, ValueError, KeyError):  # the last two: a status that CVXPY lacks
        return Status.UNKNOWN
    if program.status == cp.OPTIMAL:
        return Status.OPTIMAL
    # The constraints bound every variable, so "infeasible or unbounded" can only be the first.
    if program.status in (cp.INFEASIBLE, cp.settings.INFEASIBLE_OR_UNBOUNDED):
        return Status.INFEASIBLE
    # A solve that is cut short leaves values in the variables whether or not it has a solution.
    return Status.FEASIBLE if _holds_a_solution(program) else Status.UNKNOWN


def _holds_a_solution(program: Program) -> bool:
    for variable in program.variables():
        if variable.value is None or not np.isfinite(variable.value).all():
            return False
        is_whole = variable.attributes["integer"] or variable.attributes["boolean"]
        if is_whole and np.abs(variable.value - np.rint(variable.value)).max() > SOLVER_TOLERANCE:
            return False
    return all(np.max(each.violation()) <= SOLVER_TOLERANCE for each in program.constraints)
