"""Read a model once, and check the reading on some rows and on points that they can reach."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from resp.arrays import Points
from resp.dtypes import is_narrow_float
from resp.engine.blocks.applicants import Applicants
from resp.engine.problem.composed import Composed
from resp.engine.problem.sight import ReadModel, with_stand_ins
from resp.engine.reach.forced import complete
from resp.engine.reach.listing import Limits, random_steps
from resp.errors import ModelError, RespError
from resp.models.agreement import Agreement, telling_points
from resp.models.classifier import Classifier
from resp.models.composition import Composition
from resp.models.read import logger, read_or_reason, read_structure
from resp.models.refusals import refused_rows
from resp.models.snapshot import Snapshot

ROWS_TO_CHECK_ON = 100  # and as many points that they can reach
FEW_ROWS = 10

T = TypeVar("T")


class BlackBox(NamedTuple):
    """A model that can only be asked."""

    reason: str


DISAGREES = BlackBox("its answers differ from those we read")


class Readings:
    """What is known of one model under one action set. Threads may share it.

    ``snapshot`` holds the model's answers: at first on some rows, and once the model is read, on
    the points at which that reading was checked.
    """

    def __init__(self) -> None:
        self.snapshot: Snapshot | None = None
        self._done: dict[tuple[Any, ...], ReadModel | BlackBox] = {}
        self._composed: dict[tuple[Any, ...], Composed | BlackBox] = {}
        self._agreement: Agreement | None = None
        self._is_given_up = False
        self._lock = threading.Lock()

    @property
    def is_read(self) -> bool:
        return self._agreement is not None

    def is_outdated(self) -> bool:
        return self.snapshot is not None and self.snapshot.is_outdated()

    def get(
        self, classifier: Classifier, rows: Applicants, batch_size: int
    ) -> ReadModel | BlackBox:
        key = _key(classifier, rows)
        with self._lock:
            if key not in self._done:
                self._done[key] = self._read_and_check(classifier, rows, batch_size)
            return self._done[key]

    def composed(self, classifier: Classifier, rows: Applicants) -> Composed | BlackBox:
        """The same model as parts that bound its output. ``get`` comes first."""
        key = _key(classifier, rows)
        with self._lock:
            if key not in self._composed:
                # Its parts have the same readers, so they cannot be trusted where those have erred.
                found = (
                    DISAGREES if self._done.get(key) == DISAGREES else _compose(classifier, rows)
                )
                if isinstance(found, BlackBox):
                    logger.info("Treating the model as a black box: %s", found.reason)
                self._composed[key] = found
            return self._composed[key]

    def holds_for(self, classifier: Classifier, rows: Applicants) -> bool:
        """New rows may hold a kind of value that the reading was never checked on."""
        if self._agreement is None or not len(rows):
            return True
        try:
            return self._agreement.holds_for(_sample(classifier, rows))
        except RespError:
            return False

    def given_up(self) -> "Readings":
        """The same model, as a black box."""
        other = Readings()
        other.snapshot = self.snapshot
        other._is_given_up = True
        return other

    def _read_and_check(
        self, classifier: Classifier, rows: Applicants, batch_size: int
    ) -> ReadModel | BlackBox:
        found = DISAGREES if self._is_given_up else _read(classifier, rows, batch_size)
        if isinstance(found, BlackBox):
            return found
        model, agreement = found
        if self._agreement is None:
            self._agreement = agreement
            self.snapshot = agreement.snapshot
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_done", "_composed", "_is_given_up")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Readings.__init__(self)
        vars(self).update(state)


def _key(classifier: Classifier, rows: Applicants) -> tuple[Any, ...]:
    columns = [rows.cells[name] for name in classifier.reads]
    # With float32 in a table, its dtypes decide how the preprocessing rounds.
    dtypes = [str(cells.dtype) for cells in columns] if any(map(is_narrow_float, columns)) else []
    return classifier.margin, *classifier.columns, *dtypes


def spread_out(n_rows: int) -> np.ndarray:
    """Up to 100 rows that stand for all, such as those on which a reading is checked."""
    return np.arange(0, n_rows, max(0, n_rows - 1) // ROWS_TO_CHECK_ON + 1)


def _sample(classifier: Classifier, applicants: Applicants, n_moved: int = 0) -> pd.DataFrame:
    """Some of the rows, and this many points that they can reach, as the model is given them."""
    rows = spread_out(len(applicants))
    points = applicants.points(rows)
    if n_moved:
        moved = np.resize(rows, n_moved)
        points = np.vstack([points, _random_points(applicants.take(moved))])
        rows = np.r_[rows, moved]
    return with_stand_ins(applicants.frame(rows, points, classifier.reads), classifier, applicants)


def _accepted(classifier: Classifier, points: pd.DataFrame) -> pd.DataFrame:
    """A point that the model refuses is the fault of the row that reaches it."""
    every = np.arange(len(points))
    refused = refused_rows(lambda at: classifier.model_approves(points.iloc[at]), every)
    return points.drop(index=list(refused))


def first_snapshot(classifier: Classifier, applicants: Applicants) -> Snapshot | None:
    """The model's answers on some valid rows, if there are any."""
    if not len(applicants):
        return None
    says_little = len(applicants) < FEW_ROWS or not classifier.has_scores
    points = _sample(classifier, applicants, n_moved=ROWS_TO_CHECK_ON * says_little)
    with suppress(ModelError):
        return Snapshot(classifier, points)
    with suppress(ModelError):  # a model that decides may yet fail to score
        return Snapshot(classifier, _accepted(classifier, points))
    return None


