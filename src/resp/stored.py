"""What a result holds, apart from all that can be worked out again, and how it is pickled."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.arrays import Array, Positions, Rows
from resp.engine.findings import Findings
from resp.engine.problem.budget import Budget
from resp.engine.problem.problem import Problem, Settings
from resp.engine.problem.read_model import Readings
from resp.models.classifier import DEFAULT_TARGET, Classifier
from resp.models.knock_outs import knock_outs

LIMITS_IN_SECOND_LAYOUT = (
    "points",
    "nodes",
    "seconds",
    "steps",
    "samples",
    "confidence",
    "memory_mb",
)


@dataclass(frozen=True)
class Stored:
    """The arguments of ``explain``, and what it found.

    For each position in ``X``, ``row_at`` gives its row in ``findings``, or -1 if it was not
    scored. Equal applicants share a row. ``causes`` says why one is invalid, or is empty.
    """

    X: pd.DataFrame
    actions: ActionSet
    classifier: Classifier
    settings: Settings
    findings: Findings
    row_at: Rows
    decision: Array
    causes: Array

    @property
    def scored(self) -> Positions:
        return np.flatnonzero(self.row_at >= 0)

    def problem(self, readings: Readings) -> Problem:
        _, first = np.unique(self.row_at[self.scored], return_index=True)
        applicants = self.actions._read(self.X).take(self.scored[first])
        return Problem(applicants, self.classifier, self.settings, readings)

    def take(self, positions: Positions) -> "Stored":
        """These applicants, with no trace of the others."""
        rows = self.row_at[positions]
        kept = np.unique(rows[rows >= 0])
        return replace(
            self,
            X=_without_traces(self.X.iloc[positions], self.classifier),
            findings=self.findings.take(kept),
            row_at=np.where(rows >= 0, np.searchsorted(kept, rows), -1),
            causes=self.causes[positions],
            decision=self.decision[positions],
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values only, so that a pickle does not depend on the engine's classes."""
        classifier = self.classifier
        settings = self.settings
        return vars(self) | {
            "classifier": (classifier.model, classifier.target, classifier.threshold),
            "target_is_guess": classifier.target_is_guess,
            "levels": classifier.levels,
            "min_points": classifier.min_points,
            "require": [rule.condition.to_dict() for rule in classifier.knock_outs],
            "settings": (
                settings.side_effects,
                settings.method,
                settings.seed,
                asdict(settings.budget),
            ),
            "findings": self.findings._asdict(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Stored":
        model, target, threshold = data["classifier"]
        target = DEFAULT_TARGET if data.get("target_is_guess") else target
        policy = data["min_points"], knock_outs(data["require"], data["actions"].features)
        classifier = Classifier(model, data["X"], target, threshold, data["levels"], *policy)
        side_effects, method, seed, limits = data["settings"]
        if isinstance(limits, tuple):  # here, since the second layout opens with pickle.load too
            limits = dict(zip(LIMITS_IN_SECOND_LAYOUT, limits, strict=True))
        settings = Settings(side_effects, method, seed, Budget(**limits))
        classifier.memory_mb = settings.budget.memory_mb
        findings = Findings(**data["findings"])
        return cls(
            data["X"],
            data["actions"],
            classifier,
            settings,
            findings,
            data["row_at"],
            data["decision"],
            data["causes"],
        )


def _without_traces(X: pd.DataFrame, classifier: Classifier) -> pd.DataFrame:
    """Drop the other rows' labels and names, which live on as unused levels."""
    X = X.copy()
    labels = [X.index.get_level_values(level) for level in range(X.index.nlevels)]
    labels = [
        each.remove_unused_categories() if isinstance(each, pd.CategoricalIndex) else each
        for each in labels
    ]
    X.index = pd.MultiIndex.from_arrays(labels) if isinstance(X.index, pd.MultiIndex) else labels[0]
    for name in X.select_dtypes("category").columns.difference(classifier.reads):
        X[name] = X[name].cat.remove_unused_categories()
    return X
