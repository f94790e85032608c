"""Hold a reading against the whole model's answers, also far from the rows that it was read on."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from resp.arrays import Array
from resp.dtypes import bare_columns
from resp.frames import table_of
from resp.models.classifier import Classifier
from resp.models.snapshot import Snapshot
from resp.models.structure import LinearModel, Structure
from resp.precision import FLOAT32_ROUNDING, LARGEST_DERIVED

N_AS_GIVEN = 32
N_VARIED = 96
MOST_VARIED = 2_000
SPLITS_DRAWN = 4_096


class Agreement:
    """A reading's margins at some points, beside a snapshot of the model there."""

    def __init__(self, classifier: Classifier, structure: Structure, points: pd.DataFrame) -> None:
        self._classifier = classifier
        self._structure = structure
        self.snapshot = Snapshot(classifier, points, checks_a_reading=True)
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
    most_levels = max(map(len, classifier.levels.values()), default=0)
    size = N_AS_GIVEN + int(np.clip(most_levels, N_VARIED, MOST_VARIED))  # every level gets a turn
    rows = random.integers(len(sample), size=size)
    columns = {name: cells.take(rows) for name, cells in bare_columns(sample).items()}
    is_varied = np.arange(size) >= N_AS_GIVEN

    for name, values in dict(_telling_numbers(structure, columns, size, random)).items():
        dtype = columns[name].dtype
        limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        values = values.clip(max(limits.min / 2, -1e15), min(limits.max / 2, 1e15))
        values = values if dtype.kind == "f" else np.rint(values)
        columns[name] = np.where(is_varied, values.astype(dtype), columns[name])
    for name, levels in classifier.levels.items():
        dtype = columns[name].dtype
        held: Any = getattr(dtype, "categories", levels)
        if levels := [level for level in levels if level in held]:
            drawn = np.resize(random.permutation(np.array(levels, dtype=object)), size)
            cells = np.where(is_varied, drawn, np.asarray(columns[name], dtype=object))
            with suppress(TypeError, ValueError):  # the column's dtype cannot hold every level
                columns[name] = pd.Series(cells, dtype=object).astype(dtype)
    return table_of(columns, size)


def _telling_numbers(
    structure: Structure, columns: dict[Any, Any], size: int, random: np.random.Generator
) -> Iterator[tuple[Any, Array]]:
    """For each column: numbers around its splits or bins, or that move a sum by about 1."""
    if isinstance(structure, LinearModel):
        sizes = 10 ** random.uniform(-1.5, 1, size)
    else:
        splits = np.flatnonzero(structure.left >= 0)
        splits = splits[:: len(splits) // SPLITS_DRAWN + 1]
        splits = splits[np.abs(structure.threshold[splits]) < LARGEST_DERIVED]

    for at, origin in enumerate(structure.inputs.origins):
        own = columns[origin.source]
        if not isinstance(own, np.ndarray) or own.dtype.kind not in "iuf":
            continue
        cuts = origin.marks
        noise = random.normal(size=size)
        is_scaled = origin.smooth and np.isfinite(origin.scale)
        if is_scaled and not isinstance(structure, LinearModel):
            thresholds = structure.threshold[splits[structure.column[splits] == at]]
            cuts = origin.offset + origin.scale * thresholds
        elif is_scaled and isinstance(structure, LinearModel) and structure.weights[at]:
            steps = noise * sizes * origin.scale / structure.weights[at]
            yield origin.source, np.where(np.isfinite(own), own, 0) + steps
        if cuts is not None and len(cuts):
            yield origin.source, random.choice(cuts, size) + noise * (cuts.std() or 1) / 2
