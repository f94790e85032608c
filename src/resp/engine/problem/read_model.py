"""Read a model once, and check the reading on some rows and on points that they can reach."""

import threading
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resp.arrays import Points
from resp.dtypes import is_narrow_float
from resp.engine.blocks.applicants import Applicants
from resp.engine.problem.sight import ReadModel, with_stand_ins
from resp.engine.reach.forced import complete
from resp.engine.reach.listing import Limits, random_steps
from resp.errors import ModelError, RespError
from resp.models.agreement import Agreement, telling_points
from resp.models.classifier import Classifier
from resp.models.read import logger, structure_or_reason
from resp.models.refusals import refused_rows
from resp.models.snapshot import Snapshot
from resp.models.structure import Structure

ROWS_TO_CHECK_ON = 100  # and as many points that they can reach
FEW_ROWS = 10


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
        columns = [rows.cells[name] for name in classifier.reads]
        # With float32 in a table, its dtypes decide how the preprocessing rounds.
        dtypes = (
            [str(cells.dtype) for cells in columns] if any(map(is_narrow_float, columns)) else []
        )
        key = classifier.margin, *classifier.columns, *dtypes
        with self._lock:
            if key not in self._done:
                self._done[key] = self._read_and_check(classifier, rows, batch_size)
            return self._done[key]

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
        return {"_done": self._done, "_is_given_up": self._is_given_up}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Readings.__init__(self)
        vars(self).update(state)


def spread_out(n_rows: int) -> np.ndarray:
    """The rows on which a reading is checked."""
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


def _structure_at(classifier: Classifier, points: pd.DataFrame) -> Structure | str:
    try:
        return structure_or_reason(classifier, classifier.select(points))
    except ModelError as error:
        return str(error)


def _read(
    classifier: Classifier, applicants: Applicants, batch_size: int
) -> tuple[ReadModel, Agreement] | BlackBox:
    if not hasattr(classifier.model, "predict"):
        logger.info("Treating the model as a black box: it is a function")
        return BlackBox("it is a function")
    points = _sample(classifier, applicants, ROWS_TO_CHECK_ON)
    structure = _structure_at(classifier, points)
    if isinstance(structure, str) and len(accepted := _accepted(classifier, points)) < len(points):
        points = accepted
        structure = _structure_at(classifier, points)
    if isinstance(structure, str):
        return BlackBox(structure)
    sample = classifier.select(points)
    # The model need not accept values that nobody can reach.
    for points in (telling_points(classifier, structure, sample), sample):
        with suppress(RespError):
            agreement = Agreement(classifier, structure, points)
            break
    else:
        return BlackBox("it gives no scores to check a reading on")
    if not agreement.holds():
        logger.info("Treating the model as a black box: %s", DISAGREES.reason)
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
