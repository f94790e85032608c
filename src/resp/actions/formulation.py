"""An applicant's action set as a mixed-integer program in CVXPY.

Each mutable feature gets a variable for its own step. A rule with one alternative becomes linear
constraints on those. A rule with several gets a binary variable for each, and big-M constraints.
A feature that stops at its bound gets one more variable, for what the stop takes off the push.
"""

import operator
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from resp.actions.constraints import Constraint, sum_in_words
from resp.actions.rule_set import RuleSet, product
from resp.actions.rules import Span
from resp.actions.spec import range_in_words
from resp.arrays import Array
from resp.errors import ActionSetError
from resp.precision import DATA_ROUNDING, ROUNDING, SOLVER_NOISE, snap

RELATIONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq}


class Limit:
    """A span as it bears on the own steps from one start: ``low <= weights @ steps <= high``."""

    def __init__(self, span: Span, rules: RuleSet, start: Array) -> None:
        on_new = np.array([span.new.get(name, 0) for name in rules.names], dtype=float)
        on_old = np.array([span.old.get(name, 0) for name in rules.names], dtype=float)
        sizes = np.abs(on_new) + np.abs(on_old)
        is_exact = not (sizes % 1).any() and rules.whole[sizes > 0].all()
        self.rounding = 0 if is_exact else ROUNDING
        self.size = sizes @ np.abs(start)
        self.strict = span.strict
        self.weights = product(rules.effect, on_new)
        self.counted = np.isin(rules.names, span.counted)
        self._with_stops = partial(rules.with_stops, start)

        at_start = on_new @ start + on_old @ start
        self.low = span.low - at_start
        self.high = span.high - at_start
        if is_exact and span.strict:  # the next whole number, so that the program can say it too
            self.low = np.floor(self.low) + 1
            self.high = np.ceil(self.high) - 1
            self.strict = False
        # A total that was added up elsewhere may miss its rule by a little, and stay as it is.
        is_total = np.count_nonzero(sizes) > 1 and not is_exact
        if is_total and max(self.low, -self.high) <= DATA_ROUNDING * self.size:
            self.low = min(self.low, 0)
            self.high = max(self.high, 0)

    def can_hold(self, least: Array, most: Array) -> bool:
        """False if no own steps from ``least`` to ``most`` obey the limit."""
        n_steps = np.count_nonzero(self.counted & ((least > 0) | (most < 0)))
        terms = self.weights * self._with_stops(least, most)
        if not self.rounding:  # each is whole, though 3 steps of 0.7 times 10 come out as 20.999...
            terms = np.rint(terms)
        lowest, highest = np.sort(terms, axis=0)
        above = self._is_room(highest.sum() - self.low, highest)
        return above and self._is_room(self.high - lowest.sum() - n_steps, lowest)

    def _is_room(self, room: float, terms: Array) -> bool:
        noise = self.rounding * (self.size + np.abs(terms).sum())
        return bool(room > noise if self.strict else room >= -noise)


class Inequality(NamedTuple):
    """A constraint as numbers, so that it can be printed too. It has a weight for each variable."""

    origin: Constraint | str
    weights: dict[str, float]
    relation: str
    limit: float
    size: float = 1  # the solver gets it divided by this, which keeps its numbers near 1


