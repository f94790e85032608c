"""What an action costs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from resp.arrays import Array
from resp.engine.blocks.states import States


@dataclass(frozen=True)
class Costs:
    """A fee for each feature stepped on, plus a price for each unit of its own step.

    A feature with no price costs 1 for a step across its whole range. A change of category
    is one unit, whichever it is.
    """

    fee: float = 0
    prices: Mapping[str, float] = field(default_factory=dict)

    def rates(self, states: States) -> tuple[Array, Array]:
        """For each state and feature: the cost of any step, and the cost of each unit."""
        rules = states.rules
        reach = states.reach
        is_category = np.array([feature.type == "category" for feature in rules.features])
        span = np.array([feature.span for feature in rules.features])
        # From outside the bounds a step can be longer than the range. It still costs at most 1.
        longest = np.fmax(-states.least, states.most)
        span = np.where(np.isinf(span), np.where(reach, reach, 1), np.fmax(span, longest))
        span = np.where(is_category, 1, span)
        prices = np.array([self.prices.get(name, np.nan) for name in rules.names])
        price = np.where(np.isnan(prices), 1 / span, prices)
        return self.fee + price * is_category, price * ~is_category

    def of(self, states: States, own: Array, state: Array | int = 0) -> Array:
        fee, price = self.rates(states)
        return ((own != 0) * fee[state] + np.abs(own) * price[state]).sum(axis=1)


# The fee outweighs any sum of shifts, so that fewer features always come first.
DEFAULT_COSTS = Costs(fee=1_000)
