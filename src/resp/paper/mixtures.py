"""A forest's SHAP values from Shapley's formula itself, for a few yes-or-no features.

shap walks every tree for every pair of a row and a background row, which is slow in givemecredit's
fully grown forests. But the values depend only on the forest's output at the mixtures of each
pair, and the pairs share most of their mixtures. So we ask the forest about each mixture once.
"""

from collections.abc import Iterator
from math import comb
from typing import Any

import numpy as np
import pandas as pd

MOST_FEATURES = 24  # there is a slot for each of 2**features points
POINTS_AT_ONCE = 2**19


def suits(X: pd.DataFrame) -> bool:
    return X.shape[1] <= MOST_FEATURES and bool(X.isin([0, 1]).all(axis=None))


def forest_shap_values(forest: Any, X: pd.DataFrame, background: pd.DataFrame) -> pd.DataFrame:
    """What ``shap_values`` gives for a forest and the whole of `background`."""
    bits = 1 << np.arange(X.shape[1])  # a point is an integer, with a bit for each feature
    rows, copy_of = np.unique(X.to_numpy() @ bits, return_inverse=True)
    others, counts = np.unique(background.to_numpy() @ bits, return_counts=True)

    is_needed = np.zeros(2 ** len(bits), dtype=bool)
    for *_, mixtures in _pairs(rows, others, bits):
        is_needed[mixtures] = True
    needed, output = np.flatnonzero(is_needed), np.zeros(len(is_needed))
    for start in range(0, len(needed), POINTS_AT_ONCE):
        points = needed[start : start + POINTS_AT_ONCE]
        table = pd.DataFrame(points[:, None] & bits > 0, columns=X.columns)
        output[points] = forest.predict_proba(table)[:, 1]

    values = np.zeros((len(rows), len(bits)))
    weights = {size: _shapley_weights(size) for size in np.unique(_distances(rows, others, bits))}
    for row, other, features, mixtures in _pairs(rows, others, bits):
        effects = output[mixtures] @ weights[features.shape[1]]
        np.add.at(values, (row[:, None], features), effects * counts[other, None])
    # A feature with no effect must get 0 and not rounding error, or it could be listed as a reason.
    return pd.DataFrame((values / counts.sum()).round(12)[copy_of], X.index, X.columns)


def _distances(rows: np.ndarray, others: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The number of features in which each row differs from each background row."""
    return ((rows[:, None] ^ others)[..., None] & bits > 0).sum(axis=-1)


def _pairs(rows: np.ndarray, others: np.ndarray, bits: np.ndarray) -> Iterator[tuple]:
    """Batches of equally distant pairs: positions, differing features, and all their mixtures."""
    distances = _distances(rows, others, bits)
    for size in np.unique(distances[distances > 0]):
        pairs, step = np.argwhere(distances == size), max(1, POINTS_AT_ONCE >> size)
        for start in range(0, len(pairs), step):
            row, other = pairs[start : start + step].T
            features = np.nonzero((rows[row] ^ others[other])[:, None] & bits)[1].reshape(-1, size)
            mixtures = others[other, None]
            for feature in features.T:
                mixtures = np.hstack([mixtures, mixtures ^ bits[feature, None]])
            yield row, other, features, mixtures


def _shapley_weights(size: int) -> np.ndarray:
    """The weight of each mixture in the value of each of `size` features."""
    taken = np.arange(2**size)[:, None] >> np.arange(size) & 1
    of_coalition = np.array([1 / (size * comb(size - 1, n)) for n in range(size)])
    others_taken = taken.sum(axis=1, keepdims=True) - taken
    return (2 * taken - 1) * of_coalition[others_taken]
