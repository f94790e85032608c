"""Run the compiled search for some rows, and put what it finds to the model.

A search ends with *candidates*. One may be sure to be approved. Others are ties, or are mixed: an
option of theirs is too coarse to follow a formula. A row that these leave in doubt is searched
again, with those options cut finer and room for more ties.
"""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Points, Rows
from resp.engine.goals import TOO_LOOSE, Best, Cheapest, Highest, NoneApproved
from resp.engine.options.options import Options
from resp.engine.options.terms import Margins, term_of_range
from resp.engine.problem.asking import Tick, ask_about
from resp.engine.search.table import APPROVED, MIXED, TIE, Aim, Table, linear_looks
from resp.precision import LARGEST_DERIVED, SOLVER_TOLERANCE

FIRST_CANDIDATES = 64
MOST_CANDIDATES = 16_384
MOST_ROUNDS = 12
FOUND = "Found by branch and bound on the trees."


class Candidates(NamedTuple):
    """Those of many searches, with a line for each."""

    rows: Rows
    picks: Array
    kinds: Array
    costs: Array


def solve(best: Best, rows: Rows) -> None:
    if isinstance(best.goal, Highest):
        _climb(best, rows)
    elif isinstance(best.goal, NoneApproved):
        aims = [Aim(np.inf, best.goal.branches, candidates=1)] * len(rows)
        found, opened, is_done = search_each(Table(best.options.margins), rows, aims)
        best.goal.opened += int(opened.sum())
        best.is_proven[rows] = is_done & ~np.isin(rows, found.rows)
    else:
        _Search(best).run(rows)


class _Search:
    """Looks for approved points that cost less than the best so far.

    No approved point costs less than both ``least_cost`` and that one.
    """

    def __init__(self, best: Best) -> None:
        self.best = best
        self.options = best.options
        self.costs = best.goal.costs if isinstance(best.goal, Cheapest) else None
        self.nodes = self.options.problem.budget.nodes
        self.least_cost = np.zeros(len(self.options))
        self.opened = np.zeros(len(self.options), dtype=int)

    def run(self, wanted: Rows) -> None:
        best = self.best
        margins = self.options.margins
        rows = wanted
        to_beat = best.cost.copy()
        was_mixed = np.zeros(len(to_beat), dtype=bool)
        for number in range(MOST_ROUNDS):
            if not len(rows):
                break
            table = self._table(margins)
            room = min(FIRST_CANDIDATES * 4**number, MOST_CANDIDATES)
            left = (self.nodes - self.opened[rows]).tolist()
            aims = [Aim(*limits, room) for limits in zip(to_beat[rows].tolist(), left, strict=True)]
            candidates, opened, is_done = search_each(
                table, rows, aims, int if number else best.tick
            )
            self.opened[rows] += opened
            # A search that comes to its end proves that only its candidates can cost less.
            self.least_cost[rows] = np.where(is_done, to_beat[rows], 0)
            self._decide(table, candidates)

            is_mixed = candidates.kinds == MIXED
            was_mixed[candidates.rows[is_mixed]] = True
            to_beat = best.cost.copy()
            if self.costs is not None and was_mixed.any():  # a curve can only be closed in on
                to_beat -= was_mixed * self.options.allowed_excess(self.costs, best.points) / 2
            has_more = ~is_done | np.isin(rows, candidates.rows[is_mixed])
            is_worth_it = (self.least_cost < to_beat) & (self.opened < self.nodes)
            rows = rows[has_more & is_worth_it[rows]]

            coarse = is_mixed & np.isin(candidates.rows, rows)
            margins = finer(self.options, table, candidates.rows[coarse], candidates.picks[coarse])
        best.bound(wanted, self.least_cost[wanted])
        for row in wanted[~best.is_found[wanted]].tolist():
            best.doubt(row, self._evidence(row))

    def _evidence(self, row: int) -> str:
        what = "trees" if self.options.margins.model.trees else "formulas"
        if self.best.is_proven[row]:  # the search ended, and the model denied every tie
            return f"Bounds on the {what} rule out approval (branches: {self.opened[row]:,})."
        if self.opened[row] >= self.nodes:
            return f"The {what} were searched up to Budget.nodes = {self.nodes:,}: raise it."
        return TOO_LOOSE

    def _table(self, margins: Margins) -> Table:
        prices = None
        if (costs := self.costs) is not None:
            prices = [None if t.formula else t.lists.cost(costs) for t in margins.terms]
        return Table(margins, prices, linear_looks(margins))

    def _decide(self, table: Table, candidates: Candidates) -> None:
        """Put the candidates to the model. Each that is not ruled out caps ``least_cost``."""
        rows, _, kinds, costs = candidates
        points, is_reached, as_meant = _points(
            self.options, table, candidates, self.costs is not None
        )
        at = np.flatnonzero(is_reached)
        answer = ask_about(self.options.problem, rows[at], points[at])

        # Only the model's own denial of a tie rules its box out.
        ruled_out = at[~answer.approved & as_meant[at] & (kinds[at] == TIE)]
        np.minimum.at(self.least_cost, np.delete(rows, ruled_out), np.delete(costs, ruled_out))

        winners = at[answer.approved]
        evidence = FOUND if table.margins.model.trees else "Found by branch and bound."
        approved = answer.approved_values(answer.approved)
        self.best.offer(rows[winners], approved, kinds[winners] != APPROVED, evidence=evidence)


