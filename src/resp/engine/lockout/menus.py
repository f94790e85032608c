"""A *menu* holds every option that some features have from any start, as the model sees it."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from resp.actions.features import Numeric
from resp.arrays import Array, Columns
from resp.engine.lockout.conditions import ORDINARY, codes_of
from resp.engine.lockout.domain import Domain
from resp.engine.options.lists import Lists
from resp.engine.options.terms import Term
from resp.engine.problem.problem import Problem
from resp.engine.problem.profiles import Profile
from resp.engine.problem.sight import Look, ReadModel
from resp.errors import BudgetError
from resp.frames import is_none
from resp.models import LinearModel

CELLS_OF_A_PART = 64  # at the least, so that a formula's range over each is narrow


class Menu(NamedTuple):
    columns: Columns
    inputs: Array
    low: Array  # for each option; NaN for a missing value or a special code
    high: Array  # a special code keeps its number here, which a formula may read
    looks: Array
    level: Array  # the whole of what an option adds to a linear model, apart from the slope
    error: Array
    slope: float = 0.0
    error_per_unit: float = 0.0

    def take(self, options: Array) -> "Menu":
        names = ("low", "high", "looks", "level", "error")
        return self._replace(**{name: getattr(self, name)[options] for name in names})

    def term(self, offered: Array, span: tuple[Array, Array] | None = None) -> Term:
        """A list for each region, with the options offered to it, and trimmed to its span."""
        region, options = np.nonzero(offered)
        some = self.take(options)
        has_any = offered.any(axis=1)
        low = some.low
        high = some.high
        is_code = np.isnan(some.low)
        if span is not None:
            least, most = (end[region, None] for end in span)
            low = np.maximum(low, least)
            high = np.where(is_code, high, np.minimum(high, most))
        list_of = np.where(has_any, np.cumsum(has_any) - 1, -1)
        start = np.zeros((np.count_nonzero(has_any), len(self.columns)))
        lists = Lists(self.columns, list_of, start, list_of[region], low, high)

        ends = np.where(is_code, 0, [low, high])[..., 0]
        error = np.zeros(len(start))
        np.maximum.at(
            error, lists.owner, some.error + self.error_per_unit * np.abs(ends).max(axis=0)
        )
        gains = self.slope * ends
        along = (gains.min(axis=0), gains.max(axis=0)) if self.slope else None
        return Term(lists, self.inputs, some.looks, some.level, error, self.slope, along=along)


class Menus:
    """``problem`` holds the valid rows, with every feature free."""

    def __init__(self, domain: Domain, problem: Problem) -> None:
        assert isinstance(problem.model, ReadModel)
        self.domain = domain
        self.problem = problem
        self.model = problem.model
        self.parts = {name for each in problem.applicants.derived.values() for name in each.names}

    def of_features(self, columns: list[int]) -> dict[int, Menu]:
        # The model keeps what it has seen, and one call of its preprocessing serves all features.
        features = [self.domain.free[self.domain.names[column]] for column in columns]
        is_numeric = [isinstance(feature, Numeric) for feature in features]
        self.model.profiles(compress(columns, is_numeric))
        levelled = (column for column, skip in zip(columns, is_numeric, strict=True) if not skip)
        self._see([(column, self.domain.levels(self.domain.names[column])) for column in levelled])
        return {column: self._of_feature(column) for column in columns}

    def _see(self, values: list[tuple[int, Array]]) -> None:
        known = ((column, some[~np.isnan(some)]) for column, some in values)
        self.model.look_at_values([(column, some) for column, some in known if len(some)])

    def _of_feature(self, column: int) -> Menu:
        """One feature's cells or values, and then its codes."""
        name = self.domain.names[column]
        feature = self.domain.actions.features[name]
        codes = np.array(self.domain.codes(name))
        if not isinstance(feature, Numeric):  # an action may lead to a level that is no start
            every = np.setdiff1d(np.arange(feature.bounds[1] + 1.0), codes)
            values = every if feature.mutable else self.domain.levels(name)
        elif (profile := self.model.profiles([column])[column]) is None:
            values = self._few_values(column)
        else:
            return self._of_cells(
                column, profile, self.of_points(np.array([column]), codes[:, None])
            )
        return self.of_points(np.array([column]), np.r_[values, codes][:, None])

    def of_points(self, columns: Columns, points: Array) -> Menu:
        self._see(list(zip(columns.tolist(), points.T, strict=True)))
        seen = map(self._look, columns.tolist(), points.T)
        looks, fails = map(np.hstack, zip(*seen, strict=True))
        inputs = np.concatenate([self.model.inputs_of[column] for column in columns])
        level = error = np.zeros(len(points))
        if isinstance(linear := self.model.structure, LinearModel):
            level = looks @ linear.weights[inputs]
            error = linear.relative_error * (np.abs(looks) @ np.abs(linear.weights[inputs]))
        values = np.where(codes_of(self.domain, columns, points) == ORDINARY, points, np.nan)
        level = np.where(fails.any(axis=1), -np.inf, level)
        return Menu(columns, inputs, values, points, looks, level, error)

    def _of_cells(self, column: int, profile: Profile, codes: Menu) -> Menu:
        name = self.domain.names[column]
        cuts = profile.cuts
        least, most = profile.limits
        if name in self.parts:
            ends = self.domain.low[column], self.domain.high[column]
            cuts = np.union1d(cuts, np.linspace(*ends, CELLS_OF_A_PART))
        low = np.r_[least, np.nextafter(cuts, np.inf)]
        high = np.r_[cuts, most]
        if self.domain.free[name].whole:
            low = np.ceil(low)
            high = np.floor(high)
        low, high = low[low <= high, None], high[low <= high, None]
        cell = profile.cuts.searchsorted(low[:, 0])
        looks = (
            profile.looks[cell] if self.model.trees else np.zeros((len(cell), len(codes.inputs)))
        )
        return codes._replace(
            low=np.vstack([low, codes.low]),
            high=np.vstack([high, codes.high]),
            looks=np.vstack([looks, codes.looks]),
            level=np.r_[np.where(profile.passes[cell], profile.level[cell], -np.inf), codes.level],
            error=np.r_[np.full(len(cell), profile.error), codes.error],
            slope=profile.slope,
            error_per_unit=profile.error_per_unit,
        )

    def _few_values(self, column: int) -> Array:
        """The values of a feature that has no profile, if they can be listed."""
        name = self.domain.names[column]
        low = self.domain.low[column]
        high = self.domain.high[column]
        feature = self.domain.free[name]
        if not feature.whole or high - low > self.problem.budget.steps:
            raise BudgetError(
                f"{name!r} reaches the model other than by plain scaling or bins, and has too "
                "many values to list, so no region can be proved."
            )
        return np.setdiff1d(np.arange(low, high + 1), feature.special)

    def _look(self, column: int, values: Array) -> Look:
        """A missing value is seen as in a row that has one, and fails every knock-out."""
        inputs = self.model.inputs_of[column]
        is_known = ~np.isnan(values)
        looks = np.zeros((len(values), len(inputs)))
        fails = np.ones((len(values), np.count_nonzero(self.model.ruled == column)), dtype=bool)
        if is_known.any():
            (known,) = self.model.look_at_values([(column, values[is_known])])
            looks[is_known], fails[is_known] = known
        if not is_known.all():
            applicants = self.problem.applicants
            rows = np.flatnonzero(np.isnan(applicants.values[:, column]))
            row = rows[[is_none(applicants.cells[applicants.names[column]][rows]).argmax()]]
            looks[~is_known] = self.model.look(applicants, row, applicants.values[row]).inputs[
                :, inputs
            ]
        return Look(looks, fails)
