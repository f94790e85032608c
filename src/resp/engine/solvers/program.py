"""One row's options and the model's approval, as a single mixed-integer program."""

from collections.abc import Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from resp.arrays import Array, Points, laid_end_to_end, unroll
from resp.engine.blocks.costs import Costs
from resp.engine.options.lists import points_at
from resp.engine.reach.steps import StepVariables, values_of
from resp.engine.solvers.program_leaves import leaves_agree_with_picks, sums_by
from resp.engine.solvers.row_margin import Forest, RowMargin
from resp.precision import OBJECTIVE_SIZE, SOLVER_NOISE, SOLVER_TOLERANCE

WHOLE_UP_TO = 10_000  # a feature with more steps is solved as continuous, and then rounded

Constraints = list[cp.Constraint]


class Objective(NamedTuple):
    """Find the cheapest point, given that one is known at the cost ``to_beat``, above 0."""

    costs: Costs
    to_beat: float

    @property
    def unit(self) -> float:
        """The cost that counts as 1 in the objective."""
        return self.to_beat / OBJECTIVE_SIZE

    def capped(self, cost: Array) -> Array:
        """A dearer choice loses anyway, and its full price would drown the others."""
        return np.fmin(cost, 2 * self.to_beat)


class ApprovalProgram:
    """A binary pick for each option, and the own steps of each block that is not listed.

    With an ``inset`` of 0 the program holds every approved point, and a few on the edge that
    are not. With a positive one it keeps that far inside, as a share of each range.

    Attributes
    ----------
    actions : the constraints that say what the person can do.
    approval : those that say what the model needs. The last asks for a margin that is enough.
    gain : the margin less its base, as a share of the most that it can vary.
    """

    def __init__(self, margin: RowMargin, inset: float) -> None:
        self.margin = margin
        self.inset = inset
        self.lists = [term.lists for term in margin.terms]
        self.steps = [StepVariables(state, WHOLE_UP_TO, inset) for state in margin.unlisted]
        # Along a range a linear margin is straight, so it follows from the steps with no picks.
        picked = [
            at
            for at, term in enumerate(margin.terms)
            if margin.forest or term.lists.unit is None or term.level.any()
        ]
        # One vector holds the picks of all lists, since CVXPY's time grows with each expression.
        sizes = np.array([len(self.lists[at].owner) for at in picked], dtype=int)
        self.places = dict(zip(picked, laid_end_to_end(sizes), strict=True))
        self.pick = cp.Variable(max(1, sizes.sum()), boolean=True, name="pick")
        self.actions = list(self._actions())
        on_leaves: Constraints = []
        if (forest := margin.forest) is None:
            gain, spread = self._linear_gain()
        elif len(forest.value):
            leaf = cp.Variable(len(forest.value), name="leaf")
            gain = forest.value @ leaf
            spread = forest.spread
            on_leaves = list(self._one_leaf_a_tree(forest, leaf))
        else:
            gain = self._of_picks({})
            spread = 0
        self.spread = spread or 1.0
        self.gain = gain / self.spread
        needed = margin.tolerance + inset * spread if inset else -margin.tolerance
        enough = self.gain >= (needed - margin.base) / self.spread - SOLVER_NOISE
        failing = {at: np.isinf(margin.terms[at].level) for at in self.places}
        knock_outs = [self._of_picks(failing) == 0] if any(map(np.any, failing.values())) else []
        self.approval = [*on_leaves, *knock_outs, enough]

    def staying(self) -> Constraints:
        return [steps.variables == 0 for steps in self.steps]

    def anything_but(self, picks: Array) -> cp.Constraint:
        """Rule out one combination of picks."""
        chosen = [places[picks[at]] for at, places in self.places.items()]
        return cp.sum(self.pick[chosen]) <= len(chosen) - 1

    def cost(self, goal: Objective) -> tuple[cp.Expression, Constraints]:
        """The action's cost in the goal's unit, and the constraints that define it."""
        of_options = {
            at: goal.capped(lists.cost(goal.costs))
            for at, lists in enumerate(self.lists)
            if lists.own is not None
        }
        total = self._of_picks(of_options)
        constraints = []
        for steps in self.steps:
            fee, price = (rate[0] for rate in goal.costs.rates(steps.state))
            size = cp.Variable(len(steps.least), name="size")  # as a share of the largest step
            moved = cp.Variable(len(steps.least), boolean=True, name="moved")
            share = cp.multiply(
                steps.scale / np.where(steps.largest, steps.largest, 1), steps.variables
            )
            constraints += [size >= share, size >= -share, moved >= size]
            total += goal.capped(fee) @ moved + price * steps.largest @ size
        return total / goal.unit, constraints

    def point(self) -> Points:
        """The point that the variables hold after a solve, as a matrix of one line."""
        point = points_at(self.margin.start, self.lists, self._picked()[None])
        for steps in self.steps:
            point[:, steps.state.columns] = steps.state.move(steps.solution())
        return point

    def tied_picks(self) -> Array | None:
        """The picks of a solution at the cut-off, if the model sees all points with them alike."""
        margin = self.margin.base + float(values_of(self.gain)) * self.spread
        if margin > self.margin.tolerance + SOLVER_TOLERANCE * self.spread:
            return None  # this is no tie, so a denial would contradict what we read of the model
        if any(term.slope for term in self.margin.terms):
            return None
        point = self.point()
        picks = self._picked()
        for at in self.places:
            lists = self.lists[at]
            new = point[0, lists.columns]
            if ((new < lists.low[picks[at]]) | (new > lists.high[picks[at]])).any():
                return None
        return picks

    def _picked(self) -> Array:
        """The option picked from each list. One without picks stays."""
        picks = np.zeros(len(self.lists), dtype=int)
        for at, places in self.places.items():
            picks[at] = values_of(self.pick)[places].argmax()
        return picks

    def _of_picks(self, by_list: dict[int, Array]) -> cp.Expression:
        """Given a number for each option of some lists, the sum of those of the options picked."""
        weights = np.zeros(self.pick.size)
        for at, numbers in by_list.items():
            weights[self.places[at]] = numbers
        return weights @ self.pick

    def _actions(self) -> Iterator[cp.Constraint]:
        for steps in self.steps:
            yield from steps.constraints
        if self.places:
            list_of, _ = unroll(np.array([len(places) for places in self.places.values()]))
            yield sums_by(list_of) @ self.pick == 1
        for at in self.places:
            if self.lists[at].own is None:
                yield from self._steps_reach_the_pick(at)

    def _steps_reach_the_pick(self, at: int) -> Constraints:
        """The feature's new value is the option picked, or lies in its cell."""
        lists = self.lists[at]
        steps, member = self._steps_of(at)
        fall = steps.state.fall[0, member]
        rise = steps.state.rise[0, member]
        start = lists.start[0, 0]
        low = high = lists.typical(np.arange(len(lists.owner)))[:, 0] - start
        if lists.unit is not None:
            first = lists.low[:, 0] - start
            last = lists.high[:, 0] - start
            inset = self.inset * (rise - fall)  # from the edges between cells
            low = np.fmin(low, first + inset * (first > first.min()))
            high = np.fmax(high, last - inset * (last < last.max()))
        change = steps.change(member) / (rise - fall)
        least, most = (self._of_picks({at: end / (rise - fall)}) for end in (low, high))
        return [change >= least, change <= most]

    def _steps_of(self, at: int) -> tuple[StepVariables, int]:
        """For a list of one feature: its block's variables, and its place among them."""
        (column,) = self.lists[at].columns
        (steps,) = (steps for steps in self.steps if column in steps.state.columns)
        return steps, steps.state.columns.tolist().index(column)

    def _linear_gain(self) -> tuple[cp.Expression, float]:
        """Also the most that it can vary."""
        terms = self.margin.terms
        levels = {at: np.nan_to_num(terms[at].level, neginf=0) for at in self.places}
        total = self._of_picks(levels)
        spread = sum(map(np.ptp, levels.values()))
        for at, term in enumerate(terms):
            if term.slope:
                steps, member = self._steps_of(at)
                total += term.slope * steps.change(member)
                spread += abs(term.slope) * np.ptp([term.lists.low, term.lists.high])
        return total, spread

    def _one_leaf_a_tree(self, forest: Forest, leaf: cp.Variable) -> Iterator[cp.Constraint]:
        yield leaf >= 0
        yield sums_by(forest.tree) @ leaf == 1
        tests = [(test, places) for at, places in self.places.items() for test in forest.tests[at]]
        if tests:
            yield from leaves_agree_with_picks(tests, self.pick, forest.tree, leaf)
