"""Steps on one wide feature that a score can miss: a sample is sparse, and an end has no length."""

import numpy as np

from resp.arrays import OwnSteps, Points
from resp.blocks.choices import Choices
from resp.problem.asking import Found, Search, first_approved


def try_the_ends(choices: Choices, wide: int) -> Search[Found | None]:
    ends = [np.vstack([part.state.first, part.state.last]) for part in choices.parts]
    evidence = "Found at the end of one feature's range."
    return first_approved(_one_step_only(choices, ends, wide), evidence)


def try_each_step_alone(choices: Choices, found: Found, wide: int) -> Search[Found]:
    """Prefer one wide step of the point found, if that is enough."""
    if choices.all_listed:
        return found
    points = _one_step_only(choices, choices.own_steps(found.point), wide)
    return (yield from first_approved(points, found.evidence)) or found


def _one_step_only(choices: Choices, steps: list[OwnSteps], wide: int) -> Points:
    """The reachable points that take just one of each part's steps, on a wide feature."""
    found = [np.zeros((0, len(choices.start)))]
    for (state, listed), lines in zip(choices.parts, steps, strict=True):
        if listed is None:
            is_wide = state.n_steps[0] > wide
            own = np.vstack([np.diag(line)[is_wide & (line != 0)] for line in lines])
            own = own[state.allows(own)]
            points = np.tile(choices.start, (len(own), 1))
            points[:, state.columns] = state.move(own)
            found.append(points)
    return np.vstack(found)
