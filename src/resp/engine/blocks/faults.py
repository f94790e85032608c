"""Why a row cannot be explained: a wrong value, a broken rule, or a step that would be lost."""

import numbers
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from resp.actions.constraints import Constraint
from resp.actions.features import Feature, Levelled
from resp.arrays import Array
from resp.dtypes import is_narrow_float, numpy_dtype
from resp.engine.blocks.applicants import Applicants
from resp.engine.blocks.ranges import too_fine
from resp.engine.blocks.states import States
from resp.frames import plain
from resp.lookalikes import how_to_convert
from resp.precision import LARGEST_WHOLE

KINDS = {"integer": "a whole number", "real": "a finite number", "binary": "0 or 1"}
KINDS["derived"] = KINDS["real"]


class Fault(NamedTuple):
    row: int
    rule: str
    values: str  # those that break it

    def sentence(self) -> str:
        return f"The row has {self.values}, which breaks the rule: {self.rule}"


class _Check(NamedTuple):
    """A rule, the features that it reads, and for each state whether it is broken."""

    rule: str
    names: Sequence[str]
    broken: Array


def find_faults(applicants: Applicants) -> list[Fault]:
    def fault(row: int, rule: str, names: Sequence[str]) -> Fault:
        quoted = (f"{name} = {plain(applicants.cells[name][row])!r}" for name in names)
        return Fault(row, rule, ", ".join(quoted))

    found = []
    for row, column in np.argwhere(applicants.wrong).tolist():
        name = applicants.names[column]
        rule = _kind_of_value(name, applicants.features[name], applicants.cells[name][row])
        found.append(fault(row, rule, [name]))
    for row, column in np.argwhere(applicants.stale).tolist():
        name = applicants.names[column]
        value = applicants.values[row, column]
        gives = "a missing value" if np.isnan(value) else f"{value:.7g}"
        rule = (
            f"{name} is {applicants.features[name].values_in_words()}, which gives {gives}. "
            "Work the column out again, or say in the formula how it is rounded or filled."
        )
        found.append(fault(row, rule, [name]))
    for block in applicants.blocks:
        narrow = {n: cells for n in block.features if is_narrow_float(cells := applicants.cells[n])}
        if not block.constraints and not narrow and all(f.whole for f in block.features.values()):
            continue
        for states, rows, state in applicants.states_in(block):
            checks = [*states.once(_broken_rules), *_narrow_floats(states, narrow)]
            for rule, names, broken in checks:
                found += [fault(row, rule, names) for row in rows[broken[state]].tolist()]
    return sorted(set(found))


def _kind_of_value(name: str, feature: Feature, value: Any) -> str:
    if isinstance(feature, Levelled):
        return f"{name} is one of: {feature.values_in_words()}."
    need = KINDS[feature.type]
    if isinstance(value, numbers.Real):
        is_huge = feature.type == "integer" and LARGEST_WHOLE < abs(float(value)) < np.inf
        return f"{name} is {need}{' below 2**53' * is_huge}."
    remedy = how_to_convert(name, value)
    return f"{name} is {need}." + (f" Its value {remedy}" if remedy else "")


def _broken_rules(states: States) -> list[_Check]:
    return [*(() if states.rules.are_only_bounds else _constraints(states)), *_fine_steps(states)]


def _constraints(states: States) -> Iterator[_Check]:
    broken = ~states.rules.holds(states.start, states.start)
    for rule in np.flatnonzero(broken.any(axis=0)).tolist():
        origin = states.rules.origins[rule]
        assert isinstance(origin, Constraint)  # staying never breaks a bound
        yield _Check(origin.sentence(), origin.names, broken[:, rule])


def _fine_steps(states: States) -> Iterator[_Check]:
    hidden = too_fine(states.rules, states.start, states.ranges)
    for member in np.flatnonzero(hidden.any(axis=0)).tolist():
        name = states.rules.names[member]
        rule = (
            f"A step on {name} must show in 12 digits of each value and sum that it moves. "
            "Give it a larger step, or count in whole units such as cents."
        )
        yield _Check(rule, [name], hidden[:, member])


def _narrow_floats(states: States, narrow: dict[str, Any]) -> Iterator[_Check]:
    if not narrow:
        return
    rules = states.rules
    width = states.most - states.least
    least_step = np.where(width > 0, np.where(rules.unit, rules.unit, width), np.inf)
    for name, cells in narrow.items():
        member = rules.names.index(name)
        sources = rules.effect[:, member] != 0
        least_change = (least_step[:, sources] * np.abs(rules.effect[sources, member])).min(axis=1)
        gap = np.spacing(np.abs(states.start[:, member]).astype(numpy_dtype(cells)))
        rule = (
            f"A step must show in {name}, which is {cells.dtype}. "
            f"Convert it: X.astype({{{name!r}: float}})."
        )
        yield _Check(rule, [name], least_change < gap)
