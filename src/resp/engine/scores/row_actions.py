"""The single-feature actions of each row, and the model's decision on them."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, Columns, Members, OwnSteps, Rows, StateIds, distinct, match
from resp.engine.blocks.block import RowStates
from resp.engine.blocks.states import States
from resp.engine.problem.asking import Answer, Changes, ask
from resp.engine.problem.problem import Problem, Settings
from resp.engine.problem.profiles import Profile
from resp.engine.problem.sight import ReadModel
from resp.engine.reach.forced import Actions
from resp.engine.reach.single import single_actions
from resp.engine.scores.stretches import Stretches, WideFeature
from resp.engine.scores.turns import survey
from resp.engine.solvers.ceilings import hopeless_blocks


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


class Listing(NamedTuple):
    """The actions to ask the model about. The matrices are by row and feature."""

    groups: list[RowActions]
    basis: Array
    ruled_out: Array  # further actions, of which bounds show that none is approved
    may_miss: Array  # for each row: could an approved action on one feature be in neither?


def decided_actions(problem: Problem) -> Iterator[tuple[Rows, Problem, Listing, list[Decided]]]:
    """Some rows at a time: their part of the problem, its actions, and the model's decisions.

    Where all rows fit in memory at once, the problem remembers these for its advice.
    """
    for rows, chunk in problem.chunks(rows_per_chunk(problem)):
        yield rows, chunk, *chunk.once(_list_and_decide)


def _list_and_decide(problem: Problem) -> tuple[Listing, list[Decided]]:
    listing = list_actions(problem)
    if (is_sampled := listing.basis == Basis.SAMPLED).any():
        _rule_out(listing, is_sampled & hopeless_blocks(problem))
    return listing, decide_actions(problem, listing.groups)


def _rule_out(listing: Listing, is_hopeless: Array) -> None:
    """Count these features' actions as denied, and spare the model the questions."""
    for at, actions in enumerate(listing.groups):
        cells = actions.row, actions.column
        np.add.at(listing.ruled_out, cells, actions.weight * is_hopeless[cells])
        listing.groups[at] = actions.take(~is_hopeless[cells])


def decide_actions(problem: Problem, groups: list[RowActions]) -> list[Decided]:
    """Put the actions to the model. A point that counts for two features is asked about once."""
    changes = []
    lines = []
    for actions in groups:
        once = line = np.arange(len(actions.row))
        if len(actions.states.columns) > 1:
            once, line = distinct([actions.row, *actions.own.T])
        new = actions.states.move(actions.own[once], actions.state[once])
        changes.append(Changes(actions.row[once], actions.states.columns, new))
        lines.append(line)
    return list(map(Decided, groups, ask(problem, changes), lines))


def list_actions(problem: Problem) -> Listing:
    settings = problem.settings
    shape = problem.applicants.values.shape
    groups = list[RowActions]()
    basis = np.zeros(shape, dtype=np.int8)
    listing = Listing(groups, basis, np.zeros(shape), np.zeros(len(problem), dtype=bool))
    for states, rows, state in problem.applicants.states():
        lists_whole_block = settings.side_effects == "any" and states.rules.mutable.sum() > 1
        wide = (states.n_steps > settings.budget.steps) & (not lists_whole_block)
        if ((states.n_steps > 0) & ~wide).any():
            found, partial = states.once(_on_narrow_features, settings, lists_whole_block)
            groups.append(_for_each_row(RowStates(states, rows, state), *found))
            basis[rows[:, None], states.columns] = np.where(partial, Basis.PARTIAL, Basis.EXACT)[
                state
            ]
        for member in np.flatnonzero(wide.any(axis=0)).tolist():
            _add_wide_feature(
                listing, problem, RowStates(states, rows, state).only(wide[:, member]), member
            )
    listing.may_miss[(basis != Basis.EXACT).any(axis=1)] = True
    return listing


def _on_narrow_features(states: States, settings: Settings, all_are: bool) -> tuple[Actions, Array]:
    wanted = (states.n_steps > 0) & ((states.n_steps <= settings.budget.steps) | all_are)
    return single_actions(
        states, wanted, settings.side_effects, settings.method, settings.score_limits
    )


def _for_each_row(some: RowStates, state: StateIds, member: Members, own: OwnSteps) -> RowActions:
    """Hand the actions of each state to every row that has it."""
    at, action = match(some.state, state)
    weight = np.ones(len(action))
    return RowActions(
        some.states, some.rows[at], state[action], member[action], own[action], weight
    )


