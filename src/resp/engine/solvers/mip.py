"""Solve for an approved point, and have the model confirm it.

This settles rows whose blocks are too large to list and too tangled for bounds, and it finds
cheapest actions.
"""

from typing import Any, NamedTuple

import numpy as np

from resp.arrays import Array, Points
from resp.engine.goals import Outcome, Proved, Unknown
from resp.engine.problem.asking import Search, first_approved
from resp.engine.reach.highs import Status, minimise
from resp.engine.reach.steps import values_of
from resp.engine.solvers.margins import LinearMargin, Margin
from resp.engine.solvers.program import ApprovalProgram, Goal
from resp.precision import SOLVER_INSETS

MOST_TIES = 20
FOUND = "Found by an integer program."
NO_ANSWER = "An integer program ended with no answer. If it ran out of time, raise Budget.seconds."
ON_AN_EDGE = (
    "An integer program gave only points on an edge, which the model denies. "
    "Narrower bounds make it more precise."
)


class Solved(NamedTuple):
    outcome: Outcome
    least_cost: float | None = None  # with a goal: no approved point costs less, if this is known


class _Attempt(NamedTuple):
    """What one solve gave."""

    status: Status
    points: Points  # its solution, if it has one and that is reachable
    tie: Array | None  # the solution's picks, if one denial speaks for all points with those
    least_cost: float | None


def by_solver(margin: Margin, seconds: float, goal: Goal | None = None) -> Search[Solved]:
    """Find an approved point, the cheapest if there is a ``goal``; or prove that there is none.

    The loose program errs on the side of approval, so if it has no solution, neither has the row.
    Its solution may be a tie that the model denies. Those picks are then ruled out, which keeps
    that true, and it is solved again. Failing that, tighter programs look for a point.
    """
    loose = ApprovalProgram(margin, inset=0)
    denied: list[Array] = []
    while True:
        bound = _attempt(loose, goal, denied, seconds)
        if bound.status is Status.INFEASIBLE and _allows_staying(loose, seconds):
            return Solved(Proved("An integer program shows that no point is approved."))
        if not bound.status.has_solution:
            return Solved(Unknown(NO_ANSWER))
        if found := (yield from first_approved(bound.points, FOUND)):
            return Solved(found, bound.least_cost)
        if bound.tie is None or len(denied) == MOST_TIES:
            break
        denied.append(bound.tie)

    for inset in SOLVER_INSETS:
        inside = _attempt(ApprovalProgram(margin, inset), goal, denied, seconds)
        if not inside.status.has_solution:
            break
        if found := (yield from first_approved(inside.points, FOUND)):
            return Solved(found, bound.least_cost)
    return Solved(Unknown(ON_AN_EDGE))


def _attempt(
    program: ApprovalProgram, goal: Goal | None, denied: list[Array], seconds: float
) -> _Attempt:
    constraints = [*program.actions, *program.approval, *map(program.anything_but, denied)]
    objective: Any
    if goal is not None:
        objective, defining_cost = program.cost(goal)
        constraints += defining_cost
    else:  # a linear model's best point is the likeliest to be confirmed; for trees, any will do
        objective = -program.gain if isinstance(program.margin, LinearMargin) else 0
    status = minimise(objective, constraints, seconds)
    if not status.has_solution:
        return _Attempt(status, np.zeros((0, len(program.choices.start))), None, None)
    point, least_cost = program.point(), None
    if goal is not None and status is Status.OPTIMAL:
        least_cost = float(values_of(objective)) * goal.unit
    return _Attempt(status, point[program.choices.reaches(point)], program.tied_picks(), least_cost)


def _allows_staying(program: ApprovalProgram, seconds: float) -> bool:
    """Staying is always allowed, so a program that forbids it is wrong and proves nothing."""
    return minimise(0, program.actions + program.staying(), seconds).has_solution


def highest_by_solver(margin: Margin, seconds: float) -> tuple[Points, float]:
    """A reachable point of high margin, or none; and a margin that no point exceeds."""
    program = ApprovalProgram(margin, inset=0)
    status = minimise(-program.gain, [*program.actions, *program.approval[:-1]], seconds)
    if not status.has_solution:
        return np.zeros((0, len(margin.choices.start))), np.inf
    point, highest = program.point(), margin.base + float(values_of(program.gain)) * program.spread
    return point[program.choices.reaches(point)], highest if status is Status.OPTIMAL else np.inf
