"""Halve boxes of steps, until the model's bounds rule each out or the model approves a corner.

A box is tried in halves along every axis. Where one half is ruled out, the box shrinks to the
other. If none is, it is split along the axis that lowers the bounds most. Many rows share each
round, but what happens to a row depends on that row alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from resp.arrays import Array, Rows, unroll
from resp.engine.goals import TOO_LOOSE, Best, Cheapest, Highest
from resp.engine.options.space import Boxes, Space
from resp.engine.problem.asking import Changes, ask_about, outputs
from resp.engine.problem.composed import Composed, Refused
from resp.engine.solvers.ceilings import Ceilings
from resp.precision import GAP_PRECISION, LARGEST_DERIVED, LONG_ROUNDING

HALVES_AT_ONCE = 16_384
MOST_ROUNDS = 200  # of one row: beside a zero denominator, a box could shrink a thousand times
GROWTH = 4  # each round, a row adds up to this part of the work that it has had
FOUND = "Found by halving boxes of steps."
DISAGREES = "At this row, the model's answers differ from those we read."


def solve(best: Best, rows: Rows) -> None:
    problem = best.options.problem
    if isinstance(problem.composed, Composed):
        _solve(best, Space(best.options), rows)
    elif not best.options.is_read[rows].any():
        best.doubt(rows, "The model is a black box.")


def _solve(best: Best, space: Space, rows: Rows) -> None:
    ceilings = Ceilings(best.options, space, rows)
    if (is_lost := ceilings.unbounded[rows] != "").any():
        for row in rows[is_lost].tolist():
            best.doubt(row, ceilings.unbounded[row])
        parts = [rows[~is_lost]]
    else:
        try:
            return _Search(best, space, ceilings).run(rows)
        except Refused as error:
            rows = rows[~best.is_proven[rows]]
            if len(rows) == 1:
                return best.doubt(rows, f"Bounds on the model's output failed. {error}")
            parts = np.array_split(rows, 2)
    for part in filter(len, parts):
        _solve(best, space, part)


class _Open(NamedTuple):
    """Boxes that are not ruled out, each with its bound on the output and that on the cost."""

    rows: Rows
    low: Array
    high: Array
    ceiling: Array
    cost: Array

    @property
    def boxes(self) -> Boxes:
        return Boxes(self.rows, self.low, self.high)

    def take(self, which: Array) -> "_Open":
        return _Open(*(part[which] for part in self))


class _Search:
    def __init__(self, best: Best, space: Space, ceilings: Ceilings) -> None:
        self.best = best
        self.space = space
        self.ceilings = ceilings
        self.problem = best.options.problem
        self.composition = ceilings.model.composition
        self.costs = best.goal.costs if isinstance(best.goal, Cheapest) else None
        self.spent = np.zeros(len(best.options), dtype=int)
        # A box is worth keeping if its output can reach ``needed``, at a cost below ``to_beat``.
        self.needed = np.full(len(self.spent), ceilings.needed, dtype=float)
        self.to_beat = np.full(len(self.spent), np.inf)
        _, low, high = space.whole(np.arange(len(self.spent)))
        self.is_wide = (high - low > space.unit * self.problem.budget.steps).any(axis=1)

    def run(self, rows: Rows) -> None:
        best = self.best
        if isinstance(best.goal, Highest):
            self.needed[:] = -np.finfo(float).max
            self._climb(rows[best.is_found[rows]], best.points[rows[best.is_found[rows]]])
        self._aim()
        whole = self.space.whole(rows)
        waiting = self._worthwhile(self._bounded(whole))
        is_sure = np.zeros(len(self.spent), dtype=bool)
        is_sure[rows] = self.ceilings.agrees(rows)
        best.doubt(rows[~is_sure[rows]], DISAGREES)
        waiting = waiting.take(is_sure[waiting.rows])
        rounds = np.zeros_like(self.spent)
        while len(waiting.rows):
            now, later = self._next(waiting)
            rounds[now.rows] += 1
            both = _Open(*map(np.concatenate, zip(later, self._halved(now), strict=True)))
            waiting = self._worthwhile(both)
            is_spent = self.spent[waiting.rows] >= self.problem.budget.nodes
            is_spent |= rounds[waiting.rows] >= MOST_ROUNDS
            is_sure[waiting.rows[is_spent]] = False
            waiting = waiting.take(~is_spent)

        for row in rows[~best.is_found[rows]].tolist():
            if is_sure[row]:
                count = f"(boxes: {self.spent[row]:,})"
                best.prove(row, f"Bounds on the model's parts rule out approval {count}.")
            elif self.spent[row] >= (nodes := self.problem.budget.nodes):
                best.doubt(
                    row, f"The boxes were searched up to Budget.nodes = {nodes:,}: raise it."
                )
            elif rounds[row] >= MOST_ROUNDS:
                best.doubt(row, TOO_LOOSE)
        best.is_proven[rows] |= is_sure[rows]

    def _bounded(self, boxes: Boxes) -> _Open:
        self.spent += np.bincount(boxes.rows, minlength=len(self.spent))
        cost = np.zeros(len(boxes.rows))
        if self.costs is not None:
            cost = self.space.least_cost(boxes, self.costs)
        ceiling = np.full(len(cost), -np.inf)
        is_cheap = cost < self.to_beat[boxes.rows]
        ceiling[is_cheap] = self.ceilings.of(boxes.take(is_cheap))
        return _Open(*boxes, ceiling, cost)

    def _is_worthwhile(self, some: _Open) -> Array:
        return (some.ceiling >= self.needed[some.rows]) & (some.cost < self.to_beat[some.rows])

    def _worthwhile(self, some: _Open) -> _Open:
        return some.take(self._is_worthwhile(some))

    def _next(self, waiting: _Open) -> tuple[_Open, _Open]:
        """The best few boxes of each of the first rows, and the others."""
        order = np.lexsort((-waiting.ceiling, waiting.cost, waiting.rows))
        rows, rank = unroll(np.bincount(waiting.rows))
        halves = 2 * np.count_nonzero(waiting.low < waiting.high, axis=1)[order] + 1
        before = halves.cumsum() - halves
        is_due = before - before[np.arange(len(rank)) - rank] <= self.spent[rows] // GROWTH
        last_row = rows[(halves * is_due).cumsum() <= HALVES_AT_ONCE].max(initial=rows[0])
        is_due &= rows <= last_row
        return waiting.take(order[is_due]), waiting.take(order[~is_due])

    def _halved(self, now: _Open) -> _Open:
        """What is left of these boxes after one round."""
        at_stay = self.costs is not None or self.space.counts_steps
        low_ends, high_starts = self.space.middles(now.boxes, self.ceilings.cuts, at_stay)
        box, axis = np.nonzero(now.low < now.high)
        lower, upper = now.boxes.take(box), now.boxes.take(box)
        lower.high[np.arange(len(box)), axis] = low_ends[box, axis]
        upper.low[np.arange(len(box)), axis] = high_starts[box, axis]
        halves = self._bounded(Boxes(*map(np.concatenate, zip(lower, upper, strict=True))))

        # These have a number for each of the two halves, each box and each axis.
        is_alive = np.ones((2, *now.low.shape), dtype=bool)
        ceiling = np.broadcast_to(now.ceiling[:, None], is_alive.shape).copy()
        cost = np.broadcast_to(now.cost[:, None], is_alive.shape).copy()
        is_alive[:, box, axis] = self._is_worthwhile(halves).reshape(2, -1)
        ceiling[:, box, axis] = np.fmin(halves.ceiling.reshape(2, -1), now.ceiling[box])
        cost[:, box, axis] = halves.cost.reshape(2, -1)

        low = np.where(is_alive[0], now.low, high_starts)
        high = np.where(is_alive[1], now.high, low_ends)
        is_left = np.all(is_alive[0] | is_alive[1], axis=1)
        highest = np.where(is_alive, ceiling, -np.inf).max(axis=0).min(axis=1, initial=np.inf)
        shrunk = _Open(now.rows, low, high, np.fmin(highest, now.ceiling), now.cost)
        side = (ceiling[1] > ceiling[0]).astype(int) - (ceiling[1] < ceiling[0])
        self._try(shrunk.boxes.take(is_left), side[is_left])

        is_left &= (now.low < now.high).any(axis=1)  # the model itself has judged a single point
        has_shrunk = ~is_alive.all(axis=(0, 2))
        split = np.flatnonzero(is_left & ~has_shrunk)
        chosen = np.full(len(now.rows), -1)
        if len(split):
            chosen[split] = self._best_axes(now.take(split), ceiling[:, split], cost[:, split])
        children = halves.take(np.tile(axis == chosen[box], 2))
        kept = shrunk.take(is_left & has_shrunk)
        return _Open(*map(np.concatenate, zip(kept, children, strict=True)))

    def _best_axes(self, now: _Open, ceiling: Array, cost: Array) -> Array:
        """Those whose halves leave the least room. Among equals, the one that is least narrowed."""
        rows = now.rows[:, None]
        room = self._stretched(ceiling) - self._stretched(self.needed[rows])
        if self.costs is not None:
            room = room * (self.to_beat[rows] - cost)
        room = room.sum(axis=0)
        is_open = now.low < now.high
        least = np.where(is_open, room, np.inf).min(axis=1, keepdims=True)
        whole = self.space.whole(now.rows)
        share = (now.high - now.low) / np.where(is_open, whole.high - whole.low, 1)
        return np.where(is_open & (room <= least * (1 + LONG_ROUNDING)), share, -1).argmax(axis=1)

    def _stretched(self, response: Array) -> Array:
        """Probabilities crowd together near 1, where log-odds still tell two bounds apart."""
        if self.composition.response == "probability":
            return logit(response.clip(LONG_ROUNDING, 1 - LONG_ROUNDING))
        return response.clip(-LARGEST_DERIVED, LARGEST_DERIVED)

    def _try(self, boxes: Boxes, side: Array) -> None:
        """Put each box's most promising corner to the model."""
        points, is_reached = self.space.corners(boxes, side)
        rows = boxes.rows[is_reached]
        if isinstance(self.best.goal, Highest):
            self._climb(rows, points[is_reached])
            return
        answer = ask_about(self.problem, rows, points[is_reached])
        self.best.offer(
            rows[answer.approved], answer.approved_values(answer.approved), evidence=FOUND
        )
        self._aim()

    def _climb(self, rows: Rows, points: Array) -> None:
        """From now on, a box must promise a little more than these points give."""
        classifier = self.problem.classifier
        passes = ~classifier.is_knocked_out(self.problem.frame(rows, points))
        self.best.offer(rows[passes], points[passes])
        question = Changes.of_points(rows[passes], points[passes])
        response = (
            outputs(self.problem, [question], classifier.clearance)[0] + self.composition.cut_off
        )
        np.maximum.at(self.needed, rows[passes], response + GAP_PRECISION * (1 + np.abs(response)))

    def _aim(self) -> None:
        best = self.best
        if not isinstance(best.goal, Highest):
            self.to_beat = best.cost * (1 - LONG_ROUNDING)
        if self.costs is not None:  # a curve can only be closed in on
            excess = best.options.allowed_excess(self.costs, best.points)
            self.to_beat -= excess * self.is_wide
