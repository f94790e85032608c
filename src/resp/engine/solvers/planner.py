"""The cheapest action under a linear model, for many rows at once.

The lists are taken in turn. After each, a *plan* has picked an option from every list so far, and
is kept only if no other plan of its row costs no more and gains no less. Of the ranges along which
the margin has a slope, a cheapest action goes only part of the way along one at most: with two, it
could shift from the dearer to the other. So a plan leaves one range *open*, to close what gap is
left at the end.
"""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Points, Rows, best_of_each, match
from resp.engine.blocks.costs import Costs
from resp.engine.options.terms import Margins, Term
from resp.precision import EDGE_PRECISION

MOST_PLANS = 500_000  # at once, whatever the budget


class _Offers(NamedTuple):
    """The ways to pick from one term's lists. An open one can add up to ``room`` more gain."""

    owner: Array
    option: Array
    is_far: Array  # whether it goes to the best end of its option, and not to the nearest
    cost: Array
    gain: Array
    room: Array
    rate: Array  # the cost of each unit of that gain


class _Plans(NamedTuple):
    line: Array  # its row's place among those wanted
    cost: Array
    margin: Array
    open_at: Array  # the term that is open, or -1
    picks: Array  # an offer from each term, or -1
    room: Array
    rate: Array

    def take(self, which: Array) -> "_Plans":
        return _Plans(*(part[which] for part in self))


class Planner:
    """Plans for the rows of some margins, none of which has a formula."""

    def __init__(self, margins: Margins, costs: Costs, most_plans: int) -> None:
        self.margins = margins
        self.most_plans = min(most_plans, MOST_PLANS)
        self.terms = sorted(
            (t for t in margins.terms if not t.formula), key=lambda t: t.lists.columns[0]
        )
        self.offers = [_offers(term, costs) for term in self.terms]

    def cheapest(self, rows: Rows, needed: Array, to_beat: Array) -> tuple[Points, Array]:
        """For each row, the cheapest point with the margin needed, and a cost that none is below.

        That cost is ``to_beat`` if no point is cheaper, and 0 if there are too many plans.
        Then the point is the start.
        """
        plans = self._plans(rows, needed, to_beat.copy())
        if plans is None and len(rows) > 1:
            halves = np.array_split(np.arange(len(rows)), 2)
            parts = [self.cheapest(rows[half], needed[half], to_beat[half]) for half in halves]
            return np.vstack([points for points, _ in parts]), np.concatenate([c for _, c in parts])
        points = self.margins.values[rows]
        least_cost = to_beat.copy()
        if plans is None:
            return points, np.zeros(1)
        gap = (needed[plans.line] - plans.margin).clip(min=0)
        total = plans.cost + gap * plans.rate
        best = best_of_each(plans.line, total, plans.open_at)
        best = best[total[best] < to_beat[plans.line[best]]]
        least_cost[plans.line[best]] = total[best]
        self._move(points, plans.take(best), gap[best])
        return points, least_cost

    def _plans(self, rows: Rows, needed: Array, to_beat: Array) -> _Plans | None:
        """Those that can reach what is needed, after the last list."""
        size = len(rows)
        lists = [term.lists.list_of[rows] for term in self.terms]
        stay, best = np.zeros((2, len(lists) + 1, size))
        for at, (term, mine) in enumerate(zip(self.terms, lists, strict=True)):
            firsts = term.lists.firsts
            stay[at] = np.where(mine >= 0, term.level[firsts][mine], 0)
            best[at] = np.where(mine >= 0, np.maximum.reduceat(term.gains[1], firsts)[mine], 0)
        stay_after, best_after = (np.cumsum(each[::-1], axis=0)[::-1][1:] for each in (stay, best))

        zeros = np.zeros(size)
        none = np.full((size, len(lists)), -1)
        plans = _Plans(
            np.arange(size), zeros, self.margins.base[rows], np.full(size, -1), none, zeros, zeros
        )
        for at, (offers, mine) in enumerate(zip(self.offers, lists, strict=True)):
            counts = np.bincount(offers.owner, minlength=mine.max() + 2)
            if counts[mine[plans.line]].sum() > self.most_plans:
                return None
            plans = _extended(plans, at, offers, mine)
            gap = needed[plans.line] - plans.margin
            is_enough = gap - stay_after[at][plans.line] <= plans.room
            closing = (gap - stay_after[at][plans.line])[is_enough].clip(min=0) * plans.rate[
                is_enough
            ]
            np.minimum.at(to_beat, plans.line[is_enough], plans.cost[is_enough] + closing)
            is_hopeful = gap - best_after[at][plans.line] <= plans.room
            plans = plans.take(is_hopeful & (plans.cost <= to_beat[plans.line]))
            group = plans.line * (len(lists) + 1) + plans.open_at + 1
            # Open plans compare only if they leave the same offer open.
            offer = np.where(
                plans.open_at >= 0, plans.picks[np.arange(len(group)), plans.open_at], 0
            )
            plans = plans.take(_unbeaten([offer, group], plans.cost, plans.margin))
        return plans.take(needed[plans.line] - plans.margin <= plans.room)

    def _move(self, points: Points, plans: _Plans, gap: Array) -> None:
        for at, (term, offers) in enumerate(zip(self.terms, self.offers, strict=True)):
            has = np.flatnonzero(plans.picks[:, at] >= 0)
            pick = plans.picks[has, at]
            lists = term.lists
            option = offers.option[pick]
            new = np.where(offers.is_far[pick, None], term.best(option), lists.nearest(option))
            if term.slope:
                further = np.where(plans.open_at[has] == at, gap[has], 0) / abs(term.slope)
                if lists.unit:
                    further = np.ceil(further / lists.unit - EDGE_PRECISION) * lists.unit
                new[:, 0] = lists.further(option, new[:, 0], np.sign(term.slope) * further)
            points[plans.line[has, None], lists.columns] = new


