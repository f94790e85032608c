"""The authors' two grids of settings, and the ten draws that their seed takes from each.

The values are those of ``ustunb/reachml``, commit ``b3f09df``: ``research/iclr2024`` has the
earlier search, and ``research/iclr2025`` the later. A draw is a position in the whole grid, so
adding, dropping or moving any value would change all ten.
"""

from sklearn.model_selection import ParameterSampler

from resp.paper.protocol import AUTHORS_SEED

DRAWS = 10
TREE_MODELS = ("RF", "XGB")

_TREES = [300, 488, 677, 866, 1055, 1244, 1433, 1622, 1811, 2000]
_FOREST = {
    "n_estimators": _TREES,
    "max_depth": [None, 5, 15, 26, 36, 47, 57, 68, 78, 89, 99, 110],
    "max_features": ["sqrt", "log2", None],
    "bootstrap": [True, False],
}
_BOOSTING = {
    "gamma": range(10),
    "subsample": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1],  # XGBoost refuses 1.1, which no draw has
    # The earlier grid spells these 0 and 1, as XGBoost's manual once did.
    "grow_policy": ["depthwise", "lossguide"],
}
GRIDS: dict[tuple[str, str], dict] = {
    ("earlier", "RF"): {
        **_FOREST,
        "min_samples_split": [2, 5, 7, 10, 12],
        "min_samples_leaf": [1, 2, 4, 6, 8],
    },
    ("later", "RF"): {
        **_FOREST,
        "min_samples_split": range(30, 50),
        "min_samples_leaf": range(10, 30),
    },
    ("earlier", "XGB"): {
        **_BOOSTING,
        "booster": ["gbtree", "gblinear", "dart"],
        "learning_rate": [0.01, 0.05, 0.1, 0.15, 0.2],
        "n_estimators": _TREES,
        "max_depth": range(12),
        "min_child_weight": [1, 5, 15],
    },
    ("later", "XGB"): {
        **_BOOSTING,
        "booster": ["gbtree"],
        "learning_rate": [0.01, 0.05, 0.1],
        "n_estimators": [100, 200, 300, 400, 500],
        "max_depth": range(3, 12),
        "min_child_weight": [1, 3, 5, 7, 9, 15],
        "reg_alpha": [0, 0.01, 0.1],
        "reg_lambda": [1, 1.1, 1.2],
    },
}


def draws(search: str, model: str) -> list[dict]:
    """The settings that a search compares. They are the same for every data set and fold."""
    return list(ParameterSampler(GRIDS[search, model], DRAWS, random_state=AUTHORS_SEED))
