"""A result as one line for each applicant, for a spreadsheet or another program."""

from typing import Any

import numpy as np
import pandas as pd

from resp.reports.phrases import Phrases
from resp.result import Result


def results_table(result: Result, k: int = 4) -> pd.DataFrame:
    """Lay a result out with one line for each row of ``X``, in its order.

    Parameters
    ----------
    result : Result
        From :func:`resp.explain`.
    k : int
        The most reasons to give.

    Returns
    -------
    pandas.DataFrame
        ``row`` and ``status``; the most responsive features as ``reason_1`` and so on, each with
        its ``score_`` and the smallest approved ``change_`` in words; for a joint row, the cheapest
        ``joint_change`` found and whether it is ``proven_cheapest``; and the ``evidence``.
    """
    by_position = result.reset_index()
    phrases = Phrases(result.actions)
    lines: list[dict[str, Any]] = [{} for _ in range(len(result.X))]
    for line in by_position.advice(k).itertuples():
        text = phrases.action(result.X, line.row, {line.column: line.suggested}, line.also)
        warning = "; a larger change can be denied again" if line.denied_again else ""
        lines[line.row] |= {
            f"reason_{line.rank}": line.feature,
            f"score_{line.rank}": float(f"{line.score:.4g}"),
            f"change_{line.rank}": text + warning,
        }
    for line in by_position.take(np.flatnonzero(result.status == "joint")).cheapest().itertuples():
        lines[line.row] |= {
            "joint_change": phrases.action(result.X, line.row, line.changes, line.also),
            "proven_cheapest": "yes" if line.optimal else "no",
        }
    ranked = [f"{kind}_{rank + 1}" for kind in ("reason", "score", "change") for rank in range(k)]
    table = pd.DataFrame(lines, columns=[*ranked, "joint_change", "proven_cheapest"])
    table.insert(0, "row", result.X.index.to_flat_index())
    table.insert(1, "status", result.status.astype(str).to_numpy())
    return table.assign(evidence=result.evidence.to_numpy())
