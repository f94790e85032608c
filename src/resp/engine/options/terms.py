"""A row's margin as a sum: its base, what the option picked from each list adds, and the leaves."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from resp.actions.formula import Formula
from resp.arrays import Array, Points, Rows
from resp.engine.blocks.applicants import Applicants
from resp.engine.options.lists import Lists
from resp.engine.problem.profiles import Profile
from resp.engine.problem.sight import Look, ReadModel
from resp.errors import RespError
from resp.models import LinearModel
from resp.precision import LARGEST_DERIVED


class Term(NamedTuple):
    """How the model sees some lists of options.

    Under a linear model an option adds a gain of ``level + slope * (value - start)``. Trees go
    by its ranks. Under either, an option that fails a knock-out has a level of minus infinity.
    """

    lists: Lists
    inputs: Array  # those of the model that the options move
    looks: Array  # for each option: the ranks of those inputs, or what tells linear ones apart
    level: Array
    error: Array  # for each list: how far rounding can move a gain
    slope: float = 0.0
    formula: Formula | None = None  # which then decides the option, and its start counts as 0
    error_per_unit: float = 0.0  # of that formula's value
    along: tuple[Array, Array] | None = None  # the least and the most that slopes add, by option

    @property
    def gains(self) -> tuple[Array, Array]:
        """The least and the most that each option adds."""
        if self.along is None:
            return self.level, self.level
        return self.level + self.along[0], self.level + self.along[1]

    def best(self, options: Array) -> Array:
        """In each of these options, the values that add the most."""
        if not self.slope:
            return self.lists.typical(options)
        return (self.lists.high if self.slope > 0 else self.lists.low)[options]


class Margins(NamedTuple):
    """Some rows' margins. A row whose base is minus infinity fails a knock-out for good."""

    model: ReadModel
    names: list[str]
    values: Points  # at the start
    look: Look
    base: Array
    tolerance: Array
    terms: list[Term]
    rough: Array  # for each row, a feature that the terms cannot follow, or -1
    has_axes: Array  # for each feature, and last for none: whether a term might move it
    goes_missing: Array  # and whether one might leave it without a value

    @property
    def has_formula(self) -> Array:
        """For each row, whether a derived feature moves."""
        moving = [term.lists.list_of >= 0 for term in self.terms if term.formula]
        return np.any([np.zeros(len(self.base), dtype=bool), *moving], axis=0)


def terms_of_points(model: ReadModel, everyone: list[Lists]) -> list[Term]:
    """For lists whose options are points, which go through the model's own preprocessing."""
    wanted = [
        pair for each in everyone for pair in zip(each.columns.tolist(), each.low.T, strict=True)
    ]
    seen = iter(model.look_at_values(wanted))
    terms = []
    for lists in everyone:
        inputs = np.concatenate([model.inputs_of[column] for column in lists.columns])
        looks = Look(
            *(
                np.concatenate(part, axis=1)
                for part in zip(*islice(seen, len(lists.columns)), strict=True)
            )
        )
        terms.append(term_of(model, lists, inputs, looks))
    return terms


def term_of(model: ReadModel, lists: Lists, inputs: Array, seen: Look) -> Term:
    level = np.zeros(len(lists.owner))
    error = np.zeros(len(lists.start))
    looks = seen.inputs
    if isinstance(linear := model.structure, LinearModel):
        weights = linear.weights[inputs]
        firsts = lists.firsts
        level = (looks - looks[firsts[lists.owner]]) @ weights
        error = linear.relative_error * np.maximum.reduceat(np.abs(looks) @ np.abs(weights), firsts)
        looks = looks[:, weights != 0]
    return Term(lists, inputs, looks, np.where(seen.fails.any(axis=1), -np.inf, level), error)


