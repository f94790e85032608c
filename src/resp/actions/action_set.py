"""The action set: what a person can change, and how the changes hang together."""

from __future__ import annotations

import hashlib
import html
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import pandas as pd
import tomli_w

from resp.actions.checks import (
    blaming,
    check_constraint,
    check_links,
    check_name,
    check_tighter,
    checked_formulas,
    with_both_limits,
)
from resp.actions.constraints import Constraint, constraint_kinds
from resp.actions.features import FEATURE_TYPES, Feature, Levelled
from resp.actions.formula import without_spaces
from resp.actions.formulation import Formulation
from resp.actions.slips import likely_slips
from resp.actions.spec import FrozenMap, meaning
from resp.actions.toml_file import read_toml
from resp.arrays import Array
from resp.errors import ActionSetError, did_you_mean, warn
from resp.frames import Row, as_frame

if TYPE_CHECKING:  # the shortcuts into the engine load it on first use
    from resp.engine.blocks.applicants import Applicants
    from resp.engine.blocks.block import Block
    from resp.engine.reach.listing import Method
    from resp.engine.reach.one_row import OneRow
    from resp.engine.reach.single import SideEffects

FORMAT = 1
MOST_POINTS = 1_000_000

Entry = TypeVar("Entry", Feature, Constraint)


