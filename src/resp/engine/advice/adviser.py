"""The advice for a problem's rows. Each piece of work is done when first needed, and only once."""

import math
import numbers
from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np
import pandas as pd

from resp import progress
from resp.actions.checks import check_name
from resp.arrays import Array, Columns, Points, Rows
from resp.engine.advice import tables
from resp.engine.advice.cheapest import cheapest_single_actions, find_cheapest
from resp.engine.advice.smallest import Smallest, smallest_actions
from resp.engine.blocks.costs import DEFAULT_COSTS, Costs
from resp.engine.findings import Findings
from resp.engine.problem.problem import Problem
from resp.engine.scores.row_actions import Basis
from resp.errors import RespError


class Adviser:
    """``show`` is as ``progress`` in ``explain``."""

    def __init__(self, problem: Problem, findings: Findings, show: bool | None) -> None:
        self.problem = problem
        self.findings = findings
        self.show = show
        self._cheapest: dict[object, pd.DataFrame] = {}

    def smallest(self, rows: Rows, columns: Columns) -> pd.DataFrame:
        """A line of advice for each pair of a row and a responsive feature."""
        return self._lines.loc[pd.MultiIndex.from_arrays([rows, columns])].reset_index(drop=True)

    def cheapest(self, rows: Rows, prices: Mapping[str, float] | None) -> pd.DataFrame:
        """The cheapest action for each of these rows, which have recourse."""
        for name, price in (prices or {}).items():
            check_name(name, self.problem.applicants.features)
            if not isinstance(price, numbers.Real) or not 0 <= float(price) < math.inf:
                raise RespError(
                    f"The cost of {name!r} is {price!r}. Give a finite number, 0 or more."
                )
        key = None if prices is None else frozenset(dict(prices).items())
        if key not in self._cheapest:
            self._cheapest[key] = self._find_cheapest(prices)
        return self._cheapest[key].loc[rows].reset_index(drop=True)

    @cached_property
    def _smallest(self) -> list[Smallest]:
        return self._find_smallest(self.problem)

    @cached_property
    def _lines(self) -> pd.DataFrame:
        return tables.smallest_changes(self.problem.applicants, self._smallest)

    def _find_smallest(self, problem: Problem) -> list[Smallest]:
        found = []
        with progress.rows(self.show, len(problem), "Smallest changes") as bar:
            for rows, some in (
                smallest_actions(problem, self.findings.counterfactuals) if len(problem) else ()
            ):
                found += some
                bar.update(len(rows))
        return found

    def _find_cheapest(self, prices: Mapping[str, float] | None) -> pd.DataFrame:
        problem = self.problem.with_settings(side_effects="forced")
        known = self.findings
        rows = np.flatnonzero(known.has_recourse)
        costs = DEFAULT_COSTS if prices is None else Costs(prices=dict(prices))

        @cache
        def singles() -> tuple[Points, Array]:
            smallest = self._smallest if problem is self.problem else self._find_smallest(problem)
            points, is_lone = cheapest_single_actions(
                problem, known.counterfactuals, smallest, costs
            )
            # Under the default costs, nothing beats the smallest step on one feature alone.
            is_exact = np.isin(known.basis, (Basis.EXACT, Basis.POINT)).all(axis=1)
            return points[rows], (is_exact & is_lone & (prices is None))[rows]

        part = problem.take(rows)
        points = known.counterfactuals[rows]
        with progress.rows(self.show, len(rows), "Cheapest actions") as bar:
            points, optimal = find_cheapest(part, points, costs, singles, bar.update)
        table = tables.cheapest_changes(part.applicants, points, Costs(prices=costs.prices))
        return table.assign(optimal=optimal).set_axis(rows)
