"""Work out what some rows can do, and how a model that was read sees each option."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from resp.actions.constraints import OneHot, Thermometer
from resp.arrays import Array, OwnSteps, Points, Rows, match, places_among, unroll
from resp.engine.blocks.block import RowStates
from resp.engine.blocks.costs import Costs
from resp.engine.blocks.states import States
from resp.engine.options.lists import Lists, lists_of_points
from resp.engine.options.terms import Margins, Term, margins_of, term_of_range, terms_of_points
from resp.engine.problem.problem import Problem
from resp.engine.problem.read_model import spread_out
from resp.engine.problem.sight import ReadModel
from resp.engine.reach.listing import Limits, Method, list_points
from resp.precision import SHARE_OF_ALL_COSTS, SHARE_OF_OWN_COST, snap

MOST_LISTED = 4_096  # points of one block, where the model's structure makes more needless
MOST_ROWS_AT_ONCE = 2_048


class Lot(NamedTuple):
    """Some rows' states in one block, with each state's own steps if they could be listed."""

    some: RowStates
    listed: list[OwnSteps | None]

    @property
    def unlisted(self) -> RowStates:
        return self.some.only(np.array([own is None for own in self.listed]))


class Options:
    """What each row of a problem can reach: one option from each of its lists.

    A block whose points are few enough is one list. Any other gives each of its features a list,
    as if they were independent. That only adds points, so a proof carries over, but a point that
    is found must pass ``reaches``.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.start = problem.applicants.values
        self.lots: list[Lot] = []
        method: Method = "mip" if problem.settings.method == "mip" else "grid"
        limits = problem.settings.limits._replace(points=MOST_LISTED)
        for states, rows, state in problem.applicants.states():
            listed = states.once(_listed, method, limits)
            self.lots.append(Lot(RowStates(states, rows, state), listed))
        self._lone_states: dict[tuple[int, int], States] = {}

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def listed(self) -> list[Lists]:
        return [lists for lot in self.lots if (lists := _listed_points(len(self), lot))]

    @cached_property
    def unlisted(self) -> list[RowStates]:
        return [some for lot in self.lots if len((some := lot.unlisted).rows)]

    @cached_property
    def tangled(self) -> list[RowStates]:
        """The unlisted blocks in which rules tie the features, or bar some values."""
        return [some for some in self.unlisted if not some.states.rules.are_only_bounds]

    @cached_property
    def is_unlisted(self) -> Array:
        return self._has_any(self.unlisted)

    @cached_property
    def is_tangled(self) -> Array:
        return self._has_any(self.tangled)

    @cached_property
    def counts_steps(self) -> Array:
        """For each row, whether a block that is not listed limits the number of its steps."""
        return self._has_any([some for some in self.unlisted if some.states.rules.counts_steps])

    @cached_property
    def is_read(self) -> Array:
        """For each row, whether it is known how the model sees every option."""
        if not isinstance(self.problem.model, ReadModel):
            return np.zeros(len(self), dtype=bool)
        return self.margins.rough < 0

    @cached_property
    def has_formula(self) -> Array:
        return self.margins.has_formula if self.is_read.any() else self.is_read

    @cached_property
    def is_sum(self) -> Array:
        """For each row, whether its margin is a plain sum over its lists."""
        has_trees = self.is_read.any() and self.margins.model.trees is not None
        return self.is_read & ~self.has_formula & (not has_trees)

    def _has_any(self, lots: list[RowStates]) -> Array:
        found = np.zeros(len(self), dtype=bool)
        for some in lots:
            found[some.rows] = True
        return found

    def listed_of(self, row: int) -> list[Lists]:
        mine = ((lists, lists.of_row(row)) for lists in self.listed if lists.list_of[row] >= 0)
        return [lists.only(options, options) for lists, options in mine]

    def unlisted_of(self, row: int) -> list[States]:
        """The row's state in each unlisted block. Rows with the same one get the same object."""
        found = []
        for number, (states, rows, state) in enumerate(self.unlisted):
            for its in state[rows == row].tolist():
                found.append(self._lone_states.setdefault((number, its), states.take([its])))
        return found

    def reaches(self, rows: Rows, points: Points) -> Array:
        """Whether points built from the options obey the blocks that were not listed."""
        reached = np.ones(len(rows), dtype=bool)
        for states, at, state, own in _steps(self.tangled, rows, points):
            reached[at] &= states.allows(own, state)
        return reached

    def with_links(self, rows: Rows, points: Points) -> Points:
        """The points after each own step is brought into its range, so that links hold."""
        points = points.copy()
        for states, at, state, own in _steps(self.tangled, rows, points):
            if states.rules.per_unit.any():
                own = snap(own, states.rules.unit).clip(states.least[state], states.most[state])
                points[at[:, None], states.columns] = states.move(own, state)
        return points

    def cost(self, costs: Costs, rows: Rows, points: Points) -> Array:
        total = np.zeros(len(rows))
        for states, at, state, own in _steps([lot.some for lot in self.lots], rows, points):
            total[at] += costs.of(states, own, state)
        return total

    def hides_a_step(self, rows: Rows, points: Points) -> Array:
        """Where any step would do, a search can end on one so small that it passes for rounding."""
        hides = np.zeros(len(rows), dtype=bool)
        for states, at, state, own in _steps(self.unlisted, rows, points):
            has_moved = np.abs(points[at[:, None], states.columns] - states.start[state]) > 0
            has_cause = (own != 0) @ states.rules.moves
            hides[at] |= (has_moved & ~has_cause).any(axis=1)
        return hides

    def allowed_excess(self, costs: Costs, points: Points) -> Array:
        """By how much each row's point may cost more than a bound, and count as the cheapest."""
        all_steps = np.zeros(len(points))
        for (states, rows, state), _ in self.lots:
            furthest = np.fmax(-states.least, states.most)
            all_steps[rows] += (costs.rates(states)[1] * furthest).sum(axis=1)[state]
        own_steps = self.cost(replace(costs, fee=0), np.arange(len(points)), points)
        return np.fmin(SHARE_OF_ALL_COSTS * all_steps, SHARE_OF_OWN_COST * own_steps)

    @cached_property
    def margins(self) -> Margins:
        """For a model that was read."""
        problem = self.problem
        model = self.problem.model
        assert isinstance(model, ReadModel)
        points = list(self.listed)
        ranges: list[Lists] = []
        for lists in (each for some in self.unlisted for each in independent(problem, some)):
            (points if lists.unit is None else ranges).append(lists)
        profiles = model.profiles(int(lists.columns[0]) for lists in ranges)
        terms = terms_of_points(model, points)
        rough = np.full(len(problem), -1)
        for lists in ranges:
            rows = np.flatnonzero(lists.list_of >= 0)
            profile = profiles[int(lists.columns[0])]
            if profile is None:
                rough[rows] = lists.columns[0]
                continue
            beyond = (lists.low < profile.limits[0]) | (lists.high > profile.limits[1])
            rough[rows[lists.owner[beyond[:, 0]]]] = lists.columns[0]
            terms.append(term_of_range(model, lists.cut_at(profile.cuts), profile))
        return self.margins_with(terms, rough)

    def margins_with(self, terms: list[Term], rough: Array) -> Margins:
        problem = self.problem
        applicants = self.problem.applicants
        assert isinstance(problem.model, ReadModel)
        every = np.arange(len(problem)), applicants.values
        margins = margins_of(problem.model, applicants, *every, problem.at_start, terms)
        return margins._replace(rough=np.maximum(rough, margins.rough))


