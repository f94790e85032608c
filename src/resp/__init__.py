"""Feature responsiveness scores: which changes would flip a decision, and proof when none would."""

import importlib
from importlib.metadata import version
from types import ModuleType
from typing import TYPE_CHECKING

from resp.actions import (
    ActionSet,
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
from resp.explain import Explainer, explain
from resp.loading import load
from resp.lockout.regions import Region
from resp.problem.budget import Budget, sample_size
from resp.result import Result

if TYPE_CHECKING:
    from resp import datasets, files, reports
    from resp import paper as paper
    from resp import plain as plain

_ON_FIRST_USE = ("datasets", "files", "paper", "plain", "reports")

__version__ = version("resp-book")

__all__ = [
    "ActionSet",
    "ActionSetError",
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


def __getattr__(name: str) -> ModuleType:
    if name in _ON_FIRST_USE:
        return importlib.import_module(f"resp.{name}")
    raise AttributeError(f"module 'resp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_ON_FIRST_USE})
