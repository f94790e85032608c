"""Actions as a person reads them: named features, in the table's own values."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from resp.actions.checks import check_name
from resp.actions.features import Levelled
from resp.actions.table import Table
from resp.arrays import Array
from resp.errors import RespError
from resp.precision import tidy
from resp.search.cheapest import find_cheapest
from resp.search.costs import DEFAULT_COSTS, Costs
from resp.search.problem import Changes, Problem
from resp.search.run import Findings
from resp.search.scores import Basis
from resp.search.smallest import smallest_actions

ADVICE_COLUMNS = ["column", "direction", "current", "suggested", "change", "also", "denied_again"]
CHEAPEST_COLUMNS = ["changes", "also", "n_features", "cost", "optimal"]


def smallest_changes(
    problem: Problem, findings: Findings, places: Array, features: Iterable[int]
) -> pd.DataFrame:
    """A line of advice for each pair of a place in ``findings`` and a responsive feature."""
    table, (wanted, index) = problem.table, np.unique(places, return_inverse=True)
    rows, known = problem.denied[wanted], findings.tally.counterfactual[wanted]
    best: dict[tuple[int, int], tuple[float, Array, Array, bool]] = {}
    for found in smallest_actions(problem, rows, known, rounded=True):
        columns = found.states.columns
        points = found.states.system.move(found.states.start[found.state], found.own)
        for at, j, own, new, again in zip(
            found.place, found.feature, found.own, points, found.denied_again, strict=True
        ):
            size = abs(own[j]) if table.features[table.names[columns[j]]].type != "category" else 1
            if (at, columns[j]) not in best or size < best[at, columns[j]][0]:
                best[at, columns[j]] = size, columns, new, again

    lines = []
    for at, j in zip(index, features, strict=True):
        _, columns, new, again = best[at, j]
        start, name = table.values[rows[at]], table.names[j]
        moved = _moved(table, rows[at], columns, new)
        after = new[columns == j].item()
        change = float(tidy(after - start[j], max(abs(after), abs(start[j]))))
        direction, current = "up" if change > 0 else "down", _shown(table, j, start[j])
        if table.features[name].type == "category":
            direction, change, again = "change", math.nan, False
        lines.append((name, direction, current, moved.pop(name), change, moved, again))
    advice = pd.DataFrame(lines, columns=ADVICE_COLUMNS, dtype=object)
    return advice.astype({"column": str, "direction": str, "change": float, "denied_again": bool})


def cheapest_changes(
    problem: Problem, findings: Findings, places: Array, prices: Mapping[str, float] | None
) -> pd.DataFrame:
    """The cheapest action for each of these places in ``findings``."""
    table, (wanted, index) = problem.table, np.unique(places, return_inverse=True)
    for name, price in (prices or {}).items():
        check_name(name, table.features)
        if not isinstance(price, numbers.Real) or not 0 <= float(price) < math.inf:
            raise RespError(f"The cost of {name!r} is {price!r}. Give a finite number, 0 or more.")
    without_fee = Costs(prices=dict(prices or {}))
    costs = DEFAULT_COSTS if prices is None else without_fee
    rows, known = problem.denied[wanted], findings.tally.counterfactual[wanted]
    exact = np.all(np.isin(findings.tally.basis[wanted], (Basis.EXACT, Basis.POINT)), axis=1)

    lines = []
    for choices, point, optimal in (
        find_cheapest(problem, rows, known, exact, costs) if len(rows) else ()
    ):
        changes = {}
        for part, own in zip(choices.parts, choices.own_steps(point), strict=True):
            for j in part.state.columns[own[0] != 0]:
                changes[table.names[j]] = _shown(table, j, point[j])
        moved = _moved(table, choices.row, np.arange(len(point)), point)
        also = {name: value for name, value in moved.items() if name not in changes}
        lines.append((changes, also, len(changes), choices.cost(without_fee, point), optimal))
    cheapest = pd.DataFrame([lines[at] for at in index], columns=CHEAPEST_COLUMNS)
    return cheapest.astype({"n_features": int, "cost": float, "optimal": bool})


def still_hold(problem: Problem, findings: Findings) -> bool:
    """Whether the model still denies the rows with recourse, and approves their counterfactuals."""
    places = np.flatnonzero(np.isin(findings.status, ("single", "joint")))
    rows, columns = problem.denied[places], np.arange(len(problem.table.names))
    points = problem.table.values[rows], findings.tally.counterfactual[places]
    before, after = problem.approves([Changes(rows, columns, new) for new in points])
    return bool(after.all() and not before.any())


def _moved(table: Table, row: int, columns: Array, new: Array) -> dict[str, Any]:
    changed = (new != table.values[row, columns]) & ~table.frozen[row, columns]
    pairs = zip(columns[changed], new[changed], strict=True)
    return {table.names[j]: _shown(table, j, value) for j, value in pairs}


def _shown(table: Table, j: int, value: float) -> Any:
    feature = table.features[table.names[j]]
    if isinstance(feature, Levelled):
        return feature.levels[int(value)]
    if table.columns[table.names[j]].dtype.kind == "b":
        return bool(value)
    return int(value) if feature.whole else float(value)
