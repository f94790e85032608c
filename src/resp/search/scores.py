"""Responsiveness scores: list each feature's actions, ask the model, and count."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from resp.actions.blocks import States
from resp.actions.features import Feature
from resp.actions.forced import single_actions
from resp.arrays import Array, best_of_each, distinct, match
from resp.search.budget import Budget
from resp.search.costs import DEFAULT_COSTS
from resp.search.lines import Line
from resp.search.problem import Changes, Problem


class Trials(NamedTuple):
    """Single-feature actions within one block, to put to the model."""

    states: States
    place: Array  # of the row, among the rows being scored
    state: Array
    feature: Array  # within the block
    own: Array
    weight: Array  # how many actions, or how much of a continuous range, the trial stands for


def put_to_model(problem: Problem, rows: Array, groups: list[Trials]) -> list[Array]:
    """Whether each trial is approved. A point that counts for two features is asked once."""
    changes, repeats = [], []
    for states, place, state, _, own, _ in groups:
        once, repeat = distinct([place, *own.T])
        new = states.system.move(states.start.take(state[once], axis=0), own[once])
        changes.append(Changes(rows[place[once]], states.columns, new))
        repeats.append(repeat)
    return [yes[repeat] for yes, repeat in zip(problem.approves(changes), repeats, strict=True)]


class Basis(IntEnum):
    """What a score rests on. ``details`` shows the name as its ``method``."""

    EXACT = 0
    SAMPLED = 1
    PARTIAL = 2  # the budget ran out before every action was listed
    POINT = 3  # a point is approved, but no stretch of the range around it


class Tally(NamedTuple):
    """For each row and feature, the actions and the approved ones; and a point that shows it."""

    actions: Array
    approved: Array
    basis: Array
    counterfactual: Array  # the row itself, where no action is approved


def count_approved(problem: Problem, rows: Array) -> Tally:
    """The score of a feature is its ``approved`` over its ``actions``."""
    counterfactual = problem.table.points(rows)
    actions, approved = np.zeros((2, *counterfactual.shape))
    least_effort = np.full(len(rows), np.inf)
    groups, basis = list_trials(problem, rows)
    for trials, yes in zip(groups, put_to_model(problem, rows, groups), strict=True):
        states = trials.states
        cell = trials.place * actions.shape[1] + states.columns[trials.feature]
        np.add.at(actions.ravel(), cell, trials.weight)
        np.add.at(approved.ravel(), cell, trials.weight * yes)

        # Keep the least of the approved actions as the row's counterfactual.
        wins = np.flatnonzero(yes)
        effort = DEFAULT_COSTS.of(states, trials.own[wins], trials.state[wins])
        best = best_of_each(trials.place[wins], effort, *trials.own[wins].T)
        best = best[effort[best] < least_effort[trials.place[wins[best]]]]
        place = trials.place[wins[best]]
        least_effort[place], counterfactual[place] = effort[best], problem.table.values[rows[place]]
        start, own = states.start[trials.state[wins[best]]], trials.own[wins[best]]
        counterfactual[place[:, None], states.columns] = states.system.move(start, own)
    return Tally(actions, approved, basis, counterfactual)


def list_trials(problem: Problem, rows: Array) -> tuple[list[Trials], Array]:
    """Every action to try for these rows, and the ``Basis`` of each row's and feature's score."""
    groups: list[Trials] = []
    basis = np.zeros((len(rows), len(problem.table.names)), dtype=np.int8)
    for states, places, state_of in problem.states(rows):
        wide = states.n_steps > problem.budget.steps
        if problem.side_effects == "any" and states.system.mutable.sum() > 1:
            wide[:] = False  # here the whole block is listed
        wanted = (states.n_steps > 0) & ~wide
        found, partial = single_actions(
            states, wanted, problem.side_effects, problem.method, problem.score_limits
        )
        row, action = match(state_of, found.state)
        groups.append(Trials(states, places[row], *found.take(action), np.ones(len(row))))
        by_state = np.where(partial, Basis.PARTIAL, Basis.EXACT)

        for j in np.flatnonzero(wide.any(axis=0)).tolist():
            chosen, here = np.flatnonzero(wide[:, j]), wide[state_of, j]
            line = Line(problem, states.take(chosen), j)
            state = np.searchsorted(chosen, state_of[here])
            more, by_state[chosen, j] = _along(line, rows, places[here], state)
            groups += more
        basis[places[:, None], states.columns] = by_state[state_of]
    return groups, basis


def _along(line: Line, rows: Array, places: Array, state_of: Array) -> tuple[list[Trials], Array]:
    """Trials on a wide feature, exact where the model's structure allows; each state's basis."""
    states, guide = line.states, line.problem.guide
    groups, basis = [], np.full(len(states), Basis.EXACT)
    known, unknown, cut_short = line.stretches()
    state, own, also_cut_short = line.draw_and_complete(unknown)
    samples = [(state, own)]
    basis[unknown.state] = Basis.SAMPLED
    if guide is None or not guide.smooth[states.columns[states.system.effect[line.j] != 0]].all():
        drawn = line.draw(known)
        samples.append((drawn.state, drawn.own))
        basis[known.state] = Basis.SAMPLED
    elif len(known.state):
        row, piece = match(state_of, known.state)
        piece, parts = line.split_at_decisions(guide, rows[places[row]], known.take(piece))
        feature = np.full(len(piece), line.j)
        groups.append(
            Trials(states, places[row[piece]], parts.state, feature, parts.own, parts.weight)
        )
    for state, own in samples:
        row, draw = match(state_of, state)
        feature = np.full(len(row), line.j)
        groups.append(
            Trials(states, places[row], state[draw], feature, own[draw], np.ones(len(row)))
        )
    basis[np.r_[cut_short, also_cut_short]] = Basis.PARTIAL
    return groups, basis


def rows_per_chunk(problem: Problem) -> int:
    """How many rows' trials fit in a few batches for the model."""
    budget, per_row = problem.budget, 1.0
    for block in problem.table.blocks:
        counts = [most_steps(block.features[name], budget) for name in block.mutable]
        free = problem.side_effects == "any" and len(counts) > 1
        points = min(math.prod(count + 1 for count in counts), problem.score_limits.points)
        per_row += points * len(counts) if free else sum(counts)
    return max(1, int(4 * problem.batch_size / per_row))


def most_steps(feature: Feature, budget: Budget) -> float:
    (low, high), (down, up) = feature.bounds, feature.step_limits
    count = min(high - low, up - down) / feature.unit if feature.unit else math.inf
    return count if count <= budget.steps else budget.samples
