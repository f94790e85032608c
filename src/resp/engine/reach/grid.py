"""List a block's reachable points by filtering a grid with NumPy."""

import numpy as np

from resp.arrays import Array
from resp.engine.blocks.states import States

MOST_CELLS = 200_000  # of several states' grid, which pruning holds some ten times over


def list_on_grid(
    states: States, limit: int, only: Array | None = None
) -> tuple[Array, Array, Array]:
    """Return each point's state, its own steps, and which states outgrew the ``limit``.

    The grid grows by one feature at a time and is pruned as it goes, so a one-hot group of
    30 levels never holds more than a few dozen points. With ``only``, just those features
    are stepped, and the result keeps what the others could still complete.
    """
    rules = states.rules
    n_steps = states.n_steps
    state = np.arange(len(states))
    own = np.zeros_like(states.start)
    too_large = np.zeros(len(states), dtype=bool)
    undecided = rules.mutable.copy()
    for j in np.flatnonzero(rules.mutable if only is None else only):
        # Pruning comes after growth, so the grid gets room to exceed the limit for a moment.
        sizes = np.bincount(state, n_steps[state, j] + 1, len(states))
        too_large |= sizes > max(2 * limit, 1000)
        if len(states) > 1 and sizes[~too_large].sum() * own.shape[1] > MOST_CELLS:
            return _in_halves(states, limit, only)
        state, own = state[~too_large[state]], own[~too_large[state]]

        parent, step = states.list_steps(state, np.full(len(state), j))
        stepped = own[parent]
        stepped[:, j] = step
        state = np.concatenate([state, state[parent]])
        own = np.vstack([own, stepped])

        undecided[j] = False
        if undecided.any():
            least, most = (own + (end * undecided)[state] for end in (states.least, states.most))
            keep = rules.might_hold(states.start[state], least, most)
        else:
            keep = states.allows(own, state)
        state = state[keep]
        own = own[keep]
    too_large |= np.bincount(state, minlength=len(states)) > limit
    return state[~too_large[state]], own[~too_large[state]], too_large


def _in_halves(states: States, limit: int, only: Array | None) -> tuple[Array, Array, Array]:
    halves = np.array_split(np.arange(len(states)), 2)
    a, b = (list_on_grid(states.take(half), limit, only) for half in halves)
    return np.r_[a[0], b[0] + len(halves[0])], np.vstack([a[1], b[1]]), np.r_[a[2], b[2]]
