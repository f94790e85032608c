"""The user's table as one matrix of numbers, from which points are turned back into tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from resp.actions.features import Feature, Levelled
from resp.arrays import Array, Points, Rows
from resp.blocks import dtypes
from resp.blocks.block import Block, RowStates
from resp.frames import check_columns


@dataclass(frozen=True, eq=False)
class Applicants:
    """Some rows, with the action set's features as one matrix, in the order of ``names``.

    Attributes
    ----------
    cells : every column as the user gave it, but wide enough for any reachable value.
    values : the matrix. NaN stands for a missing value, or one of the wrong kind.
    wrong : where a value is of the wrong kind.
    frozen : where a value is missing, special or wrong, and so never moves.
    movable : the features that a step or a link can move.
    spoilt : the features whose dtype may be due to a wrong value, in these rows or others.
    """

    features: Mapping[str, Feature]
    blocks: list[Block]
    names: list[str]
    cells: dict[Any, Any]
    values: Points
    wrong: Array
    frozen: Array
    movable: list[str]
    spoilt: list[str]
    _states: dict[Block, list[RowStates]] = field(default_factory=dict, init=False)

    @classmethod
    def read(
        cls, X: pd.DataFrame, features: Mapping[str, Feature], blocks: list[Block]
    ) -> "Applicants":
        check_columns(X, list(features), by="the action set")
        names, cells = sorted(features), {name: dtypes.bare(column) for name, column in X.items()}
        encoded = [dtypes.encode(cells[name], features[name]) for name in names]
        # Column by column in memory, since frames are built that way.
        values, wrong, frozen = (
            np.array([parts[at] for parts in encoded], dtype).reshape(len(names), len(X)).T
            for at, dtype in enumerate((float, bool, bool))
        )
        movable = sorted(names[column] for block in blocks for column in block.movable)
        cells |= {name: dtypes.widen(cells[name], features[name]) for name in movable}
        spoilt = [names[column] for column in np.flatnonzero(wrong.any(axis=0))]
        return cls(features, blocks, names, cells, values, wrong, frozen, movable, spoilt)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> "Applicants":
        if np.array_equal(rows, np.arange(len(self))):
            return self  # with the states that are already worked out
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        values, wrong, frozen = (
            matrix.T.take(rows, axis=1).T for matrix in (self.values, self.wrong, self.frozen)
        )
        return replace(self, cells=cells, values=values, wrong=wrong, frozen=frozen)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def states(self) -> Iterator[RowStates]:
        """The rows' states in every block in which a person can act."""
        for block in self.blocks:
            if block.mutable:
                yield from self.states_in(block)

    def states_in(self, block: Block) -> list[RowStates]:
        if block not in self._states:
            self._states[block] = list(block.states(self.values, self.frozen))
        return self._states[block]

    def own_steps(self, points: Points) -> Array:
        """The own steps that lead from each row to its point, in the shape of the points."""
        own = np.zeros(points.shape)
        for states, rows, state in self.states():
            cells = rows[:, None], states.columns
            own[cells] = states.rules.own_steps(states.start[state], points[cells])
        return own

    def points(self, rows: Rows) -> Points:
        """A copy of these rows' values."""
        return self.values.T.take(rows, axis=1).T

    def movable_points(self, rows: Rows) -> Points:
        """Like :meth:`points`, with only the columns that :meth:`frame` reads filled in."""
        points = np.zeros((len(self.names), len(rows)))
        for column in (self.column_of[name] for name in self.movable):
            self.values[:, column].take(rows, out=points[column], mode="clip")
        return points.T

    def frame(
        self, rows: Rows, points: Points | None = None, names: Sequence[Any] | None = None
    ) -> pd.DataFrame:
        """These rows as a table, with their features moved to ``points`` if given."""
        wanted = self.cells if names is None else names
        data = {name: self._cells_at(name, rows, points) for name in wanted}
        index, kinds = pd.RangeIndex(len(rows)), {cells.dtype for cells in data.values()}
        if kinds in ({np.dtype(np.int64)}, {np.dtype(np.float64)}):
            # As one matrix, the table is quicker to build and quicker for the model to check.
            return pd.DataFrame(np.array(list(data.values())).T, index, list(data), copy=False)
        return pd.DataFrame(data, index=index, copy=False)

    def _cells_at(self, name: Any, rows: Rows, points: Points | None) -> Any:
        if points is not None and name in self._plain:
            return points[:, self.column_of[name]].astype(self.cells[name].dtype)
        cells = self.cells[name].take(rows)
        if points is not None and name in self.movable:
            column = self.column_of[name]
            new = points[:, column]
            changed = (new != self.values[:, column][rows]) & ~self.frozen[:, column][rows]
            cells = dtypes.with_values(cells, changed, new[changed], self.features[name])
        if cells.dtype != object:
            return cells
        series = pd.Series(cells, dtype=object, copy=False)  # or pandas would guess a dtype
        return series.infer_objects() if name in self.spoilt else series

    @cached_property
    def _plain(self) -> set[str]:
        """Most features hold plain numbers, and can be cast straight back from the matrix."""
        return {
            name
            for name in self.movable
            if not self.frozen[:, self.column_of[name]].any()
            and not isinstance(self.features[name], Levelled)
            and isinstance(self.cells[name], np.ndarray)
            and self.cells[name].dtype in (np.int64, np.float64)
        }
