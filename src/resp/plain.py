"""The paper's method in plain CVXPY, to be read from top to bottom.

List the points of an applicant's integer program by solving and cutting. Ask the model about each
point, and count. :func:`resp.explain` gives the same answers much faster.
"""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import pandas as pd

from resp.actions import ActionSet, Formulation
from resp.actions.action_set import MOST_POINTS as MOST_IN_A_TABLE
from resp.actions.ranges import ranges_within
from resp.actions.rows import Model, Rows, ask
from resp.actions.rule_set import RuleSet, blocks
from resp.arrays import combinations
from resp.errors import BudgetError, DataError, check_solver
from resp.frames import Row, as_frame, distinct_rows, one_row
from resp.precision import SMALLEST_WEIGHT

__all__ = ["explain", "explain_all", "reachable"]

MOST_VALUES = 1_000  # of one feature
MOST_SOLVES = 1_000  # for one block
MOST_POINTS = 10_000_000  # for one applicant
BATCH = 10_000  # points that the model gets at once
SECONDS_PER_SOLVE = 60
USE_THE_ENGINE = "Use resp.explain or actions.reachable instead."

Answer = tuple[str, dict[Any, float]]  # a status, and the features' scores


class Point(NamedTuple):
    values: dict[str, float]  # the new ones, of the features that change
    steps: dict[str, float]  # on the features that the person acts on


def solve(constraints: list[cp.Constraint]) -> bool:
    """True if there is a solution, and False only if the solver proves that there is none."""
    check_solver()
    problem = cp.Problem(cp.Minimize(0), constraints)
    options = {"time_limit": SECONDS_PER_SOLVE, "small_matrix_value": SMALLEST_WEIGHT}
    try:  # presolve rewrites the program in floating point, and could lose a point
        problem.solve(solver=cp.HIGHS, presolve="off", **options)
    except (cp.SolverError, ValueError) as error:
        raise BudgetError(f"The solver failed ({error}). {USE_THE_ENGINE}") from error
    if problem.status not in (cp.OPTIMAL, cp.INFEASIBLE):
        raise BudgetError(f"The solver did not finish ({problem.status}). {USE_THE_ENGINE}")
    return bool(problem.status == cp.OPTIMAL)


def solve_and_cut(program: Formulation) -> list[Point]:
    """Find a point, forbid it with a no-good cut, and go on until none is left."""
    steps_allowed = [program.counts(j) for j in range(len(program.start))]
    if any(each[MOST_VALUES:] for each in steps_allowed):
        raise BudgetError(
            f"One of {program.rules.names} has over {MOST_VALUES:,} values. {USE_THE_ENGINE}"
        )
    # A binary variable for each number of steps on each feature. One of each feature's is 1.
    ranges = [sorted({0, *each}) for each in steps_allowed]
    belongs = np.repeat(np.eye(len(ranges)), [len(each) for each in ranges], axis=1)
    counts = belongs * np.concatenate(ranges)
    chosen = cp.Variable(belongs.shape[1], boolean=True)
    choice = [belongs @ chosen == 1, counts @ chosen == program.variables]

    points: list[Point] = []
    patterns: list[np.ndarray] = []
    cuts: list[cp.Constraint] = []
    while solve(program.constraints + choice + cuts):
        patterns.append(np.rint(np.asarray(chosen.value)))
        if len(patterns) == MOST_SOLVES:
            raise BudgetError(
                f"{program.rules.names} need over {MOST_SOLVES:,} solves. {USE_THE_ENGINE}"
            )
        cuts = [np.array(patterns) @ chosen <= len(ranges) - 1]  # no pattern is all 1 again
        steps = program.scale * (counts @ patterns[-1])
        if program.allows(steps):
            points.append(read_point(program, steps))
    return sorted(points, key=lambda point: len(point.steps))


def read_point(program: Formulation, steps: np.ndarray) -> Point:
    names = program.rules.names
    new = program.rules.move(program.start, steps)
    changed = np.flatnonzero(np.abs(new - program.start) > 0)
    values = {names[j]: float(new[j]) for j in changed}
    return Point(values, {names[j]: float(steps[j]) for j in np.flatnonzero(steps)})


class Lister:
    """Lists the points of each block. Applicants who start a block alike share its list."""

    def __init__(self, actions: ActionSet) -> None:
        self.blocks = blocks(actions.features, actions.constraints)
        self.list_block = functools.cache(self._list_block)

    def lists(self, start: Mapping[str, float | None]) -> list[list[Point]]:
        starts = [[start[name] for name in features] for features, _ in self.blocks]
        return [self.list_block(at, *values) for at, values in enumerate(starts)]

    def _list_block(self, at: int, *values: float | None) -> list[Point]:
        start = np.array(values, dtype=float)
        rules = RuleSet(*self.blocks[at], frozen=np.isnan(start))
        ranges = ranges_within(rules, start[None], *rules.step_limits)
        program = Formulation(rules, start, ranges.first[0], ranges.last[0])
        if not program.allows(np.zeros(len(start))):
            raise DataError(f"The row breaks a rule on {rules.names}. See actions.check.")
        points = solve_and_cut(program)
        if Point({}, {}) not in points:  # staying put is allowed, so others may be missing too
            raise BudgetError(f"The solver lost a point. {USE_THE_ENGINE}")
        return points


