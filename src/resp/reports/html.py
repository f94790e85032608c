"""One self-contained page about a result. It fetches nothing, and its one script only searches."""

import base64
import hashlib
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resp.engine.findings import steps_caveat
from resp.errors import DataError
from resp.frames import as_frame, lines_of
from resp.reports.attributions.task import check_count
from resp.reports.audit import Audit, group_of_rows, status_by_group
from resp.reports.derived import formulas_of
from resp.reports.ids import as_text
from resp.reports.letter import PAGES, Letter
from resp.reports.locked_out import locked_out
from resp.reports.notices import Notices, draft_notices
from resp.reports.options import options_by_row
from resp.reports.phrases import Phrases
from resp.reports.record import policy_in_words
from resp.result import STATUSES, Result

LIMIT = 500
MOST_GROUPS = 50
_MOST_BARS = 10
_IN_PYTHON = "resp.reports.draft_notices(result) has every notice, and the whole review list."


def html_report(
    result: Result, *, title: str = "Recourse report", limit: int = LIMIT, **options: Any
) -> str:
    """Write a page with charts, a review list, draft notices and the run's record.

    Parameters
    ----------
    result : Result
        From :func:`resp.explain`.
    title : str
        The page's heading. Like all other text from you or your data, it is escaped.
    limit : int
        The most notices to show, those for review first. Every chart and table counts all rows.
    **options
        ``by`` compares groups, by status and by the cost of their cheapest actions: it is a column,
        as in :func:`status_by_group`. ``audit`` shows an :class:`Audit`
        of the reasons that are given today. ``lockout=False`` leaves out the regions
        and obstacles of the fixed rows, which can take longer than all the rest. The other options
        go to :func:`draft_notices`.

    Returns
    -------
    str
        The page. Save it as UTF-8.
    """
    check_count(limit, "limit", least=0)
    by, audit = options.pop("by", None), options.pop("audit", None)
    lockout = options.pop("lockout", True)
    if not isinstance(audit, Audit | None):
        raise DataError(f"audit is a {type(audit).__name__}. Give what audit_reasons returns.")
    groups = None if by is None else checked_groups_of(result.X, by)
    notices = draft_notices(result, **options)
    reference = options.get("reference")
    reference = None if reference is None else as_frame(reference, "reference")
    return report_page(result, notices, title, limit, _IN_PYTHON, groups, audit, lockout, reference)


def checked_groups_of(X: pd.DataFrame, by: Any) -> pd.Series:
    """Each row's group, on X's index, if they are few enough to compare."""
    groups = group_of_rows(X, by).set_axis(X.index)
    if (count := groups.nunique()) > MOST_GROUPS:
        raise DataError(
            f"The report compares at most {MOST_GROUPS} groups, and {groups.name or 'by'!r} has "
            f"{count:,} values. Cut it into bands first."
        )
    return groups


