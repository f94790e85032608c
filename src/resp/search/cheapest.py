"""The cheapest approved action of a row that is known to have one."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from resp.actions.blocks import States
from resp.arrays import Array, unroll
from resp.precision import snap
from resp.search import blackbox, mip
from resp.search.choices import Choices
from resp.search.costs import DEFAULT_COSTS, Costs
from resp.search.dialogue import Outcome, Search, first_approved, run_together
from resp.search.encoding import Goal
from resp.search.problem import Problem
from resp.search.smallest import rounded_steps, smallest_actions
from resp.search.verdicts import in_batches, model_for

BEFORE_THE_SOLVER = 32_768  # points to try in order of cost, where a solver can take over
MOST_IN_ORDER = 262_144
SHRINK_ROUNDS, SHRINK_POINTS = 12, 16
MOST_RESCALINGS = 4


def find_cheapest(
    problem: Problem, rows: Array, known: Array, exact: Array, costs: Costs
) -> Iterator[tuple[Choices, Array, bool]]:
    """For each row: its choices, the cheapest point found, and whether it is proven so.

    ``known`` holds an approved point for each row; ``exact`` says that no score was sampled.
    """
    problem = dataclasses.replace(problem, side_effects="forced")
    best, best_cost = known.copy(), np.full(len(rows), np.inf)
    forces_others = np.zeros(len(rows), dtype=bool)
    for found in smallest_actions(problem, rows, known, rounded=False):
        states, cost = found.states, costs.of(found.states, found.own, found.state)
        new = states.system.move(states.start[found.state], found.own)
        forces_others[found.place[(found.own != 0).sum(axis=1) > 1]] = True
        for place, values, price in zip(found.place, new, cost, strict=True):
            if price < best_cost[place]:
                best[place], best_cost[place] = problem.table.values[rows[place]], price
                best[place, states.columns] = values
    # Under the default costs, nothing beats the smallest step on one feature alone.
    # Where a smallest step forces others, a larger one might not, so the search goes on.
    unbeatable = exact & ~forces_others & np.isfinite(best_cost) & (costs == DEFAULT_COSTS)

    starts = zip(best, unbeatable, strict=True)
    for batch, inputs in in_batches(problem, rows):
        searches = [
            _improve(problem, c, i, costs, *next(starts))
            for c, i in zip(batch, inputs, strict=True)
        ]
        some = np.array([choices.row for choices in batch])
        points, optimal = zip(*run_together(problem, some, searches), strict=True)
        rounded = run_together(problem, some, list(map(_round, batch, points)))
        yield from zip(batch, rounded, optimal, strict=True)


def _improve(
    problem: Problem, choices: Choices, inputs: Array, costs: Costs, best: Array, unbeatable: bool
) -> Search[tuple[Array, bool]]:
    if unbeatable:
        return best, True
    model = model_for(problem, choices, inputs)
    listed = all(part.own is not None for part in choices.parts)
    if model is None or listed:
        concrete, complete = blackbox.concrete(problem, choices, {})
        limit = min(problem.budget.points, MOST_IN_ORDER if model is None else BEFORE_THE_SOLVER)
        outcome = yield from _in_order_of_cost(concrete, costs, choices.cost(costs, best), limit)
        best = best if outcome.point is None else outcome.point
        if outcome.proved and complete:
            return best, True
    if model is None:
        return (yield from _shrink(problem, choices, best)), False
    for _ in range(MOST_RESCALINGS):
        if not (to_beat := choices.cost(costs, best)):
            return best, True
        goal = Goal(costs, to_beat)
        outcome = yield from mip.solve(model, problem.budget.seconds, goal)
        if outcome.point is None:
            break
        best = min(best, outcome.point, key=lambda point: choices.cost(costs, point))
        # A cost far below the one that set the scale is too small for the solver to rank.
        if choices.cost(costs, best) >= goal.unit:
            if outcome.proved:
                return best, True
            break
    return (yield from _shrink(problem, choices, best)), False


def _in_order_of_cost(
    choices: Choices, costs: Costs, to_beat: float, limit: int
) -> Search[Outcome]:
    """Try the points that cost less than ``to_beat``, cheapest first."""
    prices = [costs.of(o.part.state, o.part.own) for o in choices.options if o.part.own is not None]
    tried = 0
    while tried < limit:
        count = min(limit, max(64, 8 * tried))
        total, picks = np.zeros(1), np.zeros((1, 0), dtype=int)
        for price in prices:
            # The cheapest sums come from the cheapest terms: the i-th needs only count / i more.
            order = np.argsort(price, kind="stable")
            room = np.minimum(len(price), count // np.arange(1, len(total) + 1))
            old, new = unroll(room)
            sums = total[old] + price[order[new]]
            keep = np.argsort(sums, kind="stable")[: min(count, (sums < to_beat).sum())]
            total, picks = sums[keep], np.column_stack([picks[old[keep]], order[new[keep]]])
        for first in range(tried, len(picks), blackbox.LARGEST_BATCH):
            points = choices.points(picks[first : first + blackbox.LARGEST_BATCH])
            if (point := (yield from first_approved(points))) is not None:
                return Outcome("Every cheaper point is denied.", point, proved=True)
        if len(picks) < count:
            return Outcome("Every cheaper point is denied.", proved=True)
        tried = count
    return Outcome("The budget ran out.")


def _shrink(problem: Problem, choices: Choices, point: Array) -> Search[Array]:
    """Make each step of an approved point smaller, while a black box still approves it."""
    for (state, _), own in zip(choices.parts, choices.own_steps(point), strict=True):
        for j in np.flatnonzero(own[0]).tolist():
            denied, unit = 0.0, state.system.unit[j]
            for _ in range(SHRINK_ROUNDS if state.n_steps[0, j] > problem.budget.steps else 1):
                steps = np.linspace(denied, own[0, j], SHRINK_POINTS + 1)
                tries = snap(steps, unit)
                first, point = yield from _try_steps(state, own, j, tries, point)
                denied = steps[max(first - 1, 0)]
    return point


def _round(choices: Choices, point: Array) -> Search[Array]:
    """Move each continuous value to a short decimal nearby, if that is still approved."""
    for (state, _), own in zip(choices.parts, choices.own_steps(point), strict=True):
        for j in np.flatnonzero((own[0] != 0) & np.isinf(state.n_steps[0])).tolist():
            _, point = yield from _try_steps(
                state, own, j, rounded_steps(state, (0, j), own[0, j]), point
            )
    return point


def _try_steps(
    state: States, own: Array, j: int, steps: Array, point: Array
) -> Search[tuple[int, Array]]:
    """Put into ``own`` the first of these steps on ``j`` that keeps the point approved, if any."""
    tries, points = np.tile(own, (len(steps), 1)), np.tile(point, (len(steps), 1))
    tries[:, j] = steps
    points[:, state.columns] = state.system.move(state.start, tries)
    good = state.allows(tries)
    if good.any():
        good[good] = yield points[good]
    if not good.any():
        return 0, point
    first = int(good.argmax())
    own[0] = tries[first]
    return first, points[first]
