"""Score the denied rows, and settle those in which no feature is responsive."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from resp.actions.features import Feature
from resp.arrays import Array, Points, Rows
from resp.engine.best import best
from resp.engine.goals import AnyApproved
from resp.engine.options.options import Options, options_in_chunks
from resp.engine.problem.asking import Changes, ask
from resp.engine.problem.problem import Problem
from resp.engine.problem.read_model import BlackBox
from resp.engine.problem.workers import share_out
from resp.engine.scores.count import Scored, score
from resp.engine.scores.missed import acts_on_one_feature
from resp.engine.scores.row_actions import Basis
from resp.engine.solvers.lone_steps import try_lone_steps

UNVERIFIED = (
    "No feature is responsive, and verify=False skips the search for a verdict: leave it out."
)
SATURATE = "If it should only stop there, set saturates on its link."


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
        return (self.status == "single") | (self.status == "joint")


def find(problem: Problem, verify: bool, n_jobs: int | None, progress: bool | None) -> Findings:
    scored = Scored.joined(share_out(score, problem, n_jobs, progress, "Scoring"))
    unresponsive = np.flatnonzero(~scored.scores.any(axis=1))
    status = np.full(len(problem), "single", dtype=object)
    evidence = np.full(len(problem), "The model approves an action on one feature.", dtype=object)
    points = scored.counterfactuals.copy()
    status[unresponsive] = "undetermined"
    evidence[unresponsive] = UNVERIFIED
    if verify and len(unresponsive):
        if isinstance(problem.model, BlackBox):  # read it once, before the workers get copies
            _ = problem.composed
        batches = share_out(_verdicts, problem.take(unresponsive), n_jobs, progress, "Verdicts")
        for row, verdict in zip(unresponsive.tolist(), chain(*batches), strict=True):
            status[row], evidence[row], point = verdict
            if status[row] == "joint":
                points[row] = point

    # A step on one feature is the simpler answer, and makes the row single.
    if len(doubtful := np.flatnonzero((status == "joint") & scored.may_miss)):
        for row, found in try_lone_steps(problem, doubtful, points[doubtful]).items():
            points[row], evidence[row] = found
    counts = scored.actions, scored.approved, scored.basis
    findings = Findings(status, evidence, scored.scores, *counts, points)
    return _with_missed_features(problem, findings, doubtful)


def _verdicts(problem: Problem) -> Iterator[list[tuple[str, str, Array]]]:
    """Some rows at a time: each one's status, evidence and point."""
    caveat = steps_caveat(problem.applicants.features)
    for _, options in options_in_chunks(problem):
        found = best(options, AnyApproved())
        status = np.where(
            found.is_found, "joint", np.where(found.is_proven, "fixed", "undetermined")
        )
        for rows, sentence in _held_back_by_links(options):
            found.evidence[rows[status[rows] == "fixed"]] += f" {sentence}"
        if caveat:
            found.evidence[status == "fixed"] += f" {caveat}"
        yield list(zip(status.tolist(), found.evidence, found.points, strict=True))


def _held_back_by_links(options: Options) -> Iterator[tuple[Rows, str]]:
    """The rows in which some step would push a link's target past its bound, whatever it does."""
    for (states, rows, state), _ in options.lots:
        rules = states.rules
        is_pushed = rules.moves & rules.mutable[:, None] & ~np.eye(len(rules.names), dtype=bool)
        for source, target in np.argwhere(is_pushed).tolist():
            start = states.start[:, target]
            low, high = rules.bounds[:, target]
            fall, rise = rules.step_limits[:, target] if rules.mutable[target] else (0, 0)
            is_blocked = np.zeros(len(states), dtype=bool)
            for end in (states.declared_first, states.declared_last):
                own = end * (np.arange(len(rules.names)) == source)
                new = states.move(own)[:, target]
                is_blocked |= (new != start) & ((new + rise < low) | (new + fall > high))
            cause = f"A bound of {rules.names[target]} blocks some steps on {rules.names[source]}."
            yield rows[is_blocked[state]], f"{cause} {SATURATE}"


def steps_caveat(features: Mapping[str, Feature]) -> str:
    """What a proof leaves open, if the action set skips some values."""
    stepped = [
        f"{name} ({feature.unit:,})"
        for name, feature in features.items()
        if feature.mutable and feature.unit > feature.whole
    ]
    if not stepped:
        return ""
    return f"The proof covers no value between the declared steps of {', '.join(sorted(stepped))}."


def _with_missed_features(problem: Problem, found: Findings, joint: Rows) -> Findings:
    """A row is single after all if the point found is an action on one feature."""
    if not len(joint):
        return found
    status = found.status.copy()
    evidence = found.evidence.copy()
    scores = found.scores.copy()
    basis = found.basis.copy()
    missed = acts_on_one_feature(problem.take(joint), found.counterfactuals[joint], basis[joint])
    for at, column in np.argwhere(missed):
        row = joint[at]
        name = problem.applicants.names[column]
        status[row] = "single"
        evidence[row] = f"The search found an approved action on {name} alone."
        # The score must be above 0 for the feature to be named, though its share is tiny. The
        # counts stay as they are: the point was sought out, so it is no part of a fair sample.
        if basis[row, column] == Basis.EXACT:
            basis[row, column] = Basis.POINT
            scores[row, column] = np.finfo(float).eps
        else:
            scores[row, column] = 1 / (found.actions[row, column] + 1)
    return found._replace(status=status, evidence=evidence, scores=scores, basis=basis)


def still_hold(problem: Problem, findings: Findings) -> bool:
    """Whether the model still denies the rows with recourse, and approves their counterfactuals."""
    rows = np.flatnonzero(findings.has_recourse)
    points = problem.applicants.values[rows], findings.counterfactuals[rows]
    before, after = ask(problem, [Changes.of_points(rows, each) for each in points])
    return bool(after.approved.all() and not before.approved.any())
