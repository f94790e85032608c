"""Make approved steps as small as the model allows, and then as round, for a person to read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Members, OwnSteps, Points, Rows, StateIds, best_of_each
from resp.blocks.costs import DEFAULT_COSTS
from resp.blocks.states import States
from resp.precision import EDGE_PRECISION, ROUNDING, snap
from resp.problem.asking import Changes, ask
from resp.problem.problem import Problem
from resp.reach.forced import complete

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

    def shrink(self, now: Approved, denied: Array, guess: Array) -> Approved:
        """Bisect towards smaller steps that are denied, first trying both sides of a guess."""
        at, unit = (self.state, self.member), self.states.rules.unit[self.member]
        start, width = self.states.start[at], self.states.last[at] - self.states.first[at]
        for turn in range(HALVINGS):
            step = self._step(now)
            size = np.abs(start) + np.fmax(np.abs(step), np.fmin(width, 1))
            grain = np.where(unit, unit, EDGE_PRECISION * size)
            unfinished = np.abs(step - denied) > 1.5 * grain
            if not unfinished.any():
                break
            middle = (denied + step) / 2
            if turn < 2:
                beside = guess + np.sign(step) * grain * (0.5 - turn)
                middle = np.where((beside - denied) * (step - beside) > 0, beside, middle)
            middle = snap(middle, unit)
            now, taken = self._try(now, middle, unfinished)
            denied = np.where(unfinished & ~taken, middle, denied)
        return now

    def round_off(self, now: Approved) -> Approved:
        """Move each continuous value to the shortest decimal nearby that is still approved."""
        at, step = (self.state, self.member), self._step(now)
        start, width = self.states.start[at], self.states.last[at] - self.states.first[at]
        unfinished = (self.states.rules.unit[self.member] == 0) & (width > 0)
        decimals = np.fmax(2, 3 - np.floor(np.log10(np.where(width, width, 1))))
        for more in range(MORE_DECIMALS):
            scale = 10.0 ** (decimals + more)
            for outward in (0, 1):  # the nearest value, and then the next one further out
                if not unfinished.any():
                    return now
                value = (np.rint((start + step) * scale) + outward * np.sign(step)) / scale
                now, taken = self._try(now, value - start, unfinished)
                unfinished = unfinished & ~taken
        return now

    def _step(self, now: Approved) -> Array:
        return now.own[np.arange(len(now.own)), self.member]

    def _try(self, now: Approved, step: Array, wanted: Array) -> tuple[Approved, Array]:
        """Adopt those of the wanted steps that are feasible and approved, and say which."""
        which, own = self._feasible(now, step, wanted)
        points = now.points[which]
        points[:, self.states.columns] = self.states.move(own, self.state[which])
        (answer,) = ask(self.problem, [Changes.of_points(self.rows[which], points)])

        approved = np.flatnonzero(answer.approved)
        cost = DEFAULT_COSTS.of(self.states, own[approved], self.state[which[approved]])
        best = approved[best_of_each(which[approved], cost)]
        new_own, new_points = now.own.copy(), now.points.copy()
        new_own[which[best]], new_points[which[best]] = own[best], answer.approved_values(best)
        return Approved(new_own, new_points), np.isin(np.arange(len(step)), which[best])

    def _feasible(self, now: Approved, step: Array, wanted: Array) -> tuple[Array, OwnSteps]:
        """Each reachable way to take a wanted step: the point that it is for, and its own steps."""
        states, at = self.states, (self.state, self.member)
        slack = ROUNDING * (np.abs(states.start[at]) + np.abs(step))
        inside = (states.first[at] - slack <= step) & (step <= states.last[at] + slack)
        which = np.flatnonzero(wanted & inside & (step != 0))
        every = np.arange(len(which))
        if self.alone:
            # Each attempt gets a state of its own, so that it shares its allowance with no other.
            apart, limits = states.take(self.state[which]), self.problem.settings.score_limits
            attempt, own, _ = complete(apart, every, self.member[which], step[which], limits)
            return which[attempt], own
        own = now.own[which]
        own[every, self.member[which]] = step[which]
        allowed = states.allows(own, self.state[which])
        return which[allowed], own[allowed]
