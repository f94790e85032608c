"""Choose the principal reasons for each denial: the factors that counted most against it."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resp.arrays import unroll
from resp.engine.problem.sight import ReadModel
from resp.errors import DataError
from resp.frames import stacked
from resp.reports.accounting import Trades
from resp.reports.derived import helps_only_by_formula
from resp.reports.factors import Factors, within
from resp.reports.hybrids import Score
from resp.reports.record import table_fingerprint
from resp.reports.reference import Reference, model_decisions, reference_group
from resp.reports.scales import DECISIONS, Scales, found_scales, given_scales
from resp.reports.shortfall import Shortfalls, shortfalls
from resp.reports.signs import WRONG_SIGN, has_wrong_sign
from resp.result import Result

NO_RULE = -1  # in place of a knock-out's number, for a reason that is none
NEAR_TIE = 0.1  # of an applicant's whole shortfall: reasons so near may go in either order
UNCLEAR = "The principal reasons are an estimate, which is too rough to rank them for this row."
NO_REASON = "No principal reason was found."
UNCHECKED = "The reasons could not be checked, as the reference group holds nobody approved."
UNACCOUNTED = (
    "The reasons do not account for the denial: it would stand with the values that approved "
    "applicants have for them."
)
SCORED_ENOUGH = (
    "The score does not account for the denial: no higher a score is approved elsewhere. If a "
    "factor denies by itself, list it as automatic."
)
REVERSED = (
    "It names a factor that counted against the applicant by itself, but helped more through a "
    "derived feature. Make the two one group."
)
UNSCORED = "The model could not score this row, so only its knock-outs are named."
ONLY_DECISIONS = (
    "The model gives only decisions, so the principal reasons are estimated from those, and can "
    "differ from a count of its points. Pass the points or the probability as score=."
)


class Request(NamedTuple):
    """How the reasons are to be chosen."""

    factors: Factors
    k: int
    automatic: Collection[str]
    method: str
    attributions: pd.DataFrame | None
    reference: pd.DataFrame | None
    score: Score | None


class Principal(NamedTuple):
    """The reasons, with rows as positions in X, and why some rows need a person's review."""

    reasons: pd.DataFrame
    review: dict[int, str]
    record: dict[str, Any]
    warnings: list[str]


class _Ranking(NamedTuple):
    """For each applicant and factor, the shortfall where it is adverse, and otherwise NaN."""

    shortfall: np.ndarray
    method: np.ndarray  # for each applicant
    how: dict[str, str]
    doubts: np.ndarray  # for each applicant, why the ranking cannot be relied on, or an empty text


def principal_reasons(result: Result, request: Request, progress: bool | None) -> Principal:
    """Each failed knock-out, and for those whom the model itself denies, the shortfalls."""
    denied = np.flatnonzero(result.decision == "denied")
    names, rules = list(request.factors), _knock_outs(result, denied, request.factors)
    request = request._replace(factors=within(request.factors, result.classifier.columns))
    scales = given_scales(result, request.score)
    if request.reference is None:
        decisions = model_decisions(result, result.X, scales.scores[0])
        reference = reference_group(result, result.X, scales.scores[0], decisions)
        passed, failed = (each[denied] for each in decisions)
    else:
        reference = reference_group(result, request.reference, scales.scores[0])
        passed, failed = model_decisions(result, result.X.iloc[denied], scales.scores[0])
    rows = denied[failed]
    applicants = result.X.iloc[rows][list(result.classifier.columns)]
    if scales.name == DECISIONS:
        scales = found_scales(result, stacked(applicants, reference.everyone)) or scales

    warnings: list[str] = []
    if request.attributions is None:
        warnings += reference.doubts(request.method)
        ranking = _by_shortfall(result, applicants, reference, scales, request, progress)
        warnings += [ONLY_DECISIONS] * (scales.name == DECISIONS)
    else:
        ranking = _by_attributions(result, rows, reference, scales, request.attributions, request)
    named, causes = _shortlist(result, rows, applicants, reference, scales, ranking, request)

    is_knocked_out = (rules != NO_RULE).any(axis=1)
    review = np.where(is_knocked_out, np.where(passed, "", UNSCORED), NO_REASON).astype(object)
    review[failed] = [f"{a} {b}".strip() for a, b in zip(causes, ranking.doubts, strict=True)]
    record = {"principal_reasons": ranking.how, "reasons_measured_on": scales.name}
    record["reference"] = table_fingerprint(reference.everyone, labelled=False)
    scored = np.ix_(failed, np.array([names.index(name) for name in request.factors], dtype=int))
    reasons = _ranked(denied, names, rules, scored, named, ranking)
    by_row = dict(zip(denied.tolist(), review.tolist(), strict=True))
    return Principal(reasons, by_row, record, [] if passed.all() else warnings)


