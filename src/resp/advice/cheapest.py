"""The cheapest approved action of a row that is known to have one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from resp.advice.refine import Approved, Refiner
from resp.advice.smallest import smallest_actions
from resp.arrays import Array, Points, unroll
from resp.blocks.choices import Choices
from resp.blocks.costs import DEFAULT_COSTS, Costs
from resp.mip.margins import Margin
from resp.precision import SHARE_OF_ALL_COSTS, SHARE_OF_OWN_COST, SOLVER_TOLERANCE
from resp.problem.asking import Found, Search, first_approved, run_together
from resp.problem.problem import Problem
from resp.verdicts.black_box import LARGEST_BATCH, reachable_groups
from resp.verdicts.outcomes import Unknown
from resp.verdicts.outlook import Outlook, outlooks
from resp.verdicts.settle import bounds_for

BEFORE_THE_SOLVER = 32_768  # points to try in order of cost, where a solver can take over
MOST_IN_ORDER = 262_144
MOST_RESCALINGS = 4


class Cheapest(NamedTuple):
    """The cheapest approved point found, and whether none is cheaper."""

    point: Array
    optimal: bool


def find_cheapest(
    problem: Problem, known: Points, exact: Array, costs: Costs
) -> tuple[Points, Array]:
    """For each row, the cheapest point found, and whether it is proven so.

    ``known`` holds an approved point for each row; ``exact`` says that all its scores are.
    """
    problem = problem.with_settings(side_effects="forced")
    points, is_lone_step = _cheapest_single_action(problem, known, costs)
    # Under the default costs, nothing beats the smallest step on one feature alone.
    optimal = exact & is_lone_step & (costs == DEFAULT_COSTS)

    if len(rows := np.flatnonzero(~optimal)):
        part = problem.take(rows)
        for batch in outlooks(part):
            searches = {row: _improve(part, batch[row], costs, points[rows[row]]) for row in batch}
            for row, found in run_together(part, searches).items():
                points[rows[row]], optimal[rows[row]] = found
    return _refined(problem, points, shrink=~optimal), optimal


def _cheapest_single_action(problem: Problem, known: Points, costs: Costs) -> tuple[Points, Array]:
    """Each row's cheapest single-feature action, or else its known point.

    Also whether it has such actions and none forces another step. Where a smallest step forces
    others, a larger one might not.
    """
    points, least_cost = known.copy(), np.full(len(problem), np.inf)
    forces_others = np.zeros(len(problem), dtype=bool)
    for actions, new, _ in smallest_actions(problem, known, rounded=False):
        forces_others[actions.row[np.count_nonzero(actions.own, axis=1) > 1]] = True
        prices = costs.of(actions.states, actions.own, actions.state)
        for row, values, cost in zip(actions.row, new, prices, strict=True):
            if cost < least_cost[row]:
                points[row], least_cost[row] = problem.applicants.values[row], cost
                points[row, actions.states.columns] = values
    return points, np.isfinite(least_cost) & ~forces_others


def _improve(problem: Problem, outlook: Outlook, costs: Costs, point: Array) -> Search[Cheapest]:
    choices, bounds = outlook.choices, bounds_for(problem, outlook)
    is_black_box = isinstance(bounds, Unknown)
    if is_black_box or choices.all_listed:
        ((reachable,),) = reachable_groups(problem, [choices])
        limit = min(problem.budget.points, MOST_IN_ORDER if is_black_box else BEFORE_THE_SOLVER)
        point, none_cheaper = yield from _in_order_of_cost(reachable.choices, costs, point, limit)
        if none_cheaper and reachable.complete:
            return Cheapest(point, optimal=True)
    if isinstance(bounds, Unknown):
        return Cheapest(point, optimal=False)
    return (yield from _with_the_solver(bounds.for_solver(), costs, point, problem.budget.seconds))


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
    margin: Margin, costs: Costs, point: Array, seconds: float
) -> Search[Cheapest]:
    from resp.mip.approval import Goal  # these load CVXPY
    from resp.verdicts.by_solver import by_solver

    choices = margin.choices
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
            slack = _allowed_excess(choices, costs, point) + SOLVER_TOLERANCE * goal.unit
            return Cheapest(point, least_cost is not None and cost - least_cost <= slack)
    return Cheapest(point, optimal=False)


def _allowed_excess(choices: Choices, costs: Costs, point: Array) -> float:
    """By how much a cost may exceed the solver's bound, and still count as the least."""
    states = [part.state for part in choices.parts]
    all_steps = sum(costs.rates(s)[1][0] @ np.fmax(-s.least[0], s.most[0]) for s in states)
    own_steps = choices.cost(replace(costs, fee=0), point)
    return min(SHARE_OF_ALL_COSTS * all_steps, SHARE_OF_OWN_COST * own_steps)


def _refined(problem: Problem, points: Points, shrink: Array) -> Points:
    """Shrink each step of the rows so marked, and then round every continuous value."""
    points = points.copy()
    for refiner, now in _each_stepped_feature(problem, points, shrink):
        no_step = np.zeros(len(refiner.rows))
        points[refiner.rows] = refiner.shrink(now, denied=no_step, guess=no_step).points
    for refiner, now in _each_stepped_feature(problem, points, np.ones(len(points), dtype=bool)):
        points[refiner.rows] = refiner.round_off(now).points
    return points


def _each_stepped_feature(
    problem: Problem, points: Points, wanted: Array
) -> Iterator[tuple[Refiner, Approved]]:
    """For each feature in turn, the wanted points that step on it, as they then stand."""
    for states, rows, state in problem.applicants.states():
        for member in np.flatnonzero(states.rules.mutable):
            own = states.rules.own_steps(states.start[state], points[rows[:, None], states.columns])
            if len(at := np.flatnonzero(wanted[rows] & (own[:, member] != 0))):
                members = np.full(len(at), member)
                refiner = Refiner(problem, states, rows[at], state[at], members, alone=False)
                yield refiner, Approved(own[at], points[rows[at]])