def options_in_chunks(problem: Problem) -> Iterator[tuple[Rows, Options]]:
    """Options for as many rows at a time as memory allows, each with the rows that it takes."""
    for rows, chunk in problem.chunks(_rows_at_once(problem)):
        yield rows, Options(chunk)


def _rows_at_once(problem: Problem) -> int:
    """Judged by some rows' states, since in a search for obstacles each row has its own blocks."""
    if len(problem) <= 1:
        return 1
    sample = problem.applicants.take(spread_out(len(problem)))
    numbers = np.full(len(sample), float(problem.classifier.width))
    for states, rows, _ in sample.states():
        numbers[rows] += _numbers_held(problem, states)
    fitting = problem.budget.memory_mb * 2**20 / (8 * numbers.max())
    return int(np.clip(fitting, 1, MOST_ROWS_AT_ONCE))


def _numbers_held(problem: Problem, states: States) -> float:
    """About how many numbers one row's options in this block take up."""
    rules = states.rules
    counts = {
        name: problem.settings.most_steps(feature, problem.cells.get(name)) + 1
        for name, feature in zip(rules.names, rules.features, strict=True)
        if feature.mutable
    }
    width = len(counts)
    if isinstance(problem.model, ReadModel):  # an encoder makes many inputs of one feature
        inputs = [problem.model.inputs_of[column] for column in states.columns[rules.movable]]
        width = max(width, sum(map(len, inputs)))
    n_points = math.prod(counts.values())
    for group in (each for each in rules.constraints if isinstance(each, OneHot | Thermometer)):
        size = len(counts.keys() & set(group.names))
        n_points = max(n_points // 2**size, 1) * (size + 1)
    return max(3 * min(n_points, MOST_LISTED) * width, 8 * sum(counts.values()))


def _steps(
    lots: list[RowStates], rows: Rows, points: Points
) -> Iterator[tuple[States, Array, Array, OwnSteps]]:
    """For each lot: the places of the points whose rows are in it, their states and own steps."""
    for states, its_rows, states_by_row in lots:
        at, place = match(rows, its_rows)
        if len(at):
            state = states_by_row[place]
            new = points[at[:, None], states.columns]
            yield states, at, state, states.rules.own_steps(states.start[state], new)


def _listed(states: States, method: Method, limits: Limits) -> list[OwnSteps | None]:
    narrow = np.flatnonzero((states.n_steps <= limits.wide).all(axis=1)).tolist()
    lists = list_points(states.take(narrow), method, limits) if narrow else []
    listed: list[OwnSteps | None] = [None] * len(states)
    for state, own in zip(narrow, lists, strict=True):
        listed[state] = own
    return listed


def _listed_points(n_rows: int, lot: Lot) -> Lists | None:
    """A list for each state that is listed, and can do more than stay."""
    chosen = np.array([own is not None and len(own) > 1 for own in lot.listed])
    if not chosen.any():
        return None
    states, rows, state = lot.some.only(chosen)
    lists = [own for own in lot.listed if own is not None and len(own) > 1]
    return lists_of_points(states, lists, places_among(n_rows, rows, state))


def independent(problem: Problem, some: RowStates) -> Iterator[Lists]:
    """Lists for each feature that can move in a block that is not listed."""
    for member in np.flatnonzero(some.states.rules.movable).tolist():
        first, last, unit = some.states.changes(member)
        moves = (some.states.rise > some.states.fall)[:, member]
        is_wide = (last - first > problem.budget.steps * unit) | (unit == 0)
        if (moves & ~is_wide).any():
            yield _values(len(problem), some.only(moves & ~is_wide), member)
        if (moves & is_wide).any():
            yield _ranges(len(problem), some.only(moves & is_wide), member)


def _values(n_rows: int, some: RowStates, member: int) -> Lists:
    states = some.states
    feature = some.states.rules.features[member]
    first, last, unit = states.changes(member)
    owner, place = unroll(np.rint((last - first) / unit) + 2)
    changes = (np.rint(first / unit)[owner] + place - 1) * unit * (place > 0)
    new = states.after(member, changes, owner)
    barred = (new == states.start[owner, member]) | np.isin(
        new, getattr(feature, "special", ()) if hasattr(feature, "min") else ()
    )
    kept = ~barred | (place == 0)
    return _of_one_feature(
        places_among(n_rows, some.rows, some.state),
        states,
        member,
        owner[kept],
        new[kept],
        new[kept],
    )


def _ranges(n_rows: int, some: RowStates, member: int) -> Lists:
    """To stay, or any value of the range. Each row has its own list, which it may cut finer."""
    states = some.states.take(some.state)
    every = np.arange(len(some.rows))
    first, last, unit = states.changes(member)
    ends = states.after(member, np.append(first, last), np.append(every, every)).reshape(2, -1)
    low, high = (np.column_stack([states.start[:, member], end]).ravel() for end in ends)
    lists = _of_one_feature(
        places_among(n_rows, some.rows, every), states, member, every.repeat(2), low, high
    )
    return lists._replace(unit=float(unit))


def _of_one_feature(
    list_of: Array, states: States, member: int, owner: Array, low: Array, high: Array
) -> Lists:
    members = np.array([member])
    start = states.start[:, members]
    return Lists(
        states.columns[members], list_of, start, owner, low[:, None], high[:, None], states, members
    )