def _offers(term: Term, costs: Costs) -> _Offers:
    lists = term.lists
    every = np.arange(len(term.level))
    start = lists.start[lists.owner]
    none = np.zeros(len(every))
    near = start.clip(lists.low, lists.high)
    gain = term.level + term.slope * (near - start)[:, 0]
    offers = [_Offers(lists.owner, every, none > 0, lists.cost(costs), gain, none, none)]
    if term.slope:
        fee, price = (rate[lists.owner] for rate in lists.rates(costs))
        length = np.abs(term.best(every) - near)[:, 0]
        cost = fee + price * np.abs(near - start)[:, 0]
        room = abs(term.slope) * length
        offers.append(
            _Offers(lists.owner, every, none == 0, cost + price * length, gain + room, none, none)
        )
        offers.append(
            _Offers(lists.owner, every, none > 0, cost, gain, room, price / abs(term.slope))
        )
    found = _Offers(*map(np.concatenate, zip(*offers, strict=True)))
    kept = _unbeaten(
        [np.where(found.room > 0, found.option, -1), found.owner], found.cost, found.gain
    )
    return _Offers(*(part[kept[np.isfinite(found.gain[kept])]] for part in found))


def _extended(plans: _Plans, at: int, offers: _Offers, lists: Array) -> _Plans:
    """Each plan with each offer of its row's list. A row with no such list keeps its plans."""
    plan, offer = match(lists[plans.line], offers.owner)
    opens = offers.room[offer] > 0
    allowed = ~opens | (plans.open_at[plan] < 0)
    longer = plans.take(plan[allowed])
    offer = offer[allowed]
    opens = opens[allowed]
    longer.picks[:, at] = offer
    longer = longer._replace(
        cost=longer.cost + offers.cost[offer],
        margin=longer.margin + offers.gain[offer],
        open_at=np.where(opens, at, longer.open_at),
        room=longer.room + offers.room[offer],
        rate=longer.rate + offers.rate[offer] * opens,
    )
    return _Plans(*map(np.concatenate, zip(plans.take(lists[plans.line] < 0), longer, strict=True)))


def _unbeaten(groups: list[Array], cost: Array, gain: Array) -> Array:
    """The places of the items that gain more than each cheaper one of their group."""
    order = np.lexsort((-gain, cost, *groups))
    is_first = np.any([np.diff(group[order], prepend=-2) != 0 for group in groups], axis=0)
    # Each group's ranks lie above the one's before, so one running maximum serves them all.
    height = np.unique(gain, return_inverse=True)[1][order] + np.cumsum(is_first) * len(order)
    return order[np.diff(np.maximum.accumulate(height), prepend=-1) > 0]
