"""Everything that one call of ``explain`` works on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from resp.actions.features import Feature
from resp.arrays import Array, Points, Rows
from resp.engine.blocks.applicants import Applicants
from resp.engine.problem.budget import Budget
from resp.engine.problem.composed import Composed
from resp.engine.problem.read_model import BlackBox, Readings
from resp.engine.problem.sight import Look, ReadModel
from resp.engine.reach.listing import Limits, Method
from resp.engine.reach.single import SideEffects
from resp.models.classifier import Classifier

LEAST_POINTS_FOR_SCORES = 100_000  # a small budget for verdicts must not starve the scores

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    side_effects: SideEffects
    method: Method
    seed: int
    budget: Budget
    decimals: tuple[tuple[str, int], ...] = ()  # in which some features' advice is to be shown

    def most_steps(self, feature: Feature, cells: int | None = None) -> float:
        """The most steps that are tried on a feature from one row, given its profile's cells."""
        count = feature.most_steps
        return count if count <= self.budget.steps else cells or self.budget.samples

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
    readings: Readings
    whole: "Problem | None" = None  # the problem that this is a part of, which reads the model
    _done: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.applicants)

    @property
    def budget(self) -> Budget:
        return self.settings.budget

    @property
    def batch_size(self) -> int:
        """How many points the model is asked about at once."""
        width = len(self.applicants.names) + self.classifier.width
        return max(1, int(self.budget.memory_mb * 2**20 / (8 * width)))

    def take(self, rows: Rows) -> "Problem":
        if (applicants := self.applicants.take(rows)) is self.applicants:
            return self
        return self.part(rows, applicants)

    def part(self, rows: Rows, applicants: Applicants) -> "Problem":
        """``applicants`` hold the values of these rows, though they may act otherwise."""
        part = replace(self, applicants=applicants, whole=self._root)
        if (look := vars(self).get("at_start")) is not None:
            vars(part)["at_start"] = look.take(rows)
        return part

    def with_settings(self, **changes: Any) -> "Problem":
        settings = replace(self.settings, **changes)
        return (
            self
            if settings == self.settings
            else replace(self, settings=settings, whole=self._root)
        )

    def about(self, applicants: Applicants) -> "Problem":
        """Other rows, with other features, under the same reading of the model."""
        other = replace(self, applicants=applicants, whole=None)
        if isinstance(model := self.model, ReadModel):
            example = applicants.take(np.arange(1))
            model = ReadModel(model.structure, self.classifier, example, other.batch_size)
        vars(other)["model"] = model
        return other

    def once(self, work: Callable[["Problem"], T]) -> T:
        """``work(self)``, which is remembered."""
        if work not in self._done:
            self._done[work] = work(self)
        return self._done[work]

    def chunks(self, size: int) -> Iterator[tuple[Rows, "Problem"]]:
        """Parts of at most this many rows, each with the rows that it takes."""
        for first in range(0, max(1, len(self)), size):
            rows = np.arange(first, min(first + size, len(self)))
            yield rows, self.take(rows)

    def frame(self, rows: Rows, points: Points | None = None) -> pd.DataFrame:
        """These rows, or these points of theirs, with the columns that decide approval."""
        return self.applicants.frame(rows, points, self.classifier.reads)

    def margin(self, rows: Rows, points: Points) -> Array:
        """How far above the cut-off some points are; minus infinity where one is knocked out."""
        if isinstance(self.model, ReadModel):
            return self.model.margin(self.applicants, rows, points)
        frame = self.frame(rows, points)
        passes = ~self.classifier.is_knocked_out(frame)
        margins = np.full(len(rows), -np.inf)
        margins[passes] = self.classifier.clearance(frame[passes])
        return margins

    @cached_property
    def model(self) -> ReadModel | BlackBox:
        """What is known of the model's structure. It is read once, and only when needed."""
        if self.whole is not None:
            return self.whole.model
        return self.readings.get(self.classifier, self.applicants, self.batch_size)

    @cached_property
    def composed(self) -> Composed | BlackBox:
        """The model as parts with bounds, for where ``model`` does not serve."""
        if self.whole is not None:
            return self.whole.composed
        _ = self.model
        return self.readings.composed(self.classifier, self.applicants)

    def why_a_black_box(self) -> str:
        """An empty text if the model is read, in either way."""
        if isinstance(self.model, ReadModel):
            return ""
        if isinstance(self.composed, BlackBox):
            return self.composed.reason
        for origin in (each for each in self.composed.origins if each.others):
            if moving := [name for name in origin.sources if name in self.applicants.movable]:
                return f"there is no reader for {origin.step}, which is given {moving[0]!r}"
        return ""

    @cached_property
    def cells(self) -> dict[str, int]:
        """For each feature that may be wide and has a profile, the number of its cells."""
        applicants = self.applicants
        wide = [
            n for n in applicants.movable if applicants.features[n].most_steps > self.budget.steps
        ]
        if not wide or not len(self) or not isinstance(self.model, ReadModel):
            return {}
        profiles = self.model.profiles(map(applicants.column_of.__getitem__, wide))
        return {applicants.names[c]: len(each.level) + 2 for c, each in profiles.items() if each}

    @cached_property
    def at_start(self) -> Look:
        """How a model that was read sees each row."""
        assert isinstance(self.model, ReadModel)
        return self.model.look(self.applicants, np.arange(len(self)), self.applicants.values)

    @property
    def _root(self) -> "Problem":
        return self if self.whole is None else self.whole
