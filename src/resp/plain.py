"""The paper's method for one applicant, in plain CVXPY, to be read from top to bottom.

Write the action set as an integer program. List its points by solving and cutting. Ask the
model about each point, and count. :func:`resp.explain` gives the same answers much faster,
and shares no search code with this file.
"""

import graphlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import cvxpy as cp
import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.actions.constraints import Group, IfThen, Linear, Link, OneHot, Thermometer, Transitions
from resp.actions.features import Feature, Levelled
from resp.errors import ActionSetError, BudgetError, DataError, ModelError, RespError, check_solver

__all__ = ["explain", "reachable"]

MOST_VALUES = 1_000  # of one feature
MOST_SOLVES = 1_000  # for one block
MOST_POINTS = 100_000  # in all
LARGEST_WEIGHT = 100_000  # beyond this, the solver's tolerance could hide a difference of 1
SECONDS_PER_SOLVE = 60
USE_THE_ENGINE = "Use resp.explain or actions.reachable instead."

Row: TypeAlias = pd.Series | pd.DataFrame | Mapping[str, Any]
Model: TypeAlias = Callable[[pd.DataFrame], Any]
Constraints: TypeAlias = list[cp.Constraint]
Pushes: TypeAlias = list[tuple[Fraction, "NewValue"]]  # the rate and source of each link
New: TypeAlias = Mapping[str, "NewValue"]


# The variables


class NewValue:
    """A feature after the action: a switch for each change, and a count of own steps."""

    def __init__(self, name: str, feature: Feature, start: Fraction, pushes: Pushes):
        self.name, self.feature, self.start, self.pushes = name, feature, start, pushes
        self.step: Fraction = exact(feature.unit if feature.mutable else 0)
        pushed = [rate * source.unit for rate, source in pushes]
        self.unit: Fraction = common_unit([self.step, *pushed])  # divides every change
        self.changes = possible_changes(self)
        self.switches = cp.Variable(len(self.changes), boolean=True, name=f"{name}.switches")
        self.steps = cp.Variable(integer=True, name=f"{name}.steps")

    def change(self, weight: Fraction | int = 1) -> cp.Expression:
        """The change, times a weight."""
        weights = [weight * change for change in self.changes]
        return for_solver(weights, self.name) @ self.switches

    def value(self) -> cp.Expression:
        return float(self.start) + self.change()

    def stays(self) -> cp.Expression:
        """1 if the feature does not change, and else 0."""
        return self.switches[self.changes.index(Fraction(0))]

    def is_in(self, ranges: Sequence[tuple[Any, Any]]) -> cp.Expression:
        """1 if the new value lies in one of the ranges, and else 0."""
        values = [self.start + change for change in self.changes]
        inside = [any(exact(a) <= value <= exact(b) for a, b in ranges) for value in values]
        return np.array(inside, dtype=int) @ self.switches


def possible_changes(new: NewValue) -> list[Fraction]:
    """No change, and each that lands within the bounds and on no special code."""
    down, up = map(exact, new.feature.step_limits)
    for rate, source in new.pushes:
        down += min(rate * change for change in source.changes)
        up += max(rate * change for change in source.changes)
    low, high = map(exact, new.feature.bounds)
    first = math.ceil(max(down, low - new.start) / new.unit)
    last = math.floor(min(up, high - new.start) / new.unit)
    if last - first >= MOST_VALUES:
        raise BudgetError(f"{new.name!r} has over {MOST_VALUES:,} values. {USE_THE_ENGINE}")
    if abs(new.start) > new.unit * 10**15:  # as floats, two values could be the same
        raise ActionSetError(f"The steps of {new.name!r} are too small beside its value.")
    changes = [Fraction(0)]
    for count in range(first, last + 1):
        value = decode(new.feature, new.start + count * new.unit)
        if count != 0 and value not in new.feature.special:
            changes.append(count * new.unit)
    return sorted(changes)


def variables(actions: ActionSet, row: Mapping[str, Any]) -> New:
    """A new value for each feature in ``row``. A link's source comes before its target."""
    rates: dict[str, list[tuple[Fraction, str]]] = {name: [] for name in row}
    for rule in actions.constraints:
        if isinstance(rule, Link) and rule.source in row and rule.target in row:
            rates[rule.target].append((exact(rule.per_unit), rule.source))
    sources = {name: [source for _, source in rates[name]] for name in row}
    new: dict[str, NewValue] = {}
    for name in graphlib.TopologicalSorter(sources).static_order():
        feature = actions.features[name]
        pushes = [(rate, new[source]) for rate, source in rates[name]]
        new[name] = NewValue(name, feature, encode(feature, row[name]), pushes)
    return new


# The constraints


