"""Open the models that only hand a decision on, and carry the cut-off through to the one inside."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from resp.arrays import Array, from_order, to_order
from resp.models.adapters.optbinning import SCORECARD, Bins
from resp.models.preprocessing import Unreadable, entry_for, flatten
from resp.precision import LARGEST_DERIVED, LONG_ROUNDING

PROBES = 256  # at a time, in looking for the response at which a calibrator's decision flips


class CutOff(NamedTuple):
    """Approval begins where a model's ``response`` for the target is from ``low`` to ``high``.

    The response is "probability", "decision" for ``decision_function``, "points", or "label"
    where the model has its own cut-off. Exactly at the cut-off, ``passes`` has the last word. It
    takes the response for the second class, as a calibrator gives it.
    """

    response: str
    low: float = 0.5
    high: float = 0.5
    passes: Callable[[Array], Array] | None = None


class Opened(NamedTuple):
    steps: list[Any]
    estimator: Any
    cut_off: CutOff


def at_least(response: str, value: float, side: int) -> CutOff:
    """The response for the class at this place is at least the value."""
    return CutOff(response, value, value, lambda second: _for(side, response, second) >= value)


def _for(side: int, response: str, value: Any) -> Any:
    """Turn the second class's response into that of either class, or back."""
    return value if side else 1 - value if response == "probability" else -value


def opened(model: Any, cut_off: CutOff, side: int, calibrators: bool = True) -> Opened:
    """The transformers, the innermost estimator and its cut-off, for the class at ``side``."""
    *steps, estimator = flatten(model)
    opener = entry_for(WRAPPERS, estimator)
    if opener is None or opener is _calibrated and not calibrators:
        return Opened(steps, estimator, cut_off)
    more, inner, cut_off = opener(estimator, cut_off, side)
    if inner is estimator:
        return Opened(steps, estimator, cut_off)
    inside = opened(inner, cut_off, side, calibrators)
    return inside._replace(steps=[*steps, *more, *inside.steps])


def _search(search: Any, cut_off: CutOff, side: int) -> Opened:
    return Opened([], search.best_estimator_, cut_off)


def _scorecard(card: Any, cut_off: CutOff, side: int) -> Opened:
    if cut_off.response == "points":
        return Opened([], card, cut_off)
    return Opened([Bins(card)], card.estimator_, cut_off)


def _catboost(model: Any, cut_off: CutOff, side: int) -> Opened:
    """It may keep a cut-off of its own, for the second class's probability."""
    if cut_off.response != "label" or (own := model.get_probability_threshold()) == 0.5:
        return Opened([], model, cut_off)
    return Opened([], model, at_least("probability", _for(side, "probability", own), side))


def _with_threshold(wrapper: Any, cut_off: CutOff, side: int) -> Opened:
    inner = wrapper.estimator_ if hasattr(wrapper, "estimator_") else wrapper.estimator
    if cut_off.response != "label":
        return Opened([], inner, cut_off)
    method = wrapper.response_method
    is_probability = hasattr(inner, "predict_proba") if method == "auto" else "proba" in method
    response = "probability" if is_probability else "decision"
    if hasattr(wrapper, "best_threshold_"):
        threshold, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        threshold, positive = wrapper.threshold, wrapper.pos_label
    threshold = 0.5 * is_probability if isinstance(threshold, str) else float(threshold)
    its_side = 1 if positive is None else list(inner.classes_).index(positive)
    if its_side == side:
        return Opened([], inner, at_least(response, threshold, side))
    value = _for(0, response, threshold)
    below = CutOff(response, value, value, lambda r: _for(its_side, response, r) < threshold)
    return Opened([], inner, below)


def _calibrated(wrapper: Any, cut_off: CutOff, side: int) -> Opened:
    """A calibrator keeps the order of the responses, so it only moves the cut-off."""
    from resp.models.calibrators import around_responses  # it loads scikit-learn

    if len(wrapper.calibrated_classifiers_) > 1:
        raise Unreadable("it averages several calibrated models")
    (pair,) = wrapper.calibrated_classifiers_
    if len(wrapper.classes_) != 2 or cut_off.response not in ("label", "probability"):
        raise Unreadable("with more than two classes, the decision is not one margin")
    twin, response = around_responses(wrapper, pair)

    def passes(second: Array, compared_as: Any = float) -> Array:
        if cut_off.passes:
            return cut_off.passes(twin.predict_proba(second[:, None])[:, 1].astype(compared_as))
        return np.asarray(twin.predict(second[:, None]) == wrapper.classes_[side])

    def flip(given_as: Any, compared_as: Any) -> float:
        ends = (0.0, 1.0) if response == "probability" else (-LARGEST_DERIVED, LARGEST_DERIVED)
        return _first_passing(
            lambda own: passes(_for(side, response, own).astype(given_as), compared_as), *ends
        )

    # The estimator may answer in either precision, and a cut-off may be applied in either.
    exact = flip(float, float)
    if np.isinf(exact):
        return Opened([], pair.estimator, CutOff(response, exact, exact, passes))
    flips = exact, flip(np.float32, float), flip(np.float32, np.float32)
    spare = LONG_ROUNDING * (abs(exact) + (response == "decision"))
    return Opened(
        [], pair.estimator, CutOff(response, min(flips) - spare, max(flips) + spare, passes)
    )


def _first_passing(passes: Callable[[Array], Array], low: float, high: float) -> float:
    """The least value that passes, which is infinite if all do or none."""
    first, last = passes(np.array([low, high]))
    if first and not last:
        raise Unreadable("its calibrator reverses the order of the scores")
    if first == last:
        return -np.inf if first else np.inf
    left, right = to_order(np.array([low, high])).tolist()
    while right - left > 1:  # each round leaves a 256th
        places = [left + (right - left) * part // PROBES for part in range(PROBES + 1)]
        at = int(passes(from_order(np.array(places))).argmax())
        left, right = places[at - 1], places[at]
    return float(from_order(np.array(right)))


WRAPPERS: dict[str, Callable[[Any, CutOff, int], Opened]] = {
    SCORECARD: _scorecard,
    "catboost.CatBoostClassifier": _catboost,
    "sklearn.calibration.CalibratedClassifierCV": _calibrated,
    "sklearn.model_selection.FixedThresholdClassifier": _with_threshold,
    "sklearn.model_selection.TunedThresholdClassifierCV": _with_threshold,
    "sklearn.model_selection.GridSearchCV": _search,
    "sklearn.model_selection.RandomizedSearchCV": _search,
    "sklearn.model_selection._search_successive_halving.HalvingGridSearchCV": _search,
    "sklearn.model_selection._search_successive_halving.HalvingRandomSearchCV": _search,
}
