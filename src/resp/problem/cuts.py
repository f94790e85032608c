"""Find the raw value at which each split of a tree lies, behind the model's preprocessing."""

from collections.abc import Callable

import numpy as np

from resp.arrays import Array

PROBES_AT_ONCE = 2_048  # a call of a pipeline costs about as much as this many rows


def largest_going_left(
    inputs_at: Callable[[Array], Array],
    tested: Array,
    threshold: Array,
    least: float,
    most: float,
    whole: bool,
) -> Array:
    """For each split, the largest raw value whose ``tested`` input is at most its threshold.

    It is found by bisection through the model's own preprocessing, so scaling and the rounding
    to float32 are exact without being modelled. It is infinite for a split outside the range.
    """
    lowest, highest = inputs_at(np.array([least, most]))[:, tested]
    cuts = np.where(threshold < lowest, -np.inf, np.inf)
    inside = np.flatnonzero((lowest <= threshold) & (threshold < highest))

    left, right = (np.full((len(inside), 1), _to_order(end, whole)) for end in (least, most))
    n_parts = 2 + PROBES_AT_ONCE // (len(inside) + 1)
    while (right > left + 1).any():  # at most 64 rounds, and fewer with more parts
        gap = (right // n_parts - left // n_parts).clip(min=1)  # divided first, lest it overflow
        probes = np.minimum(left + gap * np.arange(1, n_parts), right)
        inputs = inputs_at(_from_order(probes.ravel(), whole))
        seen = inputs[np.arange(probes.size), tested[inside].repeat(n_parts - 1)]
        goes_left = seen.reshape(probes.shape) <= threshold[inside, None]
        left = np.where(goes_left, probes, left).max(axis=1, keepdims=True)
        right = np.where(goes_left, right, probes).min(axis=1, keepdims=True)
    cuts[inside] = _from_order(left.ravel(), whole) + 0.5 * whole
    return cuts


def _to_order(value: float, whole: bool) -> np.int64:
    """A number's place among all whole numbers, or among all floats."""
    place = np.int64(abs(value)) if whole else np.float64(abs(value)).view(np.int64)
    return -place if value < 0 else place


def _from_order(places: Array, whole: bool) -> Array:
    return places.astype(float) if whole else np.sign(places) * np.abs(places).view(np.float64)
