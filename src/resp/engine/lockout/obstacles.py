"""For each fixed row, a few features that would give it recourse if they were free.

Features are freed in order of promise until the row has recourse. Then each is taken out again,
and stays out if the rest are still enough. Each of these questions is an ordinary verdict.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from resp import progress
from resp.actions.constraints import Group
from resp.actions.features import Derived, Feature, Numeric
from resp.arrays import Array, Columns, Points, Rows, best_of_each, distinct
from resp.engine.advice.cheapest import find_cheapest
from resp.engine.advice.tables import shown
from resp.engine.best import best
from resp.engine.blocks.applicants import Applicants
from resp.engine.blocks.block import Block, RowStates, find_blocks
from resp.engine.blocks.costs import Costs
from resp.engine.blocks.states import States
from resp.engine.goals import AnyApproved, Highest
from resp.engine.lockout.domain import Domain, lifted
from resp.engine.options.options import options_in_chunks
from resp.engine.problem.asking import Changes, outputs
from resp.engine.problem.problem import Problem
from resp.engine.problem.sight import ReadModel
from resp.errors import ModelError

PROBES = 9  # values of one feature, to see how much it promises
ROWS_AT_ONCE = 2_000
# A round of verdicts has a cost of its own, so a few rows try several sets each in one round.
TRIES_AT_ONCE = 600
MOST_AHEAD = 3
HELD, FREED, FILLED = range(3)  # the last is freed, in a cell that was missing or a special code


def find_obstacles(
    fixed: Problem, domain: Domain, free: Problem, show: bool | None
) -> pd.DataFrame:
    """A line for each fixed row: its gap, its features, how sure each is, and the values needed.

    ``free`` holds the valid rows, with every feature free.
    """
    tables = []
    with progress.rows(show, len(fixed), "Obstacles") as bar:
        for rows, chunk in fixed.chunks(ROWS_AT_ONCE):
            highest, gap, exact = map(np.concatenate, zip(*_gaps(chunk), strict=True))
            trial = _Trial(chunk, domain, free)
            order = trial.most_promising_first(highest)
            place = order.argsort(axis=1)
            enough, is_sure = _first_enough(trial, place)
            freed, is_minimal = _without_needless(trial, place, enough)
            # Where freeing also takes a value away, a few features may do though all do not.
            is_sure &= freed.any(axis=1) | ~trial.can_lose_by_freeing
            minimal = is_sure & is_minimal
            names = np.array(domain.names, dtype=object)
            features = [
                tuple(names[each[mine[each]]]) for each, mine in zip(order, freed, strict=True)
            ]
            table = {"gap": gap, "features": features, "exact": exact, "minimal": minimal}
            table["needs"] = trial.nearest_values(freed)
            tables.append(pd.DataFrame(table, index=rows))
            bar.update(len(rows))
    return pd.concat(tables)


def _gaps(problem: Problem) -> Iterator[tuple[Points, Array, Array]]:
    """Some rows at a time: the best points found, their gaps, and whether no point is better.

    Only points that meet the knock-outs count, and with none of those the gap is infinite.
    """
    for _, options in options_in_chunks(problem):
        found = best(options, Highest())
        rows = np.flatnonzero(found.is_found)
        gap = np.full(len(options), np.inf)
        gap[rows] = -problem.classifier.clearance(options.problem.frame(rows, found.points[rows]))
        yield found.points, np.fmax(gap, 0), found.is_proven


def _first_enough(trial: "_Trial", place: Array) -> tuple[Array, Array]:
    """For each row, the fewest of its first features that free it; or whether none surely do."""
    counts = [1]
    size, width = place.shape
    while counts[-1] < width:
        counts.append(counts[-1] + 1 + counts[-1] // 3)
    freed = np.zeros(place.shape, dtype=bool)
    is_sure = np.ones(size, dtype=bool)
    rows = np.arange(size)
    while len(rows) and counts:
        ahead = int(np.clip(TRIES_AT_ONCE // len(rows), 1, MOST_AHEAD))
        now = np.array(counts[:ahead])
        counts = counts[ahead:]
        tried = (place[rows] < now[:, None, None]) & trial.can_be_freed[rows]
        answers = trial.has_recourse(np.tile(rows, len(now)), np.vstack(tried))
        works, is_known = (each.reshape(len(now), -1) for each in answers)
        is_free = works.any(axis=0)
        freed[rows[is_free]] = tried[works.argmax(axis=0)[is_free], is_free]
        is_sure[rows] = is_free | is_known[-1]
        rows = rows[~is_free]
    return freed, is_sure


def _without_needless(trial: "_Trial", place: Array, freed: Array) -> tuple[Array, Array]:
    """The sets without the features that they can spare, and whether each is proved minimal.

    A smaller set can work where a larger one did not: a freed feature no longer pays into a
    budget, and loses its missing value. So each set is tried again after it last changed.
    """
    freed = freed.copy()
    untried = freed.copy()
    is_sure = np.ones(len(freed), dtype=bool)
    has_changed = np.zeros(len(freed), dtype=bool)
    while (untried := untried & (freed.sum(axis=1, keepdims=True) > 1)).any():
        rows, features = np.nonzero(untried)
        tried = freed[rows]
        tried[np.arange(len(rows)), features] = False
        works, is_known = trial.has_recourse(rows, tried)
        is_sure[rows[~is_known]] = False
        untried[rows, features] = works

        rows = rows[works]
        features = features[works]
        last = best_of_each(rows, -place[rows, features])
        freed[rows[last], features[last]] = untried[rows[last], features[last]] = False
        has_changed[rows] = True
        again = has_changed & ~untried.any(axis=1)
        untried[again] = freed[again]
        has_changed[again] = False
    return freed, is_sure | (freed.sum(axis=1) == 1)


class _Trial:
    """Verdicts for some fixed rows, each with its own features freed."""

    def __init__(self, fixed: Problem, domain: Domain, free: Problem) -> None:
        self.domain = domain
        self._original = fixed.applicants.names
        self._free = free.applicants
        applicants = self._read(fixed.applicants.frame(np.arange(len(fixed))))
        self.problem = replace(free, applicants=applicants, whole=free)
        if isinstance(free.model, ReadModel):
            _ = self.problem.at_start  # once, for all the parts of it
        self.is_frozen = self.problem.applicants.frozen
        rules = domain.actions.constraints
        names = domain.names
        in_group = np.isin(
            names, [n for rule in rules if isinstance(rule, Group) for n in rule.names]
        )
        is_derived = np.array([isinstance(domain.free[name], Derived) for name in names])
        # One member cannot be filled in for a whole group that is missing.
        self.can_be_freed = ~is_derived & ~(self.is_frozen & in_group)
        self._blocks = _Blocks(domain)
        self.can_lose_by_freeing = (self.is_frozen & self.can_be_freed).any(axis=1)
        for states, rows, state in fixed.applicants.states():
            columns = [names.index(name) for name in states.rules.names]
            below = (states.fall < 0) & (states.start + states.fall < domain.low[columns])
            above = (states.rise > 0) & (states.start + states.rise > domain.high[columns])
            self.can_lose_by_freeing[rows] |= (below | above).any(axis=1)[state]

    def most_promising_first(self, best: Points) -> Array:
        """For each row, the features by the score that each alone gives the row's best point."""
        names = self.domain.names
        classifier = self.problem.classifier
        every = np.arange(len(best))
        applicants = self._filled(every, np.zeros_like(self.is_frozen))
        points = applicants.points(every)
        points[:, [names.index(name) for name in self._original]] = best
        at_best = applicants.frame(every, points)
        promise = np.full(points.shape, -np.inf)
        columns = np.flatnonzero(self.can_be_freed.any(axis=0))
        there = self._read(at_best)
        is_full = ~there.frozen[:, columns].any(axis=0)
        for some in [columns[is_full], *columns[~is_full, None]]:
            promise[:, some] = self._highest_scores(there, some)

        failed = classifier.fails(at_best)
        for rule, fails in zip(classifier.knock_outs, failed.T, strict=True):
            formula = applicants.derived.get(rule.column)
            for name in formula.names if formula else [rule.column]:
                promise[fails, names.index(name)] = np.inf
        return np.argsort(-promise, axis=1, kind="stable")

    def _highest_scores(self, applicants: Applicants, columns: Columns) -> Array:
        """For each row, and each of these features moved alone. None of them stays frozen."""
        frozen = applicants.frozen.copy()
        questions = []
        frozen[:, columns] = False
        problem = replace(self.problem, applicants=replace(applicants, frozen=frozen))
        for column in columns:
            values = self._probes(column)
            rows = np.arange(len(applicants)).repeat(len(values))
            questions.append(Changes(rows, column[None], np.resize(values, len(rows))[:, None]))
        highest = np.full((len(applicants), len(columns)), -np.inf)
        try:
            for at, scores in enumerate(outputs(problem, questions, problem.classifier.score)):
                highest[:, at] = scores.reshape(len(applicants), -1).max(axis=1, initial=-np.inf)
        except ModelError:  # this only sets the order of the tries
            for at in range(len(columns)) if len(columns) > 1 else ():
                highest[:, [at]] = self._highest_scores(applicants, columns[[at]])
        return highest

    def _probes(self, column: int) -> Array:
        name = self.domain.names[column]
        if not isinstance(feature := self.domain.free[name], Numeric):
            return self.domain.levels(name)
        values = np.linspace(self.domain.low[column], self.domain.high[column], PROBES)
        return np.unique(np.rint(values) if feature.whole else values)

    def has_recourse(self, rows: Rows, freed: Array) -> tuple[Array, Array]:
        """Also whether that is known, one way or the other."""
        problem = self._loosened(rows, freed)
        chunks = [best(options, AnyApproved()) for _, options in options_in_chunks(problem)]
        is_found = np.concatenate([found.is_found for found in chunks])
        return is_found, np.concatenate([found.is_proven for found in chunks])

    def nearest_values(self, freed: Array) -> list[dict[str, Any]]:
        """For each row, approved values of its freed features, as near to its own as was found."""
        needs: list[dict[str, Any]] = [{} for _ in freed]
        if not len(rows := np.flatnonzero(freed.any(axis=1))):
            return needs
        decimals = tuple((name, 0) for name in self.domain.counts)
        problem = self._loosened(rows, freed[rows]).with_settings(decimals=decimals)
        chunks = [best(options, AnyApproved()) for _, options in options_in_chunks(problem)]
        known = np.vstack([found.points for found in chunks])
        no_singles = known, np.zeros(len(rows), dtype=bool)
        costs = _OfFreed(fee=1, free=self.domain.free)
        points, _ = find_cheapest(problem, known, costs, lambda: no_singles, int)
        for at, column in np.argwhere(freed[rows]).tolist():
            name = self.domain.names[column]
            needs[rows[at]][name] = shown(problem.applicants, name, points[at, column])
        return needs

    def _loosened(self, rows: Rows, freed: Array) -> Problem:
        applicants = self._filled(rows, freed)
        given = {
            each.name: getattr(applicants, each.name) for each in fields(Applicants) if each.init
        }
        modes = np.where(freed, np.where(self.is_frozen[rows], FILLED, FREED), HELD)
        loosened = _Loosened(**given, modes=modes, variants=self._blocks)
        if (modes == FILLED).any():
            return replace(self.problem, applicants=loosened, whole=self.problem)
        return self.problem.part(rows, loosened)

    def _filled(self, rows: Rows, freed: Array) -> Applicants:
        """These rows, with an ordinary value in each freed cell that had none."""
        applicants = self.problem.applicants.take(rows)
        fills = freed & self.is_frozen[rows]
        if not fills.any():
            return applicants
        lowest = [
            self.domain.low[at]
            if isinstance(feature, Numeric | Derived)
            else self.domain.levels(name)[0]
            for at, (name, feature) in enumerate(self.domain.free.items())
        ]
        frozen = applicants.frozen & ~fills
        for name, formula in applicants.derived.items():
            parts = [applicants.column_of[part] for part in formula.names]
            frozen[:, applicants.column_of[name]] &= frozen[:, parts].any(axis=1)
        thawed = replace(applicants, frozen=frozen)
        every = np.arange(len(rows))
        return self._read(thawed.frame(every, np.where(fills, lowest, applicants.values)))

    def _read(self, X: pd.DataFrame) -> Applicants:
        return Applicants.read(X, self._free.features, self._free.blocks, self._free.formulas)


