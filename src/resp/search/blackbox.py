"""Search a model that can only be asked: likely points first, then all if the budget allows."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from resp.actions.listing import list_points, wander
from resp.arrays import Array
from resp.search.choices import Choices, Part, listed_options
from resp.search.dialogue import Outcome, Search, first_approved
from resp.search.problem import Changes, Problem

WANDER_TRIES = 256  # random points of a block that cannot be listed
MOST_RANKED = 512  # options of one block that are scored alone, to find the likely ones
LIKELY_POINTS = 256
MOST_GUESSES = 20_000  # beyond the budget nothing can be proved, so guessing stops early
LARGEST_BATCH = 8_192


def concrete(
    problem: Problem, choices: Choices, listed: dict[int, Array | None]
) -> tuple[Choices, bool]:
    """Choices in which every option is reachable, and whether they hold all that are.

    ``listed`` remembers the large blocks, for other rows in the same state.
    """
    options = [each for each in choices.options if each.part.own is not None]
    parts, complete = [part for part in choices.parts if part.own is not None], True
    for state in (part.state for part in choices.parts if part.own is None):
        if id(state) not in listed:
            listed[id(state)] = list_points(state, problem.method, problem.limits)[0]
        if (own := listed[id(state)]) is None:
            complete = False
            own = np.vstack([np.zeros_like(state.start), wander(state, WANDER_TRIES, problem.seed)])
        parts.append(Part(state, own))
        options += listed_options(parts[-1], own)
    return choices._replace(parts=parts, options=options), complete


def rank_options(problem: Problem, batch: list[Choices]) -> list[list[Array]]:
    """For each row and list of options, their order from the most promising to the least.

    Promise is the model's score for the option alone or, where it has none, the option's size.
    """
    orders = [[np.arange(len(each.new))[::-1] for each in row.options] for row in batch]
    if problem.classifier.has_scores:
        asked = [
            (order, Changes(np.full(len(each.new), row.row), each.columns, each.new))
            for row, row_orders in zip(batch, orders, strict=True)
            for each, order in zip(row.options, row_orders, strict=True)
            if len(order) <= MOST_RANKED and _count(row) > LIKELY_POINTS
        ]
        scores = problem.ask([changes for _, changes in asked], problem.classifier.score)
        for (order, _), score in zip(asked, scores, strict=True):
            order[:] = np.argsort(-score, kind="stable")
    return orders


def search(
    problem: Problem, choices: Choices, complete: bool, orders: list[Array]
) -> Search[Outcome]:
    sizes, total, budget = list(map(len, orders)), _count(choices), problem.budget.points
    exhaustive = complete and total <= budget
    names = " ".join(problem.table.names[j] for each in choices.options for j in each.columns)
    random = np.random.default_rng([problem.seed, zlib.crc32(names.encode())])

    def batches() -> Iterator[Array]:
        """Matrices of ranks: 0 is a list's most promising option."""
        if total > LIKELY_POINTS or not exhaustive:
            yield _likely(random, sizes, min(budget, LIKELY_POINTS))
        if total <= (budget if complete else min(budget, MOST_GUESSES)):
            for first, last in _growing(total):
                remaining, ranks = np.arange(first, last), np.zeros((last - first, len(sizes)), int)
                for at, size in enumerate(sizes):
                    remaining, ranks[:, at] = np.divmod(remaining, size)
                yield ranks
        else:
            for first, last in _growing(min(budget, MOST_GUESSES) - LIKELY_POINTS):
                yield _likely(random, sizes, last - first)

    tried = 0
    for picks in batches():
        for at, order in enumerate(orders):
            picks[:, at] = order[picks[:, at]]
        tried += len(picks)
        if (point := (yield from first_approved(choices.points(picks)))) is not None:
            return Outcome("Found by trying reachable points.", point)
    if exhaustive:
        return Outcome(f"The model denies every reachable point ({total:,} in all).", proved=True)
    remedy = _remedy(choices, complete, budget)
    return Outcome(f"The model denied {tried:,} tries at reachable points. {remedy}")


def _remedy(choices: Choices, complete: bool, budget: int) -> str:
    if complete:
        total = _count(choices)
        return (
            f"There are {total:,}, more than Budget.points = {budget:,}. To settle the row, "
            "raise it to that, or give features larger steps."
        )
    continuous = [
        repr(state.system.names[j])
        for state, _ in choices.parts
        for j in np.flatnonzero(np.isinf(state.n_steps[0]))
    ]
    if continuous:
        return (
            f"No budget can list a continuous feature. To settle the row, give a step to "
            f"{', '.join(continuous)}."
        )
    return (
        f"They cannot be listed within Budget.points = {budget:,}. To settle the row, raise it, "
        "or give features larger steps."
    )


def _count(choices: Choices) -> int:
    return math.prod(len(each.new) for each in choices.options)


def _likely(random: np.random.Generator, sizes: list[int], count: int) -> Array:
    """Random ranks, from nearly all the best to evenly spread; the first line is the best."""
    chance = np.linspace(0, 1, count)[:, None]
    ranks = random.integers(0, sizes, (count, len(sizes)))
    return ranks * (random.random(ranks.shape) < chance)


def _growing(total: int) -> Iterator[tuple[int, int]]:
    first = 0
    while first < total:
        last = min(total, first + min(max(first, LIKELY_POINTS), LARGEST_BATCH))
        yield first, last
        first = last
