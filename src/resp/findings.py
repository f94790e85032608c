"""Score the denied rows, and settle those in which no feature is responsive."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Columns, Points, Rows
from resp.blocks.applicants import Applicants
from resp.problem.asking import Found
from resp.problem.problem import Problem
from resp.problem.workers import share_out
from resp.scores.count import Scored, score
from resp.scores.row_actions import Basis
from resp.verdicts.outcomes import Proved, Unknown
from resp.verdicts.settle import settle

STATUS_OF = {Found: "joint", Proved: "fixed", Unknown: "undetermined"}
RESPONSIVE = "The model approves an action on one feature."
UNVERIFIED = (
    "No feature is responsive, and verify=False skips the search for a verdict: leave it out."
)


class Findings(NamedTuple):
    """What is known of each row of a problem. The last four are as in ``Scored``."""

    status: Array
    evidence: Array
    scores: Array
    actions: Array
    approved: Array
    basis: Array
    counterfactuals: Points

    def take(self, rows: Rows) -> "Findings":
        return Findings(*(part[rows] for part in self))

    @property
    def has_recourse(self) -> Array:
        return np.isin(self.status, ("single", "joint"))


def find(problem: Problem, verify: bool, n_jobs: int | None, progress: bool | None) -> Findings:
    scored = Scored.joined(share_out(score, problem, n_jobs, progress, "Scoring"))
    scores, points = scored.scores, scored.counterfactuals.copy()
    responsive = scores.any(axis=1)
    status = np.where(responsive, "single", "undetermined").astype(object)
    evidence = np.where(responsive, RESPONSIVE, UNVERIFIED).astype(object)

    if verify and len(rows := np.flatnonzero(~responsive)):
        _ = problem.model  # read it once, before the workers get their copies
        batches = share_out(settle, problem.take(rows), n_jobs, progress, "Verdicts")
        outcomes = [outcome for batch in batches for outcome in batch]
        for row, outcome in zip(rows, outcomes, strict=True):
            status[row], evidence[row] = STATUS_OF[type(outcome)], outcome.evidence
            if isinstance(outcome, Found):
                points[row] = outcome.point
    found = Findings(
        status, evidence, scores, scored.actions, scored.approved, scored.basis, points
    )
    return _with_missed_features(problem.applicants, found)


def _with_missed_features(applicants: Applicants, found: Findings) -> Findings:
    """A row is single after all if the point found takes an own step on one feature only."""
    joint = np.flatnonzero(found.status == "joint")
    if not len(joint):
        return found
    status, evidence = found.status.copy(), found.evidence.copy()
    scores, basis = found.scores.copy(), found.basis.copy()
    rows, columns = _lone_features(applicants.take(joint), found.counterfactuals[joint])
    for row, column in zip(joint[rows], columns, strict=True):
        status[row] = "single"
        evidence[row] = f"The search found an approved action on {applicants.names[column]} alone."
        # The score must be above 0 for the feature to be named, though its share is tiny.
        if basis[row, column] == Basis.EXACT:
            basis[row, column], scores[row, column] = Basis.POINT, np.finfo(float).eps
        else:
            scores[row, column] = 1 / (found.actions[row, column] + 1)
    return found._replace(status=status, evidence=evidence, scores=scores, basis=basis)


def _lone_features(applicants: Applicants, points: Points) -> tuple[Rows, Columns]:
    stepped = applicants.own_steps(points) != 0
    rows, columns = np.nonzero(stepped & (stepped.sum(axis=1, keepdims=True) == 1))
    return rows, columns
