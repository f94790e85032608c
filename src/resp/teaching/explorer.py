"""An explorer that needs no kernel: Python computes every answer, and a script shows them."""

import json
import uuid
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import pandas as pd

from resp import ActionSet, Result, explain
from resp.errors import BudgetError, DataError, require
from resp.reports import attributions
from resp.reports.phrases import Phrases

__all__ = ["compute", "show"]

MAX_POINTS = 5_000  # for one applicant: the page holds each point with each model's answer
REASONS = 4


def compute(
    models: Mapping[str, Any], X: pd.DataFrame, actions: ActionSet, background: pd.DataFrame
) -> dict[str, Any]:
    """Everything that the explorer shows, ready for JSON.

    Parameters
    ----------
    models : dict
        Fitted classifiers with ``predict_proba``, by the name to show. Class 1 is approval.
    X : DataFrame
        A few applicants. Their index labels are shown as their names.
    actions : ActionSet
        Its mutable features must be discrete, as every reachable point is listed.
    background : DataFrame
        The rows with which SHAP and LIME compare an applicant.

    Returns
    -------
    dict
        Under ``"applicants"``, each one's ``features`` with the values on offer, the reachable
        ``points`` as positions in those values, and each model's answers at those points.
    """
    if X.empty or not models:
        raise DataError("The explorer needs at least one applicant and one model.")
    if len(broken := actions.check(X)):
        first = broken.iloc[0]
        raise DataError(f"Applicant {first['row']} does not fit the actions: {first['problem']}")
    names, X = X.index, X.reset_index(drop=True)
    reachable = [_reachable(actions, X.iloc[row], names[row]) for row in X.index]
    applicants = [
        {"name": str(names[row]), **_choices(actions, X.iloc[row], reachable[row]), "models": []}
        for row in X.index
    ]
    for model in models.values():
        result = explain(model, X, actions, progress=False)
        reasons = {
            "SHAP": attributions.top_reasons(
                attributions.shap_values(model, X, background), REASONS
            ),
            "LIME": attributions.top_reasons(
                attributions.lime_values(model, X, background), REASONS
            ),
            "Responsiveness": result.reasons(REASONS),
        }
        for row, applicant in enumerate(applicants):
            applicant["models"].append(_answers(result, row, reachable[row], reasons))
    return {"models": list(models), "applicants": applicants}


def show(data: Mapping[str, Any]) -> None:
    """Display the explorer in a notebook, for the ``data`` that `compute` returned."""
    bundle = {"text/html": _html(data), "text/plain": "The explorer needs a browser."}
    require("IPython.display", "book").display(bundle, raw=True)


def _html(data: Mapping[str, Any]) -> str:
    page = files("resp.teaching") / "explorer_page"
    style, body, script = (
        (page / name).read_text(encoding="utf-8") for name in ("style.css", "body.html", "show.js")
    )
    # A "<" in a label could otherwise end the script element.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    name = f"explorer-{uuid.uuid4().hex}"
    return (
        # The attribute keeps JupyterLab's own shortcuts off the controls.
        f'<div id="{name}" class="explorer mathjax_ignore" data-lm-suppress-shortcuts="true">'
        f'<style>{style}</style>{body}<script type="application/json">{payload}</script>'
        f'<script>{{{script}\nstart(document.getElementById("{name}"));}}</script></div>'
    )


def _reachable(actions: ActionSet, row: pd.Series, name: object) -> pd.DataFrame:
    points = actions.reachable(row)
    if len(points) > MAX_POINTS:
        raise BudgetError(
            f"Applicant {name} can reach {len(points):,} points, and the explorer holds at most "
            f"{MAX_POINTS:,}. Tighten the action set."
        )
    return points


def _choices(actions: ActionSet, row: pd.Series, points: pd.DataFrame) -> dict[str, Any]:
    """The values that each feature takes, and each point as positions among those values."""
    features, positions, start = [], [], []
    for name, feature in actions.features.items():
        known = points[name].dropna().unique().tolist()
        levels = getattr(feature, "values", None)
        values = pd.Index(sorted(known, key=levels.index if levels else None))
        # A missing value cannot change, so it is the one value on offer, at position 0.
        positions.append(values.get_indexer(points[name].tolist()).clip(min=0).tolist())
        start.append(values.get_loc(row[name]) if known else 0)
        features.append(
            {
                "name": name,
                "label": actions.label(name),
                "mutable": feature.mutable,
                "values": [Phrases(actions).value(name, value, digits=12) for value in values]
                or ["not known"],
            }
        )
    rows = [list(point) for point in zip(*positions, strict=True)]
    return {"features": features, "points": rows, "start": rows.index(start)}


def _answers(
    result: Result, row: int, points: pd.DataFrame, reasons: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    """One model's status, reasons and decisions for one applicant."""
    chances = result.classifier.score(points)
    status = result.status[row]
    lists: dict[str, list[dict[str, Any]]] = {method: [] for method in reasons}
    if status != "approved":
        details = result.details[result.details["row"] == row].set_index("feature")
        for method, table in reasons.items():
            for reason in table[table["row"] == row].to_dict("records"):
                counts = details.reindex([reason["feature"]])[["actions", "approved"]].fillna(0)
                lists[method].append(
                    {
                        "label": result.actions.label(reason["feature"]),
                        "value": float(reason.get("attribution", reason.get("score"))),
                        **{key: int(count) for key, count in counts.iloc[0].items()},
                    }
                )
    return {
        "status": status,
        "reasons": lists,
        "approved": result.classifier.approves(points).astype(int).tolist(),
        "chances": [round(float(chance), 4) for chance in chances],
        "best": int(chances.argmax()),
    }
