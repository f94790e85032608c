"""Score and settle the distinct rows, in chunks that joblib can hand to other processes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from resp import progress as bars
from resp.arrays import Array
from resp.search.dialogue import Outcome
from resp.search.problem import Problem
from resp.search.scores import Basis, Tally, count_approved, rows_per_chunk
from resp.search.verdicts import find_verdicts

TASKS_PER_WORKER = 4


@dataclass
class Findings:
    """What is known of each of some distinct denied rows."""

    status: Array
    evidence: Array
    scores: Array
    tally: Tally

    def take(self, which: Array) -> "Findings":
        tally = Tally(*(part[which] for part in self.tally))
        return Findings(self.status[which], self.evidence[which], self.scores[which], tally)


def run(
    problem: Problem, rows: Array, verify: bool, n_jobs: int | None, progress: bool | None
) -> Findings:
    tallies = _spread(_score, problem, rows, n_jobs, progress, "Scoring", lambda t: len(t.actions))
    tally = Tally(*map(np.concatenate, zip(*tallies, strict=True)))
    scores = tally.approved / np.where(tally.actions > 0, tally.actions, 1)
    responsive = scores.any(axis=1)
    status = np.where(responsive, "single", "undetermined").astype(object)
    evidence = np.where(
        responsive,
        "The model approves an action on one feature.",
        "No feature is responsive, and verify=False skips the search for a verdict: leave it out.",
    ).astype(object)

    if verify and len(places := np.flatnonzero(~responsive)):
        _ = problem.guide  # read the model once, before the workers get their copies
        batches = _spread(find_verdicts, problem, rows[places], n_jobs, progress, "Verdicts", len)
        outcomes: Iterable[Outcome] = (outcome for batch in batches for outcome in batch)
        for place, outcome in zip(places, outcomes, strict=True):
            evidence[place] = outcome.evidence
            if outcome.point is not None:
                status[place], tally.counterfactual[place] = "joint", outcome.point
            elif outcome.proved:
                status[place] = "fixed"
        joint = np.flatnonzero(status == "joint")
        for at, j in _lone_features(problem, rows[joint], tally.counterfactual[joint]):
            place = joint[at]
            # The score must be above 0 for the feature to be named, though its share is tiny.
            if tally.basis[place, j] == Basis.EXACT:
                tally.basis[place, j], scores[place, j] = Basis.POINT, np.finfo(float).eps
            else:
                scores[place, j] = 1 / (tally.actions[place, j] + 1)
            status[place] = "single"
            evidence[place] = (
                f"The search found an approved action on {problem.table.names[j]} alone."
            )
    return Findings(status, evidence, scores, tally)


def _score(problem: Problem, rows: Array) -> Iterator[Tally]:
    size = rows_per_chunk(problem)
    for first in range(0, max(len(rows), 1), size):
        yield count_approved(problem, rows[first : first + size])


def _lone_features(problem: Problem, rows: Array, points: Array) -> Iterable[tuple[int, int]]:
    """The points that take an own step on one feature only, each with that feature."""
    stepped = np.zeros(points.shape, dtype=bool)
    for states, places, state in problem.states(rows):
        own = states.system.own_steps(states.start[state], points[places][:, states.columns])
        stepped[places[:, None], states.columns] = own != 0
    return zip(*np.nonzero(stepped & (stepped.sum(axis=1, keepdims=True) == 1)), strict=True)


def _spread(
    work: Callable[[Problem, Array], Iterator[Any]],
    problem: Problem,
    rows: Array,
    n_jobs: int | None,
    progress: bool | None,
    label: str,
    count: Callable[[Any], int],
) -> list[Any]:
    """The results of ``work`` on the rows, in order. No result depends on how rows are split."""
    workers = 1 if n_jobs == 1 or len(rows) < 2 else joblib.effective_n_jobs(n_jobs)
    if workers == 1:
        results = work(problem, rows)
    else:
        parts = np.array_split(rows, min(len(rows), workers * TASKS_PER_WORKER))
        parallel = joblib.Parallel(n_jobs, return_as="generator")
        tasks = parallel(joblib.delayed(_finish)(work, problem, part) for part in parts)
        results = (result for task in tasks for result in task)
    done = []
    with bars.bar(show=progress, total=len(rows), desc=label, unit="row", leave=False) as bar:
        for result in results:
            done.append(result)
            bar.update(count(result))
    return done


def _finish(
    work: Callable[[Problem, Array], Iterator[Any]], problem: Problem, rows: Array
) -> list[Any]:
    # Inside a Dask worker, the model's own joblib calls would go back to the busy cluster.
    with joblib.parallel_config(backend="sequential"):
        return list(work(problem, rows))
