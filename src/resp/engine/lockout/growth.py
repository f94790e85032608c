"""Grow a proved region: drop its conditions, the rarest first, and then widen the rest."""

from itertools import compress

import numpy as np

from resp.arrays import Array
from resp.engine.lockout.conditions import ANY, ORDINARY, Boxes, codes_of
from resp.engine.lockout.confined import Prover
from resp.engine.lockout.domain import Domain

MOST_EDGES = 128  # values of one feature at which a condition may end
RUN = 4  # drops in a row, after which one more is tried along with the next
LOW, HIGH, CODE = range(3)
End = tuple[int, int, int]  # of a range: its region, its feature, and LOW or HIGH


def alone(domain: Domain, points: Array) -> Boxes:
    """For each point, the region that holds just it."""
    columns = domain.columns
    code = np.full(points.shape, ANY)
    code[:, columns] = codes_of(domain, columns, points[:, columns])
    low, high = (np.where(code == ORDINARY, points, end) for end in (domain.low, domain.high))
    return Boxes(low, high, code)


def without_conditions(prover: Prover, boxes: Boxes, order: Array, most: float) -> Boxes:
    """Drop each region's conditions in its ``order``, wherever the proof still holds.

    A region is given up once it must keep conditions on more than ``most`` features, and all are
    if the work runs out. After a run of drops, a region tries several at once.
    """
    domain = prover.domain
    done, run = np.zeros((2, len(order)), dtype=int)
    is_kept = np.zeros(boxes.low.shape, dtype=bool)
    while len(some := np.flatnonzero((done < order.shape[1]) & (is_kept.sum(axis=1) <= most))):
        count = np.minimum(1 + run[some] // RUN, order.shape[1] - done[some])
        grown = larger = boxes.take(some)
        for ahead in range(count.max()):
            condition = order[some, done[some] + np.minimum(ahead, count - 1)]
            larger = _without(domain, larger, *np.divmod(condition, 2))
        is_proved = _adopt_proved(prover, grown, larger)
        if prover.nodes >= prover.limit:
            return boxes.take(some[:0])
        for part, new in zip(boxes, grown, strict=True):
            part[some] = new
        is_needed = ~is_proved & (count == 1)
        is_kept[some, condition // 2] |= is_needed
        done[some] += count * (is_proved | is_needed)
        run[some] = (run[some] + count) * is_proved

    boxes = boxes.take(is_kept.sum(axis=1) <= most)
    # A feature with no range left to it may yet have to be present.
    for column in domain.columns[domain.has_codes[domain.columns]]:
        every = np.full(len(boxes.low), column)
        _adopt_proved(prover, boxes, _without(domain, boxes, every, np.full(len(every), CODE)))
    return boxes.take((boxes.code != ANY).sum(axis=1) <= most)


def edges_of(prover: Prover) -> dict[int, Array]:
    """For each feature with a range: its values, or some of the rows', evenly by share."""
    applicants = prover.problem.applicants
    found = {}
    for column in prover.domain.columns.tolist():
        values = np.sort(applicants.values[~applicants.frozen[:, column], column])
        low = prover.domain.low[column]
        high = prover.domain.high[column]
        is_short = prover.domain.free[applicants.names[column]].whole and high - low < MOST_EDGES
        edges = np.arange(low, high + 1) if is_short else np.unique(values)
        if len(edges) > MOST_EDGES:
            edges = np.unique(values[np.linspace(0, len(values) - 1, MOST_EDGES).astype(int)])
        if len(edges) > 2 and not prover.domain.is_category[column]:
            found[column] = edges
    return found


def shares_of(domain: Domain, boxes: Boxes, points: Array, weights: Array) -> Array:
    """For regions of one point: the share of the points that meets each of its two conditions."""
    shares = np.full((*boxes.low.shape, 2), weights.sum())
    columns = domain.columns
    for column, codes in zip(columns, codes_of(domain, columns, points[:, columns]).T, strict=True):
        values, place = np.unique(points[codes == ORDINARY, column], return_inverse=True)
        running = np.append(0, np.bincount(place, weights[codes == ORDINARY]).cumsum())
        own = boxes.low[:, column]
        code = boxes.code[:, column]
        below, up_to = (running[values.searchsorted(own, side)] for side in ("left", "right"))
        shares[:, column, LOW] = running[-1] - below
        shares[:, column, HIGH] = up_to
        if domain.is_category[column]:
            shares[:, column] = (up_to - below)[:, None]
        shares[code >= 0, column] = (code[code >= 0, None] == codes) @ weights[:, None]
    return shares.reshape(len(shares), -1) / weights.sum()


def _without(domain: Domain, boxes: Boxes, column: Array, side: Array) -> Boxes:
    """Each region without one condition. A category, or a code, has only the one."""
    low, high, code = (part.copy() for part in boxes)
    cell = np.arange(len(column)), column
    both = domain.is_category[column] & (side != CODE)
    low[cell] = np.where((side == LOW) | both, domain.low[column], low[cell])
    high[cell] = np.where((side == HIGH) | both, domain.high[column], high[cell])
    is_open = (low[cell] == domain.low[column]) & (high[cell] == domain.high[column])
    code[cell] = np.where(
        is_open & ((side == CODE) | (code[cell] >= 0) | ~domain.has_codes[column]), ANY, code[cell]
    )
    return Boxes(low, high, code)


def _adopt_proved(prover: Prover, boxes: Boxes, larger: Boxes) -> Array:
    """Replace each region by the larger one, where that is proved; and say where."""
    differs = np.any([a != b for a, b in zip(boxes, larger, strict=True)], axis=(0, 2))
    is_proved = ~differs
    if differs.any():
        is_proved[differs] = prover.proves(larger.take(differs))
    for part, new in zip(boxes, larger, strict=True):
        part[is_proved] = new[is_proved]
    return is_proved


def widened(prover: Prover, boxes: Boxes, edges: dict[int, Array]) -> Boxes:
    """Move each end of a range out to the furthest edge that is proved."""
    # For each region, the ends that may yet move, each with the edges beyond it, nearest first.
    waiting = {
        (region, column, side): beyond
        for column, values in edges.items()
        for region in np.flatnonzero(boxes.code[:, column] == ORDINARY).tolist()
        for side, beyond in (
            (LOW, values[values < boxes.low[region, column]][::-1]),
            (HIGH, values[values > boxes.high[region, column]]),
        )
        if len(beyond)
    }
    while waiting:
        # A region only grows, so an end that cannot take its nearest edge now never will.
        can_move = _proved_at(prover, boxes, {end: beyond[0] for end, beyond in waiting.items()})
        waiting = {end: waiting[end] for end in can_move}
        first_of_each = {end[0]: end for end in reversed(waiting)}
        _bisect(prover, boxes, {end: waiting.pop(end) for end in first_of_each.values()})
    return boxes


def _bisect(prover: Prover, boxes: Boxes, untried: dict[End, Array]) -> None:
    """Move one end in each region to the furthest of its edges that is proved."""
    while untried:
        middles = {end: edges[len(edges) // 2] for end, edges in untried.items()}
        proved = _proved_at(prover, boxes, middles)
        for region, column, side in proved:
            boxes[side][region, column] = middles[region, column, side]
        halves = {
            end: edges[len(edges) // 2 + 1 :] if end in proved else edges[: len(edges) // 2]
            for end, edges in untried.items()
        }
        untried = {end: edges for end, edges in halves.items() if len(edges)}


def _proved_at(prover: Prover, boxes: Boxes, moves: dict[End, float]) -> list[End]:
    """The ends whose region is proved with that one end moved."""
    larger = boxes.take(np.array([region for region, _, _ in moves]))
    for line, ((_, column, side), value) in enumerate(moves.items()):
        larger[side][line, column] = value
    return list(compress(moves, prover.proves(larger)))
