"""One state's own steps as CVXPY variables, with the block's rules as constraints on them."""

import operator
from collections.abc import Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from resp.actions.constraints import Constraint
from resp.arrays import Array, OwnSteps
from resp.blocks.states import States
from resp.precision import ROUNDING, SOLVER_NOISE, snap

RELATIONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq}


class Comparison(NamedTuple):
    """A constraint, kept in its three pieces so that it can also be printed."""

    total: cp.Expression
    relation: str
    limit: float

    def constraint(self) -> cp.Constraint:
        return RELATIONS[self.relation](self.total, self.limit)


class WrittenRule(NamedTuple):
    """One rule. If it has several alternatives, each gets a switch, and one switch must be 1."""

    origin: Constraint | str
    switches: list[cp.Variable]
    comparisons: list[Comparison]


class _Limit(NamedTuple):
    """A span that some steps would break: ``low <= total <= high``, counted from the start."""

    total: cp.Expression
    low: float
    high: float
    lowest: float  # the extremes of the total over all steps
    highest: float


class StepVariables:
    """A variable for each mutable feature of a block, whose own step is ``scale`` times that.

    A feature with more than ``whole_up_to`` steps gets a continuous variable between -1 and 1,
    which keeps the numbers in the solver's range. Like closing a strict inequality, that only
    adds points, so an infeasible program still proves that no point exists. A positive
    ``inset`` moves strict inequalities inward instead, to get a solution that obeys them.
    ``rescale`` divides each constraint by its largest weight, which suits a solver, not a reader.
    """

    def __init__(
        self, state: States, whole_up_to: float = np.inf, inset: float = 0, rescale: bool = True
    ) -> None:
        self.state, rules = state, state.rules
        self.members = members = np.flatnonzero(rules.mutable)
        least, most, unit = state.least[0, members], state.most[0, members], rules.unit[members]
        self.largest = np.fmax(-least, most)
        self.whole = (unit > 0) & (self.largest <= whole_up_to * np.where(unit, unit, 1))
        shrink = np.isfinite(whole_up_to) & (self.largest > 0)
        self.scale = np.where(self.whole, unit, np.where(shrink, self.largest, 1))
        self.least, self.most = (snap(end / self.scale, self.whole) for end in (least, most))
        self.variables = [
            cp.Variable(
                name=f"step[{rules.names[member]}]" + (f"/{scale:g}" if scale != 1 else ""),
                integer=bool(whole),
            )
            for member, scale, whole in zip(members, self.scale, self.whole, strict=True)
        ]
        self.vector = cp.hstack(self.variables)
        self.written = list(self._write_rules(inset, rescale))

    def constraints(self) -> list[cp.Constraint]:
        ranges = [self.vector >= self.least, self.vector <= self.most]
        return ranges + [each.constraint() for rule in self.written for each in rule.comparisons]

    def change(self, member: int) -> cp.Expression:
        """A feature's whole change: its own step, and what links push into it."""
        return self.scale * self.state.rules.effect[self.members, member] @ self.vector

    def solution(self) -> OwnSteps:
        """The own steps that the variables hold after a solve, each on its feature's grid."""
        values, own = np.asarray(self.vector.value), np.zeros_like(self.state.start)
        own[0, self.members] = self.scale * np.where(np.abs(values) < SOLVER_NOISE, 0, values)
        return snap(own, self.state.rules.unit).clip(self.state.least, self.state.most) + 0.0

    def _write_rules(self, inset: float, rescale: bool) -> Iterator[WrittenRule]:
        state, rules = self.state, self.state.rules
        possible = rules.might_meet(state.start, state.least, state.most)[0]
        limits = dict(self._limits(inset, rescale))
        for rule, origin in enumerate(rules.origins):
            alternatives = []
            for alternative in np.flatnonzero(rules.rule_of == rule):
                spans = np.flatnonzero(rules.alternative_of == alternative).tolist()
                if possible[spans].all():
                    alternatives.append([limits[span] for span in spans if span in limits])
            if all(alternatives):  # or else one of them holds whatever the steps
                yield _one_of(origin, alternatives)

    def _limits(self, inset: float, rescale: bool) -> Iterator[tuple[int, _Limit]]:
        state, rules = self.state, self.state.rules
        weights = self.scale[:, None] * rules.slope[self.members]
        largest_weight = np.abs(weights).max(axis=0)
        (lowest,), (highest,) = rules.sum_changes(state.least, state.most)
        (low,), (high,) = rules.room(state.start)
        slack = ROUNDING * rules.sum_sizes(state.start)[0] * ~rules.exact
        slack *= slack > SOLVER_NOISE * largest_weight  # the solver's own covers any less
        outward = np.where(rules.strict, -inset * (highest - lowest), slack)
        low, high = low - outward, high + outward
        can_break = ((lowest < low) | (highest > high)) & (lowest < highest)
        for span in np.flatnonzero(can_break).tolist():
            size = largest_weight[span] if rescale else 1
            ends = (end[span] / size for end in (low, high, lowest, highest))
            yield span, _Limit(weights[:, span] / size @ self.vector, *ends)


def _one_of(origin: Constraint | str, alternatives: list[list[_Limit]]) -> WrittenRule:
    if len(alternatives) == 1:
        return WrittenRule(origin, [], [c for limit in alternatives[0] for c in _always(limit)])
    switches = [
        cp.Variable(boolean=True, name=f"alternative[{at}]") for at in range(len(alternatives))
    ]
    comparisons = [Comparison(sum(switches, start=cp.Constant(0)), "==", 1)]
    for switch, limits in zip(switches, alternatives, strict=True):
        comparisons += [c for limit in limits for c in _if_on(limit, switch)]
    return WrittenRule(origin, switches, comparisons)


def _always(limit: _Limit) -> Iterator[Comparison]:
    if limit.low == limit.high:
        yield Comparison(limit.total, "==", limit.low)
        return
    if np.isfinite(limit.low):
        yield Comparison(limit.total, ">=", limit.low)
    if np.isfinite(limit.high):
        yield Comparison(limit.total, "<=", limit.high)


def _if_on(limit: _Limit, switch: cp.Variable) -> Iterator[Comparison]:
    """Big-M: without its switch, a limit relaxes to what any steps would give."""
    total, low, high, lowest, highest = limit
    if lowest < low:
        yield Comparison(total + (lowest - low) * switch, ">=", lowest)
    if highest > high:
        yield Comparison(total + (highest - high) * switch, "<=", highest)


def values_of(variable: cp.Expression) -> Array:
    return np.asarray(variable.value)
