"""All that is particular to LightGBM: calling it, loading it, and reading its trees.

It goes by position without a check, and keeps names with underscores for spaces.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from resp.errors import ModelError
from resp.models.adapters.base import (
    Adapter,
    Candidates,
    TwoClasses,
    library,
    not_saved_by,
    try_apart,
)
from resp.models.columns import rough
from resp.models.preprocessing import Unreadable, as_float64
from resp.models.reading import EPSILON, Fitted, Reading, logistic
from resp.models.trees import Tree, bits, join_trees

MODELS = [f"lightgbm.{name}" for name in ("Booster", "LGBMClassifier", "LGBMRegressor")]
LOGISTIC = ("binary", "cross_entropy")
ZERO = float(np.float32(1e-35))  # LightGBM takes any smaller number for 0
# The parts of a split's "decision_type".
BY_CATEGORY, MISSING_GOES_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8


class LightGBM(Adapter):
    @property
    def _booster(self) -> Any:
        return _booster_of(self.estimator)

    def as_classifier(self) -> Any:
        if self._booster is self.estimator and _objective(_parse(self._booster, 1)[0]) in LOGISTIC:
            return TwoClasses(self.estimator.predict)
        return self.estimator

    def names(self) -> list[str] | None:
        names = self._booster.feature_name() if self._booster else None
        return None if not names or names == [f"Column_{i}" for i in range(len(names))] else names

    def n_inputs(self) -> int | None:
        return self._booster.num_feature() if self._booster else None

    def spell(self, column: Any) -> str:
        return str(column).replace(" ", "_")

    def categories(self, columns: Sequence[Any], candidates: Candidates) -> dict[Any, pd.Index]:
        """LightGBM keeps each categorical's levels, in order, but not which columns had them.

        By default they are those that it splits by category, but a user may name others, and an
        ordered one is not among them. So the levels are placed only where nothing else would fit.
        Failing that, LightGBM goes by the dtypes of the table.
        """
        if not (levels := self._levels):
            return {}
        settings = self._booster.params
        named = list(settings.get("categorical_column", settings.get("categorical_feature", [])))
        seen = [_codes(info) for info in _parse(self._booster, 1)[0]["feature_infos"].split()]

        def could_hold(at: int, known: list[Any]) -> bool:
            values = candidates(columns[at])
            is_same_kind = not len(values) or _is_text(values) == _is_text(known)
            return is_same_kind and all(code in range(-1, len(known)) for code in seen[at])

        def is_likely(at: int, known: list[Any]) -> bool:
            """Against the default, it takes the very range of codes, and a mix-up that matters."""
            if at in named or not could_hold(at, known):
                return at in named and could_hold(at, known)
            values = set(candidates(columns[at]))
            is_rival = seen[at] == [0, len(known) - 1] and known != list(range(len(known)))
            return is_rival and bool(values) and values <= set(known)

        is_default = len(named) == len(levels) and all(map(could_hold, named, levels))
        fits = is_likely if is_default else could_hold
        places = range(len(columns))
        from_left = _first_fits(places, levels, fits)
        from_right = _first_fits(places[::-1], levels[::-1], fits)[::-1]
        if None in from_left or from_left != from_right:
            return {}
        return {columns[at]: pd.Index(known) for at, known in zip(from_left, levels, strict=True)}

    def conform(self, frame: pd.DataFrame, categories: Mapping[Any, pd.Index]) -> pd.DataFrame:
        frame = super().conform(frame, categories)
        if self._levels and len(_categorical(frame)) != len(self._levels):
            raise ModelError(
                f"This LightGBM model was fitted on {len(self._levels)} categorical columns, and "
                "does not say which. Give just those the dtype 'category', as in training. For the "
                "command, fit it with text for their levels."
            )
        return frame

    @property
    def _levels(self) -> list[list[Any]]:
        return getattr(self._booster, "pandas_categorical", None) or []

    def has_log_odds(self) -> bool:
        return True

    def content(self) -> tuple[str, list[Any]] | None:
        if not self._booster:
            return None
        header, trees = _parse(self._booster)
        kept = [header.get(key) for key in ("objective", "feature_names")]
        return "lightgbm", [*kept, trees, self._levels]


def _codes(info: str) -> list[float]:
    """What LightGBM saw of a column in training: "[low:high]", codes as in "-1:0:2", or "none"."""
    return [float(code) for code in info.strip("[]").split(":") if code != "none"]


def _is_text(values: Sequence[Any]) -> bool:
    return any(isinstance(value, str) for value in values)


def _first_fits(
    places: Iterable[int], levels: list[list[Any]], fits: Callable[[int, list[Any]], bool]
) -> list[Any]:
    """For each list of levels in turn, the next place that it fits, or None."""
    rest = iter(places)
    return [next((at for at in rest if fits(at, known)), None) for known in levels]


def _booster_of(model: Any) -> Any:
    return model if hasattr(model, "model_to_string") else vars(model).get("_Booster")


_TRIAL = """
import lightgbm
booster = lightgbm.Booster(model_str=data.decode())
booster.dump_model()  # which visits every node
booster.predict(np.zeros((1, booster.num_feature())))
"""


def load(path: Path) -> Any:
    """A booster from LightGBM's text format."""
    lightgbm, text = library("lightgbm", path), path.read_text(encoding="utf-8-sig")
    head, first, rest = text.partition("\nTree=0")
    size = len((first + rest).partition("end of trees")[0].encode()) - 1
    stated = sum(map(int, _pairs(head).get("tree_sizes", str(size)).split()))
    # LightGBM takes a file that has lost its end, and with it the names of its categories.
    if not text.startswith("tree\n") or "end of parameters" not in rest or stated != size:
        raise not_saved_by("LightGBM", path)
    n_features = int(_pairs(head)["max_feature_idx"]) + 1
    trees = (first + rest).partition("end of trees")[0].split("\nTree=")[1:]
    if not all(_is_sound(_pairs(tree), n_features) for tree in trees):
        raise not_saved_by("LightGBM", path)
    try_apart(_TRIAL, path, text.encode(), "LightGBM")
    return lightgbm.Booster(model_str=text)


