"""The smallest approved action on each feature, in a form that can be shown to a person."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Points, Rows, best_of_each, distinct
from resp.engine.advice.refine import Approved, Refiner
from resp.engine.blocks.costs import DEFAULT_COSTS
from resp.engine.problem.asking import SearchOfRows, run_together
from resp.engine.problem.problem import Problem
from resp.engine.scores.missed import acts_on_one_feature
from resp.engine.scores.row_actions import (
    Basis,
    Decided,
    RowActions,
    decide_actions,
    decided_actions,
)


class Smallest(NamedTuple):
    """Within one block, the smallest approved action for each row, feature and direction."""

    actions: RowActions
    new: Array  # the block's new values
    shown: Array  # and those with a continuous value rounded, which the model approves too
    denied_again: Array  # whether a larger step the same way is denied


def smallest_actions(problem: Problem, known: Points) -> Iterator[tuple[Rows, list[Smallest]]]:
    """Some rows at a time. ``known`` holds an approved point, which a sample may have missed."""
    for rows, chunk, (_, basis, _, _), listed in decided_actions(problem):
        least = _least_approved(listed, basis)
        missed = []
        for actions in _known_actions(chunk, known[rows], basis):
            if (is_smaller := np.abs(actions.step) < least[_ways(actions)]).any():
                missed.append(actions.take(is_smaller))
        decided = [*listed, *decide_actions(chunk, missed)]
        furthest_denied = _furthest_denied(decided, basis.shape)
        found = []
        searches = [_smallest(chunk, group) for group in decided if group.approved.any()]
        for best, new, shown in run_together(chunk, dict(enumerate(searches))).values():
            again = furthest_denied[_ways(best)] > np.abs(best.step)
            found.append(Smallest(best._replace(row=rows[best.row]), new, shown, again))
        yield rows, found


def _ways(actions: RowActions) -> tuple[Array, Array, Array]:
    """Each action's row, feature and direction."""
    return actions.row, actions.column, (actions.step > 0).astype(int)


def _least_approved(decided: list[Decided], basis: Array) -> Array:
    """For each row, feature and direction, the smallest step that is known to be approved."""
    least = np.full((*basis.shape, 2), np.inf)
    for group in decided:
        found = group.actions.take(group.approved)
        is_exact = basis[found.row, found.column] == Basis.EXACT
        np.minimum.at(least, _ways(found), np.abs(np.where(is_exact, _begins(found), found.step)))
    return least


def _begins(actions: RowActions) -> Array:
    """An exact action stands in the middle of its stretch. This is the step at its near end."""
    unit = actions.states.rules.unit[actions.member]
    return actions.step - np.sign(actions.step) * actions.weight * np.where(unit, unit, 1) / 2


def _furthest_denied(decided: list[Decided], shape: tuple[int, ...]) -> Array:
    """For each row, feature and direction, the largest step that is denied however it is taken."""
    furthest = np.zeros((*shape, 2))
    for group in decided:
        actions = group.actions
        _, same_step = distinct([actions.row, actions.member, actions.step])
        always_denied = np.bincount(same_step, group.approved)[same_step] == 0
        np.maximum.at(furthest, _ways(actions), np.abs(actions.step) * always_denied)
    return furthest


def _known_actions(problem: Problem, points: Points, basis: Array) -> Iterator[RowActions]:
    """The known points that act on one feature, whose actions were not all listed."""
    own = problem.applicants.own_steps(points)
    lone = acts_on_one_feature(problem, points, basis)
    for states, rows, state in problem.applicants.states():
        cells = rows[:, None], states.columns
        at, member = np.nonzero(lone[cells])
        yield RowActions(states, rows[at], state[at], member, own[cells][at], np.zeros(len(at)))


def _smallest(problem: Problem, group: Decided) -> SearchOfRows[tuple[RowActions, Array, Array]]:
    actions = group.actions
    states = group.actions.states
    size = np.abs(actions.step)
    cost = DEFAULT_COSTS.of(states, actions.own, actions.state)
    first_of_way, way = distinct(_ways(actions))
    approved = np.flatnonzero(group.approved)
    by_size = size[approved], cost[approved], *actions.own[approved].T
    best = approved[best_of_each(way[approved], *by_size)]
    found = actions.take(best)
    new = group.approved_values(best)
    wide = np.flatnonzero(states.n_steps[found.state, found.member] > problem.budget.steps)
    if not len(wide):
        return found, new, new

    # The edge of approval lies between the smallest approved step and the one tried before it.
    smallest, before = np.zeros((2, len(first_of_way)))
    smallest[way[best]] = size[best]
    np.maximum.at(before, way, size * (size < smallest[way]))
    denied_size = before[way[best[wide]]]
    edge, rounded = yield from _at_the_edge(problem, found.take(wide), new[wide], denied_size)
    own = found.own.copy()
    shown = new.copy()
    own[wide] = edge.own
    new[wide] = edge.points[:, states.columns]
    shown[wide] = rounded.points[:, states.columns]
    return found._replace(own=own), new, shown


def _at_the_edge(
    problem: Problem, actions: RowActions, new: Array, denied_size: Array
) -> SearchOfRows[tuple[Approved, Approved]]:
    states = actions.states
    sign = np.sign(actions.step)
    points = problem.applicants.points(actions.row)
    points[:, states.columns] = new
    refiner = Refiner(problem, states, actions.row, actions.state, actions.member, alone=True)
    shrunk = yield from refiner.shrink(
        Approved(actions.own, points), sign * denied_size, guess=_begins(actions)
    )
    return shrunk, (yield from refiner.round_off(shrunk))
