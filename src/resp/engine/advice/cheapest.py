"""The cheapest approved action of a row that is known to have one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Points, Rows, best_of_each, unroll
from resp.engine.advice.refine import rounded, shrunk
from resp.engine.advice.smallest import Smallest
from resp.engine.best import needs_search, suits_solver
from resp.engine.blocks.choices import Choices
from resp.engine.blocks.costs import Costs
from resp.engine.options.options import Outlook, outlooks
from resp.engine.problem.asking import Found, Search, ask_about, first_approved, run_together
from resp.engine.problem.problem import Problem
from resp.engine.problem.sight import ReadModel
from resp.engine.search.table import Table
from resp.engine.solvers.boxes import Searches
from resp.engine.solvers.by_trying import LARGEST_BATCH, reachable_groups
from resp.engine.solvers.for_solver import margin_for_solver
from resp.engine.solvers.margins import Margin
from resp.engine.solvers.planner import Planner
from resp.precision import LONG_ROUNDING, SOLVER_TOLERANCE

BEFORE_THE_SOLVER = 32_768  # points to try in order of cost, where a solver can take over
MOST_IN_ORDER = 262_144
MOST_RESCALINGS = 4


class Cheapest(NamedTuple):
    """The cheapest approved point found, and whether none is cheaper."""

    point: Array
    optimal: bool


def find_cheapest(
    problem: Problem,
    known: Points,
    costs: Costs,
    singles: Callable[[], tuple[Points, Array]],
    tick: Callable[[int], object],
) -> tuple[Points, Array]:
    """For each row, the cheapest point found, ready to show, and whether it is proven so.

    ``known`` holds an approved point for each row. Where the bounds prove nothing, ``singles``
    gives the same for single-feature actions. ``tick`` is told how many more rows are done.
    """
    points, optimal = known.copy(), np.zeros(len(known), dtype=bool)
    for rows, outlook in outlooks(problem) if len(problem) else ():
        found, proven = _by_bounds(outlook, costs, points[rows], tick)
        _undo_hidden_steps(outlook, found, proven, known[rows])
        if len(left := np.flatnonzero(~proven)):
            single, is_optimal = (part[rows[left]] for part in singles())
            is_cheaper = outlook.cost(costs, left, single) < outlook.cost(costs, left, found[left])
            found[left[is_cheaper]], proven[left] = single[is_cheaper], is_optimal
            tick(int(is_optimal.sum()))

        left = np.flatnonzero(~proven)
        table = Table(outlook.margins) if len(left) and suits_solver(outlook)[left].any() else None
        searches = {row: _improve(outlook, table, row, costs, found[row]) for row in left.tolist()}
        for row, better in run_together(outlook.problem, searches, tick).items():
            found[row], proven[row] = better
        _undo_hidden_steps(outlook, found, proven, known[rows])
        points[rows], optimal[rows] = found, proven
    return rounded(problem, shrunk(problem, points, ~optimal)), optimal


def _undo_hidden_steps(outlook: Outlook, points: Points, proven: Array, known: Points) -> None:
    """Where any step would do, a search can end on one so small that it passes for rounding."""
    for (states, rows, state), _ in outlook.lots:
        start = states.start[state]
        new = points[rows[:, None], states.columns]
        has_moved = np.abs(new - start) > 0
        has_step = states.rules.own_steps(start, new) != 0
        has_cause = has_step @ (states.rules.effect != 0)
        hidden = rows[(has_moved & ~has_cause).any(axis=1)]
        points[hidden] = known[hidden]
        proven[hidden] = False


def cheapest_single_actions(
    problem: Problem, known: Points, smallest: list[Smallest], costs: Costs
) -> tuple[Points, Array]:
    """Each row's cheapest single-feature action, or else its known point.

    Also whether it has such actions and none forces another step. Where a smallest step forces
    others, a larger one might not.
    """
    points, least_cost = known.copy(), np.full(len(problem), np.inf)
    forces_others = np.zeros(len(problem), dtype=bool)
    for actions, new, _, _ in smallest:
        forces_others[actions.row[np.count_nonzero(actions.own, axis=1) > 1]] = True
        cost = costs.of(actions.states, actions.own, actions.state)
        best = best_of_each(actions.row, cost)
        best = best[cost[best] < least_cost[actions.row[best]]]
        rows = actions.row[best]
        least_cost[rows], points[rows] = cost[best], problem.applicants.values[rows]
        points[rows[:, None], actions.states.columns] = new[best]
    return points, np.isfinite(least_cost) & ~forces_others


def _by_bounds(
    outlook: Outlook, costs: Costs, points: Points, tick: Callable[[int], object]
) -> tuple[Points, Array]:
    """Cheaper points from the model's structure, and whether each is the cheapest."""
    every = np.arange(len(points))
    if not isinstance(outlook.problem.model, ReadModel):
        return points, every < 0
    cost, least_cost = outlook.cost(costs, every, points), np.zeros(len(points))
    is_read, is_searched = outlook.margins.rough < 0, needs_search(outlook)
    if len(rows := np.flatnonzero(is_read & is_searched)):
        searches = Searches(outlook, costs, points).run(rows, tick)
        points, cost, least_cost = searches.points, searches.to_beat, searches.least_cost
        tick(-len(rows))
    if len(rows := np.flatnonzero(is_read & ~is_searched)):
        points[rows], least_cost[rows] = _by_plans(outlook, costs, rows, points[rows], cost[rows])
        cost = outlook.cost(costs, every, points)
    proven = cost - least_cost <= LONG_ROUNDING * cost
    if (~proven & outlook.has_any(outlook.unlisted)).any():
        is_near = cost - least_cost <= outlook.allowed_excess(costs, points)
        proven |= is_near & outlook.has_any(outlook.unlisted)
    tick(int(proven.sum()))
    return points, proven


