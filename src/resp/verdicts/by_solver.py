"""Solve for an approved point, and have the model confirm it.

This settles rows whose blocks are too large to list and too tangled for bounds, and it finds
cheapest actions.
"""

from typing import NamedTuple

from resp.arrays import Array
from resp.mip.approval import ApprovalProgram, Goal
from resp.mip.margins import LinearMargin, Margin
from resp.mip.solver import Status, minimise
from resp.mip.steps import values_of
from resp.precision import SOLVER_INSETS
from resp.problem.asking import Found, Search, first_approved
from resp.verdicts.outcomes import Outcome, Proved, Unknown

MOST_TIES = 20
NO_ANSWER = "An integer program ended with no answer. If it ran out of time, raise Budget.seconds."
ON_AN_EDGE = (
    "An integer program gave only points on an edge, which the model denies. "
    "Narrower bounds make it more precise."
)


class Solved(NamedTuple):
    outcome: Outcome
    least_cost: float | None = None  # with a goal: no approved point costs less, if this is known


def solve(margin: Margin, seconds: float, goal: Goal | None = None) -> Search[Solved]:
    """Find an approved point, the cheapest if there is a ``goal``; or prove that there is none."""
    # This program errs on the side of approval: if it has no solution, neither has the row.
    loose = ApprovalProgram(margin, inset=0)
    ties: list[Array] = []  # picks that lie at the cut-off, and that the model denies
    while True:
        status, least_cost = _run(loose, goal, ties, seconds)
        if status is Status.INFEASIBLE and _allows_staying(loose, seconds):
            return Solved(Proved("An integer program shows that no point is approved."))
        if not status.has_solution:
            return Solved(Unknown(NO_ANSWER))
        if found := (yield from _confirm(loose)):
            return Solved(found, least_cost)
        if len(ties) == MOST_TIES or (picks := loose.tied_picks()) is None:
            break
        ties.append(picks)

    for inset in SOLVER_INSETS:
        tight = ApprovalProgram(margin, inset)
        status, _ = _run(tight, goal, ties, seconds)
        if not status.has_solution:
            break
        if found := (yield from _confirm(tight)):
            return Solved(found, least_cost)
    return Solved(Unknown(ON_AN_EDGE))


def _run(
    program: ApprovalProgram, goal: Goal | None, ties: list[Array], seconds: float
) -> tuple[Status, float | None]:
    """Solve once. Also returns the least cost, if there is a goal and the solve finished."""
    constraints = [*program.actions, *program.approval, *map(program.anything_but, ties)]
    if goal is None:
        # A linear model's best point is the likeliest to be confirmed. For trees, any will do.
        objective = -program.gain if isinstance(program.margin, LinearMargin) else 0
        return minimise(objective, constraints, seconds), None
    cost, defining_cost = program.cost(goal)
    status = minimise(cost, constraints + defining_cost, seconds)
    return status, float(values_of(cost)) * goal.unit if status is Status.OPTIMAL else None


def _allows_staying(program: ApprovalProgram, seconds: float) -> bool:
    """Staying is always allowed, so a program that forbids it is wrong and proves nothing."""
    return minimise(0, program.actions + program.staying(), seconds).has_solution


def _confirm(program: ApprovalProgram) -> Search[Found | None]:
    point = program.point()
    return first_approved(point[program.choices.reaches(point)], "Found by an integer program.")
