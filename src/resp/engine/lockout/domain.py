"""The possible applicants: the values that each column may hold, and the rules that they obey."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.actions.constraints import AtMost, Constraint, IfThen, Linear, Link, OneHot, Transitions
from resp.actions.features import (
    Binary,
    Category,
    Derived,
    Feature,
    Integer,
    Levelled,
    Numeric,
    Real,
)
from resp.arrays import Array
from resp.engine.blocks.applicants import Applicants
from resp.engine.blocks.block import find_blocks
from resp.engine.blocks.faults import find_faults
from resp.engine.problem.problem import Problem
from resp.frames import is_none, stacked
from resp.models.classifier import Classifier


class Domain:
    """What the valid rows ``X``, the action set and the model say that an applicant can be.

    With a ``reference``, the ranges owe nothing to ``X``: each is the feature's bounds, or else
    its usual values in the reference.

    Attributes
    ----------
    actions : the action set, with every other column that counts as an immutable feature.
    low, high : each feature's range: its bounds, or else the range in ``X``.
    unbounded : the features that lack a bound.
    free : each feature as it would be if a person could give it any value of that range.
    cuts : for each derived feature, the values at which the model or a knock-out changes.
    can_be_missing : for each feature, whether some row has no value for it.
    has_codes : for each feature, whether it can be missing or special.
    counts : the features that hold only whole numbers in the reference, whatever their dtype.
    columns : the features on which a region can have a condition.
    is_category : for each feature, whether its levels have no order.
    """

    def __init__(
        self,
        actions: ActionSet,
        classifier: Classifier,
        X: pd.DataFrame,
        reference: pd.DataFrame | None = None,
    ) -> None:
        others = [name for name in classifier.reads if name not in actions.features]
        both = X if reference is None else stacked(X[others], reference[others])
        features = dict(actions.features) | {n: _as_feature(both[n], classifier) for n in others}
        self.actions = ActionSet(features, actions.constraints)
        everyone = self.actions._read(X)
        self.names = everyone.names
        self.cuts: dict[str, Array] = {}
        self.can_be_missing = np.asarray(np.isnan(everyone.values).any(axis=0))
        ordinary = np.where(everyone.frozen, np.nan, everyone.values)
        seen = np.fmin.reduce(ordinary, axis=0), np.fmax.reduce(ordinary, axis=0)
        bounds = np.array([features[name].bounds for name in self.names], dtype=float).T
        bounds[np.isinf(bounds)] = np.nan
        is_derived = np.isin(self.names, list(everyone.derived))
        self.unbounded = list(compress(self.names, np.isnan(bounds).any(axis=0) & ~is_derived))
        # A row may lie outside the bounds, and a column may hold nothing but missing values.
        self.low = np.fmin(bounds[0], seen[0])
        self.high = np.fmax(bounds[1], seen[1])
        self.counts: list[str] = []
        if reference is not None:
            numbers = reference.select_dtypes("number")
            self.counts = numbers.columns[(numbers.fillna(0) % 1 == 0).all()].tolist()
            usual = [_usual_range(reference.get(name), features[name]) for name in self.names]
            self.low, self.high = np.where(np.isnan(bounds), np.transpose(usual), bounds)
        self.low, self.high = np.nan_to_num(
            [np.fmin(self.low, self.high), np.fmax(self.low, self.high)]
        )
        is_whole = np.array([features[name].whole for name in self.names])
        self.low[is_whole], self.high[is_whole] = (
            np.ceil(self.low[is_whole]),
            np.floor(self.high[is_whole]),
        )

        self._unknown = {
            n: _unknown_levels(features[n], classifier.levels.get(n)) for n in self.names
        }
        self._holds_none = {name: is_none(cells).any() for name, cells in everyone.cells.items()}
        pushing = {rule.source for rule in actions.constraints if isinstance(rule, Link)}
        self.free = {name: self._freed(name, keeps_step=name in pushing) for name in self.names}
        self.has_codes = np.array([bool(self.codes(name)) for name in self.names])
        self.columns = np.flatnonzero(~is_derived)
        self.is_category = np.array([features[name].type == "category" for name in self.names])

    def _freed(self, name: str, keeps_step: bool) -> Feature:
        feature = self.actions.features[name]
        at = self.names.index(name)
        keys: dict[str, Any] = {"mutable": True, "direction": "both"}
        if isinstance(feature, Derived):
            return feature
        if hasattr(feature, "max_increase"):
            keys |= {"max_increase": None, "max_decrease": None}
        if isinstance(feature, Numeric):
            keys |= {"min": float(self.low[at]), "max": float(self.high[at])}
            keys |= {} if keeps_step else {"step": None}
        return feature.model_copy(update=keys)

    def levels(self, name: str) -> Array:
        """The numbers of a feature's levels, without those that the model has never seen."""
        feature = self.actions.features[name]
        codes = np.arange(len(feature.values) if isinstance(feature, Levelled) else 2)
        return np.setdiff1d(codes, [*self._unknown[name], *self.codes(name)]).astype(float)

    def codes(self, name: str) -> list[float]:
        """The numbers of a feature's special codes, and NaN if it can be missing."""
        feature = self.actions.features[name]
        special = [
            feature.levels.index(c) if isinstance(feature, Levelled) else c for c in feature.special
        ]
        known = [float(code) for code in special if code not in self._unknown[name]]
        return known + [math.nan] * bool(self.can_be_missing[self.names.index(name)])

    def problem(self, original: Problem, X: pd.DataFrame) -> Problem:
        """These rows under the original's model, with every feature free."""
        blocks = find_blocks(self.free, lifted(self.actions.constraints, self.free, self.free))
        return original.about(Applicants.read(X, self.free, blocks, self.actions._formulas))

    def holds(self, applicants: Applicants) -> Array:
        """Which rows are possible applicants."""
        values = applicants.values
        is_missing = np.isnan(applicants.values)
        is_derived = np.isin(self.names, list(applicants.derived))
        inside: Array = (self.low <= values) & (values <= self.high)
        inside |= applicants.frozen & ~is_missing
        inside |= is_missing & self.can_be_missing | is_derived
        for at, name in enumerate(self.names):
            inside[:, at] &= ~np.isin(values[:, at], self._unknown[name])
            # To an encoder, None and NaN are two values.
            inside[:, at] &= ~is_missing[:, at] | (
                is_none(applicants.cells[name]) == self._holds_none[name]
            )
        for name, cuts in self.cuts.items():  # the proof is of the formula, not of a rounded cell
            at = applicants.column_of[name]
            stored = pd.to_numeric(applicants.cells[name], "coerce")
            cells = cuts.searchsorted([np.asarray(stored, dtype=float), values[:, at]])
            inside[:, at] &= (cells[0] == cells[1]) | is_missing[:, at]
        inside[[fault.row for fault in find_faults(applicants)]] = False
        return np.asarray(inside.all(axis=1))


