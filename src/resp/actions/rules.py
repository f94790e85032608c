"""The one form into which every constraint translates itself.

A rule is a list of alternatives, of which one must hold. An alternative is a list of spans,
of which all must hold. The formulation and the engine both read this form, so neither needs to
know the kinds of constraint.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from resp.actions.features import Feature


class Span(NamedTuple):
    """``low <= a weighted sum of new and old values <= high``, with ``<`` if strict.

    Each ``counted`` feature that takes an own step adds 1. Such a span has no ``low``.
    """

    new: Mapping[str, float]
    low: float = -math.inf
    high: float = math.inf
    old: Mapping[str, float] = {}
    strict: bool = False
    counted: tuple[str, ...] = ()


Rule = list[list[Span]]


def always(*spans: Span) -> Rule:
    return [list(spans)]


def unchanged(name: str) -> Span:
    return Span({name: 1}, 0, 0, old={name: -1})


def outside(name: str, feature: Feature, ranges: Iterable[tuple[float, float]]) -> Rule:
    """The new value lies in none of these closed ranges."""
    edges = [-math.inf, *(edge for pair in sorted(ranges) for edge in pair), math.inf]
    gaps = [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]
    if not feature.whole:
        return [[Span({name: 1}, low, high, strict=True)] for low, high in gaps]
    return [[Span({name: 1}, _next_whole(low), -_next_whole(-high))] for low, high in gaps]


def _next_whole(value: float) -> float:
    return value if math.isinf(value) else math.floor(value) + 1


def within_bounds(name: str, feature: Feature) -> list[Rule]:
    """A value that changes lands within its bounds."""
    low, high = feature.bounds
    rule = always(Span({name: 1}, low, high))
    for start in ((-math.inf, low), (high, math.inf)):
        if start[0] < start[1]:
            rule.append([Span({}, *start, old={name: 1}, strict=True), unchanged(name)])
    return [rule] if math.isfinite(low) or math.isfinite(high) else []


def off_special_codes(name: str, feature: Feature) -> list[Rule]:
    low, high = feature.bounds
    levels = getattr(feature, "levels", None)
    codes = {levels.index(code) if levels else code for code in feature.special}
    inside = [(code, code) for code in map(float, codes) if low <= code <= high]
    return [outside(name, feature, inside)] if inside else []
