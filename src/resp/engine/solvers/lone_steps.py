"""Try steps on one feature. A score can miss some: a sample is sparse, and an end has no length."""

import numpy as np

from resp.arrays import Points, Rows, match
from resp.engine.goals import Best, Cheapest
from resp.engine.problem.asking import Changes, Found, ask
from resp.engine.problem.problem import Problem
from resp.engine.reach.forced import complete
from resp.engine.reach.listing import Limits

MOST_TRIES = 10_000  # at completing the steps; a verdict does not depend on finding them all
AT_AN_END = "Found at the end of one feature's range."


def solve(best: Best, rows: Rows) -> None:
    if isinstance(best.goal, Cheapest):
        points, is_unbeatable = best.goal.singles()
        best.offer(rows, points[rows])
        is_real = ~best.options.hides_a_step(rows, points[rows])
        best.is_proven[rows] |= is_unbeatable[rows] & is_real
    else:
        best.accept(try_lone_steps(best.options.problem, rows))


def try_lone_steps(problem: Problem, rows: Rows, found: Points | None = None) -> dict[int, Found]:
    """Try each end of each wide feature, with what it forces; and each step of a point found."""
    wide = problem.budget.steps
    questions = []
    for states, its_rows, states_by_row in problem.applicants.states():
        if not (states.n_steps > wide).any():
            continue
        at, place = match(rows, its_rows)
        state = states_by_row[place]
        steps = [states.first[state], states.last[state]]
        if found is not None:
            steps.append(
                states.rules.own_steps(states.start[state], found[at[:, None], states.columns])
            )
        tried = np.stack(steps, axis=1)
        line, which, member = np.nonzero((tried != 0) & (states.n_steps[state] > wide)[:, None])
        own = np.eye(len(states.columns))[member] * tried[line, which]
        if not states.rules.are_only_bounds and len(line):
            # Each row gets a state of its own, so that it shares its allowance with no other.
            step = tried[line, which, member]
            limits = Limits(MOST_TRIES, wide)
            attempt, own, _ = complete(states.take(state), line, member, step, limits)
            line = line[attempt]
        questions.append(Changes(rows[at[line]], states.columns, states.move(own, state[line])))

    outcomes: dict[int, Found] = {}
    for answer in ask(problem, questions):
        for winner in np.flatnonzero(answer.approved).tolist():
            if (row := int(answer.changes.rows[winner])) not in outcomes:
                outcomes[row] = answer.found(winner, AT_AN_END, problem.applicants.values[row])
    return outcomes
