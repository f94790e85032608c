"""The smallest approved action on each feature, in a form that can be shown to a person."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resp.actions.blocks import States
from resp.actions.forced import complete
from resp.arrays import Array, best_of_each, distinct
from resp.precision import EDGE_PRECISION, ROUNDING, snap
from resp.search.costs import DEFAULT_COSTS
from resp.search.problem import Changes, Problem
from resp.search.scores import Basis, Trials, list_trials, put_to_model, rows_per_chunk

HALVINGS = 100  # enough to come from a generous bound down to the precision of a small value
MORE_DECIMALS = 8


class Smallest(NamedTuple):
    """Within one block, the smallest approved action for each row and feature."""

    states: States
    place: Array
    state: Array
    feature: Array
    own: Array
    denied_again: Array  # whether a larger step the same way is denied


def smallest_actions(
    problem: Problem, rows: Array, known: Array, rounded: bool
) -> Iterator[Smallest]:
    """``known`` holds an approved point for each row, which may be one that a sample missed."""
    size = rows_per_chunk(problem)
    for first in range(0, len(rows), size):
        some = rows[first : first + size]
        groups, basis = list_trials(problem, some)
        groups += _known_trials(problem, some, known[first : first + size], basis)
        answers = put_to_model(problem, some, groups)
        furthest_denied = np.zeros((*basis.shape, 2))  # for each row, feature and way
        for trials, approved in zip(groups, answers, strict=True):
            step = _steps(trials)
            same = distinct([trials.place, trials.feature, step])[1]
            denied = np.bincount(same, approved)[same] == 0
            np.maximum.at(furthest_denied, _ways(trials), np.abs(step) * denied)
        for trials, approved in zip(groups, answers, strict=True):
            if approved.any():
                best = _smallest(problem, some, trials, approved, rounded)
                again = furthest_denied[_ways(best)] > np.abs(_steps(best))
                yield Smallest(
                    best.states, best.place + first, best.state, best.feature, best.own, again
                )


def rounded_steps(states: States, at: tuple[Array | int, Array | int], step: Array) -> Array:
    """Steps close to ``step`` that lead to short decimals, the shortest first.

    ``at`` gives the state and the feature. For each length the nearest value comes first, and
    then the next one further out.
    """
    start, reach = states.start[at], states.last[at] - states.first[at]
    decimals = np.fmax(2, 3 - np.floor(np.log10(reach)))
    scales = [10.0 ** (decimals + more) for more in range(MORE_DECIMALS)]
    return np.array(
        [
            (np.rint((start + step) * s) + out * np.sign(step)) / s - start
            for s in scales
            for out in (0, 1)
        ]
    )


def _steps(trials: Trials) -> Array:
    return trials.own[np.arange(len(trials.own)), trials.feature]


def _ways(trials: Trials) -> tuple[Array, Array, Array]:
    return trials.place, trials.states.columns[trials.feature], (_steps(trials) > 0).astype(int)


def _known_trials(problem: Problem, rows: Array, points: Array, basis: Array) -> Iterator[Trials]:
    changed = (points != problem.table.values[rows]) & ~problem.table.frozen[rows]
    for states, places, state in problem.states(rows):
        own = states.system.own_steps(states.start[state], points[places][:, states.columns])
        elsewhere = np.delete(changed[places], states.columns, axis=1).any(axis=1)
        lone = ((own != 0).sum(axis=1) == 1) & ~elsewhere
        unlisted = states.n_steps[state] > problem.budget.steps
        unlisted |= basis[places][:, states.columns] == Basis.PARTIAL
        at, feature = np.nonzero((own != 0) & lone[:, None] & unlisted)
        yield Trials(states, places[at], state[at], feature, own[at], np.zeros(len(at)))


def _smallest(
    problem: Problem, rows: Array, trials: Trials, approved: Array, rounded: bool
) -> Trials:
    states, size = trials.states, np.abs(_steps(trials))
    cost = DEFAULT_COSTS.of(states, trials.own, trials.state)
    examples, way = distinct(_ways(trials))
    wins = np.flatnonzero(approved)
    best = wins[best_of_each(way[wins], size[wins], cost[wins], *trials.own[wins].T)]
    found = Trials(states, *(part[best] for part in trials[1:]))

    wide = np.flatnonzero(states.n_steps[found.state, found.feature] > problem.budget.steps)
    if len(wide):
        # The edge of approval lies between the smallest approved step and the trial before it.
        smallest, before = np.zeros((2, len(examples)))
        smallest[way[best]] = size[best]
        np.maximum.at(before, way, size * (size < smallest[way]))
        at = (rows[found.place], found.state, found.feature, found.own)
        edge = _Edge(problem, states, *(part[wide] for part in at))
        # An exact trial stands in the middle of its stretch, which is likely to begin at that edge.
        unit = states.system.unit[edge.feature]
        begins = size[best[wide]] - found.weight[wide] * np.where(unit, unit, 1) / 2
        edge.approach(*np.sign(edge.step) * [before[way[best[wide]]], begins])
        if rounded:
            edge.round()
        found.own[wide] = edge.own
    return found


@dataclasses.dataclass
class _Edge:
    """Approved steps on wide features, which are moved only to other approved steps."""

    problem: Problem
    states: States
    rows: Array
    state: Array
    feature: Array
    own: Array

    @property
    def step(self) -> Array:
        return self.own[np.arange(len(self.own)), self.feature]

    def approach(self, denied: Array, guess: Array) -> None:
        """Bisect towards a smaller step that is denied, first trying both sides of a guess."""
        unit, start = (
            self.states.system.unit[self.feature],
            self.states.start[self.state, self.feature],
        )
        reach = (self.states.last - self.states.first)[self.state, self.feature]
        for turn in range(HALVINGS):
            size = np.abs(start) + np.fmax(np.abs(self.step), np.fmin(reach, 1))
            near = np.where(unit, unit, EDGE_PRECISION * size)
            middle = (denied + self.step) / 2
            if turn < 2:
                beside = guess + np.sign(self.step) * near * (0.5 - turn)
                middle = np.where((beside - denied) * (self.step - beside) > 0, beside, middle)
            middle = snap(middle, unit)
            undone = np.abs(self.step - denied) > 1.5 * near
            if not undone.any():
                break
            denied = np.where(undone & ~self._take(middle, undone), middle, denied)

    def round(self) -> None:
        """Move each continuous value to a short decimal nearby that is still approved."""
        at = self.state, self.feature
        undone = self.states.system.unit[self.feature] == 0
        for step in rounded_steps(self.states, at, self.step):
            if undone.any():
                undone &= ~self._take(step, undone)

    def _take(self, step: Array, wanted: Array) -> Array:
        """Adopt those of the wanted steps that are feasible and approved, and say which."""
        states, at = self.states, (self.state, self.feature)
        slack = ROUNDING * (np.abs(states.start[at]) + np.abs(step))
        inside = (states.first[at] - slack <= step) & (step <= states.last[at] + slack)
        which = np.flatnonzero(wanted & inside & (step != 0))
        # Each attempt gets a state of its own, so that it shares its allowance with no other.
        apart, limits = states.take(self.state[which]), self.problem.score_limits
        attempt, own, _ = complete(
            apart, np.arange(len(which)), self.feature[which], step[which], limits
        )
        which = which[attempt]
        new = states.system.move(states.start[self.state[which]], own)
        (approved,) = self.problem.approves([Changes(self.rows[which], states.columns, new)])
        which, own = which[approved], own[approved]
        best = best_of_each(which, DEFAULT_COSTS.of(states, own, self.state[which]))
        self.own[which[best]] = own[best]
        return np.bincount(which, minlength=len(step)) > 0
