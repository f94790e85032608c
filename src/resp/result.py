"""What ``explain`` returns."""

import html
import os
import pickle
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.arrays import Array, Positions, distinct, unroll
from resp.chart import bar_chart
from resp.engine.advice.adviser import Adviser
from resp.engine.blocks.faults import find_faults
from resp.engine.findings import find, steps_caveat, still_hold
from resp.engine.lockout.lockout import Lockout
from resp.engine.lockout.regions import Region
from resp.engine.problem.budget import clopper_pearson
from resp.engine.problem.problem import Problem
from resp.engine.problem.read_model import BlackBox, Readings, first_snapshot
from resp.engine.reach.single import SideEffects
from resp.engine.scores.row_actions import Basis
from resp.errors import DataError, ModelError, RespError
from resp.frames import as_frame
from resp.groups import Groups, checked_groups
from resp.models import LinearModel
from resp.stored import Stored
from resp.writing import write_files

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STATUSES = {
    "approved": "The model gives the target already",
    "single": "An action on one feature is approved",
    "joint": "An action on several features is approved",
    "fixed": "No reachable point is approved",
    "undetermined": "Neither an action nor a proof was found",
    "invalid": "The row breaks a rule or holds a wrong value",
}


class Result:
    """Scores and verdicts for the rows of ``X``. Made by :func:`resp.explain`.

    It keeps the arguments ``X``, ``actions``, ``model``, ``target``, ``threshold``, ``min_points``,
    ``require``, ``side_effects`` and ``seed`` under those names.

    Attributes
    ----------
    status : Series
        For each row: approved, single, joint, fixed, undetermined or invalid.
    decision : Series
        For each row: approved, denied, or "not decided" where the model raised an error. An
        invalid row can be any of these.
    evidence : Series
        For each row, in words: the proof, the cause, or what was tried.
    """

    X: pd.DataFrame
    actions: ActionSet
    model: Any
    target: Any
    threshold: float | None
    min_points: float | None
    require: list[dict[str, Any]]
    side_effects: SideEffects
    seed: int
    status: pd.Series
    decision: pd.Series
    evidence: pd.Series

    def __init__(
        self,
        stored: Stored,
        readings: Readings | None = None,
        problem: Problem | None = None,
        show: bool | None = None,
    ) -> None:
        self._readings, self._show = readings or Readings(), show
        self._with_margins: dict[float, Adviser] = {}
        self._stored, self.classifier = stored, stored.classifier
        self.X, self.actions = stored.X, stored.actions
        self.model, self.target = self.classifier.model, self.classifier.target
        self.threshold, self.min_points = self.classifier.threshold, self.classifier.min_points
        self.require = [rule.condition.to_dict() for rule in self.classifier.knock_outs]
        self.side_effects, self.seed = stored.settings.side_effects, stored.settings.seed
        self._findings, self._row_at = stored.findings, stored.row_at
        self._scored = stored.scored
        self._was_refitted = False
        if problem is not None:
            self._problem = problem

        status = np.where(stored.causes == "", "approved", "invalid").astype(object)
        evidence = stored.causes.copy()
        status[self._scored] = self._findings.status[self._row_at[self._scored]]
        evidence[self._scored] = self._findings.evidence[self._row_at[self._scored]]
        self.status = pd.Series(status, self.X.index, name="status", dtype=str)
        self.decision = pd.Series(stored.decision, self.X.index, name="decision", dtype=str)
        self.evidence = pd.Series(evidence, self.X.index, name="evidence", dtype=str)

    @cached_property
    def _problem(self) -> Problem:
        return self._stored.problem(self._readings)

    @cached_property
    def _adviser(self) -> Adviser:
        return Adviser(self._problem, self._findings, self._show)

    @cached_property
    def _lockout(self) -> Lockout:
        is_valid = (self.status != "invalid").to_numpy(copy=True)
        # An approved row keeps its status whatever it holds, but is no example of an applicant.
        is_valid[[fault.row for fault in find_faults(self.actions._read(self.X))]] = False
        is_fixed = (self.status == "fixed").to_numpy()[is_valid]
        return Lockout(self._problem, self.actions, self.X[is_valid], is_fixed, self._show)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The responsiveness of each feature, like ``X``. NaN in approved and invalid rows."""
        scores = np.full(self.X.shape, np.nan)
        scores[self._scored] = self._by_column(self._findings.scores)
        return pd.DataFrame(scores, self.X.index, self.X.columns)

    @cached_property
    def details(self) -> pd.DataFrame:
        """The ``actions`` counted and those ``approved``, for each scored row and feature.

        For a continuous feature with an exact score, both are lengths of its range. ``method``
        says what the score rests on, and ``low`` and ``high`` bound it:

        - "exact": every action was counted;
        - "sampled": the bounds are a Clopper-Pearson interval;
        - "point": a single point of a continuous range is approved. Its share is 0, and the
          score is a hair above that only so that the feature is named;
        - "partial": the budget ran out before every action was listed, so the bounds are 0 and 1.
        """
        found = self._findings
        score, actions, approved, basis = (
            self._by_column(part).ravel()
            for part in (found.scores, found.actions, found.approved, found.basis)
        )
        low = np.where(basis == Basis.EXACT, score, 0)
        high = np.where(basis == Basis.PARTIAL, 1, score)
        sampled = basis == Basis.SAMPLED
        confidence = self._stored.settings.budget.confidence
        low[sampled], high[sampled] = clopper_pearson(
            approved[sampled], actions[sampled], confidence
        )
        return pd.DataFrame(
            {
                "row": self._labels(np.repeat(self._scored, self.X.shape[1])),
                "feature": np.tile(self.X.columns, len(self._scored)),
                "score": score,
                "actions": actions,
                "approved": approved,
                "method": np.array([each.name.lower() for each in Basis])[basis],
                "low": low,
                "high": high,
            }
        )

    @cached_property
    def counterfactuals(self) -> pd.DataFrame:
        """For each single or joint row, a reachable point that the model has approved."""
        positions, applicants = self._with_recourse(), self._problem.applicants
        rows = self._row_at[positions]
        moved = applicants.frame(rows, self._findings.counterfactuals[rows], applicants.movable)
        frame = self.X.iloc[positions].copy()
        for name, column in moved.items():
            frame[name] = column.set_axis(frame.index)
        return frame

    def reasons(self, k: int = 4, groups: Groups | None = None) -> pd.DataFrame:
        """Each row's ``k`` most responsive features: ``row``, ``rank``, ``feature``, ``score``.

        Only scores above 0 count, and ties go by name. ``groups`` maps a name to columns that
        describe one attribute, such as its dummies. They take one place, with their best score.
        """
        return self._reasons(k, groups).drop(columns=["position", "column"])

    def advice(self, k: int = 4, groups: Groups | None = None, margin: float = 0.0) -> pd.DataFrame:
        """The :meth:`reasons`, each with the smallest change that the model approves.

        ``direction`` is "up", "down", or for a category "change". ``column`` goes from
        ``current`` to ``suggested``, a ``change`` of that many units or levels. ``also`` maps
        whatever else moves to its new value. ``denied_again`` is True when a larger change is
        denied. A continuous value is rounded for display first, and confirmed after.

        With a ``margin``, only actions that clear the cut-off by that much count, also in the
        scores. It is in the units of the cut-off: probability, or points.
        """
        return self._advice(k, groups, margin).drop(columns="cost")

    def _advice(self, k: int, groups: Groups | None, margin: float) -> pd.DataFrame:
        self._check_model()
        if margin:
            return self._with_margin(margin)._advice(k, groups, 0)
        reasons = self._reasons(k, groups)
        rows, columns = self._row_at[reasons["position"]], reasons["column"].to_numpy()
        changes = _with_own_cells(self._adviser.smallest(rows, columns))
        return pd.concat([reasons.drop(columns=["position", "column"]), changes], axis=1)

    def cheapest(
        self, costs: Mapping[str, float] | None = None, margin: float = 0.0
    ) -> pd.DataFrame:
        """For each single or joint row, the cheapest action that the model approves.

        By default that is the fewest features, then the least sum of steps as shares of their
        ranges. ``costs`` gives features a price for each unit, level or change of category
        instead; a feature with no price then costs 1 for its whole range.

        ``changes`` maps the features stepped on to their new values, and ``also`` those that
        links move. ``optimal`` is True when nothing cheaper exists. With wide features that is
        to within 1% of the cost, and 0.01% of what all steps together could cost, before
        continuous values are rounded for display as in :meth:`advice`.

        With a ``margin``, as in :meth:`advice`, a row with no action that clears it is left out.
        """
        self._check_model()
        if margin:
            return self._with_margin(margin).cheapest(costs)
        positions = self._with_recourse()
        table = _with_own_cells(self._adviser.cheapest(self._row_at[positions], costs))
        table.insert(0, "row", self._labels(positions))
        return table

    def obstacles(self, reference: pd.DataFrame | None = None) -> pd.DataFrame:
        """For each fixed row: how far it falls short, and which features stand in its way.

        ``gap`` is how far the best reachable point is below the cut-off, in the cut-off's units.
        Only points that meet ``require`` count, and with none of those it is infinite. Where
        ``exact`` is False, the search for that point was cut short, and the gap is at most this.

        ``features`` would give the row recourse if they could take any value in their range. They
        would not if any one were left out, unless ``minimal`` is False, when that was left open.
        Other such sets may exist, and the value that helps need not be the one that sounds better.
        It is empty if no set was found, and with ``minimal`` none would do. Links, and constraints
        on values, still hold. ``needs`` gives each of them an approved value near to the row's own,
        if the row also takes every step that it may.

        A feature's range is its bounds. Where it has none, it is the feature's range among the
        ``reference`` applicants, without far outliers. Give past applicants, so that a row has
        the same obstacles in any batch. By default the rows of ``X`` serve.

        A black box raises a :class:`~resp.ModelError`.
        """
        reference = None if reference is None else as_frame(reference, "reference")
        return self._obstacles(np.flatnonzero(self.status == "fixed"), reference)

    def regions(self, k: int = 5) -> list[Region]:
        """Up to ``k`` short rules, inside which every possible applicant is proved fixed.

        Each is the one found that adds the most fixed rows to those before it. One that cannot be
        proved is left out, and all together get five times ``Budget.nodes``. A black box or a
        composed model raises a :class:`~resp.ModelError`.
        """
        if not isinstance(k, int | np.integer) or k < 1:
            raise RespError(f"k={k!r} must be a whole number of regions, 1 or more.")
        self._check_model()
        return self._lockout.regions(int(k))

    def summary(self) -> pd.DataFrame:
        """The number of rows with each status, and their share of the denied rows."""
        rows = self.status.value_counts().reindex(list(STATUSES), fill_value=0)
        denied = self.status[(self.decision == "denied").to_numpy()]
        share = denied.value_counts(normalize=True).reindex(rows.index[1:], fill_value=0.0)
        table = {"rows": rows, "share of denied": share, "meaning": STATUSES}
        return pd.DataFrame(table, index=pd.Index(list(STATUSES), name="status"))

    def take(self, positions: Sequence[int] | Array) -> "Result":
        """The result for some rows, chosen by position or by a mask. It holds no others."""
        chosen = np.arange(len(self.X))[np.asarray(positions) if len(positions) else []]
        return self._for(self._stored.take(chosen))

    def reset_index(self) -> "Result":
        """The same result with rows labelled by position, for an index with repeated labels."""
        result = self._for(replace(self._stored, X=self.X.reset_index(drop=True)), self._problem)
        result._adviser, result._with_margins = self._adviser, self._with_margins
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the result with its model and rows, for :func:`resp.load` in any later version.

        The file is a pickle, so the model cannot be a lambda. It is written whole or not at all.
        """
        try:
            data = pickle.dumps(self)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ModelError(
                f"The result cannot be saved, since its model cannot be pickled ({error}). "
                "Define a function with def, at the top level of a module."
            ) from error
        write_files({Path(path): data})

    def plot(self, row: Hashable, ax: "Axes | None" = None) -> "Axes":
        """A bar chart of the scores of the row with this label, for the features that can move."""
        matches = np.flatnonzero(self.X.index.to_flat_index().isin([row]))
        if len(matches) != 1:
            raise DataError(
                f"{len(matches)} rows have the label {row!r}. One must; see reset_index()."
            )
        one = self.take(matches)
        status = one.status.iloc[0]
        if status in ("approved", "invalid"):
            raise DataError(f"Row {row!r} is {status}, so it has no scores to plot.")
        return bar_chart(one.details, self.actions, f"Applicant {row}: {status}", ax)

    def _reasons(self, k: int, groups: Groups | None) -> pd.DataFrame:
        if not isinstance(k, int | np.integer) or k < 1:
            raise RespError(f"k={k!r} must be a whole number of reasons, 1 or more.")
        names = np.array(sorted(self.actions.features), dtype=object)
        checked = checked_groups(groups, self.X.columns)
        shown = {name: group for group, members in checked.items() for name in members}
        features = np.array([shown.get(name, name) for name in names], dtype=object)
        by_name = pd.factorize(features, sort=True)[0]
        at, j = np.nonzero((scores := self._findings.scores[self._row_at[self._scored]]) > 0)
        order = np.lexsort((by_name[j], -scores[at, j], at))
        order = order[np.sort(distinct([at[order], by_name[j[order]]])[0])]  # a group's best column
        _, place = unroll(np.bincount(at[order]))
        at, j = at[order[place < k]], j[order[place < k]]
        return pd.DataFrame(
            {
                "row": self._labels(self._scored[at]),
                "rank": place[place < k] + 1,
                "position": self._scored[at],
                "feature": features[j],
                "score": scores[at, j],
                "column": j,
            }
        )

    def _obstacles(self, positions: Positions, reference: pd.DataFrame | None) -> pd.DataFrame:
        self._check_model()
        table = self._lockout.obstacles(self._row_at[positions], reference)
        table.insert(0, "row", self._labels(positions))
        return table

    def _with_margin(self, margin: float) -> "Result":
        classifier = self.classifier.with_margin(margin)
        stored = self._stored.take(self._with_recourse())
        if margin not in self._with_margins:
            applicants = self._problem.applicants.take(np.flatnonzero(self._findings.has_recourse))
            problem = Problem(applicants, classifier, stored.settings, self._readings)
            self._with_margins[margin] = Adviser(
                problem, find(problem, True, 1, self._show), self._show
            )
        adviser = self._with_margins[margin]
        result = self._for(
            replace(stored, classifier=classifier, findings=adviser.findings), adviser.problem
        )
        result._adviser = adviser
        return result

    def _with_decimals(self, decimals: Mapping[str, int]) -> "Result":
        """Like :meth:`reset_index`, with advice that tries these decimals first."""
        result = self.reset_index()
        if not decimals:
            return result
        settings = replace(self._stored.settings, decimals=tuple(decimals.items()))
        return self._for(replace(result._stored, settings=settings))

    def _for(self, stored: Stored, problem: Problem | None = None) -> "Result":
        result = Result(stored, self._readings, problem, self._show)
        result._was_refitted = self._was_refitted
        return result

    def _is_refitted(self) -> bool:
        return self._was_refitted or self._readings.is_outdated()

    def _check_model(self) -> None:
        """Refuse to mix these scores with the answers of another model."""
        changed = self._is_refitted()
        if not changed and not hasattr(self.model, "predict"):  # a function may depend on anything
            changed = not still_hold(self._problem, self._findings)
        if changed:
            raise ModelError(
                "The model has been fitted again, or decides otherwise, since this result was "
                "made. Call resp.explain again."
            )

    def __getstate__(self) -> dict[str, Any]:
        return {"stored": self._stored.to_dict(), "was_refitted": self._is_refitted()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Result.__init__(self, Stored.from_dict(state["stored"]))
        self._was_refitted = state["was_refitted"]
        self._readings.snapshot = first_snapshot(self.classifier, self._problem.applicants)

    def _with_recourse(self) -> Positions:
        return self._scored[self._findings.has_recourse[self._row_at[self._scored]]]

    def _labels(self, positions: Positions) -> pd.Index:
        return self.X.index.to_flat_index()[positions]

    def _by_column(self, by_feature: Array) -> Array:
        """A matrix over distinct rows and features, spread over the scored rows and X's columns."""
        spread = np.zeros((len(self._scored), self.X.shape[1]), dtype=by_feature.dtype)
        columns = self.X.columns.get_indexer(sorted(self.actions.features))
        spread[:, columns] = by_feature[self._row_at[self._scored]]
        return spread

    def _headline(self) -> tuple[str, pd.DataFrame]:
        table = self.summary()
        shares = table["share of denied"].map("{:.1%}".format, na_action="ignore").fillna("")
        denied, undecided = ((self.decision == word).sum() for word in ("denied", "not decided"))
        if not table.loc["invalid", "share of denied"]:
            shares["invalid"] = ""
        table = table.assign(**{"share of denied": shares}).rename_axis(None)
        others = f" The model could not decide {undecided:,}." if undecided else ""
        return f"{denied:,} of {len(self.X):,} rows are denied.{others}", table[table["rows"] > 0]

    def _model_in_words(self) -> str:
        if self._is_refitted():
            return "The model has been fitted again, or answers otherwise, since."
        if not len(self._scored):
            return "No row needed a search, so the model was not read."
        if cause := self._problem.why_a_black_box():
            return f"The model is a black box: {cause}."
        if isinstance(model := self._problem.model, BlackBox):
            return "The model was read as parts, each of which bounds its output."
        if isinstance(model.structure, LinearModel):
            return "The model was read as a weighted sum."
        count = len(model.structure.roots)
        return f"The model was read as {f'a sum of {count:,} trees' if count > 1 else 'one tree'}."

    def _notes(self) -> list[str]:
        """What the verdicts rest on."""
        notes = [self.classifier.approval_in_words()]
        if (self.status == "fixed").any():
            notes.append(steps_caveat(self.actions.features))
        return [*filter(None, notes), self._model_in_words()]

    def __repr__(self) -> str:
        headline, table = self._headline()
        lines = [
            f"{status:<12}{rows:>9,}{share:>8}  {meaning}"
            for status, rows, share, meaning in table.itertuples()
        ]
        return "\n".join([headline, *lines, *self._notes()])

    def _repr_html_(self) -> str:
        headline, table = self._headline()
        notes = html.escape(" ".join(self._notes()))
        return f"<div><p>{headline}</p>{table.to_html(border=0)}<p>{notes}</p></div>"


def _with_own_cells(table: pd.DataFrame) -> pd.DataFrame:
    """A table whose dictionaries the user may alter, without altering what is remembered."""
    for name in table.columns.intersection(["changes", "also"]):
        table[name] = pd.Series(list(map(dict, table[name])), dtype=object)
    return table