def _is_sound(dump: dict[str, str], n_features: int) -> bool:
    """LightGBM follows these numbers unchecked, and may fail only long after loading."""
    column, kind, ends, left, right = (
        _numbers(dump, key, int)
        for key in ("split_feature", "decision_type", "cat_boundaries", "left_child", "right_child")
    )
    n = int(dump["num_leaves"]) - 1
    sets = _numbers(dump, "threshold", float)[kind & BY_CATEGORY > 0]
    return (
        sorted([*left, *right]) == ([*range(-n - 1, 0), *range(1, n)] if n else [])
        and all(0 <= at < n_features for at in column)
        and all(0 <= at < len(ends) - 1 for at in sets)
        and all(np.diff(np.r_[0, ends, len(dump.get("cat_threshold", "").split())]) >= 0)
    )


def _parse(booster: Any, rounds: int | None = None) -> tuple[dict[str, str], list[dict[str, str]]]:
    """The header and the trees that ``predict`` uses, each as its keys with their text."""
    text = booster.model_to_string(num_iteration=rounds).partition("end of trees")[0]
    header, *trees = map(_pairs, text.split("\nTree="))
    return header, trees


def _pairs(text: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in text.splitlines())}


def _objective(header: dict[str, str]) -> str:
    return header.get("objective", "custom").split()[0]


@dataclass(frozen=True, eq=False)
class Cast:
    """LightGBM's view of its input, with categories under their codes from training."""

    levels: list[list[Any]]  # of each categorical column, in their order
    zero_is_missing: list[int]
    by_category: list[int]  # it drops the fraction of a code, so -0.5 is the category 0

    def __call__(self, X: Any) -> np.ndarray:
        if isinstance(X, pd.DataFrame):
            X = X.copy(deep=False)
            for at, known in zip(_categorical(X), self.levels, strict=True):
                codes = pd.Index(known, dtype=object).get_indexer(X.iloc[:, at].astype(object))
                X.isetitem(at, np.where(codes < 0, np.nan, codes))
        matrix = as_float64(X)
        matrix = np.where(np.abs(matrix) <= ZERO, 0, matrix)
        some = matrix[:, self.zero_is_missing]
        matrix[:, self.zero_is_missing] = np.where(some == 0, np.nan, some)
        matrix[:, self.by_category] = np.trunc(matrix[:, self.by_category])
        return matrix