def own_steps(new: NewValue) -> Constraints:
    """What links do not push is the person's own: whole steps, within their limits."""
    own = new.change(1 / new.unit) - links(new)
    if not new.feature.mutable:
        return [own == 0, new.steps == 0]
    one_step = for_solver([new.step / new.unit], new.name).item()
    down, up = map(exact, new.feature.step_limits)  # 0 on a side to which it cannot move
    return [own == one_step * new.steps, *between(new.steps, down / new.step, up / new.step)]


def links(new: NewValue) -> cp.Expression | int:
    """How far links push the feature, in its own unit."""
    return sum(source.change(rate / new.unit) for rate, source in new.pushes)


def one_hot(rule: OneHot, new: New) -> Constraints:
    members = [new[name] for name in rule.features]
    ones = cp.sum([one.value() for one in members])
    rise = cp.sum([one.change(level) for level, one in enumerate(members, start=1)])
    direction = {"up": [rise >= 0], "down": [rise <= 0], "both": []}[rule.direction]
    return [ones <= 1 if rule.allow_none else ones == 1, *direction]


def thermometer(rule: Thermometer, new: New) -> Constraints:
    pairs = itertools.pairwise(rule.features)
    return [new[lower].value() >= new[higher].value() for lower, higher in pairs]


def linear(rule: Linear, new: New) -> Constraints:
    terms = [(exact(weight), new[name]) for name, weight in rule.terms.items() if name in new]
    unit = common_unit(weight * one.unit for weight, one in terms)
    at_start = sum(weight * one.start for weight, one in terms) if rule.on == "values" else 0
    change = sum(one.change(weight / unit) for weight, one in terms)
    low = -math.inf if rule.min is None else exact(rule.min)
    high = math.inf if rule.max is None else exact(rule.max)
    return between(change, (low - at_start) / unit, (high - at_start) / unit)


def if_then(rule: IfThen, new: New) -> Constraints:
    cause, effect = new[rule.when.feature], new[rule.then.feature]
    applies = cause.is_in(rule.when.ranges(cause.feature))
    if rule.then.unchanged:
        return [applies <= effect.stays()]
    return [applies <= effect.is_in(rule.then.ranges(effect.feature))]


def transitions(rule: Transitions, new: New) -> Constraints:
    members = [new[name] for name in rule.features]

    def numbers(state: Sequence[Any]) -> list[Fraction]:
        return [encode(one.feature, value) for one, value in zip(members, state, strict=True)]

    start = [one.start for one in members]
    ends = [start]
    for move in rule.allowed:
        if numbers(move.start) == start:
            ends += [numbers(end) for end in move.to]
    chosen = cp.Variable(len(ends), boolean=True, name="chosen_end")
    constraints: Constraints = [cp.sum(chosen) == 1]
    for at, end in enumerate(ends):
        for one, value in zip(members, end, strict=True):
            constraints.append(chosen[at] <= one.is_in([(value, value)]))
    return constraints


FORMULAS: dict[type, Callable[[Any, New], Constraints]] = {
    OneHot: one_hot,
    Thermometer: thermometer,
    Linear: linear,
    IfThen: if_then,
    Transitions: transitions,
}


def program(actions: ActionSet, row: Mapping[str, Any]) -> tuple[New, Constraints]:
    """The variables and constraints for the features in ``row``. Others are frozen."""
    new = variables(actions, row)
    constraints: Constraints = []
    for one in new.values():
        constraints += [cp.sum(one.switches) == 1, *own_steps(one)]
    for rule in actions.constraints:
        known = [name in new for name in rule.names]
        if type(rule) in FORMULAS and (all(known) or any(known) and not rule.needs_values):
            constraints += FORMULAS[type(rule)](rule, new)
        elif isinstance(rule, Group):  # a frozen member holds the rest of its group still
            constraints += [new[name].stays() == 1 for name in rule.names if name in new]
    return new, constraints


# Listing the points


class Point(NamedTuple):
    values: dict[str, Any]  # of the features that changed
    steps: dict[str, int]  # of the features on which the person acted


def solve(constraints: Constraints) -> bool:
    """True if the variables now hold a solution. False only if there is proved to be none."""
    check_solver()
    problem = cp.Problem(cp.Minimize(0), constraints)
    try:  # presolve rewrites the program in floating point, and could lose a point
        problem.solve(solver=cp.HIGHS, presolve="off", time_limit=SECONDS_PER_SOLVE)
    except (cp.SolverError, ValueError) as error:
        raise BudgetError(f"The solver failed ({error}). {USE_THE_ENGINE}") from error
    if problem.status == cp.INFEASIBLE:
        return False
    if problem.status != cp.OPTIMAL:
        raise BudgetError(f"The solver did not finish ({problem.status}). {USE_THE_ENGINE}")
    for variable in problem.variables():
        variable.value = np.round(np.asarray(variable.value))
    if not all(constraint.value(tolerance=0) for constraint in constraints):
        raise BudgetError(f"The solver's point breaks a constraint. {USE_THE_ENGINE}")
    return True


