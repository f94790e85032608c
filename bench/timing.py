"""Measure CPU time and memory in a process of its own."""

import gc
import importlib
import multiprocessing
import os
import pickle
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float  # the median over the runs
    gigabytes: float  # the largest resident memory of the whole process
    value: Any


def timed(runs: int, *calls: Callable[[], Any]) -> list[Timing]:
    """Time each call, with cold caches and without imports.

    The calls take turns, so that a busy spell of the machine slows them alike.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, list(map(pickle.dumps, calls)), runs).result()


def load_everything() -> None:
    """resp would import CVXPY, and compile or load its search, on first use and on the clock."""
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    import resp

    importlib.import_module("cvxpy")
    importlib.import_module("resp.compiled").SECONDS_AS_PYTHON = 0
    X = pd.DataFrame({"a": [0.0, 1, 5]})
    actions = resp.ActionSet({"a": resp.Real(max_increase=1, max_decrease=1)})
    resp.explain(DecisionTreeClassifier().fit(X, [0, 0, 1]), X, actions, progress=False)


def start_up() -> dict[str, float]:
    """What the first use of a tree model costs: with nothing in numba's cache, and then with it."""
    code = (
        "import time, cvxpy, resp, timing; start = time.process_time(); "
        "timing.load_everything(); print(time.process_time() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        settings = {"cwd": Path(__file__).parent, "env": os.environ | {"NUMBA_CACHE_DIR": cache}}
        return {
            use: float(subprocess.check_output([sys.executable, "-c", code], **settings))
            for use in ("compile", "load")
        }


def _measure(calls: list[bytes], runs: int) -> list[Timing]:
    load_everything()
    seconds: list[list[float]] = [[] for _ in calls]
    values: list[Any] = [None] * len(calls)
    for _ in range(runs):
        for index, call in enumerate(calls):
            # resp caches only on the action set and the result, so a new copy starts cold.
            fresh, values[index] = pickle.loads(call), None
            gc.collect()
            start = time.process_time()
            values[index] = fresh()
            seconds[index].append(time.process_time() - start)
    peak = _peak_bytes() / 1e9
    return [Timing(statistics.median(s), peak, v) for s, v in zip(seconds, values, strict=True)]


def _peak_bytes() -> int:
    if sys.platform == "linux":  # there, getrusage would count the parent's peak too
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # in bytes on macOS
