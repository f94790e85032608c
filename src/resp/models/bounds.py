"""The parts of a composed model. Each bounds its outputs, given bounds on its inputs.

All matrices have a line for each box of raw values. An infinite bound means that nothing is known.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from resp.arrays import Array
from resp.models.structure import TreeModel

# For some weighted sums of the columns: the middle of each one's range, and half its width.
Sums = Callable[[Array], tuple[Array, Array]]


class Bounds(NamedTuple):
    """The least and the most of each column. ``sums`` bounds their sums better than these do."""

    low: Array
    high: Array
    sums: Sums | None = None

    def weighted(self, weights: Array) -> tuple[Array, Array]:
        """``weights`` has a column for each sum. It is one matrix, or one for each box."""
        if self.sums:
            return self.sums(weights)
        radius = self.high / 2 - self.low / 2
        return _times(self.low + radius, weights), _times(radius, np.abs(weights))


def _times(lines: Array, weights: Array) -> Array:
    return lines @ weights if weights.ndim == 2 else (lines[:, None] @ weights)[:, 0]


def _ordered(a: Array, b: Array, sums: Sums | None = None) -> Bounds:
    is_unknown = np.isnan(a) | np.isnan(b)
    low = np.where(is_unknown, -np.inf, np.fmin(a, b))
    return Bounds(low, np.where(is_unknown, np.inf, np.fmax(a, b)), sums)


class Part(Protocol):
    def __call__(self, entrances: Sequence[Bounds]) -> Bounds:
        """``entrances`` bound what each of the model's encoders makes of the raw values."""


@dataclass(frozen=True)
class Entered:
    """The columns of one encoder."""

    number: int

    def __call__(self, entrances: Sequence[Bounds]) -> Bounds:
        return entrances[self.number]


@dataclass(frozen=True)
class Mapped:
    """A function that is monotone in each column, up to a ``rounding``: it maps the ends."""

    inner: Part
    function: Callable[[Array], Array]
    rounding: float

    def __call__(self, entrances: Sequence[Bounds]) -> Bounds:
        ends = np.vstack(self.inner(entrances)[:2])
        is_known = np.isfinite(ends).all(axis=1)
        some = self.function(ends[is_known] if is_known.any() else np.ones_like(ends[:1]))
        mapped = np.full((len(ends), some.shape[1]), np.nan)
        mapped[is_known] = some
        at_low, at_high = np.split(mapped, 2)
        low, high, _ = _ordered(at_low, at_high)
        error = self.rounding * (1 + np.fmax(-low, high))
        return Bounds(low - error, high + error)


@dataclass(frozen=True)
class Affine:
    """``inner @ weights + intercept``. It rounds by at most ``rounding`` times its terms."""

    inner: Part
    weights: Array
    intercept: Array
    rounding: float

    def __call__(self, entrances: Sequence[Bounds]) -> Bounds:
        inner = self.inner(entrances)
        size = 1 + np.fmax(-inner.low, inner.high)
        error = self.rounding * (size @ np.abs(self.weights) + np.abs(self.intercept))

        def sums(weights: Array) -> tuple[Array, Array]:
            middle, radius = inner.weighted(self.weights @ weights)
            return middle + self.intercept @ weights, radius + _times(error, np.abs(weights))

        middle, radius = inner.weighted(self.weights)
        middle = middle + self.intercept
        return _ordered(middle - radius - error, middle + radius + error, sums)


@dataclass(frozen=True)
class ReLU:
    """``max(inner, 0)``. Where a unit may be on or off, it lies between two parallel lines.

    Sums are passed back through those lines, as in Fast-Lin (Weng et al., 2018).
    """

    inner: Part

    def __call__(self, entrances: Sequence[Bounds]) -> Bounds:
        inner = self.inner(entrances)
        above = inner.high.clip(min=0)
        below = inner.low.clip(max=0)
        slope = above / np.where(above > below, above - below, 1)
        half_gap = -slope * below / 2

        def sums(weights: Array) -> tuple[Array, Array]:
            middle, radius = inner.weighted(slope[:, :, None] * weights)
            return middle + _times(half_gap, weights), radius + _times(half_gap, np.abs(weights))

        return Bounds(inner.low.clip(min=0), above, sums)


@dataclass(frozen=True)
class Joined:
    """The columns of several parts, side by side."""

    parts: list[Part]

    def __call__(self, entrances: Sequence[Bounds]) -> Bounds:
        each = [part(entrances) for part in self.parts]
        edges = np.cumsum([bounds.low.shape[1] for bounds in each[:-1]], dtype=int)

        def sums(weights: Array) -> tuple[Array, Array]:
            shares = np.split(weights, edges, axis=-2)
            middle, radius = np.sum(list(map(Bounds.weighted, each, shares)), axis=0)
            return middle, radius

        lows, highs, _ = zip(*each, strict=True)
        return Bounds(np.hstack(lows), np.hstack(highs), sums)


@dataclass(frozen=True)
class Trees:
    """A sum of trees lies between the sums of each one's least and greatest leaf in reach."""

    inner: Part
    model: TreeModel

    def __call__(self, entrances: Sequence[Bounds]) -> Bounds:
        low, high, _ = sum_of_leaves(self.model, self.inner(entrances))
        return Bounds(low - self.model.tolerance, high + self.model.tolerance)


def sum_of_leaves(model: TreeModel, inputs: Bounds) -> Bounds:
    from resp.models.leaf_bounds import leaf_bounds  # it loads numba

    ends = map(np.ascontiguousarray, inputs[:2])
    nodes = model.roots, model.column, model.threshold, model.left, model.right, model.value
    low, high = model.intercept + leaf_bounds(*nodes, *ends)[:, :, None]
    return Bounds(low, high)
