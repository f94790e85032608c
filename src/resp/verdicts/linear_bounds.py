"""Verdicts for a linear model: the best reachable margin is the sum of each block's best."""

import math

import numpy as np

from resp.arrays import Array, combinations, distinct
from resp.mip.margins import LinearMargin
from resp.models import LinearModel
from resp.problem.asking import Search, first_approved
from resp.verdicts.outcomes import TOO_LOOSE, Outcome, Proved
from resp.verdicts.outlook import Outlook

MOST_TIES = 10_000


class LinearBounds:
    """One row's margin, as its value at the start plus a gain for each option."""

    def __init__(self, model: LinearModel, outlook: Outlook) -> None:
        self.model, self.outlook, self.choices = model, outlook, outlook.choices
        self.base = float(model.margin(outlook.inputs_at_start))
        self.gains = [  # over the first option, which is to stay
            (values - values[0]) @ model.weights[inputs] for inputs, values in outlook.encoded
        ]
        largest = np.abs(outlook.inputs_at_start)
        for inputs, values in outlook.encoded:
            largest[inputs] = np.abs(values).max(axis=0)
        self.tolerance = float(model.tolerance(largest))

    def for_solver(self) -> LinearMargin:
        return LinearMargin(self.choices, self.base, self.tolerance, self.gains)

    def search(self) -> Search[Outcome]:
        best = self.base + sum(gain.max() for gain in self.gains)
        if best < -self.tolerance:
            return Proved(f"At best, the model's output falls {-best:.3g} short.")
        is_tie = best <= self.tolerance
        if is_tie:  # rounding decides, so the model sees every point this close
            shortlists = [self._near_best(at) for at in range(len(self.gains))]
        else:
            shortlists = [gain.argmax(keepdims=True) for gain in self.gains]
        if math.prod(map(len, shortlists)) > MOST_TIES:
            return TOO_LOOSE

        points = self.choices.points(combinations(shortlists))
        reached = self.choices.reaches(points)
        found = yield from first_approved(
            points[reached], "Found by taking each block's best option."
        )
        if found is None and is_tie and reached.all():
            return Proved("At best, the output is at the cut-off, and denied.")
        return found or TOO_LOOSE

    def _near_best(self, at: int) -> Array:
        """The options within rounding of the best, one for each input that the model could see."""
        gain, (inputs, values) = self.gains[at], self.outlook.encoded[at]
        near = np.flatnonzero(gain >= gain.max() - 2 * self.tolerance)
        weighted = values[near][:, self.model.weights[inputs] != 0]
        first_of_each, _ = distinct(weighted.T)
        return near[np.sort(first_of_each)]
