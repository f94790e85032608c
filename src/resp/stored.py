"""What a result holds, apart from all that can be worked out again, and how it is pickled."""

from dataclasses import astuple, dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.actions.forced import SideEffects
from resp.actions.listing import Method
from resp.arrays import Array
from resp.models.classifier import Classifier
from resp.search.budget import Budget
from resp.search.problem import Problem
from resp.search.run import Findings
from resp.search.scores import Tally


@dataclass(frozen=True)
class Stored:
    """The arguments of ``explain``, and what it found.

    For each row of ``X``, ``place`` is its line in ``findings``, or -1 if it was not scored.
    Equal rows share a line. ``causes`` says why a row is invalid, and is empty otherwise.
    """

    X: pd.DataFrame
    actions: ActionSet
    classifier: Classifier
    side_effects: SideEffects
    method: Method
    seed: int
    budget: Budget
    findings: Findings
    place: Array
    causes: Array

    @classmethod
    def of(
        cls,
        X: pd.DataFrame,
        actions: ActionSet,
        problem: Problem,
        findings: Findings,
        invalid: dict[int, str],
        examples: Array,
    ) -> "Stored":
        """``examples`` gives, for each row of X, the row of the problem that stood for it."""
        place = pd.Index(problem.denied).get_indexer(examples)
        causes = pd.Series(invalid, dtype=object).reindex(examples, fill_value="").to_numpy()
        settings = problem.side_effects, problem.method, problem.seed, problem.budget
        return cls(X, actions, problem.classifier, *settings, findings, place, causes)

    def problem(self) -> Problem:
        scored = np.flatnonzero(self.place >= 0)
        denied = scored[np.unique(self.place[scored], return_index=True)[1]]
        settings = self.side_effects, self.method, self.seed, self.budget
        return Problem(self.actions._read(self.X), self.classifier, denied, *settings)

    def take(self, rows: Array) -> "Stored":
        """These rows, with no trace of the others."""
        place = self.place[rows]
        kept = np.unique(place[place >= 0])
        return replace(
            self,
            X=_without_traces(self.X.iloc[rows], self.classifier),
            findings=self.findings.take(kept),
            place=np.where(place >= 0, np.searchsorted(kept, place), -1),
            causes=self.causes[rows],
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values only, so that a pickle does not depend on the engine's classes."""
        classifier, findings = self.classifier, self.findings
        return vars(self) | {
            "classifier": (classifier.model, classifier.target, classifier.threshold),
            "levels": classifier.levels,
            "budget": astuple(self.budget),
            "findings": (findings.status, findings.evidence, findings.scores, *findings.tally),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Stored":
        data = dict(data)
        (model, target, threshold), levels = data["classifier"], data.pop("levels")
        status, evidence, scores, *tally = data["findings"]
        data["classifier"] = Classifier(model, data["X"], target, threshold, levels)
        limits = [field.name for field in fields(Budget)]  # a new limit goes last, with a default
        data["budget"] = Budget(**dict(zip(limits, data["budget"], strict=False)))
        data["findings"] = Findings(status, evidence, scores, Tally(*tally))
        return cls(**data)


def _without_traces(X: pd.DataFrame, classifier: Classifier) -> pd.DataFrame:
    """Drop the other rows' labels and names, which live on as unused levels."""
    X = X.copy()
    labels = [X.index.get_level_values(level) for level in range(X.index.nlevels)]
    labels = [
        each.remove_unused_categories() if isinstance(each, pd.CategoricalIndex) else each
        for each in labels
    ]
    X.index = pd.MultiIndex.from_arrays(labels) if isinstance(X.index, pd.MultiIndex) else labels[0]
    for name in X.select_dtypes("category").columns.difference(classifier.columns):
        X[name] = X[name].cat.remove_unused_categories()
    return X
