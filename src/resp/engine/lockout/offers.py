"""Offer a region the options of each feature's menu that lie within the feature's span."""

import numpy as np

from resp.actions.features import Numeric
from resp.arrays import Array, laid_end_to_end
from resp.engine.blocks.block import Block
from resp.engine.lockout.conditions import ANY, Boxes
from resp.engine.lockout.menus import Menus
from resp.engine.lockout.spans import Spans
from resp.engine.options.terms import Term


class Offers:
    """For the features of ``block``. Their menus lie end to end, so one pass serves them all."""

    def __init__(self, block: Block, menus: Menus) -> None:
        self._spans = Spans(block, menus.domain)
        self._menus = each = list(menus.of_features(block.columns.tolist()).values())
        sizes = np.array([len(menu.level) for menu in each])
        self._options = laid_end_to_end(sizes)
        self._firsts = sizes.cumsum() - sizes
        self._member = np.arange(len(each)).repeat(sizes)
        self._column = block.columns[self._member]

        self._low = np.concatenate([menu.low[:, 0] for menu in each])
        self._high = np.concatenate([menu.high[:, 0] for menu in each])
        self._is_code = np.isnan(self._low)
        self._code = np.concatenate([self._is_code[own].cumsum() - 1 for own in self._options])
        self._level = np.concatenate([menu.level for menu in each])
        self._error = np.concatenate([menu.error for menu in each])
        self._slope = np.repeat([menu.slope for menu in each], sizes)
        self._error_per_unit = np.repeat([menu.error_per_unit for menu in each], sizes)

        is_numeric = [isinstance(feature, Numeric) for feature in block.features.values()]
        highs = np.where(self._is_code, -np.inf, self._high)
        self._lowest = np.where(is_numeric, self._by_feature(np.fmin, self._low), -np.inf)
        self._highest = np.where(is_numeric, self._by_feature(np.fmax, highs), np.inf)

    def terms(self, boxes: Boxes) -> list[Term]:
        offered, least, most = self._offered(boxes)
        return [
            menu.term(offered[:, own], (least[:, own[0]], most[:, own[0]]))
            for menu, own in zip(self._menus, self._options, strict=True)
        ]

    def most_added(self, boxes: Boxes) -> Array:
        """To a weighted sum, with rounding. It is infinite for a region that gets no list."""
        offered, least, most = self._offered(boxes)
        low = np.where(self._is_code, 0, np.maximum(self._low, least))
        high = np.where(self._is_code, 0, np.minimum(self._high, most))
        gains = self._level + self._slope * np.where(self._slope > 0, high, low)
        errors = self._error + self._error_per_unit * np.maximum(np.abs(low), np.abs(high))
        best = self._by_feature(np.maximum, np.where(offered, gains + errors, -np.inf))
        return np.where(self._by_feature(np.logical_or, offered), best, np.inf).sum(axis=1)

    def _offered(self, boxes: Boxes) -> tuple[Array, Array, Array]:
        """For each region and option: whether it is offered, and the span of its feature.

        A feature gets no options in a region that can take it beyond all that its menu knows.
        """
        least, most = self._spans.of(boxes)
        is_beyond = ((least < self._lowest) | (most > self._highest))[:, self._member]
        least = least[:, self._member]
        most = most[:, self._member]
        code = boxes.code[:, self._column]
        offered = np.where(
            self._is_code,
            (code == ANY) | (code == self._code),
            (self._low <= most) & (self._high >= least) & (code < 0),
        )
        return offered & ~(is_beyond & (code < 0)), least, most

    def _by_feature(self, operation: np.ufunc, by_option: Array) -> Array:
        return np.asarray(operation.reduceat(by_option, self._firsts, axis=-1))
