"""What oversampling before the search does to givemecredit's forests, on the paper's fold."""

import numpy as np
import pandas as pd

from resp.datasets import Dataset
from resp.paper import grids, tuning
from resp.paper.fitting import Recipe, Rows
from resp.paper.outcomes import decide, shares
from resp.paper.protocol import PAPER_FOLD, SEARCHES
from resp.paper.trial import Trial

DATASET = "givemecredit"


def split_first(recipe: Recipe) -> list[tuple[Rows, Rows]]:
    """The search's three splits with each side oversampled by itself, so that no copy crosses."""
    plain = Rows(recipe.data.X[recipe.is_training], recipe.data.y[recipe.is_training])
    return [(fit.oversampled(), check.oversampled()) for fit, check in tuning.splits(plain)]


def forests(data: Dataset) -> pd.DataFrame:
    """For each draw of both searches: two scores without the leak, and the fixed share.

    ``split_first`` oversamples each side of a split by itself, and ``held_out`` scores the test
    fold. Both use the search's own metric on equal classes, and forests as small as it compares.
    """
    lines = []
    for search in SEARCHES:
        recipe = Recipe(data, "RF", PAPER_FOLD, search)
        pairs = split_first(recipe)
        held_out = recipe.rows(data.fold == PAPER_FOLD)
        for draw, settings in enumerate(grids.draws(search, "RF")):
            forest = recipe.fit(settings, trees=tuning.COMPARED_TREES[data.name])
            lines.append(
                {
                    "search": search,
                    "draw": draw,
                    "split_first": tuning.cross_validate(recipe, settings, pairs),
                    "held_out": tuning.score(recipe, forest, held_out),
                    "fixed": shares(decide(forest, data.X, data.actions))["fixed"],
                }
            )
    return pd.DataFrame(lines).round(6)


def pockets(data: Dataset) -> pd.DataFrame:
    """Borrowers and bad outcomes, by which of the two winning forests approves them."""
    earlier, later = (Trial(data, "RF", search=s).fitted.predict(data.X) == 1 for s in SEARCHES)
    approved_by = np.select(
        [earlier & later, earlier, later], ["both", "earlier", "later"], default="neither"
    )
    people = pd.DataFrame(
        {
            "approved_by": approved_by,
            "part": np.where(data.fold == PAPER_FOLD, "test", "training"),
            "bad": data.y == 0,
        }
    )
    return people.groupby(["approved_by", "part"]).bad.agg(people="size", bad="sum").reset_index()


def copies(data: Dataset) -> dict[str, int]:
    """The bad outcomes that a search checks a model on, and how many it was also fitted to."""
    recipe = Recipe(data, "RF", PAPER_FOLD, "earlier")
    seen = np.concatenate(
        [
            check.y.index[check.y == 0].isin(fit.y.index)
            for fit, check in tuning.splits(recipe.rows(recipe.is_training))
        ]
    )
    return {"bad_checked": len(seen), "bad_checked_and_fitted": int(seen.sum())}


STUDIES = (forests, pockets)
