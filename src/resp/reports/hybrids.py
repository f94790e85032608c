"""Hybrids: rows that take some factors from an applicant, and the rest from someone else.

A derived feature is a factor like any other. A hybrid takes its value whole, and does not work it
out from the parts, so the blame falls on the input that the model scores.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from resp.dtypes import bare_columns
from resp.frames import distinct_in_fixed_order, distinct_rows, stacked, table_of
from resp.reports.factors import Factors

Score = Callable[[pd.DataFrame], np.ndarray]

BATCH_CELLS = 2_000_000


class Pool:
    """The distinct rows of both tables, in an order that does not depend on the tables' own.

    ``applicants`` and ``reference`` hold places among the ``n`` rows, each once. ``inverse`` gives
    each line of the first table its place in ``applicants``. A batch holds at most ``cells``.
    """

    def __init__(
        self,
        applicants: pd.DataFrame,
        reference: pd.DataFrame,
        factors: Factors,
        cells: int = BATCH_CELLS,
    ) -> None:
        self.cells = min(cells, BATCH_CELLS)
        columns = sorted(column for members in factors.values() for column in members)
        both = stacked(applicants, reference[applicants.columns])
        first, place = distinct_in_fixed_order(both[columns])
        self._cells = {name: cells.take(first) for name, cells in bare_columns(both).items()}
        self._factors = factors
        self.factor_of = {name: j for j, members in enumerate(factors.values()) for name in members}
        self.n = len(first)
        self.d = len(factors)
        self.applicants, self.inverse = np.unique(place[: len(applicants)], return_inverse=True)
        self.reference, counts = np.unique(place[len(applicants) :], return_counts=True)
        self.n_reference = len(reference)
        self.weights = counts / len(reference)

    @cached_property
    def codes(self) -> np.ndarray:
        """Rows with the same code for a factor hold the same values in its columns."""
        by_factor = ([self._cells[name] for name in each] for each in self._factors.values())
        return np.column_stack([distinct_rows(columns, self.n)[1] for columns in by_factor])

    def score(self, score: Score, sources: np.ndarray) -> np.ndarray:
        """Score hybrids. ``sources[..., j]`` is the row that each takes factor ``j`` from."""
        flat = sources.reshape(-1, self.d)
        size = max(1, self.cells // len(self._cells))
        scores = [np.empty(0)]
        for start in range(0, len(flat), size):
            scores.append(np.asarray(score(self.hybrids(flat[start : start + size])), dtype=float))
        return np.concatenate(scores).reshape(sources.shape[:-1])

    def hybrids(self, sources: np.ndarray) -> pd.DataFrame:
        columns = {
            name: cells.take(sources[:, self.factor_of[name]])
            for name, cells in self._cells.items()
        }
        return table_of(columns, len(sources))

    def whole(self, places: np.ndarray) -> np.ndarray:
        """The sources of rows that take every factor from themselves."""
        return np.repeat(places[..., None], self.d, axis=-1)
