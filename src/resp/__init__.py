"""Feature responsiveness scores: which changes would flip a decision, and proof when none would."""

import importlib
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from resp.actions import (
    ActionSet,
    AtMost,
    Binary,
    Category,
    Derived,
    Formulation,
    IfThen,
    Integer,
    Linear,
    Link,
    OneHot,
    Ordinal,
    Real,
    Thermometer,
    Transitions,
)
from resp.errors import (
    ActionSetError,
    BudgetError,
    DataError,
    MissingExtraError,
    ModelError,
    RespError,
)
from resp.explain import explain

if TYPE_CHECKING:
    from resp import datasets, files, reports
    from resp import paper as paper
    from resp import plain as plain
    from resp.engine.lockout.regions import Region
    from resp.engine.problem.budget import Budget, sample_size
    from resp.explainer import Explainer
    from resp.loading import load
    from resp.result import Result

# These are loaded on first use, so that the core stands alone.
_MODULES = ("datasets", "files", "paper", "plain", "reports")
_HOMES = {
    "Budget": "engine.problem.budget",
    "Explainer": "explainer",
    "Region": "engine.lockout.regions",
    "Result": "result",
    "load": "loading",
    "sample_size": "engine.problem.budget",
}

__version__ = version("resp-book")

__all__ = [
    "ActionSet",
    "ActionSetError",
    "AtMost",
    "Binary",
    "Budget",
    "BudgetError",
    "Category",
    "DataError",
    "Derived",
    "Explainer",
    "Formulation",
    "IfThen",
    "Integer",
    "Linear",
    "Link",
    "MissingExtraError",
    "ModelError",
    "OneHot",
    "Ordinal",
    "Real",
    "Region",
    "RespError",
    "Result",
    "Thermometer",
    "Transitions",
    "datasets",
    "explain",
    "files",
    "load",
    "reports",
    "sample_size",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"resp.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"resp.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'resp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES, *_HOMES})
