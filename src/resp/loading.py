"""Open a stored result. Every migration from an earlier layout is here."""

import os
import pickle
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from resp.engine.findings import Findings
from resp.engine.problem.budget import Budget
from resp.engine.scores.row_actions import Basis
from resp.errors import DataError, RespError, raise_if_fatal
from resp.result import Result
from resp.stored import Stored

# The first layout held the engine's own objects, from modules that no longer exist.
FORMER_MODULES = (
    "resp.actions.blocks",
    "resp.actions.system",
    "resp.actions.table",
    "resp.models.xgb",
    "resp.search",
)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a result from :meth:`Result.save`, or one that any earlier version pickled.

    **Loading a pickle runs code from it**, so load only those that you trust.
    """
    path = Path(path)
    try:
        with path.open("rb") as file:
            found = _Unpickler(file).load()
    except RespError:
        raise
    except Exception as error:  # a damaged file can raise anything
        raise_if_fatal(error)
        raise DataError(f"{path} cannot be opened ({type(error).__name__}: {error}).") from error
    if not isinstance(found, Result | list | tuple | dict):  # people pickle several at once
        raise DataError(f"{path} holds a {type(found).__name__}, not a result.")
    return found


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("resp.result", "Result"):
            return _AnyLayout
        if module.startswith(FORMER_MODULES):
            return Budget if name == "Budget" else _Former
        return super().find_class(module, name)


class _AnyLayout(Result):
    """Becomes a plain result, once it has its content."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "stored" not in state:
            state = {"stored": _from_first_layout(state).to_dict(), "was_refitted": False}
        super().__setstate__(state)
        self.__class__ = Result  # type: ignore[assignment]


class _Former:
    """An object of any former class: a tuple's ``items``, or another object's attributes."""

    items: tuple[Any, ...]
    frame = None  # the one method that a pickle looks up

    def __new__(cls, *items: Any) -> "_Former":
        former = super().__new__(cls)
        former.items = items
        return former


def _from_first_layout(state: dict[str, Any]) -> Stored:
    X, actions, problem, found = (state[key] for key in ("X", "actions", "_problem", "_findings"))
    counted, approved, sampled, counterfactual = found.tally.items
    is_point = ~sampled & (approved == 0) & (found.scores > 0)
    basis = np.where(is_point, Basis.POINT, sampled).astype(np.int8)
    findings = found.status, found.evidence, found.scores, counted, approved, basis, counterfactual
    causes = pd.Series(state["_invalid"], dtype=object).reindex(state["_examples"], fill_value="")
    decision = np.where((causes == "") & (state["_place"] < 0), "approved", "denied")
    is_refused = causes.str.startswith("The model cannot decide")
    stored = Stored.from_dict(
        {
            "X": X,
            "actions": actions,
            "classifier": (state["model"], state["target"], state["threshold"]),
            "levels": actions._levels(),
            "min_points": None,
            "require": [],
            "settings": (
                problem.side_effects,
                problem.method,
                problem.seed,
                asdict(problem.budget),
            ),
            "findings": Findings(*findings)._asdict(),
            "row_at": state["_place"],
            "causes": causes.to_numpy(),
            "decision": np.where(is_refused, "not decided", decision),
        }
    )
    return stored.take(np.arange(len(X)))  # a part of a result held the findings of the whole
