"""Which features are tied together, which rules bind them, and how links pass a step on."""

import graphlib
import json
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from resp.actions.constraints import Constraint, Link
from resp.actions.features import Feature, Numeric
from resp.actions.rules import Rule, always, off_special_codes, unchanged, within_bounds
from resp.actions.spec import meaning
from resp.arrays import Array
from resp.precision import ROUNDING, TYPED_ROUNDING, tidy


def blocks(
    features: Mapping[str, Feature], constraints: Sequence[Constraint]
) -> list[tuple[dict[str, Feature], list[Constraint]]]:
    """The sets of features that constraints connect. Each moves apart from the others.

    All is sorted, so that the order of an action set changes nothing. A feature that is neither
    mutable nor constrained is left out.
    """
    constraints = [bound for each in constraints if (bound := each.bound_to(features)).names]
    groups = DisjointSet(features)
    for constraint in constraints:
        for name in constraint.names:
            groups.merge(constraint.names[0], name)
    ordered = sorted(constraints, key=lambda item: json.dumps(meaning(item), sort_keys=True))
    found = []
    for names in sorted(map(sorted, groups.subsets())):
        inside = [constraint for constraint in ordered if constraint.names[0] in names]
        if inside or features[names[0]].mutable:
            found.append(({name: features[name] for name in names}, inside))
    return found


class RuleSet:
    """The rules on some features. A ``frozen`` one is missing or a special code, and never moves.

    Attributes
    ----------
    effect : for each pair of features, what an own step of 1 on the first does to the second.
    order : the features, with each link's source before its target.
    stops : in that order, the targets of saturating links.
    moves : for each pair of features, whether an own step on the first can move the second.
    movable : whether an own step or a link can move each feature.
    rules : what must hold at the new point.
    origins : for each rule, its constraint, or the name of the feature whose limits it states.
    """

    def __init__(
        self, features: Mapping[str, Feature], constraints: Sequence[Constraint], frozen: Array
    ) -> None:
        self.names = tuple(features)
        self.features = tuple(features.values())
        self.frozen = frozen
        self.mutable = np.array([feature.mutable for feature in self.features], bool) & ~frozen
        self.whole = np.array([feature.whole for feature in self.features])
        self.unit = np.array([feature.unit for feature in self.features], dtype=float)
        self.bounds = np.array([feature.bounds for feature in self.features], dtype=float).T
        self.step_limits = np.array([each.step_limits for each in self.features], dtype=float).T
        self._follow([link for link in constraints if isinstance(link, Link)])

        self.rules: list[Rule] = []
        self.origins: list[Constraint | str] = []
        still = {name for name, flag in zip(self.names, frozen, strict=True) if flag}
        for constraint in constraints:
            if still.isdisjoint(constraint.names) or not constraint.needs_values:
                self._add(constraint, constraint.rules(features))
            elif constraint.freezes_together and (rest := sorted(set(constraint.names) - still)):
                self._add(constraint, [always(*map(unchanged, rest))])
        for j in np.flatnonzero(self.movable):
            name = self.names[j]
            # A level starts within its bounds, and only a link could take it past them.
            if isinstance(features[name], Numeric) or self.per_unit[:, j].any():
                self._add(name, within_bounds(name, features[name]))
            self._add(name, off_special_codes(name, features[name]))

    def _add(self, origin: Constraint | str, rules: list[Rule]) -> None:
        self.rules += rules
        self.origins += [origin] * len(rules)

    def _follow(self, links: list[Link]) -> None:
        size = len(self.names)
        self.per_unit = np.zeros((size, size))
        for link in links:
            source, target = map(self.names.index, link.names)
            # Into whole numbers, 0.0833333333 can only mean one twelfth.
            simple = float(Fraction(link.per_unit).limit_denominator(10_000))
            is_meant = self.whole[target] and math.isclose(
                simple, link.per_unit, rel_tol=TYPED_ROUNDING
            )
            self.per_unit[source, target] += simple if is_meant else link.per_unit
        self.per_unit[:, self.frozen] = 0
        self.per_unit[self.frozen] = 0
        sources = {j: np.flatnonzero(self.per_unit[:, j]).tolist() for j in range(size)}
        self.order = list(graphlib.TopologicalSorter(sources).static_order())
        self.effect = np.eye(size)
        for j in self.order:
            self.effect[:, j] += product(self.effect, self.per_unit[:, j])
        saturating = {link.target for link in links if link.saturates}
        self.stops = [j for j in self.order if sources[j] and self.names[j] in saturating]
        self.moves = self.effect != 0
        for j in self.order if self.stops else ():  # a stop can part two pushes that would cancel
            self.moves[:, j] |= self.moves[:, sources[j]].any(axis=1)
        self.movable = self.moves[self.mutable].any(axis=0)

    def stopped(self, j: int, start: Array, push: Array | float) -> Array | float:
        """What is left of the links' push on feature ``j``, if it stops at its bounds."""
        if j not in self.stops:
            return push
        low, high = self.bounds[:, j]
        return np.clip(push, np.fmin(low - start[..., j], 0), np.fmax(high - start[..., j], 0))

    def with_stops(self, start: Array, least: Array, most: Array) -> tuple[Array, Array]:
        """Ranges of own steps, to which each stop adds what it takes off a push.

        With that, the changes are linear again: they are the steps times ``effect``.
        """
        for j in self.stops:
            itself = np.eye(len(self.names))[j]
            weakest, strongest = extremes(least, most, self.effect[:, j] - itself)
            least = least + np.multiply.outer(self.stopped(j, start, strongest) - strongest, itself)
            most = most + np.multiply.outer(self.stopped(j, start, weakest) - weakest, itself)
        return least, most

    def move(self, start: Array, own: Array) -> Array:
        """The points to which these own steps lead, without the noise of binary fractions."""
        own, _ = self.with_stops(start, own, own)
        change = own @ self.effect
        new = start + change
        if self.whole.all():
            return np.rint(new)
        size = np.fmax(np.abs(start), np.abs(own) @ np.abs(self.effect))
        real = tidy(new, size)
        inside = np.minimum(np.maximum(real, self.bounds[0]), self.bounds[1])
        real = np.where(np.abs(inside - real) <= ROUNDING * size, inside, real)
        real = np.where(np.abs(change) <= ROUNDING * size, start, real)
        return np.where(self.whole, np.rint(new), real)


def extremes(least: Array, most: Array, weights: Array) -> tuple[Array, Array]:
    """The least and the most of ``steps @ weights``, for steps from ``least`` to ``most``."""
    up = weights.clip(min=0)
    down = weights.clip(max=0)
    return least @ up + most @ down, most @ up + least @ down


def product(left: Array, right: Array) -> Array:
    """``left @ right``, with a true 0 where terms cancel, as in ``0.1 + 0.2 - 0.3``."""
    total = left @ right
    return np.where(np.abs(total) <= ROUNDING * (np.abs(left) @ np.abs(right)), 0, total)
