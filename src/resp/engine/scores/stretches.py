"""Single-feature actions on a wide feature, as stretches of a line instead of a list.

Distances along the line count in steps, and a discrete step ``k`` covers ``k - 1/2`` to
``k + 1/2``. So the length of a stretch is its number of actions, or its range if continuous.
"""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, OwnSteps, Rows, StateIds, best_of_each, unroll
from resp.engine.blocks.states import States
from resp.engine.problem.problem import Problem, Settings
from resp.engine.problem.sight import ReadModel
from resp.engine.reach.forced import Completions, complete
from resp.engine.reach.grid import list_on_grid
from resp.engine.scores.turns import Lines, Turns
from resp.precision import CLEARANCE, FLOAT32_ROUNDING, ROUNDING, snap

MOST_HELPER_POINTS = 256


class Stretches(NamedTuple):
    """Stretches of steps along which the same other steps are forced."""

    state: StateIds
    low: Array
    high: Array
    own: OwnSteps  # at the middle
    density: Array  # 1, or less where a continuous step can be completed in several ways

    def take(self, which: Array) -> "Stretches":
        return Stretches(*(part[which] for part in self))

    @property
    def weight(self) -> Array:
        return (self.high - self.low) * self.density


class WideFeature:
    """The steps on one wide feature, from several states."""

    def __init__(self, states: States, member: int, settings: Settings) -> None:
        self.states = states
        self.rules = states.rules
        self.member = member
        self.settings = settings
        self.discrete = bool(self.rules.unit[member])
        self.unit = self.rules.unit[member] or 1.0

    def stretches(self) -> tuple[Stretches, Stretches, StateIds]:
        """The feasible stretches, and those on which only a sample can tell what is forced.

        Also the states for which the budget ran out.
        """
        states = self.states
        every = np.arange(len(self.states))
        if self.rules.are_only_bounds:
            sides = self._either_side()
            return sides, sides.take(every[:0]), every[:0]
        turns = self._rule_turns(every, np.zeros_like(states.start))
        alone = self._whole_range_cut_at(turns)
        pushed_stops = [j for j in self.rules.stops if j != self.member]
        if self.rules.moves[self.member, pushed_stops].any():  # then its line is bent
            return alone.take(every[:0]), alone, every[:0]
        feasible = states.allows(alone.own, alone.state)
        if feasible.all() or not (helpers := self._helpers()).any():
            return alone.take(feasible), alone.take(every[:0]), every[:0]

        # Some stretches need steps on other features. Where those are few, list them all.
        hopeful = self._others_might_help(alone)
        needy = np.unique(alone.state[hopeful & ~feasible])
        has_few = (states.n_steps[needy][:, helpers] <= self.settings.budget.steps).all(axis=1)
        listable = needy[has_few]
        state, own, too_many = list_on_grid(states.take(listable), MOST_HELPER_POINTS, helpers)
        unknown = np.setdiff1d(needy, listable[~too_many])

        with_help = self._rule_turns(listable[state], own)
        pieces = self._whole_range_cut_at(Turns(*map(np.append, turns, with_help)))
        pieces = pieces.take(~np.isin(pieces.state, unknown))
        attempt, own, given_up = self._complete(pieces)
        ways = np.ones(len(attempt)) if self.discrete else np.bincount(attempt)[attempt]
        known = pieces.take(attempt)._replace(own=own, density=1 / ways)
        return known, alone.take(hopeful & np.isin(alone.state, unknown)), pieces.state[given_up]

    def as_lines(self, problem: Problem, rows: Rows, pieces: Stretches) -> Lines:
        """These stretches, each for one of the rows, as lines through all the features."""
        applicants = problem.applicants
        members = np.flatnonzero(self.rules.effect[self.member])
        origin = applicants.points(rows)
        at = np.zeros(len(rows))
        look = problem.at_start.take(rows)
        # A line runs through its row's start, unless other steps are forced.
        if len(forced := np.flatnonzero(np.count_nonzero(pieces.own, axis=1) > 1)):
            assert isinstance(problem.model, ReadModel)
            at[forced] = pieces.own[forced, self.member] / self.unit
            new = self.states.move(pieces.own[forced], pieces.state[forced])
            origin[forced[:, None], self.states.columns] = new
            seen = problem.model.look(applicants, rows[forced], origin[forced])
            look.inputs[forced], look.fails[forced] = seen
        way = self.states.columns[members], self.rules.effect[self.member, members] * self.unit
        return Lines(rows, origin, look, at, pieces.low, pieces.high, *way, self.discrete)

    def draw(self, pieces: Stretches) -> Stretches:
        """Uniform, independent steps from each state's stretches."""
        count = self.settings.budget.samples
        name = self.rules.names[self.member]
        states, firsts = np.unique(pieces.state, return_index=True)
        by_state = np.split(np.arange(len(pieces.low)), firsts[1:])
        piece = np.empty((len(states), count), dtype=int)
        at = np.empty((len(states), count))
        weight = pieces.weight
        for i, (state, mine) in enumerate(zip(states, by_state, strict=False)):
            random = self.states.random(state, self.settings.seed, name)
            ends = np.cumsum(weight[mine])
            piece[i] = mine[np.searchsorted(ends, random.random(count) * ends[-1])]
            at[i] = random.uniform(pieces.low[piece[i]], pieces.high[piece[i]])
        return self._moved(pieces.take(piece.ravel()), at.ravel())

    def draw_and_complete(self, pieces: Stretches) -> tuple[Stretches, StateIds]:
        """Draw steps, and keep each that is feasible with one of its completions.

        Also returns the states for which the budget ran out.
        """
        drawn = self.draw(pieces)
        attempt, own, given_up = self._complete(drawn)
        purpose = f"completion of {self.rules.names[self.member]}"
        generators = (
            self.states.random(s, self.settings.seed, purpose) for s in np.unique(pieces.state)
        )
        chances = np.array([each.random(self.settings.budget.samples) for each in generators])
        chance = chances.ravel()[attempt]
        ways = np.bincount(attempt, minlength=len(drawn.state))
        _, way = unroll(ways)
        keep = best_of_each(attempt, np.abs(way + 0.5 - chance * ways[attempt]))
        return drawn.take(attempt[keep])._replace(own=own[keep]), drawn.state[given_up]

    def _complete(self, pieces: Stretches) -> Completions:
        members = np.full(len(pieces.state), self.member)
        steps = pieces.own[:, self.member]
        return complete(self.states, pieces.state, members, steps, self.settings.score_limits)

    def _rule_turns(self, state: StateIds, own: OwnSteps) -> Turns:
        """Where a rule may begin or cease to hold, given the other own steps."""
        with_stops, _ = self.rules.with_stops(self.states.start[state], own, own)
        no_change = -(with_stops @ self.rules.effect[:, [self.member]])
        crossings = self.rules.crossings(self.states.start[state], own, self.member)
        turns = np.hstack([crossings, no_change])
        return Turns(np.repeat(state, turns.shape[1]), turns.ravel() / self.unit)

    def _helpers(self) -> Array:
        """The other features that a step on this one might force to move."""
        levers = self.rules.levers
        itself = np.arange(len(self.rules.names)) == self.member
        tied = itself
        for _ in self.rules.names:
            rules_touched = levers[:, tied].any(axis=1)
            tied = tied | levers[rules_touched].any(axis=0)
        return tied & ~itself

    def _others_might_help(self, pieces: Stretches) -> Array:
        least = self.states.least[pieces.state]
        most = self.states.most[pieces.state]
        # Just inside each stretch, since at its very edge the rule that it breaks still holds.
        least[:, self.member] = (pieces.low + self._inset(pieces, pieces.low)) * self.unit
        most[:, self.member] = (pieces.high - self._inset(pieces, pieces.high)) * self.unit
        return self.rules.might_hold(self.states.start[pieces.state], least, most)

    def _inset(self, pieces: Stretches, end: Array) -> Array | float:
        if self.discrete:
            return 0.5
        size = np.abs(self.states.start[pieces.state, self.member]) + np.abs(end)
        length = pieces.high - pieces.low
        return np.fmin(FLOAT32_ROUNDING * np.where(size, size, np.fmin(length, 1)), length / 2)

    def _either_side(self) -> Stretches:
        """The steps down and the steps up, where no rule limits them."""
        first, last = (end[:, 0] / self.unit for end in (self.states.first, self.states.last))
        half = 0.5 * self.discrete
        if self.discrete:
            first = np.rint(first) - half
            last = np.rint(last) + half
        low, high = np.empty((2, len(first), 2))
        low[:, 0] = first
        high[:, 0] = np.fmin(last, -half)
        low[:, 1] = np.fmax(first, half)
        high[:, 1] = last
        state, side = np.nonzero(low < high)
        low = low[state, side]
        high = high[state, side]
        own = snap((low + high) / 2, self.discrete)[:, None] * self.unit
        return Stretches(state, low, high, own, np.ones(len(state)))

    def _whole_range_cut_at(self, turns: Turns) -> Stretches:
        """Each state's whole range of steps in pieces, with no other step taken."""
        states = self.states
        low, high = (end[:, self.member] / self.unit for end in (states.first, states.last))
        if self.discrete:
            low = np.rint(low) - 0.5
            high = np.rint(high) + 0.5
        no_steps = np.zeros_like(states.start)
        whole = Stretches(np.arange(len(states)), low, high, no_steps, np.ones(len(states)))
        _, pieces = self.split(whole, turns)
        return pieces.take(pieces.own[:, self.member] != 0)

    def split(self, pieces: Stretches, turns: Turns) -> tuple[Array, Stretches]:
        """The parts between the turns, each with the stretch that it comes from."""
        piece, at = turns
        if not len(piece) and self.rules.are_only_bounds:
            return np.arange(len(pieces.low)), pieces
        if self.discrete:  # the step nearest to a turn stands alone, as it could fall either way
            piece = np.r_[piece, piece]
            at = np.r_[np.rint(at) - 0.5, np.rint(at) + 0.5]
        inside = (pieces.low[piece] < at) & (at < pieces.high[piece])
        every = np.arange(len(pieces.low))
        piece = np.concatenate([every, piece[inside], every])
        edges = np.concatenate([pieces.low, at[inside], pieces.high])
        order = np.lexsort((edges, piece))
        piece = piece[order]
        edges = edges[order]

        # Two turns that only rounding parts are one. Their middle would be on neither side.
        size = np.abs(self.states.start[pieces.state[piece[1:]], self.member]) + np.abs(edges[1:])
        noise = 0 if self.discrete else CLEARANCE * ROUNDING * size
        keep = np.flatnonzero((piece[1:] == piece[:-1]) & (edges[1:] - edges[:-1] > noise))
        parts = pieces.take(piece[keep])._replace(low=edges[keep], high=edges[keep + 1])
        return piece[keep], self._moved(parts, (parts.low + parts.high) / 2)

    def _moved(self, pieces: Stretches, distance: Array) -> Stretches:
        own = pieces.own.copy()
        own[:, self.member] = snap(distance, self.discrete) * self.unit
        return pieces._replace(own=own)
