"""Knock-out rules: conditions that an applicant must meet, whatever the model says."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resp import dtypes
from resp.actions.checks import blaming
from resp.actions.constraints import Condition
from resp.actions.features import Category, Feature, Real
from resp.arrays import Array
from resp.errors import ActionSetError, DataError
from resp.frames import check_columns

Require = Iterable[Condition | Mapping[str, Any]]


class KnockOut(NamedTuple):
    """One rule, on one column. A missing value fails it, and a special code fails a range."""

    condition: Condition
    feature: Feature

    @property
    def column(self) -> str:
        return self.condition.feature

    @property
    def marks(self) -> list[float]:
        """The numbers at which a value may begin or cease to pass."""
        ends = [end for pair in self.condition.ranges(self.feature) for end in pair]
        return [end for end in (*ends, *map(float, self.feature.special)) if np.isfinite(end)]

    def passes(self, cells: pd.Series) -> Array:
        encoded = dtypes.encode([dtypes.bare(cells)], [self.feature], len(cells))
        values, _, frozen = (matrix[:, 0] for matrix in encoded)
        inside = np.zeros(len(values), dtype=bool)
        for low, high in self.condition.ranges(self.feature):
            inside |= (low <= values) & (values <= high)
        return inside if self.condition.among else inside & ~frozen

    def clause(self, label: Callable[[str], str] = str) -> str:
        return self.condition.clause(label)


def knock_outs(require: Require | None, features: Mapping[str, Feature]) -> tuple[KnockOut, ...]:
    """The rules, checked. A column that the action set does not list takes its type from them."""
    if isinstance(require, str | Mapping | Condition) or not isinstance(require or (), Iterable):
        raise ActionSetError(
            f"require={require!r} must be a list of rules, such as "
            "[{'feature': 'dti', 'max': 0.43}]."
        )
    rules = []
    for number, rule in enumerate(require or (), start=1):
        with blaming(f"Rule {number} of require"):
            if not isinstance(rule, Mapping | Condition):
                raise ActionSetError(f"{rule!r} is no dictionary.")
            condition = rule if isinstance(rule, Condition) else Condition(**rule)
            if condition.unchanged:
                raise ActionSetError("'unchanged' limits an action, so it belongs in an if_then.")
            feature = features.get(condition.feature) or _unlisted(condition)
            condition.ranges(feature)  # fails on a value that the feature cannot take
            rules.append(KnockOut(condition, feature))
    return tuple(rules)


def _unlisted(condition: Condition) -> Feature:
    if any(isinstance(value, str) for value in condition.among or ()):
        return Category(values=tuple(dict.fromkeys(condition.among or ())), mutable=False)
    return Real(mutable=False)


def check_table(X: pd.DataFrame, rules: Iterable[KnockOut]) -> None:
    """A rule on text that meets numbers, or the other way round, would deny everyone."""
    for rule in rules:
        check_columns(X, [rule.column], by="require")
        held = X[rule.column].dropna().unique()[:100].tolist()
        are_numbers = {isinstance(value, (*dtypes.NUMBER_TYPES, numbers.Number)) for value in held}
        wanted = {not isinstance(value, str) for value in getattr(rule.feature, "levels", [0])}
        if held and not are_numbers & wanted:
            raise DataError(
                f"require says that {rule.clause()}, but that column holds values such as "
                f"{held[0]!r}. Write the rule in the column's own values."
            )
