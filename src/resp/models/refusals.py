"""Find the rows that a model refuses, so that they cannot stop the others."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from resp.arrays import Array
from resp.errors import ModelError
from resp.frames import plain, value_codes
from resp.lookalikes import how_to_convert
from resp.models.classifier import Classifier, TargetError

PROBES = 20  # rows tried alone before the fault is taken to be the model's

Attempt = Callable[[Array], object]  # works on some rows, or raises a ModelError


def error_from(attempt: Attempt, rows: Array) -> ModelError | None:
    try:
        attempt(rows)
    except TargetError:
        raise  # no row is to blame for that
    except ModelError as error:
        return error
    return None


def accepted_row(attempt: Attempt, rows: Array) -> int | None:
    """One row on which the attempt works, if any of an evenly spread few is."""
    probes = rows[:: len(rows) // PROBES + 1].tolist()
    return next((row for row in probes if not error_from(attempt, np.array([row]))), None)


def refused_rows(
    attempt: Attempt, rows: Array, alike: Callable[[int], Array] | None = None
) -> dict[int, ModelError]:
    """Halve the rows until each that fails stands alone. Those ``alike`` it fail with it."""
    refused: dict[int, ModelError] = {}
    waiting = [rows]
    while waiting:
        some = np.array([row for row in waiting.pop().tolist() if row not in refused], dtype=int)
        if not len(some) or (error := error_from(attempt, some)) is None:
            continue
        if len(some) > 1:
            waiting += np.array_split(some, 2)[::-1]
        else:
            refused |= dict.fromkeys((alike(int(some[0])) if alike else some).tolist(), error)
    return refused


def cause_of(error: ModelError) -> str:
    return str(error.__cause__ or error).partition("\n")[0].rstrip(".") + "."


def refusals(
    classifier: Classifier,
    question: Callable[[pd.DataFrame], Array],
    frame: pd.DataFrame,
    wrong: pd.DataFrame | None = None,
) -> dict[int, str]:
    """The cause for each row, by position, that the model refuses when asked the question.

    ``wrong`` marks cells that are known to be. If the model refuses sound rows and accepts
    none, the fault is not in a row, and this raises an error.
    """
    if error_from(lambda _: question(frame), np.arange(len(frame))) is None:
        return {}
    return _Inquiry(classifier, question, frame, wrong).causes()


class _Inquiry:
    """A cell is *suspect* if it is wrong, missing, infinite or a level that the model never saw."""

    def __init__(
        self,
        classifier: Classifier,
        question: Callable[[pd.DataFrame], Array],
        frame: pd.DataFrame,
        wrong: pd.DataFrame | None,
    ) -> None:
        self.classifier, self.question = classifier, question
        self.frame = frame = frame[
            [name for name in classifier.reads if name in frame]
        ].reset_index(drop=True)
        odd = frame.isna() | frame.isin([np.inf, -np.inf]) | classifier.unseen(frame)
        if wrong is not None:
            odd |= wrong.reindex(columns=frame.columns, fill_value=False).to_numpy()
        self.suspect = odd.to_numpy(dtype=bool)
        self._codes: dict[int, Array] = {}

    def causes(self) -> dict[int, str]:
        rows = np.arange(len(self.frame))
        sound = rows[~self.suspect.any(axis=1)]
        good = accepted_row(self._ask, sound if len(sound) else rows)
        if good is None and len(sound) and (error := error_from(self._ask, sound[:1])):
            raise ModelError(f"{error} {self._hint()}".strip()) from error.__cause__
        culprits: dict[int, list[int]] = {}

        def alike(row: int) -> Array:
            columns, same = self._culprits(row, good), rows == row
            # A sound value may be refused only in some company, so it speaks for no other row.
            if columns and self.suspect[row, columns].all():
                same = np.all([self._holds_same(row, j) for j in columns], axis=0)
            culprits.update(dict.fromkeys(rows[same].tolist(), columns))
            return rows[same]

        refused = refused_rows(self._ask, rows, alike)
        return {row: self._in_words(row, culprits[row], error) for row, error in refused.items()}

    def _ask(self, rows: Array) -> Array:
        return self.question(self.frame.iloc[rows].reset_index(drop=True))

    def _culprits(self, row: int, good: int | None) -> list[int]:
        """The column whose value spoils a row that is accepted; or with none, the suspects."""
        if good is None:
            return np.flatnonzero(self.suspect[row]).tolist()
        for j in np.argsort(~self.suspect[row], kind="stable").tolist():
            hybrid = self.frame.iloc[[good]].reset_index(drop=True)
            hybrid.isetitem(j, self.frame.iloc[[row], j].reset_index(drop=True))
            if error_from(lambda _: self.question(hybrid), np.zeros(1)):  # noqa: B023
                return [j]
        return []

    def _holds_same(self, row: int, j: int) -> Array:
        if j not in self._codes:
            self._codes[j] = value_codes(self.frame.iloc[:, j])
        return self._codes[j] == self._codes[j][row]

    def _in_words(self, row: int, columns: list[int], error: ModelError) -> str:
        cells = [(self.frame.columns[j], self.frame.iat[row, j]) for j in columns]
        held = [f"no {n}" if pd.isna(v) is True else f"{n} = {plain(v)!r}" for n, v in cells]
        which = f"a row with {', '.join(held)}" if held else "this row"
        return f"The model cannot decide {which}: {cause_of(error)}"

    def _hint(self) -> str:
        """Name the columns whose type the model is unlikely to take, with a way to convert each."""
        hints = []
        for name, column in self.frame.items():
            is_number = pd.api.types.is_numeric_dtype(column)
            if not is_number and name not in self.classifier.levels and column.notna().any():
                value = plain(column.dropna().iloc[0])
                remedy = how_to_convert(name, value) or (
                    f"is no number. If the model was fitted on numbers there, use "
                    f"pd.to_numeric(X[{name!r}]); if on levels, X[{name!r}].astype('category'); "
                    "if not on that column at all, drop it."
                )
                hints.append(f"The column {name!r} is {column.dtype}, and {value!r} {remedy}")
        return " ".join(hints[:3])