def report_page(
    result: Result,
    notices: Notices,
    title: str,
    limit: int,
    elsewhere: str,
    groups: pd.Series | None,
    audit: Audit | None,
    lockout: bool,
    reference: pd.DataFrame | None,
) -> str:
    """The report for these notices. ``elsewhere`` says where those past the limit are."""
    phrases = Phrases(result.actions, notices._wording, result.X.columns)
    responsive = _responsive(result, phrases)
    to_review = (notices.table["review"] != "").to_numpy()
    shown = np.sort(np.argsort(~to_review, kind="stable")[:limit])
    undecided = np.flatnonzero(result.decision == "not decided")
    labels = result.X.index.to_flat_index()
    is_asked = lockout and result.status.isin(["fixed", "undetermined"]).any()
    locked = locked_out(result, phrases, reference) if is_asked else None
    features = result.actions.table().to_dict("index")
    script = PAGES.get_template("search.js").render()
    return PAGES.get_template("report.html").render(
        title=title,
        language=phrases.wording.language,
        policy=policy_in_words(result, phrases),
        n_rows=len(result.X),
        n_denied=len(notices.table),
        n_review=to_review.sum(),
        n_stale=((result.decision == "approved") & (result.status == "invalid")).sum(),
        n_undecided=len(undecided),
        counts=notices.table["status"].value_counts().to_dict(),
        statuses=STATUSES,
        principal=_commonest(notices.reasons["label"]),
        responsive=_commonest(_offered(result, notices, phrases)),
        locked=locked,
        steps_caveat=steps_caveat(result.actions.features),
        most_lines=_MOST_BARS,
        groups=None if groups is None else _compared(result, groups, phrases),
        audit=None if audit is None else _audited(audit),
        applicants=_applicants(result, notices, shown, responsive),
        undecided=[(as_text(labels[at]), result.evidence.iloc[at]) for at in undecided[:limit]],
        elsewhere=elsewhere,
        mutable={name: features[name] for name in result.actions.mutable},
        derived={name: features[name] for name in formulas_of(result.actions)},
        constraints=[each.sentence(result.actions.label) for each in result.actions.constraints],
        rules=[rule.clause() for rule in result.classifier.knock_outs],
        record=notices.record,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _responsive(result: Result, phrases: Phrases) -> pd.DataFrame:
    """Every responsive factor of every row, by position."""
    found = result._reasons(max(1, len(phrases.factors)), phrases.factors)
    labels = {name: phrases.label(name) for name in phrases.factors}
    return found.assign(label=found["feature"].map(labels))


def _offered(result: Result, notices: Notices, phrases: Phrases) -> pd.Series:
    """A label for each of the reasons that the results table gives."""
    options = options_by_row(result, notices.record["reasons"], phrases, notices.record["margin"])
    factors = (action.feature for each in options.values() for action, _ in each)
    return pd.Series([phrases.label(name) for name in factors if name is not None])


class _Applicant(NamedTuple):
    """What the page holds of one notice."""

    id: str
    anchor: str
    status: str
    review: str
    codes: str
    evidence: str
    letter: Letter
    scores: list[tuple[str, float]]


def _applicants(
    result: Result, notices: Notices, shown: np.ndarray, responsive: pd.DataFrame
) -> list[_Applicant]:
    """For the notices at these places in their table."""
    positions = np.flatnonzero(result.decision == "denied")[shown].tolist()
    scores = defaultdict(list)
    for position, label, score in lines_of(responsive, "position", "label", "score"):
        scores[position].append((label, score))
    lines = lines_of(notices.table.iloc[shown], "row", "status", "review", "codes")
    evidence = result.evidence.tolist()
    return [
        _Applicant(
            as_text(row),
            f"notice-{position + 1}",
            status,
            review,
            codes,
            evidence[position],
            notices._letters[at],
            scores[position],
        )
        for (row, status, review, codes), at, position in zip(lines, shown, positions, strict=True)
    ]


def _compared(result: Result, groups: pd.Series, phrases: Phrases) -> dict[str, Any]:
    shares = status_by_group(result, groups)
    lines = {
        as_text(group): part.set_index("status").to_dict("index")
        for group, part in shares.groupby("group", sort=False)
    }
    cheapest = result.reset_index().cheapest()
    names = groups.astype(object).fillna("(missing)").map(as_text).to_numpy()
    costs = {
        name: (len(some), *some["cost"].quantile([0.25, 0.5, 0.75]), (some["n_features"] > 1).sum())
        for name, some in cheapest.groupby(names[cheapest["row"].to_numpy(int)])
    }
    return {"name": phrases.label(groups.name or "group"), "lines": lines, "costs": costs}


def _audited(audit: Audit) -> dict[str, Any]:
    useful = (audit.reasons["score"] > 0).groupby(audit.reasons["reason"], sort=False)
    by_code = useful.agg(["size", "sum"]).sort_values("size", ascending=False, kind="stable")
    return {
        "n_rows": len(audit.rows),
        "n_told": (audit.rows["n_reasons"] > 0).sum(),
        "counts": audit._counts(),
        "codes": list(by_code.itertuples()),
    }


def _commonest(texts: pd.Series) -> list[tuple[str, int]]:
    return sorted(texts.value_counts().items(), key=lambda bar: (-bar[1], bar[0]))[:_MOST_BARS]
