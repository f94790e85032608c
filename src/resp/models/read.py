"""Read a fitted model's structure, and trust it only if it reproduces the model's output."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from resp.models.families import FAMILIES
from resp.models.preprocessing import Column, Encoder, Unreadable, flatten, look_up, trace
from resp.models.reading import EPSILON, Fitted, Reading
from resp.models.structure import Inputs, LinearModel, Structure

logger = logging.getLogger(__name__)

SHUFFLES = 2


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
    found = structure_or_reason(model, sample, target, threshold)
    return None if isinstance(found, str) else found


def structure_or_reason(
    model: Any, sample: pd.DataFrame, target: Any, threshold: float | None
) -> Structure | str:
    """Like :func:`read_model`, but for a black box it returns the reason."""
    try:
        return _read(model, sample, target, threshold)
    except Exception as error:  # The black-box search is always sound, whatever went wrong here.
        logger.info("Treating the model as a black box: %s", error)
        return str(error).partition("\n")[0].rstrip(".")


def _read(model: Any, sample: pd.DataFrame, target: Any, threshold: float | None) -> Structure:
    *steps, estimator = flatten(model)
    reader = look_up(FAMILIES, estimator)
    names = getattr(steps[0] if steps else estimator, "feature_names_in_", None)
    if names is not None and list(names) != [str(name) for name in sample.columns]:
        raise Unreadable("the sample's columns are not the model's")
    classes = list(estimator.classes_)
    if threshold is None and len(classes) != 2:
        raise Unreadable("with more than two classes, the decision is not one margin")
    position = classes.index(target)
    columns = trace(steps, [Column(name, True) for name in sample.columns])
    encoder = Encoder(tuple(steps), columns, by_name=names is not None)

    points, origin = _with_shuffles(sample)
    reading = reader(Fitted(estimator, encoder, encoder.transform(points), position))
    cut, slack = _cut_off(reading, threshold)
    structure = _shift(reading.structure, cut, slack)

    Z = structure.inputs(points)
    _check_sources(structure.inputs, Z, origin)
    margin = structure.margin(Z)
    tolerance = (
        structure.tolerance(np.abs(Z))
        if isinstance(structure, LinearModel)
        else structure.tolerance
    )
    own_margin = reading.own_score.astype(np.float64).reshape(len(Z)) - cut
    if not np.all(np.abs(margin - own_margin) <= tolerance):
        raise Unreadable("the model's scores differ from those we read")
    if threshold is None:
        approved = model.predict(encoder.raw(points)) == target
    else:
        probability = model.predict_proba(encoder.raw(points))[:, position].astype(np.float64)
        _check_link(reading, probability)
        approved = probability >= threshold
    if np.any(np.where(approved, margin < -tolerance, margin > tolerance)):
        raise Unreadable("the model's decisions differ from those we read")
    return structure


def _with_shuffles(sample: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The sample, then copies with each column shuffled; and the row that each cell came from."""
    generator, rows = np.random.default_rng(0), np.arange(len(sample))
    origin = {
        name: np.concatenate([rows, *(generator.permutation(rows) for _ in range(SHUFFLES))])
        for name in sample.columns
    }
    cells = {name: sample[name].take(at).reset_index(drop=True) for name, at in origin.items()}
    return pd.DataFrame(cells), origin


def _band(reading: Reading, probability: Any) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest score that rounding could turn into this probability."""
    error = 4 * reading.epsilon
    return reading.link(probability - error), reading.link(probability + error)


def _cut_off(reading: Reading, threshold: float | None) -> tuple[float, float]:
    """The score at which the decision flips, and how uncertain it is."""
    probability = 0.5 if threshold is None else float(threshold)
    low, high = _band(reading, probability)
    if not np.isfinite([low, high]).all():
        raise Unreadable("the threshold lies where probabilities round to 0 or 1")
    cut = float(reading.link(probability))
    return cut, float(max(high - cut, cut - low)) + 4 * EPSILON * abs(cut)


def _shift(structure: Structure, cut: float, slack: float) -> Structure:
    intercept = structure.intercept - cut
    if isinstance(structure, LinearModel):
        error = structure.absolute_error + slack + structure.relative_error * abs(cut)
        return replace(structure, intercept=intercept, absolute_error=error)
    error = structure.tolerance + slack + (len(structure.roots) + 1) * EPSILON * abs(cut)
    return replace(structure, intercept=intercept, tolerance=error)


def _check_sources(inputs: Inputs, Z: np.ndarray, origin: dict[str, np.ndarray]) -> None:
    """Each input must have been shuffled along with the column that we take for its source."""
    for index, name in enumerate(inputs.source):
        if not np.array_equal(Z[:, index], Z[origin[name], index]):
            raise Unreadable(f"an input depends on more than {name!r}")


def _check_link(reading: Reading, probability: np.ndarray) -> None:
    low, high = _band(reading, probability)  # NaN, and so no test, where it saturates
    score = reading.own_score.reshape(len(probability))
    # Some BLAS routines round the same row differently from call to call.
    slack = np.sqrt(reading.epsilon) * (1 + np.abs(score))
    if np.any((score < low - slack) | (score > high + slack)):
        raise Unreadable("the model's probabilities do not follow from its scores as we expect")
