"""Ask a model, or a function, for its decisions."""

import copy
import functools
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from resp.arrays import Array
from resp.errors import DataError, ModelError, RespError, did_you_mean, raise_if_fatal, warn
from resp.frames import check_columns, plain, value_codes
from resp.models.adapters import adapter_for
from resp.models.answers import in_row_order, one_per_row
from resp.models.knock_outs import KnockOut, check_table
from resp.models.parts import encoded_levels, entrance, input_columns, widest_part
from resp.models.wrappers import CutOff, at_least, opened
from resp.precision import CLEARANCE, FLOAT32_ROUNDING

MOST_LABELS_KEPT = 20
MOST_DUMMIES = 1_000  # a column with more values is an id, which nobody encodes
Levels = Mapping[Any, Sequence[Any]]


class _Unstated(int):
    """The default target. It equals 1, but shows that nobody chose it."""


DEFAULT_TARGET = _Unstated(1)


class TargetError(ModelError):
    """The model's output does not fit the target, whichever rows it is asked about."""


@contextmanager
def blaming_the_model() -> Iterator[None]:
    """Turn whatever the user's model raises into a ``ModelError``."""
    try:
        yield
    except RespError:
        raise
    except Exception as error:
        raise_if_fatal(error)
        message = str(error).strip().rstrip(".")
        raise ModelError(f"The model raised {type(error).__name__}: {message}.") from error