class Formulation:
    """One applicant's action set as a mixed-integer program. Print it to read it.

    Levels of categories and ordinals count 0, 1, 2 and so on. A strict inequality on a real
    feature is closed, as in any such program.

    Attributes
    ----------
    new : dict
        For each feature, its new value as a CVXPY expression. A missing value is left out, and
        so is a derived feature.
    step : dict
        For each feature, its own step as a CVXPY expression.
    constraints : list
        The CVXPY constraints, ready for ``cvxpy.Problem``.
    """

    def __init__(
        self,
        rules: RuleSet,
        start: Array,
        first: Array,
        last: Array,
        whole_up_to: float = np.inf,
        inset: float = 0,
    ) -> None:
        """An own step is 0 or lies from ``first`` to ``last``. It is ``scale`` times its variable.

        A feature with more than ``whole_up_to`` steps gets a continuous variable from -1 to 1.
        Like closing a strict inequality, that only adds points, so "infeasible" stays a proof.
        An ``inset`` moves strict inequalities inward instead, to get a solution that obeys them.
        """
        import cvxpy as cp  # here, since it is slow to load

        self.rules = rules
        self.start = start
        self._ends = first, last
        least = first.clip(max=0)
        most = last.clip(min=0)
        self.largest = np.fmax(-least, most)
        unit = np.where(rules.unit, rules.unit, 1)
        self._whole = (rules.unit > 0) & (self.largest <= whole_up_to * unit)
        is_shrunk = np.isfinite(whole_up_to) & (self.largest > 0) & ~self._whole
        self.scale = np.where(is_shrunk, self.largest, unit)
        self.least = snap(least / self.scale, self._whole)
        self.most = snap(most / self.scale, self._whole)

        self._names = [
            f"step[{name}]" + (f"/{scale:g}" if scale != 1 else "")
            for name, scale in zip(rules.names, self.scale, strict=True)
        ]
        steps = [
            cp.Variable(name=name, integer=bool(whole)) if mutable else cp.Constant(0)
            for name, whole, mutable in zip(self._names, self._whole, rules.mutable, strict=True)
        ]

        self._known = np.where(rules.frozen, 0, np.nan_to_num(start))
        self._limits = [
            [[Limit(span, rules, self._known) for span in spans] for spans in rule]
            for rule in rules.rules
        ]
        ranges = zip(self.least, self.most, strict=True)
        self._ranges = dict(zip(self._names, ranges, strict=True))
        self._stops = {j: f"stop[{rules.names[j]}]" for j in rules.stops}
        lowest, highest = rules.with_stops(self._known, least, most)
        for j, name in self._stops.items():
            self._ranges[name] = lowest[j] - least[j], highest[j] - most[j]
        self._binaries: list[str] = []
        self._inequalities = list(self._write(least, most, inset))
        self.constraints: list[Any] = []
        if not steps:
            return

        self.variables = cp.hstack(steps)
        stops = [cp.Variable(name=n, bounds=self._ranges[n]) for n in self._stops.values()]
        binaries = [cp.Variable(name=name, boolean=True) for name in self._binaries]
        names = [*self._names, *self._stops.values(), *self._binaries]
        vector = cp.hstack([*steps, *stops, *binaries])
        self._movers = cp.hstack([*steps, *stops])
        self.constraints += [self.variables >= self.least, self.variables <= self.most]
        for relation, compare in RELATIONS.items():
            if some := [each for each in self._inequalities if each.relation == relation]:
                matrix = [
                    [each.weights.get(name, 0) / each.size for name in names] for each in some
                ]
                limits = [each.limit / each.size for each in some]
                self.constraints.append(compare(np.array(matrix) @ vector, np.array(limits)))

    @cached_property
    def step(self) -> dict[str, Any]:
        return {name: self.scale[j] * self.variables[j] for j, name in enumerate(self.rules.names)}

    @cached_property
    def new(self) -> dict[str, Any]:
        return {
            name: self.start[j] + self.change(j)
            for j, name in enumerate(self.rules.names)
            if not np.isnan(self.start[j])
        }

    def change(self, j: int) -> Any:
        """Feature ``j``'s whole change: its own step, and what links push into it."""
        import cvxpy as cp

        weights = np.array([*self._by_variable(self.rules.effect[:, j]).values()])
        return weights @ self._movers if self.rules.movable[j] else cp.Constant(0)

    def counts(self, j: int) -> range:
        """The numbers of steps that feature ``j`` can take, apart from none."""
        if self.rules.mutable[j] and not self.rules.unit[j]:
            raise ActionSetError(
                f"{self.rules.names[j]!r} is continuous, so has no list. Give it a step."
            )
        first, last = (round(end[j] / self.scale[j]) for end in self._ends)
        return range(first, last + 1)

    def allows(self, steps: Array) -> bool:
        """Whether these own steps obey every rule. A solver lets a constraint miss by a little."""
        return all(_possible(rule, steps, steps) for rule in self._limits)

    def _write(self, least: Array, most: Array, inset: float) -> Iterator[Inequality]:
        for origin, rule in zip(self.rules.origins, self._limits, strict=True):
            alternatives = [
                [side for limit in limits for side in self._sides(origin, limit, inset)]
                for limits in _possible(rule, least, most)
            ]
            if len(alternatives) == 1:
                yield from alternatives[0]
            elif all(alternatives):  # or else one of them holds whatever the steps
                yield from self._one_of(origin, alternatives)
            for limit in (each for limits in rule for each in limits if each.counted.any()):
                yield from self._count(origin, limit)
        for j in self._stops:
            yield from self._stop(j)

    def _by_variable(self, weights: Array) -> dict[str, float]:
        """A weighted sum of own steps, with their stops, as one of the variables."""
        of_steps = zip(self._names, self.scale * weights * self.rules.mutable, strict=True)
        return dict(of_steps) | {name: weights[j] for j, name in self._stops.items()}

    def _count(self, origin: Constraint | str, limit: Limit) -> Iterator[Inequality]:
        """A step can leave 0 only if its binary variable is 1, and few of those are."""
        flags = []
        for j in np.flatnonzero(limit.counted & (self.largest > 0)):
            step = self._names[j]
            flags.append(f"acts[{self.rules.names[j]}]")
            for relation, end in zip((">=", "<="), self._ranges[step], strict=True):
                if end:
                    yield Inequality(origin, {step: 1, flags[-1]: -end}, relation, 0)
        self._binaries += [flag for flag in flags if flag not in self._binaries]
        if flags:
            yield Inequality(origin, dict.fromkeys(flags, 1), "<=", limit.high)

    def _stop(self, j: int) -> Iterator[Inequality]:
        """The push keeps within the bounds, and the stop takes some off only at one of them."""
        name = self._stops[j]
        origin = f"{self.rules.names[j]} stops at its bounds."
        push = self._by_variable(self.rules.effect[:, j]) | {self._names[j]: 0}
        floor, ceiling = (self.rules.stopped(j, self._known, end) for end in (-np.inf, np.inf))
        least, most = self._ranges[name]
        for can_stop, bound, within, beyond in (
            (most, floor, ">=", "<="),
            (least, ceiling, "<=", ">="),
        ):
            if can_stop:
                yield Inequality(origin, push, within, float(bound))
                idle = Inequality(origin, {name: 1}, beyond, 0)
                at_bound = Inequality(origin, push, beyond, float(bound))
                yield from self._one_of(origin, [[idle], [at_bound]])

    def _sides(self, origin: Constraint | str, limit: Limit, inset: float) -> Iterator[Inequality]:
        """The ends of a limit that some steps would break."""
        weights = self._by_variable(limit.weights)
        size = max(map(abs, weights.values()))
        lowest, highest = self._extremes(weights)
        slack = limit.rounding * limit.size
        if limit.strict:
            slack = -inset * (highest - lowest)
        elif slack <= SOLVER_NOISE * size:  # the solver's own covers that
            slack = 0
        if lowest < min(highest, limit.low - slack):
            yield Inequality(origin, weights, ">=", limit.low - slack, size)
        if highest > max(lowest, limit.high + slack):
            yield Inequality(origin, weights, "<=", limit.high + slack, size)

    def _one_of(
        self, origin: Constraint | str, alternatives: list[list[Inequality]]
    ) -> Iterator[Inequality]:
        """Big-M: unless its binary variable is 1, a limit relaxes to what any steps would give."""
        picks = [f"pick[{len(self._binaries) + at}]" for at in range(len(alternatives))]
        self._binaries += picks
        yield Inequality(origin, dict.fromkeys(picks, 1), "==", 1)
        for pick, sides in zip(picks, alternatives, strict=True):
            for side in sides:
                lowest, highest = self._extremes(side.weights)
                relaxed = lowest if side.relation == ">=" else highest
                weights = side.weights | {pick: relaxed - side.limit}
                yield side._replace(weights=weights, limit=relaxed)

    def _extremes(self, weights: dict[str, float]) -> Array:
        """The least and the most that a weighted sum of the variables can be."""
        terms = np.array([self._ranges[name] for name in weights]).T * list(weights.values())
        return np.sort(terms, axis=0).sum(axis=1)

    def __repr__(self) -> str:
        rules = self.rules
        lines = ["new values"]
        for j in np.flatnonzero(rules.movable):
            steps = [f"step[{name}]" for name in rules.names]
            of_steps = dict(zip(steps, rules.effect[:, j] * rules.mutable, strict=True))
            total = _in_words(of_steps | {n: rules.effect[at, j] for at, n in self._stops.items()})
            sign = "" if total.startswith("-") else "+ "
            lines.append(f"  {rules.names[j]} = {self.start[j]:g} {sign}{total}")
        lines.append("variables")
        for j in np.flatnonzero(rules.mutable):
            kind = ", integer" if self._whole[j] else ""
            lines.append(
                f"  {self.least[j] + 0:g} <= {self._names[j]} <= {self.most[j] + 0:g}{kind}"
            )
        for name in self._stops.values():
            least, most = self._ranges[name]
            lines.append(f"  {least + 0:g} <= {name} <= {most + 0:g}")
        lines += [f"  0 <= {name} <= 1, integer" for name in self._binaries]
        last = None
        for origin, weights, relation, limit, _ in self._inequalities:
            if origin != last:
                lines.append(self._heading(last := origin))
            lines.append(f"  {_in_words(weights)} {relation} {limit + 0:g}")
        return "\n".join(lines)

    def _heading(self, origin: Constraint | str) -> str:
        if isinstance(origin, Constraint):
            return origin.sentence()
        if origin not in self.rules.names:
            return origin
        feature = self.rules.features[self.rules.names.index(origin)]
        limits = range_in_words(*(None if np.isinf(end) else end for end in feature.bounds))
        codes = "no special code" if feature.special else ""
        return f"A changed {origin} is {' and '.join(filter(None, (limits, codes)))}."


def _possible(rule: list[list[Limit]], least: Array, most: Array) -> list[list[Limit]]:
    """The alternatives that own steps from ``least`` to ``most`` might meet."""
    return [limits for limits in rule if all(limit.can_hold(least, most) for limit in limits)]


def _in_words(weights: dict[str, float]) -> str:
    return sum_in_words({name: weight for name, weight in weights.items() if weight})
