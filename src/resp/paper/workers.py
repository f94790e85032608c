"""Run the experiment's long tasks, in one process or several."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import joblib

from resp.progress import bar

Answer = TypeVar("Answer")


def run_tasks(
    tasks: Mapping[str, Callable[[], Answer]], *, jobs: int, progress: bool = True
) -> list[Answer]:
    """The answer of each task, in order. The bar names the task that it is waiting for."""
    parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1)
    answers = parallel(joblib.delayed(task)() for task in tasks.values())
    found = []
    with bar(show=progress, total=len(tasks), unit="task") as shown:
        for name in tasks:
            shown.set_description(name)
            found.append(next(answers))
            shown.update()
    return [*found, *answers]  # nothing is left, but joblib must see its generator end