def solve_and_cut(new: New, constraints: Constraints) -> list[Point]:
    """Find a point, forbid it, and go on until the solver proves that none is left."""
    switches = cp.hstack([one.switches for one in new.values()])
    points: list[Point] = []
    cuts: Constraints = []
    patterns = []
    for _ in range(MOST_SOLVES):
        if not solve(constraints + cuts):
            return points
        points.append(read_point(new))
        patterns.append(switches.value)
        cuts = [np.array(patterns) @ switches <= len(new) - 1]  # no pattern is all on again
    raise BudgetError(f"{list(new)} need over {MOST_SOLVES:,} solves. {USE_THE_ENGINE}")


def read_point(new: New) -> Point:
    values, steps = {}, {}
    for name, one in new.items():
        if change := one.changes[np.asarray(one.switches.value).argmax()]:
            values[name] = decode(one.feature, one.start + change)
        if one.steps.value:
            steps[name] = int(one.steps.value)
    return Point(values, steps)


def blocks(actions: ActionSet) -> list[set[str]]:
    """The sets of features that constraints tie together. Each moves apart from the others."""
    found = [{name} for name in actions.mutable]
    for rule in actions.constraints:
        tied = [block for block in found if block & set(rule.names)]
        found = [block for block in found if block not in tied]
        found.append(set(rule.names).union(*tied))
    return found


def list_points(actions: ActionSet, row: Mapping[str, Any]) -> list[Point]:
    """Each combination of one point from each block, with staying put first."""
    free, stay = unfrozen(actions, row), Point({}, {})
    points = [stay]
    for block in blocks(actions):
        part = {name: value for name, value in free.items() if name in block}
        found = solve_and_cut(*program(actions, part)) if part else [stay]
        if stay not in found:
            raise DataError(f"The row breaks a rule on {list(part)}. See actions.check.")
        if len(points) * len(found) > MOST_POINTS:
            raise BudgetError(f"The row has over {MOST_POINTS:,} points. {USE_THE_ENGINE}")
        found.sort(key=lambda point: len(point.steps))
        points = [Point(a.values | b.values, a.steps | b.steps) for b in found for a in points]
    return points


def reachable(actions: ActionSet, row: Row) -> pd.DataFrame:
    """Every point that one applicant can reach, starting with the row itself.

    Parameters
    ----------
    actions : ActionSet
        Each mutable ``real`` feature needs a ``step``.
    row : Series, mapping or one-row DataFrame
    """
    row = check_input(actions, row)
    return as_table(row, list_points(actions, row))


# Scores and the verdict


def single_actions(name: str, points: Sequence[Point]) -> list[int]:
    """The places of the points that act on one feature, and on others only if forced."""
    acting = [at for at, point in enumerate(points) if name in point.steps]
    acting.sort(key=lambda at: len(points[at].steps))  # those on the fewest features first
    least: dict[int, list[set[str]]] = {}  # for each step, the least sets of features
    places = []
    for at in acting:
        acted_on = set(points[at].steps)
        rivals = least.setdefault(points[at].steps[name], [])
        if not any(rival < acted_on for rival in rivals):
            rivals.append(acted_on)
            if name in points[at].values:  # a link may have undone the step
                places.append(at)
    return places


def explain(approves: Model, actions: ActionSet, row: Row) -> tuple[str, pd.Series]:
    """One applicant's status and responsiveness scores, from a list of every reachable point.

    Parameters
    ----------
    approves : function
        Takes a DataFrame, and returns True or False for each of its rows.
    actions : ActionSet
        Each mutable ``real`` feature needs a ``step``.
    row : Series, mapping or one-row DataFrame

    Returns
    -------
    status : str
        ``approved``, ``invalid``, ``single``, ``joint`` or ``fixed``. A list that cannot be
        finished raises :class:`resp.BudgetError`.
    scores : pandas.Series
        For each feature, with forced side effects. Missing for an approved or invalid row.
    """
    row = check_input(actions, row)
    scores = pd.Series(math.nan, index=list(actions.features))
    if ask(approves, pd.DataFrame([row])).item():
        return "approved", scores
    try:
        points = list_points(actions, row)
    except DataError:
        return "invalid", scores
    approved = ask(approves, as_table(row, points))
    for name in actions.features:
        decisions = approved[single_actions(name, points)]
        scores[name] = decisions.mean() if len(decisions) else 0
    if scores.any():
        return "single", scores
    return ("joint" if approved.any() else "fixed"), scores


# Input and output