def _add_wide_feature(listing: Listing, problem: Problem, some: RowStates, member: int) -> None:
    """Exact stretches where the model's structure allows, or else a sample."""
    states = some.states
    feature = WideFeature(some.states, member, problem.settings)
    known, unknown, cut_short = feature.stretches()
    samples = []
    by_state = np.full(len(states), Basis.EXACT)
    if len(unknown.state):
        sample, also_cut_short = feature.draw_and_complete(unknown)
        samples = [sample]
        cut_short = np.r_[cut_short, also_cut_short]
        by_state[unknown.state] = Basis.SAMPLED
    profiles, is_exact = _profiles_along(problem, states, member)
    if not is_exact[known.state].all():
        samples.append(feature.draw(known.take(~is_exact[known.state])))
        by_state[samples[-1].state] = Basis.SAMPLED
        known = known.take(is_exact[known.state])
    by_state[cut_short] = Basis.PARTIAL
    listing.basis[some.rows, states.columns[member]] = by_state[some.state]
    # A rule can leave a single point, which no stretch holds.
    listing.may_miss[some.rows] |= not states.rules.are_only_bounds

    if len(known.state):
        at, stretch = match(some.state, known.state)
        _add_stretches(listing, problem, feature, profiles, some.rows[at], known.take(stretch))
    for drawn in samples:
        members = np.full(len(drawn.state), member)
        listing.groups.append(_for_each_row(some, drawn.state, members, drawn.own))


def _add_stretches(
    listing: Listing,
    problem: Problem,
    feature: WideFeature,
    profiles: list[Profile],
    rows: Rows,
    pieces: Stretches,
) -> None:
    """Cut stretches, each for one of the rows, so that the model decides each part as one."""
    turns, hopeful, tangled = survey(problem, feature.as_lines(problem, rows, pieces), profiles)
    column = feature.states.columns[feature.member]
    has_hope = np.zeros(len(problem), dtype=bool)
    has_hope[rows[hopeful]] = listing.may_miss[rows[hopeful]] = True
    listing.basis[rows[tangled], column] = Basis.PARTIAL
    listing.ruled_out[:, column] += np.bincount(rows, pieces.weight * ~has_hope[rows], len(problem))
    if len(hopeful):
        whole, parts = feature.split(pieces, turns)
        members = np.full(len(whole), feature.member)
        actions = RowActions(
            feature.states, rows[whole], parts.state, members, parts.own, parts.weight
        )
        listing.groups.append(actions.take(has_hope[actions.row]))


def _profiles_along(problem: Problem, states: States, member: int) -> tuple[list[Profile], Array]:
    """The profiles of all that a step moves; and for each state, whether they cover its steps."""
    applicants = problem.applicants
    model = problem.model
    members = np.flatnonzero(states.rules.effect[member])
    moved = {states.rules.names[each] for each in members}
    derived = [
        applicants.column_of[n] for n, f in applicants.derived.items() if moved & set(f.names)
    ]
    columns = [*states.columns[members].tolist(), *derived]
    found = model.profiles(columns).values() if isinstance(model, ReadModel) else ()
    if len(profiles := [each for each in found if each]) < len(columns):
        return [], np.zeros(len(states), dtype=bool)
    least, most = np.array([each.limits for each in profiles[: len(members)]]).T
    start, fall, rise = (part[:, members] for part in (states.start, states.fall, states.rise))
    return profiles[: len(members)], ((start + fall >= least) & (start + rise <= most)).all(axis=1)


def rows_per_chunk(problem: Problem) -> int:
    """How many rows' actions fit in memory, and in four batches for the model."""
    if len(problem) == 1:
        return 1
    settings = problem.settings
    per_row = 1.0
    width = len(problem.applicants.names) + problem.classifier.width
    cells = problem.cells
    for block in problem.applicants.blocks:
        counts = [
            settings.most_steps(block.features[name], cells.get(name)) for name in block.mutable
        ]
        if settings.side_effects == "any" and len(counts) > 1:
            points = min(math.prod(count + 1 for count in counts), settings.score_limits.points)
            counts = [points] * len(counts)
        # Each action holds its whole block, and a step can force each other feature.
        per_row += sum(counts) * max(1, len(block.columns) ** 2 / width)
    return max(1, int(4 * problem.batch_size / per_row))
