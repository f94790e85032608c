"""The applicants with whom a denied one is compared."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from resp.errors import DataError, ModelError
from resp.models.refusals import refusals
from resp.reports.hybrids import Score
from resp.result import Result

NEAR_CUTOFF = 0.1  # the share of approved applicants who count as just above the cut-off
FEWEST_ROWS = 50  # their mean is then good to a seventh of a standard deviation
FEWEST_APPROVED = 10
REMEDY = (
    "Give past applicants, approved and denied, to the notices or the report as reference= "
    "(in the command, --reference)."
)


class Reference(NamedTuple):
    """Those whom the model can score, in its columns, and those whom it approves by itself."""

    everyone: pd.DataFrame
    approved: pd.DataFrame

    def near_cutoff(self, score: Score) -> pd.DataFrame:
        """The tenth of the approved with the lowest scores, and those tied with them."""
        if self.approved.empty:
            return self.approved
        scores = np.asarray(score(self.approved))
        return self.approved[scores <= np.sort(scores)[math.ceil(NEAR_CUTOFF * len(scores)) - 1]]

    def too_small(self, method: str) -> str:
        """Why reasons by this method cannot be relied on, or else an empty text."""
        needed = round(FEWEST_APPROVED / NEAR_CUTOFF) if method == "cutoff" else FEWEST_APPROVED
        if len(self.everyone) >= FEWEST_ROWS and len(self.approved) >= needed:
            return ""
        return (
            f"The reference group is too small: it needs {max(FEWEST_ROWS, needed)} applicants "
            f"with {needed} approved, and has {len(self.everyone):,} with {len(self.approved):,}."
        )

    def doubts(self, method: str) -> Iterator[str]:
        if self.approved.empty:
            yield (
                f"The reference group holds nobody approved, among {len(self.everyone):,}, so the "
                "principal reasons may be wrong or absent, and every notice is listed for review. "
                f"{REMEDY}"
            )
        elif doubt := self.too_small(method):
            yield f"{doubt} The notices that rest on it are held for review. {REMEDY}"


def reference_group(
    result: Result,
    people: pd.DataFrame,
    score: Score,
    decisions: tuple[np.ndarray, np.ndarray] | None = None,
) -> Reference:
    """``decisions`` are the people's :func:`model_decisions`, if they are known."""
    columns = list(result.classifier.columns)
    if absent := [column for column in columns if column not in people.columns]:
        raise DataError(f"The reference applicants have no column {absent[0]!r}.")
    people = people[columns]
    approved, denied = decisions or model_decisions(result, people, score)
    return Reference(people[approved | denied], people[approved])


def model_decisions(
    result: Result, people: pd.DataFrame, score: Score
) -> tuple[np.ndarray, np.ndarray]:
    """Whom the model approves and denies, knock-outs apart. One that it cannot score is neither."""

    def question(frame: pd.DataFrame) -> np.ndarray:
        approved = result.classifier.model_approves(frame)
        score(frame)
        return approved

    scorable, approved = np.ones(len(people), dtype=bool), np.zeros(len(people), dtype=bool)
    try:
        approved[:] = question(people)
    except ModelError:
        scorable[list(refusals(result.classifier, question, people))] = False
        approved[scorable] = question(people[scorable])
    return approved, scorable & ~approved