def lifted(
    constraints: Sequence[Constraint], features: Mapping[str, Feature], freed: Collection[str]
) -> list[Constraint]:
    """The constraints, without what they say of how the freed features may change.

    What they say of values still holds, and so do links.
    """
    kept: list[Constraint] = []
    for rule in constraints:
        rule = rule.bound_to(features)
        is_freed = [name in freed for name in rule.names]
        if isinstance(rule, OneHot) and any(is_freed):
            kept.append(rule.model_copy(update={"direction": "both"}))
        elif isinstance(rule, Linear) and rule.on == "changes":
            terms = {name: weight for name, weight in rule.terms.items() if name not in freed}
            kept += [rule.model_copy(update={"terms": terms})] if terms else []
        elif isinstance(rule, AtMost):
            held = tuple(name for name in rule.names if name not in freed)
            kept += [rule.model_copy(update={"features": held})] if held else []
        elif isinstance(rule, Link):
            # A continuous step would push a whole number off its grid.
            is_loose = is_freed[0] and not features[rule.source].unit
            kept += [] if is_loose and features[rule.target].whole else [rule]
        elif isinstance(rule, IfThen):
            kept += [] if rule.then.unchanged and is_freed[1] else [rule]
        elif not (isinstance(rule, Transitions) and all(is_freed)):
            kept.append(rule)
    return kept


def _as_feature(column: pd.Series, classifier: Classifier) -> Feature:
    known = [level for level in classifier.levels.get(column.name, ()) if level is not None]
    if known or not pd.api.types.is_numeric_dtype(column):
        levels = dict.fromkeys([*column.dropna().unique().tolist(), *known])
        return Category.model_construct(values=tuple(sorted(levels, key=str)), mutable=False)
    if pd.api.types.is_integer_dtype(column) or pd.api.types.is_bool_dtype(column):
        return (Binary if column.dropna().isin([0, 1]).all() else Integer)(mutable=False)
    return Real(mutable=False)


def _usual_range(column: pd.Series | None, feature: Feature) -> tuple[float, float]:
    """The range of a column's values, without those far beyond the others: Tukey's outer fences."""
    if column is None or not isinstance(feature, Numeric):
        return math.nan, math.nan
    values = np.unique(pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan))
    values = values[np.isfinite(values) & ~np.isin(values, feature.special)]
    if not len(values):
        return math.nan, math.nan
    lower, upper = np.percentile(values, [25, 75])
    fence = 3 * (upper - lower)
    usual = values[(lower - fence <= values) & (values <= upper + fence)]
    return usual[0], usual[-1]


def _unknown_levels(feature: Feature, known: Sequence[Any] | None) -> list[int]:
    levels = enumerate(getattr(feature, "levels", ()))
    return [] if known is None else [code for code, level in levels if level not in known]
