"""Short rules inside which every possible applicant is fixed.

The idea of a confined region is that of Lawless et al. (2025). Here each begins as one fixed
row's own values. Its conditions are dropped, the rarest first, and the rest are widened, for as
long as the proof holds. Of many such regions, the one that adds the most fixed rows is taken.
"""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from resp import progress
from resp.actions.features import Derived, Levelled, Numeric
from resp.arrays import Array, distinct
from resp.engine.lockout.conditions import ANY, ORDINARY, Boxes, codes_of
from resp.engine.lockout.confined import Prover
from resp.engine.lockout.domain import Domain
from resp.frames import as_frame

SEEDS = 48  # regions that are grown for each one that is taken
FINISHED = 8  # the regions whose ranges are then widened to the last
MOST_EDGES = 128  # values of one feature at which a condition may end
LOW, HIGH, CODE = range(3)
End = tuple[int, int, int]  # of a range: its region, its feature, and LOW or HIGH


@dataclass(frozen=True, eq=False)
class Region:
    """Conditions under which every possible applicant is proved fixed. ``str`` gives a sentence.

    Attributes
    ----------
    conditions : tuple of dict
        Each has a ``feature``, with ``min`` and ``max``, or ``in``, as in an ``if_then``. A range
        leaves out missing values and special codes, and ``"missing": True`` asks for no value.
    rows : int
        How many of the result's rows it covers.
    added : int
        How many of those no earlier region covers.
    """

    conditions: tuple[dict[str, Any], ...]
    rows: int
    added: int
    _domain: Domain = field(repr=False)
    _box: Boxes = field(repr=False)

    def contains(self, X: pd.DataFrame) -> pd.Series:
        """For each row, whether it meets the conditions and is an applicant that the proof covers.

        Those are the rows that obey the constraints, and have each value within its bounds, or
        else within the range of the result's rows. A value may be missing only in a column where
        one of those rows had none.
        """
        X = as_frame(X)
        applicants = self._domain.actions._read(X)
        inside = _admit(self._domain, self._box, applicants.values)[0] & self._domain.holds(
            applicants
        )
        return pd.Series(inside, X.index, name="in region")

    def __str__(self) -> str:
        clauses = ", and ".join(map(self._clause, self.conditions))
        scope = "Within the range of the data, every" if self._domain.unbounded else "Every"
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        new = f", {self.added:,} of them not in an earlier region" * (self.added < self.rows)
        return (
            f"{scope} applicant is fixed{' if ' * bool(clauses)}{clauses}. That covers {rows}{new}."
        )

    def _clause(self, condition: dict[str, Any]) -> str:
        actions = self._domain.actions
        name = condition["feature"]
        label = actions.label(name)
        feature = actions.features[name]
        words = {0: "no", 1: "yes"} if feature.type == "binary" else {}
        if "missing" in condition:
            return f"{label} is missing"
        if "in" in condition:
            return (
                f"{label} = {' or '.join(str(words.get(each, each)) for each in condition['in'])}"
            )
        if "max" not in condition:
            return f"{label} ≥ {condition['min']}"
        least = f"{condition['min']} ≤ " if "min" in condition else ""
        return f"{least}{label} ≤ {condition['max']}"


