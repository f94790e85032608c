"""Constraints split the features into blocks, and a reachable set is the product of theirs."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from resp.actions.constraints import Constraint
from resp.actions.features import Feature
from resp.actions.rule_set import blocks
from resp.arrays import Array, Columns, Points, Rows, StateIds, distinct
from resp.engine.blocks.block_rules import BlockRules
from resp.engine.blocks.states import States

MOST_STATES_KEPT = 256


class RowStates(NamedTuple):
    """Some rows, and the state that each of them has in one block."""

    states: States
    rows: Rows
    state: StateIds

    def only(self, chosen: Array) -> "RowStates":
        """The states so marked, and their rows."""
        if chosen.all():
            return self
        kept = np.flatnonzero(chosen)
        has_one = chosen[self.state]
        renumbered = np.searchsorted(kept, self.state[has_one])
        return RowStates(self.states.take(kept), self.rows[has_one], renumbered)


class Block:
    """Features that constraints connect, directly or through others."""

    def __init__(
        self, features: Mapping[str, Feature], constraints: Sequence[Constraint], columns: Columns
    ) -> None:
        self.features = features
        self.constraints = constraints
        self.columns = columns
        self.mutable = [name for name, feature in features.items() if feature.mutable]
        self._rules: dict[bytes, BlockRules] = {}
        self._kept: dict[Hashable, States] = {}

    def rules(self, frozen: Array) -> BlockRules:
        key = frozen.tobytes()
        if key not in self._rules:
            self._rules[key] = BlockRules(self.features, self.constraints, frozen)
        return self._rules[key]

    @cached_property
    def movable(self) -> Columns:
        """The features that a step or a link can move, where none is frozen."""
        return self.columns[self.rules(np.zeros(len(self.columns), dtype=bool)).movable]

    def states(self, values: Points, frozen: Array, limits: Array | None) -> list[RowStates]:
        """The rows' states, in one lot for each pattern of frozen features.

        ``limits`` is as in :meth:`States.of`, for each row.
        """
        values = values[:, self.columns]
        frozen = frozen[:, self.columns]
        if len(values) == 1:
            only = np.zeros(1, dtype=int)
            return [RowStates(self._lone_state(values, frozen[0], limits), only, only)]
        traits = values if limits is None else np.hstack([values, *limits.transpose(1, 0, 2)])
        first_rows, pattern = distinct(frozen.T[frozen.any(axis=0)])
        lots = []
        for number, first_row in enumerate(first_rows):
            rows = np.flatnonzero(pattern == number)
            first_of_state, state = distinct(traits[rows].T)
            first = rows[first_of_state]
            rules = self.rules(frozen[first_row])
            some_limits = None if limits is None else limits[first]
            lots.append(
                RowStates(States.of(rules, self.columns, values[first], some_limits), rows, state)
            )
        return lots

    def _lone_state(self, start: Array, frozen: Array, limits: Array | None) -> States:
        """Applicants who come one at a time share states too, so those are kept."""
        key = start.tobytes(), frozen.tobytes(), None if limits is None else limits.tobytes()
        if (state := self._kept.get(key)) is None:
            if len(self._kept) >= MOST_STATES_KEPT:
                self._kept.clear()
            state = self._kept[key] = States.of(self.rules(frozen), self.columns, start, limits)
        return state

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}


def find_blocks(features: Mapping[str, Feature], constraints: Sequence[Constraint]) -> list[Block]:
    """The blocks in which something can move or break. Columns count in the names' order."""
    column_of = {name: column for column, name in enumerate(sorted(features))}
    return [
        Block(members, inside, np.array([column_of[name] for name in members]))
        for members, inside in blocks(features, constraints)
    ]
