"""Tell whether a point is a single-feature action that its feature's score could have missed."""

import numpy as np

from resp.arrays import Array, Points
from resp.engine.problem.problem import Problem
from resp.engine.reach.forced import complete
from resp.engine.scores.row_actions import Basis


def acts_on_one_feature(problem: Problem, points: Points, basis: Array) -> Array:
    """For each row and feature whose actions were not all listed: is the row's point one?"""
    own = problem.applicants.own_steps(points)
    n_stepped = np.count_nonzero(own, axis=1)
    found = np.zeros(own.shape, dtype=bool)
    for states, rows, state in problem.applicants.states():
        cells = rows[:, None], states.columns
        stepped = own[cells] != 0
        only_here = stepped.sum(axis=1) == n_stepped[rows]
        unlisted = (states.n_steps[state] > problem.budget.steps) | (basis[cells] == Basis.PARTIAL)
        at, member = np.nonzero(stepped & unlisted & only_here[:, None])
        if not len(at):
            continue

        # It is one if its other steps are among those that the step on the feature forces.
        each = states.take(state[at])
        given = own[cells][at]
        every = np.arange(len(at))
        attempt, forced, _ = complete(
            each, every, member, given[every, member], problem.settings.score_limits
        )
        noise = each.rules.noise(each.start[attempt], forced @ each.rules.effect)
        same = attempt[(np.abs(forced - given[attempt]) <= noise).all(axis=1)]
        if problem.settings.side_effects == "any":  # here the rest of the block moves freely
            same = every[points[cells][at, member] != each.start[every, member]]
        found[rows[at[same]], states.columns[member[same]]] = True
    return found
