"""A block's rules as a mixed-integer program, in plain arrays that no solver has touched."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from resp.actions.blocks import States
from resp.actions.constraints import Constraint, sum_in_words
from resp.actions.spec import range_in_words
from resp.arrays import Array
from resp.precision import ROUNDING, SOLVER_NOISE, SOLVER_TOLERANCE, snap


class Program:
    """Bounded variables ``z``, some of them whole, and rows ``low <= A @ z <= high``."""

    def __init__(self) -> None:
        self.least, self.most, self.low, self.high = np.zeros((4, 0))
        self.whole = np.zeros(0, dtype=bool)
        self.names: list[str] = []
        self.reasons: list[str] = []  # for each row, what it stands for
        self._entries: list[tuple[Array, ...]] = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]

    def add_variables(
        self, count: int, least: Any = 0, most: Any = 1, whole: Any = False, name: str = "z"
    ) -> Array:
        variables = len(self.names) + np.arange(count)
        self.names += [name] * count
        self.least = np.r_[self.least, np.broadcast_to(least, count)]
        self.most = np.r_[self.most, np.broadcast_to(most, count)]
        self.whole = np.r_[self.whole, np.broadcast_to(whole, count)]
        return variables

    def add_rows(
        self,
        count: int,
        entries: Sequence[tuple[Any, Any, Any]],
        low: Any,
        high: Any,
        why: str = "",
    ) -> None:
        """Add ``count`` rows. Each entry gives rows (from 0), their variables and the weights."""
        for entry in entries:
            row, variable, weight = (part.ravel() for part in np.broadcast_arrays(*entry))
            self._entries.append((row + len(self.low), variable, weight))
        self.low = np.r_[self.low, np.broadcast_to(low, count)]
        self.high = np.r_[self.high, np.broadcast_to(high, count)]
        self.reasons += [why] * count

    def matrix(self) -> sparse.csr_array:
        row, variable, weight = (np.concatenate(part) for part in zip(*self._entries, strict=True))
        matrix = sparse.csr_array((weight, (row, variable)), (len(self.low), len(self.names)))
        matrix.eliminate_zeros()
        return matrix

    def admits(self, z: Array) -> bool:
        """Whether a vector is a solution, to within what a solver lets pass."""
        sums, slack = self.matrix() @ z, SOLVER_TOLERANCE
        return bool(
            np.all((self.least - slack <= z) & (z <= self.most + slack))
            and np.all(np.abs(z - np.rint(z))[self.whole] <= slack)
            and np.all((self.low - slack <= sums) & (sums <= self.high + slack))
        )

    def with_zeros(self, variables: Array) -> "Program":
        """A copy of the program as it now stands, in which these variables must be 0."""
        held = copy.deepcopy(self)
        rows = np.arange(len(variables))
        held.add_rows(len(rows), [(rows, variables, 1.0)], 0, 0)
        return held

    def __str__(self) -> str:
        lines = ["variables"]
        for name, least, most, whole in zip(
            self.names, self.least, self.most, self.whole, strict=True
        ):
            lines.append(f"  {least + 0:g} <= {name} <= {most + 0:g}" + ", integer" * int(whole))
        last_reason = None
        for row, low, high, reason in zip(
            self.matrix().toarray(), self.low, self.high, self.reasons, strict=True
        ):
            if reason != last_reason:
                lines.append(last_reason := reason)
            total = sum_in_words({self.names[v]: row[v] for v in np.flatnonzero(row)}) or "0"
            if low == high:
                lines.append(f"  {total} == {low + 0:g}")
            else:
                sides = ((">=", low), ("<=", high))
                lines += [f"  {total} {op} {end + 0:g}" for op, end in sides if np.isfinite(end)]
        return "\n".join(lines)


class Steps:
    """The variables for one state's own steps, ``own = scale * z``, added with their rules.

    A feature with more than ``whole_up_to`` steps gets a continuous variable between -1 and 1,
    which keeps the numbers in the solver's range. Like closing a strict inequality, that only
    adds points, so an infeasible program still proves that no point exists. A positive
    ``margin`` moves strict inequalities inward instead, to get a solution that obeys them.
    ``rescale`` divides each row by its largest weight, which suits a solver but not a reader.
    """

    def __init__(
        self,
        program: Program,
        states: States,
        whole_up_to: float = np.inf,
        margin: float = 0,
        rescale: bool = True,
    ) -> None:
        self.program, self.states, self.system = program, states, states.system
        system, least, most = states.system, states.least[0], states.most[0]
        self.free = np.flatnonzero(system.mutable)
        reach = np.fmax(-least, most)
        whole = (system.unit > 0) & (reach <= whole_up_to * np.where(system.unit, system.unit, 1))
        relaxed = np.where(reach > 0, reach, 1) if np.isfinite(whole_up_to) else 1
        self.scale = np.where(whole, system.unit, relaxed)[self.free]
        self.variables = np.zeros(len(self.free), dtype=int)
        for v, (j, scale) in enumerate(zip(self.free, self.scale, strict=True)):
            ends = np.array([least[j], most[j]]) / scale
            name = f"step[{system.names[j]}]" + (f"/{scale:g}" if scale != 1 else "")
            low, high = np.rint(ends) if whole[j] else ends
            self.variables[v] = program.add_variables(1, low, high, whole[j], name)[0]
        self._add_rules(margin, rescale)

    def own(self, solution: Array) -> Array:
        """The own steps in a solution, each on its feature's grid."""
        own, unit = np.zeros(len(self.system.names)), self.system.unit
        values = solution[self.variables]
        own[self.free] = self.scale * np.where(np.abs(values) < SOLVER_NOISE, 0, values)
        return snap(own, unit).clip(self.states.least[0], self.states.most[0]) + 0.0

    def change(self, j: int) -> Array:
        """The weights on ``variables`` that give feature ``j``'s whole change."""
        return self.scale * self.system.effect[self.free, j]

    def change_in_words(self, j: int) -> str:
        effects = {self.system.names[k]: self.system.effect[k, j] for k in self.free}
        total = sum_in_words({f"step[{name}]": size for name, size in effects.items() if size})
        return total if total.startswith("-") else f"+ {total}"

    def _add_rules(self, margin: float, rescale: bool) -> None:
        system, start = self.system, self.states.start
        least, most = self.states.least, self.states.most
        possible = system.might_meet(start, least, most)[0]
        # Rows count from the start, so each gives the room that is left in its span.
        lowest, highest = (change[0] for change in system.sum_changes(least, most))
        low, high = ((end - system.sums(start, start))[0] for end in system.ends(start))
        largest_weight = np.abs(self.scale[:, None] * system.slope[self.free]).max(0, initial=0)
        slack = ROUNDING * system.sum_sizes(start)[0] * ~system.exact
        slack *= slack > SOLVER_NOISE * largest_weight  # the solver's own covers any less
        outward = np.where(system.strict, -margin * (highest - lowest), slack)
        low, high = low - outward, high + outward
        binding = ((lowest < low) | (highest > high)) & (lowest < highest)

        for rule, origin in enumerate(system.origins):
            options = [system.alternative_of == a for a in np.flatnonzero(system.rule_of == rule)]
            options = [
                np.flatnonzero(spans & binding) for spans in options if possible[spans].all()
            ]
            if any(len(spans) == 0 for spans in options):
                continue  # one alternative holds whatever the steps
            why = self._describe(origin)
            picks = self._add_picks(len(options), why) if len(options) != 1 else None
            for option, spans in enumerate(options):
                for s in spans:
                    weights = self.scale * system.slope[self.free, s]
                    size = largest_weight[s] if rescale else 1
                    total = (0, self.variables, weights / size)
                    if picks is None:
                        self.program.add_rows(1, [total], low[s] / size, high[s] / size, why)
                        continue
                    # Big-M: without its pick, the row relaxes to what any steps would give.
                    pick = picks[option]
                    if lowest[s] < low[s]:
                        switch = (0, pick, (lowest[s] - low[s]) / size)
                        self.program.add_rows(1, [total, switch], lowest[s] / size, np.inf, why)
                    if highest[s] > high[s]:
                        switch = (0, pick, (highest[s] - high[s]) / size)
                        self.program.add_rows(1, [total, switch], -np.inf, highest[s] / size, why)

    def _add_picks(self, count: int, why: str) -> Array:
        picks = self.program.add_variables(count, whole=True)
        for pick in picks:
            self.program.names[pick] = f"pick[{pick}]"
        self.program.add_rows(1, [(0, picks, 1.0)], 1, 1, why)
        return picks

    def _describe(self, origin: Constraint | str) -> str:
        if isinstance(origin, Constraint):
            return origin.sentence()
        feature = self.system.features[self.system.names.index(origin)]
        limits = range_in_words(*(None if np.isinf(end) else end for end in feature.bounds))
        codes = "no special code" if feature.special else ""
        return f"A changed {origin} is {' and '.join(filter(None, (limits, codes)))}."
