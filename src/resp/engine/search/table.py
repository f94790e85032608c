"""Lay the margins out as plain arrays of numbers, which compiled loops can read.

An *axis* is any number that a list of options moves. The axes come in this order:

- the rank of each input of the trees;
- for each list, its gain; then for each its cost; then for each its look, which tells apart the
  options of a linear model that gain the same, or counts the pieces of a line;
- the result of each formula, and the value of each of their parts.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from resp.actions.formula import Formula
from resp.arrays import Array, distinct
from resp.engine.options.terms import Margins, Term
from resp.models.ranked_trees import NO_LEAVES, NO_NODES
from resp.precision import LARGEST_DERIVED

OPERATIONS = ("number", "name", "+", "-", "*", "/", "min", "max", "log", "round")
NUMBER, AXIS, ADD, SUBTRACT, MULTIPLY, DIVIDE, MIN, MAX, LOG, ROUND = range(len(OPERATIONS))
DENIED, APPROVED, MIXED, TIE = range(4)
MISSING = -2 * LARGEST_DERIVED  # stands for a part of a formula that has no value


class Layout(NamedTuple):
    """What all rows share: which axis is which, and the formulas."""

    axis_of: Array  # for each input of the trees, or -1
    gains: int  # the first of those axes, and so the number of ranks
    costs: int
    looks: int
    results: Array  # for each formula, its axis
    slopes: Array
    errors: Array
    steps: Array  # where each formula's steps begin, and where the last one's end
    operations: Array
    numbers: Array  # for each step: its number, or the axis that it reads


class Row(NamedTuple):
    """On an axis, a row's option ``i`` spans from ``low[offset[axis] + i]`` to ``high`` there."""

    base: float
    tolerance: float
    ranks: Array  # for each input of the trees, at the start
    size: Array  # of each list
    owner: Array  # for each axis, the list that moves it, or -1
    offset: Array
    start: Array  # for each axis, its value if no list moves it
    low: Array
    high: Array


class Aim(NamedTuple):
    """What a search looks for, and what it may spend."""

    to_beat: float  # only a point that costs less counts
    branches: int
    candidates: int  # it stops at this many, so that the model can decide them
    needed: float = 0.0  # the margin that counts as approval
    climbs: bool = False  # go on to the highest margin, not the lowest cost


