"""One applicant's reachable points, as tables."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from resp.actions.constraints import Constraint
from resp.actions.formulation import Formulation
from resp.actions.rule_set import RuleSet
from resp.arrays import Array, Points, combinations
from resp.dtypes import is_narrow_float
from resp.engine.blocks.applicants import Applicants
from resp.engine.blocks.faults import find_faults
from resp.engine.reach.listing import (
    Limits,
    Method,
    check_method,
    list_or_refuse,
    refuse_continuous,
)
from resp.engine.reach.single import SideEffects, check_side_effects, single_actions
from resp.errors import ActionSetError, BudgetError, DataError
from resp.frames import Row, one_row
from resp.precision import FLOAT32_ROUNDING, ROUNDING


class OneRow:
    """One valid row, with its state in each block."""

    def __init__(self, row: Row, read: Callable[[pd.DataFrame], Applicants]) -> None:
        self._read = read
        self.alone = alone = read(one_row(row))
        if faults := find_faults(alone):
            raise DataError(faults[0].sentence())
        self.start = alone.values[0]
        self.states = [alone.states_in(block)[0].states for block in alone.blocks]

    def reachable(self, method: Method, limit: int) -> pd.DataFrame:
        check_method(method)
        lists = [state.move(list_or_refuse(state, method, Limits(limit))) for state in self.states]
        if (n_points := math.prod(map(len, lists))) > limit:
            raise BudgetError(
                f"The row has {n_points:,} reachable points, more than "
                f"max_points={limit:,}. Raise max_points, or use resp.explain, which does not "
                "need the list."
            )
        picks = combinations([np.arange(len(new)) for new in lists])
        points = np.tile(self.start, (n_points, 1))
        for state, new, pick in zip(self.states, lists, picks.T, strict=True):
            points[:, state.columns] = new[pick]
        return self._frame(points)

    def single_actions(self, name: str, side_effects: SideEffects, limit: int) -> pd.DataFrame:
        check_side_effects(side_effects)
        state = next((state for state in self.states if name in state.rules.names), None)
        if state is None:
            return self._frame(np.zeros((0, len(self.start))))
        wanted = np.array([[other == name for other in state.rules.names]])
        if state.n_steps[wanted].item() > limit:
            raise ActionSetError(f"{name!r} has too many steps to list. Give it a step.")
        if side_effects == "any" and state.rules.mutable.sum() > 1:
            refuse_continuous(state)
        found, partial = single_actions(state, wanted, side_effects, "auto", Limits(limit))
        if partial.any():
            raise BudgetError(
                f"With a step on {name!r}, other features can move in too many ways to list. "
                "Narrow their ranges, or give them larger steps."
            )
        points = np.tile(self.start, (len(found.own), 1))
        points[:, state.columns] = state.move(found.own)
        return self._frame(points)

    def formulation(self, constraints: Sequence[Constraint]) -> Formulation:
        """Unlike ``plain``'s, its ranges heed limits by formula, and are narrowed by the rules."""
        alone = self.alone
        first, last = np.zeros((2, len(self.start)))
        for state in self.states:
            first[state.columns] = state.first[0]
            last[state.columns] = state.last[0]
        features = {name: alone.features[name] for name in alone.names}
        start = np.where(np.isin(alone.names, list(alone.derived)), np.nan, self.start)
        return Formulation(RuleSet(features, constraints, alone.frozen[0]), start, first, last)

    def reaches(self, points: pd.DataFrame) -> Array:
        mine = self.alone
        theirs = self._read(points)
        same = (theirs.values == mine.values) | np.isnan(theirs.values) & np.isnan(mine.values)
        can_move = np.isin(mine.names, mine.movable) & ~mine.frozen & ~theirs.frozen
        reached = ((same | can_move) & ~theirs.wrong & ~theirs.stale).all(axis=1)
        for name in points.columns.difference(mine.names).intersection(list(mine.cells)):
            column = points[name]
            value = mine.cells[name][0]
            reached &= (column.isna() if pd.isna(value) else column.isin([value])).to_numpy()
        narrow = any(is_narrow_float(theirs.cells[name]) for name in mine.movable)
        for state in self.states:
            new = np.where(reached[:, None], theirs.values[:, state.columns], state.start)
            own = state.rules.own_steps(state.start, new, FLOAT32_ROUNDING if narrow else ROUNDING)
            reached &= state.allows(own)
        return reached

    def _frame(self, points: Points) -> pd.DataFrame:
        return self.alone.frame(np.zeros(len(points), dtype=int), points)
