"""Make approved steps as small as the model allows, and then as round, for a person to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Members, OwnSteps, Points, Rows, StateIds, best_of_each
from resp.engine.blocks.costs import DEFAULT_COSTS
from resp.engine.blocks.states import States
from resp.engine.problem.asking import Changes, SearchOfRows, ask, run_together
from resp.engine.problem.problem import Problem
from resp.engine.reach.forced import complete
from resp.precision import EDGE_PRECISION, LONG_ROUNDING, ROUNDING, snap

HALVINGS = 100  # enough to come from a generous bound down to the precision of a small value
MORE_DECIMALS = 8


class Approved(NamedTuple):
    """Approved points, each with its own steps in one block."""

    own: OwnSteps
    points: Points


@dataclass(frozen=True)
class Refiner:
    """Adjusts one step of each of some approved points, and only ever to another approved point.

    With ``alone``, the step is a single-feature action, and the steps that it forces follow it.
    Otherwise every other step stays as it is.
    """

    problem: Problem
    states: States
    rows: Rows
    state: StateIds
    member: Members
    alone: bool

    def shrink(self, now: Approved, denied: Array, guess: Array) -> SearchOfRows[Approved]:
        """Bisect towards smaller steps that are denied, first trying both sides of a guess."""
        at = (self.state, self.member)
        unit = self.states.rules.unit[self.member]
        start = self.states.start[at]
        width = self.states.last[at] - self.states.first[at]
        for turn in range(HALVINGS):
            step = self._step(now)
            edge = np.where(guess, guess, step) if turn < 2 else step
            size = np.abs(start) + np.fmax(np.abs(edge), np.fmin(width, 1))
            grain = np.where(unit, unit, EDGE_PRECISION * size)
            unfinished = np.abs(step - denied) > 1.5 * grain
            if not unfinished.any():
                break
            middle = (denied + step) / 2
            if turn < 2:
                beside = guess + np.sign(step) * grain * (0.5 - turn)
                middle = np.where((beside - denied) * (step - beside) > 0, beside, middle)
            middle = snap(middle, unit)
            now, taken = yield from self._try(now, middle, unfinished)
            denied = np.where(unfinished & ~taken, middle, denied)
        return now

    def round_off(self, now: Approved) -> SearchOfRows[Approved]:
        """Move each continuous value to the shortest decimal nearby that is still approved."""
        at = (self.state, self.member)
        step = self._step(now)
        start = self.states.start[at]
        width = self.states.last[at] - self.states.first[at]
        unfinished = (self.states.rules.unit[self.member] == 0) & (width > 0)
        decimals = _decimals(self.problem, self.states)[at]
        for more in range(MORE_DECIMALS):
            scale = 10.0 ** (decimals + more)
            for outward in (0, 1):  # the nearest value, and then the next one further out
                if not unfinished.any():
                    return now
                value = (np.rint((start + step) * scale) + outward * np.sign(step)) / scale
                now, taken = yield from self._try(now, value - start, unfinished)
                unfinished = unfinished & ~taken
        return now

    def _step(self, now: Approved) -> Array:
        return now.own[np.arange(len(now.own)), self.member]

    def _try(
        self, now: Approved, step: Array, wanted: Array
    ) -> SearchOfRows[tuple[Approved, Array]]:
        """Adopt those of the wanted steps that are feasible and approved, and say which."""
        which, own = self._feasible(now, step, wanted)
        points = now.points[which]
        points[:, self.states.columns] = self.states.move(own, self.state[which])
        answer = yield Changes.of_points(self.rows[which], points)

        approved = np.flatnonzero(answer.approved)
        cost = DEFAULT_COSTS.of(self.states, own[approved], self.state[which[approved]])
        best = approved[best_of_each(which[approved], cost)]
        new_own = now.own.copy()
        new_points = now.points.copy()
        new_own[which[best]] = own[best]
        new_points[which[best]] = answer.approved_values(best)
        return Approved(new_own, new_points), np.isin(np.arange(len(step)), which[best])

    def _feasible(self, now: Approved, step: Array, wanted: Array) -> tuple[Array, OwnSteps]:
        """Each reachable way to take a wanted step: the point that it is for, and its own steps."""
        states = self.states
        at = (self.state, self.member)
        slack = ROUNDING * (np.abs(states.start[at]) + np.abs(step))
        inside = (states.first[at] - slack <= step) & (step <= states.last[at] + slack)
        which = np.flatnonzero(wanted & inside & (step != 0))
        every = np.arange(len(which))
        if self.alone:
            # Each attempt gets a state of its own, so that it shares its allowance with no other.
            apart = states.take(self.state[which])
            limits = self.problem.settings.score_limits
            attempt, own, _ = complete(apart, every, self.member[which], step[which], limits)
            return which[attempt], own
        own = now.own[which]
        own[every, self.member[which]] = step[which]
        allowed = states.allows(own, self.state[which])
        return which[allowed], own[allowed]


def _decimals(problem: Problem, states: States) -> Array:
    """For each state and feature, the decimals to show: the user's, or by the span of its steps."""
    width = states.last - states.first
    usual = np.fmax(2, 3 - np.floor(np.log10(np.where(width > 0, width, 1))))
    given = dict(problem.settings.decimals)
    own = np.array([given.get(name, np.nan) for name in states.rules.names])
    return np.where(np.isnan(own), usual, own)


