"""List a state's reachable points with the solver."""

from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from resp.arrays import Array, OwnSteps
from resp.engine.blocks.states import States
from resp.engine.reach.highs import Program, Status, solve
from resp.engine.reach.steps import StepVariables, values_of


def list_by_solving(state: States, limit: int, seconds: float) -> OwnSteps | None:
    """The own steps of every reachable point of one state; None if too many, or if in doubt.

    Each solve finds a point in a box of steps. The rest of the box is cut into smaller boxes
    that leave the point out, until the solver has shown every box to be empty.
    """
    if not state.rules.mutable.any():
        return np.zeros_like(state.start)
    steps = StepVariables(state)
    least, most = (cp.Parameter(len(steps.least), name=name) for name in ("least", "most"))
    in_box = [steps.variables >= least, steps.variables <= most]
    program = Program(cp.Minimize(0), steps.constraints + in_box)

    found: list[OwnSteps] = []
    boxes = [(steps.least, steps.most)]
    while boxes:
        least.value, most.value = box = boxes.pop()
        status = solve(program, seconds, presolve="off")
        if status is Status.INFEASIBLE:
            continue
        if not status.has_solution or len(found) == limit:
            return None
        found.append(steps.solution())
        boxes += _boxes_around(np.rint(values_of(steps.variables)), *box)
    if all(own.any() for own in found):
        return None  # staying is always allowed, so a program that lacks it lacks others too
    own = np.vstack(found)
    return own[state.allows(own)]


def _boxes_around(point: Array, least: Array, most: Array) -> Iterator[tuple[Array, Array]]:
    """Each other point of the box first differs from this one somewhere, by less or by more."""
    for at, value in enumerate(point):
        for low, high in ((least[at], value - 1), (value + 1, most[at])):
            if low <= high:
                yield (
                    np.r_[point[:at], low, least[at + 1 :]],
                    np.r_[point[:at], high, most[at + 1 :]],
                )
