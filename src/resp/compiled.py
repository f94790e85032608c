"""Compile plain loops with numba, and keep the result on disk where that is possible."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from resp.errors import raise_if_fatal

F = TypeVar("F", bound=Callable[..., Any])


def _version(function: Callable[..., Any]) -> str:
    """numba notices an edit only in a function's own file, so the cache's name depends on more."""
    folder = Path(function.__code__.co_filename).parent
    files = [*sorted(folder.glob("*.py")), Path(__file__).with_name("precision.py")]
    return hashlib.sha256(b"".join(p.read_bytes() for p in files if p.is_file())).hexdigest()[:12]


def compiled(function: F) -> F:
    """For a function that only compiled functions call. From Python, it runs as it is written."""
    return cast(F, register_jitable(error_model="numpy")(function))


def entry_point(function: F) -> F:
    """For a function that Python calls. It is compiled once, and then read from the cache."""
    function.__qualname__ += f"_{_version(function)}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    uncached = numba.njit(function, **options)
    try:
        routes = [numba.njit(function, cache=True, **options)]
    except RuntimeError:  # no folder can be written
        return cast(F, uncached)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return routes[0](*arguments)
        except Exception as error:  # a full disk or a damaged cache. Any other error comes again.
            raise_if_fatal(error)
            if routes[0] is uncached:
                raise
            routes[0] = uncached
            return call(*arguments)

    return cast(F, call)