def _knock_outs(result: Result, denied: np.ndarray, factors: Factors) -> np.ndarray:
    """For each row and factor, the place among the knock-outs of the first one that it fails."""
    classifier, first = result.classifier, np.full((len(denied), len(factors)), NO_RULE)
    factor_of = {column: at for at, members in enumerate(factors.values()) for column in members}
    fails = classifier.fails(result.X.iloc[denied])
    for number, rule in reversed(list(enumerate(classifier.knock_outs))):
        first[fails[:, number], factor_of[rule.column]] = number
    return first


def _cells(result: Result) -> int:
    """The most numbers in one batch of hybrids, by the result's budget."""
    return int(result.classifier.memory_mb * 2**20 / 8)


def _by_shortfall(
    result: Result,
    applicants: pd.DataFrame,
    reference: Reference,
    scales: Scales,
    request: Request,
    progress: bool | None,
) -> _Ranking:
    """Someone who falls short of nothing among all applicants is compared with the cut-off."""
    values = np.full((len(applicants), len(request.factors)), np.nan)
    method, how = np.full(len(applicants), "", dtype=object), {}
    doubts = np.full(len(applicants), "", dtype=object)
    trees = None if scales.apart or not len(applicants) else _read_trees(result)
    for name in ["all", "cutoff"] if request.method == "all" else ["cutoff"]:
        left = np.flatnonzero(np.isnan(values).all(axis=1))
        if not len(left):
            break
        group = reference.everyone if name == "all" else reference.near_cutoff(scales.scores[0])
        if group.empty:
            break
        some = applicants.iloc[left]
        found = shortfalls(
            scales.scores, some, group, request.factors, progress, _cells(result), trees
        )
        is_unclear = _is_unclear(found, request.k)
        doubts[left] = reference.too_small(name) or np.where(is_unclear, UNCLEAR, "")
        values[left] = np.where(found.values > found.noise, found.values, np.nan)
        method[left], how[name] = name, f"{found.how}, against {len(group):,} applicants"
    return _Ranking(values, method, how, doubts)


def _read_trees(result: Result) -> ReadModel | None:
    if not len(result._problem):  # every denied row is invalid, so there was nothing to read on
        return None
    model = result._problem.model
    return model if isinstance(model, ReadModel) and model.trees else None


def _is_unclear(found: Shortfalls, k: int) -> np.ndarray:
    """Whether, for all that an estimate shows, a factor left out may far outweigh a named one."""
    place = np.argsort(-found.values, axis=1, kind="stable").argsort(axis=1)
    is_named = (found.values > found.noise) & (place < k)
    least_named = np.where(is_named, found.values - found.noise, np.inf).min(axis=1)
    least_named[is_named.sum(axis=1) < k] = 0  # there was room for another
    most_left_out = np.where(is_named, 0, found.values + found.noise).max(axis=1)
    adverse = found.values.clip(min=0).sum(axis=1)
    return np.asarray(most_left_out - least_named > NEAR_TIE * adverse) & is_named.any(axis=1)


def _by_attributions(
    result: Result,
    rows: np.ndarray,
    reference: Reference,
    scales: Scales,
    attributions: pd.DataFrame,
    request: Request,
) -> _Ranking:
    """Rank by the user's own attributions, in which a negative value counts against approval."""
    lines = _by_position(result, attributions)
    columns = [column for members in request.factors.values() for column in members]
    if absent := [column for column in columns if column not in lines.columns]:
        raise DataError(
            f"attributions has no column {absent[0]!r}. No factor may be left out: "
            "give 0 for one that is not scored."
        )
    numbers = lines.loc[rows, columns].apply(pd.to_numeric, errors="coerce").astype(float)
    for row, column in np.argwhere(~np.isfinite(numbers.to_numpy()))[:1]:
        place = f"row {result.X.index[rows[row]]}, column {columns[column]!r}"
        raise DataError(f"attributions has no number in {place}.")
    if has_wrong_sign(result, scales.scores[0], lines, reference.everyone):
        raise DataError(WRONG_SIGN)
    totals = [numbers[list(members)].sum(axis=1) for members in request.factors.values()]
    values = -np.column_stack(totals).astype(float)
    method = np.full(len(rows), "attributions", dtype=object)
    how = {"attributions": "given by the user"}
    return _Ranking(np.where(values > 0, values, np.nan), method, how, np.full(len(rows), ""))


