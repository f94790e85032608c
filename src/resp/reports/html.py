"""One self-contained page about a result: no script, and nothing fetched from elsewhere."""

from typing import Any

import jinja2
import numpy as np
import pandas as pd

from resp.reports.notices import SENTENCES, draft_notices
from resp.reports.principal import denied_lines
from resp.result import STATUSES, Result

_MOST_BARS = 10


def html_report(
    result: Result, *, title: str = "Recourse report", limit: int = 500, **options: Any
) -> str:
    """Write a page with charts, a review list, draft notices and the run's record.

    Parameters
    ----------
    result : Result
        From :func:`resp.explain`.
    title : str
        The page's heading. Like all other text from you or your data, it is escaped.
    limit : int
        The most applicants to list. The charts of statuses and of responsive features count all.
    **options
        Passed to :func:`draft_notices`.

    Returns
    -------
    str
        The page. Save it as UTF-8.
    """
    by_position = result.reset_index()
    status = by_position.status.astype(str)
    denied = np.flatnonzero(status != "approved")
    shown = denied[:limit]
    if (given := options.get("attributions")) is not None:
        options["attributions"] = denied_lines(result, given).iloc[:limit].set_axis(shown)
    if options.get("reference") is None:
        options["reference"] = result.X
    notices = draft_notices(by_position.take(shown), **options)

    label = result.actions.label
    responsive = by_position.reasons(k=max(1, len(result.actions.features)))
    responsive["text"] = responsive["feature"].map(label)
    labels = result.X.index.to_flat_index()
    applicants = [
        {
            "label": labels[row],
            "status": status[row],
            "review": review,
            "reasons": notices.reasons["text"][notices.reasons["row"] == row].tolist(),
            "changes": notices.changes["text"][notices.changes["row"] == row].tolist(),
            "scores": responsive[responsive["row"] == row][["text", "score"]].to_numpy(),
            "evidence": result.evidence.iloc[row],
        }
        for row, review in zip(shown, notices.table["review"], strict=True)
    ]
    unexplained = status.index.isin(notices.review["row"])
    review = np.flatnonzero(status.isin(["fixed", "undetermined", "invalid"]) | unexplained)

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("resp.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("report.html").render(
        title=title,
        n_rows=len(status),
        n_denied=len(denied),
        counts={name: int((status == name).sum()) for name in STATUSES},
        meanings=STATUSES,
        principal=_commonest(notices.reasons["text"]),
        responsive=_commonest(responsive["text"]),
        n_review=len(review),
        review={
            name: [labels[row] for row in review[:limit] if status[row] == name]
            for name in STATUSES
        },
        limit=limit,
        applicants=applicants,
        said=SENTENCES | dict(options.get("sentences") or {}),
        mutable=result.actions.table().loc[list(result.actions.mutable)].to_dict("index"),
        constraints=[constraint.sentence() for constraint in result.actions.constraints],
        record=notices.record | {"rows": len(status)},
    )


def _commonest(texts: pd.Series) -> list[tuple[str, int]]:
    return sorted(texts.value_counts().items(), key=lambda bar: (-bar[1], bar[0]))[:_MOST_BARS]
