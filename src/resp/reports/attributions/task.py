"""What SHAP and LIME both start from: a model, its distinct rows and a background."""

from typing import Any

import numpy as np
import pandas as pd

from resp.errors import DataError, ModelError
from resp.frames import (
    as_frame,
    check_columns,
    distinct_in_fixed_order,
    row_hashes,
    stacked,
    value_codes,
)
from resp.models.adapters import adapter_for
from resp.models.answers import in_row_order
from resp.models.classifier import Classifier
from resp.models.refusals import refusals


class Task:
    """A model and the rows to explain, with a numeric code for every value.

    shap and lime shuffle matrices of numbers. Codes let them shuffle any table, while the
    model still gets the strings, categories and missing values that it was fitted on.
    """

    def __init__(self, model: Any, X: pd.DataFrame, background: pd.DataFrame, target: Any):
        X, background = as_frame(X), as_frame(background, "background")
        self.model, self.X = model, X
        _refuse_regressor(model)
        self.classifier = Classifier(model, X, target)
        self.columns = self.classifier.columns
        check_columns(background, [], by="the model", name="background")
        if missing := [column for column in self.columns if column not in background.columns]:
            raise DataError(f"background lacks columns that the model reads: {missing}.")
        if not len(background):
            raise DataError("The background has no rows. Pass the training rows.")
        self.is_function = not hasattr(model, "predict")
        if not self.is_function and not self.classifier.has_scores:
            raise ModelError("Attributions need a model with predict_proba or decision_function.")

        first, self._copies = distinct_in_fixed_order(X[self.columns])
        self.rows = X[self.columns].iloc[first]
        # The background comes first, so that its codes do not depend on the rows to explain.
        self.table = stacked(background[self.columns], self.rows)
        self.n_background = len(background)
        self.codes = np.column_stack([value_codes(column) for _, column in self.table.items()])
        self._examples = [np.unique(codes, return_index=True)[1] for codes in self.codes.T]

    def decode(self, matrix: np.ndarray, numbers: frozenset[int] = frozenset()) -> pd.DataFrame:
        """The frame that a matrix of codes stands for. Columns in `numbers` hold plain values."""
        columns = {}
        for j, (name, column) in enumerate(self.table.items()):
            if j in numbers:
                columns[name] = pd.Series(matrix[:, j])
            else:
                examples = self._examples[j][matrix[:, j].astype(int)]
                columns[name] = column.take(examples).reset_index(drop=True)
        return pd.DataFrame(columns)

    def score(self, frame: pd.DataFrame) -> np.ndarray:
        """The model's output, which is higher nearer to approval."""
        scores = in_row_order(self.model if self.is_function else self.classifier.score, frame)
        if scores.shape not in ((len(frame),), (len(frame), 1)) or scores.dtype.kind not in "biuf":
            raise ModelError(
                f"Attributions need one number for each row, but {len(frame)} rows gave "
                f"{scores.dtype} values of shape {scores.shape}. "
                "Return the probability of approval, or a number of points."
            )
        if not np.isfinite(scores).all():
            raise ModelError("The model returned NaN or infinity, so it cannot be explained.")
        return scores.astype(float).ravel()

    def check_scorable(self, rows: pd.DataFrame) -> None:
        """Name the cell, if the model refuses one of the rows."""
        if not self.is_function:
            for cause in refusals(self.classifier, self.classifier.score, rows).values():
                raise DataError(f"{cause} Leave such rows out of X and the background.")

    def row_seeds(self, seed: int) -> list[int]:
        """A seed for each distinct row, which no other row of the batch can affect."""
        mixed = (np.random.SeedSequence([seed, int(row)]) for row in row_hashes(self.rows))
        return [int(sequence.generate_state(1)[0]) for sequence in mixed]

    def spread(self, values: np.ndarray) -> pd.DataFrame:
        """A frame like X, from one line of values for each distinct row."""
        # Rounding turns float noise into the zeros and ties that it stands for.
        rounded = values[self._copies].round(12) + 0.0
        frame = pd.DataFrame(rounded, index=self.X.index, columns=self.columns)
        return frame.reindex(columns=self.X.columns, fill_value=0.0)


def _refuse_regressor(model: Any) -> None:
    classes = getattr(adapter_for(model).as_classifier(), "classes_", None)
    if hasattr(model, "get_params") and (classes is None or not len(classes)):
        raise ModelError(
            f"This {type(model).__name__} has no classes_. Fit it first; or, if it is a regressor, "
            "give a function in its place, such as model.predict."
        )


def check_count(value: object, name: str, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise DataError(f"{name} must be a whole number of at least {least}, not {value!r}.")
