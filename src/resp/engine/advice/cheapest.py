"""The cheapest approved action of a row that is known to have one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from resp.arrays import Array, Points, Rows, best_of_each
from resp.engine.advice.refine import rounded, shrunk
from resp.engine.advice.smallest import Smallest
from resp.engine.best import best
from resp.engine.blocks.costs import Costs
from resp.engine.goals import Cheapest
from resp.engine.options.options import options_in_chunks
from resp.engine.problem.asking import Tick
from resp.engine.problem.problem import Problem


def find_cheapest(
    problem: Problem,
    known: Points,
    costs: Costs,
    singles: Callable[[], tuple[Points, Array]],
    tick: Tick,
) -> tuple[Points, Array]:
    """For each row, the cheapest point found, ready to show, and whether it is proven so.

    ``known`` holds an approved point for each row. Where the bounds prove nothing, ``singles``
    gives the same for single-feature actions. ``tick`` is told how many more rows are done.
    """
    points = known.copy()
    optimal = np.zeros(len(known), dtype=bool)

    def singles_of(rows: Rows) -> tuple[Points, Array]:
        single, is_unbeatable = singles()
        return single[rows], is_unbeatable[rows]

    for rows, options in options_in_chunks(problem) if len(problem) else ():
        found = best(options, Cheapest(costs, known[rows], partial(singles_of, rows)), tick)
        points[rows] = found.points
        optimal[rows] = found.is_proven
    return rounded(problem, shrunk(problem, points, ~optimal)), optimal


def cheapest_single_actions(
    problem: Problem, known: Points, smallest: list[Smallest], costs: Costs
) -> tuple[Points, Array]:
    """Each row's cheapest single-feature action, or else its known point.

    Also whether it has such actions and none forces another step. Where a smallest step forces
    others, a larger one might not.
    """
    points = known.copy()
    least_cost = np.full(len(problem), np.inf)
    forces_others = np.zeros(len(problem), dtype=bool)
    for actions, new, _, _ in smallest:
        forces_others[actions.row[np.count_nonzero(actions.own, axis=1) > 1]] = True
        cost = costs.of(actions.states, actions.own, actions.state)
        best = best_of_each(actions.row, cost)
        best = best[cost[best] < least_cost[actions.row[best]]]
        rows = actions.row[best]
        least_cost[rows] = cost[best]
        points[rows] = problem.applicants.values[rows]
        points[rows[:, None], actions.states.columns] = new[best]
    return points, np.isfinite(least_cost) & ~forces_others
