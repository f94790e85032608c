"""Draw book/_static/readme.png, for the README and the first page: python book/readme_figure.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import resp
from resp.reports import attributions
from resp.reports.phrases import Phrases
from resp.teaching import lender, style


def choose_applicant() -> tuple[resp.Result, pd.DataFrame]:
    """One applicant's result, and SHAP's reasons for the denial."""
    data = resp.datasets.load("german_readable")
    model = lender.fit("xgboost")
    # Each version of XGBoost grows other trees. These are the ones that 3.2 grew in that call.
    model[-1].load_model(Path(__file__).with_name("readme_model.ubj"))
    result = resp.explain(model, data.X, data.actions)
    helpable = data.X[result.status == "single"]
    shap = attributions.top_reasons(
        attributions.shap_values(model, helpable, data.X[data.fold != lender.TEST_FOLD]),
        adverse_only=True,  # SHAP at its fairest: only what counted against the applicant
    )
    shap["score"] = [result.scores.at[line.row, line.feature] for line in shap.itertuples()]

    # Of those whom SHAP's reasons all fail, the one whose own four reasons differ most in score.
    failed = shap.groupby("row")["score"].max().loc[lambda best: best == 0].index
    scores = result.reasons().groupby("row")["score"]
    row = (scores.max() - scores.min()).loc[failed].idxmax()
    return result.take(data.X.index == row), shap[shap["row"] == row]


def outcome(result: resp.Result, feature: str) -> str:
    """The feature's label, and how many of the actions on it are approved."""
    approved, actions = result.details.set_index("feature").loc[feature, ["approved", "actions"]]
    tally = f"{approved:.0f} of {actions:.0f} action{'' if actions == 1 else 's'} approved"
    return f"{result.actions.label(feature)}: {tally if actions else 'cannot be changed'}"


def draw_actions(ax: Axes, line: int, result: resp.Result, feature: str) -> None:
    """A bar of equal boxes, one for each action on the feature. The approved ones are filled."""
    points = result.actions.single_actions(result.X, feature)
    points["approved"] = resp.explain(result.model, points, result.actions).status == "approved"
    points = points.sort_values(["approved", feature], ascending=[False, True])
    width = 1 / len(points)
    for place, (value, approved) in enumerate(points[[feature, "approved"]].to_numpy(object)):
        fill, ink = (style.BLUE, "white") if approved else ("#E6E6E6", style.INK)
        ax.barh(line, width, height=0.46, left=place * width, color=fill, linewidth=2)
        words = f"to {Phrases(result.actions).value(feature, value)} {'✓' if approved else '✗'}"
        ax.text((place + 0.5) * width, line, words, color=ink, ha="center", va="center_baseline")


def draw(result: resp.Result, shap: pd.DataFrame) -> Figure:
    # One panel above the other, so that the words can be read on a phone.
    figure, (top, bottom) = plt.subplots(
        2, 1, figsize=(4.8, 5.2), height_ratios=[4, 5], layout="constrained"
    )
    responsive = result.reasons()["feature"]
    color = style.METHOD_COLORS["SHAP"]
    top.barh(range(len(shap)), -shap["attribution"], height=0.32, color=color)
    top.set(title="SHAP: what weighed most", xlabel="Weight against approval")
    for line, feature in enumerate(responsive):
        draw_actions(bottom, line, result, feature)
    bottom.set(title="Responsiveness: what would work", xlim=(0, 1))
    bottom.set_xlabel("Share of the feature's actions that are approved")
    for ax, features, lift in (top, shap["feature"], 0.2), (bottom, responsive, 0.25):
        for line, feature in enumerate(features):
            ax.text(0, line - lift, f" {outcome(result, feature)}", va="bottom", color=style.INK)
        ax.set(yticks=[], ylim=(len(features) - 0.65, -0.8))
        ax.grid(False)
    figure.get_layout_engine().set(hspace=0.06, w_pad=0.1, h_pad=0.06)
    return figure


if __name__ == "__main__":
    style.use()
    plt.rcParams["font.size"] = 10.5
    figure = draw(*choose_applicant())
    figure.savefig(Path(__file__).parent / "_static" / "readme.png", dpi=190, facecolor="white")
