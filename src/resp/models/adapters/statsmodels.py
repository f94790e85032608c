"""A fitted logit of statsmodels, with a column of ones or from a formula."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from resp.errors import ModelError
from resp.models.adapters.base import Adapter, Candidates, TwoClasses
from resp.models.columns import Column, rough
from resp.models.preprocessing import OwnStep, Unreadable, as_float64, is_exactly
from resp.models.reading import Fitted, Reading, weighted_sum

MODELS = [
    "statsmodels.discrete.discrete_model.BinaryResultsWrapper",
    "statsmodels.discrete.discrete_model.L1BinaryResultsWrapper",
    "statsmodels.genmod.generalized_linear_model.GLMResultsWrapper",
]
CONSTANTS = ("const", "Intercept")
_LEVEL = re.compile(r"\[([^\[]*)\]$")
_LITERAL = re.compile(r"True|False|-?(0|[1-9]\d*)(\.\d+)?")
_WORD = re.compile(r"""["']([^"']+)["']|([^\W\d]\w*)""")


class StatsModels(Adapter):
    needs_categoricals = False

    @property
    def _model(self) -> Any:
        return getattr(self.estimator, "model", None)

    def as_classifier(self) -> Any:
        if self._model is not None:
            _check_can_predict(self._model)
        kinds = {kind.__name__ for kind in type(self._model).__mro__}
        is_binomial = type(getattr(self._model, "family", None)).__name__ == "Binomial"
        is_binary = "BinaryModel" in kinds and "MultinomialModel" not in kinds
        if not is_binary and not is_binomial:
            return self.estimator
        return TwoClasses(self._predict, _classes(self._model))

    def points(self) -> Callable[[Any], Any] | None:
        return self._predict if super().points() else None

    def _predict(self, X: Any) -> Any:
        return self.estimator.predict(
            X if _formula(self._model) else Design(self.estimator).transform(X)
        )

    def names(self) -> list[str] | None:
        if formula := _formula(self._model):
            frame = getattr(self._model.data, "frame", None)
            words = _words(formula.partition("~")[2])
            return None if frame is None else [name for name in frame.columns if name in words]
        names = _without_constant(self._model)
        # An array's columns are given these names, but a DataFrame's may bear them too.
        is_default = names == [f"x{i + 1}" for i in range(len(names))]
        return None if not names or is_default and _fitted_on_array(self._model) else names

    def categories(self, columns: Sequence[Any], candidates: Candidates) -> dict[Any, pd.Index]:
        frame = self._model.data.frame if _formula(self._model) else {}
        return {
            name: pd.Index(frame[name].dropna().unique().tolist(), dtype=object)
            for name in columns
            if name in frame and not pd.api.types.is_numeric_dtype(frame[name])
        }

    def n_inputs(self) -> int | None:
        return None if _formula(self._model) else len(_without_constant(self._model)) or None

    def has_log_odds(self) -> bool:
        return _is_logit(self._model)

    def content(self) -> tuple[str, list[Any]] | None:
        if not hasattr(self.estimator, "params"):
            return None
        kind = type(getattr(getattr(self._model, "family", None), "link", self._model)).__name__
        return "statsmodels", [kind, self._model.exog_names, np.asarray(self.estimator.params)]


def _check_can_predict(model: Any) -> None:
    if model.exog_names is None:
        raise ModelError(
            "This statsmodels result lost the names of its columns to remove_data. Fit it again, "
            "and call its summary() before you remove the data, which keeps them."
        )
    for kind in ("offset", "exposure"):  # predict leaves these out without a word
        if (values := getattr(model, kind, None)) is not None and np.ptp(np.asarray(values)):
            raise ModelError(
                f"This statsmodels result was fitted with an {kind} for each row, and X cannot "
                f"supply that. Give a function of X that passes {kind}= to predict, and set "
                "threshold."
            )


def _classes(model: Any) -> list[Any]:
    """A formula makes a column of each level of an outcome, and the model predicts the first."""
    names = np.atleast_1d(model.endog_names).tolist()
    levels = [found[1] for name in names if (found := _LEVEL.search(name))]
    if not _formula(model) or len(levels) != 2:
        return [0, 1]
    if all(_LITERAL.fullmatch(level) for level in levels):
        levels = list(map(ast.literal_eval, levels))
    return levels[::-1]


def _is_constant(model: Any) -> list[bool]:
    """For each term, whether it is the column of ones. The name alone does not say."""

    def is_ones(at: int) -> bool:
        if model.exog is None:  # after remove_data
            return bool(at == model.data.const_idx)
        return bool((model.exog[:, at] == 1).all())

    names = getattr(model, "exog_names", None) or ()
    return [name in CONSTANTS and is_ones(at) for at, name in enumerate(names)]


def _fitted_on_array(model: Any) -> bool:
    is_pandas = type(model.data).__name__ == "PandasData"  # if the outcome or the columns were
    return not is_pandas or isinstance(model.data.orig_exog, np.ndarray)


def _formula(model: Any) -> str | None:
    formula = getattr(model, "formula", None)
    return None if formula is None else str(formula)


def _words(text: str) -> set[str]:
    return {quoted or bare for quoted, bare in _WORD.findall(text)}


def _without_constant(model: Any) -> list[str]:
    return [model.exog_names[at] for at, is_ones in enumerate(_is_constant(model)) if not is_ones]


def _is_logit(model: Any) -> bool:
    link = getattr(getattr(model, "family", None), "link", None)
    is_logit = is_exactly(model, "statsmodels.discrete.discrete_model.Logit")
    return is_logit or is_exactly(link, "statsmodels.genmod.families.links.Logit")


@dataclass(frozen=True)
class Design(OwnStep):
    """The matrix that the weights multiply."""

    results: Any

    def transform(self, X: Any) -> np.ndarray:
        model = self.results.model
        if _formula(model):
            return as_float64(self.results._transform_predict_exog(X)[0])
        design = np.ones((len(X), len(model.exog_names)))
        design[:, np.logical_not(_is_constant(model))] = as_float64(X)
        return design

    def follow(self, columns: list[Column]) -> list[Column]:
        model, rest, outputs = self.results.model, iter(columns), []
        by_name = {column.source: column for column in columns}
        for term, is_ones in zip(model.exog_names, _is_constant(model), strict=True):
            if is_ones:
                outputs.append(Column(columns[0].source, smooth=True, scale=np.nan))
            elif not _formula(model):
                outputs.append(next(rest))
            elif (name := re.sub(r"""^Q\(["'](.*)["']\)$""", r"\1", term)) in by_name:
                outputs.append(by_name[name])
            elif len(named := _words(re.sub(r"\[.*?\]", "", term)) & set(by_name)) == 1:
                outputs += rough([by_name[named.pop()]])
            else:
                raise Unreadable(f"the term {term} mixes columns")
        return outputs


def read(fitted: Fitted) -> Reading:
    results, design = fitted.estimator, Design(fitted.estimator)
    if not _is_logit(results.model):
        raise Unreadable("of statsmodels, only a logit is read")
    weights = np.asarray(results.params, dtype=float)
    encoder = fitted.encoder.then(design, design.follow(fitted.encoder.columns))
    own = results.model.predict(weights, design.transform(fitted.example), which="linear")
    structure = weighted_sum(fitted._replace(encoder=encoder), weights, 0.0)
    return Reading(structure, fitted.sign() * own)
