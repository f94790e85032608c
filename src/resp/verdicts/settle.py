"""For rows with no responsive feature: find an approved point, or prove that there is none."""

from collections.abc import Iterator

import numpy as np

from resp.blocks.choices import Choices
from resp.models import LinearModel
from resp.problem.asking import Found, Search, run_together
from resp.problem.problem import Problem
from resp.problem.read_model import ReadModel
from resp.verdicts.black_box import try_points
from resp.verdicts.linear_bounds import LinearBounds
from resp.verdicts.lone_steps import try_each_step_alone, try_the_ends
from resp.verdicts.outcomes import Outcome, Unknown
from resp.verdicts.outlook import Outlook, outlooks
from resp.verdicts.tree_bounds import TreeBounds

NEAR = (1e6, 1e4, 1e2)  # steps up to these multiples of a value are searched again, in turn


def settle(problem: Problem) -> Iterator[list[Outcome]]:
    """The rows' outcomes, in order, some at a time. Each way takes what the earlier ones left."""
    for batch in outlooks(problem):
        choices = {row: outlook.choices for row, outlook in batch.items()}
        outcomes = run_together(problem, {row: by_structure(problem, batch[row]) for row in batch})

        for factor in NEAR if isinstance(problem.model, ReadModel) else ():
            outcomes |= _look_nearer(problem, _unsettled(choices, outcomes), factor)

        for row, outcome in try_points(problem, _unsettled(choices, outcomes)).items():
            outcomes[row] = _after(outcomes[row], outcome)

        simpler = {
            row: try_each_step_alone(choices[row], outcome, problem.budget.steps)
            for row, outcome in outcomes.items()
            if isinstance(outcome, Found)
        }
        yield list((outcomes | run_together(problem, simpler)).values())


def by_structure(problem: Problem, outlook: Outlook) -> Search[Outcome]:
    """The ends of wide ranges; then bounds on the model's output; then an integer program."""
    if found := (yield from try_the_ends(outlook.choices, problem.budget.steps)):
        return found
    if isinstance(bounds := bounds_for(problem, outlook), Unknown):
        return bounds
    outcome = yield from bounds.search()
    if not isinstance(outcome, Unknown) or outlook.choices.all_listed:
        return outcome
    from resp.verdicts.by_solver import by_solver  # it loads CVXPY

    solved = yield from by_solver(bounds.for_solver(), problem.budget.seconds)
    return _after(outcome, solved.outcome)


def bounds_for(problem: Problem, outlook: Outlook) -> LinearBounds | TreeBounds | Unknown:
    """The model as one row sees it, or why for this row it is a black box."""
    if not isinstance(model := problem.model, ReadModel):
        return Unknown("The model is a black box.")
    for options in outlook.choices.options:
        if options.is_range and not model.smooth[column := options.columns[0]]:
            return Unknown(
                f"{problem.applicants.names[column]!r} reaches the model other than by plain "
                "scaling, so for this row the model is a black box."
            )
    if isinstance(model.structure, LinearModel):
        return LinearBounds(model.structure, outlook)
    return TreeBounds(model, outlook, problem.budget.nodes)


def _after(earlier: Outcome, later: Outcome) -> Outcome:
    """The later outcome. If that is unknown too, its evidence tells of both tries."""
    return Unknown(f"{earlier.evidence} {later.evidence}") if isinstance(later, Unknown) else later


def _unsettled(choices: dict[int, Choices], outcomes: dict[int, Outcome]) -> list[Choices]:
    return [choices[row] for row, outcome in outcomes.items() if isinstance(outcome, Unknown)]


def _look_nearer(problem: Problem, unsettled: list[Choices], factor: float) -> dict[int, Outcome]:
    """Search again close to the start, where generous bounds blur the solver. Keep points only."""
    rows = [choices.row for choices in unsettled if _is_generous(choices, factor)]
    if not rows:
        return {}
    part = problem.take(np.array(rows))
    found: dict[int, Outcome] = {}
    for batch in outlooks(part, near=factor):
        found |= run_together(part, {row: by_structure(part, batch[row]) for row in batch})
    return {rows[row]: outcome for row, outcome in found.items() if isinstance(outcome, Found)}


def _is_generous(choices: Choices, factor: float) -> bool:
    for state in (part.state for part in choices.parts if part.listed is None):
        near = state.near(10 * factor)
        if (near.last - near.first < state.last - state.first).any():
            return True
    return False
