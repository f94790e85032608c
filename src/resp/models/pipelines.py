"""The steps of a pipeline, for all code that looks inside one."""

from collections.abc import Callable
from typing import Any


def is_pipeline(model: Any) -> bool:
    """Whether it is scikit-learn's pipeline, or one that extends or imitates it."""
    return "Pipeline" in {kind.__name__ for kind in type(model).__mro__} and hasattr(model, "steps")


def steps_of(model: Any, opens: Callable[[Any], bool] = is_pipeline) -> list[Any]:
    """The steps that act when a pipeline predicts, nested ones too. Another model is one step."""
    if model is None or (isinstance(model, str) and model == "passthrough"):
        return []
    if opens(model):
        return [inner for _, step in model.steps for inner in steps_of(step, opens)]
    is_resampler = hasattr(model, "fit_resample") and not hasattr(model, "transform")
    return [] if is_resampler and not hasattr(model, "predict") else [model]  # it acts in the fit
