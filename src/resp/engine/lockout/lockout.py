"""The obstacles and the regions of one result."""

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.arrays import Array, Rows
from resp.engine.lockout.confined import Prover
from resp.engine.lockout.domain import Domain
from resp.engine.lockout.obstacles import find_obstacles
from resp.engine.lockout.regions import Region, find_regions
from resp.engine.problem.problem import Problem
from resp.engine.problem.read_model import BlackBox
from resp.errors import ModelError, warn
from resp.frames import check_columns


class Lockout:
    """``problem`` holds the distinct denied rows, and ``X`` every valid one."""

    def __init__(
        self,
        problem: Problem,
        actions: ActionSet,
        X: pd.DataFrame,
        fixed_in_X: Array,
        show: bool | None,
    ) -> None:
        is_function = not hasattr(problem.classifier.model, "predict")
        if (len(problem) or is_function) and (cause := problem.why_a_black_box()):
            raise ModelError(
                "Obstacles and regions need the model's structure, and this model is a black box: "
                f"{cause}. The book's reference lists the models that are read."
            )
        self._problem = problem
        self._show = show
        self._actions = actions
        self._X = X
        self._is_fixed = fixed_in_X
        self._regions: dict[tuple[int, bool], list[Region]] = {}

    def obstacles(self, rows: Rows, reference: pd.DataFrame | None) -> pd.DataFrame:
        """A line for each of these fixed rows of the problem."""
        if not len(rows):
            dtypes = {
                "gap": float,
                "features": object,
                "exact": bool,
                "minimal": bool,
                "needs": object,
            }
            return pd.DataFrame(columns=list(dtypes)).astype(dtypes)
        each_once, place = np.unique(rows, return_inverse=True)
        fixed = self._problem.take(each_once)
        X = fixed.applicants.frame(np.arange(len(fixed)))
        usual = self._X if reference is None else reference
        check_columns(usual, fixed.classifier.columns, by="the model", name="reference")
        if absent := self._X.columns.difference(usual.columns).tolist():  # such as a knock-out's
            usual = pd.concat([usual, self._X[absent]], ignore_index=True)
        domain = Domain(self._actions, fixed.classifier, X, usual)
        if reference is None and domain.unbounded:
            warn(
                f"The range of {', '.join(domain.unbounded)} is taken from the rows explained, so "
                "other rows could give other obstacles. Give bounds in the action set, or past "
                "applicants as reference=."
            )
        found = find_obstacles(fixed, domain, domain.problem(fixed, X), self._show)
        return found.iloc[place].reset_index(drop=True)

    def regions(self, k: int, simple: bool = False) -> list[Region]:
        if (key := (k, simple)) not in self._regions and self._is_fixed.any():
            if isinstance(self._problem.model, BlackBox):
                raise ModelError(
                    "Regions can be proved only for one weighted sum or one sum of trees, and this "
                    "model is composed of parts. Its obstacles say what holds each row back."
                )
            domain = Domain(self._actions, self._problem.classifier, self._X)
            prover = Prover(domain, domain.problem(self._problem, self._X))
            seed = self._problem.settings.seed
            self._regions[key] = find_regions(prover, self._is_fixed, k, seed, self._show, simple)
        return list(self._regions.get(key, ()))
