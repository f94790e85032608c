"""For rows with no responsive feature: find an approved point, or prove that there is none."""

from collections.abc import Iterator

import numpy as np

from resp.arrays import Array, Rows
from resp.engine.goals import Outcome, Unknown
from resp.engine.options.options import Outlook, outlooks
from resp.engine.problem.asking import Found, Search, run_together
from resp.engine.problem.problem import Problem
from resp.engine.problem.sight import ReadModel
from resp.engine.search.table import Table
from resp.engine.solvers.boxes import Searches
from resp.engine.solvers.by_trying import try_points
from resp.engine.solvers.for_solver import margin_for_solver
from resp.engine.solvers.knock_outs import knocked_out
from resp.engine.solvers.linear import by_linear_bounds
from resp.engine.solvers.lone_steps import try_lone_steps

NEAR = (1e6, 1e4, 1e2)  # steps up to these multiples of a value are searched again, in turn

Outcomes = dict[int, Outcome]


def settle(problem: Problem) -> Iterator[list[Outcome]]:
    """The rows' outcomes, in order, some at a time. Each way takes what the earlier ones left."""
    for _, outlook in outlooks(problem):
        outcomes = by_bounds(outlook)
        if len(unsettled := _rows(outcomes, Unknown)):
            outcomes |= try_lone_steps(outlook.problem, unsettled)
            outcomes |= _by_solver(outlook, outcomes)
            for factor in NEAR if isinstance(problem.model, ReadModel) else ():
                outcomes |= _look_nearer(outlook, _rows(outcomes, Unknown), factor)
            everyone = map(outlook.choices, _rows(outcomes, Unknown).tolist())
            for row, outcome in try_points(outlook.problem, everyone).items():
                outcomes[row] = _after(outcomes[row], outcome)
        yield [outcomes[row] for row in range(len(outlook.problem))]


def by_bounds(outlook: Outlook) -> Outcomes:
    """What the knock-outs and the model's structure settle, without an integer program."""
    problem = outlook.problem
    outcomes: Outcomes = dict.fromkeys(range(len(problem)), Unknown("The model is a black box."))
    outcomes |= knocked_out(outlook)
    if not isinstance(problem.model, ReadModel):
        return outcomes
    rows, rough = _rows(outcomes, Unknown), outlook.margins.rough
    for row in rows[rough[rows] >= 0].tolist():
        outcomes[row] = Unknown(
            f"{problem.applicants.names[rough[row]]!r} reaches the model other than by plain "
            "scaling or bins, so for this row the model is a black box."
        )
    rows = rows[rough[rows] < 0]
    searched = needs_search(outlook)[rows]
    if not searched.all():
        outcomes |= by_linear_bounds(outlook, rows[~searched])
    searches = Searches(outlook).run(rows[searched])
    return outcomes | {row: searches.outcome(row) for row in rows[searched].tolist()}


def needs_search(outlook: Outlook) -> Array:
    """For each row, whether its margin is more than a sum over its lists."""
    return outlook.margins.has_formula | (outlook.margins.model.trees is not None)


def suits_solver(outlook: Outlook) -> Array:
    """For each row, whether an integer program can state its margin."""
    if not isinstance(outlook.problem.model, ReadModel):
        return np.zeros(len(outlook.problem), dtype=bool)
    return (outlook.margins.rough < 0) & ~outlook.margins.has_formula


def _by_solver(outlook: Outlook, outcomes: Outcomes) -> Outcomes:
    rows = _rows(outcomes, Unknown)
    if not len(rows := rows[(suits_solver(outlook) & outlook.has_any(outlook.unlisted))[rows]]):
        return {}
    from resp.engine.solvers.mip import by_solver  # it loads CVXPY

    def solve(row: int) -> Search[Outcome]:
        margin = margin_for_solver(outlook, table, row)
        solved = yield from by_solver(margin, outlook.problem.budget.seconds)
        return _after(outcomes[row], solved.outcome)

    table = Table(outlook.margins)
    return run_together(outlook.problem, {row: solve(row) for row in rows.tolist()})


def _after(earlier: Outcome, later: Outcome) -> Outcome:
    """The later outcome. If that is unknown too, its evidence tells of both tries."""
    return Unknown(f"{earlier.evidence} {later.evidence}") if isinstance(later, Unknown) else later


def _rows(outcomes: Outcomes, kind: type) -> Rows:
    return np.array([row for row, outcome in outcomes.items() if isinstance(outcome, kind)], int)


def _look_nearer(outlook: Outlook, rows: Rows, factor: float) -> Outcomes:
    """Search again close to the start, where generous bounds blur the solver. Keep points only."""
    is_generous = np.zeros(len(outlook.problem), dtype=bool)
    for states, its_rows, state in outlook.unlisted if len(rows) else ():
        near = states.near(10 * factor)
        is_narrowed = near.last - near.first < states.last - states.first
        is_generous[its_rows] |= is_narrowed[state].any(axis=1)
    if not len(rows := rows[is_generous[rows]]):
        return {}
    nearer = Outlook(outlook.problem.take(rows), near=factor)
    outcomes = by_bounds(nearer)
    outcomes |= try_lone_steps(nearer.problem, _rows(outcomes, Unknown), near=factor)
    outcomes |= _by_solver(nearer, outcomes)
    return {int(rows[row]): outcomes[row] for row in _rows(outcomes, Found).tolist()}
