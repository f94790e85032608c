"""A block's rules as matrices, so that many points are checked at once."""

from collections.abc import Mapping, Sequence

import numpy as np

from resp.actions.constraints import Constraint
from resp.actions.features import Feature
from resp.actions.rule_set import RuleSet, extremes, product
from resp.arrays import Array
from resp.precision import DATA_ROUNDING, ROUNDING, snap

CELLS_AT_ONCE = 2_000_000


class BlockRules(RuleSet):
    """Methods take one point a line: its old values ``start``, its ``own`` steps, its ``new`` ones.

    Attributes
    ----------
    slope : for each feature and span, what one own step adds to the span's sum.
    counted : for each feature and span, whether any own step adds 1 to the sum.
    levers : for each rule, the features whose own steps bear on it.
    """

    def __init__(
        self, features: Mapping[str, Feature], constraints: Sequence[Constraint], frozen: Array
    ) -> None:
        super().__init__(features, constraints, frozen)
        self.constraints = constraints
        # If so, every step within a feature's range is allowed.
        self.are_only_bounds = not constraints and not any(f.special for f in self.features)
        rules = self.rules
        alternatives = [spans for rule in rules for spans in rule]
        spans = [span for alternative in alternatives for span in alternative]
        self.rule_of = np.repeat(np.arange(len(rules)), list(map(len, rules)))
        self.alternative_of = np.repeat(np.arange(len(alternatives)), list(map(len, alternatives)))
        self.on_new, self.on_old = np.zeros((2, len(self.names), len(spans)))
        for s, span in enumerate(spans):
            for weights, terms in ((self.on_new, span.new), (self.on_old, span.old)):
                for name, weight in terms.items():
                    weights[self.names.index(name), s] = weight
        self.counted = np.zeros_like(self.on_new)
        for s, span in enumerate(spans):
            self.counted[list(map(self.names.index, span.counted)), s] = 1
        self.counts_steps = bool(self.counted.any())
        self.low = np.array([span.low for span in spans], dtype=float)
        self.high = np.array([span.high for span in spans], dtype=float)
        self.strict = np.array([span.strict for span in spans], dtype=bool)
        self.slope = product(self.effect, self.on_new)
        self._weights = np.abs(self.on_new) + np.abs(self.on_old)
        reads_real = self._weights[~self.whole].any(axis=0)
        self.exact = ~reads_real & (self._weights % 1 == 0).all(axis=0)
        self._has_slack = ~self.exact & ~self.strict
        self._is_total = self._has_slack & (np.count_nonzero(self._weights, axis=0) > 1)
        rounding = ROUNDING * ~self.exact
        self._closed = (  # the ends, with those of a strict span moved just inside
            np.where(self.strict, _just_above(self.low, rounding), self.low),
            np.where(self.strict, -_just_above(-self.high, rounding), self.high),
        )
        self._in_alternative = np.eye(len(alternatives), dtype=np.float32)[self.alternative_of]
        self._in_rule = np.eye(len(rules), dtype=np.float32)[self.rule_of]
        bears_on = self.moves @ (self.on_new != 0) if self.stops else self.slope != 0
        spans_moved = bears_on @ self._in_alternative @ self._in_rule
        self.levers = (spans_moved.T > 0) & self.mutable

    def own_steps(self, start: Array, new: Array, rounding: float = ROUNDING) -> Array:
        """The own steps that lead to these points: each change, less what links pushed in."""
        change = self._known(new - start)
        pushes = change @ self.per_unit
        for j in self.stops:
            pushes[:, j] = self.stopped(j, start, pushes[:, j])
        own = change - pushes
        noise = self.noise(start, change, rounding)
        on_grid = snap(own, self.unit)
        own = np.where(np.abs(own - on_grid) <= noise, on_grid, own)
        return np.where(np.abs(own) <= noise, 0, own)

    def noise(self, start: Array, change: Array, rounding: float = ROUNDING) -> Array:
        """How far rounding can move each own step, when it is worked out from a point."""
        real = rounding * (self._known(np.abs(start)) + np.abs(change)) * ~self.whole
        return real + (real + ROUNDING * np.abs(change)) @ np.abs(self.per_unit)

    def sums(self, start: Array, new: Array) -> Array:
        """The weighted sum of each span."""
        return self._known(new) @ self.on_new + self._known(start) @ self.on_old

    def sum_sizes(self, start: Array, change: Array | None = None) -> Array:
        """The size of the terms in each span's sum, which sets the size of its rounding."""
        size = np.abs(start)
        if change is not None:
            size = size + self._known(np.abs(change)) @ np.abs(self.effect)
        return self._known(size) @ self._weights

    def room(self, start: Array) -> tuple[Array, Array]:
        """The least and the most that may be added to the start's sum in each span."""
        base = self.sums(start, start)
        miss = self._forgiven(start, self._has_slack)
        below = self.low - base
        above = self.high - base
        below[:, self._has_slack] += miss.clip(max=0)
        above[:, self._has_slack] += miss.clip(min=0)
        return below, above

    def _forgiven(self, start: Array, spans: Array) -> Array:
        """By how much the start's sum misses each of these spans, if that is only rounding."""
        start = self._known(start)
        base = start @ self.on_new[:, spans] + start @ self.on_old[:, spans]
        miss = base - base.clip(self.low[spans], self.high[spans])
        rounding = np.where(self._is_total[spans], DATA_ROUNDING, ROUNDING)
        return miss * (np.abs(miss) <= rounding * (np.abs(start) @ self._weights[:, spans]))

    def meets(self, start: Array, change: Array, lowest: Array, highest: Array) -> Array:
        """Whether some sum from ``lowest`` to ``highest`` lies in each span.

        This is the one comparison of a sum with a rule. ``change`` only sets the slack.
        """
        low, high = self._closed
        if self._has_slack.any():
            slack = self.sum_sizes(start, change) * (ROUNDING * self._has_slack)
            low = low - slack
            high = high + slack
        if self._is_total.any():  # the slack already covers what any other span forgives
            miss = self._forgiven(start, self._is_total)
            low[:, self._is_total] += miss.clip(max=0)
            high[:, self._is_total] += miss.clip(min=0)
        return (highest >= low) & (lowest <= high)

    def holds(self, start: Array, new: Array) -> Array:
        """For each point and rule, whether the rule holds."""
        met = np.empty((len(start), len(self.origins)), dtype=bool)
        for part in self._slices(len(start)):
            sums = self.sums(start[part], new[part])
            if self.counts_steps:
                sums += (self.own_steps(start[part], new[part]) != 0) @ self.counted
            change = new[part] - start[part]
            met[part] = self._rules_met(self.meets(start[part], change, sums, sums))
        return met

    def might_hold(self, start: Array, least: Array, most: Array) -> Array:
        """False where no own steps between ``least`` and ``most`` can meet every rule."""
        met = np.empty(len(start), dtype=bool)
        for part in self._slices(len(start)):
            spans = self.might_meet(start[part], least[part], most[part])
            met[part] = self._rules_met(spans).all(axis=1)
        return met

    def might_meet(self, start: Array, least: Array, most: Array) -> Array:
        """For each span, False if no own steps between ``least`` and ``most`` can meet it."""
        base = self.sums(start, start)
        fall, rise = self.sum_changes(*self.with_stops(start, least, most))
        if self.counts_steps:
            fall += ((least > 0) | (most < 0)) @ self.counted
        largest_change = least  # it only sets the slack
        if self._has_slack.any():
            largest_change = np.fmax(-least, most) @ np.abs(self.effect)
        return self.meets(start, largest_change, base + fall, base + rise)

    def sum_changes(self, least: Array, most: Array) -> tuple[Array, Array]:
        """The least and the most that own steps in these ranges add to each span's sum."""
        ends = np.array(extremes(least, most, self.slope))
        fall, rise = np.where(self.exact, np.rint(ends), ends)  # a link can leave 20.999...
        return fall, rise

    def crossings(self, start: Array, own: Array, j: int) -> Array:
        """The further own steps on feature ``j`` at which some span begins or ends."""
        moved = self.slope[j] != 0
        # The line runs as if no feature that j pushes had stopped.
        stops = self.with_stops(start, own, own)[0] - own
        stops[:, self.moves[j] & (np.arange(len(self.names)) != j)] = 0
        sums = self.sums(start, start + (own + stops) @ self.effect)[:, moved]
        ends = [(end[moved] - sums) / self.slope[j, moved] for end in (self.low, self.high)]
        return np.hstack(ends)

    def _rules_met(self, met_spans: Array) -> Array:
        """An alternative holds if none of its spans is broken, and a rule if any of those does."""
        alternatives_met = ~met_spans @ self._in_alternative == 0
        return alternatives_met @ self._in_rule > 0

    def _known(self, values: Array) -> Array:
        return np.where(self.frozen, 0, values) if self.frozen.any() else values

    def _slices(self, n_points: int) -> list[slice]:
        size = max(1, CELLS_AT_ONCE // max(1, len(self.low)))
        return [slice(first, first + size) for first in range(0, n_points, size)]


def _just_above(ends: Array, rounding: Array) -> Array:
    """The least numbers that count as greater than these."""
    size = np.where(np.isfinite(ends), np.abs(ends), 0)
    return np.nextafter(ends + rounding * size, np.inf)
