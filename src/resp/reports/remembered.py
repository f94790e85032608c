"""Let the table, the notices and the report of one result share their work."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd

from resp.result import Result

T = TypeVar("T")

_LAST: weakref.WeakKeyDictionary[Result, dict[str, tuple[list, Any]]] = weakref.WeakKeyDictionary()


def remembered(result: Result, job: str, settings: Sequence[Any], work: Callable[[], T]) -> T:
    """Do the work, unless this job was last done for the result with the same settings."""
    jobs = _LAST.setdefault(result, {})
    last = jobs.get(job)
    if last is None or not all(map(_same, last[0], settings)):
        # The user may edit a frame in place before the next call.
        kept = [each.copy() if isinstance(each, pd.DataFrame) else each for each in settings]
        jobs[job] = last = kept, work()
    return last[1]


def _same(before: Any, now: Any) -> bool:
    if isinstance(before, pd.DataFrame) or isinstance(now, pd.DataFrame):
        return isinstance(before, pd.DataFrame) and before.equals(now)
    return before == now