def shrunk(problem: Problem, points: Points, wanted: Array) -> Points:
    """The points, with each step of the wanted ones made as small as the model allows."""
    points = points.copy()
    for states, rows, state, member in _stepped_features(problem, points.copy(), wanted):
        refiner, now = _refiner(problem, states, rows, state, member, points)
        no_step = np.zeros(len(rows))
        points[rows] = _run(problem, refiner.shrink(now, denied=no_step, guess=no_step)).points
    return points


def rounded(problem: Problem, points: Points) -> Points:
    """The points with short decimals. Most need one question; the rest go feature by feature."""
    every = np.arange(len(points))
    points = points.copy()
    nearest = points.copy()
    outward = points.copy()
    is_allowed = np.ones((2, len(points)), dtype=bool)
    is_continuous = np.zeros(len(points), dtype=bool)
    for states, rows, state in problem.applicants.states():
        if (continuous := states.rules.mutable & (states.rules.unit == 0)).any():
            cells = (rows[:, None], states.columns)
            start = states.start[state]
            own = states.rules.own_steps(start, points[cells])
            scale = 10.0 ** _decimals(problem, states)[state]
            way = np.sign(own)
            is_continuous[rows] |= (continuous & (own != 0)).any(axis=1)
            scaled = (start + own) * scale
            tries = np.rint(scaled), way * np.floor(way * scaled + LONG_ROUNDING) + way
            for allowed, tried, values in zip(is_allowed, (nearest, outward), tries, strict=True):
                step = (values / scale - start).clip(states.least[state], states.most[state])
                step = np.where(continuous & (own != 0), step, own)
                allowed[rows] &= states.allows(step, state) & (np.sign(step) == way).all(axis=1)
                tried[cells] = states.move(step, state)
    chosen = [every[is_continuous & allowed] for allowed in is_allowed]
    questions = [
        Changes.of_points(rows, tried[rows])
        for rows, tried in zip(chosen, (nearest, outward), strict=True)
    ]
    for rows, answer in reversed(list(zip(chosen, ask(problem, questions), strict=True))):
        points[rows[answer.approved]] = answer.approved_values(answer.approved)
        is_continuous[rows[answer.approved]] = False

    for states, rows, state, member in _stepped_features(problem, points.copy(), is_continuous):
        refiner, now = _refiner(problem, states, rows, state, member, points)
        points[rows] = _run(problem, refiner.round_off(now)).points
    return points


def _run(problem: Problem, search: SearchOfRows[Approved]) -> Approved:
    """By itself, since the next feature starts from its points."""
    return run_together(problem, {0: search})[0]


def _stepped_features(
    problem: Problem, points: Points, wanted: Array
) -> Iterator[tuple[States, Rows, StateIds, int]]:
    """Each feature in turn, with the wanted rows whose points step on it."""
    for states, rows, state in problem.applicants.states() if wanted.any() else ():
        own = states.rules.own_steps(states.start[state], points[rows[:, None], states.columns])
        for member in np.flatnonzero(states.rules.mutable).tolist():
            if len(at := np.flatnonzero(wanted[rows] & (own[:, member] != 0))):
                yield states, rows[at], state[at], member


def _refiner(
    problem: Problem, states: States, rows: Rows, state: StateIds, member: int, points: Points
) -> tuple[Refiner, Approved]:
    own = states.rules.own_steps(states.start[state], points[rows[:, None], states.columns])
    refiner = Refiner(problem, states, rows, state, np.full(len(rows), member), alone=False)
    return refiner, Approved(own, points[rows])