def _by_position(result: Result, attributions: pd.DataFrame) -> pd.DataFrame:
    """The attributions on positions in X. Those of every denied row are among them."""
    index, denied = result.X.index, (result.decision == "denied").to_numpy()
    for rows in (np.ones(len(index), dtype=bool), denied, result.status != "approved"):
        if attributions.index.equals(index[rows]):
            return attributions.set_axis(np.flatnonzero(rows))
    labels = index[denied]
    if labels.is_unique and attributions.index.is_unique and labels.isin(attributions.index).all():
        return attributions.loc[labels].set_axis(np.flatnonzero(denied))
    raise DataError("attributions needs one line for each denied row, on the index of X.")


def _shortlist(
    result: Result,
    rows: np.ndarray,
    applicants: pd.DataFrame,
    reference: Reference,
    scales: Scales,
    ranking: _Ranking,
    request: Request,
) -> tuple[np.ndarray, np.ndarray]:
    """Which factors each notice names, and the cause for its review, if the model gives one."""
    adverse = ~np.isnan(ranking.shortfall)
    place = np.argsort(-ranking.shortfall, axis=1, kind="stable").argsort(axis=1)
    automatic = np.array([name in request.automatic for name in request.factors])
    named = adverse & ((place < request.k) | automatic)
    if reference.approved.empty or not len(rows):
        return named, np.where(named.any(axis=1), UNCHECKED, NO_REASON)

    approves, score = result.classifier.model_approves, scales.scores[0]
    trades = Trades(
        approves, score, applicants, reference.approved, request.factors, _cells(result)
    )
    alone = np.zeros_like(named)
    for factor in np.flatnonzero(automatic).tolist():
        alone[:, factor] = trades.denies_alone(factor)
    # A shortfall in a score that passed is no reason for the denial.
    passed = trades.scored_enough(alone) if scales.apart else np.zeros(len(named), dtype=bool)
    named = named & ~passed[:, None] | alone
    causes = np.select(
        [trades.approved_with(named), passed, named.any(axis=1)],
        ["", SCORED_ENOUGH, UNACCOUNTED],
        NO_REASON,
    )
    is_reversed = np.zeros(len(rows), dtype=bool)
    for some, members in zip(named.T, request.factors.values(), strict=True):
        is_reversed[some] |= helps_only_by_formula(
            result, score, rows[some], reference.everyone, members
        )
    return named, np.where(is_reversed & (causes == ""), REVERSED, causes)


def _ranked(
    denied: np.ndarray,
    factors: list[str],
    rules: np.ndarray,
    scored: tuple[np.ndarray, ...],
    named: np.ndarray,
    ranking: _Ranking,
) -> pd.DataFrame:
    """A line for each reason: the knock-outs, any with no shortfall, and then the largest.

    ``rules`` has a cell for each denied row and factor. The model's reasons fill the ``scored``.
    """
    is_knock_out = rules != NO_RULE
    is_reason, shortfall = is_knock_out.copy(), np.full(rules.shape, np.nan)
    method = np.full(rules.shape, "", dtype=object)
    is_reason[scored] |= named
    shortfall[scored] = np.where(named, ranking.shortfall, np.nan)
    method[scored] = ranking.method[:, None]
    method[np.isnan(shortfall)] = "automatic"
    method[is_knock_out] = "knock-out"

    keys = np.nan_to_num(-shortfall, nan=-np.inf), np.where(is_knock_out, rules, np.inf)
    order = np.lexsort((*keys, ~is_reason))
    line, place = unroll(is_reason.sum(axis=1))
    cells = line, order[line, place]
    return pd.DataFrame(
        {
            "row": denied[line],
            "rank": place + 1,
            "factor": np.array(factors, dtype=object)[cells[1]],
            "shortfall": shortfall[cells],
            "method": method[cells],
            "rule": rules[cells],
        }
    )
