"""Turn a user's table into numbers, and points back into tables with the user's dtypes."""

import decimal
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from resp.actions.blocks import Block, States
from resp.actions.constraints import Constraint
from resp.actions.features import Feature, Levelled
from resp.actions.lookalikes import how_to_convert
from resp.actions.ranges import too_fine
from resp.arrays import Array
from resp.frames import as_frame, check_columns
from resp.precision import LARGEST_WHOLE

NUMBER_TYPES = (numbers.Real, np.bool_, decimal.Decimal)


class Table:
    """The rows of ``X``, with the listed features as one matrix in the order of their names.

    Attributes
    ----------
    values : the matrix. NaN stands for a missing value, or one of the wrong kind.
    frozen : where a value is missing, special or wrong, and so never moves.
    wrong : where a value is of the wrong kind.
    """

    def __init__(self, X: pd.DataFrame, features: Mapping[str, Feature], blocks: list[Block]):
        check_columns(X := as_frame(X), list(features), by="the action set")
        self.features, self.blocks, self.names = features, blocks, sorted(features)
        self.position = {name: j for j, name in enumerate(self.names)}
        self.columns = {name: _bare(column) for name, column in X.items()}
        shape = (len(X), len(self.names))
        self.values = np.empty(shape, order="F")  # frames are built a column at a time
        self.wrong, self.frozen = (np.zeros(shape, dtype=bool, order="F") for _ in range(2))
        for j, name in enumerate(self.names):
            self.values[:, j], self.wrong[:, j], self.frozen[:, j] = _encode(
                self.columns[name], features[name]
            )
        self.movable: set[str] = set()
        for block in blocks:
            movable = block.system(np.zeros(len(block.columns), dtype=bool)).movable
            self.movable.update(self.names[j] for j in block.columns[movable])
        for name in self.movable:
            self.columns[name] = _widen(self.columns[name], features[name])
        # Most columns hold plain numbers, and can be cast straight back from the matrix.
        self._plain = {
            name
            for j, name in enumerate(self.names)
            if name in self.movable
            and not self.frozen[:, j].any()
            and not isinstance(features[name], Levelled)
            and isinstance(self.columns[name], np.ndarray)
            and self.columns[name].dtype in (np.int64, np.float64)
        }

    def problems(self, rows: Array) -> list[tuple[int, str, str]]:
        """For each fault in these rows: the row, the rule that it breaks, and how."""
        found = []
        for at, j in zip(*np.nonzero(self.wrong[rows]), strict=True):
            name = self.names[j]
            feature = self.features[name]
            kind = {"integer": "a whole number", "real": "a finite number", "binary": "0 or 1"}
            need = kind.get(feature.type) or f"one of: {feature.values_in_words()}"
            if feature.type == "integer" and _is_huge(self.columns[name][rows[at]]):
                need += " below 2**53"
            remedy = _remedy(name, self.columns[name][rows[at]], feature)
            found.append((rows[at], f"{name} is {need}.{remedy}", self._quote(rows[at], [name])))
        for block in self.blocks:
            if not block.constraints and not self._may_round(block):
                continue
            for states, members, state in block.states(self.values[rows], self.frozen[rows]):
                for at, j, rule in self._lost_steps(states, state):
                    row = rows[members[at]]
                    found.append((row, rule, self._quote(row, [states.system.names[j]])))
                broken = ~states.system.holds(states.start, states.start)
                for at, rule in zip(*np.nonzero(broken[state]), strict=True):
                    row, origin = rows[members[at]], states.system.origins[rule]
                    assert isinstance(origin, Constraint)  # staying never breaks a bound
                    found.append((row, origin.sentence(), self._quote(row, origin.names)))
        return sorted(set(found))

    def _may_round(self, block: Block) -> bool:
        return any(
            not feature.whole or is_narrow_float(self.columns[name])
            for name, feature in block.features.items()
        )

    def _lost_steps(self, states: States, state: Array) -> Iterator[tuple[int, int, str]]:
        """Each row and feature on which rounding could hide a step, with the rule to mend it."""
        system = states.system
        for at, j in np.argwhere(too_fine(system, states.start, states.ranges)[state]):
            rule = (
                f"A step on {system.names[j]} must show in 12 digits of each value and sum that "
                "it moves. Give it a larger step, or count in whole units such as cents."
            )
            yield at, j, rule
        # The least that each feature moves by, if only one other takes a step.
        step = np.where(system.unit, system.unit, states.most - states.least)
        step = np.where(states.most > states.least, step, np.inf)
        for j, name in enumerate(system.names):
            if is_narrow_float(column := self.columns[name]) and system.movable[j]:
                sources = system.effect[:, j] != 0
                change = (step[:, sources] * np.abs(system.effect[sources, j])).min(axis=1)
                gap = np.spacing(np.abs(states.start[:, j]).astype(_numpy_dtype(column)))
                rule = (
                    f"A step must show in {name}, which is {column.dtype}. "
                    f"Convert it: X.astype({{{name!r}: float}})."
                )
                for at in np.flatnonzero((change < gap)[state]).tolist():
                    yield at, j, rule

    def _quote(self, row: int, names: Sequence[str]) -> str:
        values = (self.columns[name][row] for name in names)
        plain = (value.item() if isinstance(value, np.generic) else value for value in values)
        return ", ".join(f"{name} = {value!r}" for name, value in zip(names, plain, strict=True))

    def points(self, rows: Array) -> Array:
        """A copy of these rows' values."""
        return self.values.T.take(rows, axis=1).T

    def movable_points(self, rows: Array) -> Array:
        """Like :meth:`points`, with only the columns that :meth:`frame` reads filled in."""
        points = np.zeros((len(self.names), len(rows)))
        for j in (self.position[name] for name in self.movable):
            self.values[:, j].take(rows, out=points[j], mode="clip")
        return points.T

    def frame(
        self, rows: Array, points: Array | None = None, columns: Sequence[Any] | None = None
    ) -> pd.DataFrame:
        """These rows as a table, with their listed features moved to ``points`` if given."""
        data = {}
        for name in self.columns if columns is None else columns:
            if points is not None and name in self._plain:
                data[name] = points[:, self.position[name]].astype(self.columns[name].dtype)
                continue
            column = self.columns[name].take(rows)
            if points is not None and name in self.movable:
                j = self.position[name]
                changed = (points[:, j] != self.values[:, j][rows]) & ~self.frozen[:, j][rows]
                column = _put(column, changed, points[changed, j], self.features[name])
            if column.dtype == object:  # or pandas would guess another dtype
                column = pd.Series(column, dtype=object, copy=False)
                if name in self.position and self.wrong[:, self.position[name]].any():
                    column = column.infer_objects()  # one bad cell must not spoil the other rows
            data[name] = column
        return pd.DataFrame(data, index=pd.RangeIndex(len(rows)), copy=False)


