"""Choose the principal reasons for each denial: the factors that counted most against it."""

import math
import os
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from resp.actions import OneHot, Thermometer
from resp.errors import DataError, ModelError
from resp.frames import as_frame
from resp.groups import checked_groups
from resp.models.adapters import adapter_for
from resp.models.pipelines import steps_of
from resp.models.refusals import refusals
from resp.reports.shortfall import Score, log_odds, shortfalls
from resp.result import Result

Factors = Mapping[str, Sequence[str]]

COLUMNS = ["row", "rank", "factor", "shortfall", "method"]
NEAR_CUTOFF = 0.1  # the share of approved applicants who count as just above the cut-off


def factors_of(result: Result, groups: Factors | None) -> dict[str, list[str]]:
    """The model's columns by factor: the user's groups, then each encoding, then the rest."""
    columns = list(result.classifier.columns)
    factors = checked_groups(groups, result.X.columns)
    # A group becomes a reason on a notice, so it must have columns, and a name of its own.
    for name, members in factors.items():
        if not members:
            raise DataError(f"The group {name!r} must be a list of columns, not {members!r}.")
        if name in columns and name not in members:
            raise DataError(f"The group {name!r} has the name of a column outside it. Rename it.")
    taken = {member for members in factors.values() for member in members}
    encodings = [c for c in result.actions.constraints if isinstance(c, OneHot | Thermometer)]
    for members in sorted(list(encoding.features) for encoding in encodings):
        if taken.isdisjoint(members):
            name = _shared_name(members)
            is_free = name and name not in factors and name not in columns
            factors[name if is_free else " / ".join(members)] = members
            taken.update(members)
    factors |= {column: [column] for column in columns if column not in taken}
    read = {name: [c for c in factors[name] if c in columns] for name in sorted(factors)}
    return {name: members for name, members in read.items() if members}


def _shared_name(members: list[str]) -> str:
    """``housing`` for ``housing_rent`` and ``housing_own``."""
    stem = os.path.commonprefix(members).rpartition("_")[0]
    return stem.removesuffix("_is").removesuffix("_geq").removesuffix("_leq")


def denied_lines(result: Result, attributions: pd.DataFrame) -> pd.DataFrame:
    """The attributions of the denied rows, in their order."""
    attributions = as_frame(attributions, "attributions")
    denied = (result.status != "approved").to_numpy()
    labels = result.X.index[denied]
    if attributions.index.equals(result.X.index):
        return attributions[denied]
    if attributions.index.equals(labels):
        return attributions
    if labels.is_unique and attributions.index.is_unique and labels.isin(attributions.index).all():
        return attributions.loc[labels]
    raise DataError("attributions needs one line for each denied row, on the index of X.")


def from_attributions(result: Result, attributions: pd.DataFrame, factors: Factors) -> pd.DataFrame:
    """Rank by the user's own attributions, in which a negative value counts against approval."""
    lines = denied_lines(result, attributions)
    columns = [column for members in factors.values() for column in members]
    if absent := [column for column in columns if column not in lines.columns]:
        raise DataError(
            f"attributions has no column {absent[0]!r}. No factor may be left out: "
            "give 0 for one that is not scored."
        )
    numbers = lines[columns].apply(pd.to_numeric, errors="coerce").astype(float)
    for row, column in np.argwhere(~np.isfinite(numbers.to_numpy()))[:1]:
        place = f"row {lines.index[row]}, column {columns[column]!r}"
        raise DataError(f"attributions has no number in {place}.")
    values = -np.column_stack([numbers[list(members)].sum(axis=1) for members in factors.values()])
    denied = np.flatnonzero(result.status != "approved")
    return _ranked(denied, values, values > 0, factors, "attributions")


def from_shortfalls(
    result: Result, method: str, reference: pd.DataFrame, factors: Factors, score: Score | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Rank by shortfall. Also returns how the shortfalls of each method were computed."""
    columns, reference = list(result.classifier.columns), as_frame(reference, "reference")
    if absent := [column for column in columns if column not in reference.columns]:
        raise DataError(f"The reference applicants have no column {absent[0]!r}.")
    rows = np.flatnonzero(result.status != "approved")
    rows = rows[_scorable(result, result.X.iloc[rows])]
    reference = reference[_scorable(result, reference)][columns]
    scales = _scales(result, score)

    parts, how = [], {}
    for name in ["all", "cutoff"] if method == "all" else ["cutoff"]:
        if not len(rows) or reference.empty:
            break
        group = reference if name == "all" else _near_cutoff(result, reference, scales[0])
        if group.empty:
            break
        found = shortfalls(scales, result.X.iloc[rows][columns], group, factors, result.seed)
        adverse = found.values > found.noise
        parts.append(_ranked(rows, found.values, adverse, factors, name))
        how[name] = f"{found.how}, against {len(group):,} applicants"
        rows = rows[~adverse.any(axis=1)]
    return pd.concat(parts) if parts else pd.DataFrame(columns=COLUMNS), how


def shortlist(ranked: pd.DataFrame, k: int, automatic: Collection[str]) -> pd.DataFrame:
    """Each row's first ``k`` factors, and any adverse factor that denies by itself."""
    kept = ranked[(ranked["rank"] <= k) | ranked["factor"].isin(list(automatic))]
    kept = kept.sort_values(["row", "rank"], ignore_index=True)
    return kept.assign(rank=kept.groupby("row").cumcount() + 1)


def _ranked(
    rows: np.ndarray, values: np.ndarray, adverse: np.ndarray, factors: Factors, method: str
) -> pd.DataFrame:
    line, factor = np.nonzero(adverse)
    names = np.array(list(factors), dtype=object)
    found = pd.DataFrame(
        {"row": rows[line], "factor": names[factor], "shortfall": values[line, factor]}
    ).sort_values(["row", "shortfall", "factor"], ascending=[True, False, True])
    return found.assign(rank=found.groupby("row").cumcount() + 1, method=method)[COLUMNS]


def _scorable(result: Result, frame: pd.DataFrame) -> np.ndarray:
    """Which rows the model can score."""
    refused = refusals(result.classifier, result.classifier.score, frame)
    return ~np.isin(np.arange(len(frame)), list(refused))


def _scales(result: Result, score: Score | None) -> list[Score]:
    """The scales on which to measure a shortfall, the model's own first."""
    if score is not None:
        return [lambda frame: _checked(result.classifier.call(score, frame))]
    model, plain = result.model, result.classifier.score
    if not hasattr(model, "predict_proba"):
        returns_probability = result.threshold is not None
        return [plain, log_odds(plain)] if returns_probability else [plain]
    has_link = adapter_for(steps_of(model)[-1]).has_log_odds()
    return [log_odds(plain)] if has_link else [plain, log_odds(plain)]


def _checked(points: np.ndarray) -> np.ndarray:
    values = points.astype(float)
    if not np.isfinite(values).all():
        raise ModelError("score must return one finite number for each row of its DataFrame.")
    return values


def _near_cutoff(result: Result, reference: pd.DataFrame, score: Score) -> pd.DataFrame:
    """The tenth of the approved applicants with the lowest scores, and those tied with them."""
    approved = reference[result.classifier.approves(reference)]
    if approved.empty:
        return approved
    scores = np.asarray(score(approved))
    return approved[scores <= np.sort(scores)[math.ceil(NEAR_CUTOFF * len(scores)) - 1]]
