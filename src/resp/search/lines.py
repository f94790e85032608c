"""Single-feature actions on a wide feature, as stretches of a line instead of a list.

Positions along a line count in steps, and a discrete step ``k`` covers ``k - 1/2`` to
``k + 1/2``. So the length of a stretch is its number of actions, or its range if continuous.
"""

from typing import NamedTuple

import numpy as np

from resp.actions.blocks import States
from resp.actions.forced import Completions, complete
from resp.actions.grid import list_on_grid
from resp.arrays import Array, best_of_each, unroll
from resp.models import LinearModel
from resp.precision import CLEARANCE, FLOAT32_ROUNDING, ROUNDING
from resp.search.guide import Guide
from resp.search.problem import Problem

MOST_HELPER_POINTS = 256


class Stretches(NamedTuple):
    """Stretches of steps along which the same other steps are forced."""

    state: Array
    low: Array
    high: Array
    own: Array  # the own steps at the middle
    density: Array  # 1, or less where a continuous step can be completed in several ways

    def take(self, which: Array) -> "Stretches":
        return Stretches(*(part[which] for part in self))

    @property
    def weight(self) -> Array:
        return (self.high - self.low) * self.density


class Line:
    """The steps on one wide feature, from several states."""

    def __init__(self, problem: Problem, states: States, j: int) -> None:
        self.problem, self.states, self.system, self.j = problem, states, states.system, j
        self.discrete = bool(self.system.unit[j])
        self.unit = self.system.unit[j] or 1.0

    def stretches(self) -> tuple[Stretches, Stretches, Array]:
        """The feasible stretches, and those on which only a sample can tell what is forced.

        Also the states for which the budget ran out.
        """
        states, every = self.states, np.arange(len(self.states))
        turns = self._rule_turns(every, np.zeros_like(states.start))
        alone = self._between(*turns)
        feasible = states.allows(alone.own, alone.state)
        if feasible.all() or not (helpers := self._helpers()).any():
            return alone.take(feasible), alone.take(every[:0]), every[:0]

        least, most = states.least[alone.state], states.most[alone.state]
        # Just inside each stretch, since at its very edge the rule that it breaks still holds.
        least[:, self.j] = (alone.low + self._inset(alone, alone.low)) * self.unit
        most[:, self.j] = (alone.high - self._inset(alone, alone.high)) * self.unit
        hopeful = self.system.might_hold(states.start[alone.state], least, most)
        needy = np.unique(alone.state[hopeful & ~feasible])
        listable = needy[
            (states.n_steps[needy][:, helpers] <= self.problem.budget.steps).all(axis=1)
        ]
        state, own, too_many = list_on_grid(states.take(listable), MOST_HELPER_POINTS, helpers)
        unknown = np.setdiff1d(needy, listable[~too_many])

        more = self._rule_turns(listable[state], own)
        pieces = self._between(np.r_[turns[0], more[0]], np.r_[turns[1], more[1]])
        pieces = pieces.take(~np.isin(pieces.state, unknown))
        attempt, own, given_up = self.complete(pieces.state, pieces.own[:, self.j])
        ways = np.ones(len(attempt)) if self.discrete else np.bincount(attempt)[attempt]
        known = pieces.take(attempt)._replace(own=own, density=1 / ways)
        return known, alone.take(hopeful & np.isin(alone.state, unknown)), pieces.state[given_up]

    def complete(self, state: Array, step: Array) -> Completions:
        feature = np.full(len(state), self.j)
        return complete(self.states, state, feature, step, self.problem.score_limits)

    def split_at_decisions(
        self, guide: Guide, rows: Array, pieces: Stretches
    ) -> tuple[Array, Stretches]:
        """Cut stretches, each for one of ``rows``, so that the model decides each part as one."""
        states, speed = self.states, np.zeros(len(guide.table.names))
        speed[states.columns] = self.system.effect[self.j] * self.unit
        middle = pieces.own[:, self.j] / self.unit
        low, high = pieces.low - middle, pieces.high - middle
        inputs, points = self._inputs(guide, rows, pieces)
        if isinstance(model := guide.structure, LinearModel):
            # The margin is straight along the line, so two points give its crossing.
            half = 0.5 * self.discrete
            ends = [self._moved(pieces, at) for at in (pieces.low + half, pieces.high - half)]
            first, last = (model.margin(self._inputs(guide, rows, end)[0]) for end in ends)
            piece = np.flatnonzero(first != last)
            share = first[piece] / (first - last)[piece]
            turn = (low + half)[piece] + share * (high - low - 2 * half)[piece]
        else:
            forest, cuts = guide.forest, np.zeros(len(model.left))
            speed = np.where(guide.feature_of >= 0, speed[guide.feature_of], 0)
            for column in np.flatnonzero(speed).tolist():
                nodes = ~forest.is_leaf & (model.column == column)
                cuts[nodes] = guide.cuts(column)[forest.node_rank[nodes]]
            origins = points[:, guide.feature_of]
            piece, turn = forest.turns(inputs, origins, cuts, speed, low, high)
        return self._split(pieces, piece, turn + middle[piece])

    def draw(self, pieces: Stretches) -> Stretches:
        """Uniform, independent steps from each state's stretches."""
        count = self.problem.budget.samples
        states, firsts = np.unique(pieces.state, return_index=True)
        piece, at = np.empty((len(states), count), dtype=int), np.empty((len(states), count))
        for i, (state, mine) in enumerate(
            zip(states, np.split(np.arange(len(pieces.low)), firsts[1:]), strict=False)
        ):
            random = self.states.random(state, self.problem.seed, self.system.names[self.j])
            ends = np.cumsum((pieces.high[mine] - pieces.low[mine]) * pieces.density[mine])
            piece[i] = mine[np.searchsorted(ends, random.random(count) * ends[-1])]
            at[i] = random.uniform(pieces.low[piece[i]], pieces.high[piece[i]])
        return self._moved(pieces.take(piece.ravel()), at.ravel())

    def draw_and_complete(self, pieces: Stretches) -> tuple[Array, Array, Array]:
        """Draw steps, and keep each that is feasible with one of its completions.

        Returns their states and own steps, and the states for which the budget ran out.
        """
        drawn = self.draw(pieces)
        attempt, own, given_up = self.complete(drawn.state, drawn.own[:, self.j])
        # The digits of a drawn step are random, so they can choose among its completions.
        chance = np.abs(drawn.own[attempt, self.j] / self.unit) * 7919.618034 % 1
        ways = np.bincount(attempt, minlength=len(drawn.state))
        keep = best_of_each(attempt, np.abs(unroll(ways)[1] + 0.5 - chance * ways[attempt]))
        return drawn.state[attempt[keep]], own[keep], drawn.state[given_up]

    def _inset(self, pieces: Stretches, end: Array) -> Array | float:
        if self.discrete:
            return 0.5
        size = np.abs(self.states.start[pieces.state, self.j]) + np.abs(end)
        length = pieces.high - pieces.low
        return np.fmin(FLOAT32_ROUNDING * np.where(size, size, np.fmin(length, 1)), length / 2)

    def _inputs(self, guide: Guide, rows: Array, pieces: Stretches) -> tuple[Array, Array]:
        points = guide.table.points(rows)
        points[:, self.states.columns] = self.system.move(
            self.states.start[pieces.state], pieces.own
        )
        return guide.encode(rows, points), points

    def _helpers(self) -> Array:
        """The other features that a step on this one might force to move."""
        levers, tied = self.system.levers, np.arange(len(self.system.names)) == self.j
        for _ in self.system.names:
            tied |= levers[levers[:, tied].any(axis=1)].any(axis=0)
        return tied & (np.arange(len(tied)) != self.j)

    def _rule_turns(self, state: Array, own: Array) -> tuple[Array, Array]:
        """Where a rule may begin or cease to hold, given the other own steps."""
        no_change = -(own @ self.system.effect[:, [self.j]])
        turns = np.hstack([self.system.crossings(self.states.start[state], own, self.j), no_change])
        return np.repeat(state, turns.shape[1]), turns.ravel() / self.unit

    def _between(self, state: Array, turns: Array) -> Stretches:
        """Each state's whole range of steps, cut at the turns, with no other step taken."""
        states, half = self.states, 0.5 * self.discrete
        low, high = (end[:, self.j] / self.unit for end in (states.first, states.last))
        if self.discrete:
            low, high = np.rint(low) - half, np.rint(high) + half
        own = np.zeros_like(states.start)
        whole = Stretches(np.arange(len(states)), low, high, own, np.ones(len(states)))
        pieces = self._split(whole, state, turns)[1]
        return pieces.take(pieces.own[:, self.j] != 0)

    def _split(self, pieces: Stretches, piece: Array, turns: Array) -> tuple[Array, Stretches]:
        if self.discrete:  # the step nearest to a turn stands alone, as it could fall either way
            piece, turns = np.r_[piece, piece], np.r_[np.rint(turns) - 0.5, np.rint(turns) + 0.5]
        inside = (pieces.low[piece] < turns) & (turns < pieces.high[piece])
        every = np.arange(len(pieces.low))
        piece, edges = (
            np.r_[every, piece[inside], every],
            np.r_[pieces.low, turns[inside], pieces.high],
        )
        order = np.lexsort((edges, piece))
        piece, edges = piece[order], edges[order]
        # Two turns that only rounding parts are one. Their middle would be on neither side.
        size = np.abs(self.states.start[pieces.state[piece[1:]], self.j]) + np.abs(edges[1:])
        noise = 0 if self.discrete else CLEARANCE * ROUNDING * size
        keep = np.flatnonzero((np.diff(piece) == 0) & (np.diff(edges) > noise))
        parts = pieces.take(piece[keep])._replace(low=edges[keep], high=edges[keep + 1])
        return piece[keep], self._moved(parts, (parts.low + parts.high) / 2)

    def _moved(self, pieces: Stretches, at: Array) -> Stretches:
        own = pieces.own.copy()
        own[:, self.j] = (np.rint(at) if self.discrete else at) * self.unit
        return pieces._replace(own=own)
