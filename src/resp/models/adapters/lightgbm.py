"""LightGBM goes by position without a check, and keeps names with underscores for spaces."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from resp.models.adapters.base import Adapter, Candidates


class LightGBM(Adapter):
    @property
    def _booster(self) -> Any:
        return getattr(self.estimator, "_Booster", None)

    def names(self) -> list[str] | None:
        names = self._booster.feature_name() if self._booster else None
        return None if not names or names == [f"Column_{i}" for i in range(len(names))] else names

    def spell(self, column: Any) -> str:
        return str(column).replace(" ", "_")

    def categories(self, columns: Sequence[Any], candidates: Candidates) -> dict[Any, pd.Index]:
        if not self._booster:
            return {}
        levels = self._booster.pandas_categorical or []
        places = self._booster.params.get("categorical_column", [])
        if len(levels) != len(places):  # ordered categoricals have levels, but no place
            return {}
        return {columns[at]: pd.Index(known) for at, known in zip(places, levels, strict=True)}

    def learnt(self) -> dict[str, Any]:
        return {"booster": self._booster}

    def how_to_wrap(self) -> str:
        if hasattr(self.estimator, "get_params"):
            return super().how_to_wrap()
        return (
            "Give lambda X: model.predict(X[columns]) in its place, with the columns in their "
            "order from training, and set threshold."
        )
