"""The errors that bad input raises. Each names the value at fault and the remedy."""

import difflib
import importlib
import inspect
import warnings
from collections.abc import Iterable
from types import ModuleType


class RespError(ValueError):
    """Base class of every error that ``resp`` raises for bad input."""


class ActionSetError(RespError):
    """An action set is malformed, or cannot serve the request."""


class DataError(RespError):
    """A table, row or file does not fit the action set or the model."""


class ModelError(RespError):
    """A model, its target or its threshold cannot be used."""


class BudgetError(RespError):
    """A set of points is too large to list within the budget."""


class MissingExtraError(RespError, ImportError):
    """An optional package is not installed."""


def did_you_mean(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, or nothing if none is near."""
    by_lower_case = {str(choice).lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def warn(message: str) -> None:
    """Warn from the line of the user's code that called into the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("resp."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def raise_if_fatal(error: Exception) -> None:
    """For the top of an ``except Exception``: Ctrl-C and a lack of memory must stop the run.

    Compiled code reports Ctrl-C as another error, with the interrupt as its cause.
    """
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, KeyboardInterrupt | MemoryError):
            raise cause from None
        cause = cause.__cause__


def check_solver() -> None:
    """CVXPY reports a solver that cannot be loaded as it does a solve that failed."""
    try:
        importlib.import_module("highspy")
    except ImportError as error:
        raise MissingExtraError(
            f"The solver HiGHS cannot be loaded ({error}). Install another version of highspy: "
            "some clash with OR-Tools, which optbinning loads."
        ) from error


def require(module: str, extra: str) -> ModuleType:
    """Import an optional package, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which comes with the {extra!r} extra. "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
