"""The ids by which a person finds an applicant."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from resp.errors import warn
from resp.reports.remembered import remembered
from resp.result import Result

BLANK = "The row has no id."
REPEATED = "Another row has the same id."


def as_text(label: Any) -> str:
    """An id or another cell as it was typed: 12 and not 12.0, and nothing for a missing one."""
    if isinstance(label, int | str):
        return str(label).strip()
    if isinstance(label, tuple):
        return " / ".join(map(as_text, label))
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return "" if pd.isna(label) is True else str(label).strip()


def doubt_ids(result: Result) -> None:
    """Warn of ids by which a notice could reach the wrong person, or nobody."""
    for message in remembered(result, "ids", [], lambda: list(_doubts(result.X.index))):
        warn(message)


def id_faults(index: pd.Index) -> list[str]:
    """For each row, why a letter with its id might go astray, or else an empty text."""
    ids = list(map(as_text, index.tolist()))
    counts = Counter(ids)
    return [BLANK if not text else REPEATED * (counts[text] > 1) for text in ids]


def _doubts(index: pd.Index) -> Iterator[str]:
    ids = list(map(as_text, index.tolist()))
    counts = Counter(ids)
    if blank := counts.pop("", 0):
        yield (
            f"The id is blank in {blank:,} of {len(ids):,} rows, first in the table's row "
            f"{ids.index('') + 1:,}. Give each applicant an id."
        )
    if repeated := [text for text in ids if counts[text] > 1]:
        yield (
            f"The id is repeated in {len(repeated):,} of {len(ids):,} rows, first as "
            f"{repeated[0]!r}, so a notice could reach the wrong person. Give each its own."
        )
