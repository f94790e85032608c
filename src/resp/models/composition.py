"""Read a model as parts that nest: preprocessing, estimators, and what combines their outputs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from resp.arrays import Array
from resp.dtypes import is_narrow_float
from resp.models.bounds import (
    Affine,
    Bounds,
    Entered,
    Joined,
    Mapped,
    Part,
    ReLU,
    Trees,
    sum_of_leaves,
)
from resp.models.classifier import Classifier
from resp.models.columns import Column, blamed
from resp.models.families import FAMILIES
from resp.models.parts import all_parts
from resp.models.preprocessing import (
    Encoder,
    Unreadable,
    as_float64,
    branches,
    entry_for,
    flatten,
    is_exactly,
    look_up,
    trace,
)
from resp.models.read import check_sources, with_shuffles
from resp.models.reading import Fitted, epsilon_of
from resp.models.structure import Inputs, LinearModel, TreeModel
from resp.models.wrappers import CutOff, opened
from resp.precision import CALIBRATOR_ROUNDING, FLOAT32_ROUNDING, LONG_ROUNDING

AFFINE = [
    "sklearn.decomposition.FactorAnalysis",
    "sklearn.decomposition.FastICA",
    "sklearn.decomposition.IncrementalPCA",
    "sklearn.decomposition.PCA",
    "sklearn.decomposition.TruncatedSVD",
    "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
    "sklearn.random_projection.GaussianRandomProjection",
    "sklearn.random_projection.SparseRandomProjection",
]
FAR = 2.0**30  # a probe so long that an affine step's intercept does not blur its weights


class Entrance(NamedTuple):
    """Columns that one encoder makes from the raw ones, and the trees that read them, if any."""

    inputs: Inputs
    trees: TreeModel | None


class _Call(NamedTuple):
    transform: Callable[[Any], Any]


class _Feed(NamedTuple):
    """What a step is given: an encoder's output, for the raw table or for an ``inner`` part's."""

    inner: Part | None
    encoder: Encoder
    example: pd.DataFrame  # what the encoder takes

    @classmethod
    def of(cls, part: Part, example: Any) -> "_Feed":
        frame = pd.DataFrame(as_float64(example), columns=getattr(example, "columns", None))
        steps = (_Call(sparse.csr_matrix),) if sparse.issparse(example) else ()
        columns = [Column(name, smooth=True) for name in frame.columns]
        return cls(part, Encoder(steps, columns, isinstance(example, pd.DataFrame)), frame)

    def output(self) -> Any:
        return self.encoder.transform(self.example)

    def then(self, step: Any) -> "_Feed":
        return self._replace(encoder=self.encoder.then(step, trace([step], self.encoder.columns)))

    def only(self, places: Sequence[int]) -> "_Feed":
        columns = [self.encoder.columns[at] for at in places]
        return self._replace(encoder=self.encoder.then(_Call(partial(_take, places)), columns))


def _take(places: Sequence[int], X: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, list(places)]
    return (X.tocsr() if sparse.issparse(X) else X)[:, list(places)]


class Composition:
    """A model that bounds how far it is above its cut-off, given bounds on its ``entrances``.

    Each part is read for the second of two classes, or for its points.
    """

    def __init__(self, classifier: Classifier, sample: pd.DataFrame) -> None:
        if len(classifier.classes) > 2:
            raise Unreadable("with more than two classes, the decision is not one margin")
        if not classifier.has_scores:
            raise Unreadable(f"this {type(classifier.model).__name__} gives only labels")
        self.entrances: list[Entrance] = []
        self._classifier = classifier
        self._is_narrow = any(is_narrow_float(cells) for _, cells in sample.items())
        points, origin = with_shuffles(sample)
        columns = [Column(name, smooth=True) for name in sample.columns]
        raw = _Feed(None, Encoder((), columns, by_name=not classifier.takes_arrays), points)
        self.response, self.cut_off = classifier.scale()
        self._output = self._model(classifier.model, raw, self.response)
        if classifier.classes and classifier.side == 0:
            self._output = self._affine(self._output, [[-1.0]], [self.response == "probability"])
        for inputs, _ in self.entrances:
            check_sources(inputs, inputs(points), origin)
        if not self.agrees(points).all():
            raise Unreadable("the model's scores differ from those we read")

    def bounds(self, entrances: Sequence[Bounds]) -> tuple[Array, Array]:
        """The least and the most of the model's ``response``."""
        with np.errstate(all="ignore"):
            low, high, _ = self._output(entrances)
        return low[:, 0], high[:, 0]

    def is_constant(self, entrances: Sequence[Bounds]) -> Array:
        """For each box, whether the model cannot tell its points apart."""
        pairs = zip(self.entrances, entrances, strict=True)
        seen = (sum_of_leaves(trees, each) if trees else each for (_, trees), each in pairs)
        return np.all([(low == high).all(axis=1) for low, high, _ in seen], axis=0)

    def agrees(self, frame: pd.DataFrame) -> Array:
        """For each row, whether the model's own answers lie within the bounds."""
        classifier = self._classifier
        seen = (inputs(classifier.select(frame)) for inputs, _ in self.entrances)
        low, high = np.subtract(self.bounds([Bounds(Z, Z) for Z in seen]), self.cut_off)
        clearance = classifier.clearance(frame.copy())
        approved = classifier.model_approves(frame.copy())
        may_be = np.where(approved, high >= classifier.margin, low <= classifier.margin)
        return (low <= clearance) & (clearance <= high) & may_be

    def _model(self, model: Any, feed: _Feed, response: str) -> Part:
        steps, estimator, _ = opened(model, CutOff(response), side=1, calibrators=False)
        feed = self._through(steps, feed)
        if read := entry_for(COMPOSED, estimator):
            return read(self, estimator, feed, response)
        n_classes = 2 * (response != "points")
        reader = look_up(FAMILIES, estimator)
        reading = reader(Fitted(estimator, feed.encoder, feed.output(), 1, n_classes))
        structure = reading.structure
        if isinstance(structure, LinearModel):
            columns = self._part(feed, structure.inputs)
            weights = structure.weights[:, None]
            score = self._affine(columns, weights, [structure.intercept], reading.epsilon)
        else:
            score = Trees(self._part(feed, structure.inputs, structure), structure)
        if response == "probability":
            return Mapped(score, reading.link.probability, self._rounding(4, reading.epsilon))
        return self._affine(score, [[1 / reading.per_decision]], [0], reading.epsilon)

    def _through(self, steps: list[Any], feed: _Feed) -> _Feed:
        """Steps that keep the columns apart only lengthen the encoder. Others end it."""
        for step in steps:
            if _is_affine(step):
                output = step.transform(feed.output())
                feed = _Feed.of(self._folded(step, feed, epsilon_of(np.asarray(output))), output)
            elif is_exactly(step, "sklearn.compose.ColumnTransformer") and _holds_affine(step):
                feed = _Feed.of(self._side_by_side(step, feed), step.transform(feed.output()))
            else:
                feed = feed.then(step)
        return feed

    def _folded(self, step: Any, feed: _Feed, epsilon: float) -> Part:
        width = len(feed.encoder.columns)
        probes = np.vstack([np.zeros(width), FAR * np.eye(width)])
        names = getattr(step, "feature_names_in_", None)
        seen = as_float64(
            step.transform(probes if names is None else pd.DataFrame(probes, None, names))
        )
        return self._affine(self._part(feed), (seen[1:] - seen[0]) / FAR, seen[0], epsilon)

    def _side_by_side(self, transformer: Any, feed: _Feed) -> Part:
        whole = feed.then(transformer)
        parts = []
        for branch, taken, given, weight in branches(transformer):
            if _holds_affine(branch):
                part = self._part(self._through(flatten(branch), feed.only(taken)))
                parts.append(self._affine(part, weight * np.eye(len(given)), [0]))
            else:
                parts.append(self._part(whole.only(given)))
        return Joined(parts)

    def _part(
        self, feed: _Feed, inputs: Inputs | None = None, trees: TreeModel | None = None
    ) -> Part:
        """The encoder's columns, or an estimator's ``inputs`` that are made from them."""
        inputs = inputs or feed.encoder.inputs()
        if feed.inner is None:
            self.entrances.append(Entrance(inputs, trees))
            return Entered(len(self.entrances) - 1)
        names = feed.example.columns
        if unknown := [each for each in inputs.origins if not each.monotone]:
            raise Unreadable(f"{blamed(unknown[0])} follows a step that combines columns")
        source, _, scale, offset, *_ = map(np.array, zip(*inputs.origins, strict=True))
        if trees is None and inputs.smooth.all() and np.isfinite(scale).all():
            weights = np.eye(len(names))[:, names.get_indexer(source)] / scale
            return self._affine(feed.inner, weights, -offset / scale)
        return Mapped(feed.inner, partial(_encoded, inputs, names), self._rounding(4))

    def _affine(self, inner: Part, weights: Any, intercept: Any, epsilon: float = 0) -> Part:
        weights = np.asarray(weights, dtype=float)
        intercepts = np.zeros(weights.shape[1]) + intercept
        return Affine(inner, weights, intercepts, self._rounding(len(weights) + 4, epsilon))

    def _rounding(self, n_operations: int, epsilon: float = 0) -> float:
        """With float32 in the table, any step may work in single precision."""
        return max(LONG_ROUNDING, n_operations * max(epsilon, FLOAT32_ROUNDING * self._is_narrow))

    def _mean(self, parts: list[Part], weights: Any = None) -> Part:
        weights = np.ones(len(parts)) if weights is None else np.asarray(weights, dtype=float)
        shares = weights[:, None] / weights.sum()
        return self._affine(Joined(parts), shares, [0], FLOAT32_ROUNDING)  # a member's dtype

    def _network(self, network: Any, feed: _Feed, response: str) -> Part:
        if network.activation not in ("relu", "identity"):
            raise Unreadable(f"the network's activation is {network.activation}, and not relu")
        if network.n_outputs_ != 1 or network.out_activation_ not in ("logistic", "identity"):
            raise Unreadable("the network's output is not one score")
        part = self._part(feed)
        epsilon = epsilon_of(network.coefs_[0])
        for depth, layer in enumerate(zip(network.coefs_, network.intercepts_, strict=True)):
            is_active = depth and network.activation == "relu"
            part = self._affine(ReLU(part) if is_active else part, *layer, epsilon)
        return part if response == "points" else Mapped(part, expit, self._rounding(4, epsilon))

    def _calibrated(self, wrapper: Any, feed: _Feed, response: str) -> Part:
        from resp.models.calibrators import around_responses  # it loads scikit-learn

        parts: list[Part] = []
        for pair in wrapper.calibrated_classifiers_:
            twin, asked_for = around_responses(wrapper, pair)
            member = self._model(pair.estimator, feed, asked_for)
            parts.append(Mapped(member, partial(_calibrated, twin, asked_for), CALIBRATOR_ROUNDING))
        return self._mean(parts)

    def _vote(self, vote: Any, feed: _Feed, response: str) -> Part:
        parts = [self._model(member, feed, response) for member in vote.estimators_]
        return self._mean(parts, vote._weights_not_none)

    def _stack(self, stack: Any, feed: _Feed, response: str) -> Part:
        responses = {"predict_proba": "probability", "decision_function": "decision"}
        parts = []
        for member, method in zip(stack.estimators_, stack.stack_method_, strict=True):
            if method not in responses and hasattr(member, "classes_"):
                raise Unreadable(f"the stack takes only labels from {type(member).__name__}")
            parts.append(self._model(member, feed, responses.get(method, "points")))
        parts += [self._part(feed)] if stack.passthrough else []
        outputs = _Feed.of(Joined(parts), stack.transform(feed.output()))
        return self._model(stack.final_estimator_, outputs, response)

    def _transformed_target(self, wrapper: Any, feed: _Feed, response: str) -> Part:
        back = wrapper.transformer_
        step = back
        if is_exactly(back, "sklearn.preprocessing.FunctionTransformer"):
            step = type(back)(back.inverse_func, kw_args=back.inv_kw_args)
        if not all(each.monotone for each in trace(flatten(step), [Column("y", smooth=True)])):
            raise Unreadable(f"the target's {type(back).__name__} is not known to be monotone")
        member = self._model(wrapper.regressor_, feed, response)
        return Mapped(member, back.inverse_transform, CALIBRATOR_ROUNDING)


