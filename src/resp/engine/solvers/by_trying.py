"""Search a model that can only be asked: likely points first, then all if the budget allows."""

import math
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, OwnSteps, Rows, combinations, unroll
from resp.engine.blocks.costs import Costs
from resp.engine.blocks.states import States
from resp.engine.goals import Best, Cheapest
from resp.engine.options.lists import Lists, lists_of_points, points_at
from resp.engine.options.options import Options
from resp.engine.problem.asking import Changes, Found, Search, first_approved, outputs, run_together
from resp.engine.problem.problem import Problem
from resp.engine.reach.listing import list_points, wander

WANDER_TRIES = 256  # random points of a block that cannot be listed
MOST_RANKED = 512  # options of one block that are scored alone, to find the likely ones
LIKELY_POINTS = 256
MOST_GUESSES = 20_000  # beyond the budget nothing can be proved, so guessing stops early
LARGEST_BATCH = 8_192
BEFORE_THE_SOLVER = 32_768  # points to try in order of cost, where a solver can take over
MOST_IN_ORDER = 262_144
FOUND = "Found by trying reachable points."


class _Row(NamedTuple):
    """A row's lists, in which every option is reachable. Some blocks may only be ``sampled``."""

    row: int
    lists: list[Lists]
    sampled: list[States]

    @property
    def n_points(self) -> int:
        return math.prod(len(each.owner) for each in self.lists)


def solve(best: Best, rows: Rows, is_last: bool = True) -> None:
    problem = best.options.problem
    limit = min(problem.budget.points, MOST_IN_ORDER if is_last else BEFORE_THE_SOLVER)
    for group in _groups(best.options, rows):
        if isinstance(best.goal, Cheapest):
            searches = [_in_order_of_cost(best, best.goal.costs, one, limit) for one in group]
        else:
            orders = _most_promising_first(problem, group)
            searches = [_likely_first(best, *pair) for pair in zip(group, orders, strict=True)]
        by_row = {one.row: search for one, search in zip(group, searches, strict=True)}
        outcomes = run_together(problem, by_row, best.tick)
        best.accept({row: found for row, found in outcomes.items() if found})


def _groups(options: Options, rows: Rows) -> Iterator[list[_Row]]:
    """The rows with their large blocks listed too, in groups that fit the memory budget."""
    settings = options.problem.settings
    group: list[_Row] = []
    size = 0
    known: dict[int, OwnSteps | None] = {}  # by state, which rows may share
    for row in rows.tolist():
        one = _Row(row, options.listed_of(row), [])
        for state in options.unlisted_of(row):
            if id(state) not in known:
                (known[id(state)],) = list_points(state, settings.method, settings.limits)
            if (own := known[id(state)]) is None:
                one.sampled.append(state)
                some = wander(state, WANDER_TRIES, settings.seed)
                own = np.vstack([np.zeros_like(state.start), some])
            if len(own) > 1:
                one.lists.append(lists_of_points(state, [own], np.zeros(1, dtype=int)))
        group.append(one)
        size += sum(2 * each.low.nbytes for each in one.lists)  # with their own steps
        if size > settings.budget.memory_mb * 2**20:
            yield group
            group = []
            size = 0
            known = {}
    if group:
        yield group


def _in_order_of_cost(best: Best, costs: Costs, one: _Row, limit: int) -> Search[Found | None]:
    """Try the points that cost less than the best so far, cheapest first."""
    prices = [each.cost(costs) for each in one.lists]
    tried = 0
    while tried < limit:
        count = min(limit, max(64, 8 * tried))
        picks = _cheapest_picks(prices, count, best.cost[one.row])
        found = None
        for first in range(tried, len(picks), LARGEST_BATCH):
            batch = picks[first : first + LARGEST_BATCH]
            points = points_at(best.options.start[one.row], one.lists, batch)
            if found := (yield from first_approved(points, FOUND)):
                break
        if found or len(picks) < count:
            best.is_proven[one.row] = not one.sampled
            return found
        tried = count
    return None


def _cheapest_picks(prices: list[Array], count: int, to_beat: float) -> Array:
    """The ``count`` cheapest ways to pick from each list, of those below ``to_beat``."""
    total = np.zeros(1)
    picks = np.zeros((1, 0), dtype=int)
    for price in prices:
        # The cheapest sums come from the cheapest terms: the i-th needs only count / i more.
        order = np.argsort(price, kind="stable")
        earlier, rank = unroll(np.minimum(len(price), count // np.arange(1, len(total) + 1)))
        sums = total[earlier] + price[order[rank]]
        keep = np.argsort(sums, kind="stable")[: min(count, (sums < to_beat).sum())]
        total = sums[keep]
        picks = np.column_stack([picks[earlier[keep]], order[rank[keep]]])
    return picks


def _most_promising_first(problem: Problem, group: list[_Row]) -> list[list[Array]]:
    """For each row and list of options, their order from the most promising to the least.

    Promise is the model's score for the option alone or, where it has none, the option's size.
    """
    questions = {
        (one.row, at): Changes(np.full(len(each.low), one.row), each.columns, each.low)
        for one in group
        if problem.classifier.has_scores and one.n_points > LIKELY_POINTS
        for at, each in enumerate(one.lists)
        if len(each.low) <= MOST_RANKED
    }
    answers = outputs(problem, list(questions.values()), problem.classifier.score)
    scores = dict(zip(questions, answers, strict=True))

    def order(row: int, at: int, lists: Lists) -> Array:
        return np.argsort(-scores.get((row, at), np.arange(len(lists.low))), kind="stable")

    return [[order(one.row, *each) for each in enumerate(one.lists)] for one in group]


def _likely_first(best: Best, one: _Row, orders: list[Array]) -> Search[Found | None]:
    problem = best.options.problem
    tried = 0
    for picks in _batches(problem, one, orders):
        tried += len(picks)
        points = points_at(best.options.start[one.row], one.lists, picks)
        if found := (yield from first_approved(points, FOUND)):
            return found
    if not one.sampled and one.n_points <= problem.budget.points:
        best.prove(one.row, f"The model denies every reachable point ({one.n_points:,} in all).")
    else:
        remedy = _remedy(one, problem.budget.points)
        best.doubt(one.row, f"The model denied {tried:,} tries at reachable points. {remedy}")
    return None


def _batches(problem: Problem, one: _Row, orders: list[Array]) -> Iterator[Array]:
    """Matrices of picks: some likely ones, and then all of them if the budget allows."""
    budget = problem.budget.points
    most_guesses = min(budget, MOST_GUESSES)
    names = (problem.applicants.names[c] for each in one.lists for c in each.columns)
    random = np.random.default_rng([problem.settings.seed, zlib.crc32(" ".join(names).encode())])

    if one.sampled or one.n_points > min(budget, LIKELY_POINTS):
        yield _likely(random, orders, min(budget, LIKELY_POINTS))
    if one.n_points <= (most_guesses if one.sampled else budget):
        for first, last in _growing(one.n_points):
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


def _remedy(one: _Row, budget: int) -> str:
    if not one.sampled:
        return (
            f"There are {one.n_points:,}, more than Budget.points = {budget:,}. "
            "To settle the row, raise it to that, or give features larger steps."
        )
    continuous = [
        repr(state.rules.names[member])
        for state in one.sampled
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
