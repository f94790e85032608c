"""Actions as a person reads them: named features, in the table's own values."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resp.actions.checks import check_name
from resp.actions.features import Levelled
from resp.advice.cheapest import find_cheapest
from resp.advice.smallest import smallest_actions
from resp.arrays import Array, Columns, Rows
from resp.blocks.applicants import Applicants
from resp.blocks.costs import DEFAULT_COSTS, Costs
from resp.errors import RespError
from resp.findings import Findings
from resp.precision import tidy
from resp.problem.asking import Changes, ask
from resp.problem.problem import Problem
from resp.scores.row_actions import Basis

ADVICE_COLUMNS = ["column", "direction", "current", "suggested", "change", "also", "denied_again"]
CHEAPEST_COLUMNS = ["changes", "also", "n_features", "cost", "optimal"]


class _Change(NamedTuple):
    """A smallest action: the size of its step, and its block's new values."""

    size: float
    columns: Columns
    new: Array
    denied_again: bool


def smallest_changes(
    problem: Problem, findings: Findings, rows: Rows, columns: Columns
) -> pd.DataFrame:
    """A line of advice for each pair of a row and a responsive feature."""
    wanted, rows = np.unique(rows, return_inverse=True)
    part = problem.take(wanted)
    best: dict[tuple[int, int], _Change] = {}
    for actions, new, again in smallest_actions(
        part, findings.counterfactuals[wanted], rounded=True
    ):
        is_category = np.array([f.type == "category" for f in actions.states.rules.features])
        sizes = np.where(is_category[actions.member], 1, np.abs(actions.step))
        for at, key in enumerate(zip(actions.row.tolist(), actions.column.tolist(), strict=True)):
            if key not in best or sizes[at] < best[key].size:
                best[key] = _Change(sizes[at], actions.states.columns, new[at], again[at])

    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    lines = [_advice(part.applicants, row, column, best[row, column]) for row, column in pairs]
    advice = pd.DataFrame(lines, columns=ADVICE_COLUMNS, dtype=object)
    return advice.astype({"column": str, "direction": str, "change": float, "denied_again": bool})


def _advice(applicants: Applicants, row: int, column: int, found: _Change) -> tuple[Any, ...]:
    name, before = applicants.names[column], applicants.values[row, column]
    after = found.new[found.columns == column].item()
    change = float(tidy(after - before, max(abs(after), abs(before))))
    direction, again = "up" if change > 0 else "down", found.denied_again
    if applicants.features[name].type == "category":
        direction, change, again = "change", math.nan, False
    also = _moved(applicants, row, found.columns, found.new)
    current, suggested = _shown(applicants, column, before), also.pop(name)
    return name, direction, current, suggested, change, also, again


def cheapest_changes(
    problem: Problem, findings: Findings, rows: Rows, prices: Mapping[str, float] | None
) -> pd.DataFrame:
    """The cheapest action for each of these rows."""
    for name, price in (prices or {}).items():
        check_name(name, problem.applicants.features)
        if not isinstance(price, numbers.Real) or not 0 <= float(price) < math.inf:
            raise RespError(f"The cost of {name!r} is {price!r}. Give a finite number, 0 or more.")
    without_fee = Costs(prices=dict(prices or {}))
    wanted, rows = np.unique(rows, return_inverse=True)
    part, known = problem.take(wanted), findings.take(wanted)
    exact = np.all(np.isin(known.basis, (Basis.EXACT, Basis.POINT)), axis=1)
    costs = DEFAULT_COSTS if prices is None else without_fee
    points, optimal = find_cheapest(part, known.counterfactuals, exact, costs)

    applicants, lines = part.applicants, []
    own, cost = applicants.own_steps(points), np.zeros(len(points))
    for states, some, state in applicants.states():
        cost[some] += without_fee.of(states, own[some[:, None], states.columns], state)
    for row, point in enumerate(points):
        stepped = (
            column for block in applicants.blocks for column in block.columns if own[row, column]
        )
        changes = {applicants.names[c]: _shown(applicants, c, point[c]) for c in stepped}
        moved = _moved(applicants, row, np.arange(len(point)), point)
        also = {name: value for name, value in moved.items() if name not in changes}
        lines.append((changes, also, len(changes), cost[row], optimal[row]))
    cheapest = pd.DataFrame([lines[row] for row in rows], columns=CHEAPEST_COLUMNS)
    return cheapest.astype({"n_features": int, "cost": float, "optimal": bool})


def still_hold(problem: Problem, findings: Findings) -> bool:
    """Whether the model still denies the rows with recourse, and approves their counterfactuals."""
    rows = np.flatnonzero(findings.has_recourse)
    points = problem.applicants.values[rows], findings.counterfactuals[rows]
    before, after = ask(problem, [Changes.of_points(rows, each) for each in points])
    return bool(after.approved.all() and not before.approved.any())


def _moved(applicants: Applicants, row: int, columns: Columns, new: Array) -> dict[str, Any]:
    changed = (new != applicants.values[row, columns]) & ~applicants.frozen[row, columns]
    pairs = zip(columns[changed], new[changed], strict=True)
    return {applicants.names[column]: _shown(applicants, column, value) for column, value in pairs}


def _shown(applicants: Applicants, column: int, value: float) -> Any:
    name = applicants.names[column]
    feature = applicants.features[name]
    if isinstance(feature, Levelled):
        return feature.levels[int(value)]
    if applicants.cells[name].dtype.kind == "b":
        return bool(value)
    return int(value) if feature.whole else float(value)
