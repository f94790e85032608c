"""What is known of a column that comes out of a model's preprocessing."""

from typing import Any, NamedTuple

import numpy as np


class Column(NamedTuple):
    """Where a column comes from, and how it follows the raw number in its ``source``.

    All of this holds for raw numbers that are not missing.

    Attributes
    ----------
    smooth : up to rounding, the raw number is ``offset + scale * column``. The scale is positive,
        or NaN if the column is constant.
    marks : if it has any, it is a step function that changes only at these raw values.
    monotone : it only rises, or only falls, so the ends of a range give its extremes.
    partial : it may be NaN beyond some raw value, as a logarithm is.
    others : the other raw columns that it reads. If there are any, nothing else is known.
    step : the name of the step after which it ceased to be monotone.
    """

    source: Any
    smooth: bool
    scale: float = 1.0
    offset: float = 0.0
    marks: np.ndarray | None = None
    monotone: bool = True
    partial: bool = False
    others: tuple[Any, ...] = ()
    step: str = ""

    @property
    def sources(self) -> tuple[Any, ...]:
        return self.source, *self.others


def rough(columns: list[Column]) -> list[Column]:
    """The columns after a step that may do anything to each of them."""
    return [column._replace(smooth=False, monotone=False) for column in columns]


def curved(columns: list[Column], partial: bool = False) -> list[Column]:
    """The columns after a monotone step."""
    return [column._replace(smooth=False, partial=column.partial or partial) for column in columns]


def filled(columns: list[Column]) -> list[Column]:
    """The columns after an imputer. To fill the NaN of a logarithm breaks its order."""
    return [rough([column])[0] if column.partial else column for column in columns]


def binned(column: Column, edges: Any) -> Column:
    """A column after a step that gives the same output to all values between two ``edges``."""
    if not column.smooth:
        return rough([column])[0]
    marks = column.offset + column.scale * np.asarray(edges, dtype=float)
    return Column(column.source, smooth=False, marks=marks[np.isfinite(marks)], monotone=False)


def mixed(columns: list[Column], step: str) -> Column:
    """A column of which we know only that a step makes it from these."""
    source, *others = dict.fromkeys(name for column in columns for name in column.sources)
    return Column(source, smooth=False, monotone=False, others=tuple(others), step=step)


def blamed(column: Column) -> str:
    """The step to name for a column that is not monotone."""
    return column.step or "the estimator's own coding"
