"""Complete a step on one feature with the other steps that it forces."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Members, OwnSteps, StateIds, best_of_each, distinct, match
from resp.engine.blocks.block_rules import CELLS_AT_ONCE
from resp.engine.blocks.states import States
from resp.engine.reach.listing import Limits
from resp.precision import FLOAT32_ROUNDING, snap


class Actions(NamedTuple):
    """Single-feature actions: from which state, on which feature, and all their own steps."""

    state: StateIds
    member: Members
    own: OwnSteps

    def take(self, which: Array) -> "Actions":
        return Actions(*(part[which] for part in self))


class Completions(NamedTuple):
    """Reachable points for some attempted steps, and the attempts that ran past the limit."""

    attempt: Array
    own: OwnSteps
    given_up: Array


class _Drafts(NamedTuple):
    """Attempts on their way to a reachable point."""

    attempt: Array
    own: OwnSteps
    undecided: Array  # the features that may yet take a step

    def take(self, which: Array) -> "_Drafts":
        return _Drafts(*(part[which] for part in self))


def complete(
    states: States, state: StateIds, member: Members, step: Array, limits: Limits
) -> Completions:
    """Complete attempted steps into reachable points, moving as few other features as can be.

    An attempt that breaks a rule is tried again with a step on one more feature that bears on
    that rule, so no block is ever listed whole. A wide member moves as little as it can.
    The attempts on one feature from one state share one allowance of tries.
    """
    rules = states.rules
    width = len(states.rules.names)
    attempt = np.arange(len(state))
    own = np.zeros((len(state), width))
    own[attempt, member] = step
    pair = state * width + member
    allowance = np.full(len(states) * width, limits.points / max(1, rules.mutable.sum() - 1))
    done_attempt = attempt[:0]
    done_own = own[:0]
    given_up = attempt[:0]

    waiting = [_Drafts(attempt, own, (own == 0) & (states.n_steps[state] > 0))]
    while waiting:  # each turn decides one more feature of its drafts, or halves them
        drafts = waiting.pop()
        start = states.start[state[drafts.attempt]]
        broken = ~rules.holds(start, rules.move(start, drafts.own))
        good = ~broken.any(axis=1)
        done_attempt = np.r_[done_attempt, drafts.attempt[good]]
        done_own = np.r_[done_own, drafts.own[good]]
        if not len(unfinished := np.flatnonzero(~good & drafts.undecided.any(axis=1))):
            continue
        drafts = drafts.take(unfinished)
        here = states.take(state[drafts.attempt])
        levers = _levers(here, drafts, broken[unfinished])
        parent, lever = np.nonzero(levers)
        moved = drafts.own[parent] + np.eye(width)[lever]
        fresh = ~has_smaller(drafts.attempt[parent], moved, done_attempt, done_own, strictly=False)
        parent = parent[fresh]
        lever = lever[fresh]

        n_steps = here.n_steps[parent, lever]
        tries = np.where(n_steps > limits.wide, np.count_nonzero(rules.slope, 1)[lever], n_steps)
        payer = pair[drafts.attempt[parent]]
        if tries.sum() * width > CELLS_AT_ONCE and len(payers := np.unique(payer)) > 1:
            early = pair[drafts.attempt] < payers[len(payers) // 2]
            waiting += [drafts.take(~early), drafts.take(early)]
            continue
        allowance -= np.bincount(payer, tries, len(allowance))
        paid = allowance[payer] >= 0
        given_up = np.r_[given_up, np.unique(drafts.attempt[parent[~paid]])]
        waiting.append(_mended(here, drafts, levers, parent[paid], lever[paid], limits.wide))

    actions = Actions(state[done_attempt], member[done_attempt], done_own)
    keep = np.flatnonzero(changes_its_feature(states, actions))
    keep = keep[_least_of_wide(states, actions.take(keep), done_attempt[keep], limits.wide)]
    keep = keep[np.lexsort((*done_own[keep].T, done_attempt[keep]))]
    return Completions(done_attempt[keep], done_own[keep], given_up)


def _levers(here: States, drafts: _Drafts, broken: Array) -> Array:
    """The features with which to repair each draft's broken rule that has the fewest of them."""
    rules = here.rules
    own = drafts.own
    undecided = drafts.undecided
    least = own + undecided * here.least
    most = own + undecided * here.most
    hopeful = rules.might_hold(here.start, least, most)
    rule = np.where(broken, undecided @ rules.levers.T.astype(float), np.inf).argmin(axis=1)
    levers = rules.levers[rule] & undecided & hopeful[:, None]
    if rules.stops:
        return levers
    # Some step must move a sum of that rule the way that it is short.
    sums = rules.sums(here.start, rules.move(here.start, own))
    is_unmet = ~rules.might_meet(here.start, own, own)
    is_unmet &= rules.rule_of[rules.alternative_of] == rule[:, None]
    way = is_unmet * np.where(sums <= rules.low, 1, -1)
    agreement = way @ np.sign(rules.slope).T
    n_moved = np.abs(way) @ (rules.slope != 0).T
    helps = (here.most > 0) & (agreement > -n_moved) | (here.least < 0) & (agreement < n_moved)
    return levers & helps


