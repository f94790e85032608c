"""Tie a model's structure, which speaks of encoded inputs, to the raw features."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from resp.actions.features import Levelled
from resp.actions.table import Table
from resp.arrays import Array
from resp.models import Structure, TreeModel
from resp.models.classifier import blaming_the_model
from resp.precision import LONG_ROUNDING
from resp.search.forest import Forest

PROBES_AT_ONCE = 2_048  # a call of a pipeline costs about as much as this many rows


class Guide:
    """What the search may know about a model that is not a black box.

    Attributes
    ----------
    feature_of : for each input of the model, its feature's column, or -1 if it is not listed.
    smooth : for each feature, whether all its inputs rise with it along a straight line.
    """

    def __init__(
        self,
        structure: Structure,
        table: Table,
        frame: Callable[[Array, Array | None], pd.DataFrame],
        rows: Array,
        batch_size: int,
    ) -> None:
        self.structure, self.table = structure, table
        self._frame, self._rows, self._batch_size = frame, rows, batch_size
        inputs = structure.inputs
        self.feature_of = np.array([table.position.get(name, -1) for name in inputs.source], int)
        self.smooth = np.array(
            [
                not isinstance(table.features[name], Levelled)
                and inputs.smooth[self.feature_of == j].all()
                for j, name in enumerate(table.names)
            ]
        )
        self._cuts: dict[int, Array] = {}

    def encode(self, rows: Array, points: Array) -> Array:
        """The points as the search sees them: a linear model's inputs, or their ranks in trees."""
        inputs = self._inputs(rows, points)
        return self.forest.ranks(inputs) if isinstance(self.structure, TreeModel) else inputs

    def _inputs(self, rows: Array, points: Array) -> Array:
        parts = [slice(i, i + self._batch_size) for i in range(0, len(rows), self._batch_size)]
        with blaming_the_model():
            inputs = [self.structure.inputs(self._frame(rows[p], points[p])) for p in parts]
        return np.vstack(inputs)

    @cached_property
    def forest(self) -> Forest:
        assert isinstance(self.structure, TreeModel)
        movable = [self.table.position[name] for name in self.table.movable]
        return Forest(self.structure, np.isin(self.feature_of, movable))

    def cuts(self, column: int) -> Array:
        """For each threshold on a smooth input, the largest raw value that goes left.

        It is found by bisection through the model's own preprocessing, so scaling and the
        rounding to float32 are exact without being modelled.
        """
        if column not in self._cuts:
            self._find_cuts(self.feature_of[column])
        return self._cuts[column]

    def _find_cuts(self, j: int) -> None:
        columns = np.flatnonzero(self.feature_of == j)
        each = [self.forest.thresholds[column] for column in columns]
        column, threshold = np.repeat(columns, list(map(len, each))), np.concatenate(each)
        row, least, most = self._extents[j]
        whole = self.table.features[self.table.names[j]].whole
        lowest, highest = self._probe(j, row, np.array([least, most]))[:, column]
        cuts = np.where(threshold < lowest, -np.inf, np.inf)
        inside = np.flatnonzero((lowest <= threshold) & (threshold < highest))

        low, high = (np.full((len(inside), 1), _to_order(end, whole)) for end in (least, most))
        parts = 2 + PROBES_AT_ONCE // (len(inside) + 1)
        while (high > low + 1).any():  # at most 64 rounds, and fewer with more parts
            places = np.minimum(
                low + (high // parts - low // parts).clip(1) * np.arange(1, parts), high
            )
            inputs = self._probe(j, row, _from_order(places.ravel(), whole))
            tested = inputs[np.arange(places.size), column[inside].repeat(parts - 1)]
            left = tested.reshape(places.shape) <= threshold[inside, None]
            low = np.where(left, places, low).max(axis=1, keepdims=True)
            high = np.where(left, high, places).min(axis=1, keepdims=True)
        cuts[inside] = _from_order(low.ravel(), whole) + 0.5 * whole
        self._cuts |= {c: cuts[column == c] for c in columns.tolist()}

    def _probe(self, j: int, row: int, values: Array) -> Array:
        rows = np.full(len(values), row)
        points = self.table.points(rows)
        points[:, j] = values
        return self._inputs(rows, points)

    @cached_property
    def _extents(self) -> dict[int, tuple[int, float, float]]:
        """For each feature: a row in which it can move, and the extremes that any row reaches."""
        extents: dict[int, tuple[int, float, float]] = {}
        values, frozen = self.table.values[self._rows], self.table.frozen[self._rows]
        for block in self.table.blocks:
            for states, members, _ in block.states(values, frozen):
                for k in np.flatnonzero(states.system.movable):
                    least = (states.start + states.fall)[:, k].min()
                    most = (states.start + states.rise)[:, k].max()
                    size = max(abs(least), abs(most))
                    spare = 0 if states.system.whole[k] else LONG_ROUNDING * size
                    j = int(states.columns[k])
                    row, low, high = extents.get(j, (self._rows[members[0]], least, most))
                    extents[j] = row, min(low, least - spare), max(high, most + spare)
        return extents


def _to_order(value: float, whole: bool) -> np.int64:
    """A number's place among all whole numbers, or among all floats."""
    place = np.int64(abs(value)) if whole else np.float64(abs(value)).view(np.int64)
    return -place if value < 0 else place


def _from_order(places: Array, whole: bool) -> Array:
    return places.astype(float) if whole else np.sign(places) * np.abs(places).view(np.float64)
