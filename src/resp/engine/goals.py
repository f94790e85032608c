"""What "best" can mean, and the best point so far of each row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from resp.arrays import Array, Points, Rows, best_of_each
from resp.engine.blocks.costs import Costs
from resp.engine.options.options import Options
from resp.engine.problem.asking import Found, Tick
from resp.precision import LONG_ROUNDING

# A bound's best point may break a rule between independent options, or be one of too many ties.
TOO_LOOSE = "Bounds on the model's output did not settle it."


class Goal:
    """Gives each point a cost. The best point is the one that costs least."""

    lowest = 0.0  # nothing can cost less

    def cost(self, options: Options, rows: Rows, points: Points) -> Array:
        return np.zeros(len(rows))


class AnyApproved(Goal):
    """A verdict: all approved points are equally good."""


@dataclass
class NoneApproved(Goal):
    """A verdict by bounds alone, where the options are no person's and the model is not asked."""

    branches: int
    opened: int = 0  # by all rows together, as the solver reports


@dataclass
class Cheapest(Goal):
    """The cheapest approved point, given a ``known`` one for each row.

    ``singles`` gives each row's cheapest action on one feature, and whether nothing can beat it.
    """

    costs: Costs
    known: Points
    singles: Callable[[], tuple[Points, Array]]

    def cost(self, options: Options, rows: Rows, points: Points) -> Array:
        cost = options.cost(self.costs, rows, points)
        return np.where(options.hides_a_step(rows, points), np.inf, cost)


class Highest(Goal):
    """The highest margin among the points that meet the knock-outs, approved or not."""

    lowest = -np.inf

    def cost(self, options: Options, rows: Rows, points: Points) -> Array:
        cost = np.full(len(rows), np.inf)
        at = np.flatnonzero(options.reaches(rows, points))
        cost[at] = -options.problem.margin(rows[at], points[at])
        return cost


class Best:
    """What is known of each row. Solvers improve it in turn.

    Attributes
    ----------
    points : the best point so far.
    cost : what the goal makes of it. It is infinite if there is none.
    is_proven : whether nothing is better. With no point, that is a proof that none exists.
    evidence : how that was shown; or else what was tried, and what would settle the row.
    """

    def __init__(self, options: Options, goal: Goal, tick: Tick = int) -> None:
        self.options = options
        self.goal = goal
        self.points = options.start.copy()
        self.cost = np.full(len(options), np.inf)
        self.evidence = np.full(len(options), "", dtype=object)
        self.n_ticked = 0
        self._tick = tick
        every = np.arange(len(options))
        if isinstance(goal, Cheapest):
            self.points = goal.known.copy()
            self.cost = options.cost(goal.costs, every, self.points)
        self.is_proven = self.cost <= goal.lowest
        if isinstance(goal, Highest):
            self.offer(every, options.start)
            if options.is_read.any():
                self.is_proven = (options.margins.base == -np.inf) & options.is_read

    @property
    def is_found(self) -> Array:
        return self.cost < np.inf

    def offer(self, rows: Rows, points: Points, *ties: Array, evidence: str = "") -> None:
        """Keep the points that are better. If the goal needs approval, the model has given it."""
        cost = self.goal.cost(self.options, rows, points)
        kept = best_of_each(rows, cost, *ties)
        kept = kept[cost[kept] < self.cost[rows[kept]]]
        rows = rows[kept]
        self.points[rows] = points[kept]
        self.cost[rows] = cost[kept]
        self.evidence[rows] = evidence
        self.is_proven[rows] |= cost[kept] <= self.goal.lowest

    def accept(self, found: Mapping[int, Found]) -> None:
        for evidence in {each.evidence for each in found.values()}:
            some = {row: each.point for row, each in found.items() if each.evidence == evidence}
            self.offer(np.array(list(some)), np.array(list(some.values())), evidence=evidence)

    def bound(self, rows: Rows, least_cost: Array) -> None:
        """No approved point costs less than this, which proves those that cost about as much."""
        cost = self.cost[rows]
        is_near = least_cost >= cost * (1 - LONG_ROUNDING)
        if isinstance(self.goal, Cheapest) and (~is_near & self.options.is_unlisted[rows]).any():
            excess = self.options.allowed_excess(self.goal.costs, self.points)[rows]
            is_near |= (cost - least_cost <= excess) & self.options.is_unlisted[rows]
        self.is_proven[rows] |= is_near

    def prove(self, row: int, evidence: str) -> None:
        self.is_proven[row] = True
        self.evidence[row] = evidence

    def doubt(self, rows: Rows | int, evidence: str) -> None:
        for row in np.ravel(rows).tolist():
            self.evidence[row] = f"{self.evidence[row]} {evidence}".lstrip()

    def tick(self, count: int) -> None:
        """Count more rows as done, for a progress bar."""
        self.n_ticked += count
        self._tick(count)
