"""Compile plain loops with numba, and keep the result on disk where that is possible."""

import contextvars
import functools
import hashlib
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

from resp.errors import raise_if_fatal

F = TypeVar("F", bound=Callable[..., Any])

SECONDS_AS_PYTHON = 3.0  # compiling the search takes three or four times as long
_deadline = contextvars.ContextVar("deadline", default=math.inf)


class _TooSlow(Exception):
    """Running as Python has taken its time."""


def _version(function: Callable[..., Any]) -> str:
    """numba notices an edit only in a function's own file, so the cache's name depends on more."""
    folder = Path(function.__code__.co_filename).parent
    files = [*sorted(folder.glob("*.py")), Path(__file__).with_name("precision.py")]
    return hashlib.sha256(b"".join(p.read_bytes() for p in files if p.is_file())).hexdigest()[:12]


def compiled(function: F) -> F:
    """For a function that compiled functions call. From Python, it runs as it is written."""

    @functools.wraps(function)
    def as_python(*arguments: Any) -> Any:
        if time.perf_counter() > _deadline.get():
            raise _TooSlow
        return function(*arguments)

    overload(as_python, {"error_model": "numpy"}, strict=False)(lambda *_: function)
    return cast(F, as_python)


def entry_point(function: F) -> F:
    """For a function that Python calls. It is compiled once, and then read from the cache."""
    return cast(F, _EntryPoint(function, seconds_as_python=0))


def large_entry_point(function: F) -> F:
    """The same, but a small job is done before it could be compiled, so it starts as Python.

    It must give the same result either way, and alter no argument: a call may begin again.
    """
    return cast(F, _EntryPoint(function, SECONDS_AS_PYTHON))


class _EntryPoint:
    def __init__(self, function: Callable[..., Any], seconds_as_python: float) -> None:
        function.__qualname__ += f"_{_version(function)}"
        functools.update_wrapper(self, function)
        options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
        self._function = function
        self._route = self._uncached = numba.njit(function, **options)
        self.seconds_as_python = seconds_as_python
        with suppress(RuntimeError):  # no folder can be written
            self._route = numba.njit(function, cache=True, **options)
            if self._route is function or self._is_cached():  # as with NUMBA_DISABLE_JIT
                self.seconds_as_python = 0

    def _is_cached(self) -> bool:
        folder = Path(str(self._route.stats.cache_path))
        return any(folder.glob(f"*{self._function.__qualname__}*.nbi"))

    def __call__(self, *arguments: Any) -> Any:
        if self.seconds_as_python > 0:
            with suppress(_TooSlow):
                return self._as_python(arguments)
        try:
            return self._route(*arguments)
        except Exception as error:  # a full disk or a damaged cache. Any other error comes again.
            raise_if_fatal(error)
            if self._route is self._uncached:
                raise
            self._route = self._uncached
            return self(*arguments)

    def _as_python(self, arguments: tuple[Any, ...]) -> Any:
        start = time.perf_counter()
        token = _deadline.set(start + self.seconds_as_python)
        try:
            with np.errstate(all="ignore"):
                return self._function(*arguments)
        finally:
            _deadline.reset(token)
            self.seconds_as_python -= time.perf_counter() - start
