"""One applicant's reachable points, as tables."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from resp.actions.blocks import Block, States
from resp.actions.features import Feature
from resp.actions.forced import SideEffects, single_actions
from resp.actions.listing import Limits, Method, list_or_refuse, refuse_continuous
from resp.actions.table import Table, is_narrow_float
from resp.arrays import Array
from resp.errors import ActionSetError, BudgetError, DataError
from resp.frames import as_frame
from resp.precision import FLOAT32_ROUNDING, ROUNDING

Row: TypeAlias = pd.Series | pd.DataFrame | Mapping[str, Any]
ONLY_ROW = np.zeros(1, dtype=int)


class Applicant:
    """One valid row, with its state in each block."""

    def __init__(self, row: Row, features: Mapping[str, Feature], blocks: list[Block]) -> None:
        if isinstance(row, pd.Series):
            row = row.to_frame().T.infer_objects()
        elif isinstance(row, Mapping):
            row = pd.DataFrame([row])
        row = as_frame(row, "row")
        self.table = Table(row, features, blocks)
        if len(row) != 1:
            raise DataError(f"One row is needed, not {len(row)}. Use X.iloc[i].")
        if problems := self.table.problems(ONLY_ROW):
            _, rule, quoted = problems[0]
            raise DataError(f"The row has {quoted}, which breaks the rule: {rule}")
        values, frozen = self.table.values, self.table.frozen
        self.states = [next(block.states(values, frozen))[0] for block in blocks]

    def reachable(self, method: Method, limit: int) -> pd.DataFrame:
        listed = [list_or_refuse(state, method, Limits(limit)) for state in self.states]
        if (count := math.prod(map(len, listed))) > limit:
            raise BudgetError(
                f"The row has {count:,} reachable points, more than max_points={limit:,}. "
                "Raise max_points, or use resp.explain, which does not need the list."
            )
        picks, remaining = [], np.arange(count)
        for own in listed:
            remaining, pick = np.divmod(remaining, len(own))
            picks.append(own[pick])
        return self._frame(count, list(zip(self.states, picks, strict=True)))

    def single_actions(self, name: str, side_effects: SideEffects, limit: int) -> pd.DataFrame:
        for state in self.states:
            if name in state.system.names:
                wanted = np.array([[other == name for other in state.system.names]])
                if state.n_steps[wanted].item() > limit:
                    raise ActionSetError(f"{name!r} has too many steps to list. Give it a step.")
                if side_effects == "any" and state.system.mutable.sum() > 1:
                    refuse_continuous(state)
                found, partial = single_actions(state, wanted, side_effects, "auto", Limits(limit))
                if partial.any():
                    raise BudgetError(
                        f"With a step on {name!r}, other features can move in too many ways to "
                        "list. Narrow their ranges, or give them larger steps."
                    )
                return self._frame(len(found.own), [(state, found.own)])
        return self._frame(0, [])

    def reaches(self, points: pd.DataFrame) -> Array:
        mine = self.table
        theirs = Table(points, mine.features, mine.blocks)
        same = (theirs.values == mine.values) | np.isnan(theirs.values) & np.isnan(mine.values)
        can_move = np.isin(mine.names, list(mine.movable)) & ~mine.frozen & ~theirs.frozen
        reached = ((same | can_move) & ~theirs.wrong).all(axis=1)
        for name in points.columns.difference(mine.names).intersection(list(mine.columns)):
            column, value = points[name], mine.columns[name][0]
            reached &= (column.isna() if pd.isna(value) else column.isin([value])).to_numpy()
        narrow = any(is_narrow_float(theirs.columns[name]) for name in mine.movable)
        for state in self.states:
            new = np.where(reached[:, None], theirs.values[:, state.columns], state.start)
            own = state.system.own_steps(state.start, new, FLOAT32_ROUNDING if narrow else ROUNDING)
            reached &= state.allows(own)
        return reached

    def _frame(self, count: int, moves: list[tuple[States, Array]]) -> pd.DataFrame:
        rows = np.zeros(count, dtype=int)
        points = self.table.values[rows]
        for state, own in moves:
            points[:, state.columns] = state.system.move(state.start, own)
        return self.table.frame(rows, points)
