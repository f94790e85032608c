"""What the report says of the fixed rows: what stands in their way, and any simple rule."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.actions.constraints import Condition
from resp.engine.lockout.regions import Region
from resp.errors import RespError
from resp.frames import row_hashes
from resp.reports.factors import within
from resp.reports.options import rows_at
from resp.reports.phrases import Phrases, Row
from resp.result import Result

REGIONS = 3
SAMPLE = 400  # fixed rows whose obstacles are sought, which gives a share to within 5 points

Need = tuple[Row, Row]  # a row, and the values that it would need in one factor's columns


class Obstacle(NamedTuple):
    """A factor, how many of the sampled rows it holds back, and a typical one of those."""

    label: str
    rows: int
    has: str
    needs: str
    change: str


class WordedRegion(NamedTuple):
    clauses: list[str]
    rows: int
    added: int  # those that no earlier region covers


class LockedOut(NamedTuple):
    """``why_not`` replaces all."""

    obstacles: list[Obstacle] = []
    regions: list[WordedRegion] = []
    n_sampled: int = 0
    n_without: int = 0
    n_unsure: int = 0
    gap: str = ""
    why_not: str = ""
    why_no_regions: str = ""


def locked_out(result: Result, phrases: Phrases, reference: pd.DataFrame | None) -> LockedOut:
    sampled = _sampled(result)
    try:
        found = result._obstacles(sampled, result.X if reference is None else reference)
    except RespError as error:
        return LockedOut(why_not=str(error))
    by_factor: dict[str, list[Need]] = defaultdict(list)
    for row, needs in zip(
        rows_at(result.X, sampled.tolist()).values(), found["needs"], strict=True
    ):
        for factor, columns in within(phrases.factors, needs).items():
            by_factor[factor].append((row, {name: needs[name] for name in columns}))
    obstacles = [_obstacle(phrases, *each) for each in by_factor.items()]
    locked = LockedOut(
        sorted(obstacles, key=lambda each: (-each.rows, each.label)),
        n_sampled=len(found),
        n_without=sum(not each for each in found["features"]),
        n_unsure=(~found["minimal"] & found["features"].map(bool)).sum(),
        gap=_gap_in_words(result, found["gap"]),
    )
    try:
        regions = result._lockout.regions(REGIONS, simple=True)
    except RespError as error:
        return locked._replace(why_no_regions=str(error))
    return locked._replace(regions=[_worded(each, phrases) for each in regions])


def _sampled(result: Result) -> np.ndarray:
    """The positions of some fixed rows, whatever their order and the seed."""
    fixed = np.flatnonzero(result.status == "fixed")
    hashes = row_hashes(result.X.iloc[fixed][sorted(result.classifier.reads, key=str)])
    in_order = fixed[np.argsort(hashes, kind="stable")]
    return in_order[np.linspace(0, len(fixed) - 1, min(SAMPLE, len(fixed))).astype(int)]


def _obstacle(phrases: Phrases, factor: str, people: list[Need]) -> Obstacle:
    """The example is one of those who need the commonest kind of change."""
    by_kind: dict[tuple[object, ...], list[Need]] = defaultdict(list)
    for need in people:
        distance = phrases.distance(*need)
        by_kind[(*need[1], distance > 0) if distance else _in_words(phrases, need)].append(need)
    alike = max(by_kind.values(), key=len)
    is_amount = bool(phrases.distance(*alike[0]))
    typical = _most_typical(alike) if is_amount else alike[0]
    change = phrases.difference(*typical) if is_amount else ""
    return Obstacle(phrases.label(factor), len(people), *_in_words(phrases, typical), change)


def _in_words(phrases: Phrases, need: Need) -> tuple[str, str]:
    row, needs = need
    return phrases.held(needs, row), phrases.held(needs, {**row, **needs})


def _most_typical(people: list[Need]) -> Need:
    """The one nearest to the median both in the amount held, and in the change needed."""
    (name,) = people[0][1]
    ranks = pd.DataFrame([(row[name], needs[name] - row[name]) for row, needs in people]).rank()
    off_middle = (ranks - ranks.mean()) ** 2
    return people[off_middle.sum(axis=1).argmin()]


def _gap_in_words(result: Result, gaps: pd.Series) -> str:
    """The median gap, where the cut-off has a unit that people know."""
    if not len(gaps) or np.isinf(gap := gaps.median()):
        return ""
    if result.min_points is not None:
        return f"{gap:,.3g} points" if gap < 100 else f"{gap:,.0f} points"
    is_chance = result.classifier.scale()[0] == "probability"
    return f"{100 * gap:.1f} percentage points" * is_chance


def _worded(region: Region, phrases: Phrases) -> WordedRegion:
    clauses = [
        f"{phrases.label(each['feature'])} is missing"
        if "missing" in each
        else phrases.condition(Condition(**each))
        for each in region.conditions
    ]
    return WordedRegion(clauses, region.rows, region.added)
