"""Actions as a person reads them: named features, in the table's own values."""

import math
from typing import Any

import numpy as np
import pandas as pd

from resp.actions.features import Levelled
from resp.arrays import Points, Rows, best_of_each
from resp.engine.advice.smallest import Smallest
from resp.engine.blocks.applicants import Applicants
from resp.engine.blocks.costs import DEFAULT_COSTS, Costs
from resp.precision import tidy


def smallest_changes(applicants: Applicants, smallest: list[Smallest]) -> pd.DataFrame:
    """A line of advice for each row and responsive feature, with those two as its index."""
    none = np.zeros(0, dtype=int)
    parts = [(none, none, none, applicants.values[:0], none > 0, none)]
    for actions, _, rounded, again in smallest:
        points = applicants.points(actions.row)
        points[:, actions.states.columns] = rounded
        cost = DEFAULT_COSTS.of(actions.states, actions.own, actions.state)
        parts.append((actions.row, actions.column, np.abs(actions.step), points, again, cost))
    rows, columns, sizes, points, again, cost = map(np.concatenate, zip(*parts, strict=True))
    types = np.array([applicants.features[name].type for name in applicants.names])
    unordered = types[columns] == "category"
    best = best_of_each(rows * len(types) + columns, np.where(unordered, 1, sizes))
    rows = rows[best]
    columns = columns[best]
    points = points[best]
    unordered = unordered[best]

    before = applicants.values[rows, columns]
    after = points[np.arange(len(best)), columns]
    change = tidy(after - before, np.fmax(np.abs(after), np.abs(before)))
    names = [applicants.names[c] for c in columns]
    also = _moved(applicants, rows, points)
    current = [shown(applicants, *pair) for pair in zip(names, before.tolist(), strict=True)]
    advice = {
        "column": names,
        "direction": np.where(unordered, "change", np.where(change > 0, "up", "down")),
        "current": _objects(current),
        "suggested": _objects([moved.pop(name) for name, moved in zip(names, also, strict=True)]),
        "change": np.where(unordered, math.nan, change),
        "also": _objects(also),
        "denied_again": again[best] & ~unordered,
        "cost": cost[best],
    }
    table = pd.DataFrame(advice).astype({"column": str, "direction": str})
    return table.set_axis(pd.MultiIndex.from_arrays([rows, columns]))


def cheapest_changes(applicants: Applicants, points: Points, costs: Costs) -> pd.DataFrame:
    """A line for each row, with the action that leads to its point."""
    own = applicants.own_steps(points)
    cost = np.zeros(len(points))
    for states, rows, state in applicants.states():
        cost[rows] += costs.of(states, own[rows[:, None], states.columns], state)
    by_block = [column for block in applicants.blocks for column in block.columns.tolist()]
    changes: list[dict[str, Any]] = [{} for _ in points]
    also = _moved(applicants, np.arange(len(points)), points)
    for row, at in np.argwhere(own[:, by_block]).tolist():
        name = applicants.names[by_block[at]]
        changes[row][name] = shown(applicants, name, points[row, by_block[at]])
        also[row].pop(name, None)
    table = {"changes": _objects(changes), "also": _objects(also)}
    return pd.DataFrame(table | {"n_features": np.count_nonzero(own, axis=1), "cost": cost})


def _objects(values: list[Any]) -> pd.Series:
    return pd.Series(values, dtype=object)


def _moved(applicants: Applicants, rows: Rows, points: Points) -> list[dict[str, Any]]:
    """For each point, the features that differ from its row's, with their new values."""
    points = applicants.with_derived(rows, points)
    start = applicants.values[rows]
    differs = (points != start) & ~(np.isnan(points) & np.isnan(start)) & ~applicants.frozen[rows]
    moved: list[dict[str, Any]] = [{} for _ in rows]
    for line, column in np.argwhere(differs).tolist():
        name = applicants.names[column]
        moved[line][name] = shown(applicants, name, points[line, column])
    return moved


def shown(applicants: Applicants, name: str, value: float) -> Any:
    feature = applicants.features[name]
    if isinstance(feature, Levelled):
        return feature.levels[int(value)]
    if applicants.cells[name].dtype.kind == "b":
        return bool(value)
    return int(value) if feature.whole else float(value)
