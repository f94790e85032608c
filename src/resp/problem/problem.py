"""Everything that one call of ``explain`` works on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from resp.actions.features import Feature
from resp.arrays import Points, Rows
from resp.blocks.applicants import Applicants
from resp.models.classifier import Classifier
from resp.problem.budget import Budget
from resp.problem.read_model import BlackBox, ReadModel, read
from resp.reach.listing import Limits, Method
from resp.reach.single import SideEffects

LEAST_POINTS_FOR_SCORES = 100_000  # a small budget for verdicts must not starve the scores


@dataclass(frozen=True)
class Settings:
    side_effects: SideEffects
    method: Method
    seed: int
    budget: Budget

    def most_steps(self, feature: Feature) -> float:
        """The most steps that are tried on a feature from one row."""
        (low, high), (down, up) = feature.bounds, feature.step_limits
        count = min(high - low, up - down) / feature.unit if feature.unit else math.inf
        return count if count <= self.budget.steps else self.budget.samples

    @property
    def limits(self) -> Limits:
        return Limits(self.budget.points, self.budget.steps, self.budget.seconds)

    @property
    def score_limits(self) -> Limits:
        return self.limits._replace(points=max(self.budget.points, LEAST_POINTS_FOR_SCORES))


@dataclass(frozen=True, eq=False)
class Problem:
    """Some distinct applicants, a model and the settings. A part of one is a problem too."""

    applicants: Applicants
    classifier: Classifier
    settings: Settings
    whole: "Problem | None" = None  # the problem that this is a part of, which reads the model

    def __len__(self) -> int:
        return len(self.applicants)

    @property
    def budget(self) -> Budget:
        return self.settings.budget

    @property
    def batch_size(self) -> int:
        """How many points the model is asked about at once."""
        width = len(self.applicants.names) + len(self.classifier.columns)
        return max(1, int(self.budget.memory_mb * 2**20 / (8 * width)))

    def take(self, rows: Rows) -> "Problem":
        return replace(self, applicants=self.applicants.take(rows), whole=self._root)

    def with_settings(self, **changes: Any) -> "Problem":
        return replace(self, settings=replace(self.settings, **changes), whole=self._root)

    def chunks(self, size: int) -> Iterator[tuple[Rows, "Problem"]]:
        """Parts of at most this many rows, each with the rows that it takes."""
        for rows in np.split(np.arange(len(self)), range(size, len(self), size)):
            yield rows, self.take(rows)

    def frame(self, rows: Rows, points: Points | None = None) -> pd.DataFrame:
        """These rows, or these points of theirs, with the columns that the model reads."""
        return self.applicants.frame(rows, points, self.classifier.columns)

    @cached_property
    def model(self) -> ReadModel | BlackBox:
        """What is known of the model's structure. It is read once, and only when needed."""
        if self.whole is not None:
            return self.whole.model
        return read(self.classifier, self.applicants, self.batch_size)

    @property
    def _root(self) -> "Problem":
        return self if self.whole is None else self.whole