class Classifier:
    """A model together with what counts as its approval.

    ``allowed`` gives, for some columns, levels that points may hold beyond those in ``X``.
    Approval needs the model's yes, and each of the ``knock_outs``. No call of the model gets more
    rows than fit in ``memory_mb``.

    Attributes
    ----------
    columns : list
        The columns that the model reads, in its order.
    reads : list
        Those, and the columns of the knock-outs.
    classes : list
        The model's labels, if it lists them and they count. The target's place is ``side``.
    takes_arrays : bool
        Whether the model was fitted without column names, and so goes by position.
    levels : dict
        For each column that the model is known to encode, the levels from training.
    labels_seen : set
        Some of the labels that a function has given in this process.
    """

    def __init__(
        self,
        model: Any,
        X: pd.DataFrame,
        target: Any = 1,
        threshold: float | None = None,
        allowed: Levels | None = None,
        min_points: float | None = None,
        knock_outs: Sequence[KnockOut] = (),
        memory_mb: float = 64,
    ) -> None:
        _check_settings(model, target, threshold, min_points)
        self.model, self.threshold, self.min_points = model, threshold, min_points
        self.knock_outs, self.margin = tuple(knock_outs), 0.0
        self.target_is_guess = isinstance(target, _Unstated)
        self.target = int(target) if self.target_is_guess else target
        self._estimator = adapter_for(model).as_classifier()
        self._points = None if min_points is None else _points_of(model)
        self.classes = [] if self._points else self._classes()
        self.side = self.classes.index(self.target) if self.classes else 0

        self._adapter, self._names = entrance(model), input_columns(model, X.columns)
        self._n_inputs = self._adapter.n_inputs()
        self.takes_arrays = self._names is None and self._n_inputs is not None
        self._take_table(X)
        candidates = functools.partial(_levels_at_hand, X, allowed or {})
        self._categories = self._adapter.categories(self.columns, candidates) if self._names else {}
        self.levels = dict(encoded_levels(model, self.columns))
        self.levels |= {name: known.tolist() for name, known in self._categories.items()}
        owner = getattr(model, "__self__", model)
        self._inner_width = widest_part(owner) or _one_hot_width(X[self.columns], allowed or {})
        self.memory_mb = memory_mb

    @property
    def width(self) -> int:
        """How many numbers a row becomes, at the most, inside the model."""
        return max(len(self.columns), self._inner_width)

    @property
    def target_is_stated(self) -> bool:
        """Points, and a function's probability, rise towards approval whatever the target."""
        needs_none = not self.classes and self.has_scores
        return needs_none or not self.target_is_guess

    def approval_in_words(self) -> str:
        """Which class was taken for approval, or what stands in its place."""
        if self.min_points is not None:
            return f"Approval is {float(self.min_points):,.15g} points or more."
        chance = "" if self.threshold is None else f"a probability of {self.threshold:g} or more"
        if chance and not self.classes:
            return f"Approval is {chance}."
        default = "" if self.target_is_stated else ", since no target was given"
        label = f"the class {plain(self.target)!r}{default}"
        return f"Approval is {chance} for {label}." if chance else f"Approval is {label}."

    def _take_table(self, X: pd.DataFrame) -> None:
        check_columns(X, self._names or [], by="the model")
        check_table(X, self.knock_outs)
        self.columns = self._names or list(X.columns)
        ruled = [rule.column for rule in self.knock_outs]
        if self.takes_arrays and self._n_inputs == len(set(self.columns) - set(ruled)):
            self.columns = [name for name in self.columns if name not in ruled]
        if self.takes_arrays and self._n_inputs != len(self.columns):
            raise DataError(
                f"The model was fitted on {self._n_inputs} unnamed columns, but X has "
                f"{X.shape[1]}. Give just those, in their order, or fit on a DataFrame."
            )
        self.reads = list(dict.fromkeys([*self.columns, *ruled]))
        objects = {
            name
            for name, dtype in zip(X.columns.tolist(), X.dtypes.tolist(), strict=True)
            if dtype == np.dtype(object)
        }
        self._mixed = [name for name in self.columns if name in objects and _is_mixed(X[name])]
        self.labels_seen: set[Any] = set()

    def for_table(self, X: pd.DataFrame) -> "Classifier":
        """The same model for other applicants, without looking inside it again."""
        other = copy.copy(self)
        other._take_table(X)
        return other

    def with_margin(self, margin: float) -> "Classifier":
        """The same model, which approves only where it clears the cut-off by this much."""
        if not _is_number(margin) or not 0 <= margin < np.inf:
            raise RespError(f"margin={margin!r} must be a number, 0 or more.")
        response, value = self.scale()
        if response == "probability" and value + margin >= 1:
            raise RespError(
                f"margin={margin!r} is added to a probability of {value:g}, so nothing could "
                "clear it. Give a smaller one, such as 0.05."
            )
        stricter = copy.copy(self)
        stricter.margin = float(margin)
        return stricter

    def cut_off(self) -> CutOff:
        """Where the model's approval begins."""
        if self.threshold is None and self.min_points is None and not self.margin:
            return CutOff("label")
        response, value = self.scale()
        return at_least(response, value + self.margin, self.side)

    def scale(self) -> tuple[str, float]:
        """What the cut-off is counted in, and its value: that given, or else the model's own."""
        if self.min_points is not None:
            return "points", float(self.min_points)
        if self.threshold is not None:
            return "probability", float(self.threshold)
        if len(self.classes) != 2 or not self.has_scores:
            raise ModelError(
                "The model gives only labels, so nothing says how near it is to approval. Give a "
                "function that returns the probability, with threshold, or points, with min_points."
            )
        own = opened(self.model, CutOff("label"), self.side, calibrators=False).cut_off
        if own.response != "label":
            return own.response, own.low
        return (
            ("probability", 0.5) if hasattr(self._estimator, "predict_proba") else ("decision", 0)
        )

    def clearance(self, frame: pd.DataFrame) -> Array:
        """By how much each row is above the cut-off, in the units of :meth:`scale`."""
        response, value = self.scale()
        return (self._decision(frame) if response == "decision" else self.score(frame)) - value

    def _classes(self) -> list[Any]:
        model, kind = self._estimator, type(self.model).__name__
        if getattr(model, "classes_", None) is None or not len(model.classes_):
            gives_numbers = self.threshold is not None or kind == "Booster"
            if hasattr(model, "get_params") or hasattr(model, "predict") and gives_numbers:
                raise ModelError(f"This {kind} has no classes_. {adapter_for(model).how_to_wrap()}")
            return []
        classes = np.asarray(model.classes_).tolist()
        if self.target not in classes:
            raise ModelError(
                f"target={self.target!r} is not among the model's classes, {classes}. Set target "
                f"to the one that means approval.{did_you_mean(self.target, classes)}"
            )
        if self.threshold is not None and not hasattr(model, "predict_proba"):
            raise ModelError(
                f"A threshold needs probabilities, and this {kind} has no "
                "predict_proba. Leave the threshold out."
            )
        self.doubt_guess(classes)
        return classes

    def doubt_guess(self, labels: list[Any]) -> None:
        """Warn if the target was left at 1, among labels in which 1 need not mean approval."""
        if self.target_is_guess and not (set(labels) <= {0, 1} or set(labels) <= {-1, 1}):
            warn(
                f"The model's labels are {labels}, and 1 is taken to mean approval. "
                "Set target to the label that does."
            )

    def unseen(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Which cells hold a level that the model did not meet in training."""
        cells = pd.DataFrame(False, frame.index, frame.columns)
        for name in frame.columns.intersection(list(self.levels)):
            column = frame[name].astype(object)
            cells[name] = column.notna() & ~column.isin(self.levels[name])
        return cells

    @property
    def has_scores(self) -> bool:
        """Whether :meth:`score` says more than the decision."""
        if not self.classes:
            return self.threshold is not None or self.min_points is not None
        return hasattr(self._estimator, "predict_proba") or (
            len(self.classes) == 2 and hasattr(self._estimator, "decision_function")
        )

    def select(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model's columns, in its order and in the dtypes that its library insists on."""
        if frame.columns.tolist() != self.columns:
            frame = frame[self.columns]
        if self._mixed:  # one word among numbers must not spoil the rows without it
            frame = frame.copy(deep=False)
            frame[self._mixed] = frame[self._mixed].infer_objects()
        return frame if self.takes_arrays else self._adapter.conform(frame, self._categories)

    def prepare(self, frame: pd.DataFrame) -> pd.DataFrame | Array:
        """What the model is given for these rows."""
        return self.select(frame).to_numpy() if self.takes_arrays else self.select(frame)

    def approves(self, frame: pd.DataFrame) -> Array:
        """Whether each row is approved. The model is not asked about one that is knocked out."""
        if not self.knock_outs:
            return self.model_approves(frame)
        approved = ~self.is_knocked_out(frame)
        approved[approved] = self.model_approves(frame if approved.all() else frame[approved])
        return approved

    def is_knocked_out(self, frame: pd.DataFrame) -> Array:
        return np.asarray(self.fails(frame).any(axis=1))

    def fails(self, frame: pd.DataFrame) -> Array:
        """For each row and knock-out, whether the row fails it."""
        failed = [~rule.passes(frame[rule.column]) for rule in self.knock_outs]
        return np.array(failed, dtype=bool).reshape(len(failed), len(frame)).T

    def model_approves(self, frame: pd.DataFrame) -> Array:
        """The model's own decision, before any knock-out."""
        if self.threshold is not None or self.min_points is not None:
            return self.score(frame) >= self.scale()[1] + self.margin
        approved = np.asarray(self.labels(frame) == self.target, dtype=bool)
        return approved & (self.clearance(frame) >= self.margin) if self.margin else approved

    def labels(self, frame: pd.DataFrame) -> Array:
        """The model's label for each row."""
        labels = self.call(getattr(self._estimator, "predict", self._estimator), frame)
        for label in pd.unique(labels):
            self._check_label(plain(label))
        return labels

    def score(self, frame: pd.DataFrame) -> Array:
        """A number that is higher nearer to approval: points, or the target's probability."""
        if not self.has_scores:
            return self.model_approves(frame).astype(float)
        if self._points:
            return _checked_points(self.call(self._points, frame))
        if not self.classes:
            scores = self.call(self.model, frame)
        elif hasattr(self._estimator, "predict_proba"):
            scores = self.call(self._probability, frame)
        else:
            return self._decision(frame)
        proper = np.array([isinstance(s, numbers.Real) for s in scores[:1]])
        if scores.dtype.kind == "b" or proper.all():
            proper = np.abs(scores.astype(float) - 0.5) <= 0.5 + CLEARANCE * FLOAT32_ROUNDING
        if not proper.all():
            raise ModelError(
                f"With a threshold the model must give probabilities, but it gave "
                f"{scores.tolist()[proper.argmin()]!r}. Return a number from 0 to 1 for each row."
            )
        return scores.astype(float)

    def call(self, method: Callable[[Any], Any], frame: pd.DataFrame) -> Array:
        """One answer for each row from a method of the model, or from a function like it."""
        if not len(frame):
            return np.zeros(0)
        if len(frame) > 1 and 8 * self.width * len(frame) > self.memory_mb * 2**20:
            halves = frame.iloc[: len(frame) // 2], frame.iloc[len(frame) // 2 :]
            return np.concatenate([self.call(method, half) for half in halves])
        with blaming_the_model():
            output = in_row_order(lambda rows: method(self.prepare(rows)), frame)
        return one_per_row(output, len(frame))

    def _decision(self, frame: pd.DataFrame) -> Array:
        return self.call(self._estimator.decision_function, frame) * (1 if self.side else -1)

    def _probability(self, X: Any) -> Any:
        """The target's column of ``predict_proba``, found by its name if the columns have any."""
        table, position = self._estimator.predict_proba(X), self.side
        classes = list(map(str, self.classes))
        if np.ndim(table) == 1 or np.shape(table)[1] == 1 < len(classes):
            return table if position else 1 - table  # the second class's, as networks give it
        if not isinstance(table, pd.DataFrame):
            return np.asarray(table)[:, position]
        names = list(map(str, table.columns))
        if sorted(names) == sorted(classes) and not isinstance(table.columns, pd.RangeIndex):
            position = names.index(classes[position])
        return table.iloc[:, position]

    def _how_to_set_threshold(self) -> str:
        if hasattr(self.model, "predict"):
            return "give lambda X: model.predict(X) in its place, and set threshold."
        return "set threshold."

    def _check_label(self, label: Any) -> None:
        if pd.isna(label):
            raise ModelError("The model gave a missing label. It must decide every row.")
        if self.classes:
            if label not in self.classes:
                raise TargetError(
                    f"The model predicted {label!r}, which is none of its classes, {self.classes}. "
                    "Give a function of X in its place that says who is approved."
                )
            return
        if isinstance(label, float) and label % 1:
            raise TargetError(
                f"The model gave {label!r}, which is not a label. If it gives the probability "
                f"of approval, {self._how_to_set_threshold()} If it gives points, set min_points."
            )
        is_number = [isinstance(v, numbers.Number | np.bool_) for v in (label, self.target)]
        if is_number[0] != is_number[1] or isinstance(label, bool) and self.target not in (0, 1):
            raise TargetError(
                f"target={self.target!r} is of another type than the model's labels, such as "
                f"{label!r}. Set target to the label that means approval."
            )
        if label != self.target and str(label).strip().lower() == str(self.target).strip().lower():
            raise TargetError(f"target={self.target!r}, but the model spells that label {label!r}.")
        if len(self.labels_seen) < MOST_LABELS_KEPT:
            self.labels_seen.add(label)


def _check_settings(
    model: Any, target: Any, threshold: float | None, min_points: float | None
) -> None:
    if not hasattr(model, "predict") and not callable(model):
        raise ModelError(f"model is a {type(model).__name__}. Give a classifier or a function.")
    if np.ndim(target) or pd.isna(target):
        raise ModelError(f"target={target!r} is not a label. Give the one that means approval.")
    if threshold is not None and not (_is_number(threshold) and 0 <= threshold <= 1):
        hint = " For a cut-off in points, use min_points." * (
            _is_number(threshold) and threshold > 1
        )
        raise ModelError(f"threshold={threshold!r} is not a probability between 0 and 1.{hint}")
    if min_points is not None and not (_is_number(min_points) and np.isfinite(min_points)):
        raise ModelError(f"min_points={min_points!r} must be a number.")
    if min_points is not None and threshold is not None:
        raise ModelError("threshold and min_points are two cut-offs. Give one of them.")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _points_of(model: Any) -> Callable[[Any], Any]:
    if (points := adapter_for(model).points()) is None:
        raise ModelError(
            f"min_points needs a scorecard, a regressor or a function, and this "
            f"{type(model).__name__} gives no points. Use threshold for a probability."
        )
    return points


def _checked_points(points: Array) -> Array:
    if points.dtype.kind == "b":
        raise TargetError("With min_points the model must give points, not True and False.")
    values = pd.to_numeric(points, errors="coerce").astype(float)
    if not (proper := np.isfinite(values)).all():
        raise ModelError(
            f"With min_points the model must give a number for each row, but it gave "
            f"{points.tolist()[proper.argmin()]!r}."
        )
    return values


def _is_mixed(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column).startswith("mixed")


def _one_hot_width(X: pd.DataFrame, allowed: Levels) -> int:
    """For a function, whose inside is unknown: it may well make a dummy of each level."""
    words = [name for name, dtype in X.dtypes.items() if dtype.kind == "O" or name in allowed]
    counts = [
        max(len(allowed.get(name, ())), value_codes(X[name]).max(initial=0) + 1) for name in words
    ]
    return sum(int(count) for count in counts if count <= MOST_DUMMIES)


def _levels_at_hand(X: pd.DataFrame, allowed: Levels, name: Any) -> list[Any]:
    """A categorical's own levels, or else those that the column holds or may take."""
    if isinstance(X[name].dtype, pd.CategoricalDtype):
        return list(X[name].cat.categories)
    return list(dict.fromkeys([*allowed.get(name, ()), *X[name].dropna().unique()]))