def check_input(actions: ActionSet, row: Row) -> dict[str, Any]:
    """Refuse what this file does not cover, and return the row as a dictionary."""
    if not isinstance(actions, ActionSet):
        raise ActionSetError(f"actions must be an ActionSet, not a {type(actions).__name__}.")
    for name, feature in actions.features.items():
        if feature.formulas:
            raise ActionSetError(f"{name!r} has a formula, which is not covered. {USE_THE_ENGINE}")
        if feature.mutable and not feature.unit:
            raise ActionSetError(f"{name!r} is continuous, so has no list. Give it a step.")
    for rule in actions.constraints:
        if type(rule) not in (Link, *FORMULAS):
            raise ActionSetError(f"There is no formula for {rule.kind!r}. {USE_THE_ENGINE}")
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        row = pd.Series([column.iloc[0] for _, column in row.items()], row.columns, dtype=object)
    if not isinstance(row, pd.Series | Mapping):
        raise DataError("One row is needed, as a Series or a dictionary. Use X.iloc[i].")
    if len(set(row.keys())) < len(row):
        raise DataError("The row has two columns of one name. Drop or rename one.")
    if missing := [name for name in actions.features if name not in row]:
        raise DataError(f"The row is missing {missing}, which the action set needs.")
    return dict(row)


def unfrozen(actions: ActionSet, row: Mapping[str, Any]) -> dict[str, Any]:
    """The row's features, without missing values and special codes, which never move."""
    free = {}
    for name, feature in actions.features.items():
        try:
            if not pd.isna(row[name]) and row[name] not in feature.special:
                feature.encode(row[name])  # refuses a value of the wrong kind
                free[name] = row[name]
        except (ValueError, TypeError):
            raise DataError(f"{row[name]!r} is no value of {name!r}. Correct the row.") from None
    return free


def as_table(row: Mapping[str, Any], points: Sequence[Point]) -> pd.DataFrame:
    table = pd.DataFrame([{**row, **point.values} for point in points])
    flags = [name for name, value in row.items() if isinstance(value, bool | np.bool_)]
    return table.astype({name: bool for name in flags if table[name].isin([0, 1]).all()})


def ask(approves: Model, table: pd.DataFrame) -> np.ndarray:
    if not callable(approves):
        raise ModelError("approves must be a function, such as lambda X: model.predict(X) == 1.")
    answers = approves(table)
    if isinstance(answers, pd.Series) and set(answers.index) == set(range(len(answers))):
        answers = answers.sort_index()  # the function may have reordered the rows
    answers = np.asarray(answers)
    if answers.shape != (len(table),) or not all(isinstance(a, bool) for a in answers.tolist()):
        raise ModelError(
            f"approves must return True or False for each row, not {answers.tolist()!r:.40}. "
            "Compare the model's output, as in model.predict(X) == 1."
        )
    return answers.astype(bool)


# Arithmetic. We reckon in fractions, and give the solver whole numbers only.


def exact(number: Any) -> Any:
    """The number as on paper: 0.1 is one tenth, and 1 / 12 is one twelfth."""
    if isinstance(number, Fraction) or math.isinf(number):
        return number
    if number % 1 == 0:
        return Fraction(int(number))
    simple = [Fraction(number).limit_denominator(1000)] if abs(number) < 1000 else []
    for reading in [*simple, Fraction(f"{number:.12g}")]:
        if math.isclose(reading, number, rel_tol=1e-15):
            return reading
    raise RespError(f"{number} has too many digits to compare exactly. Round it to 12.")


def encode(feature: Feature, value: Any) -> Fraction:
    """The number behind a value. Levels count 0, 1, 2 and so on."""
    if isinstance(value, np.float32) and not value.is_integer():
        value = float(str(value))  # 0.1, not 0.10000000149
    return exact(feature.encode(value))


def decode(feature: Feature, number: Fraction) -> Any:
    if isinstance(feature, Levelled):
        return feature.values[round(number)]
    return round(number) if feature.whole else float(number)


def common_unit(sizes: Iterable[Fraction]) -> Fraction:
    """The largest number of which each size is a whole multiple: 0.05 for 0.1 and 0.25."""
    ratios = [size.as_integer_ratio() for size in sizes]
    top = math.gcd(*(numerator for numerator, _ in ratios))
    return Fraction(top or 1, math.lcm(*(denominator for _, denominator in ratios)))


def for_solver(weights: Sequence[Fraction], name: str) -> np.ndarray:
    if max(map(abs, weights)) > LARGEST_WEIGHT:
        raise ActionSetError(f"Rules on {name!r} mix very different sizes. {USE_THE_ENGINE}")
    return np.array(weights, dtype=float)


def between(whole: Any, low: float, high: float) -> Constraints:
    """Keep a whole number in a range, whose ends we may therefore round inwards."""
    above = [whole >= float(math.ceil(low))] if math.isfinite(low) else []
    below = [whole <= float(math.floor(high))] if math.isfinite(high) else []
    return above + below
