"""A row's reachable set as a product: one choice from each of several lists."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from resp.actions.blocks import States
from resp.actions.listing import Method, list_points
from resp.arrays import Array
from resp.precision import CLEARANCE, LONG_ROUNDING
from resp.search.costs import Costs
from resp.search.problem import Problem

MOST_LISTED = 4_096  # points of one block, where the model's structure makes more needless


class Part(NamedTuple):
    """One block of one row: its state, and its reachable own steps if they could be listed."""

    state: States
    own: Array | None


@dataclass
class Options:
    """New values for some features of a block. The first option is to stay.

    A block that is not listed gives one ``Options`` to each of its features, as if they were
    independent. That only adds points, so a proof of ``fixed`` carries over. Where a feature
    has too many values, ``is_range`` is set and the options are to stay and its two extremes.
    """

    part: Part
    features: Array  # within the block
    new: Array
    is_range: bool = False
    # The model's inputs that come from these features, and their values under each option.
    inputs: Array = field(default_factory=lambda: np.zeros(0, dtype=int))
    encoded: Array = field(default_factory=lambda: np.zeros(0))

    @property
    def columns(self) -> Array:
        return self.part.state.columns[self.features]


class Choices(NamedTuple):
    """Everything that one row can do."""

    row: int
    start: Array
    parts: list[Part]
    options: list[Options]

    def points(self, picks: Array) -> Array:
        """The points for a matrix of picks, which has a column for each list of options."""
        points = np.tile(self.start, (len(picks), 1))
        for options, pick in zip(self.options, picks.T, strict=True):
            points[:, options.columns] = options.new[pick]
        return points

    def own_steps(self, point: Array) -> list[Array]:
        """Each part's own steps, as a matrix of one line."""
        states = (part.state for part in self.parts)
        return [s.system.own_steps(s.start, point[None, s.columns]) for s in states]

    def cost(self, costs: Costs, point: Array) -> float:
        steps = zip(self.parts, self.own_steps(point), strict=True)
        return sum(costs.of(part.state, own).item() for part, own in steps)

    def reaches(self, points: Array) -> Array:
        """Whether points built from the options obey the blocks that were not listed."""
        reached = np.ones(len(points), dtype=bool)
        for state in (part.state for part in self.parts if part.own is None):
            reached &= state.allows(state.system.own_steps(state.start, points[:, state.columns]))
        return reached


class Chooser:
    """Works out the choices of rows, listing each block's state once.

    With ``near``, it keeps to the steps of ``States.near``, so the choices prove nothing.
    """

    def __init__(self, problem: Problem, near: float | None = None) -> None:
        self.problem, self.near = problem, near
        self._known: dict[tuple[int, bytes], tuple[Part, list[Options]]] = {}
        self._values_known = 0

    def choices(self, rows: Array) -> list[Choices]:
        if (
            self._values_known * 8 > self.problem.budget.memory_mb * 2**20
            or len(self._known) > 20_000
        ):
            self._known, self._values_known = {}, 0
        choices = [Choices(row, self.problem.table.values[row], [], []) for row in rows]
        fresh: list[tuple[int, Options]] = []
        for states, places, state_of in self.problem.states(rows):
            states = states.near(self.near) if self.near else states
            keys = [(id(states.system), start.tobytes()) for start in states.start]
            new = [s for s, key in enumerate(keys) if key not in self._known]
            for s, own in zip(new, self._list(states.take(new)), strict=True):
                part = Part(states.take([s]), own)
                options = self._relax(part) if own is None else listed_options(part, own)
                self._known[keys[s]] = part, options
                self._values_known += sum(each.new.size for each in options)
                fresh += [(rows[places[(state_of == s).argmax()]], each) for each in options]
            for place, s in zip(places, state_of, strict=True):
                part, options = self._known[keys[s]]
                choices[place].parts.append(part)
                choices[place].options.extend(options)
        if fresh and self.problem.guide:
            batch = np.cumsum([len(options.new) for _, options in fresh]) // self.problem.batch_size
            for _, some in itertools.groupby(zip(batch, fresh, strict=True), lambda pair: pair[0]):
                self._encode([pair for _, pair in some])
        return choices

    def _list(self, states: States) -> list[Array | None]:
        listed: list[Array | None] = [None] * len(states)
        narrow = np.flatnonzero((states.n_steps <= self.problem.budget.steps).all(axis=1))
        if len(narrow):
            method: Method = "mip" if self.problem.method == "mip" else "grid"
            limits = self.problem.limits._replace(points=MOST_LISTED)
            for s, own in zip(
                narrow, list_points(states.take(narrow), method, limits), strict=True
            ):
                listed[s] = own
        return listed

    def _relax(self, part: Part) -> list[Options]:
        state, system, options = part.state, part.state.system, []
        for j in np.flatnonzero(state.rise[0] > state.fall[0]).tolist():
            low, high, unit = change_range(state, j)
            is_range = not unit or (high - low) / unit > self.problem.budget.steps
            changes = (
                [low, high]
                if is_range
                else np.arange(round(low / unit), round(high / unit) + 1) * unit
            )
            new = values_after(state, j, np.r_[0, changes])
            special = system.features[j].special if hasattr(system.features[j], "min") else ()
            if not is_range:
                new = new[np.r_[True, (new[1:] != new[0]) & ~np.isin(new[1:], special)]]
            options.append(Options(part, np.array([j]), new[:, None], is_range))
        return options

    def _encode(self, fresh: list[tuple[int, Options]]) -> None:
        guide = self.problem.guide
        assert guide is not None
        sizes = [len(options.new) for _, options in fresh]
        rows = np.repeat([row for row, _ in fresh], sizes)
        points, ends = self.problem.table.points(rows), np.cumsum(sizes)
        for (_, options), end, size in zip(fresh, ends, sizes, strict=True):
            points[end - size : end, options.columns] = options.new
        encoded = guide.encode(rows, points)
        for (_, options), end, size in zip(fresh, ends, sizes, strict=True):
            options.inputs = np.flatnonzero(
                (guide.feature_of[:, None] == options.columns).any(axis=1)
            )
            options.encoded = encoded[end - size : end, options.inputs]


def listed_options(part: Part, own: Array) -> list[Options]:
    """The block's points under these own steps, or nothing if it can only stay."""
    state = part.state
    features = np.flatnonzero(state.system.movable)
    new = state.system.move(state.start, own)[:, features]
    return [Options(part, features, new)] if len(own) > 1 else []


def change_range(state: States, j: int) -> tuple[float, float, float]:
    """The extremes of a feature's changes other than 0, and their spacing (0 if continuous)."""
    system = state.system
    if not system.per_unit[:, j].any():
        return state.first[0, j], state.last[0, j], system.unit[j]
    if not system.whole[j]:
        return state.fall[0, j], state.rise[0, j], 0
    fall, rise = state.fall[0, j], state.rise[0, j]
    noise = min(LONG_ROUNDING * (rise - fall), 1 / CLEARANCE)
    return np.ceil(fall - noise), np.floor(rise + noise), 1


def values_after(state: States, j: int, changes: Array) -> Array:
    own = np.zeros((len(changes), len(state.columns)))
    own[:, j] = changes
    return state.system.move(state.start, own)[:, j]
