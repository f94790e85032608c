"""Tie a model's structure, which speaks of encoded inputs, to the raw features."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.actions.features import Levelled
from resp.arrays import Array, Points, Rows
from resp.blocks.applicants import Applicants
from resp.errors import ModelError
from resp.models import Structure, TreeModel
from resp.models.classifier import Classifier, blaming_the_model
from resp.models.ranked_trees import RankedTrees
from resp.models.read import logger, structure_or_reason
from resp.precision import LONG_ROUNDING
from resp.problem.cuts import largest_going_left
from resp.reach.forced import complete
from resp.reach.listing import Limits, random_steps

ROWS_TO_CHECK_ON = 100  # and as many points that they can reach


class BlackBox(NamedTuple):
    """A model that can only be asked."""

    reason: str


class _Extent(NamedTuple):
    """A row in which a feature can move, and the extremes of it that any row reaches."""

    row: int
    least: float
    most: float


class ReadModel:
    """A model whose structure is known.

    Attributes
    ----------
    source : for each input of the model, its feature's column, or -1 if it has none.
    smooth : for each feature, whether all its inputs rise with it along a straight line.
    """

    def __init__(
        self, structure: Structure, classifier: Classifier, applicants: Applicants, batch_size: int
    ) -> None:
        self.structure, self._classifier = structure, classifier
        self._applicants, self._batch_size = applicants, batch_size
        inputs = structure.inputs
        self.source = np.array([applicants.column_of.get(name, -1) for name in inputs.source], int)
        self.smooth = np.array(
            [
                not isinstance(applicants.features[name], Levelled)
                and inputs.smooth[self.source == column].all()
                for column, name in enumerate(applicants.names)
            ]
        )
        self._cuts: dict[int, Array] = {}

    def encode(self, applicants: Applicants, rows: Rows, points: Points) -> Array:
        """The points as a search sees them: a linear model's inputs, or their ranks in trees."""
        inputs = self._inputs(applicants, rows, points)
        return self.trees.ranks(inputs) if isinstance(self.structure, TreeModel) else inputs

    def _inputs(self, applicants: Applicants, rows: Rows, points: Points) -> Array:
        parts = [slice(i, i + self._batch_size) for i in range(0, len(rows), self._batch_size)]
        frames = (_frame(self._classifier, applicants, rows[part], points[part]) for part in parts)
        with blaming_the_model():
            return np.vstack([self.structure.inputs(frame) for frame in frames])

    @cached_property
    def trees(self) -> RankedTrees:
        assert isinstance(self.structure, TreeModel)
        movable = [self._applicants.column_of[name] for name in self._applicants.movable]
        return RankedTrees(self.structure, np.isin(self.source, movable))

    def cuts(self, input_: int) -> Array:
        """For each threshold on a smooth input, the largest raw value that goes left."""
        if input_ not in self._cuts:
            self._cuts |= self._find_cuts(self.source[input_])
        return self._cuts[input_]

    def _find_cuts(self, column: int) -> dict[int, Array]:
        """The cuts of every input that comes from this feature."""
        applicants, extent = self._applicants, self._extents[column]
        inputs = np.flatnonzero(self.source == column).tolist()
        thresholds = [self.trees.thresholds[input_] for input_ in inputs]
        tested = np.repeat(inputs, list(map(len, thresholds)))

        def inputs_at(values: Array) -> Array:
            rows = np.full(len(values), extent.row)
            points = applicants.points(rows)
            points[:, column] = values
            return self._inputs(applicants, rows, points)

        whole = applicants.features[applicants.names[column]].whole
        cuts = largest_going_left(
            inputs_at, tested, np.concatenate(thresholds), extent.least, extent.most, whole
        )
        return {input_: cuts[tested == input_] for input_ in inputs}

    @cached_property
    def _extents(self) -> dict[int, _Extent]:
        extents: dict[int, _Extent] = {}
        for column, found in self._extents_by_block():
            row, least, most = extents.get(column, found)
            extents[column] = _Extent(row, min(least, found.least), max(most, found.most))
        return extents

    def _extents_by_block(self) -> Iterator[tuple[int, _Extent]]:
        for states, rows, _ in self._applicants.states():
            for member in np.flatnonzero(states.rules.movable):
                least = (states.start + states.fall)[:, member].min()
                most = (states.start + states.rise)[:, member].max()
                spare = LONG_ROUNDING * max(abs(least), abs(most)) * ~states.rules.whole[member]
                yield int(states.columns[member]), _Extent(rows[0], least - spare, most + spare)


def read(classifier: Classifier, applicants: Applicants, batch_size: int) -> ReadModel | BlackBox:
    """Read the model, and check the reading on some of the rows and on points that they reach."""
    if not hasattr(classifier.model, "predict"):
        logger.info("Treating the model as a black box: it is a function")
        return BlackBox("it is a function")
    rows = np.arange(0, len(applicants), len(applicants) // ROWS_TO_CHECK_ON + 1)
    moved = np.resize(rows, ROWS_TO_CHECK_ON)
    points = np.vstack([applicants.points(rows), _random_points(applicants.take(moved))])
    try:
        sample = _frame(classifier, applicants, np.r_[rows, moved], points)
    except ModelError as error:
        return BlackBox(str(error).rstrip("."))
    found = structure_or_reason(classifier.model, sample, classifier.target, classifier.threshold)
    if isinstance(found, str):
        return BlackBox(found)
    return ReadModel(found, classifier, applicants, batch_size)


def _frame(
    classifier: Classifier, applicants: Applicants, rows: Rows, points: Points
) -> pd.DataFrame:
    return classifier.select(applicants.frame(rows, points, classifier.columns))


def _random_points(applicants: Applicants) -> Points:
    """A reachable point for each row, with a random step in every block that allows one."""
    points, random = applicants.values.copy(), np.random.default_rng(0)
    for states, rows, state in applicants.states():
        each, every = states.take(state), np.arange(len(rows))
        member = (random.random(each.start.shape) * (each.n_steps > 0)).argmax(axis=1)
        step = random_steps(each, random, len(rows))[every, member]
        attempt, own, _ = complete(each, every, member, step, Limits(points=1_000))
        points[rows[attempt, None], states.columns] = each.move(own, attempt)
    return points
