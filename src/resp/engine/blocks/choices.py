"""A row's reachable set as a product: one option from each of several lists."""

import math
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Columns, Members, OwnSteps, Points
from resp.engine.blocks.costs import Costs
from resp.engine.blocks.states import States


class Part(NamedTuple):
    """One block of one row: its state, and its reachable own steps if they could be listed."""

    state: States
    listed: OwnSteps | None


class Options(NamedTuple):
    """New values for some features of a block. The first option is to stay.

    A block that is not listed gives one ``Options`` to each of its features, as if they were
    independent. That only adds points, so a proof of ``fixed`` carries over. Where a feature has
    too many values, each option stands for a cell of its range, between two ``ends``.
    """

    part: Part
    members: Members
    new: Array
    ends: tuple[Array, Array] | None = None

    @property
    def columns(self) -> Columns:
        return self.part.state.columns[self.members]


class Choices(NamedTuple):
    """Everything that one row can do, and where a block is not listed, some things it cannot."""

    row: int
    start: Array
    parts: list[Part]
    options: list[Options]

    @property
    def sizes(self) -> list[int]:
        return [len(options.new) for options in self.options]

    @property
    def n_points(self) -> int:
        return math.prod(self.sizes)

    @property
    def all_listed(self) -> bool:
        return all(part.listed is not None for part in self.parts)

    def points(self, picks: Array) -> Points:
        """The points for a matrix of picks, which has a column for each list of options."""
        points = np.tile(self.start, (len(picks), 1))
        for options, pick in zip(self.options, picks.T, strict=True):
            points[:, options.columns] = options.new[pick]
        return points

    def own_steps(self, point: Array) -> list[OwnSteps]:
        """Each part's own steps, as a matrix of one line."""
        states = (part.state for part in self.parts)
        return [s.rules.own_steps(s.start, point[None, s.columns]) for s in states]

    def cost(self, costs: Costs, point: Array) -> float:
        steps = zip(self.parts, self.own_steps(point), strict=True)
        return sum(costs.of(part.state, own).item() for part, own in steps)

    def reaches(self, points: Points) -> Array:
        """Whether points built from the options obey the blocks that were not listed."""
        reached = np.ones(len(points), dtype=bool)
        for state in (part.state for part in self.parts if part.listed is None):
            reached &= state.allows(state.rules.own_steps(state.start, points[:, state.columns]))
        return reached


def listed_choices(row: int, start: Array, parts: list[Part]) -> Choices:
    """The choices of a row all of whose blocks are listed."""
    return Choices(row, start, parts, [each for part in parts for each in listed_options(part)])


def listed_options(part: Part) -> list[Options]:
    """One list with the block's points, or none if it can only stay."""
    assert part.listed is not None
    members = np.flatnonzero(part.state.rules.movable)
    new = part.state.move(part.listed)[:, members]
    return [Options(part, members, new)] if len(new) > 1 else []
