"""The choices that define the experiment, and the files that record them."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from resp.errors import RespError, did_you_mean

DATASETS = ("german", "heloc", "givemecredit")
MODELS = ("LR", "RF", "XGB")
FOLDS = (1, 2, 3, 4, 5)
PAPER_FOLD = 5
SEARCHES = ("earlier", "later")  # the authors' two searches for the tree models' settings

AUTHORS_SEED = 2338  # for the draws, the oversampling and the models
SEED = 0  # for everything else
REASONS = 4
RANKS = 10
LIME_SAMPLES = 1000
SHAP_BACKGROUND = 100
FOREST_TREES = 300  # the authors draw 300 to 2,000; the time that SHAP takes grows with them
BALANCED = ("givemecredit",)  # oversampled to equal classes before anything is fitted

# A wheel carries the project's data/ folder inside this package.
_PACKAGED = Path(__file__).parent / "data"
DATA = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "data"
RESULTS = DATA / "results"


def settings(dataset: str, model: str, fold: int = PAPER_FOLD, *, search: str = "earlier") -> dict:
    """The draw that won a search without the rows of `fold`. LR has no settings."""
    dataset, model = choose(dataset, DATASETS, "data set"), choose(model, MODELS, "model")
    fold, search = choose(fold, FOLDS, "fold"), choose(search, SEARCHES, "search")
    if fold not in searched_folds(search):
        raise RespError(f"The {search} search is run on fold {PAPER_FOLD} only, not on {fold}.")
    if model == "LR":
        return {}
    return json.loads(settings_file(search).read_text())[dataset][model][str(fold)]


def searched_folds(search: str) -> tuple[int, ...]:
    return FOLDS if search == "earlier" else (PAPER_FOLD,)


def settings_file(search: str) -> Path:
    return RESULTS / ("settings.json" if search == "earlier" else "settings-later.json")


def published() -> pd.DataFrame:
    """The figures of the paper's Tables 1, 2, 4 and 5. Two that we could not read are NaN."""
    return pd.read_csv(DATA / "published.csv").fillna({"method": ""})


def choose(value: object, choices: tuple, kind: str) -> Any:
    """The choice that `value` spells, in any letter case."""
    for choice in choices:
        if str(choice).lower() == str(value).lower():
            return choice
    raise RespError(
        f"The paper has no {kind} {value!r}.{did_you_mean(value, choices)} "
        f"Choose from: {', '.join(map(str, choices))}."
    )


def choose_some(values: Any, choices: tuple, kind: str) -> list:
    """The choices that one value or several spell, each once."""
    listed = values if pd.api.types.is_list_like(values) else [values]
    return list(dict.fromkeys(choose(value, choices, kind) for value in listed))
