"""Read a fitted model's structure, and trust it only if it reproduces the model's output."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from resp.dtypes import bare_columns
from resp.errors import raise_if_fatal
from resp.frames import table_of
from resp.models.adapters import adapter_for
from resp.models.classifier import Classifier
from resp.models.columns import Column
from resp.models.families import FAMILIES
from resp.models.preprocessing import Encoder, Unreadable, look_up, trace
from resp.models.reading import EPSILON, Fitted, Reading
from resp.models.structure import Inputs, LinearModel, Structure
from resp.models.wrappers import CutOff, opened
from resp.precision import LARGEST_DERIVED

logger = logging.getLogger(__name__)

T = TypeVar("T")
SHUFFLES = 2
# For a model that approves no one. Too low a cut-off is sound, and a huge one drowns the scores.
OUT_OF_REACH = 1e6


def read_model(
    model: Any, sample: pd.DataFrame, target: Any, threshold: float | None
) -> Structure | None:
    """Read a model as a weighted sum or a sum of trees, if that can be done exactly.

    Parameters
    ----------
    model : object
        A fitted classifier or pipeline.
    sample : DataFrame
        Rows to check the reading on, with the model's columns in the model's order.
    target : object
        The class that means approval.
    threshold : float or None
        The least probability of ``target`` that approves. With None, ``predict`` decides.

    Returns
    -------
    LinearModel, TreeModel or None
        None if the model must be treated as a black box. The reason is logged at level INFO.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"income": [1, 2, 3, 4]})
    >>> tree = read_model(DecisionTreeClassifier().fit(X, [0, 0, 1, 1]), X, 1, None)
    >>> tree.margin(tree.inputs(X))
    array([-0.5, -0.5,  0.5,  0.5])
    """
    found = read_or_reason(
        lambda: read_structure(Classifier(model, sample, target, threshold), sample)
    )
    if isinstance(found, str):
        logger.info("The model is neither a weighted sum nor a sum of trees: %s", found)
        return None
    return found


def read_or_reason(read: Callable[[], T]) -> T | str:
    """What is read, or else why nothing is."""
    try:
        return read()
    except Exception as error:  # The black-box search is always sound, whatever went wrong here.
        raise_if_fatal(error)
        return str(error).partition("\n")[0].rstrip(".")


def read_structure(classifier: Classifier, sample: pd.DataFrame) -> Structure:
    """Like :func:`read_model`, but it raises an error where that gives None."""
    n_classes, side = len(classifier.classes), classifier.side
    steps, estimator, cut_off = opened(classifier.model, classifier.cut_off(), side)
    reader = look_up(FAMILIES, estimator)
    if list(sample.columns) != classifier.columns:
        raise Unreadable("the sample's columns are not the model's")
    if cut_off.response == "label" and n_classes != 2:
        raise Unreadable("with more than two classes, the decision is not one margin")
    columns = trace(steps, [Column(name, True) for name in sample.columns])
    encoder = Encoder(tuple(steps), columns, by_name=not classifier.takes_arrays)

    points, origin = with_shuffles(sample)
    example = encoder.transform(points)
    reading = reader(Fitted(estimator, encoder, example, side, n_classes))
    cut, slack = _score_at(cut_off, reading)
    structure = _shift(reading.structure, cut, slack)

    if mixing := [each.step for each in structure.inputs.origins if each.others]:
        raise Unreadable(f"{mixing[0]} may mix columns")

    Z = structure.inputs(points)
    check_sources(structure.inputs, Z, origin)
    margin = structure.margin(Z)
    tolerance = (
        structure.tolerance(np.abs(Z))
        if isinstance(structure, LinearModel)
        else structure.tolerance
    )
    own_margin = reading.own_score.astype(np.float64).reshape(len(Z)) - cut
    if not np.all(np.abs(margin - own_margin) <= tolerance):
        raise Unreadable("the model's scores differ from those we read")
    if cut_off.response == "probability":
        probabilities = adapter_for(estimator).as_classifier().predict_proba(example)
        _check_link(reading, probabilities[:, side].astype(np.float64))
    if cut_off.response == "decision":
        decision = estimator.decision_function(example) * (1 if side else -1)
        if np.any(np.abs(reading.per_decision * decision - cut - margin) > 2 * tolerance):
            raise Unreadable("the model's decision_function differs from the scores we read")
    if cut_off.response == "points" and np.any(
        np.abs(classifier.score(points.copy()) - cut - margin) > tolerance
    ):
        raise Unreadable("the model's points differ from those we read")
    approved = classifier.model_approves(points.copy())
    if np.any(np.where(approved, margin < -tolerance, margin > tolerance)):
        raise Unreadable("the model's decisions differ from those we read")
    return structure


def with_shuffles(sample: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The sample, then copies with each column shuffled; and the row that each cell came from."""
    generator, rows = np.random.default_rng(0), np.arange(len(sample))
    origin = {
        name: np.concatenate([rows, *(generator.permutation(rows) for _ in range(SHUFFLES))])
        for name in sample.columns
    }
    cells = {name: column.take(origin[name]) for name, column in bare_columns(sample).items()}
    return table_of(cells, len(rows) * (1 + SHUFFLES)), origin


def _band(reading: Reading, probability: Any) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest score that rounding could turn into this probability."""
    error = 4 * reading.epsilon
    return reading.link.score(probability - error), reading.link.score(probability + error)


def _score_at(cut_off: CutOff, reading: Reading) -> tuple[float, float]:
    """The score at which the decision flips, and how uncertain it is."""
    response, low, high, _ = cut_off
    if np.isinf(low):  # a calibrator that approves everyone, or no one
        return (OUT_OF_REACH if low > 0 else -LARGEST_DERIVED), 0.0
    if response == "decision":
        low *= reading.per_decision
        high *= reading.per_decision
    cut = (low + high) / 2
    if response in ("label", "probability"):
        cut = reading.link.score(cut)
        low, high = float(_band(reading, low)[0]), float(_band(reading, high)[1])
        if not np.isfinite([low, high]).all():
            raise Unreadable("the threshold lies where probabilities round to 0 or 1")
    rounding = 4 * (EPSILON if response in ("label", "probability") else reading.epsilon) * abs(cut)
    return float(cut), float(max(high - cut, cut - low) + rounding)


def _shift(structure: Structure, cut: float, slack: float) -> Structure:
    intercept = structure.intercept - cut
    if isinstance(structure, LinearModel):
        error = structure.absolute_error + slack + structure.relative_error * abs(cut)
        return replace(structure, intercept=intercept, absolute_error=error)
    error = structure.tolerance + slack + (len(structure.roots) + 1) * EPSILON * abs(cut)
    return replace(structure, intercept=intercept, tolerance=error)


def check_sources(inputs: Inputs, Z: np.ndarray, origin: dict[str, np.ndarray]) -> None:
    """Each input must have been shuffled along with the column that we take for its source."""
    for index, (name, *others) in enumerate(each.sources for each in inputs.origins):
        if not others and not np.array_equal(Z[:, index], Z[origin[name], index]):
            raise Unreadable(f"an input depends on more than {name!r}")


def _check_link(reading: Reading, probability: np.ndarray) -> None:
    low, high = _band(reading, probability)  # NaN, and so no test, where it saturates
    score = reading.own_score.reshape(len(probability))
    # Some BLAS routines round the same row differently from call to call.
    slack = np.sqrt(reading.epsilon) * (1 + np.abs(score))
    if np.any((score < low - slack) | (score > high + slack)):
        raise Unreadable("the model's probabilities do not follow from its scores as we expect")