def _climb(best: Best, rows: Rows) -> None:
    """Each search looks only above the highest margin so far."""
    options = best.options
    margins = options.margins
    branches = np.full(len(options), options.problem.budget.nodes)
    for _ in range(MOST_ROUNDS):
        if not len(rows):
            return
        slack = 4 * options.margins.tolerance
        if margins.model.trees is None:  # along a formula, the top can only be closed in on
            slack += SOLVER_TOLERANCE * (np.abs(np.nan_to_num(best.cost, posinf=0)) + 1)
        needed = np.fmax(slack - best.cost, -LARGEST_DERIVED)
        aims = [
            Aim(np.inf, int(branches[r]), MOST_CANDIDATES, float(needed[r]), True) for r in rows
        ]
        table = Table(margins, looks=linear_looks(margins))
        found, opened, is_done = search_each(table, rows, aims)
        points, is_reached, as_meant = _points(options, table, found, nearest=False)
        best.offer(found.rows, points)

        branches[rows] -= opened
        mixed = found.kinds == MIXED
        lost = (found.kinds == APPROVED) & ~(is_reached & as_meant)
        best.is_proven[rows] = is_done & ~np.isin(rows, found.rows[mixed | lost])
        rows = rows[np.isin(rows, found.rows[mixed]) & (branches[rows] > 0)]
        margins = finer(options, table, found.rows[mixed], found.picks[mixed])


def search_each(
    table: Table, rows: Rows, aims: list[Aim], tick: Tick = int
) -> tuple[Candidates, Array, Array]:
    """Also, for each row: the branches that it opened, and whether it came to its end."""
    from resp.engine.search.tree_search import search  # it loads numba

    runs = []
    for row, aim in zip(rows.tolist(), aims, strict=True):
        runs.append(search(*table.shared, table.row(row), aim))
        tick(1)
    picks, kinds, costs, opened, is_done = zip(*runs, strict=True)
    found = Candidates(
        rows.repeat(list(map(len, kinds))), *map(np.concatenate, (picks, kinds, costs))
    )
    return found, np.array(opened), np.array(is_done)


def _points(
    options: Options, table: Table, candidates: Candidates, nearest: bool
) -> tuple[Points, Array, Array]:
    """A point for each candidate, whether it is reachable, and whether links left it in place."""
    rows = candidates.rows
    meant = table.margins.values[rows]
    for term, at in zip(table.margins.terms, table.list_at, strict=True):
        lists = term.lists
        if not term.formula and len(has := np.flatnonzero(lists.list_of[rows] >= 0)):
            picked = lists.firsts[lists.list_of[rows[has]]] + candidates.picks[has, at]
            new = lists.nearest(picked) if nearest else term.best(picked)
            meant[has[:, None], lists.columns] = new
    points = options.with_links(rows, meant)
    return points, options.reaches(rows, points), ((points == meant) | np.isnan(meant)).all(axis=1)


def finer(options: Options, table: Table, rows: Rows, picks: Array) -> Margins:
    """The margins, with these picks cut finer where a slope or a formula depends on them."""
    margins = table.margins
    model = table.margins.model
    terms = []
    if not len(rows):
        return margins
    parts = {name for term in margins.terms if term.formula for name in term.formula.names}
    for term, at in zip(margins.terms, table.list_at, strict=True):
        lists = term.lists
        if lists.unit is not None and (term.slope or margins.names[lists.columns[0]] in parts):
            has = lists.list_of[rows] >= 0
            column = int(lists.columns[0])
            picked = lists.firsts[lists.list_of[rows[has]]] + picks[has, at]
            profile = model.profiles([column])[column]
            assert profile is not None
            term = term_of_range(model, lists.finer(picked), profile)
        terms += [] if term.formula else [term]
    return options.margins_with(terms, margins.rough)
