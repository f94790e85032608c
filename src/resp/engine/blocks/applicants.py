"""The user's table as one matrix of numbers, from which points are turned back into tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from resp import dtypes
from resp.actions.features import LIMITS, Feature, Levelled
from resp.actions.formula import Formula
from resp.arrays import Array, Points, Rows
from resp.engine.blocks import derived
from resp.engine.blocks.block import Block, RowStates
from resp.frames import check_columns, table_of
from resp.precision import tidy


@dataclass(frozen=True, eq=False)
class Applicants:
    """Some rows, with the action set's features as one matrix, in the order of ``names``.

    Attributes
    ----------
    cells : every column as the user gave it, but wide enough for any reachable value.
    values : the matrix. NaN stands for a missing value, or one of the wrong kind.
    wrong : where a value is of the wrong kind.
    stale : where a derived feature's cell disagrees with its formula, whose result is the value.
    frozen : where a value is missing, special or wrong, and so never moves.
    movable : the features that a step, a link or a formula can move.
    spoilt : the features whose dtype may be due to a wrong value, in these rows or others.
    """

    features: Mapping[str, Feature]
    blocks: list[Block]
    formulas: Mapping[tuple[str, str], Formula]  # by feature and key
    names: list[str]
    cells: dict[Any, Any]
    values: Points
    wrong: Array
    stale: Array
    frozen: Array
    movable: list[str]
    spoilt: list[str]
    _states: dict[Block, list[RowStates]] = field(default_factory=dict, init=False)

    @classmethod
    def read(
        cls,
        X: pd.DataFrame,
        features: Mapping[str, Feature],
        blocks: list[Block],
        formulas: Mapping[tuple[str, str], Formula],
    ) -> "Applicants":
        check_columns(X, list(features), by="the action set")
        names = sorted(features)
        cells = dtypes.bare_columns(X)
        columns = [cells[name] for name in names]
        kinds = [features[name] for name in names]
        values, wrong, frozen = dtypes.encode(columns, kinds, len(X))
        moved = {names[column] for block in blocks for column in block.movable}
        stale = np.zeros_like(wrong)
        for (name, key), formula in formulas.items():
            if key == "formula":
                at = names.index(name)
                parts = list(map(names.index, formula.names))
                values[:, at], wrong[:, at], stale[:, at], frozen[:, at] = derived.at_start(
                    formula, cells[name], values[:, at], values[:, parts], frozen[:, parts]
                )
                moved |= {name} if moved.intersection(formula.names) else set()
        cells |= {name: dtypes.widen(cells[name], features[name]) for name in moved}
        spoilt = [names[column] for column in np.flatnonzero(wrong.any(axis=0))]
        matrices = values, wrong, stale, frozen
        return cls(features, blocks, formulas, names, cells, *matrices, sorted(moved), spoilt)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Rows) -> "Applicants":
        if len(rows) == len(self) and (rows == np.arange(len(self))).all():
            return self  # with the states that are already worked out
        cells = {name: column.take(rows) for name, column in self.cells.items()}
        matrices = {
            name: getattr(self, name).T.take(rows, axis=1).T
            for name in ("values", "wrong", "stale", "frozen")
        }
        return replace(self, cells=cells, **matrices)

    @cached_property
    def derived(self) -> dict[str, Formula]:
        return {name: formula for (name, key), formula in self.formulas.items() if key == "formula"}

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
            self._states[block] = block.states(self.values, self.frozen, self.limits_in(block))
        return self._states[block]

    def limits_in(self, block: Block) -> Array | None:
        """For each row and member, the most that its formulas let it fall and rise."""
        if not any(feature.formulas for feature in block.features.values()):
            return None
        limits = np.full((len(self), len(LIMITS), len(block.features)), np.inf)
        for side, key in enumerate(LIMITS):
            for member, name in enumerate(block.features):
                if key in block.features[name].formulas:
                    formula = self.formulas[name, key]
                    parts = [self.column_of[part] for part in formula.names]
                    known = np.where(self.frozen[:, parts], np.nan, self.values[:, parts])
                    limit = formula(dict(zip(formula.names, known.T, strict=True)))
                    limits[:, side, member] = np.fmax(tidy(limit, np.abs(limit)), 0)
        return limits

    def with_derived(self, rows: Rows, points: Points) -> Points:
        """These rows' points, with each derived feature worked out again."""
        points = points.copy(order="K") if self.derived else points
        for name, formula in self.derived.items():
            parts = {
                part: (points[:, at] if part in self.movable else self.values[rows, at])
                for part, at in zip(
                    formula.names, map(self.column_of.get, formula.names), strict=True
                )
            }
            column = self.column_of[name]
            points[:, column] = np.where(self.frozen[rows, column], np.nan, formula(parts))
        return points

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
        points = None if points is None else self.with_derived(rows, points)
        return self.frame_at(rows, points, names)

    def frame_at(
        self, rows: Rows, points: Points | None, names: Sequence[Any] | None
    ) -> pd.DataFrame:
        """Like :meth:`frame`, with the derived features as ``points`` has them."""
        wanted = self.cells if names is None else names
        return table_of({name: self._cells_at(name, rows, points) for name in wanted}, len(rows))

    def probes(self, new: Mapping[str, Array], names: Sequence[Any]) -> pd.DataFrame:
        """Copies of the first row, in which each of some features runs through some values.

        The values on one line do not belong together, so it is no point of anyone's.
        """
        size = max(map(len, new.values()))
        lines = np.zeros(size, dtype=int)
        is_probe = np.ones(size, dtype=bool)
        data = {name: self._cells_at(name, lines, None) for name in names if name not in new}
        for name in new.keys() & set(names):
            cells = self.cells[name].take(lines)
            values = np.resize(new[name], size)
            data[name] = self._typed(
                name, dtypes.with_values(cells, is_probe, values, self.features[name])
            )
        return table_of({name: data[name] for name in names}, len(lines))

    def _cells_at(self, name: Any, rows: Rows, points: Points | None) -> Any:
        if points is not None and name in self._plain:
            return points[:, self.column_of[name]].astype(self.cells[name].dtype)
        cells = self.cells[name].take(rows)
        if points is not None and name in self.movable:
            column = self.column_of[name]
            new = points[:, column]
            changed = (new != self.values[:, column][rows]) | (name in self.derived)
            changed &= ~self.frozen[:, column][rows]
            cells = dtypes.with_values(cells, changed, new[changed], self.features[name])
        return self._typed(name, cells)

    def _typed(self, name: Any, cells: Any) -> Any:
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
