"""Steps on one wide feature that a score can miss: a sample is sparse, and an end has no length."""

import numpy as np

from resp.arrays import OwnSteps, Points
from resp.blocks.choices import Choices
from resp.problem.asking import Found, Search, first_approved
from resp.reach.forced import complete
from resp.reach.listing import Limits

MOST_TRIES = 10_000  # at completing the steps; a verdict does not depend on finding them all


def try_the_ends(choices: Choices, wide: int) -> Search[Found | None]:
    ends = [np.vstack([part.state.first, part.state.last]) for part in choices.parts]
    evidence = "Found at the end of one feature's range."
    return first_approved(_single_actions(choices, ends, wide), evidence)


def try_each_step_alone(choices: Choices, found: Found, wide: int) -> Search[Found]:
    """Prefer one wide step of the point found, if that is enough."""
    if choices.all_listed:
        return found
    points = _single_actions(choices, choices.own_steps(found.point), wide)
    return (yield from first_approved(points, found.evidence)) or found


def _single_actions(choices: Choices, steps: list[OwnSteps], wide: int) -> Points:
    """The points that take one of each part's steps on a wide feature, and what that forces."""
    found = [np.zeros((0, len(choices.start)))]
    for (state, listed), lines in zip(choices.parts, steps, strict=True):
        if listed is None:
            line, member = np.nonzero((lines != 0) & (state.n_steps > wide))
            own = np.eye(lines.shape[1])[member] * lines[line]
            if not state.rules.are_only_bounds and not state.allows(own).all():
                only_state, limits = np.zeros_like(line), Limits(MOST_TRIES, wide)
                own = complete(state, only_state, member, lines[line, member], limits).own
            points = np.tile(choices.start, (len(own), 1))
            points[:, state.columns] = state.move(own)
            found.append(points)
    return np.vstack(found)
