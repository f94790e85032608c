"""``explain``: from a model, some applicants and an action set to scores and verdicts.

``import resp`` loads this module, so it loads the engine only when it is called.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from resp.actions import ActionSet
from resp.models.classifier import DEFAULT_TARGET
from resp.models.knock_outs import Require

if TYPE_CHECKING:
    from resp.engine.problem.budget import Budget
    from resp.engine.reach.listing import Method
    from resp.engine.reach.single import SideEffects
    from resp.explainer import Explainer
    from resp.result import Result


def explain(
    model: Any,
    X: pd.DataFrame,
    actions: ActionSet,
    *,
    target: Any = DEFAULT_TARGET,
    threshold: float | None = None,
    side_effects: SideEffects = "forced",
    verify: bool = True,
    seed: int = 0,
    n_jobs: int | None = 1,
    method: Method = "auto",
    budget: Budget | None = None,
    progress: bool | None = None,
    min_points: float | None = None,
    require: Require | None = None,
) -> Result:
    """Score each feature of each denied row, and say whether anything could flip the decision.

    Parameters
    ----------
    model : classifier or function
        A fitted classifier, scorecard or booster, or a function of a DataFrame that gives labels.
    X : DataFrame
        The applicants. Columns are matched by name. A model that knows its columns gets just
        those, so ``X`` may hold others, such as an id. A polars or Arrow table is converted,
        and the model gets pandas frames.
    actions : ActionSet
        What a person can change.
    target : label
        The label that means approval. It is taken to be 1 if you leave it out, but letters need
        it stated.
    threshold : float, optional
        Approve where the probability of ``target`` is at least this. A function must then
        return that probability.
    side_effects : "forced" or "any"
        What else may move in an action on one feature: only what that step forces, or any
        feature that constraints connect to it.
    verify : bool
        If False, compute the scores only: a row with no positive score is ``undetermined``.
    seed : int
        Seeds the samples, where any are needed.
    n_jobs : int
        The number of joblib workers. It changes no result.
    method : "auto", "grid" or "mip"
        How the points of a block are listed. It changes no score.
    budget : Budget, optional
        Limits on the work for each row.
    progress : bool, optional
        Show a progress bar. By default one appears after two seconds. The environment
        variable ``TQDM_DISABLE`` turns it off.
    min_points : float, optional
        Approve where a scorecard's points, a regressor's prediction or a function's value is at
        least this. It takes the place of ``target`` and ``threshold``.
    require : list of dict, optional
        Knock-out rules, such as ``{"feature": "dti", "max": 0.43}`` or
        ``{"feature": "bankrupt", "in": [0]}``. Approval needs the model's yes and each of these.
        A missing value fails a rule, and a special code fails a range.

    Returns
    -------
    Result

    Examples
    --------
    >>> import pandas as pd
    >>> import resp
    >>> actions = resp.ActionSet({"income": resp.Integer(max=10, direction="up")})
    >>> X = pd.DataFrame({"income": [3, 9]})
    >>> result = resp.explain(lambda rows: rows["income"] >= 8, X, actions)
    >>> result.status.tolist()
    ['single', 'approved']
    >>> result.reasons()
       row  rank feature     score
    0    0     1  income  0.428571
    """
    from resp.explainer import Explainer

    explainer = Explainer(
        model,
        actions,
        target=target,
        threshold=threshold,
        side_effects=side_effects,
        verify=verify,
        seed=seed,
        n_jobs=n_jobs,
        method=method,
        budget=budget,
        progress=progress,
        min_points=min_points,
        require=require,
    )
    return explainer.explain(X)


def _restored(
    model: Any, actions: ActionSet, reference: pd.DataFrame | None, keywords: dict[str, Any]
) -> Explainer:
    """Pickles name this function, so it stays as it is."""
    from resp.engine.problem.budget import Budget
    from resp.explainer import Explainer

    keywords["budget"] = Budget(**keywords["budget"])
    explainer = Explainer(model, actions, **keywords)
    if reference is not None:
        explainer._read(reference)
    return explainer
