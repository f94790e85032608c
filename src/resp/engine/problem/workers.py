"""Share a problem's rows between joblib workers, with a progress bar."""

from collections.abc import Callable, Iterator, Sized
from typing import TypeVar

import joblib
import numpy as np

from resp import progress
from resp.engine.problem.problem import Problem

TASKS_PER_WORKER = 4

T = TypeVar("T", bound=Sized)


def share_out(
    work: Callable[[Problem], Iterator[T]],
    problem: Problem,
    n_jobs: int | None,
    show: bool | None,
    label: str,
) -> list[T]:
    """What ``work`` yields for the rows, in order. No result depends on how they are split."""
    workers = 1 if n_jobs == 1 or len(problem) < 2 else joblib.effective_n_jobs(n_jobs)
    if workers == 1:
        results = work(problem)
    else:
        n_tasks = min(len(problem), workers * TASKS_PER_WORKER)
        parts = map(problem.take, np.array_split(np.arange(len(problem)), n_tasks))
        parallel = joblib.Parallel(n_jobs, return_as="generator")
        tasks = parallel(joblib.delayed(_finish)(work, part) for part in parts)
        results = (result for task in tasks for result in task)
    if len(problem) < 2 and not show:
        return list(results)
    done = []
    with progress.rows(show, len(problem), label) as bar:
        for result in results:
            done.append(result)
            bar.update(len(result))
    return done


def _finish(work: Callable[[Problem], Iterator[T]], problem: Problem) -> list[T]:
    # Inside a Dask worker, the model's own joblib calls would go back to the busy cluster.
    with joblib.parallel_config(backend="sequential"):
        return list(work(problem))
