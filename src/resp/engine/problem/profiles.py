"""A feature's *profile*: the cells into which the model cuts its line, and what it sees in each.

The cuts are found by probing the model's own preprocessing, down to two neighbouring floats. So
scaling, binning and the rounding to float32 are exact without being modelled.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, from_order, to_order

PROBES_AT_ONCE = 2_048  # a call of a pipeline costs about as much as this many rows

# For some values of each of some features: a line of numbers that is the same throughout a cell.
Looker = Callable[[dict[int, Array]], dict[int, Array]]


class Profile(NamedTuple):
    """Cell ``k`` holds the values above ``cuts[k - 1]``, up to and with ``cuts[k]``.

    For a linear model, a value adds ``level[cell] + slope * value`` to the margin, and rounding
    can move that by ``error + error_per_unit * abs(value)``.
    """

    cuts: Array
    looks: Array  # for each cell: the ranks of the feature's inputs, or those that are not smooth
    passes: Array  # for each cell: whether it meets the knock-outs
    limits: tuple[float, float]  # nothing is known beyond these
    level: Array
    slope: float = 0.0
    error: float = 0.0
    error_per_unit: float = 0.0


class Seeds(NamedTuple):
    """Where to probe a feature first. Two neighbours that look alike have no cut between them."""

    guesses: Array  # values at or near which a cut is likely
    limits: tuple[float, float]
    whole: bool


class _Probed(NamedTuple):
    places: Array  # see ``to_order``
    looks: Array

    @property
    def differ(self) -> Array:
        return (self.looks[1:] != self.looks[:-1]).any(axis=1)


def find_cuts(look: Looker, seeds: Mapping[int, Seeds]) -> dict[int, tuple[Array, Array]]:
    """For each feature, its cuts and the look of each cell. All features share each probe."""
    found: dict[int, _Probed] = {}
    wanted = {column: _first_probes(each) for column, each in seeds.items()}
    while wanted:  # each round at least halves every gap, so there are at most 64
        seen = look({c: from_order(places, seeds[c].whole) for c, places in wanted.items()})
        for column, places in wanted.items():
            found[column] = _merged(found.get(column), _Probed(places, seen[column]))
        wanted = {c: places for c in wanted if len(places := _between_unlike(found[c]))}
    return {column: _cells(each, seeds[column].whole) for column, each in found.items()}


def _first_probes(seeds: Seeds) -> Array:
    """Each guess, its neighbours, and the middles between guesses."""
    guesses = np.unique(np.r_[seeds.limits, seeds.guesses.clip(*seeds.limits)])
    places = to_order(np.r_[guesses, guesses[:-1] / 2 + guesses[1:] / 2], seeds.whole)
    near = np.r_[places, places[: len(guesses)] - 1, places[: len(guesses)] + 1]
    return np.unique(near.clip(*to_order(np.array(seeds.limits), seeds.whole)))


def _merged(old: _Probed | None, new: _Probed) -> _Probed:
    """The probes in order, without those whose two neighbours look like them."""
    both = new if old is None else _Probed(*map(np.concatenate, zip(old, new, strict=True)))
    order = np.argsort(both.places, kind="stable")
    differ = _Probed(both.places, both.looks[order]).differ
    kept = order[np.r_[True, differ] | np.r_[differ, True]]
    return _Probed(both.places[kept], both.looks[kept])


def _between_unlike(probed: _Probed) -> Array:
    left = probed.places[:-1]
    right = probed.places[1:]
    is_open = probed.differ & (right - 1 > left)
    left = left[is_open, None]
    right = right[is_open, None]
    n_parts = 2 + PROBES_AT_ONCE // (len(left) + 1)
    gap = (right // n_parts - left // n_parts).clip(min=1)  # divided first, lest it overflow
    return np.unique(np.minimum(left + gap * np.arange(1, n_parts), right - 1))


def _cells(probed: _Probed, whole: bool) -> tuple[Array, Array]:
    last_of_cell = np.flatnonzero(probed.differ)
    cuts = from_order(probed.places[last_of_cell], whole) + 0.5 * whole
    return cuts, probed.looks[np.r_[last_of_cell, -1]]
