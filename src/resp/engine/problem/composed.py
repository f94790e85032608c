"""Tie a composition, which speaks of encoded columns, to boxes of raw values."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.arrays import Array, Points, Rows, distinct
from resp.engine.blocks.applicants import Applicants
from resp.engine.problem.profiles import Seeds, find_cuts
from resp.engine.problem.sight import likely_cuts, with_stand_ins
from resp.errors import RespError
from resp.models.bounds import Bounds
from resp.models.classifier import Classifier, blaming_the_model
from resp.models.columns import Column
from resp.models.composition import Composition, Entrance
from resp.models.ranked_trees import RankedTrees


class Refused(Exception):
    """The preprocessing refuses a corner of a box, which need not be anyone's point."""


class Ranges(NamedTuple):
    """For each of some boxes: its row, and the range of each feature."""

    rows: Rows
    low: Points
    high: Points
    may_be_missing: Array  # where a formula has no value in some of the box

    @property
    def varies(self) -> Array:
        return (self.low < self.high) | self.may_be_missing


class Table(NamedTuple):
    """The ``inputs`` that come from one feature, at some of its ``values``, which are in order."""

    column: int
    inputs: Array
    values: Array
    seen: Array

    def extremes(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Among the values in each range; NaN where it holds none."""
        first = self.values.searchsorted(low)
        last = self.values.searchsorted(high, side="right")
        once, kind = distinct([first, last])
        edges = np.column_stack([first, last])[once].ravel()
        seen = np.vstack([self.seen, self.seen[:1]])  # so that a range may end with the table
        ends = [extreme.reduceat(seen, edges)[::2][kind] for extreme in (np.minimum, np.maximum)]
        least, most = np.where((first < last)[:, None], ends, np.nan)
        return least, most


class Door:
    """One entrance of a composition. All that it works out is the same for any rows."""

    def __init__(self, entrance: Entrance, classifier: Classifier) -> None:
        self.origins = entrance.inputs.origins
        self._inputs = entrance.inputs
        self._trees = RankedTrees(entrance.trees) if entrance.trees else None
        self._classifier = classifier
        self._cuts: dict[str, tuple[Array, Array]] = {}  # with the limits that they lie within

    def bounds(
        self,
        applicants: Applicants,
        ranges: Ranges,
        corners: pd.DataFrame,
        reads: Array,
        tables: list[Table],
    ) -> Bounds:
        """``corners`` holds the low corner of each box, and then the high one of each."""
        at_low, at_high = np.split(self._seen(applicants, corners), 2)
        low = np.minimum(at_low, at_high)
        high = np.maximum(at_low, at_high)
        # An infinity marks a missing value, as of a logarithm: then the other end says nothing.
        is_unknown = (np.isinf(low) | np.isinf(high)) & (ranges.varies @ reads > 0)
        is_unknown |= ranges.may_be_missing @ reads > 0
        for table in tables:
            least, most = table.extremes(ranges.low[:, table.column], ranges.high[:, table.column])
            low[:, table.inputs] = np.fmin(low[:, table.inputs], least)
            high[:, table.inputs] = np.fmax(high[:, table.inputs], most)
        return Bounds(np.where(is_unknown, -np.inf, low), np.where(is_unknown, np.inf, high))

    def reads(self, applicants: Applicants) -> Array:
        """For each feature and input, 1 if the input is made from the feature."""
        reads = np.array([np.isin(applicants.names, each.sources) for each in self.origins])
        return reads.reshape(len(self.origins), len(applicants.names)).T.astype(np.float32)

    def tables(self, applicants: Applicants, values: Mapping[str, Array]) -> list[Table]:
        """For the inputs that are not monotone, given all that their features can be."""
        wanted = {name: self._of(name, lambda each: not each.monotone) for name in values}
        values = {name: some for name, some in values.items() if len(some) and len(wanted[name])}
        if not values:
            return []
        seen = self._seen(applicants, applicants.probes(values, self._classifier.reads))
        return [
            Table(applicants.column_of[name], wanted[name], some, seen[: len(some), wanted[name]])
            for name, some in values.items()
        ]

    def cuts(self, applicants: Applicants, limits: Mapping[str, Array]) -> dict[str, Array]:
        """For some features, the values within limits at which a tree or a bin changes."""
        seeds = {}
        for name, (low, high) in limits.items():
            known, _ = self._cuts.get(name, (np.array([np.inf, -np.inf]), None))
            if (low < known[0] or high > known[1]) and len(inputs := self._steps(name)):
                guesses = [
                    likely_cuts(self.origins[i], self._trees.thresholds[i] if self._trees else None)
                    for i in inputs
                ]
                both = min(low, known[0]), max(high, known[1])
                whole = applicants.features[name].whole
                seeds[applicants.column_of[name]] = Seeds(np.hstack(guesses), both, whole)
        for column, (cuts, _) in find_cuts(partial(self._looks, applicants), seeds).items():
            self._cuts[applicants.names[column]] = np.array(seeds[column].limits), cuts
        return {name: self._cuts.get(name, (None, np.zeros(0)))[1] for name in limits}

    def _looks(self, applicants: Applicants, values: dict[int, Array]) -> dict[int, Array]:
        by_name = {applicants.names[column]: some for column, some in values.items()}
        seen = self._seen(applicants, applicants.probes(by_name, self._classifier.reads))
        looks = {}
        for column, some in values.items():
            inputs = self._steps(applicants.names[column])
            look = seen[: len(some), inputs]
            looks[column] = self._trees.ranks(look, inputs) if self._trees else look
        return looks

    def _steps(self, name: str) -> Array:
        """A feature's inputs that count only by the cell that they lie in."""
        has_trees = self._trees is not None
        return self._of(name, lambda each: each.marks is not None or has_trees and each.monotone)

    def _of(self, name: str, is_wanted: Callable[[Column], bool]) -> Array:
        return np.flatnonzero(
            [each.sources == (name,) and is_wanted(each) for each in self.origins]
        )

    def _seen(self, applicants: Applicants, frame: pd.DataFrame) -> Array:
        try:
            with blaming_the_model(), np.errstate(all="ignore"):
                frame = with_stand_ins(frame, self._classifier, applicants)
                return self._inputs(self._classifier.select(frame))
        except RespError as error:
            raise Refused(str(error)) from error


class Composed:
    """A model whose parts bound its output."""

    def __init__(self, composition: Composition, classifier: Classifier) -> None:
        self.composition = composition
        self.doors = [Door(entrance, classifier) for entrance in composition.entrances]
        self.origins: list[Column] = [each for door in self.doors for each in door.origins]
