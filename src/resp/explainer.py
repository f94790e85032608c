"""Take a table through the engine: read its rows, decide them, score and settle the denied."""

import numbers
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.actions.rule_set import blocks
from resp.arrays import Rows, places_among
from resp.engine.findings import Findings, find
from resp.engine.problem.budget import Budget
from resp.engine.problem.decisions import Decisions, decide, distinct_applicants
from resp.engine.problem.problem import Problem, Settings
from resp.engine.problem.read_model import ROWS_TO_CHECK_ON, Readings, first_snapshot, spread_out
from resp.engine.reach.listing import Method, check_method
from resp.engine.reach.single import SideEffects, check_side_effects
from resp.errors import ActionSetError, DataError, ModelError, RespError, did_you_mean, warn
from resp.explain import _restored
from resp.frames import as_frame
from resp.models.classifier import DEFAULT_TARGET, Classifier
from resp.models.knock_outs import Require, knock_outs
from resp.models.refusals import accepted_row, cause_of, refused_rows
from resp.models.snapshot import DEPENDS_ON_BATCH
from resp.omissions import check_omissions
from resp.result import Result
from resp.stored import Stored


class Explainer:
    """Reads and checks a model once, and then explains any applicants, also one at a time.

    It gives the same results as :func:`explain`, and takes the same keywords. Threads may share
    one. It can be pickled: the pickle holds the model and up to 100 rows of ``reference``, and the
    model is read again when it is loaded.

    Parameters
    ----------
    model : classifier or function
    actions : ActionSet
    reference : DataFrame, optional
        Rows like those to come, such as the training data. The model is read at once, and the
        reading is checked on them. Without them, that happens on the first applicants.

    Examples
    --------
    >>> import pandas as pd
    >>> import resp
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"income": [1, 3, 7, 9]})
    >>> model = LogisticRegression().fit(X, [0, 0, 1, 1])
    >>> actions = resp.ActionSet({"income": resp.Integer(direction="up", max_increase=3)})
    >>> explainer = resp.Explainer(model, actions, reference=X)
    >>> explainer.explain(X.iloc[[1]]).status.item()
    'single'
    """

    def __init__(
        self,
        model: Any,
        actions: ActionSet,
        reference: pd.DataFrame | None = None,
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
    ) -> None:
        _check_settings(actions, side_effects, method, seed, n_jobs, budget)
        self._model = model
        self._actions = actions
        self._policy = target, threshold, min_points, knock_outs(require, actions.features)
        self._settings = Settings(side_effects, method, seed, budget or Budget())
        self._verify = verify
        self._n_jobs = n_jobs
        self._progress = progress
        self._readings = Readings()
        self._is_checked = False
        self._classifier: Classifier | None = None
        self._reference: pd.DataFrame | None = None
        self._seeks_formulas = True
        if reference is not None:
            reference = as_frame(reference, "reference")
            reads = self._read(reference).reads
            check_omissions(actions._read(reference), reads)  # one applicant cannot show these
            self._seeks_formulas = len(reference) < ROWS_TO_CHECK_ON

    def explain(self, X: pd.DataFrame) -> Result:
        """Scores and verdicts for these applicants."""
        self._check_model()
        X = as_frame(X).copy()  # the result must outlive later edits
        distinct, kind = self._distinct(X)
        check_omissions(
            distinct.applicants, distinct.classifier.reads if self._seeks_formulas else ()
        )
        _doubt_columns(distinct, X, self._actions)

        # Equal applicants are decided once, and only the denied ones go on.
        decisions = decide(distinct)
        was_read = self._readings.is_read  # if not, it is about to be checked on these rows
        problem, findings, decisions = self._find(distinct, decisions)
        self._check_batches(distinct, decisions)
        fixed = problem.applicants.take(np.flatnonzero(findings.status == "fixed"))
        if was_read and not problem.readings.holds_for(problem.classifier, fixed):
            unread = replace(distinct, readings=problem.readings.given_up())
            problem, findings, decisions = self._find(unread, decisions)
        was_given = "approved" in decisions.decision or findings.has_recourse.any()
        _doubt_target(problem.classifier, was_given)

        row_at = places_among(len(distinct), decisions.denied)[kind]
        found = findings, row_at, decisions.decision[kind], decisions.causes[kind]
        stored = Stored(X, self._actions, problem.classifier, self._settings, *found)
        return Result(stored, problem.readings, problem, self._progress)

    def _find(self, distinct: Problem, decisions: Decisions) -> tuple[Problem, Findings, Decisions]:
        """The denied rows and their findings. One that the model cannot follow becomes invalid."""
        problem = _denied(distinct, decisions)
        try:
            return problem, find(problem, self._verify, self._n_jobs, self._progress), decisions
        except ModelError as error:
            decisions = _with_refused_points(distinct, decisions, self._verify, error)
        problem = _denied(distinct, decisions)
        return problem, find(problem, self._verify, self._n_jobs, self._progress), decisions

    def _distinct(self, X: pd.DataFrame) -> tuple[Problem, Rows]:
        """The distinct applicants, and for each position its row among them."""
        everyone = self._actions._read(X)
        if (known := self._classifier) is not None:
            classifier = known.for_table(X)
        else:
            target, threshold, min_points, rules = self._policy
            levels = self._actions._levels()
            memory_mb = self._settings.budget.memory_mb
            classifier = Classifier(
                self._model, X, target, threshold, levels, min_points, rules, memory_mb
            )
            self._classifier = classifier
        first, kind = distinct_applicants(everyone, classifier)
        return Problem(everyone.take(first), classifier, self._settings, self._readings), kind

    def _read(self, reference: pd.DataFrame) -> Classifier:
        """Read the model on some rows of the reference, and keep what it reads of those."""
        sample = reference.iloc[spread_out(len(reference))].reset_index(drop=True)
        distinct, _ = self._distinct(sample)
        decisions = decide(distinct)
        causes = decisions.causes
        if not len(valid := np.flatnonzero(causes == "")):
            cause = "".join(causes[:1])
            raise DataError(f"reference has no row to check the model on. {cause}".strip())
        problem = replace(distinct, applicants=distinct.applicants.take(valid))
        _ = problem.why_a_black_box(), problem.cells
        self._check_batches(distinct, decisions)
        is_read = sample.columns.isin([*problem.classifier.reads, *self._actions.features])
        self._reference = sample.loc[:, is_read]
        return problem.classifier

    def _check_batches(self, distinct: Problem, decisions: Decisions) -> None:
        """Once: take a snapshot if no reading has, and see that it holds for a row alone."""
        if self._is_checked:
            return
        readings = self._readings
        if readings.snapshot is None:
            valid = distinct.applicants.take(np.flatnonzero(decisions.causes == ""))
            readings.snapshot = first_snapshot(distinct.classifier, valid)
        if readings.snapshot is not None and readings.snapshot.depends_on_batch():
            raise ModelError(DEPENDS_ON_BATCH)
        self._is_checked = readings.snapshot is not None

    def _check_model(self) -> None:
        if self._readings.is_outdated():
            raise ModelError(
                "The model has been fitted again, or answers otherwise, since this Explainer was "
                "made. Make a new one."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_model()
        target, threshold, min_points, rules = self._policy
        keywords = {
            "side_effects": self._settings.side_effects,
            "method": self._settings.method,
            "seed": self._settings.seed,
            "budget": asdict(self._settings.budget),
            "target": target,
            "threshold": threshold,
            "min_points": min_points,
            "require": [rule.condition.to_dict() for rule in rules],
            "verify": self._verify,
            "n_jobs": self._n_jobs,
            "progress": self._progress,
        }
        return _restored, (self._model, self._actions, self._reference, keywords)


def _denied(distinct: Problem, decisions: Decisions) -> Problem:
    return replace(distinct, applicants=distinct.applicants.take(decisions.denied))


def _with_refused_points(
    distinct: Problem, decisions: Decisions, verify: bool, error: ModelError
) -> Decisions:
    """Make each row invalid that can reach a point on which the model raises an error."""
    problem = _denied(distinct, decisions)
    causes = decisions.causes.copy()
    rows = np.arange(len(problem))
    remedy = "Narrow the action set to values that the model accepts."

    def attempt(some: Rows) -> None:
        find(problem.take(some), verify, n_jobs=1, progress=False)

    if accepted_row(attempt, rows) is None:
        message = f"{error} That was at a point that the action set allows. {remedy}"
        raise ModelError(message) from error.__cause__
    for row, refusal in refused_rows(attempt, rows).items():
        causes[decisions.denied[row]] = (
            f"The model cannot decide a point that this row can reach: {cause_of(refusal)} {remedy}"
        )
    return decisions._replace(causes=causes)


def _check_settings(
    actions: ActionSet,
    side_effects: str,
    method: str,
    seed: int,
    n_jobs: int | None,
    budget: Budget | None,
) -> None:
    if not isinstance(actions, ActionSet):
        raise ActionSetError(
            f"actions is a {type(actions).__name__}. Give an ActionSet: see ActionSet.from_toml."
        )
    check_side_effects(side_effects)
    check_method(method)
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise RespError(f"seed={seed!r} must be a whole number, 0 or more.")
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise RespError(f"n_jobs={n_jobs!r} must be a number of workers, or -1 for all.")
    if budget is not None and not isinstance(budget, Budget):
        raise RespError(f"budget={budget!r} must be a Budget, such as resp.Budget(points=10_000).")
    for features, _ in (
        blocks(actions.features, actions.constraints) if side_effects == "any" else ()
    ):
        mutable = [name for name, feature in features.items() if feature.mutable]
        for name in mutable:
            if not features[name].unit and len(mutable) > 1:
                raise ActionSetError(
                    f"side_effects='any' cannot count the actions of {mutable}, since "
                    f"{name!r} is continuous. Give it a step, or use side_effects='forced'."
                )


def _doubt_columns(problem: Problem, X: pd.DataFrame, actions: ActionSet) -> None:
    classifier = problem.classifier
    cells = problem.applicants.cells
    listed = (name for name in X.columns if name in actions.features)
    if classifier.takes_arrays and list(listed) != list(actions.features):
        warn(
            "The model was fitted without column names, so it gets the columns in X's order, "
            "which is not the action set's. Check the order, or fit the model on a DataFrame."
        )
    reachable = {name: v for name, v in actions._levels().items() if name in actions.mutable}
    for name, known in classifier.levels.items():
        held = pd.unique(cells[name]).tolist() if name in cells else []
        met = set(known)
        unmet = (v for v in [*held, *reachable.get(name, ())] if v not in met and not pd.isna(v))
        if new := list(dict.fromkeys(unmet)):
            warn(
                f"The model never saw {name} = {', '.join(map(repr, new[:5]))} in training, so "
                f"its decisions there mean little.{did_you_mean(new[0], known)} Check the "
                "spelling in X and in the action set."
            )


def _doubt_target(classifier: Classifier, was_given: bool | np.bool_) -> None:
    """A function has no list of classes, so a misspelt target looks like a wall of denials."""
    seen = sorted(classifier.labels_seen, key=str)
    only_denials = classifier.target in (0, 1) and len(seen) == 1 and seen[0] in (0, 1, -1)
    if seen and not was_given and not only_denials:
        warn(
            f"The model gave the labels {seen}, but never target={classifier.target!r}. "
            "Check that this is the label for approval."
        )
    else:
        classifier.doubt_guess(seen)
