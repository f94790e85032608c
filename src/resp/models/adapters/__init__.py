"""One adapter for each library of models, which holds all that is odd about that library."""

from typing import Any

from resp.models.adapters.base import Adapter
from resp.models.adapters.catboost import CatBoost
from resp.models.adapters.interpret import Interpret
from resp.models.adapters.lightgbm import LightGBM
from resp.models.adapters.optbinning import OptBinning
from resp.models.adapters.statsmodels import StatsModels
from resp.models.adapters.xgboost import XGBoost

ADAPTERS: dict[str, type[Adapter]] = {
    "catboost": CatBoost,
    "interpret": Interpret,
    "lightgbm": LightGBM,
    "optbinning": OptBinning,
    "statsmodels": StatsModels,
    "xgboost": XGBoost,
}


def adapter_for(estimator: Any) -> Adapter:
    """The adapter of the library that the estimator, or a class that it extends, comes from."""
    libraries = (kind.__module__.partition(".")[0] for kind in type(estimator).__mro__)
    return next((ADAPTERS[name] for name in libraries if name in ADAPTERS), Adapter)(estimator)
