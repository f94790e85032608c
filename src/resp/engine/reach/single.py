"""Single-feature actions: those that a feature's score counts."""

from typing import Literal

import numpy as np

from resp.arrays import Array, distinct
from resp.engine.blocks.states import States
from resp.engine.reach.forced import Actions, changes_its_feature, complete, has_smaller
from resp.engine.reach.listing import Limits, Method, list_points
from resp.errors import RespError

SideEffects = Literal["forced", "any"]


def check_side_effects(side_effects: str) -> None:
    if side_effects not in ("forced", "any"):
        raise RespError(f"side_effects={side_effects!r} is unknown. Use 'forced' or 'any'.")


def single_actions(
    states: States, wanted: Array, side_effects: SideEffects, method: Method, limits: Limits
) -> tuple[Actions, Array]:
    """The single-feature actions for the ``wanted`` pairs of a state and a feature.

    Also returns the pairs that are *partial*: they have more actions than the limits allow.
    """
    if states.rules.are_only_bounds and method == "auto":  # every step is an action as it is
        state, member = np.nonzero(wanted)
        pair, step = states.list_steps(state, member)
        return Actions(state[pair], member[pair], step[:, None]), np.zeros_like(wanted)
    free_to_move = side_effects == "any" and states.rules.mutable.sum() > 1
    narrow = (states.n_steps <= limits.wide).all(axis=1)
    to_list = np.flatnonzero(free_to_move | narrow & (method != "auto"))
    lists = list_points(states.take(to_list), method, limits) if len(to_list) else []
    listed = {s: own for s, own in zip(to_list.tolist(), lists, strict=True) if own is not None}
    unlisted = wanted & ~np.isin(np.arange(len(states)), list(listed))[:, None]

    # Without a list, only what a step forces is found. Under "any", that is part of the answer.
    state, member = np.nonzero(unlisted & (states.n_steps <= limits.wide))
    pair, step = states.list_steps(state, member)
    state = state[pair]
    member = member[pair]
    done = complete(states, state, member, step, limits)
    found = Actions(state[done.attempt], member[done.attempt], done.own)
    partial = unlisted & free_to_move
    partial[state[done.given_up], member[done.given_up]] = True
    if listed:
        from_lists = _among_points(states, listed, wanted, free_to_move)
        found = Actions(*map(np.concatenate, zip(found, from_lists, strict=True)))
    return found, partial


def _among_points(
    states: States, listed: dict[int, Array], wanted: Array, free_to_move: bool
) -> Actions:
    """The single-feature actions among all the reachable points of some states."""
    state = np.repeat(list(listed), [len(own) for own in listed.values()])
    own = np.vstack(list(listed.values()))
    point, member = np.nonzero((own != 0) & wanted[state])
    actions = Actions(state[point], member, own[point])
    keep = changes_its_feature(states, actions)
    if not free_to_move:
        attempt = distinct([actions.state, member, own[point, member]])[1]
        keep &= ~has_smaller(attempt, actions.own, attempt, actions.own, strictly=True)
    return actions.take(keep)