def term_of_range(model: ReadModel, lists: Lists, profile: Profile) -> Term:
    """For lists of one feature, in which no option crosses a cut."""
    cell = profile.cuts.searchsorted(lists.low[:, 0])
    start = lists.start[:, 0]
    inputs = model.inputs_of[lists.columns[0]]
    looks = profile.looks[cell]
    level = np.where(profile.passes[cell], 0, -np.inf)
    if model.trees:
        return Term(lists, inputs, looks, level, np.zeros(len(start)))
    level += profile.level[cell] - profile.level[profile.cuts.searchsorted(start)][lists.owner]
    size = np.maximum.reduceat(np.fmax(-lists.low, lists.high)[:, 0], lists.firsts)
    error = profile.error + profile.error_per_unit * size
    if profile.error_per_unit:  # then no two values look alike
        looks = np.concatenate([looks, lists.low], axis=1)
    ends = [profile.slope * (end[:, 0] - start[lists.owner]) for end in (lists.low, lists.high)]
    along = (np.fmin(*ends), np.fmax(*ends)) if profile.slope else None
    return Term(lists, inputs, looks, level, error, profile.slope, along=along)


def margins_of(
    model: ReadModel,
    applicants: Applicants,
    rows: Rows,
    points: Points,
    look: Look,
    terms: list[Term],
    columns: Iterable[int] | None = None,
) -> Margins:
    """The margins from some points of these rows. The derived features get their terms here.

    The terms are measured from ``points``, which the model sees as ``look``. For a verdict that is
    the row itself, for a score the origin of a line, and for a region all zeros.
    ``columns`` are those that the terms might move, by default all that can move.
    """
    has_axes, goes_missing = np.zeros((2, len(applicants.names) + 1), dtype=bool)
    movable = (applicants.column_of[name] for name in applicants.movable)
    has_axes[list(movable if columns is None else columns)] = True
    moves = np.zeros((len(rows), len(applicants.names) + 1), dtype=bool)  # -1 is no feature
    for term in terms:
        moves[:, term.lists.columns] |= term.lists.list_of[:, None] >= 0
    structure = model.structure
    rough = np.full(len(rows), -1)
    terms = list(terms)
    if isinstance(structure, LinearModel):
        base = structure.margin(look.inputs)
        tolerance = structure.tolerance(np.abs(look.inputs))
    else:
        base, tolerance = (
            np.full(len(rows), each) for each in (structure.intercept, structure.tolerance)
        )

    for name, formula in applicants.derived.items():
        column = applicants.column_of[name]
        parts = [applicants.column_of[n] for n in formula.names]
        inputs = model.inputs_of[column]
        has_axes[column] = goes_missing[column] = has_axes[parts].any()
        follows = moves[:, parts].any(axis=1) & ~applicants.frozen[rows, column]
        if not follows.any() or not len(inputs) and column not in model.ruled:
            continue
        if (profile := model.profiles([column])[column]) is None:
            rough[follows] = column
            continue
        terms.append(_term_of_formula(model, column, formula, profile, follows))
        moves[:, column] = follows
        if isinstance(structure, LinearModel):
            base = base - follows * (look.inputs[:, inputs] @ structure.weights[inputs])

    for term in () if model.trees else terms:
        tolerance = tolerance + np.append(term.error, 0)[term.lists.list_of]
    if len(model.ruled):
        base = np.where((look.fails & ~moves[:, model.ruled]).any(axis=1), -np.inf, base)
    return Margins(
        model, applicants.names, points, look, base, tolerance, terms, rough, has_axes, goes_missing
    )


def _term_of_formula(
    model: ReadModel, column: int, formula: Formula, profile: Profile, follows: Array
) -> Term:
    """One list for all rows: every cell of a derived feature, and last the missing value."""
    low = np.r_[-math.inf, np.nextafter(profile.cuts, math.inf), math.nan][:, None]
    high = np.r_[profile.cuts, math.inf, math.nan][:, None]
    one_list = np.zeros((1, 1)), np.zeros(len(low), dtype=int)
    lists = Lists(np.array([column]), np.where(follows, 0, -1), *one_list, low, high)
    inputs = model.inputs_of[column]
    look = profile.looks[:1]
    level = 0.0
    try:
        missing = model.look_at_missing(column)
    except RespError:  # the model refuses it, and says so itself if a row can get there
        level = LARGEST_DERIVED
    else:
        if isinstance(model.structure, LinearModel):
            level = (missing.inputs @ model.structure.weights[inputs]).item()
        else:
            look = missing.inputs
    levels = np.r_[np.where(profile.passes, profile.level, -np.inf), level]
    if column in model.ruled:
        levels[-1] = -np.inf
    looks = np.vstack([profile.looks, look])
    error = np.array([profile.error])
    return Term(lists, inputs, looks, levels, error, profile.slope, formula, profile.error_per_unit)
