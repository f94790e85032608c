"""The one module that talks to CVXPY and HiGHS. It imports them on first use."""

import functools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from resp.actions.blocks import States
from resp.actions.program import Program, Steps
from resp.arrays import Array
from resp.precision import SMALLEST_WEIGHT


@dataclass(frozen=True)
class Answer:
    """What a solve showed. "unknown" (out of time, or an error) proves nothing."""

    status: Literal["optimal", "infeasible", "unknown"]
    solution: Array | None = None


def _model(program: Program) -> tuple[Any, list[Any]]:
    """The program's variables as one CVXPY vector, and its rows as CVXPY constraints."""
    import cvxpy as cp

    whole = np.flatnonzero(program.whole)
    z = cp.Variable(len(program.names), name="z", integer=(whole,) if len(whole) else False)
    constraints = [z >= program.least, z <= program.most]
    matrix = program.matrix()
    if (rows := np.flatnonzero(np.isfinite(program.low))).size:
        constraints.append(matrix[rows] @ z >= program.low[rows])
    if (rows := np.flatnonzero(np.isfinite(program.high))).size:
        constraints.append(matrix[rows] @ z <= program.high[rows])
    return z, constraints


@functools.cache
def _quiet_problem() -> type:
    import cvxpy as cp

    class QuietProblem(cp.Problem):
        """Gives its status without a warning. A filter would silence other threads too."""

        def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
            self.unpack(chain.invert(solution, inverse_data))

    return QuietProblem


def _run(problem: Any, z: Any, program: Program, seconds: float, presolve: str) -> Answer:
    import cvxpy as cp

    options = {"time_limit": float(seconds), "presolve": presolve, "mip_rel_gap": 0.0}
    options["small_matrix_value"] = SMALLEST_WEIGHT
    try:
        problem.solve(solver=cp.HIGHS, warm_start=False, **options)
    except (cp.SolverError, ValueError, KeyError):  # the last two: a status that CVXPY lacks
        return Answer("unknown")
    if problem.status == cp.OPTIMAL:
        return Answer("optimal", z.value)
    # Every variable is bounded, so "infeasible or unbounded" can only be the first.
    if problem.status in (cp.INFEASIBLE, cp.settings.INFEASIBLE_OR_UNBOUNDED):
        return Answer("infeasible")
    # A solve that is cut short leaves a vector whether or not it has found a solution.
    return Answer("unknown", z.value if z.value is not None and program.admits(z.value) else None)


def minimise(program: Program, costs: Array, seconds: float) -> Answer:
    """Minimise ``costs @ z``. "infeasible" is given only when two solves agree on it."""
    import cvxpy as cp

    z, constraints = _model(program)
    problem = _quiet_problem()(cp.Minimize(costs @ z), constraints)
    answer = _run(problem, z, program, seconds, presolve="on")
    if answer.status != "infeasible":
        return answer
    # Presolve rewrites the program in floating point, and can drop a thin feasible region.
    return _run(problem, z, program, seconds, presolve="off")


def list_by_solving(state: States, limit: int, seconds: float) -> Array | None:
    """The own steps of every reachable point of one state; None if too many, or if in doubt.

    Each solve finds a point in a box of steps. The rest of the box is cut into smaller boxes
    that leave the point out, until the solver has shown every box to be empty.
    """
    import cvxpy as cp

    program = Program()
    steps = Steps(program, state)
    if not len(steps.variables):
        return np.zeros_like(state.start)
    z, constraints = _model(program)
    least, most = cp.Parameter(len(steps.variables)), cp.Parameter(len(steps.variables))
    constraints += [z[steps.variables] >= least, z[steps.variables] <= most]
    problem = _quiet_problem()(cp.Minimize(0), constraints)

    found: list[Array] = []
    boxes = [(program.least[steps.variables], program.most[steps.variables])]
    while boxes:
        least.value, most.value = low, high = boxes.pop()
        answer = _run(problem, z, program, seconds, presolve="off")
        if answer.status == "infeasible":
            continue
        if answer.status == "unknown" or answer.solution is None:
            return None
        found.append(steps.own(answer.solution))
        if len(found) > limit:
            return None
        point = np.rint(answer.solution[steps.variables])
        for v, value in enumerate(point):
            for part in ((low[v], value - 1), (value + 1, high[v])):
                if part[0] <= part[1]:
                    box = np.r_[point[:v], low[v:]], np.r_[point[:v], high[v:]]
                    box[0][v], box[1][v] = part
                    boxes.append(box)
    if all(own.any() for own in found):
        return None  # staying is always allowed, so a program that lacks it lacks others too
    own = np.array(found)
    return own[state.allows(own)]


class Formulation:
    """One applicant's action set as a mixed-integer program. Print it to read it.

    Levels of categories and ordinals count 0, 1, 2 and so on. A strict inequality on a real
    feature is closed, as in any such program.

    Attributes
    ----------
    new : dict
        For each feature, its new value as a CVXPY expression. A missing value is left out.
    step : dict
        For each feature, its own step as a CVXPY expression.
    constraints : list
        The CVXPY constraints, ready for ``cvxpy.Problem``.
    """

    new: dict[str, Any]
    step: dict[str, Any]
    constraints: list[Any]

    def __init__(self, start: dict[str, float], blocks: list[States]) -> None:
        import cvxpy as cp

        self._program = Program()
        every_block = [Steps(self._program, state, rescale=False) for state in blocks]
        z: Any
        z, self.constraints = _model(self._program) if self._program.names else (None, [])
        self.new = {n: cp.Constant(x) for n, x in start.items() if x == x}
        self.step = {name: cp.Constant(0) for name in start}
        self._changes = []
        for steps in every_block:
            names = steps.system.names
            for j, variable, scale in zip(
                steps.free.tolist(), steps.variables, steps.scale, strict=True
            ):
                self.step[names[j]] = scale * z[variable]
            for j in np.flatnonzero(steps.system.movable).tolist():
                self.new[names[j]] = start[names[j]] + steps.change(j) @ z[steps.variables]
                self._changes.append(
                    f"  {names[j]} = {start[names[j]]:g} {steps.change_in_words(j)}"
                )

    def __str__(self) -> str:
        return "\n".join(["new values", *self._changes, str(self._program)])

    __repr__ = __str__
