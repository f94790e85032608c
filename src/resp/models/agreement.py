"""Hold a reading against the whole model's answers, also far from the rows that it was read on."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from resp.arrays import Array
from resp.models.classifier import Classifier
from resp.models.snapshot import Snapshot
from resp.models.structure import LinearModel, Structure
from resp.precision import FLOAT32_ROUNDING, LARGEST_DERIVED

N_POINTS = 128
SPLITS_DRAWN = 4_096


class Agreement:
    """A reading's margins at some points, beside a snapshot of the model there."""

    def __init__(self, classifier: Classifier, structure: Structure, points: pd.DataFrame) -> None:
        self._classifier = classifier
        self._structure = structure
        self.snapshot = Snapshot(classifier, points)
        self._bounds = self._margin_bounds(points)

    def holds(self) -> bool:
        low, high = self._bounds
        approved, scores = self.snapshot.answers
        return not np.where(approved, high < 0, low > 0).any() and self._in_order(low, high, scores)

    def holds_for(self, denied: pd.DataFrame) -> bool:
        """Whether these rows too fall into place among the points."""
        low, high = np.hstack([self._bounds, self._margin_bounds(denied)])
        scores = np.r_[self.snapshot.answers.scores, self._classifier.score(denied)]
        return self._in_order(low, high, scores)

    def _margin_bounds(self, points: pd.DataFrame) -> Array:
        structure = self._structure
        inputs = structure.inputs(self._classifier.select(points))
        is_linear = isinstance(structure, LinearModel)
        tolerance = structure.tolerance(np.abs(inputs)) if is_linear else structure.tolerance  # type: ignore[operator]
        margin = structure.margin(inputs)
        return np.array([margin - tolerance, margin + tolerance])

    @staticmethod
    def _in_order(low: Array, high: Array, scores: Array) -> bool:
        """Whatever stands between a margin and the model's score, both must rise together."""
        is_surely_above = low[:, None] > high
        is_scored_below = scores[:, None] < scores - FLOAT32_ROUNDING * (1 + np.abs(scores))
        return not (is_surely_above & is_scored_below).any()


def telling_points(
    classifier: Classifier, structure: Structure, sample: pd.DataFrame
) -> pd.DataFrame:
    """Rows of the sample, most of them with values that the model is read to tell apart.

    A few rows lie on one side of the cut-off and of most splits, where a wrong reading can pass.
    """
    random = np.random.default_rng(0)
    rows = sample.iloc[random.integers(len(sample), size=N_POINTS)]
    columns = {name: cells.array for name, cells in rows.items()}
    is_varied = np.arange(N_POINTS) >= N_POINTS // 4

    for name, values in _telling_numbers(structure, rows, random):
        dtype = rows[name].dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
            values = values.clip(max(limits.min / 2, -1e15), min(limits.max / 2, 1e15))
            values = values if dtype.kind == "f" else np.rint(values)
            columns[name] = np.where(is_varied, values.astype(dtype), columns[name])
    for name, levels in classifier.levels.items():
        held: Any = getattr(rows[name].dtype, "categories", levels)
        if levels := [level for level in levels if level in held]:
            drawn = [levels[at] for at in random.integers(len(levels), size=N_POINTS)]
            cells = np.where(is_varied, np.array(drawn, dtype=object), rows[name].astype(object))
            with suppress(TypeError, ValueError):  # the column's dtype cannot hold every level
                columns[name] = pd.array(cells, dtype=rows[name].dtype)
    return pd.DataFrame(
        {name: pd.Series(cells, dtype=rows[name].dtype) for name, cells in columns.items()}
    )


def _telling_numbers(
    structure: Structure, rows: pd.DataFrame, random: np.random.Generator
) -> Iterator[tuple[Any, Array]]:
    """For each column: numbers around its splits or bins, or that move a sum by about 1."""
    if isinstance(structure, LinearModel):
        sizes = 10 ** random.uniform(-1.5, 1, N_POINTS)
    else:
        splits = np.flatnonzero(structure.left >= 0)
        splits = splits[:: len(splits) // SPLITS_DRAWN + 1]
        splits = splits[np.abs(structure.threshold[splits]) < LARGEST_DERIVED]

    for at, origin in enumerate(structure.inputs.origins):
        cuts = origin.marks
        noise = random.normal(size=N_POINTS)
        is_scaled = origin.smooth and np.isfinite(origin.scale)
        if is_scaled and not isinstance(structure, LinearModel):
            thresholds = structure.threshold[splits[structure.column[splits] == at]]
            cuts = origin.offset + origin.scale * thresholds
        elif is_scaled and isinstance(structure, LinearModel) and structure.weights[at]:
            own = np.nan_to_num(rows[origin.source].to_numpy(dtype=float, na_value=np.nan))
            yield origin.source, own + noise * sizes * origin.scale / structure.weights[at]
        if cuts is not None and len(cuts):
            yield origin.source, random.choice(cuts, N_POINTS) + noise * (cuts.std() or 1) / 2