def _categorical(X: pd.DataFrame) -> list[int]:
    return [at for at, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def read(fitted: Fitted) -> Reading:
    """The trees, from LightGBM's text format."""
    booster, sign = _booster_of(fitted.estimator), fitted.sign()
    header, dumps = _parse(booster)
    if fitted.n_classes and _objective(header) not in LOGISTIC:
        raise Unreadable(f"the objective is {_objective(header)}")
    if any(dump.get("is_linear") == "1" for dump in dumps):
        raise Unreadable("its leaves hold linear models")
    weight = sign / len(dumps) if "average_output" in header else sign
    column, kind = (
        np.concatenate([_numbers(dump, key, int) for dump in dumps])
        for key in ("split_feature", "decision_type")
    )
    zero_is_missing = np.unique(column[kind & ZERO_IS_MISSING > 0]).tolist()
    example = fitted.example
    coded = _categorical(example) if isinstance(example, pd.DataFrame) else []
    columns = [
        rough([each])[0] if at in zero_is_missing or at in coded else each
        for at, each in enumerate(fitted.encoder.columns)
    ]
    by_category = np.unique(column[kind & BY_CATEGORY > 0]).tolist()
    cast = Cast(booster.pandas_categorical or [], zero_is_missing, by_category)
    encoder = replace(fitted.encoder, columns=columns, cast=cast)
    structure = join_trees([_tree(dump, weight) for dump in dumps], encoder, 0.0, EPSILON)
    steepness = float(header.get("objective", "").partition("sigmoid:")[2] or 1)
    own = weight * booster.predict(example, raw_score=True)
    # A forest's probability comes from the mean of its trees, but its decision_function is the sum.
    return Reading(structure, own, logistic(steepness), per_decision=abs(weight))


def _numbers(dump: dict[str, str], key: str, dtype: type) -> np.ndarray:
    return np.array(dump.get(key, "").split(), dtype=dtype)


def _tree(dump: dict[str, str], weight: float) -> Tree:
    """The splits come first, and then the leaves, which LightGBM numbers -1, -2 and so on."""
    kind, threshold = _numbers(dump, "decision_type", int), _numbers(dump, "threshold", float)
    values = _numbers(dump, "leaf_value", float)
    left, right = (_numbers(dump, f"{side}_child", int) for side in ("left", "right"))
    left, right = (np.where(child < 0, len(kind) - 1 - child, child) for child in (left, right))
    # Where nothing was missing in training, a missing value counts as 0.
    has_default = kind & (ZERO_IS_MISSING | NAN_IS_MISSING) > 0
    missing_left = np.where(has_default, kind & MISSING_GOES_LEFT > 0, threshold >= 0)

    # The listed categories go left and all else goes right, so those children change places.
    by_category = kind & BY_CATEGORY > 0
    left, right = np.where(by_category, (right, left), (left, right))
    words, ends = _numbers(dump, "cat_threshold", np.int64), _numbers(dump, "cat_boundaries", int)
    sets = [np.flatnonzero(bits(part)).tolist() for part in np.split(words, ends[1:-1])]

    def with_leaves(of_splits: np.ndarray, of_leaves: Any = 0) -> np.ndarray:
        return np.r_[of_splits, np.broadcast_to(of_leaves, len(values))]

    return Tree(
        column=with_leaves(_numbers(dump, "split_feature", int)),
        threshold=with_leaves(threshold),
        missing_left=with_leaves(missing_left | by_category),
        left=with_leaves(left, -1),
        right=with_leaves(right),
        value=with_leaves(np.zeros(len(kind)), weight * values),
        right_codes={
            int(at): tuple(sets[int(threshold[at])]) for at in np.flatnonzero(by_category)
        },
    )
