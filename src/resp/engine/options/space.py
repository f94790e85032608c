"""What some rows can reach, as boxes that can be halved."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, OwnSteps, Points, Rows, places_among
from resp.engine.blocks.costs import Costs
from resp.engine.blocks.states import States
from resp.engine.options.options import Options
from resp.precision import EDGE_PRECISION


class Boxes(NamedTuple):
    """Each box is a row's, and has a range on each axis."""

    rows: Rows
    low: Array
    high: Array

    def take(self, which: Array | slice) -> "Boxes":
        return Boxes(*(part[which] for part in self))


class Space:
    """Each mutable feature is an *axis*, which counts its own step.

    The axis of a continuous feature that nothing pushes holds its new value instead, so that a
    box can end exactly at a tree's threshold.

    Attributes
    ----------
    columns : each axis's feature.
    unit : the spacing on each axis, or 0 where it is continuous.
    stay : for each row and axis, the place at which it takes no step.
    """

    def __init__(self, options: Options) -> None:
        applicants = options.problem.applicants
        self._start = options.start
        self._lots = [lot.some for lot in options.lots]
        self.counts_steps = any(states.rules.counts_steps for states, _, _ in self._lots)
        unit = np.zeros(len(applicants.names))
        is_pushed = np.zeros(len(unit), dtype=bool)
        steps = np.zeros((2, *self._start.shape))
        for states, rows, state in self._lots:
            unit[states.columns] = states.rules.unit
            steps[:, rows[:, None], states.columns] = states.least[state], states.most[state]
        for block in applicants.blocks:
            rules = block.rules(np.zeros(len(block.columns), dtype=bool))
            is_pushed[block.columns] = rules.per_unit.any(axis=0)
        self.columns = np.flatnonzero(steps.any(axis=(0, 1)))
        self.unit = unit[self.columns]
        self._is_pushed = is_pushed[self.columns]
        self._holds_value = (self.unit == 0) & ~self._is_pushed
        self.stay = np.where(self._holds_value, np.nan_to_num(self._start[:, self.columns]), 0)

        self._ends = steps[:, :, self.columns]
        for states, rows, state in self._lots:
            values = states.spans(states.least[state], states.most[state], state)
            steps[:, rows[:, None], states.columns] = values
        moves = (self._ends[0] < self._ends[1]) & self._holds_value
        self._ends = np.where(moves, steps[:, :, self.columns], self._ends + self.stay)

    def whole(self, rows: Rows) -> Boxes:
        return Boxes(rows, *self._ends[:, rows])

    def values(self, boxes: Boxes) -> tuple[Points, Points]:
        """The least and the most of each feature in each box, apart from the derived ones."""
        ends = np.array([self._start[boxes.rows]] * 2)
        for states, at, state, least, most in self._by_block(boxes):
            if states.rules.unit.any() or len(states.columns) > 1:  # or its axis holds the value
                ends[:, at[:, None], states.columns] = states.spans(least, most, state)
        ends[:, :, self.columns[self._holds_value]] = np.array(boxes[1:])[:, :, self._holds_value]
        low, high = np.where(np.isnan(self._start[boxes.rows]), np.nan, ends)
        return low, high

    def may_be_reached(self, boxes: Boxes) -> Array:
        """False for a box in which every point breaks a rule."""
        may_hold = np.ones(len(boxes.rows), dtype=bool)
        for states, at, state, least, most in self._by_block(boxes):
            noise = states.rules.noise(states.start[state], np.fmax(-least, most))
            may_step = (most >= states.first[state] - noise) & (least <= states.last[state] + noise)
            may_hold[at] &= (may_step | (least <= 0) & (most >= 0)).all(axis=1)
            if not states.rules.are_only_bounds:
                may_hold[at] &= states.rules.might_hold(states.start[state], least, most)
        return may_hold

    def least_cost(self, boxes: Boxes, costs: Costs) -> Array:
        total = np.zeros(len(boxes.rows))
        for states, at, state, least, most in self._by_block(boxes):
            total[at] += costs.of(states, np.clip(0, least, most), state)
        return total

    def corners(self, boxes: Boxes, side: Array) -> tuple[Points, Array]:
        """A point of each box, and whether it is reachable.

        On each axis it is the low end where ``side`` is below 0, the high end where that is above,
        and else the place nearest to staying.
        """
        stay = self.stay[boxes.rows]
        place = np.select([side < 0, side > 0], boxes[1:], stay.clip(*boxes[1:]))
        # A step that only rounding could tell from none would be lost.
        tiny = EDGE_PRECISION * np.fmax(np.abs(self._start[boxes.rows][:, self.columns]), 1)
        is_tiny = (np.abs(place - stay) < tiny) & (self.unit == 0)
        place = np.where(is_tiny, stay + np.sign(place - stay) * tiny, place).clip(*boxes[1:])
        points = self._start[boxes.rows]
        is_reached = np.ones(len(points), dtype=bool)
        for states, at, state, own, _ in self._by_block(Boxes(boxes.rows, place, place)):
            points[at[:, None], states.columns] = states.move(own, state)
            is_reached[at] &= states.allows(own, state)
        is_value = self._holds_value & (place != stay)
        points[:, self.columns] = np.where(is_value, place, points[:, self.columns])
        return points, is_reached

    def middles(
        self, boxes: Boxes, cuts: Mapping[int, Array], at_stay: bool
    ) -> tuple[Array, Array]:
        """For each box and axis, where its low half ends and where its high half begins.

        That is at the middle one of the feature's ``cuts``, if the box holds any. With ``at_stay``,
        staying is first parted from the steps.
        """
        _, low, high = boxes
        middle = low / 2 + high / 2
        for axis in np.flatnonzero(~self._is_pushed):
            if len(some := cuts.get(self.columns[axis], ())):
                start = self._start[boxes.rows, self.columns[axis]]
                shift = 0 if self._holds_value[axis] else start
                first, last = np.searchsorted(some, [low[:, axis] + shift, high[:, axis] + shift])
                median = np.take(some, (first + last - 1) // 2, mode="clip") - shift
                middle[:, axis] = np.where(first < last, median, middle[:, axis])
        stay = self.stay[boxes.rows]
        if at_stay:
            beside = np.where(self.unit, stay - self.unit / 2, np.nextafter(stay, -np.inf))
            holds_stay = (low <= stay) & (stay <= high)
            middle = np.where(holds_stay, np.where(low < stay, beside, stay), middle)
        unit = np.where(self.unit, self.unit, 1)
        count = np.floor(middle / unit).clip(np.rint(low / unit), np.rint(high / unit) - 1)
        middle = middle.clip(low, np.nextafter(high, -np.inf))
        return (
            np.where(self.unit, count * unit, middle),
            np.where(self.unit, (count + 1) * unit, np.nextafter(middle, np.inf)),
        )

    def _by_block(self, boxes: Boxes) -> Iterator[tuple[States, Array, Array, OwnSteps, OwnSteps]]:
        """For each lot: the places of the boxes in it, their states, and their own steps."""
        least, most = np.zeros((2, len(boxes.rows), self._start.shape[1]))
        least[:, self.columns] = boxes.low - self.stay[boxes.rows]
        most[:, self.columns] = boxes.high - self.stay[boxes.rows]
        for states, rows, state in self._lots:
            state = places_among(len(self._start), rows, state)[boxes.rows]
            if len(at := np.flatnonzero(state >= 0)):
                cells = at[:, None], states.columns
                yield states, at, state[at], least[cells], most[cells]
