"""Choose the point that shows that a row has recourse."""

import numpy as np

from resp.arrays import Array, Points, best_of_each
from resp.engine.blocks.applicants import Applicants
from resp.engine.blocks.costs import DEFAULT_COSTS
from resp.engine.scores.row_actions import Decided, RowActions
from resp.precision import LONG_ROUNDING

LAST_RESORT = np.finfo(float).max


def cheapest_approved(applicants: Applicants, decided: list[Decided]) -> Points:
    """For each row, the point of its cheapest approved action, or else the row itself."""
    points = applicants.values.copy()
    least_cost = np.full(len(applicants), np.inf)
    for group in decided:
        if not len(approved := np.flatnonzero(group.approved)):
            continue
        actions = group.actions.take(approved)
        cost = DEFAULT_COSTS.of(actions.states, actions.own, actions.state)
        cost[_is_sliver(actions)] = LAST_RESORT
        best_in_group = best_of_each(actions.row, cost, *actions.own.T)
        beats_earlier = cost[best_in_group] < least_cost[actions.row[best_in_group]]
        best = best_in_group[beats_earlier]

        rows = actions.row[best]
        least_cost[rows] = cost[best]
        points[rows] = applicants.values[rows]
        points[rows[:, None], actions.states.columns] = group.approved_values(approved[best])
    return points


def _is_sliver(actions: RowActions) -> Array:
    """Beside a zero denominator, an approved step can be so short that it is absurd to show."""
    states = actions.states
    member = actions.member
    width = (states.last - states.first)[actions.state, member]
    return np.asarray(
        (states.rules.unit[member] == 0) & (np.abs(actions.step) < LONG_ROUNDING * width)
    )