class Table:
    """The margins of many rows. ``costs`` and ``looks`` give each term a number for each option."""

    def __init__(
        self,
        margins: Margins,
        costs: Sequence[Array | None] | None = None,
        looks: Sequence[Array | None] | None = None,
    ) -> None:
        self.margins = margins
        terms = margins.terms
        trees = margins.model.trees
        # A row has one list for a feature, whichever term holds it. Formulas go last.
        keys = [
            (at, at) if t.formula else (-1, int(t.lists.columns[0])) for at, t in enumerate(terms)
        ]
        places = {key: at for at, key in enumerate(sorted(set(keys)))}
        self.list_at = [places[key] for key in keys]
        self.layout, parts = self._layout(len(places))
        forest = (
            (trees.nodes, trees.leaves(self.layout.axis_of)) if trees else (NO_NODES, NO_LEAVES)
        )
        self.shared = forest[0], forest[1], self.layout  # by all rows

        n_rows = len(margins.base)
        n_axes = (
            max([self.layout.looks + len(places) - 1, *self.layout.results, *parts.values()]) + 1
        )
        self._size = np.zeros((n_rows, len(places)), dtype=np.int64)
        self._owner, self._offset = np.full((2, n_rows, n_axes), -1)
        self._start = np.zeros((n_rows, n_axes))
        self._start[:, list(parts.values())] = margins.values[:, list(parts)]
        self._ranks = np.ascontiguousarray(
            margins.look.inputs if trees else np.zeros((n_rows, 0)), np.int32
        )

        lows = [np.zeros(0)]
        highs = [np.zeros(0)]
        filled = 0
        results = iter(self.layout.results)
        for number, (term, at) in enumerate(zip(terms, self.list_at, strict=True)):
            axes = self._axes(term, at, parts)
            if costs is not None and (cost := costs[number]) is not None:
                axes[self.layout.costs + at] = cost, cost
            if looks is not None and (look := looks[number]) is not None:
                axes[self.layout.looks + at] = look, look
            if term.formula:
                axes[next(results)] = term.lists.low[:, 0], term.lists.high[:, 0]
            rows = np.flatnonzero(term.lists.list_of >= 0)
            mine = term.lists.list_of[rows]
            cells = (rows[:, None], list(axes))
            self._size[rows, at] = term.lists.sizes[mine]
            self._owner[cells] = at
            begins = filled + len(term.level) * np.arange(len(axes))
            self._offset[cells] = term.lists.firsts[mine, None] + begins
            filled += len(term.level) * len(axes)
            lows += [low for low, _ in axes.values()]
            highs += [high for _, high in axes.values()]
        self._low = np.concatenate(lows)
        self._high = np.concatenate(highs)

    def row(self, row: int) -> Row:
        base = float(self.margins.base[row])
        tolerance = float(self.margins.tolerance[row])
        lines = self._ranks[row], self._size[row], self._owner[row], self._offset[row]
        return Row(base, tolerance, *lines, self._start[row], self._low, self._high)

    def _layout(self, n_lists: int) -> tuple[Layout, dict[int, int]]:
        """Also, for each feature that a formula reads, its axis."""
        margins = self.margins
        trees = self.margins.model.trees
        axis_of = np.full(len(trees.twin) if trees else 0, -1)
        if trees:
            # Twins share an axis, unless their feature can go missing.
            source = margins.model.source
            inputs = np.where(margins.goes_missing[source], np.arange(len(source)), trees.twin)
            axis_of = np.where(margins.has_axes[source], inputs, -1)
            moved = axis_of >= 0
            axis_of[moved] = np.unique(axis_of[moved], return_inverse=True)[1]
        gains = int(axis_of.max(initial=-1)) + 1

        derived = [(term, term.formula) for term in margins.terms if term.formula]
        results = gains + 3 * n_lists + np.arange(len(derived))
        names = sorted({name for _, formula in derived for name in formula.names})
        axis_by_name = {
            name: gains + 3 * n_lists + len(derived) + at for at, name in enumerate(names)
        }
        operations, numbers = encoded([formula for _, formula in derived], axis_by_name)
        layout = Layout(
            axis_of,
            gains=gains,
            costs=gains + n_lists,
            looks=gains + 2 * n_lists,
            results=results,
            slopes=np.array([term.slope for term, _ in derived], dtype=float),
            errors=np.array([term.error_per_unit for term, _ in derived], dtype=float),
            steps=np.cumsum([0, *(len(formula.steps) for _, formula in derived)]),
            operations=operations,
            numbers=numbers,
        )
        return layout, {margins.names.index(name): axis for name, axis in axis_by_name.items()}

    def _axes(self, term: Term, at: int, parts: dict[int, int]) -> dict[int, tuple[Array, Array]]:
        """The ranks, the gain and the parts of formulas that a term's options move."""
        axes = {}
        lists = term.lists
        if self.margins.model.trees:
            for axis, ranks in zip(
                self.layout.axis_of[term.inputs].tolist(), term.looks.T, strict=True
            ):
                axes[axis] = ranks, ranks
        if term.along or term.formula or term.level.any():
            axes[self.layout.gains + at] = term.gains
        for place, column in enumerate(lists.columns.tolist()):
            if column in parts and not term.formula:
                low = lists.low[:, place]
                high = lists.high[:, place]
                axes[parts[column]] = (
                    np.nan_to_num(low, nan=MISSING),
                    np.nan_to_num(high, nan=MISSING),
                )
        return axes


def encoded(formulas: Sequence[Formula], axes: Mapping[str, int]) -> tuple[Array, Array]:
    """For each step of some formulas: its operation, and its number or the axis that it reads."""
    steps = [step for formula in formulas for step in formula.steps]
    operations = np.array([OPERATIONS.index(step.operation) for step in steps], dtype=int)
    return operations, np.array([axes.get(step.name, step.number) for step in steps], dtype=float)


def linear_looks(margins: Margins) -> list[Array | None] | None:
    """Two options of a linear model can gain the same, and yet round apart at a tie."""
    if margins.model.trees:
        return None
    return [distinct(term.looks.T)[1] for term in margins.terms]
