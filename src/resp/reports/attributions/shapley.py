"""Interventional SHAP values for the columns of a raw table."""

from typing import Any

import numpy as np
import pandas as pd

from resp.frames import as_frame
from resp.models import LinearModel, Structure, TreeModel, read_model
from resp.models.classifier import DEFAULT_TARGET
from resp.models.families import FAMILIES
from resp.models.preprocessing import entry_for
from resp.reports.attributions.task import Task, check_count
from resp.reports.scales import scoring_steps
from resp.reports.shortfall import EXACT_LEAVES, shortfalls

ROWS_TO_CHECK_READING = 200
DEEP = 100  # leaves to a tree


def shap_values(
    model: Any,
    X: pd.DataFrame,
    background: pd.DataFrame,
    *,
    target: Any = DEFAULT_TARGET,
    background_size: int | None = 100,
    seed: int = 0,
) -> pd.DataFrame:
    """How far each feature moves a row's score from the background's mean score.

    A linear model or a sum of trees that :func:`resp.explain` can read gets exact values of its
    raw score, which is log-odds for logistic and boosted models, and probability for forests. In a
    forest of over 32,768 leaves, a column gets the sum of its dummies' values.

    Any other model, and a calibrated one, gets values of its probability. Those are exact for a few
    columns, and beyond that are estimated from about 256 random orders of the columns. For points,
    give a function, such as a scorecard's ``score``.

    Each column is an input of its own. A ratio is not worked out again from its parts, so their
    values hold only what the model reads of them directly.

    Parameters
    ----------
    model : classifier or function
        A function takes a DataFrame, and returns numbers that are higher nearer to approval.
    X : pandas.DataFrame
        The rows to explain, usually the denied ones. Equal rows are explained once.
    background : pandas.DataFrame
        The rows to compare with: the training rows, or a reference group.
    target : default 1
        The class that means approval.
    background_size : int or None, default 100
        How many background rows to sample. None takes them all.
    seed : int, default 0

    Returns
    -------
    pandas.DataFrame
        With X's index and columns. Negative is adverse; a column that the model does not read
        holds 0.

    Examples
    --------
    >>> import pandas as pd
    >>> from resp.reports import shap_values
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"debt": [0, 0, 0, 1], "age": [30, 40, 30, 40]})
    >>> model = DecisionTreeClassifier().fit(X, [1, 1, 1, 0])
    >>> shap_values(model, X.tail(1), X)
       debt  age
    3 -0.75  0.0
    """
    check_count(seed, "seed", least=0)
    if background_size is not None:
        check_count(background_size, "background_size")
        if len(background := as_frame(background, "background")) > background_size:
            background = background.sample(background_size, random_state=seed)
    task = Task(model, X, background, target)
    if not len(task.X):
        return task.spread(np.empty((0, len(task.columns))))
    task.check_scorable(task.table)
    background = task.table.iloc[: task.n_background]
    rows = task.table.iloc[task.n_background :]
    if (structure := _raw_score(task)) is None:
        # Factors are sorted by name, and the names of columns need not compare.
        names = list(map(str, range(len(task.columns))))
        found = shortfalls(
            [lambda some: task.score(some.set_axis(task.columns, axis=1))],
            rows.set_axis(names, axis=1),
            background.set_axis(names, axis=1),
            {name: [name] for name in names},
            progress=False,
            seed=seed,
        )
        return task.spread(-found.values)

    own = structure.inputs(rows)
    others = structure.inputs(background)
    column_of = [task.columns.index(name) for name in structure.inputs.source]
    if isinstance(structure, LinearModel):
        by_input = (own - others.mean(axis=0)) * structure.weights
        return task.spread(by_input @ np.eye(len(task.columns))[column_of])

    from resp.reports import tree_shapley, tree_walks  # they load numba

    # Without dummies both ways give the same values, and shap is the faster on deep trees.
    leaves = np.count_nonzero(structure.left < 0)
    has_dummies = len(set(structure.inputs.column)) > len(set(column_of))
    is_deep = leaves > DEEP * len(structure.roots)
    suits_shap = leaves > EXACT_LEAVES or (is_deep and not has_dummies)
    library = tree_shapley.by_shap if suits_shap else tree_walks.exact_values
    return task.spread(library(structure, own, others, column_of, len(task.columns)))


def _raw_score(task: Task) -> Structure | None:
    """The model as a weighted sum or a sum of trees, unless a calibrator stands after that."""
    classifier = task.classifier
    if entry_for(FAMILIES, scoring_steps(classifier)[-1]) is None or len(classifier.classes) != 2:
        return None
    sample = task.table.iloc[:: len(task.table) // ROWS_TO_CHECK_READING + 1]
    structure = read_model(task.model, sample, classifier.target, None)
    if isinstance(structure, TreeModel):
        from resp.reports.tree_walks import has_short_paths  # it loads numba

        return structure if has_short_paths(structure) else None
    return structure
