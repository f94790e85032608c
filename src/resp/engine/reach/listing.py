"""List the reachable points of a block's states, with NumPy or with the solver."""

from typing import Literal, NamedTuple

import numpy as np

from resp.arrays import Array, distinct
from resp.engine.blocks.ranges import WIDE
from resp.engine.blocks.states import States
from resp.engine.reach.grid import list_on_grid
from resp.errors import ActionSetError, BudgetError, RespError
from resp.precision import snap

Method = Literal["auto", "grid", "mip"]
MOST_POINTS_BY_SOLVER = {"mip": 5_000, "auto": 500}  # a point costs some milliseconds


def check_method(method: str) -> None:
    if method not in ("auto", "grid", "mip"):
        raise RespError(f"method={method!r} is unknown. Use 'auto', 'grid' or 'mip'.")


class Limits(NamedTuple):
    """What listing may spend on one state."""

    points: int
    wide: int = WIDE  # a feature with more steps than this is not listed step by step
    seconds: float = 60  # for each solve


def list_points(states: States, method: Method, limits: Limits) -> list[Array | None]:
    """For each state, the own steps of its reachable points, or None if there are too many.

    Staying comes first, and the order is the same by either method.
    """
    listed: list[Array | None] = [None] * len(states)
    unlisted = np.isfinite(states.n_steps).all(axis=1)
    if method != "mip":
        state, own, too_large = list_on_grid(states, limits.points)
        order = np.argsort(state, kind="stable")
        parts = np.split(own[order], np.searchsorted(state[order], np.arange(1, len(states))))
        listed = [None if large else part for part, large in zip(parts, too_large, strict=True)]
        unlisted &= too_large
    for s in np.flatnonzero(unlisted).tolist() if method != "grid" else ():
        one = states.take([s])
        most = min(limits.points, MOST_POINTS_BY_SOLVER[method])
        # The solver pays off where the grid is huge but nearly empty.
        if method == "mip" or len(wander(one, most * 4, seed=0)) <= most // 4:
            from resp.engine.reach.solve_and_cut import list_by_solving  # it loads CVXPY

            listed[s] = list_by_solving(one, most, limits.seconds)
    return [None if own is None else _smallest_first(own) for own in listed]


def refuse_continuous(states: States) -> None:
    rules = states.rules
    if (continuous := rules.mutable & (rules.unit == 0)).any():
        name = rules.names[continuous.argmax()]
        raise ActionSetError(
            f"{name!r} is continuous, so its reachable points cannot be listed. "
            "Give it a step, or make it immutable."
        )


def list_or_refuse(state: States, method: Method, limits: Limits) -> Array:
    """Like :func:`list_points` for one state, with an error where there is no list."""
    refuse_continuous(state)
    (own,) = list_points(state, method, limits)
    if own is None:
        most = (
            min(limits.points, MOST_POINTS_BY_SOLVER["mip"]) if method == "mip" else limits.points
        )
        doubt = ", or the solver gave up" * (method == "mip")
        raise BudgetError(
            f"The features {list(state.rules.names)} have too many points to list with "
            f"method={method!r} (the limit is {most:,}){doubt}. Narrow their ranges, "
            "give them larger steps, or raise the limit."
        )
    return own


def wander(state: States, tries: int, seed: int) -> Array:
    """The own steps of some distinct reachable points of one state, found at random."""
    random = state.random(0, seed, "wander")
    own = random_steps(state, random, tries)
    own *= random.random(own.shape) < random.random((tries, 1))
    own = own[distinct(own.T)[0]] + 0.0
    own = own[np.lexsort(own.T[::-1])]
    return own[state.allows(own)]


def random_steps(states: States, random: np.random.Generator, count: int) -> Array:
    """Own steps on every feature, from one state or from ``count`` of them. No rule is checked."""
    # Half of the steps go to an end of their range, where most models change their minds.
    share = random.uniform(-0.5, 1.5, (count, len(states.columns))).clip(0, 1)
    return snap(states.first + (states.last - states.first) * share, states.rules.unit)


def _smallest_first(own: Array) -> Array:
    return own[np.lexsort((*own.T, np.abs(own).sum(axis=1), (own != 0).sum(axis=1)))]
