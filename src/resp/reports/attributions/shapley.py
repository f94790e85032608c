"""Interventional SHAP values for the columns of a raw table."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from resp.errors import require
from resp.frames import as_frame
from resp.models import LinearModel, read_model
from resp.models.adapters import adapter_for
from resp.models.classifier import DEFAULT_TARGET
from resp.models.families import FAMILIES
from resp.models.preprocessing import entry_for
from resp.reports.attributions.task import Task, check_count
from resp.reports.attributions.tree_shap import tree_values
from resp.reports.hybrids import Pool
from resp.reports.scales import scoring_steps
from resp.reports.shortfall import enumerated

PERMUTATIONS = 5  # each is walked both ways, which is exact for interactions of two features
FEW_COLUMNS = 6  # their 64 subsets cost no more than the permutations
ROWS_TO_CHECK_READING = 200
DEEP = 500  # nodes to a tree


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

    Linear models, scorecards and trees get exact values of their raw score, which is log-odds for
    logistic and boosted models, and probability for forests. That holds at the end of a Pipeline,
    and inside a search or a threshold classifier; the values of a column's dummies are added up.

    Any other model gets values of its probability: a calibrated one, and trees that split on
    categories. Those are exact for up to six columns, and beyond that come from shap's permutation
    explainer, which is slower. For points, give a function, such as a scorecard's ``score``.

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
    values = _exact(task)
    if values is None and len(task.columns) <= FEW_COLUMNS:
        values = _by_definition(task)
    return task.spread(_by_permutation(task, seed) if values is None else values)


def _exact(task: Task) -> np.ndarray | None:
    """Exact values for a linear or tree model, or None if the last step is neither."""
    *transformers, final = scoring_steps(task.classifier)
    if entry_for(FAMILIES, final) is None or len(task.classifier.classes) != 2:
        return None
    if not transformers:
        inputs, membership = task.classifier.select(task.table), np.eye(len(task.columns))
    else:
        encode = functools.partial(_encode, task, transformers, final)
        encoded = encode(task.table)
        if encoded is None or (found := _membership(task, encoded, encode)) is None:
            return None
        inputs, membership = pd.DataFrame(encoded, columns=adapter_for(final).names()), found
    sample = inputs.iloc[:: len(inputs) // ROWS_TO_CHECK_READING + 1]
    structure = read_model(final, sample, task.classifier.target, None)
    if isinstance(structure, LinearModel):
        background, rows = np.split(structure.inputs(inputs), [task.n_background])
        sources = inputs.columns.get_indexer(list(structure.inputs.source))
        return (rows - background.mean(axis=0)) * structure.weights @ membership[sources]
    if structure is None or structure.inputs.members:  # shap cannot split on categories
        return None
    is_deep = len(structure.left) > DEEP * len(structure.roots)
    values = tree_values(structure, inputs, task.n_background, is_deep)
    return None if values is None else values @ membership


def _encode(
    task: Task, transformers: list[Any], final: Any, frame: pd.DataFrame
) -> np.ndarray | None:
    """The matrix that the last step sees, or None if it is not plain numbers."""
    encoded = task.classifier.prepare(frame)
    for step in transformers:
        encoded = step.transform(encoded)
    if sparse.issparse(encoded):
        stored = sparse.coo_array(encoded)
        encoded = np.full(stored.shape, adapter_for(final).sparse_gap)
        encoded[stored.row, stored.col] = stored.data
    encoded = pd.DataFrame(encoded).infer_objects()
    if not all(pd.api.types.is_numeric_dtype(dtype) for dtype in encoded.dtypes):
        return None
    return encoded.to_numpy(dtype=float, na_value=np.nan)


def _membership(
    task: Task, encoded: np.ndarray, encode: Callable[[pd.DataFrame], np.ndarray | None]
) -> np.ndarray | None:
    """Which raw column each encoded column comes from, or None if one mixes several."""
    moved = []
    for name, column in task.table.items():
        probe = task.table.copy()
        probe[name] = column.take(np.roll(np.arange(len(column)), 1)).reset_index(drop=True)
        if (after := encode(probe)) is None:
            return None
        moved.append(~np.isclose(after, encoded, rtol=1e-12, atol=0, equal_nan=True).all(axis=0))
    membership = np.column_stack(moved)
    varies = ~np.isclose(encoded, encoded[0], rtol=1e-12, atol=0, equal_nan=True).all(axis=0)
    return membership.astype(float) if (membership.sum(axis=1) == varies).all() else None


def _by_definition(task: Task) -> np.ndarray:
    table = task.table.set_axis(list(map(str, range(len(task.columns)))), axis=1)
    background, rows = table.iloc[: task.n_background], table.iloc[task.n_background :]
    pool = Pool(rows, background, {name: [name] for name in table.columns})
    shortfalls = enumerated(
        lambda some: task.score(some.set_axis(task.columns, axis=1)), pool, False
    )
    return -shortfalls[pool.inverse]


def _by_permutation(task: Task, seed: int) -> np.ndarray:
    shap = require("shap", "paper")
    background, rows = np.split(task.codes.astype(float), [task.n_background])
    masker = shap.maskers.Independent(background, max_samples=len(background))
    evaluations = PERMUTATIONS * (2 * len(task.columns) + 1)
    # shap draws from NumPy's global generator, so borrow that and put it back as it was.
    state = np.random.get_state()  # noqa: NPY002
    try:
        explainer = shap.PermutationExplainer(lambda codes: task.score(task.decode(codes)), masker)
        values = []
        for row, row_seed in zip(rows, task.row_seeds(seed), strict=True):
            np.random.seed(row_seed)  # noqa: NPY002
            found = explainer(row[None], max_evals=evaluations, batch_size=evaluations, silent=True)
            values.append(found.values[0])
    finally:
        np.random.set_state(state)  # noqa: NPY002
    return np.array(values)
