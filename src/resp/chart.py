"""The bar chart of one applicant's scores."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.errors import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_COUNTED = 1_000  # beyond this, "17 of 40" reads worse than a share


def bar_chart(details: pd.DataFrame, actions: ActionSet, title: str, ax: "Axes | None") -> "Axes":
    """A bar for each mutable feature in one row's ``details``, the most responsive on top."""
    bars = details[details["feature"].isin(actions.mutable)]
    bars = bars.sort_values(["score", "feature"], ascending=[True, False])
    if ax is None:
        pyplot = require("matplotlib.pyplot", extra="plot")
        ax = pyplot.subplots(figsize=(7, 1.3 + 0.32 * len(bars)), layout="constrained")[1]
    drawn = ax.barh(range(len(bars)), bars["score"], color="#0072B2")
    ax.set_yticks(range(len(bars)), [actions.label(name) for name in bars["feature"]])
    ax.bar_label(drawn, [_caption(bar, actions) for bar in bars.itertuples()], padding=3)
    ax.set(xlim=(0, 1.2), xticks=np.linspace(0, 1, 5), title=title)
    ax.set_xlabel("Share of actions that are approved")
    return ax


def _caption(bar: Any, actions: ActionSet) -> str:
    if bar.method == "sampled":
        return f"about {bar.score:.2f}"
    if bar.method != "exact":
        return "one point" if bar.method == "point" else f"{bar.score:.2f} of those tried"
    if not bar.actions:
        return "no action"
    counted = actions.features[bar.feature].unit and bar.actions < MOST_COUNTED
    return f"{bar.approved:.0f} of {bar.actions:.0f}" if counted else f"{bar.score:.2f}"
