"""The core's formulation, for one state of a block."""

import cvxpy as cp
import numpy as np

from resp.actions.formulation import Formulation
from resp.arrays import Array, OwnSteps
from resp.engine.blocks.states import States
from resp.precision import SOLVER_NOISE, snap


class StepVariables(Formulation):
    def __init__(self, state: States, whole_up_to: float = np.inf, inset: float = 0) -> None:
        self.state = state
        ranges = state.first[0], state.last[0]
        super().__init__(state.rules, state.start[0], *ranges, whole_up_to, inset)

    def solution(self) -> OwnSteps:
        """The own steps that the variables hold after a solve, each on its feature's grid."""
        values = values_of(self.variables)
        own = self.scale * np.where(np.abs(values) < SOLVER_NOISE, 0, values)
        return snap(own, self.rules.unit).clip(self.state.least, self.state.most) + 0.0


def values_of(variable: cp.Expression) -> Array:
    return np.asarray(variable.value)
