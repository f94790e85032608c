"""Tie a model's structure, which speaks of encoded inputs, to the raw features."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resp.actions.features import Levelled
from resp.arrays import Array, Points, Rows
from resp.dtypes import is_narrow_float, numpy_dtype
from resp.engine.blocks.applicants import Applicants
from resp.engine.problem.profiles import Profile, Seeds, find_cuts
from resp.errors import RespError
from resp.models import LinearModel, Structure, TreeModel
from resp.models.classifier import Classifier, blaming_the_model
from resp.models.columns import Column
from resp.models.ranked_trees import RankedTrees
from resp.precision import FLOAT32_ROUNDING, FLOAT_NOISE, LARGEST_DERIVED, LARGEST_WHOLE

MOST_VALUES_KEPT = 10_000  # of one feature
FAR = 1_024  # times a feature's usual size: two probes so far apart give its slope precisely


class Look(NamedTuple):
    """What the policy sees of some points, or of some values of one feature."""

    inputs: Array  # a linear model's inputs, or their ranks in trees
    fails: Array  # for each knock-out

    def take(self, which: Array) -> "Look":
        return Look(self.inputs[which], self.fails[which])


class ReadModel:
    """A model whose structure is known. All that it works out later is the same for any rows.

    Attributes
    ----------
    source : for each input of the model, its feature's column, or -1 if it has none.
    ruled : the same for each knock-out.
    """

    def __init__(
        self, structure: Structure, classifier: Classifier, example: Applicants, batch_size: int
    ) -> None:
        self.structure = structure
        self._classifier = classifier
        self._example = example
        self._batch_size = batch_size
        self.source, self.ruled = (
            np.array([example.column_of.get(name, -1) for name in names], dtype=int)
            for names in (structure.inputs.source, [rule.column for rule in classifier.knock_outs])
        )
        self.inputs_of = [np.flatnonzero(self.source == c) for c in range(len(example.names))]
        self.trees = RankedTrees(structure) if isinstance(structure, TreeModel) else None
        self._has_float32 = any(is_narrow_float(example.cells[name]) for name in classifier.reads)
        self._profiles: dict[int, Profile | None] = {}
        self._looks: dict[int, tuple[Array, Look]] = {}
        self._missing: dict[int, Look] = {}

    def look(self, applicants: Applicants, rows: Rows, points: Points) -> Look:
        every = np.arange(len(self.source))
        found = []
        for first in range(0, len(rows), self._batch_size):
            part = slice(first, first + self._batch_size)
            frame = applicants.frame(rows[part], points[part], self._classifier.reads)
            found.append(
                Look(self._ranked(self._inputs(frame), every), self._classifier.fails(frame))
            )
        return Look(*map(np.concatenate, zip(*found, strict=True)))

    def margin(self, applicants: Applicants, rows: Rows, points: Points) -> Array:
        """At each point; minus infinity where it fails a knock-out."""
        margins = np.full(len(rows), -np.inf)
        for first in range(0, len(rows), self._batch_size):
            part = slice(first, first + self._batch_size)
            frame = applicants.frame(rows[part], points[part], self._classifier.reads)
            passes = ~self._classifier.is_knocked_out(frame)
            margins[part][passes] = self.structure.margin(self._inputs(frame[passes]))
        return margins

    def look_at_values(self, values: list[tuple[int, Array]]) -> list[Look]:
        """For each pair of a feature and some values, the look of that feature's inputs."""
        known = dict(self._looks)
        new = {}
        for column, some in values:
            old = known[column][0] if column in known else some[:0]
            if not len(old) or (old.take(old.searchsorted(some), mode="clip") != some).any():
                wanted = [each for c, each in values if c == column]
                new[column] = np.unique(np.concatenate([old[:MOST_VALUES_KEPT], *wanted]))
        for column, look in self._probe(new).items():
            known[column] = self._looks[column] = new[column], look
        return [known[c][1].take(known[c][0].searchsorted(some)) for c, some in values]

    def look_at_missing(self, column: int) -> Look:
        """The look of a real feature's inputs where it has no value, if the model takes that."""
        if column not in self._missing:
            self._missing.update(self._probe({column: np.array([np.nan])}))
        return self._missing[column]

    def profiles(self, columns: Iterable[int]) -> dict[int, Profile | None]:
        """Each feature's profile, or None if it reaches the model other than by scaling or bins."""
        columns = list(columns)
        if new := [column for column in columns if column not in self._profiles]:
            self._profiles.update(self._find_profiles(new))
        return {column: self._profiles[column] for column in columns}

    def inputs(self, frame: pd.DataFrame) -> Array:
        """What the final estimator sees of these rows, as they are."""
        parts = range(0, len(frame), self._batch_size)
        with blaming_the_model():
            selected = self._classifier.select(frame)
            return np.vstack(
                [self.structure.inputs(selected.iloc[at : at + self._batch_size]) for at in parts]
            )

    def _inputs(self, frame: pd.DataFrame) -> Array:
        with blaming_the_model():
            frame = with_stand_ins(frame, self._classifier, self._example)
            return self.structure.inputs(self._classifier.select(frame))

    def _ranked(self, values: Array, inputs: Array) -> Array:
        return self.trees.ranks(values, inputs) if self.trees else values

    def _probe(self, values: Mapping[int, Array]) -> dict[int, Look]:
        """Each input depends on one feature, so one table can try values of them all."""
        names = self._example.names
        found = {column: list[Look]() for column in values}
        for first in range(0, max(map(len, values.values()), default=0), self._batch_size):
            batch = {
                c: v[first : first + self._batch_size] for c, v in values.items() if len(v) > first
            }
            frame = self._example.probes(
                {names[c]: v for c, v in batch.items()}, self._classifier.reads
            )
            inputs = self._inputs(frame)
            fails = self._classifier.fails(frame)
            for column, some in batch.items():
                mine = self.inputs_of[column]
                size = len(some)
                ranked = self._ranked(inputs[:size, mine], mine)
                found[column].append(Look(ranked, fails[:size, self.ruled == column]))
        return {
            c: Look(*map(np.concatenate, zip(*parts, strict=True))) for c, parts in found.items()
        }

    def _find_profiles(self, columns: list[int]) -> dict[int, Profile | None]:
        seeds = {column: found for column in columns if (found := self._seeds(column))}
        try:
            with np.errstate(over="ignore"):
                cells = find_cuts(self._steps, seeds)
                ends = self._far_apart(seeds)
        except RespError:  # the preprocessing refuses some value: find out whose
            if len(columns) == 1:
                return {columns[0]: None}
            return {column: self._find_profiles([column])[column] for column in columns}
        return dict.fromkeys(columns) | {
            column: self._profile(column, *cells[column], seeds[column].limits, ends.get(column))
            for column in seeds
        }

    def _seeds(self, column: int) -> Seeds | None:
        name = self._example.names[column]
        inputs = self.inputs_of[column].tolist()
        feature = self._example.features[name]
        origins = self.structure.inputs.origins
        if isinstance(feature, Levelled):
            return None
        rules = self._classifier.knock_outs
        guesses = [np.array(rule.marks) for rule in rules if rule.column == name]
        for input_ in inputs:
            if origins[input_].marks is None and not origins[input_].smooth:
                return None
            thresholds = self.trees.thresholds[input_] if self.trees else None
            guesses.append(likely_cuts(origins[input_], thresholds))
        return Seeds(np.hstack([[], *guesses]), self._limits(name), feature.whole)

    def _limits(self, name: str) -> tuple[float, float]:
        cells = self._example.cells[name]
        most = LARGEST_WHOLE // 2 if self._example.features[name].whole else LARGEST_DERIVED
        if is_narrow_float(cells):
            most = min(most, float(np.finfo(numpy_dtype(cells)).max))
        elif self._has_float32 and cells.dtype.kind in "iu":
            # A wider dtype here could take the other columns' arithmetic to double precision.
            limits = np.iinfo(numpy_dtype(cells))
            return max(-most, limits.min), min(most, limits.max)
        return -most, most

    def _is_step(self, column: int) -> Array:
        """For each of a feature's inputs, whether its look is the same throughout a cell."""
        return ~self.structure.inputs.smooth[self.inputs_of[column]] | (self.trees is not None)

    def _steps(self, values: dict[int, Array]) -> dict[int, Array]:
        return {
            column: np.column_stack([look.inputs[:, self._is_step(column)], look.fails.any(axis=1)])
            for column, look in self._probe(values).items()
        }

    def _far_apart(self, seeds: Mapping[int, Seeds]) -> dict[int, tuple[Array, Array]]:
        """For a linear model: two values of each feature, and its smooth inputs at them."""
        values = {}
        origins = self.structure.inputs.origins
        for column in seeds if self.trees is None else ():
            usual = [(origins[i].offset, origins[i].scale) for i in self.inputs_of[column]]
            far = FAR * np.nanmax(np.abs([(1, 1), *usual]))
            values[column] = np.rint([-far, far]).clip(*seeds[column].limits)
        return {
            column: (values[column], look.inputs * ~self._is_step(column))
            for column, look in self._probe(values).items()
        }

    def _profile(
        self,
        column: int,
        cuts: Array,
        looks: Array,
        limits: tuple[float, float],
        ends: tuple[Array, Array] | None,
    ) -> Profile:
        profile = Profile(cuts, looks[:, :-1], looks[:, -1] == 0, limits, np.zeros(len(looks)))
        if not isinstance(model := self.structure, LinearModel) or ends is None:
            return profile
        (left, right), (at_left, at_right) = ends
        weights = model.weights[self.inputs_of[column]]
        is_step = self._is_step(column)
        slopes = (at_right - at_left) / (right - left)
        origins = [model.inputs.origins[input_] for input_ in self.inputs_of[column]]
        # Each scaler knows the value that it takes to 0. From the far probes, that is less precise.
        at_zero = np.where(slopes, -slopes * [origin.offset for origin in origins], at_left)
        size = np.abs(profile.looks).max(axis=0) @ np.abs(weights[is_step])
        share = model.relative_error + (FLOAT32_ROUNDING if self._has_float32 else FLOAT_NOISE)
        return profile._replace(
            level=profile.looks @ weights[is_step] + at_zero @ weights,
            slope=float(slopes @ weights),
            error=float(share * (size + np.abs(at_zero) @ np.abs(weights))),
            error_per_unit=float(share * np.abs(slopes) @ np.abs(weights)),
        )


