"""Everything that one call of ``explain`` works on, and the way to ask the model in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.actions.blocks import States
from resp.actions.forced import SideEffects, complete
from resp.actions.listing import Limits, Method, random_steps
from resp.actions.table import Table
from resp.arrays import Array
from resp.errors import ModelError
from resp.models import Structure
from resp.models.classifier import Classifier
from resp.models.read import structure_or_reason
from resp.search.budget import Budget
from resp.search.guide import Guide

ROWS_TO_CHECK_READING = 100


class Changes(NamedTuple):
    """Points that differ from their rows in a few columns, which is all that is stored."""

    rows: Array
    columns: Array
    new: Array


@dataclass
class Problem:
    table: Table
    classifier: Classifier
    denied: Array  # the distinct rows that are denied and valid
    side_effects: SideEffects
    method: Method
    seed: int
    budget: Budget

    @property
    def batch_size(self) -> int:
        width = len(self.table.names) + len(self.classifier.columns)
        return max(1, int(self.budget.memory_mb * 2**20 / (8 * width)))

    @property
    def limits(self) -> Limits:
        return Limits(self.budget.points, self.budget.steps, self.budget.seconds)

    @property
    def score_limits(self) -> Limits:
        """A small budget for verdicts must not starve the scores."""
        return self.limits._replace(points=max(self.budget.points, 100_000))

    @cached_property
    def reading(self) -> Structure | str:
        """The model's structure, or why it is a black box. It is read only when needed."""
        classifier = self.classifier
        model, target, threshold = classifier.model, classifier.target, classifier.threshold
        rows = self.denied[:: len(self.denied) // ROWS_TO_CHECK_READING + 1]
        if hasattr(model, "predict") and len(rows):
            moved = np.resize(rows, ROWS_TO_CHECK_READING)
            points = np.vstack([self.table.points(rows), self._random_points(moved)])
            try:
                return structure_or_reason(
                    model, self.frame(np.r_[rows, moved], points), target, threshold
                )
            except ModelError as error:
                return str(error)
        return structure_or_reason(model, pd.DataFrame(), target, threshold)

    @cached_property
    def guide(self) -> Guide | None:
        if isinstance(self.reading, str):
            return None
        return Guide(self.reading, self.table, self.frame, self.denied, self.batch_size)

    def _random_points(self, rows: Array) -> Array:
        """A reachable point for each row, with a random step in every block that allows one."""
        points, random = self.table.points(rows), np.random.default_rng(0)
        limits = self.limits._replace(points=10 * len(rows))
        for states, places, state in self.states(rows):
            here, every = states.take(state), np.arange(len(state))
            feature = (random.random(here.start.shape) * (here.n_steps > 0)).argmax(axis=1)
            step = random_steps(here, random, len(state))[every, feature]
            attempt, own, _ = complete(here, every, feature, step, limits)
            points[places[attempt, None], states.columns] = states.system.move(
                here.start[attempt], own
            )
        return points

    def states(self, rows: Array) -> Iterator[tuple[States, Array, Array]]:
        """Each group of states that can move, with its places in ``rows`` and their states."""
        values, frozen = self.table.values[rows], self.table.frozen[rows]
        for block in self.table.blocks:
            if block.mutable:
                yield from block.states(values, frozen)

    def frame(self, rows: Array, points: Array | None = None) -> pd.DataFrame:
        return self.classifier.select(self.table.frame(rows, points, self.classifier.columns))

    def approves(self, changes: Sequence[Changes]) -> list[Array]:
        return [answers > 0 for answers in self.ask(changes, self.classifier.approves)]

    def ask(
        self, changes: Sequence[Changes], question: Callable[[pd.DataFrame], Array]
    ) -> list[Array]:
        """Put one question to the model about many points, in as few calls as memory allows."""
        if not changes:
            return []
        rows = np.concatenate([part.rows for part in changes])
        ends = np.cumsum([len(part.rows) for part in changes])
        answers = np.empty(len(rows))
        for first in range(0, len(rows), self.batch_size):
            last = min(first + self.batch_size, len(rows))
            points = self.table.movable_points(rows[first:last])
            for part, end in zip(changes, ends, strict=True):
                begin = end - len(part.rows)
                a, b = max(first, begin), min(last, end)
                if a < b:
                    points[a - first : b - first, part.columns] = part.new[a - begin : b - begin]
            answers[first:last] = question(self.frame(rows[first:last], points))
        return np.split(answers, ends[:-1])
