"""interpret's explainable boosting machines. Each term's table of bins is read as a tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from resp.models.adapters.base import Adapter
from resp.models.columns import Column, rough
from resp.models.preprocessing import OwnStep, Unreadable
from resp.models.reading import EPSILON, Fitted, Reading
from resp.models.structure import LARGEST
from resp.models.trees import Tree, join_trees

MODELS = [f"interpret.glassbox.ExplainableBoosting{kind}" for kind in ("Classifier", "Regressor")]


class Interpret(Adapter):
    def names(self) -> list[str] | None:
        names = super().names()
        made_up = [f"feature_{at:04}" for at in range(len(names or ()))]
        return None if names == made_up else names


@dataclass(frozen=True)
class Numbers(OwnStep):
    """Each continuous column as it is, and each category as its bin. Missing values are NaN."""

    model: Any

    def transform(self, X: Any) -> np.ndarray:
        from interpret.glassbox._ebm._bin import eval_terms
        from interpret.utils._clean_x import preclean_X, unify_columns_schematized

        names = self.model.feature_names_in_
        types = self.model.feature_types_in_
        table = preclean_X(X, names, types)
        column_at = unify_columns_schematized(*table, names, types)
        numbers = np.full((table[1], len(names)), np.nan)
        for at in {at for term in self.model.term_features_ for at in term}:
            levels = self.model.bins_[at][0]
            if isinstance(levels, dict):
                ((bins,),) = eval_terms(*table, names, types, self.model.bins_, [(at,)])
                unseen = max(levels.values()) + 1
                numbers[:, at] = np.select([bins > 0, bins < 0], [bins, unseen], np.nan)
            else:
                _, _, numbers[:, at], not_numbers = column_at(at, types[at])
                if not_numbers is not None:
                    raise Unreadable(f"{names[at]!r} holds something other than numbers")
        return numbers

    def follow(self, columns: list[Column]) -> list[Column]:
        kinds = zip(columns, self.model.feature_types_in_, strict=True)
        return [each if kind == "continuous" else rough([each])[0] for each, kind in kinds]


def read(fitted: Fitted) -> Reading:
    model = fitted.estimator
    sign = fitted.sign()
    if model.link_ != ("logit" if fitted.n_classes else "identity"):
        raise Unreadable(f"its link is {model.link_}")
    trees = []
    for term, scores in zip(model.term_features_, model.term_scores_, strict=True):
        thresholds, bins = zip(*(_axis(model.bins_[at], len(term)) for at in term), strict=True)
        trees.append(_tree(sign * scores[np.ix_(*bins)], term, thresholds))
    step = Numbers(model)
    encoder = fitted.encoder.then(step, step.follow(fitted.encoder.columns))
    intercept = sign * np.asarray(model.intercept_).item()
    return Reading(join_trees(trees, encoder, intercept, EPSILON), fitted.own_score())


def _axis(levels: list[Any], n_features: int) -> tuple[np.ndarray, list[int]]:
    """One feature's bins in a term, in order, with the thresholds between them. Missing is last."""
    cuts = levels[min(len(levels), n_features) - 1]
    if isinstance(cuts, dict):
        if cuts != levels[0]:
            raise Unreadable("its pairs group a category otherwise than its other terms")
        thresholds = np.arange(max(cuts.values())) + 1.5
    else:
        thresholds = np.nextafter(cuts, -np.inf)  # a cut belongs to the bin above it
    return np.append(thresholds, LARGEST), [*range(1, len(thresholds) + 2), 0]


def _tree(table: np.ndarray, columns: tuple[int, ...], thresholds: Any) -> Tree:
    """Halve the table along its longest side, until each leaf is one cell."""
    first_of_axis = np.cumsum([0, *map(len, thresholds)])
    laid_out = np.concatenate([*thresholds, [0]])
    first = np.zeros((1, table.ndim), dtype=int)
    last = np.array([table.shape]) - 1
    levels = []
    while len(first):
        axis = (last - first).argmax(axis=1)
        middle = ((first + last) // 2)[np.arange(len(first)), axis]
        splits = (last > first).any(axis=1)
        threshold = laid_out[first_of_axis[axis] + middle]
        levels.append((np.take(columns, axis), threshold, splits, table[tuple(first.T)]))

        first = first[splits].repeat(2, axis=0)
        last = last[splits].repeat(2, axis=0)
        left = np.arange(0, len(first), 2)
        last[left, axis[splits]] = middle[splits]
        first[left + 1, axis[splits]] = middle[splits] + 1
    column, threshold, splits, value = map(np.concatenate, zip(*levels, strict=True))
    left = np.where(splits, 2 * splits.cumsum() - 1, -1)
    return Tree(column, threshold, np.zeros(len(left), dtype=bool), left, left + 1, value)
