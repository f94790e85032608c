"""Put points to the model. This is the only source of approved points in the engine.

A point gets into a result only through ``Answer.approved_values``, which gives none that the
model has not approved.

A *search* is a generator, so that many rows can share each call of the model. It yields points,
is sent the model's ``Answer``, and returns its outcome.
"""

from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from resp.arrays import Array, Columns, Points, Rows
from resp.engine.problem.problem import Problem

T = TypeVar("T")
Tick = Callable[[int], object]  # is told how many more rows are done


class Changes(NamedTuple):
    """Points that differ from their rows in a few columns, which is all that is stored."""

    rows: Rows
    columns: Columns
    new: Array

    @classmethod
    def of_points(cls, rows: Rows, points: Points) -> "Changes":
        return cls(rows, np.arange(points.shape[1]), points)


class Answer(NamedTuple):
    """The model's decision on each of some points."""

    changes: Changes
    approved: Array

    def approved_values(self, which: Array | int) -> Array:
        if not self.approved[which].all():
            raise AssertionError("A point that the model denies was about to be reported.")
        return self.changes.new[which].copy()

    def found(self, which: int, evidence: str, start: Array | None = None) -> "Found":
        """``start`` gives the columns that the changes leave out."""
        point = np.zeros(len(self.changes.columns)) if start is None else start.copy()
        point[self.changes.columns] = self.approved_values(which)
        return Found(point, evidence)


class Found(NamedTuple):
    """A reachable point that the model has approved, and how it was found."""

    point: Array
    evidence: str


Search = Generator[Points, Answer, T]
SearchOfRows = Generator[Changes, Answer, T]  # one that speaks for several rows


def first_approved(points: Points, evidence: str) -> Search[Found | None]:
    if not len(points):
        return None
    answer = yield points
    if not answer.approved.any():
        return None
    return answer.found(int(answer.approved.argmax()), evidence)


def ask(problem: Problem, changes: Sequence[Changes]) -> list[Answer]:
    decisions = outputs(problem, changes, problem.classifier.approves)
    return [Answer(some, yes > 0) for some, yes in zip(changes, decisions, strict=True)]


def ask_about(problem: Problem, rows: Rows, points: Points) -> Answer:
    return ask(problem, [Changes.of_points(rows, points)])[0]


def outputs(
    problem: Problem, changes: Sequence[Changes], question: Callable[[pd.DataFrame], Array]
) -> list[Array]:
    """Put one question to the model about many points, in as few calls as memory allows."""
    if not changes:
        return []
    rows = np.concatenate([some.rows for some in changes])
    ends = np.cumsum([len(some.rows) for some in changes])
    answers = np.empty(len(rows))
    for first in range(0, len(rows), problem.batch_size):
        last = min(first + problem.batch_size, len(rows))
        points = problem.applicants.movable_points(rows[first:last])
        for some, end in zip(changes, ends, strict=True):
            begin = end - len(some.rows)
            low, high = max(first, begin), min(last, end)  # where they overlap this batch
            if low < high:
                new = some.new[low - begin : high - begin]
                points[low - first : high - first, some.columns] = new
        # A row's points take like paths through trees, and that is faster when they come together.
        order = rows[first:last].argsort(kind="stable")
        frame = problem.frame(rows[first + order], points.T.take(order, axis=1).T)
        answers[first + order] = question(frame)
    return np.split(answers, ends[:-1])


def run_together(
    problem: Problem,
    searches: Mapping[int, Search[T] | SearchOfRows[T]],
    tick: Tick = int,
) -> dict[int, T]:
    """Run each search to its end, and return the outcomes by key. ``tick`` counts them.

    A search that yields bare points has its row as its key.
    """
    outcomes: dict[int, T] = {}
    waiting: deque[tuple[int, Answer | None]] = deque((key, None) for key in searches)
    while waiting:
        questions: dict[int, Changes] = {}
        size = 0
        while waiting and size < problem.batch_size:
            key, answer = waiting.popleft()
            search: Generator[Points | Changes, Answer, T] = searches[key]
            try:
                asked = next(search) if answer is None else search.send(answer)
            except StopIteration as end:
                outcomes[key] = end.value
                tick(1)
                continue
            if not isinstance(asked, Changes):
                asked = Changes.of_points(np.full(len(asked), key), asked)
            questions[key] = asked
            size += len(asked.rows)
        waiting.extend(zip(questions, ask(problem, list(questions.values())), strict=True))
    return {key: outcomes[key] for key in searches}