def _by_plans(
    outlook: Outlook, costs: Costs, rows: Rows, points: Points, cost: Array
) -> tuple[Points, Array]:
    """The plans that rounding might approve give a bound. Where it does not, aim past it."""
    planner = Planner(outlook.margins, costs, outlook.problem.budget.nodes)
    tolerance, left = outlook.margins.tolerance[rows], np.arange(len(rows))
    for aim in (-1, 2):
        planned, its_cost = planner.cheapest(rows[left], aim * tolerance[left], cost[left])
        if aim < 0:
            least_cost = its_cost
        is_new = (its_cost < cost[left]) & outlook.reaches(rows[left], planned)
        answer = ask_about(outlook.problem, rows[left[is_new]], planned[is_new])
        points[left[is_new][answer.approved]] = answer.approved_values(answer.approved)
        if not len(left := left[is_new][~answer.approved]):
            break
    return points, least_cost


def _improve(
    outlook: Outlook, table: Table | None, row: int, costs: Costs, point: Array
) -> Search[Cheapest]:
    """What is left to try where the bounds prove nothing."""
    problem, choices = outlook.problem, outlook.choices(row)
    can_solve = table is not None and suits_solver(outlook)[row]
    is_searched = can_solve and needs_search(outlook)[row]
    if is_searched and not outlook.has_any(outlook.tangled)[row]:
        return Cheapest(point, optimal=False)  # the search was exact, and its budget ran out
    if not can_solve or choices.all_listed:
        ((reachable,),) = reachable_groups(problem, [choices])
        limit = min(problem.budget.points, BEFORE_THE_SOLVER if can_solve else MOST_IN_ORDER)
        point, none_cheaper = yield from _in_order_of_cost(reachable.choices, costs, point, limit)
        if none_cheaper and reachable.complete:
            return Cheapest(point, optimal=True)
    if table is None or not can_solve:
        return Cheapest(point, optimal=False)
    return (
        yield from _with_the_solver(outlook, margin_for_solver(outlook, table, row), costs, point)
    )


def _in_order_of_cost(choices: Choices, costs: Costs, point: Array, limit: int) -> Search[Cheapest]:
    """Try the points that cost less than this one, cheapest first."""
    parts = (options.part for options in choices.options)
    prices = [costs.of(state, listed) for state, listed in parts if listed is not None]
    to_beat, tried = choices.cost(costs, point), 0
    while tried < limit:
        count = min(limit, max(64, 8 * tried))
        picks = _cheapest_picks(prices, count, to_beat)
        for first in range(tried, len(picks), LARGEST_BATCH):
            points = choices.points(picks[first : first + LARGEST_BATCH])
            if found := (yield from first_approved(points, "Every cheaper point is denied.")):
                return Cheapest(found.point, optimal=True)
        if len(picks) < count:
            return Cheapest(point, optimal=True)
        tried = count
    return Cheapest(point, optimal=False)


def _cheapest_picks(prices: list[Array], count: int, to_beat: float) -> Array:
    """The ``count`` cheapest ways to pick from each list, of those below ``to_beat``."""
    total, picks = np.zeros(1), np.zeros((1, 0), dtype=int)
    for price in prices:
        # The cheapest sums come from the cheapest terms: the i-th needs only count / i more.
        order = np.argsort(price, kind="stable")
        earlier, rank = unroll(np.minimum(len(price), count // np.arange(1, len(total) + 1)))
        sums = total[earlier] + price[order[rank]]
        keep = np.argsort(sums, kind="stable")[: min(count, (sums < to_beat).sum())]
        total, picks = sums[keep], np.column_stack([picks[earlier[keep]], order[rank[keep]]])
    return picks


def _with_the_solver(
    outlook: Outlook, margin: Margin, costs: Costs, point: Array
) -> Search[Cheapest]:
    from resp.engine.solvers.mip import by_solver
    from resp.engine.solvers.program import Goal  # these load CVXPY

    choices, seconds = margin.choices, outlook.problem.budget.seconds
    for _ in range(MOST_RESCALINGS):
        if not (to_beat := choices.cost(costs, point)):
            return Cheapest(point, optimal=True)
        goal = Goal(costs, to_beat)
        outcome, least_cost = yield from by_solver(margin, seconds, goal)
        if not isinstance(outcome, Found):
            break
        point = min(point, outcome.point, key=lambda each: choices.cost(costs, each))
        # A cost far below the one that set the scale is too small for the solver to rank.
        if (cost := choices.cost(costs, point)) >= goal.unit:
            points = outlook.problem.applicants.values.copy()
            points[choices.row] = point
            slack = (
                outlook.allowed_excess(costs, points)[choices.row] + SOLVER_TOLERANCE * goal.unit
            )
            return Cheapest(point, least_cost is not None and cost - least_cost <= slack)
    return Cheapest(point, optimal=False)
