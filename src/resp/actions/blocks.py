"""Constraints split the features into blocks, and a reachable set is the product of theirs."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from resp.actions.constraints import Constraint
from resp.actions.features import Feature
from resp.actions.ranges import Ranges, ranges_within, tightened
from resp.actions.system import System
from resp.arrays import Array, distinct, unroll
from resp.precision import snap


@dataclass(frozen=True)
class States:
    """Distinct starting values of one block, and the range of own steps from each.

    ``first``, ``last``, ``fall`` and ``rise`` are as in ``Ranges``. Rules may still forbid
    steps within them.
    """

    system: System
    columns: Array  # where the block's features stand among all features
    start: Array
    first: Array
    last: Array
    fall: Array
    rise: Array
    declared_first: Array  # the range by each feature's own limits, before any rule
    declared_last: Array

    @classmethod
    def of(cls, system: System, columns: Array, start: Array) -> "States":
        least, most = np.array([feature.step_limits for feature in system.features]).T
        declared = ranges_within(system, start, least, most)
        ranges = tightened(system, start, declared)
        return cls(system, columns, start, *ranges, declared.first, declared.last)

    def __len__(self) -> int:
        return len(self.start)

    def take(self, which: Array | list[int]) -> "States":
        parts = (self.start, *self.ranges, self.declared_first, self.declared_last)
        return States(self.system, self.columns, *(part[which] for part in parts))

    def near(self, factor: float) -> "States":
        """The same states, with no step of more than ``factor`` times the value, or times 1."""
        limit = factor * np.fmax(np.abs(self.start), np.fmax(self.system.unit, 1))
        first, last = np.fmax(self.first, -limit), np.fmin(self.last, limit)
        return replace(self, **ranges_within(self.system, self.start, first, last)._asdict())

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
        unit, width = self.system.unit, self.last - self.first
        misses_zero = (self.first > 0) | (self.last < 0)
        count = np.rint(width / np.where(unit, unit, 1)) + misses_zero
        return np.where((unit == 0) & (width > 0), np.inf, count)

    def list_steps(self, state: Array, j: Array) -> tuple[Array, Array]:
        """Each own step other than 0 for pairs of a state and a feature, with its pair."""
        pair, place = unroll(self.n_steps[state, j])
        first, unit = self.first[state, j][pair], self.system.unit[j][pair]
        steps = np.rint(first / np.where(unit, unit, 1)) + place
        steps += (first <= 0) & (steps >= 0)
        return pair, np.where(unit, steps * unit, first)

    def allows(self, own: Array, state: Array | None = None) -> Array:
        """Whether these own steps lead to reachable points, by default from the first state."""
        state = np.zeros(len(own), dtype=int) if state is None else state
        start = self.start[state]
        noise = self.system.noise(start, own @ self.system.effect)
        fits = np.abs(own - snap(own, self.system.unit)) <= noise
        fits &= own >= self.declared_first[state] - noise
        fits &= own <= self.declared_last[state] + noise
        rules_hold = self.system.holds(start, self.system.move(start, own)).all(axis=1)
        return (fits | (own == 0)).all(axis=1) & rules_hold

    def random(self, state: int, seed: int, purpose: str) -> np.random.Generator:
        """A generator that depends on this state alone, not on the other rows in the batch."""
        name = zlib.crc32(" ".join((purpose, *self.system.names)).encode())
        bits = (np.nan_to_num(self.start[state]) + 0.0).view(np.uint64)
        return np.random.default_rng([seed, name, *bits.tolist()])


class Block:
    """Features that constraints connect, directly or through others."""

    def __init__(
        self, features: Mapping[str, Feature], constraints: Sequence[Constraint], columns: Array
    ) -> None:
        self.features, self.constraints, self.columns = features, constraints, columns
        self.mutable = [name for name, feature in features.items() if feature.mutable]
        self._systems: dict[bytes, System] = {}

    def system(self, frozen: Array) -> System:
        key = frozen.tobytes()
        if key not in self._systems:
            self._systems[key] = System(self.features, self.constraints, frozen)
        return self._systems[key]

    def states(self, values: Array, frozen: Array) -> Iterator[tuple[States, Array, Array]]:
        """For each pattern of frozen features: its states, its rows, and each row's state."""
        values, frozen = values[:, self.columns], frozen[:, self.columns]
        examples, pattern = distinct(frozen.T[frozen.any(axis=0)])
        for index, example in enumerate(examples):
            rows = np.flatnonzero(pattern == index)
            first, state = distinct(values[rows].T)
            system = self.system(frozen[example])
            yield States.of(system, self.columns, values[rows[first]]), rows, state


def find_blocks(features: Mapping[str, Feature], constraints: Sequence[Constraint]) -> list[Block]:
    """The blocks in which something can move or break.

    Features and constraints are sorted, so that the order in which they were given changes
    nothing. Columns count in the sorted order of the names.
    """
    names = sorted(features)
    groups = DisjointSet(names)
    for constraint in constraints:
        for name in constraint.names:
            groups.merge(constraint.names[0], name)
    ordered = sorted(constraints, key=lambda item: json.dumps(meaning(item), sort_keys=True))
    blocks = []
    for members in sorted(map(sorted, groups.subsets())):
        inside = [constraint for constraint in ordered if constraint.names[0] in members]
        if inside or features[members[0]].mutable:
            columns = np.array([names.index(name) for name in members])
            blocks.append(Block({name: features[name] for name in members}, inside, columns))
    return blocks


def meaning(entry: Feature | Constraint) -> dict[str, object]:
    """An entry without the words that are there for people."""
    return {key: value for key, value in entry.to_dict().items() if key not in ("label", "why")}
