"""Tables 1 and 4 under the authors' later search, on the paper's fold."""

import pandas as pd

from resp.datasets import Dataset
from resp.paper import grids
from resp.paper.trial import Trial


def later(data: Dataset) -> pd.DataFrame:
    """The lines of both tree models. LR has no settings, so no search changes it."""
    trials = (Trial(data, model, search="later") for model in grids.TREE_MODELS)
    return pd.concat([trial.recourse() for trial in trials], ignore_index=True)