def _is_affine(step: Any) -> bool:
    return any(is_exactly(step, path) for path in AFFINE)


def _holds_affine(step: Any) -> bool:
    return any(map(_is_affine, all_parts(step)))


def _encoded(inputs: Inputs, names: pd.Index, ends: Array) -> Array:
    Z = inputs(pd.DataFrame(ends, columns=names))
    return np.where(np.isinf(Z), np.nan, Z)  # a tree's mark for a missing value


def _calibrated(twin: Any, response: str, ends: Array) -> Array:
    return twin.predict_proba(ends.clip(0, 1) if response == "probability" else ends)[:, 1:]


COMPOSED: dict[str, Callable[[Composition, Any, _Feed, str], Part]] = {
    "sklearn.calibration.CalibratedClassifierCV": Composition._calibrated,
    "sklearn.compose.TransformedTargetRegressor": Composition._transformed_target,
    "sklearn.ensemble.StackingClassifier": Composition._stack,
    "sklearn.ensemble.StackingRegressor": Composition._stack,
    "sklearn.ensemble.VotingClassifier": Composition._vote,
    "sklearn.ensemble.VotingRegressor": Composition._vote,
    "sklearn.neural_network.MLPClassifier": Composition._network,
    "sklearn.neural_network.MLPRegressor": Composition._network,
}