def with_stand_ins(
    frame: pd.DataFrame, classifier: Classifier, applicants: Applicants, where: Array | bool = True
) -> pd.DataFrame:
    """The points, with an ordinary value in each gap that knocks a point out.

    The model has no say there, so it must not get the chance to refuse the gap.
    """
    ruled = {rule.column for rule in classifier.knock_outs}
    formulas = [applicants.derived[name] for name in ruled & applicants.derived.keys()]
    for name in ruled.union(*(formula.names for formula in formulas)) & set(classifier.columns):
        column = frame[name]
        is_gap = (column.isna() | column.isin([np.inf, -np.inf])) & where
        levels = classifier.levels.get(name) or [0] * (column.dtype.kind in "iuf")
        held: Any = getattr(column.dtype, "categories", levels)
        if is_gap.any() and levels and levels[0] in held:
            frame = frame.copy(deep=False)
            frame[name] = column.mask(is_gap, levels[0])
    return frame


def likely_cuts(origin: Column, thresholds: Array | None) -> Array:
    """The raw values near which an input crosses the edge of a bin, or a tree's threshold."""
    if origin.marks is not None:
        return origin.marks
    if thresholds is None or not origin.smooth or np.isnan(origin.scale):
        return np.zeros(0)
    thresholds = thresholds.clip(-LARGEST_DERIVED, LARGEST_DERIVED)
    return origin.offset + origin.scale * _with_float32_edges(thresholds)


def _with_float32_edges(thresholds: Array) -> Array:
    """A model that rounds its inputs has each cut halfway between two float32 numbers."""
    nearest = thresholds.astype(np.float32)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    above = np.nextafter(below, np.float32(np.inf))
    return np.r_[thresholds, below.astype(float) / 2 + above.astype(float) / 2]
