"""A state is the starting values of one block. Many rows share one, and its steps too."""

import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from resp.actions.ranges import Ranges, ranges_within
from resp.actions.rule_set import extremes
from resp.arrays import Array, Columns, Members, OwnSteps, StateIds, unroll
from resp.engine.blocks.block_rules import BlockRules
from resp.engine.blocks.ranges import tightened
from resp.precision import CLEARANCE, LONG_ROUNDING, snap

T = TypeVar("T")


@dataclass(frozen=True)
class States:
    """Distinct starting values of one block, and the range of own steps from each.

    Each matrix has a line for each state, and a column for each of the block's features.
    Rules may still forbid steps within the ranges.

    Attributes
    ----------
    first, last : an own step is 0, or lies between these.
    least, most : the same range, stretched to take in 0.
    fall, rise : the extremes of the whole change, with what links push in.
    declared_first, declared_last : the range by the feature's own limits, before any rule.
    """

    rules: BlockRules
    columns: Columns  # where the block's features stand among all features
    start: Array
    first: Array
    last: Array
    fall: Array
    rise: Array
    declared_first: Array
    declared_last: Array
    _done: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls, rules: BlockRules, columns: Columns, start: Array, limits: Array | None = None
    ) -> "States":
        """``limits`` holds, by state, the most that formulas let each member fall and rise."""
        least, most = rules.step_limits
        if limits is not None:
            least = np.fmax(least, -limits[:, 0])
            most = np.fmin(most, limits[:, 1])
        declared = ranges_within(rules, start, least, most)
        ranges = tightened(rules, start, declared)
        return cls(rules, columns, start, *ranges, declared.first, declared.last)

    def __len__(self) -> int:
        return len(self.start)

    def once(self, work: Callable[..., T], *settings: Hashable) -> T:
        """``work(self, *settings)``. A lone state, which its block keeps, remembers the result."""
        if len(self) > 1:
            return work(self, *settings)
        if (key := (work, settings)) not in self._done:
            self._done[key] = work(self, *settings)
        return self._done[key]

    def take(self, which: StateIds | list[int]) -> "States":
        if len(self) == len(which) == 1 and np.asarray(which).dtype.kind != "b":
            return self
        parts = (self.start, *self.ranges, self.declared_first, self.declared_last)
        return States(self.rules, self.columns, *(part[which] for part in parts))

    @property
    def ranges(self) -> Ranges:
        return Ranges(self.first, self.last, self.fall, self.rise)

    @property
    def least(self) -> Array:
        return self.first.clip(max=0)

    @property
    def most(self) -> Array:
        return self.last.clip(min=0)

    @property
    def reach(self) -> Array:
        """The width of each feature's own steps, by its own limits."""
        return self.declared_last.clip(min=0) - self.declared_first.clip(max=0)

    @cached_property
    def n_steps(self) -> Array:
        """How many own steps other than 0 each feature has: infinite if it is continuous."""
        unit = self.rules.unit
        width = self.last - self.first
        misses_zero = (self.first > 0) | (self.last < 0)
        count = np.rint(width / np.where(unit, unit, 1)) + misses_zero
        return np.where((unit == 0) & (width > 0), np.inf, count)

    def list_steps(self, state: StateIds, member: Members) -> tuple[Array, Array]:
        """Each own step other than 0 for pairs of a state and a feature, with its pair."""
        pair, number = unroll(self.n_steps[state, member])
        first = self.first[state, member][pair]
        unit = self.rules.unit[member][pair]
        multiple = np.rint(first / np.where(unit, unit, 1)) + number
        multiple += (first <= 0) & (multiple >= 0)  # skip the step of 0
        return pair, np.where(unit, multiple * unit, first)

    def move(self, own: OwnSteps, state: StateIds | None = None) -> Array:
        """The block's new values after these own steps, by default from the only state."""
        return self.rules.move(self.start if state is None else self.start[state], own)

    def after(self, member: int, changes: Array, state: StateIds) -> Array:
        """One feature's values after these changes."""
        if self.rules.whole[member]:
            return self.start[state, member] + changes
        own = np.zeros((len(changes), len(self.columns)))
        own[:, member] = changes
        return self.move(own, state)[:, member]

    def spans(self, least: OwnSteps, most: OwnSteps, state: StateIds) -> tuple[Array, Array]:
        """The least and the most new value of each feature, for own steps between these."""
        rules = self.rules
        low = self.move(least, state)
        high = self.move(most, state)
        if (is_pushed := rules.per_unit.any(axis=0)).any():
            start = self.start[state]
            fall, rise = extremes(*rules.with_stops(start, least, most), rules.effect)
            furthest = np.fmax(-least, most) @ np.abs(rules.effect)
            noise = rules.noise(start, furthest) * (furthest > 0)
            ends = start + [np.fmax(fall, self.fall[state]), np.fmin(rise, self.rise[state])]
            ends = np.where(rules.whole, np.rint(ends), ends + [-noise, noise])
            ends = ends.clip(np.fmin(start, rules.bounds[0]), np.fmax(start, rules.bounds[1]))
            low, high = np.where(is_pushed, np.sort(ends, axis=0), (low, high))
        return low, high

    def changes(self, member: int) -> tuple[Array, Array, float]:
        """The extremes of a feature's changes other than 0, and their spacing (0 if continuous)."""
        rules = self.rules
        fall = self.fall[:, member]
        rise = self.rise[:, member]
        if not rules.per_unit[:, member].any():
            return self.first[:, member], self.last[:, member], rules.unit[member]
        if not rules.whole[member]:
            return fall, rise, 0
        noise = np.fmin(LONG_ROUNDING * (rise - fall), 1 / CLEARANCE)
        return np.ceil(fall - noise), np.floor(rise + noise), 1

    def allows(self, own: OwnSteps, state: StateIds | None = None) -> Array:
        """Whether these own steps lead to reachable points, by default from the first state."""
        state = np.zeros(len(own), dtype=int) if state is None else state
        start = self.start[state]
        noise = self.rules.noise(start, own @ self.rules.effect)
        fits = np.abs(own - snap(own, self.rules.unit)) <= noise
        fits &= own >= self.declared_first[state] - noise
        fits &= own <= self.declared_last[state] + noise
        rules_hold = self.rules.holds(start, self.rules.move(start, own)).all(axis=1)
        return (fits | (own == 0)).all(axis=1) & rules_hold

    def random(self, state: int, seed: int, purpose: str) -> np.random.Generator:
        """A generator that depends on this state alone, not on the other rows in the batch."""
        name = zlib.crc32(" ".join((purpose, *self.rules.names)).encode())
        bits = (np.nan_to_num(self.start[state]) + 0.0).view(np.uint64)
        return np.random.default_rng([seed, name, *bits.tolist()])