def _remedy(name: str, value: Any, feature: Feature) -> str:
    """How to convert a value that is a number in another form."""
    if isinstance(feature, Levelled) or isinstance(value, NUMBER_TYPES):
        return ""
    remedy = how_to_convert(name, value)
    return f" Its value {remedy}" if remedy else ""


def _is_huge(value: Any) -> bool:
    return isinstance(value, numbers.Real) and LARGEST_WHOLE < abs(float(value)) < np.inf


def is_narrow_float(column: Any) -> bool:
    return column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8


def _numpy_dtype(column: Any) -> np.dtype:
    return np.dtype(getattr(column.dtype, "numpy_dtype", column.dtype))


def _bare(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _encode(column: Any, feature: Feature) -> tuple[Array, Array, Array]:
    """A column's numbers, where it holds the wrong kind of value, and where it is frozen."""
    missing = np.asarray(pd.isna(column))
    special: Sequence[Any] = feature.special
    if isinstance(feature, Levelled):
        code = {level: index for index, level in enumerate(feature.levels)}
        values = _look_up(column, lambda value: code.get(value, np.nan))
        special = [code[value] for value in special]
    elif is_narrow_float(column):
        # Through its digits, a float32 0.1 becomes 0.1 and not 0.10000000149.
        narrow = pd.Series(column).to_numpy(_numpy_dtype(column), na_value=np.nan)
        values = narrow.astype(float) if feature.whole else narrow.astype(str).astype(float)
    elif isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        values = column.astype(float)
    else:
        values = _look_up(column, lambda v: float(v) if isinstance(v, NUMBER_TYPES) else np.nan)
    coded = np.isin(values, special) if special else np.zeros(len(values), dtype=bool)
    right = np.isfinite(values)
    if feature.type == "binary":
        right &= (values == 0) | (values == 1)
    elif feature.whole:
        right &= (values == np.rint(values)) & (np.abs(values) <= LARGEST_WHOLE)
    wrong = ~(right | missing | coded)
    return np.where(wrong, np.nan, values), wrong, wrong | missing | coded


def _look_up(column: Any, number_of: Any) -> Array:
    codes, values = pd.factorize(column)
    return np.array([*map(number_of, values), np.nan], dtype=float)[codes]


def _widen(column: Any, feature: Feature) -> Any:
    """The column, in a dtype for the kind of value to which the feature may move."""
    dtype = column.dtype
    if isinstance(feature, Levelled):
        if isinstance(dtype, pd.CategoricalDtype):
            lacking = [value for value in feature.values if value not in dtype.categories]
            return column.add_categories(lacking) if lacking else column
        try:
            fits = list(pd.array(feature.values, dtype=dtype)) == list(feature.values)
        except (TypeError, ValueError, OverflowError):
            fits = False
        return column if fits else np.asarray(column, dtype=object)
    if not feature.whole and dtype.kind in "biu":
        return _cast(column, "float64")
    return _cast(column, "int64") if feature.type == "integer" and dtype.kind == "b" else column


def _cast(column: Any, dtype: str) -> Any:
    """The column with another type of number, still NumPy, nullable or Arrow as it was."""
    if isinstance(column.dtype, pd.ArrowDtype):
        return column.astype(f"{dtype}[pyarrow]")
    return column.astype(dtype if isinstance(column, np.ndarray) else dtype.capitalize())


def _put(column: Any, changed: Array, new: Array, feature: Feature) -> Any:
    if not len(new):
        return column
    if isinstance(feature, Levelled):
        new = np.array(feature.levels, dtype=object)[new.astype(int)]
    elif feature.whole and column.dtype.kind != "f":
        new = new.astype(np.int64)
        held = column.categories if isinstance(column, pd.Categorical) else column
        if feature.type == "binary" and pd.api.types.infer_dtype(held) == "boolean":
            new = new.astype(bool)
        elif column.dtype.kind in "iu":
            limits = np.iinfo(_numpy_dtype(column))
            if new.min() < limits.min or new.max() > limits.max:
                column = _cast(column, "int64")
    if isinstance(column, np.ndarray):
        column[changed] = new
    elif isinstance(column, pd.Categorical):
        if len(lacking := pd.Index(new).unique().difference(column.categories)):
            column = column.add_categories(lacking)
        column[changed] = new
    else:
        column[changed] = pd.array(new, dtype=column.dtype)
    return column
