"""Load a fitted model from a joblib or skops file, or from a booster's own."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import joblib
from sklearn import metrics

from resp.errors import ModelError, RespError, raise_if_fatal, require
from resp.files.words import quoted
from resp.models.adapters import catboost, lightgbm, xgboost

# What ordinary pipelines hold beyond the types that skops trusts by itself. None of them runs
# code from the file: skops checks the function inside a partial as it checks any other.
TRUSTED_TYPES = frozenset(
    {
        "catboost.core.CatBoostClassifier",
        "catboost.core.CatBoostRegressor",
        "collections.OrderedDict",
        "functools.partial",
        "imblearn.pipeline.Pipeline",
        "lightgbm.basic.Booster",
        "lightgbm.sklearn.LGBMClassifier",
        "lightgbm.sklearn.LGBMRegressor",
        "numpy.dtype",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.compose._column_transformer._RemainderColsList",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.metrics._scorer._CurveScorer",
        "sklearn.metrics._scorer._PassthroughScorer",
        "sklearn.metrics._scorer._Scorer",
        "sklearn.model_selection._search_successive_halving.HalvingGridSearchCV",
        "sklearn.model_selection._search_successive_halving.HalvingRandomSearchCV",
        "sklearn.model_selection._split.KFold",
        "sklearn.model_selection._split.StratifiedKFold",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
        "sklearn.utils._bunch.Bunch",
        "sklearn.utils._metadata_requests.MetadataRequest",
        "sklearn.utils._metadata_requests.MethodMetadataRequest",
        "sklearn.utils.validation.check_array",
        *xgboost.SAVED_TYPES,
        *(
            f"{getattr(metrics, name).__module__}.{name}"
            for name in metrics.__all__
            if name.endswith(("_score", "_loss"))
        ),
    }
)


NATIVE = {
    ".json": xgboost.load,
    ".ubj": xgboost.load,
    ".txt": lightgbm.load,
    ".cbm": catboost.load,
}


def load_model(path: str | os.PathLike[str], *, trust: Collection[str] = ()) -> Any:
    """Load a fitted classifier, scorecard or booster.

    Parameters
    ----------
    path : str or path
        A ``.joblib`` (or ``.pkl``) or ``.skops`` file, XGBoost's ``.json`` or ``.ubj``, LightGBM's
        ``.txt`` or CatBoost's ``.cbm``. **Loading a joblib or pickle file runs code from it**, so
        load only those that you trust.
    trust : collection of str
        Full names of further types that a skops file may hold.

    Returns
    -------
    classifier
        The model, ready for :func:`resp.explain`.

    Raises
    ------
    ModelError
        If the file is damaged, holds no classifier, or holds a type that is not trusted.
    """
    path = Path(path)
    if not path.is_file():
        raise ModelError(f"There is no model file {path}.")
    ending = path.suffix.lower()
    try:
        if ending in (".joblib", ".pkl", ".pickle"):
            model = joblib.load(path)
        elif ending == ".skops":
            model = _load_skops(path, trust)
        elif ending in NATIVE:
            model = NATIVE[ending](path)
        else:
            raise ModelError(
                f"Cannot load {path.name}. A model file ends in .joblib, .pkl or .skops; "
                ".json or .ubj (XGBoost); .txt (LightGBM); or .cbm (CatBoost)."
            )
    except RespError:
        raise
    except (ImportError, AttributeError) as error:
        raise ModelError(f"{path.name} {_what_is_absent(error)}") from error
    except Exception as error:  # a damaged file can raise anything
        raise_if_fatal(error)
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise ModelError(f"{path.name} is damaged, or is not a model file ({cause}).") from error
    if not (hasattr(model, "predict") or callable(model)):
        raise ModelError(
            f"{path.name} holds a {type(model).__name__}, not a classifier. "
            "Save the fitted model or pipeline by itself."
        )
    return model


def _what_is_absent(error: ImportError | AttributeError) -> str:
    """A pickle names its classes and functions, and holds none of their code."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        top = error.name.partition(".")[0]
        return (
            f"needs the module {error.name!r}, which cannot be imported. If it is your own, set "
            f"the environment variable PYTHONPATH to the folder that holds {top}.py or {top}/. "
            "If it is a library's, install the version that the model was saved with."
        )
    if "'__main__'" in str(error) and (name := re.search("attribute '(.+?)'", str(error))):
        return (
            f"needs {name[1]!r}, which was defined in the script or notebook that saved it. Move "
            "that to a module of your own, import it from there, and save the model again. Then "
            "set the environment variable PYTHONPATH to the module's folder."
        )
    return (
        f"refers to code that is not installed here ({error}). "
        "Install the packages, in the versions, that the model was saved with."
    )


def _load_skops(path: Path, trust: Collection[str]) -> Any:
    skops = require("skops.io", "files")
    types = skops.get_untrusted_types(file=path)
    if any(name.startswith("pyarrow.") for name in types):  # loading one ends the process
        raise ModelError(
            f"{path.name} holds pandas's text arrays, which skops cannot restore. "
            "Save the model with joblib."
        )
    if unknown := sorted(set(types) - TRUSTED_TYPES - set(trust)):
        raise ModelError(
            f"{path.name} was not loaded, because it holds {quoted(unknown)}. "
            "If you know that to be safe, name each type (--trust TYPE)."
        )
    return skops.load(path, trusted=types)
