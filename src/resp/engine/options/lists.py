"""The options of many rows at once. An option is a point, or a cell of a wide feature's range."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Columns, Members, OwnSteps, Points, unroll
from resp.engine.blocks.costs import Costs
from resp.engine.blocks.states import States
from resp.precision import EDGE_PRECISION, tidy

FINER = 16  # the parts into which an option is cut, where it leaves a row in doubt


class Lists(NamedTuple):
    """Lists of options for the same features, laid end to end. Rows may share a list.

    An option holds the values from ``low`` to ``high``, with a column for each feature. The
    first of a list is to stay.
    """

    columns: Columns
    list_of: Array  # for each row, its list, or -1 if it has none of these
    start: Array  # for each list
    owner: Array  # for each option, its list
    low: Array
    high: Array
    states: States | None = None  # for each list
    members: Members | None = None
    own: OwnSteps | None = None  # for each option, where the block is listed
    unit: float | None = None  # of a range: the spacing of its values, or 0 if it is continuous

    @property
    def firsts(self) -> Array:
        return self.owner.searchsorted(np.arange(len(self.start)))

    @property
    def sizes(self) -> Array:
        return np.bincount(self.owner, minlength=len(self.start))

    def of_row(self, row: int) -> Array:
        """The options in this row's list."""
        return np.arange(*self.owner.searchsorted(self.list_of[row] + np.arange(2)))

    def only(self, first: Array, last: Array) -> "Lists":
        """One list, as for a single row. Each of its options runs from a first to a last one."""
        its = self.owner[first[:1]]
        return self._replace(
            list_of=np.zeros(1, dtype=int),
            start=self.start[its],
            owner=np.zeros(len(first), dtype=int),
            low=self.low[first],
            high=self.high[last],
            states=self.states and self.states.take(its),
            own=None if self.own is None else self.own[first],
        )

    def nearest(self, options: Array) -> Array:
        """In each of these options, the values nearest to the start."""
        low = self.low[options]
        high = self.high[options]
        start = self.start[self.owner[options]]
        if self.unit != 0:
            return start.clip(low, high)
        # A step that only rounding could tell from none would be lost.
        least = EDGE_PRECISION * np.where(start, np.abs(start), np.fmin(high - low, 1))
        return (start + least * (low > start) - least * (high < start)).clip(low, high)

    def typical(self, options: Array) -> Array:
        """A value in each option. The middle of a continuous cell is safe from rounding."""
        if self.unit != 0:
            return self.nearest(options)
        low = self.low[options]
        high = self.high[options]
        return tidy(low / 2 + high / 2, np.fmax(-low, high)).clip(low, high)

    def further(self, options: Array, values: Array, changes: Array) -> Array:
        """A range's values after more changes, as far as these options go."""
        moved = values + changes
        owner = self.owner[options]
        if self.unit:
            moved = self._after(owner, np.rint((moved - self.start[owner, 0]) / self.unit))
        return moved.clip(self.low[options, 0], self.high[options, 0])

    def rates(self, costs: Costs) -> tuple[Array, Array]:
        """For each list of one feature, the least that a change costs, and each unit of it."""
        assert self.states is not None and self.members is not None
        (member,) = self.members
        fee, price = costs.rates(self.states)
        is_pushed = self.states.rules.per_unit[:, member].any()  # so a change may be no step
        return fee[:, member] * ~is_pushed, price[:, member] * ~is_pushed

    def cost(self, costs: Costs) -> Array:
        """The least that each option costs."""
        if self.states is not None and self.own is not None:
            return costs.of(self.states, self.own, self.owner)
        fee, price = self.rates(costs)
        start = self.start[self.owner]
        distance = np.abs(start.clip(self.low, self.high) - start)[:, 0]
        return fee[self.owner] * (distance > 0) + price[self.owner] * distance

    def cut_at(self, cuts: Array) -> "Lists":
        """The ranges, with an option for each cell that they reach."""
        if not len(cuts):
            return self
        first, last = (cuts.searchsorted(end[:, 0]) for end in (self.low, self.high))
        parent, place = unroll(last - first + 1)
        edges = np.concatenate([[-np.inf], cuts, [np.inf]])
        cell = first[parent] + place
        return self._parts(parent, edges[cell], edges[cell + 1])

    def finer(self, options: Array) -> "Lists":
        """The ranges, with these options in parts. Each end becomes an option of its own."""
        counts = np.ones(len(self.owner), dtype=int)
        counts[options] = FINER + 2
        # A search cannot always part staying from the cell around it, and then picks the first.
        start = self.start[self.owner]
        around_start = ((self.low <= start) & (start <= self.high))[:, 0]
        counts[around_start & (counts[self.firsts] > 1)[self.owner]] = FINER + 2
        parent, place = unroll(counts)
        low = self.low[parent, 0]
        high = self.high[parent, 0]
        above = np.fmin(low + (high - low) * place / FINER, np.nextafter(high, -np.inf))
        above[place == counts[parent] - 1] = np.inf
        return self._parts(parent, np.where(place == 0, -np.inf, np.roll(above, 1)), above)

    def _parts(self, parent: Array, below: Array, above: Array) -> "Lists":
        """Of each parent option, the values that exceed ``below`` and are at most ``above``."""
        owner = self.owner[parent]
        low = self.low[parent, 0]
        high = self.high[parent, 0]
        raised = np.flatnonzero(below >= low)
        lowered = np.flatnonzero(above < high)
        if self.unit:
            low[raised] = self._on_grid(owner[raised], below[raised], further=1)
            high[lowered] = self._on_grid(owner[lowered], above[lowered], further=0)
        else:
            low[raised] = np.nextafter(below[raised], np.inf)
            high[lowered] = above[lowered]
        kept = low <= high
        return self._replace(owner=owner[kept], low=low[kept, None], high=high[kept, None])

    def _on_grid(self, owner: Array, edge: Array, further: int) -> Array:
        """The last value of a stepped range that is at most the edge, or the next one."""
        steps = np.rint((edge - self.start[owner, 0]) / self.unit)
        steps -= self._after(owner, steps) > edge
        return self._after(owner, steps + further)

    def _after(self, owner: Array, steps: Array) -> Array:
        if self.states is None or self.members is None:
            return self.start[owner, 0] + steps * self.unit
        return self.states.after(self.members[0], steps * self.unit, owner)


def lists_of_points(states: States, listed: Sequence[OwnSteps], list_of: Array) -> Lists:
    """A list for each state, from the own steps of its reachable points."""
    owner = np.repeat(np.arange(len(listed)), list(map(len, listed)))
    own = np.vstack(listed)
    members = np.flatnonzero(states.rules.movable)
    new = states.move(own, owner)[:, members]
    start = states.start[:, members]
    return Lists(states.columns[members], list_of, start, owner, new, new, states, members, own)


def points_at(start: Array, lists: Sequence[Lists], picks: Array) -> Points:
    """One row's points, for a matrix of picks with a column for each of its lists."""
    points = np.tile(start, (len(picks), 1))
    for each, pick in zip(lists, picks.T, strict=True):
        points[:, each.columns] = each.low[pick]
    return points
