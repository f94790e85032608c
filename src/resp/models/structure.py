"""What the search knows about a model: a weighted sum or a sum of trees, over separable inputs.

The *margin* is signed for the target and shifted by the threshold. A point is surely approved
where it exceeds the tolerance and surely denied where it is below minus the tolerance.
In between, rounding decides, and only the model itself can tell.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from resp.errors import DataError
from resp.models.columns import Column

LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, eq=False)
class Inputs:
    """The numbers that the final estimator sees, each a function of one raw column.

    Attributes
    ----------
    origins : tuple of Column
        Where each input comes from.
    encode : callable
        Runs the model's own preprocessing on a frame. Missing values come out as NaN.
    column : ndarray of int
        The encoded column behind each input.
    missing : ndarray of float
        What stands for a missing value in each input, or NaN if the model accepts none.
    members : dict
        For each input that tests a category, a table from the category's code to 0 or 1.
        Its last entry serves all codes that it does not list.
    """

    origins: tuple[Column, ...]
    encode: Callable[[pd.DataFrame], np.ndarray]
    column: np.ndarray
    missing: np.ndarray
    members: dict[int, np.ndarray] = field(default_factory=dict)

    @cached_property
    def source(self) -> tuple[str, ...]:
        """The raw column behind each input."""
        return tuple(origin.source for origin in self.origins)

    @cached_property
    def smooth(self) -> np.ndarray:
        return np.array([origin.smooth for origin in self.origins], dtype=bool)

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        """A dense float64 matrix without NaN, from the model's columns in the model's order."""
        if not len(frame):
            return np.empty((0, len(self.source)))
        # The infinities are kept for missing values, so that a split can set those apart.
        Z = np.clip(self.encode(frame), -LARGEST, LARGEST)[:, self.column]
        absent = np.isnan(Z)
        for index, table in self.members.items():
            code = Z[:, index]
            Z[:, index] = table[np.where((code >= 0) & (code < len(table)), code, -1).astype(int)]
        refused = absent.any(axis=0) & np.isnan(self.missing)
        if refused.any():
            name = self.source[refused.argmax()]
            raise DataError(f"The model takes no missing value, but {name!r} gives it one.")
        np.copyto(Z, self.missing, where=absent)
        return Z


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A margin of ``intercept + Z @ weights``."""

    inputs: Inputs
    weights: np.ndarray
    intercept: float
    relative_error: float
    absolute_error: float

    def margin(self, Z: np.ndarray) -> np.ndarray:
        """The margin of each row of inputs."""
        return self.intercept + Z @ self.weights

    def tolerance(self, Z_abs_max: np.ndarray) -> np.ndarray:
        """How far rounding can move the margin, where no input is larger than given."""
        return self.absolute_error + self.relative_error * (Z_abs_max @ np.abs(self.weights))


@dataclass(frozen=True, eq=False)
class TreeModel:
    """A margin of ``intercept`` plus one leaf's value from each tree.

    The arrays hold the nodes of all trees, one tree after another. A point goes left exactly
    when ``Z[:, column] <= threshold``. At a leaf, ``left`` and ``right`` are -1. Thresholds are
    finite: the largest float marks a split of missing values from all others.
    """

    inputs: Inputs
    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray
    intercept: float
    tolerance: float

    def margin(self, Z: np.ndarray) -> np.ndarray:
        """The margin of each row of inputs."""
        total = np.empty(len(Z))
        rows = max(1, 2**16 // len(self.roots))
        for start in range(0, len(Z), rows):
            leaves = self.leaves(Z[start : start + rows])
            total[start : start + rows] = self.value[leaves].sum(axis=1)
        return self.intercept + total

    def leaves(self, Z: np.ndarray) -> np.ndarray:
        """The leaf that each row of inputs reaches in each tree."""
        trees, cells = len(self.roots), Z.ravel()
        node = np.tile(self.roots, len(Z))
        moving = np.flatnonzero(self.left[node] >= 0)
        while moving.size:
            at = node[moving]
            goes_left = cells[moving // trees * Z.shape[1] + self.column[at]] <= self.threshold[at]
            node[moving] = at = np.where(goes_left, self.left[at], self.right[at])
            moving = moving[self.left[at] >= 0]
        return node.reshape(len(Z), trees)


Structure = LinearModel | TreeModel
