"""Solve for an approved point, and have the model confirm it.

This settles rows whose blocks are too large to list and too tangled for bounds, and it finds
cheapest actions.
"""

from dataclasses import replace

import numpy as np

from resp.actions.solver import minimise
from resp.arrays import Array
from resp.precision import SHARE_OF_ALL_COSTS, SHARE_OF_OWN_COST, SOLVER_MARGINS, SOLVER_TOLERANCE
from resp.search.dialogue import Outcome, Search, first_approved
from resp.search.encoding import Encoding, Goal
from resp.search.linear import Sum
from resp.search.trees import Boxes

MOST_TIES = 20
NO_ANSWER = "An integer program ended with no answer. If it ran out of time, raise Budget.seconds."
ON_AN_EDGE = (
    "An integer program gave only points on an edge, which the model denies. "
    "Narrower bounds make it more precise."
)


def solve(model: Sum | Boxes, seconds: float, goal: Goal | None = None) -> Search[Outcome]:
    """An approved point, with ``proved`` set if it is the cheapest; or a proof of none."""
    denied: list[list[int]] = []
    while True:
        # This program errs on the side of approval: if it has no solution, neither has the row.
        loose = Encoding(model, goal, denied, margin=0)
        answer = minimise(loose.program, loose.objective, seconds)
        if answer.status == "infeasible" and _allows_staying(loose, seconds):
            return Outcome("An integer program shows that no point is approved.", proved=True)
        if answer.solution is None:
            return Outcome(NO_ANSWER)
        point = yield from _confirm(loose, answer.solution)
        picks = loose.settled_picks(answer.solution) if point is None else None
        if picks is None or len(denied) == MOST_TIES:
            break
        denied.append(picks)  # a tie at the cut-off, which the model denies

    for margin in SOLVER_MARGINS if point is None else ():
        tight = Encoding(model, goal, denied, margin)
        solution = minimise(tight.program, tight.objective, seconds).solution
        if solution is None or (point := (yield from _confirm(tight, solution))) is not None:
            break
    if point is None:
        return Outcome(ON_AN_EDGE)
    if goal is None or answer.status != "optimal":
        return Outcome("Found by an integer program.", point)
    least = float(loose.objective @ answer.solution) * goal.unit
    steps_alone = model.choices.cost(replace(goal.costs, fee=0), point)
    allowed = min(SHARE_OF_ALL_COSTS * loose.most_cost, SHARE_OF_OWN_COST * steps_alone)
    gap = model.choices.cost(goal.costs, point) - least
    cheapest = gap <= allowed + SOLVER_TOLERANCE * goal.unit
    return Outcome("Found by an integer program.", point, cheapest)


def _allows_staying(encoding: Encoding, seconds: float) -> bool:
    """Staying is always allowed, so a program that forbids it is wrong and proves nothing."""
    program = encoding.staying
    return minimise(program, np.zeros(len(program.names)), seconds).status == "optimal"


def _confirm(encoding: Encoding, solution: Array) -> Search[Array | None]:
    point = encoding.point(solution)
    return first_approved(point[encoding.choices.reaches(point)])
