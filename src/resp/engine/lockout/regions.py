"""Short rules inside which every possible applicant is fixed.

The idea of a confined region is that of Lawless et al. (2025). Here each begins as one fixed
row's own values. Its conditions are dropped, the rarest first, and the rest are widened, for as
long as the proof holds. Of many such regions, the one that adds the most fixed rows is taken.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from resp import progress
from resp.actions.features import Levelled, Numeric
from resp.arrays import Array, distinct
from resp.engine.lockout.conditions import ANY, Boxes, codes_of
from resp.engine.lockout.confined import Prover
from resp.engine.lockout.domain import Domain
from resp.engine.lockout.growth import alone, edges_of, shares_of, widened, without_conditions
from resp.frames import as_frame

SEEDS = 48  # regions that are grown for each one that is taken
FINISHED = 8  # the regions whose ranges are then widened to the last
WORK = 5  # times Budget.nodes, for all regions together
# A simple region has few conditions, and adds a share of the fixed rows.
MOST_CONDITIONS = 5
LEAST_SHARE = 0.1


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
    prover: Prover, fixed: Array, k: int, seed: int, show: bool | None, simple: bool
) -> list[Region]:
    """Up to ``k`` regions, which may have to be ``simple``. ``fixed`` marks the prover's rows."""
    most = MOST_CONDITIONS if simple else math.inf
    nodes = prover.problem.budget.nodes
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
    pool = alone(domain, points[:0])
    regions = []
    edges = edges_of(prover)
    left = counts.astype(float)
    hopeful = np.ones(len(points), dtype=bool)
    for _ in progress.bar(range(k), show, desc="Regions", leave=False):
        # Each gets half of the work that is left, so the first ones do not depend on k. Simple
        # ones are few, and get a small share each.
        prover.limit = prover.nodes + (nodes if simple else (WORK * nodes - prover.nodes) / 2)
        if (weights := left * hopeful).any():
            size = min(SEEDS // 2, int(np.count_nonzero(weights)))
            drawn = random.choice(len(points), size, replace=False, p=weights / weights.sum())
            # Those furthest from approval leave the most room around them.
            seeds = np.union1d(drawn, deepest_first[weights[deepest_first] > 0][:size])
            is_proved = prover.proves(boxes := alone(domain, points[seeds]))
            hopeful[seeds[~is_proved]] = False
            grown = _grown(prover, boxes.take(is_proved), points, left, random, edges, most)
            pool = _joined(pool, grown)
        inside = _admit(domain, pool, points)
        added = inside @ left
        if simple and added.max(initial=0) < LEAST_SHARE * fixed.sum():
            break
        if not added.any():
            continue
        best = np.lexsort(((pool.code != ANY).sum(axis=1), -added))[0]
        box = pool.take(np.array([best]))
        covered = int(inside[best] @ counts), int(added[best])
        regions.append(Region(_conditions(domain, box), *covered, domain, box))
        left[inside[best]] = 0
    return regions


def _grown(
    prover: Prover,
    seeds: Boxes,
    points: Array,
    weights: Array,
    random: np.random.Generator,
    edges: dict[int, Array],
    most: float,
) -> Boxes:
    """The best that some proved regions grow to. ``weights`` counts the points to be covered."""
    domain = prover.domain
    if not len(seeds.low):
        return seeds
    # Some noise, from none to much, makes the regions differ.
    shares = shares_of(domain, seeds, points, weights)
    noise = np.linspace(0, 0.5, len(shares))[:, None] * random.random(shares.shape)
    order = np.argsort(shares + noise, axis=1, kind="stable")

    def shorten(some: Array) -> Boxes:
        return without_conditions(prover, seeds.take(some), order[some], most)

    short = _as_work_allows(prover, shorten, np.arange(len(order)), share=2 / 3)
    best = np.argsort(-(_admit(domain, short, points) @ weights), kind="stable")[:FINISHED]
    return _as_work_allows(prover, lambda some: widened(prover, short.take(some), edges), best, 1)


def _as_work_allows(
    prover: Prover, grow: Callable[[Array], Boxes], waiting: Array, share: float
) -> Boxes:
    """Grow the first region, and then as many as seem to fit into a share of the work left."""
    before = prover.nodes
    allowed = share * (prover.limit - before)
    grown = grow(waiting[:1])
    done = 1
    while len(some := waiting[done : int(done * allowed / (prover.nodes - before + 1))]):
        grown = _joined(grown, grow(some))
        done += len(some)
    return grown


def _joined(first: Boxes, second: Boxes) -> Boxes:
    return Boxes(*map(np.vstack, zip(first, second, strict=True)))


def _admit(domain: Domain, boxes: Boxes, points: Array) -> Array:
    columns = np.intersect1d(domain.columns, np.flatnonzero((boxes.code != ANY).any(axis=0)))
    return boxes.admit(columns, points[:, columns], codes_of(domain, columns, points[:, columns]))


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
