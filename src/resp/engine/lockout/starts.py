"""Follow a block's constraints exactly: list its possible starts, and what each can reach."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from resp.actions.constraints import IfThen, Linear, OneHot, Thermometer
from resp.actions.features import Numeric
from resp.arrays import Array, best_of_each, distinct
from resp.engine.blocks.block import Block
from resp.engine.lockout.conditions import ORDINARY, Boxes, codes_of
from resp.engine.lockout.domain import Domain, lifted
from resp.engine.lockout.menus import Menu, Menus
from resp.engine.options.terms import Term
from resp.engine.reach.grid import list_on_grid

MOST_STARTS = 50_000
MOST_PAIRS = 2_000_000  # of a start and a point that it reaches
MOST_PATTERNS = 64  # of missing values and special codes


class Starts(NamedTuple):
    """A block's starts, each with the options of a menu that it reaches."""

    menu: Menu
    values: Array
    codes: Array
    reaches: sparse.csr_matrix
    only_adds: bool  # to a linear margin, so that only its best option counts
    known: dict[bytes, list[int]]  # the options under some conditions, which most regions share

    def terms(self, boxes: Boxes) -> list[Term]:
        offered = np.zeros((len(boxes.low), len(self.menu.level)), dtype=bool)
        for region, options in enumerate(self._options(boxes)):
            offered[region, options] = True
        return [self.menu.term(offered)]

    def most_added(self, boxes: Boxes) -> Array:
        """To a weighted sum, with rounding. It is infinite for a region that holds no start."""
        most = np.append(self.menu.level + self.menu.error, np.inf)
        return most[[best[0] if best else -1 for best in self._options(boxes)]]

    def _options(self, boxes: Boxes) -> list[list[int]]:
        keys = boxes.keys(self.menu.columns)
        if new := {key: region for region, key in enumerate(keys) if key not in self.known}:
            some = boxes.take(np.array(list(new.values())))
            reached = some.admit(self.menu.columns, self.values, self.codes) @ self.reaches
            for key, options in zip(new, map(np.flatnonzero, reached), strict=True):
                if self.only_adds and len(options):
                    options = options[[self.menu.level[options].argmax()]]
                self.known[key] = options.tolist()
        return [self.known[key] for key in keys]


def list_starts(block: Block, menus: Menus) -> Starts | None:
    """None if they are too many."""
    if any(not feature.whole or feature.formulas for feature in block.features.values()):
        return None
    if (starts := _possible(block, menus.domain)) is None:
        return None
    codes = codes_of(menus.domain, block.columns, starts)
    owners = []
    points = []
    alone = Block(block.features, block.constraints, np.arange(len(block.columns)))
    for states, rows, state in alone.states(starts, codes != ORDINARY, None):
        owner, own, too_large = list_on_grid(states, MOST_PAIRS // len(starts))
        if too_large.any():
            return None
        is_valid = states.rules.holds(states.start, states.start)[owner].all(axis=1)
        owners.append(rows[np.argsort(state)][owner[is_valid]])
        points.append(states.move(own[is_valid], owner[is_valid]))
    owner = np.concatenate(owners)
    menu = menus.of_points(block.columns, np.vstack(points))

    is_part = np.array([name in menus.parts for name in block.features])
    if only_adds := menus.model.trees is None and not is_part.any():
        best = best_of_each(owner, -menu.level)
        owner = owner[best]
        menu = menu.take(best)
    first, option = distinct([menu.level, *menu.looks.T, *menu.high.T[is_part]])
    pairs = np.ones(len(owner), dtype=bool), (owner, option)
    reaches = sparse.csr_matrix(pairs, (len(starts), len(first)))
    return Starts(menu.take(first), starts, codes, reaches, only_adds, {})


def _possible(block: Block, domain: Domain) -> Array | None:
    """The values that the block can hold, with any of its features missing or special."""
    names = list(block.features)
    found = []
    choices = [[None, *domain.codes(name)] for name in names]
    if math.prod(map(len, choices)) > MOST_PATTERNS:
        return None
    # Listed as what the block would reach if all its features were free.
    features = {name: domain.free[name].model_copy(update={"step": None}) for name in names}
    kinds = OneHot | Thermometer | Linear | IfThen
    on_values = [
        rule for rule in lifted(block.constraints, features, names) if isinstance(rule, kinds)
    ]
    for pattern in itertools.product(*choices):
        frozen = np.array([[code is not None for code in pattern]])
        start = np.where(frozen, np.array(pattern, dtype=float), domain.low[block.columns])
        still = set(itertools.compress(names, frozen[0]))
        rules = [rule for rule in on_values if still.isdisjoint(rule.names)]
        (lot,) = Block(features, rules, np.arange(len(names))).states(start, frozen, None)
        owner, own, too_large = list_on_grid(lot.states, MOST_STARTS)
        if too_large.any():
            return None
        found.append(lot.states.move(own, owner))
    starts = np.vstack(found)
    for at, name in enumerate(names):
        if not isinstance(features[name], Numeric):
            is_known = np.isin(starts[:, at], [*domain.levels(name), *domain.codes(name)])
            starts = starts[is_known | np.isnan(starts[:, at])]
    return starts[distinct(starts.T)[0]]
