"""Narrow the features' ranges of steps by the rules, and find steps that rounding hides."""

import numpy as np

from resp.actions.ranges import Ranges, ranges_within
from resp.arrays import Array
from resp.engine.blocks.block_rules import BlockRules
from resp.precision import CLEARANCE, LARGEST_WHOLE, LONG_ROUNDING, ROUNDING, tidy

WIDE = 1_000  # a feature with more steps than this from a row is treated like a continuous one
MOST_ROUNDS = 8  # rules can go on narrowing each other by a little for ever


def tightened(rules: BlockRules, start: Array, ranges: Ranges) -> Ranges:
    """Cut the wide ranges down to what the rules allow, so that ``max = 1e9`` does no harm."""
    wide = ranges.last - ranges.first > WIDE * rules.unit
    if rules.are_only_bounds or not wide.any():
        return ranges
    own_rules = np.array([[origin == name for name in rules.names] for origin in rules.origins])
    tied = (rules.levers & ~own_rules.reshape(rules.levers.shape).astype(bool)).any(axis=0)
    features = np.flatnonzero(wide.any(axis=0) & tied).tolist()
    least = ranges.first.clip(max=0)
    most = ranges.last.clip(min=0)
    floor = ranges.first.copy()
    ceiling = ranges.last.copy()
    for _ in range(MOST_ROUNDS if features else 0):
        shrank = False
        for j in features:
            low, high = _room(rules, start, least, most, j)
            # A change within rounding would only blur an end that the user wrote down.
            noise = CLEARANCE * ROUNDING * (np.abs(start[:, j]) + most[:, j] - least[:, j])
            raised = wide[:, j] & (low > floor[:, j] + noise)
            lowered = wide[:, j] & (high < ceiling[:, j] - noise)
            floor[raised, j] = low[raised]
            ceiling[lowered, j] = high[lowered]
            least[:, j] = floor[:, j].clip(max=0)
            most[:, j] = ceiling[:, j].clip(min=0)
            shrank |= bool(raised.any() or lowered.any())
        if not shrank:
            break
    if np.array_equal(floor, ranges.first) and np.array_equal(ceiling, ranges.last):
        return ranges
    return ranges_within(rules, start, floor, ceiling)


def _room(
    rules: BlockRules, start: Array, least: Array, most: Array, j: int
) -> tuple[Array, Array]:
    """The extreme steps on ``j`` that every rule allows, if the others help all they can."""
    itself = np.arange(start.shape[1]) == j
    lowest, highest = rules.with_stops(start, least, most)
    fall, rise = rules.sum_changes(lowest - least * itself, highest - most * itself)
    below, above = rules.room(start)
    slope = np.where(rules.slope[j], rules.slope[j], 1)
    ends = []
    for room, help_from_others, outward in ((below, rise, -1), (above, fall, 1)):
        finite = np.where(np.isfinite(room), room, 0)
        size = rules.sum_sizes(start) + np.abs(help_from_others) + np.abs(finite)
        left = finite - help_from_others
        # A range of listed steps may be too long by a hair. A continuous one is tried at its end.
        left = left + outward * ROUNDING * size if rules.unit[j] else tidy(left, size)
        ends.append(np.where(np.isfinite(room), left, room) / slope)
    first = np.where(rules.slope[j], np.where(slope > 0, *ends), -np.inf)
    last = np.where(rules.slope[j], np.where(slope < 0, *ends), np.inf)

    hopeless = ~rules.might_meet(start, least, most)
    first = np.where(hopeless, np.inf, first)
    last = np.where(hopeless, -np.inf, last)
    # Staying is allowed even where the start breaks a rule.
    return _lowest_allowed(rules, first).clip(max=0), -_lowest_allowed(rules, -last).clip(max=0)


def _lowest_allowed(rules: BlockRules, by_span: Array) -> Array:
    """An alternative needs all its spans, a rule any alternative, and a point all the rules."""
    by_alternative = np.full((len(rules.rule_of), len(by_span)), -np.inf)
    np.maximum.at(by_alternative, rules.alternative_of, by_span.T)
    by_rule = np.full((len(rules.origins), len(by_span)), np.inf)
    np.minimum.at(by_rule, rules.rule_of, by_alternative)
    return by_rule.max(axis=0)


def too_fine(rules: BlockRules, start: Array, ranges: Ranges) -> Array:
    """Where rounding could hide a step: in its feature, in a link's target, or in a rule."""
    if rules.are_only_bounds:  # then a step must only show beside its own value
        step = rules.unit if rules.unit.all() else ranges.last - ranges.first
        if (step > LONG_ROUNDING * np.abs(start)).all():
            return np.zeros(start.shape, dtype=bool)
    size = rules.sum_sizes(start)
    if rules.whole.all() and rules.exact.all() and (size <= LARGEST_WHOLE).all():
        return np.zeros(start.shape, dtype=bool)
    least = ranges.first.clip(max=0)
    most = ranges.last.clip(min=0)
    # Of a continuous feature, at least the whole range must show.
    step = np.where(rules.unit, rules.unit, most - least)
    noise = CLEARANCE * rules.noise(start, np.zeros_like(start))

    base = rules.sums(start, start)
    fall, rise = rules.sum_changes(least, most)
    slack = CLEARANCE * ROUNDING * size * (~rules.exact | (size > LARGEST_WHOLE))
    can_bind = (base + fall < rules.low + slack) | (base + rise > rules.high - slack)

    hidden = np.zeros(start.shape, dtype=bool)
    for j in np.flatnonzero(rules.mutable):
        for effect, blur in ((rules.effect[j], noise), (rules.slope[j], slack * can_bind)):
            moved = effect != 0
            hidden[:, j] |= (step[:, [j]] * np.abs(effect[moved]) < blur[:, moved]).any(axis=1)
    return hidden & (most > least)
