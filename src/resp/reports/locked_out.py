"""What the report says of the fixed rows: which kinds of people, and what stands in their way."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.actions.constraints import Condition
from resp.engine.lockout.regions import Region
from resp.errors import RespError
from resp.frames import row_hashes
from resp.reports.factors import holding
from resp.reports.phrases import Phrases
from resp.result import Result

REGIONS = 3
SAMPLE = 200  # fixed rows whose obstacles are sought, which gives a share to within 7 points


class WordedRegion(NamedTuple):
    clauses: list[str]
    rows: int
    added: int  # those that no earlier region covers


class LockedOut(NamedTuple):
    """``obstacles`` has a label for each factor of each sampled row. ``why_not`` replaces all."""

    regions: list[WordedRegion]
    obstacles: pd.Series
    n_sampled: int = 0
    n_without: int = 0
    n_unsure: int = 0
    why_not: str = ""
    why_no_regions: str = ""


def locked_out(result: Result, phrases: Phrases, reference: pd.DataFrame | None) -> LockedOut:
    try:
        found = result._obstacles(_sampled(result), result.X if reference is None else reference)
    except RespError as error:
        return LockedOut([], pd.Series(), why_not=str(error))
    factors = (name for each in found["features"] for name in holding(phrases.factors, each))
    locked = LockedOut(
        [],
        pd.Series(list(map(phrases.label, factors))),
        n_sampled=len(found),
        n_without=sum(not each for each in found["features"]),
        n_unsure=(~found["minimal"] & found["features"].map(bool)).sum(),
    )
    try:
        return locked._replace(regions=[_worded(each, phrases) for each in result.regions(REGIONS)])
    except RespError as error:
        return locked._replace(why_no_regions=str(error))


def _sampled(result: Result) -> np.ndarray:
    """The positions of some fixed rows, whatever their order and the seed."""
    if len(fixed := np.flatnonzero(result.status == "fixed")) <= SAMPLE:
        return fixed
    hashes = row_hashes(result.X.iloc[fixed][sorted(result.classifier.reads, key=str)])
    in_order = fixed[np.argsort(hashes, kind="stable")]
    return in_order[np.linspace(0, len(fixed) - 1, SAMPLE).astype(int)]


def _worded(region: Region, phrases: Phrases) -> WordedRegion:
    clauses = [
        f"{phrases.label(each['feature'])} is missing"
        if "missing" in each
        else phrases.condition(Condition(**each))
        for each in region.conditions
    ]
    return WordedRegion(clauses, region.rows, region.added)