def _mended(
    here: States, drafts: _Drafts, levers: Array, parent: Array, lever: Array, wide: int
) -> _Drafts:
    """A new draft for each step worth trying on each of these pairs of a draft and a lever."""
    pair, step = _mending_steps(here, drafts.own, parent, lever, here.n_steps[parent, lever] > wide)
    parent = parent[pair]
    lever = lever[pair]
    # The levers before this one had their own turn, so here they stay still.
    had_turn = levers[parent] & (np.arange(levers.shape[1]) <= lever[:, None])
    own = drafts.own[parent]
    own[np.arange(len(own)), lever] = step
    return _Drafts(drafts.attempt[parent], own, drafts.undecided[parent] & ~had_turn)


def _mending_steps(
    here: States, own: OwnSteps, parent: Array, lever: Array, is_wide: Array
) -> tuple[Array, Array]:
    """The steps to try on each lever: all of them, or for a wide one, where a rule turns."""
    narrow = np.flatnonzero(~is_wide)
    pair, size = here.list_steps(parent[narrow], lever[narrow])
    pairs = [narrow[pair]]
    sizes = [size]
    for j in np.unique(lever[is_wide]):
        chosen = np.flatnonzero(is_wide & (lever == j))
        at = parent[chosen]
        unit = here.rules.unit[j]
        start, first, last = (part[at, j, None] for part in (here.start, here.first, here.last))
        turns = snap(here.rules.crossings(here.start[at], own[at], j).clip(first, last), unit)
        # Just past the turn where an inequality is strict, by enough to show in float32.
        size = np.abs(start) + np.abs(turns)
        size = np.where(size, size, np.fmin(last - first, 1))
        nudge = unit or FLOAT32_ROUNDING * size * here.rules.strict.any()
        turns = np.sort(np.hstack([turns - nudge, turns, turns + nudge]).clip(first, last), axis=1)
        line, place = np.nonzero((np.diff(turns, prepend=np.nan) != 0) & (turns != 0))
        pairs.append(chosen[line])
        sizes.append(turns[line, place])
    return np.concatenate(pairs), np.concatenate(sizes)


def _least_of_wide(states: States, actions: Actions, attempt: Array, wide: int) -> Array:
    """Of the completions that differ only in how far wide features move, the least."""
    own = actions.own
    is_wide = states.n_steps[actions.state] > wide
    if not is_wide.any():
        return np.arange(len(own))
    same = distinct([attempt, *np.where(is_wide, own != 0, own).T])[1]
    reach = states.reach[actions.state]
    return best_of_each(same, (np.abs(own) / np.where(reach, reach, 1)).sum(axis=1), *own.T)


def changes_its_feature(states: States, actions: Actions) -> Array:
    """Whether the feature acted on ends up changed: a link can push it back."""
    start = states.start[actions.state]
    changed = states.rules.move(start, actions.own) != start
    return changed[np.arange(len(start)), actions.member]


def has_smaller(
    attempt: Array, own: OwnSteps, others: Array, their_own: Array, strictly: bool
) -> Array:
    """Whether, for the same attempt, one of the others steps on a subset of the features."""
    mine = np.packbits(own != 0, axis=1)
    theirs = np.packbits(their_own != 0, axis=1)
    kinds = distinct([others, *theirs.T])[0]
    me, other = match(attempt, others[kinds])
    mine = mine[me]
    theirs = theirs[kinds][other]
    smaller = ~(theirs & ~mine).any(axis=1)
    if strictly:
        smaller &= (theirs != mine).any(axis=1)
    return np.bincount(me[smaller], minlength=len(attempt)) > 0
