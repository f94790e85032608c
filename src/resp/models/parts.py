"""Look inside a pipeline or a wrapper, for what it was fitted on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from resp.models.adapters import Adapter, adapter_for
from resp.models.pipelines import steps_of

# Wrappers that hand their columns on untouched, each with the attribute that holds the model.
WRAPPERS = {
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "_CalibratedClassifier": "estimator",
    "FixedThresholdClassifier": "estimator_",
    "FrozenEstimator": "estimator",
    "StackingClassifier": "estimators_",
    "TunedThresholdClassifierCV": "estimator_",
    "VotingClassifier": "estimators_",
}


def wrapped_by(model: Any) -> list[Any]:
    """The fitted models to which a wrapper or a search hands its columns."""
    attribute = WRAPPERS.get(type(model).__name__, "best_estimator_")
    inner = getattr(model, "__dict__", {}).get(attribute)
    return inner if isinstance(inner, list) else [] if inner is None else [inner]


def entrance(model: Any) -> Adapter:
    """The adapter of the part that reads the user's columns: the innermost that knows them."""
    first = next(iter(steps_of(model)), model)
    inside = (entrance(inner) for inner in wrapped_by(first))
    return next((inner for inner in inside if inner.names()), adapter_for(first))


def input_columns(model: Any, available: Sequence[Any]) -> list[Any] | None:
    """The columns that a model reads, in its order, spelt as in ``available`` where they are."""
    adapter = entrance(model)
    if (names := adapter.names()) is None:
        return None
    spelt = {adapter.spell(column): column for column in available}
    return [name if name in available else spelt.get(name, name) for name in names]


def all_parts(model: Any) -> Iterator[Any]:
    """Each step of a model, and each model or transformer that one holds."""
    for step in steps_of(model):
        yield step
        columnwise = [part for _, part, _ in getattr(step, "transformers_", ())]
        for inner in [*wrapped_by(step), *columnwise]:
            yield from all_parts(inner)


def widest_part(model: Any) -> int:
    """The most inputs that any part takes, or that a layer of a network has."""
    widths = [0]
    for part in all_parts(model):
        widths.append(adapter_for(part).n_inputs() or 0)
        widths += [len(layer) for layer in getattr(part, "intercepts_", ())]
    return max(widths)


def encoded_levels(model: Any, names: Sequence[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """The levels known to each encoder that gets input columns, perhaps after an imputer."""
    for step in steps_of(model):
        names = list(getattr(step, "feature_names_in_", names))
        if wrapped := wrapped_by(step):
            yield from encoded_levels(wrapped[0], names)
        elif hasattr(step, "transformers_"):
            for _, part, _ in step.transformers_:
                yield from encoded_levels(part, ())
        elif getattr(step, "_preprocessor", None) is not None:  # a tree model's own encoder
            yield from encoded_levels(step._preprocessor, names)
        elif len(getattr(step, "categories_", ())) == len(names) > 0:
            for name, levels in zip(names, step.categories_, strict=True):
                # To an encoder None is a level, apart from NaN.
                yield name, [v for v in np.asarray(levels).tolist() if v is None or not pd.isna(v)]
        if type(step).__name__ != "SimpleImputer":
            break
