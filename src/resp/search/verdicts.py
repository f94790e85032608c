"""For rows with no responsive feature: find an approved point, or prove that there is none."""

import math
from collections.abc import Iterator

import numpy as np

from resp.actions.blocks import States
from resp.arrays import Array
from resp.models import LinearModel
from resp.search import blackbox, mip
from resp.search.choices import MOST_LISTED, Choices, Chooser
from resp.search.dialogue import Outcome, Search, first_approved, run_together
from resp.search.linear import Sum
from resp.search.problem import Problem
from resp.search.scores import most_steps
from resp.search.trees import Boxes

MOST_ROWS_AT_ONCE = 256
NEAR = (1e6, 1e4, 1e2)  # steps up to these multiples of a value are searched again, in turn


def find_verdicts(problem: Problem, rows: Array) -> Iterator[list[Outcome]]:
    """The rows' outcomes, in order, some at a time."""
    for batch, inputs in in_batches(problem, rows):
        searches = [_by_structure(problem, *pair) for pair in zip(batch, inputs, strict=True)]
        outcomes = _run(problem, batch, searches)

        for factor in NEAR if problem.guide else ():
            outcomes = _look_nearer(problem, batch, inputs, outcomes, factor)

        # The black-box search takes what the structure could not settle.
        left = [at for at, outcome in enumerate(outcomes) if not _settled(outcome)]
        for some in _within_memory(problem, batch, left):
            concrete = [pair for _, pair in some]
            orders = blackbox.rank_options(problem, [choices for choices, _ in concrete])
            searches = [
                blackbox.search(problem, *c, o) for c, o in zip(concrete, orders, strict=True)
            ]
            found = _run(problem, [choices for choices, _ in concrete], searches)
            for (at, _), outcome in zip(some, found, strict=True):
                tried = f"{outcomes[at].evidence} {outcome.evidence}".strip()
                outcomes[at] = outcome if _settled(outcome) else Outcome(tried)
        yield _run(
            problem, batch, [_alone(problem, *pair) for pair in zip(batch, outcomes, strict=True)]
        )


def in_batches(problem: Problem, rows: Array) -> Iterator[tuple[list[Choices], Array]]:
    """Each row's choices, with the model's inputs at its start."""
    chooser, guide = Chooser(problem), problem.guide
    size = _rows_at_once(problem)
    for first in range(0, len(rows), size):
        some = rows[first : first + size]
        points = problem.table.points(some)
        inputs = guide.encode(some, points) if guide else points[:, :0]
        yield chooser.choices(some), inputs


def _rows_at_once(problem: Problem) -> int:
    """How many rows' options fit the memory budget, with the model's inputs for each."""
    numbers = 1.0
    for block in problem.table.blocks:
        counts = [most_steps(block.features[name], problem.budget) + 1 for name in block.mutable]
        numbers += 3 * max(min(math.prod(counts), MOST_LISTED) * len(counts), sum(counts))
    return int(np.clip(problem.budget.memory_mb * 2**20 / (8 * numbers), 1, MOST_ROWS_AT_ONCE))


def _look_nearer(
    problem: Problem, batch: list[Choices], inputs: Array, outcomes: list[Outcome], factor: float
) -> list[Outcome]:
    """Search unsettled rows again close to their start, where generous bounds blur the solver."""
    blurred = [
        at
        for at, choices in enumerate(batch)
        if not _settled(outcomes[at]) and any(_is_generous(s, factor) for s, _ in choices.parts)
    ]
    if not blurred:
        return outcomes
    near = Chooser(problem, factor).choices(np.array([batch[at].row for at in blurred]))
    searches = [_by_structure(problem, *pair) for pair in zip(near, inputs[blurred], strict=True)]
    again = zip(blurred, _run(problem, near, searches), strict=True)
    found = {at: outcome for at, outcome in again if outcome.point is not None}
    return [found.get(at, outcome) for at, outcome in enumerate(outcomes)]


def _is_generous(state: States, factor: float) -> bool:
    near = state.near(10 * factor)
    return bool((near.last - near.first < state.last - state.first).any())


def model_for(problem: Problem, choices: Choices, inputs: Array) -> Sum | Boxes | None:
    """The model as one row sees it, or None if for this row it is a black box."""
    guide = problem.guide
    if guide is None or any(o.is_range and not guide.smooth[o.columns[0]] for o in choices.options):
        return None
    if isinstance(guide.structure, LinearModel):
        return Sum(guide.structure, choices, inputs)
    return Boxes(guide, choices, inputs, problem.budget.nodes)


def _by_structure(problem: Problem, choices: Choices, inputs: Array) -> Search[Outcome]:
    # The very end of a range is one point, which neither a sample nor a share of it can see.
    if (point := (yield from first_approved(_ends(problem, choices)))) is not None:
        return Outcome("Found at the end of one feature's range.", point)
    if (model := model_for(problem, choices, inputs)) is None:
        return Outcome("")
    if (outcome := (yield from model.search())) is not None:
        return outcome
    if all(part.own is not None for part in choices.parts):
        return Outcome("The model's structure did not settle it.")
    return (yield from mip.solve(model, problem.budget.seconds))


def _alone(problem: Problem, choices: Choices, outcome: Outcome) -> Search[Outcome]:
    """Prefer one wide step of the point found, if a sample missed that it is enough."""
    if outcome.point is None or all(part.own is not None for part in choices.parts):
        return outcome
    points = _lone_steps(problem, choices, [choices.own_steps(outcome.point)])
    point = yield from first_approved(points)
    return outcome if point is None else outcome._replace(point=point)


def _ends(problem: Problem, choices: Choices) -> Array:
    ends = [
        [part.state.first for part in choices.parts],
        [part.state.last for part in choices.parts],
    ]
    return _lone_steps(problem, choices, ends)


def _lone_steps(problem: Problem, choices: Choices, steps: list[list[Array]]) -> Array:
    """The reachable points that take just one of these own steps, on a wide feature."""
    found = [np.zeros((0, len(choices.start)))]
    for (state, listed), *own_steps in zip(choices.parts, *steps, strict=True):
        if listed is None:
            wide = state.n_steps[0] > problem.budget.steps
            own = np.vstack([np.diag(own[0])[wide & (own[0] != 0)] for own in own_steps])
            own = own[state.allows(own)]
            found.append(np.tile(choices.start, (len(own), 1)))
            found[-1][:, state.columns] = state.system.move(state.start, own)
    return np.vstack(found)


def _within_memory(
    problem: Problem, batch: list[Choices], places: list[int]
) -> Iterator[list[tuple[int, tuple[Choices, bool]]]]:
    """Rows with their blocks listed in full, in groups that fit the memory budget."""
    group, size = [], 0
    listed: dict[int, Array | None] = {}
    for at in places:
        choices, complete = blackbox.concrete(problem, batch[at], listed)
        group.append((at, (choices, complete)))
        size += sum(options.new.nbytes for options in choices.options)
        if size > problem.budget.memory_mb * 2**20 or at == places[-1]:
            yield group
            group, size, listed = [], 0, {}


def _run(problem: Problem, batch: list[Choices], searches: list[Search[Outcome]]) -> list[Outcome]:
    return run_together(problem, np.array([choices.row for choices in batch]), searches)


def _settled(outcome: Outcome) -> bool:
    return outcome.proved or outcome.point is not None