def _read_on_sample(
    read: Callable[[Classifier, pd.DataFrame], T], classifier: Classifier, applicants: Applicants
) -> tuple[T, pd.DataFrame] | BlackBox:
    """A reading, and the points that it was checked on."""
    if not hasattr(classifier.model, "predict"):
        return BlackBox("it is a function")

    def read_on(points: pd.DataFrame) -> T | str:
        return read_or_reason(lambda: read(classifier, classifier.select(points)))

    points = _sample(classifier, applicants, ROWS_TO_CHECK_ON)
    found = read_on(points)
    if isinstance(found, str) and len(accepted := _accepted(classifier, points)) < len(points):
        points = accepted
        found = read_on(points)
    return BlackBox(found) if isinstance(found, str) else (found, points)


def _compose(classifier: Classifier, applicants: Applicants) -> Composed | BlackBox:
    found = _read_on_sample(Composition, classifier, applicants)
    return found if isinstance(found, BlackBox) else Composed(found[0], classifier)


def _read(
    classifier: Classifier, applicants: Applicants, batch_size: int
) -> tuple[ReadModel, Agreement] | BlackBox:
    if isinstance(found := _read_on_sample(read_structure, classifier, applicants), BlackBox):
        return found
    structure, points = found
    sample = classifier.select(points)
    # The model need not accept values that nobody can reach.
    for points in (telling_points(classifier, structure, sample), sample):
        with suppress(RespError):
            agreement = Agreement(classifier, structure, points)
            break
    else:
        return BlackBox("it gives no scores to check a reading on")
    if not agreement.holds():
        return DISAGREES
    example = applicants.take(np.arange(1))
    return ReadModel(structure, classifier, example, batch_size), agreement


def _random_points(applicants: Applicants) -> Points:
    """A reachable point for each row, with a random step in every block that allows one."""
    points = applicants.values.copy()
    random = np.random.default_rng(0)
    for states, rows, state in applicants.states():
        each = states.take(state)
        every = np.arange(len(rows))
        member = (random.random(each.start.shape) * (each.n_steps > 0)).argmax(axis=1)
        step = random_steps(each, random, len(rows))[every, member]
        attempt, own, _ = complete(each, every, member, step, Limits(points=1_000))
        points[rows[attempt, None], states.columns] = each.move(own, attempt)
    return points
