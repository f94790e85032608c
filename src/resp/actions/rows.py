"""The plain method's input and output: between a table and the numbers of a program."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from resp import dtypes
from resp.actions.action_set import ActionSet
from resp.errors import ActionSetError, DataError, ModelError
from resp.frames import check_columns, table_of
from resp.precision import CLEARANCE, ROUNDING

Model = Callable[[pd.DataFrame], Any]


class Rows:
    """A table of applicants, with each feature's value as a number. Levels count 0, 1, 2."""

    def __init__(self, actions: ActionSet, X: pd.DataFrame) -> None:
        _check_input(actions, X)
        self._features = features = actions.features
        self._cells = dtypes.bare_columns(X)
        columns = [self._cells[name] for name in features]
        values, self._wrong, frozen = dtypes.encode(columns, list(features.values()), len(X))
        self._values = np.where(frozen, None, values)  # type: ignore[call-overload]

    def start(self, position: int) -> dict[str, float | None]:
        """None stands for a missing value or a special code, which never moves."""
        start = dict(zip(self._features, self._values[position], strict=True))
        for (name, feature), is_wrong in zip(
            self._features.items(), self._wrong[position], strict=True
        ):
            if is_wrong:
                raise DataError(f"{self._cells[name][position]} is no value of {name!r}.")
            is_hidden = feature.unit < CLEARANCE * ROUNDING * abs(start[name] or 0)
            if is_hidden and feature.mutable and feature.unit and not feature.whole:
                raise DataError(f"The steps of {name!r} are too small beside its value.")
        return start

    def table(self, position: int, changes: pd.DataFrame) -> pd.DataFrame:
        """One applicant with each line of new values put in. A gap leaves the value as it is."""
        copies = np.full(len(changes), position)
        columns = {name: cells.take(copies) for name, cells in self._cells.items()}
        for name in changes.columns:
            new = changes[name].to_numpy()
            changed = ~np.isnan(new)
            feature = self._features[name]
            widened = dtypes.widen(columns[name], feature)
            columns[name] = dtypes.with_values(widened, changed, new[changed], feature)
        return table_of(columns, len(changes))


def ask(approves: Model, table: pd.DataFrame) -> np.ndarray:
    if not callable(approves):
        raise ModelError("approves must be a function, such as lambda X: model.predict(X) == 1.")
    if not len(table):
        return np.zeros(0, dtype=bool)
    answers = approves(table.reset_index(drop=True))
    if isinstance(answers, pd.Series) and set(answers.index) == set(range(len(answers))):
        answers = answers.sort_index()  # the function may have reordered the rows
    answers = np.asarray(answers)
    if answers.shape != (len(table),) or not all(isinstance(a, bool) for a in answers.tolist()):
        raise ModelError(
            f"approves must return True or False for each row, not {answers.tolist()!r:.40}. "
            "Compare the model's output, as in model.predict(X) == 1."
        )
    return answers.astype(bool)


def _check_input(actions: ActionSet, X: pd.DataFrame) -> None:
    if not isinstance(actions, ActionSet):
        raise ActionSetError(f"actions must be an ActionSet, not a {type(actions).__name__}.")
    for name, feature in actions.features.items():
        if feature.formulas:
            raise ActionSetError(f"{name!r} has a formula, which is not covered. Use resp.explain.")
    check_columns(X, list(actions.features), by="the action set")
