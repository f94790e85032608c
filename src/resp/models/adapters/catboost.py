"""CatBoost keeps its column names under a name of its own, and refuses a float as a level."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from resp.models.adapters.base import Adapter


class CatBoost(Adapter):
    def names(self) -> list[str] | None:
        names = self.estimator.feature_names_
        return None if not names or names == list(map(str, range(len(names)))) else names

    def n_inputs(self) -> int | None:
        return len(self.estimator.feature_names_ or ()) or None  # a pickle loses n_features_in_

    def conform(self, frame: pd.DataFrame, categories: Mapping[Any, pd.Index]) -> pd.DataFrame:
        levelled = frame.iloc[:, self.estimator.get_cat_feature_indices()]
        whole = [
            name
            for name, column in levelled.items()
            if column.dtype.kind == "f" and column.notna().all() and (column % 1 == 0).all()
        ]
        return frame.astype(dict.fromkeys(whole, "int64")) if whole else frame

    def learnt(self) -> dict[str, Any]:
        fitted = self.estimator.is_fitted()
        return {"id": dict(self.estimator.get_metadata()).get("model_guid") if fitted else None}
