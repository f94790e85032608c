"""One row's choices and the model's margin, as a single mixed-integer program."""

from typing import NamedTuple

import numpy as np

from resp.actions.program import Program, Steps
from resp.arrays import Array, distinct
from resp.precision import OBJECTIVE_SIZE, SOLVER_NOISE, SOLVER_TOLERANCE
from resp.search.choices import Options
from resp.search.costs import Costs
from resp.search.linear import Sum
from resp.search.trees import Boxes

WHOLE_UP_TO = 10_000  # a feature with more steps is solved as continuous, and then rounded


class Goal(NamedTuple):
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


class Encoding:
    """A binary pick for each option, and the own steps of each block that is not listed.

    With a ``margin`` of 0 the program holds every approved point, and a few on the edge that
    are not. With a positive one it keeps that far inside. ``denied`` rules out earlier picks.
    ``staying`` is the program of the actions alone, with no step taken.
    """

    def __init__(
        self, model: Sum | Boxes, goal: Goal | None, denied: list[list[int]], margin: float
    ):
        if isinstance(model, Boxes):
            model.split_ranges()
        self.model, self.choices, self.program = model, model.choices, Program()
        self.steps = {
            id(part): Steps(self.program, part.state, WHOLE_UP_TO, margin)
            for part in self.choices.parts
            if part.own is None
        }
        self.picks: dict[int, Array] = {}
        for at, options in enumerate(self.choices.options):
            if isinstance(model, Boxes) or not options.is_range:
                self.picks[at] = self.program.add_variables(len(options.new), whole=True)
                self.program.add_rows(1, [(0, self.picks[at], 1.0)], 1, 1)
                if options.part.own is None:
                    self._tie_to_steps(at, options, margin)
        stepping = [steps.variables for steps in self.steps.values()]
        self.staying = self.program.with_zeros(np.concatenate([np.zeros(0, int), *stepping]))
        for picks in denied:
            self.program.add_rows(1, [(0, np.array(picks, int), 1.0)], -np.inf, len(picks) - 1)

        gains, spread = self._sum(model) if isinstance(model, Sum) else self._leaves(model)
        need = -model.base + (model.tolerance + margin * spread if margin else -model.tolerance)
        self.gains, self.spread = gains, (spread := spread or 1.0)
        self.program.add_rows(
            1, [(0, v, gain / spread) for v, gain in gains], need / spread - SOLVER_NOISE, np.inf
        )

        self.most_cost = 0.0
        terms = self._costs(goal) if goal else []
        if not goal and isinstance(model, Sum):  # the best point is the likeliest to be confirmed
            terms = [(variables, -gain / spread) for variables, gain in gains]
        self.objective = np.zeros(len(self.program.names))
        for variables, weights in terms:
            np.add.at(self.objective, variables, weights)

    def point(self, solution: Array) -> Array:
        picks = [
            solution[self.picks[at]].argmax() if at in self.picks else 0
            for at in range(len(self.choices.options))
        ]
        point = self.choices.points(np.array([picks], dtype=int))
        for steps in self.steps.values():
            own = steps.own(solution)[None]
            point[:, steps.states.columns] = steps.system.move(steps.states.start, own)
        return point

    def settled_picks(self, solution: Array) -> list[int] | None:
        """The picks of a denied solution, if the model must deny every point that shares them."""
        margin = self.model.base + sum(solution[v] @ gain for v, gain in self.gains)
        if margin > self.model.tolerance + SOLVER_TOLERANCE * self.spread:
            return None  # this is no tie, so the denial contradicts what we read of the model
        point, picks = self.point(solution), []
        for at, options in enumerate(self.choices.options):
            if at not in self.picks:
                return None
            pick = solution[self.picks[at]].argmax()
            seen, meant = point[0, options.columns], options.new[pick]
            if isinstance(self.model, Boxes) and options.is_range:
                seen, meant = (np.searchsorted(self.model.edges[at], v) for v in (seen, meant))
            if (seen != meant).any():
                return None
            picks.append(int(self.picks[at][pick]))
        return picks if self.choices.reaches(point).all() else None

    def _tie_to_steps(self, at: int, options: Options, margin: float) -> None:
        """The feature's new value lies in the cell of the option picked."""
        steps, j = self.steps[id(options.part)], options.features[0]
        fall, rise = steps.states.fall[0, j], steps.states.rise[0, j]
        low = high = options.new[:, 0] - options.new[0, 0]
        if isinstance(self.model, Boxes) and options.is_range:
            edges = self.model.edges[at]
            cell, ends = (
                np.searchsorted(edges, options.new[:, 0]),
                np.r_[-np.inf, edges - options.new[0, 0], np.inf],
            )
            inset = margin * (rise - fall)
            low, high = (
                np.fmin(low, (ends[cell] + inset).clip(fall)),
                np.fmax(high, (ends[cell + 1] - inset).clip(max=rise)),
            )
        change = (0, steps.variables, steps.change(j) / (rise - fall))
        self.program.add_rows(1, [change, (0, self.picks[at], -low / (rise - fall))], 0, np.inf)
        self.program.add_rows(1, [change, (0, self.picks[at], -high / (rise - fall))], -np.inf, 0)

    def _sum(self, model: Sum) -> tuple[list[tuple[Array, Array]], float]:
        gains = []
        for at, (options, gain) in enumerate(zip(self.choices.options, model.gains, strict=True)):
            if at in self.picks:
                gains.append((self.picks[at], gain))
            else:
                steps, values = self.steps[id(options.part)], options.new[:, 0]
                slope = (gain[values.argmax()] - gain[values.argmin()]) / np.ptp(values)
                gains.append((steps.variables, slope * steps.change(options.features[0])))
        return gains, sum(np.ptp(gain) for gain in model.gains)

    def _leaves(self, model: Boxes) -> tuple[list[tuple[Array, Array]], float]:
        """One leaf from each tree, and only where the picks lie in its box."""
        program = self.program
        leaves = program.add_variables(len(model.value))
        program.add_rows(model.tree.max() + 1, [(model.tree, leaves, 1.0)], 1, 1)
        for at, picks in self.picks.items():
            for axis, ranks in zip(model.axes[at], model.ranks[at].T, strict=True):
                # above[i] is 1 when the rank picked is at least levels[i].
                levels, level = np.unique(ranks, return_inverse=True)
                above, rows = (
                    program.add_variables(len(levels) + 1, most=np.r_[np.ones(len(levels)), 0]),
                    np.arange(len(levels)),
                )
                program.add_rows(
                    len(levels),
                    [(rows, above[:-1], 1.0), (rows, above[1:], -1.0), (level, picks, -1.0)],
                    0,
                    0,
                )
                first, past = (
                    np.searchsorted(levels, model.low[:, axis]),
                    np.searchsorted(levels, model.high[:, axis], "right"),
                )
                for bound, tight, sign, limit in (
                    (first, first > 0, -1.0, 0),
                    (past, past < len(levels), 1.0, 1),
                ):
                    example, group = distinct([model.tree[tight], bound[tight]])
                    side = (np.arange(len(example)), above[bound[tight][example]], sign)
                    program.add_rows(
                        len(example), [(group, leaves[tight], 1.0), side], -np.inf, limit
                    )
        upper, lower, _, _ = model.bounds(np.arange(len(leaves)))
        return [(leaves, model.value)], upper - lower

    def _costs(self, goal: Goal) -> list[tuple[Array, Array]]:
        costs, terms = goal.costs, []
        for part in self.choices.parts:
            fee, price = (rate[0] for rate in costs.rates(part.state))
            reach = np.fmax(-part.state.least[0], part.state.most[0])
            self.most_cost += price @ reach
            if part.own is None:
                steps = self.steps[id(part)]
                free, rows = steps.free, np.arange(len(steps.free))
                # size is the step as a share of the largest, and moved is 1 unless that is 0.
                size, moved = (
                    self.program.add_variables(len(free), whole=w) for w in (False, True)
                )
                share = steps.scale / np.where(reach, reach, 1)[free]
                for sign in (1, -1):
                    self.program.add_rows(
                        len(free),
                        [(rows, size, 1.0), (rows, steps.variables, sign * share)],
                        0,
                        np.inf,
                    )
                self.program.add_rows(
                    len(free), [(rows, moved, 1.0), (rows, size, -1.0)], 0, np.inf
                )
                terms += [(moved, goal.capped(fee[free])), (size, (price * reach)[free])]
        for at, options in enumerate(self.choices.options):
            if options.part.own is not None:
                cost = costs.of(options.part.state, options.part.own)
                terms.append((self.picks[at], goal.capped(cost)))
        return [(variables, cost / goal.unit) for variables, cost in terms]
