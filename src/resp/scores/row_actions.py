"""The single-feature actions of each row, and the model's decision on them."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Columns, Members, OwnSteps, Rows, StateIds, distinct, match
from resp.blocks.block import RowStates
from resp.blocks.states import States
from resp.problem.asking import Answer, Changes, ask
from resp.problem.problem import Problem
from resp.problem.read_model import ReadModel
from resp.reach.single import single_actions
from resp.scores.stretches import WideFeature


class Basis(IntEnum):
    """What a score rests on. ``details`` shows the name as its ``method``."""

    EXACT = 0
    SAMPLED = 1
    PARTIAL = 2  # the budget ran out before every action was listed
    POINT = 3  # a point is approved, but no stretch of the range around it


class RowActions(NamedTuple):
    """Single-feature actions within one block. Each array has a line for each action."""

    states: States
    row: Rows
    state: StateIds
    member: Members  # the feature acted on
    own: OwnSteps
    weight: Array  # how many actions, or how much of a continuous range, the line stands for

    @property
    def column(self) -> Columns:
        return self.states.columns[self.member]

    @property
    def step(self) -> Array:
        """The own step on the feature acted on."""
        return self.own[np.arange(len(self.own)), self.member]

    def take(self, which: Array) -> "RowActions":
        arrays = self.row, self.state, self.member, self.own, self.weight
        return RowActions(self.states, *(array[which] for array in arrays))


class Decided(NamedTuple):
    """Actions with the model's answer. Each action has a ``line`` in the answer."""

    actions: RowActions
    answer: Answer
    line: Array

    @property
    def approved(self) -> Array:
        return self.answer.approved[self.line]

    def approved_values(self, which: Array) -> Array:
        """The block's new values under these approved actions."""
        return self.answer.approved_values(self.line[which])


def decide_actions(problem: Problem, groups: list[RowActions]) -> list[Decided]:
    """Put the actions to the model. A point that counts for two features is asked about once."""
    changes, lines = [], []
    for actions in groups:
        once, line = distinct([actions.row, *actions.own.T])
        new = actions.states.move(actions.own[once], actions.state[once])
        changes.append(Changes(actions.row[once], actions.states.columns, new))
        lines.append(line)
    return list(map(Decided, groups, ask(problem, changes), lines))


def list_actions(problem: Problem) -> tuple[list[RowActions], Array]:
    """Every action to try, and for each row and feature the ``Basis`` of its score."""
    settings, groups = problem.settings, []
    basis = np.zeros(problem.applicants.values.shape, dtype=np.int8)
    for states, rows, state in problem.applicants.states():
        lists_whole_block = settings.side_effects == "any" and states.rules.mutable.sum() > 1
        wide = (states.n_steps > settings.budget.steps) & (not lists_whole_block)
        wanted = (states.n_steps > 0) & ~wide
        found, partial = single_actions(
            states, wanted, settings.side_effects, settings.method, settings.score_limits
        )
        groups.append(_for_each_row(RowStates(states, rows, state), *found))
        by_state = np.where(partial, Basis.PARTIAL, Basis.EXACT)

        for member in np.flatnonzero(wide.any(axis=0)).tolist():
            chosen, is_wide = np.flatnonzero(wide[:, member]), wide[state, member]
            renumbered = np.searchsorted(chosen, state[is_wide])
            some = RowStates(states.take(chosen), rows[is_wide], renumbered)
            more, by_state[chosen, member] = _on_wide_feature(problem, some, member)
            groups += more
        basis[rows[:, None], states.columns] = by_state[state]
    return groups, basis


def _for_each_row(some: RowStates, state: StateIds, member: Members, own: OwnSteps) -> RowActions:
    """Hand the actions of each state to every row that has it."""
    at, action = match(some.state, state)
    weight = np.ones(len(action))
    return RowActions(
        some.states, some.rows[at], state[action], member[action], own[action], weight
    )


def _on_wide_feature(
    problem: Problem, some: RowStates, member: int
) -> tuple[list[RowActions], Array]:
    """Exact stretches where the model's structure allows, or a sample; and each state's basis."""
    states, model = some.states, problem.model
    feature = WideFeature(states, member, problem.settings)
    known, unknown, cut_short = feature.stretches()
    sample, also_cut_short = feature.draw_and_complete(unknown)
    groups, samples = [], [sample]
    basis = np.full(len(states), Basis.EXACT)
    basis[unknown.state] = Basis.SAMPLED

    moved = states.columns[states.rules.effect[member] != 0]
    if not isinstance(model, ReadModel) or not model.smooth[moved].all():
        samples.append(feature.draw(known))
        basis[known.state] = Basis.SAMPLED
    elif len(known.state):
        at, stretch = match(some.state, known.state)
        rows = some.rows[at]
        whole, parts = feature.split_at_decisions(
            model, problem.applicants, rows, known.take(stretch)
        )
        members = np.full(len(whole), member)
        groups.append(
            RowActions(states, rows[whole], parts.state, members, parts.own, parts.weight)
        )
    for drawn in samples:
        groups.append(
            _for_each_row(some, drawn.state, np.full(len(drawn.state), member), drawn.own)
        )
    basis[np.r_[cut_short, also_cut_short]] = Basis.PARTIAL
    return groups, basis


def rows_per_chunk(problem: Problem) -> int:
    """How many rows' actions fit in a few batches for the model."""
    settings, per_row = problem.settings, 1.0
    for block in problem.applicants.blocks:
        counts = [settings.most_steps(block.features[name]) for name in block.mutable]
        if settings.side_effects == "any" and len(counts) > 1:
            points = min(math.prod(count + 1 for count in counts), settings.score_limits.points)
            per_row += points * len(counts)
        else:
            per_row += sum(counts)
    return max(1, int(4 * problem.batch_size / per_row))