class ActionSet:
    """What a person can change. It is checked when it is made, and cannot be altered.

    Parameters
    ----------
    features : mapping
        Each column's name, with a :class:`~resp.Binary`, :class:`~resp.Integer`,
        :class:`~resp.Real`, :class:`~resp.Category`, :class:`~resp.Ordinal` or
        :class:`~resp.Derived`. A column that is not listed never changes.
    constraints : iterable
        Ties between the features, such as a :class:`~resp.Link`.

    Examples
    --------
    >>> import resp
    >>> actions = resp.ActionSet(
    ...     {"years": resp.Integer(max=2, direction="up"), "age": resp.Integer(mutable=False)},
    ...     [resp.Link(source="years", target="age", per_unit=1)],
    ... )
    >>> actions.reachable({"years": 0, "age": 30})
       years  age
    0      0   30
    1      1   31
    2      2   32
    """

    __slots__ = ("_blocks", "_constraints", "_features", "_formulas")

    def __init__(
        self,
        features: Mapping[str, Feature | Mapping[str, Any]],
        constraints: Iterable[Constraint | Mapping[str, Any]] = (),
    ) -> None:
        if not isinstance(features, Mapping) or not all(isinstance(n, str) for n in features):
            raise ActionSetError("features must map each column's name, as text, to a feature.")
        if isinstance(constraints, Mapping | Constraint) or not isinstance(constraints, Iterable):
            raise ActionSetError("constraints must be a list. In a file, write [[constraints]].")
        built = {}
        for name, feature in features.items():
            with blaming(f"Feature {name!r}"):
                built[name] = _build(feature, "type", FEATURE_TYPES)
        ties = []
        for number, constraint in enumerate(constraints, start=1):
            with blaming(f"Constraint {number}"):
                ties.append(_build(constraint, "kind", constraint_kinds()))
                check_constraint(ties[-1], built)
        check_links(ties, built)
        self._formulas = checked_formulas(built)
        for name, feature in built.items():
            for slip in likely_slips(feature):
                warn(f"Feature {name!r}: {slip}")
        self._features = FrozenMap(built)
        self._constraints = tuple(ties)
        self._blocks: list[Block] | None = None

    @property
    def features(self) -> Mapping[str, Feature]:
        """Each feature, by name."""
        return self._features

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        """The constraints, in the order given."""
        return self._constraints

    @property
    def mutable(self) -> tuple[str, ...]:
        """The names of the features on which a person can take a step."""
        return tuple(name for name, feature in self.features.items() if feature.mutable)

    def label(self, name: str) -> str:
        """A feature's label, or its name if it has none."""
        return (self.features[name].label if name in self.features else None) or name

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Build an action set from a dictionary laid out like the action-set file."""
        keys = ("format", "features", "constraints")
        if not isinstance(data, Mapping):
            raise ActionSetError(f"A dictionary with the keys {keys} is needed, not {data!r}.")
        found = data.get("format", FORMAT)
        if type(found) is not int or found != FORMAT:
            raise ActionSetError(
                f"format = {found!r} is unknown: this version reads format {FORMAT}. "
                "Correct the number, or upgrade the package."
            )
        for key in data:
            if key not in keys:
                raise ActionSetError(f"Unknown key {key!r}.{did_you_mean(key, keys)}")
        if "features" not in data:
            raise ActionSetError("There are no features. Add a [features] table.")
        return cls(data["features"], data.get("constraints", ()))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """Read an action-set file."""
        with blaming(os.fspath(path)):
            return cls.from_dict(read_toml(Path(path)))

    @classmethod
    def infer(cls, X: pd.DataFrame) -> Self:
        """Draft an action set from a table. Nothing in it is mutable until you say so.

        Each feature's ``why`` points out likely special codes, one-hot and thermometer groups, and
        columns that are a ratio, a sum or a difference of two others. Open the features that a
        person can change with :meth:`replace`.
        """
        from resp.draft import infer_features

        return cls.from_dict(infer_features(as_frame(X)))

    def to_dict(self) -> dict[str, Any]:
        """The action set as a dictionary that :meth:`from_dict` reads."""
        return {
            "format": FORMAT,
            "features": {name: feature.to_dict() for name, feature in self.features.items()},
            "constraints": [constraint.to_dict() for constraint in self.constraints],
        }

    def to_toml(self, path: str | os.PathLike[str] | None = None) -> str:
        """The text of the action-set file. It is also written to ``path``, if one is given."""
        data = self.to_dict()
        text = tomli_w.dumps({key: part for key, part in data.items() if part != []})
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
        return text

    def fingerprint(self) -> str:
        """A SHA-256 of what the action set allows. Order, labels and reasons do not count."""
        features = {name: meaning(feature) for name, feature in self.features.items()}
        for name, feature in self.features.items():
            features[name] |= {key: without_spaces(text) for key, text in feature.formulas.items()}
        ties = sorted(json.dumps(meaning(tie), sort_keys=True) for tie in self.constraints)
        return hashlib.sha256(json.dumps([features, ties], sort_keys=True).encode()).hexdigest()

    def replace(self, /, **changes: Mapping[str, Any]) -> Self:
        """A copy with some keys changed, as in ``replace(income={"max_increase": 500})``.

        A feature that becomes derived, or ceases to be, keeps only its ``label`` and ``why``.
        """
        features: dict[str, Any] = dict(self.features)
        for name, keys in changes.items():
            check_name(name, self.features)
            if not isinstance(keys, Mapping):
                raise ActionSetError(f"Give {name} a dictionary, such as {{'mutable': False}}.")
            old = self.features[name].to_dict()
            if (old["type"] == "derived") != (keys.get("type", old["type"]) == "derived"):
                old = {key: old[key] for key in ("label", "why") if key in old} | {"mutable": False}
            features[name] = old | dict(keys)
        return type(self)(features, self.constraints)

    def tighten(self, /, **changes: Mapping[str, Any]) -> Self:
        """Like :meth:`replace`, for one applicant's own limits: it refuses to loosen any.

        Where the old or the new limit on a step is a formula, the smaller of the two holds.
        """
        self.replace(**changes)  # for its checks
        for name, keys in changes.items():
            with blaming(f"Feature {name!r}"):
                changes[name] = with_both_limits(self.features[name], keys)
        tighter = self.replace(**changes)
        for name in changes:
            with blaming(f"Feature {name!r}"):
                check_tighter(self.features[name], tighter.features[name])
        return tighter

    def with_constraints(self, *more: Constraint | Mapping[str, Any]) -> Self:
        """A copy with more constraints."""
        return type(self)(self.features, [*self.constraints, *more])

    def check(self, X: pd.DataFrame) -> pd.DataFrame:
        """List the rows of ``X`` that break a rule: the ``row``, the ``rule``, the ``problem``.

        A value outside its bounds is no fault: it may stay, or move inside them.
        """
        from resp.engine.blocks.faults import find_faults

        X = as_frame(X)
        found = find_faults(self._read(X))
        table = pd.DataFrame(found, columns=["row", "rule", "problem"])
        return table.assign(row=X.index.to_flat_index()[table["row"].to_numpy(int)])

    def reachable(
        self, row: Row, method: Method = "auto", max_points: int = MOST_POINTS
    ) -> pd.DataFrame:
        """Every point that an applicant can reach, starting with the row itself.

        ``method="grid"`` filters a grid with NumPy, and ``"mip"`` solves an integer program
        again and again. ``"auto"`` takes the grid for each block unless it is too large.
        """
        return self._applicant(row).reachable(method, max_points)

    def is_reachable(self, row: Row, points: pd.DataFrame) -> Array:
        """For each line of ``points``, whether the applicant can reach it."""
        return self._applicant(row).reaches(as_frame(points, "points"))

    def single_actions(
        self, row: Row, feature: str, side_effects: SideEffects = "forced"
    ) -> pd.DataFrame:
        """The points that an applicant's score for one feature counts."""
        check_name(feature, self.features)
        return self._applicant(row).single_actions(feature, side_effects, MOST_POINTS)

    def formulation(self, row: Row) -> Formulation:
        """An applicant's action set as a mixed-integer program in CVXPY."""
        return self._applicant(row).formulation(self.constraints)

    def table(self) -> pd.DataFrame:
        """The features in words, one a line."""
        lines = {}
        for name, feature in self.features.items():
            codes = ", ".join(map(str, feature.special))
            values = feature.values_in_words() + (f" (special: {codes})" if codes else "")
            words = (feature.label, feature.type, values, feature.steps_in_words(), feature.why)
            lines[name] = [text or "" for text in words]
        columns = ["label", "type", "values", "own steps", "why"]
        return pd.DataFrame.from_dict(lines, orient="index", columns=columns)

    def _read(self, X: pd.DataFrame) -> Applicants:
        from resp.engine.blocks.applicants import Applicants
        from resp.engine.blocks.block import find_blocks

        if self._blocks is None:
            self._blocks = find_blocks(self.features, self.constraints)
        return Applicants.read(X, self.features, self._blocks, self._formulas)

    def _levels(self) -> dict[str, tuple[Any, ...]]:
        return {name: f.values for name, f in self.features.items() if isinstance(f, Levelled)}

    def _applicant(self, row: Row) -> OneRow:
        from resp.engine.reach.one_row import OneRow

        return OneRow(row, self._read)

    def _in_words(self) -> tuple[pd.DataFrame, list[str]]:
        table = self.table()
        sentences = [f"{tie.sentence()} {tie.why or ''}".strip() for tie in self.constraints]
        return table.loc[:, (table != "").any()], sentences

    def __repr__(self) -> str:
        table, sentences = self._in_words()
        return "\n".join([table.to_string(), *(f"- {sentence}" for sentence in sentences)])

    def _repr_html_(self) -> str:
        table, sentences = self._in_words()
        with pd.option_context("display.max_colwidth", None):
            features = table.to_html(border=0, justify="left", classes="action-set")
        items = "".join(f"<li>{html.escape(sentence)}</li>" for sentence in sentences)
        return f"<div>{features}{f'<ul>{items}</ul>' if items else ''}</div>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ActionSet) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.features, self.constraints))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_dict, (self.to_dict(),)


def _build(entry: Any, key: str, classes: Mapping[str, type[Entry]]) -> Entry:
    """A feature or constraint, from itself or from its keys."""
    if any(isinstance(entry, kind) for kind in classes.values()):
        return entry
    if any(entry is kind for kind in classes.values()):
        raise ActionSetError(f"{entry.__name__} is not called. Write {entry.__name__}(...).")
    choices = ", ".join(classes)
    if not isinstance(entry, Mapping) or key not in entry:
        raise ActionSetError(f"{entry!r} has no key {key!r}. Set it to one of: {choices}.")
    if not isinstance(entry[key], str) or entry[key] not in classes:
        hint = did_you_mean(entry[key], classes)
        raise ActionSetError(f"{key} = {entry[key]!r} is unknown.{hint} Use one of: {choices}.")
    return classes[entry[key]](**entry)
