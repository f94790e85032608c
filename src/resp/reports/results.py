"""A result as one line for each applicant, for a spreadsheet or another program."""

from collections import defaultdict
from typing import Any

import pandas as pd

from resp.groups import Groups
from resp.reports.attributions.task import check_count
from resp.reports.ids import doubt_ids
from resp.reports.options import options_by_row
from resp.reports.phrases import Phrases
from resp.reports.wording import Wording, with_arguments
from resp.result import Result


def results_table(
    result: Result,
    k: int = 4,
    *,
    groups: Groups | None = None,
    wording: Wording | None = None,
    margin: float = 0.0,
) -> pd.DataFrame:
    """Lay a result out with one line for each row of ``X``, in its order.

    Parameters
    ----------
    result : Result
        From :func:`resp.explain`.
    k : int
        The most reasons to give.
    groups, wording, margin
        As in :func:`draft_notices`, which then lists the same changes in the same words, from
        the easiest.

    Returns
    -------
    pandas.DataFrame
        ``row`` and ``status``; the most responsive factors as ``reason_1`` and so on, each with
        its ``score_`` and the smallest approved ``change_`` in words; for a row with none, the
        cheapest ``joint_change`` found and whether it is ``proven_cheapest``; the ``evidence``;
        and the model's ``decision``.
    """
    check_count(k, "k")
    result._check_model()
    doubt_ids(result)
    phrases = Phrases(result.actions, with_arguments(wording, groups), result.X.columns)
    lines: dict[int, dict[str, Any]] = defaultdict(dict)
    for position, options in options_by_row(result, k, phrases, margin).items():
        for rank, (action, option) in enumerate(options, start=1):
            if action.feature is None:
                proven = "yes" if action.proven_cheapest else "no"
                lines[position] = {"joint_change": option.text, "proven_cheapest": proven}
            else:
                lines[position] |= {
                    f"reason_{rank}": action.feature,
                    f"score_{rank}": float(f"{action.score:.4g}"),
                    f"change_{rank}": option.text,
                }
    ranked = [f"{kind}_{rank + 1}" for kind in ("reason", "score", "change") for rank in range(k)]
    columns = [*ranked, "joint_change", "proven_cheapest"]
    table = pd.DataFrame(list(lines.values()), list(lines))
    table = table.reindex(range(len(result.X)), columns=columns)
    table.insert(0, "row", result.X.index.to_flat_index())
    table.insert(1, "status", result.status.array)
    return table.assign(evidence=result.evidence.array, decision=result.decision.array)
