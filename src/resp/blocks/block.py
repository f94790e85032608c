"""Constraints split the features into blocks, and a reachable set is the product of theirs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from resp.actions.constraints import Constraint
from resp.actions.features import Feature
from resp.actions.spec import meaning
from resp.arrays import Array, Columns, Points, Rows, StateIds, distinct
from resp.blocks.block_rules import BlockRules
from resp.blocks.states import States


class RowStates(NamedTuple):
    """Some rows, and the state that each of them has in one block."""

    states: States
    rows: Rows
    state: StateIds


class Block:
    """Features that constraints connect, directly or through others."""

    def __init__(
        self, features: Mapping[str, Feature], constraints: Sequence[Constraint], columns: Columns
    ) -> None:
        self.features, self.constraints, self.columns = features, constraints, columns
        self.mutable = [name for name, feature in features.items() if feature.mutable]
        self._rules: dict[bytes, BlockRules] = {}

    def rules(self, frozen: Array) -> BlockRules:
        key = frozen.tobytes()
        if key not in self._rules:
            self._rules[key] = BlockRules(self.features, self.constraints, frozen)
        return self._rules[key]

    @property
    def movable(self) -> Columns:
        """The features that a step or a link can move, where none is frozen."""
        return self.columns[self.rules(np.zeros(len(self.columns), dtype=bool)).movable]

    def states(self, values: Points, frozen: Array) -> Iterator[RowStates]:
        """The rows' states, in one lot for each pattern of frozen features."""
        values, frozen = values[:, self.columns], frozen[:, self.columns]
        first_rows, pattern = distinct(frozen.T[frozen.any(axis=0)])
        for number, first_row in enumerate(first_rows):
            rows = np.flatnonzero(pattern == number)
            first_of_state, state = distinct(values[rows].T)
            starts = values[rows[first_of_state]]
            states = States.of(self.rules(frozen[first_row]), self.columns, starts)
            yield RowStates(states, rows, state)


def find_blocks(features: Mapping[str, Feature], constraints: Sequence[Constraint]) -> list[Block]:
    """The blocks in which something can move or break.

    Features and constraints are sorted, so that the order in which they were given changes
    nothing. Columns count in the sorted order of the names.
    """
    names = sorted(features)
    groups = DisjointSet(names)
    for constraint in constraints:
        for name in constraint.names:
            groups.merge(constraint.names[0], name)
    ordered = sorted(constraints, key=lambda item: json.dumps(meaning(item), sort_keys=True))
    blocks = []
    for members in sorted(map(sorted, groups.subsets())):
        inside = [constraint for constraint in ordered if constraint.names[0] in members]
        if inside or features[members[0]].mutable:
            columns = np.array([names.index(name) for name in members])
            blocks.append(Block({name: features[name] for name in members}, inside, columns))
    return blocks
