"""Run the compiled search for some rows, and put what it finds to the model.

A search ends with *candidates*. One may be sure to be approved. Others are ties, or are mixed: an
option of theirs is too coarse to follow a formula. A row that these leave in doubt is searched
again, with those options cut finer and room for more ties.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Points, Rows, best_of_each
from resp.engine.blocks.costs import Costs
from resp.engine.goals import TOO_LOOSE, Outcome, Proved, Unknown
from resp.engine.options.options import Outlook
from resp.engine.options.terms import Margins, term_of_range
from resp.engine.problem.asking import Found, ask_about
from resp.engine.search.table import APPROVED, MIXED, TIE, Goal, Table, linear_looks

FIRST_CANDIDATES = 64
MOST_CANDIDATES = 16_384
MOST_ROUNDS = 12
FOUND = "Found by branch and bound on the trees."


Tick = Callable[[int], object]


class Candidates(NamedTuple):
    """Those of many searches, with a line for each."""

    rows: Rows
    picks: Array
    kinds: Array
    costs: Array


class Searches:
    """The searches of an outlook's rows. With ``costs``, they look for points below ``known``.

    Attributes
    ----------
    found : by row, the cheapest point that the model has approved.
    to_beat : its cost.
    least_cost : no approved point costs less than both this and ``to_beat``.
    """

    def __init__(
        self, outlook: Outlook, costs: Costs | None = None, known: Points | None = None
    ) -> None:
        self.outlook, self.costs, self.margins = outlook, costs, outlook.margins
        every = np.arange(len(outlook.problem))
        self.found: dict[int, Found] = {}
        self.to_beat = np.full(len(every), np.inf)
        self.points = (self.margins.values if known is None else known).copy()
        if costs is not None:
            self.to_beat = outlook.cost(costs, every, self.points)
        self.least_cost, self.opened = np.zeros(len(every)), np.zeros(len(every), dtype=int)
        self._nodes, self._was_mixed = outlook.problem.budget.nodes, np.zeros(len(every), bool)

    def run(self, rows: Rows, tick: Tick = int) -> "Searches":
        """``tick`` counts the rows of the first round."""
        room, aim = FIRST_CANDIDATES, self.to_beat.copy()
        for _ in range(MOST_ROUNDS):
            if not len(rows):
                break
            table = self._table()
            candidates, is_done = self._search(table, rows, aim, room, tick)
            self._decide(table, candidates)

            is_mixed = candidates.kinds == MIXED
            self._was_mixed[candidates.rows[is_mixed]] = True
            aim = self._next_aim()
            has_more = ~is_done | np.isin(rows, candidates.rows[is_mixed])
            is_worth_it = (self.least_cost < aim) & (self.opened < self._nodes)
            rows = rows[has_more & is_worth_it[rows]]

            coarse = is_mixed & np.isin(candidates.rows, rows)
            self.margins = finer(
                self.outlook, table, candidates.rows[coarse], candidates.picks[coarse]
            )
            room, tick = min(4 * room, MOST_CANDIDATES), int
        return self

    def _search(
        self, table: Table, rows: Rows, aim: Array, room: int, tick: Tick
    ) -> tuple[Candidates, Array]:
        """A search that comes to its end proves that only its candidates can cost below the aim."""
        left = (self._nodes - self.opened[rows]).tolist()
        goals = [Goal(*limits, room) for limits in zip(aim[rows].tolist(), left, strict=True)]
        candidates, opened, is_done = search_each(table, rows, goals, tick)
        self.opened[rows] += opened
        self.least_cost[rows] = np.where(is_done, aim[rows], 0)
        return candidates, is_done

    def _next_aim(self) -> Array:
        """The cost to beat; or a little less along a curve, which can only be closed in on."""
        if self.costs is None or not self._was_mixed.any():
            return self.to_beat.copy()
        excess = self.outlook.allowed_excess(self.costs, self.points)
        return np.asarray(self.to_beat - self._was_mixed * excess / 2)

    def outcome(self, row: int) -> Outcome:
        nodes = self._nodes
        what = "trees" if self.margins.model.trees else "formulas"
        if row in self.found:
            return self.found[row]
        if self.least_cost[row] == np.inf:  # the search ended, and the model denied every tie
            return Proved(
                f"Bounds on the {what} rule out approval (branches: {self.opened[row]:,})."
            )
        if self.opened[row] >= nodes:
            return Unknown(f"The {what} were searched up to Budget.nodes = {nodes:,}: raise it.")
        return TOO_LOOSE

    def _table(self) -> Table:
        prices = None
        if (costs := self.costs) is not None:
            prices = [None if t.formula else t.lists.cost(costs) for t in self.margins.terms]
        return Table(self.margins, prices, linear_looks(self.margins))

    def _decide(self, table: Table, candidates: Candidates) -> None:
        """Put the candidates to the model. Each that is not ruled out caps ``least_cost``."""
        outlook, rows = self.outlook, candidates.rows
        meant = points_of(table, rows, candidates.picks, nearest=self.costs is not None)
        points = outlook.with_links(rows, meant)
        at = np.flatnonzero(outlook.reaches(rows, points))
        answer = ask_about(outlook.problem, rows[at], points[at])

        # Only the model's own denial of a tie rules its box out.
        as_meant = ((points == meant) | np.isnan(meant)).all(axis=1)
        ruled_out = at[~answer.approved & as_meant[at] & (candidates.kinds[at] == TIE)]
        np.minimum.at(
            self.least_cost, np.delete(rows, ruled_out), np.delete(candidates.costs, ruled_out)
        )

        winners = np.flatnonzero(answer.approved)
        rows, points = rows[at[winners]], points[at[winners]]
        cost = outlook.cost(self.costs, rows, points) if self.costs else np.zeros(len(rows))
        evidence = FOUND if self.margins.model.trees else "Found by branch and bound."
        for best in best_of_each(rows, cost, candidates.kinds[at[winners]] != APPROVED).tolist():
            if cost[best] < self.to_beat[row := int(rows[best])]:
                self.found[row] = answer.found(winners[best], evidence)
                self.points[row], self.to_beat[row] = self.found[row].point, cost[best]


def search_each(
    table: Table, rows: Rows, goals: list[Goal], tick: Tick = int
) -> tuple[Candidates, Array, Array]:
    """Also, for each row: the branches that it opened, and whether it came to its end."""
    from resp.engine.search.tree_search import search  # it loads numba

    runs = []
    for row, goal in zip(rows.tolist(), goals, strict=True):
        runs.append(search(*table.shared, table.row(row), goal))
        tick(1)
    picks, kinds, costs, opened, is_done = zip(*runs, strict=True)
    found = Candidates(
        rows.repeat(list(map(len, kinds))), *map(np.concatenate, (picks, kinds, costs))
    )
    return found, np.array(opened), np.array(is_done)


def points_of(table: Table, rows: Rows, picks: Array, nearest: bool) -> Points:
    points = table.margins.values[rows]
    for term, at in zip(table.margins.terms, table.list_at, strict=True):
        lists = term.lists
        if not term.formula and len(has := np.flatnonzero(lists.list_of[rows] >= 0)):
            options = lists.firsts[lists.list_of[rows[has]]] + picks[has, at]
            points[has[:, None], lists.columns] = (
                lists.nearest(options) if nearest else term.best(options)
            )
    return points


def finer(outlook: Outlook, table: Table, rows: Rows, picks: Array) -> Margins:
    """The margins, with these picks cut finer where a slope or a formula depends on them."""
    margins, model, terms = table.margins, table.margins.model, []
    if not len(rows):
        return margins
    parts = {name for term in margins.terms if term.formula for name in term.formula.names}
    for term, at in zip(margins.terms, table.list_at, strict=True):
        lists = term.lists
        if lists.unit is not None and (term.slope or margins.names[lists.columns[0]] in parts):
            has, column = lists.list_of[rows] >= 0, int(lists.columns[0])
            options = lists.firsts[lists.list_of[rows[has]]] + picks[has, at]
            profile = model.profiles([column])[column]
            assert profile is not None
            term = term_of_range(model, lists.finer(options), profile)
        terms += [] if term.formula else [term]
    return outlook.margins_with(terms, margins.rough)
