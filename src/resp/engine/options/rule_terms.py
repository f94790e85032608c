"""A block's sums and links as formulas, so that the search can heed them without a list."""

from collections.abc import Iterator

import numpy as np

from resp.actions.formula import Formula, Step
from resp.arrays import Array, places_among
from resp.engine.blocks.block import RowStates
from resp.engine.blocks.states import States
from resp.engine.options.lists import Lists
from resp.engine.options.terms import Term
from resp.precision import CLEARANCE, ROUNDING


def terms_of_rules(lots: list[RowStates], wanted: Array) -> list[Term]:
    """For the wanted rows. Each list has three options: below the rule, within it, and above."""
    terms = []
    for states, rows, state in lots if wanted.any() else ():
        list_of = np.where(wanted, places_among(len(wanted), rows, state), -1)
        for weights, least, most in _sums(states):
            members = np.flatnonzero(weights * states.rules.movable)
            if len(members) < 2:
                continue
            weights = weights[members]
            start = states.start[:, members]
            size = (np.abs(start) + np.fmax(-states.fall, states.rise)[:, members]) @ np.abs(
                weights
            )
            slack = CLEARANCE * ROUNDING * size
            endless = np.full(len(states), np.inf)
            low = start @ weights + least - slack
            high = start @ weights + most + slack
            lows = np.column_stack([-endless, low, np.nextafter(high, endless)]).reshape(-1, 1)
            highs = np.column_stack([np.nextafter(low, -endless), high, endless]).reshape(-1, 1)
            owner = np.arange(len(states)).repeat(3)
            level = np.tile([-np.inf, 0, -np.inf], len(states))
            lists = Lists(members[:0], list_of, np.zeros((len(states), 1)), owner, lows, highs)
            formula = _weighted_sum([states.rules.names[member] for member in members], weights)
            no_inputs = members[:0], np.zeros((len(owner), 0))
            terms.append(Term(lists, *no_inputs, level, np.zeros(len(states)), formula=formula))
    return terms


def _sums(states: States) -> Iterator[tuple[Array, Array, Array]]:
    """Each weighted sum of changes that always has limits, with those of each state."""
    rules = states.rules
    below, above = states.rules.room(states.start)
    has_no_alternative = np.bincount(rules.rule_of)[rules.rule_of[rules.alternative_of]] == 1
    for span in np.flatnonzero(has_no_alternative):
        yield rules.on_new[:, span], below[:, span], above[:, span]
    for target in np.flatnonzero(rules.per_unit.any(axis=0)):
        own_step = np.eye(len(rules.names))[target] - rules.per_unit[:, target]
        yield own_step, states.least[:, target], states.most[:, target]


def _weighted_sum(names: list[str], weights: Array) -> Formula:
    steps = [Step("number", 0)]
    for name, weight in zip(names, weights.tolist(), strict=True):
        steps += [Step("name", name=name), Step("number", weight), Step("*"), Step("+")]
    return Formula(tuple(steps))