def find_regions(
    prover: Prover, fixed: Array, k: int, seed: int, show: bool | None
) -> list[Region]:
    """Up to ``k`` regions. ``fixed`` marks those of the prover's rows."""
    domain = prover.domain
    rows = np.flatnonzero(fixed)
    rows = rows[domain.holds(prover.problem.applicants.take(rows))]
    values = prover.problem.applicants.values[rows]
    first, kind = distinct(values.T)
    order = np.lexsort(values[first].T)  # so that the order of the rows changes nothing
    rows = rows[first][order]
    points = values[first][order]
    counts = np.bincount(kind)[order]
    deepest_first = prover.model.margin(prover.problem.applicants, rows, points).argsort(
        kind="stable"
    )

    random = np.random.default_rng(seed)
    pool = None
    regions = []
    edges = _edges(prover)
    left = counts.astype(float)
    hopeful = np.ones(len(points), dtype=bool)
    for _ in progress.bar(range(k), show, desc="Regions", leave=False):
        if (weights := left * hopeful).any():
            size = min(SEEDS // 2, int(np.count_nonzero(weights)))
            drawn = random.choice(len(points), size, replace=False, p=weights / weights.sum())
            # Those furthest from approval leave the most room around them.
            seeds = np.union1d(drawn, deepest_first[weights[deepest_first] > 0][:size])
            is_proved = prover.proves(boxes := _alone(domain, points[seeds]))
            hopeful[seeds[~is_proved]] = False
            grown = _grown(prover, boxes.take(is_proved), points, left, random)
            _widen(prover, grown, edges)
            pool = grown if pool is None else Boxes(*map(np.vstack, zip(pool, grown, strict=True)))
        if pool is None or not (added := (inside := _admit(domain, pool, points)) @ left).any():
            continue
        best = np.lexsort(((pool.code != ANY).sum(axis=1), -added))[0]
        box = pool.take(np.array([best]))
        covered = int(inside[best] @ counts), int(added[best])
        regions.append(Region(_conditions(domain, box), *covered, domain, box))
        left[inside[best]] = 0
    return regions


def _columns(domain: Domain) -> Array:
    """The features on which there can be a condition."""
    return np.flatnonzero([not isinstance(domain.free[name], Derived) for name in domain.names])


def _admit(domain: Domain, boxes: Boxes, points: Array) -> Array:
    columns = np.intersect1d(_columns(domain), np.flatnonzero((boxes.code != ANY).any(axis=0)))
    return boxes.admit(columns, points[:, columns], codes_of(domain, columns, points[:, columns]))


def _alone(domain: Domain, points: Array) -> Boxes:
    """For each point, the region that holds just it."""
    columns = _columns(domain)
    code = np.full(points.shape, ANY)
    code[:, columns] = codes_of(domain, columns, points[:, columns])
    low, high = (np.where(code == ORDINARY, points, end) for end in (domain.low, domain.high))
    return Boxes(low, high, code)


def _grown(
    prover: Prover, boxes: Boxes, points: Array, weights: Array, random: np.random.Generator
) -> Boxes:
    """The best that some proved regions grow to. ``weights`` counts the points to be covered."""
    domain = prover.domain
    columns = _columns(prover.domain)
    if not len(boxes.low):
        return boxes

    # Some noise, from none to much, makes the regions differ.
    shares = _shares(domain, boxes, points, weights)
    noise = np.linspace(0, 0.5, len(shares))[:, None] * random.random(shares.shape)
    for condition in np.argsort(shares + noise, axis=1, kind="stable").T:
        _adopt_proved(prover, boxes, _without(domain, boxes, *np.divmod(condition, 2)))
    # A feature with no range left to it may yet have to be present.
    for column in columns[domain.has_codes[columns]]:
        every = np.full(len(boxes.low), column)
        _adopt_proved(prover, boxes, _without(domain, boxes, every, np.full(len(every), CODE)))
    covered = _admit(domain, boxes, points) @ weights
    return boxes.take(np.argsort(-covered, kind="stable")[:FINISHED])


def _edges(prover: Prover) -> dict[int, Array]:
    """For each feature with a range: its values, or some of the rows', evenly by share."""
    applicants = prover.problem.applicants
    found = {}
    for column in _columns(prover.domain).tolist():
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


def _shares(domain: Domain, boxes: Boxes, points: Array, weights: Array) -> Array:
    """For regions of one point: the share of the points that meets each of its two conditions."""
    shares = np.full((*boxes.low.shape, 2), weights.sum())
    columns = _columns(domain)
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


def _widen(prover: Prover, boxes: Boxes, edges: dict[int, Array]) -> None:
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


def _conditions(domain: Domain, box: Boxes) -> tuple[dict[str, Any], ...]:
    found = {}
    for column in np.flatnonzero(box.code[0] != ANY):
        name = domain.names[column]
        low, high, code = (part[0, column] for part in box)
        feature = domain.free[name]

        def shown(value: float, feature: Any = feature) -> Any:
            if isinstance(feature, Levelled):
                return feature.levels[int(value)]
            return int(value) if value % 1 == 0 else float(value)

        keys: dict[str, Any]
        if code >= 0:
            value = domain.codes(name)[code]
            keys = {"missing": True} if np.isnan(value) else {"in": [shown(value)]}
        elif feature.type == "category" or low == high and not isinstance(feature, Numeric):
            keys = {"in": [shown(low)] if low == high else list(map(shown, domain.levels(name)))}
        elif low == high and domain.low[column] < low < domain.high[column]:
            keys = {"in": [shown(low)]}
        else:
            keys = {"max": shown(high)} if high < domain.high[column] else {}
            keys = {"min": shown(low)} | keys if low > domain.low[column] or not keys else keys
        found[name] = {"feature": name} | keys
    return tuple(found[name] for name in domain.actions.features if name in found)
