"""Search a model that can only be asked: likely points first, then all if the budget allows."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, OwnSteps, combinations
from resp.engine.blocks.choices import Choices, Part, listed_options
from resp.engine.goals import Outcome, Proved, Unknown
from resp.engine.problem.asking import Changes, Search, first_approved, outputs, run_together
from resp.engine.problem.problem import Problem
from resp.engine.reach.listing import list_points, wander

WANDER_TRIES = 256  # random points of a block that cannot be listed
MOST_RANKED = 512  # options of one block that are scored alone, to find the likely ones
LIKELY_POINTS = 256
MOST_GUESSES = 20_000  # beyond the budget nothing can be proved, so guessing stops early
LARGEST_BATCH = 8_192


class Reachable(NamedTuple):
    """Choices in which every option is reachable, and whether they hold all that are."""

    choices: Choices
    complete: bool


def try_points(problem: Problem, everyone: Iterable[Choices]) -> dict[int, Outcome]:
    """The outcome of each of these rows, by row."""
    outcomes: dict[int, Outcome] = {}
    for group in reachable_groups(problem, everyone):
        orders = _most_promising_first(problem, [each.choices for each in group])
        searches = {
            each.choices.row: _search(problem, each, order)
            for each, order in zip(group, orders, strict=True)
        }
        outcomes |= run_together(problem, searches)
    return outcomes


def reachable_groups(problem: Problem, everyone: Iterable[Choices]) -> Iterator[list[Reachable]]:
    """The rows with their large blocks listed too, in groups that fit the memory budget."""
    settings, group, size = problem.settings, [], 0
    lists: dict[int, OwnSteps | None] = {}  # by state, which rows of one batch may share
    for choices in everyone:
        for state in (part.state for part in choices.parts if part.listed is None):
            if id(state) not in lists:
                (lists[id(state)],) = list_points(state, settings.method, settings.limits)
        group.append(_with_lists(choices, lists, settings.seed))
        size += sum(options.new.nbytes for options in group[-1].choices.options)
        if size > problem.budget.memory_mb * 2**20:
            yield group
            group, size, lists = [], 0, {}
    if group:
        yield group


def _with_lists(choices: Choices, lists: dict[int, OwnSteps | None], seed: int) -> Reachable:
    """Put in the lists of the large blocks, or some random points where there is none."""
    options = [each for each in choices.options if each.part.listed is not None]
    parts, complete = [part for part in choices.parts if part.listed is not None], True
    for state in (part.state for part in choices.parts if part.listed is None):
        if (own := lists[id(state)]) is None:
            complete = False
            own = np.vstack([np.zeros_like(state.start), wander(state, WANDER_TRIES, seed)])
        parts.append(Part(state, own))
        options += listed_options(parts[-1])
    return Reachable(choices._replace(parts=parts, options=options), complete)


def _most_promising_first(problem: Problem, everyone: list[Choices]) -> list[list[Array]]:
    """For each row and list of options, their order from the most promising to the least.

    Promise is the model's score for the option alone or, where it has none, the option's size.
    """
    questions = {
        (choices.row, at): Changes(np.full(len(each.new), choices.row), each.columns, each.new)
        for choices in everyone
        if problem.classifier.has_scores and choices.n_points > LIKELY_POINTS
        for at, each in enumerate(choices.options)
        if len(each.new) <= MOST_RANKED
    }
    answers = outputs(problem, list(questions.values()), problem.classifier.score)
    scores = dict(zip(questions, answers, strict=True))

    def order(row: int, at: int, size: int) -> Array:
        return np.argsort(-scores.get((row, at), np.arange(size)), kind="stable")

    return [[order(c.row, at, size) for at, size in enumerate(c.sizes)] for c in everyone]


def _search(problem: Problem, reachable: Reachable, orders: list[Array]) -> Search[Outcome]:
    choices, budget, tried = reachable.choices, problem.budget.points, 0
    for picks in _batches(problem, reachable, orders):
        tried += len(picks)
        points = choices.points(picks)
        if found := (yield from first_approved(points, "Found by trying reachable points.")):
            return found
    if reachable.complete and choices.n_points <= budget:
        return Proved(f"The model denies every reachable point ({choices.n_points:,} in all).")
    remedy = _remedy(reachable, budget)
    return Unknown(f"The model denied {tried:,} tries at reachable points. {remedy}")


def _batches(problem: Problem, reachable: Reachable, orders: list[Array]) -> Iterator[Array]:
    """Matrices of picks: some likely ones, and then all of them if the budget allows."""
    (choices, complete), budget = reachable, problem.budget.points
    total, most_guesses = choices.n_points, min(budget, MOST_GUESSES)
    names = (problem.applicants.names[c] for each in choices.options for c in each.columns)
    random = np.random.default_rng([problem.settings.seed, zlib.crc32(" ".join(names).encode())])

    if total > LIKELY_POINTS or not complete or total > budget:
        yield _likely(random, orders, min(budget, LIKELY_POINTS))
    if total <= (budget if complete else most_guesses):
        for first, last in _growing(total):
            yield combinations(orders, first, last)
    else:
        for first, last in _growing(most_guesses - LIKELY_POINTS):
            yield _likely(random, orders, last - first)


def _likely(random: np.random.Generator, orders: list[Array], count: int) -> Array:
    """Random picks, from nearly all the most promising to evenly spread."""
    ranks = random.integers(0, list(map(len, orders)), (count, len(orders)))
    ranks *= random.random(ranks.shape) < np.linspace(0, 1, count)[:, None]
    picks = [order[rank] for order, rank in zip(orders, ranks.T, strict=True)]
    return np.array(picks, dtype=int).reshape(len(orders), count).T


def _growing(total: int) -> Iterator[tuple[int, int]]:
    first = 0
    while first < total:
        last = min(total, first + min(max(first, LIKELY_POINTS), LARGEST_BATCH))
        yield first, last
        first = last


def _remedy(reachable: Reachable, budget: int) -> str:
    if reachable.complete:
        return (
            f"There are {reachable.choices.n_points:,}, more than Budget.points = {budget:,}. "
            "To settle the row, raise it to that, or give features larger steps."
        )
    continuous = [
        repr(state.rules.names[member])
        for state, _ in reachable.choices.parts
        for member in np.flatnonzero(np.isinf(state.n_steps[0]))
    ]
    if continuous:
        return (
            "No budget can list a continuous feature. To settle the row, give a step to "
            f"{', '.join(continuous)}. A proof then says nothing of the values between steps."
        )
    return (
        f"They cannot be listed within Budget.points = {budget:,}. To settle the row, raise it, "
        "or give features larger steps."
    )
