"""The first pass: which rows are alike, which are approved, and which cannot be explained."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.arrays import Array, Positions, Rows
from resp.engine.blocks.applicants import Applicants
from resp.engine.blocks.derived import is_infinite
from resp.engine.blocks.faults import find_faults
from resp.engine.problem.asking import ask_about
from resp.engine.problem.problem import Problem
from resp.engine.problem.sight import with_stand_ins
from resp.errors import DataError, ModelError
from resp.frames import distinct_rows
from resp.models.classifier import Classifier
from resp.models.refusals import refusals

LARGE_BLOCK = 16  # features
ROUNDED = (
    "The row is denied, but approved with its derived features worked out exactly. Work those "
    "columns out again, or say in their formulas how they are rounded."
)


class Decisions(NamedTuple):
    """For each row: the decision, and why it is invalid, or else an empty text."""

    decision: Array  # "approved", "denied", or "not decided" where the model raised an error
    causes: Array

    @property
    def denied(self) -> Rows:
        return np.flatnonzero((self.decision == "denied") & (self.causes == ""))


def distinct_applicants(everyone: Applicants, classifier: Classifier) -> tuple[Positions, Rows]:
    """The first of each kind of applicant, and each one's kind. Unread columns do not count."""
    if len(everyone) == 1:
        return np.zeros(1, dtype=int), np.zeros(1, dtype=int)
    columns = {name: everyone.cells[name] for name in classifier.reads}
    for name, column in everyone.column_of.items():
        # The matrix has one NaN for every wrong or missing value, but a model tells them apart.
        is_ambiguous = name in everyone.spoilt or everyone.cells[name].dtype == object
        is_ambiguous |= name in everyone.derived  # and there it has the formula, not the cell
        columns[name] = everyone.cells[name] if is_ambiguous else everyone.values[:, column]
    first, kind = distinct_rows(list(columns.values()), len(everyone))
    largest = max((block.columns for block in everyone.blocks), key=len, default=())
    if len(largest) < LARGE_BLOCK:
        return first, kind
    # Rows with the same state go together, so that few chunks have to work it out.
    order = np.lexsort(everyone.values[first[:, None], largest].T)
    return first[order], order.argsort()[kind]


def decide(problem: Problem) -> Decisions:
    applicants = problem.applicants
    classifier = problem.classifier
    rows = np.arange(len(problem))
    approved = np.zeros(len(rows), dtype=bool)
    causes = np.full(len(rows), "", dtype=object)

    def model_approves(frame: pd.DataFrame) -> Array:
        is_out = classifier.is_knocked_out(frame)
        return classifier.model_approves(with_stand_ins(frame, classifier, applicants, is_out))

    try:
        approved[:] = _as_given(problem, rows, model_approves)
    except ModelError:
        wrong = pd.DataFrame(applicants.wrong, columns=applicants.names)
        refused = refusals(classifier, model_approves, problem.frame(rows), wrong)
        causes[list(refused)] = list(refused.values())
        approved[causes == ""] = _as_given(problem, rows[causes == ""], model_approves)
    _check_no_infinity(problem, is_decided=causes == "")
    decision = np.where(causes != "", "not decided", np.where(approved, "approved", "denied"))
    if classifier.knock_outs:
        decision[_as_given(problem, rows, classifier.is_knocked_out)] = "denied"

    others = np.flatnonzero((decision != "approved") | applicants.stale.any(axis=1))
    faults = defaultdict(list)
    for fault in find_faults(applicants.take(others)):
        faults[others[fault.row]].append(fault.sentence())
    causes[list(faults)] = [" ".join(sentences) for sentences in faults.values()]
    if applicants.derived:
        denied = Decisions(decision, causes).denied
        causes[denied[ask_about(problem, denied, applicants.values[denied]).approved]] = ROUNDED
    return Decisions(decision, causes)


def _check_no_infinity(problem: Problem, is_decided: Array) -> None:
    """A model that takes an infinite ratio may not treat it as the missing value that we send."""
    applicants = problem.applicants
    classifier = problem.classifier
    guarded = {rule.column for rule in classifier.knock_outs}  # both of them fail a knock-out
    for name in applicants.derived:
        is_open = name in classifier.reads and name not in guarded
        if is_open and (is_infinite(applicants.cells[name]) & is_decided).any():
            raise DataError(
                f"The model is given an infinity in {name!r}, but where an action makes a "
                "denominator 0 it would be given a missing value, and may decide otherwise. "
                "Replace the infinities by NaN, or keep the denominator from 0 in the column and "
                "its formula, as in max(income, 1). Do the same to the training data."
            )


def _as_given(problem: Problem, rows: Rows, question: Callable[[pd.DataFrame], Array]) -> Array:
    """Yes or no for these rows, with every cell as the user gave it."""
    size = problem.batch_size
    batches = (rows[first : first + size] for first in range(0, max(1, len(rows)), size))
    return np.concatenate([question(problem.frame(some)) for some in batches]).astype(bool)