@dataclass(frozen=True)
class _OfFreed(Costs):
    """What the action set allows costs nothing. A fee spares the search a proof for tiny steps."""

    free: Mapping[str, Feature] = field(kw_only=True)

    def rates(self, states: States) -> tuple[Array, Array]:
        members = zip(states.rules.names, states.rules.features, strict=True)
        is_freed = np.array([feature is self.free[name] for name, feature in members])
        fee, price = super().rates(states)
        return fee * is_freed, price * is_freed


class _Blocks:
    """The action set's blocks, with some of their features freed."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self.whole = find_blocks(domain.free, domain.actions.constraints)
        self._made: dict[tuple[Block, bytes], list[Block]] = {}

    def with_modes(self, block: Block, modes: Array) -> list[Block]:
        """Lifting a rule can part a block."""
        if (key := (block, modes.tobytes())) not in self._made:
            mode_of = dict(zip(block.features, modes.tolist(), strict=True))
            domain = self._domain
            freed = {name for name, mode in mode_of.items() if mode != HELD}
            features = {
                n: (domain.free if n in freed else domain.actions.features)[n] for n in mode_of
            }
            # A rule beside a missing value was skipped for this row, and the filling may break it.
            rules = [
                rule
                for rule in block.constraints
                if not rule.needs_values or FILLED not in map(mode_of.get, rule.names)
            ]
            parts = find_blocks(features, lifted(rules, features, freed))
            self._made[key] = [
                Block(part.features, part.constraints, block.columns[part.columns])
                for part in parts
                if part.mutable
            ]
        return self._made[key]


@dataclass(frozen=True, eq=False)
class _Loosened(Applicants):
    """Applicants who each have their own features freed, as ``modes`` says."""

    modes: Array = field(kw_only=True)
    variants: _Blocks = field(kw_only=True)

    def take(self, rows: Rows) -> Applicants:
        some = super().take(rows)
        return self if some is self else replace(some, modes=self.modes[rows])  # type: ignore[call-arg]

    def states(self) -> Iterator[RowStates]:
        for block in self.variants.whole:
            if block not in self._states:
                self._states[block] = list(self._lots(block))
            yield from self._states[block]

    def _lots(self, whole: Block) -> Iterator[RowStates]:
        first_rows, pattern = distinct(self.modes[:, whole.columns].T)
        for number, first in enumerate(first_rows):
            rows = np.flatnonzero(pattern == number)
            for block in self.variants.with_modes(whole, self.modes[first, whole.columns]):
                limits = self.limits_in(block)
                some = (
                    self.values[rows],
                    self.frozen[rows],
                    None if limits is None else limits[rows],
                )
                yield from (lot._replace(rows=rows[lot.rows]) for lot in block.states(*some))
