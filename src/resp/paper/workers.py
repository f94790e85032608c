"""Run the experiment's long tasks, in one process or several."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

Answer = TypeVar("Answer")


def run_tasks(
    tasks: Mapping[str, Callable[[], Answer]], *, jobs: int, progress: bool = True
) -> list[Answer]:
    """The answer of each task, in order. The bar names the task that it is waiting for."""
    # Even disable=False would override the user's TQDM_DISABLE.
    quiet: dict[str, Any] = {} if progress else {"disable": True}
    parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1)
    answers = parallel(joblib.delayed(task)() for task in tasks.values())
    found = []
    with tqdm(total=len(tasks), unit="task", **quiet) as bar:
        for name in tasks:
            bar.set_description(name)
            found.append(next(answers))
            bar.update()
    return [*found, *answers]  # nothing is left, but joblib must see its generator end