def combine(lists: list[list[Point]]) -> Iterator[pd.DataFrame]:
    """Each way to take one point from each block, in batches. Staying put comes first."""
    indices = [np.arange(len(points)) for points in lists]
    total = math.prod(map(len, lists))
    for first in range(0, total, BATCH):
        if first >= MOST_POINTS:
            raise BudgetError(f"The row has over {MOST_POINTS:,} points. {USE_THE_ENGINE}")
        picks = combinations(indices, first, min(first + BATCH, total))
        columns = {}
        for points, pick in zip(lists, picks.T, strict=True):
            for name in {name for point in points for name in point.values}:
                columns[name] = np.array([p.values.get(name, np.nan) for p in points])[pick]
        yield pd.DataFrame(columns, index=range(len(picks)))


def single_actions(name: str, points: list[Point]) -> list[Point]:
    """The points that act on one feature, and on others only if forced."""
    least: dict[float, list[set[str]]] = {}  # for each step, the least sets of features
    found = []
    for point in points:  # those on the fewest features come first
        if name in point.steps:
            rivals = least.setdefault(point.steps[name], [])
            if not any(rival < point.steps.keys() for rival in rivals):
                rivals.append(set(point.steps))
                found.append(point)
    return [point for point in found if name in point.values]  # a link may have undone the step


def judge(decide: Callable[[pd.DataFrame], np.ndarray], lists: list[list[Point]]) -> Answer:
    """A denied applicant's status and scores. ``decide`` says which new values are approved."""
    names = []
    changes = []
    for points in lists:
        for name in {name for point in points for name in point.steps}:
            for point in single_actions(name, points):
                names.append(name)
                changes.append(point.values)
    approved = pd.Series(decide(pd.DataFrame(changes)), index=names)
    scores = approved.groupby(level=0).mean().to_dict()
    if approved.any():
        return "single", scores
    if any(decide(batch).any() for batch in combine(lists)):
        return "joint", scores
    return "fixed", scores


def explain_all(
    approves: Model, actions: ActionSet, X: pd.DataFrame
) -> tuple[pd.Series, pd.DataFrame]:
    """Each applicant's status and responsiveness scores, from lists of the reachable points.

    Parameters
    ----------
    approves : function
        Takes a DataFrame, and returns True or False for each of its rows.
    actions : ActionSet
        Each mutable ``real`` feature needs a ``step``, and no feature may have a formula.
    X : DataFrame

    Returns
    -------
    status : pandas.Series
        ``approved``, ``invalid``, ``single``, ``joint`` or ``fixed``. A list that cannot be
        finished raises :class:`resp.BudgetError`.
    scores : pandas.DataFrame
        For each feature, with forced side effects. Missing for an approved or invalid row.
    """
    X = as_frame(X)
    rows = Rows(actions, X)
    lister = Lister(actions)

    def explain_denial(position: int) -> Answer:
        try:
            lists = lister.lists(rows.start(position))
        except DataError:
            return "invalid", {}
        status, scores = judge(lambda changes: ask(approves, rows.table(position, changes)), lists)
        return status, dict.fromkeys(actions.features, 0.0) | scores

    first, kind = distinct_rows([column for _, column in X.items()], len(X))  # equal ones once
    distinct = [
        ("approved", {}) if is_approved else explain_denial(position)
        for position, is_approved in zip(first.tolist(), ask(approves, X.iloc[first]), strict=True)
    ]
    answers = [distinct[at] for at in kind]
    status = pd.Series([status for status, _ in answers], X.index, name="status")
    scores = pd.DataFrame([scores for _, scores in answers], X.index, list(actions.features), float)
    return status, scores


def explain(approves: Model, actions: ActionSet, row: Row) -> tuple[str, pd.Series]:
    """As :func:`explain_all`, for one row: a Series, a mapping or a one-row DataFrame."""
    status, scores = explain_all(approves, actions, one_row(row))
    return status.iloc[0], scores.iloc[0].rename(None)


def reachable(actions: ActionSet, row: Row) -> pd.DataFrame:
    """Every point that one applicant can reach, starting with the row itself."""
    rows = Rows(actions, one_row(row))
    lists = Lister(actions).lists(rows.start(0))
    if math.prod(map(len, lists)) > MOST_IN_A_TABLE:
        raise BudgetError(f"The row has over {MOST_IN_A_TABLE:,} points. {USE_THE_ENGINE}")
    return rows.table(0, pd.concat(combine(lists)))
